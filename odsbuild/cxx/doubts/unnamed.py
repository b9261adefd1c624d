"""Whether an edit may use extra text that it does not name: through a template, a conversion or an argument."""

from __future__ import annotations

from odsbuild.cxx.doubts.edited_code import EditedCode
from odsbuild.cxx.doubts.surroundings import Surroundings, outwards
from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import Declaration
from odsbuild.cxx.slicing.leads import TAKES, declared_classes, leads_in
from odsbuild.cxx.slicing.names import BASES, qualified_names, symbols_in
from odsbuild.cxx.slicing.unit import GENERATED, SOURCE, WRITTEN
from odsbuild.cxx.text.shapes import OPERATOR, without_member_names
from odsbuild.cxx.text.words import words


def found_by_instantiation(code: EditedCode, around: Surroundings) -> str:
    """Whether a template that the edit instantiates may find an extra declaration that the edit does not name."""
    if all(each.flags & (roles.IS_IDLE | roles.IS_LITERAL) or each.role == roles.NAMESPACE for each in code.affected):
        return ""
    unit, library = around.unit, code.edit.reach.library
    names, free, reached = code.names, code.free_names, code.reached
    incomplete = around.libraries.known_names | {
        f"{unit.namespace_of(number, each)}::{each.name}"
        for number, each in reached
        if each.role == roles.FORWARD or each.flags & roles.IS_BODILESS
    }
    reached_types = {each.name for _, each in reached if each.role == roles.TYPE}
    # A definition only shows where the edit's code or a hand-written template names it, or an alias for it.
    instantiated = (words(code.text) | free) - {OPERATOR} if code.has_code else set()
    for _, each in reached:
        if each.role == roles.OTHER and each.name in instantiated:
            instantiated.update(each.uses.split())
    for number, each, namespace, is_ahead in around.extras:
        # A generated specialisation or operator is for a type of its own header.
        is_for_own_type = around.unit.visits[number].kind == GENERATED and each.name not in (
            each.triggers or [each.name]
        )
        if is_for_own_type or each.role in (roles.MEMBER, roles.FORWARD):
            continue
        if each.flags & roles.IS_SPECIALISATION:
            is_found = (each.name in names or each.name in library.names) and code.is_possible(each)
            is_found = is_found and not _is_for_new_class(number, each, around)
        else:
            # It may complete what the check only had declared, or define a member of a template.
            is_general = each.role == roles.TYPE or each.flags & roles.IS_TEMPLATE
            is_found = bool(is_general) and each.name in instantiated and f"{namespace}::{each.name}" in incomplete
            if is_general and each.role == roles.OTHER:
                is_found |= each.name in names and code.has_code and code.is_possible(each)
            elif each.role == roles.OTHER and code.has_code:
                may_be_guide = not (each.qualifiers or each.flags & roles.IS_PLAIN_ALIAS)
                is_found |= may_be_guide and each.name in free and each.name in reached_types
        # Below the edit, a function is only found by a call in a template, and not in an anonymous namespace.
        if each.role == roles.FUNCTION and code.has_code and (is_ahead or not each.flags & roles.IS_ANONYMOUS):
            is_called = each.name in free or each.name in library.open_calls or each.name == OPERATOR
            is_found |= is_called and code.may_be_found(each, namespace)
            is_found |= is_ahead and each.name in free and around.may_show(namespace) and code.is_possible(each)
            # Clang refuses a label on a function that has been used.
            is_found |= each.name in instantiated and unit.listed(number).has_assembly
        if is_found:
            return f"what it instantiates may find {around.place(number, each)}"
    return ""


def shared_template(code: EditedCode, around: Surroundings) -> str:
    """Whether the edit may be the first to instantiate a hand-written template that the file uses.

    The first instantiation fixes the answers that a class or a variable gives, and defines a class's friends.
    """
    edit = code.edit
    changes = code.changes
    if all(each.flags & roles.IS_IDLE for each in changes):
        return ""
    names, fresh = set[str](), words(without_member_names(code.text)) - {each.owner for each in changes}
    written = [(number, each) for number, each in around.known if around.unit.visits[number].kind in (WRITTEN, SOURCE)]
    while fresh:
        names |= fresh
        named = [pair for pair in written if pair[1].name in fresh and pair[1].role != roles.MEMBER]
        for number, each in named:
            is_stateful = each.flags & roles.IS_TEMPLATE and each.role in (roles.TYPE, roles.OTHER)
            if is_stateful and edit.reach.has(number, each) and _gives_answers(each):
                return f"it may be the first to instantiate {each.subject}, which this file uses"
        fresh = {name for _, each in named for name in each.free_names()} - names
    return ""


def completed_class(code: EditedCode, around: Surroundings) -> str:
    """Whether the edit's code may handle a class that the check only had declared."""
    if not (classes := around.extra_classes - around.known_classes):
        return ""
    store, known = around.unit.store, around.known_visits
    # A library's macro may declare one, which its text does not show.
    leads = {name: {name} for name in classes & {each.rpartition("::")[2] for each in around.libraries.known_names}}
    leads |= leads_in(store, known, classes & declared_classes(store, known))
    names = code.handled | symbols_in(code.open_text)
    convertible = {each.name for _, each, _, _ in around.extras if each.flags & roles.IS_CONVERTIBLE}
    for name, found in sorted(leads.items()):
        callees = names if name in convertible or name in around.libraries.convertible else code.called_with_braces
        if found & names or any(TAKES + each in found for each in callees):
            return f"this file also has the definition of {name}"
    return ""


def added_by_library(code: EditedCode, around: Surroundings) -> str:
    """Whether the edit's code may use a function or a part of a template from an extra library header."""
    spaces = {scope for namespace in code.associated for scope in outwards(namespace)}
    foreign = code.foreign_types | around.extra_classes

    def is_led_to(kind: str) -> bool:
        leads = leads_in(around.unit.store, around.known_visits, {kind})[kind]
        return not leads.isdisjoint(code.names | symbols_in(code.open_text))

    found = around.libraries.find(code.open_text, code.handled, spaces, foreign, is_led_to)
    return found and f"it may find {found}"


def _is_for_new_class(number: int, each: Declaration, around: Surroundings) -> bool:
    """Whether it spells one out among the types that it is for. The check may have had another class of that name."""
    head = BASES.sub("", around.unit.code_of(number, each).partition("{")[0])
    spelled = around.new_classes.intersection(name.removeprefix("::") for name in qualified_names(head))
    return each.role == roles.TYPE and any(name.rpartition("::")[2] in each.operands.split() for name in spelled)


def _gives_answers(template: Declaration) -> bool:
    """Whether it may test what has been declared so far, or has friends."""
    return bool(template.flags & roles.IS_PROBING) or len(template.triggers or ()) > 1
