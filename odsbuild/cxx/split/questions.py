"""Finds where a piece could get another answer from a template than the whole file does.

A compiler makes each instance once, where the file first needs it, and a later overload or definition does not change
it. Such a declaration is a *turn*. If code asks ahead of a turn, a piece that lacks this code asks too late.
"""

from __future__ import annotations

from collections.abc import Iterator

from odsbuild.cxx.reasons import NotSplitError
from odsbuild.cxx.slicing.names import called_with_braces, early_calls, used_names
from odsbuild.cxx.slicing.triggers import ANY_CONVERSION
from odsbuild.cxx.split.body import DEFINITIONS
from odsbuild.cxx.split.declarations import SourceDeclaration
from odsbuild.cxx.split.selection import ShardSelection, SourceSurvey
from odsbuild.cxx.text import shapes
from odsbuild.cxx.text.outline import namespace_of
from odsbuild.cxx.text.words import KEYWORDS, words

# Words of which code must have one to involve something. None if any code may involve it.
_Leads = set[str] | None


class EarlyQuestions:
    """The turns of one source file. `lists` has the ops that stay in the rest's text, by their position in the body."""

    def __init__(self, survey: SourceSurvey, lists: dict[int, list[str]]) -> None:
        self._survey, self._headers, self._lists = survey, survey.headers, lists
        self._sites = [each for each in survey.source.directives if each.kind == DEFINITIONS]
        placed = [(each.start, each) for each in survey.declarations]
        first = min([*(at for at, _ in placed), *(each.position for each in self._sites)], default=0)
        for header in self._headers.all:
            placed += [(header.position, each) for each in header.outlined[0]] if header.position > first else []
        # Each with its position, and the leads that code has all of if it asks about it.
        self._turns = [
            (each, at, [leads for seeds in topics if (leads := self._leads(seeds, at)) is not None])
            for at, each in placed
            for topics in self._topics(each, at)
        ]

    def check(self, shard: ShardSelection) -> None:
        """Raises NotSplitError if the shard may ask about a turn, and it or the rest lacks what asked first."""
        for turn, position, leads in self._turns:
            written = shard.words_of_ops.union(*(each.words for each in shard.taken if each is not turn))
            if not any(map(written.isdisjoint, leads)):
                askers = [each.origin for each in self._sites if each.position < position]
                missed = (each for each in self._before(position) if not shard.taken.get(each))
                if askers := askers + [each.origin for each in missed if self._may_ask(each, leads)]:
                    where = ":".join(map(str, filter(None, turn.origin))).rpartition("/")[2]
                    why = f"a template that is used here may answer otherwise after '{turn.name}' in {where}"
                    raise NotSplitError("order", askers[0], why)

    def _may_ask(self, each: SourceDeclaration, leads: list[set[str]]) -> bool:
        is_bare = each.kind in (shapes.OPENING, shapes.IMPORT) or each.is_bare_class
        listed = (op for at, ops in self._lists.items() if each.start <= at < each.end for op in ops)
        written = each.words | words(" ".join(listed))
        return (not is_bare or "<" in each.code) and not any(map(written.isdisjoint, leads))

    def _topics(self, each: SourceDeclaration, position: int) -> Iterator[list[_Leads]]:
        """For each way in which it is a turn, what a question must involve: a template, a type, or one of each."""
        if each.is_declared_by_tool(self._survey.source):
            return
        if each.is_specialisation:
            # Compilers refuse a late one that is not partial, unless the class had no definition.
            if each.is_template or each.kind == shapes.TYPE:
                yield [self._own_template(each), self._operands(each)]
        elif each.kind == shapes.TYPE and each.head.mark == "{":
            if each.name in self._headers.words or any(each.name in one.words for one in self._before(position)):
                yield [{each.name}]
        elif self._survey.completes(each) and each.may_be_tested:
            yield [{each.owner} if each.owner else each.names]
        for name in each.names if each.may_add_overload else ():
            templates = self._templates_with(name, position) if name != shapes.OPERATOR else []
            callers = [names for names, code in templates if name in early_calls(code)]
            callers += [None] * (name == shapes.OPERATOR or self._headers.library_calls_early(name))
            if callers:
                # A list in braces has no need of the parameter's type.
                is_open = any(name in called_with_braces(code) for _, code in templates)
                operands = (None if is_open else self._operands(each)) or self._global_types(each)
                yield [None if None in callers else set[str]().union(*filter(None, callers)), operands]

    def _before(self, position: int) -> Iterator[SourceDeclaration]:
        return (each for each in self._survey.declarations if each.start < position)

    def _own(self, word: str, position: int | None = None) -> list[SourceDeclaration]:
        """The declarations of the body and the project's headers that have the word, up to that position."""
        end = len(self._survey.source.body.code) if position is None else position
        headers = (each for each in self._headers.own if each.position <= end and word in each.words)
        found = (*self._before(end), *(each for header in headers for each in header.outlined[0]))
        return [each for each in found if word in each.words]

    def _unread(self, word: str) -> str:
        """What could not be outlined, of the project's headers that have the word."""
        return ";".join(each.outlined[1] for each in self._headers.own if word in each.words)

    def _templates_with(self, name: str, position: int) -> list[tuple[_Leads, str]]:
        """What brings each of the project's, and its code, less its own name, which would look like a call."""
        templates: list[tuple[_Leads, str]] = [(words(unread := self._unread(name)), unread)]
        for each in self._own(name, position):
            if not each.words.isdisjoint(("template", "auto")):
                at = each.head.position - each.start
                code = each.code[:at].rstrip().removesuffix(each.name) + each.code[at:]
                templates.append((self._brought_by(each, name), code))
        return templates

    def _leads(self, seeds: _Leads, position: int) -> _Leads:
        """The seeds, and the names of all that may bring one to the code that uses it."""
        if seeds is None:
            return None
        reached, pending = set(seeds), list(seeds)
        while pending:
            name = pending.pop()
            found = unread if name in (unread := words(self._unread(name))) else set()
            for each in self._own(name, position):
                if (names := self._brought_by(each, name)) is None:
                    return None
                found |= names
            pending += (new := found - reached - KEYWORDS)
            reached |= new
        return reached

    def _brought_by(self, each: SourceDeclaration, name: str) -> _Leads:
        """What code has if this declaration brings it that name."""
        is_plain = each.kind == shapes.FUNCTION and not (each.is_generic or each.deduces_result)
        if is_plain and (each.owner or name not in words(each.signature)):
            return set()  # Such a body asks for itself, whoever calls it.
        if each.is_specialisation:
            is_unnamed = not self._own_template(each)
        else:
            is_called = each.name == shapes.OPERATOR or (each.is_generic and self._headers.library_calls(each.name))
            is_unnamed = each.may_add_overload and is_called
        if is_unnamed:
            return {name} if name in each.needed_types else self._operands(each)
        return {each.owner} if each.owner else each.names or each.words

    def _own_template(self, specialisation: SourceDeclaration) -> _Leads:
        name = specialisation.owner or specialisation.name
        return None if any(each.is_library and name in each.words for each in self._headers.all) else {name}

    def _operands(self, each: SourceDeclaration) -> _Leads:
        """The project's types that it needs, and those that convert to any type."""
        if not (closed := set(filter(self._is_closed_type, each.needed_types))):
            return None
        classes = (one for one in self._own(shapes.OPERATOR) if one.kind == shapes.TYPE and "template" in one.words)
        return closed | {one.name for one in classes if ANY_CONVERSION in used_names(one.code)}

    def _is_closed_type(self, name: str) -> bool:
        """Whether it is a type of the project's, and no other type converts to it by a constructor."""
        namesakes = [each for each in self._own(name) if name in each.names]
        types = [each for each in namesakes if each.kind == shapes.TYPE and each.name == name]
        if not types or any(each.kind == shapes.ALIAS for each in namesakes):
            return False
        members = ([part for part, _ in shapes.members_of(each, each.traced.masked)] for each in types)
        return not any(map(shapes.is_convertible, types, members))

    def _global_types(self, overload: SourceDeclaration) -> _Leads:
        """Only those lead to an overload in the global namespace. The library's are those of C."""
        if namespace_of(overload.scope):
            return None
        types = (each for key in shapes.TYPE_KEYS for each in self._own(key))
        own = (each.names for each in types if each.kind != shapes.FUNCTION and not namespace_of(each.scope))
        return {name for name in overload.needed_types if not self._headers.count(rf"class {name}\b")}.union(*own)
