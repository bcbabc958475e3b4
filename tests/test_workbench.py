"""Closed forms and operators, against exact laws, the numeric kernels and numerical derivatives."""

import math

import mpmath as mp
import numpy as np
import pytest
import sympy as sp

import lamperti as lp
from lamperti.cli import main
from lamperti.symbolic import E, Moment, Workbench, latex, plain_text
from lamperti.symbolic.algebra.budget import within

x, x0, x1, t, epsilon, delta = sp.symbols("x x0 x1 t epsilon Delta_0")
kappa, mu, sigma, theta, s = sp.symbols("kappa mu sigma theta s")
CIR = Workbench("kappa*(mu - x)", "sigma*sqrt(x)")


def number(expression, **values):
    return float(expression.xreplace({sp.Symbol(name): sp.Float(str(v), 80) for name, v in values.items()}).evalf(15))


def test_the_coefficients_of_ou_are_those_of_its_exact_density():
    found = lp.Model("-theta*x", "sigma").symbolic.hermite_coefficients(order=3)
    assert {symbol.name for symbol in found[3].free_symbols} == {"x0", "x1", "theta", "sigma"}
    u, cross = (x0**2 + x0 * x1 + x1**2) / sigma**2, x0 * x1 / sigma**2
    third = -(theta**3) / 8 + theta**4 * (u + 2 * cross) / 40 + theta**5 * u**2 / 24 - theta**6 * u**3 / 216
    exact = [1, theta / 2 - theta**2 * u / 6, theta**2 / 12 - theta**3 * u / 6 + theta**4 * u**2 / 36, third]
    assert [sp.expand(a - b) for a, b in zip(found, exact, strict=True)] == [0] * 4


@pytest.mark.parametrize(
    ("drift", "diffusion", "closed"),
    [
        ("a + b*x - c*x**3", "s", True),
        ("a*(b - x)", "s*x**c", True),
        ("a - b*x + c*x**2", "s*x**1.5", True),
        ("a - b*x**2*c", "s*x", True),
        ("a*(b/2 - c*x)", "s*sqrt(x*(1 - x))", True),
        ("a*(b - x)", "sqrt(s + c*x**2)", True),
        ("-a*sin(x) + b*c", "s", True),
        ("a*(b - x)", "sqrt(s + x**c)", False),
    ],
)
def test_the_closed_forms_equal_the_kernels(drift, diffusion, closed, monkeypatch):
    if not closed:  # sympy would search until the budget is spent, whatever it is
        monkeypatch.setattr("lamperti.symbolic.algebra.antiderivative._CALLS", 50_000)
    model, values = lp.Model(drift, diffusion), {"a": 0.9, "b": 0.7, "c": 1.3, "s": 0.6}
    order = 3 if closed else 1
    formula = model.symbolic.log_density("hermite", order)
    assert formula.has(sp.Integral) != closed
    kernel = model.logpdf(0.62, 0.41, 0.3, values, "hermite", order)
    assert number(formula, **values, x0=0.41, x1=0.62, t=0.3) == pytest.approx(kernel, abs=2e-9)


@pytest.mark.parametrize(
    "method",
    [
        "exact",
        "euler",
        "milstein",
        "milstein-gaussian",
        "kessler",
        "ozaki",
        "shoji-ozaki",
        "hermite-density",
        "hermite-polynomial",
    ],
)
def test_each_density_reads_as_it_computes_and_meets_the_lemma(method):
    model, values = lp.Model("dt*(m - x)", "s*sqrt(x)"), {"dt": 0.9, "m": 0.7, "s": 0.6}
    formula = model.symbolic.log_density(method, 2)
    kernel = model.logpdf(0.62, 0.41, 0.3, values, method, 2)
    assert number(formula, **values, x0=0.41, x1=0.62, t=0.3) == pytest.approx(kernel, abs=1e-9)
    assert Workbench().limits(method).holds


