"""The `assemblyFormat` of a type or an attribute: its elements, and the rules that it must obey."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import pairwise
from typing import TypeAlias

from odsbuild.backends.native.defs.parameters import Param
from odsbuild.backends.native.format_lexer import (
    WHITESPACE_LITERALS,
    FormatError,
    Kind,
    Token,
    TokenStream,
    check_literal,
)

MAX_NESTING = 50

_OP_DIRECTIVES = (
    "attr-dict",
    "attr-dict-with-keyword",
    "functional-type",
    "oilist",
    "operands",
    "prop-dict",
    "regions",
    "results",
    "successors",
    "type",
)
_DIRECTIVES = ("custom", "params", "qualified", "ref", "struct", *_OP_DIRECTIVES)
_EXPECTED_ELEMENT = "expected literal, variable, directive, or optional group"


@dataclass(frozen=True, slots=True)
class Literal:
    text: str


@dataclass(frozen=True, slots=True)
class Whitespace:
    text: str


@dataclass(frozen=True, slots=True)
class Variable:
    param: Param
    qualified: bool = False


@dataclass(frozen=True, slots=True)
class Ref:
    param: Param


@dataclass(frozen=True, slots=True)
class Snippet:
    code: str


@dataclass(frozen=True, slots=True)
class Custom:
    name: str
    arguments: tuple[Variable | Ref | Snippet, ...]


@dataclass(frozen=True, slots=True)
class Params:
    """`params`: values with commas between them."""

    members: tuple[Variable, ...]


@dataclass(frozen=True, slots=True)
class Struct:
    """`struct(...)`: `name = value` pairs in any order. A custom member binds exactly one parameter."""

    members: tuple[Variable | Custom, ...]


@dataclass(frozen=True, slots=True)
class Group:
    """`(then):(otherwise)?`"""

    then: tuple[Element, ...]
    otherwise: tuple[Element, ...]
    anchor: Element
    anchor_is_in_otherwise: bool
    guard_index: int  # the element of `then` that tells a parser which branch it is in


Element: TypeAlias = Literal | Whitespace | Variable | Ref | Snippet | Custom | Params | Struct | Group


def bound_params(element: Element) -> list[Param]:
    """The parameters that an element parses, not counting those in a group."""
    match element:
        case Variable(param):
            return [param]
        case Custom(_, children) | Params(children) | Struct(children):
            return [param for child in children for param in bound_params(child)]
    return []


def parse_format(text: str, owner: str, params: Sequence[Param]) -> tuple[Element, ...]:
    """The elements of the format of the record named `owner`. Raises FormatError."""
    return _FormatParser(text, owner, params).parse()


class _Within(Enum):
    TOP = auto()  # optional groups too
    STRUCT = auto()
    CUSTOM = auto()
    REF = auto()


_MISPLACED_GROUP_MEMBER = {
    Variable: "parameters in an optional group must be optional",
    Params: "`params` directive allowed in optional group only if all parameters are optional",
    Struct: "`struct` is only allowed in an optional group if all captured parameters are optional",
    Custom: "`custom` is only allowed in an optional group if all captured parameters are optional",
}


class _FormatParser:
    def __init__(self, text: str, owner: str, params: Sequence[Param]) -> None:
        self._tokens = TokenStream(text)
        self._owner = owner
        self._params = params
        self._bound: set[str] = set()
        self._depth = 0

    def parse(self) -> tuple[Element, ...]:
        located = []
        while self._tokens.current.kind is not Kind.END:
            located.append((self._tokens.current.offset, self._element(_Within.TOP)))
        for param in self._params:
            if param.is_optional:
                continue
            if param.is_self_type and param.name in self._bound:
                raise FormatError("unexpected self type parameter in assembly format", 0)
            if not param.is_self_type and param.name not in self._bound:
                raise FormatError(f"format is missing reference to parameter: {param.name}", 0)
        for (_, first), (offset, second) in pairwise(located):
            open_ended = isinstance(first, Struct) and any(param.is_optional for param in bound_params(first))
            if open_ended and second == Literal(","):
                message = "`struct` directive with optional parameters cannot be followed by a comma literal"
                raise FormatError(message, offset)
        return tuple(element for _, element in located)

    def _element(self, within: _Within) -> Element:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise FormatError(f"the format nests more than {MAX_NESTING} levels deep", self._tokens.current.offset)
        element = self._dispatch(self._tokens.advance(), within)
        self._depth -= 1
        return element

    def _dispatch(self, token: Token, within: _Within) -> Element:
        match token.kind, token.text:
            case Kind.LITERAL, text:
                _require(
                    within is _Within.TOP, token, "literals may only be used in the top-level section of the format"
                )
                check_literal(token)
                return Whitespace(text) if text in WHITESPACE_LITERALS else Literal(text)
            case Kind.STRING, code:
                _require(within is _Within.CUSTOM, token, "strings may only be used as 'custom' directive arguments")
                return Snippet(code)
            case Kind.VARIABLE, _:
                return self._variable(token, within)
            case Kind.PUNCTUATION, "(":
                _require(within is _Within.TOP, token, "optional groups can only be used as top-level elements")
                return self._group(token)
            case Kind.WORD, "custom" | "params" as name:
                message = f"`{name}` can only be used at the top-level context or within a `struct` directive"
                _require(within in (_Within.TOP, _Within.STRUCT), token, message)
                return self._custom() if name == "custom" else self._all_params(token)
            case Kind.WORD, "struct":
                _require(within is _Within.TOP, token, "`struct` can only be used at the top-level context")
                return self._struct()
            case Kind.WORD, "qualified":
                return replace(self._wrapped_variable(token, within), qualified=True)
            case Kind.WORD, "ref":
                _require(within is _Within.CUSTOM, token, "'ref' is only valid within a `custom` directive")
                return Ref(self._wrapped_variable(token, _Within.REF).param)
            case Kind.WORD, name if name in _OP_DIRECTIVES:
                raise FormatError("unsupported directive kind", token.offset)
        raise FormatError(_EXPECTED_ELEMENT, token.offset)

    def _variable(self, token: Token, within: _Within) -> Variable:
        param = next((param for param in self._params if param.name == token.text), None)
        if param is None:
            raise FormatError(f"{self._owner} has no parameter named '{token.text}'", token.offset)
        if within is _Within.REF:
            known = param.name in self._bound or param.is_self_type
            _require(known, token, f"parameter '{param.name}' must be bound before it is referenced")
        else:
            _require(param.name not in self._bound, token, f"duplicate parameter '{param.name}'")
            self._bound.add(param.name)
        return Variable(param)

    def _wrapped_variable(self, directive: Token, within: _Within) -> Variable:
        self._tokens.expect("(", "expected '(' before argument list")
        variable = self._element(within)
        if not isinstance(variable, Variable):
            raise FormatError(f"`{directive.text}` argument list expected a variable", directive.offset)
        self._tokens.expect(")", "expected ')' after argument list")
        return variable

    def _all_params(self, token: Token) -> Params:
        for param in self._params:
            _require(param.name not in self._bound, token, f"`params` captures duplicate parameter: {param.name}")
        members = tuple(Variable(param) for param in self._params if not param.is_self_type)
        self._bound.update(member.param.name for member in members)
        return Params(members)

    def _custom(self) -> Custom:
        self._tokens.expect("<", "expected '<' before custom directive name")
        name = self._tokens.advance()
        _require(
            name.kind is Kind.WORD and name.text not in _DIRECTIVES, name, "expected custom directive name identifier"
        )
        self._tokens.expect(">", "expected '>' after custom directive name")
        self._tokens.expect("(", "expected '(' before custom directive parameters")
        arguments: list[Variable | Ref | Snippet] = []
        while not arguments or self._tokens.accept(","):
            argument = self._element(_Within.CUSTOM)
            assert isinstance(argument, Variable | Ref | Snippet)
            arguments.append(argument)
        self._tokens.expect(")", "expected ')' after custom directive parameters")
        return Custom(name.text, tuple(arguments))

    def _struct(self) -> Struct:
        self._tokens.expect("(", "expected '(' before `struct` argument list")
        members: list[Variable | Custom] = []
        while not members or self._tokens.accept(","):
            token = self._tokens.current
            member = self._element(_Within.STRUCT)
            if isinstance(member, Params):
                _require(not members, token, "`struct` argument list expected a parameter or directive")
                members.extend(member.members)
                break
            if isinstance(member, Custom):
                single = len(member.arguments) == 1
                _require(single, token, "`struct` can only contain `custom` directives with a single argument")
                binds = isinstance(member.arguments[0], Variable)
                _require(binds, token, "a `custom` directive nested within a `struct` must be passed a parameter")
            assert isinstance(member, Variable | Custom)
            members.append(member)
        self._tokens.expect(")", "expected ')' at the end of an argument list")
        return Struct(tuple(members))

    def _group(self, start: Token) -> Group:
        anchors: list[Element] = []
        then = self._branch(anchors)
        anchor_is_in_otherwise = not anchors
        otherwise: tuple[Element, ...] = ()
        if self._tokens.accept(":"):
            self._tokens.expect("(", "expected '(' to start else branch of optional group")
            otherwise = self._branch(anchors)
        self._tokens.expect("?", "expected '?' after optional group")
        _require(bool(anchors), start, "optional group has no anchor element")

        guard_index = next((index for index, element in enumerate(then) if not isinstance(element, Whitespace)), 0)
        _require(
            isinstance(then[guard_index], Literal | Variable | Custom),
            start,
            "first parsable element of an optional group must be a literal, variable, or custom directive",
        )
        for element in (*then, *otherwise):
            if not all(param.is_optional for param in bound_params(element)):
                raise FormatError(_MISPLACED_GROUP_MEMBER[type(element)], start.offset)
        anchor = anchors[0]
        can_anchor = isinstance(anchor, Variable | Params | Struct | Custom)
        _require(can_anchor, start, "optional group anchor must be a parameter or directive")
        message = "`custom` directive with no bound parameters cannot be used as optional group anchor"
        _require(bool(bound_params(anchor)), start, message)
        return Group(then, otherwise, anchor, anchor_is_in_otherwise, guard_index)

    def _branch(self, anchors: list[Element]) -> tuple[Element, ...]:
        elements: list[Element] = []
        while not elements or not self._tokens.accept(")"):
            elements.append(self._element(_Within.TOP))
            caret = self._tokens.current
            if self._tokens.accept("^"):
                _require(not anchors, caret, "only one element can be marked as the anchor of an optional group")
                anchors.append(elements[-1])
        return tuple(elements)


def _require(condition: bool, token: Token, message: str) -> None:
    if not condition:
        raise FormatError(message, token.offset)
