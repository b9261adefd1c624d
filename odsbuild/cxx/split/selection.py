"""Chooses what a shard takes from the body of its source file.

Whatever the shard's code names is taken, and then whatever that names. C++ also finds declarations that nobody in the
shard names: specialisations, operators, and functions that a header's template calls. Those are taken too, or at least
declared, so that every call means what it means in the whole file.
"""

from __future__ import annotations

import os
import re

from odsbuild.cxx.reasons import WHOLE_FILE, NotSplitError
from odsbuild.cxx.split.body import DEFINITIONS, INCLUDE, PreprocessedSource
from odsbuild.cxx.split.declarations import SourceDeclaration, adds_to_declaration, declarations_of, outline_of
from odsbuild.cxx.text import shapes
from odsbuild.cxx.text.outline import ANONYMOUS
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.words import LEAD_EXPRESSIONS, words

_AFTER_CALLED_NAME = regex(r"\s*(?:<|\(\s*[^\s)])")
_BEFORE_CALLED_NAME = regex(rf"(?:[^\w\s.:>]|[^-]>|[^:]:|\b(?:{'|'.join(sorted(LEAD_EXPRESSIONS))}))\Z")
# That pattern is tried at every position, so it is given only this many characters before the name.
_BEFORE_LENGTH = 16
_UNUSUAL_LETTER = regex(r"[\x80-\xff$\\]")
_ASSEMBLY = regex(r"\b(?:asm|__asm__|__asm)\b")
_ALIAS = regex(r"\busing\s+\w+(?!\w|\s*::)|\btypedef\b[^;]*")
_INTEGER = regex(r"(?:(?:const|extern|signed|unsigned|int|long|short|char|bool|[\w:]+_t) )+[\w:]+")
_FUNCTIONS = (shapes.FUNCTION, shapes.PROTOTYPE)
_DEFINITIONS = (shapes.FUNCTION, shapes.TYPE, shapes.VARIABLE)


def free_names(code: str) -> set[str]:
    """The identifiers in masked code, less those that can only be members."""
    return words(shapes.without_member_names(code))


def _is_constant(each: SourceDeclaration) -> bool:
    return not each.specifiers.isdisjoint(("constexpr", "consteval"))


def _may_add_overload(each: SourceDeclaration) -> bool:
    """`T name(U);` and `T name;` look like variables, but what they declare depends on what `T` and `U` are."""
    if each.kind == shapes.IMPORT:
        return True
    is_unsure = each.kind == shapes.VARIABLE and each.is_defined_once and each.head.mark in "(;"
    return (is_unsure or each.kind in _FUNCTIONS) and not (each.owner or each.is_specialisation)


