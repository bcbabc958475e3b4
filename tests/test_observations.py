import datetime
import decimal
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest

from lamperti.data.observations import observe
from lamperti.runtime.errors import DataError

NAN = float("nan")
DAYS = pd.to_datetime(["2020-01-13", "2020-01-14", "2020-01-21"])
GAPS = np.array([1, 7]) / 365.25


@pytest.mark.parametrize(
    "data",
    [
        [1, 2, 4],
        (1.0, 2.0, 4.0),
        [decimal.Decimal(1), 2, 4.0],
        np.array([1.0, 2.0, 4.0]),
        np.array([1, 2, 4], dtype=np.uint8),
        np.array([1, 2, 4], dtype=">f4"),
        np.array([4.0, 0, 2, 0, 1])[::-2],
        np.broadcast_to([1.0, 2.0, 4.0], 3),
        np.array([[1.0], [2.0], [4.0]]),
        np.ma.array([1, 2, 4, 9], mask=[0, 0, 0, 1]),
        pd.Series([1.0, 2.0, 4.0], index=[9, 3, 5]),
        pd.Series([1, 2, 4, None], index=list("cabd"), dtype="Int64"),
        pd.Series([None, 1, 2, 4, pd.NA], dtype=object),
        pd.Series([1, 2, 4], index=pd.MultiIndex.from_product([["a"], [1, 2, 3]])),
        pd.DataFrame({"r": [1.0, 2.0, 4.0]}),
        pl.Series([None, 1, 2, 4]),
        pl.DataFrame({"r": [1.0, 2.0, 4.0]}),
        [[1], [2], [4]],
    ],
)
def test_any_container_gives_an_own_float_array(data):
    seen = observe(data, dt=0.5)
    assert seen.values.tolist() == [1, 2, 4]
    assert seen.values.dtype == np.float64
    assert seen.values.flags.c_contiguous and seen.values.flags.writeable
    assert not np.shares_memory(seen.values, np.asarray(data))
    assert (seen.dt, seen.timing) == (0.5, "dt = 0.5, in your own unit of time")


@pytest.mark.parametrize(
    "dates",
    [
        DAYS,
        DAYS.as_unit("s"),
        DAYS.as_unit("ns"),
        DAYS.tz_localize("Asia/Tokyo"),
        DAYS.to_period("D"),
        list(DAYS),
        list(DAYS.date),
        DAYS.values.astype("M8[D]"),
        pd.Series(DAYS.tz_localize("UTC")),
        ["2020-01-13", "2020-01-14", "2020-01-21"],
        ["13/1/2020", "14/1/2020", "21/1/2020"],
        pd.Categorical(["Jan 13, 2020", "Jan 14, 2020", "Jan 21, 2020"]),
    ],
)
def test_dates_give_calendar_gaps(dates):
    series = pd.Series([1.0, 2.0, 4.0], index=dates, name="r")
    for seen in observe(series), observe(series.iloc[::-1]), observe([1, 2, 4], times=dates):
        assert seen.values.tolist() == [1, 2, 4]
        np.testing.assert_allclose(seen.dt, GAPS, rtol=1e-15)
        assert seen.timing == "calendar gaps, in years of 365.25 days"
    assert observe(series).name == observe(series.to_frame()).name == "r"


def test_months_have_their_true_lengths():
    months = np.array(["2020-01", "2020-02", "2020-03"], dtype="M8[M]")
    np.testing.assert_allclose(observe([1, 2, 3], times=months).dt * 365.25, [31, 29])


def test_a_change_of_clocks_is_not_a_gap():
    hours = pd.date_range("2021-10-31", periods=6, freq="h", tz="Europe/Paris")
    assert observe(pd.Series(range(6), index=hours)).dt == pytest.approx(1 / 8766, rel=1e-14)


@pytest.mark.parametrize("day", [datetime.timedelta(days=1), pd.Timedelta("1D"), np.timedelta64(24, "h")])
def test_durations_become_years(day):
    assert observe([1, 2, 4], dt=day).dt == pytest.approx(GAPS[0])
    np.testing.assert_allclose(observe([1, 2, 4], dt=[day, 7 * day]).dt, GAPS)
    np.testing.assert_allclose(observe([1, 2, 4], times=[0 * day, day, 8 * day]).dt, GAPS)


