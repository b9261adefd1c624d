"""Finds the classes that may have an unused private field.

Clang warns of one in a file that has all the member functions of the class, but not if the class is precompiled.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from odsbuild.cxx.text import shapes
from odsbuild.cxx.text.lexer import MaskedText, NotUnderstoodError
from odsbuild.cxx.text.outline import Outline
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.shapes import DeclarationShape, members_of

_MAY_HAVE_PRIVATE = regex(r"(?<!enum )\bclass\b[^;(){}]*+\{|\bprivate\s*+:")
_NEEDS_NO_DEFINITION = regex(r"(?:\}|=\s*+(?:0|default|delete)\s*+;)\Z")
_BEFORE_DECLARED_NAME = r"(?:\b(?!return\b|else\b|case\b)\w++[\s*&]|(?<!-)>|\[)[\s*&]*"


def classes_in_doubt(text: bytes) -> list[list[str]]:
    """For each such class in preprocessed text, the members that another file may define, as `Class::member`."""
    try:
        masked = MaskedText(text.decode("latin-1"), is_preprocessed=True)
    except NotUnderstoodError:
        return [[]]
    outline = Outline(masked, 0, len(masked.code), ("_Pragma",))
    found = _in_doubt(masked, [DeclarationShape(entry, masked.code) for entry in outline.entries])
    return [*found, *[[]] * (outline.stopped_at is not None)]


def is_named_in(member: str, text: bytes) -> bool:
    pattern = re.escape(member).replace("::", r"\s*::\s*~?\s*") + r"\b"
    return re.search(pattern.encode("latin-1"), text) is not None


def _in_doubt(masked: MaskedText, declarations: list[DeclarationShape]) -> Iterator[list[str]]:
    for shape in declarations:
        if shape.is_template or not _MAY_HAVE_PRIVATE.search(shape.code):
            continue
        if not (members := members_of(shape, masked)):
            yield from [[]] * (shape.kind != shapes.TYPE or not shape.code.endswith("{};"))
            continue
        parts = [part for part, _ in members]
        yield from _in_doubt(masked, parts)
        default = "private" if "class" in shape.specifiers else "public"
        private = (part for part, access in members if (access or default) == "private")
        fields = (part for part in private if part.kind == shapes.VARIABLE and "static" not in part.specifiers)
        bodies = [part for part in parts if part.kind == shapes.FUNCTION and "friend" not in part.specifiers]
        if not all(any(_surely_uses(body.code, name) for body in bodies) for each in fields for name in each.names):
            yield _left_to_define(shape, parts)


def _surely_uses(function: str, field: str) -> bool:
    """Whether it has the field's name, and nothing that may declare another thing of that name."""
    name = re.escape(field)
    is_named = field in function and re.search(rf"(?:this->|(?<![\w.:>])){name}\b", function)
    return bool(is_named) and not re.search(rf"{_BEFORE_DECLARED_NAME}{name}\b", function)


def _left_to_define(owner: DeclarationShape, parts: list[DeclarationShape]) -> list[str]:
    named = [part for part in parts if part.name and not (part.is_template or _NEEDS_NO_DEFINITION.search(part.code))]
    friends = [part.name for part in named if "friend" in part.specifiers]
    functions = (part for part in named if part.head.is_function and part.kind != shapes.INERT)
    return [f"{owner.name}::{part.name}" for part in functions if "friend" not in part.specifiers] or friends
