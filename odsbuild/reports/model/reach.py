"""The compiles that an edit to each record reaches, worked out from what each file was found to use.

The launcher compiles a file when the text of a declaration that it uses has changed. An edit to a class or a trait
changes the declarations that are made from it. But it goes no further than a record that has a declaration
of its own: an op holds only the name of an enum, and a file that uses the op uses the enum too, by that name.
A type constraint or a predicate is checked in the verifiers, so it reaches only the definitions of its users.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_

from odsbuild.cxx.text.words import words
from odsbuild.engine.task import Task
from odsbuild.keys.builder import UnitKeys
from odsbuild.keys.closure import Closure
from odsbuild.reports.model.compile_index import CompileIndex, HeaderReaders
from odsbuild.reports.model.compiles import declaration_of
from odsbuild.reports.model.lookup import Sources
from odsbuild.support.errors import OdsbuildError
from odsbuild.support.files import read_bytes
from odsbuild.syntax.statement import PLAIN_KINDS
from odsbuild.trees.tree import TreeOutput

_TEMPLATES = ("class", "multiclass")
_BODY = re.compile(r"\)\s*(?:const\s*)?\{")


@dataclass(frozen=True)
class MadeRecord:
    """A record that a statement makes. `declaration` is its C++ name, if it has one."""

    name: str  # empty if it is anonymous
    declaration: str | None
    classes: frozenset[str]
    has_bodies: bool  # whether its declaration holds hand-written function bodies


class TreeReach:
    """The reach of the records of one tree."""

    def __init__(self, sources: Sources, index: CompileIndex) -> None:
        self.sources = sources
        self.index = index
        self._outputs: dict[UnitKeys, list[TreeOutput]] = {}
        for output in sources.outputs:
            self._outputs.setdefault(sources.view.keys(output.job), []).append(output)
        self._units: dict[UnitKeys, UnitReach] = {}
        # Most statements are in many units, and evaluating one is dear. By file and line.
        self._made: dict[tuple[str, int], list[MadeRecord]] = {}

    def unit(self, keys: UnitKeys) -> UnitReach:
        if keys not in self._units:
            self._units[keys] = UnitReach(self, keys, self._outputs[keys])
        return self._units[keys]

    def readers_of(self, output: TreeOutput) -> int:
        readers = self.index.readers.get(self.sources.real(output.job.output))
        return readers.all if readers else 0

    @cached_property
    def kept(self) -> set[str]:
        """The declarations, in the tree's own headers, that some compile keeps."""
        return {subject for readers in self.index.readers.values() for subject in readers.by_subject}

    def made_in(self, keys: UnitKeys) -> list[list[MadeRecord]] | None:
        """What each statement of a unit makes, or None if it has an error."""
        graph = keys.graph
        spots = [
            (self.sources.real(source.path), statement.line)
            for source, statement in zip(graph.sources, graph.statements, strict=True)
        ]
        if keys.unit.error or not (all(spot in self._made for spot in spots) or self._evaluate(keys, spots)):
            return None
        return [self._made[spot] for spot in spots]

    def _evaluate(self, keys: UnitKeys, spots: list[tuple[str, int]]) -> bool:
        records = self.sources.evaluate(self._outputs[keys][0].job)
        if records is None:
            return False
        in_order = sorted(set(spots))
        made: dict[tuple[str, int], list[MadeRecord]] = {spot: [] for spot in in_order}
        for record in records:
            try:
                declaration = declaration_of(record)
            except OdsbuildError:
                declaration = None
            if declaration or not record.is_anonymous:
                # The last place is the outermost `defm`.
                place = records.locate(record.definition.places[-1])
                spot = in_order[bisect_right(in_order, (self.sources.real(place.path), place.line)) - 1]
                name = "" if record.is_anonymous else record.name
                has_bodies = bool(_BODY.search(str(record.get("extraClassDeclaration"))))
                made[spot].append(MadeRecord(name, declaration, frozenset(record.superclasses), has_bodies))
        self._made = made | self._made
        return True


