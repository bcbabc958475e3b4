"""The disk cache of generated modules and machine code.

An entry appears whole or not at all, and carries its own checksum, so writers need no lock and a damaged
entry is simply made again. If the folder cannot be written, everything still works, only without a cache.
"""

import contextlib
import hashlib
import itertools
import os
import re
import time
import uuid
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import platformdirs

from lamperti.runtime.threads import compiling

_MARK, _NAME = b"# sha256 ", re.compile(r"[0-9a-f]{32}\.(py|o|tmp)")
_LIMIT = 200_000_000  # bytes
_LIFE, _DRAFT_LIFE = 30 * 86_400, 3600  # seconds since the last use; a draft so old was left by a killed writer
_WRITES_PER_PRUNING, _writes = 100, itertools.count()


def cache_directory() -> Path:
    return Path(os.path.expanduser(os.environ.get("LAMPERTI_CACHE_DIR") or platformdirs.user_cache_dir("lamperti")))


def cached(key: object, suffix: str, make: Callable[[], bytes]) -> bytes:
    """The content stored under repr(key), or else what `make` returns, which is then stored."""
    path = cache_directory() / (hashlib.sha256(repr(key).encode()).hexdigest()[:32] + suffix)
    if (content := _read(path)) is not None:
        return content
    with compiling:
        if (content := _read(path)) is None:  # unless another thread has made it meanwhile
            content = make()
            _store(path, content)
    return content


def _read(path: Path) -> bytes | None:
    with contextlib.suppress(OSError):
        header, _, content = path.read_bytes().partition(b"\n")
        if header == _header(path.name, content):
            with contextlib.suppress(OSError):
                os.utime(path)
            return content
    return None


def _store(path: Path, content: bytes) -> None:
    with contextlib.suppress(OSError):
        if not path.parts[0].startswith("~"):  # a user may have no home
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if next(_writes) % _WRITES_PER_PRUNING == 0:
                prune(path.parent)
            write_whole(path, _header(path.name, content) + b"\n" + content)


def prune(folder: Path, limit: int = _LIMIT) -> None:
    """Removes entries long unused, such as other versions', and the least recently used beyond `limit` bytes.

    A process that wanted one of them makes it again. Files that we did not write are never touched.
    """
    files = []
    for path in folder.iterdir():
        with contextlib.suppress(OSError):
            if _NAME.fullmatch(path.name) and path.is_file():
                files.append((path.stat(), path))
    now, size = time.time(), 0
    for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
        size += status.st_size
        if size > limit or now - status.st_mtime > (_DRAFT_LIFE if path.suffix == ".tmp" else _LIFE):
            with contextlib.suppress(OSError):
                if _MARK.startswith(path.read_bytes()[: len(_MARK)]):
                    path.unlink()


def write_whole(path: Path, content: bytes | Iterable[bytes]) -> None:
    """Whatever happens meanwhile, the file holds either what it held or all of the new content."""
    draft = path.with_name(f"{uuid.uuid4().hex}.tmp")
    try:
        if isinstance(content, bytes):
            draft.write_bytes(content)
        else:
            with draft.open("wb") as file:
                file.writelines(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _header(name: str, content: bytes) -> bytes:
    return _MARK + hashlib.sha256(name.encode() + content).hexdigest().encode()


@cache
def source_digest(*folders: Path) -> str:
    """Changes whenever a Python file under the folders does, so that no entry outlives the code that made it."""
    files = (path for folder in folders for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in files)).hexdigest()
