"""Writes the files that users name."""

import os
from collections.abc import Iterable
from pathlib import Path

from lamperti.runtime.cache import write_whole
from lamperti.runtime.errors import DataError


def require_writable(name: str | Path, taken: Iterable[str | Path] = ()) -> Path:
    """The file behind any links. `taken` names the files that are in use, which it must not be."""
    path = Path(name).expanduser()
    if _is_stream(path):
        return path
    path = _resolved(path)
    if path.is_dir() or not path.parent.is_dir():
        raise DataError(f"cannot write {name}: name a file in a folder that exists")
    if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise DataError(f"cannot write {name}: it or its folder is read-only")
    for other in map(_resolved, taken):
        if other == path or (other.exists() and path.exists() and other.samefile(path)):
            raise DataError(f"cannot write {name}: this command already reads or writes it; choose another name")
    return path


def write_file(name: str | Path, content: bytes | Iterable[bytes]) -> None:
    """Whole or not at all, also if the content comes in pieces."""
    path = require_writable(name)
    if _is_stream(path):
        with path.open("ab") as stream:
            stream.writelines([content] if isinstance(content, bytes) else content)
        return
    try:
        mode = path.stat().st_mode if path.exists() else None
        write_whole(path, content)
        if mode is not None:
            path.chmod(mode)
    except OSError as error:
        raise DataError(f"cannot write {name}: {error.strerror}") from None


def _resolved(name: str | Path) -> Path:
    return Path(os.path.realpath(Path(name).expanduser()))


def _is_stream(path: Path) -> bool:
    """Such as /dev/null, a pipe or the file behind /dev/stdout, which must be written to and not replaced."""
    return str(path).startswith(("/dev/std", "/dev/fd/")) or path.is_char_device() or path.is_fifo()
