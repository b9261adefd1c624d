"""Resolvers: the objects that say what variables stand for, and which record is under way."""

from __future__ import annotations

from typing import TYPE_CHECKING

from odsbuild.evaluator.values import UNSET, Term

if TYPE_CHECKING:
    from odsbuild.evaluator.definition import Database, Definition


class Resolver:
    """The base resolver, which knows no variables.

    In the *final* pass over a record, a name that is still undefined stays so.
    """

    __slots__ = ("database", "final", "record")
    keeps_unset_bits = False

    def __init__(self, database: Database, record: Definition | None) -> None:
        self.database = database
        self.record = record
        self.final = False

    def lookup(self, name: str) -> Term | None:
        return None


class Bindings(Resolver):
    """A resolver for template arguments or loop variables. One may refer to another, as a default does."""

    __slots__ = ("_settled", "values")

    def __init__(self, database: Database, record: Definition | None, values: dict[str, Term]) -> None:
        self.database = database
        self.record = record
        self.final = False
        self.values = values
        self._settled: set[str] = set()

    def lookup(self, name: str) -> Term | None:
        values = self.values
        value = values.get(name)
        if value is None or not value.free or name in self._settled or values.keys().isdisjoint(value.free):
            return value
        del values[name]
        value = values[name] = value.resolve(self)
        self._settled.add(name)
        return value


class OwnFields(Resolver):
    """The resolver of the final pass, in which a record's fields see each other. It makes `let` bind late."""

    __slots__ = ("_known", "_values")
    keeps_unset_bits = True

    def __init__(self, database: Database, record: Definition, known: dict[str, Term | None]) -> None:
        self.database = database
        self.record = record
        self.final = True
        self._values = record.values
        self._known = known

    def lookup(self, name: str) -> Term | None:
        known = self._known
        if name in known:
            return known[name]
        value = self._values.get(name, UNSET)
        if value.concrete:
            return None if value is UNSET else value
        known[name] = None  # a field that depends on itself stays open
        value = known[name] = value.resolve(self)
        return value


class Shadowed(Resolver):
    """Another resolver, less the variables that an operator binds."""

    __slots__ = ("_hidden", "_outer")

    def __init__(self, outer: Resolver, hidden: tuple[str, ...], final: bool) -> None:
        self.database = outer.database
        self.record = outer.record
        self.final = final
        self._outer = outer
        self._hidden = hidden

    def lookup(self, name: str) -> Term | None:
        return None if name in self._hidden else self._outer.lookup(name)
