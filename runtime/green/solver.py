"""What the rest of the runtime asks of the numerical solution."""

from collections.abc import Sequence

import numpy as np

from lamperti.runtime.arrays import Flags, Floats, Integers
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.green.halves import Halves
from lamperti.runtime.green.inversion import Inversion
from lamperti.runtime.steps import Steps

# Splitting costs a hundred inversions. A step needs it only if both its ends are some 7 standard deviations out,
# so parameters that make more steps than this need it are of no interest, and just have their errors reported.
_MAX_SPLIT = 100
_NOTHING = -750.0  # and a step whose density underflows is not worth it


class Solution:
    """Log densities and their estimated errors; `at` gives them at nearby parameters, smoothly."""

    @np.errstate(all="ignore")
    def __init__(
        self, compiled: Compiled, theta: Sequence[float], steps: Steps, *, split_up: bool = True, share: bool = False
    ) -> None:
        (x0, x1, dt), self._places = _distinct(steps.x0, steps.x1, steps.durations)
        self._whole = whole = Inversion(compiled, theta, x0, x1, dt, share=share)
        values, errors = whole.values.copy(), whole.errors.copy()
        self._split, self._tried = np.zeros(len(x0), dtype=bool), np.flatnonzero(whole.cancelled & (values > _NOTHING))
        if split_up and 0 < len(tried := self._tried) <= _MAX_SPLIT:
            self._halves = halves = Halves(compiled, theta, x0[tried], x1[tried], dt[tried])
            self._split[tried] = better = halves.errors < np.minimum(errors[tried], 0.1)
            values[self._split], errors[self._split] = halves.values[better], halves.errors[better]
        self.values, self.errors = values[self._places], errors[self._places]

    @np.errstate(all="ignore")
    def at(self, thetas: Floats, which: Flags | slice = slice(None)) -> Floats:
        """Some steps' log densities, a row for each row of parameters."""
        chosen = np.bincount(self._places[which], minlength=len(self._split)) > 0
        values = self._whole.at(thetas, chosen & ~self._split)
        if (split := chosen & self._split).any():
            values[:, split] = self._halves.at(thetas, split[self._tried])
        return values[:, self._places[which]]


def _distinct(*columns: Floats) -> tuple[Floats, Integers]:
    """The steps, each once, and where among them each of the given ones is. Rounded data repeat their steps."""
    order, places = np.lexsort(columns), np.empty(len(columns[0]), dtype=int)
    steps = np.stack(columns)[:, order]
    new = (np.diff(steps, prepend=np.nan) != 0).any(axis=0)
    places[order] = np.cumsum(new) - 1
    return steps[:, new], places


@np.errstate(all="ignore")
def tails(compiled: Compiled, theta: Sequence[float], x0: Floats, x1: Floats, dt: Floats) -> tuple[Floats, Floats]:
    """The probabilities of lying beyond x1 as seen from x0, and their estimated errors."""
    inversion = Inversion(compiled, theta, x0, x1, dt, tail=True)
    return inversion.values, inversion.errors
