"""Result types that follow from an op's definition, and the `inferReturnTypes` that computes them."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from odsbuild.native.cpp import Method, Parameter, lines, quote
from odsbuild.native.ops.helpers import LOGICAL_RESULT, SUCCESS, fail_if
from odsbuild.native.ops.model import (
    OP_TRAIT,
    Attribute,
    DerivedType,
    InvalidOpError,
    Named,
    Op,
    Property,
    SameTypes,
    ValueGroup,
)
from odsbuild.native.templates import substitute

SAME_OPERANDS_AND_RESULT_TYPE = OP_TRAIT + "SameOperandsAndResultType"


@dataclass(frozen=True)
class Inferred:
    """How one result gets its type: `transform` applied to the type of `source`, or to nothing."""

    result: ValueGroup
    source: Named | None
    transform: str = "$_self"


def infer_result_types(op: Op) -> list[Inferred] | None:
    """The steps that compute every result's type, with sources ahead of their uses. None unless all are known."""
    if not op.can_infer_types or not op.results or any(result.variable_length for result in op.results):
        return None
    if op.has(SAME_OPERANDS_AND_RESULT_TYPE):
        operand = next((operand for operand in op.operands if not operand.variable_length), None)
        return [Inferred(result, operand) for result in op.results] if operand else None
    if any(trait.definition == "InferTypeOpInterface" for trait in op.traits):
        return None
    known = {result: Inferred(result, None, result.type_builder) for result in op.results if result.type_builder}
    candidates = _candidates(op, known)
    progress = True
    while progress:
        progress = False
        for candidate in candidates:
            if candidate.result not in known and (candidate.source in known or candidate.source in op.arguments):
                known[candidate.result] = candidate
                progress = True
    return list(known.values()) if len(known) == len(op.results) else None


def _candidates(op: Op, buildable: Collection[ValueGroup]) -> list[Inferred]:
    candidates = []
    for trait in op.traits:
        match trait.type_relation:
            case DerivedType(source, target, transform, infers_results=True):
                candidates += [Inferred(each, op.find(source), transform) for each in op.results if each.name == target]
            case SameTypes(names):
                members = [op.find(name) for name in names]
                results = [each for each in op.results if each in members]
                given = [each for each in members if each in op.arguments or each in buildable]
                sources = given[-1:] or results
                candidates += [Inferred(result, source) for result in results for source in sources]
    return candidates


def infer_return_types_method(op: Op, steps: list[Inferred]) -> Method:
    parameters = [
        Parameter("::mlir::MLIRContext *", "context"),
        Parameter("::std::optional<::mlir::Location>", "location"),
        Parameter("::mlir::ValueRange", "operands"),
        Parameter("::mlir::DictionaryAttr", "attributes"),
        Parameter("::mlir::OpaqueProperties", "properties"),
        Parameter("::mlir::RegionRange", "regions"),
        Parameter("::llvm::SmallVectorImpl<::mlir::Type>&", "inferredReturnTypes"),
    ]
    operands = [
        step.source.index for step in steps if isinstance(step.source, ValueGroup) and step.source.kind == "operand"
    ]
    body = lines(
        f"inferredReturnTypes.resize({len(op.results)});",
        "[[maybe_unused]] ::mlir::Builder odsBuilder(context);",
        fail_if(f"operands.size() <= {max(operands)}") if operands else None,
        map(_compute, steps),
        SUCCESS,
    )
    return Method(LOGICAL_RESULT, "inferReturnTypes", parameters, body, static=True)


def _compute(step: Inferred) -> str:
    source = step.source
    names = {"_builder": "odsBuilder", "_ctxt": "context"}
    fetch = None
    if isinstance(source, Property):
        message = f"a trait takes the type of ${step.result.name} from ${source.name}, but a property has no MLIR type"
        raise InvalidOpError(message, "tie the result to an operand or to a typed attribute")
    if isinstance(source, Attribute):
        variable = f"odsTypedAttr{step.result.index}"
        by_name = f"::llvm::dyn_cast_or_null<::mlir::TypedAttr>(attributes.get({quote(source.name)}))"
        stored = f"properties.as<Properties *>()->{source.name}"
        fetch = lines(f"::mlir::TypedAttr {variable} = properties ? {stored} : {by_name};", fail_if(f"!{variable}"))
        names["_self"] = f"{variable}.getType()"
    elif isinstance(source, ValueGroup) and source.kind == "operand":
        names["_self"] = f"operands[{source.index}].getType()"
    elif isinstance(source, ValueGroup):
        names["_self"] = f"inferredReturnTypes[{source.index}]"
    return lines(fetch, f"inferredReturnTypes[{step.result.index}] = {substitute(step.transform, names)};")


def infer_return_types_call(op: Op, context: str, state: str) -> str:
    """A call that fills `inferredReturnTypes` from the OperationState `state`."""
    return (
        f"{op.class_name}::inferReturnTypes({context}, {state}.location, {state}.operands,\n"
        f"    {state}.attributes.getDictionary({context}), {state}.getRawProperties(), {state}.regions,\n"
        "    inferredReturnTypes)"
    )
