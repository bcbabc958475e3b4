"""Results as plain values and tables."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lamperti.result import Fit


def to_dict(fit: Fit) -> dict[str, Any]:
    """Plain values, ready for JSON; a missing standard error is None."""
    facts = ("loglik", "aic", "bic", "n_transitions", "n_dropped", "n_rerouted", "converged", "message")
    return {
        "model": {"name": fit.model.name, "drift": fit.model.drift, "diffusion": fit.model.diffusion},
        "method": str(fit.method),
        "estimator": fit.estimator,
        "time": fit.data.timing,
        "params": fit.params.to_dict(),
        "std_err": {name: None if math.isnan(error) else error for name, error in fit.std_err.items()},
        "loglik_error": fit.loglik_error if math.isfinite(fit.loglik_error) else None,
        **{fact: getattr(fit, fact) for fact in facts},
        **{fact: list(getattr(fit, fact)) for fact in ("fixed", "at_bound", "not_identified")},
    }
