import csv
import io
import json
import os
from argparse import ArgumentParser, Namespace
from datetime import datetime
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import lamperti as lp
from lamperti.cli import main
from lamperti.cli.file_options import add_file_options, file_arguments
from lamperti.data.observations import observe
from lamperti.files.series import read_series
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
        'Date,"Rate\n(percent)",Note\n2020-01-13,1.5,"two\nlines"\n2020-01-14,-2,a 5" disk\n',
        "Date,Rate\n43843,1.5\n43844,-2\n",
        "Price,Close\nTicker,^VIX\nDate,\n2020-01-13,1.5\n2020-01-14,-2\n",
        "KEY,FREQ,TIME_PERIOD,OBS_VALUE,DECIMALS\nFM.D.U2,D,2020-01-13,1.5,4\nFM.D.U2,D,2020-01-14,-2,4\n",
        '"DATE","TIME PERIOD","Rate"\n"2020-01-13","13 Jan 2020","1.5"\n"2020-01-14","14 Jan 2020","-2"\n',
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
        ("2020-M03", "2020-03-01"),
        ("2020Mar", "2020-03-01"),
        ("2020Q2", "2020-04-01"),
        ("Q2 2020", "2020-04-01"),
        ("2020-S2", "2020-07-01"),
        ("2020-W03", "2020-01-13"),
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
        ("Price,Close,Close\nTicker,A,B\nDate,,\n2020-01-01,3,4\n", {"column": "close b"}, [4]),
        ("x\n#DIV/0!\n1\n#VALUE!\n2\n#REF!\n", {}, [np.nan, 1, np.nan, 2, np.nan]),
        ('x\n(0.19)\n1\n"($1,234.5)"\n', {}, [-0.19, 1, -1234.5]),
        ("x\n(000s)\n1\n2\n", {}, [1, 2]),
        ("a,b\n(1),(2)\n3,4\n5,6\n", {"column": "a"}, [3, 5]),
        ("Year,Rate\n2001,2\n2000,1\n", {}, [1, 2]),
        ("Year,Month,Rate\n2000,1,5\n2000,2,6\n", {"column": 3}, [5, 6]),
        ("Date,1,10\n2020-01-01,3,4\n2020-01-02,5,6\n", {"column": "1"}, [3, 5]),
    ],
)
def test_numbers_and_columns(read, text, options, expected):
    np.testing.assert_array_equal(read(text, **options), expected)


@pytest.mark.parametrize(
    ("header", "form", "every"),
    [
        ("Date", "{0.month}/{0.day}/{0.year}", "MS"),
        ("Date", "{0:%d.%m.%Y}", "MS"),
        ("Date", "{0:%d/%m/%y}", "QS"),
        ("Date", "{0:%m/%d/%Y}", "BMS"),
        ("Month", "{0:%y-%b}", "MS"),
        ("Month", "{0:%b-%y}", "MS"),
        ("Year,Month", "{0.year},{0.month}", "MS"),
        ("month,year", "{0:%B,%Y}", "MS"),
        ("Year,Quarter", "{0.year},{0.quarter}", "QS"),
        ("Year,Month,Day", "{0:%Y,%m,%d}", "B"),
    ],
)
@pytest.mark.parametrize("start", ["1998-10", "2003-04"])
def test_the_file_settles_its_dates(read, header, form, every, start):
    dates = pd.date_range(start, periods=30, freq=every).delete(20)
    series = read(f"{header},x\n" + "".join(f"{form.format(date)},1.5\n" for date in dates))
    assert series.index.tolist() == dates.tolist() and series.name == "x"


