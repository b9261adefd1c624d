"""The words in a tool's code that could be the name of a class or a record."""

from __future__ import annotations

import re
import struct
from functools import lru_cache

from odsbuild.backends.wrappers import is_script
from odsbuild.support.files import read_bytes
from odsbuild.support.resources import rules_path

# Tables of numbers are full of pairs such as `I8`.
_STRING = re.compile(rb"\0([A-Za-z]\w{2,63}|[A-Za-z]{2})(?=\0)")
# The name of a C++ type, as a program keeps it for run-time type information.
_MANGLED = re.compile(rb"4llvm|4mlir|_GLOBAL__N_|^N?St\d")
_SCRIPT_WORD = re.compile(rb"\b[A-Z]\w{1,63}\b")
_HUMP = re.compile(r"(?<![A-Z_])(?=([A-Z]\w+))")
_ELF_64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
_PROGRAM_DATA = 1
_WRITABLE, _LOADED, _EXECUTABLE = 1, 2, 4
# Past this many, the longest are left out: a run of the probe should cost about as much as a real one.
_MOST_WORDS = 20_000


@lru_cache(maxsize=4)
def words_to_probe(files: tuple[str, ...], tool_digest: str) -> list[str]:
    """The capitalised words of a tool. The digest only keeps the answers for two builds of it apart."""
    words = {word for file in files for word in (_script_words(file) if is_script(file) else ends_of(strings_in(file)))}
    return sorted(sorted(words), key=len)[:_MOST_WORDS]


def foreign_words(files: list[str]) -> list[str]:
    """The words of a tool that no released mlir-tblgen has."""
    stock = set((read_bytes(rules_path("stock-words.txt")) or b"").decode().split())
    words: set[str] = set()
    for file in files:
        if is_script(file):
            words |= _script_words(file)
        else:
            strings = strings_in(file) - stock
            words |= strings | (ends_of(strings) - stock)
    return sorted(words)


def strings_in(binary: str) -> set[str]:
    """The constant strings of a program that are spelt like an identifier."""
    return {string.decode() for string in _STRING.findall(_constants(binary)) if not _MANGLED.search(string)}


def ends_of(strings: set[str]) -> set[str]:
    """Each capitalised string and each capitalised end of one, since a linker may store one as the end of another."""
    return set(_HUMP.findall(" ".join(strings)))


def _script_words(script: str) -> set[str]:
    return set(map(bytes.decode, _SCRIPT_WORD.findall(re.sub(rb"(?m)^\s*#.*", b"", read_bytes(script) or b""))))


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
