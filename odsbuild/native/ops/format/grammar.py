"""The grammar of an op's assembly format: text in, elements out. It refuses what is out of place or bound twice."""

from __future__ import annotations

from dataclasses import replace

from odsbuild.native.format_grammar import (
    OP_DIRECTIVES,
    CppString,
    Enclosure,
    FormatGrammar,
    Literal,
    repeated,
    require,
    require_in_custom,
    require_outermost,
    unbound_reference,
    unknown_directive,
    unknown_variable,
)
from odsbuild.native.format_lexer import FormatError, Kind, Token
from odsbuild.native.ops.format.elements import (
    AttrDict,
    Clause,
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
from odsbuild.native.ops.format.optional import check_clause, check_group
from odsbuild.native.ops.model import Attribute, Named, Op, ValueGroup

_OILIST_FORM = "oilist(`keyword` elements | `keyword` elements)"
_TYPE_HINT = "its argument is the $name of an operand or a result, or the word operands or results"


def read_format(op: Op, text: str) -> Format:
    """The format that `text` spells for `op`. Raises FormatError."""
    return _OpGrammar(op, text).read()


def _noun(target: Named) -> str:
    return target.kind if isinstance(target, ValueGroup) else type(target).__name__.lower()


class _OpGrammar(FormatGrammar[Element]):
    """A parser of one op's format, which notes in a `Format` what each element binds."""

    def __init__(self, op: Op, text: str) -> None:
        super().__init__(text)
        self._op = op
        self._format = Format()

    def read(self) -> Format:
        elements = []
        while self._tokens.current.kind is not Kind.END:
            elements.append(self._element(Enclosure.NONE))
        if not self._format.has_attr_dict:
            message = "the format has no place for the attributes that it does not name"
            raise FormatError(message, 0, "add attr-dict or attr-dict-with-keyword")
        self._format.elements = tuple(elements)
        return self._format

    def _variable(self, token: Token, enclosure: Enclosure) -> OpVariable:
        op = self._op
        target = op.find(token.text)
        if target is None:
            entries = (*op.arguments, *op.results, *op.regions, *op.successors)
            raise unknown_variable(token, op.name, [entry.name for entry in entries])
        noun = _noun(target)
        if enclosure is Enclosure.TYPE:
            require(
                isinstance(target, ValueGroup), token, f"the {noun} {token.shown} has no SSA type to print", _TYPE_HINT
            )
        elif noun == "result":
            message = f"{token.shown} is a result, and a format prints only a result's type"
            raise FormatError(message, token.offset, f"write type({token.shown})")
        elif enclosure is Enclosure.REF:
            if target not in self._format.bound:
                raise unbound_reference(token, token.shown)
        elif target in self._format.bound:
            raise repeated(token, token.shown)
        else:
            message = f"the earlier '{noun}s' parses {token.shown} already"
            require(noun not in self._format.every, token, message, f"name each {noun}, or keep '{noun}s' alone")
            self._format.bound.append(target)
        return OpVariable(target)

    def _directive(self, token: Token, enclosure: Enclosure) -> Element:
        match token.text:
            case "attr-dict" | "attr-dict-with-keyword":
                _check_dictionary(token, enclosure, "attr-dict", seen=self._format.has_attr_dict)
                self._format.has_attr_dict = True
                return AttrDict(with_keyword=token.text != "attr-dict")
            case "prop-dict":
                _check_dictionary(token, enclosure, "prop-dict", seen=self._format.has_prop_dict)
                self._format.has_prop_dict = True
                return PropDict()
            case "operands" | "results" | "regions" | "successors":
                return self._every(token, enclosure)
            case "type":
                require(enclosure is not Enclosure.TYPE, token, "this asks for the type of a type", _TYPE_HINT)
                self._tokens.expect("(", "type($name)")
                target = self._typed(token, referenced=enclosure is Enclosure.REF)
                self._tokens.expect(")", "type($name)")
                return TypeOf(target)
            case "functional-type":
                require_outermost(token, enclosure)
                form = "functional-type(inputs, outputs)"
                self._tokens.expect("(", form)
                inputs = self._typed(token, referenced=False)
                self._tokens.expect(",", form)
                results = self._typed(token, referenced=False)
                self._tokens.expect(")", form)
                return FunctionalType(inputs, results)
            case "ref":
                require_in_custom(token, enclosure)
                return Ref(self._sole_argument(token, Enclosure.REF))
            case "qualified":
                inner = self._sole_argument(token, enclosure)
                if isinstance(inner, TypeOf) or (isinstance(inner, OpVariable) and isinstance(inner.target, Attribute)):
                    return replace(inner, qualified=True)
                message = "qualified(...) prints a dialect prefix, and this argument has none"
                raise FormatError(message, token.offset, "write qualified($attribute) or qualified(type($name))")
            case "custom":
                return self._custom(token, enclosure)
            case "oilist":
                return self._oilist(token)
        raise unknown_directive(token, OP_DIRECTIVES)

    def _every(self, token: Token, enclosure: Enclosure) -> Every:
        word, kind = token.text, token.text.removesuffix("s")
        if enclosure is Enclosure.TYPE:
            require(kind in ("operand", "result"), token, f"{word} have no SSA type to print", _TYPE_HINT)
        elif kind == "result":
            raise FormatError("a format prints only the types of results", token.offset, "write type(results)")
        elif enclosure is Enclosure.REF:
            if kind not in self._format.every:
                raise unbound_reference(token, word)
        else:
            hint = f"name each {kind}, or keep one '{word}' alone"
            require(kind not in self._format.every, token, f"the format would parse all {word} twice", hint)
            if named := next((each for each in self._format.bound if _noun(each) == kind), None):
                raise FormatError(f"'{word}' would parse ${named.name} a second time", token.offset, hint)
            self._format.every.add(kind)
        return Every(kind)

    def _typed(self, directive: Token, *, referenced: bool) -> ValueGroup | Every:
        """The argument of `type` or of `functional-type`, whose type is bound from here on."""
        token = self._tokens.current
        element = self._element(Enclosure.TYPE)
        typed, every_type = self._format.typed, self._format.every_type
        if isinstance(element, OpVariable) and isinstance(element.target, ValueGroup):
            value = element.target
            seen = value in typed or value.kind in every_type
            if referenced and not seen:
                raise unbound_reference(directive, f"type(${value.name})")
            if seen and not referenced:
                raise repeated(directive, f"type(${value.name})")
            typed.add(value)
            return value
        if not isinstance(element, Every):
            raise FormatError(f"{token.shown} has no SSA type to print", token.offset, _TYPE_HINT)
        kind = element.kind
        if not referenced:
            seen = kind in every_type or any(value.kind == kind for value in typed)
            message = f"type({kind}s) repeats a type that the format has parsed by now"
            require(not seen, directive, message, f"give each {kind}'s type, or keep one type({kind}s) alone")
        elif kind not in every_type:
            raise unbound_reference(directive, f"type({kind}s)")
        every_type.add(kind)
        return element

    def _custom(self, token: Token, enclosure: Enclosure) -> Custom:
        require_outermost(token, enclosure)
        name, arguments = self._custom_call()
        for number, argument in enumerate(arguments, 1):
            message = f"custom<{name}> cannot hand argument {number} to its parser"
            allowed = isinstance(argument, CppString | Ref | TypeOf | AttrDict | PropDict | OpVariable)
            require(allowed, token, message, 'pass $name, type($name), ref(...), attr-dict, prop-dict or "C++"')
            of_every = isinstance(argument, TypeOf) and isinstance(argument.target, Every)
            require(not of_every, token, message, "pass the types one by one, each as type($name)")
        return Custom(name, arguments)

    def _oilist(self, directive: Token) -> OIList:
        self._tokens.expect("(", _OILIST_FORM)
        clauses = [self._clause(directive)]
        while self._tokens.accept("|"):
            clauses.append(self._clause(directive))
        self._tokens.expect(")", _OILIST_FORM)
        return OIList(tuple(clauses))

    def _clause(self, oilist: Token) -> Clause:
        token = self._tokens.current
        keyword = self._element(Enclosure.NONE) if token.kind is Kind.LITERAL else None
        if not isinstance(keyword, Literal):
            message = f"this clause starts with {token.shown}, so it has no keyword to be known by"
            raise FormatError(message, token.offset, f"the form is {_OILIST_FORM}")
        elements = []
        while not (self._tokens.at("|") or self._tokens.at(")")):
            elements.append(self._element(Enclosure.NONE))
        clause = Clause(keyword, tuple(elements))
        check_clause(clause, oilist.offset)
        return clause

    def _group(self, start: Token) -> Group:
        group = Group(*self._branches(start))
        check_group(group, start.offset)
        return group


def _check_dictionary(token: Token, enclosure: Enclosure, name: str, *, seen: bool) -> None:
    """Refuse a misplaced or repeated `attr-dict` or `prop-dict`. `seen` is whether the format has had one."""
    require(enclosure is not Enclosure.TYPE, token, f"{token.shown} has no SSA type to print", _TYPE_HINT)
    if enclosure is not Enclosure.REF:
        if seen:
            raise repeated(token, name)
    elif name == "attr-dict" and not seen:
        raise unbound_reference(token, name)