def test_high_orders_converge_to_the_exact_cir_density():
    values, f = {"kappa": 1.1, "mu": 0.9, "sigma": 0.5, "x0": 0.8, "x1": 1.0}, CIR.log_coefficients(7)
    gap = CIR.log_density("exact") - CIR.log_density("hermite", 6)
    assert number(gap / t**7, **values, t=1e-5) == pytest.approx(number(f[6], **values), rel=3e-4)
    assert number(f[6], **{**values, "x1": 0.8}) == pytest.approx(number(f[6], **{**values, "x1": 0.800001}), rel=1e-3)


@pytest.mark.parametrize("name", ["cir", "ckls", "jacobi", "pearson", "hyperbolic", "gompertz", "ait-sahalia"])
def test_transform_scale_and_speed_obey_their_definitions(name):
    bench = lp.Model.named(name).symbolic
    y, slope, nu = bench.transform(), bench.scale_density("1/2"), bench.nu()
    assert bench.check(y.diff(x), 1 / bench.diffusion) and bench.check(bench.generator(y), nu)
    assert bench.check(slope.diff(x) / slope, -2 * bench.drift / bench.diffusion**2)
    assert bench.check(slope.subs(x, sp.S.Half).replace(sp.Integral, lambda *_: 0), 1)
    assert bench.check(bench.speed_density("1/2") * slope * bench.diffusion**2, 1)
    assert bench.check(bench.lam(), -(nu**2 + bench.diffusion * nu.diff(x)) / 2)


@pytest.mark.parametrize(
    ("diffusion", "points", "values"),
    [
        ("sqrt(a*x*(1 - x))", (0.1, 0.9), [(0.7, 0)]),
        ("sqrt(b - a*x**2)", (-0.9, 0.6), [(0.7, 1.3), (-0.7, 1.3)]),
        ("sqrt(b - a*x**2)", (2, 4), [(-0.7, -1.3)]),
        ("sqrt(b + a*x**2)", (-0.9, 0.6), [(0.7, 1.3), (-0.7, 1.3)]),
        ("b - a*x**2", (-0.9, 0.6), [(0.7, 1.3), (-0.7, 1.3)]),
        ("b + a*x**2", (-0.9, 0.6), [(0.7, 1.3), (-0.7, 1.3)]),
    ],
)
def test_the_transform_of_a_quadratic_crosses_no_branch_cut(diffusion, points, values):
    bench = Workbench("0", diffusion)
    start, end = (bench.transform().subs(x, point) for point in points)
    for a, b in values:
        given = {"a": a, "b": b}
        truth = mp.quad(sp.lambdify(x, 1 / bench.diffusion.subs(given)), points)
        assert complex((end - start).subs(given)) == pytest.approx(complex(truth), abs=1e-12)
    assert not bench.transform().has(sp.I)


@pytest.mark.parametrize("calls", range(10, 14))
def test_a_budget_stops_work_that_abandons_generators(calls):
    assert within(calls, lambda: [next(k for k in (1, 2)) for _ in range(100) if (lambda: True)()]) is None


def test_eta_and_the_moments_agree_with_exact_laws():
    mean = mu + (x0 - mu) * sp.exp(-kappa * t)
    variance = (
        sigma**2 / kappa * (1 - sp.exp(-kappa * t)) * (x0 * sp.exp(-kappa * t) + mu * (1 - sp.exp(-kappa * t)) / 2)
    )
    for found, exact in ((CIR.conditional_moment(1, 4), mean), (CIR.conditional_moment(2, 4, central=True), variance)):
        assert sp.expand(found - sum(exact.diff(t, k).subs(t, 0) * t**k / math.factorial(k) for k in range(5))) == 0
    eta = Workbench("mu", "sigma").polynomial_coefficients(4)
    assert [sp.expand(eta[j] - (mu / sigma * sp.sqrt(t)) ** j / math.factorial(j)) for j in range(5)] == [0] * 5


