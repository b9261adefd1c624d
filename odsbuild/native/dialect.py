"""gen-dialect-decls and gen-dialect-defs: the class of a dialect."""

from collections.abc import Callable

from odsbuild.emitters.context import Context, EmitterError, emitter
from odsbuild.evaluator.records import Record
from odsbuild.native.cpp import (
    banner,
    block,
    camel_case,
    doc_comment,
    indent,
    lines,
    namespace,
    quote,
    verbatim,
)
from odsbuild.native.templates import finished
from odsbuild.support.errors import OdsbuildError, did_you_mean

# Each switch of `class Dialect`, and the overrides that it declares.
_HOOKS = {
    "useDefaultAttributePrinterParser": """
        ::mlir::Attribute parseAttribute(::mlir::DialectAsmParser &parser, ::mlir::Type type) const override;
        void printAttribute(::mlir::Attribute attr, ::mlir::DialectAsmPrinter &os) const override;""",
    "useDefaultTypePrinterParser": """
        ::mlir::Type parseType(::mlir::DialectAsmParser &parser) const override;
        void printType(::mlir::Type type, ::mlir::DialectAsmPrinter &os) const override;""",
    "hasCanonicalizer": """
        void getCanonicalizationPatterns(::mlir::RewritePatternSet &results) const override;""",
    "hasConstantMaterializer": """
        ::mlir::Operation *materializeConstant(
            ::mlir::OpBuilder &builder, ::mlir::Attribute value, ::mlir::Type type, ::mlir::Location loc) override;""",
    "hasOperationAttrVerify": """
        ::llvm::LogicalResult verifyOperationAttribute(
            ::mlir::Operation *op, ::mlir::NamedAttribute attribute) override;""",
    "hasRegionArgAttrVerify": """
        ::llvm::LogicalResult verifyRegionArgAttribute(
            ::mlir::Operation *op, unsigned regionIndex, unsigned argIndex,
            ::mlir::NamedAttribute attribute) override;""",
    "hasRegionResultAttrVerify": """
        ::llvm::LogicalResult verifyRegionResultAttribute(
            ::mlir::Operation *op, unsigned regionIndex, unsigned resultIndex,
            ::mlir::NamedAttribute attribute) override;""",
    "hasOperationInterfaceFallback": """
        void *getRegisteredInterfaceForOp(::mlir::TypeID interfaceID, ::mlir::OperationName opName) override;""",
}

_ATTRIBUTE_HELPER = """\
/// Typed access to the discardable attribute {literal}.
class {helper} {{
  ::mlir::StringAttr name;

public:
  {helper}(::mlir::MLIRContext *ctx) : name(::mlir::StringAttr::get(ctx, getNameStr())) {{}}
  static constexpr ::llvm::StringLiteral getNameStr() {{ return {literal}; }}
  constexpr ::mlir::StringAttr getName() {{ return name; }}
  {type} getAttr(::mlir::Operation *op) {{ return op->getAttrOfType<{type}>(name); }}
  void setAttr(::mlir::Operation *op, {type} val) {{ op->setAttr(name, val); }}
  bool isAttrPresent(::mlir::Operation *op) {{ return op->hasAttrOfType<{type}>(name); }}
  void removeAttr(::mlir::Operation *op) {{
    assert(isAttrPresent(op));
    op->removeAttr(name);
  }}
}};
{helper} get{helper}() {{ return {field}; }}"""


def class_name(dialect: Record) -> str:
    return dialect.name.replace("_", "")


def qualified_class_name(dialect: Record) -> str:
    return f"{dialect.string('cppNamespace')}::{class_name(dialect)}"


def records_of_base_class(context: Context, name: str, home: str) -> list[Record]:
    """The records of one of MLIR's classes. An input that lacks the class, which `home` defines, is refused."""
    if not context.has_class(name):
        hint = f'check that this is the right file, and that it has include "{home}"'
        raise OdsbuildError(
            f"this generator reads records of the class {name}, which the input never defines", hint=hint
        )
    return context.records(name)


def choose_dialect(dialects: list[Record], flag: str, wanted: str | None) -> Record:
    """The dialect that `-flag` names, or else the only one."""
    names = [dialect.string("name") for dialect in dialects]
    if not wanted:
        if len(dialects) == 1:
            return dialects[0]
        hint = f"add -{flag}=NAME to the output's flags, with one of: {', '.join(names)}"
        raise EmitterError(
            f"the input has {len(dialects)} dialects, and no flag says which one this output is for",
            dialects[1],
            hint=hint,
        )
    if wanted not in names:
        hint = did_you_mean(wanted, names) or f"choose one of: {', '.join(names)}"
        raise OdsbuildError(f"-{flag}={wanted} names none of the input's dialects", hint=hint)
    return dialects[names.index(wanted)]


