"""The declarations of a source file's body, with the linkage that each has once the others are known."""

from __future__ import annotations

import re
from functools import cached_property

from odsbuild.cxx.reasons import NotSplitError, Origin
from odsbuild.cxx.split.body import TracedText
from odsbuild.cxx.text import shapes
from odsbuild.cxx.text.outline import DeclarationSpan, Outline
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.shapes import FUNCTION, PROTOTYPE, DeclarationShape, outside_brackets
from odsbuild.cxx.text.words import words

_PARAMETER = regex(r"\s*(?:\.\.\.|(?:const\b|void\b|[\w:<>]+[\s*&]+[\w*&]|[\w:<>]+\s*[*&]+\s*\Z).*)?", re.DOTALL)
_PLAIN_TYPE = regex(r"\s*(?:(?:const|struct|class)\s+)*(?:\w*\s*::\s*)*(\w+)\b[\w\s*&]*")
# Any attribute but those that mean nothing to a caller.
_ATTRIBUTE = regex(
    r"(?:\[\[|__attribute_*\s*\(\()(?!(?:gnu::)?(?:(?:maybe_)?unused|used|noinline|visibility\(\W*\))[\])])"
)


class SourceDeclaration(DeclarationShape):
    """One declaration of a traced text."""

    def __init__(self, entry: DeclarationSpan, traced: TracedText) -> None:
        super().__init__(entry, traced.code)
        self.traced = traced

    @property
    def origin(self) -> Origin:
        return self.traced.origin_at(self.start)

    @cached_property
    def plain_arguments(self) -> set[str]:
        """The types that are a whole argument of a specialisation.

        Code that uses the declaration need not know a type that stands elsewhere, as in a condition or a base clause.
        """
        found = self.is_specialisation and re.search(rf"\b{self.owner or self.name}\s*<([^{{]*)", self.signature)
        arguments = outside_brackets(found[1]).partition(">")[0] if found else ""
        plain = map(_PLAIN_TYPE.fullmatch, arguments.split(","))
        return {each[1] for each in plain if each} - words(self.template_heads)


def adds_to_declaration(signature: str, parameters: str) -> bool:
    """Whether a definition may tell its callers more than its declaration does: a default argument, or an attribute."""
    return "=" in parameters or _ATTRIBUTE.search(signature) is not None


def outline_of(traced: TracedText) -> Outline:
    """Raises NotSplitError."""
    outline = Outline(traced.masked, 0, len(traced.code))
    if outline.stopped_at is not None:
        raise NotSplitError("not_understood", traced.origin_at(outline.stopped_at), "this declaration has no clear end")
    return outline


def declarations_of(traced: TracedText, outline: Outline) -> list[SourceDeclaration]:
    declarations = [SourceDeclaration(entry, traced) for entry in outline.entries]
    defined = {each.name for each in declarations if each.kind == FUNCTION and not each.owner}
    internal_types = {each.name for each in declarations if each.kind == shapes.TYPE and each.is_internal} - {""}
    internal_templates = {each.name for each in declarations if each.is_template and each.is_internal}
    declared_static = set()
    for each in declarations:
        if each.kind != shapes.IMPORT and internal_types:
            each.is_internal |= not internal_types.isdisjoint({each.owner, *words(each.parameters)})
        # A specialisation has its template's linkage, and may not say so.
        each.is_internal |= each.is_specialisation and each.name in internal_templates
        if each.kind == PROTOTYPE and not _is_surely_prototype(each, defined):
            each.kind = shapes.VARIABLE
        elif each.kind == PROTOTYPE and each.is_internal:
            declared_static.add((each.scope, each.name))
        elif each.kind == FUNCTION and not each.owner:
            each.is_internal |= (each.scope, each.name) in declared_static
    return declarations


def _is_surely_prototype(declaration: SourceDeclaration, defined: set[str]) -> bool:
    """`T name(x);` defines a variable if `x` is a value, which only a compiler can know."""
    if declaration.name in defined or declaration.is_template or shapes.DEFAULTED.search(declaration.code):
        return True
    if declaration.is_internal or (declaration.owner and not declaration.is_specialisation):
        return not declaration.parameters.strip()
    return "void" in declaration.specifiers or all(
        _PARAMETER.fullmatch(parameter) for parameter in outside_brackets(declaration.parameters).split(",")
    )
