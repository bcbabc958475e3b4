"""The asymptotics of a model as plain data, and as text."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from lamperti.runtime.errors import ModelError
from lamperti.summary import Summary

if TYPE_CHECKING:
    from lamperti.asymptotics import Asymptotics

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
    return {name: _plain(value) for name, value in found.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def summarise(found: dict[str, Any]) -> Summary:
    drift, diffusion = (" ".join(found["model"][role].split()) for role in ("drift", "diffusion"))
    heads = {
        "Model": f"dX = ({drift}) dt + ({diffusion}) dW",
        "Parameters": ", ".join(f"{name} = {value:.12g}" for name, value in found["params"].items()) or "none",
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
    parts = [[f"{label:<16}{text}" for label, text in heads.items()]]
    if found["theorems"]:
        parts.append(list(_table(found)))
    if cov := found["cov"]:
        width = max(map(len, cov)) + 2
        rows = [f"{name:<{width}}" + "".join(f"{entry:>14.6g}" for entry in row.values()) for name, row in cov.items()]
        parts.append(["Covariance of the scaled errors", " " * width + "".join(f"{name:>14}" for name in cov), *rows])
    if checks := found["assumptions"]:
        parts.append(["Assumptions", *(f"{n:<19}{c['status']:<9}{c['finding']}" for n, c in checks.items())])
    parts += [[textwrap.fill(f"Note: {note}.", 100)] for note in found["notes"]]
    return Summary("\n\n".join("\n".join(part) for part in parts))


def _boundary(end: dict[str, Any]) -> str:
    words = {True: "finite", False: "infinite", None: "undecided"}
    kind = end["class"] + {True: ", reached in finite time", False: "", None: ""}[end["reachable"]]
    return f"{_number(end['point'])}: {kind}; scale {words[end['scale_finite']]}, speed {words[end['speed_finite']]}"


def _table(found: dict[str, Any]) -> Iterator[str]:
    width = max(map(len, found["theorems"])) + 2
    heads = f"{'95% of the scaled error':>28}{'95% of the t-ratio':>22}" if found["t_quantiles"] else ""
    yield f"{'':<{width}}{'theorem':<9}{'rate':<30}{heads}".rstrip()
    for name, theorem in found["theorems"].items():
        rate, logs = found["rates"][name], found["log_rates"][name]
        text = "unknown"
        if rate is not None:
            text = (
                f"T^{rate:.4g}" + f" log(T)^{logs:g}" * bool(logs) + " / sqrt(dt)" * (found["roles"][name] != "drift")
            )
        row = f"{name:<{width}}{theorem:<9}{text:<30}"
        if heads:
            errors, ratios = (list(found[key][name].values())[::2] for key in ("error_quantiles", "t_quantiles"))
            row += "".join(f"{q:>14.4g}" for q in errors) + "".join(f"{q:>11.2f}" for q in ratios)
        yield row.rstrip()


def _number(value: Any) -> str:
    return "undefined" if value is None else f"{float(value):.6g}"
