"""Write generated/ afresh from the catalogue. Run it after any change to symbolic/ or codegen/."""

from pathlib import Path

from lamperti.catalogue import entries
from lamperti.loading import generate
from lamperti.methods import DEFAULT


def modules() -> dict[str, str]:
    return {f"{entry.module}.py": generate(entry.spec, DEFAULT) for entry in entries() if entry.module}


if __name__ == "__main__":
    folder = Path(__file__).resolve().parent.parent / "generated"
    for old in folder.glob("[!_]*.py"):
        old.unlink()
    for name, source in modules().items():
        (folder / name).write_text(source, encoding="utf-8")
