"""A column of the user's as an array, and its rows as the user would name them."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lamperti.runtime.arrays import Integers
from lamperti.runtime.errors import DataError

_KINDS = {"b": "booleans", "c": "complex numbers", "U": "text", "S": "text", "T": "text", "M": "dates"}
_FOR_VALUES = "Give real numbers, with NaN for missing values; pandas.to_numeric converts text."


def is_pandas(thing: Any, *classes: str) -> bool:
    return _is_from("pandas", thing, classes)


def is_polars(thing: Any, *classes: str) -> bool:
    return _is_from("polars", thing, classes)


def _is_from(library: str, thing: Any, classes: tuple[str, ...]) -> bool:
    module = sys.modules.get(library)  # if it is not loaded, nobody holds one of its objects
    return module is not None and isinstance(thing, tuple(getattr(module, name) for name in classes))


def is_sequence(thing: Any) -> bool:
    return hasattr(thing, "__len__") and not isinstance(thing, str | bytes) and getattr(thing, "ndim", 1) > 0


def as_column(thing: Any, what: str) -> NDArray[Any]:
    try:
        array = np.asarray(thing)
    except (TypeError, ValueError) as error:
        raise DataError(f"{what} is not a flat sequence of numbers: {error}") from None
    if isinstance(thing, np.ma.MaskedArray) and array.dtype.kind in "iufOmM":
        hole = np.array("NaT", array.dtype) if array.dtype.kind in "mM" else np.nan
        array = np.where(np.ma.getmaskarray(thing), hole, array)
    if array.ndim == 0:
        raise DataError(f"{what} must be a list, array or Series, not a {type(thing).__name__}.")
    if array.shape[1:] not in ((), (1,)):
        raise DataError(f"{what} has shape {array.shape}, but must be one series. Select one column.")
    return array if array.ndim == 1 else array[:, 0]


def as_numbers(array: NDArray[Any], what: str, labels: Any = None, remedy: str = _FOR_VALUES) -> NDArray[Any]:
    """Integers or floats, with NaN for None and pandas' NA. Copies only an array of objects."""
    if array.dtype.kind in "iuf":
        return array
    if array.dtype.kind != "O":
        raise DataError(f"{what} holds {_KINDS.get(array.dtype.kind, array.dtype)}. {remedy}")
    floats = np.full(len(array), np.nan)
    absent = getattr(sys.modules.get("pandas"), "NA", None)
    for i, item in enumerate(array):
        try:
            if isinstance(item, str | bytes | bool | np.bool_ | np.complexfloating):
                raise TypeError
            if item is not None and item is not absent:
                floats[i] = float(item)
        except (TypeError, ValueError, OverflowError):
            raise DataError(f"{what} holds {item!r} at {locate(labels, i)}. {remedy}") from None
    return floats


def locate(labels: Any, row: Any, position: bool = False) -> str:
    if labels is None:
        return f"position {row}"
    zoned = getattr(labels, "tz", None) is not None
    if not (zoned or isinstance(labels, np.ndarray)):
        return f"{'index' if labels.name is None else labels.name} {labels[row]}"
    local = labels[row].tz_localize(None).asm8 if zoned else labels[row]
    date = str(np.datetime_as_string(local, unit="auto")).replace("T", " ")
    return f"{date} (position {row})" if position else date


def locate_all(labels: Any, rows: Integers, position: bool = False) -> str:
    return some([locate(labels, row, position) for row in rows[:5]], len(rows))


def some(shown: list[str], count: int) -> str:
    return ", ".join(shown) + (f" and {count - len(shown)} more" if count > len(shown) else "")
