"""The asymptotics of a model as plain data, and as text."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from lamperti.output.layout import Name, Part, Summary, Table, numeral
from lamperti.output.plain import plain
from lamperti.output.summary import equation
from lamperti.runtime.errors import ModelError

if TYPE_CHECKING:
    from lamperti.theory.asymptotics import Asymptotics

_LEVELS = (0.025, 0.5, 0.975)
_CLASSES = {"positive": "positive recurrent", "null": "null recurrent"}


def facts(limit: Asymptotics) -> dict[str, Any]:
    analysis, names, notes = limit.analysis, limit.analysis.parameters, []

    def attempt(part: Callable[[], Any]) -> Any:
        try:
            return part()
        except ModelError as error:
            notes.append(str(error))
            return None

    def stationary() -> dict[str, Any]:
        law = limit.stationary
        return {
            "closed_form": law.closed_form,
            "reflected": law.reflected,
            "mean": attempt(law.mean),
            "variance": attempt(law.variance),
            "quantiles": dict(zip(_LEVELS, law.quantile(_LEVELS).tolist(), strict=True)),
        }

    def by_name(matrix: Any, rows: Any) -> dict[str, Any]:
        return {
            name: dict(zip(rows, column, strict=True)) for name, column in zip(names, matrix.T.tolist(), strict=True)
        }

    def quantiles(statistic: str) -> dict[str, Any]:
        return by_name(analysis.law.quantile(_LEVELS, statistic), _LEVELS)

    theorems = attempt(lambda: analysis.theorems)
    problems = analysis.problems if theorems is not None else []
    has_law, positive = theorems is not None and not problems, limit.recurrence == "positive"
    found = {
        "model": {"name": limit.model.name, "drift": limit.model.drift, "diffusion": limit.model.diffusion},
        "params": limit.params,
        "recurrence": limit.recurrence,
        "boundaries": analysis.boundaries,
        "stationary": attempt(stationary) if analysis.support.speed_finite else None,
        "index": limit.index,
        "base_point": limit.base_point,
        "speed_constants": attempt(lambda: limit.speed_constants),
        "K": attempt(lambda: limit.K),
        "roles": analysis.roles,
        "theorems": theorems,
        "rates": attempt(lambda: analysis.rates),
        "log_rates": attempt(lambda: analysis.log_rates),
        "cov": attempt(lambda: by_name(analysis.cov, names)) if positive and has_law else None,
        "error_quantiles": attempt(lambda: quantiles("error")) if has_law else None,
        "t_quantiles": attempt(lambda: quantiles("t")) if has_law else None,
        "assumptions": attempt(
            lambda: {name: {"status": status, "finding": text} for name, (status, text) in analysis.assumptions.items()}
        ),
        "notes": list(dict.fromkeys(problems + notes)),
    }
    return dict(plain(found))


def summarise(found: dict[str, Any]) -> Summary:
    heads = {
        "Model": equation(found["model"]["drift"], found["model"]["diffusion"]),
        "Parameters": ", ".join(f"{name}={value:.12g}" for name, value in found["params"].items()) or "none",
        "Class": _CLASSES.get(found["recurrence"], found["recurrence"]),
        **{f"{name.title()} end": _boundary(end) for name, end in found["boundaries"].items()},
    }
    if law := found["stationary"]:
        kind = [law["closed_form"], "reflected at the end that it reaches" * law["reflected"]]
        moments = f"mean {_number(law['mean'])}, variance {_number(law['variance'])}"
        heads["Stationary law"] = "; ".join(filter(None, [*kind, moments]))
        heads[""] = ", ".join(f"{float(q):.1%} below {_number(x)}" for q, x in law["quantiles"].items())
    if found["index"] is not None:
        a, b = map(_number, found["speed_constants"] or (None, None))
        constants = f"K = {_number(found['K'])}, a = {a}, b = {b} for the base point {found['base_point']:g}"
        heads["Index"] = f"r = {found['index']:.6g}; {constants}"
    parts: list[Part] = [heads]
    if found["theorems"]:
        parts.append(_table(found))
    if cov := found["cov"]:
        rows = [[Name(name), *map(_number, row.values())] for name, row in cov.items()]
        parts.append(Table(["", *cov], [rows], title="Covariance of the scaled errors"))
    if checks := found["assumptions"]:
        parts.append({"Assumptions": "", **{name: f"{c['status']}: {c['finding']}" for name, c in checks.items()}})
    return Summary.of(*parts, *(f"Note: {note}." for note in found["notes"]))


def _boundary(end: dict[str, Any]) -> str:
    words = {True: "finite", False: "infinite", None: "undecided"}
    kind = end["class"] + {True: ", reached in finite time", False: "", None: ""}[end["reachable"]]
    return f"{_number(end['point'])}: {kind}; scale {words[end['scale_finite']]}, speed {words[end['speed_finite']]}"


def _table(found: dict[str, Any]) -> Table:
    laws = {"error_quantiles": ".4g", "t_quantiles": ".2f"} if found["t_quantiles"] else {}
    rows = []
    for name, theorem in found["theorems"].items():
        rate, logs = found["rates"][name], found["log_rates"][name]
        text = "unknown"
        if rate is not None:
            text = (
                f"T^{rate:.4g}" + f" log(T)^{logs:g}" * bool(logs) + " / sqrt(dt)" * (found["roles"][name] != "drift")
            )
        ends = [[numeral(float(q), form) for q in [*found[key][name].values()][::2]] for key, form in laws.items()]
        rows.append([Name(name), theorem, text, *map(" to ".join, ends)])
    return Table(["", "theorem", "rate", *["95% of scaled error", "95% of t-ratio"][: len(laws)]], [rows])


def _number(value: Any) -> str:
    return "undefined" if value is None else f"{float(value):.6g}"
