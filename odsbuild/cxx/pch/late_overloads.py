"""The overloads that come too late for the templates which a base's code uses, since Clang has instantiated those.

Plainly, a template is instantiated at the end of the file. It then finds all the functions in its arguments'
namespaces, and all partial specialisations.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection

from odsbuild.cxx.pch.name_table import name_table_of
from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import Declaration
from odsbuild.cxx.slicing.reach import library_names_of
from odsbuild.cxx.slicing.unit import GENERATED, TranslationUnit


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
    declared = [(at, each) for at in early for each in unit.listed(at).declarations]
    own = {each.name for _, each in declared if each.role == roles.FUNCTION}
    overloads = [
        (each, unit.namespace_of(at, each))
        for at in late
        if unit.visits[at].kind != GENERATED and not unit.visits[at].is_fragment
        for each in unit.listed(at).declarations
        if not each.flags & roles.IS_ANONYMOUS and _may_overload(unit, each, calls, own)
    ]
    if not overloads:
        return []
    library = library_names_of(unit)
    types = [(at, each.name, unit.namespace_of(at, each)) for at, each in declared if _is_type(each)]
    homes = {home for _, _, home in types}
    # No instance in the base can be for one of these, though its values may convert to some.
    late_declared = [each for at in late for each in unit.listed(at).declarations if _is_type(each)]
    late_types = {each.name for each in late_declared}.difference(name for _, name, _ in types)
    convertible = {each.name for each in late_declared if each.flags & roles.IS_CONVERTIBLE}
    qualifiers = set("::".join(homes).split("::"))

    def parameters_of(each: Declaration) -> tuple[str, ...]:
        named = (name for name in each.operands.split() if not (name in qualifiers or library.owns(name)))
        return each.name, each.form, *named

    prototypes = Counter(parameters_of(each) for _, each in declared if each.flags & roles.IS_BODILESS)
    culprits: list[int] = []
    for each, namespace in overloads:
        names = {each.name, *each.operands.split()}
        definers = [at for at, name, home in types if name in names and f"{home}::{name}" not in library.declared]
        # A library leaves a function for others to overload only for types of their own.
        is_at_home = namespace in homes and (definers or not each.operands or each.name not in library.open_calls)
        is_found = is_at_home or _is_partial(each) or (namespace and library.owns(namespace))
        is_found = is_found or each.role == roles.OPAQUE
        # Nearly every template has an operator, so one that needs a conversion would cost most files their base.
        converted = set() if each.symbol else convertible.intersection(each.taken.split())
        if is_found and converted >= late_types & names:
            prototypes[parameters_of(each)] -= 1
            culprits += (definers or early) if prototypes[parameters_of(each)] < 0 else []
    return [unit.visits[at].path for at in culprits]


def _may_overload(unit: TranslationUnit, each: Declaration, calls: set[str], own: set[str]) -> bool:
    """Whether it may declare a function that is among the `calls`, in any form. `own` are the base's functions."""
    if each.role == roles.FUNCTION or each.flags & roles.IS_SPECIALISATION:
        return _is_partial(each) or (each.role == roles.FUNCTION and each.name in calls)
    if each.role not in (roles.OTHER, roles.OPAQUE) or each.qualifiers or each.flags & roles.IS_PLAIN_ALIAS:
        return False
    if not (names := calls.intersection(each.uses.split() if each.role == roles.OPAQUE else each.names())):
        return False
    # To bring in a library's function adds nothing, unless the project has a rival to it.
    is_import = each.role == roles.OTHER and not each.flags & roles.MAY_BE_EMITTED
    table = name_table_of(unit)
    imported = {name for name in names - own if is_import and table.homes(name, table.library)}
    return any(name not in table.classes for name in names - imported)


def _is_partial(each: Declaration) -> bool:
    """The compiler itself reports a full specialisation that comes too late."""
    return bool(each.flags & roles.IS_SPECIALISATION and each.flags & roles.IS_TEMPLATE)


def _is_type(each: Declaration) -> bool:
    return each.role in (roles.TYPE, roles.FORWARD) and not each.flags & roles.IS_SPECIALISATION
