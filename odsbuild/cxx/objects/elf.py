"""The table of sections in a 64-bit little-endian ELF object."""

from __future__ import annotations

import struct

MAGIC = b"\x7fELF\x02\x01"
# In place of a section's index, this says that the index is too large and stands elsewhere.
WIDE_INDEX = 0xFFFF


class SectionTable:
    """Each section is its name's offset in `titles`, its type, flags, offset, size, link, info and entry size."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._start: int
        self._start, count, names_index = struct.unpack_from("<Q12xHH", data, 0x28)
        # With very many sections, the first one's entry holds these two numbers.
        wide_count, wide_index = struct.unpack_from("<QI", data, self._start + 32)
        entries = data[self._start : self._start + (count or wide_count) * 64]
        self.sections: list[tuple[int, ...]] = list(struct.iter_unpack("<IIQ8xQQII8xQ", entries))
        self.titles = self.body(wide_index if names_index == WIDE_INDEX else names_index).decode("latin-1")

    def body(self, index: int) -> bytes:
        start, size = self.sections[index][3:5]
        return self._data[start : start + size]

    def title_of(self, index: int) -> str:
        return name_at(self.titles, self.sections[index][0])

    def size_field_of(self, index: int) -> int:
        return self._start + index * 64 + 32


def name_at(strings: str, offset: int) -> str:
    return strings[offset : strings.index("\0", offset)]
