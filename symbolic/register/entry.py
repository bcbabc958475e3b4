"""A statement of a paper, and how it is put to the test."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import sympy as sp

from lamperti.symbolic.equality.comparison import Comparison, compare
from lamperti.symbolic.register.forms import Sides
from lamperti.symbolic.theory.process import Process


class DoesNotApply(Exception):
    """The statement says nothing about this model. The text gives the reason."""


class Setting:
    """The model that statements are tested on. Subclasses keep what has been derived for it."""

    def __init__(self, process: Process) -> None:
        self.process = process
        self.found = cache(lambda derived: derived(self))

    def meaning(self, form: sp.Expr) -> sp.Expr:
        """A statement's notation, spelled out for this model."""
        return form


@dataclass(frozen=True)
class Entry:
    """`printed` is the statement as printed in our copy, and `corrected` is given if that is wrong.

    `derived` takes a setting and returns what the engine finds for the subject. Where a statement is no plain value,
    such as a recursion or a law, `sides` takes a setting and a form, and returns what the form implies and what the
    engine finds. An entry with its own `example` is not about whichever model is being checked.
    """

    label: str
    subject: str
    printed: sp.Expr
    corrected: sp.Expr | None = None
    derived: Callable[[Any], sp.Expr] | None = field(default=None, kw_only=True)
    sides: Callable[[Any, sp.Expr], Sides] | None = field(default=None, kw_only=True)
    example: Process | None = field(default=None, kw_only=True)
    at: Mapping[sp.Symbol, sp.Expr] = field(default_factory=dict, kw_only=True)
    remark: str = field(default="", kw_only=True)

    @property
    def verified(self) -> sp.Expr:
        return self.printed if self.corrected is None else self.corrected

    def test(self, form: sp.Expr, setting: Setting) -> Comparison:
        if self.sides is not None:
            return compare(*self.sides(setting, form), setting.process, self.at)
        assert self.derived is not None
        return compare(setting.meaning(form), setting.found(self.derived), setting.process, self.at)


@dataclass(frozen=True)
class Paper:
    key: str
    title: str
    notation: str
    entries: tuple[Entry, ...]
    settings: Callable[[Process | None], list[Setting]]  # for a model, or for unknown functions