def test_an_order_that_makes_days_of_months_is_refused(read):
    text = "".join(f"{date:%m/%d/%Y},1\n" for date in pd.date_range("1990", periods=24, freq="MS"))
    assert read(text, date_order="mdy").index[1] == pd.Timestamp("1990-02-01")
    with pytest.raises(DataError, match="as mdy they are evenly spaced"):
        read(text, date_order="dmy")


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("when,x\n13-Jan,1\n14-Jan,2\n15-Jan,3\n", "when"),
        ("when,x\n31-Jan,1\n28-Feb,2\n31-Mar,3\n", "when"),
        ("Year,Month,Week,x\n2000,1,1,1\n2000,1,2,2\n2000,1,3,3\n", "Year"),
    ],
)
def test_a_column_that_gives_no_dates_is_named(read, text, column):
    series = read(text, column="x")
    assert observe(series, 1).values.tolist() == [1, 2, 3]
    with pytest.raises(DataError, match=f"unknown.*column '{column}' holds"):
        observe(series)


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
        ("Date,x\n461,1\n462,2\n", {"column": "x"}, "'461'.*--time-column"),
        ("Date,x\n20130,1\n20131,2\n20201,3\n", {}, "'20130'.*--time-column"),
        ("Date,x\n43461,1\n43462,2\n443463,3\n", {}, "--time-column"),
        ("x\n1\n2\n", {"sheet": "a"}, "no sheets"),
        (b"PAR1\0\0", {}, "as Parquet"),
        ('d,"a\nb"\n2020-01-01,1\n2020-01-02,oops\n', {}, "line 4: 'oops'"),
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
        ("x\n1\n2\n(3)\n", {}, "line 4.*with a minus"),
        ("d,x\n7/1/1990,1\n7/1/1991,2\n7/1/1992,2\n", {}, "--date-order"),
        ("d,x\n2020-01-11,1\n2020-01-12,2\n21-Jan,2\n", {}, "line 4.*lacks a day or a year"),
        ("Date,x\nJan-11,1\nJan-12,2\nJan-13,2\n", {}, "'Date' holds 'Jan-11'"),
        ("Year,Month,Day,x\n" + "".join(f"2021,2,{k},1\n" for k in range(23, 30)), {}, "line 8.*not a valid date"),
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
    monkeypatch.setattr("lamperti.files.formats.MAX_BYTES", 3)
    with pytest.raises(DataError, match="limit"):
        read("1\n2\n")


DAYS = pd.date_range("2020-01-13", periods=70)
RATES = pd.Series(np.where(np.arange(70) % 9 == 4, np.nan, np.random.default_rng(0).random(70).round(3)), DAYS)
FRAME = pd.DataFrame({"observation_date": DAYS, "Rate": RATES.to_numpy()})