def test_steps_equal_to_rounding_become_one_float():
    assert observe(np.ones(999), times=1963 + np.arange(999) / 252).dt == pytest.approx(1 / 252, rel=1e-12)
    assert observe([1, 2, 3], dt=[2, 2]).dt == 2.0
    assert observe([1, 2, 3], dt=np.timedelta64(1, "M")).dt == pytest.approx(1 / 12)
    assert observe([1, 2, 3], times=[0, 1, 2.000001]).dt.shape == (2,)


def test_integer_times_keep_every_digit():
    assert observe([1, 2, 3], times=10**18 + np.array([0, 1, 4])).dt.tolist() == [1, 3]
    assert observe([1, 2, 3], times=np.array([4, 1, 0], dtype=np.uint8)).dt.tolist() == [1, 3]


@pytest.mark.parametrize("dates", [DAYS, ["1/1/2020", "2/1/2020", "3/1/2020"]])
def test_dates_settle_the_order_when_dt_is_given(dates):
    seen = observe(pd.Series([1, 2, 4], index=dates).iloc[::-1], dt=0.25)
    assert (seen.values.tolist(), seen.dt) == ([1, 2, 4], 0.25)


def test_labels_lead_back_to_the_input():
    assert observe([NAN, 1, NAN, 2], dt=1).label(1) == "position 3"
    assert observe([1, 2, 3], dt=1).label(-1) == "position 2"
    assert observe(pd.Series([1, 2], index=["a", "b"]), dt=1).label(1) == "index b"
    assert observe(pd.Series([1, 2], index=pd.Index([5, 7], name="line")), dt=1).label(1) == "line 7"
    assert observe(pd.Series([1, 2, 3], index=DAYS[::-1])).label(0) == "2020-01-13"
    assert observe(pd.Series([1, 2, 3], index=DAYS.tz_localize("Asia/Tokyo"))).label(0) == "2020-01-13"


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"day": DAYS, "r": [1, 2, 4]}),
        pd.DataFrame({"r": [4, 2, 1], "ticker": "A", "day": ["21/1/2020", "14/1/2020", "13/1/2020"]}),
        pd.DataFrame({"day": DAYS.to_period("D"), "r": pd.array([1, 2, 4], "Int64")}, index=[5, 5, 2]),
        pd.DataFrame({"day": DAYS.tz_localize("Asia/Tokyo"), "r": [1, 2, 4]}),
        pd.DataFrame({"day": DAYS, "r": [1, 2, 4]}).convert_dtypes(dtype_backend="pyarrow"),
        pd.DataFrame({"day": DAYS.date, "r": [1, 2, 4]}).astype({"day": "date32[pyarrow]"}),
        pl.DataFrame({"day": DAYS.date.tolist(), "r": [1, 2, 4]}),
        pl.DataFrame({"day": DAYS.tz_localize("Asia/Tokyo"), "r": [1, 2, 4]}),
        pl.DataFrame({"r": [1, 2, None, 4], "day": ["2020-01-13", "2020-01-14", "2020-01-15", "2020-01-21"]}),
    ],
)
def test_a_frame_with_a_column_of_dates(frame):
    days = DAYS.tz_localize("Asia/Tokyo" if "Tokyo" in str(frame["day"].dtype) else None)
    for seen in observe(frame), observe(frame["r"], times=frame["day"]):
        assert (seen.values.tolist(), seen.name, seen.index().tolist()) == ([1, 2, 4], "r", days.tolist())
        np.testing.assert_allclose(seen.dt, GAPS, rtol=1e-15)


