"""The `build` methods of an op, and the two `create` methods that go with each.

"Separate" builders take one parameter per argument; "collective" ones take all operands and all attributes at once.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from odsbuild.native.cpp import CppClass, Method, Parameter, block, lines, quote, verbatim
from odsbuild.native.ops.inference import SAME_OPERANDS_AND_RESULT_TYPE, infer_return_types_call
from odsbuild.native.ops.members import add_unique
from odsbuild.native.ops.model import (
    INFER_TYPE_INTERFACE,
    OP_TRAIT,
    Arity,
    Attribute,
    Op,
    OpArgument,
    Property,
    ValueGroup,
)
from odsbuild.native.templates import placeholders, substitute

_BUILDER = Parameter("::mlir::OpBuilder &", "odsBuilder")
_STATE = Parameter("::mlir::OperationState &", "odsState")
_RESULT_TYPES = Parameter("::mlir::TypeRange", "resultTypes")
_NAMED_ATTRIBUTES = "::llvm::ArrayRef<::mlir::NamedAttribute>"
_PROPERTIES = "odsState.getOrAddProperties<Properties>()"
# A default such as "0.5" does not convert to these: they also need a width or a precision.
_NOT_MADE_FROM_A_LITERAL = ("::llvm::APInt", "::llvm::APFloat")
_OPERAND_TYPES = {
    Arity.ONE: "::mlir::Value",
    Arity.OPTIONAL: "::mlir::Value",
    Arity.VARIADIC: "::mlir::ValueRange",
    Arity.NESTED: "::llvm::ArrayRef<::mlir::ValueRange>",
}

# Lets inferReturnTypes, and anything else that looks at the state, find the inherent attributes as properties.
_ATTRIBUTES_TO_PROPERTIES = """\
if (!attributes.empty()) {
  ::mlir::OpaqueProperties storage = &odsState.getOrAddProperties<Properties>();
  auto dictionary = odsState.attributes.getDictionary(odsState.getContext());
  auto info = odsState.name.getRegisteredInfo();
  if (::mlir::failed(info->setOpPropertiesFromAttribute(odsState.name, storage, dictionary, nullptr)))
    ::llvm::report_fatal_error("Property conversion failed.");
}"""


def add_builders(op: Op, cls: CppClass) -> None:
    """Add all the op's `build` and `create` methods.

    The op's own builders come first: a generated one that they make redundant is left out.
    """
    for builder in op.builders:
        names = {"_builder": "odsBuilder", "_state": "odsState"}
        body = builder.body and verbatim(substitute(builder.body, names))
        parameters = [
            replace(parameter, default=parameter.default and substitute(parameter.default, names))
            for parameter in builder.parameters
        ]
        add_unique(cls, replace(_build(parameters, body), deprecated=builder.deprecated))
        _add_create(op, cls, parameters)
    if op.hooks.skip_default_builders:
        return
    for parameters, body in _default_builders(op):
        if cls.add(_build(parameters, body)):
            _add_create(op, cls, parameters)


def _build(parameters: Sequence[Parameter], body: str | None) -> Method:
    return Method("void", "build", [_BUILDER, _STATE, *parameters], body, static=True)


def _add_create(op: Op, cls: CppClass, parameters: Sequence[Parameter]) -> None:
    taken = {parameter.name for parameter in parameters}
    builder, location = (
        name if name not in taken else f"ods{name.title()}Argument" for name in ("builder", "location")
    )
    # The cast is std::forward, without an instantiation for each type.
    forwarded = "".join(f", static_cast<decltype({each.name}) &&>({each.name})" for each in parameters)
    explicit = [Parameter("::mlir::OpBuilder &", builder), Parameter("::mlir::Location", location), *parameters]
    body = lines(
        f"::mlir::OperationState odsNewState({location}, getOperationName());",
        f"build({builder}, odsNewState{forwarded});",
        f"auto odsNewOp = ::llvm::dyn_cast<{op.class_name}>({builder}.create(odsNewState));",
        'assert(odsNewOp && "the builder made an operation of another kind");',
        "return odsNewOp;",
    )
    cls.add(Method(op.class_name, "create", explicit, body, static=True))
    implicit = [Parameter("::mlir::ImplicitLocOpBuilder &", builder), *parameters]
    body = f"return create({builder}, {builder}.getLoc(){forwarded});"
    cls.add(Method(op.class_name, "create", implicit, body, static=True))


def _default_builders(op: Op) -> Iterator[tuple[list[Parameter], str]]:
    infers = op.has(INFER_TYPE_INTERFACE)
    raw_forms = (False, True) if any(attribute.has_raw_form for attribute in op.attributes) else (False,)
    for raw in raw_forms:
        parameters, body = _separate_parameters(op, raw=raw), _separate_body(op, raw=raw)
        yield [*map(_result_parameter, op.results), *parameters], lines(body, _add_separate_results(op))
        if infers:
            yield parameters, lines(body, _infer(op, "::mlir::detail::reportFatalInferReturnTypesError(odsState);"))
        yield [_RESULT_TYPES, *parameters], lines(body, _add_results(op, "resultTypes", "results"))

    for typed in (False, True):
        parameters, body = _collective(op, typed=typed)
        convert = _ATTRIBUTES_TO_PROPERTIES if op.has_storage and not typed else None
        yield [_RESULT_TYPES, *parameters], lines(body, _add_results(op, "resultTypes", "return types"), convert)
        if infers and not op.successors:
            failure = '::llvm::report_fatal_error("Failed to infer result type(s).");'
            yield parameters, lines(body, convert, _infer(op, failure, _expect_results(op, "inferredReturnTypes")))

    if any(result.variable_length for result in op.results):
        return
    if op.has(SAME_OPERANDS_AND_RESULT_TYPE):
        for first, raw in product(op.operands[:1], raw_forms):
            first_type = f"{_argument_name(first)}{'.front()' * first.variadic}.getType()"
            yield _separate_parameters(op, raw=raw), lines(_separate_body(op, raw=raw), _repeat_type(op, first_type))
        for typed in (False, True):
            parameters, body = _collective(op, typed=typed, counted=False)
            yield parameters, lines(body, _repeat_type(op, "operands[0].getType()"))
    if op.has(OP_TRAIT + "FirstAttrDerivedResultType") and op.attributes:
        # These take no count of regions, so a variadic region gets none.
        fixed = replace(op, regions=tuple(region for region in op.regions if not region.variadic))
        for typed in (False, True):
            parameters, body = _collective(fixed, typed=typed, counted=False)
            yield parameters, lines(body, _type_from_first_attribute(op, typed=typed))


def _argument_name(argument: OpArgument) -> str:
    return argument.name or f"odsArg_{argument.index if isinstance(argument, ValueGroup) else ''}"


def _result_parameter(result: ValueGroup) -> Parameter:
    return Parameter(
        "::mlir::TypeRange" if result.variadic else "::mlir::Type", result.name or f"resultType{result.index}"
    )


def _passed_arguments(op: Op) -> list[OpArgument]:
    """The arguments that a builder takes. It works out the attributes that hold sizes of nested operands."""
    computed = {operand.segment_attribute for operand in op.operands}
    return [each for each in op.arguments if not (isinstance(each, Attribute) and each.name in computed)]


def _can_be_left_out(argument: OpArgument) -> bool:
    """Whether the argument's default can serve as that of a C++ parameter."""
    if isinstance(argument, Attribute) and argument.return_type in _NOT_MADE_FROM_A_LITERAL:
        return False
    return not isinstance(argument, ValueGroup) and bool(argument.default)


