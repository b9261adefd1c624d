"""Joins objects with a linker's `-r`, and mends what gold leaves behind."""

from __future__ import annotations

import os
import struct
import sys

from odsbuild.cxx.objects.elf import RELOCATIONS, SectionTable
from odsbuild.support.files import read_bytes, remove
from odsbuild.support.process import find_program, run

# Whether the objects that this system's compilers make by default can be joined.
JOINS_NATIVE_OBJECTS = sys.platform != "darwin"

# The quickest first. On a large file, GNU ld takes longer than a shard's compile.
_LINKERS = ("ld.lld", "ld.gold", "ld")
_RELOCATION = struct.Struct("<QI12x")  # its place and its type


class JoinError(Exception):
    """No linker could join the objects. The argument is what the last one said."""


def join_objects(compiler: str, objects: list[str], scratch: str) -> bytes:
    """The joined object, made at the path `scratch` by a linker that goes with the compiler. Raises JoinError."""
    compiler = find_program(compiler) or ""
    beside = os.path.dirname(os.path.realpath(compiler))
    # A cross compiler's tools have its prefix.
    prefix = os.path.basename(compiler).partition("g++")[0] if "-g++" in compiler else ""
    said = "no linker was found"
    for name in _LINKERS:
        if linker := find_program(os.path.join(beside, prefix + name)) or find_program(prefix + name):
            finished = run([linker, "-r", "-o", scratch, *objects])
            content = read_bytes(scratch)
            remove(scratch)
            if content and not finished.status and not finished.stderr:
                content = _mended(content) if name == "ld.gold" else content
                if content:
                    return content
            said = finished.stderr.decode(errors="replace").strip().partition("\n")[0] or f"{name} failed"
    raise JoinError(said)


def _mended(content: bytes) -> bytes | None:
    """Gold drops the second copy of an inline function, and keeps what describes it. None if that cannot be mended."""
    table = SectionTable.of(content)
    data = bytearray(content)
    # Up to DWARF 4, the zeros that are left of such an address end a list.
    if any(section.name == ".debug_ranges" for section in table.sections):
        return None
    for section in table.sections:
        if section.kind == RELOCATIONS and (frames := table.sections[section.info]).name == ".eh_frame":
            start, size = section.start, section.size
            rows = [content[at : at + _RELOCATION.size] for at in range(start, start + size, _RELOCATION.size)]
            places = {place for place, is_live in map(_RELOCATION.unpack, rows) if is_live}
            blanked = _blank_dead_frames(data, frames.start, frames.size, places)
            kept = b"".join(row for row in rows if _RELOCATION.unpack(row)[0] not in blanked)
            data[start : start + len(kept)] = kept
            struct.pack_into("<Q", data, section.size_place, len(kept))
    return bytes(data)


def _blank_dead_frames(data: bytearray, start: int, size: int, relocated: set[int]) -> set[int]:
    """Make each unwinding record that has no function part of the one before it, as padding. Returns its places.

    Given such a record, GNU ld makes no index of them, and then no exception can be caught.
    """
    blanked: set[int] = set()
    place = previous = 0
    while place + 8 <= size:
        length, parent = struct.unpack_from("<II", data, start + place)
        end = place + 4 + length
        if length and parent and place + 8 not in relocated:
            data[start + place : start + end] = bytes(end - place)
            struct.pack_into("<I", data, start + previous, end - previous - 4)
            blanked.update(range(place, end))
        else:
            previous = place
        place = end
    return blanked
