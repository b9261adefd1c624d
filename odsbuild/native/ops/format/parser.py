"""The body of `parse`, for an op with an assembly format."""

from __future__ import annotations

from collections.abc import Iterable

from odsbuild.native.cpp import block, lines, quote
from odsbuild.native.format_grammar import Literal
from odsbuild.native.format_lexer import PUNCTUATION_NAMES, FormatError
from odsbuild.native.ops.format import parse_variables as variables
from odsbuild.native.ops.format.assembling import assemble
from odsbuild.native.ops.format.elements import (
    AttrDict,
    Custom,
    Element,
    Every,
    Format,
    FunctionalType,
    Group,
    OIList,
    OpVariable,
    PropDict,
    TypeOf,
    first_parsed,
)
from odsbuild.native.ops.format.parse_custom import optional_custom_call, parse_custom
from odsbuild.native.ops.format.resolution import Resolution
from odsbuild.native.ops.format.storage import PROPERTIES, declarations, storage_of, types_of
from odsbuild.native.ops.helpers import EMIT_ERROR_TYPE, LOGICAL_RESULT, SUCCESS, Helpers, check, fail_if
from odsbuild.native.ops.model import Attribute, Op, Property, Region, Successor, ValueGroup


def parser_body(op: Op, format: Format, resolution: Resolution, helpers: Helpers) -> str:
    elements = _ElementParser(op, helpers).parse_all(format.elements, in_group=False)
    return lines(declarations(format), elements, assemble(op, format, resolution), SUCCESS)


def _literal_call(literal: Literal, prefix: str) -> str:
    name = PUNCTUATION_NAMES.get(literal.text)
    return f"parser.{prefix}{name}()" if name else f"parser.{prefix}Keyword({quote(literal.text)})"


def _set_unit(variable: OpVariable) -> str:
    value = "true" if isinstance(variable.target, Property) else f"{variables.BUILDER}.getUnitAttr()"
    return f"{PROPERTIES}.{variable.target.name} = {value};"


