"""Accessors for attributes and properties, and the interned names of attributes."""

from __future__ import annotations

from odsbuild.native.cpp import CppClass, Method, Parameter, block, camel_case, lines, quote
from odsbuild.native.ops.members import add_unique, inline
from odsbuild.native.ops.model import Attribute, InvalidOpError, Op, Property
from odsbuild.native.ops.values import INDEX
from odsbuild.native.templates import substitute

_BUILDER = "::mlir::Builder((*this)->getContext())"
_NAME = Parameter("::mlir::OperationName", "name")
_STRING_ATTR = "::mlir::StringAttr"


def add_attribute_names(op: Op, cls: CppClass) -> None:
    names = sorted(attribute.name for attribute in (*op.attributes, *op.derived_attributes))
    if "operand" in op.segmented:
        names.append("operandSegmentSizes")
    table = lines(f"static ::llvm::StringRef names[] = {{{', '.join(map(quote, names))}}};", "return names;")
    body = table if names else "return {};"
    add_unique(cls, Method("::llvm::ArrayRef<::llvm::StringRef>", "getAttributeNames", (), body, True, inline=True))
    for index, name in enumerate(names):
        getter = f"get{camel_case(name)}AttrName"
        by_name = f"return getAttributeNameForIndex(name, {index});"
        add_unique(
            cls,
            inline(_STRING_ATTR, getter, f"return getAttributeNameForIndex((*this)->getName(), {index});"),
            Method(_STRING_ATTR, getter, [_NAME], by_name, static=True, inline=True),
        )
    if not names:
        return
    lookup = lines(
        'assert(name.getStringRef() == getOperationName() && "invalid operation name");',
        'assert(name.isRegistered() && "the operation is not registered: is a dependent dialect not loaded?");',
        "return name.getAttributeNames()[index];",
    )
    forward = "return getAttributeNameForIndex((*this)->getName(), index);"
    for parameters, body, static in (([INDEX], forward, False), ([_NAME, INDEX], lookup, True)):
        cls.add(
            Method(
                _STRING_ATTR, "getAttributeNameForIndex", parameters, body, static, inline=True, visibility="private"
            )
        )


def stored_value(attribute: Attribute, storage: str) -> str:
    """C++ for an attribute that is held in `storage`, with the type that its accessors promise."""
    cast = "cast" if attribute.required else "dyn_cast_or_null"
    return f"::llvm::{cast}<{attribute.storage_type}>({storage})"


def value_getter(attribute: Attribute, builder: str) -> Method:
    """The getter of an attribute's plain value. `builder` is C++ for a Builder."""
    fallback = None
    if attribute.optional and attribute.default:
        if not attribute.constant_builder:
            message = (
                f"the default of ${attribute.name} cannot be built: {attribute.definition} has no constBuilderCall"
            )
            raise InvalidOpError(message, "set constBuilderCall on that constraint, or drop the default")
        default = substitute(attribute.from_storage, {"_self": attribute.build_default(builder), "_builder": builder})
        fallback = f"if (!attr)\n  return {default};"
    value = substitute(attribute.from_storage, {"_self": "attr", "_builder": builder})
    body = lines(f"auto attr = {attribute.getter}Attr();", fallback, f"return {value};")
    return Method(attribute.return_type, attribute.getter, body=body)


def property_getter(prop: Property) -> Method:
    return inline(prop.interface_type, prop.getter, f"return getProperties().{prop.getter}();")


def add_attribute_accessors(op: Op, cls: CppClass) -> None:
    for prop in op.properties:
        value = Parameter(prop.interface_type, "propValue")
        setter = Method("void", prop.setter, [value], f"getProperties().{prop.setter}(propValue);", inline=True)
        add_unique(cls, property_getter(prop), setter)
    for attribute in op.attributes:
        storage = f"getProperties().{attribute.name}"
        parameter = Parameter(attribute.storage_type, "attr")
        cls.add(
            inline(attribute.storage_type, attribute.getter + "Attr", f"return {stored_value(attribute, storage)};")
        )
        add_unique(cls, value_getter(attribute, _BUILDER))
        cls.add(Method("void", attribute.setter + "Attr", [parameter], f"{storage} = attr;", inline=True))
        if attribute.base.has_raw_form:
            cls.add(_value_setter(attribute, storage))
        if attribute.optional:
            body = lines(f"auto attr = {storage};", f"{storage} = {{}};", "return attr;")
            cls.add(inline("::mlir::Attribute", f"remove{camel_case(attribute.name)}Attr", body))


def _value_setter(attribute: Attribute, storage: str) -> Method:
    base = attribute.base
    if not attribute.optional:
        cpp_type, body = base.return_type, f"{storage} = {base.build(_BUILDER, 'attrValue')};"
    else:
        cpp_type = "bool" if attribute.is_unit else f"::std::optional<{base.return_type}>"
        value = base.build(_BUILDER, "attrValue" if attribute.is_unit else "*attrValue")
        body = lines("if (attrValue)", f"  {storage} = {value};", "else", f"  {storage} = nullptr;")
    return Method("void", attribute.setter, [Parameter(cpp_type, "attrValue")], body)


def add_derived_attributes(op: Op, cls: CppClass) -> None:
    derived = op.derived_attributes
    if not derived:
        return
    for attribute in derived:
        cls.add(Method(attribute.return_type, attribute.getter, body=attribute.derived_body))
    is_derived = f"return {' || '.join(f'name == {quote(attribute.name)}' for attribute in derived)};"
    add_unique(
        cls,
        Method("bool", "isDerivedAttribute", [Parameter("::llvm::StringRef", "name")], is_derived, static=True),
        Method("::mlir::DictionaryAttr", "materializeDerivedAttributes", body=_materialize(op)),
    )


def _non_materializable(op: Op) -> str | None:
    """The run-time message that names the derived attributes which cannot become stored ones, if there are any."""
    getters = ", ".join(attribute.getter for attribute in op.derived_attributes if not attribute.from_storage)
    return f"op has non-materializable derived attributes '{getters}'" if getters else None


def _materialize(op: Op) -> str:
    if complaint := _non_materializable(op):
        return lines(f"emitOpError({quote(complaint)});", "return nullptr;")
    entries = []
    for attribute in op.derived_attributes:
        names = {"_self": f"{attribute.getter}()", "_builder": "odsBuilder", "_ctxt": "ctx"}
        entries.append(f"{{{attribute.getter}AttrName(), {substitute(attribute.from_storage, names)}}},")
    return lines(
        "::mlir::MLIRContext *ctx = getContext();",
        "[[maybe_unused]] ::mlir::Builder odsBuilder(ctx);",
        block("return ::mlir::DictionaryAttr::get(ctx,", entries, tail=");"),
    )


def add_default_population(op: Op, cls: CppClass) -> None:
    defaulted = [attribute for attribute in op.attributes if attribute.default and not attribute.optional]
    if not defaulted:
        return
    body = lines(
        "[[maybe_unused]] ::mlir::Builder odsBuilder(opName.getContext());",
        (
            f"if (!properties.{each.name})\n  properties.{each.name} = {each.build_default('odsBuilder')};"
            for each in defaulted
        ),
    )
    parameters = [Parameter("::mlir::OperationName", "opName"), Parameter("Properties &", "properties")]
    add_unique(cls, Method("void", "populateDefaultProperties", parameters, body, static=True))
