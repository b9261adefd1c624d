"""What an ELF object defines and needs, and what the mangled names of its symbols tell."""

from __future__ import annotations

import re
from collections import Counter

from odsbuild.cxx.objects.elf import ENTITIES, FUNCTION, GLOBAL, SectionTable, Symbol, public_symbols
from odsbuild.cxx.text.regex import regex

_LENGTH = regex(r"[ST]\d?[\dA-Z]?_|L[a-z]\d+E|([1-9]\d*)")
_OUR_FILE = regex(rb"[^\0]*(?:\.odsbuild/|shard\d+\.cpp)")
_PART = regex(r"L?(\d+)")
# A constructor or a destructor has several symbols. Which of them GCC emits depends on the first use that it meets.
VARIANT = regex(r"(?<=[CD])[0-25](?=[EIB])")
# Lambdas and the tool's helpers are numbered in each piece by itself. So are the ones before them in Clang's names.
_NUMBERED = regex(r"\d+\$_\d+|\d+__mlir_ods_local_|\._anon_\d+")
# The symbols of registration, and the compiler's own, such as those of start-up code and the labels of constants.
_DIFFERS_BY_DESIGN = regex(
    r"odsbuild_|_ZN4mlir7Dialect13addOperationsI|\.L|_GLOBAL_|__cxx_global|__tcf_|_Z41__static_initialization|[a-z]+san\."
    r"|.*\.localalias"
)
_UNWINDING = {"_Unwind_Resume", "__cxa_begin_catch", "__clang_call_terminate"}


def undefined_in(table: SectionTable) -> list[str]:
    return sorted(symbol.name for symbol in table.symbols() if symbol.name and not symbol.home)


def spoiled_symbol(joined: bytes, rest: bytes, functions: dict[str, int]) -> str:
    """A phrase for a symbol that is not in the joined object as it would be in the whole file's, if there is one.

    An earlier declaration can make one of the `functions` inline or static, so that only its own piece has it. Another
    file may define an overload, so the definitions are counted. And a join gives each symbol its least visibility.
    """
    symbols = public_symbols(joined)
    strong = [name for name, is_defined, is_strong, _ in symbols if is_defined and is_strong]
    needed = {short_name(name) for name, is_defined, _, _ in symbols if not is_defined}
    for function in sorted(needed & functions.keys()):
        scope = function.partition(":")[0]
        overloads = {VARIANT.sub("", name) for name in strong if scope in name and short_name(name) == function}
        if len(overloads) < functions[function]:
            return f"'{function.lstrip(':')}' is defined only for the piece that holds it"
    wanted = {name: visibility for name, is_defined, _, visibility in public_symbols(rest) if is_defined}
    hidden = (name for name, _, _, visibility in symbols if visibility and wanted.get(name, visibility) != visibility)
    return next((f"the pieces differ on the visibility of {name[:200]}" for name in hidden), "")


def short_name(symbol: str) -> str:
    """A function's name after its innermost class or namespace, as in `Op::build`, `Op::Op` and `::operator`."""
    if not symbol.startswith("_Z"):
        return f"::{symbol}"
    parts, rest = [""], symbol[2:].lstrip("NKVRO")
    while found := _PART.match(rest):
        end = found.end() + int(found[1])
        parts, rest = [parts[-1], rest[found.end() : end]], rest[end:] if symbol[2] == "N" else ""
    parts += ["operator"] if rest[:1].islower() else parts[-1:] if rest.startswith(("C", "D")) else []
    return "::".join(parts[-2:])


def differences(joined: bytes, plain: bytes, pieces: list[bytes], whole: bytes) -> list[str]:
    """Lines that name the symbols in which a split file differs from the plain compiler's object.

    An optimiser inlines what it can see, which differs. So the `pieces` and the `whole` file are compiled without one.
    Each call then shows in a function that is defined or needed, and one that went to another overload is found.
    A template that went to another specialisation may show only inside one function, so their bytes are compared too.
    """
    from odsbuild.cxx.objects.linking import OWN_PREFIX
    from odsbuild.cxx.objects.privates import private_uses

    tables = list(map(SectionTable.of, pieces))
    ours = _strong_symbols(joined) | _other_symbols(tables)
    theirs = _strong_symbols(plain) | _other_symbols([SectionTable.of(whole)])
    # The whole file has one of each, and the same name can stand for nothing else in another file.
    uses = list(map(private_uses, tables))
    copies = Counter(name for each in uses for name in {*each["identities"], *each["start_up"]} if not runs_once(name))
    ours |= {f"{name} (in {count} pieces)" for name, count in copies.items() if count > 1}
    ours |= {f"{OWN_PREFIX}* (not this object's own)"} if OWN_PREFIX.encode() in joined else set()
    late = {name for each in uses[1:] for name in each["start_up"] if not runs_once(name)}
    ours |= {f"{name} (starts after the file's own variables)" for name in late}
    bodies = _bodies(SectionTable.of(whole))
    ours |= {
        f"{name} (with other code or constants)"
        for table in tables
        for name, body in _bodies(table).items()
        if name in bodies and not body.agrees_with(bodies[name])
    }
    sides = {"split": ours - theirs, "whole": theirs - ours}
    return [f"only when {side}: {line}" for side, lines in sides.items() for line in sorted(lines)]


