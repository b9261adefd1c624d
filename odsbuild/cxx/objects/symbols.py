"""What an ELF object defines and needs: the check on the pieces that no reading of their text can replace."""

from __future__ import annotations

import re
import struct

from odsbuild.cxx.objects.elf import FINALISERS, INITIALISERS, SectionTable, UnreadableObjectError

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
# Lambdas and the tool's helpers are numbered in each piece by itself. So are the ones before them in Clang's names.
_NUMBERED = re.compile(r"\d+\$_\d+|\d+__mlir_ods_local_|\._anon_\d+")
# The symbols of registration, and the compiler's own, such as those of start-up code and the labels of constants.
_DIFFERS_BY_DESIGN = re.compile(
    rf"{REGISTRAR_PREFIX}|_ZN4mlir7Dialect13addOperationsI"
    r"|\.L|_GLOBAL_|__cxx_global|_Z41__static_initialization|[a-z]+san\."
)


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

    def described(self, is_unoptimised: bool) -> set[str]:
        """A line for each symbol that splitting the source file must leave as it is.

        An optimiser inlines what it can see, which differs. Without one, each call shows in a function that is defined
        or needed, so a call that went to another overload is found.
        """
        lines = {f"{name} (type {kind}, visibility {seen})" for name, (kind, seen) in self.strong.items()}
        state = [name for name in self.state if not _NUMBERED.search(name)]
        if is_unoptimised:
            for group, names in {"weak": self.weak, "undefined": self.undefined, "local": self.local_functions}.items():
                comparable = (name for name in names if not (_NUMBERED.search(name) or _DIFFERS_BY_DESIGN.match(name)))
                lines.update(f"{name} ({group})" for name in comparable)
            lines.update(f"{name} (private variable)" for name in state)
        return lines | {f"{name} (private variable, more than once)" for name in state if state.count(name) > 1}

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


def differences(joined: bytes, plain: bytes, is_unoptimised: bool) -> list[str]:
    """Lines that name the symbols in which a split file's object differs from the whole one's."""
    try:
        ours, theirs = (ObjectSymbols(content).described(is_unoptimised) for content in (joined, plain))
    except UnreadableObjectError:
        return ["an object cannot be read"]
    sides = {"split": ours - theirs, "whole": theirs - ours}
    return [f"only when {side}: {line}" for side, lines in sides.items() for line in sorted(lines)]


def is_private(symbol: str) -> bool:
    """Whether only the object that uses this symbol could have defined it."""
    if "12_GLOBAL__N_1" in symbol or symbol.startswith("_ZL"):
        return True
    position = 3 if symbol.startswith("_ZN") else len(symbol)
    while length := re.match(r"\d+", symbol[position:]):
        position += length.end() + int(length[0])
    return re.match(r"L\d", symbol[position:]) is not None


def pattern_for(name: str, scope: str, is_internal: bool, may_be_exported: bool) -> str:
    """A regular expression for the symbols of a function or variable, in the class or namespace called `scope`."""
    linkage = ("L?" if may_be_exported else "L") * is_internal
    own = "[a-z][a-zA-Z]" if name == "operator" else "[CD][0-3]" if name == scope else f"{linkage}{len(name)}{name}"
    return f"_ZN.*?{len(scope)}{scope}(?:I.*E)?{own}" if scope else f"_Z{own}"
