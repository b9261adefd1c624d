"""Reads a file that `-gen-op-defs` wrote: its list of ops, each op's code, and the helpers that they share."""

from __future__ import annotations

import re
from collections import Counter

from odsbuild.cxx.reasons import NotSplitError, Origin
from odsbuild.cxx.split.body import DEFINITIONS_GUARD, LIST_GUARD
from odsbuild.cxx.split.declarations import adds_to_declaration
from odsbuild.cxx.text.directives import DIRECTIVE
from odsbuild.cxx.text.lexer import MaskedText, NotUnderstoodError
from odsbuild.cxx.text.outline import DeclarationSpan, Outline, Scope
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.shapes import FUNCTION, DeclarationShape
from odsbuild.cxx.text.words import words
from odsbuild.support.hashing import digest_fields

TYPE_ID_MACRO = "MLIR_DEFINE_EXPLICIT_TYPE_ID"
# The tool numbers its helpers, so one more constraint would rename many of them.
NUMBERED_HELPER = regex(r"(__mlir_ods_local_[a-z]+_constraint_)\w+")

# The native backend guards each helper, in case a source includes two files that have it.
_GUARDED_HELPER = regex(r"#ifndef (ODS_HAS_\w+)\n#define \1\n([^#]*(?:(?<!\n)#[^#]*)*)#endif")
_CONDITIONALS = {"if": 1, "ifdef": 1, "ifndef": 1, "elif": 0, "else": 0, "endif": -1}
_OP_NAME = regex(r"(?:::)?\w+(?:::\w+)*", re.ASCII)
_MEMBER = regex(r"\b(\w++)::~?(operator\b|\w++\Z)")
_LAST_WORD = regex(r"\w+\Z")
# With one of these, a definition cannot be used from another piece.
_NOT_SHARED = {"static", "inline", "constexpr", "consteval", "template", "using", "typedef"}


class GeneratedCode:
    """A run of generated declarations in one scope. `code` is the masked text."""

    def __init__(self, text: str, code: str, scope: Scope, origin: Origin) -> None:
        self.text, self.code, self.scope, self.origin = text, code, scope, origin


