"""C++ that calls the hand-written parser of a custom directive."""

from __future__ import annotations

from typing import NamedTuple

from odsbuild.native.cpp import block, lines
from odsbuild.native.format_grammar import CppString
from odsbuild.native.ops.format.elements import (
    AttrDict,
    Custom,
    Element,
    Every,
    OpVariable,
    PropDict,
    Ref,
    TypeOf,
)
from odsbuild.native.ops.format.parse_variables import PARSER_NAMES, store_attribute
from odsbuild.native.ops.format.storage import OPERAND, PROPERTIES, storage_of, types_of
from odsbuild.native.ops.helpers import SUCCESS, check, fail_if
from odsbuild.native.ops.model import Arity, Attribute, InvalidOpError, Property, Region, Successor, ValueGroup
from odsbuild.native.templates import substitute


class _Passed(NamedTuple):
    """One argument of the call, with the code that prepares it and the code that takes its value back."""

    expression: str
    before: str = ""
    after: str = ""


def parse_custom(custom: Custom) -> str:
    call, before, after = _call(custom)
    return block("", before, fail_if(call), after)


def optional_custom_call(custom: Custom) -> str:
    """An expression that runs a parser which may find nothing."""
    call, before, after = _call(custom)
    return block(
        "[&]() -> ::mlir::OptionalParseResult",
        before,
        f"auto odsResult = {call};",
        "if (!odsResult.has_value())\n  return {};",
        check("*odsResult"),
        after,
        SUCCESS,
        tail="()",
    )


def _call(custom: Custom) -> _Passed:
    arguments = [_pass(argument) for argument in custom.arguments]
    return _Passed(
        f"parse{custom.name}({', '.join(['parser', *(each.expression for each in arguments)])})",
        lines(dict.fromkeys(each.before for each in arguments)),
        lines(each.after for each in arguments),
    )


def _pass(element: Element) -> _Passed:
    match element:
        case Ref(inner):
            return _pass_reference(inner)
        case CppString(code):
            return _Passed(substitute(code, PARSER_NAMES))
        case AttrDict():
            return _Passed("result.attributes")
        case PropDict():
            return _Passed("result")
        case OpVariable(Attribute() as attribute):
            return _Passed(f"{attribute.name}Attr", after=store_attribute(attribute))
        case OpVariable(Property() as prop):
            return _Passed(f"{PROPERTIES}.{prop.name}")
        case OpVariable(Region() as region):
            return _Passed(storage_of(region) if region.variadic else f"*{storage_of(region)}")
        case OpVariable(Successor() as successor):
            return _Passed(storage_of(successor))
        case OpVariable(ValueGroup() as operand):
            expression, before, after = _pass_operand(operand)
            return _Passed(
                expression, lines(f"{operand.name}OperandsLoc = parser.getCurrentLocation();", before), after
            )
        case TypeOf(ValueGroup() as value):
            return _pass_type(value)
        case TypeOf(Every() as every):
            return _Passed(types_of(every))
    raise InvalidOpError(
        "a hand-written parser cannot be handed ref(operands), ref(regions) or ref(successors)",
        "name them in the format, and pass each as ref($name)",
    )


def _pass_operand(operand: ValueGroup) -> _Passed:
    name = operand.name
    if operand.arity is Arity.OPTIONAL:
        keep = f"if ({name}Operand)\n  {name}Operands.push_back(*{name}Operand);"
        return _Passed(f"{name}Operand", f"::std::optional<{OPERAND}> {name}Operand;", keep)
    if operand.arity is Arity.NESTED:
        groups = f"{name}OperandGroups"
        flatten = block(
            f"for (const auto &odsGroup : {groups})",
            f"{name}Operands.append(odsGroup.begin(), odsGroup.end());",
            f"{name}OperandGroupSizes.push_back(odsGroup.size());",
        )
        return _Passed(groups, f"::llvm::SmallVector<::llvm::SmallVector<{OPERAND}>> {groups};", flatten)
    return _Passed(f"{name}Operands" if operand.variadic else f"{name}RawOperand")


def _pass_type(value: ValueGroup) -> _Passed:
    name, types = value.name, types_of(value)
    if value.arity is Arity.OPTIONAL:
        return _Passed(f"{name}Type", f"::mlir::Type {name}Type;", f"if ({name}Type)\n  {types}.push_back({name}Type);")
    if value.arity is Arity.NESTED:
        groups = f"{name}TypeGroups"
        flatten = f"for (const auto &odsGroup : {groups})\n  {types}.append(odsGroup.begin(), odsGroup.end());"
        return _Passed(groups, f"::llvm::SmallVector<::llvm::SmallVector<::mlir::Type>> {groups};", flatten)
    return _Passed(types if value.variadic else f"{name}RawType")


def _pass_reference(element: Element) -> _Passed:
    """The argument for a `ref`: what an earlier element has parsed, in the form in which that was passed."""
    match element:
        case OpVariable(ValueGroup(arity=Arity.OPTIONAL, name=name)):
            copy = f"{name}OperandCopy"
            fill = f"if (!{name}Operands.empty())\n  {copy} = {name}Operands[0];"
            return _Passed(copy, f"::std::optional<{OPERAND}> {copy};\n{fill}")
        case TypeOf(ValueGroup(arity=Arity.OPTIONAL, name=name)):
            copy = f"{name}TypeCopy"
            return _Passed(copy, f"::mlir::Type {copy} = {name}Types.empty() ? ::mlir::Type() : {name}Types[0];")
    return _Passed(_pass(element).expression)
