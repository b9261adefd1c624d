"""The names by which people know a record besides its own: `poly.neg` in the IR, and `poly::NegOp` in C++."""

from __future__ import annotations

import re
from typing import TypeVar

from odsbuild.evaluator.records import Record
from odsbuild.reports.model.compiles import declaration_of
from odsbuild.support.errors import OdsbuildError

_WORD = re.compile(r"[A-Z]?[a-z]+")
_Named = TypeVar("_Named")


def aliases_of(record: Record) -> list[str]:
    """None if it is anonymous, or lacks a field that its class should have."""
    try:
        return [] if record.is_anonymous else list(filter(None, (_name_in_ir(record), declaration_of(record))))
    except OdsbuildError:
        return []


def _name_in_ir(record: Record) -> str | None:
    if record.is_a("Op"):
        return f"{record.record('opDialect').string('name')}.{record.string('opName')}".lstrip(".")
    if record.is_a("AttrOrTypeDef") and (mnemonic := record.optional_string("mnemonic")):
        return f"{'!' if record.is_a('TypeDef') else '#'}{record.record('dialect').string('name')}.{mnemonic}"
    if record.is_a("PassBase"):
        return record.string("argument")
    return record.string("name") if record.is_a("Dialect") else None


def meant_by(name: str, known: list[tuple[_Named, str]]) -> list[_Named]:
    """What the name stands for, of things that each come with an alias. A C++ name may lack its outer namespaces.

    An op, a type and an attribute may share a name, so it can do without its `!` or `#` only if no op has it.
    """
    spelled = [each for each, alias in known if f"::{alias}".endswith(f"::{name.lstrip(':')}")]
    return spelled or [each for each, alias in known if without_mark(alias) == name]


def without_mark(alias: str) -> str:
    return alias.lstrip("!#")


def words_of(name: str) -> set[bytes]:
    """Its words in lower case. Even a name that is pasted together has them all somewhere in its input."""
    return {word.lower().encode() for word in _WORD.findall(name)}
