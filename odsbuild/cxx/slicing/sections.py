"""Splits a header that tblgen wrote into sections and pieces, or refuses it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from odsbuild.cxx.slicing.declarations import TYPE_ID, Declaration, DeclarationClassifier
from odsbuild.cxx.slicing.generated_text import GeneratedText
from odsbuild.cxx.slicing.header import STAND_IN, HeaderPiece, HeaderSection, SplitHeader, words
from odsbuild.cxx.slicing.masking import SPLICED, MaskedText, UnsliceableError

MAX_NAMESPACE_DEPTH = 64

_PASS_GUARD = re.compile(r"GEN_PASS_(?:DECL|DEF|REGISTRATION)_(\w+)")
_GUARD = r"GE[NT]_[A-Z0-9_a-z]+"
_DIRECTIVE = re.compile(r"#[ \t]*(\w*)([^\n]*)")
_ANY_DEFINED = re.compile(rf"defined\({_GUARD}\)(?: \|\| defined\({_GUARD}\))*")
_SPACE = re.compile(r"[ \t\r\n]*")
_NAMESPACE = re.compile(r"namespace\s+(\w+(?:::\w+)*)\s*\{", re.ASCII)
_SPLICED_RUN = re.compile(SPLICED + "+")
_TOP_PUNCTUATION = re.compile(r"[{}();]")
_BRACE = re.compile(r"[{}]")
_STARTS_DECLARATION = re.compile(rf"\s*(?:[A-Za-z_}}{SPLICED}]|::|\[\[|\Z)")
_TYPE_KEY = re.compile(r"(?:class|struct|union|enum|typedef)\b")
_HEAD = re.compile(r"[^{]*")
_FULL_NAME = re.compile(r"::(?<![\w>)]::)(?>(?:[a-z_]\w*+::)*)([A-Z]\w*+)", re.ASCII)
# The classes that tblgen writes around an op, a type or an interface.
_COMPANION = re.compile(r"(\w+?)(?:GenericAdaptorBase|GenericAdaptor|Adaptor|InterfaceTraits|Trait|Storage|Attr)")


def split(content: bytes) -> SplitHeader:
    """The header's sections and pieces. Raises UnsliceableError unless every byte is accounted for."""
    text = GeneratedText(content)
    is_enums = text.kind == "Enum Utility Declarations"
    splitter = _SectionReader(text.masked, text.kind.endswith("Definitions"), DeclarationClassifier(is_enums))
    sections = splitter.sections()
    vocabulary = words(" ".join(splitter.code_runs))
    _check_macros(sections, vocabulary)
    return SplitHeader(sections, " ".join(sorted(vocabulary)), ["stringifyEnum"] if is_enums else [], text.code)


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
                raise UnsliceableError(f"it leaves {macro} defined")
    if not vocabulary.isdisjoint(readers):
        raise UnsliceableError("its code uses one of its guards")


