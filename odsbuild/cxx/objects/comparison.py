"""Tells whether two ELF objects hold the same code and data, in whatever order."""

from __future__ import annotations

import re
import struct
from collections import Counter

from odsbuild.cxx.objects.elf import MAGIC, SectionTable, name_at

_SYMBOLS, _RELOCATIONS, _NO_BITS = 2, 4, 8
_LOADED, _MERGEABLE, _STRINGS = 0x2, 0x10, 0x20
_SECTION_SYMBOL = 3
# Compilers number their own labels in the order in which they write them.
_SERIAL = re.compile(r"(?:(?<=\.LC)|(?<=\.LCPI)|\.|(?<=GCC_except_table))\d+(?:_\d+)?\Z")


def differ_only_in_order(first: bytes, second: bytes) -> bool:
    """Whether two objects hold the same sections and symbols. False if either cannot be read here."""
    try:
        return first.startswith(MAGIC) and second.startswith(MAGIC) and _contents(first) == _contents(second)
    except (struct.error, IndexError, ValueError):
        return False


def _contents(data: bytes) -> Counter[object]:
    """Each symbol, and each loaded section with its relocations, by name and not by position."""
    table = SectionTable(data)
    names = [_SERIAL.sub("", table.title_of(index)) for index in range(len(table.sections))]
    pools = {index for index, (_, _, flags, *_) in enumerate(table.sections) if flags & _MERGEABLE}
    [symbol_table] = [index for index, (_, kind, *_) in enumerate(table.sections) if kind == _SYMBOLS]
    strings = table.body(table.sections[symbol_table][5]).decode("latin-1")
    contents: Counter[object] = Counter()
    symbols = []
    for name, info, other, home, _, length in struct.iter_unpack("<IBBHQQ", table.body(symbol_table)):
        spelled = names[home] if info & 15 == _SECTION_SYMBOL else _SERIAL.sub("", name_at(strings, name))
        symbols.append((spelled, home in pools))
        contents[spelled, info, other, length] += 1

    relocations = {}
    for index, (_, kind, *_, target, _) in enumerate(table.sections):
        if kind == _RELOCATIONS:
            relocations[target] = tuple(
                (offset, how, symbols[symbol][0], 0 if symbols[symbol][1] else addend)
                for offset, how, symbol, addend in struct.iter_unpack("<QIIq", table.body(index))
            )
    for index, (_, kind, flags, _, size, _, _, entry_size) in enumerate(table.sections):
        body = b"" if kind == _NO_BITS else table.body(index)
        if index in pools:
            contents.update((names[index], entry) for entry in _entries(body, flags, entry_size))
        elif flags & _LOADED and names[index] != ".eh_frame":  # that one is in the order of the code
            contents[names[index], size, body, relocations.get(index)] += 1
    return contents


def _entries(pool: bytes, flags: int, entry_size: int) -> list[bytes]:
    if flags & _STRINGS:
        return list(filter(None, pool.split(b"\0")))
    return [pool[start : start + entry_size] for start in range(0, len(pool), entry_size)]
