"""Parses a header that tblgen wrote into sections and declarations, without the preprocessor, or refuses it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from copy import copy

from odsbuild.cache.store import Cache
from odsbuild.cxx.slicing.declarations import VERSION
from odsbuild.cxx.slicing.header import STAND_IN, HeaderDeclaration, HeaderSection, ParsedHeader
from odsbuild.cxx.slicing.triggers import ANY_CONVERSION, TriggerFinder
from odsbuild.cxx.text import shapes
from odsbuild.cxx.text.directives import DIRECTIVE
from odsbuild.cxx.text.generated import (
    ENUM_OVERLOAD,
    ENUMS,
    GUARD,
    TYPE_ID_MACRO,
    GeneratedText,
    Subjects,
    holds_definitions,
)
from odsbuild.cxx.text.lexer import SPLICED, NotUnderstoodError
from odsbuild.cxx.text.outline import Outline, namespace_of
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.shapes import DeclarationShape
from odsbuild.cxx.text.words import words
from odsbuild.support.hashing import digest, digest_fields

_KIND = "header"
_ANY_DEFINED = regex(rf"defined\({GUARD}\)(?: \|\| defined\({GUARD}\))*")
_PLAIN_NAMESPACE = regex(r"namespace \w+", re.ASCII)
_PARAMETER = regex(r"\s*+((?:::)?\w++(?>(?:::\w++)*))\s*+(&?)\s*+\w*+\s*+", re.ASCII)
# An attribute may act on more than its declaration, but for this one.
_ATTRIBUTE = regex(r"__attribute|__declspec|\[\[(?!deprecated(?:\(\x02*\))?\]\])")


def parse(content: bytes) -> ParsedHeader:
    """Raises NotUnderstoodError unless every byte is accounted for."""
    text = GeneratedText(content)
    reader = _SectionReader(text)
    sections = reader.sections()
    vocabulary = words(" ".join(reader.code_runs))
    _check_macros(sections, vocabulary)
    return ParsedHeader(sections, " ".join(sorted(vocabulary)), [ENUM_OVERLOAD] * (text.title == ENUMS))


def parsed_header(cache: Cache, content: bytes) -> ParsedHeader | str:
    """The header, or why it cannot be sliced. Each content is parsed once, for all that share the cache."""
    key = digest_fields(VERSION, digest(content))
    if stored := cache.get(_KIND, key):
        return stored.get("refusal") or ParsedHeader.from_json(stored)
    try:
        header = parse(content)
    except NotUnderstoodError as problem:
        cache.put(_KIND, key, {"refusal": str(problem)})
        return str(problem)
    cache.put(_KIND, key, header.to_json())
    return header


def _check_macros(sections: list[HeaderSection], vocabulary: set[str]) -> None:
    """Refuse a header that defines a macro other than to switch on one later section, which undefines it.

    Then the definition and the section can be left out together, and no code outside can tell.
    """
    readers: dict[str, list[int]] = {}
    for index, section in enumerate(sections):
        for macro in {*section.guards, *section.undefines}:
            readers.setdefault(macro, []).append(index)
    for index, section in enumerate(sections):
        for macro in section.defines:
            found = readers.get(macro, [])
            reader = sections[found[0]] if len(found) == 1 and found[0] > index else None
            if reader is None or reader.guards != [macro] or reader.undefines != [macro]:
                raise NotUnderstoodError(f"it leaves {macro} defined")
    if not vocabulary.isdisjoint(readers):
        raise NotUnderstoodError("its code uses one of its guards")


class _SectionReader:
    """Reads one header from top to bottom."""

    def __init__(self, text: GeneratedText) -> None:
        self.masked = text.masked
        self.code = text.masked.code
        self.holds_definitions = holds_definitions(text.title)
        self.holds_enums = text.title == ENUMS
        self.finder = TriggerFinder(is_generated=True)
        self.subjects = Subjects(text.masked.text)
        self.code_runs: list[str] = []
        self.found: list[tuple[HeaderSection, HeaderDeclaration, DeclarationShape]] = []
        # Each form of an enum's operator, by its section's id, its namespace and its prototype.
        self.operators: dict[tuple[int, str, str], HeaderSection] = {}

    def sections(self) -> list[HeaderSection]:
        code = self.code
        sections = [HeaderSection([])]
        position = 0
        for directive in self._structural_directives():
            line_start = code.rfind("\n", 0, directive.start()) + 1
            if code[line_start : directive.start()].strip(" \t") or SPLICED in directive[0]:
                raise NotUnderstoodError("it holds a stray '#' or a directive that ends in a backslash")
            section = sections[-1]
            self._add_directive(sections, directive)
            self._add_code(section, position, line_start)
            position = directive.end()
        self._add_code(sections[-1], position, len(code))
        if sections[-1].guards:
            raise NotUnderstoodError("an #ifdef is not closed")
        self._share_prototypes()
        self._add_stand_ins()
        return [section for section in sections if section.guards or section.declarations or section.namespaces]

    def _structural_directives(self) -> Iterator[re.Match[str]]:
        """The directives that shape the header. Within definitions, other conditionals and macros are just text."""
        depth = 0
        for directive in DIRECTIVE.finditer(self.code):
            keyword = directive[1]
            is_own = self.holds_definitions and not re.search(GUARD, directive[2])
            if is_own and keyword in ("if", "ifdef", "ifndef"):
                depth += 1
            elif depth and keyword == "endif":
                depth -= 1
            elif not (is_own and (keyword in ("define", "undef") or (depth and keyword in ("else", "elif")))):
                if depth:
                    raise NotUnderstoodError(f"it holds a nested #{keyword[:20]}")
                yield directive
        if depth:
            raise NotUnderstoodError("an #if is not closed")

    def _add_directive(self, sections: list[HeaderSection], directive: re.Match[str]) -> None:
        keyword, operand = directive[1], directive[2].strip()
        section = sections[-1]
        is_guard = re.fullmatch(GUARD, operand) is not None
        opens = (keyword == "ifdef" and is_guard) or (keyword == "if" and _ANY_DEFINED.fullmatch(operand))
        if opens and not section.guards:
            sections.append(HeaderSection(re.findall(GUARD, operand)))
        elif section.guards and keyword == "endif" and not operand:
            sections.append(HeaderSection([]))
        elif section.guards and keyword == "define" and is_guard:
            section.defines.append(operand)
        elif section.guards and keyword == "undef" and is_guard:
            section.undefines.append(operand)
        elif section.guards and keyword == "error":
            section.errors.append(self.masked.text[directive.start() : directive.end()])
        else:
            raise NotUnderstoodError(f"it holds an unexpected #{keyword[:20]}")

    def _add_code(self, section: HeaderSection, position: int, end: int) -> None:
        code = self.code
        self.code_runs.append(code[position:end])
        if self.holds_definitions:
            # Definitions are all needed, but their comments and their inactive sections are not.
            if run := code[position:end].strip(" \t\r\n"):
                start = code.index(run[0], position)
                self._add(section, start, start + len(run))
            return
        outline = Outline(self.masked, position, end, (TYPE_ID_MACRO,))
        if outline.stopped_at is not None:
            line = self.masked.line_at(outline.stopped_at)
            raise NotUnderstoodError(f"the declaration on line {line} has no clear end")
        if not all(_PLAIN_NAMESPACE.fullmatch(opener) for _, scope, _ in outline.scopes for opener in scope):
            raise NotUnderstoodError("it holds a block that is no plain namespace")
        section.namespaces = sorted({*section.namespaces, *(namespace_of(each[1]) for each in outline.scopes)} - {""})
        for entry in outline.entries:
            self._add_spliced_comments(section, position, entry.start)
            self._add_shape(section, DeclarationShape(entry, code))
            position = entry.end
        self._add_spliced_comments(section, position, end)

    def _add_spliced_comments(self, section: HeaderSection, start: int, end: int) -> None:
        for found in re.finditer(SPLICED + "+", self.code[start:end]):
            self._add(section, start + found.start(), start + found.end())

    def _add_shape(self, section: HeaderSection, shape: DeclarationShape) -> None:
        each = self._add(section, shape.start, shape.end)
        each.namespace = namespace = namespace_of(shape.scope)
        need = self.finder.need_of(shape, namespace)
        each.subject = self.subjects.of(each.first_line, namespace, shape.name, need.owner, self.finder.types)
        # No check looks at what leaving these out does to the object.
        stays = shape.kind == shapes.VARIABLE or "static" in shape.specifiers or SPLICED in shape.code
        stays = stays or bool(_ATTRIBUTE.search(shape.code)) or (shape.is_specialisation and not need.owner)
        if need.triggers and not stays and (shape.name != shapes.OPERATOR or self._note_operator(section, shape)):
            each.triggers = [name for name in need.triggers if name != ANY_CONVERSION]
            is_type_id = shape.head.flat == TYPE_ID_MACRO
            each.head = need.owner if is_type_id else " ".join(sorted(words(shape.code.partition("{")[0])))
        self.found.append((section, each, shape))

    def _add(self, section: HeaderSection, start: int, end: int) -> HeaderDeclaration:
        """Add that stretch of the text as a declaration that is always kept."""
        masked = self.masked
        while start and masked.text[start - 1] in " \t":
            start -= 1
        first, last = masked.line_at(start), masked.line_at(end)
        text = masked.without_comment_lines(start, end)
        section.declarations.append(HeaderDeclaration(self.subjects.section_at(first), "", text, [], "", first, last))
        return section.declarations[-1]

    def _note_operator(self, section: HeaderSection, shape: DeclarationShape) -> bool:
        """Whether an enum's operator has a form that a stand-in can take."""
        found = [_PARAMETER.fullmatch(parameter) for parameter in shape.parameters.split(",")]
        types = [f"{'{}' if self.finder.own_type(each[1]) else each[1]} {each[2]}" for each in found if each]
        if shape.owner or not self.holds_enums or len(types) != len(found):
            return False
        name = shape.code[shape.code.index(shapes.OPERATOR) : shape.head.position - shape.start]
        prototype = f"void {''.join(name.split())}({', '.join(types)});"
        self.operators[id(section), namespace_of(shape.scope), prototype] = section
        return True

    def _add_stand_ins(self) -> None:
        """Declare each form of operator for two enums that nothing names, so that it does not depend on the real ones.

        These hide what the real operators hide. A value that converts to any enum finds the two equally good, so the
        compile fails, and is done again with the whole header.
        """
        for (_, namespace, prototype), section in sorted(self.operators.items(), key=lambda item: item[0]):
            names = namespace.split("::") if namespace else []
            enums = (f"{STAND_IN}_1", f"{STAND_IN}_2")
            declarations = [f"enum class {enum}; {prototype.replace('{}', enum)}" for enum in enums]
            line = [*(f"namespace {name} {{" for name in names), *declarations, "}" * len(names)]
            section.stand_ins += " ".join(line) + "\n"

    def _share_prototypes(self) -> None:
        """Tie each prototype of a template to the specialisation after it. Every enum repeats such prototypes.

        An unused enum's copy must not count. So each copy goes with its enum,
        and one more, at the end of the section, serves other users of the name.
        """
        shared: dict[tuple[str, str, int], tuple[HeaderSection, HeaderDeclaration]] = {}
        for (section, each, shape), (_, following, later) in zip(self.found, self.found[1:], strict=False):
            is_prototype = shape.is_template and shape.code.endswith(";") and not set("={") & set(shape.code)
            if is_prototype and later.is_specialisation and later.name == shape.name:
                if each.triggers and following.triggers:
                    shared.setdefault((each.namespace, each.text, id(section)), (section, copy(each)))
                    each.subject, each.triggers = following.subject, following.triggers
        for _, (section, each) in sorted(shared.items(), key=lambda item: item[0][:2]):
            section.declarations.append(each)
