"""The end of a generated parser, which puts what has been read into the OperationState."""

from __future__ import annotations

from odsbuild.native.cpp import block, lines, quote
from odsbuild.native.ops.format.elements import Format
from odsbuild.native.ops.format.parse_variables import BUILDER, PARSER_NAMES
from odsbuild.native.ops.format.resolution import Resolution
from odsbuild.native.ops.format.storage import OPERAND, PROPERTIES, storage_of, types_of
from odsbuild.native.ops.helpers import check, fail_if
from odsbuild.native.ops.inference import infer_return_types_call
from odsbuild.native.ops.model import Arity, Attribute, Op, ValueGroup
from odsbuild.native.templates import substitute


def assemble(op: Op, format: Format, resolution: Resolution) -> str:
    return lines(
        _add_regions_and_successors(op, format),
        _store_sizes(op, format),
        _check_transformed_types(op, resolution),
        None if resolution.infers_results else _add_result_types(op, format, resolution),
        _resolve_operands(op, format, resolution),
        _infer_result_types(op) if resolution.infers_results else None,
    )


def _add_regions_and_successors(op: Op, format: Format) -> str:
    regions = [
        f"result.addRegions({storage_of(each)});"
        if each.variadic
        else f"result.addRegion(std::move({storage_of(each)}));"
        for each in op.regions
    ]
    successors = [f"result.addSuccessors({storage_of(each)});" for each in op.successors]
    return lines(
        "result.addRegions(allRegions);" if "region" in format.every else regions,
        "result.addSuccessors(allSuccessors);" if "successor" in format.every else successors,
    )


def counted_segments(op: Op, format: Format) -> list[str]:
    """The kinds whose segment sizes the parser can count. The others stay in the attribute dictionary."""
    at_once = {"operand": format.every, "result": format.every_type}
    return [kind for kind in op.segmented if kind not in at_once[kind]]


def _store_sizes(op: Op, format: Format) -> str:
    code = []
    for kind in counted_segments(op, format):
        suffix = "Operands" if kind == "operand" else "Types"
        sizes = (
            f"static_cast<int32_t>({value.name}{suffix}.size())" if value.variable_length else "1"
            for value in op.values(kind)
        )
        code.append(f"{PROPERTIES}.{kind}SegmentSizes = {{{', '.join(sizes)}}};")
    code += [
        f"{PROPERTIES}.{each.segment_attribute} = {BUILDER}.getDenseI32ArrayAttr({each.name}OperandGroupSizes);"
        for each in op.operands
        if each.arity is Arity.NESTED and "operand" not in format.every
    ]
    return lines(code)


def _check_transformed_types(op: Op, resolution: Resolution) -> str:
    """C++ that checks each type from which a trait computes another.

    A transform may cast its input, so the input's constraint cannot wait for the verifier.
    """
    sources = (resolution.sources.get(value) for value in (*op.results, *op.operands))
    origins = (source.origin for source in sources if source and source.transform)
    code = []
    for origin in dict.fromkeys(origins):
        if isinstance(origin, ValueGroup) and origin.constraint.condition is not None:
            message = quote(f"'{origin.name}' must be {origin.constraint.summary}, but got ")
            code.append(
                block(
                    f"for (::mlir::Type type : {types_of(origin)})",
                    f"if (!({substitute(origin.constraint.condition, {'_self': 'type'})}))",
                    f"  return parser.emitError(parser.getNameLoc()) << {message} << type;",
                )
            )
    return lines(code)


def _types(value: ValueGroup, resolution: Resolution) -> str:
    """C++ for the value's type, or for a range of its types."""
    source = resolution.sources.get(value)
    if source is None:
        return types_of(value)
    if source.origin is None:
        return f"::mlir::Type({substitute(source.transform or '', PARSER_NAMES)})"
    if isinstance(source.origin, Attribute):
        origin = f"{source.origin.name}Attr.getType()"
    else:
        origin = types_of(source.origin) + ("" if source.origin.variadic else "[0]")
    return substitute(source.transform or "$_self", {**PARSER_NAMES, "_self": origin})


def _add_result_types(op: Op, format: Format, resolution: Resolution) -> str:
    if "result" in format.every_type:
        return "result.addTypes(allResultTypes);"
    return lines(f"result.addTypes({_types(result, resolution)});" for result in op.results)


def _resolve_operands(op: Op, format: Format, resolution: Resolution) -> str:
    def resolve(operands: str, types: str, location: str) -> str:
        return fail_if(f"parser.resolveOperands({operands}, {types}, {location}, result.operands)")

    if not op.operands:
        return ""
    if "operand" in format.every and "operand" in format.every_type:
        return resolve("allOperands", "allOperandTypes", "allOperandsLoc")
    if "operand" in format.every_type:
        gather = (f"::llvm::append_range(odsOperands, {operand.name}Operands);" for operand in op.operands)
        declaration = f"::llvm::SmallVector<{OPERAND}, 4> odsOperands;"
        return lines(declaration, gather, resolve("odsOperands", "allOperandTypes", "parser.getNameLoc()"))
    if "operand" not in format.every:
        return lines(
            resolve(f"{each.name}Operands", _types(each, resolution), f"{each.name}OperandsLoc") for each in op.operands
        )
    if len(op.operands) == 1:
        return resolve("allOperands", _types(op.operands[0], resolution), "allOperandsLoc")
    gather = (
        f"::llvm::append_range(odsTypes, ::llvm::ArrayRef<::mlir::Type>({_types(operand, resolution)}));"
        for operand in op.operands
    )
    return lines(
        "::llvm::SmallVector<::mlir::Type> odsTypes;", gather, resolve("allOperands", "odsTypes", "allOperandsLoc")
    )


def _infer_result_types(op: Op) -> str:
    return lines(
        "::llvm::SmallVector<::mlir::Type> inferredReturnTypes;",
        check(infer_return_types_call(op, "parser.getContext()", "result")),
        "result.addTypes(inferredReturnTypes);",
    )
