"""A generated header as it is written, with all its sections, and the names that make C++ need each declaration."""

from __future__ import annotations

from odsbuild.cxx.text.words import words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    NamesIn = Callable[["HeaderDeclaration"], set[str]]

# How the names of the enums in `HeaderSection.stand_ins` start.
STAND_IN = "odsbuild_unused_enum"


class HeaderDeclaration:
    """One C++ declaration at namespace scope."""

    __slots__ = ("subject", "namespace", "text", "triggers", "head", "first_line", "last_line")  # noqa: RUF023 (a row)

    def __init__(
        self, subject: str, namespace: str, text: str, triggers: list[str], head: str, first_line: int, last_line: int
    ) -> None:
        # The op, type, enum or pass that it is part of, with its namespace.
        self.subject = subject
        self.namespace = namespace
        self.text = text
        # Using any of these names keeps it. With none, it is always kept.
        self.triggers = triggers
        # The words before the body. If one is a macro, it may not be what it seems.
        self.head = head
        self.first_line = first_line
        self.last_line = last_line


class HeaderSection:
    """The text under one `#ifdef`, or between two."""

    def __init__(self, guards: list[str]) -> None:
        # The section is active if any of these macros is defined. With none, it always is.
        self.guards = guards
        self.defines: list[str] = []
        self.undefines: list[str] = []
        self.errors: list[str] = []
        self.namespaces: list[str] = []
        self.declarations: list[HeaderDeclaration] = []
        # Declarations that act in name look-up as the section's operators do, whichever of them are kept.
        self.stand_ins = ""


class ParsedHeader:
    """A generated header, as its sections in order."""

    def __init__(self, sections: list[HeaderSection], vocabulary: str, own_overloads: list[str]) -> None:
        self.sections = sections
        # All the words of its code, separated by spaces.
        self.vocabulary = vocabulary
        # Overloaded names that its declarations only use to call an overload of their own subject.
        self.own_overloads = own_overloads

    def active_sections(self, guards: list[str]) -> list[HeaderSection]:
        """Those that are compiled if these GET_ and GEN_ macros are defined."""
        defined = set(guards)
        active = []
        for section in self.sections:
            if not section.guards or not defined.isdisjoint(section.guards):
                defined.update(section.defines)
                active.append(section)
        return active

    def to_json(self) -> dict[str, Any]:
        sections = [
            [
                *(each.guards, each.defines, each.undefines, each.errors, each.namespaces, each.stand_ins),
                [[getattr(row, field) for field in HeaderDeclaration.__slots__] for row in each.declarations],
            ]
            for each in self.sections
        ]
        return {"sections": sections, "vocabulary": self.vocabulary, "own_overloads": self.own_overloads}

    @staticmethod
    def from_json(document: dict[str, Any]) -> ParsedHeader:
        sections = []
        for guards, *fields, rows in document["sections"]:
            sections.append(each := HeaderSection(guards))
            each.defines, each.undefines, each.errors, each.namespaces, each.stand_ins = fields
            each.declarations = [HeaderDeclaration(*row) for row in rows]
        return ParsedHeader(sections, document["vocabulary"], document["own_overloads"])


class UsedNames:
    """What one translation unit names, as far as slices go."""

    def __init__(self, names: set[str], macros: set[str], hazards: set[str]) -> None:
        self.names = names
        # Every macro that it ever defines.
        self.macros = macros
        # Those that may break a declaration that they are found in, or act beyond it. They are nearly all.
        self.hazards = hazards

    def selector(self, header: ParsedHeader) -> Callable[[HeaderDeclaration], bool]:
        """The one rule for whether a declaration of that header is kept."""
        hazards = self.hazards.intersection(header.vocabulary.split())
        return lambda each: (
            not each.triggers
            or not self.names.isdisjoint(each.triggers)
            or not self.macros.isdisjoint(each.triggers + each.head.split())
            or (bool(hazards) and not hazards.isdisjoint(words(each.text)))
        )

    def add_reached(self, headers: list[tuple[ParsedHeader, list[str], NamesIn]]) -> None:
        """Add the names in each kept declaration, which may keep more. Each header comes with its guards."""
        ready: list[tuple[ParsedHeader, NamesIn, HeaderDeclaration]] = []
        waiting: dict[str, list[tuple[ParsedHeader, NamesIn, HeaderDeclaration]]] = {}
        for header, guards, names_in in headers:
            keeps = self.selector(header)
            for each in (each for section in header.active_sections(guards) for each in section.declarations):
                for queue in [ready] if keeps(each) else [waiting.setdefault(name, []) for name in each.triggers]:
                    queue.append((header, names_in, each))
        while ready:
            header, names_in, each = ready.pop()
            fresh = (names_in(each) - self.names).difference(header.own_overloads)
            self.names |= fresh
            for name in fresh:
                ready += waiting.pop(name, ())
