"""Tells whether two objects are the same program with the same debug information, in whatever order."""

from __future__ import annotations

import re
import struct
from collections import Counter

from odsbuild.cxx.objects import elf
from odsbuild.cxx.objects.elf import Section, SectionTable, Symbol, UnreadableObjectError
from odsbuild.cxx.objects.symbols import VARIANT
from odsbuild.cxx.text.regex import regex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_OF_STRINGS = 0x20
_SECTION_SYMBOL = 3
_TAKEN_ADDRESSES = 0x6FFF4C03
# Tables that are compared through what they say of the other sections.
_TABLES = (0, elf.SYMBOLS, elf.STRINGS, elf.RELOCATIONS, elf.WIDE_INDICES)
# Relocations in the forms that are not read here: without addends, and packed.
_OTHER_RELOCATIONS = (9, 0x40000014)
# Any but the usual sections. The linker strings them together, and the program may walk them, as with .init_array.
_IN_ORDER = regex(r"(?!\.(?:text|l?rodata|[lt]?data|[lt]?bss|gcc_except_table|eh_frame|debug_|note|comment|llvm_))")
# Compilers number their own labels in the order in which they write them.
_SERIAL = regex(r"(?:(?<=\.LC)|(?<=\.LCPI)|\.|(?<=GCC_except_table))\d+(?:_\d+)?\Z")


def differ_only_in_order(first: bytes, second: bytes) -> bool:
    """Whether at most the order of their sections, symbols and pooled constants differs. In doubt, False."""
    try:
        return first == second or _Unordered(first).facts() == _Unordered(second).facts()
    except (struct.error, LookupError, ValueError):
        return False


def differ_only_in_unused_code(first: bytes, second: bytes) -> bool:
    """The same, but either may also have code and data that nothing can reach. Each must be in a section of its own."""
    try:
        one, other = _Unordered(first, merges_variants=True), _Unordered(second, merges_variants=True)
        return one.facts_in_use(other) == other.facts_in_use(one)
    except (struct.error, LookupError, ValueError):
        return False


