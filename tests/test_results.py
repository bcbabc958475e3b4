"""Results as text, HTML, LaTeX and DataFrames."""

import re
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import lamperti as lp
from lamperti.output import tex

OU, CIR = lp.Model.named("ou"), lp.Model.named("cir")
MONTHS = pd.date_range("1990-01-31", periods=240, freq="ME")
RATES = pd.Series(CIR.simulate([1, 5, 0.6], 5, 1 / 12, 239, seed=2)[0], MONTHS)
HOSTILE = "<b>$x$ & \\input{a}_50% #1 ~^\x1b[0m\nκ"


@pytest.fixture(scope="module")
def fits():
    return OU.fit(RATES, fixed={"mu": 5}), CIR.fit(RATES.rename(HOSTILE))


def words(text):
    return " ".join(text.split())


def test_the_summary_states_time_rows_and_errors(fits):
    text = words(fits[0].summary())
    assert "calendar gaps, in years" in text and "no rows dropped" in text and "observed information" in text
    text = words(OU.fit(RATES.mask(RATES.index.year == 1995), dt=1 / 12).robust(3).summary())
    assert "dt = 0.0833333, in your own unit" in text and "12 missing values dropped" in text
    assert "sandwich (robust), with 3 lags" in text and "Wald" in text


@pytest.mark.parametrize("model", [OU, CIR])
def test_the_summary_names_a_typing_slip(model, fits):
    slipped = RATES.copy()
    slipped["2000-06-30"] *= 10
    fit = model.fit(slipped)
    assert f"Check the data: {slipped['2000-06-30']:g} at 2000-06-30." in words(fit.summary())
    assert fit.to_dict()["outliers"] == [{"label": "2000-06-30", "value": slipped["2000-06-30"]}]
    assert not any("Check the data" in clean.summary() for clean in fits)


def test_everything_fits_in_80_columns(fits):
    effects = OU.sampling_effects([1, 5, 0.6], lp.sampling.Fixed(0.5))
    wide = lp.table({f"the model number {k}": fits[1] for k in range(9)})
    for result in (*fits, wide, CIR.asymptotics(fits[1].params), effects, effects.compare()):
        assert max(map(len, repr(result).splitlines())) <= 80 and "\x1b" not in repr(result)
    assert all(repr(wide).count(f"the model number {k}") == 1 for k in range(9))


def test_html_has_the_numbers_of_the_text_and_keeps_users_text_as_text(fits):
    page = ElementTree.fromstring(fits[1]._repr_html_())
    rows = {row[0].text: [cell.text for cell in row[1:]] for row in page.iter("tr")}
    assert ["kappa", *rows["kappa"]] in map(str.split, fits[1].summary().splitlines())
    assert rows["Data"][0].startswith("<b>$x$ & ") and page.find(".//b") is None
    assert ElementTree.fromstring(lp.table({HOSTILE: fits[0]})._repr_html_()).find(".//b") is None


def test_the_frames(fits):
    ou, cir = fits
    frame, both = cir.to_frame(), lp.table(fits).to_frame()
    assert frame["estimate"].equals(cir.params) and frame["corrected"].equals(cir.corrected())
    assert frame[["lower", "upper"]].equals(cir.conf_int()) and ou.to_frame().loc["mu"].count() == 1
    assert list(both) == ["ou, mu=5", "cir"] and list(both.loc["aic", ""]) == [ou.aic, cir.aic]
    assert list(both.loc["sigma", "std_err"]) == [fit.std_err["sigma"] for fit in fits]


def test_criteria_stand_only_where_they_can_be_compared(fits):
    assert re.search(rf"\nAIC +{fits[0].aic:.2f} +{fits[1].aic:.2f}\n", repr(lp.table(fits)))
    mixed = lp.table([fits[1], CIR.fit(RATES, method="euler")])
    assert "AIC" not in repr(mixed) + mixed.to_latex() and "different densities" in words(repr(mixed))
    stuck = lp.table([fits[0], replace(fits[1], converged=False)])
    assert np.isnan(stuck.to_frame().loc[("aic", ""), "cir"]) and "Not converged: cir" in repr(stuck)
    with pytest.raises(lp.ModelError, match="list of fits"):
        lp.table([CIR])


@pytest.mark.parametrize(
    ("value", "error", "cells"),
    [
        (0.123456, 0.012345, ["$0.1235$", "$(0.0123)$"]),
        (-54321.9, 1234.5, ["$-54322$", "$(1234)$"]),
        (1.23456e-9, 2e-11, [r"$1.2346 \times 10^{-9}$", r"$(2.00 \times 10^{-11})$"]),
    ],
)
def test_an_estimate_is_rounded_to_its_error(value, error, cells, fits):
    fit = replace(fits[1], _theta=np.full(3, value), _covariance=np.eye(3) * error**2)
    assert "$\\kappa$ & {} \\\\\n & {} \\\\\n".format(*cells) in lp.table(fit).to_latex()


def test_names_become_symbols():
    names = ["kappa", "κ", "Gamma2", "a_1", "beta_up", "K", "half_life", "input", "log(2)/kappa"]
    expected = r"$\kappa$ $\kappa$ $\Gamma_{2}$ $a_{1}$ $\beta_{\mathrm{up}}$ $K$ half\_life input log(2)/kappa"
    assert " ".join(map(tex.symbol, names)) == expected


def test_latex_keeps_users_text_as_text(fits):
    text = lp.table({HOSTILE: fits[0]}).to_latex(HOSTILE, "tab:a")
    assert text.count(r"$<$b$>$\$x\$ \& \textbackslash{}input\{a\}\_50\% \#1") == 2 and "\x1b" not in text
    with pytest.raises(lp.ModelError, match="label"):
        fits[0].to_latex(label=r"a}\input{b")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no TeX")
def test_latex_compiles(fits, tmp_path):
    body = fits[0].to_latex() + fits[1].to_latex(HOSTILE, "tab:a") + lp.table({HOSTILE: fits[0]}).to_latex("Aït")
    (tmp_path / "a.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}", "utf-8"
    )
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "a.tex"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout
