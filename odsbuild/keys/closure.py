"""Which statements an output can depend on. docs/keys.md argues each rule."""

from __future__ import annotations

from odsbuild.keys.anonymous import NumberLeaks
from odsbuild.keys.reads import TABLE
from odsbuild.syntax.statement import PLAIN_KINDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from odsbuild.keys.reads import Reads
    from odsbuild.keys.unit import Unit


class Closure:
    """The statements that one generator can reach, by their position in the unit.

    roots: those that the generator reads, or that can make or name a record unseen. members: all that they reach.
    why_not_enough: why the members will not do as a key, if they will not. remedy: what the user can do about that.
    """

    __slots__ = ("members", "remedy", "roots", "why_not_enough")

    def __init__(self, roots: set[int], members: list[int], why_not_enough: str, remedy: str) -> None:
        self.roots = roots
        self.members = members
        self.why_not_enough = why_not_enough
        self.remedy = remedy


class RecordGraph:
    """The statements of one unit, linked by name."""

    def __init__(self, unit: Unit) -> None:
        self.statements, self.sources = unit.statements()
        self._spans_files = unit.spans_files
        self.definitions: dict[str, list[int]] = {}
        self._makers: dict[str, list[int]] = {}  # class: the statements that derive from it or instantiate it
        self._opaque: list[int] = []
        self._closures: dict[str, Closure] = {}
        definitions, makers = self.definitions, self._makers
        for position, statement in enumerate(self.statements):
            if statement.kind not in PLAIN_KINDS:
                self._opaque.append(position)
            elif statement.name in definitions:
                definitions[statement.name].append(position)
            else:
                definitions[statement.name] = [position]
            for made in statement.makes:
                if made in makers:
                    makers[made].append(position)
                else:
                    makers[made] = [position]
        self._polling = [position for position, statement in enumerate(self.statements) if statement.polls]
        self._leaks = NumberLeaks(self)

    def defining_class(self, name: str) -> list[int]:
        """The statements that define a class, at any depth."""
        nested = [position for position in self._opaque if name in self.statements[position].classes.split()]
        return self.definitions.get(name, []) + nested

    def used_by(self, position: int) -> set[int]:
        """The statements that this one names or can look up."""
        statement = self.statements[position]
        found = self._defining(statement.uses.split()) | self.makers_of(statement.looks_up.split())
        return found - {position}

    def makers_of(self, classes: Iterable[str]) -> set[int]:
        """Every statement that can bring a record of these classes into being, even by just being parsed."""
        return self._new_makers(classes, set())

    def _new_makers(self, classes: Iterable[str], seen: set[str]) -> set[int]:
        """`makers_of`, without going through the classes in `seen` again. Those that it goes through are added."""
        makers: set[int] = set()
        pending = list(set(classes) - seen)
        seen.update(pending)
        while pending:
            for position in self._makers.get(pending.pop(), ()):
                if position in makers:
                    continue
                makers.add(position)
                for name in self.statements[position].classes.split():
                    if name not in seen:
                        seen.add(name)
                        pending.append(name)
        return makers

    def closure(self, reads: Reads) -> Closure:
        name = repr(reads)
        if name not in self._closures:
            roots = self.makers_of(reads.classes) | self._defining((*reads.classes, *reads.names, *reads.doubts))
            roots.update(self._opaque)
            members = self._reach(roots)
            self._closures[name] = Closure(roots, sorted(members), *self._why_not_enough(reads, members))
        return self._closures[name]

    def _defining(self, names: Iterable[str]) -> set[int]:
        definitions = self.definitions
        return {position for name in definitions.keys() & names for position in definitions[name]}

    def _reach(self, roots: set[int]) -> set[int]:
        """The fixed point of `used_by`, taken a whole frontier at a time for speed."""
        members, frontier = set(roots), roots
        names_seen: set[str] = set()
        classes_seen: set[str] = set()
        while frontier:
            statements = [self.statements[position] for position in frontier]
            names = set(" ".join([statement.uses for statement in statements]).split()) - names_seen
            classes = set(" ".join([statement.looks_up for statement in statements]).split())
            names_seen |= names
            frontier = (self._defining(names) | self._new_makers(classes, classes_seen)) - members
            members |= frontier
        return members

    def _why_not_enough(self, reads: Reads, members: set[int]) -> tuple[str, str]:
        if leak := self._leaks.first_among(members):
            return leak, "give the record a name, or use one of its fields in place of its name"
        # An inline record keeps the answer from when it was first made, and any statement may be the first to make it.
        for position in sorted(members.intersection(self._polling)):
            reason = f"{self.statements[position].title} asks which records there are so far"
            return reason, "do without !exists and !instances, or keep them out of this input"
        for name in filter(self._makers.__contains__, reads.doubts):
            if not members.issuperset(self.makers_of([name])):
                reason = f"the tool's code names the class {name}, which that of no known {TABLE.tool} does"
                return reason, "declare all that the generator reads"
        if reads.lines and self._spans_files:
            return "a statement spans a directive, and the generator prints lines", "move the directive out of it"
        return "", ""
