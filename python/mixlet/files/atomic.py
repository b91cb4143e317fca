"""Writing a file so that a reader sees the old one or the new, and never a part."""

import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from os import PathLike
from pathlib import Path

if sys.platform != "win32":
    from fcntl import LOCK_EX, LOCK_NB, flock


def write_atomically(path: str | PathLike[str], parts: Iterable[bytes]) -> None:
    """Write a draft beside the target, and rename it. Remove any that killed writers left."""
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {str(target.parent)!r}")
    if target.exists() and not target.is_file():
        raise OSError(f"{str(path)!r} exists, and is not a regular file")
    for other in target.parent.glob(f".mixlet-{'[0-9a-f]' * 16}.tmp"):
        with suppress(OSError):
            _remove_unless_open(other)
    draft = target.with_name(f".mixlet-{secrets.token_hex(8)}.tmp")
    try:
        with open(draft, "xb") as file:
            if sys.platform != "win32":
                with suppress(OSError):  # where there are no locks, nobody removes it either
                    flock(file, LOCK_EX)
            if target.exists():
                shutil.copymode(target, draft)
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
            if sys.platform == "win32":  # it renames no open file
                file.close()
            os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def _remove_unless_open(draft: Path) -> None:
    """A writer locks its draft before the first byte. Windows itself keeps an open file."""
    if sys.platform == "win32":
        return draft.unlink()
    found = draft.stat()
    if draft.is_file() and (found.st_size or found.st_mtime < time.time() - 60):
        with open(draft, "rb") as file:
            flock(file, LOCK_EX | LOCK_NB)
            draft.unlink()
