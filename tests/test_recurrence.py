"""Recurrence classes, boundaries, scale and speed, and the series behind them."""

import math

import mpmath
import numpy as np
import pytest
from scipy import special

import lamperti as lp
from lamperti.runtime.limits.scores import blocks_of
from lamperti.runtime.longrun.formulas import Process
from lamperti.runtime.tails.calculus import values

LINEAR, GBM, SR, CEV = (("a + b*x", sigma) for sigma in ("s", "s*x", "s*sqrt(x)", "s*x**g"))
EXAMPLE = ("a + b/x", "sqrt(c + d*x)")
BOUNDED = ("-c*x/(1 + x**2)", "1")
LOGS = ("-x/(1 + x**2)*(1/2 + c/log(2 + x**2))", "1")  # the speed density is like 1/(|x| log(|x|)**c)


# The ends are written as the first letters of their classes, in capitals where the scale is finite.
@pytest.mark.parametrize(
    ("formulas", "params", "recurrence", "ends", "finite_speed", "index"),
    [
        (LINEAR, (0, 0, 1), "null", "na na", False, 0),
        (LINEAR, (0.1, 0, 1), "transient", "na NA", False, None),
        (LINEAR, (0.3, -0.5, 0.4), "positive", "na na", True, None),
        (LINEAR, (0.3, 0.5, 0.4), "transient", "NA NA", False, None),
        (LINEAR, (0, -1e-200, 1), "positive", "na na", True, None),
        (GBM, (0, 0.125, 0.5), "null", "na na", False, 0),
        (GBM, (0, 0.2, 0.5), "transient", "na NA", False, None),
        (GBM, (0, 0.1, 0.5), "transient", "NA na", False, None),
        (SR, (0.1, -0.7, 0.5), "transient", "RE na", True, None),
        (SR, (0.125, -0.7, 0.5), "positive", "en na", True, None),
        (SR, (0.025, -0.7, math.sqrt(0.05)), "positive", "en na", True, None),
        (SR, (0.125 - 1e-14, -0.7, 0.5), "transient", "RE na", True, None),
        (SR, (0.3, -0.7, 0.5), "positive", "en na", True, None),
        (SR, (0, -0.7, 0.5), "transient", "EX na", False, None),
        (CEV, (0.0072, -0.09, 0.8, 1.5), "positive", "en en", True, None),
        (CEV, (0.0072, 0.09, 0.8, 1.5), "positive", "en en", True, None),
        (CEV, (0.0072, 0.09, 0.8, 0.75), "transient", "en NA", False, None),
        (CEV, (0.0072, 0.32, 0.8, 1), "null", "en na", False, 0),
        (CEV, (0.0072, 0.8**2 / 2, 0.8, 1), "null", "en na", False, 0),
        (CEV, (0.0072, 0.32 - 1e-13, 0.8, 1), "positive", "en na", True, None),
        (CEV, (0.0072, 0.32 + 1e-13, 0.8, 1), "transient", "en NA", False, None),
        (EXAMPLE, (0.3, 1, 1.2, 1.5), "null", "en na", False, -1 / 3),
        (EXAMPLE, (0.75, 1, 1.2, 1.5), "null", "en na", False, None),
        (EXAMPLE, (0.9, 1, 1.2, 1.5), "transient", "en NA", False, None),
        (BOUNDED, (0.25,), "null", "na na", False, -2 / 3),
        (BOUNDED, (0.5,), "null", "na na", False, None),
        (BOUNDED, (0.75,), "positive", "na na", True, None),
        (LOGS, (1,), "null", "na na", False, None),
        (LOGS, (1.01,), "positive", "na na", True, None),
        (("a*x**3", "1"), (1,), "transient", "EX EX", False, None),
        (("-a*tan(x)", "1"), (0.5,), "positive", "en en", True, None),
        (("-a*tan(x)", "1"), (0.499,), "transient", "RE RE", True, None),
        (("0", "exp(a*x)"), (1,), "null", "na en", False, None),
        (("b - sin(x)", "2 + cos(2*x)"), (0,), "null", "na na", False, None),
        (("b - sin(x)", "2 + cos(2*x)"), (1e-6,), "transient", "na NA", False, None),
        (("b*sin(x**2)", "1"), (1,), "undecided", "un un", False, None),
    ],
)
def test_classes(formulas, params, recurrence, ends, finite_speed, index):
    limit = lp.Model(*formulas).asymptotics(params)
    table = limit.boundaries
    found = [
        kind[:2].upper() if end else kind[:2] for kind, end in zip(table["class"], table.scale_finite, strict=True)
    ]
    assert (limit.recurrence, " ".join(found)) == (recurrence, ends)
    assert all(table.speed_finite) == finite_speed
    assert [bool(reached) for reached in table.reachable] == [end in ("RE", "EX") for end in found]
    assert limit.index == (None if index is None else pytest.approx(index, abs=1e-13))


