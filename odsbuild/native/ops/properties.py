"""An op's Properties struct, and the hooks through which MLIR converts, hashes and looks into it."""

from __future__ import annotations

from collections.abc import Collection

from odsbuild.native.cpp import CppClass, Method, Parameter, block, lines, quote, verbatim
from odsbuild.native.ops.attributes import stored_value
from odsbuild.native.ops.helpers import (
    EMIT_ERROR_TYPE,
    LOGICAL_RESULT,
    SUCCESS,
    Helpers,
    check,
)
from odsbuild.native.ops.members import add_unique
from odsbuild.native.ops.model import Attribute, Constraint, Named, Op, Property
from odsbuild.native.templates import substitute

# The first version of the bytecode that holds segment sizes as an array, not as an attribute.
NATIVE_SEGMENTS_VERSION = 6

_CONTEXT = Parameter("::mlir::MLIRContext *", "ctx")
_READ_ONLY = Parameter("const Properties &", "prop")
_WRITABLE = Parameter("Properties &", "prop")
_NAME = Parameter("::llvm::StringRef", "name")
_FROM_ATTRIBUTE = (_WRITABLE, Parameter("::mlir::Attribute", "attr"), Parameter(EMIT_ERROR_TYPE, "emitError"))

_EXPECT_DICTIONARY = """\
auto dict = ::llvm::dyn_cast<::mlir::DictionaryAttr>(attr);
if (!dict)
  return emitError() << "expected DictionaryAttr to set properties";"""


def segment_sizes(op: Op, kind: str) -> Property:
    """The property that holds the length of each group of operands, or of results."""
    is_native = f"getBytecodeVersion() >= {NATIVE_SEGMENTS_VERSION}"
    return Property(
        f"{kind}SegmentSizes",
        Constraint(None, ""),
        storage_type=f"std::array<int32_t, {len(op.values(kind))}>",
        interface_type="::llvm::ArrayRef<int32_t>",
        from_storage="$_storage",
        assign="::llvm::copy($_value, $_storage.begin())",
        to_attribute="return ::mlir::DenseI32ArrayAttr::get($_ctxt, $_storage);",
        from_attribute="return convertFromAttribute($_storage, $_attr, $_diag);",
        hash="::llvm::hash_combine_range(std::begin($_storage), std::end($_storage))",
        read_bytecode=lines(
            f"if ($_reader.{is_native})", "  return $_reader.readSparseArray(::llvm::MutableArrayRef($_storage));"
        ),
        write_bytecode=f"if ($_writer.{is_native})\n  $_writer.writeSparseArray(::llvm::ArrayRef($_storage));",
    )


def legacy_segment_name(kind: str) -> str:
    return f"{kind}_segment_sizes"


def stored_properties(op: Op) -> list[Property]:
    """The members of the struct that follow the attributes."""
    return [*op.properties, *(segment_sizes(op, kind) for kind in op.segmented)]


def properties_struct(op: Op) -> str:
    if not op.has_storage:
        return "using Properties = ::mlir::EmptyProperties;"
    struct = CppClass("Properties", keyword="struct")
    for attribute in op.sorted_attributes:
        name = attribute.name
        struct.declare(f"using {name}Ty = {attribute.storage_type};\n{name}Ty {name};")
        value = Parameter(f"const {attribute.storage_type} &", "propValue")
        getter = f"return {stored_value(attribute, f'this->{name}')};"
        struct.add(Method("auto", attribute.getter, (), getter, const=True, inline=True))
        struct.add(Method("void", attribute.setter, [value], f"this->{name} = propValue;", inline=True))
    for prop in stored_properties(op):
        initializer = f" = {prop.initial_value}" if prop.initial_value else ""
        struct.declare(f"using {prop.name}Ty = {prop.storage_type};\n{prop.name}Ty {prop.name}{initializer};")
        storage = f"auto &propStorage = this->{prop.name};"
        names = {"_storage": "propStorage", "_value": "propValue"}
        getter = lines(storage, f"return {substitute(prop.from_storage, names)};")
        setter = lines(storage, f"{substitute(prop.assign, names)};")
        struct.add(Method(prop.interface_type, prop.getter, (), getter, const=True, inline=True))
        struct.add(Method("void", prop.setter, [Parameter(prop.interface_type, "propValue")], setter, inline=True))
    members = (*op.sorted_attributes, *stored_properties(op))
    equal = " &&\n    ".join(f"rhs.{member.name} == this->{member.name}" for member in members)
    other = [Parameter("const Properties &", "rhs")]
    struct.add(Method("bool", "operator==", other, f"return {equal};", const=True, inline=True))
    struct.add(Method("bool", "operator!=", other, "return !(*this == rhs);", const=True, inline=True))
    return struct.declaration()


