"""The parser of types and values. A value is evaluated as far as it can be while it is read."""

from __future__ import annotations

from odsbuild.evaluator.cursor import Cursor, is_binary, is_integer, is_name
from odsbuild.evaluator.definition import Class, Database, Template, brief, described
from odsbuild.evaluator.expressions import CAST, NameLookup, cast, field_of, field_type, instance
from odsbuild.evaluator.limits import MAX_BITS, OverLimitError, check_elements
from odsbuild.evaluator.operator_parser import parse_operator
from odsbuild.evaluator.operators import lists, strings
from odsbuild.evaluator.resolvers import Resolver
from odsbuild.evaluator.scopes import Scope
from odsbuild.evaluator.types import BIT, DAG, INT, STRING, BitsType, ListType, RecordType, Type, bits_type, common_type
from odsbuild.evaluator.values import (
    BITS,
    EMPTY_STRING,
    INT_BITS,
    UNSET,
    Bits,
    DagTerm,
    Def,
    Int,
    List,
    String,
    Term,
    Variable,
    joined,
)
from odsbuild.syntax.lexer import Run, string_value

Labels = tuple[int | str, ...]

_SIMPLE_TYPES = {"bit": BIT, "int": INT, "string": STRING, "code": STRING, "dag": DAG}
_CONSTANTS = {"?": UNSET, "true": Int(1), "false": Int(0)}
_SUFFIXES = frozenset("{[.#")
BODY_STARTS = frozenset(":;{")
_DAG_OPERATOR_STARTS = frozenset(("?", "[", "!cast", "!getdagop"))


