"""What `lamperti fit` and `lamperti show` print, draw and write."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

import lamperti as lp
from lamperti.cli import findings
from lamperti.cli.contest import Contest
from lamperti.cli.findings import Finding
from lamperti.cli.fit_options import Fits
from lamperti.cli.outputs import write_figure, write_frame, write_output
from lamperti.cli.terminal import complain, progress
from lamperti.output.export import to_latex
from lamperti.output.plain import as_json
from lamperti.saving.fits import encoded


def report(options: Namespace, fits: Fits) -> int:
    """Returns the exit code. A part that fails is complained of, and the others are still given."""
    errors: list[str] = []

    def attempt(what: str, work: Callable[[], Any]) -> Any:
        try:
            with progress(what):
                return work()
        except (lp.ModelError, lp.DataError) as error:
            errors.append(f"{what}: {error}")
            return None

    found = {name: fit.robust() if options.robust and fit.converged else fit for name, fit in fits.found.items()}
    first = next(iter(found.values()))
    contest = Contest(found, fits.failed) if len(found) + len(fits.failed) > 1 else None
    whole = contest or first

    def about_best(flag: str) -> Finding | None:
        return _TASKS[flag](options, contest.best if contest else first)

    done = [attempt(f"--{flag}", partial(about_best, flag)) for flag in _TASKS if getattr(options, flag)]
    tables = [table for finding in done if finding for table in finding.tables]
    values = {key: value for finding in done if finding for key, value in finding.values.items()}

    def latex() -> str:
        main = contest.to_latex if contest else partial(to_latex, first)
        return "\n".join([main(options.caption, options.label), *(table.to_latex() for table in tables)])

    if options.latex:
        attempt("--latex", lambda: write_output(options.latex, latex().encode()))
    with progress("summarising"):
        if options.json:
            text = as_json(whole.to_dict() | values)
        else:
            text = latex().rstrip() if options.latex == "" else "\n\n".join(map(repr, [whole, *tables]))
    print(text, flush=True)
    for error in errors:
        complain(error)
    sound = not fits.failed and all(fit.converged for fit in found.values())
    return 1 if not sound else 2 if errors else 0


def _save(options: Namespace, fit: lp.Fit) -> None:
    if not fit.converged and os.path.exists(options.save):
        raise lp.ModelError(f"the fit did not converge, so {options.save} is left as it was")
    write_output(options.save, encoded(fit))


def _residuals(options: Namespace, fit: lp.Fit) -> None:
    frame = fit.residuals().to_frame("uniform").assign(normal=fit.residuals("normal").array)
    *series, name = frame.index.names
    name = name or {"M": "date", "f": "time"}.get(frame.index.get_level_values(-1).dtype.kind, "row")
    write_frame(options.residuals, frame.rename_axis([*series, name]))


def _plot(options: Namespace, fit: lp.Fit) -> None:
    write_figure(options.plot, partial(getattr(lp.plot, (options.figure or "overview").replace("-", "_")), fit))


_TASKS: dict[str, Callable[[Namespace, lp.Fit], Finding | None]] = {
    "save": _save,
    "intervals": lambda _, fit: findings.intervals(fit),
    "derive": lambda options, fit: findings.derived(fit, dict(options.derive)),
    "test": lambda options, fit: findings.tests(fit, [dict(null) for null in options.test]),
    "diagnostics": lambda _, fit: findings.diagnostics(fit),
    "residuals": _residuals,
    "plot": _plot,
}
