"""The integral of a periodic function, which no series gives: its mean times x, and a bounded oscillation."""

import math
from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from lamperti.runtime.kernels.derivatives import differentiate
from lamperti.runtime.kernels.graph import STEP, Value, evaluate, ordered
from lamperti.runtime.tails.ranges import Range, Unknown

_POINTS = 4096


def mean_and_swing(function: Value, x: Value, parameters: Mapping[Value, float]) -> tuple[float, Range]:
    """Raises Unknown unless x enters only through sines and cosines whose frequencies are in small whole ratios."""
    waves = {value for value in ordered([function]) if value.op in ("sin", "cos") and value.varies & STEP}
    outer = ordered([function], waves)
    slopes = differentiate([value.args[0] for value in outer if value in waves], x)
    if not slopes or x in outer or any(slope.varies & STEP for slope in slopes):
        raise Unknown
    frequencies = sorted(abs(float(frequency)) for frequency in evaluate(slopes, parameters) if frequency) or [1.0]
    ratios = [Fraction(frequency / frequencies[0]).limit_denominator(12) for frequency in frequencies]
    repeats = math.lcm(*(ratio.denominator for ratio in ratios))
    if repeats * ratios[-1] > 64 or not np.allclose(np.array(ratios, float) * frequencies[0], frequencies, 1e-14, 0):
        raise Unknown
    period = 2 * math.pi * repeats / frequencies[0]
    values = evaluate([function], {**parameters, x: (np.arange(_POINTS) + 0.5) * period / _POINTS})[0]
    mean, size = float(values.mean()), float(np.abs(values).mean())
    # The trapezoidal rule converges geometrically, unless the function has kinks.
    error = max(abs(mean - values[::2].mean()), abs(mean - values[::4].mean()))
    if abs(mean) + error < 1e-14 * size:
        mean = 0.0
    elif not abs(mean) > 10 * error:
        raise Unknown
    return mean, (-2 * size * period, 2 * size * period)
