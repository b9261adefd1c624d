"""Searches an object for a text, such as the name of a header."""

from __future__ import annotations

import os
import struct

from odsbuild.cxx.objects.elf import has_encoded_section

_BLOCK = 1 << 20


def may_hold(path: str, text: bytes) -> bool:
    """Whether the object holds the text, or could hide it."""
    try:
        with open(path, "rb", buffering=0) as file:
            return has_encoded_section(lambda start, size: os.pread(file.fileno(), size, start)) or holds(path, text)
    except (OSError, struct.error, IndexError, ValueError, OverflowError, MemoryError):
        return True


def holds(path: str, text: bytes) -> bool:
    """Whether the file holds the text as it is. It may be large, so it is read in overlapping blocks."""
    with open(path, "rb", buffering=0) as file:
        blocks = range(0, os.path.getsize(path), _BLOCK)
        return any(text in os.pread(file.fileno(), _BLOCK + len(text), start) for start in blocks)
