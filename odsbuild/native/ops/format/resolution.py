"""Type resolution: where a parser gets the types that the format does not spell.

It also refuses a format that omits an entry.
"""

from __future__ import annotations

from dataclasses import dataclass

from odsbuild.native.format_lexer import FormatError
from odsbuild.native.ops.format.elements import Format
from odsbuild.native.ops.inference import SAME_OPERANDS_AND_RESULT_TYPE
from odsbuild.native.ops.model import (
    INFER_TYPE_INTERFACE,
    OP_TRAIT,
    Attribute,
    DerivedType,
    Op,
    SameTypes,
    ValueGroup,
)


@dataclass(frozen=True)
class TypeSource:
    """Where one type comes from: `transform` applied to the type of `origin`, or with no origin to nothing."""

    origin: ValueGroup | Attribute | None
    transform: str | None = None


@dataclass(frozen=True)
class Resolution:
    """How a generated parser finds all the types that the format does not spell."""

    sources: dict[ValueGroup, TypeSource]  # of the values whose types the format does not spell
    infers_results: bool  # by calling inferReturnTypes


def resolve(op: Op, format: Format, *, types_are_known: bool) -> Resolution:
    """The source of each type that the format does not spell. Raises FormatError if it leaves too much out."""
    related = _related_types(op, format)
    sources = {}
    names_results = "result" in format.every_type or any(value.kind == "result" for value in format.typed)
    infers = bool(op.results) and op.has(INFER_TYPE_INTERFACE) and not (types_are_known or names_results)
    for result in op.results:
        if not infers and "result" not in format.every_type and result not in format.typed:
            sources[result] = _source(result, related, buildable=not result.variable_length)
    for operand in op.operands:
        _require_bound(format, "operand", operand.index, operand.name, operand in format.bound)
        if "operand" not in format.every_type and operand not in format.typed:
            # With `operands` nothing tells how many times to repeat a type.
            buildable = not ("operand" in format.every and operand.variable_length)
            sources[operand] = _source(operand, related, buildable=buildable)
    for region in op.regions:
        _require_bound(format, "region", region.index, region.name, region in format.bound)
    for successor in op.successors:
        _require_bound(format, "successor", successor.index, successor.name, successor in format.bound)
    return Resolution(sources, infers)


def _require_bound(format: Format, kind: str, index: int, name: str, is_bound: bool) -> None:
    if not is_bound and kind not in format.every:
        hint = f"add ${name} to it" if name else f"give the {kind} a $name and use that, or write '{kind}s'"
        raise FormatError(f"the format never parses {_called(kind, index, name)}", 0, hint)


def _called(kind: str, index: int, name: str) -> str:
    return f"the {kind} ${name}" if name else f"the unnamed {kind} at index {index}"


def _source(value: ValueGroup, related: dict[str, TypeSource], *, buildable: bool) -> TypeSource:
    if value.name in related:
        return related[value.name]
    if buildable and value.type_builder:
        return TypeSource(None, value.type_builder)
    message = f"a parser has no way to know the type of {_called(value.kind, value.index, value.name)}"
    spelled = f"type(${value.name})" if value.name else f"type({value.kind}s)"
    hint = f"add {spelled} to the format, or tie it to a type that is there with a trait such as AllTypesMatch"
    raise FormatError(message, 0, hint)


def _related_types(op: Op, format: Format) -> dict[str, TypeSource]:
    """What the op's traits say of the types that the format leaves out. A later trait overrides an earlier one."""
    parsed: dict[str, ValueGroup | Attribute] = {
        each.name: each for each in format.bound if isinstance(each, Attribute)
    }
    parsed |= {value.name: value for value in format.typed}
    related: dict[str, TypeSource] = {}
    for trait in op.traits:
        match trait.type_relation:
            case SameTypes(names):
                for origin in filter(parsed.__contains__, names):
                    related |= {name: TypeSource(parsed[origin]) for name in names if name != origin}
            case DerivedType(source, target, transform) if source in parsed:
                related[target] = TypeSource(parsed[source], transform)
        if trait.cpp_name in (OP_TRAIT + "SameTypeOperands", SAME_OPERANDS_AND_RESULT_TYPE):
            values = (*op.operands, *op.results) if trait.cpp_name == SAME_OPERANDS_AND_RESULT_TYPE else op.operands
            if first := next((value for value in values if value in format.typed), None):
                related |= {value.name: TypeSource(first) for value in values}
    return related
