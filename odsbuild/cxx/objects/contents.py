"""Searches an object for a text, such as the name of a header."""

from __future__ import annotations

import os
import struct

from odsbuild.cxx.objects.elf import SectionTable

_BLOCK = 1 << 20
# Sections whose content is encoded: the compilers' intermediate code, and debug information compressed the old way.
_ENCODED = (".gnu.lto_", ".llvm.lto", ".llvmbc", ".zdebug")


def may_hold(path: str, text: bytes) -> bool:
    """Whether the object holds the text, or could hide it. It may be large, so it is read in overlapping blocks."""
    try:
        with open(path, "rb", buffering=0) as file:
            table = SectionTable(lambda start, size: os.pread(file.fileno(), size, start))
            return any(section.is_compressed or section.name.startswith(_ENCODED) for section in table.sections) or any(
                text in table.read(start, _BLOCK + len(text)) for start in range(0, os.path.getsize(path), _BLOCK)
            )
    except (OSError, struct.error, IndexError, ValueError, OverflowError, MemoryError):
        return True
