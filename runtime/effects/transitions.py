"""The log density and the score of each pair, from the model's formula or from the spectrum, whichever is better."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lamperti.runtime.arrays import Floats, Integers
from lamperti.runtime.densities import Series
from lamperti.runtime.effects.design import Design
from lamperti.runtime.effects.pairs import Pairs
from lamperti.runtime.effects.spectrum import Spectrum
from lamperti.runtime.steps import Steps

DECAYED = 36.0  # a rate times a duration, past which a mode is gone
_ROUNDING = 3e-14  # in a sum over the orthonormal modes
USELESS = 0.2  # an error in a log density


@dataclass(frozen=True)
class Routes:
    """Positions among the pairs that were asked for. Those in neither list are out of reach of both."""

    formula: Integers
    spectral: Integers
    spectral_rows: Floats
    errors: Floats  # of all


class Transitions:
    """Rows hold the log density of the end in the mesh's coordinate, and then the score if that is wanted."""

    def __init__(
        self,
        design: Design,
        theta: Sequence[float],
        pairs: Pairs,
        spectrum: Spectrum,
        shortest: float,
        *,
        scored: bool = True,
    ) -> None:
        self._compiled, self._theta, self._pairs, self.spectrum = design.compiled, theta, pairs, spectrum
        self._formula = Series(design.compiled, "closed_form" if design.compiled.closed else "hermite")
        self._rows, self._shortest = [0, *(1 + j for j in design.estimated if scored)], shortest

    def steps(self, which: Integers, durations: Floats) -> Steps:
        """There is one duration, or one for each start."""
        start = self._pairs.start[which]
        dt = durations[start] if len(durations) > 1 else float(durations[0])
        return Steps(self._pairs.starts.x[start], self._pairs.ends.x[which], dt)

    def routes(self, which: Integers, durations: Floats, enough: Floats) -> Routes:
        """The spectrum is not consulted where the formula's error is below `enough`."""
        pairs, errors = self._pairs, np.zeros(len(which))
        if not self._compiled.closed:
            errors = self._formula.errors(self._theta, self.steps(which, durations))
        errors[~(pairs.starts.reached[pairs.start[which]] & pairs.ends.reached[which])] = np.inf
        doubtful, rows = np.flatnonzero(errors > enough), np.empty((len(self._rows), 0))
        better = np.zeros(len(which), dtype=bool)
        if len(doubtful):
            rows, others = self.spectral(which[doubtful], durations)
            better[doubtful] = others < np.minimum(errors[doubtful], USELESS)
            errors[better], rows = others[better[doubtful]], rows[:, better[doubtful]]
        return Routes(np.flatnonzero(~better & (errors < USELESS)), np.flatnonzero(better), rows, errors)

    def formula(self, which: Integers, durations: Floats, order: int) -> Floats:
        """A kernel's rows, for all parameters, with the density in x."""
        steps = self.steps(which, durations)
        return steps.run(self._formula.program(equal_steps=steps.equal), self._theta, order)

    def rows(self, durations: Floats, which: Integers, enough: Floats) -> tuple[Integers, Floats]:
        """For those pairs whose density is within reach; that of the others is too small to count."""
        routes = self.routes(which, durations, enough)
        taken, others = which[routes.formula], which[routes.spectral]
        rows = (
            self.formula(taken, durations, int(len(self._rows) > 1))[self._rows]
            if len(taken)
            else np.empty((len(self._rows), 0))
        )
        rows[0] += self._pairs.ends.log_jacobian[taken]
        return np.append(taken, others), np.hstack([rows, routes.spectral_rows])

    def spectral(self, which: Integers, durations: Floats) -> tuple[Floats, Floats]:
        """Rows, and the estimated errors of their log densities."""
        pairs, rates = self._pairs, self.spectrum.rates
        fresh = np.diff(pairs.start[which], prepend=-1) > 0
        starts, rows = pairs.start[which[fresh]], np.cumsum(fresh) - 1
        times = (durations[starts] if len(durations) > 1 else durations)[:, None]
        count = min(int(rates.searchsorted(DECAYED / times.min())) + 2, self._modes[0].shape[-1])
        functions, turned = (array[..., :count] for array in self._modes[:2])
        first, first_turned, first_shifted = (array[..., starts, :count] for array in self._modes[2:])
        decay = np.exp(-times * rates[:count])
        kernels = np.concatenate([first[None], first_turned - times * first_shifted]) * decay @ functions.T
        kernels[1:] += (first * decay) @ turned.mT
        values = (pairs.from_kernel(which, rows) @ kernels.reshape(len(kernels), -1).T).T
        errors = self._errors(kernels[0], starts, rows, pairs.end_element[which], values[0])
        values[1:] /= values[0]
        values[0] = np.log(values[0])
        return values + self._log_density[:, which], errors

    def _errors(self, kernel: Floats, starts: Integers, rows: Integers, elements: Integers, values: Floats) -> Floats:
        """From rounding, and from the last coefficients of the kernel's polynomials at the start and at the end."""
        pairs, mesh = self._pairs, self._pairs.mesh
        pieces, own = kernel[:, mesh.unknowns], (np.arange(len(starts)), pairs.start_element[starts])
        rough = np.abs(pieces @ mesh.element.to_series[-2:].T) @ [0.05, 0.3]
        at_start = rough[own] / np.abs(pieces[own]).max(axis=1)
        noise = self.spectrum.masses[mesh.unknowns] ** -0.5
        rough += _ROUNDING * np.abs(pairs.at_starts(noise))[starts, None] * noise.max(axis=1)
        return np.where(values > 0, at_start[rows] + rough[rows, elements] / values, np.inf)

    @cached_property
    def _modes(self) -> tuple[Floats, ...]:
        """The first two of `Spectrum.modes`, and then all three at the starts."""
        count = int(self.spectrum.rates.searchsorted(DECAYED / self._shortest)) + 2
        modes = self.spectrum.modes(min(count, self._pairs.mesh.size), len(self._rows) - 1)
        return *modes[:2], *(self._pairs.to_starts @ array for array in modes)

    @cached_property
    def _log_density(self) -> Floats:
        return self._pairs.at_ends(self.spectrum.log_density[: len(self._rows)])
