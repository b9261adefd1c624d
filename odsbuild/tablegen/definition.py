"""Classes and records as the evaluator holds them."""

from __future__ import annotations

from typing import NamedTuple

from odsbuild.tablegen.source import Source
from odsbuild.tablegen.types import RecordType, Type
from odsbuild.tablegen.values import Value

Place = tuple[Source, int]


class Field(NamedTuple):
    type: Type
    place: Place


class Definition:
    name: str
    anonymous: bool
    places: tuple[Place, ...]
    parents: list[Definition]
    ancestors: dict[Definition, None]
    values: dict[str, Value]
    fields: dict[str, Field]
    record_types: dict[tuple[Definition, ...], RecordType]


class Database:
    classes: dict[str, Definition]
    defs: dict[str, Definition]
