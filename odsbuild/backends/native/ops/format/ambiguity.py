"""Formats whose printed form could be read in two ways."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from odsbuild.backends.native.format_lexer import FormatError
from odsbuild.backends.native.ops.format.elements import (
    AttrDict,
    Element,
    Format,
    Group,
    Literal,
    OIList,
    Variable,
    Whitespace,
)
from odsbuild.backends.native.ops.model import Attribute, Property, Region, Successor, Value


def check_ambiguity(format: Format) -> None:
    for element, following in _adjacent(format.elements, lambda: iter(())):
        match element, following:
            case Variable(Attribute() as attribute), Literal(":") if _may_print_type(attribute):
                raise FormatError(
                    f"format ambiguity caused by `:` literal found after attribute `{attribute.name}` "
                    "which does not have a buildable type",
                    0,
                )
            case AttrDict(with_keyword=False), Variable(Region() as region):
                raise FormatError(
                    f"format ambiguity caused by `attr-dict` directive followed by region `{region.name}`; "
                    "try using `attr-dict-with-keyword` instead",
                    0,
                )


def _may_print_type(attribute: Attribute) -> bool:
    """Whether the attribute's own syntax may go on with `: type`."""
    return not attribute.type_builder and attribute.storage_type == "::mlir::Attribute"


def _adjacent(elements: Sequence[Element], after: Callable[[], Iterator[Element]]) -> Iterator[tuple[Element, Element]]:
    """Each element with each one that may be printed right after it. `after` gives what may follow them all."""
    for index, element in enumerate(elements):

        def following(rest: Sequence[Element] = elements[index + 1 :]) -> Iterator[Element]:
            return _leading(rest, after)

        if isinstance(element, Group):
            yield from _adjacent(element.then, following)
            yield from _adjacent(element.otherwise, following)
        elif isinstance(element, Variable | AttrDict):
            yield from ((element, each) for each in following())


def _leading(elements: Sequence[Element], after: Callable[[], Iterator[Element]]) -> Iterator[Element]:
    """The elements that may be the first of these to print something."""
    for element in elements:
        if isinstance(element, Group):
            yield from _leading(element.then, lambda: iter(()))
            yield from _leading(element.otherwise, lambda: iter(()))
            if element.otherwise:
                return
            continue
        yield element
        if not _may_print_nothing(element):
            return
    yield from after()


def _may_print_nothing(element: Element) -> bool:
    match element:
        case Variable(Attribute() as attribute):
            return not attribute.required
        case Variable(Property() as prop):
            return bool(prop.default and prop.optional_parser)
        case Variable(Value() as value):
            return value.variable_length
        case Variable(Successor() as successor):
            return successor.variadic
    return isinstance(element, Whitespace | AttrDict)


def check_oilists(format: Format) -> None:
    """A keyword that an oilist would take must not also start whatever comes next."""
    keywords: list[str] = []
    for element in format.elements:
        if isinstance(element, OIList):
            own = [clause.keyword.text for clause in element.clauses]
            if shared := next((keyword for keyword in own if keyword in keywords), None):
                raise FormatError(f"format ambiguity because {shared} is used in two adjacent oilist elements.", 0)
            keywords += own
        elif isinstance(element, Literal) and element.text in keywords:
            reason = f"{element.text} is used both in oilist element and the adjacent literal."
            raise FormatError(f"format ambiguity because {reason}", 0)
        else:
            keywords.clear()