class _Body:
    """The bytes of a function or a variable, and the place, the type and the target of each of its references."""

    def __init__(self, content: bytes, references: list[tuple[int, int, str]], unwinds: bool) -> None:
        self._content, self._unwinds = content, unwinds
        self._layout = (len(content), [row[:2] for row in references])
        self._targets = [target for _, _, target in references if target]
        self._kinds = Counter(how for _, how, _ in references)

    def agrees_with(self, other: _Body) -> bool:
        """Where a compiler sees a definition, it may address that more directly, and know that it throws nothing."""
        if self._layout == other._layout:
            return (self._content, self._targets) == (other._content, other._targets)
        if self._unwinds or other._unwinds:
            return True
        return self._targets == other._targets and self._kinds != other._kinds


def _bodies(table: SectionTable) -> dict[str, _Body]:
    """Code that names a shard or a part holds the line there too, and is left out."""
    symbols, sections = table.symbols(), list(map(table.body, table.sections))
    starts = {(each.home, each.value): each.name for each in symbols if each.kind == FUNCTION}

    def name_at(target: Symbol, addend: int) -> str:
        """A private function is referred to by its section."""
        return target.name or starts.get((target.home, addend)) or starts.get((target.home, addend + 4), "")

    bodies = {}
    for each in symbols:
        if each.home > 0 and each.kind in ENTITIES and each.name.startswith("_Z") and _is_comparable(each.name):
            rows = table.relocations(each.home)
            # A relative reference on x86-64 points four bytes short.
            targets = ((symbols[number], addend + gap) for _, _, number, addend in rows for gap in (0, 4))
            if not any(to.home > 0 and _OUR_FILE.match(sections[to.home], to.value + at) for to, at in targets):
                names = [name_at(symbols[number], addend) for _, _, number, addend in rows]
                named = [VARIANT.sub("1", name) * (name[:1] != "." and _is_comparable(name)) for name in names]
                references = [(row[0], row[1], name) for row, name in zip(rows, named, strict=True)]
                content = sections[each.home][each.value : each.value + each.size]
                bodies[each.name] = _Body(content, references, not _UNWINDING.isdisjoint(names))
    return bodies


def _is_comparable(name: str) -> bool:
    return not (_NUMBERED.search(name) or _DIFFERS_BY_DESIGN.match(name))


def _strong_symbols(content: bytes) -> set[str]:
    strong = (each for each in SectionTable.of(content).symbols() if each.binding == GLOBAL and each.home)
    return {f"{each.name} (type {each.kind}, visibility {each.other & 3})" for each in strong}


def _other_symbols(tables: list[SectionTable]) -> set[str]:
    """The functions and variables that they hold or need. Unused code may add constants, so those are left out."""
    groups = {name: "undefined" for table in tables for name in undefined_in(table)}
    for table in tables:
        for each in table.symbols():
            is_variable = each.home > 0 and table.sections[each.home].is_writable and each.name.startswith("_Z")
            if each.home and (each.kind == FUNCTION or is_variable):
                groups[each.name] = "shared" if each.binding else "private"
            elif each.home:
                groups.pop(each.name, None)
    return {f"{VARIANT.sub('1', name)} ({group})" for name, group in groups.items() if _is_comparable(name)}


def names_in(symbol: str) -> list[str]:
    """The identifiers in a symbol, as far as they can be told without the whole grammar."""
    names, position = [], 0
    while symbol.startswith("_Z") and (found := _LENGTH.search(symbol, position)):
        position = found.end() + int(found[1] or 0)
        names.append(symbol[found.end() : position])
    return list(filter(None, names)) or [symbol]


def runs_once(symbol: str) -> bool:
    """Whether it is the guard of an inline variable. A template's instance is left out, as it has no fixed turn."""
    spelled = "B?".join(f"{len(name)}{re.escape(name)}" for name in names_in(symbol))
    return "_GLOBAL__N" not in symbol and re.fullmatch(f"_ZGVN?{spelled}E?", symbol) is not None


def is_private(symbol: str) -> bool:
    """Whether only the object that uses this symbol could have defined it."""
    if "12_GLOBAL__N_1" in symbol or symbol.startswith("_ZL"):
        return True
    position = 3 if symbol.startswith("_ZN") else len(symbol)
    while length := re.match(r"\d+", symbol[position:]):
        position += length.end() + int(length[0])
    return re.match(r"L\d", symbol[position:]) is not None


def pattern_for(name: str, namespace: str, may_be_exported: bool) -> str:
    """A regular expression for the symbols of a static function, in the innermost namespace of that name."""
    own = f"L{'?' * may_be_exported}{len(name)}{name}"
    return f"_ZN.*?{len(namespace)}{namespace}{own}" if namespace else f"_Z{own}"