def test_the_operators_on_unknown_functions():
    bench, f = Workbench(), sp.Function("f")(t, x0, x1)
    m, v = (formula.subs(x, x1) for formula in (bench.drift, bench.diffusion))
    commutator = (m * v.diff(x1) + v**2 * v.diff(x1, 2) / 2 - v * m.diff(x1)) * f.diff(x1)
    assert bench.check(bench.A(bench.B(f)) - bench.apply("BA", f), commutator).method == "exactly"
    assert bench.check(bench.apply("AB", f) - bench.apply("BA", f), commutator)
    milstein = "I_A*mu + I_B*sigma + I_BB*sigma*sigma' + x"
    assert plain_text(bench.ito_taylor("x1", 2)) == milstein
    assert latex(bench.nu()) == r"\frac{\mu}{\sigma} - \frac{\sigma'}{2}"


def test_a_word_on_a_function_that_is_singular_at_t_zero():
    ell = t * (CIR.log_density("exact") + sp.log(t) / 2)
    assert CIR.check(CIR.diagonal("AB", ell), CIR.limits()["AB"].subs({f"{p}_0": p for p in CIR.parameters}))
    assert CIR.diagonal("BB", "(x1 - x0)**2/t") is sp.zoo
    with pytest.raises(lp.ModelError, match="infinite"):
        CIR.ito_taylor("(x1 - x0)**2/t")


def test_expectations_with_powers_of_one_over_t_match_ou():
    bench, b = Workbench("-theta*x", "sqrt(s)"), sp.Symbol("b")
    found = bench.expectation((x1 - x0) ** 2 / (s * t**2), 2, {"s": s + b * epsilon})
    exact = s / theta * (1 - sp.exp(-theta * epsilon * delta)) / ((s + b * epsilon) * epsilon**2 * delta**2)
    series = sp.expand(sp.series(exact, epsilon, 0, 3).removeO())
    averaged = sum(series.coeff(delta, k) * Moment(k) for k in range(-1, 3))
    assert bench.check(found, averaged)


def test_a_function_with_a_kink_keeps_its_sign():
    bench = Workbench("-x", "1")
    for f in ("abs(x1)", "sqrt(x1**2)"):
        assert bench.conditional_mean(f, 1).subs(x0, -3) == 3 - 3 * t


@pytest.mark.parametrize(
    ("drift", "diffusion", "f", "values"),
    [
        ("k*(m - x)", "s*sqrt(-x)", "sqrt(-x) + log(-x)", {"x": -4}),
        ("k*(m - x)", "sqrt((1 - s**2)*x)", "sqrt((1 - s**2)*x)", {"x": 1}),
        ("k*(m - x)", "s*sqrt(x)", "abs((m - 1)*x)", {"x": 2}),
        ("-epsilon*x", "s", "exp(-abs(x))", {"x": -2}),
        ("k*(m - x)", "s", sp.Piecewise(((x - 1) ** 2, x > 1), (0, True)), {"x": 3}),
    ],
)
def test_no_sign_is_guessed(drift, diffusion, f, values):
    bench, values = Workbench(drift, diffusion), {"k": 2, "m": 0.3, "s": 0.6, "epsilon": 0.7, **values}

    def at(expression, state):
        return expression.subs(
            {**{name: sp.Rational(str(v)) for name, v in values.items()}, "x": state, "x0": state}
        ).evalf(40)

    function, point = sp.sympify(f), sp.Float(values["x"], 40)
    slope, curvature = (sp.differentiate_finite(function, x, k, points=sp.Rational(1, 10**10)) for k in (1, 2))
    expected = function + t * (bench.drift * slope + bench.diffusion**2 * curvature / 2)
    assert complex(at(bench.conditional_mean(f, 1) - expected, point).subs(t, 1)) == pytest.approx(0, abs=1e-12)


