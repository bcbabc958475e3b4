"""The effects at the actual mean interval, on finer and finer quadratures until two agree."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.effects.design import Design, Moments, inverse, relative
from lamperti.runtime.effects.observed import Observed
from lamperti.runtime.effects.pseudo import Pseudo
from lamperti.runtime.effects.survey import Resolution, Survey, TooFine
from lamperti.runtime.errors import ModelError

_RESOLUTIONS = (Resolution(1e-7, 12, 7), Resolution(3e-9, 15, 9), Resolution(1e-10, 18, 11))
_ROUGH = Resolution(1e-7, 12, 9)
_GOAL, _ACCEPTED = 1e-3, 1e-2  # for the difference between two; the finer is some thirty times better than that


class Finite:
    """All three estimators share the quadratures, which are made as they are needed."""

    def __init__(self, design: Design) -> None:
        self.survey = Survey(design)
        self._known: dict[Resolution, Observed] = {}

    def likelihood(self, *, integrated: bool) -> Moments:
        """FIML, (4.9), or IOML, (4.18)."""

        def solve(observed: Observed) -> Moments:
            information = observed.integrated if integrated else observed.full
            cov = observed.mean_interval * inverse(information)
            return Moments(observed.mean_interval, np.zeros(len(cov)), cov, information)

        return self._refined(solve, scored=True)

    def pseudo(self) -> Moments:
        if self._is_likelihood():
            return replace(self.likelihood(integrated=False), information=None)
        search = None

        def solve(observed: Observed) -> Moments:
            nonlocal search
            search = Pseudo(observed, search)
            return search.solve()

        return self._refined(solve, scored=False)

    def rough_bias(self) -> Floats:
        """PFML's, from one quadrature alone."""
        if self._is_likelihood():
            return np.zeros(len(self.survey.design.estimated))
        observed = self._observed(_ROUGH, scored=False)
        _require(observed.lost)
        return Pseudo(observed).solve(bias_only=True).bias

    def _observed(self, resolution: Resolution, *, scored: bool) -> Observed:
        if resolution not in self._known or (scored and not self._known[resolution].full.size):
            self._known[resolution] = Observed(self.survey, resolution, scored=scored)
        return self._known[resolution]

    def _is_likelihood(self) -> bool:
        """Whether PFML is FIML, as all intervals are the assumed one. If not, its sandwich must be within reach."""
        design = self.survey.design
        if not design.law.depends_on_state and np.ptp(design.law.atoms.logs) < 1e-12:
            mean = design.law.mean_at(0.0)
            if math.isclose(design.assumed or mean, mean, rel_tol=1e-12):
                return True
        if self.survey.moves_a_kink():
            raise ModelError(
                "PFML's effects are not computed if an estimated parameter moves a kink of the formulas; "
                "leave that parameter out of those that are estimated"
            )
        return False

    def _refined(self, solve: Callable[[Observed], Moments], *, scored: bool) -> Moments:
        last = solve(self._observed(_RESOLUTIONS[0], scored=scored))
        best = replace(last, error=math.inf)
        for resolution in _RESOLUTIONS[1:]:
            try:
                observed = self._observed(resolution, scored=scored)
            except TooFine:
                if best.error < _ACCEPTED:
                    break
                raise
            found = solve(observed)
            moved = found.bias - last.bias
            changes = [relative(found.cov - last.cov, found.cov), math.sqrt(moved @ observed.spectrum.metric @ moved)]
            best = replace(found, error=float(np.max([*changes, found.error, observed.lost])), bias_error=np.abs(moved))
            if np.max(changes) < _GOAL:
                break
            last = found
        _require(best.error)
        return best


def _require(error: float) -> None:
    if not error < _ACCEPTED:
        raise ModelError(
            f"the effects of sampling do not settle at these values (the error may be {error:.0e}): the information "
            "or a variance may be infinite, or the intervals so long that steps are all but independent; "
            "estimate fewer parameters, or sample more often"
        )