def _first_defaulted(op: Op, *, raw: bool) -> int:
    """The index of the first argument from which a builder's parameters have defaults."""
    start = len(op.arguments)
    if op.successors or any(region.variadic for region in op.regions):
        return start
    while start and _can_be_left_out(op.arguments[start - 1]):
        start -= 1
    if not raw and any(attribute.has_raw_form and not attribute.default for attribute in op.attributes):
        return start
    # A call that left all of these out might suit both forms of the builder, so one of them needs an argument more.
    for index, argument in enumerate(op.arguments[start:], start):
        if isinstance(argument, Attribute):
            return start if argument.has_raw_form == raw else index + 1
    return start


def _parameter_default(argument: OpArgument, *, raw: bool) -> str:
    if isinstance(argument, ValueGroup):
        return ""
    return argument.default if isinstance(argument, Property) or (raw and argument.has_raw_form) else "nullptr"


def _separate_parameters(op: Op, *, raw: bool) -> list[Parameter]:
    defaulted = op.arguments[_first_defaulted(op, raw=raw) :]
    # C++ lets no default mention another parameter, such as the builder.
    while any("_builder" in placeholders(_parameter_default(each, raw=raw)) for each in defaulted):
        defaulted = defaulted[1:]
    parameters = []
    for argument in _passed_arguments(op):
        if isinstance(argument, ValueGroup):
            cpp_type = _OPERAND_TYPES[argument.arity]
        elif isinstance(argument, Property):
            cpp_type = argument.interface_type
        else:
            cpp_type = argument.return_type if raw and argument.has_raw_form else argument.storage_type
        default = substitute(_parameter_default(argument, raw=raw), {}) if argument in defaulted else ""
        parameters.append(Parameter(cpp_type, _argument_name(argument), default or None))
    parameters += [
        Parameter(
            "::mlir::BlockRange" if each.variadic else "::mlir::Block *", each.name or f"odsSuccessor{each.index}"
        )
        for each in op.successors
    ]
    return parameters + [Parameter("unsigned", f"{region.name}Count") for region in op.regions if region.variadic]


