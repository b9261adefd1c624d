"""What a file has read beyond the context in which an edited header was checked."""

from __future__ import annotations

from functools import cached_property
from itertools import pairwise

from odsbuild.cxx.doubts.extra_libraries import ExtraLibraries
from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import Declaration
from odsbuild.cxx.slicing.library import has_namespace
from odsbuild.cxx.slicing.unit import SOURCE, TranslationUnit, Visit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    # The visit of an extra declaration, its namespace, and whether it comes ahead of the edited header's end.
    _Extra = tuple[int, Declaration, str, bool]


class Surroundings:
    """Those of the visit `number` of a unit. Its properties raise LostError.

    `before` has the facts that the check had read by the end of that header, and `checked` has them all. With a
    `source_line`, it had the source file's own text up to there.
    """

    def __init__(
        self, unit: TranslationUnit, number: int, before: set[str], checked: set[str], source_line: int
    ) -> None:
        self.unit = unit
        self.number = number
        self.before = before
        self.checked = checked
        self.source_line = source_line

    @cached_property
    def extras(self) -> list[_Extra]:
        unit = self.unit
        chain = unit.ancestors(self.number)
        # The includers on the way here are only read up to these lines.
        lines = {parent: unit.include_of(child)[0] for child, parent in pairwise(chain)}
        extras = []
        for number in unit.tracked():
            visit = unit.visits[number]
            is_early = number < unit.visits[self.number].end
            if visit.kind == SOURCE or visit.fact not in (self.before if is_early else self.checked):
                end = lines.get(number, 1e9) if is_early else -1
                extras += [
                    (number, each, unit.namespace_of(number, each), each.first_line <= end)
                    for each in unit.listed(number).declarations
                    if number or each.first_line > self.source_line
                ]
        return extras

    @cached_property
    def known(self) -> list[tuple[int, Declaration]]:
        """The tracked declarations that the check had too."""
        unit, extra = self.unit, {each for _, each, _, _ in self.extras}
        everything = ((number, each) for number in unit.tracked() for each in unit.listed(number).declarations)
        return [(number, each) for number, each in everything if each not in extra]

    @cached_property
    def libraries(self) -> ExtraLibraries:
        return ExtraLibraries(self.unit, self.number, self.before, self.checked)

    @cached_property
    def known_classes(self) -> set[str]:
        return self.libraries.known_classes.union(each.name for _, each in self.known if each.role == roles.TYPE)

    @cached_property
    def extra_classes(self) -> set[str]:
        return self.libraries.classes.union(each.name for each, _ in self._extra_types)

    @cached_property
    def aliases(self) -> dict[str, set[str]]:
        """By the name of what may be an alias, the names in it."""
        found: dict[str, set[str]] = {}
        for each in (*(each for _, each in self.known), *(each for _, each, _, _ in self.extras)):
            if each.role == roles.OTHER and each.flags & roles.IS_TRANSPARENT and not each.qualifiers:
                for name in [each.name] if each.name else each.names():
                    found.setdefault(name, set()).update(each.uses.split())
        return found

    @cached_property
    def known_visits(self) -> list[Visit]:
        """Those that the check had read by the end of the edited header."""
        visits = self.unit.visits
        return [visit for visit in visits[1:] if visit.fact in self.before] + visits[: bool(self.source_line)]

    @cached_property
    def full_names(self) -> set[str]:
        """Those of all that the check had."""
        written = (f"{self.unit.namespace_of(number, each)}::{each.name}" for number, each in self.known)
        return self.libraries.known_names.union(written)

    @cached_property
    def new_classes(self) -> set[str]:
        """The full names of the extra classes that the check did not even have declared."""
        return {f"{home}::{each.name}" for each, home in self._extra_types if not each.qualifiers} - self.full_names

    @cached_property
    def _extra_types(self) -> list[tuple[Declaration, str]]:
        types = ((each, home) for _, each, home, _ in self.extras if each.role == roles.TYPE)
        return [pair for pair in types if not pair[0].flags & roles.IS_SPECIALISATION]

    def may_show(self, namespace: str) -> bool:
        """Whether code that the check had may look into it: the check had it too, or an extra directive opens it."""
        opened = (each.uses.split() for _, each, _, _ in self.extras if each.role == roles.OPENING)
        is_known = not namespace or has_namespace(self.full_names, namespace)
        return is_known or any(namespace.rpartition("::")[2] in names for names in opened)

    def place(self, number: int, each: Declaration) -> str:
        return f"{self.unit.visits[number].path}:{each.first_line}"


def outwards(namespace: str) -> Iterator[str]:
    yield namespace
    while namespace:
        namespace = namespace.rpartition("::")[0]
        yield namespace
