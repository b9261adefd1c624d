"""TableGen's values, and the base of its expressions.

A value is *concrete* when nothing in it waits for a variable. Concrete values are interned, so they are compared by
identity, and resolving never enters them. Text is Latin-1, one character per byte, as it comes from the lexer.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from odsbuild.tablegen.types import (
    BIT,
    DAG,
    INT,
    STRING,
    UNTYPED,
    BitsType,
    ListType,
    RecordType,
    Type,
    bits_type,
)

if TYPE_CHECKING:
    from collections.abc import Sequence

    from odsbuild.tablegen.definition import Definition
    from odsbuild.tablegen.resolvers import Resolver


def decode(text: str) -> str:
    return text if text.isascii() else text.encode("latin-1").decode("utf-8", "surrogateescape")


def encode(text: str) -> str:
    return text if text.isascii() else text.encode("utf-8", "surrogateescape").decode("latin-1")


class Value:
    __slots__ = ("concrete", "type")
    concrete: bool
    type: Type

    def as_int(self) -> int | None:
        return None


class Int(Value):
    number: int


class String(Value):
    text: str


class Def(Value):
    definition: Definition


class List(Value):
    items: tuple[Value, ...]


class Bits(Value):
    items: tuple[Value, ...]


class Dag(Value):
    operator: Value
    name: str | None
    arguments: tuple[Value, ...]
    names: tuple[str | None, ...]


UNSET = Value()
