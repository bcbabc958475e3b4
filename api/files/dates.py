"""Dates as people write them. Each is respelt as ISO 8601, so that pandas never has to guess."""

import datetime
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from lamperti.runtime.arrays import Floats
from lamperti.runtime.errors import DataError

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:n]: f"{i:02}" for i, name in enumerate(_NAMES.split(), 1) for n in (3, 4, 9)}
_MONTHS |= {form.format(i): f"{i:02}" for i in range(1, 13) for form in ("{}", "{:02}", "m{}", "m{:02}")}
_MONTHS |= {"q1": "01", "q2": "04", "q3": "07", "q4": "10", "s1": "01", "s2": "07", "h1": "01", "h2": "07"}

CLOCK = re.compile(
    r"(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*([ap]m)?\s*(z|utc|gmt|[+-]\d\d(?::?\d\d)?)?", re.IGNORECASE
)
ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d:\d\d(?:\.\d+)?(?:[+-]\d\d:\d\d)?)?")
_WEEK = re.compile(r"(\d{4})-?w(\d\d)")
_DAY_AND_MONTH = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)")
_MONTH_AND_NUMBER = re.compile(r"(\d\d?)\W*([a-z]{3,})\.?|([a-z]{3,})\W*(\d\d?)")
_COMPACT = re.compile(r"((?:1[89]|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)?")
_BEFORE_CLOCK = re.compile(r"(.*?\d)(?:t|,?\s+)(\d\d?:.*)")
_FILLER = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b")

_Fields = tuple[str, str, str, bool, str]  # year, month, day, whether day and month may be swapped, clock


def is_date(text: str) -> bool:
    """Whether the text is spelt like a date; the day itself may not exist."""
    return _fields(text) is not None


def parse_dates(texts: Any, order: str | None, where: Callable[[int], str], remedy: str) -> pd.DatetimeIndex:
    """Parse stripped texts. `where(i)` locates texts[i]; `remedy` says how to give the day/month order."""
    spelt, swappable = list(texts), []
    for i, text in enumerate(texts):
        if ISO.fullmatch(text):
            continue
        if (fields := _fields(text)) is None:
            raise DataError(f"{where(i)}: {text!r} is not a date. Write it like 2024-01-31.")
        year, month, day, unsettled, clock = fields
        spelt[i] = f"{year}-{month}-{day}{clock}"
        if unsettled and month != day:
            swappable.append(i)
    for i in (0, len(spelt) - 1)[: len(spelt)]:  # elsewhere, it would be out of order
        if _MONTH_AND_NUMBER.fullmatch(texts[i].lower()) and any(text[8:10] != "01" for text in spelt):
            raise DataError(f"{where(i)}: {texts[i]!r} lacks a day or a year. Write it like 2024-01-31.")
    if swappable:
        i = swappable[0]
        order = _order(spelt, swappable, order, f"{where(i)}: {texts[i]!r}", remedy)
    if order == "dmy":
        for i in swappable:
            spelt[i] = _swapped(spelt[i])

    zoned = [len(text) > 19 and ("+" in text or "-" in text[19:]) for text in spelt]
    if any(zoned) and not all(zoned):
        i = zoned.index(not zoned[0])
        raise DataError(f"{where(i)}: {texts[i]!r}: only some dates have a time zone. Give all one, or none.")
    dates = pd.to_datetime(spelt, format="ISO8601", errors="coerce", utc=any(zoned))
    if dates.hasnans:
        i = int(dates.isna().argmax())
        problem = f"{where(i)}: {texts[i]!r} is not a valid date"
        if i in swappable:
            first = "day" if order == "dmy" else "month"
            raise DataError(f"{problem} with the {first} first. Write all dates in one order. {remedy}")
        raise DataError(f"{problem}. Correct it.")
    return dates


def _order(spelt: list[str], swappable: list[int], given: str | None, example: str, remedy: str) -> str:
    """Settled by a day above 12, or else by the reading that alone gives evenly spaced months."""
    if proof := next((spelt[i] for i in swappable if spelt[i][5:7] > "12" or spelt[i][8:10] > "12"), None):
        return given or ("dmy" if proof[5:7] > "12" else "mdy")
    days = {text[:10] for text in spelt}
    readings = {"mdy": days, "dmy": set(map(_swapped, days))}
    even = [order for order in readings if _evenly_spaced(readings[order])]
    if given is None and len(even) != 1:
        raise DataError(f"{example} may have the day or the month first, and no other date settles it. {remedy}")
    if given and even and given not in even and len({day[5:7] for day in readings[given]}) == 1:
        raise DataError(
            f"{example}: read as {given}, the dates are a few days in one month of each year, but as {even[0]} they "
            "are evenly spaced. Leave out --date-order; if those days are meant, write them like 2024-01-31."
        )
    return given or even[0]


def _swapped(text: str) -> str:
    return f"{text[:4]}-{text[8:10]}-{text[5:7]}{text[10:]}"


