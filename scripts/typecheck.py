"""Run mypy on the source. It cannot follow setuptools' package-dir mapping, so it gets a nested copy."""

import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PLANTED = "from lamperti.runtime.errors import DataError\n\nplanted: int = DataError()\n"


def mypy(folder: Path) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "mypy", "--config-file", str(ROOT / "pyproject.toml"), "lamperti"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def main() -> int:
    layout = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["package-dir"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for package, source in layout.items():
            shutil.copytree(ROOT / source, folder.joinpath(*package.split(".")))
        result = mypy(folder)
        print(result.stdout, result.stderr, sep="", end="")
        if result.returncode:
            return result.returncode
        (folder / "lamperti" / "planted.py").write_text(PLANTED)
        if "planted.py:3: error" not in mypy(folder).stdout:
            print("mypy missed a planted error: it is not following the package's imports")
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