class SourceSurvey:
    """What all the shards of one source file need to know of it. Raises NotSplitError."""

    def __init__(self, source: PreprocessedSource) -> None:
        self.source = source
        body = source.body
        self.outline = outline_of(body)
        self.declarations = declarations_of(body, self.outline)
        self._header_text = "\n".join(text for text, _, _ in source.header_runs)
        self._check_body()
        self._check_preprocessor_state()
        self.header_words = words(self._header_text)
        self.local_types = {
            each.name for each in self.declarations if each.kind == shapes.TYPE and self._is_local(each)
        }
        self.type_names = {each.name for each in self.declarations if each.kind in (shapes.TYPE, shapes.ALIAS)}
        templates = {each.name for each in self.declarations if each.is_template and self._is_local(each)}
        # What code cannot mean without naming it. An alias or a header may have another thing of the same name.
        aliases = words(" ".join(_ALIAS.findall(body.code)))
        self.unshared_names = (self.local_types | templates) - aliases - self.header_words
        callable_names = {name for each in filter(_may_add_overload, self.declarations) for name in each.names}
        self.called_by_headers = set(filter(self._is_called_by_header, callable_names & self.header_words))
        self.named_by_later_headers = self._named_by_later_headers()
        self.completions = list(filter(self._completes_header, self.declarations))

    def count_in_headers(self, pattern: str) -> int:
        return len(re.findall(pattern, self._header_text))

    def _completes_header(self, each: SourceDeclaration) -> bool:
        """Whether it is a variable to which a header gives no bound, or a constant to which it gives no value."""
        if each.kind != shapes.VARIABLE or each.is_internal or each.name not in self.header_words:
            return False
        declared = rf"{each.name}(?<=[\s*]{each.name})\s*"
        if each.head.mark == "[":
            return bool(self.count_in_headers(rf"{declared}\[\s*\]\s*;"))
        is_constant = "const" in each.specifiers and _INTEGER.fullmatch(each.head.flat)
        return bool(is_constant and self.count_in_headers(f"{declared};"))

    def _is_local(self, declaration: SourceDeclaration) -> bool:
        """Whether no header can have declared it."""
        if declaration.owner or declaration.is_specialisation or not declaration.name:
            return False
        return declaration.is_internal or declaration.name not in self.header_words

    def _is_called_by_header(self, name: str) -> bool:
        """Whether a header may call it with arguments and no qualifier, which looks in the arguments' namespaces."""
        text, start = self._header_text, -1
        while (start := text.find(name, start + 1)) >= 0:
            if _AFTER_CALLED_NAME.match(text, start + len(name)):
                if _BEFORE_CALLED_NAME.search(text[max(start - 100, 0) : start].rstrip()[-_BEFORE_LENGTH:]):
                    return True
        return False

    def _named_by_later_headers(self) -> set[str]:
        named: set[str] = set()
        starts = self.source.body.starts
        for text, _, lines_before in self.source.header_runs:
            if self.declarations and self.declarations[0].start < starts[lines_before]:
                earlier = (each for each in self.declarations if each.start < starts[lines_before] and not each.owner)
                named |= {name for each in earlier for name in each.names} & free_names(text)
        return named

    def _check_preprocessor_state(self) -> None:
        """A shard repeats the file's directives. Nothing else in the file may sway the preprocessor."""
        source = self.source
        first = min((each.start for each in self.declarations), default=len(source.body.code))
        has_later_header = any(first < source.body.starts[lines] for _, _, lines in source.header_runs[-1:])
        unfollowed = {"push_macro", "pop_macro", *["__COUNTER__"] * has_later_header}
        for path in source.body_files:
            if found := unfollowed & source.words_of(path):
                raise NotSplitError("not_understood", (path, 0), f"{min(found)} is not followed")
        if f'{os.path.basename(source.path)}"' in self._header_text:
            raise NotSplitError("not_understood", WHOLE_FILE, "a header names this file, as with __BASE_FILE__")

    def _check_body(self) -> None:
        for each in self.declarations:
            if _UNUSUAL_LETTER.search(each.signature if each.kind == shapes.FUNCTION else each.code):
                raise NotSplitError("not_understood", each.origin, "a name with such letters is not followed")
            if each.kind == shapes.UNKNOWN:
                raise NotSplitError("not_understood", each.origin, "this declaration is not understood")
        for directive in self.source.directives:
            if directive.kind == DEFINITIONS or (directive.kind == INCLUDE and directive.subject):
                if self.outline.entry_at(directive.position) or ANONYMOUS in self.outline.scope_at(directive.position):
                    why = "this file is included inside a declaration or an anonymous namespace"
                    raise NotSplitError("not_understood", directive.origin, why)


