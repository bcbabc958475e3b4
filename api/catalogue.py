"""The built-in models."""

import re
import tomllib
import unicodedata
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from lamperti.runtime.errors import ModelError
from lamperti.spec import Spec, make_spec


@dataclass(frozen=True)
class Entry:
    title: str
    names: tuple[str, ...]  # the first is the main one
    spec: Spec
    module: str | None  # its name in lamperti.generated, if it is shipped there


@cache
def entries() -> tuple[Entry, ...]:
    result = []
    for name, table in tomllib.loads(files("lamperti").joinpath("catalogue.toml").read_text("utf-8")).items():
        title, names = table.pop("title"), (name, *table.pop("aliases", ()))
        module = name.replace("-", "_") if table.pop("generated", False) else None
        result.append(Entry(title, names, make_spec(**table, name=name), module))
    return tuple(result)


def find(name: str) -> Entry:
    """By any of its names, in any letter case, with or without accents, spaces and hyphens."""
    for entry in entries():
        if _plain(name) in map(_plain, entry.names):
            return entry
    raise ModelError(f"there is no model {name!r}; the models are {', '.join(e.names[0] for e in entries())}")


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", unicodedata.normalize("NFKD", str(name)).lower())