@pytest.mark.parametrize(
    ("timing", "words"),
    [
        ({"times": [0, 1, 3]}, "gaps between the given times, in your own unit of time"),
        ({"times": DAYS - DAYS[0]}, "gaps between the given times, in years of 365.25 days"),
        ({"dt": [1, 2]}, "the steps given as dt, in your own unit of time"),
        ({"dt": pd.Timedelta(days=365.25)}, "dt = 1, in years of 365.25 days"),
    ],
)
def test_the_unit_of_time_is_stated(timing, words):
    assert observe([1, 2, 4], **timing).timing == words


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (pd.Series([1, 2, 3]), {}, "Give dt="),
        ([1, 2], {"dt": 1, "times": [0, 1]}, "Give one"),
        ([1, NAN], {"dt": 1}, "At least 2"),
        ([], {"dt": 1}, "At least 2"),
        ([1, np.inf, 2], {"dt": 1}, "infinite at position 1"),
        (["1", "2"], {"dt": 1}, "text"),
        (pd.Series([1, ".", 2], index=DAYS), {}, "'.' at .*2020-01-14"),
        ([1j, 2], {"dt": 1}, "complex"),
        ([True, False], {"dt": 1}, "booleans"),
        ("rates.csv", {"dt": 1}, "rates.csv: cannot be read"),
        ([1, [2, 3]], {"dt": 1}, "flat sequence"),
        (pd.DataFrame({"a": [1, 2], "b": [3, 4]}), {"dt": 1}, r"\(a, b\).*one column"),
        ([1, 2], {"dt": 0}, "dt is 0"),
        ([1, 2], {"dt": NAN}, "dt is nan"),
        ([1, 2], {"dt": True}, "booleans"),
        ([1, 2], {"dt": "1/12"}, "text.*without quotes"),
        ([1, 2], {"dt": pd.offsets.Day()}, "dt holds"),
        ([1, 2, 3], {"dt": [1, -1]}, r"dt\[1\] is -1"),
        ([1, 2, 3], {"dt": [1, 1, 1]}, "2 transitions"),
        ([1, 2, 3], {"times": [0, 1]}, "2 entries for 3"),
        ([1, 2, 3], {"times": [0, NAN, 2]}, "missing or infinite at position 1"),
        ([1, 2, 3], {"times": [DAYS[0], pd.NaT, DAYS[2]]}, "missing or infinite at position 1"),
        ([1, 2], {"times": ["a", "b"]}, "times holds text"),
        ([1, 2], {"times": ["1/2/2020", "1/3/2020"]}, "day or the month first"),
        ([1, 2, 3, 4], {"times": [0, 2, 1, 3]}, "position 2 follows position 1"),
        (pl.DataFrame({"a": DAYS, "b": DAYS, "r": [1, 2, 4]}), {}, r"several columns of dates \(a, b\)"),
        ([1, 2], {"times": [5, 5], "repeated": "last"}, "same time stamp"),
        ([1, 2], {"dt": 1, "repeated": "first"}, "repeated must be"),
    ],
)
def test_mistakes_name_their_cause(data, options, message):
    with pytest.raises(DataError, match=message):
        observe(data, **options)


def test_gaps_repeats_and_reversal_agree_with_a_dictionary():
    rng = np.random.default_rng(1)
    for _ in range(200):
        times = np.cumsum(rng.integers(0, 4, 30))
        values = np.where(rng.random(30) < 0.3, NAN, rng.normal(size=30))
        last = {t: v for t, v in zip(times, values, strict=True) if not np.isnan(v)}
        way = rng.choice([1, -1])
        seen = observe(values[::way], times=times[::way], repeated="last")
        assert seen.values.tolist() == list(last.values())
        assert seen.dt.tolist() == np.diff(list(last)).tolist()
        assert seen.dropped == np.isnan(values).sum() == 30 - len(last) - seen.superseded
        assert values[::way][int(seen.label(3).split()[1])] == seen.values[3]

        steps, rows = rng.integers(1, 9, 29), np.flatnonzero(~np.isnan(values))
        series = pd.Series(values, index=pd.date_range("2020", periods=30)).iloc[::way]
        assert observe(series, dt=steps[::way]).dt.tolist() == np.diff(np.cumsum([0, *steps])[rows]).tolist()
        assert observe(series, dt=0.5).dt.tolist() == (np.diff(rows) / 2).tolist()


def test_a_long_array_is_copied_once():
    data = np.ones(10**6)
    tracemalloc.start()
    observe(data, dt=1.0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * data.nbytes


def test_plain_numbers_do_not_load_pandas():
    code = (
        "import sys; from lamperti.data.observations import observe; before = 'pandas' in sys.modules;"
        "observe([1, None, 2], dt=1); observe([1, 2], times=[0, 1]);"
        "assert before == ('pandas' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