class ShardSelection:
    """The declarations for a shard whose generated code, masked, is `code`. Raises NotSplitError."""

    def __init__(self, survey: SourceSurvey, code: str) -> None:
        self._survey = survey
        # With True for those that it takes whole, and False for those that it only declares.
        self.taken: dict[SourceDeclaration, bool] = {}
        self.words = survey.source.macros.reach_of(words(code))
        self.names = survey.source.macros.reach_of(free_names(code))
        self.names |= survey.named_by_later_headers
        while self._take_more():
            pass
        # A template may test for the bound or the value, and quietly go another way in a shard.
        for each in survey.completions:
            is_named = each.name in self.words or survey.count_in_headers(rf"{each.name}\b(?<!\w{each.name})") > 1
            if is_named and each not in self.taken:
                why = f"a header lacks the bound or value of '{each.name}'"
                raise NotSplitError("not_understood", each.origin, why)

    def left_undefined(self) -> list[SourceDeclaration]:
        """The private functions that the shard only declares."""
        return [each for each, is_whole in self.taken.items() if not (is_whole or each.is_defined_once)]

    def has_private_type(self) -> bool:
        return any(ANONYMOUS in each.scope and each.kind not in _FUNCTIONS for each in self.taken)

    def _take_more(self) -> bool:
        before = dict(self.taken)
        # What follows `)->` may be a result type, though it looks like a member.
        self.names |= self.words & self._survey.type_names
        self._hidden = self._survey.local_types - self.names
        for declaration in self._survey.declarations:
            if not self.taken.get(declaration):
                if self._is_needed(declaration):
                    self._take(declaration, self._must_be_copied(declaration))
                elif self._may_be_found(declaration):
                    # A template may test its value or its type, and quietly go another way if it has neither.
                    is_tested = _is_constant(declaration) or declaration.deduces_result
                    is_bare = declaration.kind == shapes.FUNCTION and not is_tested
                    self._take(declaration, not is_bare and self._must_be_copied(declaration))
        return self.taken != before

    def _is_needed(self, each: SourceDeclaration) -> bool:
        survey = self._survey
        if each.kind == shapes.OPENING:
            return True
        if each.kind == shapes.INERT:
            # An instantiation may say that another library has the instance, or define a friend of a local class.
            is_for_local = each.code.startswith("template") and words(each.code) & survey.local_types & self.names
            return "extern" in each.specifiers or bool(is_for_local)
        if each.is_specialisation:
            return survey.unshared_names & {*each.plain_arguments, each.owner or each.name} <= self.names
        if each.kind == shapes.TYPE and self._completes_declaration(each):
            return True
        # A header's code may use what it declares, and the linker cannot supply an inline function or a template.
        is_for_each_user = each.kind in _DEFINITIONS and not (each.is_defined_once or each.is_internal)
        if is_for_each_user and each.name in survey.header_words and each.owner not in self._hidden:
            return True
        if each.owner and each.kind in _DEFINITIONS:
            return self._is_needed_member(each)
        # A private function that is used must be defined. Any argument may become a local type, as `{}` does.
        if each.name in survey.called_by_headers and not words(each.parameters).isdisjoint(survey.local_types):
            return True
        return shapes.OPERATOR in each.names or not self.names.isdisjoint(each.names)

    def _completes_declaration(self, each: SourceDeclaration) -> bool:
        """Whether a header may declare the class, so that code can convert or delete a pointer to it without its name.

        The tool's storage classes are complete in no other file, and are used only through their attributes and types.
        """
        is_out_of_reach = each.name in self._survey.local_types or each.owner in self._hidden
        return bool(each.name) and not (is_out_of_reach or self._survey.source.title_of(each.origin[0]))

    def _is_needed_member(self, each: SourceDeclaration) -> bool:
        """Whether it needs a definition whose name is qualified, and which was therefore declared before."""
        if each.kind == shapes.TYPE:
            return each.name in self.names and each.owner not in self._hidden
        is_named = each.name in self.words or (each.name == shapes.OPERATOR and each.owner in self.words)
        if each.is_defined_once and not each.deduces_result:
            if is_named and each.kind == shapes.FUNCTION and adds_to_declaration(each.signature, each.parameters):
                why = f"the definition of '{each.name}' adds a default or an attribute"
                raise NotSplitError("not_understood", each.origin, why)
            return False
        is_named |= each.kind == shapes.FUNCTION and _is_constant(each)
        return each.owner not in self._hidden and (is_named or each.owner in self._survey.local_types)

    def _may_be_found(self, each: SourceDeclaration) -> bool:
        # What the tool defines for the whole program, it also declares in a header.
        if each.kind == shapes.FUNCTION and each.is_defined_once and self._survey.source.title_of(each.origin[0]):
            return False
        return _may_add_overload(each) and not self._survey.called_by_headers.isdisjoint(each.names)

    def _must_be_copied(self, each: SourceDeclaration) -> bool:
        if each.kind == shapes.VARIABLE and each.is_defined_once:
            # In `const char *name`, only the characters are constant.
            is_constant = "const" in words(each.head.flat.rpartition("*")[2]) and "&" not in each.head.flat
            if each.owner or "extern" in each.specifiers or not (is_constant or "typedef" in each.specifiers):
                raise NotSplitError(
                    "state", each.origin, f"'{each.name or each.head.flat}' is one variable for the whole program"
                )
        if each.kind != shapes.FUNCTION or not each.is_defined_once:
            return True
        if each.deduces_result:
            raise NotSplitError(
                "not_understood", each.origin, f"'{each.name}' has no prototype, as its result is `auto`"
            )
        return False

    def _take(self, each: SourceDeclaration, is_whole: bool) -> None:
        if self.taken.get(each) == is_whole:
            return
        self.taken[each] = is_whole
        code = each.code if is_whole else each.signature
        self._check_text(each, code)
        self.words |= words(code)
        self.names |= free_names(code) - (set() if is_whole or each.kind != shapes.FUNCTION else each.names)

    def _check_text(self, each: SourceDeclaration, code: str) -> None:
        """The text has been through the preprocessor, and must come through it again as it is."""
        if _ASSEMBLY.search(code):
            raise NotSplitError("not_understood", each.origin, f"'{each.name}' holds assembly")
        if code.count("\n") != each.traced.text.count("\n", each.start, each.start + len(code)):
            raise NotSplitError("not_understood", each.origin, f"'{each.name}' holds a string of several lines")
        source = self._survey.source
        for name in words(code) & source.lasting_macros:
            for body in source.macros.bodies(name):
                is_used = not body.startswith(b"(") or re.search(rf"\b{name}\s*\(", code)
                if is_used and body.strip() != name.encode():
                    raise NotSplitError("not_understood", each.origin, f"a copy might expand the macro {name} again")