class UnitReach:
    """The reach of the statements of one unit, through that unit's outputs. Statements go by their position."""

    def __init__(self, reach: TreeReach, keys: UnitKeys, outputs: list[TreeOutput]) -> None:
        self._reach = reach
        self._keys = keys
        self._graph = keys.graph
        self.outputs = outputs

    @cached_property
    def closures(self) -> list[Closure | None]:
        """What each output's generator reads, if that is known."""
        tasks = (Task(output.job, self._reach.sources.view, output.journal) for output in self.outputs)
        return [None if task.reads is None else self._graph.closure(task.reads) for task in tasks]

    @cached_property
    def _read(self) -> list[tuple[str, HeaderReaders, Closure | None]]:
        """The outputs that some compile reads."""
        known, real = self._reach.index.readers, self._reach.sources.real
        paths = [real(output.job.output) for output in self.outputs]
        return [(path, known[path], self.closures[at]) for at, path in enumerate(paths) if path in known]

    @cached_property
    def _made(self) -> list[list[MadeRecord]] | None:
        return self._reach.made_in(self._keys)

    def made(self, position: int) -> list[MadeRecord]:
        made = self._made[position] if self._read and self._made else []
        # Statements that share a line share a list.
        statement = self._graph.statements[position]
        is_plain = statement.kind in PLAIN_KINDS
        return [record for record in made if not is_plain or record.name in ("", statement.name)]

    @cached_property
    def compiles(self) -> list[int]:
        """For each statement, the compiles that an ordinary edit to it reaches."""
        count = len(self._graph.statements)
        if not self._read:
            return [0] * count
        declaring, defining = [0] * count, [0] * count
        for path, readers, closure in self._read:
            unsliced = readers.whole | readers.definitions
            # Where files keep nothing by a record's declaration, as of rewrite patterns, they need all that is there.
            made = (each for at in (closure.roots if closure else ()) for each in self.made(at))
            holders = unsliced if any(each.declaration in readers.by_subject for each in made) else readers.all
            mentioned = words(read_bytes(path) or b"") if unsliced else set()
            for position in range(count) if closure is None else closure.members:
                if closure is None or self._made is None:
                    defining[position] |= readers.all
                    continue
                declarations = [record.declaration for record in self.made(position) if record.declaration]
                for declaration in declarations:
                    keepers = readers.by_subject.get(declaration, 0)
                    declaring[position] |= keepers
                    defining[position] |= keepers & self._reach.index.shards
                    if declaration.rpartition("::")[2] in mentioned:
                        # Rewriters only refer to an op, which is no root of theirs.
                        (defining if position in closure.roots else declaring)[position] |= unsliced
                if not declarations and position in closure.roots and self._is_read_itself(position):
                    defining[position] |= holders
        return list(map(or_, _spread(declaring, self._onward_to_declarations), _spread(defining, self._onward)))

    def of(self, positions: Iterable[int]) -> int:
        return reduce(or_, map(self.compiles.__getitem__, positions), 0)

    def at_most(self, positions: Iterable[int]) -> int:
        """The compiles that no edit to these statements can go beyond, however unusual."""
        dependents = self._beyond(set(positions), self._users)
        declarations = [each.declaration for at in dependents for each in self.made(at) if each.declaration]
        found = 0
        for _, readers, closure in self._read:
            found |= readers.all if closure is None else readers.whole | readers.definitions
            for declaration in declarations:
                found |= readers.by_subject.get(declaration, 0)
        return found

    def declarations(self, positions: Iterable[int], *, or_definitions: bool = False) -> list[str]:
        """Those that an ordinary edit to these statements changes, or also those whose definitions it does."""
        reached = sorted(self._beyond(set(positions), self._onward if or_definitions else self._onward_to_declarations))
        return [record.declaration for at in reached for record in self.made(at) if record.declaration]

    @cached_property
    def _constraints(self) -> set[int]:
        """The statements of type constraints and predicates, and of their classes. A TypeDef is more than that."""
        classes, found = {"TypeConstraint", "Pred"}, set()
        definers = {"AttrOrTypeDef"}
        for position, statement in enumerate(self._graph.statements):
            parents = statement.derives.split()
            if not definers.isdisjoint(parents):
                definers.add(statement.name)
            elif statement.kind in ("class", "def") and not classes.isdisjoint(parents):
                classes.add(statement.name)
                found.add(position)
        return found

    @staticmethod
    def _beyond(positions: set[int], users: dict[int, list[int]]) -> set[int]:
        found, pending = set(positions), list(positions)
        while pending:
            fresh = set(users.get(pending.pop(), ())) - found
            found |= fresh
            pending += fresh
        return found

    def _is_read_itself(self, position: int) -> bool:
        """Whether a root with no declaration puts text in the output, as a rewrite pattern does."""
        statement = self._graph.statements[position]
        is_nameless = not any(record.name for record in self.made(position))
        return statement.kind not in _TEMPLATES and (statement.kind in PLAIN_KINDS or is_nameless)

    @cached_property
    def _users(self) -> dict[int, list[int]]:
        graph = self._graph
        positions = range(len(graph.statements))
        computed = {
            record.name: position
            for position in positions
            if graph.statements[position].kind not in PLAIN_KINDS
            for record in self.made(position)
        }
        users: dict[int, list[int]] = {position: [] for position in positions}
        for position in positions:
            names = computed.keys() & graph.statements[position].uses.split()
            for used in graph.used_by(position).union(map(computed.__getitem__, names)):
                users[used].append(position)
        return users

    @cached_property
    def _onward(self) -> dict[int, list[int]]:
        """The users of each statement that an edit goes through."""
        kept = self._reach.kept

        def ends_here(position: int) -> bool:
            named = [record for record in self.made(position) if record.name]
            return bool(named) and all(record.declaration in kept for record in named)

        def takes_from(user: int, position: int) -> bool:
            """A look-up by class is linked to all that can make such a record, but finds only the named ones."""
            statement, made = self._graph.statements[user], self.made(position)
            return (
                not statement.looks_up
                or self._graph.statements[position].kind != "def"
                or self._graph.statements[position].name in statement.uses.split()
                or any(record.name and not record.classes.isdisjoint(statement.looks_up.split()) for record in made)
            )

        return {
            position: [user for user in users if takes_from(user, position)]
            for position, users in self._users.items()
            if users and not ends_here(position)
        }

    @cached_property
    def _onward_to_declarations(self) -> dict[int, list[int]]:
        return {position: users for position, users in self._onward.items() if position not in self._constraints}


def _spread(reached: list[int], users: dict[int, list[int]]) -> list[int]:
    """Give each statement what its users reach. They nearly always come after it, so the second round is the last."""
    is_growing = True
    while is_growing:
        is_growing = False
        for position in reversed(users):
            before = reached[position]
            reached[position] = reduce(or_, map(reached.__getitem__, users[position]), before)
            is_growing |= reached[position] != before
    return reached
