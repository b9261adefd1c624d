"""The four generators, put together from one cached piece per type or attribute."""

from functools import partial

from odsbuild.emitters.context import Context, EmitterError, emitter
from odsbuild.evaluator.records import Record
from odsbuild.native.cpp import CppClass, banner, doc_comment, guarded, lines, namespace
from odsbuild.native.defs.dispatch import DispatchCase, dialect_hooks, dispatch_case, dispatchers
from odsbuild.native.defs.members import BuilderConflictError, build_class, extra_definitions
from odsbuild.native.defs.model import ATTRIBUTE, TYPE, AttrOrTypeDef, Flavor
from odsbuild.native.defs.reading import read_definition
from odsbuild.native.defs.storage import storage_declaration, storage_definition
from odsbuild.native.dialect import choose_dialect
from odsbuild.native.templates import finished


@emitter("gen-typedef-decls", reads=["TypeDef"])
def typedef_decls(context: Context) -> str:
    return _header(context, TYPE)


@emitter("gen-typedef-defs", reads=["TypeDef"])
def typedef_defs(context: Context) -> str:
    return _source(context, TYPE)


@emitter("gen-attrdef-decls", reads=["AttrDef"])
def attrdef_decls(context: Context) -> str:
    return _header(context, ATTRIBUTE)


@emitter("gen-attrdef-defs", reads=["AttrDef"])
def attrdef_defs(context: Context) -> str:
    return _source(context, ATTRIBUTE)


def _selected(context: Context, flavor: Flavor) -> list[Record]:
    """The records of one dialect. A dialect may well have none."""
    records = context.records(f"{flavor.short}Def")
    flag = f"{flavor.short.lower()}defs-dialect"
    if wanted := context.option(flag):
        return [record for record in records if record.record("dialect").string("name") == wanted]
    if records:
        choose_dialect(list(dict.fromkeys(record.record("dialect") for record in records)), flag, None)
    return records


def _guard(flavor: Flavor, section: str) -> str:
    return f"GET_{flavor.short.upper()}DEF_{section}"


def _header(context: Context, flavor: Flavor) -> str:
    records = _selected(context, flavor)
    body = [namespace("mlir", "class AsmParser;", "class AsmPrinter;")]
    if records:
        forward, classes, type_ids = zip(*context.each(records, partial(_header_piece, flavor)), strict=True)
        body += [namespace(records[0].record("dialect").string("cppNamespace"), forward, classes), *type_ids]
    return lines(banner(f"{flavor.short}Def Declarations"), guarded(_guard(flavor, "CLASSES"), body)) + "\n"


def _source(context: Context, flavor: Flavor) -> str:
    records = _selected(context, flavor)
    sections = []
    if records:
        names, cases, bodies = zip(*context.each(records, partial(_source_piece, flavor)), strict=True)
        hooks = dialect_hooks(flavor, records[0].record("dialect"))
        is_needed = hooks or any(map(any, cases))
        dispatch = dispatchers(flavor, [DispatchCase(*case) for case in cases]) if is_needed else ""
        sections = [
            guarded(_guard(flavor, "LIST"), ",\n".join(names)),
            guarded(_guard(flavor, "CLASSES"), dispatch, bodies, hooks),
        ]
    return lines(banner(f"{flavor.short}Def Definitions"), sections) + "\n"


def _header_piece(flavor: Flavor, record: Record) -> tuple[str, str, str]:
    definition, cls = _class_of(flavor, record)
    comment = doc_comment(record.optional_string("summary"), record.optional_string("description"))
    return (
        lines(comment, f"class {definition.class_name};"),
        finished(lines(storage_declaration(definition), cls.declaration()), record),
        _type_id("MLIR_DECLARE_EXPLICIT_TYPE_ID", definition),
    )


def _source_piece(flavor: Flavor, record: Record) -> tuple[str, DispatchCase, str]:
    definition, cls = _class_of(flavor, record)
    body = lines(
        namespace(
            definition.namespace, storage_definition(definition), extra_definitions(definition), cls.definitions()
        ),
        _type_id("MLIR_DEFINE_EXPLICIT_TYPE_ID", definition),
    )
    return definition.qualified_name, dispatch_case(definition), finished(body, record)


def _class_of(flavor: Flavor, record: Record) -> tuple[AttrOrTypeDef, CppClass]:
    definition = read_definition(flavor, record)
    try:
        return definition, build_class(definition)
    except BuilderConflictError as conflict:
        message = f"two builders take the same arguments, so this one could never be called: {conflict}"
        raise EmitterError(message, record, hint="remove one of the two, or set skipDefaultBuilders") from None


def _type_id(macro: str, definition: AttrOrTypeDef) -> str:
    return f"{macro}({definition.qualified_name})" if definition.namespace else ""
