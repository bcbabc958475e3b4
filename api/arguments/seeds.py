"""Reads seeds, counts and levels as users give them."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from lamperti.runtime.errors import ModelError


def read_seed(seed: Any, *purpose: int) -> int:
    """64 bits from whatever NumPy takes for a seed; None draws new ones. Each purpose has its own."""
    try:
        bits = int(np.random.default_rng(seed).integers(2**64, dtype=np.uint64))
    except (TypeError, ValueError):
        raise ModelError(f"seed must be a whole number from 0, a NumPy generator or None, not {seed!r}") from None
    return read_seed([bits, *purpose]) if purpose else bits


def read_count(name: str, value: Any, least: int = 1, most: int = 2_000_000_000) -> int:
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not whole or not least <= value <= most:
        raise ModelError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")
    return int(value)


def read_level(level: Any) -> float:
    if not isinstance(level, Real) or not 0.5 <= float(level) < 1:
        raise ModelError(f"level is the coverage, from 0.5 up to 1, such as 0.95; it cannot be {level!r}")
    return float(level)
