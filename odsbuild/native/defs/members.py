"""The C++ class of a type or an attribute."""

from collections.abc import Iterator, Sequence

from odsbuild.native.cpp import CppClass, Method, Parameter, block, lines, quote, verbatim
from odsbuild.native.defs.model import ATTRIBUTE, AttrOrTypeBuilder, AttrOrTypeDef
from odsbuild.native.defs.parser import parser_body
from odsbuild.native.defs.printer import printer_body
from odsbuild.native.defs.storage import storage_type
from odsbuild.native.templates import substitute

_CONTEXT = Parameter("::mlir::MLIRContext *", "context")
_EMIT_ERROR = Parameter("::llvm::function_ref<::mlir::InFlightDiagnostic()>", "emitError")
_RESULT = "::llvm::LogicalResult"


class BuilderConflictError(Exception):
    """A custom builder that could never be called, because an earlier one takes the same arguments."""


def build_class(definition: AttrOrTypeDef) -> CppClass:
    flavor, name = definition.flavor, definition.class_name
    arguments = ", ".join([name, definition.base_class, storage_type(definition), *definition.traits.bases])
    cls = CppClass(name, [f"{flavor.value_class}::{flavor.short}Base<{arguments}>"])
    cls.declare("using Base::Base;")
    cls.declare(lines(map(verbatim, [*definition.traits.declarations, definition.extra_declarations])))
    cls.declare(f"static constexpr ::llvm::StringLiteral name = {quote(definition.unique_name)};")
    cls.declare(f"static constexpr ::llvm::StringLiteral dialectName = {quote(definition.dialect_name)};")
    cls.declare(lines(f"using {trait}<{name}>::{method};" for trait, method in definition.traits.inherited))
    if definition.params:
        _add_builders(cls, definition)
    for method in (*_verifiers(definition), *_syntax(definition), *_accessors(definition), *definition.traits.methods):
        cls.add(method)
    return cls


def extra_definitions(definition: AttrOrTypeDef) -> str:
    snippets = [*definition.traits.definitions, definition.extra_definitions]
    return lines(substitute(verbatim(snippet), {"cppClass": definition.class_name}) for snippet in snippets)


def _parameters(definition: AttrOrTypeDef) -> tuple[Parameter, ...]:
    return tuple(Parameter(param.cpp_type, param.name) for param in definition.params)


def _add_builders(cls: CppClass, definition: AttrOrTypeDef) -> None:
    builders = list(definition.builders)
    if definition.has_default_builders:
        arguments = ", ".join(f"std::move({param.name})" for param in definition.params)
        builders.insert(0, AttrOrTypeBuilder(_parameters(definition), f"return $_get($_ctxt, {arguments});", "", False))
    if definition.is_verified:
        cls.declare("using Base::getChecked;")
    for builder in builders:
        for method in _builder_methods(definition, builder):
            if not cls.add(method):
                raise BuilderConflictError(method.declaration())


def _builder_methods(definition: AttrOrTypeDef, builder: AttrOrTypeBuilder) -> Iterator[Method]:
    parameters = builder.parameters if builder.infers_context else (_CONTEXT, *builder.parameters)
    names = {} if builder.infers_context else {"_ctxt": "context"}
    returns = builder.returns or definition.class_name

    def method(name: str, signature: Sequence[Parameter], call: str) -> Method:
        body = substitute(verbatim(builder.body).replace("$_get(", call), {**names, "_get": "Base::get"})
        return Method(returns, name, signature, body if builder.body else None, static=True)

    yield method("get", parameters, "Base::get(")
    if definition.is_verified:
        yield method("getChecked", (_EMIT_ERROR, *parameters), "Base::getChecked(emitError, ")


def _verifiers(definition: AttrOrTypeDef) -> Iterator[Method]:
    parameters = (_EMIT_ERROR, *_parameters(definition))
    stages = []
    if definition.checks:
        checks = (
            block(f"if (!({check.condition}))", f"return emitError() << {quote(check.message)};")
            for check in definition.checks
        )
        body = lines(checks, "return ::mlir::success();")
        stages.append(Method(_RESULT, "verifyInvariantsImpl", parameters, body, static=True))
    if definition.has_own_verifier and definition.params:
        stages.append(Method(_RESULT, "verify", parameters, static=True))
    if stages:
        arguments = ", ".join(parameter.name for parameter in parameters)
        passed = " && ".join(f"::mlir::succeeded({stage.name}({arguments}))" for stage in stages)
        yield from stages
        yield Method(_RESULT, "verifyInvariants", parameters, f"return ::mlir::success({passed});", static=True)


def _syntax(definition: AttrOrTypeDef) -> Iterator[Method]:
    if definition.mnemonic is None:
        return
    mnemonic = quote(definition.mnemonic)
    yield Method("::llvm::StringLiteral", "getMnemonic", [], f"return {{{mnemonic}}};", static=True, constexpr=True)
    if definition.has_syntax:
        elements = definition.format
        parameters = [Parameter("::mlir::AsmParser &", "odsParser")]
        if definition.flavor is ATTRIBUTE:
            parameters.append(Parameter("::mlir::Type", "odsType"))
        parse = None if elements is None else parser_body(definition, elements)
        yield Method(definition.flavor.value_class, "parse", parameters, parse, static=True)
        printer = [Parameter("::mlir::AsmPrinter &", "odsPrinter")]
        print_ = None if elements is None else printer_body(definition.params, elements)
        yield Method("void", "print", printer, print_, const=True)
    if definition.has_alias:
        body = lines(f"os << {mnemonic};", "return ::mlir::OpAsmAliasResult::OverridableAlias;")
        yield Method(
            "::mlir::OpAsmAliasResult", "getAlias", [Parameter("::llvm::raw_ostream &", "os")], body, const=True
        )


def _accessors(definition: AttrOrTypeDef) -> Iterator[Method]:
    if definition.has_accessors:
        for param in definition.params:
            # Only the author of a hand-written storage class knows its fields.
            body = f"return getImpl()->{param.name};" if definition.storage.is_generated else None
            yield Method(param.accessor_type, param.getter, [], body, const=True)
