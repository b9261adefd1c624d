"""The `assemblyFormat` of a type or an attribute: its elements, and the rules that it must obey."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TypeAlias

from odsbuild.native.defs.parameters import Param
from odsbuild.native.format_grammar import (
    ATTR_OR_TYPE_DIRECTIVES,
    OP_DIRECTIVES,
    CppString,
    Enclosure,
    FormatGrammar,
    Literal,
    Whitespace,
    bad_group_start,
    repeated,
    require,
    require_in_custom,
    require_outermost,
    unbound_reference,
    unknown_directive,
    unknown_variable,
)
from odsbuild.native.format_lexer import FormatError, Kind, Token

_STRUCT_FORM = "struct($a, $b, ...) or struct(params)"


@dataclass(frozen=True, slots=True)
class ParamVariable:
    """`$name`: one parameter, parsed and printed here."""

    param: Param
    qualified: bool = False


@dataclass(frozen=True, slots=True)
class ParamRef:
    """`ref($name)`: a parameter that was parsed earlier, handed to a custom directive."""

    param: Param


@dataclass(frozen=True, slots=True)
class ParamCustom:
    """`custom<Name>(arguments)`: a call of the hand-written `parseName` and `printName`."""

    name: str
    arguments: tuple[ParamVariable | ParamRef | CppString, ...]


@dataclass(frozen=True, slots=True)
class Params:
    """`params`: values with commas between them."""

    members: tuple[ParamVariable, ...]


@dataclass(frozen=True, slots=True)
class Struct:
    """`struct(...)`: `name = value` pairs in any order. A custom member binds exactly one parameter."""

    members: tuple[ParamVariable | ParamCustom, ...]


@dataclass(frozen=True, slots=True)
class ParamGroup:
    """An optional group, `(then)?` or `(then):(otherwise)?`. The anchor's value decides which branch is printed."""

    then: tuple[ParamElement, ...]
    otherwise: tuple[ParamElement, ...]
    anchor: ParamElement
    anchor_is_in_otherwise: bool
    guard_index: int  # the element of `then` that tells a parser which branch it is in


ParamElement: TypeAlias = (
    Literal | Whitespace | ParamVariable | ParamRef | CppString | ParamCustom | Params | Struct | ParamGroup
)


def bound_params(element: ParamElement) -> list[Param]:
    """The parameters that an element parses, not counting those in a group."""
    match element:
        case ParamVariable(param):
            return [param]
        case ParamCustom(_, children) | Params(children) | Struct(children):
            return [param for child in children for param in bound_params(child)]
    return []


def parse_format(text: str, owner: str, params: Sequence[Param]) -> tuple[ParamElement, ...]:
    """The elements of the format of the record named `owner`. Raises FormatError."""
    return _AttrOrTypeGrammar(text, owner, params).parse()


