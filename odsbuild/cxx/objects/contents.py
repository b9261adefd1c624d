"""Searches an object for a text, such as the name of a header."""

from __future__ import annotations

import os
import struct

from odsbuild.cxx.objects.elf import has_encoded_section
from odsbuild.support.files import signature

_BLOCK = 1 << 20
# Whether each version of an object could hide a text. It has thousands of sections, and is asked about many names.
_hides: dict[tuple[str, str], bool] = {}


def may_hold(path: str, text: bytes) -> bool:
    """Whether the object holds the text, or could hide it."""
    try:
        if (seen := (path, signature(path))) not in _hides:
            with open(path, "rb", buffering=0) as file:
                _hides[seen] = has_encoded_section(lambda start, size: os.pread(file.fileno(), size, start))
        return _hides[seen] or holds(path, text)
    except (OSError, struct.error, IndexError, ValueError, OverflowError, MemoryError):
        return True


def holds(path: str, text: bytes) -> bool:
    """Whether the file holds the text as it is. It may be large, so it is read in overlapping blocks."""
    with open(path, "rb", buffering=0) as file:
        blocks = range(0, os.path.getsize(path), _BLOCK)
        return any(text in os.pread(file.fileno(), _BLOCK + len(text), start) for start in blocks)