def add_property_hooks(op: Op, cls: CppClass, helpers: Helpers) -> None:
    value = Parameter("::mlir::Attribute", "value")
    attrs = Parameter("::mlir::NamedAttrList &", "attrs")
    hooks = [
        (LOGICAL_RESULT, "setPropertiesFromAttr", _FROM_ATTRIBUTE, _from_dictionary(op, helpers)),
        ("::mlir::Attribute", "getPropertiesAsAttr", (_CONTEXT, _READ_ONLY), _to_dictionary(op)),
        ("::llvm::hash_code", "computePropertiesHash", (_READ_ONLY,), _hash(op)),
        ("std::optional<::mlir::Attribute>", "getInherentAttr", (_CONTEXT, _READ_ONLY, _NAME), _get_inherent(op)),
        ("void", "setInherentAttr", (_WRITABLE, _NAME, value), _set_inherent(op)),
        ("void", "populateInherentAttrs", (_CONTEXT, _READ_ONLY, attrs), _list_inherent(op)),
    ]
    add_unique(cls, *(Method(*hook, static=True) for hook in hooks))


def _set_attribute(attribute: Attribute, helpers: Helpers) -> str:
    convert = helpers.define(
        "SetAttr",
        f"AttrT &storage, ::mlir::Attribute attr, const char *name, {EMIT_ERROR_TYPE} emitError",
        f"if (!attr)\n  {SUCCESS}",
        "auto converted = ::llvm::dyn_cast<AttrT>(attr);",
        "if (!converted)",
        '  return emitError() << "Invalid attribute `" << name << "` in property conversion: " << attr;',
        "storage = converted;",
        SUCCESS,
        template="typename AttrT",
    )
    name = quote(attribute.name)
    return check(f"{convert}(prop.{attribute.name}, dict.get({name}), {name}, emitError)")


def _set_property(prop: Property, lookup: str, *, if_absent: str = "") -> str:
    names = {"_storage": "propStorage", "_attr": "propAttr", "_diag": "emitError"}
    parameters = f"auto &propStorage, ::mlir::Attribute propAttr, {EMIT_ERROR_TYPE} emitError"
    present = block(
        f"if (::mlir::Attribute entry = {lookup})",
        block(
            f"auto convert = []({parameters}) -> {LOGICAL_RESULT}",
            verbatim(substitute(prop.from_attribute, names)) + ";",
            tail=";",
        ),
        check(f"convert(prop.{prop.name}, entry, emitError)"),
    )
    return present + block(" else", if_absent) if if_absent else present


def _from_dictionary(op: Op, helpers: Helpers) -> str:
    body = [_EXPECT_DICTIONARY, *(_set_attribute(attribute, helpers) for attribute in op.sorted_attributes)]
    for prop in op.properties:
        reset = f"prop.{prop.name} = {prop.initial_value};" if prop.default else ""
        body.append(_set_property(prop, f"dict.get({quote(prop.name)})", if_absent=reset))
    for kind in op.segmented:
        sizes = segment_sizes(op, kind)
        current, legacy = (f"dict.get({quote(name)})" for name in (sizes.name, legacy_segment_name(kind)))
        body.append(_set_property(sizes, f"{current} ? {current} : {legacy}"))
    return lines(body, SUCCESS)


