"""Classify a model at given parameters, give the limit laws of its estimates, and price its sampling.

examples:
  lamperti analyse ckls --params kappa=0.09,mu=0.08,sigma=0.8,gamma=1.5
  lamperti analyse --drift "a + b*x" --diffusion s --params a=0,b=0,s=1 --known a --json
  lamperti analyse cir --params kappa=2,mu=0.05,sigma=0.3 \\
      --sampling exponential:1/12 --span 20
  lamperti analyse example:ust10y --model ou
  lamperti analyse best.json --plot costs.png
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import lamperti as lp
from lamperti.cli.effects_options import add_comparison, comparison
from lamperti.cli.file_options import EXAMPLE, add_file_options, file_arguments
from lamperti.cli.options import add_json, add_model, add_values, chosen_model, is_saved, is_spec, names, saved_fit
from lamperti.cli.outputs import add_plot, require_outputs, write_figure
from lamperti.cli.terminal import NotConvergedError, progress
from lamperti.output.plain import as_json


def add_options(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "--data", dest="file", metavar="FILE", help="a series to fit first; with --model, it may stand first"
    )
    add_values(parser, "--params", "the parameters' values; with a file, the others are fitted")
    parser.add_argument(
        "--known",
        type=names,
        action="extend",
        default=[],
        metavar="NAME",
        help="parameters that are not estimated",
    )
    add_comparison(parser)
    add_file_options(parser)
    add_plot(parser, "the costs of sampling")
    add_json(parser)


def run(options: Namespace) -> int:
    if options.file is None and _is_series(options.first):
        options.file, options.first = options.first, None
    require_outputs(options)
    data = None if options.file is None else file_arguments(options)
    params, fit = dict(options.params), saved_fit(options)
    model = chosen_model(options) if fit is None else fit.model
    with progress("analysing"):
        if data is not None:
            fit = model.fit(**data, fixed=params)
        if fit is not None:
            if not fit.converged:
                raise NotConvergedError(f"the fit did not converge: {fit.message}; give values with --params")
            params = fit.params.to_dict() | params
        limit = model.asymptotics(params).knowing(*options.known)
        compared = comparison(options, model, params, fit)
        if options.json:
            text = as_json(limit.to_dict() | ({} if compared is None else {"sampling": compared.to_dict()}))
        else:
            text = limit.summary() + ("" if compared is None else f"\n\n{compared.summary()}")
    print(text, flush=True)
    if options.plot and compared is not None:
        full = compared.effects["fiml"]
        settings = {"estimate": list(full.params.index), "order": options.order, "span": compared.span}
        write_figure(options.plot, lambda: lp.plot.sampling_costs(model, params, full.law, **settings))
    return 0


def _is_series(name: str | None) -> bool:
    """And not a model's name, a spec file or a saved fit."""
    if name is None or is_spec(name) or is_saved(name):
        return False
    return name == "-" or name.startswith(EXAMPLE) or Path(name).suffix != ""
