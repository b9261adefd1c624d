"""C++ that parses one variable or one type of an assembly format."""

from __future__ import annotations

from odsbuild.native.cpp import block, lines, quote, verbatim
from odsbuild.native.format_lexer import is_keyword
from odsbuild.native.ops.format.elements import Every
from odsbuild.native.ops.format.storage import OPERAND, PROPERTIES, types_of
from odsbuild.native.ops.helpers import SUCCESS, Helpers, check, fail_if
from odsbuild.native.ops.model import OP_TRAIT, Arity, Attribute, EnumInfo, Op, Property, ValueGroup
from odsbuild.native.templates import substitute

BUILDER = "parser.getBuilder()"
PARSER_NAMES = {"_builder": BUILDER, "_ctxt": "parser.getContext()"}
_PARSER = "::mlir::OpAsmParser &parser"


def if_present(call: str, *then: str) -> str:
    """C++ that uses what a `parseOptional...` call finds. Finding nothing is fine; finding something broken is not."""
    head = f"if (::mlir::OptionalParseResult odsFound = {call}; odsFound.has_value())"
    return block(head, check("*odsFound"), then)


def formatted_enum(attribute: Attribute) -> EnumInfo | None:
    """The enum, if the attribute is written as one of its cases and not as an attribute."""
    return attribute.base.enum if attribute.base.constant_builder else None


def is_symbol_name(attribute: Attribute) -> bool:
    return attribute.base.definition == "SymbolNameAttr"


def store_attribute(attribute: Attribute) -> str:
    return f"if ({attribute.name}Attr)\n  {PROPERTIES}.{attribute.name} = {attribute.name}Attr;"


def parse_attribute(attribute: Attribute, *, optional: bool, qualified: bool) -> str:
    variable = f"{attribute.name}Attr"
    value_type = substitute(attribute.type_builder, PARSER_NAMES) or "::mlir::Type{}"
    if enum := formatted_enum(attribute):
        code = _parse_enum(attribute, enum, optional=optional)
    elif is_symbol_name(attribute):
        code = (
            f"(void)parser.parseOptionalSymbolName({variable});"
            if optional
            else fail_if(f"parser.parseSymbolName({variable})")
        )
    elif optional:
        code = if_present(f"parser.parseOptionalAttribute({variable}, {value_type})")
    elif qualified or attribute.storage_type == "::mlir::Attribute":
        code = fail_if(f"parser.parseAttribute({variable}, {value_type})")
    else:
        code = fail_if(f"parser.parseCustomAttributeWithFallback({variable}, {value_type})")
    return lines(code, store_attribute(attribute))


def _parse_enum(attribute: Attribute, enum: EnumInfo, *, optional: bool) -> str:
    """C++ that parses an enum's case: a keyword, or a string, as it must be if it does not look like a keyword."""
    name = attribute.name
    keywords = ", ".join(quote(case.spelling) for case in enum.cases if is_keyword(case.spelling))
    cases = ", ".join(case.spelling for case in enum.cases)
    missing = quote(
        f"expected string or keyword containing one of the following enum values for attribute '{name}' [{cases}]"
    )
    as_string = if_present(
        f"parser.parseOptionalAttribute(odsString, {BUILDER}.getNoneType())", "odsSpelling = odsString.getValue();"
    )
    invalid = quote(f'invalid {name} attribute specification: "')
    return block(
        "",
        "::llvm::StringRef odsSpelling;",
        "::mlir::StringAttr odsString;",
        "::llvm::SMLoc odsLoc = parser.getCurrentLocation();",
        block(
            f"if (parser.parseOptionalKeyword(&odsSpelling, {{{keywords}}}))",
            as_string + ("" if optional else block(" else", f"return parser.emitError(odsLoc, {missing});")),
        ),
        block(
            "if (!odsSpelling.empty())",
            f"auto odsCase = {enum.namespace}::{enum.from_string}(odsSpelling);",
            "if (!odsCase)",
            f"""  return parser.emitError(odsLoc, {invalid}) << odsSpelling << '"';""",
            f"{name}Attr = {attribute.base.build(BUILDER, '*odsCase')};",
        ),
    )


def _property_lambda(prop: Property, code: str, returns: str) -> str:
    body = verbatim(substitute(code, {"_parser": "parser", "_storage": "propStorage", "_ctxt": "parser.getContext()"}))
    return block(f"[&](auto &propStorage) -> {returns}", body, SUCCESS, tail=f"({PROPERTIES}.{prop.name})")


def parse_property(prop: Property) -> str:
    message = quote(f"invalid value for property {prop.name}, expected {prop.constraint.summary}")
    return block(
        "",
        "::llvm::SMLoc odsLoc = parser.getCurrentLocation();",
        f"::mlir::ParseResult odsParsed = {_property_lambda(prop, prop.parser, '::mlir::ParseResult')};",
        f"if (odsParsed)\n  return parser.emitError(odsLoc, {message});",
    )


