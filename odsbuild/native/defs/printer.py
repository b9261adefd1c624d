"""The body of `print`, from an assembly format."""

from collections.abc import Iterable, Sequence

from odsbuild.native.cpp import block, lines, quote
from odsbuild.native.defs.format import (
    ParamCustom,
    ParamElement,
    ParamGroup,
    ParamRef,
    Params,
    ParamVariable,
    Struct,
    bound_params,
)
from odsbuild.native.defs.parameters import Param
from odsbuild.native.format_grammar import CppString, Literal, Whitespace
from odsbuild.native.format_lexer import is_keyword, wants_space_before
from odsbuild.native.templates import substitute

_NAMES = {"_printer": "odsPrinter", "_ctxt": "getContext()", "_builder": "odsBuilder"}
_SPACE = "odsPrinter << ' ';"


def printer_body(params: Sequence[Param], elements: Sequence[ParamElement]) -> str:
    return lines("::mlir::Builder odsBuilder(getContext());", _ParamPrinter(params).sequence(elements))


def _anchor_params(anchor: ParamElement) -> list[Param]:
    if not isinstance(anchor, ParamCustom):
        return bound_params(anchor)
    named = (argument.param for argument in anchor.arguments if isinstance(argument, ParamVariable | ParamRef))
    return [param for param in named if param.is_optional]


class _ParamPrinter:
    """A writer of the C++ that prints each element of one type's or attribute's format.

    Spacing is settled here, not at run time, from what the format says came last.
    """

    def __init__(self, params: Sequence[Param]) -> None:
        self._names = {**{param.name: f"{param.getter}()" for param in params}, **_NAMES}
        self._wants_space = True
        self._after_punctuation = False

    def sequence(self, elements: Sequence[ParamElement]) -> str:
        return lines(map(self._element, elements))

    def _element(self, element: ParamElement) -> str:
        match element:
            case Literal(text):
                return self._literal(text)
            case Whitespace(text):
                return self._whitespace(text)
            case ParamVariable(param):
                return self._unless_default([param], self._space_before_value(), self._value(element))
            case ParamCustom():
                return lines(self._space_before_value(), self._value(element))
            case Params() | Struct():
                return self._comma_separated(element)
            case ParamGroup():
                return self._group(element)
        return ""

    def _any_present(self, params: Iterable[Param]) -> str:
        return " || ".join(param.differs_from_default(f"{param.getter}()", self._names) for param in params)

    def _unless_default(self, params: Sequence[Param], *code: str) -> str:
        """`code`, which is skipped if all of `params` are optional and have their defaults."""
        if params and all(param.is_optional for param in params) and any(code):
            return block(f"if ({self._any_present(params)})", code)
        return lines(code)

    def _value(self, element: ParamVariable | ParamCustom) -> str:
        if isinstance(element, ParamCustom):
            arguments = (
                substitute(each.code, self._names) if isinstance(each, CppString) else f"{each.param.getter}()"
                for each in element.arguments
            )
            return f"print{element.name}(odsPrinter, {', '.join(arguments)});"
        value = f"{element.param.getter}()"
        if element.qualified:
            return f"odsPrinter << {value};"
        if element.param.printer:
            return substitute(element.param.printer, {**self._names, "_self": value}) + ";"
        return f"odsPrinter.printStrippedAttrOrType({value});"

    def _literal(self, text: str) -> str:
        space = self._wants_space and wants_space_before(text, self._after_punctuation)
        self._wants_space = text not in ("<", "(", "{", "[")
        self._after_punctuation = not is_keyword(text)
        return f"odsPrinter << {quote(' ' * space + text)};"

    def _whitespace(self, text: str) -> str:
        self._wants_space = False
        if not text:
            self._after_punctuation = True
            return ""
        return _SPACE if text == " " else "odsPrinter.printNewline();"

    def _space_before_value(self) -> str:
        space = self._wants_space or not self._after_punctuation
        self._wants_space, self._after_punctuation = True, False
        return _SPACE if space else ""

    def _comma_separated(self, element: Params | Struct) -> str:
        params = bound_params(element)
        if not params:
            return ""
        entries = (
            self._unless_default(
                [param],
                'odsPrinter << std::exchange(odsSeparator, ", ");',
                f"odsPrinter << {quote(f'{param.name} = ')};" if isinstance(element, Struct) else "",
                self._value(member),
            )
            for member, param in zip(element.members, params, strict=True)
        )
        space = self._unless_default(params, self._space_before_value())
        return lines(space, block("", 'const char *odsSeparator = "";', entries))

    def _group(self, group: ParamGroup) -> str:
        condition = self._any_present(_anchor_params(group.anchor))
        if group.anchor_is_in_otherwise:
            condition = f"!({condition})"
        spacing = self._wants_space, self._after_punctuation
        choice = block(f"if ({condition})", self.sequence(group.then))
        # What follows the group is spaced as if the second branch had run, even an empty one.
        self._wants_space, self._after_punctuation = spacing
        return choice + block(" else", self.sequence(group.otherwise)) if group.otherwise else choice
