"""The body of `print`, for an op with an assembly format."""

from __future__ import annotations

from collections.abc import Iterable

from odsbuild.native.cpp import block, lines, quote, verbatim
from odsbuild.native.format_grammar import CppString, Literal, Whitespace
from odsbuild.native.format_lexer import FormatError, is_keyword, wants_space_before
from odsbuild.native.ops.format.assembling import counted_segments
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
    Ref,
    TypeOf,
)
from odsbuild.native.ops.format.parse_variables import formatted_enum, is_symbol_name
from odsbuild.native.ops.model import Arity, Attribute, EnumInfo, Op, Property, Region, Successor, ValueGroup
from odsbuild.native.templates import substitute

_BUILDER = "::mlir::OpBuilder(getContext())"
_SPACE = "_odsPrinter << ' ';"


def printer_body(op: Op, format: Format) -> str:
    return _ElementPrinter(op, format).print_all(format.elements)


class _ElementPrinter:
    """A writer of the C++ that prints each element of one op's format.

    Spacing is decided here and not at run time: it follows from what comes before in the format.
    """

    def __init__(self, op: Op, format: Format) -> None:
        self._op = op
        self._format = format
        self._space_allowed = True
        self._after_punctuation = False

    def print_all(self, elements: Iterable[Element]) -> str:
        return lines([self._print(element) for element in elements])

    def _print(self, element: Element) -> str:
        match element:
            case Literal(text):
                return self._literal(text)
            case Whitespace(text):
                return self._whitespace(text)
            case Group():
                return self._group(element)
            case OIList():
                return self._oilist(element)
            case AttrDict() | PropDict():
                self._after_punctuation = False
                return self._dictionary(element)
        space = _SPACE if self._space_allowed or not self._after_punctuation else None
        self._space_allowed, self._after_punctuation = True, False
        return lines(space, self._content(element))

    def _literal(self, text: str) -> str:
        space = " " if self._space_allowed and wants_space_before(text, self._after_punctuation) else ""
        self._space_allowed = text not in ("<", "(", "{", "[")
        self._after_punctuation = not is_keyword(text)
        return f"_odsPrinter << {quote(space + text)};"

    def _whitespace(self, text: str) -> str:
        if text == "\\n":
            return "_odsPrinter.printNewline();"
        self._space_allowed, self._after_punctuation = False, not text
        return _SPACE if text else ""

    def _group(self, group: Group) -> str:
        present = _is_present(group.anchor)
        if not present:
            message = "a group's ^ is on a custom directive that parses no value, so there is nothing to test"
            raise FormatError(message, 0, "pass it a $name or a type($name) that can be absent, outside ref(...)")
        then, otherwise = (
            self.print_all(element for element in branch if element is not group.flag or element is branch[0])
            for branch in (group.then, group.otherwise)
        )
        code = block(f"if ({present})" if group.anchor in group.then else f"if (!({present}))", then)
        return code + block(" else", otherwise) if group.otherwise else code

    def _oilist(self, oilist: OIList) -> str:
        code = []
        for clause in oilist.clauses:
            present = " || ".join(_is_present(OpVariable(target)) for target in clause.variables) or "false"
            keyword = self._literal(clause.keyword.text)
            code.append(
                block(f"if ({present})", keyword, None if clause.implied_unit else self.print_all(clause.elements))
            )
        return lines(code)

    def _dictionary(self, element: AttrDict | PropDict) -> str:
        """C++ that prints `attr-dict` or `prop-dict`.

        It leaves out what the format prints elsewhere, what the parser counts, and what has its default value.
        """
        op, format = self._op, self._format
        is_properties = isinstance(element, PropDict)
        stored = (Attribute, Property) if is_properties else Attribute
        names = [f"{kind}SegmentSizes" for kind in counted_segments(op, format)]
        names += [operand.segment_attribute for operand in op.operands if operand.arity is Arity.NESTED]
        names += [member.name for member in format.bound if isinstance(member, stored)]
        defaults = {
            each.name: f"{each.getter}Attr() && {each.getter}Attr() == {each.build_default(_BUILDER)}"
            for each in op.attributes
            if each.default
        }
        if isinstance(element, PropDict):
            defaults |= {each.name: f"{each.getter}() == {each.default}" for each in op.properties if each.default}
            call = lines(_SPACE, "printProperties(getContext(), _odsPrinter, getProperties(), elided);")
        else:
            attrs = (
                "::llvm::to_vector((*this)->getDiscardableAttrs())" if format.has_prop_dict else "(*this)->getAttrs()"
            )
            call = f"_odsPrinter.printOptionalAttrDict{'WithKeyword' * element.with_keyword}({attrs}, elided);"
        return block(
            "",
            "::llvm::SmallVector<::llvm::StringRef, 2> elided;",
            (f"elided.push_back({quote(name)});" for name in names),
            (
                f"if ({test})\n  elided.push_back({quote(name)});"
                for name, test in defaults.items()
                if name not in names
            ),
            call,
        )

    def _content(self, element: Element) -> str:
        match element:
            case OpVariable(Attribute() as attribute, qualified):
                return _attribute(attribute, qualified=qualified)
            case OpVariable(Property() as prop):
                names = {"_printer": "_odsPrinter", "_ctxt": "getContext()", "_storage": f"getProperties().{prop.name}"}
                return verbatim(substitute(prop.printer, names)) + ";"
            case OpVariable(ValueGroup(arity=Arity.NESTED) as operand):
                return _parenthesized_groups(f"{operand.getter}()")
            case OpVariable(ValueGroup(arity=Arity.OPTIONAL) as operand):
                return f"if (::mlir::Value value = {operand.getter}())\n  _odsPrinter << value;"
            case OpVariable(Region(variadic=True) as region):
                return self._regions(f"{region.getter}()")
            case OpVariable(Region() as region):
                return self._region(f"{region.getter}()")
            case OpVariable(Successor(variadic=True) as successor):
                return f"::llvm::interleaveComma({successor.getter}(), _odsPrinter);"
            case OpVariable(target):
                return f"_odsPrinter << {target.getter}();"
            case Every("operand"):
                return "_odsPrinter << getOperation()->getOperands();"
            case Every("region"):
                return self._regions("getOperation()->getRegions()")
            case Every():
                return "::llvm::interleaveComma(getOperation()->getSuccessors(), _odsPrinter);"
            case TypeOf(target, qualified):
                return _type(target, qualified=qualified)
            case FunctionalType(inputs, results):
                return f"_odsPrinter.printFunctionalType({_type_range(inputs)}, {_type_range(results)});"
            case Custom(name, arguments):
                return f"print{name}({', '.join(['_odsPrinter', '*this', *map(_custom_argument, arguments)])});"
        raise AssertionError(f"the grammar let {element} through")

    def _regions(self, regions: str) -> str:
        head = f"::llvm::interleaveComma({regions}, _odsPrinter, [&](::mlir::Region &region)"
        return block(head, self._region("region"), tail=");")

    def _region(self, region: str) -> str:
        if not any(trait.implicit_terminator for trait in self._op.traits):
            return f"_odsPrinter.printRegion({region});"
        return block(
            "",
            f"::mlir::Operation *last = {region}.empty() ? nullptr : {region}.front().getTerminator();",
            "bool implicit = last && last->getAttrDictionary().empty() && !last->getNumOperands() &&",
            "    !last->getNumResults();",
            f"_odsPrinter.printRegion({region}, /*printEntryBlockArgs=*/true, /*printBlockTerminators=*/!implicit);",
        )


