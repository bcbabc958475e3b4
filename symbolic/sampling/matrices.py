"""From the means of the scores' moments to the series of the information, the bias and the variance."""

from dataclasses import dataclass

import sympy as sp

from lamperti.symbolic.algebra.power_series import Series
from lamperti.symbolic.sampling.means import Formulas, Numbers
from lamperti.symbolic.sampling.notation import Moment
from lamperti.symbolic.sampling.scores import Bias, PseudoScore, Scores, Table

Means = Formulas | Numbers
Matrices = list[sp.Matrix]  # the coefficients of epsilon**0, epsilon**1, ...


@dataclass(frozen=True)
class Effects:
    """The variance is of sqrt(T) times the estimate less its limit, and the information is of one step."""

    variance: Matrices
    bias: Matrices
    information: Matrices | None


def of_likelihood(scores: Scores, table: Table, means: Means) -> Effects:
    """(4.9) and (4.18): the variance is E[Delta] times the inverse of the information."""
    order, basis = scores.order, scores.basis.applyfunc(means.value)
    inverse = _inverse(_means(table, scores.slow, order, means), means)
    scale = [sp.diag(*(int(slow == 1 - k) for slow in scores.slow)) * means.value(Moment(1)) for k in range(order + 1)]
    variance = [basis.T * term * basis for term in _product(inverse, scale)]
    return Effects(_tidy(variance, means), [sp.zeros(basis.rows, 1)] * (order + 1), information(scores, table, means))


def information(scores: Scores, table: Table, means: Means) -> Matrices:
    """In the parameters themselves."""
    basis = scores.basis.applyfunc(means.value)
    back = 2 * sp.eye(basis.rows) - basis  # its inverse: only slow rows reach into other columns, never slow ones
    return _tidy([back * term * back.T for term in _means(table, [0] * basis.rows, scores.order, means)], means)


def of_pseudo_likelihood(scores: Scores, moments: PseudoScore, means: Means) -> Effects:
    """(4.24) order by order, and then the sandwich (4.25)."""
    order, slow, places = scores.order, scores.slow, scores.places
    leading = means.inverse(_means(moments.jacobian, slow, 0, means)[0])
    bias = [sp.zeros(len(slow), 1)]
    for k in range(1, order + 1):
        means.bias |= {Bias(k, i): sp.S.Zero for i in places}
        excess = sp.Matrix([_mean(moments.forward[i], k + slow[i], means) for i in places])
        bias.append((-leading * excess).applyfunc(means.tidy))
        means.bias |= {Bias(k, i): bias[k][i] for i in places}

    def spread(i: int, j: int, k: int) -> sp.Expr:
        """The coefficient of epsilon**k in E[Delta] times the long-run covariance of two scaled scores."""
        n = k + slow[i] + slow[j]
        between = (
            means.resolvent(before, moments.forward[b].terms[2 * n - power])
            for a, b in ((i, j), (j, i))
            for power, before in moments.backward[a].terms.items()
            if 2 * n - power in moments.forward[b].terms
        )
        return means.value(Moment(1)) * _mean(moments.square[i][j], n - 1, means) + sp.Add(*between)

    lower = [{(i, j): spread(i, j, k) for i in places for j in range(i + 1)} for k in range(order + 1)]
    meat = [sp.Matrix([[term[max(i, j), min(i, j)] for j in places] for i in places]) for term in lower]
    bread = _inverse(_means(moments.jacobian, slow, order, means), means)
    return Effects(_tidy(_product(_product(bread, meat), [term.T for term in bread]), means), bias, None)


def _mean(series: Series, k: int, means: Means) -> sp.Expr:
    """Of the coefficient of epsilon**k."""
    return means.mean(series.terms[2 * k]) if 2 * k in series.terms else sp.S.Zero


def _means(table: Table, shifts: list[int], order: int, means: Means) -> Matrices:
    """Each row divided by epsilon to the power of its shift."""
    rows = list(zip(table, shifts, strict=True))
    return [
        sp.Matrix([[_mean(entry, k + shift, means) for entry in row] for row, shift in rows]) for k in range(order + 1)
    ]


def _inverse(series: Matrices, means: Means) -> Matrices:
    inverse = [means.inverse(series[0])]
    for k in range(1, len(series)):
        inverse.append((-inverse[0] * _product(series[1 : k + 1], inverse)[-1]).applyfunc(means.tidy))
    return inverse


def _product(left: Matrices, right: Matrices) -> Matrices:
    return [sum((left[i] * right[k - i] for i in range(1, k + 1)), left[0] * right[k]) for k in range(len(left))]


def _tidy(series: Matrices, means: Means) -> Matrices:
    return [term.applyfunc(means.tidy) for term in series]
