"""What the directives in one file's text tell, over every branch: the files that it asks for, and how it is guarded."""

from __future__ import annotations

import os
import re

from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.words import words
from odsbuild.support.hashing import digest

# A file takes these in as text, wherever it needs them.
FRAGMENT_SUFFIXES = (".inc", ".def")
# In masked code: its keyword, and the rest of its line.
DIRECTIVE = regex(r"#[ \t]*+(\w*+)([^\n]*+)")
# A pragma, however it is spelled, that asks Clang for a warning about a macro.
MARKS_MACRO = regex(rb"ragma[^\n]{0,80}?clang +(?:deprecated|final|restrict)")
# A backslash that joins two lines.
SPLICE = regex(rb"\\[ \t\r]*\n")

_NAME = rb'(?:"([^"\n]+)"|<([^>\n]+)>|([A-Za-z_]\w*))'
_GAP = rb"(?>(?:[ \t]++|/\*[^\n]{0,200}?\*/)*)"
_INCLUDE = regex(rb"#" + _GAP + rb"(?:(include_next|include|import)\b" + _GAP + _NAME + rb"|(embed)\b)")
_HAS_FILE = regex(
    rb"__has_(?:include(?<!define __has_include)(?:_next(?<!define __has_include_next))?"
    rb"%s\s*\(%s\s*%s|(embed))" % (_GAP, _GAP, _NAME)
)
# A header's name in a condition. Only __has_include takes one, under whatever name a macro gives it.
_CONDITION = regex(rb"#[ \t]*(?:el)?if\b[^\n<\"]*+[<\"].*")
_OPERAND = regex(rb'\(\s*(?:"([^"\n]+)"|<([^>\n]+)>)\s*\)')
# One in a macro's value. It may reach a __has_include that pasting has put together.
_DEFINITION = regex(rb"#[ \t]*define[ \t][^\n<\"]*+[<\"].*")
_HEADER_NAME = regex(rb'"([\w./+-]+\.(?:h\w*|inc|def))"|(?<![\w>])<([\w./+-]+)>')
# A macro that is only another name for __has_include, as in GoogleTest, or only passes its argument on, as in fmt.
_ALIAS = regex(
    rb"(?m)#[ \t]*define[ \t]+(\w+)"
    rb"(?:[ \t]+__has_include(?:_next)?|\((\w+)\)[ \t]*__has_include(?:_next)?\(\2\))[ \t\r]*$"
)
# A header's name is one token, unless it is in a macro's value or argument. Then one of these comes ahead of it.
_LEADS_INTO_MACRO = regex(rb"\bdefine\b|,-D|\b(?!defined\b|__has_|(?:el)?if\b)\w++\s*+\(")
_PARAMETERS = regex(rb"[ \t]*#[ \t]*define[ \t]+\w+\(([^)]*)")
# Any other macro that holds __has_include without its operand.
_IN_MACRO = regex(
    rb"(?:#[ \t]*define[ \t]+|,-D)\w+[^\n/]*?(?<!defined)(?<!defined[ (])\b__has_include(?:_next)?\b(?!\s*\()"
)
_WHOLE_CONDITION = regex(rb"#[ \t]*(?:el)?if(?:[^\n\\]|\\\r?\n?)*")
_FIRST_CONDITION = regex(rb"(?m)^[ \t]*#[ \t]*if")
_GUARD = regex(rb"(?:ndef\s+|\s*!\s*defined[\s(]+)(\w+)[^#]*#[ \t]*define[ \t]+\1(?![\w(])")
_ANY_DIRECTIVE = regex(rb"(\n[ \t]*+#[^\n]*+)")
_ONCE = regex(rb'pragma[ \t]+once|_Pragma\s*\(\s*"once')


