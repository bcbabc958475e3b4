"""Generated modules: fresh, repeatable, and usable on their own."""

import ast
import importlib.util
from pathlib import Path

import numba
import numpy as np
import pytest

import lamperti as lp
from lamperti.cli import main

ROOT = Path(__file__).parent.parent


def test_shipped_modules_are_fresh_and_a_high_order_is_repeatable_under_any_hash_seed(python):
    program = (
        f"import runpy, lamperti as lp; modules = runpy.run_path({str(ROOT / 'scripts/regenerate.py')!r})['modules']\n"
        "print(ascii((modules(), lp.Model('a*sin(x)/x', 'sqrt(b + x**c)*cosh(x)').source(order=5))))"
    )
    first, second = (ast.literal_eval(python(program, PYTHONHASHSEED=seed)) for seed in (1, 2))
    shipped = {path.name: path.read_text("utf-8") for path in (ROOT / "generated").glob("[!_]*.py")}
    assert first[0] == shipped, "run scripts/regenerate.py"
    assert first == second


@pytest.fixture
def spec(tmp_path):
    path = tmp_path / "spec.toml"
    path.write_text('name = "\\"\\"\\"\\nraise SystemExit"\ndrift = """lambda*(m\n - x)"""\ndiffusion = "s*x**g"\n')
    assert main(["compile", str(path), "-o", str(tmp_path / "mine.py")]) == 0
    return path


def test_a_compiled_module_serves_njit_code(spec):
    found = importlib.util.spec_from_file_location("mine", spec.with_name("mine.py"))
    mine = importlib.util.module_from_spec(found)
    found.loader.exec_module(mine)

    @numba.njit
    def total(x, params):
        value = 0.0
        for i in range(len(x) - 1):
            value += mine.logpdf(x[i + 1], x[i], 0.1, params)
        return value

    x, theta = np.exp(np.random.default_rng(0).normal(size=517) / 5), np.array([0.5, 1.1, 0.8, 0.7])
    likelihood = lp.Model.from_file(spec).likelihood(x, 0.1, method="hermite")
    assert likelihood.parameters == mine.PARAMETERS
    for value in (total(x, theta), mine.loglik(x, 0.1, theta), mine.loglik(x, np.full(516, 0.1), tuple(theta))):
        assert value == pytest.approx(likelihood(theta), rel=1e-11)
    np.testing.assert_allclose(mine.score(x, 0.1, theta), likelihood.score(theta), rtol=1e-8)
    np.testing.assert_allclose(mine.hessian(x, 0.1, theta), likelihood.hessian(theta), rtol=1e-8)
    np.testing.assert_allclose(mine.logpdf_score(x[1], x[0], 0.1, theta), likelihood.per_step(theta, 1)[0], rtol=1e-8)
    np.testing.assert_allclose(mine.logpdf_hessian(x[1], x[0], 0.1, theta), likelihood.per_step(theta, 2)[0], rtol=1e-8)
    assert mine.logpdf(-1.0, 1.0, 0.1, theta) == mine.logpdf(1.0, 1.0, 0.1, -theta) == -np.inf
    with pytest.raises(ValueError, match="4 numbers"):
        mine.logpdf(1.0, 1.0, 0.1, theta[:3])


def test_a_compiled_module_needs_no_sympy_and_its_callers_may_be_cached(spec, python):
    spec.with_name("caller.py").write_text(
        "import numba\nfrom mine import logpdf\n"
        "@numba.njit(cache=True)\ndef f(x):\n    return logpdf(x, 1.0, 0.1, (0.5, 1.1, 0.8, 0.7))\n"
    )
    program = "import sys; sys.modules['sympy'] = None; from caller import f; print(f(1.2), len(f.stats.cache_hits))"
    expected = lp.Model.from_file(spec).logpdf(1.2, 1.0, 0.1, [0.5, 1.1, 0.8, 0.7], "hermite")
    for hits in (0, 1):
        assert [float(word) for word in python(program).split()] == pytest.approx([expected, hits], abs=1e-11)


@pytest.mark.parametrize(
    ("folder", "allowed"),
    [
        ("symbolic", {"symbolic", "ModelError"}),  # what the workbench raises must be the public error
        ("codegen", {"codegen", "symbolic"}),
        ("runtime", {"runtime"}),
        ("generated", {"runtime"}),
    ],
)
def test_layers_import_only_what_they_may(folder, allowed):
    names = set()
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                names |= {prefix + alias.name for alias in node.names}
    assert {name.split(".")[1] for name in names if name.startswith("lamperti")} == allowed
    assert ("symbolic" in allowed) == any(name.startswith("sympy") for name in names)


def test_a_compiled_module_gives_the_asymptotic_covariance_without_sympy(spec, python):
    program = (
        "import sys; sys.modules['sympy'] = sys.modules['numba'] = None; import mine; p = (0.09, 0.08, 0.8, 1.5)\n"
        "print(*mine.asymptotic_cov(p).diagonal(), mine.asymptotics(dict(zip(mine.PARAMETERS, p))).stationary.mean())"
    )
    found = [float(word) for word in python(program).split()]
    assert found[:1] + found[2:] == pytest.approx([0.4455141679464, 12.38777753421, 2.613089716014, 0.07708346290148])
