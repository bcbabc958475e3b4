"""The log density and the score of each pair, from the model's formula or from the spectrum, whichever is better."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lamperti.runtime.arrays import Floats, Integers
from lamperti.runtime.densities import Formula, Steps, series_errors
from lamperti.runtime.effects.design import Design
from lamperti.runtime.effects.pairs import Pairs
from lamperti.runtime.effects.spectrum import Spectrum

_DECAYED = 36.0  # a rate times a duration, past which a mode is gone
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
    """Rows hold the log density of the end in the mesh's coordinate, and then the score."""

    def __init__(
        self, design: Design, theta: Sequence[float], pairs: Pairs, spectrum: Spectrum, shortest: float
    ) -> None:
        self._compiled, self._theta, self._pairs, self.spectrum = design.compiled, theta, pairs, spectrum
        self._formula = Formula(design.compiled, "closed_form" if design.compiled.closed else "hermite")
        self._rows, self._shortest = [0, *(1 + j for j in design.estimated)], shortest

    def steps(self, which: Integers, durations: Floats) -> Steps:
        """There is one duration, or one for each start."""
        start = self._pairs.start[which]
        dt = durations[start] if len(durations) > 1 else float(durations[0])
        return Steps(self._pairs.starts.x[start], self._pairs.ends.x[which], dt)

    def routes(self, which: Integers, durations: Floats, enough: Floats | float) -> Routes:
        """The spectrum is not consulted if the formula's errors are all below `enough`."""
        pairs, errors = self._pairs, np.zeros(len(which))
        if not self._compiled.closed:
            errors = series_errors(self._compiled, self._theta, self.steps(which, durations))
        errors[~(pairs.starts.reached[pairs.start[which]] & pairs.ends.reached[which])] = np.inf
        doubtful, rows = np.flatnonzero(errors > 1e-12), np.empty((len(self._rows), 0))
        better = np.zeros(len(which), dtype=bool)
        if np.any(errors > enough):
            rows, others = self.spectral(which[doubtful], durations)
            better[doubtful] = others < np.minimum(errors[doubtful], USELESS)
            errors[better], rows = others[better[doubtful]], rows[:, better[doubtful]]
        return Routes(np.flatnonzero(~better & (errors < USELESS)), np.flatnonzero(better), rows, errors)

    def formula(self, which: Integers, durations: Floats, order: int) -> Floats:
        """A kernel's rows, for all parameters, with the density in x."""
        steps = self.steps(which, durations)
        return steps.run(self._formula.program(equal_steps=steps.equal), self._theta, order)

    def rows(self, which: Integers, durations: Floats, enough: Floats | float) -> tuple[Integers, Floats]:
        """For those pairs whose density is within reach; that of the others is too small to count."""
        routes = self.routes(which, durations, enough)
        taken, others = which[routes.formula], which[routes.spectral]
        rows = self.formula(taken, durations, 1)[self._rows] if len(taken) else np.empty((len(self._rows), 0))
        rows[0] += self._pairs.ends.log_jacobian[taken]
        return np.append(taken, others), np.hstack([rows, routes.spectral_rows])

    def spectral(self, which: Integers, durations: Floats) -> tuple[Floats, Floats]:
        """Rows, and the estimated errors of their log densities."""
        pairs, rates = self._pairs, self.spectrum.rates
        count = int(rates.searchsorted(_DECAYED / durations.min()))
        count = min(count + 2, self._modes[0].shape[-1])
        functions, turned, shifted, first, first_turned = (array[..., :count] for array in self._modes)
        decay = np.exp(-durations[:, None] * rates[:count])
        kernel = (first * decay) @ functions.T
        slopes = (first_turned * decay) @ functions.T + (first * decay) @ turned.mT
        slopes -= (first * decay * durations[:, None]) @ shifted.mT
        stacked = np.concatenate([kernel[None], slopes]).reshape(len(self._rows), -1)
        values = (pairs.from_kernel @ stacked.T)[which].T
        rows = np.vstack([np.log(values[0]), values[1:] / values[0]]) + self._log_density[:, which]
        return rows, np.where(values[0] > 0, self._errors(kernel, which, values[0]), np.inf)

    def _errors(self, kernel: Floats, which: Integers, values: Floats) -> Floats:
        """From the last coefficients of the kernel's polynomials, about the start and about the end."""
        pairs, mesh = self._pairs, self._pairs.mesh
        pieces, starts = kernel[:, mesh.unknowns], np.arange(len(kernel))
        rough = np.abs(pieces @ mesh.element.to_series[-2:].T) @ [0.05, 0.3]
        at_start = rough[starts, pairs.start_element] / np.abs(pieces[starts, pairs.start_element]).max(axis=1)
        noise = self.spectrum.masses[mesh.unknowns] ** -0.5
        start = pairs.start[which]
        at_end = _ROUNDING * pairs.at_starts(noise)[start] * noise.max(axis=1)[pairs.end_element[which]]
        result: Floats = at_start[start] + (rough[start, pairs.end_element[which]] + np.abs(at_end)) / values
        return result

    @cached_property
    def _modes(self) -> tuple[Floats, ...]:
        """Those of `Spectrum.modes`, and the first two at the starts."""
        count = int(self.spectrum.rates.searchsorted(_DECAYED / self._shortest)) + 2
        functions, turned, shifted = self.spectrum.modes(min(count, self._pairs.mesh.size))
        return functions, turned, shifted, self._pairs.to_starts @ functions, self._pairs.to_starts @ turned

    @cached_property
    def _log_density(self) -> Floats:
        return self._pairs.at_ends(self.spectrum.log_density)
