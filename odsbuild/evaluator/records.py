"""Evaluated records, read-only, with their values as plain Python.

| TableGen       | Python                                           |
| -------------- | ------------------------------------------------ |
| bit, int       | int                                              |
| string, code   | str (bytes that are not UTF-8: surrogateescape)  |
| bits<n>        | list of 0, 1 or None, the lowest bit first       |
| list<T>        | list, a fresh one on each read                   |
| dag            | Dag                                              |
| a class        | Record                                           |
| ?              | None                                             |
| unresolved     | Unresolved (only in a `field` or in a bit)       |
"""

from __future__ import annotations

from collections.abc import Iterator
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias, TypeVar

from odsbuild.evaluator import values
from odsbuild.evaluator.definition import Database, Definition, Place
from odsbuild.evaluator.values import decode
from odsbuild.support.errors import OdsbuildError, did_you_mean

Value: TypeAlias = "int | str | list[Value] | Record | Dag | Unresolved | None"
_T = TypeVar("_T")
_definition_order = attrgetter("number")


class Location(NamedTuple):
    """A place in a source file. Lines and columns count from 1."""

    path: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}"


class Argument(NamedTuple):
    """One argument of a dag, `value:$name`. The name is without its `$`."""

    value: Value
    name: str | None


class Dag(NamedTuple):
    """A dag value, `(operator:$name arguments...)`."""

    operator: Value
    arguments: tuple[Argument, ...]
    name: str | None = None


class Unresolved(NamedTuple):
    """An expression that TableGen allows to stay unevaluated, as its text."""

    text: str


class RecordError(OdsbuildError):
    """An error in `record`. The message points at its definition."""

    def __init__(self, message: str, record: Record, *, hint: str = "") -> None:
        source, offset = record.definition.places[0]
        super().__init__(message, where=source.where(offset), details=source.excerpt(offset), hint=hint)
        self.record = record


class Record:
    """A `def`. Within one `Records` each exists once, so records compare and hash by identity."""

    __slots__ = ("_owner", "definition")

    def __init__(self, definition: Definition, owner: Records) -> None:
        self.definition = definition  # the evaluator's own form, and no part of the public API
        self._owner = owner

    def __repr__(self) -> str:
        return f"<Record {self.name}>"

    @property
    def name(self) -> str:
        return self._owner.name_of(self.definition)

    @property
    def is_anonymous(self) -> bool:
        return self.definition.anonymous

    @property
    def location(self) -> Location:
        return self._owner.locate(self.definition.places[0])

    @property
    def superclasses(self) -> list[str]:
        """Every class that it derives from, each after its own bases."""
        return [cls.name for cls in self.definition.ancestors]

    @property
    def direct_superclasses(self) -> list[str]:
        return [cls.name for cls in self.definition.parents]

    @property
    def fields(self) -> list[str]:
        return list(self.definition.values)

    def is_a(self, class_name: str) -> bool:
        return self._owner.database.classes.get(class_name) in self.definition.ancestors

    def type_of(self, field: str) -> str:
        """The declared type, as TableGen spells it."""
        self._value(field)
        return str(self.definition.fields[field].type)

    def location_of(self, field: str) -> Location:
        """Where the field was last set, or else declared."""
        self._value(field)
        return self._owner.locate(self.definition.fields[field].place)

    def __contains__(self, field: str) -> bool:
        return field in self.definition.values

    def __getitem__(self, field: str) -> Value:
        return self._owner.plain(self._value(field))

    def get(self, field: str) -> Value:
        """The value, or None if it is `?` or there is no such field."""
        return self._owner.plain(self.definition.values.get(field, values.UNSET))

    def string(self, field: str) -> str:
        return self._checked(field, self[field], str)

    def integer(self, field: str) -> int:
        """An int, a bit, or bits that are all set."""
        value = self._value(field)
        number = value.as_int()
        return self._checked(field, self._owner.plain(value), int) if number is None else number

    def bit(self, field: str) -> bool:
        return bool(self.integer(field))

    def record(self, field: str) -> Record:
        return self._checked(field, self[field], Record)

    def dag(self, field: str) -> Dag:
        return self._checked(field, self[field], Dag)

    def strings(self, field: str) -> list[str]:
        return self._list(field, str)

    def integers(self, field: str) -> list[int]:
        return self._list(field, int)

    def records(self, field: str) -> list[Record]:
        return self._list(field, Record)

    # The optional forms give None for `?` and for a field that the record lacks.

    def optional_string(self, field: str) -> str | None:
        return self.string(field) if self._is_set(field) else None

    def optional_integer(self, field: str) -> int | None:
        return self.integer(field) if self._is_set(field) else None

    def optional_bit(self, field: str) -> bool | None:
        return self.bit(field) if self._is_set(field) else None

    def optional_record(self, field: str) -> Record | None:
        return self.record(field) if self._is_set(field) else None

    def optional_dag(self, field: str) -> Dag | None:
        return self.dag(field) if self._is_set(field) else None

    def optional_strings(self, field: str) -> list[str] | None:
        return self.strings(field) if self._is_set(field) else None

    def optional_records(self, field: str) -> list[Record] | None:
        return self.records(field) if self._is_set(field) else None

    def _is_set(self, field: str) -> bool:
        return self.definition.values.get(field, values.UNSET) is not values.UNSET

    def _value(self, field: str) -> values.Term:
        value = self.definition.values.get(field)
        if value is None:
            message = f"record '{decode(self.definition.name)}' has no field '{field}'"
            raise RecordError(message, self, hint=did_you_mean(str(field), self.fields))
        return value

    def _list(self, field: str, kind: type[_T]) -> list[_T]:
        items: list[Any] = self._checked(field, self[field], list)
        for item in items:
            self._checked(field, item, kind, "an element of ")
        return items

    def _checked(self, field: str, value: object, kind: type[_T], part: str = "") -> _T:
        if isinstance(value, kind):
            return value
        subject = f"{part}field '{field}' of record '{decode(self.definition.name)}'"
        raise RecordError(f"{subject} is {_KINDS[type(value)]}, not {_KINDS[kind]}", self)


