"""Finds the statements through which an output could depend on the number of an anonymous record.

Any statement at all can move those numbers, so such an output has no record key. A number can only get out as part
of the record's name. So this looks for each way to come by that name, whatever is then done with it.
"""

from __future__ import annotations

from odsbuild.keys.reads import TABLE
from odsbuild.support import quickjson
from odsbuild.support.files import read_bytes
from odsbuild.support.resources import rules_path
from odsbuild.syntax.statement import ANY_RECORD, OWN_NAME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.keys.closure import RecordGraph
    from odsbuild.syntax.statement import Statement

# The classes of MLIR's library that such a pasted name passes through, each with the digests of its released texts.
_STOCK_CLASSES: dict[str, list[str]] = quickjson.loads(read_bytes(rules_path("stock-classes.json")) or b"")
_INTO_TEXT = "may turn an anonymous record into text"


def pasted_field_read_by(statement: Statement) -> str:
    """A field that the statement reads or declares, and that MLIR's library pastes a record's name into."""
    for field in TABLE.pasted_fields:
        if field in statement.uses and field in statement.uses.split() and field not in statement.sets.split():
            return field
    return ""


class NumberLeaks:
    """The ways out in one unit. It keeps no hold on the graph that owns it, so both go without the collector."""

    def __init__(self, graph: RecordGraph) -> None:
        self._statements = statements = graph.statements
        finder = _LeakFinder(graph)
        suspects = [position for position, each in enumerate(statements) if each.hazards or each.spells or each.seeks]
        self._leaks = [(position, leak) for position in suspects if (leak := finder.leak_in(position))]
        self._numbered = [(at, name) for name in TABLE.named_by_number for at in finder.nameless_makers(name)]
        self._strangers: list[tuple[int, str]] | None = None

    def first_among(self, members: set[int]) -> str:
        """How a number could get out of these statements, or nothing."""
        for position, leak in self._leaks:
            if position not in members:
                continue
            title = self._statements[position].title
            if title not in TABLE.pasting_classes:
                return f"{title} {leak}"
            # These put the name whole into code, where it shows if it is printed.
            if stranger := self._stranger_among(members):
                return f"{title} may paste the name of an anonymous record, and {stranger}"
        for position, numbered in self._numbered:
            if position in members:
                title = self._statements[position].title
                return f"{title} may make a nameless {numbered}, which is printed by its number"
        return ""

    def _stranger_among(self, members: set[int]) -> str:
        """Says which statement handles a pasted name and is not known to leave it whole, if any does."""
        if self._strangers is None:
            self._strangers = [(at, how) for at, each in enumerate(self._statements) if (how := _how_strange(each))]
        return next((how for position, how in self._strangers if position in members), "")


def _how_strange(statement: Statement) -> str:
    if statement.name in _STOCK_CLASSES:
        is_released = statement.digest in _STOCK_CLASSES[statement.name]
        return "" if is_released else f"{statement.title} differs from that of every known MLIR"
    field = pasted_field_read_by(statement)
    return field and f"{statement.title} reads {field}"


class _LeakFinder:
    """Judges the statements of one unit. `syntax/record_values.py` says what a lead is."""

    def __init__(self, graph: RecordGraph) -> None:
        self._graph = graph
        self._statements = statements = graph.statements
        # For each field or global variable that may hold records: where it is declared, and a variable's lead.
        self._holders: dict[str, list[tuple[int, str]]] = {}
        self._is_ever_nameless: dict[str, bool] = {}
        for position in [position for position, statement in enumerate(statements) if statement.holds]:
            for held in statements[position].holds.split():
                name, _, lead = held.partition("=")
                self._holders.setdefault(name, []).append((position, lead))

    def leak_in(self, position: int) -> str:
        """How the statement could come by an anonymous record's name, or nothing."""
        statement = self._statements[position]
        leads = statement.spells.split()
        if statement.hazards:
            return _INTO_TEXT
        for lead in leads:
            if lead.rpartition(".")[2] in self._holders and self._is_record(lead, position, set()):
                return _INTO_TEXT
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
            if further:
                is_in_sight = not dot
            elif dot and not owner:
                is_in_sight = True
            else:
                is_in_sight = (position == user and not dot) or not ancestors.isdisjoint(holder.classes.split())
            if is_in_sight and self._is_record(further or ANY_RECORD, position, seen):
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
