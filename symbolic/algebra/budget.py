"""A bound on the work of sympy's open-ended routines."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class _Spent(BaseException):
    """Not an Exception, which sympy would catch in places."""


def within(calls: int, work: Callable[[], T]) -> T | None:
    """The result, or None if it takes more function calls; a million take about a second.

    Unlike a clock, a count does not depend on the machine's load, and it needs no signal or second process.
    """
    left = calls

    def count(*_: Any) -> None:
        nonlocal left
        left -= 1
        if left < 0:
            raise _Spent

    before = sys.gettrace()
    sys.settrace(count)
    try:
        return work()
    except _Spent:
        return None
    finally:
        sys.settrace(before)
