"""A model's description, checked and reduced to plain text and numbers."""

import math
import re
import sys
import tomllib
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import Any

from lamperti.runtime.errors import ModelError

Interval = tuple[float, float]

_KEYS = ("drift", "diffusion", "name", "domain", "bounds")
_MAX_FILE_BYTES = 100_000
_DIFFERENTIAL = re.compile(r"dt|dW(_?t)?")
_USUAL_STATE = re.compile(r"[rRyYzZvVSPX]|[A-Za-z]_t|[xrRyYzZvVSPX]t|rate|price")


@dataclass(frozen=True)
class Spec:
    """Two specs that compare equal give the same generated code."""

    drift: str
    diffusion: str
    domain: Interval | None = None
    bounds: tuple[tuple[str, Interval], ...] = ()
    name: str | None = field(default=None, compare=False, repr=False)


def make_spec(drift: Any, diffusion: Any, domain: Any = None, bounds: Any = None, name: Any = None) -> Spec:
    if not isinstance(bounds, Mapping | None):
        raise ModelError(f"bounds must map parameter names to (lower, upper), not be a {type(bounds).__name__}")
    if not isinstance(name, str | None):
        raise ModelError(f"the name must be text, not a {type(name).__name__}")
    limits = {parameter_name(key): _interval(f"the bounds of {key}", pair) for key, pair in (bounds or {}).items()}
    whole = None if domain is None else _interval("the domain", domain)
    return Spec(_text("drift", drift), _text("diffusion", diffusion), whole, tuple(sorted(limits.items())), name)


def read_spec(path: str | Path) -> Spec:
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(_MAX_FILE_BYTES + 1)
        if len(text) > _MAX_FILE_BYTES:
            raise ModelError(f"it is over the limit of {_MAX_FILE_BYTES:,} characters for a spec file")
        written = tomllib.loads(text)
        table = {key.lower(): value for key, value in written.items()}
        if unknown := [key for key in written if key.lower() not in _KEYS or written[key] is not table[key.lower()]]:
            raise ModelError(f"unknown or repeated key {unknown[0]!r}; the keys are {', '.join(_KEYS)}")
        if missing := [key for key in _KEYS[:2] if key not in table]:
            raise ModelError(f'the {missing[0]} is missing; add a line such as {missing[0]} = "a*x"')
        return make_spec(**{"name": Path(path).stem, **table})
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}; give the path of a spec file") from None
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise ModelError(f'{path} is not TOML in UTF-8 ({error}); write lines such as drift = "a - b*x"') from None


def parameter_name(key: object) -> str:
    """A name as the formulas spell it: text or a sympy symbol, with look-alike letters made one."""
    return unicodedata.normalize("NFKC", str(key))


def require_no_misnomer(spec: Spec, unidentified: Sequence[str]) -> None:
    """Any name is a parameter. But one that is not identified was probably meant as the state, or as a differential."""
    if any(map(_DIFFERENTIAL.fullmatch, unidentified)):
        raise ModelError(
            "dt or dW was taken for a parameter, and the model is not identified: leave out dt and dW. For "
            'dX = k*(m - x)*dt + s*dW, the drift is "k*(m - x)" and the diffusion is "s"'
        )
    if state := _misnamed_state(spec, unidentified):
        raise ModelError(
            f"the formulas have no x, so {state} was taken for a parameter, and the model is not identified. The "
            f"state must be called x: write x for {state}. If {state} is a parameter, hold it with fixed= "
            "(command line: --fix)"
        )


def _misnamed_state(spec: Spec, suspects: Sequence[str]) -> str | None:
    texts = (parameter_name(re.sub("[⁰¹²³⁴-⁹]", " ", text)) for text in (spec.drift, spec.diffusion))
    drift, diffusion = (set(re.findall(r"\w+", text)) for text in texts)
    usual = [name for name in suspects if _USUAL_STATE.fullmatch(name)]
    shared = [name for name in usual or suspects if name in drift & diffusion]
    return None if "x" in drift | diffusion else next(iter(shared or usual), None)


def _text(role: str, formula: Any) -> str:
    if isinstance(formula, str):
        return formula.strip()
    if "sympy" in sys.modules and isinstance(formula, sys.modules["sympy"].Expr):
        from lamperti.symbolic.formulas.from_sympy import as_text

        try:
            return as_text(formula)
        except ModelError as error:
            raise ModelError(f"in the {role}: {error}") from None
    if _is_number(formula) and abs(formula) <= sys.float_info.max:
        return repr(float(formula)).removesuffix(".0")
    raise ModelError(
        f'the {role} must be text such as "kappa*(mu - x)", a sympy expression or a finite number, '
        f"not this {type(formula).__name__}"
    )


def _interval(what: str, pair: Any) -> Interval:
    """An end may be None or "inf" as well as a number."""
    try:
        lower, upper = pair if not isinstance(pair, str | Mapping) else list[Any]()
        lo, hi = -math.inf if lower is None else float(lower), math.inf if upper is None else float(upper)
    except (TypeError, ValueError, OverflowError):
        raise ModelError(f"{what} must be two numbers, (lower, upper); either may be infinite") from None
    if not lo < hi:
        raise ModelError(f"{what} must have lower < upper, not ({lo:g}, {hi:g}); to pin a parameter, use fixed=")
    return lo + 0.0, hi + 0.0


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