def _evenly_spaced(days: set[str]) -> bool:
    """By months, quarters or years, beyond one calendar year. A few may be absent."""
    months = np.sort([12 * int(day[:4]) + int(day[5:7]) - 1 for day in days])
    gaps = np.diff(months)
    return bool(months[0] // 12 < months[-1] // 12 and gaps.min() > 0 and np.mean(gaps == gaps.min()) > 2 / 3)


def lacks_years(texts: Sequence[str]) -> bool:
    """Whether the numbers in 13-Jan or Jan-13 may be days: none is too large, nor do the first rows go by months."""
    found = [match.groups("") for text in texts if (match := _MONTH_AND_NUMBER.fullmatch(text.lower()))]
    numbers, months = [int(cell[0] or cell[3]) for cell in found], [cell[1] or cell[2] for cell in found[:3]]
    if 2 * len(found) <= len(texts) or not all(1 <= number <= 31 for number in numbers):
        return False
    return len(set(months)) < len(months) or max(numbers[:3]) - min(numbers[:3]) > 1


def counted_dates(numbers: Floats) -> pd.DatetimeIndex | None:
    """Whole years, or a spreadsheet's serial days from 1927 to 2099; None for any other numbers."""
    if np.all((numbers >= 1000) & (numbers < 3000) & (numbers == np.floor(numbers))):
        return pd.DatetimeIndex((numbers.astype(int) - 1970).astype("M8[Y]").astype("M8[us]"))
    if np.all((numbers >= 10_000) & (numbers <= 73_050)):
        milliseconds = np.round(numbers * 86_400_000).astype("m8[ms]")
        return pd.DatetimeIndex(np.datetime64("1899-12-30", "us") + milliseconds)
    return None


def parse_labels(labels: pd.Index, order_only: bool) -> pd.DatetimeIndex | None:
    """Labels as dates, or None if they are other text. With `order_only`, only their order has to be sure."""
    if not any(isinstance(label, str) and is_date(label.strip()) for label in labels[:3]):
        return None
    texts, where = [str(label).strip() for label in labels], "position {}".format
    if lacks_years(texts):
        return None
    remedy = "Convert the dates with pandas.to_datetime(..., format=...)."
    try:
        return parse_dates(texts, None, where, remedy)
    except DataError as error:
        with suppress(DataError):
            readings = [parse_dates(texts, order, where, remedy) for order in ("mdy", "dmy")]
            if order_only and len({dates[0] < dates[-1] for dates in readings}) == 1:
                return max(readings, key=lambda d: d.is_monotonic_increasing or d.is_monotonic_decreasing)
        raise error


def _fields(text: str) -> _Fields | None:
    text, clock = text.lower(), ""
    if ":" in text and (parts := _BEFORE_CLOCK.fullmatch(text)):
        if not (time := CLOCK.fullmatch(parts[2])):
            return None
        text, clock = parts[1], _iso_clock(*time.groups(""))
    day = _day(text)
    return day and (*day, clock)


@lru_cache(maxsize=16)  # a day's many times follow each other
def _day(text: str) -> tuple[str, str, str, bool] | None:
    if match := _DAY_AND_MONTH.fullmatch(text):
        month, day, year = match.groups()
        return _full_year(year), month.zfill(2), day.zfill(2), True
    if match := _COMPACT.fullmatch(text):
        return match[1], match[2], match[3] or "01", False
    if match := _WEEK.fullmatch(text):
        with suppress(ValueError):
            year, month, day = str(datetime.date.fromisocalendar(int(match[1]), int(match[2]), 1)).split("-")
            return year, month, day, False
    words = re.findall(r"[hmqs]?\d+|[^\W\d]+", _FILLER.sub("", text))
    if len(words) not in (2, 3) or re.fullmatch(r"[\W\d]*,[\W\d]*|\W*\d+[.\s']+\d+\W*|.*[;|\t].*", text):
        return None  # the pattern is of numbers, and of cells not yet split
    first, second, last = words[0], words[1], words[-1]
    if len(first) == 4 and first.isdigit():
        year, month, day = first, second, last if len(words) == 3 else "1"
    elif len(words) == 2 and (len(last) == 4 or not first.isdigit()):
        year, month, day = last, first, "1"
    elif len(words) == 2 and not last.isdigit():
        year, month, day = first.zfill(2), last, "1"
    elif len(words) == 3 and first.isdigit() != second.isdigit():
        year, month, day = (last, second, first) if first.isdigit() else (last, first, second)
    else:
        return None
    if month not in _MONTHS or not re.fullmatch(r"(\d\d){1,2} \d\d?", f"{year} {day}"):
        return None
    return _full_year(year), _MONTHS[month], day.zfill(2), False


def _full_year(year: str) -> str:
    """Observations lie in the past, so 62 is 1962 and not, as strptime has it, 2062."""
    if len(year) == 4:
        return year
    return ("20" if 2000 + int(year) <= datetime.date.today().year + 1 else "19") + year


def _iso_clock(hour: str, minute: str, second: str, half: str, zone: str) -> str:
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    return f" {hours:02}:{minute}:{second.replace(',', '.') or '00'}{'+00:00' if zone.isalpha() else zone}"
