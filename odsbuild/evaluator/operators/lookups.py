"""The operators that ask about types and records."""

from __future__ import annotations

import re

from odsbuild.evaluator.expressions import (
    NameLookup,
    Operator,
    find_record,
)
from odsbuild.evaluator.operators.common import bang
from odsbuild.evaluator.posix_regex import Regex
from odsbuild.evaluator.resolvers import Resolver
from odsbuild.evaluator.types import INT, RecordType, Type
from odsbuild.evaluator.values import (
    UNSET,
    Int,
    List,
    String,
    Term,
)

_DIGIT_RUN = re.compile(r"([0-9]+)")


class _Question(NameLookup):
    """A call of an operator that asks about a type. Its subject is that type, and not its own."""

    __slots__ = ()

    def __init__(self, operator: Operator, operands: list[Term], subject: Type) -> None:
        super().__init__(operator, operands, subject)
        self.type = subject.list if operator is INSTANCES else INT

    def is_complete(self) -> bool:
        return False


@bang("!isa<{type}>({operands})", _Question)
def ISA(operands: list[Term], asked: Type, resolver: Resolver) -> Term | None:
    value = operands[0]
    if value is UNSET:
        return None
    if value.type.converts_to(asked):
        return Int(1)
    return Int(0) if value.concrete or not isinstance(asked, RecordType) else None


@bang("!exists<{type}>({operands})", _Question)
def EXISTS(operands: list[Term], asked: Type, resolver: Resolver) -> Term | None:
    if not isinstance(operands[0], String):
        return None
    found = find_record(operands[0].text, resolver)
    if found is None:
        return Int(0) if resolver.final else None
    return Int(int(found.type.is_a(asked)))


@bang("!instances<{type}>({operands})", _Question)
def INSTANCES(operands: list[Term], asked: Type, resolver: Resolver) -> Term | None:
    if not isinstance(operands[0], String) or (resolver.record is not None and not resolver.final):
        return None
    database = resolver.database
    database.spend(len(database.defs))
    regex = Regex(operands[0].text, database.spend)
    names = [name for name, each in database.defs.items() if each.type.is_a(asked) and regex.search(name)]
    return List([database.defs[name].reference for name in sorted(names, key=_natural_order)], asked)


def _natural_order(name: str) -> list[tuple[str, int, str]]:
    """The key by which tblgen sorts records: `N9` comes before `N10`."""
    order: list[tuple[str, int, str]] = []
    for index, part in enumerate(_DIGIT_RUN.split(name)):
        order += [("0", len(part), part)] if index % 2 else [(character, 0, "") for character in part]
    return order
