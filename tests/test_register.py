"""The register's verdicts, and that each of its checks can fail."""

import json
import runpy
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
import sympy as sp

import lamperti as lp
from lamperti.cli import main
from lamperti.symbolic import check_register, register
from lamperti.symbolic.algebra.jets import is_jet
from lamperti.symbolic.register.jeong_park.null_recurrence import half_line_solution

ROOT = Path(__file__).parent.parent


def mutants(form):
    """The form with one coefficient changed: that of each entry, term or numeric factor, at any depth."""
    if form.is_Matrix:
        for i, entry in enumerate(form):
            for mutant in mutants(entry):
                yield sp.ImmutableMatrix(*form.shape, [*form[:i], mutant, *form[i + 1 :]])
        return
    if form != 0 and not form.is_Equality and not form.is_Add:
        yield 2 * form
    yield from inner_mutants(form)


def inner_mutants(form):
    if form.is_Atom or is_jet(form):
        return
    for i, part in enumerate(form.args[:1] if isinstance(form, sp.Integral) else form.args):
        has_coefficient = form.is_Add or (part.is_Mul and part.args[0].is_Number)
        for mutant in mutants(part) if has_coefficient else inner_mutants(part):
            yield form.func(*form.args[:i], mutant, *form.args[i + 1 :])


@pytest.mark.parametrize("paper", register.PAPERS, ids=lambda paper: paper.key)
def test_every_verdict_is_as_recorded_and_no_mutant_passes(paper):
    settings, survivors = cache(paper.settings), []
    for entry in paper.entries:
        (setting,) = settings(entry.example)
        assert entry.test(entry.verified, setting), (entry.label, entry.subject)
        assert entry.corrected is None or not entry.test(entry.printed, setting), (entry.label, entry.subject)
        changed = list(mutants(entry.verified))
        assert changed
        survivors += [(entry.label, entry.subject, mutant) for mutant in changed if entry.test(mutant, setting)]
    assert survivors == []


def test_the_solution_that_k_comes_from():
    x, r, a = sp.Symbol("x"), sp.Rational(-1, 3), sp.Rational(7, 5)
    u = half_line_solution(r, a, sp.Integer(3))
    assert abs((u.diff(x, 2) / 2 - 3 * a * x**r * u).subs(x, sp.Rational(3, 4)).evalf(20)) < 1e-18
    assert 0 < u.subs(x, 40).evalf(20) < 1e-20 * u.subs(x, 1).evalf(20)
    (entry,) = (entry for entry in register.jeong_park.PAPER.entries if entry.label == "Theorem 3.5")
    assert entry.corrected.subs({"r": 0, "a": 1, "b": 1}) == 1 / sp.sqrt(2)  # Brownian local time


def test_a_model_can_hide_a_misprint():
    report = check_register("Mykland", lp.Model("-theta*x", "sigma"))
    verdicts = {(finding.entry.label, finding.entry.subject): finding.verdict for finding in report}
    assert report and "skipped" not in verdicts.values()
    assert verdicts["(F.2)", "f_2"] == "misprint" and verdicts["Theorem 2", "i_θθ^(1)"] == "holds"
    assert "skipped" in repr(check_register("am", lp.Model.named("cir")))


def test_the_command_and_its_exit_codes(capsys, monkeypatch):
    paper = register.jeong_park.PAPER
    holds, wrong = paper.entries[0], paper.entries[2]

    def run(*entries):
        monkeypatch.setattr(register, "PAPERS", (replace(paper, entries=entries),))
        code = main(["check", "--paper", "jeong-park", "--json"])
        return code, json.loads(capsys.readouterr().out)["entries"]

    code, found = run(holds, wrong)
    assert (code, found[1]["verdict"], found[1]["residual"]) == (0, "misprint", "[alpha_1/alpha_2, 0]")
    assert run(replace(wrong, corrected=None))[0] == run(replace(holds, corrected=holds.printed))[0] == 1
    assert run(replace(wrong, corrected=2 * wrong.corrected))[1][0]["verdict"] == "fails"
    assert main(["check", "--paper", "smith"]) == 2


def test_the_errata_are_fresh():
    written = runpy.run_path(str(ROOT / "scripts/errata.py"))["page"]()
    assert written == (ROOT / "docs/errata.md").read_text("utf-8"), "run scripts/errata.py"
