"""Which of Assumptions 3.1 to 3.3 can be checked at given parameters, and what the checks find."""

from collections.abc import Sequence

from lamperti.runtime.kernels.derivatives import gradient
from lamperti.runtime.kernels.graph import Value
from lamperti.runtime.limits.blocks import BlockLimit
from lamperti.runtime.limits.natural import Clock
from lamperti.runtime.longrun.support import Support, both
from lamperti.runtime.tails import calculus
from lamperti.runtime.tails.end import Expansion, agree
from lamperti.runtime.tails.ranges import Unknown

Finding = tuple[str, str]  # "checked", "fails" or "assumed"; and what


def check(support: Support, clock: Clock | str, limits: Sequence[BlockLimit]) -> dict[str, Finding]:
    formulas = support.process.formulas
    drift = [formulas.parameters[j] for limit in limits if limit.block.name == "drift" for j in limit.block.members]
    bends = [bend for slope in gradient(formulas.mu, drift) for bend in gradient(slope, drift) if not bend.equals(0)]
    return {
        "3.1(a)": _positive(support),
        "3.1(b) smoothness": _smooth(support),
        "3.1(b) growth": _growth(support),
        "3.1(b) likelihood": ("assumed", "all derivatives of the log density have such bounds too"),
        "3.1(c)": _extremes(support, clock),
        "3.1(d)": ("assumed", "dt shrinks fast enough as T grows, which is a matter of the sample"),
        "3.2": _information(support, limits, [bend / formulas.sigma for bend in bends]),
        "3.3": ("assumed", "the drift is not linear in its parameters; their third derivatives are negligible")
        if bends
        else ("checked", "the drift is linear in its parameters, so the terms in question are zero"),
    }


def _positive(support: Support) -> Finding:
    for end in support.singular[2:]:
        if end.settle(lambda at: at.of(end.sigma).lead[0] < at.scale.one):  # noqa: B023
            return "fails", f"the diffusion vanishes at x = {end.point:g}"
    return "checked", "the diffusion is positive on ({:g}, {:g})".format(*support.interval)


def _smooth(support: Support) -> Finding:
    formulas = support.process.formulas
    for left, right in support.beside:
        if not all(agree(left, right, value, 6) for value in (formulas.mu, formulas.sigma)):
            return "fails", f"a formula has a kink or a singularity at x = {left.point:g}"
    return "checked", "the drift and the diffusion are smooth there"


def _growth(support: Support) -> Finding:
    formulas = support.process.formulas

    def bounded(at: Expansion) -> bool:
        all_series = [at.of(value) for value in (formulas.mu, formulas.sigma, 1 / formulas.sigma)]
        faster = [s for s in all_series if s.order and s.order[: at.scale.chain[0]] > at.scale.one[: at.scale.chain[0]]]
        return not any(series.sign for series in faster)

    return _finding(
        both([end.settle(bounded) for end in support.ends]),
        "mu, sigma and 1/sigma grow at most like powers at the ends",
    )


def _extremes(support: Support, clock: Clock | str) -> Finding:
    """In natural scale a recurrent process ranges over O(T) at most, and over T**rho if it has a clock."""

    def like_a_power(at: Expansion) -> bool:
        margin = calculus.margin(at.log_scale)
        if not margin.terms:
            raise Unknown
        return margin.lead[0] >= at.scale.logs[at.scale.chain[0]][1]

    verdict: bool | None = None
    if any(end.reachable for end in support.ends):
        verdict = False
    elif all(end.scale_finite is False for end in support.ends):
        verdict = both([end.settle(like_a_power) for end in support.ends])
        verdict = verdict if verdict or isinstance(clock, Clock) else None
    return _finding(verdict, "the path nears the ends no faster than a power of T")


def _information(support: Support, limits: Sequence[BlockLimit], bends: Sequence[Value]) -> Finding:
    """By Remark 3.1."""
    text = "the scaled information has a nonsingular limit, and the drift's curvature is negligible"
    if any(limit.singular for limit in limits):
        return _finding(False, text)
    covered = not any(limit.problem for limit in limits)
    return _finding(True if covered and all(support.integrable(bend, 2) for bend in bends) else None, text)


def _finding(verdict: bool | None, text: str) -> Finding:
    if verdict is False:
        return "fails", f"not met: {text}"
    return "checked" if verdict else "assumed", text
