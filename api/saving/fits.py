"""A fit in a JSON file. The format is a promise, set out in docs/results.md: every later release reads version 1."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from lamperti.data.observations import joined
from lamperti.estimators import Design, read_estimator
from lamperti.likelihood import Likelihood
from lamperti.methods import Method, choose
from lamperti.model import Model
from lamperti.output.plain import plain
from lamperti.output.writing import write_file
from lamperti.result import Fit
from lamperti.runtime.errors import DataError
from lamperti.sampling import stored as laws
from lamperti.saving.series import from_plain, to_plain
from lamperti.saving.stored import count, items, member, real

FORMAT, VERSION = "lamperti-fit", 1
MAX_BYTES = 1_000_000_000
_FACTS = ("loglik", "converged", "message", "distance", "iterations", "n_estimated", "cov_type", "cov_lags")
_GROUPS = ("fixed", "at_bound", "not_identified")


def save(fit: Fit, path: str | Path) -> None:
    """Writes the fit with its model and its data, for `load_fit`. An existing file is replaced whole or not at all."""
    write_file(path, encoded(fit))


def encoded(fit: Fit) -> bytes:
    spec, law, names = fit.model._spec, fit._likelihood.sampling, fit.model.parameters
    head = {
        "format": FORMAT,
        "version": VERSION,
        "model": {**asdict(spec), "bounds": dict(spec.bounds)},
        "method": asdict(fit.method),
        "estimator": fit.estimator,
        "params": dict(zip(names, fit._theta, strict=True)),
        "cov": {name: dict(zip(names, row, strict=True)) for name, row in zip(names, fit._covariance, strict=True)},
        **{fact: getattr(fit, fact) for fact in _FACTS + _GROUPS},
    }
    bulk = {"sampling": law and laws.to_plain(law), "series": [to_plain(part) for part in fit.data.parts]}
    lines = (f' "{key}": {json.dumps(value, allow_nan=False)}' for key, value in (plain(head) | bulk).items())
    content = ("{\n" + ",\n".join(lines) + "\n}\n").encode()
    if len(content) > MAX_BYTES:
        raise DataError(f"with its data, this fit is over the limit of {MAX_BYTES // 10**6:,} MB; pickle it instead")
    return content


def load_fit(path: str | Path) -> Fit:
    """The fit that `Fit.save` wrote. Nothing is fitted again, and nothing in the file is run."""
    stored = _document(path)
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise DataError(f"{path} is not a saved fit; write one with Fit.save, or with `lamperti fit --save`")
    if type(version := stored.get("version")) is int and version > VERSION:
        raise DataError(
            f"{path} is in version {version} of the format, and this lamperti reads up to version {VERSION}; "
            "upgrade lamperti"
        )
    try:
        if version != VERSION:
            raise ValueError(f"'version' must be {VERSION}")
        return _fit(stored)
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise DataError(f"{path} is damaged ({error!s:.300}); restore it, or fit and save again") from None


def _document(path: str | Path) -> Any:
    def refuse(token: str) -> None:
        raise ValueError(f"{token} is not JSON")

    try:
        with Path(path).expanduser().open("rb") as file:
            # One read of the whole limit would set that much memory aside.
            content = b"".join(block for _ in range(MAX_BYTES // 10**6 + 1) if (block := file.read(10**6)))
        if len(content) > MAX_BYTES:
            raise ValueError(f"it is over the limit of {MAX_BYTES // 10**6:,} MB")
        return json.loads(content, parse_constant=refuse)
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path} is not a saved fit, or is damaged ({error}); restore it, or fit again") from None


def _fit(stored: dict[str, Any]) -> Fit:
    written = member(stored, "model", dict)
    formulas = (member(written, role, str) for role in ("drift", "diffusion"))
    kinds = {"domain": list, "bounds": dict, "name": str}
    model = Model(*formulas, **{key: member(written, key, kind, optional=True) for key, kind in kinds.items()})
    names, params, cov = model.parameters, member(stored, "params", dict), member(stored, "cov", dict)
    groups = {group: tuple(items(stored, group, str)) for group in _GROUPS}
    if unknown := {*params, *(name for group in groups.values() for name in group)} - {*names}:
        raise ValueError(f"the model has no parameter {min(unknown)!r}")
    theta = np.array([real(params, name) for name in names])
    covariance = np.reshape([real(member(cov, a, dict), b) for a in names for b in names], (len(names),) * 2)
    if converged := member(stored, "converged", bool):
        model._within_bounds(theta, "'params'")
    if np.any(covariance.diagonal() < 0):
        raise ValueError("a variance is negative")
    if (cov_type := member(stored, "cov_type", str)) not in ("information", "sandwich"):
        raise ValueError("'cov_type' must be information or sandwich")
    return Fit(
        model=model,
        loglik=real(stored, "loglik"),
        converged=converged,
        message=member(stored, "message", str),
        distance=real(stored, "distance"),
        iterations=count(stored, "iterations"),
        **groups,
        n_estimated=count(stored, "n_estimated", len(names)),
        _likelihood=Likelihood(model._spec, _method(member(stored, "method", dict)), _design(stored, model)),
        _theta=theta,
        _covariance=covariance,
        cov_type=cov_type,
        cov_lags=None if member(stored, "cov_lags", int, optional=True) is None else count(stored, "cov_lags"),
    )


def _method(stored: dict[str, Any]) -> Method:
    numbers = {key: member(stored, key, int) for key in ("order", "paths", "substeps", "seed")}
    return choose(member(stored, "name", str), **numbers)


def _design(stored: dict[str, Any], model: Model) -> Design:
    if not (parts := [from_plain(part) for part in items(stored, "series", dict)]):
        raise ValueError("'series' is empty")
    data, estimator = joined(parts), read_estimator(member(stored, "estimator", str))
    data.require_inside(*model.domain)
    law = member(stored, "sampling", dict, optional=estimator == "fiml")
    return Design(data, estimator, None if law is None else laws.from_plain(law))
