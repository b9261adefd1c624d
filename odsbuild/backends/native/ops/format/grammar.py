"""From the text of an op's assembly format to its elements, rejecting what is out of place or bound twice."""

from __future__ import annotations

from dataclasses import replace
from enum import Enum, auto

from odsbuild.backends.native.format_lexer import (
    WHITESPACE_LITERALS,
    FormatError,
    Kind,
    Token,
    TokenStream,
    check_literal,
)
from odsbuild.backends.native.ops.format.elements import (
    AttrDict,
    Clause,
    CppString,
    Custom,
    Element,
    Every,
    Format,
    FunctionalType,
    Group,
    Literal,
    OIList,
    PropDict,
    Ref,
    TypeOf,
    Variable,
    Whitespace,
)
from odsbuild.backends.native.ops.format.optional import clause_fault, group_fault
from odsbuild.backends.native.ops.model import Attribute, Named, Op, Property, Region, Successor, Value

MAX_NESTING = 50


class Place(Enum):
    TOP = auto()
    CUSTOM = auto()  # an argument of `custom`
    REF = auto()
    TYPE = auto()


def read_format(op: Op, text: str) -> Format:
    return _Reader(op, text).read()


def _noun(target: Named) -> str:
    return target.kind if isinstance(target, Value) else type(target).__name__.lower()


