"""The declarations of a source file's body, with the linkage that each has once the others are known."""

from __future__ import annotations

import re
from functools import cached_property

from odsbuild.cxx.reasons import NotSplitError, Origin
from odsbuild.cxx.split.body import PreprocessedSource, TracedText
from odsbuild.cxx.text import shapes
from odsbuild.cxx.text.outline import DeclarationSpan, Outline, name_of
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.shapes import FUNCTION, PROTOTYPE, DeclarationShape, outside_brackets
from odsbuild.cxx.text.words import words

_PARAMETER = regex(r"\s*(?:\.\.\.|(?:const\b|void\b|[\w:<>]+[\s*&]+[\w*&]|[\w:<>]+\s*[*&]+\s*\Z).*)?", re.DOTALL)
_PLAIN_TYPE = regex(r"\s*(?:(?:const|struct|class)\s+)*(?:\w*\s*::\s*)*(\w+)\b[\w\s*&]*")
# Any attribute but those that mean nothing to a caller, and a name for the linker.
_ATTRIBUTE = regex(
    r"(?:\[\[|__attribute_*\s*\(\()(?!(?:gnu::)?(?:(?:maybe_)?unused|used|noinline|visibility\(\W*\))[\])])"
    r"|\b(?:alignas|__declspec|_*asm_*)\b"
)
_DEFAULT_ARGUMENT = regex(r"(?<![=!<>])=(?!=)")


class SourceDeclaration(DeclarationShape):
    """One declaration of a traced text."""

    def __init__(self, entry: DeclarationSpan, traced: TracedText) -> None:
        super().__init__(entry, traced.code)
        self.traced = traced

    @property
    def origin(self) -> Origin:
        return self.traced.origin_at(self.start)

    @property
    def text(self) -> str:
        return self.traced.text[self.start : self.end]

    @property
    def innermost_scope(self) -> str:
        """The last of the namespaces around it that has a name."""
        return "".join(list(filter(None, map(name_of, self.scope)))[-1:])

    @cached_property
    def words(self) -> set[str]:
        return words(self.code)

    @property
    def is_generic(self) -> bool:
        return self.is_template or "auto" in words(self.parameters)

    @property
    def is_bare_class(self) -> bool:
        return self.kind == shapes.TYPE and self.head.mark == ";"

    @property
    def is_only_variable(self) -> bool:
        """Whether it looks like one, and can hide neither a type nor a prototype with a default or an attribute."""
        if self.kind != shapes.VARIABLE or _ATTRIBUTE.search(self.code) or self.words & shapes.TYPE_KEYS:
            return False
        return self.code.count("=") == outside_brackets(self.code).count("=")

    @property
    def is_constant(self) -> bool:
        return not self.specifiers.isdisjoint(("constexpr", "consteval"))

    @property
    def may_be_tested(self) -> bool:
        """Whether a template can tell if it has been seen, and not only an earlier declaration."""
        return self.is_constant or self.deduces_result or adds_to_declaration(self)

    @property
    def may_add_overload(self) -> bool:
        """`T name(U);` and `T name;` look like variables, but what they declare depends on what `T` and `U` are."""
        if self.kind == shapes.IMPORT:
            return True
        is_unsure = self.kind == shapes.VARIABLE and self.is_defined_once and self.head.mark in "(;"
        return (is_unsure or self.kind in (FUNCTION, PROTOTYPE)) and not (self.owner or self.is_specialisation)

    def is_declared_by_tool(self, source: PreprocessedSource) -> bool:
        """Whether it is generated, and all that other code can ask of it is in the tool's header.

        The tool's storage classes are complete in no other file, and are used only through their attributes and types.
        """
        is_shared = self.kind == FUNCTION and self.is_defined_once
        return (is_shared or self.kind == shapes.TYPE) and bool(source.title_of(self.origin[0]))

    @cached_property
    def needed_types(self) -> set[str]:
        """Those that are a whole argument of a specialisation, or a whole parameter that a call must pass.

        Code that uses the declaration need not know a type that stands elsewhere, as in a condition or a base clause.
        Nor a pointer's, which may be null.
        """
        if self.is_specialisation:
            found = re.search(rf"\b{self.owner or self.name}\s*<([^{{]*)", self.signature)
            parts = outside_brackets(found[1]).partition(">")[0].split(",") if found else []
        else:
            parts = [part for part in outside_brackets(self.parameters).split(",") if "*" not in part]
        return {each[1] for each in map(_PLAIN_TYPE.fullmatch, parts) if each} - words(self.template_heads)


def adds_to_declaration(each: DeclarationShape) -> bool:
    """Whether it may tell other code more than an earlier declaration does, and than the linker can.

    Any variable may, by its bound or its value, but for MLIR's TypeIDs. A function may, by a default argument, and
    anything may by an attribute.
    """
    if each.kind == shapes.VARIABLE:
        return each.owner != "TypeIDResolver"
    # Only its first declaration can give a template's function parameters a default.
    if _DEFAULT_ARGUMENT.search(each.template_heads if each.is_template else each.parameters):
        return True
    return _ATTRIBUTE.search(each.signature) is not None or ("extern" in each.specifiers and "[" in each.signature)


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
