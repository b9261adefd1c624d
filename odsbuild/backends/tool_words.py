"""The words in a tool's code that could be the name of a class or a record. The probe tries each."""

from __future__ import annotations

import re
import struct
from functools import lru_cache

from odsbuild.backends.wrappers import is_script
from odsbuild.support.files import read_bytes

_STRING = re.compile(rb"\0([A-Za-z]\w{1,63})(?=\0)")
_SCRIPT_WORD = re.compile(rb"\b[A-Z]\w{1,63}\b")
_HUMP = re.compile(r"(?<![A-Z_])(?=([A-Z]\w+))")
_ELF_64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
_PROGRAM_DATA = 1
_WRITABLE, _LOADED, _EXECUTABLE = 1, 2, 4
# Past this many, the longest are left out: a run of the probe should cost about as much as a real one.
_MOST_WORDS = 20_000


@lru_cache(maxsize=4)
def words_in(files: tuple[str, ...], tool_digest: str) -> list[str]:
    """Capitalised words. A linker may store a string as the end of another, so a string's ends count too.

    The digest only keeps the answers for two builds of a tool apart.
    """
    words: set[str] = set()
    for file in files:
        if is_script(file):
            words.update(map(bytes.decode, _SCRIPT_WORD.findall(read_bytes(file) or b"")))
        else:
            words.update(_HUMP.findall(b" ".join(_STRING.findall(_constants(file))).decode()))
    return sorted(sorted(words), key=len)[:_MOST_WORDS]


def _constants(binary: str) -> bytes:
    """The read-only data of an ELF file, without its far larger code and debug information. Of any other, all."""
    with open(binary, "rb") as file:
        header = file.read(64)
        sections = []
        if header.startswith(_ELF_64_LITTLE_ENDIAN):
            table, entry_size, count = struct.unpack_from("<Q10xHH", header, 40)
            file.seek(table)
            entries = file.read(entry_size * count)
            sections = [struct.unpack_from("<4xIQ8xQQ", entries, at) for at in range(0, len(entries), entry_size or 1)]
        parts = []
        for kind, flags, offset, size in sections:
            if kind == _PROGRAM_DATA and flags & (_WRITABLE | _LOADED | _EXECUTABLE) == _LOADED:
                file.seek(offset)
                parts.append(b"\0" + file.read(size))
        file.seek(0)
        return b"".join(parts) or file.read()
