"""The series that come with the package."""

from pathlib import Path

import pandas as pd

from lamperti.files.series import read_series
from lamperti.runtime.errors import DataError

_FILES = {"ust10y": "ust10y_daily.csv"}


def load_example(name: str = "ust10y") -> "pd.Series[float]":
    """The example "ust10y" is the daily 10-year US Treasury yield in percent, 1962-2021 (Federal Reserve H.15)."""
    if name not in _FILES:
        raise DataError(f"there is no example {name!r}; the examples are {', '.join(_FILES)}")
    return read_series(Path(__file__).with_name(_FILES[name]))
