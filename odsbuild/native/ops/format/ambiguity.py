"""The checks that refuse a format whose printed form could be read in two ways."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from odsbuild.native.format_grammar import Literal, Whitespace
from odsbuild.native.format_lexer import FormatError
from odsbuild.native.ops.format.elements import AttrDict, Element, Format, Group, OIList, OpVariable
from odsbuild.native.ops.model import Attribute, Property, Region, Successor, ValueGroup


def check_ambiguity(format: Format) -> None:
    """Refuse a format in which one element's parser could take the start of the next element."""
    for element, following in _adjacent(format.elements, lambda: iter(())):
        match element, following:
            case OpVariable(Attribute() as attribute), Literal(":") if _may_print_type(attribute):
                raise FormatError(
                    f"a `:` can come right after ${attribute.name}, whose parser would take it for the start of a type",
                    0,
                    f"separate them with a keyword, or give ${attribute.name} a constraint that fixes its type",
                )
            case AttrDict(with_keyword=False), OpVariable(Region() as region):
                raise FormatError(
                    f"${region.name} can come right after attr-dict, and a parser cannot tell whose '{{' it sees",
                    0,
                    "write attr-dict-with-keyword, or put the region first",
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
        elif isinstance(element, OpVariable | AttrDict):
            yield from ((element, each) for each in following())


def _leading(elements: Sequence[Element], after: Callable[[], Iterator[Element]]) -> Iterator[Element]:
    """The elements that may be the first of these to print something."""
    for element in elements:
        if isinstance(element, Group):
            # The first element of a group decides whether the group is there, so the parser never passes over it.
            yield element.then[0]
            yield from _leading(element.otherwise, lambda: iter(()))
            continue
        yield element
        if not _may_print_nothing(element):
            return
    yield from after()


def _may_print_nothing(element: Element) -> bool:
    match element:
        case OpVariable(Attribute() as attribute):
            return not attribute.required
        case OpVariable(Property() as prop):
            return bool(prop.default and prop.optional_parser)
        case OpVariable(ValueGroup() as value):
            return value.variable_length
        case OpVariable(Successor(variadic=variadic) | Region(variadic=variadic)):
            return variadic
    return isinstance(element, Whitespace | AttrDict)


def check_oilists(format: Format) -> None:
    """Refuse a format in which a keyword of an oilist also starts whatever comes next."""
    keywords: list[str] = []
    for element in format.elements:
        if isinstance(element, OIList):
            own = [clause.keyword.text for clause in element.clauses]
            if shared := next((keyword for keyword in own if keyword in keywords), None):
                message = (
                    f"`{shared}` starts a clause in each of two neighbouring oilists, and the first would take both"
                )
                raise FormatError(message, 0, "rename one of the clauses, or put a keyword between the oilists")
            keywords += own
        elif isinstance(element, Literal) and element.text in keywords:
            message = f"the `{element.text}` after the oilist would be read as the start of one of its clauses"
            raise FormatError(message, 0, "change that keyword, or rename the clause")
        else:
            keywords.clear()
