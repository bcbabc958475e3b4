"""Our vector functions, in ulps against mpmath."""

import math

import numpy as np
import pytest
from truths import mp

from lamperti.runtime import maths
from lamperti.runtime.evaluation import each_step
from lamperti.runtime.program import Inputs, Program

rng = np.random.default_rng(0)
TINY = 10.0 ** rng.uniform(-320, 0, 300) * rng.choice([-1, 1], 300)
WIDE = 10.0 ** rng.uniform(-323, 308, 1000)
ANGLES = [
    *TINY,
    *rng.uniform(-7, 7, 1000),
    *10.0 ** rng.uniform(0, 18, 500),
    *(np.arange(1, 600_000, 1201) * np.pi / 2),
]
ARGUMENTS = {
    "exp": [*TINY, *rng.uniform(-745, 709.7, 1000), *rng.uniform(-2, 2, 1000)],
    "expm1": [*TINY, *rng.uniform(-50, 709.7, 500), *rng.uniform(-2, 2, 1000)],
    "log": [*WIDE, *rng.uniform(0.5, 2, 1000), *(1 + rng.normal(size=300) * 1e-8)],
    "log1p": [*TINY, *WIDE, *rng.uniform(-1, 2, 1000)],
    "sin": ANGLES,
    "cos": ANGLES,
}


def run(function, x):
    inputs, x = Inputs.new(0, equal_steps=True), np.array(x)
    return each_step(Program(inputs, function(inputs.x0)), 0, [], x, x, 1.0)[0]


@pytest.mark.parametrize("name", ARGUMENTS)
def test_error_is_under_two_ulp(name):
    results = run(getattr(maths, name), ARGUMENTS[name])
    truths = [getattr(mp, name)(mp.mpf(float(x))) for x in ARGUMENTS[name]]
    assert max(abs(float(result) - truth) / math.ulp(truth) for result, truth in zip(results, truths, strict=True)) < 2


@pytest.mark.parametrize("name", ARGUMENTS)
def test_special_values_are_numpys(name):
    x = [0.0, -1.0, -2.0, 1.0, 5e-324, 709.8, 1e300, -746.0, -1e300, math.inf, -math.inf, math.nan]
    with np.errstate(all="ignore"):
        expected = np.arctan(getattr(np, name)(x))  # a kernel reports NaN as -inf; atan keeps infinities apart from it
    results = run(lambda value: maths.atan(getattr(maths, name)(value)), x)
    np.testing.assert_allclose(results, np.where(np.isnan(expected), -np.inf, expected), rtol=1e-15)