def test_means_of_rough_functions():
    bench = Workbench("-x", "sqrt(2)")
    folded = 2 * mp.npdf(0.3) + 0.3 * (2 * mp.ncdf(0.3) - 1)
    assert bench.mean("abs(x - 0.3)", []) == pytest.approx(float(folded), rel=1e-14)
    assert bench.mean("cos(6*x)", []) == pytest.approx(math.exp(-18), rel=1e-12)
    with pytest.raises(lp.ModelError, match="infinite"):
        bench.mean("1/(x - 1)**2", [])


def test_a_speed_density_is_real_whatever_the_parameters():
    speed = Workbench("a/(x - c)", "1", domain=(2, 9)).speed_density()
    assert [number(speed, a=0.3, c=c, x=4) for c in (1, 13)] == pytest.approx([3**0.6, 9**0.6])


def test_gamma_gives_theorem_1_for_a_smooth_function():
    bench, b = Workbench("a - k*x**3", "s*sqrt(1 + x**2)"), sp.Symbol("b")
    f, path = "sin(x1 - b*x0)*exp(t*b + eps)", {b: 2 + epsilon + 3 * epsilon**2}
    at_zero = {t: 0, epsilon: 0, b: 2, x1: x0}
    series = sum(epsilon**j * bench.gamma(f, path, j).subs(at_zero) / math.factorial(j) for j in range(3))
    assert bench.check(bench.expectation(f, 2, path, conditional=True), series)


def test_the_limits_match_numerical_derivatives_of_the_exact_cir_density():
    def ell(time, y):
        c = 2 * mp.mpf(1.1) / (mp.mpf(0.25) * -mp.expm1(-mp.mpf(1.1) * time))
        u, v, q = c * mp.mpf(0.8) * mp.exp(-mp.mpf(1.1) * time), c * y, 2 * mp.mpf(1.1) * mp.mpf(0.9) / 0.25 - 1
        return time * (mp.log(c * mp.sqrt(time) * mp.besseli(q, 2 * mp.sqrt(u * v))) - u - v + q / 2 * mp.log(v / u))

    limits, values = CIR.limits(), {"kappa": 1.1, "mu": 0.9, "sigma": 0.5, "x": 0.8}
    with mp.workdps(60):
        for word in ("t", "yy", "ty", "tt", "tyy", "yyy", "yyyy"):
            numerical = mp.diff(
                ell, (mp.mpf("1e-9"), mp.mpf(0.8)), (word.count("t"), word.count("y")), h=mp.mpf("1e-12")
            )
            assert number(limits[word], **values) == pytest.approx(float(numerical), rel=1e-6)


@pytest.mark.parametrize(
    ("density", "failing"),
    [
        ("-(x1-x0-t*kappa*(mu-x0))**2/(2*t*sigma**2*x0) - log(2*pi*t*sigma**2*x0)/2", set()),
        ("log(exp(-(x1-x0-dt*kappa*(mu-x1))**2/(2*dt*sigma**2*x0))/sqrt(dt*x0)/sigma*(1 + dt*kappa))", set()),
        ("-(x1-x0-t*kappa*(mu-x1))**2/(2*t*sigma**2*x0) - log(t*sigma**2*x0)/2", {"AAl", "l_tt + sigma**2 l_tyy"}),
        (
            "-(x1-x0)**2/(2*t*sigma**2*x0) - log(t*sigma**2*x0)/2",
            {"AAl", "ABl", "BAl", "l_ty", "l_tt + sigma**2 l_tyy"},
        ),
        ("-(x1-x0-t*kappa*(mu-x0))**2/(2*t*sigma**2*x0) - log(t)/2", {"Al", "l_t"}),
    ],
)
def test_a_density_of_the_users_own(density, failing):
    assert {condition.limit for condition in CIR.limits(density).failures} == failing


