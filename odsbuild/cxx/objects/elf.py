"""The sections and symbols of a 64-bit little-endian ELF object."""

from __future__ import annotations

import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_MAGIC = b"\x7fELF\x02\x01"
FORMAT = "64-bit ELF"
# The kinds of section.
SYMBOLS, STRINGS, RELOCATIONS, NO_BITS, INITIALISERS, FINALISERS, GROUP, WIDE_INDICES = 2, 3, 4, 8, 14, 15, 17, 18
_COMPRESSED = 0x800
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

    @staticmethod
    def of(data: bytes) -> SectionTable:
        return SectionTable(lambda start, size: data[start : start + size])

    def body(self, section: Section) -> bytes:
        return b"" if section.kind == NO_BITS else self.read(section.start, section.size)

    def symbols(self) -> list[Symbol]:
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
