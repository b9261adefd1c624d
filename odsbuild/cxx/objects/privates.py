"""Reads what an unoptimised object does with its private entities: those with internal linkage, or with none.

Each function and variable must have a section of its own, so that every use of one shows as a relocation.
"""

from __future__ import annotations

import struct

from odsbuild.cxx.objects import elf
from odsbuild.cxx.objects.elf import SectionTable, Symbol
from odsbuild.cxx.text.regex import regex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    class UsesDocument(TypedDict):
        """The uses in one object, by mangled names."""

        # Each private entity, but for a function that is only called and a constant whose value is only read, with
        # whether it can be written.
        identities: dict[str, bool]
        # What it acts on at start-up or exit: functions, private variables, and the guards of other variables.
        start_up: list[str]


_COMPILERS_OWN = regex(
    # Its labels, its code for start-up and exit, the streams' reference count, and the names of functions.
    r"\.L|\.str|.*\.localalias|_GLOBAL__|__cxx_global_|__tcf_|_ZStL8__ioinit|.*__(?:func|(?:PRETTY_)?FUNCTION)__"
    # What a `function_ref` or a `std::function` only calls.
    r"|_ZN4llvm12function_refI.*11callback_fnI|_ZNSt17_Function_handlerI.*9_M_invokeE"
    # A lambda of LLVM's own as a plain function, such as the default argument of `hasNItems`.
    r"|_ZZ?N4llvm.*(?:8__invoke|4_FUN)E"
)
_THREAD_GUARD = "__tls_guard"
# What is in one of these does nothing unless something refers to it.
_PASSIVE = regex(elf.CODE_AND_DATA)
# These only describe other sections. Priorities up to 100 are the compiler's, as for a sanitizer.
_DESCRIBING = regex(r"\.eh_frame|asan_globals|\.(?:init|fini)_array\.0*(?:\d\d?|100)")
# Unnamed types may be numbered through a whole file, so one type can have another name in each piece.
_TYPE_NUMBER = regex(r"3\$_\d|4\$_\d\d|5\$_\d{3}|8\._anon_\d|9\._anon_\d\d|10\._anon_\d{3}")
_GCC_LAMBDA_NUMBER = regex(r"(?<=E)\d+_")
# The relocations of a call. On x86-64 only the opcode tells that, or a load, from the taking of an address. And a
# function needs no relocation to take its own.
_ARM_CALLS, _X86_RELATIVE, _X86_CALL_OPCODES, _X86_ADDRESS_OPCODE = (282, 283), (2, 4), b"\xe8\xe9", 0x8D
_X86_BACKWARD_ADDRESS = regex(rb"(?s)(?<=\x8d[\x05\x0d\x15\x1d\x25\x2d\x35\x3d])...\xff")


def private_uses(table: SectionTable) -> UsesDocument:
    """Code that nothing can reach does not count."""
    walk = _Walk(table)
    return {"identities": walk.identities, "start_up": walk.start_up()}


class _Walk:
    """Follows the references of an object, from all that a program can reach."""

    def __init__(self, table: SectionTable) -> None:
        self.identities: dict[str, bool] = {}
        self._table, self._symbols = table, table.symbols()
        self._privates: dict[int, list[Symbol]] = {}
        for symbol in self._symbols:
            if symbol.kind in elf.ENTITIES and not symbol.binding and not _COMPILERS_OWN.match(symbol.name):
                self._privates.setdefault(symbol.home, []).append(symbol)
        public = {symbol.home for symbol in self._symbols if symbol.binding}
        loaded = {
            index: section
            for index, section in enumerate(table.sections)
            if section.flags & elf.LOADED and not _DESCRIBING.fullmatch(section.name)
        }
        self._unreached = {index for index in loaded.keys() - public if _PASSIVE.fullmatch(loaded[index].name)}
        self._passive = frozenset(self._unreached)
        pending = list(loaded.keys() - self._unreached)
        for index in self._privates.keys() & pending:
            self._note(index)
        while pending:
            pending += self._follow(pending.pop())
        self._arrays = [index for index, section in loaded.items() if section.kind in elf.START_AND_EXIT]

    def _follow(self, index: int) -> list[int]:
        """Note the uses in a section, and return the sections that it is the first to reach."""
        table, reached = self._table, []
        code = table.body(table.sections[index]) if table.sections[index].flags & elf.CODE else b""
        for place, how, number, addend in table.relocations(index):
            symbol = self._symbols[number]
            if (home := symbol.home) not in self._passive:
                continue
            if home in self._unreached:
                self._unreached.remove(home)
                reached.append(home)
            target, is_relative = table.sections[home], bool(code) and how in _X86_RELATIVE
            if not target.flags & elf.CODE:
                if target.is_writable or not is_relative or code[place - 2] == _X86_ADDRESS_OPCODE:
                    self._note(home)
            elif not code:
                # A table of jumps leads into the middle of a function.
                self._note(home, symbol.value + addend)
            elif how not in _ARM_CALLS and not (is_relative and code[place - 1] in _X86_CALL_OPCODES):
                self._note(home)
        for found in _X86_BACKWARD_ADDRESS.finditer(code) if index in self._privates else ():
            self._note(index, found.end() + struct.unpack("<i", found[0])[0])
        return reached

    def _note(self, home: int, start: int | None = None) -> None:
        for symbol in self._privates.get(home, ()):
            if start in (None, symbol.value):
                # What follows a dot only makes the name unique.
                name = _TYPE_NUMBER.sub("3$_0", symbol.name).partition(".")[0] or "unnamed"
                name = _GCC_LAMBDA_NUMBER.sub("_", name) if "Ul" in name else name
                self.identities[name] = self._table.sections[home].is_writable

    def start_up(self) -> list[str]:
        # A thread initialises all of a file's variables at once, when it first uses one.
        names = [_THREAD_GUARD] * (_THREAD_GUARD in self.identities)
        if not self._arrays:
            return names
        names += [name for index in self._arrays for name in self._table.functions_listed_in(index)]
        names += [symbol.name for symbol in self._symbols if symbol.home and symbol.name.startswith("_ZGV")]
        for home, symbols in self._privates.items():
            section = self._table.sections[home]
            # The code that initialises an empty object need not refer to it.
            is_blank = not (any(self._table.body(section)) or self._table.relocations(home))
            if section.is_writable and (is_blank or home not in self._unreached):
                names += [symbol.name for symbol in symbols]
        # A function's variables wait for its first call.
        return sorted({name for name in names if not (_COMPILERS_OWN.match(name) or name.startswith(("_ZZ", "_ZGVZ")))})
