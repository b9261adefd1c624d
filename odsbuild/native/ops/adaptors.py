"""The three adaptor classes of an op, which give its accessors to operands that are not in an operation."""

from __future__ import annotations

from odsbuild.native.cpp import CppClass, Method, Parameter, block, camel_case, lines, quote
from odsbuild.native.ops.attributes import property_getter, stored_value, value_getter
from odsbuild.native.ops.helpers import LOGICAL_RESULT, Helpers
from odsbuild.native.ops.members import add_unique, inline
from odsbuild.native.ops.model import Arity, Attribute, Op, ValueGroup
from odsbuild.native.ops.properties import properties_struct
from odsbuild.native.ops.values import INDEX, START_AND_LENGTH, locate_group, operand_indices, slice_group
from odsbuild.native.ops.verifier import adaptor_checks

_BUILDER = "::mlir::Builder(odsAttrs.getContext())"
_VALUES = Parameter("RangeT", "values")
_ATTRS = Parameter("::mlir::DictionaryAttr", "attrs")
_PROPERTIES = Parameter("const Properties &", "properties")
_REGIONS = Parameter("::mlir::RegionRange", "regions", "{}")


def adaptor_base(op: Op) -> CppClass:
    """The adaptors' base class, in the namespace `detail`: all that does not depend on the type of the operands."""
    cls = CppClass(f"{op.class_name}GenericAdaptorBase")
    cls.declare(properties_struct(op))
    fields = lines(
        "::mlir::DictionaryAttr odsAttrs;",
        "::std::optional<::mlir::OperationName> odsOpName;",
        "Properties properties;",
        "::mlir::RegionRange odsRegions;",
    )
    cls.declare(fields, "protected")
    from_parts = ["odsAttrs(attrs)", "properties(properties)", "odsRegions(regions)"]
    from_op = [
        "odsAttrs(op->getRawDictionaryAttrs())",
        "odsOpName(op->getName())",
        "properties(op.getProperties())",
        "odsRegions(op->getRegions())",
    ]
    set_name = f"if (odsAttrs)\n  odsOpName.emplace({quote(op.name)}, odsAttrs.getContext());"
    locate = locate_group(op, "operand", "odsOperandsSize")
    fixed = not any(operand.variable_length for operand in op.operands)
    total = Parameter("unsigned", "odsOperandsSize")
    add_unique(
        cls,
        Method("", cls.name, [_ATTRS, _PROPERTIES, _REGIONS], set_name, inline=True, initializers=from_parts),
        Method("", cls.name, [Parameter(op.class_name, "op")], "", initializers=from_op),
        Method(START_AND_LENGTH, "getODSOperandIndexAndLength", [INDEX, total], locate, inline=fixed),
        inline("const Properties &", "getProperties", "return properties;"),
        inline("::mlir::DictionaryAttr", "getAttributes", "return odsAttrs;"),
        *map(property_getter, op.properties),
    )
    for attribute in op.attributes:
        add_unique(cls, _attribute_getter(attribute), value_getter(attribute, _BUILDER))
    for region in op.regions:
        if region.name and region.variadic:
            add_unique(
                cls, inline("::mlir::RegionRange", region.getter, f"return odsRegions.drop_front({region.index});")
            )
        elif region.name:
            add_unique(cls, inline("::mlir::Region &", region.getter, f"return *odsRegions[{region.index}];"))
    if op.regions:
        cls.add(inline("::mlir::RegionRange", "getRegions", "return odsRegions;"))
    return cls


def _attribute_getter(attribute: Attribute) -> Method:
    value = stored_value(attribute, f"getProperties().{attribute.name}")
    if not (attribute.optional and attribute.default):
        return inline(attribute.storage_type, attribute.getter + "Attr", f"return {value};")
    body = lines(
        f"auto attr = {value};", "if (!attr)", f"  attr = {attribute.build_default(_BUILDER)};", "return attr;"
    )
    return Method(attribute.storage_type, attribute.getter + "Attr", body=body)


