"""Time every public feature beside its rivals, and print Markdown tables. Needs: pip install ".[bench]".

Work on one core is timed in processor time, and work on two by the clock, so those rows need a quiet machine.
"""

import argparse
import os
import platform
import re
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from benchmarks.tables import Table, ranking

SECTIONS = (
    "targets",
    "densities",
    "scale",
    "real",
    "simulation",
    "inference",
    "sampling",
    "asymptotics",
    "derivations",
    "commands",
)
PACKAGES = ("lamperti", "numpy", "scipy", "llvmlite", "numba", "sympy", "jax", "pymle-diffusion")


def machine() -> str:
    details = Path("/proc/cpuinfo").read_text()
    name = re.findall(r"model name\s*: (.*)", details)[0]
    vectors = "AVX-512" if "avx512f" in details else "AVX2" if "avx2" in details else "no AVX2"
    versions = ", ".join(f"{package} {version(package)}" for package in PACKAGES)
    return f"{name}, {len(os.sched_getaffinity(0))} cores, {vectors}. Python {platform.python_version()}, {versions}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)}; all by default")
    chosen = parser.parse_args().sections or SECTIONS
    if unknown := set(chosen) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()}; the sections are {', '.join(SECTIONS)}")
    os.environ.update(LAMPERTI_THREADS="1", OPENBLAS_NUM_THREADS="1")
    print(machine(), flush=True)
    tables = list[Table]()
    for section in chosen:
        for table in import_module(f"benchmarks.{section}").tables():
            tables.append(table)
            print(table, flush=True)
    print(ranking(tables))


if __name__ == "__main__":
    main()
