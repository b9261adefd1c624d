"""The elements of an op's assembly format."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from odsbuild.native.format_grammar import CppString, Literal, Whitespace
from odsbuild.native.ops.model import Attribute, Named, Property, Value


@dataclass(frozen=True, eq=False)
class Variable:
    target: Named
    qualified: bool = False


@dataclass(frozen=True, eq=False)
class Every:
    """The directives `operands`, `results`, `regions` and `successors`."""

    kind: str  # in the singular


@dataclass(frozen=True, eq=False)
class AttrDict:
    with_keyword: bool


@dataclass(frozen=True, eq=False)
class PropDict:
    pass


@dataclass(frozen=True, eq=False)
class TypeOf:
    target: Value | Every
    qualified: bool = False


@dataclass(frozen=True, eq=False)
class FunctionalType:
    inputs: Value | Every
    results: Value | Every


@dataclass(frozen=True, eq=False)
class Ref:
    inner: Element


@dataclass(frozen=True, eq=False)
class Custom:
    name: str
    arguments: tuple[Element, ...]


@dataclass(frozen=True, eq=False)
class Group:
    """`(then)?` or `(then):(otherwise)?`. The branch with the anchor is printed when the anchor is present."""

    then: tuple[Element, ...]
    otherwise: tuple[Element, ...]
    anchor: Element

    @property
    def flag(self) -> Variable | None:
        """An anchor that is only a flag. Unless it leads its branch, the branch says all, and it is left unwritten."""
        return self.anchor if isinstance(self.anchor, Variable) and is_unit(self.anchor) else None


@dataclass(frozen=True, eq=False)
class Clause:
    keyword: Literal
    elements: tuple[Element, ...]

    @property
    def variables(self) -> Iterator[Named]:
        """The clause is printed if any of these is present."""
        for element in walk(self.elements):
            if isinstance(element, Variable):
                yield element.target
            elif isinstance(element, FunctionalType):
                yield from (side for side in (element.inputs, element.results) if isinstance(side, Value))

    @property
    def implied_unit(self) -> Variable | None:
        match self.elements:
            case (Variable() as only,) if is_unit(only):
                return only
        return None


@dataclass(frozen=True, eq=False)
class OIList:
    clauses: tuple[Clause, ...]


Element: TypeAlias = (
    Literal
    | Whitespace
    | CppString
    | Variable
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
    """A format, and what it binds."""

    elements: tuple[Element, ...] = ()
    bound: list[Named] = field(default_factory=list)  # in the order of the format
    typed: set[Value] = field(default_factory=set)  # the values whose type it names one by one
    every: set[str] = field(default_factory=set)  # the kinds that it binds all at once
    every_type: set[str] = field(default_factory=set)  # the kinds whose types it binds all at once
    has_attr_dict: bool = False
    has_prop_dict: bool = False


def is_unit(variable: Variable) -> bool:
    return isinstance(variable.target, Attribute | Property) and variable.target.is_unit


def first_parsed(elements: Iterable[Element]) -> Element | None:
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
