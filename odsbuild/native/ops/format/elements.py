"""The elements of an op's assembly format."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from odsbuild.native.format_grammar import CppString, Literal, Whitespace
from odsbuild.native.ops.model import Attribute, Named, Property, ValueGroup


@dataclass(frozen=True, eq=False)
class OpVariable:
    """`$name`: an operand, attribute, property, region or successor. Inside `type(...)` it may be a result."""

    target: Named
    qualified: bool = False


@dataclass(frozen=True, eq=False)
class Every:
    """One of the directives `operands`, `results`, `regions` and `successors`, which stand for all of their kind."""

    kind: str  # in the singular


@dataclass(frozen=True, eq=False)
class AttrDict:
    """`attr-dict` or `attr-dict-with-keyword`: the attributes that the format does not name."""

    with_keyword: bool


@dataclass(frozen=True, eq=False)
class PropDict:
    """`prop-dict`: the properties that the format does not name."""


@dataclass(frozen=True, eq=False)
class TypeOf:
    """`type(...)`: the types of one operand or result, or of all."""

    target: ValueGroup | Every
    qualified: bool = False


@dataclass(frozen=True, eq=False)
class FunctionalType:
    """`functional-type(inputs, results)`: two lists of types, written as `(inputs) -> results`."""

    inputs: ValueGroup | Every
    results: ValueGroup | Every


@dataclass(frozen=True, eq=False)
class Ref:
    """`ref(...)`: something that was parsed earlier, handed to a custom directive."""

    inner: Element


@dataclass(frozen=True, eq=False)
class Custom:
    """`custom<Name>(arguments)`: a call of the hand-written `parseName` and `printName`."""

    name: str
    arguments: tuple[Element, ...]


@dataclass(frozen=True, eq=False)
class Group:
    """An optional group, `(then)?` or `(then):(otherwise)?`.

    The anchor's branch is printed if the anchor is present.
    """

    then: tuple[Element, ...]
    otherwise: tuple[Element, ...]
    anchor: Element

    @property
    def flag(self) -> OpVariable | None:
        """The anchor, if it is a unit attribute or property.

        Unless it leads its branch it is not printed, since the branch shows that it is set.
        """
        return self.anchor if isinstance(self.anchor, OpVariable) and is_unit(self.anchor) else None


@dataclass(frozen=True, eq=False)
class Clause:
    """One alternative of an oilist: a keyword, and the elements that follow it."""

    keyword: Literal
    elements: tuple[Element, ...]

    @property
    def variables(self) -> Iterator[Named]:
        """What the clause binds. It is printed if any of these is present."""
        for element in walk(self.elements):
            if isinstance(element, OpVariable):
                yield element.target
            elif isinstance(element, FunctionalType):
                yield from (side for side in (element.inputs, element.results) if isinstance(side, ValueGroup))

    @property
    def implied_unit(self) -> OpVariable | None:
        """The unit attribute or property that is all the clause holds. The keyword alone sets it."""
        match self.elements:
            case (OpVariable() as only,) if is_unit(only):
                return only
        return None


@dataclass(frozen=True, eq=False)
class OIList:
    """`oilist(...)`: an order-independent list of clauses, each of which may be left out."""

    clauses: tuple[Clause, ...]


Element: TypeAlias = (
    Literal
    | Whitespace
    | CppString
    | OpVariable
    | Every
    | AttrDict
    | PropDict
    | TypeOf
    | FunctionalType
    | Ref
    | Custom
    | Group
    | OIList
)


@dataclass
class Format:
    """An op's parsed assembly format: its elements, and what they bind."""

    elements: tuple[Element, ...] = ()
    bound: list[Named] = field(default_factory=list)  # in the order of the format
    typed: set[ValueGroup] = field(default_factory=set)  # the values whose type it names one by one
    every: set[str] = field(default_factory=set)  # the kinds that it binds all at once
    every_type: set[str] = field(default_factory=set)  # the kinds whose types it binds all at once
    has_attr_dict: bool = False
    has_prop_dict: bool = False


def is_unit(variable: OpVariable) -> bool:
    return isinstance(variable.target, Attribute | Property) and variable.target.is_unit


def first_parsed(elements: Iterable[Element]) -> Element | None:
    """The first element that is not whitespace, if there is one."""
    return next((element for element in elements if not isinstance(element, Whitespace)), None)


def walk(elements: Iterable[Element]) -> Iterator[Element]:
    """The elements and all those nested in them, apart from what a `ref` refers to."""
    for element in elements:
        yield element
        match element:
            case Custom(_, arguments):
                yield from walk(arguments)
            case Group(then, otherwise):
                yield from walk((*then, *otherwise))
            case OIList(clauses):
                yield from walk(inner for clause in clauses for inner in clause.elements)