_KINDS: dict[type, str] = {
    type(None): "unset",
    int: "an integer",
    str: "a string",
    list: "a list",
    Record: "a record",
    Dag: "a dag",
    Unresolved: "unresolved",
}


class Records:
    """All the records of one input, in the order of their definition."""

    def __init__(self, database: Database) -> None:
        self.database = database  # the evaluator's own form, and no part of the public API
        self._records: dict[Definition, Record] = {}

    def __len__(self) -> int:
        return len(self.database.defs)

    def __iter__(self) -> Iterator[Record]:
        return map(self._record, sorted(self.database.defs.values(), key=_definition_order))

    def __contains__(self, name: str) -> bool:
        return self.find(name) is not None

    def __getitem__(self, name: str) -> Record:
        record = self.find(name)
        if record is None:
            raise KeyError(name)
        return record

    @property
    def classes(self) -> list[str]:
        return list(self.database.classes)

    def find(self, name: str) -> Record | None:
        definition = self.database.defs.get(values.encode(name))
        return None if definition is None else self._record(definition)

    def derived_from(self, class_name: str) -> list[Record]:
        """The records of a class. There are none if the class does not exist."""
        cls = self.database.classes.get(class_name)
        found = [each for each in self.database.defs.values() if cls in each.ancestors]
        return [self._record(each) for each in sorted(found, key=_definition_order)]

    def name_of(self, definition: Definition) -> str:
        return decode(definition.name)

    def locate(self, place: Place) -> Location:
        source, offset = place
        return Location(source.path, source.line(offset), source.column(offset))

    def plain(self, value: values.Term) -> Value:
        if isinstance(value, values.String):
            return decode(value.text)
        if isinstance(value, values.Def):
            return self._record(value.definition)
        if isinstance(value, values.Int):
            return value.number
        if isinstance(value, (values.List, values.Bits)):
            return [self.plain(item) for item in value.items]
        if isinstance(value, values.DagTerm):
            arguments = [
                Argument(self.plain(argument), None if name is None else decode(name))
                for argument, name in zip(value.arguments, value.names, strict=True)
            ]
            return Dag(self.plain(value.operator), tuple(arguments), value.name and decode(value.name))
        return None if value is values.UNSET else Unresolved(decode(value.show()))

    def _record(self, definition: Definition) -> Record:
        record = self._records.get(definition)
        if record is None:
            record = self._records[definition] = Record(definition, self)
        return record