def test_densities_as_the_papers_write_them():
    bench = Workbench()
    m, v, slope = (formula.subs(x, x0) for formula in (bench.drift, bench.diffusion, bench.diffusion.diff(x)))
    root = sp.sqrt(v**2 + t * (v * slope) ** 2 + 2 * v * slope * (x1 - x0 - t * m))
    both = sum(sp.exp(-((root + side * v) ** 2) / (2 * t * (v * slope) ** 2)) for side in (1, -1))
    printed, ours = bench.limits(sp.log(both / (sp.sqrt(2 * sp.pi * t) * root))), bench.limits("milstein")
    assert all(bench.check(printed[word], ours[word]) for word in ours)
    student = bench.limits(-3 * sp.log(1 + (x1 - x0 - t * m) ** 2 / (3 * t * v**2)) - sp.log(v * sp.sqrt(t)))
    assert student["yyyy"] is sp.zoo and "l_yy: fails" in repr(student)
    assert {c.limit for c in bench.limits("hermite", 0).failures} == {"AAl", "l_tt + sigma**2 l_tyy"}


def test_leading_terms_with_a_nonlinear_parameter():
    terms = Workbench("kappa*(mu - x)", "sigma*x**gamma").leading_terms("kessler")
    volatility = sigma * x ** sp.Symbol("gamma")
    assert sp.simplify(terms.drift_score - sp.Matrix([mu - x, kappa]) / volatility).is_zero_matrix
    assert sp.simplify(terms.drift_hessian_noise - sp.Matrix([[0, 1], [1, 0]]) / volatility).is_zero_matrix
    assert sp.simplify(terms.diffusion_hessian + 2 * terms.diffusion_score * terms.diffusion_score.T).is_zero_matrix
    assert list(terms.diffusion_score) == [1 / sigma, sp.log(x)] and terms.mixed_hessian.is_zero_matrix


def test_stationary_means():
    assert sp.simplify(CIR.mean("1/x") - 2 * kappa / (2 * kappa * mu - sigma**2)) == 0
    cev = Workbench("a1 + a2*x", "b*x**1.5")  # its mean is not -a1/a2, and its variance is infinite
    assert cev.mean("x") == E(x) and cev.mean("x", [0.0072, -0.09, 0.8]) == pytest.approx(0.07708346290148, rel=1e-11)
    with pytest.raises(lp.ModelError, match="infinite"):
        cev.mean("x**2", [0.0072, -0.09, 0.8])
    assert Workbench("-x", "1", domain=(0, math.inf)).mean("x", []) == pytest.approx(1 / math.sqrt(math.pi), rel=1e-13)
    assert Workbench("5*(1000 - x)", "1e-3").mean("(x - 1000)**4", []) == pytest.approx(3e-14, rel=1e-13)


@pytest.mark.parametrize(
    ("drift", "identity", "holds", "method"),
    [
        (sp.Function("mu")(x), lambda m: (E(m**2), -s * E(m.diff(x)) / 2), True, "exactly"),
        (sp.Function("mu")(x), lambda m: (E(m**3), s**2 * E(m.diff(x, 2)) / 4), False, "exactly"),
        ("a - x**3", lambda m: (E(m**3), s**2 * E(m.diff(x, 2)) / 2), True, "exactly"),
        ("-a*tanh(x)", lambda m: (E(m**3 * x), -s * E((m**2 * x).diff(x)) / 2), True, "numerically"),
        ("-a*tanh(x)", lambda m: (E(m**2), -s * E(m.diff(x)) / 2 * (1 + sp.Rational(1, 10**12))), False, "numerically"),
        ("-x", lambda _: ("sin(x)**2 + cos(x)**2 = 1",), True, "numerically"),
        ("-x", lambda _: ("abs(x + 3) = x + 3",), False, "numerically"),
        ("a - x", lambda _: ("E(x**2) = a**2 + s/2",), True, "exactly"),
        ("-x", lambda _: ("sqrt(b**2) = b",), False, "numerically"),
    ],
)
def test_identities_of_the_users_own(drift, identity, holds, method):
    bench = Workbench(drift, sp.sqrt(s))
    result = bench.check(*identity(bench.drift))
    assert (result.holds, result.method, result.residual == 0) == (holds, method, holds)


