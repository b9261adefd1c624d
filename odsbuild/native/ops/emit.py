"""gen-op-decls and gen-op-defs, put together from one cached piece per op."""

from __future__ import annotations

from functools import partial

from odsbuild.emitters.context import Context, EmitterError, emitter
from odsbuild.evaluator.limits import EvaluationError
from odsbuild.evaluator.posix_regex import Regex
from odsbuild.evaluator.records import Record
from odsbuild.native.cpp import banner, guarded, lines
from odsbuild.native.dialect import records_of_base_class
from odsbuild.native.format_lexer import FormatError
from odsbuild.native.ops.model import InvalidOpError
from odsbuild.native.ops.op_class import OpCode
from odsbuild.native.ops.reading import operation_name, qualified_class_name, read_op
from odsbuild.native.ops.shards import RegistrationHooks, split_into_shards
from odsbuild.native.templates import finished
from odsbuild.support.errors import UsageError

_READS = ["Op", "InferTypeOpInterface"]
_SHARD_COUNTS = range(1, 1 << 16)
# As the value of -op-shard-index: the file that goes with the shards, and holds no definition.
_LIST_ONLY = "list"


@emitter("gen-op-decls", reads=_READS)
def op_decls(context: Context) -> str:
    records = _selected(context)
    count = _number(context, "op-shard-count", _SHARD_COUNTS)
    pieces = context.each(records, partial(_header_piece, _can_infer_types(context)))
    forward = (piece[0] for piece in pieces)
    classes = guarded("GET_OP_CLASSES", (piece[1] for piece in pieces))
    hooks = RegistrationHooks(records, count).declarations() if count and records else None
    return lines(banner("Op Declarations", context.input_name), forward, classes, hooks) + "\n"


@emitter("gen-op-defs", reads=_READS)
def op_defs(context: Context) -> str:
    """The definitions of ops.

    With a count of shards, each shard is a section of this file, as `add_sharded_ops` expects. An index makes one
    shard a file of its own.
    """
    records = _selected(context)
    count = _number(context, "op-shard-count", _SHARD_COUNTS)
    is_list = count is not None and context.option("op-shard-index") == _LIST_ONLY
    index = None if is_list else _number(context, "op-shard-index", range(count or 0))
    if count is None:
        sections = [_op_list(records), guarded("GET_OP_CLASSES", _definitions(context, records))]
    elif index is not None:
        sections = [guarded("GET_OP_CLASSES", _definitions(context, split_into_shards(records, count)[index]))]
    else:
        sections = [_op_list(records), guarded("GET_OP_CLASSES", f"// The definitions are in {count} shards.")]
        sections += [] if is_list or not records else _shard_sections(context, records, count)
    return lines(banner("Op Definitions", context.input_name), sections) + "\n"


def _shard_sections(context: Context, records: list[Record], count: int) -> list[str]:
    hooks = RegistrationHooks(records, count)
    return [
        guarded(f"GET_OP_DEFS_{index}", hooks.definitions(index, shard), _definitions(context, shard))
        for index, shard in enumerate(split_into_shards(records, count))
    ]


def _number(context: Context, option: str, allowed: range) -> int | None:
    text = context.option(option)
    if text is None:
        return None
    if not allowed:
        raise UsageError(f"-{option} needs -op-shard-count")
    if not (text.isascii() and text.isdigit() and int(text) in allowed):
        raise UsageError(f"-{option} must be a number from {allowed[0]} to {allowed[-1]}, not '{text}'")
    return int(text)


def _selected(context: Context) -> list[Record]:
    records = sorted(records_of_base_class(context, "Op", "mlir/IR/OpBase.td"), key=lambda record: record.name)
    for option, wanted in (("op-include-regex", True), ("op-exclude-regex", False)):
        if pattern := context.option(option):
            try:
                regex = Regex(pattern, spend=lambda steps: None)
            except EvaluationError as error:
                raise UsageError(f"-{option}: {error}") from None
            records = [record for record in records if regex.search(operation_name(record)) == wanted]
    return records


def _can_infer_types(context: Context) -> bool:
    return context.find("InferTypeOpInterface") is not None


def _op_list(records: list[Record]) -> str:
    return guarded("GET_OP_LIST", ",\n".join(map(qualified_class_name, records)))


def _definitions(context: Context, records: list[Record]) -> str:
    pieces = context.each(records, partial(_source_piece, _can_infer_types(context)))
    helpers = dict.fromkeys(helper for piece in pieces for helper in piece[0])
    return lines(helpers, (piece[1] for piece in pieces))


def _header_piece(can_infer_types: bool, record: Record) -> tuple[str, str]:
    code = _code_of(record, can_infer_types)
    return code.forward_declaration(), finished(code.declarations(), record)


def _source_piece(can_infer_types: bool, record: Record) -> tuple[list[str], str]:
    code = _code_of(record, can_infer_types)
    helpers = [finished(helper, record) for helper in code.helpers.definitions.values()]
    return helpers, finished(code.definitions(), record)


def _code_of(record: Record, can_infer_types: bool) -> OpCode:
    try:
        return OpCode(read_op(record, can_infer_types=can_infer_types))
    except InvalidOpError as error:
        raise EmitterError(error.message, record, hint=error.hint) from None
    except FormatError as error:
        raise error.located(record) from None