@emitter("gen-dialect-decls", reads=["Dialect"])
def dialect_decls(context: Context) -> str:
    return _file(context, "Dialect Declarations", _declaration)


@emitter("gen-dialect-defs", reads=["Dialect"])
def dialect_defs(context: Context) -> str:
    return _file(context, "Dialect Definitions", _definition)


def _file(context: Context, title: str, render: Callable[[Record], str]) -> str:
    body = ""
    if dialects := records_of_base_class(context, "Dialect", "mlir/IR/DialectBase.td"):
        dialect = choose_dialect(dialects, "dialect", context.option("dialect"))
        body = finished(render(dialect), dialect)
    return lines(banner(title, context.input_name), body) + "\n"


def _base_class(dialect: Record) -> str:
    return "::mlir::ExtensibleDialect" if dialect.bit("isExtensible") else "::mlir::Dialect"


def _discardable_attributes(dialect: Record) -> dict[str, str]:
    """The C++ class of each of the dialect's discardable attributes, by name."""
    attributes = {}
    for value, name in dialect.dag("discardableAttrs").arguments:
        if not name:
            raise EmitterError(
                "an entry of discardableAttrs has no name to be stored under", dialect, hint='write "CppClass":$name'
            )
        attributes[name] = value.name if isinstance(value, Record) else str(value)
    return attributes


def _helper_class(attribute: str) -> str:
    return f"{camel_case(attribute)}AttrHelper"


def _helper_field(attribute: str) -> str:
    return f"{camel_case(attribute, capitalize=False)}AttrName"


def _type_id(macro: str, dialect: Record) -> str:
    return f"{macro}({qualified_class_name(dialect)})" if dialect.string("cppNamespace") else ""


def _declaration(dialect: Record) -> str:
    name, keyword = class_name(dialect), dialect.string("name")
    attributes = _discardable_attributes(dialect)
    helpers = (
        _ATTRIBUTE_HELPER.format(
            helper=_helper_class(attribute),
            field=_helper_field(attribute),
            literal=quote(f"{keyword}.{attribute}"),
            type=cpp_type,
        )
        for attribute, cpp_type in attributes.items()
    )
    text = lines(
        doc_comment(dialect.optional_string("summary"), dialect.optional_string("description")),
        f"class {name} : public {_base_class(dialect)} {{",
        indent(f"explicit {name}(::mlir::MLIRContext *context);", "void initialize();"),
        indent("friend class ::mlir::MLIRContext;"),
        "public:",
        indent(
            f"~{name}() override;",
            block("static constexpr ::llvm::StringLiteral getDialectNamespace()", f"return {quote(keyword)};"),
            (verbatim(code) for switch, code in _HOOKS.items() if dialect.bit(switch)),
            helpers,
        ),
        [
            "private:",
            indent(f"{_helper_class(attribute)} {_helper_field(attribute)};" for attribute in attributes),
            "public:",
        ]
        if attributes
        else None,
        indent(verbatim(dialect.optional_string("extraClassDeclaration"))),
        "};",
    )
    return lines(namespace(dialect.string("cppNamespace"), text), _type_id("MLIR_DECLARE_EXPLICIT_TYPE_ID", dialect))


def _definition(dialect: Record) -> str:
    name = class_name(dialect)
    initializers = [
        f"{_base_class(dialect)}(getDialectNamespace(), context, ::mlir::TypeID::get<{name}>())",
        *(f"{_helper_field(attribute)}(context)" for attribute in _discardable_attributes(dialect)),
    ]
    constructor = block(
        f"{name}::{name}(::mlir::MLIRContext *context)\n    : {', '.join(initializers)}",
        (f"getContext()->loadDialect<{other}>();" for other in dialect.strings("dependentDialects")),
        "initialize();",
    )
    destructor = None if dialect.bit("hasNonDefaultDestructor") else f"{name}::~{name}() = default;"
    return lines(
        _type_id("MLIR_DEFINE_EXPLICIT_TYPE_ID", dialect),
        namespace(dialect.string("cppNamespace"), constructor, destructor),
    )