def optional_property_call(prop: Property) -> str:
    return _property_lambda(prop, prop.optional_parser, "::mlir::OptionalParseResult")


def parse_operand(operand: ValueGroup, helpers: Helpers) -> str:
    name = operand.name
    operands = f"::llvm::SmallVectorImpl<{OPERAND}> &operands"
    if operand.arity is Arity.ONE:
        code = fail_if(f"parser.parseOperand({name}RawOperand)")
    elif operand.arity is Arity.VARIADIC:
        code = fail_if(f"parser.parseOperandList({name}Operands)")
    elif operand.arity is Arity.OPTIONAL:
        body = if_present("parser.parseOptionalOperand(operand)", "operands.push_back(operand);")
        helper = helpers.define("ParseOptionalOperand", f"{_PARSER}, {operands}", f"{OPERAND} operand;", body, SUCCESS)
        code = check(f"{helper}(parser, {name}Operands)")
    else:
        body = _each_parenthesized(
            "size_t before = operands.size();",
            fail_if("parser.parseOperandList(operands) || parser.parseRParen()"),
            "sizes.push_back(operands.size() - before);",
        )
        parameters = f"{_PARSER}, {operands}, ::llvm::SmallVectorImpl<int32_t> &sizes"
        helper = helpers.define("ParseOperandGroups", parameters, body, SUCCESS)
        code = check(f"{helper}(parser, {name}Operands, {name}OperandGroupSizes)")
    return lines(f"{name}OperandsLoc = parser.getCurrentLocation();", code)


def _each_parenthesized(*body: str) -> str:
    """A loop over `(...), (...)`. The body starts after each opening parenthesis."""
    return block(
        "do", "if (parser.parseOptionalLParen())\n  break;", body, tail=" while (!parser.parseOptionalComma());"
    )


def parse_type(target: ValueGroup | Every, helpers: Helpers, *, qualified: bool) -> str:
    if isinstance(target, Every) or target.arity is Arity.VARIADIC:
        return fail_if(f"parser.parseTypeList({types_of(target)})")
    if target.arity is Arity.ONE:
        if qualified:
            return fail_if(f"parser.parseType({target.name}RawType)")
        parse = fail_if("parser.parseCustomTypeWithFallback(type)")
        return block("", f"{target.cpp_type} type;", parse, f"{target.name}RawType = type;")
    if target.arity is Arity.OPTIONAL:
        purpose = "ParseOptionalType"
        body = lines("::mlir::Type type;", if_present("parser.parseOptionalType(type)", "types.push_back(type);"))
    else:
        purpose = "ParseTypeGroups"
        body = _each_parenthesized(
            fail_if("parser.parseOptionalRParen() && (parser.parseTypeList(types) || parser.parseRParen())")
        )
    helper = helpers.define(purpose, f"{_PARSER}, ::llvm::SmallVectorImpl<::mlir::Type> &types", body, SUCCESS)
    return check(f"{helper}(parser, {types_of(target)})")


def parse_regions(op: Op, variable: str, helpers: Helpers) -> str:
    helper = helpers.define(
        "ParseRegions",
        f"{_PARSER}, ::llvm::SmallVectorImpl<std::unique_ptr<::mlir::Region>> &regions",
        "std::unique_ptr<::mlir::Region> first;",
        if_present(
            "parser.parseOptionalRegion(first)",
            "regions.push_back(std::move(first));",
            block(
                "while (!parser.parseOptionalComma())",
                fail_if("parser.parseRegion(*regions.emplace_back(std::make_unique<::mlir::Region>()))"),
            ),
        ),
        SUCCESS,
    )
    completion = complete_region(op, "region")
    return lines(
        check(f"{helper}(parser, {variable})"), completion and block(f"for (auto &region : {variable})", completion)
    )


def complete_region(op: Op, pointer: str) -> str:
    """C++ that adds the block or the terminator that the op's traits let the text leave out."""
    if any(trait.implicit_terminator for trait in op.traits):
        return f"ensureTerminator(*{pointer}, {BUILDER}, result.location);"
    if op.has(OP_TRAIT + "SingleBlock"):
        return f"if ({pointer}->empty())\n  {pointer}->emplaceBlock();"
    return ""


def parse_successors(variable: str, helpers: Helpers) -> str:
    helper = helpers.define(
        "ParseSuccessors",
        f"{_PARSER}, ::llvm::SmallVectorImpl<::mlir::Block *> &successors",
        "::mlir::Block *first = nullptr;",
        if_present(
            "parser.parseOptionalSuccessor(first)",
            "successors.push_back(first);",
            block("while (!parser.parseOptionalComma())", fail_if("parser.parseSuccessor(successors.emplace_back())")),
        ),
        SUCCESS,
    )
    return check(f"{helper}(parser, {variable})")
