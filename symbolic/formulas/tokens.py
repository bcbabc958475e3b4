"""Splits a formula into numbers, names and operators, however it was typed or pasted."""

import re
import unicodedata
from dataclasses import dataclass

from lamperti.symbolic.errors import FormulaError

_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_TOKEN = re.compile(
    rf"""(?P<space>\s+)
    | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+\-−]?[0-9]+)?)
    | (?P<superscript>⁻?[{_SUPERSCRIPTS}]+)
    | (?P<name>[^\W\d{_SUPERSCRIPTS}][^\W{_SUPERSCRIPTS}]*)
    | (?P<operator>\*\*|[-+*/^()−–×·⋅÷√])""",
    re.VERBOSE,
)
_SPELLINGS = {"^": "**", "−": "-", "–": "-", "×": "*", "·": "*", "⋅": "*", "÷": "/", "π": "pi"}
_HINTS = {
    ",": "functions take one argument, powers are written x**2, and the decimal mark is a point",
    ".": "write exp(x), without a module name",
    "=": "give the right-hand side alone",
    "|": "write abs(x)",
    **dict.fromkeys("[]{}", "use round brackets"),
}


@dataclass(frozen=True)
class Token:
    kind: str  # "number", "name", "operator" or "end"
    text: str
    position: int


def error_at(formula: str, position: int, problem: str) -> FormulaError:
    """An error that quotes the formula around `position` and points at it."""
    first = max(0, position - 50)
    excerpt = "".join(c if c.isprintable() else " " for c in formula[first : position + 30])
    pointer = " " * (position - first) + "^"
    return FormulaError(f"{problem} (at character {position + 1})\n    {excerpt}\n    {pointer}")


def tokenize(formula: str) -> list[Token]:
    tokens = []
    position = 0
    while position < len(formula):
        match = _TOKEN.match(formula, position)
        # NFKC makes one name of micro and mu, and of a subscript and its digit.
        text = unicodedata.normalize("NFKC", match[0]).replace("−", "-") if match else ""
        if not match or (match.lastgroup == "name" and not text.isidentifier()):
            character = formula[position]
            hint = _HINTS.get(character, "a formula has numbers, names, + - * / ** and round brackets")
            raise error_at(formula, position, f"unexpected {character!r}: {hint}")
        if match.lastgroup == "superscript":
            tokens += [Token("operator", "**", position), Token("number", text, position)]
        elif match.lastgroup != "space":
            tokens.append(Token(str(match.lastgroup), _SPELLINGS.get(text, text), position))
        position = match.end()
    return [*tokens, Token("end", "", len(formula))]
