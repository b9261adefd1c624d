"""The local variables in which a generated parser keeps what it has read.

Their types are part of the API: custom directives take them by reference.
"""

from __future__ import annotations

from odsbuild.native.cpp import lines
from odsbuild.native.ops.format.elements import Element, Every, Format, FunctionalType, OpVariable, TypeOf, walk
from odsbuild.native.ops.model import Arity, Attribute, Region, Successor, ValueGroup

OPERAND = "::mlir::OpAsmParser::UnresolvedOperand"
PROPERTIES = "result.getOrAddProperties<Properties>()"
REGION_LIST = "::llvm::SmallVector<std::unique_ptr<::mlir::Region>, 2>"
SUCCESSOR_LIST = "::llvm::SmallVector<::mlir::Block *, 2>"


def types_of(target: ValueGroup | Every) -> str:
    """The range of the types read for a value, or for all operands or results."""
    return f"{target.name}Types" if isinstance(target, ValueGroup) else f"all{target.kind.title()}Types"


def storage_of(target: Region | Successor) -> str:
    return f"{target.name}{type(target).__name__}{'s' * target.variadic}"


def declarations(format: Format) -> str:
    return lines(map(_declare, walk(format.elements)))


def _declare(element: Element) -> str:
    match element:
        case OpVariable(Attribute() as attribute):
            return f"[[maybe_unused]] {attribute.storage_type} {attribute.name}Attr;"
        case OpVariable(ValueGroup() as operand):
            return _declare_operand(operand)
        case OpVariable(Region() as region):
            if region.variadic:
                return f"{REGION_LIST} {storage_of(region)};"
            return f"std::unique_ptr<::mlir::Region> {storage_of(region)} = std::make_unique<::mlir::Region>();"
        case OpVariable(Successor() as successor):
            if successor.variadic:
                return f"{SUCCESSOR_LIST} {storage_of(successor)};"
            return f"::mlir::Block *{storage_of(successor)} = nullptr;"
        case Every("operand"):
            return f"::llvm::SmallVector<{OPERAND}, 4> allOperands;\n::llvm::SMLoc allOperandsLoc;"
        case Every(kind):
            return f"{REGION_LIST if kind == 'region' else SUCCESSOR_LIST} all{kind.title()}s;"
        case TypeOf(ValueGroup(arity=Arity.ONE) as value):
            single = f"{value.name}RawType"
            return f"::mlir::Type {single};\n::llvm::ArrayRef<::mlir::Type> {types_of(value)}(&{single}, 1);"
        case TypeOf(target):
            return f"::llvm::SmallVector<::mlir::Type, 1> {types_of(target)};"
        case FunctionalType(inputs, results):
            return f"::llvm::ArrayRef<::mlir::Type> {types_of(inputs)}, {types_of(results)};"
    return ""


def _declare_operand(operand: ValueGroup) -> str:
    name = operand.name
    if operand.arity is Arity.ONE:
        storage = f"{OPERAND} {name}RawOperand{{}};\n::llvm::ArrayRef<{OPERAND}> {name}Operands(&{name}RawOperand, 1);"
    else:
        storage = f"::llvm::SmallVector<{OPERAND}, 4> {name}Operands;"
    sizes = f"::llvm::SmallVector<int32_t> {name}OperandGroupSizes;" if operand.arity is Arity.NESTED else None
    return lines(storage, sizes, f"[[maybe_unused]] ::llvm::SMLoc {name}OperandsLoc;")
