"""Op files in the shape that mlir-tblgen gives them. Its own need MLIR's headers, which would make the fixture huge."""

from odsbuild.api import emitter


def banner(title):
    rule = "-" * 70
    return f"/*===- TableGen'erated file {rule}===*\\\n|* *|\n|* {title} *|\n|* *|\n\\*==={rule}===*/\n\n"


def section(guard, text):
    return f"#ifdef {guard}\n#undef {guard}\n\n{text}\n#endif // {guard}\n\n"


def in_namespace(text):
    return f"namespace toy {{\n{text}\n}} // namespace toy\n"


def declaration(op):
    members = f"  static constexpr int value = {op.integer('value')};\n  static int run();\n"
    text = in_namespace(f"class {op.name} {{\npublic:\n{members}}};")
    return f"{text}MLIR_DECLARE_EXPLICIT_TYPE_ID(::toy::{op.name})\n\n"


def definition(op):
    text = in_namespace(f"int {op.name}::run() {{\n  return scaled(value);\n}}")
    return f"{text}MLIR_DEFINE_EXPLICIT_TYPE_ID(::toy::{op.name})\n\n"


@emitter("gen-toy-decls", reads=["Op"])
def declarations(context):
    ops = context.records("Op")
    forward = "".join(in_namespace(f"class {op.name};") for op in ops)
    return banner("Op Declarations") + forward + section("GET_OP_CLASSES", "".join(map(declaration, ops)))


@emitter("gen-toy-defs", reads=["Op"])
def definitions(context):
    ops = context.records("Op")
    listed = section("GET_OP_LIST", ",\n".join(f"::toy::{op.name}" for op in ops))
    return banner("Op Definitions") + listed + section("GET_OP_CLASSES", "".join(map(definition, ops)))
