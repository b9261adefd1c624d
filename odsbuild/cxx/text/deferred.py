"""The parts of declarations that a compiler leaves until something uses them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from odsbuild.cxx.text.lexer import MaskedText, NotUnderstoodError
from odsbuild.cxx.text.outline import DeclarationSpan, Outline, UnbalancedError, span_at
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.shapes import ALIAS, FUNCTION, OPERATOR, PROTOTYPE, DeclarationShape, members_of
from odsbuild.cxx.text.words import words

# A parameter that makes a template of a lambda or a function.
_GENERIC = regex(r"auto\b[\s&*.]*+\w*+\s*+[,)]")
_TEMPLATE = regex(r"template(?<!\wtemplate)\s*+<")


def templates_in(entry: DeclarationSpan, code: str) -> list[DeclarationSpan]:
    """The declaration itself, or the members of a plain class that are templates."""
    if "template" in entry.head.flat or _GENERIC.search(code, entry.start, entry.end):
        return [entry]
    members: list[DeclarationSpan] = []
    try:
        while found := _TEMPLATE.search(code, members[-1].end if members else entry.start, entry.end):
            members.append(span_at(code, found.start(), entry.end, entry.scope))
    except UnbalancedError:
        return [entry]
    return members


def deferred_parts(text: str) -> list[tuple[str, str]]:
    """The templates in that preprocessed text, each after the name that a call must have, if it must have any.

    Default arguments and initialisers are compiled where they stand, but for what they call. So they give only names.
    """
    with suppress(NotUnderstoodError, RecursionError):
        masked = MaskedText(text, is_preprocessed=True)
        outline = Outline(masked, 0, len(masked.code))
        if outline.stopped_at is None:
            return [part for each in outline.entries for part in _parts(DeclarationShape(each, masked.code), masked)]
    return [("", text)]


def _parts(
    shape: DeclarationShape, masked: MaskedText, owner: str = "", is_in_template: bool = False
) -> Iterator[tuple[str, str]]:
    is_template = is_in_template or shape.is_template
    if members := members_of(shape, masked):
        yield "", shape.signature * is_template
        yield from (part for member, _ in members for part in _parts(member, masked, shape.name, is_template))
    elif is_template or _GENERIC.search(shape.code):
        is_named = shape.kind in (FUNCTION, PROTOTYPE) and shape.name not in (OPERATOR, owner, shape.owner)
        # A class template instantiates its members' prototypes.
        yield "", shape.signature * is_in_template
        yield shape.name * is_named, shape.code
    elif shape.kind != ALIAS:
        is_function = shape.head.is_function
        rest = shape.parameters.partition("=")[2] if is_function else masked.code[shape.head.position : shape.end]
        yield "", ",".join(words(rest))
