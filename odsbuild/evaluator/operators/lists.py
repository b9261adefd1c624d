"""The operators on lists, and the loops over them."""

from __future__ import annotations

from odsbuild.evaluator.expressions import (
    Binder,
    Ternary,
)
from odsbuild.evaluator.limits import EvaluationError, check_elements
from odsbuild.evaluator.operators.common import bang, compare, new_list, plain_int
from odsbuild.evaluator.resolvers import Bindings, Resolver
from odsbuild.evaluator.types import INT, ListType, Type
from odsbuild.evaluator.values import (
    UNSET,
    DagTerm,
    Int,
    List,
    String,
    Term,
    Variable,
)


def _length(value: Term) -> int | None:
    if isinstance(value, List):
        return len(value.items)
    if isinstance(value, DagTerm):
        return len(value.arguments)
    return len(value.text) if isinstance(value, String) else None


@bang("size")
def SIZE(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    length = _length(operands[0])
    return None if length is None else Int(length)


@bang("empty")
def EMPTY(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    length = _length(operands[0])
    return None if length is None else Int(int(not length))


@bang("head")
def HEAD(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    """The first element.

    Of an empty list it stays unresolved, which is no error in a case of !cond that is not taken.
    """
    items = operands[0]
    return items.items[0] if isinstance(items, List) and items.items else None


@bang("tail")
def TAIL(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    items = operands[0]
    return new_list(items.items[1:], items.element, resolver) if isinstance(items, List) and items.items else None


@bang("listconcat")
def LISTCONCAT(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    left, right = operands
    if isinstance(left, List) and isinstance(right, List):
        return new_list(left.items + right.items, left.element, resolver)
    return None


@bang("listsplat")
def LISTSPLAT(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    item, count = operands[0], plain_int(operands[1])
    if item is UNSET or count is None:
        return None
    if count < 0:
        raise EvaluationError(f"!listsplat has the negative count {count}")
    check_elements(count)
    return new_list([item] * count, item.type, resolver)


@bang("listremove")
def LISTREMOVE(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    items, unwanted = operands
    if not isinstance(items, List) or not isinstance(unwanted, List):
        return None
    resolver.database.spend(len(items.items) * (len(unwanted.items) + 1))
    return List(
        [item for item in items.items if all(compare(item, each) != 0 for each in unwanted.items)], items.element
    )


@bang("listflatten")
def LISTFLATTEN(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    outer = operands[0]
    if not isinstance(outer, List):
        return None
    if not isinstance(outer.element, ListType):
        return outer
    items = []
    for inner in outer.items:
        if not isinstance(inner, List):
            return None
        items += inner.items
    return new_list(items, outer.element.element, resolver)


@bang("{0}[{1}]")
def ELEMENT(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    items, index = operands[0], plain_int(operands[1])
    if isinstance(items, List) and index is not None and 0 <= index < len(items.items):
        return items.items[index]
    return None


@bang("{0}[{1}]")
def SLICE(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    items, indices = operands
    if not isinstance(items, List) or not isinstance(indices, List):
        return None
    picked = []
    for index in indices.items:
        item = ELEMENT.fold([items, index], items.element, resolver)
        if item is None:
            return None
        picked.append(item)
    return new_list(picked, items.element, resolver)


def closed_range(first: int, last: int) -> range:
    check_elements(abs(last - first) + 1)
    return range(first, last + 1) if first <= last else range(first, last - 1, -1)


@bang("{0}...{1}")
def SPAN(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    first, last = plain_int(operands[0]), plain_int(operands[1])
    if first is None or last is None:
        return None
    return new_list([Int(number) for number in closed_range(first, last)], INT, resolver)


@bang("range", Ternary)
def RANGE(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    start, stop, step = map(plain_int, operands)
    if start is None or stop is None or step is None:
        return None
    if step == 0:
        raise EvaluationError("the step of !range is 0")
    check_elements(-((start - stop) // step))
    return new_list([Int(number) for number in range(start, stop, step)], INT, resolver)


def _substitute(body: Term, variable: Term, item: Term, resolver: Resolver) -> Term:
    assert isinstance(variable, Variable)
    resolver.database.spend(body.size)
    return body.resolve(Bindings(resolver.database, resolver.record, {variable.name: item}))


def _map_dag(dag: DagTerm, variable: Term, body: Term, resolver: Resolver) -> DagTerm:
    head = _substitute(body, variable, dag.operator, resolver)
    arguments = [
        _map_dag(each, variable, body, resolver)
        if isinstance(each, DagTerm)
        else _substitute(body, variable, each, resolver)
        for each in dag.arguments
    ]
    return DagTerm(head, dag.name, arguments, dag.names)


@bang("!foreach({1}, {0}, {2})", Binder)
def FOREACH(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    items, variable, body = operands
    if isinstance(items, DagTerm):
        return _map_dag(items, variable, body, resolver)
    if isinstance(items, List) and isinstance(result, ListType):
        return List([_substitute(body, variable, item, resolver) for item in items.items], result.element)
    return None


@bang("!filter({1}, {0}, {2})", Binder)
def FILTER(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    items, variable, body = operands
    if not isinstance(items, List) or not isinstance(result, ListType):
        return None
    kept = []
    for item in items.items:
        truth = _substitute(body, variable, item, resolver).as_int()
        if truth is None:
            return None
        if truth:
            kept.append(item)
    return List(kept, result.element)


@bang("!sort({1}, {0}, {2})", Binder)
def SORT(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    """The elements in the order of their keys. Those with equal keys keep their order."""
    items, variable, body = operands
    if not isinstance(items, List) or not isinstance(result, ListType):
        return None
    keys = [_substitute(body, variable, item, resolver) for item in items.items]
    texts = [key.text for key in keys if isinstance(key, String)]
    numbers = [number for key in keys if (number := key.as_int()) is not None]
    if len(keys) not in (len(texts), len(numbers)):
        return None
    order = sorted(range(len(keys)), key=texts.__getitem__ if texts else numbers.__getitem__)
    return List([items.items[index] for index in order], result.element)


class _Reduction(Binder):
    """A call of `!foldl`, whose inputs are the start value and the list."""

    __slots__ = ()
    inputs = 2

    def is_complete(self) -> bool:
        return False


@bang("foldl", _Reduction)
def FOLDL(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    total, items, total_variable, item_variable, body = operands
    if not isinstance(items, List):
        return None
    assert isinstance(total_variable, Variable) and isinstance(item_variable, Variable)
    for item in items.items:
        resolver.database.spend(body.size)
        bound = {total_variable.name: total, item_variable.name: item}
        total = body.resolve(Bindings(resolver.database, resolver.record, bound))
    return total
