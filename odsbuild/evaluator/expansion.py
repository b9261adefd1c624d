"""Expansion: the step that turns loops and multiclasses into records, and completes each record."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from odsbuild.evaluator.definition import Check, Class, Database, Definition, Place, Template, brief, located
from odsbuild.evaluator.expressions import Conditional
from odsbuild.evaluator.limits import EvaluationError
from odsbuild.evaluator.resolvers import Bindings, OwnFields
from odsbuild.evaluator.types import Type
from odsbuild.evaluator.values import AnonymousName, BitOf, Bits, List, String, Term, Variable

_STEPS_PER_ITERATION = 5


class Loop(NamedTuple):
    """A `foreach`. An `if` is one with no variable, over one element or none."""

    place: Place
    variable: str | None
    items: Term
    entries: list[Entry]


Entry = Definition | Loop | Check


class Multiclass(NamedTuple):
    """A `multiclass`: a template for several records, which each `defm` expands."""

    template: Template
    entries: list[Entry]


class Defset(NamedTuple):
    """An open `defset`, and the records that it has collected so far."""

    element: Type
    members: list[Term]


def records_in(entries: list[Entry]) -> Iterator[Definition]:
    pending = entries[::-1]
    while pending:
        entry = pending.pop()
        if isinstance(entry, Loop):
            pending += entry.entries[::-1]
        elif isinstance(entry, Definition):
            yield entry


class Expander:
    """The part of the evaluator that applies superclasses, expands templates and completes records."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.defsets: list[Defset] = []

    def inherit(self, record: Definition, cls: Class, arguments: dict[str, Term]) -> None:
        if cls in record.ancestors:
            raise EvaluationError(f"'{record.name}' already derives from '{cls.name}'")
        if record in cls.with_ancestors:
            raise EvaluationError(f"'{record.name}' would derive from itself")
        record.take_fields(cls)
        name = record.template.own_name if isinstance(record, Class) else record.name_value
        record.resolve(Bindings(self._database, record, {**arguments, cls.template.own_name.name: name}))
        record.add_parent(cls)

    def expand(
        self,
        entries: list[Entry],
        bound: dict[str, Term],
        into: list[Entry] | None,
        final: bool,
        origin: Place | None = None,
    ) -> None:
        """Put `bound` into each entry, and add the results to `into`, or else to the database.

        Unless this is `final`, a loop whose list is not known yet is kept for later. `origin` is the defm.
        """
        database = self._database
        for entry in entries:
            if isinstance(entry, Loop):
                self._unroll(entry, bound, into, final)
                continue
            if isinstance(entry, Check):
                database.spend(_STEPS_PER_ITERATION + entry.message.size + (entry.condition or entry.message).size)
                entry = entry.resolve(Bindings(database, None, bound.copy()))
            else:
                entry = entry.copy(database.next_number())
                entry.places += (origin,) if origin else ()
                entry.resolve(Bindings(database, entry, bound.copy()))
            if into is not None:
                into.append(entry)
            elif isinstance(entry, Check):
                database.run_checks([entry])
            else:
                self.complete(entry)

    def _unroll(self, loop: Loop, bound: dict[str, Term], into: list[Entry] | None, final: bool) -> None:
        try:
            items = self._items(loop, bound, final)
            if isinstance(items, List):
                self._database.spend((len(items.items) + 1) * (_STEPS_PER_ITERATION + len(bound)))
                for item in items.items:
                    inner = bound if loop.variable is None else {**bound, loop.variable: item}
                    self.expand(loop.entries, inner, into, final)
            elif final or into is None:
                what = "the condition" if loop.variable is None else "the list"
                shown = items.operands[0] if isinstance(items, Conditional) and loop.variable is None else items
                raise EvaluationError(f"{what} cannot be resolved: {brief(shown)}")
            else:
                kept = Loop(loop.place, loop.variable, items, [])
                into.append(kept)
                self.expand(loop.entries, bound, kept.entries, final)
        except EvaluationError as error:
            raise located(error, loop.place) from None

    def _items(self, loop: Loop, bound: dict[str, Term], final: bool) -> Term:
        resolver = Bindings(self._database, None, bound.copy())
        items = loop.items if loop.items.concrete else loop.items.resolve(resolver)
        if final and isinstance(items, Conditional):
            # The number of records must be known now, so an !exists in the condition cannot wait.
            resolver.final = True
            condition = items.operands[0].resolve(resolver)
            items = items.operator.apply([condition, *items.operands[1:]], items.type, resolver)
        return items

    def complete(self, record: Definition) -> None:
        database = self._database
        renamed: dict[str, Term | None] = {}
        if record.name in database.defs:
            if isinstance(record.name_value, AnonymousName) and record.anonymous:
                renamed[record.name_value.name] = String(database.anonymous_name().text)
            else:
                database.add(record)
        record.resolve(OwnFields(database, record, renamed))
        for name, value in record.values.items():
            if not value.concrete and not record.fields[name].may_stay_open and not _names_own_bits(value, record):
                message = f"field '{name}' of '{record.name}' cannot be resolved: {brief(value)}"
                hint = "look for an unset or circular field, an index out of range, or a value that does not fit"
                raise located(EvaluationError(message, hint), *record.places)
        if not isinstance(record.name_value, String):
            raise located(EvaluationError(f"the name cannot be resolved: {brief(record.name_value)}"), *record.places)
        database.run_checks(record.checks, record)
        for defset in self.defsets:
            if not record.type.is_a(defset.element):
                message = f"'{record.name}' is inside a defset of {defset.element}, but does not derive from that"
                raise located(EvaluationError(message), *record.places)
            defset.members.append(record.reference)
        database.add(record)


def _names_own_bits(value: Term, record: Definition) -> bool:
    """Whether a value is bits, each either known or a reference to a field.

    An instruction encoding may name bits of fields that are never set.
    """
    return isinstance(value, Bits) and all(
        bit.concrete
        or isinstance(bit, Variable)
        or (isinstance(bit, BitOf) and isinstance(bit.whole, Variable) and bit.whole.name in record.fields)
        for bit in value.items
    )
