"""What each of Aït-Sahalia and Mykland's three estimators makes of the times and of their law."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

import lamperti as lp
from lamperti.data.observations import Observations, Repeated, observe
from lamperti.runtime.arrays import Flags, Floats
from lamperti.runtime.errors import DataError, ModelError
from lamperti.spec import Interval

if TYPE_CHECKING:
    from lamperti.sampling import Law

ESTIMATORS = ("fiml", "ioml", "pfml")


@dataclass(frozen=True)
class Design:
    """`data.dt` is what the estimator sees: the true steps for FIML, and for the others their mean."""

    data: Observations
    estimator: str = "fiml"
    sampling: Law | None = None


def read_estimator(estimator: Any) -> str:
    if (name := str(estimator).lower()) not in ESTIMATORS:
        raise ModelError(f"there is no estimator {estimator!r}; the estimators are {', '.join(ESTIMATORS)}")
    return name


def read_design(
    data: Any, dt: Any, times: Any, repeated: Repeated, estimator: str, sampling: Any, domain: Interval
) -> Design:
    name = read_estimator(estimator)
    observed = observe(data, dt, times, repeated, need_times=sampling is None)
    observed.require_inside(*domain)
    if name == "fiml" and sampling is None:
        return Design(observed)
    if sampling is None:
        sampling = "fixed" if isinstance(observed.dt, float) else "empirical"
    gaps = observed.steps.durations if observed.timed else None
    law = lp.sampling.as_law(sampling, gaps)
    if name == "fiml" and observed.timed:
        return Design(observed, name, law)
    if name == "fiml" and not isinstance(law, lp.sampling.Fixed):
        raise DataError(
            "FIML needs the time of each observation. Give times=, or an estimator that does without them: "
            'estimator="ioml" or "pfml" (command line: --estimator ioml).'
        )

    mean = means(law, observed.steps.x0)
    if name == "ioml":
        _check_for_ioml(observed, law)
        timing = f"IOML: the intervals are integrated out, by their law {law}"
    else:
        mean = float(np.mean(mean))
        timing = f"dt = {mean:.6g}" if name == "fiml" else f"PFML: each interval is taken as {mean:.6g}, from {law}"
    steps = mean if observed.timed else mean * observed.dt  # without times, dt counts the rows that a step spans
    return Design(observed.retimed(steps, f"{timing}; {observed.timing}"), name, law)


def law_in_place_of(dt: Any) -> Law | None:
    """None if `dt` is neither a law nor a frozen scipy distribution."""
    return lp.sampling.as_law(dt) if hasattr(dt, "moment") else None


def means(law: Law, starts: Floats) -> float | Floats:
    """Of the intervals that start at these values; one number unless they differ."""
    mean: float | Floats = law.mean_at(starts) if law.depends_on_state else law.mean
    return mean


def poles(law: Law, x0: Floats, x1: Floats) -> Flags:
    """The steps whose IOML density is infinite: those of length zero, if very short intervals are common enough."""
    infinite: Flags = (x0 == x1) & (law.atoms.moment(-0.5) == np.inf)
    return infinite


def _check_for_ioml(observed: Observations, law: Law) -> None:
    if not observed.timed and np.max(observed.dt) > 1 and not isinstance(law, lp.sampling.Fixed):
        before = observed.label(observed.start_of(int(np.argmax(observed.dt))))
        raise DataError(
            f"A value is missing after {before}, so that step spans several "
            "intervals and has another law. If the law is that of the gaps between the values present, drop the "
            "missing ones (Series.dropna)."
        )
    if len(same := np.flatnonzero(poles(law, observed.steps.x0, observed.steps.x1))):
        before = observed.label(observed.start_of(same[0]))
        raise DataError(
            f"The value repeats after {before}, and under {law} the density of that is infinite. "
            "Choose a law with fewer very short intervals, such as the empirical one."
        )
