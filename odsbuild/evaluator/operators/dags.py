"""The operators on dags."""

from __future__ import annotations

from odsbuild.evaluator.definition import brief
from odsbuild.evaluator.expressions import (
    Ternary,
)
from odsbuild.evaluator.limits import EvaluationError
from odsbuild.evaluator.operators.common import bang, compare, plain_int
from odsbuild.evaluator.resolvers import Resolver
from odsbuild.evaluator.types import Type
from odsbuild.evaluator.values import (
    UNSET,
    DagTerm,
    Def,
    List,
    String,
    Term,
)


def _dag(head: Term, name: str | None, arguments: list[Term], names: list[str | None], resolver: Resolver) -> DagTerm:
    resolver.database.spend(len(arguments))
    return DagTerm(head, name, arguments, names)


def _position(dag: DagTerm, key: Term) -> int | None:
    if isinstance(key, String):
        if key.text not in dag.names:
            raise EvaluationError(f"{brief(dag)} has no argument named '{key.text}'")
        return dag.names.index(key.text)
    index = plain_int(key)
    if index is not None and not 0 <= index < len(dag.arguments):
        raise EvaluationError(f"{brief(dag)} has no argument {index}")
    return index


@bang("con")
def CON(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    left, right = operands
    if not isinstance(left, DagTerm) or not isinstance(right, DagTerm):
        return None
    heads = [head for head in (left.operator, right.operator) if head is not UNSET]
    if not all(isinstance(head, Def) for head in heads):
        return None
    if heads and compare(heads[0], heads[-1]):
        raise EvaluationError(f"!con needs equal operators, but has {brief(left)} and {brief(right)}")
    name = right.name if left.name is None else left.name
    return _dag(
        heads[0] if heads else UNSET, name, left.arguments + right.arguments, left.names + right.names, resolver
    )


@bang("dag", Ternary)
def MAKE_DAG(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    head, arguments, names = operands
    lengths = {len(each.items) if isinstance(each, List) else -1 for each in (arguments, names) if each is not UNSET}
    if len(lengths) != 1 or -1 in lengths:
        return None
    unset: list[Term] = [UNSET] * lengths.pop()
    labels = names.items if isinstance(names, List) else unset
    if not all(label is UNSET or isinstance(label, String) for label in labels):
        return None
    items = arguments.items if isinstance(arguments, List) else unset
    return _dag(head, None, items, [label.text if isinstance(label, String) else None for label in labels], resolver)


@bang("getdagop")
def GETDAGOP(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    dag = operands[0]
    if not isinstance(dag, DagTerm):
        return None
    if not dag.operator.type.is_a(result):
        raise EvaluationError(f"the operator of {brief(dag)} is not of type {result}")
    return dag.operator


@bang("setdagop")
def SETDAGOP(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    dag, head = operands
    if isinstance(dag, DagTerm) and isinstance(head, Def):
        return _dag(head, None, dag.arguments, dag.names, resolver)
    return None


def _name_value(name: str | None) -> Term:
    return UNSET if name is None else String(name)


@bang("getdagopname")
def GETDAGOPNAME(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    return _name_value(operands[0].name) if isinstance(operands[0], DagTerm) else None


@bang("setdagopname")
def SETDAGOPNAME(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    dag, name = operands
    if isinstance(dag, DagTerm) and isinstance(name, String):
        return _dag(dag.operator, name.text, dag.arguments, dag.names, resolver)
    return None


@bang("!getdagarg<{type}>({operands})")
def GETDAGARG(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    dag, key = operands
    if not isinstance(dag, DagTerm) or (index := _position(dag, key)) is None:
        return None
    return dag.arguments[index] if dag.arguments[index].type.converts_to(result) else UNSET


@bang("getdagname")
def GETDAGNAME(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    dag, key = operands
    if not isinstance(dag, DagTerm) or (index := _position(dag, key)) is None:
        return None
    return _name_value(dag.names[index])


@bang("setdagarg", Ternary)
def SETDAGARG(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    dag, key, argument = operands
    if not isinstance(dag, DagTerm) or (index := _position(dag, key)) is None:
        return None
    arguments = dag.arguments.copy()
    arguments[index] = argument
    return _dag(dag.operator, dag.name, arguments, dag.names, resolver)


@bang("setdagname", Ternary)
def SETDAGNAME(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    dag, key, name = operands
    if not isinstance(dag, DagTerm) or (index := _position(dag, key)) is None:
        return None
    names = dag.names.copy()
    names[index] = name.text if isinstance(name, String) else None
    return _dag(dag.operator, dag.name, dag.arguments, names, resolver)
