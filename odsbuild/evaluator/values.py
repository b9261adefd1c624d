"""TableGen's values, and the base of its expressions.

Values never change, so records share them. A value is *concrete* when nothing in it is left to compute; resolving
never enters one. Text is Latin-1, one character per byte, as it comes from the lexer.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from odsbuild.evaluator.limits import MAX_ELEMENTS, MAX_NESTING, OverLimitError, check_elements, check_length
from odsbuild.evaluator.types import BIT, DAG, INT, STRING, UNTYPED, BitsType, ListType, Type, bits_type

if TYPE_CHECKING:
    from collections.abc import Hashable, Sequence

    from odsbuild.evaluator.definition import Definition
    from odsbuild.evaluator.resolvers import Resolver

INT_BITS = 64
NO_VARIABLES: frozenset[str] = frozenset()


def decode(text: str) -> str:
    return text if text.isascii() else text.encode("latin-1").decode("utf-8", "surrogateescape")


def encode(text: str) -> str:
    return text if text.isascii() else text.encode("utf-8", "surrogateescape").decode("latin-1")


def wrap(number: int) -> int:
    """The number, wrapped around to a signed 64-bit integer."""
    return ((number + (1 << INT_BITS - 1)) & ((1 << INT_BITS) - 1)) - (1 << INT_BITS - 1)


def joined(parts: list[str], separator: str = ", ") -> str:
    check_length(sum(map(len, parts)) + len(separator) * (len(parts) - 1))
    return separator.join(parts)


class Term:
    """An immutable TableGen value, or an expression that will give one. `records.Value` is its form in plain Python."""

    __slots__ = ()
    type: Type = UNTYPED
    concrete = True
    free = NO_VARIABLES  # the variables that it waits for
    size = 1
    depth = 1

    def show(self) -> str:
        """The value as TableGen prints it."""
        raise NotImplementedError

    def key(self) -> Hashable:
        """A hashable form that is equal for equal values."""
        return self.show()

    def resolve(self, resolver: Resolver) -> Term:
        """The value with the resolver's variables put in, and folded as far as it can be.

        The same object if unchanged.
        """
        return self

    def convert(self, target: Type) -> Term | None:
        """The value as one of another type, if that can be done now."""
        if self.type.is_a(target):
            return self
        return Bits([self]) if self.type is BIT and target is bits_type(1) else None

    def as_int(self) -> int | None:
        return None

    def bit(self, index: int) -> Term:
        return self if self.type is BIT else BitOf(self, index)

    def is_complete(self) -> bool:
        """Whether it can serve as the default of a template argument."""
        return True


class Unset(Term):
    """The value `?`."""

    __slots__ = ()

    def show(self) -> str:
        return "?"

    def key(self) -> Hashable:
        return None

    def convert(self, target: Type) -> Term:
        return self

    def bit(self, index: int) -> Term:
        return self

    def is_complete(self) -> bool:
        return False


class Int(Term):
    """An integer."""

    __slots__ = ("number",)
    type = INT

    def __init__(self, number: int) -> None:
        self.number = number

    def show(self) -> str:
        return str(self.number)

    def key(self) -> Hashable:
        return self.number

    def convert(self, target: Type) -> Term | None:
        number = self.number
        if target is INT:
            return self if self.type is INT else Int(number)
        if target is BIT:
            return BITS[number] if number in (0, 1) else None
        if not isinstance(target, BitsType) or (self.type is BIT and target.width != 1):
            return None
        width = target.width
        if width >= INT_BITS or number >> width == 0 or (width and number >> width - 1 == -1):
            return Bits([self.bit(index) for index in range(width)])
        return None

    def as_int(self) -> int:
        return self.number

    def bit(self, index: int) -> Term:
        return BITS[self.number >> index & 1 if index < INT_BITS else 0]


class Bit(Int):
    """A single bit, 0 or 1."""

    __slots__ = ()
    type = BIT

    def key(self) -> Hashable:
        return self

    def bit(self, index: int) -> Term:
        return self


class String(Term):
    """A string or a block of code. Its text holds one character for each byte."""

    __slots__ = ("is_code", "text")
    type = STRING

    def __init__(self, text: str, is_code: bool = False) -> None:
        self.text = text
        self.is_code = is_code

    def show(self) -> str:
        return f"[{{{self.text}}}]" if self.is_code else f'"{self.text}"'

    def key(self) -> Hashable:
        return (self.text,) if self.is_code else self.text


class Def(Term):
    """A reference to a record."""

    __slots__ = ("definition", "type")

    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        self.type = definition.type

    def show(self) -> str:
        return self.definition.name

    def key(self) -> Hashable:
        return self.definition


class Compound(Term):
    """A value that is made of others."""

    __slots__ = ("concrete", "depth", "free", "size", "type")

    def _measure(self, parts: Sequence[Term]) -> None:
        concrete, free, size, depth = True, NO_VARIABLES, 1, 0
        for part in parts:
            size += part.size
            if part.depth > depth:
                depth = part.depth
            if not part.concrete:
                concrete = False
                free = free | part.free if free else part.free
        if size > MAX_ELEMENTS:
            check_elements(size - 1)
        if depth >= MAX_NESTING:
            raise OverLimitError("the nesting of a value", MAX_NESTING)
        self.concrete = concrete
        self.free = free
        self.size = size
        self.depth = depth + 1


def resolve_all(parts: list[Term], resolver: Resolver) -> list[Term]:
    """The parts, each resolved. It is the same list if nothing changed."""
    resolved = [part if part.concrete else part.resolve(resolver) for part in parts]
    return parts if resolved == parts else resolved


def show_all(parts: Sequence[Term]) -> str:
    shown = []
    length = 0
    for part in parts:
        shown.append(part.show())
        length += len(shown[-1])
        check_length(length)
    return ", ".join(shown)


class List(Compound):
    """A list whose elements have one type."""

    __slots__ = ("element", "items")

    def __init__(self, items: list[Term], element: Type) -> None:
        self.items = items
        self.element = element
        self.type = element.list
        self._measure(items)

    def show(self) -> str:
        return f"[{show_all(self.items)}]"

    def key(self) -> Hashable:
        return (self.type, *[item.key() for item in self.items])

    def resolve(self, resolver: Resolver) -> Term:
        items = resolve_all(self.items, resolver)
        return self if items is self.items else List(items, self.element)

    def convert(self, target: Type) -> Term | None:
        if target is self.type:
            return self
        if not isinstance(target, ListType):
            return None
        items = []
        for item in self.items:
            converted = item.convert(target.element)
            if converted is None:
                return None
            items.append(converted)
        return self if items == self.items else List(items, target.element)

    def is_complete(self) -> bool:
        return are_complete(self.items)


def are_complete(parts: Sequence[Term]) -> bool:
    return False not in [part.is_complete() for part in parts]


class Bits(Compound):
    """A value of type `bits<n>`. The lowest bit comes first."""

    __slots__ = ("_number", "items")

    def __init__(self, items: list[Term]) -> None:
        self.items = items
        self.type = bits_type(len(items))
        # Bits of one whole resolve it once, so it counts once.
        self._measure(list({item.whole if isinstance(item, BitOf) else item for item in items}))
        self.size += len(items)
        self.concrete = all(item.concrete for item in items)
        self._number: int | None = None

    def show(self) -> str:
        return f"{{ {show_all(self.items[::-1])} }}"

    def key(self) -> Hashable:
        return (self.type, *[item.key() for item in self.items])

    def resolve(self, resolver: Resolver) -> Term:
        wholes: dict[Term, Term] = {}
        items = []
        for item in self.items:
            if item.concrete:
                resolved = item
            elif isinstance(item, BitOf):
                if item.whole not in wholes:
                    wholes[item.whole] = item.whole.resolve(resolver)
                whole = wholes[item.whole]
                resolved = item if whole is item.whole else whole.bit(item.index)
            else:
                resolved = item.resolve(resolver).bit(0)
            items.append(item if resolved is UNSET and resolver.keeps_unset_bits else resolved)
        return self if items == self.items else Bits(items)

    def convert(self, target: Type) -> Term | None:
        if target is BIT:
            return self.items[0] if len(self.items) == 1 else None
        if target is INT:
            number = self.as_int()
            return None if number is None else Int(number)
        return self if target is self.type else None

    def as_int(self) -> int | None:
        if self._number is None and self.concrete:
            number = 0
            for index, item in enumerate(self.items):
                if not isinstance(item, Bit):
                    return None
                number |= item.number << index % INT_BITS
            self._number = wrap(number)
        return self._number

    def bit(self, index: int) -> Term:
        return self.items[index] if index < len(self.items) else UNSET

    def is_complete(self) -> bool:
        return are_complete(self.items)


class BitOf(Compound):
    """One bit of a value that is not known yet."""

    __slots__ = ("index", "whole")

    def __init__(self, whole: Term, index: int) -> None:
        self.whole = whole
        self.index = index
        self.type = BIT
        self._measure((whole,))
        self.concrete = False

    def show(self) -> str:
        return f"{self.whole.show()}{{{self.index}}}"

    def resolve(self, resolver: Resolver) -> Term:
        whole = self.whole.resolve(resolver)
        return self if whole is self.whole else whole.bit(self.index)


class DagTerm(Compound):
    """A dag, `(operator:$name argument:$name, ...)`. `records.Dag` is its form in plain Python."""

    __slots__ = ("arguments", "name", "names", "operator")

    def __init__(self, operator: Term, name: str | None, arguments: list[Term], names: list[str | None]) -> None:
        self.operator = operator
        self.name = name
        self.arguments = arguments
        self.names = names
        self.type = DAG
        self._measure((operator, *arguments))

    def show(self) -> str:
        head = self.operator.show() + _label(self.name)
        arguments = []
        length = 0
        for argument, name in zip(self.arguments, self.names, strict=True):
            arguments.append(argument.show() + _label(name))
            length += len(arguments[-1])
            check_length(length)
        return f"({head} {', '.join(arguments)})" if arguments else f"({head})"

    def key(self) -> Hashable:
        return (DAG, self.operator.key(), self.name, *self.names, *[argument.key() for argument in self.arguments])

    def resolve(self, resolver: Resolver) -> Term:
        arguments = resolve_all(self.arguments, resolver)
        operator = self.operator.resolve(resolver)
        if arguments is self.arguments and operator is self.operator:
            return self
        return DagTerm(operator, self.name, arguments, self.names)


def _label(name: str | None) -> str:
    return "" if name is None else f":${name}"


class Variable(Term):
    """A use of a field, a loop variable, or a template argument, which is named `Class:argument`."""

    __slots__ = ("free", "name", "type")
    concrete = False

    def __init__(self, name: str, declared: Type) -> None:
        self.name = name
        self.type = declared
        self.free = frozenset((name,))

    def show(self) -> str:
        return self.name

    def resolve(self, resolver: Resolver) -> Term:
        return resolver.lookup(self.name) or self


class AnonymousName(Variable):
    """The name of an anonymous record.

    It stays unresolved until the record is complete, since a record that a loop makes twice needs a second name.
    """

    __slots__ = ("text",)

    def __init__(self, number: int) -> None:
        self.text = f"anonymous_{number}"
        super().__init__(f"<{self.text}>", STRING)

    def show(self) -> str:
        return self.text

    def resolve(self, resolver: Resolver) -> Term:
        return resolver.lookup(self.name) or (String(self.text) if resolver.final else self)


UNSET = Unset()
BITS = (Bit(0), Bit(1))
EMPTY_STRING = String("")
