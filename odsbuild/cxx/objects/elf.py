"""The sections and symbols of a 64-bit little-endian ELF object."""

from __future__ import annotations

import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_MAGIC = b"\x7fELF\x02\x01"
FORMAT = "64-bit ELF"
# The kinds of section.
BITS, SYMBOLS, STRINGS, RELOCATIONS, NOTE, NO_BITS, GROUP, WIDE_INDICES = 1, 2, 3, 4, 7, 8, 17, 18
START_AND_EXIT = (14, 15, 16)
# Their flags.
_WRITABLE, LOADED, CODE, MERGEABLE, FOLLOWS_LINK, IN_GROUP, _COMPRESSED = 0x1, 0x2, 0x4, 0x10, 0x80, 0x200, 0x800
# A pattern for the names of the ordinary ones.
CODE_AND_DATA = r"\.(?:l?text|l?rodata|[lt]?data|[lt]?bss)(?:\..*)?"
# The kinds of symbol: a function, and any function or variable.
FUNCTION, ENTITIES = 2, (1, 2, 6, 10)
GLOBAL = 1  # the binding of a strong symbol
_ENCODED = (".gnu.lto_", ".llvm.lto", ".llvmbc", ".zdebug")
_FIRST_RESERVED_INDEX = 0xFF00
# In place of a section's index, this says that the index is too large and stands elsewhere.
_WIDE_INDEX = 0xFFFF


class UnreadableObjectError(ValueError):
    """The object is in a format that is not read here."""


class Section:
    """One entry of the table of sections, which stands at `place` in the file."""

    def __init__(self, place: int, fields: tuple[int, ...]) -> None:
        self.name = ""
        self.size_place = place + 32
        self.name_offset, self.kind, self.flags, self.start, self.size = fields[:5]
        self.link, self.info, self.alignment, self.entry_size = fields[5:]
        self.is_compressed = bool(self.flags & _COMPRESSED)

    @property
    def is_writable(self) -> bool:
        return bool(self.flags & _WRITABLE) and not self.name.startswith(".data.rel.ro")


class Symbol:
    """One entry of the table of symbols. `home` is its section's index: 0 if undefined, and negative if reserved."""

    def __init__(self, name: str, info: int, other: int, home: int, value: int, size: int) -> None:
        self.name, self.other, self.home, self.value, self.size = name, other, home, value, size
        self.binding, self.kind = divmod(info, 16)


class SectionTable:
    """The object whose bytes `read` gives by start and size. Raises ValueError, IndexError or struct.error."""

    def __init__(self, read: Callable[[int, int], bytes]) -> None:
        self.read = read
        start, entries, names = _read_table(read)
        rows = struct.iter_unpack("<IIQ8xQQIIQQ", entries)
        self.sections = [Section(start + index * 64, fields) for index, fields in enumerate(rows)]
        for section in self.sections:
            section.name = _name_at(names, section.name_offset)
        self._relocations = {section.info: section for section in self.sections if section.kind == RELOCATIONS}
        self._symbols: list[Symbol] = []

    @staticmethod
    def of(data: bytes) -> SectionTable:
        return SectionTable(lambda start, size: data[start : start + size])

    def body(self, section: Section) -> bytes:
        return b"" if section.kind == NO_BITS else self.read(section.start, section.size)

    def relocations(self, index: int) -> list[tuple[int, int, int, int]]:
        """The place, the type, the symbol's number and the addend of each in that section."""
        rows = self._relocations.get(index)
        return list(struct.iter_unpack("<QIIq", self.body(rows))) if rows else []

    def functions_listed_in(self, index: int) -> list[str]:
        """Those whose addresses that section holds, in order."""
        symbols = self.symbols()
        names = {(each.home, each.value): each.name for each in symbols if each.kind == FUNCTION}
        targets = [(symbols[number], addend) for _, _, number, addend in sorted(self.relocations(index))]
        return [names.get((symbol.home, symbol.value + addend), symbol.name) for symbol, addend in targets]

    def symbols(self) -> list[Symbol]:
        self._symbols = self._symbols or self._read_symbols()
        return self._symbols

    def _read_symbols(self) -> list[Symbol]:
        by_kind = {section.kind: section for section in self.sections}
        if SYMBOLS not in by_kind:
            return []
        names = self.body(self.sections[by_kind[SYMBOLS].link]).decode("latin-1")
        wide = self.body(by_kind[WIDE_INDICES]) if WIDE_INDICES in by_kind else b""
        symbols: list[Symbol] = []
        for offset, info, other, home, value, size in struct.iter_unpack("<IBBHQQ", self.body(by_kind[SYMBOLS])):
            if home >= _FIRST_RESERVED_INDEX:
                home = struct.unpack_from("<I", wide, len(symbols) * 4)[0] if home == _WIDE_INDEX else -home
            symbols.append(Symbol(_name_at(names, offset), info, other, home, value, size))
        return symbols


def has_encoded_section(read: Callable[[int, int], bytes]) -> bool:
    """Whether a section is compressed, or holds a compiler's intermediate code. There may be 100,000 to look at."""
    _, entries, names = _read_table(read)
    return any(byte << 8 & _COMPRESSED for byte in set(entries[9::64])) or any(name in names for name in _ENCODED)


def may_have_section(data: bytes, kinds: tuple[int, ...], names: tuple[str, ...]) -> bool:
    """Whether one may be of those kinds, or have such a text in its name. That is quicker than to read them all."""
    _, entries, text = _read_table(lambda start, size: data[start : start + size])
    return not set(entries[4::64]).isdisjoint(kinds) or any(name in text for name in names)


def public_symbols(data: bytes) -> list[tuple[str, bool, bool, int]]:
    """The name of each, whether it is defined, whether it is strong, and its visibility. No other section is read."""
    _, entries, _ = _read_table(lambda start, size: data[start : start + size])
    start, size, link, first = struct.unpack_from("<24xQQII", entries, entries[4::64].index(SYMBOLS) * 64)
    text_start, text_size = struct.unpack_from("<24xQQ", entries, link * 64)
    names = data[text_start : text_start + text_size].decode("latin-1")
    rows = struct.iter_unpack("<IBBH16x", data[start + first * 24 : start + size])
    return [(_name_at(names, name), home != 0, info >> 4 == GLOBAL, other & 3) for name, info, other, home in rows]


def _read_table(read: Callable[[int, int], bytes]) -> tuple[int, bytes, str]:
    """Where the table of sections starts, its entries, and the text that holds their names."""
    if read(0, len(_MAGIC)) != _MAGIC:
        raise UnreadableObjectError
    start, count, names_index = struct.unpack("<Q12xHH", read(0x28, 24))
    # With very many sections, the first one's entry holds these two numbers.
    wide_count, wide_index = struct.unpack("<QI", read(start + 32, 12))
    entries = read(start, (count or wide_count) * 64)
    place = struct.unpack_from("<24xQQ", entries, (wide_index if names_index == _WIDE_INDEX else names_index) * 64)
    return start, entries, read(*place).decode("latin-1")


def _name_at(strings: str, offset: int) -> str:
    return strings[offset : strings.index("\0", offset)]
