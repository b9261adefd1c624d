"""The functions that come too late for a base's templates, which Clang has instantiated without them.

Plainly, a template is instantiated at the end of the file, and its calls find the overloads that are declared by then.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import Declaration
from odsbuild.cxx.slicing.names import called_names
from odsbuild.cxx.slicing.unit import SOURCE, WRITTEN, TranslationUnit


def open_calls(unit: TranslationUnit, held: Collection[str]) -> dict[str, list[str]]:
    """The functions in the `held` headers that their templates call with no qualifier, each with the header of one."""
    declared = list(_declarations(unit, [at for at, visit in enumerate(unit.visits) if visit.path in held]))
    names = {each.name for _, each in declared if each.role == roles.FUNCTION}
    calls: dict[str, list[str]] = {}
    for number, each in declared:
        if each.flags & roles.IS_TEMPLATE and not names.isdisjoint(each.uses.split()):
            for name in names & called_names(unit.code_of(number, each)):
                calls.setdefault(name, []).append(unit.visits[number].path)
    return {name: sorted(set(paths)) for name, paths in calls.items()}


def headers_that_miss_overloads(unit: TranslationUnit, held: Collection[str], calls: dict[str, list[str]]) -> list[str]:
    """Those of the `open_calls` that the rest of the file overloads for types of the `held` headers."""
    written = [at for at, visit in enumerate(unit.visits) if visit.kind in (WRITTEN, SOURCE)]
    rest = [at for at in written if unit.visits[at].path not in held]
    texts = [unit.store.text(unit.visits[at].text) for at in rest]
    if not any(name.encode("latin-1") in text for name in calls for text in texts):
        return []
    late = [each for _, each in _declarations(unit, rest)]
    own_types = {each.name for each in late if each.role == roles.TYPE}
    overloads = [
        each
        for each in late
        if each.role == roles.FUNCTION and each.name in calls and not each.flags & roles.IS_ANONYMOUS
        if own_types.isdisjoint(each.operands.split())
    ]
    early = _declarations(unit, [at for at in written if at not in rest] if overloads else [])
    known = {(each.name, each.operands) for _, each in early if each.role == roles.FUNCTION}
    return [path for each in overloads if (each.name, each.operands) not in known for path in calls[each.name]]


def _declarations(unit: TranslationUnit, numbers: list[int]) -> Iterator[tuple[int, Declaration]]:
    """Those of the hand-written ones among the visits."""
    for number in numbers:
        if unit.visits[number].kind in (WRITTEN, SOURCE):
            yield from ((number, each) for each in unit.listed(number).declarations)
