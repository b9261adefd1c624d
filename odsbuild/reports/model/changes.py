"""The records that differ between two versions of a unit, and the ways by which an output reaches them."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import Final, Literal

from odsbuild.keys.builder import UnitKeys
from odsbuild.keys.closure import RecordGraph
from odsbuild.keys.reads import Reads
from odsbuild.reports.model.lookup import Place, PlaceJson, place_of

Change = Literal["changed", "added", "removed", "moved"]
CHANGED: Final = "changed"
ADDED: Final = "added"
REMOVED: Final = "removed"
MOVED: Final = "moved"
_TEMPLATES = ("class", "multiclass")


class RecordChangeJson(PlaceJson):
    """A RecordChange in `--json`."""

    change: Change
    via: list[str]


@dataclass(frozen=True)
class RecordChange(Place):
    """A record that differs, at its old place if it was removed. `via` leads to it from one that is read."""

    change: Change
    via: tuple[str, ...] = ()

    def to_json(self) -> RecordChangeJson:
        return {**super().to_json(), "change": self.change, "via": list(self.via)}


class Comparison:
    """The statements that differ between two versions of a unit."""

    def __init__(self, old: UnitKeys, new: UnitKeys) -> None:
        self._old, self._new = old, new
        # Each statement whose tokens differ, as its old and its new position.
        self._pairs: list[tuple[int | None, int | None]] = []
        gone: dict[str, list[int]] = {}
        for position in _unmatched(old.graph, new.graph):
            gone.setdefault(_identity(old.graph, position), []).append(position)
        for position in _unmatched(new.graph, old.graph):
            earlier = gone.get(_identity(new.graph, position))
            self._pairs.append((earlier.pop(0) if earlier else None, position))
        self._pairs += [(position, None) for positions in gone.values() for position in positions]

    def changes(self) -> list[RecordChange]:
        return in_order(self._change(before, after) for before, after in self._pairs)

    def changes_in_key(self, reads: Reads) -> list[RecordChange]:
        """The changes that make the two record keys differ. Empty only if the keys cover the same."""
        old_parts, new_parts = self._old.record_parts(reads), self._new.record_parts(reads)
        if list(old_parts.values()) == list(new_parts.values()):
            return []
        old_routes, new_routes = Routes(self._old.graph, reads), Routes(self._new.graph, reads)
        found = []
        for before, after in self._pairs:
            if after is not None and after in new_parts:
                found.append(replace(self._change(before, after), via=new_routes.to(after)))
            elif before is not None and before in old_parts:
                found.append(replace(self._change(before, after), via=old_routes.to(before)))
        if found:
            return in_order(found)
        # The same statements, in another order, file or line.
        matcher = SequenceMatcher(None, list(old_parts.values()), list(new_parts.values()), autojunk=False)
        positions = list(new_parts)
        return in_order(
            replace(_change_at(self._new.graph, position, MOVED), via=new_routes.to(position))
            for tag, _, _, start, end in matcher.get_opcodes()
            if tag != "equal"
            for position in positions[start:end]
        )

    def _change(self, before: int | None, after: int | None) -> RecordChange:
        if after is not None:
            return _change_at(self._new.graph, after, ADDED if before is None else CHANGED)
        assert before is not None
        return _change_at(self._old.graph, before, REMOVED)


class Routes:
    """The shortest way to each statement of a closure, from a record that the generator reads if there is one."""

    def __init__(self, graph: RecordGraph, reads: Reads) -> None:
        self._graph = graph
        records = [at for at in graph.makers_of(reads.classes) if graph.statements[at].kind not in _TEMPLATES]
        # The input's own records make the most telling start.
        records.sort(key=lambda at: (graph.sources[at].parent is not None, at))
        self._starts = [records, sorted(graph.closure(reads).roots)]
        self._users: dict[int, int | None] = {}
        self._pending: deque[int] = deque()

    def to(self, position: int) -> tuple[str, ...]:
        """The titles of the statements on the way, without the last."""
        self._search(position)
        titles = []
        user = self._users.get(position)
        while user is not None:
            titles.append(self._graph.statements[user].title)
            user = self._users[user]
        return tuple(reversed(titles))

    def _search(self, goal: int) -> None:
        while goal not in self._users and (self._pending or self._starts):
            user = self._pending.popleft() if self._pending else None
            for position in self._starts.pop(0) if user is None else sorted(self._graph.used_by(user)):
                if position not in self._users:
                    self._users[position] = user
                    self._pending.append(position)


def in_order(changes: Iterable[RecordChange]) -> list[RecordChange]:
    """The changes, each once, edits first. The head of a `let` is left out if records under it speak for it."""
    unique = list(dict.fromkeys(changes))
    named = [change for change in unique if change.kind != "let" or change.name != "let"]
    return sorted(named or unique, key=lambda change: (CHANGED, REMOVED, ADDED, MOVED).index(change.change))


def _change_at(graph: RecordGraph, position: int, change: Change) -> RecordChange:
    place = place_of(graph, position)
    return RecordChange(place.name, place.kind, place.file, place.line, change)


def _unmatched(graph: RecordGraph, other: RecordGraph) -> list[int]:
    available = Counter(statement.digest for statement in other.statements)
    positions = []
    for position, statement in enumerate(graph.statements):
        available[statement.digest] -= 1
        if available[statement.digest] < 0:
            positions.append(position)
    return positions


def _identity(graph: RecordGraph, position: int) -> str:
    statement = graph.statements[position]
    return f"{statement.kind} {statement.name}"
