"""Finds where a piece could get another answer from a template than the whole file does.

A compiler makes each instance once, where the file first needs it, and a later overload or definition does not change
it. Such a declaration is a *turn*. If code asks ahead of a turn, a piece that lacks this code asks too late.
"""

from __future__ import annotations

from collections.abc import Iterator

from odsbuild.cxx.reasons import NotSplitError
from odsbuild.cxx.slicing.names import early_calls, operands_of
from odsbuild.cxx.split.body import DEFINITIONS
from odsbuild.cxx.split.declarations import SourceDeclaration
from odsbuild.cxx.split.selection import ShardSelection, SourceSurvey
from odsbuild.cxx.text import shapes
from odsbuild.cxx.text.outline import namespace_of
from odsbuild.cxx.text.words import KEYWORDS, words


class _Turn:
    """A declaration at that position in the body. Code that asks about it has a word of each of the `leads`."""

    def __init__(self, declaration: SourceDeclaration, position: int, leads: list[set[str]]) -> None:
        self.declaration, self.position, self._leads = declaration, position, leads

    def is_asked_by(self, written: set[str]) -> bool:
        return not any(map(written.isdisjoint, self._leads))


class EarlyQuestions:
    """The turns of one source file."""

    def __init__(self, survey: SourceSurvey) -> None:
        self._survey, self._headers = survey, survey.headers
        self._sites = [each for each in survey.source.directives if each.kind == DEFINITIONS]
        placed = [(each.start, each) for each in survey.declarations]
        first = min([*(at for at, _ in placed), *(each.position for each in self._sites)], default=0)
        for header in self._headers.all:
            placed += [(header.position, each) for each in header.outlined[0]] if header.position > first else []
        self._turns = [_Turn(each, at, leads) for at, each in placed for leads in self._leads_of(each, at)]

    def check(self, shard: ShardSelection) -> None:
        """Raises NotSplitError if the shard may ask about a turn, and it or the rest lacks what asked first."""
        for turn in (each for each in self._turns if each.is_asked_by(shard.words)):
            askers = [each.origin for each in self._sites if each.position < turn.position]
            askers += [
                each.origin
                for each in self._survey.declarations
                if each.start < turn.position and not shard.taken.get(each) and _may_ask(each)
                if turn.is_asked_by(each.words)
            ]
            if askers:
                late = turn.declaration
                where = ":".join(map(str, late.origin if late.origin[1] else late.origin[:1])).rpartition("/")[2]
                why = f"a template that is used here may answer otherwise after '{late.name}' in {where}"
                raise NotSplitError("order", askers[0], why)

    def _leads_of(self, each: SourceDeclaration, position: int) -> Iterator[list[set[str]]]:
        """For each way in which it is a turn, the sets of words that lead to a question."""
        survey = self._survey
        if each.kind != shapes.VARIABLE and each.is_declared_by_tool(survey.source):
            return
        if each.is_specialisation:
            yield [self._reaching({each.owner or each.name}, position), *self._reaching_operands(each, position)]
        elif each.kind == shapes.TYPE and each.head.mark == "{":
            if each.name in self._headers.words or any(each.name in one.words for one in self._before(position)):
                yield [self._reaching({each.name}, position)]
        elif survey.completes(each) and each.may_be_tested:
            yield [self._reaching({each.owner} if each.owner else each.names, position)]
        for name in each.names if each.may_add_overload else ():
            if name == shapes.OPERATOR or self._headers.library_calls_early(name):
                yield self._reaching_operands(each, position)
            elif callers := self._early_callers(name, position):
                yield [self._reaching(callers, position), *self._reaching_operands(each, position)]

    def _before(self, position: int) -> Iterator[SourceDeclaration]:
        return (each for each in self._survey.declarations if each.start < position)

    def _mentions(self, name: str, position: int) -> Iterator[tuple[set[str], str]]:
        """The names and the code of what comes before that position, and may bring that name to code that uses it."""
        found = list(self._before(position))
        for header in self._headers.own:
            if header.position <= position and name in header.words:
                declarations, unread = header.outlined
                found += declarations
                if name in unread:
                    yield words(unread), unread
        for each in (each for each in found if name in each.words):
            # A plain function's body asks for itself, whoever calls it.
            if each.kind != shapes.FUNCTION or each.is_generic or each.deduces_result:
                at = each.head.position - each.start
                uses = each.code[:at].rstrip().removesuffix(each.name) + each.code[at:]
                yield {each.owner} if each.owner else each.names or each.words, uses
            elif not each.owner and name in words(each.signature):
                yield each.names, ""

    def _reaching(self, names: set[str], position: int) -> set[str]:
        """The names, and all in the body and the project's headers that leads to one."""
        reached, pending = set(names), list(names)
        while pending:
            for declared, _ in self._mentions(pending.pop(), position):
                pending += (new := declared - reached - KEYWORDS - {shapes.OPERATOR})
                reached |= new
        return reached

    def _early_callers(self, name: str, position: int) -> set[str]:
        templates = (each for each in self._mentions(name, position) if words(each[1]) & {"template", "auto"})
        return {caller for callers, code in templates if name in early_calls(code) for caller in callers}

    def _reaching_operands(self, each: SourceDeclaration, position: int) -> list[set[str]]:
        """What leads to the project's types that it is for. Nothing if it may serve code that has none of them."""
        operands = operands_of(each) - {each.name, each.owner}
        if closed := set(filter(self._is_closed_type, operands)):
            return [self._reaching(closed, position)]
        if each.is_specialisation or namespace_of(each.scope):
            return []
        # Only a global type leads to a global overload. The library's are those of C.
        declared = (*self._survey.declarations, *(one for header in self._headers.own for one in header.outlined[0]))
        types = [one for one in declared if one.kind in (shapes.TYPE, shapes.VARIABLE) and not namespace_of(one.scope)]
        of_c = {name for name in operands if not self._headers.count(rf"class {name}\b")}
        return [self._reaching(of_c.union(*(one.names for one in types)), position)]

    def _is_closed_type(self, name: str) -> bool:
        """Whether it is a type of the project's, and no other type converts to it by a constructor."""
        headers = (each for header in self._headers.own if name in header.words for each in header.outlined[0])
        namesakes = [each for each in (*self._survey.declarations, *headers) if name in each.names]
        types = [each for each in namesakes if each.kind == shapes.TYPE and each.name == name]
        if not types or any(each.kind == shapes.ALIAS for each in namesakes):
            return False
        members = ([part for part, _ in shapes.members_of(each, each.traced.masked)] for each in types)
        return not any(map(shapes.is_convertible, types, members))


def _may_ask(each: SourceDeclaration) -> bool:
    is_bare = each.kind in (shapes.OPENING, shapes.IMPORT) or (each.kind == shapes.TYPE and each.head.mark == ";")
    return not is_bare or "<" in each.code
