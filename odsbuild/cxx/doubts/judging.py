"""Holds an edit against a file's surroundings, by one rule after another."""

from __future__ import annotations

from odsbuild.cxx.doubts.captures import captured_name, completed_member
from odsbuild.cxx.doubts.distant_warnings import finished_class, judged_by_use, retagged_template
from odsbuild.cxx.doubts.edited_code import EditedCode
from odsbuild.cxx.doubts.surroundings import Surroundings
from odsbuild.cxx.doubts.unnamed import added_by_library, completed_class, found_by_instantiation, shared_template
from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.edit import Edit
from odsbuild.cxx.slicing.names import has_prototype
from odsbuild.cxx.slicing.unit import GENERATED


def doubt_about(edit: Edit, around: Surroundings) -> str:
    """Why the edit may mean something else in this file, or nothing."""
    unit = around.unit
    if not around.before.issubset(visit.fact for visit in unit.visits[: unit.visits[around.number].end]):
        return "this file reads its headers in another order"
    for number, each, _, is_ahead in around.extras:
        if is_ahead and each.role == roles.OPAQUE:
            return f"{around.place(number, each)} may act on it"
    if not edit.affected.get(around.number):
        return ""
    # Such a one would pass for a text that the check had read, or for the text that the edit has replaced.
    edited = unit.visits[around.number]
    facts = (edited.fact, edit.old.visits[edit.changed.get(around.number, around.number)].fact or edited.fact)
    if twin := next((each for each in unit.visits if each.fact in facts and each.path != edited.path), None):
        return f"{twin.path} declares the same"
    for number, each, _, _ in around.extras:
        is_unread = each.role == roles.OPAQUE and each.uses and each.name != "_Pragma"
        if is_unread and not (unit.visits[number].kind == GENERATED or unit.visits[number].is_fragment):
            return f"{around.place(number, each)} is not understood"
    code = EditedCode(edit, around)
    rules = [_declared_in_body, captured_name, completed_member, found_by_instantiation, shared_template]
    rules += [finished_class, retagged_template]
    rules += [completed_class, added_by_library, judged_by_use] if code.has_code else []
    return next(filter(None, (rule(code, around) for rule in rules)), "")


def _declared_in_body(code: EditedCode, around: Surroundings) -> str:
    """Whether a function declares a member of its namespace, which no name of the file leads to."""
    for each in around.unit.listed(around.number).declarations:
        if each in code.affected and each.role in (roles.FUNCTION, roles.MEMBER):
            _, brace, body = around.unit.code_of(around.number, each).partition("{")
            if has_prototype(brace + body):
                return f"{around.place(around.number, each)} may declare what another file does"
    return ""
