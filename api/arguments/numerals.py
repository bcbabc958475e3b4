"""Numbers as users type them."""

import math


def fraction(text: str) -> float:
    """Such as 0.25 or 1/4. Anything else, and anything not finite, is a ValueError."""
    top, slash, bottom = text.partition("/")
    divisor = float(bottom) if slash else 1.0
    if divisor == 0 or not math.isfinite(value := float(top) / divisor):
        raise ValueError(text)
    return value
