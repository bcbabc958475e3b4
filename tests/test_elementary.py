"""Our vector functions, in ulps against mpmath, as compiled for this processor, for AVX2 and for any."""

import math
from functools import cache

import llvmlite.binding as llvm
import numpy as np
import pytest
from truths import mp

from lamperti.runtime import maths
from lamperti.runtime.kernels import machine
from lamperti.runtime.kernels.program import Inputs, Program
from lamperti.runtime.steps import Steps

rng = np.random.default_rng(0)
TINY = 10.0 ** rng.uniform(-320, 0, 300) * rng.choice([-1, 1], 300)
WIDE = 10.0 ** rng.uniform(-323, 308, 1000)
NEAR_ONE = 1 - 10.0 ** rng.uniform(-16, 0, 200)
UNIT = [*TINY, *rng.uniform(-1, 1, 300), *NEAR_ONE, *-NEAR_ONE]
LINE = [*TINY, *rng.uniform(-3, 3, 500), *rng.uniform(-709, 709, 300)]
ANGLES = [
    *TINY,
    *rng.uniform(-7, 7, 1000),
    *10.0 ** rng.uniform(0, 18, 500),
    *(np.arange(1, 600_000, 1201) * np.pi / 2),
]
ARGUMENTS = {
    "exp": [*TINY, *rng.uniform(-745, 709.7, 1000), *rng.uniform(-2, 2, 1000), *rng.uniform(-745, -707, 100), 709.78],
    "expm1": [*TINY, *rng.uniform(-50, 709.7, 500), *rng.uniform(-2, 2, 1000), 709.78],
    "log": [*WIDE, *rng.uniform(0.5, 2, 1000), *(1 + rng.normal(size=300) * 1e-8), 2.0**-1022, 1.797e308],
    "log1p": [*TINY, *WIDE, *rng.uniform(-1, 2, 1000), *-NEAR_ONE],
    **dict.fromkeys(("sin", "cos", "tan"), ANGLES),
    **dict.fromkeys(("asin", "acos", "atanh"), UNIT),
    **dict.fromkeys(("sinh", "cosh", "tanh"), LINE),
    "atan": [*LINE, *WIDE[:300], *-WIDE[:300]],
    "asinh": [*LINE, *WIDE[:300] ** 0.5, *-(WIDE[:300] ** 0.5)],
    "acosh": [*(2 - NEAR_ONE), *(1 + WIDE[:300] / 2)],
    "sqrt": WIDE,
}
COMPOSED = ("tan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh")  # of the others, with a few more roundings
SPECIAL = [0.0, -1.0, -2.0, 1.0, 5e-324, 709.8, 711.0, 1e300, -746.0, -1e300, math.inf, -math.inf, math.nan]


@pytest.fixture(scope="module", params=["", "haswell", "generic"], ids=["this", "avx2", "generic"], autouse=True)
def processor(request):
    if request.param == "haswell" and not llvm.get_host_cpu_features().get("avx2"):
        pytest.skip("this processor cannot run AVX2")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LAMPERTI_CPU", request.param)
        machine._processor.cache_clear()
        yield
    machine._processor.cache_clear()


def run(function, x):
    inputs, x = Inputs.new(0, equal_steps=True), np.array(x)
    return Steps(x, x, 1.0).run(Program(inputs, function(inputs.x0)), [])[0]


@cache
def truths(name):
    """The nearest doubles, and what they lack in ulps."""
    exact = [getattr(mp, name)(mp.mpf(float(x))) for x in ARGUMENTS[name]]
    return np.array([(float(value), float((value - float(value)) / math.ulp(value))) for value in exact]).T


@pytest.mark.parametrize("name", ARGUMENTS)
def test_error_in_ulps(name):
    nearest, rest = truths(name)
    errors = np.abs((run(getattr(maths, name), ARGUMENTS[name]) - nearest) / np.spacing(np.abs(nearest)) - rest)
    assert errors.max() < (4 if name in COMPOSED else 2), ARGUMENTS[name][errors.argmax()]


@pytest.mark.parametrize("name", ARGUMENTS)
def test_special_values_are_numpys(name):
    special = [x for x in SPECIAL if name != "asinh" or not abs(x) > 1e154]  # its stated range
    with np.errstate(all="ignore"):  # a kernel reports NaN as -inf; atan keeps infinities apart from it
        expected = np.arctan(getattr(np, name)(special))
    results = run(lambda value: maths.atan(getattr(maths, name)(value)), special)
    np.testing.assert_allclose(results, np.where(np.isnan(expected), -np.inf, expected), rtol=1e-15)