def test_scale_and_speed_of_example_4_5():
    limit, x = lp.Model(*EXAMPLE).asymptotics([0.3, 1, 1.2, 1.5]), np.array([1e-9, 0.3, 1, 7, 1e12])

    def density(x):
        return (2.7 / (1.2 + 1.5 * x)) ** (0.4 - 5 / 3) * x ** (-5 / 3)

    np.testing.assert_allclose(limit.scale_density(x), density(x), rtol=1e-10)
    np.testing.assert_allclose(limit.speed_density(x), 1 / (density(x) * (1.2 + 1.5 * x)), rtol=1e-10)
    assert limit.scale(7.0) == pytest.approx(float(mpmath.quad(density, [1, 7])), rel=1e-10)
    ou = lp.Model(*LINEAR).asymptotics([0, -1, 1])
    np.testing.assert_allclose(ou.scale([-50, -3, 20]), math.sqrt(math.pi) / 2 * special.erfi([-50, -3, 20]), rtol=1e-9)
    with pytest.raises(lp.DataError, match="inside"):
        limit.scale(-1)


@pytest.mark.parametrize(
    ("formula", "point", "log_t"),
    [
        ("tanh(x/30)*x**a - sqrt(x**(2*a) + x)/2 + asinh(x)", math.inf, 8),
        ("atan(x)*exp(a/x)/log(1 + x) + (1 + 1/x)**x", math.inf, 6),
        ("(1 - cos(a*x))/x**2 + sinh(x)*log(x) + asin(x)**a", 0, 5),
        ("acos(x)/tan(pi*x) + atanh(x)*abs(x - a)", 1, 7),
    ],
)
def test_expansions_match_the_formulas(formula, point, log_t):
    domain = (1, math.inf) if point > 1 else (0, 1)
    process = Process.new(lp.Model(formula, "1", domain=domain)._compiled, [1.3])
    series = process.end(point, 1 if point else -1).settle(lambda at: at.of(process.formulas.mu), 16)
    sign, size = values([series], np.array([float(log_t)]))
    x = mpmath.exp(log_t) if point > 1 else abs(point - mpmath.exp(-log_t))
    exact = eval(formula, {**vars(mpmath), "x": x, "a": 1.3})
    assert (sign * np.exp(size)).item() == pytest.approx(float(exact), rel=1e-10)


@pytest.mark.parametrize("name", ["ckls", "ait-sahalia"])
def test_the_short_cut_agrees_with_the_series(name):
    compiled, rng, compared = lp.Model.named(name)._compiled, np.random.default_rng(0), 0
    for _ in range(60):
        theta = rng.choice([-1, -0.5, 0, 0.5, 1, 1, 1.5, 2, 3], len(compiled.parameters))
        process = Process.new(compiled, theta)
        scores = [score for block in blocks_of(process.formulas, frozenset()) for score in block.scores]
        for point, side in ((0, -1), (math.inf, 1)):
            end, slow = process.end(point, side), process.end(point, side)
            slow.powers = process.end(1.0, side).powers  # which knows nothing
            pairs = [(end.powers.scale_finite, slow.scale_finite), (end.powers.speed_finite, slow.speed_finite)]
            pairs += [(end.powers.integrable(score, 2), slow.integrable(score, 2)) for score in scores]
            pairs = [pair for pair in pairs if None not in pair]
            assert all(quick == full for quick, full in pairs), theta
            compared += len(pairs)
    assert compared > 300
