"""What an ELF object defines and needs: the check on the pieces that no reading of their text can replace."""

from __future__ import annotations

import re
import struct

from odsbuild.cxx.objects.elf import FINALISERS, INITIALISERS, SectionTable, UnreadableObjectError

__all__ = ["REGISTRAR_PREFIX", "ObjectSymbols", "UnreadableObjectError", "is_private", "pattern_for"]

# How the names of the functions start through which the rest registers the ops.
REGISTRAR_PREFIX = "odsbuild_add_"

_WRITABLE, _IN_GROUP = 0x1, 0x200
_OBJECT, _FUNCTION, _THREAD_LOCAL = 1, 2, 6
_LOCAL, _GLOBAL = 0, 1
# The standard streams' reference count, which is made to be in every object.
_STREAM_INITIALISER = "_ZStL8__ioinit"
# The run-time type information of a class in an anonymous namespace.
_PRIVATE_TYPE = re.compile(r"_ZTIN\w*?12_GLOBAL__N_1")
# Clang may number the lambdas through a whole file, so one lambda can have another name in each piece.
_LAMBDA_NUMBER = re.compile(r"3\$_\d|4\$_\d\d|5\$_\d{3}")
# Priorities up to 100 are the compiler's, as for a sanitizer.
_COMPILERS_OWN = re.compile(r"\.(?:init|fini)_array\.0*(?:\d\d?|100)")


class ObjectSymbols:
    """The symbols of one object, by their mangled names. Raises UnreadableObjectError."""

    def __init__(self, data: bytes) -> None:
        self.undefined: set[str] = set()
        # Those that no other object may define too, each with its type and visibility.
        self.strong: dict[str, tuple[int, int]] = {}
        self.weak: set[str] = set()
        self.local_functions: set[str] = set()
        # What is private to the object and must exist once: variables that can be written, and types' identities.
        self.state: list[str] = []
        self._has_initialisers = False
        try:
            self._read(data)
        except (struct.error, IndexError, ValueError):
            raise UnreadableObjectError from None

    @property
    def runs_own_initialiser(self) -> bool:
        """Whether it runs code at start-up or exit, other than for variables that the whole program shares."""
        return self._has_initialisers and not any(name.startswith("_ZGVN") for name in self.weak)

    def _read(self, data: bytes) -> None:
        table = SectionTable.of(data)
        for symbol in table.symbols():
            if not (name := symbol.name):
                continue
            if not symbol.home:
                self.undefined.add(name)
            elif symbol.binding == _GLOBAL:
                self.strong[name] = (symbol.kind, symbol.other & 3)
            elif symbol.binding != _LOCAL:
                self.weak.add(name)
            elif symbol.kind == _FUNCTION:
                self.local_functions.add(name)
            elif symbol.kind in (_OBJECT, _THREAD_LOCAL) and symbol.home > 0:
                home = table.sections[symbol.home]
                is_writable = home.flags & _WRITABLE and not home.name.startswith(".data.rel.ro")
                if (is_writable and name.startswith("_Z")) or _PRIVATE_TYPE.match(name):
                    self.state.append(_LAMBDA_NUMBER.sub("3$_0", name.partition(".")[0]))
        if _STREAM_INITIALISER in self.state:
            self.state.remove(_STREAM_INITIALISER)
        else:
            self._has_initialisers = any(
                not section.flags & _IN_GROUP and not _COMPILERS_OWN.fullmatch(section.name)
                for section in table.sections
                if section.kind in (INITIALISERS, FINALISERS)
            )


def is_private(symbol: str) -> bool:
    """Whether only the object that uses this symbol could have defined it."""
    if "12_GLOBAL__N_1" in symbol or symbol.startswith("_ZL"):
        return True
    position = 3 if symbol.startswith("_ZN") else len(symbol)
    while length := re.match(r"\d+", symbol[position:]):
        position += length.end() + int(length[0])
    return re.match(r"L\d", symbol[position:]) is not None


def pattern_for(name: str, scope: str, is_internal: bool, is_gcc: bool) -> str:
    """A regular expression for the symbols of a function or variable, in the class or namespace called `scope`."""
    if name == "operator":
        own = "[a-z][a-zA-Z]"
    else:
        # GCC makes an external function of a static one that is never defined.
        linkage = ("L?" if is_gcc else "L") * is_internal
        own = "[CD][0-3]" if name == scope else f"{linkage}{len(name)}{name}"
    return f"_ZN.*?{len(scope)}{scope}(?:I.*E)?{own}" if scope else f"_Z{own}"
