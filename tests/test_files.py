import io
import os
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lamperti.files import read_series
from lamperti.runtime.errors import DataError


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "series.csv"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return read_series(path, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "Date,Rate\n2020-01-13,1.5\n2020-01-14,-2\n",
        "\ufeffDate;Rate\r13.01.2020;1,5\r;\r14.01.2020;−2\r;\r",
        'Date , Rate\n"Jan 13, 2020" , "1,5"\n"Jan 14, 2020" , -2',
        "Date    Rate in percent\n2020-01-13   1.5%\n2020-01-14\t-2%\n",
        "# Date Rate\n20200113 1.5\n# revised\n20200114 -2e0\n",
        "Rates 2020\n2020-01-14,-2\n2020-01-13,1.5\n",
        "Unit:,1\nSaved,2024-01-01\nDate,Rate\n1/13/20,1.5\n1/14/20,-2\nTotal,-0.5\nSource: a bank\n",
        ",Date,Rate,Note\n0,2020-01-13,1.5,a;b\n1,2020-01-14,-2\n",
        "sep=;\nDate;Rate;\n2020-01-13;1.5;\nDate;Rate;\n2020-01-14;-2;\n",
        "Date,Taux é\n2020-01-13,1.5\n2020-01-14,-2\n".encode("cp1252"),
    ],
)
def test_layouts_give_the_clean_result(read, text):
    series = read(text)
    assert series.tolist() == [1.5, -2]
    assert series.index.tolist() == [pd.Timestamp("2020-01-13"), pd.Timestamp("2020-01-14")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1/13/62", "1962-01-13"),
        ("13-Sep-20", "2020-09-13"),
        ("Monday, January 13th, 2020", "2020-01-13"),
        ("2020/1/2", "2020-01-02"),
        ("Mar 2020", "2020-03-01"),
        ("03/2020", "2020-03-01"),
        ("202003", "2020-03-01"),
        ("2020M03", "2020-03-01"),
        ("2020-Q2", "2020-04-01"),
        ("1/13/2020 12:05 AM", "2020-01-13 00:05"),
        ("13.01.2020 9:30:01,25", "2020-01-13 09:30:01.25"),
        ("2020-01-13T09:30:00-05:00", "2020-01-13 14:30Z"),
        ("2020-01-13;09:30", "2020-01-13 09:30"),
    ],
)
def test_date_spellings(read, text, expected):
    assert read(f"{text};1.5\n").index[0] == pd.Timestamp(expected)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("Rate\n4,06\n4\n4,5\n", {}, [4.06, 4, 4.5]),
        ("4,06\n4,5\n", {"decimal": ","}, [4.06, 4.5]),
        ("t,x\n4,6\n5,7\n", {"column": "x"}, [6, 7]),
        ("a,b\n,1\n2,2\n3,3\n", {"column": "b"}, [1, 2, 3]),
        (",0\n0,1.5\n1,2.5\n", {}, [1.5, 2.5]),
        ("4,6\n5,7\n", {"column": "2"}, [6, 7]),
        ('10Y\nND\n1\n\n.\n""\n2\n', {}, [np.nan, 1, np.nan, np.nan, 2]),
        ("x;y\n1.234,5;a\n2 000;b\n", {}, [1234.5, 2000]),
        ("x;y\n1.234;a\n2.000;b\n", {"decimal": "."}, [1.234, 2]),
        ('x\n"$1,234.50"\n7\n', {}, [1234.5, 7]),
        ("Close,Adj Close\nUSD,USD\n1,2\n3,4\n", {"column": " adj_close"}, [2, 4]),
        ("Date,1,10\n2020-01-01,3,4\n2020-01-02,5,6\n", {"column": "1"}, [3, 5]),
    ],
)
def test_numbers_and_columns(read, text, options, expected):
    np.testing.assert_array_equal(read(text, **options), expected)


def test_index_and_name(read):
    series = read("Title\nRate\n1\n\n2\n")
    assert (series.name, series.index.name, series.index.tolist()) == ("Rate", "line", [3, 5])
    series = read("t,x\n0,1\n0.5,2\n", time_column="T")
    assert (series.name, series.index.dtype, series.index.tolist()) == ("x", float, [0, 0.5])
    for order, second in ("dmy", "2020-03-01"), ("mdy", "2020-01-03"):
        assert read("1/2/2020,1\n1/3/2020,2", date_order=order).index[1] == pd.Timestamp(second)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "no column of numbers"),
        ("Date,Rate\n2020-01-01,\n", {}, "no column of numbers"),
        (b"PK\x03\x04\0\0", {}, "Excel.*CSV"),
        ("d,x\n1/2/2020,1\n1/3/2020,2\n", {}, "line 2: '1/2/2020'.*--date-order"),
        ("d,x\n1/13/2020,1\n14/1/2020,2\n", {}, "line 3: '14/1/2020'.*month first"),
        ("d,x\n2020-01-01,1\n2020-02-30,2\n", {}, "line 3: '2020-02-30'"),
        ("d,x\n2020-13-1,1\n2020-01-02,2\n2020-01-03,2\n", {}, "line 2: '2020-13-1'"),
        ("d,x\n2020-01-01,1\n,2\n2020-01-03,2\n", {}, "line 3 has a value but no time"),
        ("d,x\n2020-01-01 09:00Z,1\n2020-01-01 10:00,2\n", {}, "line 3.*time zone"),
        ("Date,x\n43461,1\n43462,2\n", {"column": "x"}, "'43461'.*--time-column"),
        ("a,b,x\n2020-01-01,2020-01-02,1\n", {}, "'a', 'b'.*--time-column"),
        ("a,b\n1,2\n3,4\n", {}, "'a', 'b'.*--column"),
        ("a,b\n1,2\n3,4\n", {"column": "c"}, "no columns are named 'c'.*'a', 'b'"),
        ("a,a\n1,2\n3,4\n", {"column": "a"}, "2 columns are named"),
        ("a,b\nu,2\nv,4\n", {"time_column": "a"}, "neither dates nor numbers"),
        ("4,06\n4,5\n", {}, "--decimal"),
        ("x;y\n1.234;a\n987;b\n", {}, "line 2: '1.234'.*--decimal"),
        ("x;y\n1.5;a\n1,5;b\n", {}, "line 3.*decimal mark"),
        ("x\n1\noops\n2\n", {}, "line 3: 'oops'"),
        ("x\n4.o6\n1\n2\n", {}, "line 2: '4.o6'"),
        ("x\n#DIV/0!\n1\n2\n", {}, "line 2: '#DIV/0!'"),
        ("x\n1\n2\nabout 2.5\n", {}, "line 4: 'about 2.5'"),
        ("m;x\nDez 2019;1\nJan 2020;2\nFeb 2020;3\n", {}, "line 2: 'Dez 2019'"),
        ("x\n5%\n0.05\n", {}, "percent sign"),
        ("d,x\n2020-01-01,4\n2020-01-02,4,5\n2020-01-03,4\n", {}, "line 3 has 3 cells"),
        ("d,x\n2020-01-01,4,1\n2020-01-02,4,5\n", {"column": "x"}, "line 2 has 3 cells"),
        ("a b c\n1 2 3\n4 6\n7 8 9\n", {"column": "b"}, "line 3 has 2 cells"),
        ('x,n\n1,"a\n2,b\n3,c\n', {}, "line 2.*quotation"),
    ],
)
def test_doubt_is_reported(read, text, options, message):
    with pytest.raises(DataError, match=message):
        read(text, **options)


