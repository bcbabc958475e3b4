"""Writes the series of one estimator's bias and variance in the mean interval, as tables of a module.

The terms run to many thousands, but all are products of a few formulas. So the formulas are printed, and the terms
are rows of exponents, which the runtime sums with a handful of array operations.
"""

from collections.abc import Iterator, Mapping, Sequence

import sympy as sp

from lamperti.codegen.printer import print_function
from lamperti.symbolic.algebra.element import Element, Monomial
from lamperti.symbolic.derivation.step import derive
from lamperti.symbolic.formulas.diffusion import Diffusion, read_diffusion
from lamperti.symbolic.formulas.domain import Interval
from lamperti.symbolic.sampling.notation import Moment
from lamperti.symbolic.sampling.scores import Bias, Given, Scores, V
from lamperti.symbolic.symbols import X
from lamperti.symbolic.theory.process import process_of

_ASSUMED = sp.Dummy("omega")
_KINDS = ("STATE", "CONSTANT", "MOMENT", "POSTERIOR", "BIAS")

_ENDING = """\
# Aït-Sahalia and Mykland's series. A row of TERMS holds a row's number in each table before it, and a coefficient.
# ENTRIES says to which entry and power of the mean interval it adds; the others hold the exponents of its factors.
{tables}

# effects(params, law) gives the coefficients of the powers of the mean interval: arrays bias, cov and information.
effects = Expansion(globals())
"""


def add_series(
    module: str,
    drift: str,
    diffusion: str,
    domain: Interval | None,
    estimator: str,
    estimated: Sequence[int],
    order: int,
    *,
    any_interval: bool,
) -> str:
    """A module of this model, with the series after it. With `any_interval`, PFML need not assume the mean one."""
    model = read_diffusion(drift, diffusion, domain)
    process = process_of(model)
    scores = Scores(process, tuple(process.parameters[j] for j in estimated), order, "all")
    entries = dict(_entries(scores, estimator, _ASSUMED if any_interval else Moment(1)))
    atoms = scores.ring.atoms
    used = sorted({i for element in entries.values() for i in element.used() if atoms[i] != Moment(1)})
    groups = [[i for i in used if _kind(atoms[i]) == kind] for kind in _KINDS]
    state, constant, moment, posterior, bias = ([atoms[i] for i in group] for group in groups)
    printed = [
        _function(model, "state_factors", "The columns of STATE.", state),
        _function(model, "constant_factors", "The columns of CONSTANT.", constant),
        _function(model, "basis", "The directions of the scores, row by row.", list(scores.basis)),
    ]
    constants = {
        "ESTIMATOR": estimator,
        "ESTIMATED": tuple(model.parameters[j] for j in estimated),
        "SERIES_ORDER": order,
        "SLOW": tuple(scores.slow),
        "MOMENT_COLUMNS": tuple("assumed" if atom == _ASSUMED else int(atom.args[0]) for atom in moment),
        "POSTERIOR_COLUMNS": tuple("v" if atom == V else int(atom.args[0]) for atom in posterior),
        "BIAS_COLUMNS": tuple(tuple(map(int, atom.args)) for atom in bias),
    }
    lines = [f"{name} = {value!r}" for name, value in constants.items()]
    lines += ["ENTRIES = (", *(f"    {key!r}," for key in entries), ")", *_tables(entries, groups)]

    functions = sorted(set().union(*(names for _, names in printed)))
    imports = ["from lamperti.runtime.effects.series import Expansion\n"]
    imports += [f"from lamperti.runtime.maths import {', '.join(functions)}\n"] if functions else []
    header, start, rest = module.partition("from lamperti.")
    series = "\n\n\n".join([*(text for text, _ in printed), _ENDING.format(tables="\n".join(lines))])
    return "".join([header, *imports, start, rest, "\n\n", series])


def _entries(scores: Scores, estimator: str, assumed: sp.Expr) -> Iterator[tuple[tuple[str, int, int, int], Element]]:
    """Each has its table's name, its row and column, and its power of epsilon."""
    if estimator == "pfml":
        pseudo = scores.pseudo(assumed)
        tables = {"forward": [[f] for f in pseudo.forward], "backward": [[f] for f in pseudo.backward]}
        tables |= {"jacobian": pseudo.jacobian, "square": [row[: i + 1] for i, row in enumerate(pseudo.square)]}
    else:
        information = scores.full_information() if estimator == "fiml" else scores.integrated_information()
        tables = {"information": [row[: i + 1] for i, row in enumerate(information)]}
    for name, table in tables.items():
        for i, row in enumerate(table):
            for j, series in enumerate(row):
                yield from (((name, i, j, n // 2), term) for n, term in series.terms.items() if n % 2 == 0)


def _kind(atom: sp.Expr) -> str:
    if atom == V or atom.func == Given:
        return "POSTERIOR"
    if atom == _ASSUMED or atom.func == Moment:
        return "MOMENT"
    return "BIAS" if atom.func == Bias else "STATE" if atom.has(X) else "CONSTANT"


def _function(model: Diffusion, name: str, summary: str, formulas: list[sp.Expr]) -> tuple[str, set[str]]:
    """It returns a list, however few the formulas."""
    text, functions = print_function(derive(model, name, summary, lambda step: tuple(map(step.enter, formulas)), (X,)))
    body, _, results = text.rpartition("return ")
    return f"{body}return [{results}]", functions


def _tables(entries: Mapping[tuple[str, int, int, int], Element], groups: list[list[int]]) -> list[str]:
    kind_of = {atom: kind for kind, group in enumerate(groups) for atom in group}
    seen: list[dict[Monomial, int]] = [{} for _ in groups]
    terms: list[list[float]] = []
    for number, element in enumerate(entries.values()):
        for powers, coefficient in element.terms():
            parts: list[list[tuple[int, int]]] = [[] for _ in groups]
            for pair in powers:
                if pair[0] in kind_of:
                    parts[kind_of[pair[0]]].append(pair)
            rows = [known.setdefault(tuple(part), len(known)) for known, part in zip(seen, parts, strict=True)]
            terms.append([number, *rows, int(coefficient.p) / int(coefficient.q)])
    exponents: list[list[list[float]]] = [
        [[row, *(dict(powers).get(atom, 0) for atom in group)] for powers, row in known.items()]
        for known, group in zip(seen, groups, strict=True)
    ]
    return [
        "\n".join([f'{name} = """', *(" ".join(map(repr, row)) for row in rows), '"""'])
        for name, rows in zip((*_KINDS, "TERMS"), (*exponents, terms), strict=True)
    ]
