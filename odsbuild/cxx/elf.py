"""Tells whether two ELF objects hold the same code and data, in whatever order."""

from __future__ import annotations

import re
import struct
from collections import Counter
from typing import NamedTuple

_MAGIC = b"\x7fELF\x02\x01"  # 64 bits, little-endian
_SYMBOLS, _RELOCATIONS, _NO_BITS = 2, 4, 8
_LOADED, _MERGEABLE, _STRINGS = 0x2, 0x10, 0x20
_SECTION_SYMBOL = 3
# Compilers number their own labels in the order in which they write them.
_SERIAL = re.compile(rb"(?:(?<=\.LC)|(?<=\.LCPI)|\.|(?<=GCC_except_table))\d+(?:_\d+)?\Z")


class _ElfSection(NamedTuple):
    """An entry of the section header table."""

    name: int
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int
    entry_size: int


def differ_only_in_order(first: bytes, second: bytes) -> bool:
    """Whether two objects hold the same sections and symbols. False if either cannot be read here."""
    try:
        return first.startswith(_MAGIC) and second.startswith(_MAGIC) and _contents(first) == _contents(second)
    except (struct.error, IndexError, ValueError):
        return False


def _contents(data: bytes) -> Counter[object]:
    """Each symbol, and each loaded section with its relocations, by name and not by position."""
    table, size, count, names_index = struct.unpack_from("<Q10xHHH", data, 0x28)
    sections = [_ElfSection(*struct.unpack_from("<IIQQQQIIQQ", data, table + index * size)) for index in range(count)]

    def body(section: _ElfSection) -> bytes:
        return b"" if section.kind == _NO_BITS else data[section.offset : section.offset + section.size]

    def name_at(strings: _ElfSection, offset: int) -> bytes:
        start = strings.offset + offset
        return _SERIAL.sub(b"", data[start : data.index(b"\0", start)])

    names = [name_at(sections[names_index], section.name) for section in sections]
    pools = {index for index, section in enumerate(sections) if section.flags & _MERGEABLE}
    [symbol_table] = [section for section in sections if section.kind == _SYMBOLS]
    contents: Counter[object] = Counter()
    symbols = []
    for name, info, other, home, _, length in struct.iter_unpack("<IBBHQQ", body(symbol_table)):
        spelled = names[home] if info & 15 == _SECTION_SYMBOL else name_at(sections[symbol_table.link], name)
        symbols.append((spelled, home in pools))
        contents[spelled, info, other, length] += 1

    relocations = {}
    for section in sections:
        if section.kind == _RELOCATIONS:
            relocations[section.info] = tuple(
                (offset, kind, symbols[symbol][0], 0 if symbols[symbol][1] else addend)
                for offset, kind, symbol, addend in struct.iter_unpack("<QIIq", body(section))
            )
    for index, section in enumerate(sections):
        if index in pools:
            contents.update((names[index], entry) for entry in _entries(section, body(section)))
        elif section.flags & _LOADED and names[index] != b".eh_frame":  # that one is in the order of the code
            contents[names[index], section.size, body(section), relocations.get(index)] += 1
    return contents


def _entries(pool: _ElfSection, body: bytes) -> list[bytes]:
    if pool.flags & _STRINGS:
        return list(filter(None, body.split(b"\0")))
    return [body[start : start + pool.entry_size] for start in range(0, len(body), pool.entry_size)]
