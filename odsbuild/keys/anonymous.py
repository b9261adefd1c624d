"""Finds the statements through which an output could depend on the number of an anonymous record.

Any statement at all can move those numbers, so such an output has no record key. A number can only get out as part
of the record's name. So this looks for each way to come by that name, whatever is then done with it.
"""

from __future__ import annotations

from odsbuild.keys.reads import TABLE
from odsbuild.syntax.statement import ANY_RECORD, OWN_NAME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.keys.closure import RecordGraph


class NumberLeaks:
    """The ways out in one unit. It keeps no hold on the graph that owns it, so both go without the collector."""

    def __init__(self, graph: RecordGraph) -> None:
        self._statements = statements = graph.statements
        self._sources = graph.sources
        finder = _LeakFinder(graph)
        suspects = [position for position, each in enumerate(statements) if each.hazards or each.spells or each.seeks]
        self._leaks = [(position, leak) for position in suspects if (leak := finder.leak_in(position))]
        self._numbered = [(at, name) for name in TABLE.named_by_number for at in finder.nameless_makers(name)]

    def first_among(self, members: set[int]) -> str:
        """How a number could get out of these statements, or nothing."""
        for position, leak in self._leaks:
            if position not in members:
                continue
            title = self._statements[position].title
            if title not in TABLE.pasting_classes or not self._is_in_library(position):
                return f"{title} {leak}"
            # These put the name whole into code, where it shows if it is printed.
            if reader := self._reader_of(TABLE.pasted_fields, members):
                return f"{reader}, in which {title} may put the name of an anonymous record"
        for position, numbered in self._numbered:
            if position in members:
                title = self._statements[position].title
                return f"{title} may make a nameless {numbered}, which is printed by its number"
        return ""

    def _is_in_library(self, position: int) -> bool:
        return self._sources[position].name.startswith(TABLE.library)

    def _reader_of(self, fields: list[str], members: set[int]) -> str:
        """Says which statement outside the library reads one of the fields, if any does."""
        for position in sorted(members):
            statement = self._statements[position]
            for field in fields:
                is_read = field in statement.uses and field in {*statement.uses.split()} - {*statement.sets.split()}
                if is_read and not self._is_in_library(position):
                    return f"{statement.title} reads {field}"
        return ""


class _LeakFinder:
    """Judges the statements of one unit. `syntax/record_values.py` says what a lead is."""

    def __init__(self, graph: RecordGraph) -> None:
        self._graph = graph
        self._statements = statements = graph.statements
        # For each field or global variable that may hold records: where it is declared, and the lead that decides.
        self._holders: dict[str, list[tuple[int, str]]] = {}
        self._is_ever_nameless: dict[str, bool] = {}
        for position in [position for position, statement in enumerate(statements) if statement.holds]:
            for held in statements[position].holds.split():
                name, _, lead = held.partition("=")
                self._holders.setdefault(name, []).append((position, lead or ANY_RECORD))

    def leak_in(self, position: int) -> str:
        """How the statement could come by an anonymous record's name, or nothing."""
        statement = self._statements[position]
        leads = statement.spells.split()
        held = [lead for lead in leads if lead.rpartition(".")[2] in self._holders]
        if statement.hazards or any(self._is_record(lead, position, set()) for lead in held):
            return "may turn an anonymous record into text"
        if OWN_NAME in leads and self._may_be_nameless(position):
            return "may use the NAME of an anonymous record"
        for sought in statement.seeks.split():
            name, _, proof = sought.partition("=")
            if not (proof and self._is_record(proof, position, set())) and self._has_nameless_records(name):
                return "may look up an anonymous record by its name"
        return ""

    def _is_record(self, lead: str, user: int, seen: set[tuple[str, int]]) -> bool:
        if lead == ANY_RECORD:
            return True
        owner, dot, name = lead.rpartition(".")
        holders = self._holders.get(name)
        if holders is None or (lead, user) in seen:
            return False
        seen.add((lead, user))
        ancestors = self._with_ancestors([owner] if dot else self._parents(user))
        for position, further in holders:
            holder = self._statements[position]
            if holder.kind in ("defvar", "defset") and not dot:
                is_in_sight = True
            elif dot and not owner:
                is_in_sight = holder.kind != "defvar"
            else:
                is_in_sight = (position == user and not dot) or not ancestors.isdisjoint(holder.classes.split())
            if is_in_sight and self._is_record(further, position, seen):
                return True
        return False

    def _parents(self, position: int) -> list[str]:
        """The classes whose fields the statement may name."""
        statement = self._statements[position]
        # In any other kind, a record with no name may be among those that it instantiates.
        is_one_record = statement.kind in ("class", "def")
        return (statement.derives if is_one_record else f"{statement.derives} {statement.instantiates}").split()

    def _with_ancestors(self, classes: list[str]) -> set[str]:
        pending = list(classes)
        found: set[str] = set()
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                for definition in self._graph.defining_class(name):
                    pending += self._statements[definition].derives.split()
        return found

    def _may_be_nameless(self, position: int) -> bool:
        statement = self._statements[position]
        makes_nameless = statement.instantiates and statement.kind not in ("class", "def")
        return bool(makes_nameless) or any(map(self._has_nameless_records, statement.classes.split()))

    def _has_nameless_records(self, name: str) -> bool:
        if name not in self._is_ever_nameless:
            self._is_ever_nameless[name] = bool(self.nameless_makers(name))
        return self._is_ever_nameless[name]

    def nameless_makers(self, name: str) -> list[int]:
        """The statements that make a record of this class, or run this multiclass, without giving a name."""
        statements = self._statements
        makers = self._graph.makers_of([name])
        nameless = [position for position in makers if statements[position].instantiates]
        family = {name}.union(" ".join([statements[position].classes for position in makers]).split())
        return sorted(at for at in nameless if not family.isdisjoint(statements[at].instantiates.split()))