class _Unordered:
    """An ELF object with each index and each place in a pool replaced by what it stands for.

    No two sections but pools get the same label, so equal facts pair the sections of two objects one to one.
    """

    def __init__(self, data: bytes, merges_variants: bool = False) -> None:
        self._header = data[:24] + data[48:52]
        table = SectionTable.of(data)
        self._sections, self._symbols = table.sections, table.symbols()
        for symbol in self._symbols if merges_variants else ():
            symbol.name = VARIANT.sub("1", symbol.name)
        for section in self._sections if merges_variants else ():
            section.name = VARIANT.sub("1", section.name)
        self._bodies = list(map(table.body, self._sections))
        self._relocations: dict[int, list[tuple[int, ...]]] = {}
        groups = {}
        for index, (section, body) in enumerate(zip(self._sections, self._bodies, strict=True)):
            if section.kind in _OTHER_RELOCATIONS or (section.kind != elf.NO_BITS and len(body) < section.size):
                raise UnreadableObjectError
            if section.kind == elf.RELOCATIONS:
                self._relocations.setdefault(section.info, []).extend(struct.iter_unpack("<QIIq", body))
            elif section.kind == elf.GROUP:
                signature = self._symbols[section.info]
                flags, *members = (word for (word,) in struct.iter_unpack("<I", body))
                name = signature.name or self._sections[signature.home].name
                groups.update(dict.fromkeys([index, *members], (flags, name)))
        self._labels: list[object] = []
        seen: Counter[object] = Counter()
        for index, section in enumerate(self._sections):
            name = section.name if _IN_ORDER.match(section.name) else _SERIAL.sub("", section.name)
            # GCC names a pool after the first function that needs it. The linker makes one of them all.
            is_shared = self._is_pool(index) and name.startswith(".rodata")
            name = ".rodata" if is_shared else name
            is_rewritten = self._is_pool(index) or section.kind in (elf.GROUP, _TAKEN_ADDRESSES) or name == ".eh_frame"
            content = None if is_rewritten else (section.size, self._bodies[index])
            label = (
                name,
                groups.get(index),
                section.kind,
                section.flags,
                section.alignment,
                section.entry_size,
                content,
            )
            seen[label] += not is_shared
            self._labels.append((label, seen[label]))

    def facts(self) -> Counter[object]:
        facts: Counter[object] = Counter(map(self._described, self._symbols))
        in_order = []
        for index, section in enumerate(self._sections):
            if section.kind not in (*_TABLES, elf.GROUP):
                label = self._labels[index]
                linked = self._labels[section.link] if self._sections[section.link].kind not in _TABLES else None
                facts.update((label, fact) for fact in (linked, *self._facts_of(index, section)))
                in_order += [label] if _IN_ORDER.match(section.name) else []
        facts[self._header, *in_order] += 1
        return facts

    def facts_in_use(self, other: _Unordered) -> set[object]:
        """Those of the sections that the other object has too, and of those that are there for their own sake.

        A reference holds its target's label. So if the facts are equal, none of these sections leads to any other.
        """
        referred = {
            self._symbols[symbol].home
            for index, rows in self._relocations.items()
            if self._sections[index].name != ".eh_frame"
            for _, _, symbol, _ in rows
        }
        public = (each for each in self._symbols if each.binding and each.home > 0)
        roots = {each.home for each in public if each.binding == elf.GLOBAL or each.home not in referred}
        shared, facts, in_order, frames = set(other._labels), set[object](), [], []
        homes = set()
        for index, (section, label) in enumerate(zip(self._sections, self._labels, strict=True)):
            if section.kind in (*_TABLES, elf.GROUP) or self._is_pool(index):
                continue
            if section.name == ".eh_frame":
                frames += _frames(self._bodies[index], self._references(index))
            elif _IN_ORDER.match(section.name) or index in roots or label in shared:
                homes.add(index)
                facts.add((label, *self._facts_of(index, section)))
                in_order += [label] if _IN_ORDER.match(section.name) else []
        labels = {self._labels[index] for index in homes}
        # After its common record and its bytes, a function's record has a reference to the function's start.
        facts.update(each for each in frames if each[0] and each[2][2][0] in labels)
        facts.update(self._described(each) for each in self._symbols if each.binding and each.home in homes)
        return facts | {(self._header, *in_order)}

    def _facts_of(self, index: int, section: Section) -> list[object]:
        body = self._bodies[index]
        if self._is_pool(index):
            entries, start = [], 0
            while start < len(body):
                entries.append(self._entry_at(index, start))
                start += len(entries[-1])
            # Strings are padded with empty ones.
            return [entry for entry in entries if entry.strip(b"\0") or not section.flags & _OF_STRINGS]
        if section.kind == _TAKEN_ADDRESSES:
            numbers = re.findall(rb"[\x80-\xff]*[\0-\x7f]", body)
            indices = (sum((byte & 127) << 7 * place for place, byte in enumerate(number)) for number in numbers)
            return [self._described(self._symbols[each]) for each in indices]
        references = self._references(index)
        return [*_frames(body, references)] if section.name == ".eh_frame" else [tuple(references)]

    def _references(self, index: int) -> list[tuple[int, int, object]]:
        rows = self._relocations.get(index, [])
        return [(place, how, self._target(self._symbols[symbol], addend)) for place, how, symbol, addend in rows]

    def _is_pool(self, index: int) -> bool:
        section = self._sections[index]
        is_mergeable = bool(section.flags & elf.MERGEABLE and section.entry_size)
        return is_mergeable and not section.is_compressed and index not in self._relocations

    def _entry_at(self, index: int, offset: int) -> bytes:
        """The rest of the pool's entry from that offset."""
        body, size = self._bodies[index], self._sections[index].entry_size
        if not 0 <= offset < len(body):
            raise UnreadableObjectError
        end = offset - offset % size + size
        while self._sections[index].flags & _OF_STRINGS and body[end - size : end].strip(b"\0"):
            end += size
        return body[offset:end]

    def _place(self, home: int, offset: int) -> object:
        if home <= 0:
            return home, offset
        if not self._is_pool(home):
            return self._labels[home], offset
        within = offset % self._sections[home].entry_size
        return self._labels[home], self._entry_at(home, offset - within), within

    def _described(self, symbol: Symbol) -> object:
        name = symbol.name if symbol.binding or symbol.home <= 0 else _SERIAL.sub("", symbol.name)
        is_section = symbol.kind == _SECTION_SYMBOL
        place = self._labels[symbol.home] if is_section else self._place(symbol.home, symbol.value)
        return name, symbol.binding, symbol.kind, symbol.other, symbol.size, place

    def _target(self, symbol: Symbol, addend: int) -> object:
        """The linker picks a pool's entry by the addend only after a section's own symbol."""
        if symbol.kind == _SECTION_SYMBOL:
            return self._place(symbol.home, symbol.value + addend)
        return self._described(symbol), addend


def _frames(body: bytes, references: list[tuple[int, int, object]]) -> list[tuple[Any, ...]]:
    """The unwinding records, each with its references and the common record that it builds on, less its padding."""
    records: dict[int, tuple[Any, ...]] = {}
    pending = sorted(references, key=lambda reference: -reference[0])
    start = 0
    while start < len(body):
        length, parent = struct.unpack_from("<II", body, start)
        end = start + 4 + length
        own = []
        while pending and pending[-1][0] < end:
            place, how, target = pending.pop()
            own.append((place - start, how, target))
        records[start] = (parent and records[start + 4 - parent], body[start + 8 : end].rstrip(b"\0"), *own)
        start = end
    return list(records.values())