class _SectionReader:
    """Reads one header from top to bottom. With `holds_definitions`, the code of a section is not split."""

    def __init__(self, masked: MaskedText, holds_definitions: bool, classifier: DeclarationClassifier) -> None:
        self.masked = masked
        self.code = masked.code
        self.holds_definitions = holds_definitions
        self.classifier = classifier
        self.code_runs: list[str] = []
        self.found: list[tuple[HeaderSection, HeaderPiece, Declaration]] = []

    def sections(self) -> list[HeaderSection]:
        code = self.code
        sections = [HeaderSection([])]
        position = 0
        for directive in self._structural_directives():
            line_start = code.rfind("\n", 0, directive.start()) + 1
            if code[line_start : directive.start()].strip(" \t") or SPLICED in directive[0]:
                raise UnsliceableError("it holds a stray '#' or a directive that ends in a backslash")
            section = sections[-1]
            self._add_directive(sections, directive)
            self._add_code(section, position, line_start)
            position = directive.end()
        self._add_code(sections[-1], position, len(code))
        if sections[-1].guards:
            raise UnsliceableError("an #ifdef is not closed")
        self._name_subjects()
        self._share_prototypes()
        self._add_stand_ins()
        self._forget_own_names(sections)
        return [section for section in sections if section.guards or section.pieces or section.namespaces]

    def _structural_directives(self) -> Iterator[re.Match[str]]:
        """The directives that shape the header. Within definitions, other conditionals and macros are just text."""
        depth = 0
        for directive in _DIRECTIVE.finditer(self.code):
            keyword = directive[1]
            is_own = self.holds_definitions and not re.search(_GUARD, directive[2])
            if is_own and keyword in ("if", "ifdef", "ifndef"):
                depth += 1
            elif depth and keyword == "endif":
                depth -= 1
            elif not (is_own and (keyword in ("define", "undef") or (depth and keyword in ("else", "elif")))):
                if depth:
                    raise UnsliceableError(f"it holds a nested #{keyword[:20]}")
                yield directive
        if depth:
            raise UnsliceableError("an #if is not closed")

    def _add_directive(self, sections: list[HeaderSection], directive: re.Match[str]) -> None:
        keyword, operand = directive[1], directive[2].strip()
        section = sections[-1]
        is_guard = re.fullmatch(_GUARD, operand) is not None
        opens = (keyword == "ifdef" and is_guard) or (keyword == "if" and _ANY_DEFINED.fullmatch(operand))
        if opens and not section.guards:
            sections.append(HeaderSection(re.findall(_GUARD, operand)))
        elif section.guards and keyword == "endif" and not operand:
            sections.append(HeaderSection([]))
        elif section.guards and keyword == "define" and is_guard:
            section.defines.append(operand)
        elif section.guards and keyword == "undef" and is_guard:
            section.undefines.append(operand)
        elif section.guards and keyword == "error":
            section.errors.append(self.masked.text[directive.start() : directive.end()])
        else:
            raise UnsliceableError(f"it holds an unexpected #{keyword[:20]}")

    def _add_code(self, section: HeaderSection, position: int, end: int) -> None:
        code = self.code
        self.code_runs.append(code[position:end])
        if self.holds_definitions:
            # Definitions are all needed, but their comments and their inactive sections are not.
            if run := code[position:end].strip(" \t\r\n"):
                start = code.index(run[0], position)
                self._add_piece(section, "", start, start + len(run), Declaration())
            return
        section.outside_names += " ".join(["", *set(_FULL_NAME.findall(code, position, end))])
        scopes: list[str] = []
        while (position := _skip_space(code, position, end)) < end:
            if opening := _NAMESPACE.match(code, position, end):
                scopes.append(f"{scopes[-1]}::{opening[1]}" if scopes else opening[1])
                if scopes[-1].count("::") >= MAX_NAMESPACE_DEPTH:
                    raise UnsliceableError(f"its namespaces nest more than {MAX_NAMESPACE_DEPTH} deep")
                section.namespaces.append(scopes[-1])
                position = opening.end()
            elif code[position] == "}" and scopes:
                scopes.pop()
                position += 1
            else:
                namespace = scopes[-1] if scopes else ""
                stop = self._declaration_end(position, end)
                self._add_piece(
                    section, namespace, position, stop, self.classifier.classify(code[position:stop], namespace)
                )
                position = stop
        if scopes:
            raise UnsliceableError("a namespace is not closed")
        section.namespaces = sorted(set(section.namespaces))

    def _declaration_end(self, start: int, end: int) -> int:
        code = self.code
        if whole := TYPE_ID.match(code, start, end) or _SPLICED_RUN.match(code, start, end):
            return whole.end()
        parentheses = 0
        position = start
        while mark := _TOP_PUNCTUATION.search(code, position, end):
            position = mark.end()
            if mark[0] == "{":
                position = self._closing_brace(position, end)
                if not parentheses and _STARTS_DECLARATION.match(code, position, end):
                    head = code[start : mark.start()]
                    if head.rstrip().endswith((")", "const")) and not _TYPE_KEY.match(head):
                        return position
            elif mark[0] == ";" and not parentheses:
                return position
            elif mark[0] == "(":
                parentheses += 1
            elif mark[0] == ")" and parentheses:
                parentheses -= 1
            else:
                break
        raise UnsliceableError(f"the declaration on line {self.masked.line_at(start)} has no clear end")

    def _closing_brace(self, position: int, end: int) -> int:
        depth = 1
        for brace in _BRACE.finditer(self.code, position, end):
            depth += 1 if brace[0] == "{" else -1
            if depth == 0:
                return brace.end()
        raise UnsliceableError("a brace is not closed")

    def _add_piece(
        self, section: HeaderSection, namespace: str, start: int, end: int, declaration: Declaration
    ) -> None:
        masked = self.masked
        head = _HEAD.match(self.code, start, end)
        head_words = " ".join(sorted(words(head[0]))) if head and declaration.triggers else ""
        if TYPE_ID.fullmatch(self.code, start, end):
            head_words = declaration.owner
        while start and masked.text[start - 1] in " \t":
            start -= 1
        text = masked.without_comment_lines(start, end)
        piece = HeaderPiece(
            "", namespace, text, declaration.triggers, head_words, masked.line_at(start), masked.line_at(end)
        )
        section.pieces.append(piece)
        self.found.append((section, piece, declaration))

    def _name_subjects(self) -> None:
        types = self.classifier.types
        # A pass's guard has lost the case of its name, which its base class still has.
        passes = {name[:-4].upper(): name[:-4] for name in types if name.endswith("Base")}
        for section, piece, declaration in self.found:
            owner = declaration.owner
            while (companion := _COMPANION.fullmatch(owner)) and companion[1] in types:
                owner = companion[1]
            if of_pass := _PASS_GUARD.fullmatch("".join(section.guards)):
                piece.subject = passes.get(of_pass[1], of_pass[1])
            elif owner:
                homes = types[owner]
                near = [home for home in homes if f"{piece.namespace}::".startswith(f"{home}::")]
                piece.subject = f"{max(near, key=len) if near else min(homes)}::{owner}".removeprefix("::")
            elif declaration.name:
                piece.subject = f"{piece.namespace}::{declaration.name}".removeprefix("::")
            else:
                piece.subject = section.guards[0] if section.guards else "definitions"

    def _forget_own_names(self, sections: list[HeaderSection]) -> None:
        own = {name for section in sections for namespace in section.namespaces for name in namespace.split("::")}
        own.update(self.classifier.types, (declaration.name for _, _, declaration in self.found))
        for section in sections:
            section.outside_names = " ".join(sorted(set(section.outside_names.split()) - own))

    def _add_stand_ins(self) -> None:
        """Declare each form of operator for two enums that nothing names, so that it does not depend on the real ones.

        These hide what the real operators hide. A value that converts to any enum finds the two equally good, so the
        compile fails, and is done again with the whole header.
        """
        forms = {
            (id(each), piece.namespace, found.operator): each for each, piece, found in self.found if found.operator
        }
        for (_, namespace, prototype), section in sorted(forms.items(), key=lambda item: item[0]):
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
        shared: dict[tuple[str, str, int], tuple[HeaderSection, HeaderPiece]] = {}
        for (section, piece, declaration), (_, following, specialisation) in zip(
            self.found, self.found[1:], strict=False
        ):
            introduces = specialisation.is_specialisation and specialisation.name == declaration.name
            if introduces and declaration.is_template_prototype and piece.triggers and following.triggers:
                copy = HeaderPiece(
                    piece.subject,
                    piece.namespace,
                    piece.text,
                    piece.triggers,
                    piece.head,
                    piece.first_line,
                    piece.last_line,
                )
                shared.setdefault((piece.namespace, piece.text, id(section)), (section, copy))
                piece.subject, piece.triggers = following.subject, following.triggers
        for _, (section, copy) in sorted(shared.items(), key=lambda item: item[0][:2]):
            section.pieces.append(copy)


def _skip_space(code: str, position: int, end: int) -> int:
    space = _SPACE.match(code, position, end)
    return space.end() if space else position
