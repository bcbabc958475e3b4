"""pymle-diffusion's densities and fit, on the designs."""

import contextlib
import io
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from pymle.core import TransitionDensity
from pymle.fit.AnalyticalMLE import AnalyticalMLE
from pymle.models import CIR, CKLS, OrnsteinUhlenbeck

from benchmarks.designs import DT, PARAMS, THETA

# The peer writes CEV's drift as a + b*x.
_MODELS = {
    "ckls": (CKLS, (THETA[0] * THETA[1], -THETA[0], *THETA[2:])),
    "cir": (CIR, PARAMS["cir"]),
    "ou": (OrnsteinUhlenbeck, PARAMS["ou"]),
}
_BOUNDS = [(-1, 1), (-5, 5), (0.01, 5), (0.1, 3)]
DENSITIES = {
    ("ckls", "euler"): TransitionDensity.EulerDensity,
    ("ckls", "milstein"): TransitionDensity.ElerianDensity,
    ("ckls", "ozaki"): TransitionDensity.OzakiDensity,
    ("ckls", "shoji-ozaki"): TransitionDensity.ShojiOzakiDensity,
    ("ckls", "kessler"): TransitionDensity.KesslerDensity,
    ("ckls", "hermite"): TransitionDensity.AitSahaliaDensity,
    ("ou", "exact"): TransitionDensity.ExactDensity,
    ("cir", "exact"): TransitionDensity.ExactDensity,
}


def _estimator(name: str, method: str, x: np.ndarray) -> tuple[AnalyticalMLE, np.ndarray]:
    kind, theta = _MODELS[name]
    with contextlib.redirect_stdout(io.StringIO()):
        return AnalyticalMLE(x, _BOUNDS, DT, DENSITIES[name, method](kind())), np.array(theta)


def value(name: str, method: str, x: np.ndarray) -> Callable[[], float]:
    """Minus the log-likelihood at the truth."""
    estimator, theta = _estimator(name, method, x)
    return partial(estimator.log_likelihood_negative, theta)


def hermite_fit(x: np.ndarray) -> None:
    """CEV's, from the truth and without standard errors."""
    estimator, theta = _estimator("ckls", "hermite", x)
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        estimator.estimate_params(theta)
