"""Derive a formula for a model, as text or LaTeX.

MODEL may also be `generic`, for an unknown drift and diffusion, or `generic-drift`, for a constant variance s.

WHAT:
  transform, nu, lambda     Lamperti's transform, the drift after it, and the potential
  scale, speed              the scale and speed densities
  hermite, log, eta         the coefficients c_j, f_j and eta_j, up to --order
  density                   the log density of --method
  generator, expectation    the generator applied --order times, and E[f | x0], for the function --of
  moments                   the conditional mean and variance
  limits, leading           Lemma 3.1 for --method, and the leading terms of score and Hessian
  information, loss,
  bias, variance            series in epsilon for --estimator

examples:
  lamperti derive cir hermite --order 2
  lamperti derive generic limits --method milstein --latex
  lamperti derive ou bias --estimator pfml --estimate kappa --order 3
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from itertools import combinations_with_replacement
from typing import TYPE_CHECKING, Any

from lamperti import ModelError
from lamperti.cli.options import add_json, add_model, chosen_model, model_name, names
from lamperti.cli.terminal import progress
from lamperti.output.plain import as_json

if TYPE_CHECKING:
    from lamperti.symbolic import Workbench

Formulas = dict[Any, Any]  # by a name such as c_1, or by a letter and the parameters that index it


def add_options(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("what", metavar="WHAT", type=str.lower, help="see below")
    parser.add_argument(
        "--order", type=int, help="the last power of the step (default: 2, and 1 for series in epsilon)"
    )
    parser.add_argument("--method", help="a density (default: hermite, and exact for limits and leading)")
    parser.add_argument("--of", default="x", metavar="F", help="a function of x, or for expectation of x0, x1 and t")
    parser.add_argument("--estimator", help="fiml, ioml or pfml (default: ioml for loss, pfml for bias, else fiml)")
    parser.add_argument("--estimate", type=names, metavar="NAMES", help="the unknown parameters (default: all)")
    parser.add_argument("--latex", action="store_true", help="print LaTeX")
    add_json(parser)


def run(options: Namespace) -> int:
    what = _SYNONYMS.get(options.what, options.what)
    if what not in _DERIVATIONS:
        raise ModelError(
            f"give a MODEL and then WHAT, which cannot be {options.what!r} but is one of {', '.join(_DERIVATIONS)}"
        )
    options.what = what
    if options.order is None:
        options.order = 1 if what in _ESTIMATORS else 2
    with progress("deriving"):
        formulas = _DERIVATIONS[what](_workbench(options), options)
        printed = {name: _printed(formula, options.latex) for name, formula in formulas.items()}
    if options.json:
        print(as_json({_label(name, False): text for name, text in printed.items()}))
        return 0
    for name, text in printed.items():
        if isinstance(formulas[name], str):
            print(f"% {text}" if options.latex else text)
        else:
            print(f"{_label(name, options.latex)} = {text}" + r" \\" * options.latex)
    return 0


def _printed(formula: Any, as_latex: bool) -> str:
    from lamperti.symbolic import latex, plain_text

    return formula if isinstance(formula, str) else (latex if as_latex else plain_text)(formula)


def _label(name: Any, as_latex: bool) -> str:
    from sympy import Symbol

    base, *marks = name if isinstance(name, tuple) else name.split("_")
    if not as_latex:
        return f"{base}{marks}" if isinstance(name, tuple) else name
    base, *marks = (_printed(Symbol(str(part)), True) for part in (base, *marks))
    return f"{base}_{{{','.join(marks)}}}" if marks else base


def _workbench(options: Namespace) -> Workbench:
    from lamperti.symbolic import Workbench
    from lamperti.symbolic.theory.generic import GENERIC_DRIFT

    unknown = {"generic": Workbench(), "generic-drift": Workbench.of(GENERIC_DRIFT)}
    return unknown.get(str(model_name(options)).lower()) or chosen_model(options).symbolic


def _numbered(name: str, formulas: list[Any], first: int = 0) -> Formulas:
    return {f"{name}_{j}": formula for j, formula in enumerate(formulas, first)}


def _limits(bench: Workbench, options: Namespace) -> Formulas:
    limits = bench.limits(options.method or "exact", options.order)
    named = {f"l_{word}" if word.islower() else f"{word}l": value for word, value in limits.items()}
    return {**named, "verdict": repr(limits).replace("\n", "; ")}


def _leading(bench: Workbench, options: Namespace) -> Formulas:
    terms = bench.leading_terms(options.method or "exact", options.order)
    return {
        "order": f"alpha is {terms.drift_parameters}, and beta is {terms.diffusion_parameters}",
        "S_alpha": terms.drift_score,
        "S_beta": terms.diffusion_score,
        "H_alpha_dt": terms.drift_hessian,
        "H_alpha_dW": terms.drift_hessian_noise,
        "H_beta": terms.diffusion_hessian,
    }


def _sampling(bench: Workbench, options: Namespace) -> Formulas:
    estimator, letter = _ESTIMATORS[options.what]
    series = bench.sampling_series(options.estimator or estimator, options.order, estimate=options.estimate)
    if (matrix := getattr(series, options.what)) is None:
        raise ModelError(f"{series.estimator} has no {options.what}; try --estimator {estimator}")
    indexed = list(enumerate(series.parameters))
    if options.what == "bias":
        entries: Formulas = {(letter, p): matrix[i] for i, p in indexed}
    else:
        entries = {(letter, p, q): matrix[i, j] for (i, p), (j, q) in combinations_with_replacement(indexed, 2)}
    used = set(matrix.free_symbols)
    for name, value in reversed(series.definitions.items()):
        if name in used:
            entries[name.name] = value
            used |= value.free_symbols
    return entries


_ESTIMATORS = {"information": ("fiml", "I"), "loss": ("ioml", "J"), "bias": ("pfml", "b"), "variance": ("fiml", "V")}
_SYNONYMS = {"lamperti": "transform", "c": "hermite", "f": "log", "lemma": "limits"}
_DERIVATIONS: dict[str, Callable[[Workbench, Namespace], Formulas]] = {
    "transform": lambda bench, _: {"y": bench.transform()},
    "nu": lambda bench, _: {"nu": bench.nu()},
    "lambda": lambda bench, _: {"lambda": bench.lam()},
    "scale": lambda bench, _: {"s'": bench.scale_density()},
    "speed": lambda bench, _: {"m": bench.speed_density()},
    "hermite": lambda bench, o: _numbered("c", bench.hermite_coefficients(o.order)),
    "log": lambda bench, o: _numbered("f", bench.log_coefficients(o.order), 1),
    "eta": lambda bench, o: _numbered("eta", bench.polynomial_coefficients(o.order)),
    "density": lambda bench, o: {"l": bench.log_density(o.method or "hermite", o.order)},
    "generator": lambda bench, o: {f"Af_{o.order}": bench.generator(o.of, o.order)},
    "expectation": lambda bench, o: {"mean": bench.conditional_mean(o.of, o.order)},
    "moments": lambda bench, o: {
        "mean": bench.conditional_moment(1, o.order),
        "variance": bench.conditional_moment(2, o.order, central=True),
    },
    "limits": _limits,
    "leading": _leading,
    **dict.fromkeys(_ESTIMATORS, _sampling),
}