def test_random_polynomial_models_obey_the_forward_equation():
    rng = np.random.default_rng(4)
    for power in (0, sp.S.Half, 1, sp.Rational(4, 3), 2):
        drift = sum(int(c) * x**k for k, c in enumerate(rng.integers(-3, 4, 4)))
        log_p = Workbench(drift, 2 * x**power).log_density("hermite", 3).xreplace({x0: sp.Float("0.7", 40)})
        m, v = drift.subs(x, x1), 4 * x1 ** (2 * power)
        slope = log_p.diff(x1)
        forward = v.diff(x1, 2) / 2 - m.diff(x1) + (v.diff(x1) - m) * slope + v * (slope.diff(x1) + slope**2) / 2
        excess = sp.expand((forward - log_p.diff(t)).xreplace({x1: sp.Float("1.3", 40)}))
        assert all(abs(excess.coeff(t, k).evalf(40)) < 1e-25 for k in range(-2, 3))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: CIR.hermite_coefficients(-1), "whole number"),
        (lambda: CIR.hermite_coefficients(10**6), "whole number"),
        (lambda: CIR.generator("__import__('os')"), "unexpected"),
        (lambda: CIR.generator("x1"), "function of x"),
        (lambda: CIR.generator("(a + b + c + d + x)**900"), "over the limit"),
        (lambda: CIR.apply("AC", "x"), "letters A and B"),
        (lambda: CIR.limits("bridge"), "one formula"),
        (lambda: CIR.expectation("abs(x1 - x0)"), "polynomial"),
        (lambda: CIR.expectation("1/(x1 - x0)"), "polynomial"),
        (lambda: CIR.expectation("exp(1/t)"), "no series"),
        (lambda: CIR.gamma("kappa", {"kappa": "eps"}), "true"),
        (lambda: CIR.check("x"), "both sides"),
        (lambda: CIR.mean("x", [-1, 1, 1]), "stationary law"),
        (lambda: Workbench("-x*abs(x)", "s").sampling_series(), "kink"),
        (lambda: Workbench("-x", 1, domain=(0, None)).expectation("x1 - x0"), "reflects"),
        (lambda: Workbench().check(E(sp.sin(x) ** 2) + E(sp.cos(x) ** 2), 1), "cannot decide"),
        (lambda: Workbench().check(E(1 / (1 + Workbench().drift ** 2)), 1), "cannot decide"),
        (lambda: Workbench().log_density("exact"), "unknown functions"),
        (lambda: CIR.scale_density(0), "inside the domain"),
        (lambda: CIR.mean(sp.Max(x, 1), [1, 1, 1]), "cannot take"),
        (lambda: Workbench("t*x", 1), "reserved"),
    ],
)
def test_mistakes(call, words):
    with pytest.raises(lp.ModelError, match=words):
        call()


def test_the_command(capsys):
    assert main(["derive", "bm", "hermite", "--order", "1"]) == 0
    assert capsys.readouterr().out == "c_0 = 1\nc_1 = -mu**2/(2*sigma**2)\n"
    assert main(["derive", "--drift", "-a*x", "--diffusion", "s*sqrt(x)", "transform", "--latex"]) == 0
    assert capsys.readouterr().out == "y = \\frac{2 \\sqrt{x}}{s} \\\\\n"
    for what in ("nu", "speed", "log", "eta", "density", "moments", "expectation", "limits", "leading", "loss", "bias"):
        assert main(["derive", "generic-drift", what, "--order", "1"]) == 0
        assert " = " in capsys.readouterr().out
    assert main(["derive", "ou", "nothing"]) == 2
