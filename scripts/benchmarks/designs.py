"""The models and simulated series that the sections share."""

from functools import cache

import numpy as np

import lamperti as lp

DT, X0 = 1 / 252, 0.08
CEV, THETA = lp.Model.named("ckls"), np.array([0.09, 0.08, 0.8, 1.5])  # Jeong and Park's design
PARAMS = {
    "ou": (0.5, 0.05, 0.02),
    "cir": (0.5, 0.05, 0.1),
    "ckls": tuple(THETA),
    "ait-sahalia": (0.2, 0.3, -0.5, 0.6, 0.3, 0.2, 0.4, 3),
}


@cache
def series(n: int, name: str = "ckls", dt: float = DT) -> np.ndarray:
    """A path of n steps. CEV's starts where the paper's do."""
    return lp.Model.named(name).simulate(PARAMS[name], X0 if name == "ckls" else "stationary", dt, n, seed=1)[0]


def unequal_series(n: int, name: str = "ckls") -> tuple[np.ndarray, np.ndarray]:
    """A path and its steps, which are exponential."""
    dt = np.random.default_rng(1).exponential(DT, n)
    return lp.Model.named(name).simulate(PARAMS[name], series(1, name)[0], dt, seed=1)[0], dt
