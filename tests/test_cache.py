"""The cache, seen from new processes."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from truths import Series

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


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:-99] + b"7" + b[-98:]])
def test_a_damaged_cache_heals(derived, tmp_path, damage):
    derived(tmp_path / "cache")
    whole = {path: path.read_bytes() for path in (tmp_path / "cache").iterdir()}
    for path, content in whole.items():
        path.write_bytes(damage(content))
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