def included_by(text: bytes) -> tuple[list[str], list[str], bool, list[tuple[str, bool]], str, list[str]]:
    """The fields of a `ScannedFile`."""
    text = SPLICE.sub(b"", text)
    text = _ALIAS.sub(b"", text) if b"__has_include" in text else text
    quoted_names: list[str] = []
    angled_names: list[str] = []
    is_computed, reason = False, ""
    for found in _INCLUDE.finditer(text):
        _, quoted, angled, _, embed = found.groups()
        if quoted or angled:
            (quoted_names if quoted else angled_names).append(os.fsdecode(quoted or angled))
        elif embed:
            reason = "embedded_file"
        elif not _line_before(found).strip():
            is_computed = True
    if b"__has_include" in text and _IN_MACRO.search(text):
        reason = reason or "computed_has_include"
    operands = _OPERAND.findall(b" ".join(_CONDITION.findall(text)))
    operands += _HEADER_NAME.findall(b" ".join(_DEFINITION.findall(text)))
    exposed: set[str] = set()
    for found in _HAS_FILE.finditer(text):
        quoted, angled, computed, embed = found.groups(b"")
        if computed or embed or _has_parameter(angled, before := _line_before(found)):
            reason = reason or ("embedded_file" if embed else "computed_has_include")
            continue
        operands.append((quoted, angled))
        exposed.update(words(angled) if _LEADS_INTO_MACRO.search(before) else ())
    tested = [(os.fsdecode(quoted or angled), bool(quoted)) for quoted, angled in operands]
    return quoted_names, angled_names, is_computed, tested, reason, sorted(exposed)


def _line_before(found: re.Match[bytes]) -> bytes:
    return found.string[found.string.rfind(b"\n", 0, found.start()) + 1 : found.start()]


def _has_parameter(angled: bytes, line: bytes) -> bool:
    """Whether a name between angle brackets holds a parameter of the macro that the line defines."""
    found = _PARAMETERS.match(line)
    return found is not None and not words(angled).isdisjoint({"__VA_ARGS__", *words(found[1])})


def has_include_aliases(text: bytes) -> list[str]:
    """The macros that the text defines to do what __has_include does, and nothing else."""
    text = SPLICE.sub(b"", text)
    return [name.decode() for name, _ in _ALIAS.findall(text)] if b"__has_include" in text else []


def tested_through(alias: str, text: bytes) -> list[tuple[str, bool]] | None:
    """The names given to that macro, and whether each is quoted. None if one of its uses spells out no name."""
    name, text = alias.encode(), SPLICE.sub(b"", text)
    if name not in text:
        return []
    text = re.sub(rb"\b(?:define|undef|ifn?def|defined)[ \t(]+%s\b" % name, b"", text)
    uses = list(re.finditer(rb"\b%s\b(?:\s*%s)?" % (name, _OPERAND.pattern), text))
    if any(not found.lastindex or _has_parameter(found[2] or b"", _line_before(found)) for found in uses):
        return None
    return [(os.fsdecode(found[1] or found[2]), bool(found[1])) for found in uses]


def plain_includes(text: bytes) -> list[tuple[str, bool]]:
    """The name in each #include line that spells one out, and whether it is quoted."""
    found = (each[1:3] for each in _INCLUDE.findall(text) if each[0] == b"include")
    return [(os.fsdecode(quoted or angled), bool(quoted)) for quoted, angled in found if quoted or angled]


def tested_names(text: bytes) -> set[str]:
    """The names in the #if lines."""
    return words(b" ".join(_WHOLE_CONDITION.findall(text)))


def directives_digest(text: bytes) -> str:
    """A digest of a header's directives, of what a guard leaves outside, and of how often it counts."""
    first, *rest = _ANY_DIRECTIVE.split(b"\n" + SPLICE.sub(b"", text))
    outside = [first, *rest[-1:]] if is_guarded(text) and not is_read_once(text) else []
    return digest(b"".join([*outside, *rest[::2], b"%d" % text.count(b"__COUNTER__")]))


def is_read_once(text: bytes) -> bool:
    """Whether a header may be guarded by a pragma."""
    return b"ragma" in text and b"once" in text and _ONCE.search(text) is not None


def is_guarded(text: bytes) -> bool:
    """Whether a header seems to come to nothing when it is included again."""
    condition = _FIRST_CONDITION.search(text)
    guard = condition and _GUARD.match(text, condition.end())
    return is_read_once(text) or bool(guard and not re.search(rb"undef[ \t]+" + guard[1] + rb"\b", text))
