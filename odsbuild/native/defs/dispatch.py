"""The C++ that chooses a type or an attribute by its mnemonic, and the dialect's default hooks that call it."""

from collections.abc import Sequence
from typing import NamedTuple

from odsbuild.evaluator.records import Record
from odsbuild.native.cpp import block, lines, namespace
from odsbuild.native.defs.model import ATTRIBUTE, TYPE, AttrOrTypeDef, Flavor
from odsbuild.native.dialect import class_name

# The second space in "unknown  type" is MLIR's, and tests of diagnostics match it.
_UNKNOWN = {TYPE: "unknown  type", ATTRIBUTE: "unknown attribute"}


class DispatchCase(NamedTuple):
    """One class's branch in the generated parser, and its branch in the generated printer."""

    parse: str
    print: str


def dispatch_case(definition: AttrOrTypeDef) -> DispatchCase:
    """One class's share of the two functions of `dispatchers`."""
    if definition.mnemonic is None:
        return DispatchCase("", "")
    name = definition.qualified_name
    arguments = "parser, type" if definition.flavor is ATTRIBUTE else "parser"
    value = f"{name}::parse({arguments})" if definition.has_syntax else f"{name}::get(parser.getContext())"
    parse = block(
        f".Case({name}::getMnemonic(), [&](::llvm::StringRef, ::llvm::SMLoc)",
        f"value = {value};",
        "return ::mlir::success(static_cast<bool>(value));",
        tail=")",
    )
    print_ = block(
        f"if (::llvm::isa<{name}>(value))",
        f"printer << {name}::getMnemonic();",
        f"::llvm::cast<{name}>(value).print(printer);" if definition.has_syntax else None,
        "return ::mlir::success();",
    )
    return DispatchCase(parse, print_)


def dispatchers(flavor: Flavor, cases: Sequence[DispatchCase]) -> str:
    """generatedTypeParser and generatedTypePrinter, or those of attributes. Hand-written hooks call them too."""
    self_type = "::mlir::Type type, " if flavor is ATTRIBUTE else ""
    parser = block(
        f"[[maybe_unused]] static ::mlir::OptionalParseResult generated{flavor.long}Parser(\n"
        f"    ::mlir::AsmParser &parser, ::llvm::StringRef *mnemonic, {self_type}{flavor.value_class} &value)",
        "return ::mlir::AsmParser::KeywordSwitch<::mlir::OptionalParseResult>(parser)",
        (case.parse for case in cases),
        block(
            ".Default([&](::llvm::StringRef keyword, ::llvm::SMLoc)",
            "*mnemonic = keyword;",
            "return std::nullopt;",
            tail=");",
        ),
    )
    printer = block(
        f"[[maybe_unused]] static ::llvm::LogicalResult generated{flavor.long}Printer(\n"
        f"    {flavor.value_class} value, ::mlir::AsmPrinter &printer)",
        (case.print for case in cases),
        "return ::mlir::failure();",
    )
    return lines(parser, printer)


def dialect_hooks(flavor: Flavor, dialect: Record) -> str:
    """The dialect's parseType and printType, or those of attributes, if it asks for the default ones."""
    if not dialect.bit(f"useDefault{flavor.long}PrinterParser"):
        return ""
    name, is_extensible = class_name(dialect), dialect.bit("isExtensible")
    parameter, argument = (", ::mlir::Type type", "type, ") if flavor is ATTRIBUTE else ("", "")
    parse_dynamic = lines(
        f"::mlir::OptionalParseResult dynamic = parseOptionalDynamic{flavor.short}(mnemonic, parser, value);",
        f"if (dynamic.has_value()) return ::mlir::succeeded(*dynamic) ? value : {flavor.value_class}();",
    )
    parse = block(
        f"{flavor.value_class} {name}::parse{flavor.long}(::mlir::DialectAsmParser &parser{parameter}) const",
        "::llvm::SMLoc start = parser.getCurrentLocation();",
        "::llvm::StringRef mnemonic;",
        f"{flavor.value_class} value;",
        f"if (generated{flavor.long}Parser(parser, &mnemonic, {argument}value).has_value()) return value;",
        parse_dynamic if is_extensible else None,
        f'parser.emitError(start) << "{_UNKNOWN[flavor]} `" << mnemonic << "` in dialect `" << getNamespace() << "`";',
        "return {};",
    )
    print_ = block(
        f"void {name}::print{flavor.long}({flavor.value_class} value, ::mlir::DialectAsmPrinter &printer) const",
        f"if (::mlir::succeeded(generated{flavor.long}Printer(value, printer))) return;",
        f"(void)printIfDynamic{flavor.short}(value, printer);" if is_extensible else None,
    )
    return namespace(dialect.string("cppNamespace"), parse, print_)
