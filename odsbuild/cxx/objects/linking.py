"""Joins objects with a linker's `-r`, if that is known to keep all that they hold, and checks the result."""

from __future__ import annotations

import os
import struct
import sys

from odsbuild.cxx.objects import elf
from odsbuild.cxx.objects.elf import RELOCATIONS, SectionTable
from odsbuild.cxx.text.regex import regex
from odsbuild.support.files import read_bytes, remove
from odsbuild.support.hashing import digest
from odsbuild.support.process import find_program, run

# Whether the objects that this system's compilers make by default can be joined.
JOINS_NATIVE_OBJECTS = sys.platform != "darwin"
# How the names start by which pieces call one another. The join makes them its object's own, in place of the zeros.
OWN_PREFIX = f"odsbuild_{'0' * 16}_"

# The quickest first. On a large file, GNU ld takes longer than a shard's compile.
_LINKERS = ("ld.lld", "ld.gold", "ld")
_RELOCATION = struct.Struct("<QI12x")  # its place and its type
# The kinds of section that hold no number which a join changes, or that linkers know how to rewrite.
_KNOWN_KINDS = {
    *(0, elf.BITS, elf.SYMBOLS, elf.STRINGS, RELOCATIONS, elf.NOTE, elf.NO_BITS, elf.GROUP, elf.WIDE_INDICES),
    # Unwinding on x86-64, which is the first of a processor's own kinds, and attributes, which are the third.
    *(*elf.START_AND_EXIT, 0x70000001, 0x70000003),
}
# The loaded sections whose order means nothing, or is checked. A program may walk any other.
_USUAL_NAME = regex(
    rf"{elf.CODE_AND_DATA}|\.(?:gcc_except_table|eh_frame|note|init_array|fini_array)(?:\..*)?|asan_globals"
)
# A zero in place of a dropped section's address ends a list in these, or leads to another file's macros.
_MINDS_ZEROS = (".debug_ranges", ".debug_loc", ".debug_macro")


class JoinError(Exception):
    """No linker could join the objects. The argument is what the last one said."""


def unjoinable_section(table: SectionTable, is_first: bool) -> str:
    """The name of a section that a join is not known to keep right, if the object has one."""
    for section in table.sections:
        has_order = section.flags & elf.LOADED and not is_first
        is_tied = section.flags & elf.FOLLOWS_LINK or has_order
        if section.kind not in _KNOWN_KINDS or (is_tied and not _USUAL_NAME.fullmatch(section.name)):
            return section.name
    return ""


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
            said = finished.stderr.decode(errors="replace").strip().partition("\n")[0] or f"{name} failed"
            if content and not finished.status and not finished.stderr:
                if not (spoiled := _spoiled_section(content, read_bytes(objects[0]) or b"", name == "ld.gold")):
                    return _with_own_names(_mended(content) if name == "ld.gold" else content)
                said = f"{name} does not keep {spoiled} right"
    raise JoinError(said)


def _spoiled_section(joined: bytes, first: bytes, is_of_gold: bool) -> str:
    """The name of a section that has lost its meaning, if there is one. Start-up must begin as the `first` object's."""
    if not elf.may_have_section(joined, elf.START_AND_EXIT, (".debug_", "asan_globals")):
        return ""
    table = SectionTable.of(joined)
    for index, section in enumerate(table.sections):
        if section.name == "asan_globals" and (is_of_gold or (section.flags & elf.FOLLOWS_LINK and not section.link)):
            return section.name
        if section.name in _MINDS_ZEROS:
            body, dead = table.body(section), [place for place, how, _, _ in table.relocations(index) if not how]
            # Gold leaves no trace of what it drops.
            if is_of_gold or any(section.is_compressed or not any(body[place : place + 4]) for place in dead):
                return section.name
    ours = _start_up_of(table)
    wanted = _start_up_of(SectionTable.of(first)) if ours else {}
    return next((name for name, listed in wanted.items() if ours.get(name, [])[: len(listed)] != listed), "")


def _start_up_of(table: SectionTable) -> dict[str, list[str]]:
    listed: dict[str, list[str]] = {}
    for index, section in enumerate(table.sections):
        if section.kind in elf.START_AND_EXIT:
            listed.setdefault(section.name, []).extend(table.functions_listed_in(index))
    return listed


def _with_own_names(content: bytes) -> bytes:
    """The same text can mean other ops in another object, as under a macro for their namespace."""
    return content.replace(OWN_PREFIX.encode(), f"odsbuild_{digest(content)[:16]}_".encode())


def _mended(content: bytes) -> bytes:
    """Gold drops the second copy of an inline function, and keeps its unwinding record."""
    table = SectionTable.of(content)
    data = bytearray(content)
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
