"""What an ELF object defines and needs: the check on the pieces that no reading of their text can replace."""

from __future__ import annotations

import re
import struct

from odsbuild.cxx.objects.elf import MAGIC, WIDE_INDEX, SectionTable, name_at

# How the names of the functions start through which the rest registers the ops.
REGISTRAR_PREFIX = "odsbuild_add_"

_SYMBOLS, _INITIALISERS, _FINALISERS, _WIDE_INDICES = 2, 14, 15, 18
_WRITABLE, _IN_GROUP = 0x1, 0x200
_OBJECT, _FUNCTION, _THREAD_LOCAL = 1, 2, 6
_LOCAL, _GLOBAL = 0, 1
_FIRST_RESERVED_INDEX = 0xFF00
# The standard streams' reference count, which is made to be in every object.
_STREAM_INITIALISER = "_ZStL8__ioinit"
# The run-time type information of a class in an anonymous namespace.
_PRIVATE_TYPE = re.compile(r"_ZTIN\w*?12_GLOBAL__N_1")
# Clang may number the lambdas through a whole file, so one lambda can have another name in each piece.
_LAMBDA_NUMBER = re.compile(r"3\$_\d|4\$_\d\d|5\$_\d{3}")
# Priorities up to 100 are the compiler's, as for a sanitizer.
_COMPILERS_OWN = re.compile(r"\.(?:init|fini)_array\.0*(?:\d\d?|100)")


class UnreadableObjectError(Exception):
    """It is not a 64-bit little-endian ELF object."""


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
        if not data.startswith(MAGIC):
            raise UnreadableObjectError
        try:
            self._read(data)
        except (struct.error, IndexError, ValueError):
            raise UnreadableObjectError from None

    @property
    def runs_own_initialiser(self) -> bool:
        """Whether it runs code at start-up or exit, other than for variables that the whole program shares."""
        return self._has_initialisers and not any(name.startswith("_ZGVN") for name in self.weak)

    def _read(self, data: bytes) -> None:
        table = SectionTable(data)
        sections, titles, body = table.sections, table.titles, table.body
        by_kind = {section[1]: index for index, section in enumerate(sections)}
        if _SYMBOLS not in by_kind:
            return
        names = body(sections[by_kind[_SYMBOLS]][5]).decode("latin-1")
        wide = body(by_kind[_WIDE_INDICES]) if _WIDE_INDICES in by_kind else b""
        for number, (offset, info, other, home) in enumerate(struct.iter_unpack("<IBBH16x", body(by_kind[_SYMBOLS]))):
            binding, kind = info >> 4, info & 15
            if not offset:
                continue
            name = name_at(names, offset)
            if not home:
                self.undefined.add(name)
            elif binding == _GLOBAL:
                self.strong[name] = (kind, other & 3)
            elif binding != _LOCAL:
                self.weak.add(name)
            elif kind == _FUNCTION:
                self.local_functions.add(name)
            elif kind in (_OBJECT, _THREAD_LOCAL) and not _FIRST_RESERVED_INDEX <= home < WIDE_INDEX:
                title, _, flags, *_ = sections[
                    struct.unpack_from("<I", wide, number * 4)[0] if home == WIDE_INDEX else home
                ]
                is_writable = flags & _WRITABLE and not titles.startswith(".data.rel.ro", title)
                if (is_writable and name.startswith("_Z")) or _PRIVATE_TYPE.match(name):
                    self.state.append(_LAMBDA_NUMBER.sub("3$_0", name.partition(".")[0]))
        if _STREAM_INITIALISER in self.state:
            self.state.remove(_STREAM_INITIALISER)
        else:
            self._has_initialisers = any(
                not flags & _IN_GROUP and not _COMPILERS_OWN.fullmatch(name_at(titles, title))
                for title, kind, flags, *_ in sections
                if kind in (_INITIALISERS, _FINALISERS)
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
