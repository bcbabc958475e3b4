"""Reading models: text, sympy and TOML."""

import math
import pickle
import random

import pytest
import sympy as sp

import lamperti as lp
from lamperti.symbolic.formulas.parser import parse

INF = math.inf


def drift_at(model, x, params=()):
    """Read back from Euler's density, for a unit diffusion and a unit step."""
    up, down = (model.logpdf(x + d, x, 1.0, params, "euler") for d in (0.01, -0.01))
    return (up - down) / 0.02


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2*x^2", 1.5),
        ("-x**2", -0.25),
        ("2**-x**2", 2**-0.25),
        ("2^3^x", 2 ** (3**0.5)),
        ("1/2/x - 1 - 2", -2.0),
        ("x² − 3·√x + x⁻¹", 2.25 - 3 * 0.5**0.5),
        ("1e-1*x + .5 + 2.", 2.55),
        ("Sin(π*x) + ln(x) + LOG10(x)\n + log2(x)", math.log(0.5) + math.log10(0.5)),
        (
            "tan(x) + cot(x) + sec(x) + csc(x)",
            math.tan(0.5) + 1 / math.tan(0.5) + 1 / math.cos(0.5) + 1 / math.sin(0.5),
        ),
        (
            "sinh(-x) + coth(x) + sech(x) + csch(x)",
            -math.sinh(0.5) + 1 / math.tanh(0.5) + 1 / math.cosh(0.5) + 1 / math.sinh(0.5),
        ),
        ("arcsin(x) + 2*acos(x) + atan(x)", math.asin(0.5) + 2 * math.acos(0.5) + math.atan(0.5)),
        ("asinh(-x) + acosh(1 + x) + atanh(x)", math.asinh(-0.5) + math.acosh(1.5) + math.atanh(0.5)),
        ("abs(x - 2)*exp(1) + sqrt(2)", 1.5 * math.e + 2**0.5),
    ],
)
def test_formulas_mean_what_they_say(text, expected):
    assert drift_at(lp.Model(text, "1", domain=(0.1, 0.9)), 0.5) == pytest.approx(expected, abs=1e-11)


def test_any_name_is_a_parameter_in_order_of_appearance():
    names = ("lambda", "beta", "gamma", "E", "N", "I", "S", "κ", "math", "dt", "s", "p1", "p0", "mean", "_000000", "if")
    model = lp.Model(" + ".join(f"{k + 1}*{name}" for k, name in enumerate(names)), "1")
    assert model.parameters == names
    assert drift_at(model, 0.0, {name: k / 100 for k, name in enumerate(names)}) == pytest.approx(13.6)


def test_letters_that_look_alike_are_one_parameter():
    model = lp.Model("µ + μ + a₁ + a1", "1")
    assert model.parameters == ("μ", "a1")
    assert drift_at(model, 0.0, {"µ": 1.0, "a₁": 0.25}) == pytest.approx(2.5)


@pytest.mark.parametrize(
    ("text", "column", "words"),
    [
        ("kappa(theta - x)", 0, r"write kappa\*\("),
        ("sqr(x)", 0, "did you mean sqrt"),
        ("2x", 1, "operator is missing"),
        ("a*(b - x", 8, "still open"),
        ("a*x)", 3, "closes nothing"),
        ("a + * x", 4, "found '\\*'"),
        ("", 0, "formula ends"),
        ("sin(2*pi*t) - x", 9, "t is reserved for time"),
        ("x0 - x", 0, "reserved"),
        ("np.exp(x)", 2, "without a module"),
        ("0,5*x", 1, "decimal mark"),
        ("x + 9**9**9", 5, "exponent is over the limit"),
        ("x/(2 - 2)", 1, "no finite real value"),
        ("x*log(-1)", 2, "no finite real value"),
        ("1e999*x", 0, "double precision"),
        ("__import__('os').getcwd()", 11, "unexpected"),
    ],
)
def test_a_bad_formula_is_pointed_at(text, column, words):
    with pytest.raises(lp.ModelError, match=words) as caught:
        lp.Model(text, "s")
    assert str(caught.value).startswith("in the drift")
    assert str(caught.value).splitlines()[-2:] == [f"    {text}", " " * (4 + column) + "^"]