def from_parsed_dictionary(op: Op, parsed_elsewhere: Collection[Named], helpers: Helpers) -> Method:
    """The method that reads a `prop-dict`, which holds exactly what the rest of the format does not."""
    body = [_EXPECT_DICTIONARY]
    known = []
    for member in op.stored:
        if member in parsed_elsewhere:
            continue
        name = quote(member.name)
        known.append(name)
        if member.required if isinstance(member, Attribute) else not member.default:
            message = quote(f"expected key entry for {member.name} in DictionaryAttr to set Properties.")
            body.append(f"if (!dict.get({name}))\n  return emitError() << {message};")
        if isinstance(member, Attribute):
            body.append(_set_attribute(member, helpers))
        else:
            body.append(_set_property(member, f"dict.get({name})"))
    unknown = " && ".join(f"entry.getName() != {name}" for name in known) or "true"
    complaint = """emitError() << "unknown key '" << entry.getName() << "' when parsing properties dictionary\""""
    body.append(block("for (::mlir::NamedAttribute entry : dict)", f"if ({unknown})\n  return {complaint};"))
    return Method(LOGICAL_RESULT, "setPropertiesFromParsedAttr", _FROM_ATTRIBUTE, lines(body, SUCCESS), static=True)


def _to_dictionary(op: Op) -> str:
    if not op.has_storage:
        return "return {};"
    body = ["::mlir::Builder odsBuilder(ctx);", "::llvm::SmallVector<::mlir::NamedAttribute> attrs;"]
    for attribute in op.sorted_attributes:
        entry = f"odsBuilder.getNamedAttr({quote(attribute.name)}, prop.{attribute.name})"
        body.append(f"if (prop.{attribute.name})\n  attrs.push_back({entry});")
    for prop in stored_properties(op):
        convert = verbatim(substitute(prop.to_attribute, {"_storage": "propStorage", "_ctxt": "ctx"}))
        body.append(
            block(
                "",
                f"const auto &propStorage = prop.{prop.name};",
                block("auto attr = [&]() -> ::mlir::Attribute", convert, tail="();"),
                f"attrs.push_back(odsBuilder.getNamedAttr({quote(prop.name)}, attr));",
            )
        )
    return lines(body, "if (attrs.empty())\n  return {};", "return odsBuilder.getDictionaryAttr(attrs);")


def _hash(op: Op) -> str:
    body = ["using ::llvm::hash_value;"]
    parts = [f"::llvm::hash_value(prop.{attribute.name}.getAsOpaquePointer())" for attribute in op.sorted_attributes]
    for prop in stored_properties(op):
        function = "hash_value"
        if prop.hash:
            function = f"{prop.name}Hash"
            expression = verbatim(substitute(prop.hash, {"_storage": "propStorage"}))
            head = f"auto {function} = [](const auto &propStorage) -> ::llvm::hash_code"
            body.append(block(head, f"return {expression};", tail=";"))
        parts.append(f"{function}(prop.{prop.name})")
    return lines(body, "return ::llvm::hash_combine(" + ",\n    ".join(parts) + ");")


def _names_segments(kind: str) -> str:
    return f'name == "{legacy_segment_name(kind)}" || name == "{kind}SegmentSizes"'


def _segments_attribute(kind: str) -> str:
    return f"::mlir::DenseI32ArrayAttr::get(ctx, prop.{kind}SegmentSizes)"


def _get_inherent(op: Op) -> str:
    return lines(
        (f"if (name == {quote(each.name)})\n  return prop.{each.name};" for each in op.sorted_attributes),
        (f"if ({_names_segments(kind)})\n  return {_segments_attribute(kind)};" for kind in op.segmented),
        "return std::nullopt;",
    )


def _set_inherent(op: Op) -> str:
    body = [
        f"if (name == {quote(each.name)})\n"
        f"  prop.{each.name} = ::llvm::dyn_cast_or_null<decltype(prop.{each.name})>(value);"
        for each in op.sorted_attributes
    ]
    body += [
        block(
            f"if ({_names_segments(kind)})",
            "auto sizes = ::llvm::dyn_cast_or_null<::mlir::DenseI32ArrayAttr>(value);",
            f"if (sizes && sizes.size() == {len(op.values(kind))})",
            f"  ::llvm::copy(sizes.asArrayRef(), prop.{kind}SegmentSizes.begin());",
        )
        for kind in op.segmented
    ]
    return lines(body)


def _list_inherent(op: Op) -> str:
    return lines(
        (
            f"if (prop.{each.name})\n  attrs.append({quote(each.name)}, prop.{each.name});"
            for each in op.sorted_attributes
        ),
        (f'attrs.append("{kind}SegmentSizes", {_segments_attribute(kind)});' for kind in op.segmented),
    )
