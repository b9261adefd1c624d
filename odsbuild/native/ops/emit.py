"""gen-op-decls and gen-op-defs, put together from one cached piece per op."""

from __future__ import annotations

from functools import partial

from odsbuild.emitters.context import Context, EmitterError, emitter
from odsbuild.evaluator.limits import EvaluationError
from odsbuild.evaluator.posix_regex import Regex
from odsbuild.evaluator.records import Record
from odsbuild.native.cpp import banner, guarded, lines
from odsbuild.native.format_lexer import FormatError
from odsbuild.native.ops.model import InvalidOpError
from odsbuild.native.ops.op_class import OpCode
from odsbuild.native.ops.reading import class_name, operation_name, read_op
from odsbuild.support.errors import UsageError
from odsbuild.support.hashing import digest_fields

_READS = ["Op", "InferTypeOpInterface"]


@emitter("gen-op-decls", reads=_READS)
def op_decls(context: Context) -> str:
    if context.option("op-shard-count") is not None:
        raise UsageError("-op-shard-count is for gen-op-defs: the native backend does not shard declarations")
    pieces = context.each(_selected(context), partial(_header_piece, _can_infer_types(context)))
    forward = (piece[0] for piece in pieces)
    classes = guarded("GET_OP_CLASSES", (piece[1] for piece in pieces))
    return lines(banner("Op Declarations", context.input_name), forward, classes) + "\n"


@emitter("gen-op-defs", reads=_READS)
def op_defs(context: Context) -> str:
    """The definitions of ops. With a count of shards, only the op list; with an index too, only that shard's ops."""
    records = _selected(context)
    count = _number(context, "op-shard-count", range(1, 1 << 16))
    index = _number(context, "op-shard-index", range(count or 0))
    if count is None:
        sections = [_op_list(records), _definitions(context, records)]
    elif index is None:
        sections = [_op_list(records), guarded("GET_OP_CLASSES", f"// The definitions are in {count} shards.")]
    else:
        sections = [_definitions(context, [each for each in records if shard_of(operation_name(each), count) == index])]
    return lines(banner("Op Definitions", context.input_name), sections) + "\n"


def shard_of(name: str, count: int) -> int:
    """The shard of the operation called `name`. It depends on no other op."""
    return int(digest_fields(name), 16) % count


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
    records = sorted(context.records("Op"), key=lambda record: record.name)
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
    names = ("::".join(filter(None, (record.string("cppNamespace"), class_name(record)))) for record in records)
    return guarded("GET_OP_LIST", ",\n".join(names))


def _definitions(context: Context, records: list[Record]) -> str:
    pieces = context.each(records, partial(_source_piece, _can_infer_types(context)))
    helpers = dict.fromkeys(helper for piece in pieces for helper in piece[0])
    return guarded("GET_OP_CLASSES", helpers, (piece[1] for piece in pieces))


def _header_piece(can_infer_types: bool, record: Record) -> tuple[str, str]:
    code = _code_of(record, can_infer_types)
    return code.forward_declaration(), code.declarations()


def _source_piece(can_infer_types: bool, record: Record) -> tuple[list[str], str]:
    code = _code_of(record, can_infer_types)
    return list(code.helpers.definitions.values()), code.definitions()


def _code_of(record: Record, can_infer_types: bool) -> OpCode:
    try:
        return OpCode(read_op(record, can_infer_types=can_infer_types))
    except InvalidOpError as error:
        raise EmitterError(error.message, record, hint=error.hint) from None
    except FormatError as error:
        raise error.located(record) from None
