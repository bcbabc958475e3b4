"""The classical tests of joint restrictions: Wald's, the likelihood ratio and the score."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import chdtrc

from lamperti.checks.residuals import first_steps
from lamperti.inference.delta import linearised
from lamperti.inference.nesting import embed
from lamperti.inference.robust import estimated, inverse, scores_and_information
from lamperti.result import Fit, make_fit
from lamperti.runtime.arrays import Flags, Floats
from lamperti.runtime.errors import ModelError
from lamperti.runtime.fitting.newton import Stop
from lamperti.runtime.inference.sandwich import sandwich

_NO_LAW = "so the statistic has no chi-squared law"


@dataclass(frozen=True, repr=False)
class JointTest:
    """Made by `Fit.wald_test`, `lr_test` and `score_test`."""

    name: str
    null: str
    statistic: float
    df: int
    pvalue: float
    note: str = ""

    def __repr__(self) -> str:
        figures = f"statistic {self.statistic:.4g}, df {self.df}, p-value {self.pvalue:.4g}"
        return f"{self.name} test of {self.null}: {figures}" + (f"\n{self.note}" if self.note else "")


def wald_test(fit: Fit, *restrictions: Any) -> JointTest:
    """Of values, as in {"gamma": 0.5}, or of equations, as in "kappa*mu = 0.01". It uses the fit's own covariance."""
    fit._require_converged("a test")
    equations = [equation for given in restrictions for equation in _equations(fit, given)]
    if not equations:
        raise ModelError('give the null, as in {"gamma": 0.5} or "gamma = 1/2"')
    _require_interior(fit, {}, "use lr_test, or ")
    gaps, slopes, on_bound = np.empty(len(equations)), np.empty((len(equations), len(fit._theta))), False
    for i, (_, gap, slope) in enumerate(equations):
        gaps[i], slopes[i] = gap, slope
        if np.count_nonzero(slope) == 1:
            null = fit._theta - gap * slope / (slope @ slope)
            on_bound |= bool((_on_bounds(fit, null) & (slope != 0)).any())
    covariance, text = slopes @ np.nan_to_num(fit._covariance) @ slopes.T, ", ".join(one[0] for one in equations)
    units = slopes * np.nan_to_num(fit.std_err.to_numpy())
    units /= np.maximum(np.abs(units).max(axis=1, keepdims=True), 1e-300)
    if np.linalg.matrix_rank(units, 1e-10) < len(gaps):
        raise ModelError(f"{text}: each restriction must bear on an estimated parameter, and none follow from the rest")
    return _result(fit, "Wald", text, float(gaps @ inverse(covariance) @ gaps), len(gaps), on_bound=on_bound)


def lr_test(fit: Fit, null: Any) -> JointTest:
    """Of values, as in {"gamma": 0.5}, or of a fit to the same data whose model is a special case of this one."""
    fit._require_converged("a test")
    if "sandwich" in (fit.cov_type, getattr(null, "cov_type", None)):
        raise ModelError(f"a robust or PFML fit does not take its likelihood to be right, {_NO_LAW}; use score_test")
    if isinstance(null, Fit):
        restricted, found, df = null, embed(fit, null), fit.n_estimated - null.n_estimated
        if found.rank < fit.n_estimated or found.optimum.stop is not Stop.CONVERGED:
            raise ModelError(f"some parameters drop out of the larger model under the null, {_NO_LAW}; use lp.compare")
        edge = _on_bounds(fit, found.optimum.theta, 1e-4)
        _require_interior(restricted, {})
        _require_interior(fit, dict.fromkeys(np.flatnonzero(edge).tolist(), 0.0))
        values = zip(fit.model.parameters, restricted.params.reindex(fit.model.parameters), strict=True)
        text = ", ".join(f"{name} = {value:g}" for name, value in values if name in set(null.fixed) - set(fit.fixed))
        text = text if null.model == fit.model else null.model.name or "the smaller model"
    else:
        held, restricted, text = _restricted(fit, null)
        _require_interior(fit, held)
        edge, df = _on_bounds(fit, restricted._theta), len(held)
    ratio = 2 * (fit.loglik - restricted.loglik)
    if ratio < -1e-6 - (0 if fit.method.approximate else 2 * (fit.loglik_error + restricted.loglik_error)):
        raise ModelError(
            f"the restricted fit's log-likelihood is the higher, by {-ratio / 2:.3g}, so this fit is not at the "
            "highest maximum; fit it again with start= at the restricted estimates"
        )
    return _result(fit, "Likelihood-ratio", text, max(ratio, 0.0), df, on_bound=bool(edge.any()))


