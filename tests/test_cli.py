import json

import pytest

import lamperti as lp
from lamperti.cli import main


def test_the_bundled_series_is_fitted_from_its_dates(capsys):
    assert main(["fit", "example:ust10y", "--model", "CKLS", "--json"]) == 0
    result, fit = json.loads(capsys.readouterr().out), lp.Model.named("ckls").fit(lp.load_example())
    assert (result["n_transitions"], result["converged"], result["loglik"]) == (14801, True, fit.loglik)
    assert (result["params"], result["std_err"]) == (fit.params.to_dict(), fit.std_err.to_dict())


def test_formulas_and_options(fed_funds_file, capsys):
    model = ["--drift", "-k*(x-m)", "--diffusion", "s*x^g", "--fix", "g=1/2", "--method", "euler"]
    assert main(["fit", str(fed_funds_file), *model, "--dt", "1/12", "--scale", "0.01"]) == 0
    assert "Log-likelihood  1694.259" in capsys.readouterr().out


def test_a_numeric_time_column_and_a_fit_that_fails(tmp_path, capsys):
    (tmp_path / "line.csv").write_text("when,value\n" + "".join(f"{t * t},{2 * t * t}\n" for t in range(9)))
    assert main(["fit", str(tmp_path / "line.csv"), "--model", "bm", "--time-column", "when", "--json"]) == 1
    result = json.loads(capsys.readouterr().out)
    assert result["params"]["mu"] == pytest.approx(2) and result["std_err"]["mu"] is None


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["fit", "absent.csv", "--model", "ou"], "absent.csv"),
        (["fit", "example:ust10y", "--model", "cirr"], "no model 'cirr'"),
        (["fit", "example:ust10y", "--drift", "x"], "both --drift and --diffusion"),
        (["compile", "absent.toml"], "absent.toml"),
        (["compile", "ou", "-o", "absent/ou.py"], "folder that exists"),
    ],
)
def test_a_mistake_is_one_message(arguments, words, capsys):
    assert main(arguments) == 2
    assert words in capsys.readouterr().err


def test_compile_replaces_only_its_own_files(tmp_path):
    path = tmp_path / "model.py"
    assert main(["compile", "ou", "-o", str(path)]) == main(["compile", "cir", "-o", str(path)]) == 0
    assert path.read_text("utf-8") == lp.Model.named("cir").source()
    path.write_text("precious = 1")
    assert main(["compile", "ou", "-o", str(path)]) == 2 and path.read_text() == "precious = 1"
