"""The costs of sampling on the command line, and their series in a compiled module."""

import json

import numpy as np
import pytest

from lamperti.cli import main

OU = ["--drift", "-theta*x", "--diffusion", "sqrt(sigma2)"]


def test_analyse_compares_the_estimators_under_a_law(capsys):
    arguments = ["analyse", *OU, "--params", "theta=10,sigma2=1", "--sampling", "discrete:1/24@2,1/6@1", "--span", "4"]
    assert main([*arguments, "--known", "sigma2", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["sampling"]
    variances = [4 * found[name]["std_err"]["theta"] ** 2 for name in ("fiml", "ioml", "pfml")]
    assert variances == pytest.approx([28.3076780503783, 30.6626145594, 28.376598112643], rel=1e-5)
    assert found["pfml"]["bias"] == pytest.approx({"theta": -0.225758313286227}, rel=1e-5)
    assert found["cost_of_discreteness"]["theta"]["theta"] == pytest.approx(8.3076780503783, rel=1e-5)
    assert main(arguments) == 0
    assert "PFML -1.741" in " ".join(capsys.readouterr().out.split())


def test_analyse_takes_the_law_and_the_parameters_from_a_file(tmp_path, capsys):
    rng, gaps = np.random.default_rng(1), np.resize([1 / 24, 1 / 24, 1 / 6], 300)
    x = [0.0]
    for gap in gaps:
        x.append(x[-1] * np.exp(-10 * gap) + rng.normal() * np.sqrt(-np.expm1(-20 * gap) / 20))
    np.savetxt(
        path := tmp_path / "x.csv", np.c_[np.append(0, gaps.cumsum()), x], delimiter=",", header="time,x", comments=""
    )
    assert main(["analyse", str(path), *OU, "--time-column", "time", "--params", "theta=10", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["sampling"]
    assert found["span"] == pytest.approx(25) and found["params"]["sigma2"] == pytest.approx(1, abs=0.25)
    assert found["pfml"]["bias"]["theta"] == pytest.approx(-1.74094488021009, rel=1e-5)


def test_analyse_says_what_does_not_exist(capsys):
    assert main(["analyse", "cir", "--params", "kappa=0.3,mu=0.02,sigma=0.14", "--sampling", "fixed:1/12"]) == 0
    assert "cost of discreteness is not defined" in capsys.readouterr().out
    assert main(["analyse", "gbm", "--params", "mu=0.1,sigma=0.2", "--sampling", "fixed:1"]) == 2
    assert "no stationary law" in capsys.readouterr().err
    assert main(["analyse", "gbm", "--params", "mu=0.1,sigma=0.2", "--span", "2"]) == 2
    assert "add --sampling" in capsys.readouterr().err


def test_a_compiled_series_needs_no_sympy(tmp_path, python):
    assert main(["compile", *OU, "--series", "pfml", "--estimate", "sigma2", "-o", str(tmp_path / "mine.py")]) == 0
    program = (
        "import sys; sys.modules['sympy'] = None; import mine, lamperti as lp\n"
        "series = mine.effects((10, 1), lp.sampling.Exponential(1)); print(*series.bias.flat, *series.cov.flat)"
    )
    assert [float(word) for word in python(program).split()] == pytest.approx([0, -5, 250 / 3, 0, 5, -115])
