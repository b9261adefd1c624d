"""gen-op-table: a C++ initialiser for each op, with its name, arguments and summary."""

import json

from odsbuild.api import Context, EmitterError, Record, emitter


@emitter("gen-op-table", reads=["Op"])
def op_table(context: Context) -> str:
    wanted = context.option("dialect")
    ops = [op for op in context.records("Op") if wanted in (None, dialect_of(op))]
    rows = sorted(context.each(ops, row))
    return f"// The ops of {context.input_name}: name, arguments, summary.\n" + "".join(rows)


def row(op: Record) -> str:
    summary = op.string("summary")
    if not summary:
        raise EmitterError("this op has no summary", op, hint='add `let summary = "...";`')
    name = f"{dialect_of(op)}.{op.string('opName')}"
    arguments = ", ".join(argument.name or "_" for argument in op.dag("arguments").arguments)
    return f"{{{quoted(name)}, {quoted(arguments)}, {quoted(summary)}}},\n"


def dialect_of(op: Record) -> str:
    return op.record("opDialect").string("name")


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
