"""The names by which people know a record besides its own: `poly.neg` in the IR, and `poly::NegOp` in C++."""

from __future__ import annotations

import re

from odsbuild.evaluator.records import Record
from odsbuild.reports.model.compiles import declaration_of
from odsbuild.support.errors import OdsbuildError

_WORD = re.compile(r"[A-Z]?[a-z]+")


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
        return f"{record.record('dialect').string('name')}.{mnemonic}"
    if record.is_a("PassBase"):
        return record.string("argument")
    return record.string("name") if record.is_a("Dialect") else None


def stands_for(name: str, alias: str) -> bool:
    """A type may have its `!` and an attribute its `#`, and a C++ name may lack its outer namespaces."""
    return f"::{alias}".endswith(f"::{name.lstrip('!#:')}")


def words_of(name: str) -> set[bytes]:
    """Its words in lower case. Even a name that is pasted together has them all somewhere in its input."""
    return {word.lower().encode() for word in _WORD.findall(name)}