def test_sources(read, monkeypatch, tmp_path):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"1\n2\n")))
    assert read_series("-").tolist() == [1, 2]
    with pytest.raises(DataError, match=r"absent\.csv: cannot be read"):
        read_series(tmp_path / "absent.csv")
    monkeypatch.setattr("lamperti.files.MAX_BYTES", 3)
    with pytest.raises(DataError, match="limit"):
        read("1\n2\n")


def test_random_dialects_round_trip(read):
    rng = np.random.default_rng(1)
    for _ in range(100):
        dates = pd.Timestamp("1999-12-13") + pd.to_timedelta(np.cumsum(rng.integers(1, 9, 20)), "D")
        values = np.where(rng.random(20) < 0.2, np.nan, rng.normal(0, 500, 20).round(4))
        text = (
            pd.Series(values, dates, name="Rate")
            .iloc[:: rng.choice([1, -1])]
            .to_csv(
                sep=str(rng.choice(list(",;\t |"))),
                decimal=str(rng.choice(list(".,"))),
                na_rep=str(rng.choice(["", ".", "N/A", "ND"])),
                date_format=str(rng.choice(["%Y-%m-%d", "%m/%d/%y", "%d.%m.%Y", "%b %d, %Y", "%Y%m%d"])),
                header=bool(rng.integers(2)),
                index_label="Date",
                lineterminator=str(rng.choice(["\n", "\r\n", "\r", "\n\n"])),
            )
        )
        series = read(rng.choice(["", "Rates for 2000\n\n"]) + text)
        np.testing.assert_array_equal(series, values, err_msg=text)
        assert series.index.tolist() == dates.tolist()


def test_damaged_files_raise_nothing_but_data_errors(read):
    rng = np.random.default_rng(2)
    pieces = [*',,;\t\n\n\n "#.-', "1", "2.5", "2020-01-13", "1/2/20", "09:30", "Date", "NA", "Total"]
    for _ in range(500):
        try:
            assert read("".join(rng.choice(pieces, rng.integers(1, 20)))).dtype == float
        except DataError as error:
            assert "series.csv: " in str(error)


def test_bundled_series():
    path = str(files("lamperti") / "data" / "ust10y_daily.csv")
    series, expected = read_series(path), pd.read_csv(path)
    assert series.tolist() == expected["Rate"].tolist()
    assert (series.index == pd.to_datetime(expected["Date"], format="%m/%d/%Y")).all()


@pytest.mark.skipif("LAMPERTI_TEST_DATA" not in os.environ, reason="LAMPERTI_TEST_DATA is not set")
@pytest.mark.parametrize(
    ("name", "column", "rows", "missing", "start", "first", "last"),
    [
        ("ecb_sdw_USD_EUR_title_rows", None, 6, 0, "1999-01-04", 1.1789, 1.1139),
        ("excel_mac_FEDFUNDS_cr_endings", None, 216, 0, "2000-01-01", 5.45, 1.3),
        ("fedfunds_monthly_1963_1998", None, 432, 0, "1963-01-01", 2.92, 4.68),
        ("fred_DGS10_dot_missing", None, 1305, 53, "2018-12-27", 2.77, 3.79),
        ("fred_DGS3MO_blank_missing", None, 11644, 488, "1981-09-01", 17.01, 3.7),
        ("trades_clean", "price", 7168, 0, "2018-01-02 09:30:00.125", 158.5, 157.28),
        ("trades_raw", "price", 8000, 0, "2018-01-02 05:01:21.479", 157.8, 157.37),
        ("yahoo_VIX_weekly", "adj close", 508, 0, "2012-08-27", 17.469999, 28.870001),
    ],
)
def test_real_downloads(name, column, rows, missing, start, first, last):
    series = read_series(Path(os.environ["LAMPERTI_TEST_DATA"], f"{name}.csv"), column)
    assert (len(series), series.isna().sum(), series.index[0]) == (rows, missing, pd.Timestamp(start))
    assert (series.iloc[0], series.iloc[-1]) == (first, last)
