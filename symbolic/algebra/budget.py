"""A bound on the work of sympy's open-ended routines."""

import inspect
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any, TypeVar

T = TypeVar("T")


class _Spent(BaseException):
    """Not an Exception, which sympy would catch in places."""


def within(calls: int, work: Callable[[], T]) -> T | None:
    """The result, or None if it takes more function calls; a million take about a second.

    Unlike a clock, a count does not depend on the machine's load, and it needs no signal or second process.
    """
    left = calls

    def count(frame: FrameType, *_: Any) -> None:
        nonlocal left
        left -= 1
        # Not in a generator: one that is being discarded would swallow the exception, and the count would end.
        if left < 0 and not frame.f_code.co_flags & inspect.CO_GENERATOR:
            raise _Spent

    before = sys.gettrace()
    sys.settrace(count)
    try:
        return work()
    except _Spent:
        return None
    finally:
        sys.settrace(before)
