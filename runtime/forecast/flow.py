"""A forecast for as long as the law stays close to a normal one in z, by following its quantiles through time.

With q(w) the quantile at the normal score w, and the generator (u'' + b u')/a, the forward equation reads

    dq/dt = (b + w/q' + q''/q'**2)/a - (1/a)'/q'.

q is a short Hermite series in w. The less noise there is, the better this does, and the worse the Green's function.
"""

import math
import warnings

import numpy as np
from numpy.polynomial import hermite_e
from scipy.integrate import LSODA
from scipy.special import ndtri

from lamperti.runtime.arrays import Floats
from lamperti.runtime.green import magnus
from lamperti.runtime.kernels.evaluation import tabulate
from lamperti.runtime.longrun.formulas import Process

_TERMS, _MOST_STEPS = 13, 2000
_ROUGH = 1e-6  # the last two terms, in standard deviations, at which the series is given up
_WIDE = 0.5  # a standard deviation of log x from which the moments lie beyond the nodes
_NODES, _WEIGHTS = hermite_e.hermegauss(_TERMS)
_WEIGHTS = _WEIGHTS / _WEIGHTS.sum()
_SERIES = np.diag([math.factorial(k) ** -0.5 for k in range(_TERMS)])  # orthonormal
_VALUES, _SLOPES, _BENDS = (hermite_e.hermeval(_NODES, hermite_e.hermeder(_SERIES, k)).T for k in range(3))
_PROJECT = _VALUES.T * _WEIGHTS


def flow_forecast(process: Process, x0: float, times: Floats, levels: Floats) -> Floats:
    """The rows for as many of the first times as it can take."""
    compiled, theta = process.formulas.compiled, process.theta
    program, z0 = compiled.program(magnus.points), compiled.coordinate(np.array([x0]))

    def change(log_time: float, state: Floats) -> Floats:
        terms = _terms(state)
        a, b, _ = tabulate(program, theta, z0 + _VALUES @ terms)
        slope = _SLOPES @ terms
        pace = (b + _NODES / slope + _BENDS @ terms / slope**2) / a - _SLOPES @ (_PROJECT @ (1 / a - 1 / a[0])) / slope
        rates: Floats = math.exp(log_time) * _PROJECT @ pace
        rates[1:] /= terms[1]
        rates[2:] -= state[2:] * rates[1]
        return rates

    def jacobian(log_time: float, state: Floats) -> Floats:
        """The solver's own differences are too short for terms that are nearly zero."""
        moves, here = 1e-5 * np.append(np.exp(state[1]), np.ones(_TERMS - 1)), change(log_time, state)
        return np.column_stack([change(log_time, state + move) - here for move in np.diag(moves)]) / moves

    (a,), (b,), _ = tabulate(program, theta, z0)
    first, clock, state, tolerances = 1e-10 * times[0], np.log(times), np.zeros(_TERMS), np.full(_TERMS, _ROUGH / 100)
    state[:2], tolerances[0] = (b / a * first, math.log(2 * first / a) / 2), _ROUGH * math.sqrt(2 * first / a)
    solver = LSODA(change, math.log(first), state, clock[-1], rtol=1e-11, atol=tolerances, jac=jacobian)
    widest, done, found = math.log(_WIDE) if np.isfinite(compiled.domain).any() else math.inf, 0, [state[:0]]
    with warnings.catch_warnings(action="ignore"):  # the solver warns as it gives up, and so does this loop
        for _ in range(_MOST_STEPS):
            solver.step()
            smooth = np.abs(solver.y[-2:]).sum() < _ROUGH and np.all(_SLOPES @ _terms(solver.y) > 0)
            if solver.status == "failed" or not smooth or solver.y[1] > widest:
                break
            if (passed := int(np.searchsorted(clock, solver.t, "right"))) > done:
                found.append(solver.dense_output()(clock[done:passed]).T.ravel())
            if (done := passed) == len(times):
                break
    series = _terms(np.concatenate(found).reshape(-1, _TERMS).T)
    x = compiled.state(z0 + _VALUES @ series)
    quantiles = compiled.state(z0 + hermite_e.hermeval(ndtri(levels), _SERIES @ series))
    return np.column_stack([_WEIGHTS @ x, np.sqrt(_WEIGHTS @ (x - _WEIGHTS @ x) ** 2), quantiles])


def _terms(state: Floats) -> Floats:
    """The solver holds the first term, the log of the second, and the others over the second."""
    spread = np.exp(state[1:2])
    return np.concatenate([state[:1], spread, state[2:] * spread])
