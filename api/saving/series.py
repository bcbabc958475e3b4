"""One series as the plain values of a saved fit."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from lamperti.data.observations import Observations
from lamperti.output.plain import plain
from lamperti.saving.stored import count, items, member, real, reals

_FACTS = ("name", "timing", "timed", "dropped", "superseded", "dt", "values", "rows")
_ZONE = re.compile(r"UTC[+-]\d\d:\d\d|[A-Z][\w+-]*(/[\w+-]+)*")


def to_plain(series: Observations) -> dict[str, Any]:
    return {**{fact: plain(getattr(series, fact)) for fact in _FACTS}, "labels": _plain_labels(series.labels)}


def from_plain(stored: Any) -> Observations:
    values, labels = reals(stored, "values"), _labels(member(stored, "labels", dict, optional=True))
    dt = reals(stored, "dt") if isinstance(stored.get("dt"), list) else real(stored, "dt")
    rows = member(stored, "rows", list, optional=True)
    rows = None if rows is None else np.array(items(stored, "rows", int), dtype=np.int64)
    if len(values) < 2 or not np.isfinite(values).all():
        raise ValueError("'values' must be two or more finite numbers")
    if np.shape(dt) not in ((), (len(values) - 1,)) or not np.all(np.isfinite(dt) & np.greater(dt, 0)):
        raise ValueError("'dt' must be one positive number, or one for each step")
    if rows is not None and (len(rows) != len(values) or rows.min() < 0):
        raise ValueError("'rows' must hold a position for each value")
    if labels is not None and len(labels) <= (len(values) - 1 if rows is None else rows.max()):
        raise ValueError("'labels' must hold a label for each row")
    return Observations(
        values,
        dt,
        dropped=count(stored, "dropped"),
        timing=member(stored, "timing", str),
        name=member(stored, "name", str, optional=True),
        superseded=count(stored, "superseded"),
        labels=labels,
        rows=rows,
        timed=member(stored, "timed", bool),
    )


def _plain_labels(labels: Any) -> dict[str, Any] | None:
    if labels is None:
        return None
    if isinstance(labels, np.ndarray):
        return {"type": "dates", **_stamps(labels)}
    kind = labels.dtype.kind if isinstance(labels.dtype, np.dtype) else "O"
    if getattr(labels, "tz", None) is not None:
        zone = str(labels.tz) if _ZONE.fullmatch(str(labels.tz)) else "UTC"
        found = {"type": "timestamps", "zone": zone, **_stamps(labels.tz_convert(None).to_numpy())}
    elif kind == "M":
        found = {"type": "timestamps", **_stamps(labels.to_numpy())}
    elif kind == "m":
        found = {"type": "durations", "unit": labels.unit, "values": labels.asi8.tolist()}
    elif kind in "if":
        found = {"type": "integers" if kind == "i" else "numbers", "values": plain(labels.to_numpy())}
    else:
        found = {"type": "text", "values": [str(label) for label in labels]}
    return {"name": None if labels.name is None else str(labels.name), **found}


def _stamps(dates: Any) -> dict[str, Any]:
    return {"unit": np.datetime_data(dates.dtype)[0], "values": np.datetime_as_string(dates, unit="auto").tolist()}


def _labels(stored: Any) -> Any:
    if stored is None:
        return None
    kind = member(stored, "type", str)
    if kind in ("dates", "timestamps", "durations"):
        if (unit := member(stored, "unit", str)) not in ("D", "h", "m", "s", "ms", "us", "ns"):
            raise ValueError(f"{unit!r:.40} is no unit of time")
        code, each = ("m", int) if kind == "durations" else ("M", str)
        values: Any = np.array(items(stored, "values", each), dtype=f"{code}8[{unit}]")
    elif kind == "integers":
        values = np.array(items(stored, "values", int), dtype=np.int64)
    elif kind in ("numbers", "text"):
        values = reals(stored, "values") if kind == "numbers" else items(stored, "values", str)
    else:
        raise ValueError(f"{kind!r:.40} is no type of label")
    if kind == "dates":
        return values
    labels = pd.Index(values, name=member(stored, "name", str, optional=True))
    return _in_zone(labels, stored["zone"]) if kind == "timestamps" and "zone" in stored else labels


def _in_zone(labels: Any, zone: Any) -> Any:
    if isinstance(zone, str) and _ZONE.fullmatch(zone):
        with suppress(KeyError, ValueError, OSError):
            return labels.tz_localize("UTC").tz_convert(zone)
    raise ValueError(f"{zone!r:.40} is no time zone known here")
