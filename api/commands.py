"""What each command does. Each returns its exit code."""

import json
from argparse import Namespace
from pathlib import Path

import lamperti as lp
from lamperti import catalogue
from lamperti.runtime.cache import write_whole

_EXAMPLE = "example:"


def run_fit(options: Namespace) -> int:
    model = _model(options)
    if options.file.startswith(_EXAMPLE):
        series = lp.load_example(options.file.removeprefix(_EXAMPLE))
    else:
        series = lp.read_series(options.file, options.column, options.time_column, options.date_order, options.decimal)
    fit = model.fit(
        series * options.scale,
        options.dt,
        times=series.index if series.index.dtype.kind == "f" else None,
        start=dict(options.start),
        fixed=dict(options.fix),
        method=options.method,
        order=options.order,
        repeated=options.repeated,
        paths=options.paths,
        substeps=options.substeps,
        seed=options.seed,
    )
    print(json.dumps(fit.to_dict(), indent=2) if options.json else fit.summary())
    return 0 if fit.converged else 1


def run_compile(options: Namespace) -> int:
    source = _model(options).source(options.method, options.order)
    if options.output is None:
        print(source, end="")
        return 0
    path = Path(options.output).resolve()
    if path.suffix != ".py" or not path.parent.is_dir():
        raise lp.ModelError(f"cannot write {options.output}: name a .py file in a folder that exists")
    if path.exists() and (old := path.read_bytes()) and not old.startswith(source.partition(".")[0].encode()):
        raise lp.ModelError(
            f"{options.output} exists and was not written by lamperti; remove it or choose another name"
        )
    write_whole(path, source.encode())
    return 0


def run_models(_: Namespace) -> int:
    for entry in catalogue.entries():
        print(f"{', '.join(entry.names)}: {entry.title}")
        print(f"    dX = ({entry.spec.drift}) dt + ({entry.spec.diffusion}) dW")
    return 0


def _model(options: Namespace) -> "lp.Model":
    formulas = (options.drift, options.diffusion)
    if options.model is None and None not in formulas:
        return lp.Model(*formulas, domain=options.domain)
    if options.model is None or formulas != (None, None) or options.domain:
        raise lp.ModelError("give either a model (a name or a spec file), or both --drift and --diffusion")
    is_file = options.model.lower().endswith(".toml") or Path(options.model).is_file()
    return lp.Model.from_file(options.model) if is_file else lp.Model.named(options.model)
