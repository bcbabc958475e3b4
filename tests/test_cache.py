"""The cache, seen from new processes and from within. scripts/faults.py has the slow trials."""

import errno
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from truths import Series

from lamperti.runtime import cache

PROGRAM = """
import sys, lamperti as lp
model = lp.Model("a - x**3", "s*sqrt(1 + x**2)")
print(model.likelihood([0.1, 0.3], 0.1, method="hermite")([0.5, 0.7]), "sympy" in sys.modules)"""


@pytest.fixture
def derived(python):
    """Runs the program with a cache folder, checks its answer, and says whether it had to import sympy."""
    truth = float(Series("a - x**3", "s*sqrt(1 + x**2)", "as")(0.3, 0.1, 0.1, [0.5, 0.7], 2))

    def run(folder):
        value, imported = python(PROGRAM, LAMPERTI_CACHE_DIR=folder).split()
        assert float(value) == pytest.approx(truth, abs=1e-10)
        return imported == "True"

    return run


def test_concurrent_writers_leave_a_cache_that_needs_no_sympy(derived, tmp_path):
    with ThreadPoolExecutor(6) as pool:
        assert any(list(pool.map(derived, [tmp_path / "cache"] * 6)))
    assert not derived(tmp_path / "cache")
    assert {path.suffix for path in (tmp_path / "cache").iterdir()} == {".py", ".o"}


def test_a_damaged_cache_heals(derived, tmp_path):
    derived(tmp_path / "cache")
    whole = {path: path.read_bytes() for path in (tmp_path / "cache").iterdir()}
    for path, content in whole.items():
        path.write_bytes(content[: len(content) // 2])
    assert derived(tmp_path / "cache")
    assert {path: path.read_bytes() for path in whole} == whole


def test_a_writer_that_dies_harms_no_one(derived, python, tmp_path):
    dying = """
import os, pathlib
def half(path, content):
    with open(path, "wb") as file:
        file.write(content[:200])
    os._exit(0)
pathlib.Path.write_bytes = half"""
    assert python(dying + PROGRAM, LAMPERTI_CACHE_DIR=tmp_path / "cache") == ""
    assert derived(tmp_path / "cache") and not derived(tmp_path / "cache")


def test_a_folder_that_cannot_be_written_only_costs_time(derived, tmp_path):
    (tmp_path / "file").write_text("")
    assert derived(tmp_path / "file" / "cache")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LAMPERTI_CACHE_DIR", str(tmp_path))
    return tmp_path


def stored(key, days_ago=0):
    """Makes an entry of about 1,000 bytes, and returns its file."""
    before = set(cache.cache_directory().iterdir())
    cache.cached(key, ".o", lambda: key.encode().ljust(930))
    (path,) = set(cache.cache_directory().iterdir()) - before
    return aged(path, days_ago)


def aged(path, days):
    os.utime(path, (time.time() - 86_400 * days,) * 2)
    return path


def test_no_damage_goes_unnoticed(folder):
    path, other = stored("a"), stored("b").read_bytes()
    whole = path.read_bytes()
    flipped = [whole[:i] + bytes([whole[i] ^ 1]) + whole[i + 1 :] for i in range(0, len(whole), 23)]
    for content in [other, whole + b"\n", *flipped, *(whole[:i] for i in range(0, len(whole), 37))]:
        path.write_bytes(content)
        assert cache.cached("a", ".o", lambda: b"afresh") == b"afresh"


def test_a_full_disk_leaves_nothing_behind(folder, monkeypatch):
    def half(path, content):
        path.write_text("# sha")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", half)
    assert cache.cached("a", ".o", lambda: b"made") == b"made"
    assert not list(folder.iterdir())


def test_a_home_that_does_not_exist_only_costs_time(folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setenv("LAMPERTI_CACHE_DIR", "~no-such-user/cache")
    assert cache.cached("a", ".o", lambda: b"made") == b"made"
    assert not list(folder.iterdir())


def test_threads_make_an_entry_once(folder):
    made = []

    def make():
        time.sleep(0.02)
        made.append(1)
        return b"made"

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: cache.cached("a", ".o", make), range(8))) == {b"made"}
    assert len(made) == 1


def test_pruning_keeps_what_was_used_last_and_what_is_not_ours(folder):
    entries = {key: stored(key, days) for key, days in {"a": 4, "b": 3, "c": 2, "d": 1}.items()}
    others = {"notes.py": b"# sha256 ", "0" * 32 + ".py": b"print()" * 999, "1" * 32 + ".tmp": b"theirs"}
    for name, content in others.items():
        (folder / name).write_bytes(content)
        aged(folder / name, 400)
    cache.cached("a", ".o", pytest.fail)
    cache.prune(folder, limit=2500)
    assert {path.name for path in folder.iterdir()} == {entries["a"].name, entries["d"].name, *others}


def test_writing_prunes_stale_entries_and_dead_drafts(folder):
    stale, recent = stored("a"), stored("b")
    live, dead = (folder / (digit * 32 + ".tmp") for digit in "01")
    live.touch(), dead.touch(), aged(dead, 1), aged(stale, 31), aged(recent, 29)
    for key in range(100):
        cache.cached(key, ".py", bytes)
    assert [path.exists() for path in (stale, recent, dead, live)] == [False, True, False, True]
