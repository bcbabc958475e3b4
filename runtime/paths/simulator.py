"""Runs a scheme's kernel on many paths."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.kernels.evaluation import address
from lamperti.runtime.longrun.formulas import Process
from lamperti.runtime.paths import schemes
from lamperti.runtime.paths.adaptive import adaptive
from lamperti.runtime.paths.ends import finite_ends, layer_at
from lamperti.runtime.paths.kernel import NARROW, WIDTH, Scheme, Walk
from lamperti.runtime.paths.streams import Keys
from lamperti.runtime.threads import run_parts, thread_count

_STEPS_PER_CALL = 1 << 18  # between calls, Python can see an interrupt or a failure


class PathError(Exception):
    """A path left the domain, or needed too many sub-steps."""


@lru_cache(maxsize=256)
def _traced(make: Callable[..., Scheme], compiled: Compiled, equal_steps: bool, *options: Hashable) -> Scheme:
    return make(compiled, Walk(equal_steps=equal_steps), *options)


@dataclass(frozen=True)
class Simulator:
    """The scheme `make(compiled, walk, *options)`, with the values of its numbers and its table."""

    compiled: Compiled
    make: Callable[..., Scheme]
    options: tuple[Hashable, ...]
    numbers: Sequence[float]
    table: Floats = field(default_factory=lambda: np.zeros(1))

    @classmethod
    def of(cls, process: Process, method: str, substeps: int, starts: Floats) -> "Simulator":
        """`method` is "exact", "adaptive", "euler" or "milstein"."""
        compiled, theta = process.formulas.compiled, process.theta
        if method == "exact":
            return cls(compiled, schemes.exact, (), theta)
        if method != "adaptive":
            return cls(compiled, schemes.classical, (method == "milstein",), [*theta, substeps])
        ends = finite_ends(process, starts.min(), starts.max())
        width = ends[1].at - ends[0].at if len(ends) == 2 else np.inf
        layers = [layer_at(process, end, width) for end in ends]
        numbers, table = [*theta, *(number for end in ends for number in (end.at, end.nearest))], np.zeros(0)
        for layer in filter(None, layers):
            numbers += layer.numbers(len(table))
            table = np.append(table, layer.table)
        kinds = tuple((end.side, layer is not None) for end, layer in zip(ends, layers, strict=True))
        return cls(compiled, adaptive, (kinds,), numbers, np.append(table, [0.0, 0.0]))

    def run(self, keys: Keys, starts: Floats, intervals: float | Floats, n: int, *, strict: bool = False) -> Floats:
        """A row for each key. `intervals` is one number, n of them, or a row of n for each path.

        If `strict`, the first path that fails ends the work with PathError.
        """
        steps = np.ascontiguousarray(intervals, dtype=float)
        scheme = _traced(self.make, self.compiled, np.ndim(intervals) == 0, *self.options)
        kernel, count = (scheme.wide if len(keys) > NARROW else scheme.narrow).call, len(keys)
        out, numbers = np.empty((count, len(scheme.terms) or n + 1)), np.array([steps.flat[0], *self.numbers])
        arrays = (numbers, self.table, keys, np.array(np.broadcast_to(starts, count), dtype=float), steps, out)
        arguments = (*map(address, arrays), n if steps.ndim == 2 else 0, n)
        most, failures = WIDTH * max(_STEPS_PER_CALL // (WIDTH * n), 1), [0]

        def work(first: int, last: int) -> None:
            size = WIDTH  # the first pack goes alone, so that hopeless parameters are soon found out
            while first < last and not (strict and any(failures)):
                failures.append(kernel(*arguments, first, min(first + size, last)))
                first, size = first + size, most

        threads, packs = thread_count(count * n), -(-count // WIDTH)
        run_parts(work, [min(packs * k // threads * WIDTH, count) for k in range(threads + 1)])
        if strict and any(failures):
            raise PathError
        return out
