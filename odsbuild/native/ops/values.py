"""Accessors for operands, results, regions and successors."""

from __future__ import annotations

from odsbuild.native.cpp import CppClass, Method, Parameter, camel_case, lines, quote
from odsbuild.native.ops.members import add_unique, inline
from odsbuild.native.ops.model import Arity, Op, ValueGroup

INDEX = Parameter("unsigned", "index")
START_AND_LENGTH = "std::pair<unsigned, unsigned>"


def locate_group(op: Op, kind: str, total: str) -> str:
    """The body of a function that gives the start and the length of group `index`, among `total` values."""
    values = op.values(kind)
    flexible = [value.index for value in values if value.variable_length]
    if not flexible:
        return "return {index, 1};"
    if kind in op.segmented:
        return lines(
            f"const int32_t *sizes = getProperties().{kind}SegmentSizes.data();",
            "unsigned start = 0;",
            "for (unsigned i = 0; i != index; ++i)",
            "  start += sizes[i];",
            "return {start, sizes[index]};",
        )
    # The groups of variable length share equally whatever the others leave.
    return lines(
        f"int length = ({total} - {len(values) - len(flexible)}) / {len(flexible)};",
        f"int earlier = {' + '.join(f'(index > {position})' for position in flexible)};",
        f"bool flexible = {' || '.join(f'index == {position}' for position in flexible)};",
        "return {index + earlier * (length - 1), flexible ? length : 1};",
    )


def slice_group(kind: str, begin: str) -> str:
    """The body of a function that gives the values of group `index`, from an iterator to the first value."""
    return lines(
        f"auto group = getODS{kind.title()}IndexAndLength(index);",
        f"auto first = std::next({begin}, group.first);",
        "return {first, std::next(first, group.second)};",
    )


def operand_indices(op: Op) -> str:
    return lines(f"static constexpr int odsIndex_{value.name} = {value.index};" for value in op.operands if value.name)


def add_value_accessors(op: Op, cls: CppClass) -> None:
    for kind in ("operand", "result"):
        values = op.values(kind)
        locate = locate_group(op, kind, f"getOperation()->getNum{kind.title()}s()")
        fixed = not any(value.variable_length for value in values)
        group = slice_group(kind, f"getOperation()->{kind}_begin()")
        add_unique(
            cls,
            Method(START_AND_LENGTH, f"getODS{kind.title()}IndexAndLength", [INDEX], locate, inline=fixed),
            Method(f"::mlir::Operation::{kind}_range", f"getODS{kind.title()}s", [INDEX], group, inline=True),
            *(_getter(value) for value in values if value.name),
        )
    add_unique(cls, *(_mutable_getter(op, operand) for operand in op.operands if operand.name))


def _getter(value: ValueGroup) -> Method:
    if value.arity is Arity.NESTED:
        sizes = f"get{camel_case(value.segment_attribute)}Attr()"
        return inline("::mlir::OperandRangeRange", value.getter, f"return {value.group}.split({sizes});")
    if value.arity is Arity.VARIADIC:
        return inline(f"::mlir::Operation::{value.kind}_range", value.getter, f"return {value.group};")
    typed = f"::mlir::TypedValue<{value.cpp_type}>"
    if value.arity is Arity.ONE:
        return inline(typed, value.getter, f"return ::llvm::cast<{typed}>(*{value.group}.begin());")
    body = lines(
        f"auto group = {value.group};",
        f"return group.empty() ? {typed}() : ::llvm::cast<{typed}>(*group.begin());",
    )
    return inline(typed, value.getter, body)


def _mutable_getter(op: Op, operand: ValueGroup) -> Method:
    name = operand.getter + "Mutable"
    group = f"getODSOperandIndexAndLength({operand.index})"
    if operand.arity is Arity.ONE:
        return inline("::mlir::OpOperand &", name, f"return getOperation()->getOpOperand({group}.first);")
    arguments = "getOperation(), group.first, group.second"
    if "operand" in op.segmented:
        sizes = "::mlir::DenseI32ArrayAttr::get(getContext(), getProperties().operandSegmentSizes)"
        segment = f"{operand.index}u, {{getOperandSegmentSizesAttrName(), {sizes}}}"
        arguments += f",\n    ::mlir::MutableOperandRange::OperandSegment({segment})"
    returns, expression = "::mlir::MutableOperandRange", f"::mlir::MutableOperandRange({arguments})"
    if operand.arity is Arity.NESTED:
        inner_sizes = f"get{camel_case(operand.segment_attribute)}AttrName()"
        returns += "Range"
        expression += f".split(*(*this)->getAttrDictionary().getNamed({inner_sizes}))"
    return Method(returns, name, body=lines(f"auto group = {group};", f"return {expression};"))


def add_region_and_successor_accessors(op: Op, cls: CppClass) -> None:
    for region in op.regions:
        if region.name and region.variadic:
            body = f"return (*this)->getRegions().drop_front({region.index});"
            add_unique(cls, inline("::mlir::MutableArrayRef<::mlir::Region>", region.getter, body))
        elif region.name:
            add_unique(cls, inline("::mlir::Region &", region.getter, f"return (*this)->getRegion({region.index});"))
    for successor in op.successors:
        if successor.name and successor.variadic:
            body = f"return {{std::next((*this)->successor_begin(), {successor.index}), (*this)->successor_end()}};"
            add_unique(cls, inline("::mlir::SuccessorRange", successor.getter, body))
        elif successor.name:
            body = f"return (*this)->getSuccessor({successor.index});"
            add_unique(cls, inline("::mlir::Block *", successor.getter, body))


def result_names_method(op: Op) -> Method:
    """`getAsmResultNames`, which has the printer call the results by their names in the definition."""
    body = lines(
        f"if (auto group = {result.group}; !group.empty())\n  setNameFn(*group.begin(), {quote(result.name)});"
        for result in op.results
    )
    return Method("void", "getAsmResultNames", [Parameter("::mlir::OpAsmSetValueNameFn", "setNameFn")], body)
