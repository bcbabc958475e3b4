"""The disk cache of generated modules and machine code.

An entry appears whole or not at all, and carries its own checksum, so writers need no lock and a damaged
entry is simply made again. If the folder cannot be written, everything still works, only without a cache.
"""

import contextlib
import hashlib
import os
import uuid
from collections.abc import Callable
from functools import cache
from pathlib import Path

import platformdirs


def cache_directory() -> Path:
    return Path(os.environ.get("LAMPERTI_CACHE_DIR") or platformdirs.user_cache_dir("lamperti")).expanduser()


def cached(key: object, suffix: str, make: Callable[[], bytes]) -> bytes:
    """The content stored under repr(key), or else what `make` returns, which is then stored."""
    name = hashlib.sha256(repr(key).encode()).hexdigest()[:32] + suffix
    path = cache_directory() / name
    with contextlib.suppress(OSError):
        header, _, content = path.read_bytes().partition(b"\n")
        if header == _header(name, content):
            return content
    content = make()
    with contextlib.suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_whole(path, _header(name, content) + b"\n" + content)
    return content


def write_whole(path: Path, content: bytes) -> None:
    """Whatever happens meanwhile, the file holds either what it held or all of the new content."""
    draft = path.with_name(f"{uuid.uuid4().hex}.tmp")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _header(name: str, content: bytes) -> bytes:
    return b"# sha256 " + hashlib.sha256(name.encode() + content).hexdigest().encode()


@cache
def source_digest(*folders: Path) -> str:
    """Changes whenever a Python file under the folders does, so that no entry outlives the code that made it."""
    files = (path for folder in folders for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in files)).hexdigest()
