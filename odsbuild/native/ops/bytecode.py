"""The methods that read and write an op's properties as bytecode. The order of the entries is the file format."""

from __future__ import annotations

from collections.abc import Callable

from odsbuild.native.cpp import CppClass, Method, Parameter, block, lines, verbatim
from odsbuild.native.ops.helpers import LOGICAL_RESULT, SUCCESS, check
from odsbuild.native.ops.members import add_unique
from odsbuild.native.ops.model import Attribute, Op, Property
from odsbuild.native.ops.properties import NATIVE_SEGMENTS_VERSION, legacy_segment_name, stored_properties
from odsbuild.native.templates import substitute


def add_bytecode_hooks(op: Op, cls: CppClass) -> None:
    if not op.has_storage:
        return
    read = write = None
    if not op.hooks.custom_properties_encoding:
        storage = "auto &prop = state.getOrAddProperties<Properties>();"
        read = lines(storage, _entries(op, _read, _read_legacy_sizes), SUCCESS)
        write = lines("auto &prop = getProperties();", _entries(op, _write, _write_legacy_sizes))
    reader = [Parameter("::mlir::DialectBytecodeReader &", "reader"), Parameter("::mlir::OperationState &", "state")]
    add_unique(
        cls,
        Method(LOGICAL_RESULT, "readProperties", reader, read, static=True),
        Method("void", "writeProperties", [Parameter("::mlir::DialectBytecodeWriter &", "writer")], write),
    )


def _entries(op: Op, entry: Callable[[Attribute | Property], str], legacy_sizes: Callable[[str], str]) -> list[str]:
    """C++ for each attribute and property, in the order of the bytecode.

    Old bytecode has segment sizes as an attribute, sorted among all the others under its old name.
    """
    names = [attribute.name for attribute in (*op.attributes, *op.derived_attributes)]
    positions = {kind: sum(name < legacy_segment_name(kind) for name in names) for kind in op.segmented}
    members: list[Attribute | Property] = [*op.sorted_attributes, *stored_properties(op)]
    code = []
    for index, member in enumerate(members):
        code += [legacy_sizes(f"prop.{kind}SegmentSizes") for kind in op.segmented if positions[kind] == index]
        code.append(entry(member))
    return code


def _read(member: Attribute | Property) -> str:
    if isinstance(member, Attribute):
        return check(f"reader.read{'' if member.required else 'Optional'}Attribute(prop.{member.name})")
    names = {"_reader": "reader", "_storage": "propStorage", "_ctxt": "reader.getContext()"}
    code = verbatim(substitute(member.read_bytecode, names))
    return block(
        "",
        f"auto &propStorage = prop.{member.name};",
        block(f"auto read = [&]() -> {LOGICAL_RESULT}", code + ";", SUCCESS, tail=";"),
        check("read()"),
    )


def _write(member: Attribute | Property) -> str:
    if isinstance(member, Attribute):
        return f"writer.write{'' if member.required else 'Optional'}Attribute(prop.{member.name});"
    names = {"_writer": "writer", "_storage": "propStorage", "_ctxt": "this->getContext()"}
    code = verbatim(substitute(member.write_bytecode, names))
    return block("", f"auto &propStorage = prop.{member.name};", code + ";")


def _read_legacy_sizes(storage: str) -> str:
    return block(
        f"if (reader.getBytecodeVersion() < {NATIVE_SEGMENTS_VERSION})",
        "::mlir::DenseI32ArrayAttr sizes;",
        check("reader.readAttribute(sizes)"),
        f"if (sizes.asArrayRef().size() > {storage}.size())",
        '  return reader.emitError("size mismatch for operand/result_segment_size");',
        f"::llvm::copy(sizes.asArrayRef(), {storage}.begin());",
    )


def _write_legacy_sizes(storage: str) -> str:
    return lines(
        f"if (writer.getBytecodeVersion() < {NATIVE_SEGMENTS_VERSION})",
        f"  writer.writeAttribute(::mlir::DenseI32ArrayAttr::get(this->getContext(), {storage}));",
    )