def generic_adaptor(op: Op) -> CppClass:
    name = f"{op.class_name}GenericAdaptor"
    cls = CppClass(name, [f"detail::{name}Base"], template="typename RangeT")
    aliases = lines("using ValueT = ::llvm::detail::ValueOfRange<RangeT>;", f"using Base = detail::{name}Base;")
    cls.declare(lines(aliases, operand_indices(op), "RangeT odsOperands;"), "private")

    def constructor(parameters: list[Parameter], *initializers: str, template: str = "") -> Method:
        return Method("", name, [_VALUES, *parameters], "", inline=True, initializers=initializers, template=template)

    operands = "odsOperands(values)"
    opaque = Parameter("::mlir::OpaqueProperties", "properties")
    unwrapped = "properties ? *properties.as<Properties *>() : Properties{}"
    # Without the sizes of the segments the operands make no sense, so the caller is made to pass something.
    attrs = _ATTRS if "operand" in op.segmented else Parameter(_ATTRS.type, _ATTRS.name, "nullptr")
    # The op's class is incomplete here: a template puts off the need for it.
    late = (
        f"typename LateInst = {op.class_name}, typename = std::enable_if_t<std::is_same_v<LateInst, {op.class_name}>>"
    )
    locate = "return Base::getODSOperandIndexAndLength(index, odsOperands.size());"
    add_unique(
        cls,
        constructor([_ATTRS, _PROPERTIES, _REGIONS], "Base(attrs, properties, regions)", operands),
        constructor([_ATTRS, opaque, _REGIONS], f"{name}(values, attrs, {unwrapped}, regions)"),
        constructor([attrs], f"{name}(values, attrs, Properties{{}}, {{}})"),
        constructor([Parameter(f"const {name}Base &", "base")], "Base(base)", operands),
        constructor([Parameter("LateInst", "op")], "Base(op)", operands, template=late),
        Method(START_AND_LENGTH, "getODSOperandIndexAndLength", [INDEX], locate, inline=True),
        Method("RangeT", "getODSOperands", [INDEX], slice_group("operand", "odsOperands.begin()"), inline=True),
        *(_operand_getter(operand) for operand in op.operands if operand.name),
    )
    cls.add(inline("RangeT", "getOperands", "return odsOperands;"))
    return cls


def _operand_getter(operand: ValueGroup) -> Method:
    if operand.arity is Arity.ONE:
        return inline("ValueT", operand.getter, f"return *{operand.group}.begin();")
    if operand.arity is Arity.VARIADIC:
        return inline("RangeT", operand.getter, f"return {operand.group};")
    if operand.arity is Arity.OPTIONAL:
        body = lines(f"auto group = {operand.group};", "return group.empty() ? ValueT{} : *group.begin();")
        return inline("ValueT", operand.getter, body)
    body = lines(
        f"auto rest = {operand.group};",
        "::llvm::SmallVector<RangeT> groups;",
        block(
            f"for (auto size : get{camel_case(operand.segment_attribute)}())",
            "groups.push_back(rest.take_front(size));",
            "rest = rest.drop_front(size);",
        ),
        "return groups;",
    )
    return inline("::llvm::SmallVector<RangeT>", operand.getter, body)


def value_adaptor(op: Op, helpers: Helpers) -> CppClass:
    generic = f"{op.class_name}GenericAdaptor"
    cls = CppClass(f"{op.class_name}Adaptor", [f"{generic}<::mlir::ValueRange>"])
    cls.declare(f"using {generic}::{generic};")
    add_unique(
        cls,
        Method("", cls.name, [Parameter(op.class_name, "op")], "", initializers=[f"{generic}(op->getOperands(), op)"]),
        Method(LOGICAL_RESULT, "verify", [Parameter("::mlir::Location", "loc")], adaptor_checks(op, helpers)),
    )
    return cls
