"""The placeholders in the C++ snippets of ODS: `$_self`, `$_builder`, `$name`, `$0`, `$1...` and `$$`."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from odsbuild.emitters.context import EmitterError
from odsbuild.evaluator.records import Record
from odsbuild.native.cpp import escape

# A placeholder with no value is noted between two characters that no text holds, with those that had one. It may yet
# end up in a comment, or in code that is dropped, so only `finished` can tell whether it is an error.
_NOTE_START, _NOTE_END = "\ufdd0", "\ufdd1"
_NOTE = re.compile(f"{_NOTE_START}[^{_NOTE_END}]*{_NOTE_END}")
_COMMENT_LITERAL_OR_PLACEHOLDER = re.compile(
    rf"""
    //[^\n]* | /\*.*?\*/ | R"([^(\s]*)\(.*?\)\1" | "(?:\\.|[^"\\\n])*" | (?<![0-9A-Fa-f])'(?:\\.|[^'\\\n])*'
    | (?P<noted>\$[\w.]+) {_NOTE_START} (?P<known>[^{_NOTE_END}]*)
    | (?<![\w$]) (?P<raw>\$(?:_\w+|cppClass\b))
    """,
    re.VERBOSE | re.DOTALL,
)
_PLACEHOLDER = re.compile(r"\$(?:(\$)|([0-9]+)(\.\.\.)?|([A-Za-z_][A-Za-z0-9_]*))")
_EXPRESSION_IN_MESSAGE = re.compile(r"\{\{(.*?)\}\}", re.DOTALL)


def substitute(template: str, names: Mapping[str, str], positional: Sequence[str] = ()) -> str:
    """Fill in a snippet. The keys of `names` have no `$`: `{"_self": "type", "_builder": "odsBuilder"}`."""
    if "$" not in template:
        return template

    def unbound(placeholder: str) -> str:
        known = " ".join([*filter(None, names), *map(str, range(len(positional)))])
        return f"{placeholder}{_NOTE_START}{known}{_NOTE_END}"

    def value(match: re.Match[str]) -> str:
        dollar, index, ellipsis, name = match.groups()
        if dollar:
            return "$"
        if name:
            return names[name] if name in names else unbound(match[0])
        if int(index) >= len(positional):
            return unbound(match[0])
        return ", ".join(positional[int(index) :]) if ellipsis else positional[int(index)]

    return _PLACEHOLDER.sub(value, template)


def finished(code: str, owner: Record) -> str:
    """The C++ of a record as it goes into the output. A placeholder that is left in it is an error at that record.

    In a comment or a literal it is just text, and stays as it was written.
    """
    if "$" not in code:
        return code
    for match in _COMMENT_LITERAL_OR_PLACEHOLDER.finditer(code):
        if placeholder := match["noted"] or match["raw"]:
            known = ", ".join(f"${name}" for name in sorted((match["known"] or "").split()))
            start, end = code.rfind("\n", 0, match.start()) + 1, code.find("\n", match.start())
            line = _NOTE.sub("", code[start : end if end >= 0 else None]).strip()
            hint = f"that snippet can use {known}" if known else "that snippet can use no placeholder"
            error = EmitterError(f"{placeholder} stands for nothing where this record uses it", owner, hint=hint)
            error.details += f"\nin the C++ that it would give:\n{line}"
            raise error
    return _NOTE.sub("", code)


def placeholders(template: str) -> set[str]:
    """The named placeholders that a snippet uses, without their `$`."""
    return {match[4] for match in _PLACEHOLDER.finditer(template) if match[4]}


def streamed_message(message: str, names: Mapping[str, str]) -> str:
    """A constraint's summary as operands of `<<`. What stands in `{{ }}` is a C++ expression to print."""
    pieces = _EXPRESSION_IN_MESSAGE.split(message)
    return " << ".join(
        substitute(piece, names) if index % 2 else f'"{escape(piece)}"' for index, piece in enumerate(pieces)
    )