@pytest.mark.parametrize(
    "text",
    [
        "x+" * 1000 + "x",
        "(" * 40 + "x" + ")" * 40,
        "-" * 40 + "x",
        "x**" * 40 + "x",
        "+".join(f"a{k}" for k in range(40)),
    ],
)
def test_an_absurd_formula_is_refused(text):
    with pytest.raises(lp.ModelError, match="over the limit"):
        lp.Model(text, "1")


@pytest.mark.parametrize(
    ("drift", "diffusion", "domain"),
    [
        ("a - b*x", "s", (-INF, INF)),
        ("a - b*x", "s*sqrt(x)", (0, INF)),
        ("a*x", "s*x", (0, INF)),
        ("a*x", "s*x**2", (0, INF)),
        ("a/x - x", "s", (0, INF)),
        ("a - x", "sqrt(b*x + c*x**2)", (0, INF)),
        ("a - x", "s*sqrt(-x)", (-INF, 0)),
        ("a - x", "s*(x - 2)", (2, INF)),
        ("a*log(x + 0.1)", "s", (-0.1, INF)),
        ("a - x", "s*sqrt(x*(1 - x))", (0, 1)),
        ("a - x", "s*sqrt(x - x**2)", (0, 1)),
        ("a - x", "s*x*(1 - x)", (0, 1)),
        ("-a*x", "s*sqrt(1 - x**2)", (-1, 1)),
        ("-a*tan(x)", "s", (-math.pi / 2, math.pi / 2)),
        ("-a*x/(1 + x**2)", "sqrt(b + c*x**2)", (-INF, INF)),
        ("sin(x)", "2 + cos(x)", (-INF, INF)),
    ],
)
def test_the_domain_is_inferred(drift, diffusion, domain):
    assert lp.Model(drift, diffusion).domain == domain


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"diffusion": "s*sqrt(x**2 - 1)"}, "give domain="),
        ({"diffusion": "sqrt(x) + sqrt(-1 - x)"}, "nowhere"),
        ({"diffusion": "s*sqrt(x)", "domain": (-1, 1)}, "not defined at x = -0.5"),
        ({"diffusion": "s", "domain": (1, 0)}, "lower < upper"),
        ({"diffusion": "s", "domain": "01"}, "two numbers"),
        ({"diffusion": "s", "bounds": {"z": (0, 1)}}, "bounds are given for 'z'"),
        ({"diffusion": "x - x"}, "must be positive"),
        ({"diffusion": None}, "must be text"),
        ({"drift": "a - X", "diffusion": "s"}, "lower case"),
    ],
)
def test_a_bad_model_is_explained(arguments, words):
    with pytest.raises(lp.ModelError, match=words):
        lp.Model(**{"drift": "a - x", **arguments})


def test_sympy_expressions_are_the_same_model():
    x, lam, e = sp.Symbol("x", positive=True), sp.Symbol("lambda"), sp.Symbol("E")
    model = lp.Model(lam * sp.E * sp.Abs(x - 1) + sp.Float(1 / 3) * e * sp.pi, sp.Integer(1))
    assert drift_at(model, 0.5, {lam: 2.0, "E": 3.0}) == pytest.approx(math.e + math.pi, abs=1e-12)
    for bad in (sp.Function("f")(x), sp.I * x, sp.Symbol("a + b"), sp.Piecewise((x, x > 1), (1, True))):
        with pytest.raises(lp.ModelError):
            lp.Model(bad, "s")


