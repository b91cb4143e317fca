"""The bytes of a model file: a preamble, a JSON header, raw arrays and a checksum."""

import hashlib
import json
import os
import struct
from os import PathLike
from typing import Any

from mixlet.files.atomic import write_atomically

FORMAT_VERSION = 2

_MAGIC = b"\x89MIXLET\n"
_PREAMBLE = struct.Struct("<8sQQQ")  # magic, version, and the sizes of the header and the arrays
_CHECKSUM_SIZE = hashlib.sha256().digest_size


def write(
    path: str | PathLike[str], header: Any, arrays: bytes, version: int = FORMAT_VERSION
) -> None:
    """Write a model file."""
    text = json.dumps(header, allow_nan=False, separators=(",", ":")).encode("ascii")
    content = _PREAMBLE.pack(_MAGIC, version, len(text), len(arrays)) + text + arrays
    write_atomically(path, [content, hashlib.sha256(content).digest()])


def read(path: str | PathLike[str]) -> tuple[Any, memoryview, int]:
    """Return the header, the arrays' bytes and the format version."""
    with open(path, "rb") as file:
        preamble = file.read(_PREAMBLE.size)
        if len(preamble) < _PREAMBLE.size or not preamble.startswith(_MAGIC):
            raise ValueError("it is not a mixlet model file, or is cut short")
        _, version, header_size, arrays_size = _PREAMBLE.unpack(preamble)
        if not 1 <= version <= FORMAT_VERSION:
            raise ValueError(
                f"it has format version {version}, and this release reads up to "
                f"{FORMAT_VERSION}; a newer file needs a newer mixlet"
            )
        expected = _PREAMBLE.size + header_size + arrays_size + _CHECKSUM_SIZE
        if (size := os.fstat(file.fileno()).st_size) != expected:
            raise ValueError(f"it is cut short or damaged: {size:,} bytes, not {expected:,}")
        body, checksum = file.read(header_size + arrays_size), file.read()
    if hashlib.sha256(preamble + body).digest() != checksum:
        raise ValueError("it is damaged: its checksum does not match")
    return json.loads(body[:header_size]), memoryview(body)[header_size:], version
