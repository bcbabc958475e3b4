"""Whether one fit's model is a special case of another's, and at which parameters."""

from __future__ import annotations

import numpy as np

from lamperti.inference.comparison import require_comparable
from lamperti.result import Fit
from lamperti.runtime.densities import Formula
from lamperti.runtime.errors import ModelError
from lamperti.runtime.fitting.estimation import Estimate, estimate
from lamperti.runtime.inference.blocks import representative
from lamperti.runtime.likelihood import SeriesLikelihood
from lamperti.runtime.longrun.formulas import Process
from lamperti.runtime.steps import Steps

_GAP = 1e-6  # in log-likelihood, over steps that cover as much time as the data


def embed(fit: Fit, special: Fit) -> Estimate:
    """The parameters at which the fit's model has the drift and the diffusion that `special` estimates.

    At each of some states, one step goes a standard deviation above Euler's mean and one below. Euler's likelihood
    of those steps is highest at just that drift and diffusion, so the usual search for a maximum finds them.
    """
    require_comparable(fit, special, "the two fits")
    special._require_converged("a likelihood ratio")
    if special.n_estimated >= fit.n_estimated:
        raise ModelError(
            f"the restricted fit must have fewer parameters, but has {special.n_estimated} against {fit.n_estimated}; "
            "call lr_test on the larger fit, or use lp.compare for models that are not nested"
        )
    compiled, points = fit.model._compiled, np.unique(representative(fit.data.values))
    process = Process.new(special.model._compiled, special._theta.tolist())
    mu, sigma = process.at(points, process.formulas.mu, process.formulas.sigma)
    room = np.min([np.abs(points - end) for end in compiled.domain + special.model.domain], axis=0)
    with np.errstate(divide="ignore"):
        longest = np.minimum((room / sigma / 3) ** 2, room / np.abs(mu) / 3)
    dt = np.minimum(longest, fit.data.steps.durations.sum() / len(points) / 2)
    means, moves = points + mu * dt, sigma * np.sqrt(dt)
    steps = Steps(np.tile(points, 2), np.append(means - moves, means + moves), np.tile(dt, 2))
    euler = SeriesLikelihood(compiled, Formula(compiled, "euler"), steps)
    found = estimate(compiled, steps, euler, {}, fit._held, local=False)
    if found.optimum.value < -np.log(2 * np.pi * np.e * moves**2).sum() - _GAP:
        raise ModelError(
            "no parameters of this model were found that give the restricted fit's drift and diffusion, so the two "
            "seem not to be nested; give the restriction as values, or use lp.compare"
        )
    return found
