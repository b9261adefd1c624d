"""The rules for the parts of a format that can be absent: optional groups and the clauses of an oilist."""

from __future__ import annotations

from odsbuild.native.format_grammar import Literal, Whitespace, bad_group_start
from odsbuild.native.format_lexer import FormatError
from odsbuild.native.ops.format.elements import (
    AttrDict,
    Clause,
    Custom,
    Element,
    Every,
    FunctionalType,
    Group,
    OIList,
    OpVariable,
    PropDict,
    Ref,
    TypeOf,
    first_parsed,
)
from odsbuild.native.ops.model import Attribute, Property, Region, Successor, ValueGroup

_ANCHOR_HINT = "put the ^ after something that can be absent"


def check_group(group: Group, offset: int) -> None:
    """Refuse an optional group, which starts at `offset`, unless a printer can leave it out and a parser can tell."""
    for element in group.then:
        _check_member(element, offset, anchor=element is group.anchor)
    for element in group.otherwise:
        _check_member(element, offset, anchor=False)
    if not isinstance(first_parsed(group.then), Literal | OpVariable | Custom):
        raise bad_group_start(offset)


def _check_member(element: Element | ValueGroup, offset: int, *, anchor: bool) -> None:
    match element:
        case OpVariable(Attribute() as attribute):
            if anchor and attribute.required:
                message = f"the anchor ${attribute.name} is a required attribute, so its group would never be left out"
                raise FormatError(message, offset, f"wrap it in OptionalAttr or DefaultValuedAttr, or {_ANCHOR_HINT}")
        case OpVariable(Property() as prop):
            if anchor and not (prop.default and prop.optional_parser):
                lacking = "optionalParser" if prop.default else "defaultValue"
                message = f"the anchor ${prop.name} has no {lacking}, so its group could not be left out"
                raise FormatError(message, offset, "give the property both a defaultValue and an optionalParser")
        case OpVariable(ValueGroup() as value) | (ValueGroup() as value):
            if not value.variable_length:
                raise _always_present(value, "this group", offset)
        case OpVariable(Region()):
            pass
        case TypeOf(target):
            _check_member(target, offset, anchor=False)
        case FunctionalType(inputs, results):
            for side in (inputs, results):
                _check_member(side, offset, anchor=False)
        case Custom(_, arguments):
            for argument in arguments:
                if anchor and not isinstance(argument, Ref):
                    _check_member(argument, offset, anchor=True)
        case Literal() | Whitespace() | Group():
            if anchor:
                what = "an inner group" if isinstance(element, Group) else f"`{element.text}`"
                raise FormatError(f"the ^ is on {what}, which has no value to test", offset, _ANCHOR_HINT)
        case _:
            message = f"{_spelling(element)} cannot be left out together with this group"
            raise FormatError(message, offset, "move it out of the group")


def _spelling(element: Element) -> str:
    """What a message calls an element that no optional group may hold."""
    match element:
        case OpVariable(target):
            return f"the successor ${target.name}"
        case Every(kind):
            return f"'{kind}s'"
    words = {AttrDict: "attr-dict", PropDict: "prop-dict", OIList: "oilist(...)"}
    return words.get(type(element), "a C++ argument of the anchor")


def _always_present(value: ValueGroup, part: str, offset: int) -> FormatError:
    message = f"the op always has the {value.kind} ${value.name}, but {part} can be left out"
    return FormatError(message, offset, f"declare it as Optional<...> or Variadic<...>, or move it out of {part}")


def check_clause(clause: Clause, offset: int) -> None:
    """Refuse a clause of the oilist at `offset` if it holds something that the op cannot do without."""
    part = f"the clause `{clause.keyword.text}`"
    for target in clause.variables:
        match target:
            case Attribute(required=True):
                message = f"the op requires the attribute ${target.name}, but {part} can be left out"
                raise FormatError(message, offset, "wrap it in OptionalAttr, or move it out of the oilist")
            case Property(default=""):
                message = f"the property ${target.name} would have no value when {part} is left out"
                raise FormatError(message, offset, "give it a defaultValue, or move it out of the oilist")
            case ValueGroup(variable_length=False):
                raise _always_present(target, part, offset)
            case Successor():
                message = f"the successor ${target.name} cannot be left out together with {part}"
                raise FormatError(message, offset, "move it out of the oilist")
