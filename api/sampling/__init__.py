"""Laws of the time between observations."""

from lamperti.sampling.combined import DayNight, Mixture, StateDependent
from lamperti.sampling.discrete import Discrete, Empirical, Fixed
from lamperti.sampling.families import Exponential, Gamma, LogNormal, Uniform
from lamperti.sampling.law import Law
from lamperti.sampling.scipy_law import Scipy
from lamperti.sampling.text import as_law

__all__ = [
    "DayNight",
    "Discrete",
    "Empirical",
    "Exponential",
    "Fixed",
    "Gamma",
    "Law",
    "LogNormal",
    "Mixture",
    "Scipy",
    "StateDependent",
    "Uniform",
    "as_law",
]