class _AttrOrTypeGrammar(FormatGrammar[ParamElement]):
    """A parser of the format of one type or attribute, which notes the parameters that are bound so far."""

    def __init__(self, text: str, owner: str, params: Sequence[Param]) -> None:
        super().__init__(text)
        self._owner = owner
        self._params = params
        self._bound: set[str] = set()

    def parse(self) -> tuple[ParamElement, ...]:
        elements = []
        while self._tokens.current.kind is not Kind.END:
            elements.append(self._element(Enclosure.NONE))
        for param in self._params:
            if param.is_optional:
                continue
            if param.is_self_type and param.name in self._bound:
                message = f"${param.name} is the attribute's own type, which MLIR parses after the format, as `: type`"
                raise FormatError(message, 0, f"remove ${param.name} from the format")
            if not param.is_self_type and param.name not in self._bound:
                hint = f"add ${param.name} to it, or give that parameter a default value"
                raise FormatError(f"the format never parses ${param.name}", 0, hint)
        for first, second in pairwise(elements):
            open_ended = isinstance(first, Struct) and any(param.is_optional for param in bound_params(first))
            if open_ended and isinstance(second, Literal) and second.text == ",":
                message = "a `,` follows a struct(...) that has no fixed length, and would take the comma for its own"
                raise FormatError(message, 0, "use another separator, or put the struct last")
        return tuple(elements)

    def _directive(self, token: Token, enclosure: Enclosure) -> ParamElement:
        match token.text:
            case "custom" | "params":
                if enclosure is not Enclosure.STRUCT:
                    require_outermost(token, enclosure)
                return self._custom() if token.text == "custom" else self._all_params(token)
            case "struct":
                require_outermost(token, enclosure)
                return self._struct(token)
            case "qualified":
                return replace(self._wrapped_variable(token, enclosure), qualified=True)
            case "ref":
                require_in_custom(token, enclosure)
                return ParamRef(self._wrapped_variable(token, Enclosure.REF).param)
        raise unknown_directive(token, ATTR_OR_TYPE_DIRECTIVES)

    def _variable(self, token: Token, enclosure: Enclosure) -> ParamVariable:
        param = next((param for param in self._params if param.name == token.text), None)
        if param is None:
            raise unknown_variable(token, self._owner, [param.name for param in self._params])
        if enclosure is Enclosure.REF:
            if not (param.name in self._bound or param.is_self_type):
                raise unbound_reference(token, token.shown)
        elif param.name in self._bound:
            raise repeated(token, token.shown)
        else:
            self._bound.add(param.name)
        return ParamVariable(param)

    def _wrapped_variable(self, directive: Token, enclosure: Enclosure) -> ParamVariable:
        """The variable in the parentheses after `qualified` or `ref`."""
        form = f"{directive.text}($name)"
        self._tokens.expect("(", form)
        variable = self._element(enclosure)
        if not isinstance(variable, ParamVariable):
            message = f"{directive.text}(...) applies to one parameter, and this holds something else"
            raise FormatError(message, directive.offset, f"the form is {form}")
        self._tokens.expect(")", form)
        return variable

    def _all_params(self, token: Token) -> Params:
        for param in self._params:
            message = f"'params' would parse ${param.name} a second time"
            require(param.name not in self._bound, token, message, "name each parameter, or keep one 'params' alone")
        members = tuple(ParamVariable(param) for param in self._params if not param.is_self_type)
        self._bound.update(member.param.name for member in members)
        return Params(members)

    def _custom(self) -> ParamCustom:
        name, elements = self._custom_call(reserved=(*ATTR_OR_TYPE_DIRECTIVES, *OP_DIRECTIVES))
        arguments = tuple(element for element in elements if isinstance(element, ParamVariable | ParamRef | CppString))
        assert len(arguments) == len(elements)
        return ParamCustom(name, arguments)

    def _struct(self, directive: Token) -> Struct:
        self._tokens.expect("(", _STRUCT_FORM)
        members: list[ParamVariable | ParamCustom] = []
        while not members or self._tokens.accept(","):
            token = self._tokens.current
            member = self._element(Enclosure.STRUCT)
            if isinstance(member, Params):
                require(not members, token, "'params' has to be alone in struct(...)", f"the form is {_STRUCT_FORM}")
                members.extend(member.members)
                break
            if isinstance(member, ParamCustom):
                has_key = len(member.arguments) == 1 and isinstance(member.arguments[0], ParamVariable)
                message = f"struct(...) has no key for custom<{member.name}>, which does not take exactly one $name"
                require(
                    has_key, directive, message, f"write custom<{member.name}>($name), or move it out of the struct"
                )
            assert isinstance(member, ParamVariable | ParamCustom)
            members.append(member)
        self._tokens.expect(")", _STRUCT_FORM)
        return Struct(tuple(members))

    def _group(self, start: Token) -> ParamGroup:
        then, otherwise, anchor = self._branches(start)
        guard_index = next((index for index, element in enumerate(then) if not isinstance(element, Whitespace)), 0)
        if not isinstance(then[guard_index], Literal | ParamVariable | ParamCustom):
            raise bad_group_start(start.offset)
        for element in (*then, *otherwise):
            for param in bound_params(element):
                message = f"${param.name} would have no value when its part of this group is left out"
                hint = "declare it with OptionalParameter or DefaultValuedParameter, or move it out of the group"
                require(param.is_optional, start, message, hint)
        message = "the ^ is on an element that parses no parameter, so there is nothing to test"
        require(bool(bound_params(anchor)), start, message, "put the ^ after a $name that has a default value")
        return ParamGroup(then, otherwise, anchor, any(element is anchor for element in otherwise), guard_index)