def test_a_spec_file(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(
        'Drift = "κ*(m - x)"\ndiffusion = "s"\ndomain = [0, inf]\n[bounds]\n"κ" = [0, "inf"]\n', "utf-8-sig"
    )
    model = lp.Model.from_file(path)
    assert (model.name, model.domain, model.bounds) == ("mine", (0, INF), {"κ": (0, INF)})
    assert pickle.loads(pickle.dumps(model)) == model
    for text, words in [('drift = "x"', "diffusion is missing"), ("drift = a*x", "not TOML"), ('drfit = "x"', "drfit")]:
        path.write_text(text)
        with pytest.raises(lp.ModelError, match=words):
            lp.Model.from_file(path)


def test_a_kernel_that_would_overflow_the_stack_is_refused(monkeypatch):
    likelihood = lp.Model("a*x - x**5", "s").likelihood([0.4, 0.5], 0.01, method="euler")
    monkeypatch.setattr("lamperti.runtime.kernels.lowering.MAX_OPERATIONS", 20)  # the real one takes 15 s to reach
    with pytest.raises(lp.ModelError, match="operations a step, over the limit"):
        likelihood.hessian([0.5, 0.5])


def random_formula(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(["x", "x", "a", "b", "2", "0.5", "0", "pi", "1e200"])
    if rng.random() < 0.35:
        function = rng.choice(["exp", "log", "sqrt", "sin", "tan", "tanh", "abs", "asin", "acosh", "-"])
        return f"{function}({random_formula(rng, depth - 1)})"
    return f"({random_formula(rng, depth - 1)} {rng.choice('+-*/^')} {random_formula(rng, depth - 1)})"


def test_any_text_gives_a_model_or_our_own_error():
    rng, built = random.Random(1), 0
    for _ in range(75):
        drift = random_formula(rng, 4)
        if rng.random() < 0.3:
            spot = rng.randrange(len(drift))
            drift = drift[:spot] + rng.choice("()*.e²\0'é ") + drift[spot + 1 :]
        try:
            model = lp.Model(drift, f"s*{random_formula(rng, 2)}")
        except lp.ModelError:
            continue
        lo, hi = model.domain
        x = min(max(0.4, lo + min(0.4, (hi - lo) / 2)), hi - min(0.4, (hi - lo) / 2))
        if lo < x < hi:
            assert model.logpdf(x, x, 0.1, [0.7] * len(model.parameters), "hermite") < INF
            built += 1
    assert built > 20


def test_any_characters_give_a_formula_or_our_own_error():
    rng = random.Random(2)
    pieces = [*"xxab12.0e()()+-*/^^ ,_²⁻₁√π·−٣½\n\0\ud800", "**", "exp(", "log(", "1e308", "999", "pi", "t", "nan"]
    formulas = []
    for _ in range(3000):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 7)))
        try:
            formulas.append(parse(text))
        except lp.ModelError:
            continue
    assert 100 < len(formulas) < 1000


def test_any_spec_file_gives_a_model_or_our_own_error(tmp_path):
    rng, path, built = random.Random(3), tmp_path / "spec.toml", 0
    values = [
        *('"x"', '""', "1", "-0.0", "nan", "inf", "true", "1e999", "9" * 5000, "2020-01-01", "10:00:00", "{}", "[]"),
        *("[0, 1]", "[1, 0]", "[nan, 1]", "[0, 1, 2]", "[[0], [1]]", '["a", "b"]', "[false, true]", "[1e308, inf]"),
        *("{a = 1}", "{a = [0, 1]}", "{x = [0, 1]}", '{"" = [0, 1]}', "{a.b = [0, 1]}", "[" * 2000, '"\\u0000"'),
        *("[0, 5e-324]", "[-1e308, 1e308]", "{a = [inf, inf]}", f"[0, {'9' * 400}]"),
    ]
    for _ in range(250):
        table = {"drift": '"a - x"', "diffusion": '"s"'}
        table[rng.choice(["drift", "diffusion", "name", "domain", "bounds", "Drift", "bounds.a"])] = rng.choice(values)
        raw = bytearray("\n".join(f"{key} = {value}" for key, value in table.items()).encode())
        if rng.random() < 0.2:
            raw[rng.randrange(len(raw))] = rng.randrange(256)
        path.write_bytes(raw)
        try:
            built += "a" in lp.Model.from_file(path).parameters
        except lp.ModelError as error:
            assert "spec.toml" in str(error)
    assert built > 10