class OpFile:
    """One generated file of op definitions. Raises NotSplitError."""

    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        self._text = _GUARDED_HELPER.sub(r"\n\n\2", content.decode("latin-1"))
        try:
            self._masked = MaskedText(self._text)
        except NotUnderstoodError as problem:
            raise NotSplitError("not_understood", (path, 0), str(problem)) from None
        self._code = self._masked.code
        self._sections = self._find_sections()
        start, end = self._sections[LIST_GUARD]
        # The qualified names, in order.
        self.ops = ["".join(name.split()) for name in self._code[start:end].split(",") if name.strip()]
        if not all(map(_OP_NAME.fullmatch, self.ops)):
            raise self._unexpected(start, "this list of ops is not understood")
        self.code_of: dict[str, list[GeneratedCode]] = {}
        # By name, the static functions that the ops call.
        self.helpers: dict[str, list[GeneratedCode]] = {}
        # For each numbered helper, a name made from its content.
        self.stable_names: dict[str, str] = {}
        # Each function that it defines for the whole program, with its class.
        self.members: list[str] = []

    def read_definitions(self, macros: set[str]) -> None:
        """Fill in all but the list. `macros` are those of the source that includes the file."""
        outline = Outline(self._masked, *self._sections[DEFINITIONS_GUARD], (TYPE_ID_MACRO,))
        if outline.stopped_at is not None:
            raise self._unexpected(outline.stopped_at, "this declaration has no clear end")
        spellings = {name.removeprefix("::"): name for name in self.ops}
        runs: list[list[DeclarationSpan]] = [[]]
        for entry in outline.entries:
            specifiers = words(entry.head.flat)
            if entry.head.flat == TYPE_ID_MACRO:
                name = "".join(self._code[entry.head.position + 1 : entry.end - 1].split())
                op = spellings.get(name.removeprefix("::"), name)
                self.code_of[op] = [self._cut(run) for run in [*runs, [entry]] if run]
                runs = [[]]
            elif not (entry.head.is_function and self._code[entry.end - 1] == "}") or specifiers & macros:
                raise self._unexpected(entry.start, "this is not a plain function, so it must stay with all the ops")
            elif "static" in specifiers and not self.code_of and not runs[0]:
                self._add_helper(entry)
            elif not (member := _MEMBER.search(entry.head.flat)) or specifiers & _NOT_SHARED or self._says_more(entry):
                raise self._unexpected(entry.start, "only code in the same piece could use this definition")
            else:
                self.members.append("::".join(member.groups()))
                if runs[-1] and not self._continues(runs[-1][-1], entry):
                    runs.append([])
                runs[-1].append(entry)
        if runs[0] or list(self.code_of) != self.ops:
            raise self._unexpected(self._sections[DEFINITIONS_GUARD][0], "these are not the ops of the list")
        self._name_helpers()

    def _origin_at(self, position: int) -> Origin:
        return self.path, self._masked.line_at(position)

    def _unexpected(self, position: int, why: str) -> NotSplitError:
        return NotSplitError("not_understood", self._origin_at(position), why)

    def _find_sections(self) -> dict[str, tuple[int, int]]:
        """What stands between each guard's #undef and its #endif. Other directives may only be conditionals."""
        sections: dict[str, tuple[int, int]] = {}
        guard, start, depth, outside = "", 0, 0, 0
        for found in DIRECTIVE.finditer(self._code):
            keyword, operand = found[1], found[2].strip()
            is_new = operand in (LIST_GUARD, DEFINITIONS_GUARD) and operand not in sections
            if not guard and keyword == "ifdef" and is_new and not self._code[outside : found.start()].strip():
                guard, start = operand, found.end()
            elif guard and (keyword, operand) == ("undef", guard) and not self._code[start : found.start()].strip():
                start = found.end()
            elif guard and keyword == "endif" and not depth:
                sections[guard] = (start, found.start())
                guard, outside = "", found.end()
            elif guard and keyword in _CONDITIONALS and (depth or _CONDITIONALS[keyword]):
                depth += _CONDITIONALS[keyword]
            else:
                raise self._unexpected(found.start(), f"this #{keyword[:20]} is not understood")
        if len(sections) != 2 or self._code[outside:].strip():
            raise self._unexpected(outside, "it is not a list of ops followed by their definitions")
        return sections

    def _says_more(self, entry: DeclarationSpan) -> bool:
        """Whether a caller learns more from the definition than from the header, which is all that other pieces see."""
        shape = DeclarationShape(entry, self._code)
        return shape.kind != FUNCTION or "auto" in words(shape.signature) or adds_to_declaration(shape)

    def _continues(self, last: DeclarationSpan, entry: DeclarationSpan) -> bool:
        return last.scope == entry.scope and not self._code[last.end : entry.start].strip(" \t\r\n;")

    def _cut(self, run: list[DeclarationSpan]) -> GeneratedCode:
        start, end = run[0].start, run[-1].end
        code = self._code[start:end]
        if "#" in code:
            for entry in run:
                self._check_conditionals(entry)
        return GeneratedCode(self._text[start:end], code, run[0].scope, self._origin_at(start))

    def _check_conditionals(self, entry: DeclarationSpan) -> None:
        """A conditional must lie within one function's body, and hold whole blocks in each branch."""
        branches = DIRECTIVE.split(self._code[entry.start : entry.end])
        depth = 0
        for keyword, text in zip(branches[1::3], branches[3::3], strict=True):
            depth += _CONDITIONALS[keyword]
            if "{" not in branches[0] or depth < 0 or (depth and text.count("{") != text.count("}")):
                depth = -1
                break
        if depth:
            raise self._unexpected(entry.start, "a conditional cuts across this definition")

    def _add_helper(self, entry: DeclarationSpan) -> None:
        name = _LAST_WORD.search(entry.head.flat)
        if name is None:
            raise self._unexpected(entry.start, "this helper is not understood")
        self.helpers.setdefault(name[0], []).append(self._cut([entry]))

    def _name_helpers(self) -> None:
        alike: Counter[str] = Counter()
        for name, overloads in self.helpers.items():
            text = "".join(f"{helper.scope}{helper.text}" for helper in overloads).replace(name, "")
            if not words(text).isdisjoint(self.helpers):
                raise NotSplitError("not_understood", overloads[0].origin, "this helper calls another")
            if numbered := NUMBERED_HELPER.fullmatch(name):
                # Two that are alike may each keep state.
                alike[text] += 1
                self.stable_names[name] = numbered[1] + digest_fields(text, str(alike[text]))[:12]
