"""The flags that lead to fits: files, models and the way of fitting, or else saved fits."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import lamperti as lp
from lamperti.cli.file_options import add_file_options, file_arguments
from lamperti.cli.options import (
    add_method,
    add_model,
    add_sampling,
    add_values,
    has_formulas,
    is_saved,
    named_model,
    written_model,
)
from lamperti.cli.terminal import NotConvergedError, progress

_PASSED = ("estimator", "sampling", "method", "order", "paths", "substeps", "seed")


@dataclass(frozen=True)
class Fits:
    """By name, in the order given. `failed` says why a model has no fit."""

    found: dict[str, lp.Fit]
    failed: dict[str, str] = field(default_factory=dict)


def add_fitting(parser: ArgumentParser, *, several: bool = False) -> None:
    parser.add_argument(
        "file",
        nargs="+",
        metavar="FILE",
        help="a CSV, Excel or Parquet file, - for standard input, example:ust10y, or a saved fit (.json); "
        "several files of data share one fit",
    )
    add_model(parser, positional=False, several=several)
    _add_ways(parser)


def _add_ways(parser: ArgumentParser) -> None:
    add_file_options(parser.add_argument_group("the data"))  # type: ignore[arg-type]
    group = parser.add_argument_group("the fit")
    add_values(group, "--fix", "hold a parameter at a value")
    add_values(group, "--start", "a starting value")
    add_method(group, "auto")
    group.add_argument(
        "--estimator",
        type=str.lower,
        choices=["fiml", "ioml", "pfml"],
        default="fiml",
        help="use the times (fiml, the default), integrate them out (ioml), or pretend that they are even (pfml)",
    )
    add_sampling(group, "the law of the intervals, for ioml and pfml (default: empirical)")
    for flag, meaning in (("--paths", "for each step"), ("--substeps", "of each path"), ("--seed", "of the paths")):
        group.add_argument(flag, type=int, help=f"{meaning}, with the methods bridge and pedersen")


def are_saved(options: Namespace) -> bool:
    """Whether the files are saved fits. Those are never fitted again, so no flag may say how."""
    if not any(map(is_saved, options.file)):
        return False
    if not all(map(is_saved, options.file)):
        raise lp.DataError("give either files of data or saved fits, not both")
    plain = ArgumentParser()
    add_model(plain, positional=False)
    _add_ways(plain)
    for name, default in vars(plain.parse_args([])).items():
        if getattr(options, name) != default:
            raise lp.ModelError(
                f"a saved fit is not fitted again; leave out --{name.replace('_', '-')}, or give the file of data"
            )
    return True


def loaded(files: list[str]) -> Fits:
    stems = [Path(file).stem for file in files]
    return Fits(dict(zip(stems if len({*stems}) == len(stems) else files, map(lp.load_fit, files), strict=True)))


def chosen_fits(options: Namespace) -> Fits:
    """Of several models, one that cannot be fitted leaves the others standing."""
    if are_saved(options):
        return loaded(options.file)
    with progress("preparing"):
        data, models = file_arguments(options), chosen_models(options)  # a mistake in the file is the quicker to find
    known = {name for model in models.values() for name in model.parameters}
    fits, errors = {}, {}
    with progress("fitting", len(models) if len(models) > 1 else None, "model") as count:
        for name, model in models.items():
            try:
                fits[name] = model.fit(**data, **fit_arguments(options, known - {*model.parameters}))
            except Exception as error:
                if len(models) == 1:
                    raise
                ours = isinstance(error, lp.ModelError | lp.DataError)
                errors[name] = str(error) if ours else f"{type(error).__name__}: {error}"
            count(1)
    if not fits:
        same = len({*errors.values()}) == 1
        raise lp.ModelError(errors[name] if same else " ".join(f"{name}: {why}" for name, why in errors.items()))
    return Fits(fits, errors)


def chosen_fit(options: Namespace) -> lp.Fit:
    require_one(options)
    (fit,) = chosen_fits(options).found.values()
    if not fit.converged:
        raise NotConvergedError(f"the fit did not converge: {fit.message}; see `lamperti fit`")
    return fit


def require_one(options: Namespace) -> None:
    if len(options.model) + has_formulas(options) > 1 or sum(map(is_saved, options.file)) > 1:
        raise lp.ModelError("this command takes one model or saved fit; compare several with `lamperti fit`")


def chosen_models(options: Namespace) -> dict[str, lp.Model]:
    models: dict[str, lp.Model] = {}
    for given in options.model:
        model = named_model(given)
        name = model.name or given
        models[name if models.get(name, model) == model else given] = model
    if has_formulas(options) or not models:
        models["formulas"] = written_model(options)
    return models


def fit_arguments(options: Namespace, foreign: set[str]) -> dict[str, Any]:
    """Those of `Model.fit` but the data. The parameters in `foreign` belong to other models only."""
    values = {"start": options.start, "fixed": options.fix}
    own = {key: {name: value for name, value in pairs if name not in foreign} for key, pairs in values.items()}
    return own | {name: getattr(options, name) for name in _PASSED}
