"""Whether a name in an edit finds something else in the file than it did in the check."""

from __future__ import annotations

from odsbuild.cxx.doubts.edited_code import EditedCode
from odsbuild.cxx.doubts.surroundings import Surroundings, outwards
from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import Declaration
from odsbuild.cxx.slicing.library import ANY_NAME, typed_names, union
from odsbuild.cxx.slicing.names import bare_names, called_names, opened_names, qualified_names
from odsbuild.cxx.slicing.triggers import ATTRIBUTES
from odsbuild.cxx.text.shapes import OPERATOR
from odsbuild.cxx.text.words import words


def captured_name(code: EditedCode, around: Surroundings) -> str:
    """Whether a name in the edit, or in a template that it uses, may find an extra declaration ahead of it."""
    unit, text = around.unit, f";{code.open_text}"
    own = {name for each in code.affected if not each.owner for name in (each.name, *(each.triggers or ()))}
    bare, called, qualified = (bare_names(text) | own) - {OPERATOR, ""}, called_names(text), qualified_names(text)
    last_names = {spelling.rpartition("::")[2] for spelling in qualified}
    homes = code.associated.union(unit.namespace_of(around.number, each) for each in code.affected)
    enclosing = {scope for home in homes for scope in outwards(home)}
    opened = _opened(code, around, enclosing)

    def is_visible(namespace: str) -> bool:
        return namespace in enclosing or namespace.rpartition("::")[2] in opened

    def is_named(namespace: str, name: str) -> bool:
        if name == ANY_NAME:
            return is_visible(namespace) or f"{namespace.rpartition('::')[2]}::" in text
        if name not in last_names:
            return name in bare and is_visible(namespace)
        spellings = {f"::{namespace}::{name}"}
        for outer in filter(is_visible, outwards(namespace)):
            rest = f"{namespace}::{name}"[len(outer) :]
            # Only a directive brings another namespace's names into the global one.
            is_global = not outer or outer.rpartition("::")[2] in opened
            spellings.update([rest.removeprefix("::"), *[rest] * is_global])
        is_aliased = namespace.rpartition("::")[2] in opened
        return is_aliased or not qualified.isdisjoint(spellings) or (name in bare and is_visible(namespace))

    known, extra = around.full_names, around.libraries.names_ahead
    affected: dict[str, list[Declaration]] = {}
    for each in code.affected:
        affected.setdefault(f"{unit.namespace_of(around.number, each)}::{each.name}", []).append(each)
    for full_name in sorted(extra - known):
        namespace, _, name = full_name.rpartition("::")
        if name in bare and is_visible(namespace):
            return f"this file also has {full_name.removeprefix('::')}"
    for full_name in sorted(around.libraries.meanings_ahead):
        namespace, _, name = full_name.rpartition("::")
        if name in called or is_named(namespace, name):
            return f"this file has more of {full_name.removeprefix('::')}"
    for number, each, namespace, is_ahead in around.extras:
        full_name = f"{namespace}::{each.name}"
        is_repeated = each.role in (roles.FORWARD, roles.NAMESPACE) and full_name in known
        is_repeated = is_repeated and ATTRIBUTES.isdisjoint(each.uses.split())
        is_repeated = is_repeated and (each.role == roles.NAMESPACE or "=" not in unit.code_of(number, each))
        is_repeated = is_repeated and all(_agree(each, other) for other in affected.get(full_name, ()))
        if not is_ahead or is_repeated or each.owner or each.flags & roles.IS_SPECIALISATION:
            continue
        # One with no name of its own, such as `int a, b;`, may declare any that it holds.
        names = [*each.names()] if each.name or each.role != roles.OTHER else each.uses.split()
        if each.role == roles.TYPE and (friends := around.unit.listed(number).friends):
            # It may be the first to declare its friends.
            names.extend(own.intersection(friends.split(), each.uses.split()))
        if (
            (each.role == roles.OPENING and not each.name and is_named(namespace, ANY_NAME))
            or (each.role == roles.FUNCTION and each.name in called and code.may_be_found(each, namespace))
            or (each.symbol and each.symbol in text and namespace in enclosing and _hides(around, each, namespace))
            or (each.flags & roles.IS_UNMANGLED and each.name in own)
            or any(is_named(namespace, name) for name in names)
        ):
            return f"{around.place(number, each)} may give one of its names another meaning"
    return ""


def completed_member(code: EditedCode, around: Surroundings) -> str:
    """Whether the edit may use a member that is defined ahead of it, apart from its class and with more than there."""
    written = typed_names(" ".join(each.completions for _, each, _, is_ahead in around.extras if is_ahead))
    for name, owners in (*written, *around.libraries.members_ahead):
        for owner in around.known_classes.intersection(owners):
            # A template may ask its argument for the member.
            if name in code.names or owner in code.handled:
                return f"this file also has the definition of {owner}::{name}"
    return ""


def _opened(code: EditedCode, around: Surroundings, enclosing: set[str]) -> set[str]:
    """The namespaces that a directive or an alias may show to the edit, which stands in the `enclosing` ones."""
    opened = union(each.uses for _, each in around.known if each.role == roles.OPENING) | opened_names(code.open_text)
    spelled, count = words(code.open_text), -1
    while count < len(opened):
        count = len(opened)
        for home, names in around.libraries.known_openings:
            last = home.rpartition("::")[2]
            if home in enclosing or last in opened or last in spelled:
                opened.update(names)
    return opened


def _hides(around: Surroundings, operator: Declaration, namespace: str) -> bool:
    """Whether it is nearer than all that the check had of its kind, of which one may be for another's types."""
    namespace_of, scopes = around.unit.namespace_of, set(outwards(namespace))
    alike = [(namespace_of(at, each), each) for at, each in around.known if each.symbol == operator.symbol]
    types = {(namespace_of(at, each), each.name) for at, each in around.known if each.role == roles.TYPE}
    return all(home != namespace for home, _ in alike) and any(
        home in scopes and types.isdisjoint((home, name) for name in each.taken.split()) for home, each in alike
    )


def _agree(ahead: Declaration, other: Declaration) -> bool:
    """Whether a namespace or a class that is declared ahead is surely the same thing as one with its name."""
    if ahead.role == roles.NAMESPACE or ahead.digest == other.digest:
        return ahead.role == other.role
    keys = (each.flags & (roles.IS_CLASS | roles.IS_ENUM | roles.IS_TEMPLATE) for each in (ahead, other))
    return other.role in (roles.TYPE, roles.FORWARD) and set(keys) in ({0}, {roles.IS_CLASS})
