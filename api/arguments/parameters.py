"""Reads parameter values as users give them: a mapping, a labelled Series, or a sequence in order."""

from typing import Any

import numpy as np

from lamperti.runtime.errors import ModelError
from lamperti.spec import parameter_name


def all_values(names: tuple[str, ...], params: Any) -> list[float]:
    if type(params) is np.ndarray and params.shape == (len(names),) and params.dtype.kind == "f":
        numbers: list[float] = params.tolist()  # what optimisers and samplers pass, many times a second
        return numbers
    if type(params) in (dict, list, tuple) and len(params) == len(names):
        try:
            return list(map(float, map(params.__getitem__, names) if type(params) is dict else params))
        except (KeyError, TypeError, ValueError, OverflowError):
            pass  # the long way knows other spellings, and what to say
    values = some_values(names, params, "params")
    if len(values) < len(names):
        missing = [name for j, name in enumerate(names) if j not in values]
        raise ModelError(f"params has no value for {', '.join(missing)}; the parameters are {', '.join(names)}")
    return [values[j] for j in range(len(names))]


def some_values(names: tuple[str, ...], params: Any, what: str) -> dict[int, float]:
    """By position. A mapping may leave parameters out; a sequence may not."""
    if params is None:
        return {}
    labelled = hasattr(params, "items") and not all(isinstance(key, int | np.integer) for key in params.keys())  # noqa: SIM118
    try:
        if labelled or (isinstance(params, dict) and not params):
            return {_position(names, key, what): float(value) for key, value in params.items()}
        values = [] if isinstance(params, str | bytes | set | dict) else [float(value) for value in params]
    except ModelError:
        raise
    except (TypeError, ValueError, OverflowError):
        raise ModelError(f"{what} must be a mapping or a sequence of real numbers, for {', '.join(names)}") from None
    if len(values) != len(names):
        raise ModelError(f"{what} must hold {len(names)} numbers, for {', '.join(names)}, but holds {len(values)}")
    return dict(enumerate(values))


def _position(names: tuple[str, ...], key: Any, what: str) -> int:
    name = key if key in names else parameter_name(key)
    if name not in names:
        raise ModelError(f"{what} names {name!r}, but the parameters are {', '.join(names)}")
    return names.index(name)
