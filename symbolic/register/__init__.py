"""The papers' identities as printed in our copies, each held against what the engine derives."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from lamperti.symbolic.equality.comparison import NUMERICAL
from lamperti.symbolic.errors import FormulaError
from lamperti.symbolic.register import ait_sahalia_mykland, jeong_park
from lamperti.symbolic.register.entry import DoesNotApply, Entry, Paper, Setting
from lamperti.symbolic.register.report import Finding, Report
from lamperti.symbolic.theory.process import Process

PAPERS = (jeong_park.PAPER, ait_sahalia_mykland.PAPER)


def check_register(paper: str | None = None, model: Any = None) -> Report:
    """Checks every entry, or those of one paper: "jeong-park" or "ait-sahalia-mykland".

    With a `Model` or a `Workbench`, the general statements are checked on it in place of unknown functions.
    """
    process = None if model is None else getattr(getattr(model, "symbolic", model), "process", None)
    if model is not None and process is None:
        raise FormulaError(f"model must be a Model or a Workbench, not this {type(model).__name__}")
    return Report(tuple(finding for chosen in _papers(paper) for finding in _check(chosen, process)))


def _papers(name: str | None) -> tuple[Paper, ...]:
    """Any author's name will do, and so will the initials."""
    if name is None:
        return PAPERS
    words = set(str(name).lower().replace("ï", "i").translate(dict.fromkeys(map(ord, "-_&,"), " ")).split()) - {"and"}
    for paper in PAPERS:
        names = paper.key.split("-")
        if words and words <= {*names, "".join(n[0] for n in names), names[0][0] + names[-1][0]}:
            return (paper,)
    raise FormulaError(f"there is no paper {name!r}; the papers are {' and '.join(paper.key for paper in PAPERS)}")


def _check(paper: Paper, process: Process | None) -> Iterator[Finding]:
    settings = cache(paper.settings)
    for entry in paper.entries:
        if process is None or entry.example is None:
            try:
                yield _finding(paper, entry, settings(entry.example or process), on_model=process is not None)
            except (DoesNotApply, FormulaError) as reason:
                if process is None:
                    raise
                yield Finding(paper, entry, None, None, True, str(reason))


def _finding(paper: Paper, entry: Entry, settings: list[Setting], *, on_model: bool) -> Finding:
    def test(form: Any) -> Any:
        results = [entry.test(form, setting) for setting in settings]
        return min(results, key=lambda result: (result.holds, result.method != NUMERICAL))

    corrected = None if entry.corrected is None else test(entry.corrected)
    return Finding(paper, entry, test(entry.printed), corrected, on_model)