def _is_present(element: Element | ValueGroup) -> str:
    """A C++ condition for whether an element has anything to print. Empty if it never has."""
    match element:
        case OpVariable(Attribute() as attribute):
            stored = f"{attribute.getter}Attr()"
            if not attribute.default:
                return stored
            differs = f"{stored} != {attribute.build_default(_BUILDER)}"
            return f"({stored} && {differs})" if attribute.optional else differs
        case OpVariable(Property() as prop):
            return f"{prop.getter}() != {prop.default}" if prop.default else "true"
        case OpVariable(ValueGroup(variadic=False) as value) | (ValueGroup(variadic=False) as value):
            return f"{value.getter}()"
        case OpVariable(target) | (ValueGroup() as target):
            return f"!{target.getter}().empty()"
        case TypeOf(typed) | FunctionalType(typed):
            return _is_present(typed)
        case Custom(_, arguments):
            return " || ".join(filter(None, map(_is_present, arguments)))
    return ""


def _attribute(attribute: Attribute, *, qualified: bool) -> str:
    stored = f"{attribute.getter}Attr()"
    if enum := formatted_enum(attribute):
        return _enum_case(attribute, enum)
    if is_symbol_name(attribute):
        return f"_odsPrinter.printSymbolName({stored}.getValue());"
    if attribute.type_builder:
        return f"_odsPrinter.printAttributeWithoutType({stored});"
    if qualified or attribute.storage_type == "::mlir::Attribute":
        return f"_odsPrinter.printAttribute({stored});"
    return f"_odsPrinter.printStrippedAttrOrType({stored});"