class _Reader:
    def __init__(self, op: Op, text: str) -> None:
        self._op = op
        self._tokens = TokenStream(text)
        self._format = Format()
        self._depth = 0

    def read(self) -> Format:
        elements = []
        while self._tokens.current.kind is not Kind.END:
            elements.append(self._element(Place.TOP))
        message = "'attr-dict' directive not found in custom assembly format"
        _require(self._format.has_attr_dict, message, self._tokens.current)
        self._format.elements = tuple(elements)
        return self._format

    def _element(self, place: Place) -> Element:
        token = self._tokens.advance()
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise FormatError(f"the format is nested more than {MAX_NESTING} deep", token.offset)
        element = self._element_at(token, place)
        self._depth -= 1
        return element

    def _element_at(self, token: Token, place: Place) -> Element:
        if token.kind is Kind.LITERAL:
            _require(place is Place.TOP, "literals may only be used in the top-level section of the format", token)
            check_literal(token)
            return Whitespace(token.text) if token.text in WHITESPACE_LITERALS else Literal(token.text)
        if token.kind is Kind.STRING:
            _require(place is Place.CUSTOM, "strings may only be used as 'custom' directive arguments", token)
            return CppString(token.text)
        if token.kind is Kind.VARIABLE:
            return self._variable(token, place)
        if token.kind is Kind.WORD:
            return self._directive(token, place)
        _require(token.text == "(", "expected literal, variable, directive, or optional group", token)
        _require(place is Place.TOP, "optional groups can only be used as top-level elements", token)
        return self._group(token)

    def _variable(self, token: Token, place: Place) -> Variable:
        target = self._op.find(token.text)
        if target is None:
            raise FormatError("expected variable to refer to an argument, region, result, or successor", token.offset)
        noun = _noun(target)
        if place is Place.TYPE:
            plural = "properties" if isinstance(target, Property) else f"{noun}s"
            stored = isinstance(target, Attribute | Property)
            _require(not stored, f"{plural} cannot be used as children to a `type` directive", token)
            message = f"{plural} can only be used at the top level or in a ref directive"
            _require(not isinstance(target, Region | Successor), message, token)
        elif noun == "result":
            raise FormatError("result variables can only be used as a child to a 'type' directive", token.offset)
        elif place is Place.REF:
            _require(
                target in self._format.bound, f"{noun} '{target.name}' must be bound before it is referenced", token
            )
        else:
            is_free = target not in self._format.bound and noun not in self._format.every
            _require(is_free, f"{noun} '{target.name}' is already bound", token)
            self._format.bound.append(target)
        return Variable(target)

    def _directive(self, token: Token, place: Place) -> Element:
        match token.text:
            case "attr-dict" | "attr-dict-with-keyword":
                self._dictionary(token, place, "attr-dict", seen=self._format.has_attr_dict)
                self._format.has_attr_dict = True
                return AttrDict(with_keyword=token.text != "attr-dict")
            case "prop-dict":
                self._dictionary(token, place, "prop-dict", seen=self._format.has_prop_dict)
                self._format.has_prop_dict = True
                return PropDict()
            case "operands" | "results" | "regions" | "successors":
                return self._every(token, place)
            case "type":
                _require(place is not Place.TYPE, "'type' cannot be used as a child of another `type`", token)
                self._open()
                target = self._typed(referenced=place is Place.REF)
                self._close()
                return TypeOf(target)
            case "functional-type":
                _require(place is Place.TOP, "'functional-type' is only valid as a top-level directive", token)
                self._open()
                inputs = self._typed(referenced=False)
                self._tokens.expect(",", "expected ',' after inputs argument")
                results = self._typed(referenced=False)
                self._close()
                return FunctionalType(inputs, results)
            case "ref":
                _require(place is Place.CUSTOM, "'ref' is only valid within a `custom` directive", token)
                return Ref(self._parenthesized(Place.REF))
            case "qualified":
                inner = self._parenthesized(place)
                if isinstance(inner, TypeOf) or (isinstance(inner, Variable) and isinstance(inner.target, Attribute)):
                    return replace(inner, qualified=True)
                raise FormatError("'qualified' directive expects an attribute or a `type` directive", token.offset)
            case "custom":
                return self._custom(token, place)
            case "oilist":
                return self._oilist()
            case "params" | "struct":
                raise FormatError("unsupported directive kind", token.offset)
        raise FormatError("expected literal, variable, directive, or optional group", token.offset)

    def _open(self) -> None:
        self._tokens.expect("(", "expected '(' before argument list")

    def _close(self) -> None:
        self._tokens.expect(")", "expected ')' after argument list")

    def _parenthesized(self, place: Place) -> Element:
        self._open()
        inner = self._element(place)
        self._close()
        return inner

    def _dictionary(self, token: Token, place: Place, name: str, *, seen: bool) -> None:
        _require(place is not Place.TYPE, f"'{name}' directive can only be used as a top-level directive", token)
        if place is not Place.REF:
            _require(not seen, f"'{name}' directive has already been seen", token)
        elif name == "attr-dict":
            _require(seen, f"'ref' of '{name}' is not bound by a prior '{name}' directive", token)

    def _every(self, token: Token, place: Place) -> Every:
        word, kind = token.text, token.text.removesuffix("s")
        if place is Place.TYPE:
            _require(kind in ("operand", "result"), f"'{word}' is only valid as a top-level directive", token)
        elif kind == "result":
            raise FormatError("'results' directive can only be used as a child to a 'type' directive", token.offset)
        elif place is Place.REF:
            _require(kind in self._format.every, f"'ref' of '{word}' is not bound by a prior '{word}' directive", token)
        else:
            overlaps = kind in self._format.every or any(_noun(each) == kind for each in self._format.bound)
            _require(not overlaps, f"'{word}' directive creates overlap in format", token)
            self._format.every.add(kind)
        return Every(kind)

    def _typed(self, *, referenced: bool) -> Value | Every:
        """The argument of `type` or of `functional-type`."""
        token = self._tokens.current
        element = self._element(Place.TYPE)
        typed, every_type = self._format.typed, self._format.every_type
        if isinstance(element, Variable) and isinstance(element.target, Value):
            value = element.target
            seen = value in typed or value.kind in every_type
            if referenced:
                message = f"'ref' of 'type(${value.name})' is not bound by a prior 'type' directive"
                _require(seen, message, token)
            else:
                _require(not seen, f"'type' of '{value.name}' is already bound", token)
            typed.add(value)
            return value
        if not isinstance(element, Every):
            raise FormatError("invalid argument to 'type' directive", token.offset)
        if referenced:
            message = f"'ref' of 'type({element.kind}s)' is not bound by a prior 'type' directive"
            _require(element.kind in every_type, message, token)
        else:
            seen = element.kind in every_type or any(value.kind == element.kind for value in typed)
            _require(not seen, f"'{element.kind}s' 'type' is already bound", token)
        every_type.add(element.kind)
        return element

    def _custom(self, token: Token, place: Place) -> Custom:
        _require(place is Place.TOP, "`custom` can only be used at the top-level context", token)
        self._tokens.expect("<", "expected '<' before custom directive name")
        name = self._tokens.advance()
        _require(name.kind is Kind.WORD, "expected custom directive name identifier", name)
        self._tokens.expect(">", "expected '>' after custom directive name")
        self._tokens.expect("(", "expected '(' before custom directive parameters")
        arguments = [self._element(Place.CUSTOM)]
        while self._tokens.accept(","):
            arguments.append(self._element(Place.CUSTOM))
        self._tokens.expect(")", "expected ')' after custom directive parameters")
        for argument in arguments:
            allowed = isinstance(argument, CppString | Ref | TypeOf | AttrDict | PropDict | Variable)
            _require(allowed, "only variables and types may be used as parameters to a custom directive", token)
            of_every = isinstance(argument, TypeOf) and isinstance(argument.target, Every)
            _require(not of_every, "type directives within a custom directive may only refer to variables", token)
        return Custom(name.text, tuple(arguments))

    def _oilist(self) -> OIList:
        self._tokens.expect("(", "expected '(' before oilist argument list")
        clauses = [self._clause()]
        while self._tokens.accept("|"):
            clauses.append(self._clause())
        self._tokens.expect(")", "expected ')' after oilist argument list")
        return OIList(tuple(clauses))

    def _clause(self) -> Clause:
        token = self._tokens.current
        keyword = self._element(Place.TOP) if token.kind is Kind.LITERAL else None
        if not isinstance(keyword, Literal):
            raise FormatError(f"expected literal, but got '{token.text}'", token.offset)
        elements = []
        while not (self._tokens.at("|") or self._tokens.at(")")):
            elements.append(self._element(Place.TOP))
        clause = Clause(keyword, tuple(elements))
        if fault := clause_fault(clause):
            raise FormatError(fault, token.offset)
        return clause

    def _group(self, token: Token) -> Group:
        anchors: list[Element] = []
        then = self._branch(anchors)
        otherwise: tuple[Element, ...] = ()
        if self._tokens.accept(":"):
            self._tokens.expect("(", "expected '(' to start else branch of optional group")
            otherwise = self._branch(anchors)
        self._tokens.expect("?", "expected '?' after optional group")
        _require(bool(anchors), "optional group has no anchor element", token)
        group = Group(then, otherwise, anchors[0])
        if fault := group_fault(group):
            raise FormatError(fault, token.offset)
        return group

    def _branch(self, anchors: list[Element]) -> tuple[Element, ...]:
        elements: list[Element] = []
        while not (elements and self._tokens.accept(")")):
            elements.append(self._element(Place.TOP))
            if self._tokens.at("^"):
                message = "only one element can be marked as the anchor of an optional group"
                _require(not anchors, message, self._tokens.advance())
                anchors.append(elements[-1])
        return tuple(elements)


def _require(holds: bool, message: str, token: Token) -> None:
    if not holds:
        raise FormatError(message, token.offset)
