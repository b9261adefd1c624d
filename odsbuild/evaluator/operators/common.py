"""What the operators share."""

from __future__ import annotations

from collections.abc import Callable

from odsbuild.evaluator.expressions import (
    Fold,
    Operation,
    Operator,
)
from odsbuild.evaluator.limits import CHARACTERS_PER_STEP, check_length
from odsbuild.evaluator.resolvers import Resolver
from odsbuild.evaluator.types import INT, Type
from odsbuild.evaluator.values import (
    Def,
    Int,
    List,
    String,
    Term,
)


def bang(spelling: str, node: type[Operation] = Operation) -> Callable[[Fold], Operator]:
    return lambda fold: Operator(spelling, fold, node)


def new_string(text: str, resolver: Resolver, is_code: bool = False) -> String:
    check_length(len(text))
    resolver.database.spend(len(text) // CHARACTERS_PER_STEP)
    return String(text, is_code)


def new_list(items: list[Term], element: Type, resolver: Resolver) -> List:
    resolver.database.spend(len(items))
    return List(items, element)


def plain_int(value: Term) -> int | None:
    """The number in a value whose type is int, or None. Positions and counts do not convert from bits."""
    return value.number if isinstance(value, Int) and value.type is INT else None


def compare(left: Term, right: Term) -> int | None:
    """The order of two values, as a negative number, zero or a positive one. None if they cannot be compared yet."""
    if isinstance(left, String) and isinstance(right, String):
        return (left.text > right.text) - (left.text < right.text)
    if isinstance(left, Def) and isinstance(right, Def):
        return int(left.definition is not right.definition)
    first, second = left.as_int(), right.as_int()
    return None if first is None or second is None else first - second