class ValueParser(Cursor):
    """A cursor that parses types and values, with the names that are in scope."""

    def __init__(self, runs: list[Run]) -> None:
        super().__init__(runs)
        self.database = Database(len(self.tokens))
        self.resolver = Resolver(self.database, None)  # its record is the one being parsed
        self.scope = Scope(None)
        self.bound: list[str] = []  # the variables of the enclosing !foreach, !filter, !sort and !foldl
        self.globals: dict[str, Term] = {}
        self.aliases: dict[str, Type] = {}
        self.in_multiclass = False

    def type(self) -> Type:
        token = self.peek()
        if token in _SIMPLE_TYPES or token in self.aliases:
            self.at += 1
            return _SIMPLE_TYPES.get(token) or self.aliases[token]
        if self.accept("bits"):
            self.expect("<", "after 'bits'")
            width = self.integer()
            if width < 0:
                raise self.error("the number of bits is negative", self.at - 1)
            _check_width(width)
            self.expect(">", "after the number of bits")
            return bits_type(width)
        if self.accept("list"):
            self.descend()
            element = self.type_argument()
            self.ascend()
            return element.list
        return self.class_name("a type").instance_type

    def type_argument(self) -> Type:
        self.expect("<", "and a type")
        argument = self.type()
        self.expect(">", "after the type")
        return argument

    def class_name(self, wanted: str = "the name of a class") -> Class:
        cls = self.database.classes.get(self.name(wanted))
        if cls is None:
            raise self.unknown("class", self.at - 1, list(self.database.classes))
        return cls

    def value(self, expected: Type | None = None, as_name: bool = False) -> Term:
        """Parse one value.

        `as_name` is for a record's name and the right of a paste, where an unknown word stands for itself.
        """
        start = self.at
        self.descend()
        value = self._primary(expected, as_name)
        while (suffix := self.tokens[self.at]) in _SUFFIXES:
            if suffix == "#":
                value = self._paste(value, expected)
            elif suffix == ".":
                value = self._field(value)
            elif suffix == "[":
                value = self._slice(value, start)
            elif as_name:
                break
            else:
                value = self._bits_of(value)
        self.ascend()
        return value

    def _primary(self, expected: Type | None, as_name: bool) -> Term:
        token = self.tokens[self.at]
        if is_name(token):
            return self._named(token, as_name)
        if token[0] == '"':
            start = self.at
            while self.tokens[self.at][0] == '"':
                self.at += 1
            return String(joined([string_value(part) for part in self.tokens[start : self.at]], ""))
        if token[0] == "!":
            return parse_operator(self, expected)
        if token == "[":
            return self._list(expected)
        if token == "(":
            return self._dag()
        if token == "{":
            return self._bits()
        if is_integer(token):
            return Int(self.integer())
        if token[0] == "[":
            literal: Term = String(string_value(token), is_code=True)
        elif is_binary(token):
            if int(token, 2) >> INT_BITS:
                raise self.error(f"this number does not fit in {INT_BITS} bits")
            _check_width(len(token) - 2)
            literal = Bits([BITS[digit == "1"] for digit in token[:1:-1]])
        elif token in _CONSTANTS:
            literal = _CONSTANTS[token]
        else:
            raise self.unexpected("a value")
        self.at += 1
        return literal

    def _named(self, name: str, as_name: bool) -> Term:
        start = self.at
        following = self.tokens[start + 1]
        if following == "<":
            cls = self.class_name()
            labels, arguments = self.arguments(cls.template, start)
            return instance(cls, labels, arguments, self.place(start), self.resolver)
        self.at += 1
        if following == "=":
            return String(name)
        value = self.scope.find(name) or (String(name) if as_name else self.find_global(name))
        if value is not None:
            return value
        record = self.resolver.record
        if record is not None and not isinstance(record, Class) and not self.in_multiclass and record.name == name:
            return NameLookup(CAST, [String(name)], record.type)
        if name in self.database.classes:
            raise self.error(f"'{name}' is a class, not a value", start, f"write {name}<> to make a record of it")
        raise self.unknown("name", start, [*self.scope.names(), *self.database.defs, *self.globals])

    def find_global(self, name: str) -> Term | None:
        record = self.database.defs.get(name)
        return self.globals.get(name) if record is None else record.reference

    def arguments(self, template: Template, start: int) -> tuple[Labels, list[Term]]:
        """The optional `<...>` after the name of a class or multiclass, which is at `start`."""
        parameters = template.ordered
        labels: list[int | str] = []
        values: list[Term] = []
        given: dict[str, int] = {}
        if self.accept("<") and not self.accept(">"):
            while True:
                if len(labels) >= len(parameters):
                    raise self.error(f"'{template.name}' has no use for this argument: it takes {len(parameters)}")
                at = self.at
                by_name = bool(labels) and isinstance(labels[-1], str)
                parameter = parameters[len(labels)]
                value = self.value(None if by_name else parameter.variable.type)
                if self.accept("="):
                    if not isinstance(value, String) or value.text not in template.parameters:
                        raise self.unknown("template argument", at, list(template.parameters))
                    parameter = template.parameters[value.text]
                    value_at = self.at
                    value = self.value(parameter.variable.type)
                    if value is UNSET:
                        raise self.error("a named argument cannot be ?", value_at)
                    labels.append(parameter.variable.name)
                elif by_name:
                    raise self.error("a positional argument follows a named one", at)
                else:
                    labels.append(len(labels))
                fitted = cast(value, parameter.variable.type)
                if fitted is None:
                    wanted = f"{parameter.variable.type} argument '{parameter.variable.name}'"
                    raise self.error(f"{wanted} cannot take {described(value)}", at)
                values.append(fitted)
                given[parameter.variable.name] = given.get(parameter.variable.name, 0) + 1
                if self.accept(">"):
                    break
                self.expect(",", "or '>' after a template argument")
        for parameter in parameters:
            count = given.get(parameter.variable.name, 0)
            if count > 1:
                raise self.error(f"argument '{parameter.variable.name}' is given twice", start)
            if not count and not parameter.default.is_complete():
                raise self.error(f"argument '{parameter.variable.name}' needs a value", start)
        return tuple(labels), values

    def _values(self, expected: Type | None, closing: str) -> list[Term]:
        self.at += 1
        values = []
        if self.peek() != closing:
            values.append(self.value(expected))
            while self.accept(",") and not (closing == "]" and self.peek() == "]"):
                values.append(self.value(expected))
        self.expect(closing, "or ','")
        return values

    def _list(self, expected: Type | None) -> Term:
        if expected is not None and not isinstance(expected, ListType):
            raise self.error(f"a list stands where {expected} is needed", self.at + 1)
        wanted = expected and expected.element
        items = self._values(wanted, "]")
        stated = self.type_argument() if self.peek() == "<" else None
        element = self.common_type_of(items, "the elements of this list")
        if stated is not None and element is not None and not element.converts_to(stated):
            raise self.error(f"the elements of this list are of type {element}, not {stated}")
        element = stated or element or wanted
        if element is None:
            raise self.error("the type of this list is unknown", hint="state it, as in []<int>")
        if wanted is not None and not element.converts_to(wanted):
            raise self.error(f"expected a {expected}, but the elements are of type {element}")
        return List(items, element)

    def common_type_of(self, values: list[Term], what: str) -> Type | None:
        """The type that all the values can take. None if all are `?`."""
        shared = None
        for value in values:
            if value is not UNSET:
                merged = value.type if shared is None else common_type(shared, value.type)
                if merged is None:
                    raise self.error(f"{what} mix {shared} with {value.type}, and no type covers both")
                shared = merged
        return shared

    def _bits(self) -> Term:
        start = self.at
        bits: list[Term] = []
        for value in self._values(None, "}"):
            if isinstance(value.type, BitsType) and isinstance(value, (Bits, Variable)):
                bits += [value.bit(index) for index in reversed(range(value.type.width))]
            else:
                bit = cast(value, BIT)
                if bit is None:
                    raise self.error(f"{described(value)} is not a bit", start)
                bits.append(bit)
            _check_width(len(bits))
        return Bits(bits[::-1])

    def _dag(self) -> Term:
        self.at += 1
        if not is_name(self.peek()) and self.peek() not in _DAG_OPERATOR_STARTS:
            raise self.unexpected("the operator of a dag")
        operator = self.value()
        name = self._label() if self.accept(":") else None
        arguments: list[Term] = []
        names: list[str | None] = []
        more = self.peek() != ")"
        while more:
            bare = self.peek()[0] == "$"
            arguments.append(UNSET if bare else self.value())
            names.append(self._label() if bare or self.accept(":") else None)
            more = self.accept(",")
        self.expect(")", "or ',' in this dag")
        return DagTerm(operator, name, arguments, names)

    def _label(self) -> str:
        if self.peek()[0] != "$":
            raise self.unexpected("a $name")
        self.at += 1
        return self.tokens[self.at - 1][1:]

    def _paste(self, left: Term, expected: Type | None) -> Term:
        start = self.at
        self.at += 1
        is_trailing = self.peek() in BODY_STARTS
        if isinstance(left.type, ListType):
            if is_trailing:
                return left
            return lists.LISTCONCAT.apply([left, self.value(expected)], left.type, self.resolver)
        left = self._pasted(left, start)
        right = EMPTY_STRING if is_trailing else self._pasted(self.value(None, as_name=True), start)
        return strings.STRCONCAT.apply([left, right], STRING, self.resolver)

    def _pasted(self, value: Term, at: int) -> Term:
        if value is UNSET:
            raise self.error("cannot paste ?", at)
        return value if value.type is STRING else CAST.apply([value], STRING, self.resolver)

    def _field(self, record: Term) -> Term:
        self.at += 1
        name = self.name("the name of a field")
        declared = field_type(record, name)
        if declared is not None:
            return field_of(record, name, declared, self.resolver)
        if not isinstance(record.type, RecordType):
            raise self.error(f"{described(record)} is not a record, so it has no field '{name}'", self.at - 1)
        owners = [record.definition] if isinstance(record, Def) else record.type.classes
        raise self.unknown("field", self.at - 1, [field for owner in owners for field in owner.fields])

    def _slice(self, items: Term, start: int) -> Term:
        if not isinstance(items.type, ListType):
            raise self.error(f"{described(items)} is not a list, so it cannot be indexed", start)
        self.at += 1
        pieces = [self._slice_piece()]
        is_single = pieces[0].type is INT
        while self.accept(","):
            is_single = False
            if self.peek() == "]":
                break
            pieces.append(self._slice_piece())
        if is_single:
            result = lists.ELEMENT.apply([items, pieces[0]], items.type.element, self.resolver)
        else:
            result = lists.SLICE.apply([items, self._indices(pieces)], items.type, self.resolver)
        self.expect("]", "after the indices")
        return result

    def _indices(self, pieces: list[Term]) -> Term:
        groups: list[Term] = []
        singles: list[Term] = []
        for piece in (*pieces, None):
            if piece is not None and piece.type is INT:
                singles.append(piece)
                continue
            groups += [List(singles, INT)] if singles else []
            groups += [piece] if piece else []
            singles = []
        indices = groups[0]
        for group in groups[1:]:
            indices = lists.LISTCONCAT.apply([indices, group], INT.list, self.resolver)
        return indices

    def _slice_piece(self) -> Term:
        start = self.at
        first = self.value()
        last = self._range_end()
        if last is None and first.type in (INT, INT.list):
            return first
        if last is None or first.type is not INT or last.type is not INT:
            raise self.error("an index must be an int, a range of them, or a list<int>", start)
        return lists.SPAN.apply([first, last], INT.list, self.resolver)

    def _range_end(self) -> Term | None:
        if self.accept("...") or self.accept("-"):
            return self.value()
        if not is_integer(self.peek()):
            return None
        # The lexer reads 1-5 as 1 and -5.
        last = -self.integer()
        if last < 0:
            raise self.error("a bound of this range is below 0", self.at - 1)
        return Int(last)

    def range_piece(self, first: Term) -> range:
        """A constant, or a range of constants, of which the first is already parsed."""
        start = self._range_bound(first)
        last = self._range_end()
        numbers = lists.closed_range(start, start if last is None else self._range_bound(last))
        self.database.spend(len(numbers))
        return numbers

    def _range_bound(self, bound: Term) -> int:
        if not isinstance(bound, Int) or bound.type is not INT:
            raise self.error(f"a range needs constant integers, not {described(bound)}")
        if bound.number < 0:
            raise self.error("a bound of this range is below 0")
        return bound.number

    def ranges(self, closing: str) -> list[int]:
        """The numbers in a list of ranges, parsed from its opening bracket to its closing one."""
        self.at += 1
        numbers = list(self.range_piece(self.value()))
        while self.accept(","):
            numbers += self.range_piece(self.value())
            check_elements(len(numbers))
        self.expect(closing, "after the ranges")
        return numbers

    def _bits_of(self, value: Term) -> Term:
        start = self.at
        indices = self.ranges("}")
        _check_width(len(indices))
        is_number = isinstance(value, Int) and value.type is INT
        width = value.type.width if isinstance(value.type, BitsType) else INT_BITS if is_number else 0
        if max(indices) >= width:
            raise self.error(f"{brief(value)} has no bit {max(indices)}", start)
        return Bits([value.bit(index) for index in reversed(indices)])


def _check_width(width: int) -> None:
    if width > MAX_BITS:
        raise OverLimitError("the number of bits", MAX_BITS)
