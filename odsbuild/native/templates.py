"""The placeholders in the C++ snippets of ODS: `$_self`, `$_builder`, `$name`, `$0`, `$1...` and `$$`."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from odsbuild.native.cpp import escape

# What mlir-tblgen leaves after a placeholder that has no value. It is harmless in a comment and stops the
# compiler anywhere else.
UNBOUND = "<no-subst-found>"

_PLACEHOLDER = re.compile(r"\$(?:(\$)|([0-9]+)(\.\.\.)?|([A-Za-z_][A-Za-z0-9_]*))")
_EXPRESSION_IN_MESSAGE = re.compile(r"\{\{(.*?)\}\}", re.DOTALL)


def substitute(template: str, names: Mapping[str, str], positional: Sequence[str] = ()) -> str:
    """Fill in a snippet. The keys of `names` have no `$`: `{"_self": "type", "_builder": "odsBuilder"}`."""
    if "$" not in template:
        return template

    def value(match: re.Match[str]) -> str:
        dollar, index, ellipsis, name = match.groups()
        if dollar:
            return "$"
        if name:
            return names.get(name, match[0] + UNBOUND)
        if int(index) >= len(positional):
            return match[0] + UNBOUND
        return ", ".join(positional[int(index) :]) if ellipsis else positional[int(index)]

    return _PLACEHOLDER.sub(value, template)


def placeholders(template: str) -> set[str]:
    """The named placeholders that a snippet uses, without their `$`."""
    return {match[4] for match in _PLACEHOLDER.finditer(template) if match[4]}


def streamed_message(message: str, names: Mapping[str, str]) -> str:
    """A constraint's summary as operands of `<<`. What stands in `{{ }}` is a C++ expression to print."""
    pieces = _EXPRESSION_IN_MESSAGE.split(message)
    return " << ".join(
        substitute(piece, names) if index % 2 else f'"{escape(piece)}"' for index, piece in enumerate(pieces)
    )