def _separate_body(op: Op, *, raw: bool) -> str:
    regions = [
        _add_regions(f"{region.name}Count") if region.variadic else "(void)odsState.addRegion();"
        for region in op.regions
    ]
    return lines(
        map(_add_operand, op.operands),
        _store_sizes(op, "operand", [_argument_name(operand) for operand in op.operands]),
        (f"{_PROPERTIES}.{prop.setter}({prop.name});" for prop in op.properties),
        (_set_attribute(each, raw=raw) for each in _passed_arguments(op) if isinstance(each, Attribute)),
        regions,
        (f"odsState.addSuccessors({each.name or f'odsSuccessor{each.index}'});" for each in op.successors),
    )


def _add_operand(operand: ValueGroup) -> str:
    name = _argument_name(operand)
    if operand.arity is Arity.OPTIONAL:
        return f"if ({name})\n  odsState.addOperands({name});"
    if operand.arity is not Arity.NESTED:
        return f"odsState.addOperands({name});"
    return lines(
        f"::llvm::SmallVector<int32_t> odsSizes_{name};",
        f"[[maybe_unused]] int32_t odsTotal_{name} = 0;",
        block(
            f"for (::mlir::ValueRange odsGroup : {name})",
            "odsState.addOperands(odsGroup);",
            f"odsSizes_{name}.push_back(odsGroup.size());",
            f"odsTotal_{name} += odsGroup.size();",
        ),
        f"{_PROPERTIES}.{operand.segment_attribute} = odsBuilder.getDenseI32ArrayAttr(odsSizes_{name});",
    )


def _store_sizes(op: Op, kind: str, names: list[str]) -> str:
    if kind not in op.segmented:
        return ""
    spellings = {
        Arity.ONE: "1",
        Arity.OPTIONAL: "({0} ? 1 : 0)",
        Arity.VARIADIC: "static_cast<int32_t>({0}.size())",
        Arity.NESTED: "odsTotal_{0}",
    }
    sizes = ", ".join(spellings[value.arity].format(name) for value, name in zip(op.values(kind), names, strict=True))
    return f"{_PROPERTIES}.{kind}SegmentSizes = {{{sizes}}};"


