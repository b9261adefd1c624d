"""Warnings that a compiler draws from two places: one in the edit, and one that only the file has, above or below."""

from __future__ import annotations

from collections.abc import Iterator

from odsbuild.cxx.doubts.edited_code import EditedCode
from odsbuild.cxx.doubts.surroundings import Surroundings
from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import Declaration
from odsbuild.cxx.slicing.unit import TranslationUnit
from odsbuild.cxx.text.fields import classes_in_doubt
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.shapes import OPERATOR

_TAGGED_TEMPLATE = regex(r"(>\s*+)?\b(?:class|struct)\s++(?>(?:\w*+::)*)(\w++)\s*+<")


def finished_class(code: EditedCode, around: Surroundings) -> str:
    """Whether the edit and an extra definition both belong to one class, whose private field may be unused.

    Clang warns of that in the file that has the definitions of all members and friends.
    """
    edited = [each for each in code.changes if each.owner or _defines(each)]
    for each in edited:
        # A library's classes are not read one by one, so to be the friend of any is enough.
        names = _classes_of(each, around).union([] if each.owner in around.known_classes else [each.name])
        is_befriended = not around.libraries.known_friends.isdisjoint(names)
        if is_befriended and code.edit.reach.library.names.issuperset(each.operands.split()):
            return f"{each.subject} may be the friend of a library's class"
    for kind, family in _families_in_doubt(edited, around):
        for number, each, _, _ in around.extras:
            if _defines(each) and family.has(each):
                return f"{around.place(number, each)} may complete {kind.subject}"
    return ""


def judged_by_use(code: EditedCode, around: Surroundings) -> str:
    """Whether the edit may use something that the extra text declares again, in a way that is judged by its uses.

    What is inline must be defined, a private class's member be used, and a constructor's `new` match a `delete`.
    """
    private = {each.name for _, each in code.reached if each.role == roles.TYPE and each.flags & roles.IS_ANONYMOUS}
    for number, each, _, _ in around.extras:
        classes = _classes_of(each, around)
        if (
            not code.names.isdisjoint(_promised_inline(each, around.unit, number))
            or not private.isdisjoint(classes)
            or ("delete" in code.names and each.name in classes & around.known_classes and "new" in each.uses.split())
        ):
            return f"{around.place(number, each)} may be judged by its code"
    for name, owners in around.libraries.redeclared:
        if not code.names.isdisjoint([name, *owners]) and around.known_classes.issuperset(owners):
            return f"this file has more of {'::'.join([*owners, name])}"
    return ""


def retagged_template(code: EditedCode, around: Surroundings) -> str:
    """Whether the edit writes `class` or `struct` before a template, and an extra library header may have the other."""
    for is_specialisation, name in _TAGGED_TEMPLATE.findall(code.text):
        if around.libraries.declares_ahead(name, counts_specialisations=not is_specialisation):
            return f"this file has more of {name}"
    return ""


class _Family:
    """A class, and the classes and functions that may be its friends."""

    def __init__(self, name: str, friends: set[str], around: Surroundings) -> None:
        self._name, self._friends, self._around = name, friends, around
        self._classes = {name} | friends & (around.known_classes | around.extra_classes)

    def has(self, each: Declaration) -> bool:
        is_friend = each.name in self._friends and each.role == roles.FUNCTION
        if is_friend and (each.name != OPERATOR or self._name in each.uses.split()):
            return True
        is_class = each.role == roles.TYPE and each.name in self._classes
        return is_class or not self._classes.isdisjoint(_classes_of(each, self._around))


def _families_in_doubt(edited: list[Declaration], around: Surroundings) -> Iterator[tuple[Declaration, _Family]]:
    """The classes that may have an unused private field, and to which something `edited` belongs."""
    touched = set[str]().union(*(_classes_of(each, around) | {each.name} for each in edited))
    for at, kind in ((at, each) for at, each in around.known if edited and each.role == roles.TYPE):
        friends = _friends_of(kind, around.unit, at)
        if kind.name in touched or not friends.isdisjoint(touched):
            family = _Family(kind.name, friends, around)
            if any(map(family.has, edited)) and classes_in_doubt(around.unit.code_of(at, kind).encode("latin-1")):
                yield kind, family


def _promised_inline(each: Declaration, unit: TranslationUnit, number: int) -> set[str]:
    """The names that it may declare inline without defining them."""
    if not each.flags & roles.PROMISES_INLINE:
        return set()
    return _friends_of(each, unit, number) if each.role == roles.TYPE else each.names()


def _friends_of(kind: Declaration, unit: TranslationUnit, number: int) -> set[str]:
    """The names that may be those of a class's friends."""
    friends = unit.listed(number).friends
    return set(friends.split()).intersection(kind.uses.split()) if friends else set()


def _defines(each: Declaration) -> bool:
    return each.role not in (roles.FORWARD, roles.NAMESPACE) and not each.flags & roles.IS_BODILESS


def _classes_of(each: Declaration, around: Surroundings) -> set[str]:
    """Those of which it may be a member, or may define one."""
    uses = each.uses.split() if each.role == roles.OPAQUE else ()
    defined = (name[1:] for name in uses if name.startswith(roles.ALL_MEMBERS))
    found = {each.owner, *each.qualifiers.split(), *defined} - {""}
    pending = list(found)
    while pending:
        pending += (aliased := around.aliases.get(pending.pop(), set()) - found)
        found |= aliased
    return found
