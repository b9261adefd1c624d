"""What a plain search of one file's text tells: the files that it asks for, and what makes a compile unrepeatable."""

from __future__ import annotations

import os
import re

_NAME = rb'(?:"([^"\n]+)"|<([^>\n]+)>|([A-Za-z_]\w*))'
_GAP = rb"(?>(?:[ \t]++|/\*[^\n]{0,200}?\*/)*)"
_INCLUDE = re.compile(rb"#" + _GAP + rb"(?:(?:include_next|include|import)\b" + _GAP + _NAME + rb"|(embed)\b)")
_BUILT_IN = re.compile(
    rb"__(?:has_include(?<!define __has_include)(?:_next(?<!define __has_include_next))?\s*\(\s*"
    + _NAME
    + rb"|(has_embed)|DATE__|TIME__|TIMESTAMP__)"
)
# A header's name in a condition. Only __has_include takes one, under whatever name a macro gives it.
_CONDITION = re.compile(rb"#[ \t]*(?:el)?if\b[^\n<\"]*+[<\"].*")
_OPERAND = re.compile(rb'\(\s*(?:"([^"\n]+)"|<([^>\n]+)>)\s*\)')
# One in a macro's value. It may reach a __has_include that pasting has put together.
_DEFINITION = re.compile(rb"#[ \t]*define[ \t][^\n<\"]*+[<\"].*")
_HEADER_NAME = re.compile(rb'"([\w./+-]+\.(?:h\w*|inc|def))"|(?<![\w>])<([\w./+-]+)>')
_ALIAS = re.compile(
    rb"(?:#[ \t]*define[ \t]+|,-D)\w+[^\n/]*?(?<!defined)(?<!defined[ (])\b__has_include(?:_next)?\b(?!\s*\()"
)
_ASSEMBLER_INPUT = re.compile(rb'\.(?i:incbin|(?:(?<!\w\.)|(?<=\\[nt]\.))include(?:\s|\\t)*\\?")')
_SPLICE = re.compile(rb"\\[ \t\r]*\n")


def included_by(text: bytes) -> tuple[list[str], list[str], bool, list[tuple[str, bool]], str]:
    """The fields of a `ScannedFile`, over every branch of the text's conditionals."""
    text = _SPLICE.sub(b"", text)
    quoted_names: list[str] = []
    angled_names: list[str] = []
    is_computed = False
    obstacle = "embedded_file" if _ASSEMBLER_INPUT.search(text) else ""
    for found in _INCLUDE.finditer(text):
        quoted, angled, _, embed = found.groups()
        if quoted or angled:
            (quoted_names if quoted else angled_names).append(os.fsdecode(quoted or angled))
        elif embed:
            obstacle = "embedded_file"
        elif not text[text.rfind(b"\n", 0, found.start()) + 1 : found.start()].strip():
            is_computed = True
    if b"__has_include" in text and _ALIAS.search(text):
        obstacle = obstacle or "computed_has_include"
    operands = _OPERAND.findall(b" ".join(_CONDITION.findall(text)))
    operands += _HEADER_NAME.findall(b" ".join(_DEFINITION.findall(text)))
    for quoted, angled, computed, embed in _BUILT_IN.findall(text):
        if quoted or angled:
            operands.append((quoted, angled))
        elif not obstacle:
            obstacle = "computed_has_include" if computed else "embedded_file" if embed else "time_macro"
    tested = [(os.fsdecode(quoted or angled), bool(quoted)) for quoted, angled in operands]
    return quoted_names, angled_names, is_computed, tested, obstacle
