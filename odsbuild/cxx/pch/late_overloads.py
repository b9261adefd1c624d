"""The overloads that come too late for the templates which a base's code uses, since Clang has instantiated those.

Plainly, a template is instantiated at the end of the file. It then finds all the functions in its arguments'
namespaces, and all partial specialisations.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection

from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import Declaration
from odsbuild.cxx.slicing.reach import library_names_of
from odsbuild.cxx.slicing.unit import GENERATED, SOURCE, TranslationUnit
from odsbuild.cxx.text.regex import regex

# What a function or a partial specialisation starts with. To look for it is far quicker than to read a source file.
_FUNCTION_NAME = regex(rb"[\s*&](?:(?<=[*&])|(?<=[\w>)\]*&]\s))\s*+(operator\b|\w++(?=\s*+\())")
_PARTIAL = regex(rb"template\s*+<(?!\s*+>)[^;{}]{0,400}?>\s*+[\w\s:]{1,200}+<[^;{}(]*+[;{(]")


def open_calls(unit: TranslationUnit, held: Collection[str]) -> str:
    """The names that the templates in the `held` headers may look up by their arguments. Nothing if all are LLVM's."""
    from odsbuild.cxx.text.shapes import OPERATOR

    if not (numbers := [at for at in unit.tracked_but_llvms() if unit.visits[at].path in held]):
        return ""
    # Most calls in a library's templates are to member functions.
    library, calls = library_names_of(unit), {OPERATOR}
    functions = {name.rpartition("::")[2] for name in library.declared}
    for number in numbers:
        for each in unit.listed(number).declarations:
            functions.add(each.name if each.role == roles.FUNCTION else "")
            calls.update(each.open_calls.split())
    return " ".join(calls | (functions & library.open_calls))


def headers_that_miss_overloads(unit: TranslationUnit, held: Collection[str], calls: set[str]) -> list[str]:
    """Those of the `held` headers whose code may need an instance that the rest of the file would change."""
    early = [at for at in unit.tracked_but_llvms() if unit.visits[at].path in held]
    late = [at for at in unit.tracked() if unit.visits[at].path not in held]
    overloads = [
        (each, unit.namespace_of(at, each))
        for at in late
        if unit.visits[at].kind != GENERATED and _may_overload(unit, at, calls)
        for each in unit.listed(at).declarations
        if _is_partial(each) or (each.role == roles.FUNCTION and each.name in calls)
        if not each.flags & roles.IS_ANONYMOUS
    ]
    if not overloads:
        return []
    library = library_names_of(unit)
    declared = [(at, each) for at in early for each in unit.listed(at).declarations]
    types = [(at, each.name, unit.namespace_of(at, each)) for at, each in declared if _is_type(each)]
    homes = {home for _, _, home in types}
    # No instance in the base can be for one of these.
    late_types = {each.name for at in late for each in unit.listed(at).declarations if _is_type(each)}
    late_types.difference_update(name for _, name, _ in types)
    qualifiers = set("::".join(homes).split("::"))

    def parameters_of(each: Declaration) -> tuple[str, ...]:
        return each.name, *(name for name in each.operands.split() if not (name in qualifiers or library.owns(name)))

    prototypes = Counter(parameters_of(each) for _, each in declared if each.flags & roles.IS_BODILESS)
    culprits: list[int] = []
    for each, namespace in overloads:
        names = {each.name, *each.operands.split()}
        definers = [at for at, name, home in types if name in names and f"{home}::{name}" not in library.declared]
        # A library leaves a function for others to overload only for types of their own.
        is_at_home = namespace in homes and (definers or not each.operands or each.name not in library.open_calls)
        is_found = is_at_home or _is_partial(each) or (namespace and library.owns(namespace))
        if is_found and late_types.isdisjoint(names):
            prototypes[parameters_of(each)] -= 1
            culprits += (definers or early) if prototypes[parameters_of(each)] < 0 else []
    return [unit.visits[at].path for at in culprits]


def _may_overload(unit: TranslationUnit, number: int, calls: set[str]) -> bool:
    if unit.visits[number].kind != SOURCE:
        return True
    text = unit.store.text(unit.visits[number].text)
    return not calls.isdisjoint(map(bytes.decode, _FUNCTION_NAME.findall(text))) or bool(_PARTIAL.search(text))


def _is_partial(each: Declaration) -> bool:
    """The compiler itself reports a full specialisation that comes too late."""
    return bool(each.flags & roles.IS_SPECIALISATION and each.flags & roles.IS_TEMPLATE)


def _is_type(each: Declaration) -> bool:
    return each.role in (roles.TYPE, roles.FORWARD) and not each.flags & roles.IS_SPECIALISATION