def _set_attribute(attribute: Attribute, *, raw: bool) -> str:
    is_raw = raw and attribute.has_raw_form
    value = attribute.build("odsBuilder", attribute.name) if is_raw else attribute.name
    assignment = f"{_PROPERTIES}.{attribute.name} = {value};"
    # A raw value has no null, except that `false` stands for an absent unit attribute.
    if raw:
        may_be_absent = attribute.is_unit if is_raw else attribute.optional
    else:
        may_be_absent = not attribute.required
    return f"if ({attribute.name})\n  {assignment}" if may_be_absent else assignment


def _add_separate_results(op: Op) -> str:
    names = [_result_parameter(result).name for result in op.results]
    return lines(
        (
            f"if ({name})\n  odsState.addTypes({name});"
            if result.arity is Arity.OPTIONAL
            else f"odsState.addTypes({name});"
            for result, name in zip(op.results, names, strict=True)
        ),
        _store_sizes(op, "result", names),
    )


def _expect_count(values: Sequence[ValueGroup], container: str, what: str) -> str:
    fixed = sum(not value.variable_length for value in values)
    if fixed == 0 and values:
        return ""
    comparison = "==" if fixed == len(values) else ">="
    return f"assert({container}.size() {comparison} {fixed}u && {quote(f'mismatched number of {what}')});"


def _expect_results(op: Op, container: str) -> str:
    return _expect_count(op.results, container, "return types")


def _add_results(op: Op, container: str, what: str) -> str:
    return lines(_expect_count(op.results, container, what), f"odsState.addTypes({container});")


def _add_regions(count: str) -> str:
    return f"for (unsigned odsRegion = 0; odsRegion != {count}; ++odsRegion)\n  (void)odsState.addRegion();"


def _infer(op: Op, on_failure: str, assertion: str = "") -> str:
    return lines(
        "::llvm::SmallVector<::mlir::Type, 2> inferredReturnTypes;",
        f"if (::mlir::failed({infer_return_types_call(op, 'odsBuilder.getContext()', 'odsState')}))",
        f"  {on_failure}",
        assertion,
        "odsState.addTypes(inferredReturnTypes);",
    )


def _collective(op: Op, *, typed: bool, counted: bool = True) -> tuple[list[Parameter], str]:
    """The parameters and the code that collective builders share. A `typed` one takes a Properties."""
    variadic_regions = any(region.variadic for region in op.regions)
    attributes = "discardableAttributes" if typed else "attributes"
    parameters = [
        Parameter("::mlir::ValueRange", "operands"),
        *([Parameter("const Properties &", "properties")] if typed else []),
        Parameter(_NAMED_ATTRIBUTES, attributes, None if variadic_regions else "{}"),
        *([Parameter("unsigned", "numRegions")] if variadic_regions else []),
    ]
    body = lines(
        _expect_count(op.operands, "operands", "parameters") if counted else None,
        "odsState.addOperands(operands);",
        "odsState.useProperties(const_cast<Properties &>(properties));" if typed else None,
        f"odsState.addAttributes({attributes});",
        _add_regions("numRegions" if variadic_regions else str(len(op.regions))) if op.regions else None,
    )
    return parameters, body


def _repeat_type(op: Op, cpp_type: str) -> str:
    return lines(f"odsState.types.push_back({cpp_type});" for _ in op.results)


def _type_from_first_attribute(op: Op, *, typed: bool) -> str:
    first = op.attributes[0]
    if typed:
        lookup = f"properties.{first.getter}()"
    else:
        lookup = f"odsState.attributes.get({first.getter}AttrName(odsState.name))"
    cast, getter = ("TypeAttr", "getValue") if first.holds_type else ("TypedAttr", "getType")
    return lines(
        f"[[maybe_unused]] ::mlir::Attribute typeAttr = {lookup};",
        _repeat_type(op, f"::llvm::cast<::mlir::{cast}>(typeAttr).{getter}()"),
    )
