"""The part of the `assemblyFormat` grammar that ops share with types and attributes.

That is literals, strings, and the brackets of optional groups and directives. Variables and the meaning of each
directive differ, and are left to `ops/format/grammar.py` and `defs/format.py`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum
from typing import Generic, TypeAlias, TypeVar

from odsbuild.native.format_lexer import (
    WHITESPACE_LITERALS,
    FormatError,
    Kind,
    Token,
    TokenStream,
    check_literal,
)
from odsbuild.support.errors import did_you_mean

MAX_NESTING = 50

_SHARED_DIRECTIVES = ("custom", "qualified", "ref")
OP_DIRECTIVES = (
    *_SHARED_DIRECTIVES,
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
ATTR_OR_TYPE_DIRECTIVES = (*_SHARED_DIRECTIVES, "params", "struct")

_CUSTOM_FORM = "custom<Name>(argument, ...)"
_GROUP_FORM = "(elements)? or (elements):(other elements)?"


@dataclass(frozen=True, eq=False)
class Literal:
    """A keyword or punctuation in backticks, which is printed and parsed as it stands."""

    text: str


@dataclass(frozen=True, eq=False)
class Whitespace:
    """A literal that only lays the output out: one of WHITESPACE_LITERALS."""

    text: str


@dataclass(frozen=True, eq=False)
class CppString:
    """C++ in quotes, which a custom directive takes as an argument."""

    code: str


class Enclosure(Enum):
    """The directive, if any, that an element is an argument of. The value names it in messages."""

    NONE = ""  # in an optional group or an oilist too
    CUSTOM = "custom<...>(...)"
    REF = "ref(...)"
    STRUCT = "struct(...)"
    TYPE = "type(...) or functional-type(...)"


def require(holds: bool, token: Token, message: str, hint: str) -> None:
    """Refuse the format at `token` unless `holds`."""
    if not holds:
        raise FormatError(message, token.offset, hint)


def require_outermost(token: Token, enclosure: Enclosure, what: str = "") -> None:
    """Refuse an element that is the argument of a directive. `what` names it, if its first token does not."""
    message = f"{what or token.shown} cannot stand inside {enclosure.value}"
    require(enclosure is Enclosure.NONE, token, message, "move it out, to before or after that directive")


def require_in_custom(token: Token, enclosure: Enclosure) -> None:
    """Refuse a `ref` anywhere but among the arguments of a custom directive."""
    message = "ref(...) hands an earlier value to a hand-written parser, and there is none to take it here"
    require(enclosure is Enclosure.CUSTOM, token, message, "write custom<Name>(ref($name)), or remove it")


def unbound_reference(token: Token, spelling: str) -> FormatError:
    """The error for a `ref` to something that the format has not parsed by then."""
    message = f"ref({spelling}) comes before anything has parsed {spelling}"
    return FormatError(message, token.offset, f"put {spelling} earlier in the format, or drop the ref(...) around it")


def repeated(token: Token, spelling: str) -> FormatError:
    """The error for something that the format parses for the second time."""
    hint = f"remove one of the two; to hand it to a custom directive again, write ref({spelling})"
    return FormatError(f"the format would parse {spelling} twice", token.offset, hint)


def unknown_variable(token: Token, owner: str, names: list[str]) -> FormatError:
    """The error for a `$name` that is none of the `names` which `owner` declares."""
    variables = [f"${name}" for name in names if name]
    listed = f"it declares {', '.join(variables)}" if variables else "declare it, or remove it from the format"
    message = f"{owner} declares nothing called {token.shown}"
    return FormatError(message, token.offset, did_you_mean(token.shown, variables) or listed)


def unknown_directive(token: Token, available: Collection[str]) -> FormatError:
    """The error for a bare word that is not among the `available` directives."""
    listed = f"the directives here are {', '.join(sorted(available))}"
    if token.text in (*OP_DIRECTIVES, *ATTR_OR_TYPE_DIRECTIVES):
        owners = "ops" if token.text in OP_DIRECTIVES else "types and attributes"
        return FormatError(f"{token.shown} belongs in the formats of {owners}", token.offset, listed)
    hint = did_you_mean(token.text, list(available)) or f"write `{token.text}` for a keyword; {listed}"
    return FormatError(f"there is no directive called {token.shown}", token.offset, hint)


def bad_group_start(offset: int) -> FormatError:
    """The error for an optional group whose first element a parser cannot try and then do without."""
    message = "a parser cannot tell from the start of this group whether the group is there"
    return FormatError(message, offset, "open the group with a `keyword`, a $variable or a custom<...>(...)")


_E = TypeVar("_E")
_Parsed: TypeAlias = _E | Literal | Whitespace | CppString


class FormatGrammar(ABC, Generic[_E]):
    """A recursive-descent parser of formats. `_E` is the type of the elements that a subclass adds."""

    def __init__(self, text: str) -> None:
        self._tokens = TokenStream(text)
        self._depth = 0

    @abstractmethod
    def _variable(self, token: Token, enclosure: Enclosure) -> _E:
        """The element for a `$name`."""

    @abstractmethod
    def _directive(self, token: Token, enclosure: Enclosure) -> _E:
        """The element that starts with the word `token`."""

    @abstractmethod
    def _group(self, start: Token) -> _E:
        """The optional group that opens with the parenthesis `start`."""

    def _element(self, enclosure: Enclosure) -> _Parsed[_E]:
        token = self._tokens.advance()
        self._depth += 1
        message = f"the format nests more than {MAX_NESTING} levels deep"
        require(self._depth <= MAX_NESTING, token, message, "move the inner part into a custom directive")
        element = self._element_at(token, enclosure)
        self._depth -= 1
        return element

    def _element_at(self, token: Token, enclosure: Enclosure) -> _Parsed[_E]:
        match token.kind:
            case Kind.LITERAL:
                require_outermost(token, enclosure)
                check_literal(token)
                return Whitespace(token.text) if token.text in WHITESPACE_LITERALS else Literal(token.text)
            case Kind.STRING:
                message = "text in double quotes is C++ for a hand-written parser, and there is none to take it here"
                hint = 'put a keyword in backticks, or pass the C++ on: custom<Name>("...")'
                require(enclosure is Enclosure.CUSTOM, token, message, hint)
                return CppString(token.text)
            case Kind.VARIABLE:
                return self._variable(token, enclosure)
            case Kind.WORD:
                return self._directive(token, enclosure)
            case Kind.PUNCTUATION if token.text == "(":
                require_outermost(token, enclosure, "a group in parentheses")
                return self._group(token)
        raise _no_element(token)

    def _sole_argument(self, directive: Token, enclosure: Enclosure) -> _Parsed[_E]:
        """The one element in the parentheses after `directive`."""
        form = f"{directive.text}($name)"
        self._tokens.expect("(", form)
        argument = self._element(enclosure)
        self._tokens.expect(")", form)
        return argument

    def _custom_call(self, reserved: Collection[str] = ()) -> tuple[str, tuple[_Parsed[_E], ...]]:
        """The name and the arguments that follow the word `custom`. The name may be none of `reserved`."""
        self._tokens.expect("<", _CUSTOM_FORM)
        name = self._tokens.advance()
        message = f"{name.shown} cannot name a hand-written parser"
        hint = "write custom<Name>(...) to have parseName and printName called"
        require(name.kind is Kind.WORD and name.text not in reserved, name, message, hint)
        self._tokens.expect(">", _CUSTOM_FORM)
        self._tokens.expect("(", _CUSTOM_FORM)
        arguments = [self._element(Enclosure.CUSTOM)]
        while self._tokens.accept(","):
            arguments.append(self._element(Enclosure.CUSTOM))
        self._tokens.expect(")", _CUSTOM_FORM)
        return name.text, tuple(arguments)

    def _branches(self, start: Token) -> tuple[tuple[_Parsed[_E], ...], tuple[_Parsed[_E], ...], _Parsed[_E]]:
        """The first branch, the else branch and the anchor of the optional group that opens at `start`."""
        anchors: list[_Parsed[_E]] = []
        then = self._branch(anchors)
        has_else = self._tokens.accept(":")
        if has_else:
            self._tokens.expect("(", _GROUP_FORM)
        otherwise = self._branch(anchors) if has_else else ()
        self._tokens.expect("?", _GROUP_FORM)
        hint = "put ^ after the variable whose presence decides it: (`to` $limit^)?"
        require(bool(anchors), start, "nothing says when this group is printed", hint)
        return then, otherwise, anchors[0]

    def _branch(self, anchors: list[_Parsed[_E]]) -> tuple[_Parsed[_E], ...]:
        """The elements up to a closing parenthesis. One that is marked with `^` also goes into `anchors`."""
        elements: list[_Parsed[_E]] = []
        while not (elements and self._tokens.accept(")")):
            elements.append(self._element(Enclosure.NONE))
            if self._tokens.at("^"):
                hint = "keep the ^ that decides whether the group is printed, or make two groups"
                require(not anchors, self._tokens.advance(), "this is the group's second ^", hint)
                anchors.append(elements[-1])
        return tuple(elements)


def _no_element(token: Token) -> FormatError:
    """The error for punctuation, or the end of the text, where an element has to start."""
    if token.kind is Kind.END:
        return FormatError("the format ends inside parentheses", token.offset, "close each '(' with a ')'")
    hints = {
        "^": "a ^ goes right after an element in a group: (`to` $limit^)?",
        ")": "parentheses hold at least one element; to print one, write `)`",
        "|": "a | goes between the clauses of oilist(...)",
    }
    hint = hints.get(token.text, f"to print it, put it in backticks: `{token.text}`")
    return FormatError(f"{token.shown} cannot start an element", token.offset, hint)
