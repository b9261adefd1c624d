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
from odsbuild.cxx.split.headers import SourceHeader, SourceHeaders
from odsbuild.cxx.text import shapes
from odsbuild.cxx.text.outline import ANONYMOUS
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.words import words

_UNUSUAL_LETTER = regex(r"[\x80-\xff$\\]")
_ASSEMBLY = regex(r"\b(?:asm|__asm__|__asm)\b")
_ALIAS = regex(r"\busing\s+\w+(?!\w|\s*::)|\btypedef\b[^;]*")
_DEFINED_FRIEND = regex(r"\bfriend\b[^;{]*?\b(operator\b|(?!decltype|__attribute)\w+(?=\s*\())[^;{]*\{")
_FUNCTIONS = (shapes.FUNCTION, shapes.PROTOTYPE)
_DEFINITIONS = (shapes.FUNCTION, shapes.TYPE, shapes.VARIABLE)


def free_names(code: str) -> set[str]:
    """The identifiers in masked code, less those that can only be members."""
    return words(shapes.without_member_names(code))


class SourceSurvey:
    """What all the shards of one source file need to know of it. Raises NotSplitError."""

    def __init__(self, source: PreprocessedSource, headers: SourceHeaders) -> None:
        self.source, self.headers = source, headers
        body = source.body
        self.outline = outline_of(body)
        self.declarations = declarations_of(body, self.outline)
        self._check_body()
        self._check_preprocessor_state()
        self.local_types = {
            each.name for each in self.declarations if each.kind == shapes.TYPE and self._is_local(each)
        }
        self.type_names = {each.name for each in self.declarations if each.kind in (shapes.TYPE, shapes.ALIAS)}
        templates = {each.name for each in self.declarations if each.is_template and self._is_local(each)}
        # What code cannot mean without naming it. An alias or a header may have another thing of the same name.
        aliases = words(" ".join(_ALIAS.findall(body.code)))
        self.unshared_names = (self.local_types | templates) - aliases - headers.words
        callable_names = {name for each in self.declarations if each.may_add_overload for name in each.names}
        self.called_by_headers = {
            name for name in callable_names & headers.words if any(each.may_call(name) for each in headers.all)
        }
        self.named_by_later_headers = self._named_by_later_headers()
        bare = (each for each in reversed(self.declarations) if each.kind not in _DEFINITIONS or each.is_bare_class)
        self._announced = {name: each.start for each in bare for name in each.names}
        # What adds to an earlier declaration, and the names of those that a header's code may use.
        self.additions = {each for each in self.declarations if self.completes(each) and adds_to_declaration(each)}
        names = {name for each in self.additions for name in each.names}
        self.used_by_headers = {name for name in names if headers.count(rf"{name}\b(?<!\w{name})") > 1}
        self.used_by_headers.add(shapes.OPERATOR)

    def completes(self, each: SourceDeclaration) -> bool:
        """Whether something else may have declared it: its class or namespace, a header, or the body."""
        if each.owner or any(self._announced.get(name, each.start) < each.start for name in each.names):
            return True
        shared = set() if each.is_internal else each.names & self.headers.words
        if each.is_only_variable:
            return any(header.may_declare_variable(name) for name in shared for header in self.headers.all)
        return bool(shared)

    def defined_friends(self) -> set[str]:
        """The short names of the friends that a shard may know by a prototype, while it lacks their classes."""
        headers = (each for each in self.headers.own if "friend" in each.words)
        templates = [each for header in headers for each in header.outlined[0] if each.is_template]
        return {
            f"{each.innermost_scope}::{found[1]}"
            for each in (*self.declarations, *templates)
            if "friend" in each.words
            for found in _DEFINED_FRIEND.finditer(each.code)
        }

    def _is_local(self, declaration: SourceDeclaration) -> bool:
        """Whether no header can have declared it."""
        if declaration.owner or declaration.is_specialisation or not declaration.name:
            return False
        return declaration.is_internal or declaration.name not in self.headers.words

    def _named_by_later_headers(self) -> set[str]:
        named: set[str] = set()
        for header in self._later_headers():
            earlier = (each for each in self.declarations if each.start < header.position and not each.owner)
            named |= {name for each in earlier for name in each.names} & free_names(header.text)
        return named

    def _later_headers(self) -> list[SourceHeader]:
        return [each for each in self.headers.all if self.declarations and self.declarations[0].start < each.position]

    def _check_preprocessor_state(self) -> None:
        """A shard repeats the file's directives. Nothing else in the file may sway the preprocessor."""
        source = self.source
        unfollowed = {"push_macro", "pop_macro", *["__COUNTER__"] * bool(self._later_headers())}
        for path in source.body_files:
            if found := unfollowed & source.words_of(path):
                raise NotSplitError("not_understood", (path, 0), f"{min(found)} is not followed")
        if f'{os.path.basename(source.path)}"' in self.headers.text:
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
        self.words_of_ops = survey.source.macros.reach_of(words(code))
        self.words = set(self.words_of_ops)
        self.names = survey.source.macros.reach_of(free_names(code))
        self.names |= survey.named_by_later_headers
        while self._take_more():
            pass

    def copied_texts(self) -> dict[SourceDeclaration, str]:
        return {each: each.text[: None if is_whole else len(each.signature)] for each, is_whole in self.taken.items()}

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
                if self._misses(declaration) or self._is_needed(declaration):
                    self._take(declaration, self._must_be_copied(declaration))
                elif self._may_be_found(declaration):
                    # A template may test its value or its type, and quietly go another way if it has neither.
                    is_tested = declaration.is_constant or declaration.deduces_result
                    is_bare = declaration.kind == shapes.FUNCTION and not is_tested
                    self._take(declaration, not is_bare and self._must_be_copied(declaration))
        return self.taken != before

    def _misses(self, each: SourceDeclaration) -> bool:
        """Whether it adds to a declaration that the shard's code, or a header's, may use."""
        survey = self._survey
        is_used = each.names & self.words or each.names & survey.used_by_headers
        return each in survey.additions and each.owner not in self._hidden and bool(is_used)

    def _is_needed(self, each: SourceDeclaration) -> bool:
        survey = self._survey
        if each.kind == shapes.OPENING:
            return True
        if each.kind == shapes.INERT:
            # An instantiation may say that another library has the instance, or define a friend of a local class.
            is_for_local = each.code.startswith("template") and words(each.code) & survey.local_types & self.names
            return "extern" in each.specifiers or bool(is_for_local)
        if each.is_specialisation:
            return survey.unshared_names & {*each.needed_types, each.owner or each.name} <= self.names
        if each.kind == shapes.TYPE and self._completes_declaration(each):
            return True
        # A header's code may use what it declares, and the linker cannot supply an inline function or a template.
        is_for_each_user = each.kind in _DEFINITIONS and not (each.is_defined_once or each.is_internal)
        if is_for_each_user and each.name in survey.headers.words and each.owner not in self._hidden:
            return True
        if each.owner and each.kind in _DEFINITIONS:
            return self._is_needed_member(each)
        # A private function that is used must be defined. Any argument may become a local type, as `{}` does.
        if each.name in survey.called_by_headers and not words(each.parameters).isdisjoint(survey.local_types):
            return True
        return shapes.OPERATOR in each.names or not self.names.isdisjoint(each.names)

    def _completes_declaration(self, each: SourceDeclaration) -> bool:
        """Whether a header may declare the class, so that code can convert or delete a pointer without its name."""
        is_out_of_reach = each.name in self._survey.local_types or each.owner in self._hidden
        return bool(each.name) and not (is_out_of_reach or each.is_declared_by_tool(self._survey.source))

    def _is_needed_member(self, each: SourceDeclaration) -> bool:
        """Whether it needs a definition whose name is qualified, and which was therefore declared before."""
        if each.kind == shapes.TYPE:
            return each.name in self.names and each.owner not in self._hidden
        if each.is_defined_once and not each.deduces_result:
            return False
        is_named = each.name in self.words or (each.name == shapes.OPERATOR and each.owner in self.words)
        is_named |= each.kind == shapes.FUNCTION and each.is_constant
        return each.owner not in self._hidden and (is_named or each.owner in self._survey.local_types)

    def _may_be_found(self, each: SourceDeclaration) -> bool:
        is_called = each.may_add_overload and not self._survey.called_by_headers.isdisjoint(each.names)
        return is_called and not each.is_declared_by_tool(self._survey.source)

    def _must_be_copied(self, each: SourceDeclaration) -> bool:
        if each.owner and each.kind != shapes.TYPE and each.is_defined_once and each in self._survey.additions:
            why = f"the definition of '{each.name}' may add to its declaration, and only the rest can have it"
            raise NotSplitError("not_understood", each.origin, why)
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
