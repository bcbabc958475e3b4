import json
import sys

import pandas as pd
import pytest

import lamperti as lp
from lamperti.cli import main

CIR, MONTHS = lp.Model.named("cir"), pd.date_range("2000-01-31", periods=120, freq="ME", name="date")
RATES = pd.Series(CIR.simulate([1, 5, 1.5], 5, 1 / 12, 119, seed=3)[0].round(4), MONTHS, name="rate")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Gives the exit code, the output and the errors of a command, in a folder that holds rates.csv."""
    monkeypatch.chdir(tmp_path)
    RATES.to_csv("rates.csv")

    def run(line):
        code, (out, errors) = main(line.split()), capsys.readouterr()
        return code, json.loads(out, parse_constant=pytest.fail) if "--json" in line else out, errors

    return run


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
        (["fit", "absent.csv", "--drift", "a*)", "--diffusion", "s"], "absent.csv"),
        (["fit", "example:ust10y", "--model", "cirr"], "no model 'cirr'"),
        (["fit", "example:ust10y", "--drift", "x"], "both --drift and --diffusion"),
        (["compile", "absent.toml"], "absent.toml"),
        (["compile", "ou", "-o", "absent/ou.py"], "folder that exists"),
        (["fit", "example:ust10y", "--drift", "a*)", "--diffusion", "s"], "at character 3"),
        (["fit", "example:ust10y", "--model", "ou,cir", "--fix", "gama=1"], "names 'gama'"),
        (["fit", "example:ust10y", "--dt", "daily"], "see `lamperti fit --help`"),
        (["fit", "absent.csv", "--model", "ou", "--plot", "a.doc"], "end its name with .pdf"),
        (["fit", "absent.csv", "--model", "ou", "--json", "--latex"], "would both print"),
        (["forecast", "absent.json", "--method", "euler"], "leave out --method"),
        (["forecast", "absent.csv", "--model", "ou,cir"], "takes one model"),
        (["fits"], "invalid choice"),
    ],
)
def test_a_mistake_is_one_message(arguments, words, capsys):
    assert main(arguments) == 2
    out, errors = capsys.readouterr()
    assert words in errors and errors.count("\n") == 1 and not out


@pytest.mark.parametrize(("error", "words"), [(MemoryError, "out of memory"), (KeyError, "LAMPERTI_TRACEBACK")])
def test_a_failure_is_one_message_and_leaves_the_old_file(error, words, run, monkeypatch, tmp_path):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(lp.Model, "fit", fail)
    (tmp_path / "old.json").write_text("precious")
    code, _, errors = run("fit rates.csv --model ou --save old.json")
    assert code == 3 and words in errors and (tmp_path / "old.json").read_text() == "precious"


def test_no_input_is_overwritten(run, tmp_path):
    (tmp_path / "link.csv").symlink_to("rates.csv")
    assert run("fit rates.csv --model ou --save ou.json --json")[0] == 0
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for line in (
        "fit rates.csv --model ou --residuals ./rates.csv",
        "fit rates.csv --model ou --residuals a.png --plot a.png",
        "forecast rates.csv --model ou -o link.csv",
        "simulate ou.json --dt 1 -n 2 -o ou.json",
        "show ou.json --save ou.json",
    ):
        code, _, errors = run(line)
        assert code == 2 and "already reads or writes it" in errors
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_plots_without_matplotlib_are_refused_before_the_work(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    code, _, errors = run("fit absent.csv --model ou --plot a.png")
    assert code == 2 and "lamperti[plot]" in errors


def test_a_model_that_fails_loses_no_other(run):
    line = "fit rates.csv --model ou,jacobi --model cir --fix mu=5 --save best.json"
    code, found, _ = run(f"{line} --json")
    assert (code, found["best"], list(found["fits"])) == (1, "cir", ["ou", "cir"])
    assert "domain" in found["failed"]["jacobi"] and found["comparison"]["cir"]["delta_aic"] == 0
    assert found["fits"]["cir"] == CIR.fit(RATES, fixed={"mu": 5}).to_dict() == lp.load_fit("best.json").to_dict()
    text = run(line)[1]
    assert "Not fitted: jacobi" in text and text.rstrip().endswith(lp.load_fit("best.json").summary())


def test_a_fit_that_did_not_converge_replaces_nothing(run, tmp_path):
    (tmp_path / "zigzag.csv").write_text("x\n1\n-1\n.9\n-1.1\n1\n-.8\n1.1\n-1\n")
    (tmp_path / "old.json").write_text("precious")
    code, text, errors = run("fit zigzag.csv --dt 1 --model ou --save old.json")
    assert code == 1 and "Not converged" in text and "left as it was" in errors
    assert (tmp_path / "old.json").read_text() == "precious"
    code, found, _ = run("fit zigzag.csv --dt 1 --model ou,bm --json")
    assert (code, found["best"], found["fits"]["ou"]["converged"]) == (1, "bm", False)
    assert run("forecast zigzag.csv --dt 1 --model ou")[0] == 1


def test_several_files_share_a_fit(run):
    RATES[:50].to_csv("early.csv"), RATES[50:].to_csv("late.csv")
    found = run("fit early.csv --model cir late.csv --residuals r.csv --json")[1]
    assert list(pd.read_csv("r.csv")) == ["series", "date", "uniform", "normal"]
    assert (found["n_transitions"], found["loglik"]) == (118, CIR.fit([RATES[:50], RATES[50:]]).loglik)


def test_holidays_may_take_no_time(run):
    RATES.mask(MONTHS.month == 5).to_csv("gaps.csv")
    found = run("fit gaps.csv --model cir --dt 1/11 --skip-missing --json")[1]
    assert (found["n_dropped"], found["loglik"]) == (10, CIR.fit(RATES[MONTHS.month != 5], 1 / 11).loglik)


def test_paths_that_fail_halfway_leave_the_old_file(run, monkeypatch, tmp_path):
    def pieces(*_):
        yield "0,1\n" * 2**20  # more than any buffer holds
        assert [path.stat().st_size for path in tmp_path.glob("*.tmp")] == [2**22]
        raise KeyboardInterrupt

    monkeypatch.setattr("lamperti.cli.commands.simulate._csv", pieces)
    before = (tmp_path / "rates.csv").read_bytes()
    assert run("simulate cir --params kappa=1,mu=5,sigma=1 --x0 5 --dt 1 -n 2 -o rates.csv")[0] == 130
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_a_saved_fit_serves_every_command(run, monkeypatch):
    fit = CIR.fit(RATES)
    fit.save("cir.json")
    windows = run("rolling cir.json --window 8Y --step 12 --json")[1]
    assert windows == run("rolling rates.csv --model cir --window 8Y --step 12 --json")[1]
    assert windows["kappa"] == CIR.rolling(RATES, "8Y", 12).params["kappa"].tolist()
    tests = run("show cir.json --test kappa=1 --json")[1]["tests"]["kappa = 1"]
    assert tests["likelihood ratio, at this span"]["pvalue"] == fit.test("kappa", 1).pvalue
    assert tests["likelihood ratio"]["statistic"] == pytest.approx(
        tests["likelihood ratio, at this span"]["statistic"], 1e-3
    )

    monkeypatch.delattr(lp.Likelihood, "_estimate")
    found = run("show cir.json --robust --diagnostics --intervals --derive h=1/kappa --residuals r.csv --json")[1]
    robust = fit.robust()
    assert found["derived"]["h"]["std_err"] == pytest.approx(robust.std_err["kappa"] / fit.params["kappa"] ** 2)
    assert found["conf_int"] == robust.conf_int().to_dict("index") and len(found["diagnostics"]) > 3
    assert pd.read_csv("r.csv")["uniform"].to_numpy() == pytest.approx(fit.residuals().to_numpy())
    ahead = run("forecast cir.json --horizon 2 -o ahead.csv --json")[1]
    assert ahead["mean"] == fit.forecast(2)["mean"].tolist() and next(iter(ahead.values()))[1] == "2010-02-28"
    assert pd.read_csv("ahead.csv")["95%"].tolist() == pytest.approx(ahead["95%"])
    paths = run("simulate cir.json --x0 5 --dt 1/12 -n 3 --seed 1 --json")[1]
    assert paths["x"] == CIR.simulate(fit.params, 5, 1 / 12, 3, seed=1)[0].tolist()
    assert run("show cir.json --latex")[1] == fit.to_latex()
    text = run("show cir.json --derive h=1/kappa --diagnostics --latex")[1]
    assert "p-value" in text and "log density" in text and r"\_" not in text
    code, text, errors = run("show cir.json --derive 1/kapa")
    assert code == 2 and "kapa" in errors and text == f"{fit}\n"


def test_labels_are_no_formulas_in_a_spreadsheet(run):
    CIR.fit(RATES.set_axis([f"=A{k}" for k in range(120)]).rename_axis("@a"), 1 / 12).save("cir.json")
    assert run("show cir.json --residuals r.csv --json")[0] == 0
    assert pd.read_csv("r.csv")["'@a"][0] == "'=A1"


def test_compile_replaces_only_its_own_files(tmp_path):
    path = tmp_path / "model.py"
    assert main(["compile", "ou", "-o", str(path)]) == main(["compile", "cir", "-o", str(path)]) == 0
    assert path.read_text("utf-8") == lp.Model.named("cir").source()
    path.write_text("precious = 1")
    assert main(["compile", "ou", "-o", str(path)]) == 2 and path.read_text() == "precious = 1"