def workbook(path, **sheets):
    with pd.ExcelWriter(path) as book:
        for name, frame in sheets.items():
            pd.DataFrame([["Rates", "in percent", "daily"], ["Saved", DAYS[-1], ""]]).to_excel(
                book, sheet_name=name, header=False, index=False
            )
            frame.to_excel(book, sheet_name=name, startrow=3, startcol=1, index=False, na_rep="#N/A")


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.xlsx", lambda path: workbook(path, README=pd.DataFrame({"Series": [1, 2]}), Daily=FRAME)),
        ("a.xlsx", lambda path: FRAME[::-1].astype(str).to_excel(path)),
        ("a.xlsx", lambda path: FRAME.assign(observation_date=range(43843, 43913)).to_excel(path, index=False)),
        ("a.xls", lambda path: FRAME.to_csv(path, sep="\t", index=False)),
        ("a.csv.gz", FRAME.to_csv),
        ("a.zip", FRAME.to_csv),
        ("a.parquet", FRAME.to_parquet),
        ("a.parquet", RATES.rename("Rate").to_frame().to_period("D").to_parquet),
        ("a.pq", lambda path: pl.DataFrame(FRAME).cast({"observation_date": pl.Date}).write_parquet(path)),
    ],
)
def test_every_format_gives_the_same_series(tmp_path, name, write):
    write(tmp_path / name)
    series = read_series(tmp_path / name)
    np.testing.assert_array_equal(series, RATES)
    assert series.index.tolist() == DAYS.tolist() and series.name == "Rate"
    raw = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(raw[: len(raw) // 2] + b"\0")
    with pytest.raises(DataError):
        read_series(tmp_path / name)


def test_the_choice_of_sheet(tmp_path):
    workbook(path := tmp_path / "a.xlsx", Daily=FRAME, Few=FRAME[:3])
    assert len(read_series(path, sheet="few")) == len(read_series(path, sheet=2)) == 3
    with pytest.raises(DataError, match=r"'Daily', 'Few'.*--sheet"):
        read_series(path)
    with pytest.raises(DataError, match="decimal mark"):
        read_series(path, sheet=1, decimal=",")


def test_parquet_without_its_extra(read, monkeypatch):
    monkeypatch.setattr("lamperti.files.formats.find_spec", lambda name: None)
    with pytest.raises(DataError, match=r"lamperti\[parquet\]"):
        read(b"PAR1\0")


@pytest.mark.parametrize(
    ("line", "outcome"),
    [
        ("{},1,5", "line 502 has 3 cells"),
        ("{},1.o", "line 502: '1.o'"),
        ('{},"1', "line 502.*quotation"),
        ("{} 09:00Z,1", "line 502.*time zone"),
        ("{}x,1", "line 502.*not a date"),
        ("2001-02-30,1", "line 502.*not a valid date"),
        (",1", "line 502 has a value but no time"),
        ("{},1,", 1000),
        ("{}", 1000),
        (" {} , n.A. ", 1000),
        ("# a note, at length, on this", 999),
        ("Date,Rate", 999),
        (",,", 999),
    ],
)
def test_one_odd_line_in_a_long_file(read, line, outcome):
    days, values = pd.date_range("2000", periods=1000), np.random.default_rng(1).lognormal(0, 9, 1000).tolist()
    lines = [f"{day.date()},{value!r}" for day, value in zip(days, values, strict=True)]
    text = "\n".join(["Date,Rate", *lines[:500], line.format(days[500].date()), *lines[501:]])
    if isinstance(outcome, str):
        with pytest.raises(DataError, match=outcome):
            read(text)
    else:
        series = read(text)
        assert len(series) == outcome and series[days.delete(500)].tolist() == values[:500] + values[501:]


def test_a_column_with_one_number_is_a_candidate(read):
    rows = [f"{day.date()},{k},{'7' if k == 501 else ''}," for k, day in enumerate(pd.date_range("2000", periods=999))]
    with pytest.raises(DataError, match=r"'daily', 'rare'\. Pick"):
        read("\n".join(["Date,daily,rare,none", *rows]))


def test_rows_that_the_reader_drops_are_counted(read, tmp_path):
    series = read("Date,Rate\n2020-01-13,1\nNA,NA\n2020-01-14,.\n2020-01-15,2\n2020-01-16,3\n")
    assert [observe(data).dropped for data in (tmp_path / "series.csv", series / 100, series[2:])] == [2, 2, 0]
    assert [observe(read(text), 1).dropped for text in ("x\n1\n\n2\n3\n", "x\n\n1\n\n2\n\n3\n")] == [1, 0]


def test_several_files_and_columns_share_a_fit(tmp_path, capsys):
    frame = FRAME.assign(Other=RATES.to_numpy()[::-1])
    frame.to_csv(path := tmp_path / "a.csv", index=False)
    assert main(["fit", str(path), "--model", "bm", "--column", "rate", "--column", "3", "--json"]) == 0
    expected = lp.Model.named("bm").fit(dict(frame))
    assert json.loads(capsys.readouterr().out)["loglik"] == pytest.approx(expected.loglik)
    with pytest.raises(DataError, match=r"--column.*lp\.read_series"):
        lp.Model.named("bm").fit(path)

    parser, paths = ArgumentParser(), [str(tmp_path / name) for name in "bc"]
    add_file_options(parser)
    for name, text in zip(paths, ["t,x\n0,1\n2,2\n", "t,x\n0,3\n5,4\n"], strict=True):
        Path(name).write_text(text)
    seen = observe(**file_arguments(parser.parse_args(["--time-column", "t"], Namespace(file=paths))))
    assert (seen.values.tolist(), seen.dt.tolist(), seen.keys) == ([1, 2, 3, 4], [2, 5], paths)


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
    ("name", "column", "position", "titles", "rows"),
    [
        ("ecb_sdw_USD_EUR_title_rows", None, 1, 5, 6),
        ("excel_mac_FEDFUNDS_cr_endings", None, 1, 1, 216),
        ("fedfunds_monthly_1963_1998", None, 1, 1, 432),
        ("fred_DGS10_dot_missing", None, 1, 1, 1305),
        ("fred_DGS3MO_blank_missing", None, 1, 1, 11644),
        ("trades_clean", "price", 1, 1, 7168),
        ("trades_raw", "price", 1, 1, 8000),
        ("yahoo_VIX_weekly", "adj close", 5, 1, 508),
    ],
)
def test_real_downloads(name, column, position, titles, rows):
    path = Path(os.environ["LAMPERTI_TEST_DATA"], f"{name}.csv")
    cells = [row for row in csv.reader(path.read_text().splitlines()[titles:]) if any(row)]
    cells.sort(key=lambda row: row[0])
    series = read_series(path, column)
    np.testing.assert_array_equal(series, [np.nan if row[position] in "." else float(row[position]) for row in cells])
    assert series.index.tolist() == [datetime.fromisoformat(row[0]) for row in cells] and len(series) == rows
