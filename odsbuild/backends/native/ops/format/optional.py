"""What may stand in the parts of a format that can be absent: optional groups and the clauses of an oilist."""

from __future__ import annotations

from collections.abc import Iterable

from odsbuild.backends.native.ops.format.elements import (
    Clause,
    Custom,
    Element,
    FunctionalType,
    Group,
    Literal,
    Ref,
    TypeOf,
    Variable,
    Whitespace,
    first_parsed,
)
from odsbuild.backends.native.ops.model import Attribute, Property, Region, Successor, Value


def group_fault(group: Group) -> str | None:
    faults = [_group_element_fault(element, anchor=element is group.anchor) for element in group.then]
    faults += [_group_element_fault(element, anchor=False) for element in group.otherwise]
    if not isinstance(first_parsed(group.then), Literal | Variable | Custom):
        faults.append("first parsable element of an optional group must be a literal, variable, or custom directive")
    return _first(faults)


def _first(faults: Iterable[str | None]) -> str | None:
    return next(filter(None, faults), None)


def _group_element_fault(element: Element | Value, *, anchor: bool) -> str | None:
    match element:
        case Variable(Attribute() as attribute):
            if anchor and attribute.required:
                return "only optional or default-valued attributes can be used to anchor an optional group"
        case Variable(Property() as prop):
            if anchor and not (prop.default and prop.optional_parser):
                return (
                    "only properties with default values that can be optionally parsed (have the "
                    "`let optionalParser = ...` field defined) can be used to anchor an optional group"
                )
        case Variable(Value() as value) | (Value() as value):
            if not value.variable_length:
                return f"only variable length {value.kind}s can be used within an optional group"
        case Variable(Region()):
            pass
        case TypeOf(target):
            return _group_element_fault(target, anchor=False)
        case FunctionalType(inputs, results):
            return _first(_group_element_fault(side, anchor=False) for side in (inputs, results))
        case Custom(_, arguments):
            if anchor:
                bound = (argument for argument in arguments if not isinstance(argument, Ref))
                return _first(_group_element_fault(argument, anchor=True) for argument in bound)
        case Literal() | Whitespace() | Group():
            if anchor:
                return "only variables and types can be used to anchor an optional group"
        case _:
            return "only literals, types, and variables can be used within an optional group"
    return None


def clause_fault(clause: Clause) -> str | None:
    for target in clause.variables:
        match target:
            case Attribute(required=True):
                return "only optional attributes can be used in an oilist parsing group"
            case Property(default=""):
                return "only default-valued or optional properties can be used in an oilist parsing group"
            case Value(variable_length=False, kind=kind):
                return f"only variable length {kind}s can be used within an oilist parsing group"
            case Successor():
                return "only literals, types, and variables can be used within an oilist group"
    return None