class _ElementParser:
    """A writer of the C++ that parses each element of one op's format."""

    def __init__(self, op: Op, helpers: Helpers) -> None:
        self._op = op
        self._helpers = helpers

    def parse_all(self, elements: Iterable[Element], *, in_group: bool) -> str:
        return lines(self._parse(element, in_group=in_group) for element in elements)

    def _parse(self, element: Element, *, in_group: bool) -> str:
        """C++ that parses one element. Within an optional group, even an optional attribute has to be there."""
        op, helpers = self._op, self._helpers
        match element:
            case Literal():
                return fail_if(_literal_call(element, "parse"))
            case OpVariable(Attribute() as attribute, qualified):
                optional = attribute.optional and not in_group
                return variables.parse_attribute(attribute, optional=optional, qualified=qualified)
            case OpVariable(Property() as prop):
                return variables.parse_property(prop)
            case OpVariable(ValueGroup() as operand):
                return variables.parse_operand(operand, helpers)
            case OpVariable(Region(variadic=True) as region):
                return variables.parse_regions(op, storage_of(region), helpers)
            case OpVariable(Region() as region):
                pointer = storage_of(region)
                return lines(fail_if(f"parser.parseRegion(*{pointer})"), variables.complete_region(op, pointer))
            case OpVariable(Successor(variadic=True) as successor):
                return variables.parse_successors(storage_of(successor), helpers)
            case OpVariable(Successor() as successor):
                return fail_if(f"parser.parseSuccessor({storage_of(successor)})")
            case Every("operand"):
                parse = fail_if("parser.parseOperandList(allOperands)")
                return lines("allOperandsLoc = parser.getCurrentLocation();", parse)
            case Every("region"):
                return variables.parse_regions(op, "allRegions", helpers)
            case Every():
                return variables.parse_successors("allSuccessors", helpers)
            case TypeOf(target, qualified):
                return variables.parse_type(target, helpers, qualified=qualified)
            case FunctionalType(inputs, results):
                return block(
                    "",
                    "::mlir::FunctionType type;",
                    fail_if("parser.parseType(type)"),
                    f"{types_of(inputs)} = type.getInputs();",
                    f"{types_of(results)} = type.getResults();",
                )
            case AttrDict(with_keyword):
                return self._attr_dict(with_keyword=with_keyword)
            case PropDict():
                return fail_if("parseProperties(parser, result)")
            case Custom():
                return parse_custom(element)
            case Group():
                return self._group(element)
            case OIList():
                return self._oilist(element)
        return ""

    def _attr_dict(self, *, with_keyword: bool) -> str:
        verifier = f"{LOGICAL_RESULT} (*verify)(::mlir::OperationName, ::mlir::NamedAttrList &, {EMIT_ERROR_TYPE})"
        helper = self._helpers.define(
            "ParseAttrDict",
            f"::mlir::OpAsmParser &parser, ::mlir::OperationState &result,\n    {verifier}",
            "::llvm::SMLoc loc = parser.getCurrentLocation();",
            fail_if(f"parser.parseOptionalAttrDict{'WithKeyword' * with_keyword}(result.attributes)"),
            block(
                "return verify(result.name, result.attributes, [&]",
                """return parser.emitError(loc) << "'" << result.name.getStringRef() << "' op ";""",
                tail=");",
            ),
        )
        return check(f"{helper}(parser, result, verifyInherentAttrs)")

    def _group(self, group: Group) -> str:
        first = first_parsed(group.then)

        def branch(elements: tuple[Element, ...]) -> str:
            implied = group.flag if group.flag in elements and group.flag is not first_parsed(elements) else None
            rest = (element for element in elements if element not in (first, implied))
            return lines(_set_unit(implied) if implied else None, self.parse_all(rest, in_group=True))

        attempt, found, on_found = self._attempt(first)
        then = block(f"if ({found})", on_found, branch(group.then))
        code = lines(attempt, then + block(" else", branch(group.otherwise)) if group.otherwise else then)
        return block("", code) if attempt else code

    def _attempt(self, first: Element | None) -> tuple[str, str, str]:
        """Code that tries the first element of a group, a condition for its being there, and code to run if so."""
        match first:
            case Literal():
                return "", f"::mlir::succeeded({_literal_call(first, 'parseOptional')})", ""
            case OpVariable(Attribute() as attribute, qualified):
                attempt = variables.parse_attribute(attribute, optional=True, qualified=qualified)
                return attempt, f"{attribute.name}Attr", ""
            case OpVariable(ValueGroup() as operand):
                return self._parse(first, in_group=True), f"!{operand.name}Operands.empty()", ""
            case OpVariable(Region(variadic=True) as region):
                return self._parse(first, in_group=True), f"!{storage_of(region)}.empty()", ""
            case OpVariable(Region() as region):
                pointer = storage_of(region)
                attempt = variables.if_present(f"parser.parseOptionalRegion(*{pointer})")
                return attempt, f"!{pointer}->empty()", variables.complete_region(self._op, pointer)
            case OpVariable(Property() as prop) if prop.optional_parser:
                call = variables.optional_property_call(prop)
            case Custom():
                call = optional_custom_call(first)
            case _:
                message = "a group starts with a property whose parser cannot report that it found nothing"
                raise FormatError(message, 0, "give the property an optionalParser, or open the group with a `keyword`")
        return f"::mlir::OptionalParseResult odsFirst = {call};", "odsFirst.has_value()", check("*odsFirst")

    def _oilist(self, oilist: OIList) -> str:
        clauses = []
        for index, clause in enumerate(oilist.clauses):
            unit = clause.implied_unit
            repeated = (
                f"`{clause.keyword.text}` clause can appear at most once in the expansion of the oilist directive"
            )
            clauses.append(
                block(
                    f"if (::mlir::succeeded({_literal_call(clause.keyword, 'parseOptional')}))",
                    f"if (odsSeen[{index}])\n  return parser.emitError(parser.getNameLoc()) << {quote(repeated)};",
                    f"odsSeen[{index}] = true;",
                    _set_unit(unit) if unit else self.parse_all(clause.elements, in_group=False),
                    "continue;",
                )
            )
        return block(f"for (bool odsSeen[{len(clauses)}] = {{}};;)", clauses, "break;")
