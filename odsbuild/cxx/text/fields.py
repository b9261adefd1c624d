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

# The members that another file may define, and the fields in doubt, each as `Class::name`. Either may be unknown.
ClassInDoubt = tuple[list[str], list[str]]

_MAY_HAVE_PRIVATE = regex(
    r"class\b(?<!\wclass)(?<!enum class)[^;(){}]*+\{(?!\s*+(?:public|protected)\s*+:)|private(?<!\wprivate)\s*+:"
)
_NEEDS_NO_DEFINITION = regex(r"(?:\}|=\s*+(?:0|default|delete)\s*+;)\Z")
_BEFORE_DECLARED_NAME = r"(?:\b(?!return\b|else\b|case\b)\w++[\s*&]|(?<!-)>|\[)[\s*&]*"


def classes_in_doubt(text: bytes) -> list[ClassInDoubt]:
    """Each such class in preprocessed text."""
    if not (read := _read(text)):
        return [([], [])]
    masked, outline = read
    found = _in_doubt(masked, [DeclarationShape(entry, masked.code) for entry in outline.entries])
    return [*found, *[([], [])] * (outline.stopped_at is not None)]


def surely_used_fields(owner: str, fields: list[str], text: bytes) -> list[str]:
    """Those of a class that a member function which the preprocessed text defines outside it is sure to use."""
    if owner.encode("latin-1") not in text or not (read := _read(text)):
        return []
    masked, outline = read
    members = (DeclarationShape(entry, masked.code) for entry in outline.entries if owner in entry.head.flat)
    functions = (each for each in members if each.kind == shapes.FUNCTION and not each.is_template)
    # To initialise a field is not to use it, so constructors do not count.
    bodies = [each.code for each in functions if each.owner == owner and each.name != owner]
    return [field for field in fields if any(_surely_uses(body, field.partition("::")[2]) for body in bodies)]


def definitions_of_class(name: str, text: bytes) -> int:
    """How many classes of that name the text may define."""
    return len(
        re.findall(rb"(?:class|struct|union)\b[^;{}:]*?\b%s\b[^;(){}]*+\{" % re.escape(name.encode("latin-1")), text)
    )


def is_named_in(member: str, text: bytes) -> bool:
    pattern = re.escape(member).replace("::", r"\s*::\s*~?\s*") + r"\b"
    return re.search(pattern.encode("latin-1"), text) is not None


def _read(text: bytes) -> tuple[MaskedText, Outline] | None:
    try:
        masked = MaskedText(text.decode("latin-1"), is_preprocessed=True)
    except NotUnderstoodError:
        return None
    return masked, Outline(masked, 0, len(masked.code), ("_Pragma",))


def _in_doubt(masked: MaskedText, declarations: list[DeclarationShape]) -> Iterator[ClassInDoubt]:
    for shape in declarations:
        if shape.is_template or not _MAY_HAVE_PRIVATE.search(shape.code):
            continue
        if not (members := members_of(shape, masked)):
            yield from [([], [])] * (shape.kind != shapes.TYPE or not shape.code.endswith("{};"))
            continue
        parts = [part for part, _ in members]
        yield from _in_doubt(masked, parts)
        default = "private" if "class" in shape.specifiers else "public"
        private = (part for part, access in members if (access or default) == "private")
        fields = (part for part in private if part.kind == shapes.VARIABLE and "static" not in part.specifiers)
        bodies = [part for part in parts if part.kind == shapes.FUNCTION and "friend" not in part.specifiers]
        names = (name for each in fields for name in each.names)
        if idle := [name for name in names if not any(_surely_uses(body.code, name) for body in bodies)]:
            yield _left_to_define(shape, parts), [f"{shape.name}::{name}" for name in sorted(idle)]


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
