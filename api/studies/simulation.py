"""Simulated paths: from what the user asks for to a design, and from a design to arrays."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lamperti.arguments.parameters import all_values
from lamperti.arguments.seeds import read_count, read_seed
from lamperti.data.observations import in_years, observe
from lamperti.methods import DEFAULT
from lamperti.routing import density_for
from lamperti.runtime.arrays import Floats
from lamperti.runtime.errors import DataError, ModelError
from lamperti.runtime.longrun.formulas import Process
from lamperti.runtime.longrun.stationary import StationaryLaw, stationary_law
from lamperti.runtime.paths.bridges import Bridges
from lamperti.runtime.paths.ends import finite_ends
from lamperti.runtime.paths.kernel import MAX_SUBSTEPS
from lamperti.runtime.paths.simulator import PathError, Simulator
from lamperti.runtime.paths.streams import path_keys
from lamperti.sampling import Law, as_law

if TYPE_CHECKING:
    from lamperti.model import Model

METHODS = ("auto", "exact", "adaptive", "euler", "milstein")
_MAX_VALUES = 2_000_000_000  # 16 GB
_BLOCK = 1 << 14  # starts or intervals that come from one generator


class Sampled(NamedTuple):
    """Paths that were observed at random times. Both arrays have the shape (paths, n + 1)."""

    values: Floats
    times: Floats


def simulate(
    model: Model,
    params: Any,
    x0: Any = "stationary",
    dt: Any = None,
    n: int | None = None,
    paths: int | None = None,
    seed: Any = None,
    *,
    x1: Any = None,
    times: Any = None,
    sampling: Any = None,
    method: str = "auto",
    substeps: int = 1,
    failed: str = "error",
) -> Floats | Sampled:
    """An array of shape (paths, n + 1); with `sampling`, that and the times.

    `x0` is a number, one for each path, or "stationary"; `x1` makes the paths bridges that end there. Time comes
    from `dt` and `n`, from `times`, or from the law `sampling` and `n`; `dt` and `times` may have a row for each
    path. `substeps` is for the methods "euler" and "milstein". A path that fails raises ModelError, or with
    failed="nan" is NaN from there on.
    """
    if failed not in ("error", "nan"):
        raise ModelError(f'failed must be "error" or "nan", not {failed!r}')
    design = make_design(model, params, x0, dt, n, paths, seed, times, sampling, method, substeps)
    if design.paths * (design.n + 1) > _MAX_VALUES:
        raise ModelError(
            f"{design.paths:,} paths of {design.n:,} steps are over the limit of {_MAX_VALUES:,} values; "
            "simulate them in parts, or use Model.study, which keeps only the estimates"
        )
    if x1 is not None:
        return _bridges(design, x1)
    try:
        values, intervals = design.draw(0, design.paths, strict=failed == "error")
    except PathError:
        cause = (
            f"the {design.method} scheme took it out of the model's range; raise substeps, or use method 'auto'"
            if design.method in ("euler", "milstein")
            else f"it ran off to infinity, or needed over {MAX_SUBSTEPS:,} sub-steps in one interval; check the "
            "parameters and their units, or shorten the time"
        )
        raise ModelError(f"a path failed: {cause}. With failed='nan', such paths are NaN from there on") from None
    if sampling is None:
        return values
    clock = np.zeros(values.shape)
    np.cumsum(intervals, axis=1, out=clock[:, 1:])
    return Sampled(values, clock)


@dataclass(frozen=True)
class Design:
    """All that fixes a set of paths. Any part of the set can be drawn alone, in any process."""

    model: Model
    theta: tuple[float, ...]
    x0: Floats | None  # one for all paths or one for each; None for the stationary law
    intervals: float | Floats | Law
    n: int
    paths: int
    seed: int
    method: str
    substeps: int

    def draw(self, first: int, count: int, *, strict: bool = False) -> tuple[Floats, float | Floats]:
        """The values of the paths from number `first`, and their intervals."""
        rows, law = slice(first, first + count), self.intervals
        starts = self.starts(rows)
        simulator = Simulator.of(Process.new(self.model._compiled, self.theta), self.method, self.substeps, starts)
        if not isinstance(law, Law):
            intervals = law[rows] if isinstance(law, np.ndarray) and law.ndim == 2 else law
        else:
            intervals = self._in_blocks((law.scaled(1.0) if law.depends_on_state else law).draw, self.n, rows, 1)
        if not (isinstance(law, Law) and law.depends_on_state and isinstance(intervals, np.ndarray)):
            return simulator.run(
                path_keys(self.seed, first, count), starts, intervals, self.n, strict=strict
            ), intervals

        values = np.full((count, self.n + 1), np.nan)
        values[:, 0] = starts
        for k in range(self.n):
            alive = np.isfinite(values[:, k])
            intervals[alive, k] *= law.mean_at(values[alive, k])
            own = path_keys(self.seed ^ (k + 1), first, count)
            values[:, k + 1] = simulator.run(own, values[:, k], intervals[:, k, None], 1, strict=strict)[:, 1]
        return values, intervals

    def starts(self, rows: slice) -> Floats:
        """One for each of these paths, or one for all."""
        if self.x0 is None:
            return self._in_blocks(self._stationary.sample, 1, rows, 0)[:, 0]
        return self.x0[rows] if len(self.x0) > 1 else self.x0

    def _in_blocks(self, draw: Callable[..., Floats], width: int, rows: slice, purpose: int) -> Floats:
        size = max(_BLOCK // width, 1)
        blocks = range(rows.start // size, -(-rows.stop // size))
        drawn = np.concatenate([draw((size, width), [self.seed, purpose, block]) for block in blocks])
        return drawn[rows.start % size :][: rows.stop - rows.start]

    @cached_property
    def _stationary(self) -> StationaryLaw:
        try:
            return stationary_law(self.model._compiled, self.theta)
        except ModelError as error:
            raise ModelError(f"give the first value as x0, since {error}") from None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_stationary"}


def _bridges(design: Design, x1: Any) -> Floats:
    if design.x0 is None or isinstance(design.intervals, Law) or design.method in ("euler", "milstein"):
        raise ModelError("a bridge needs x0, its times from dt= or times=, and the default method")
    process, values = Process.new(design.model._compiled, design.theta), np.empty((design.paths, design.n + 1))
    if len(last := _read_states("x1", x1, process)) not in (1, design.paths):
        raise ModelError(f"x1 holds {len(last):,} values for {design.paths:,} paths; give one, or one for each")
    values[:, 0], values[:, -1] = design.x0, last
    ends = finite_ends(process, min(design.x0.min(), last.min()), max(design.x0.max(), last.max()))
    intervals = np.atleast_2d(design.intervals * np.ones(design.n))
    Bridges(process, density_for(design.model._spec, DEFAULT), ends).fill(
        values, intervals, np.random.default_rng(design.seed)
    )
    return values


def make_design(
    model: Model,
    params: Any,
    x0: Any,
    dt: Any,
    n: Any,
    paths: Any,
    seed: Any,
    times: Any,
    sampling: Any,
    method: str,
    substeps: int,
) -> Design:
    process = Process.new(model._compiled, all_values(model.parameters, params))
    stationary = x0 is None or (isinstance(x0, str) and x0 == "stationary")
    starts = None if stationary else _read_states("x0", x0, process)
    intervals, n = _timing(dt, n, times, sampling)
    counts = {} if paths is None else {"paths": read_count("paths", paths)}
    counts |= {"x0": len(starts)} if starts is not None and len(starts) > 1 else {}
    counts |= {"dt or times": len(intervals)} if isinstance(intervals, np.ndarray) and intervals.ndim == 2 else {}
    if len(set(counts.values())) > 1:
        raise ModelError(f"the number of paths is {' but '.join(f'{c:,} by {by}' for by, c in counts.items())}")
    chosen, closed = str(method).lower(), model._compiled.closed
    if chosen not in METHODS:
        raise ModelError(f"there is no method {method!r} of simulation; the methods are {', '.join(METHODS)}")
    if chosen == "exact" and not closed:
        raise ModelError("this model has no exact transitions in closed form; use the method 'auto'")
    chosen = chosen if chosen != "auto" else "exact" if closed else "adaptive"
    paths, substeps = max(counts.values(), default=1), read_count("substeps", substeps, most=MAX_SUBSTEPS)
    return Design(model, process.theta, starts, intervals, n, paths, read_seed(seed), chosen, substeps)


def _read_states(name: str, given: Any, process: Process) -> Floats:
    try:
        states = np.atleast_1d(np.array(given, dtype=float))
    except (TypeError, ValueError):
        states = np.empty(0)
    if states.ndim != 1 or not len(states):
        raise DataError(f"{name} must be a number, or one number for each path, not {given!r:.60}")
    lo, hi = process.formulas.compiled.domain
    if len(outside := states[~((lo < states) & (states < hi))]):
        raise DataError(f"{name} must be inside the domain ({lo:g}, {hi:g}), but holds {outside[0]:g}")
    mu, sigma = process.at(states, process.formulas.mu, process.formulas.sigma)
    if len(undefined := states[~(np.isfinite(mu) & (sigma > 0) & (sigma < np.inf))]):
        raise ModelError(
            f"the parameters are outside the model's range at {name} = {undefined[0]:g}: the diffusion must be "
            "positive there, and both formulas finite"
        )
    return states


def _timing(dt: Any, n: Any, times: Any, sampling: Any) -> tuple[float | Floats | Law, int]:
    if sum(given is not None for given in (dt, times, sampling)) != 1:
        raise DataError("give the time in one way: dt= and n=, times=, or sampling= and n=")
    if sampling is not None:
        return as_law(sampling), read_count("n", n)
    intervals = _gaps(times) if dt is None else in_years(np.ravel(dt)).reshape(np.shape(dt))
    if intervals.ndim > 2 or not intervals.size or not np.all((intervals > 0) & (intervals < np.inf)):
        raise DataError(
            "times must rise strictly, in one row or a row for each path"
            if dt is None
            else "dt must be positive and finite: one number, one for each step, or a row of those for each path"
        )
    if not intervals.ndim:
        return float(intervals), read_count("n", n)
    if n is not None and read_count("n", n) != intervals.shape[-1]:
        raise DataError(f"n is {n}, but dt or times gives {intervals.shape[-1]} steps; leave n out")
    return intervals, intervals.shape[-1]


def _gaps(times: Any) -> Floats:
    """Read as a fit would read them, except that they must not run backwards."""
    if np.ndim(times) > 1:
        return in_years(np.diff(times).ravel(), "times").reshape(*np.shape(times)[:-1], -1)
    observed = observe(np.arange(np.size(times)), times=times)
    return np.sign(np.diff(observed.values)) * observed.dt
