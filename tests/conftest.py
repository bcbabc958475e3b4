import gc
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest


def pytest_configure(config):
    """The tests start from an empty cache, which their worker processes inherit and share."""
    gc.set_threshold(50_000, 20, 20)  # sympy's many small objects keep the collector busy
    if not hasattr(config, "workerinput"):
        folder = tempfile.TemporaryDirectory()
        config.add_cleanup(folder.cleanup)
        os.environ["LAMPERTI_CACHE_DIR"] = folder.name


@pytest.fixture(scope="session")
def fed_funds_file():
    folder = os.environ.get("LAMPERTI_TEST_DATA")
    if not folder:
        pytest.skip("LAMPERTI_TEST_DATA does not name the folder of real series")
    return Path(folder) / "fedfunds_monthly_1963_1998.csv"


@pytest.fixture(scope="session")
def fed_funds(fed_funds_file):
    import lamperti as lp

    return lp.read_series(fed_funds_file) / 100


@pytest.fixture
def python(tmp_path):
    """Runs a program in a new process and returns what it printed."""

    def run(program, **environment):
        command = [sys.executable, "-c", program]
        env = {**os.environ, **{name: str(value) for name, value in environment.items()}}
        done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