def _enum_case(attribute: Attribute, enum: EnumInfo) -> str:
    """C++ that prints an enum's case: as a keyword where the parser takes one, and else as a string.

    Of a bit enum, only single bits are keywords.
    """
    bare = [
        case
        for case in enum.cases
        if is_keyword(case.spelling) and (not enum.is_bit_enum or case.value.bit_count() == 1)
    ]
    code = "_odsPrinter << odsSpelling;"
    if enum.is_bit_enum or len(bare) < len(enum.cases):
        symbols = ("_" * case.symbol[:1].isdigit() + case.symbol for case in bare)
        is_bare = " ||\n    ".join(f"odsCase == {enum.namespace}::{enum.name}::{symbol}" for symbol in symbols)
        code = lines(
            f"if ({is_bare or 'false'})", f"  {code}", "else", """  _odsPrinter << '"' << odsSpelling << '"';"""
        )
    is_wrapped = attribute.optional and not attribute.default
    value = f"auto odsCase = {'*' * is_wrapped}{attribute.getter}();"
    return block("", value, f"auto odsSpelling = {enum.to_string}(odsCase);", code)


def _parenthesized_groups(groups: str) -> str:
    head = f"::llvm::interleaveComma({groups}, _odsPrinter, [&](const auto &group)"
    return block(head, '_odsPrinter << "(" << group << ")";', tail=");")


def _type(target: ValueGroup | Every, *, qualified: bool) -> str:
    if isinstance(target, Every) or target.arity in (Arity.OPTIONAL, Arity.VARIADIC):
        return f"_odsPrinter << {_type_range(target)};"
    if target.arity is Arity.NESTED:
        return _parenthesized_groups(_type_range(target))
    if qualified:
        return f"_odsPrinter << {target.getter}().getType();"
    return block(
        "",
        f"auto type = {target.getter}().getType();",
        f"if (auto expected = ::llvm::dyn_cast<{target.cpp_type}>(type))",
        "  _odsPrinter.printStrippedAttrOrType(expected);",
        "else",
        "  _odsPrinter << type;",
    )


def _type_range(target: ValueGroup | Every) -> str:
    if isinstance(target, Every):
        return f"getOperation()->get{target.kind.title()}Types()"
    if target.variadic:
        return f"{target.getter}().getTypes()"
    one = f"::llvm::ArrayRef<::mlir::Type>({target.getter}().getType())"
    return one if target.arity is Arity.ONE else f"({target.getter}() ? {one} : ::llvm::ArrayRef<::mlir::Type>())"


def _custom_argument(element: Element) -> str:
    match element:
        case Ref(inner):
            return _custom_argument(inner)
        case CppString(code):
            return substitute(code, {"_builder": "::mlir::Builder(getContext())", "_ctxt": "getContext()"})
        case AttrDict():
            return "getOperation()->getAttrDictionary()"
        case PropDict():
            return "getProperties()"
        case OpVariable(Attribute() as attribute):
            return f"{attribute.getter}Attr()"
        case OpVariable(Property() as prop):
            return f"getProperties().{prop.name}"
        case OpVariable(target):
            return f"{target.getter}()"
        case TypeOf(ValueGroup(arity=Arity.ONE) as value):
            return f"{value.getter}().getType()"
        case TypeOf(ValueGroup(arity=Arity.OPTIONAL) as value):
            return f"({value.getter}() ? {value.getter}().getType() : ::mlir::Type())"
        case TypeOf(typed):
            return _type_range(typed)
    raise AssertionError(f"the grammar let {element} through")