def score_test(fit: Fit, null: Any) -> JointTest:
    """Of values, as in {"gamma": 0.5}. The score's variance is that of the steps' own scores, or the sandwich's."""
    fit._require_converged("a test")
    held, restricted, text = _restricted(fit, null)
    tested = np.isin(np.arange(len(fit._theta)), list(held))
    active = estimated(restricted) | tested
    scores, information = scores_and_information(fit, restricted._theta, active)
    tested, plain = tested[active], fit.cov_type == "information"
    information = scores @ scores.T if plain else information
    absorbed = information[np.ix_(tested, ~tested)] @ inverse(information[np.ix_(~tested, ~tested)])
    efficient = scores[tested] - absorbed @ scores[~tested]
    total, variance = efficient.sum(axis=1), efficient @ efficient.T
    if not np.all(variance.diagonal() > 1e-13 * np.square(scores[tested]).sum(axis=1)):
        raise ModelError(f"at {text} the score vanishes, or is that of other parameters; use lr_test")
    if not plain:
        variance = sandwich(np.eye(len(held)), efficient, fit.cov_lags, first_steps(fit)[1:].tolist())
    (j, value), on_bound = next(iter(held.items())), bool(_on_bounds(fit, restricted._theta).any())
    outward = on_bound and (total[0] < 0) == (value == fit.model._compiled.lower[j])
    statistic = 0.0 if outward else float(total @ inverse(variance) @ total)
    return _result(fit, "Score", text, statistic, len(held), on_bound=on_bound)


def _equations(fit: Fit, given: Any) -> list[tuple[str, float, Floats]]:
    """The text of each, and the difference of its sides at the estimates, with its gradient."""
    if isinstance(given, list | tuple):
        return [equation for item in given for equation in _equations(fit, item)]
    if not isinstance(given, str):
        values, unit = _read_null(fit, given), np.eye(len(fit._theta))
        return [(_shown(fit, {j: value}), fit._theta[j] - value, unit[j]) for j, value in values.items()]
    equations = []
    for text in given.split(","):
        if len(sides := text.replace("==", "=").split("=")) != 2:
            raise ModelError(f'a restriction is one equation, such as "gamma = 1/2", not {text.strip()!r:.60}')
        left, right = (linearised(fit, side) for side in sides)
        if names := left.irregular + right.irregular:
            raise ModelError(f"{names[0]} is at a bound or not identified, so it has no standard error to test by")
        equations.append((" ".join(text.split()), left.value - right.value, left.gradient - right.gradient))
    return equations


def _read_null(fit: Fit, null: Any) -> dict[int, float]:
    if not hasattr(null, "items") or not len(null):
        raise ModelError('give the null as values, as in {"gamma": 0.5}; only wald_test takes equations')
    held = dict(sorted(fit.model._within_bounds(null, "the null").items()))
    for name in (fit.model.parameters[j] for j in held):
        if name in fit.fixed + fit.not_identified:
            raise ModelError(f"{name} is fixed or not identified in this fit, so it cannot be tested")
    return held


def _shown(fit: Fit, values: Mapping[int, float]) -> str:
    return ", ".join(f"{fit.model.parameters[j]} = {value:g}" for j, value in values.items())


def _restricted(fit: Fit, null: Any) -> tuple[dict[int, float], Fit, str]:
    """The better of two searches, from the estimates and afresh."""
    held = _read_null(fit, null)
    fixed, text, found = {**fit._held, **held}, _shown(fit, held), []
    for start in (dict(enumerate(fit._theta.tolist())), {}):
        with suppress(ModelError):
            found.append(fit._likelihood._estimate(start, fixed))
    if not found:
        raise ModelError(f"the model cannot give these data with {text}; test other values")
    best = max(found, key=lambda one: one.optimum.value + 1e-3 * (one.optimum.stop is Stop.CONVERGED))
    restricted = make_fit(fit.model, fit._likelihood, best, tuple(fit.model.parameters[j] for j in sorted(fixed)))
    if lost := [name for name in restricted.not_identified if name not in fit.not_identified]:
        raise ModelError(f"with {text}, {', '.join(lost)} drops out, {_NO_LAW}; test one parameter with Fit.test")
    if not restricted.converged:
        raise ModelError(f"the fit with {text} did not converge: {restricted.message}; try wald_test")
    _require_interior(restricted, {})
    return held, restricted, text


def _require_interior(fit: Fit, tested: Mapping[int, float], remedy: str = "") -> None:
    if names := [name for name in fit.at_bound if fit.model.parameters.index(name) not in tested]:
        raise ModelError(f"{names[0]} ends at a bound, {_NO_LAW}; {remedy}hold {names[0]} there with fixed=")


def _on_bounds(fit: Fit, theta: Floats, within: float = 1e-12) -> Flags:
    """Which of the fit's free parameters."""
    compiled, sizes = fit.model._compiled, np.fmax(np.abs(fit._theta), fit.std_err.to_numpy())
    sizes = np.where(sizes > 0, sizes, 1.0)
    distance = np.minimum(np.abs(theta - compiled.lower), np.abs(theta - compiled.upper))
    flags: Flags = (distance <= within * sizes) & ~np.isin(fit.model.parameters, fit.fixed)
    return flags


def _result(fit: Fit, name: str, null: str, statistic: float, df: int, *, on_bound: bool) -> JointTest:
    pvalue, notes = float(chdtrc(df, statistic)) if math.isfinite(statistic) else 0.0, []
    if on_bound:
        if df > 1:
            raise ModelError(f"the null puts a parameter on its bound, {_NO_LAW}; test that parameter alone")
        pvalue = pvalue / 2 if statistic > 1e-6 else 1.0
        notes.append("The null is on a bound, so the statistic is zero half of the time, and else chi-squared.")
    if fit.estimator == "pfml":
        notes.append("This is a test of PFML's limit, which is the truth plus Fit.bias.")
    return JointTest(
        name if fit.cov_type == "information" else f"Robust {name}", null, statistic, df, pvalue, " ".join(notes)
    )
