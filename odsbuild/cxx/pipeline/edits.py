"""Decides whether a stored compile still holds after edits to headers that are tracked by declaration.

It does if nothing that the file uses has changed, if the outputs hold no line that has moved, and if a check shows that
the other changes do nothing to an object. In doubt, it does not.
"""

from __future__ import annotations

import os

from odsbuild.cxx.compiler.driver import MADE_BY_MACROS
from odsbuild.cxx.inputs.unrepeatable import unrepeatable_in
from odsbuild.cxx.pipeline.storing import includes_of, note_unit, signatures_of
from odsbuild.cxx.pipeline.view import CompileView
from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.bodies import ObjectBodies
from odsbuild.cxx.slicing.edit import Edit
from odsbuild.cxx.slicing.expansions import Expansions
from odsbuild.cxx.slicing.unit import LostError, TranslationUnit
from odsbuild.cxx.text.directives import has_include_aliases, tested_through

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from odsbuild.cxx.pipeline.lookup import Hit
    from odsbuild.cxx.reasons import StoredReason
    from odsbuild.cxx.store.history import StoredCompile


def carry_over(view: CompileView, hit: Hit, changed: list[str]) -> list[StoredReason]:
    """The reasons to compile. With none, the hit's compile is stored again as one of today's text."""
    stored, cache = hit.stored, view.request.cache
    if others := [path for path in changed if includes_of(view, path) != stored.tracked[path]]:
        return [("file_changed", path, "") for path in others]
    try:
        old = TranslationUnit.from_bytes(view.store(), view.store().text(stored.unit))
        new = _unit_now(view, old, changed)
        if new is None or new.messages != old.messages or _may_look_elsewhere(view, stored, new, changed):
            return [("file_changed", path, "") for path in changed]
        view.adopt(stored, new)
        compiler = view.request.compiler
        lacks_body = None if compiler.unoptimising_flags() else ObjectBodies(new, hit.holds).lack
        edit = Edit(old, new, lacks_body, compiler.guesses_callees)
        if (
            reasons := edit.used_changes()
            or list(_held_changes(view, hit, edit, changed))
            or _check(view, edit, stored)
        ):
            view.edit = edit
            return reasons
        note_unit(view, stored, new, None)
    except LostError:
        return [("file_changed", path, "") for path in changed]
    # The preprocessor and the checks read the files after this view did.
    if not view.disk.is_current(changed) or view.has_changed(list(stored.inputs)):
        return [("file_changed", path, "") for path in changed]
    inputs = stored.inputs | {path: view.disk.digest(path) for path in changed}
    stored.inputs, stored.signatures = inputs, signatures_of(view, inputs)
    if any(view.scans.get(path).restores_macros for path in changed):
        stored.directives = ""
    stored.is_exact &= view.request.mode.is_exact
    stored.save(cache)
    view.scans.save()
    return []


def _may_look_elsewhere(view: CompileView, stored: StoredCompile, unit: TranslationUnit, paths: list[str]) -> bool:
    """Whether the edit to those files may give __has_include a name through a macro, which their scans do not show."""
    macros = view.store().text(unit.macros)
    uses = (
        tested_through(alias, view.disk.read(path) or b"") for alias in has_include_aliases(macros) for path in paths
    )
    return stored.lookups.are_moved_by(macros) or any(names != [] for names in uses)


def _check(view: CompileView, edit: Edit, stored: StoredCompile) -> list[StoredReason]:
    """Why the changes that the file does not use may matter to it all the same."""
    from odsbuild.cxx.pipeline.check import Checker

    unit, changed = edit.new, [number for number in edit.changed if number]

    def are_sliced(numbers: Iterable[int]) -> bool:
        return all(unit.visits[number].path in stored.sliced for number in numbers)

    if not (stored.sliced and are_sliced(changed)):
        return Checker(view, unit).objections(edit, stored)
    # What a slice leaves out adds nothing to the object, so its edit needs only to be parsed.
    checker = Checker(view, unit, only_parses=True)
    if not (are_sliced(edit.affected) and edit.keeps_names()):
        return checker.objections(edit, stored)
    # The slices are as they were, so this is all that a compile would find out.
    users = (number for number, listed in edit.affected.items() if any(each.role != roles.FORWARD for each in listed))
    refused = checker.first_refused([*checker.changed_visits(edit), *users])
    return [("unused_change_matters", unit.visits[refused].path, "the compiler refuses it")] if refused else []


def _unit_now(view: CompileView, old: TranslationUnit, changed: list[str]) -> TranslationUnit | None:
    request = view.request
    wanted = set(map(os.path.abspath, changed))
    paths = list(dict.fromkeys(visit.path for visit in old.visits if os.path.abspath(visit.path) in wanted))
    if request.compiler.minds_macros or old.has_hidden_pragmas():
        expansions = None
    else:
        expansions = Expansions(old, paths, request.compiler.front_end_key())
        if (recalled := expansions.recall()) and recalled.has_library():
            return recalled
    new = view.unit()
    if new is None or unrepeatable_in(view.output().stdout):
        return None
    if expansions and not view.has_changed([visit.path for visit in new.visits if visit.is_listed]):
        expansions.remember(new)
    return new


def _held_changes(view: CompileView, hit: Hit, edit: Edit, changed: list[str]) -> Iterator[StoredReason]:
    """The changes that the object or the messages may show, though the file uses no changed declaration."""
    compiler, is_exact = view.request.compiler, view.request.mode.is_exact
    for path in changed:
        if hit.has_message_of(path):
            yield ("held", path, "a warning names it")
        elif is_exact and (compiler.records_macros or (compiler.records_checksums and hit.has_lines_of(path))):
            yield ("held", path, "the debug information describes its text")
    if is_exact and compiler.minds_macro_calls:
        yield from edit.other_macro_calls()
    unit = edit.new
    if "note: " in hit.stored.stderr and unit.macros != edit.old.macros:
        yield ("held", changed[0], "a warning may suggest one of its macros")
    for warning in compiler.warnings_across_file if edit.unused_changes else ():
        yield ("held", changed[0], f"{warning} holds it against the rest of the file")
    if MADE_BY_MACROS in hit.stored.stderr:
        yield ("held", changed[0], "a warning counts the tokens that macros have made above it")
    if is_exact and compiler.defers_code and any(unit.listed(number).has_assembly for number in unit.tracked()):
        yield ("held", changed[0], "the object says how far into the file's text its assembly is")
    spelled = {os.path.abspath(path): path for path in hit.stored.tracked}
    yield from edit.moved_lines(
        lambda path: hit.has_lines_of(spelled.get(os.path.abspath(path), path)),
        lambda name: hit.holds(os.fsencode(name)),
        compiler.records_locations,
    )
    minds_unused = compiler.has_debug_information or any(map(hit.holds, compiler.numbered_names))
    for number, affected in edit.affected.items() if is_exact and minds_unused else ():
        # Unused code completes types and instantiates members, which debug information describes.
        is_idle = all(each.flags & roles.IS_IDLE or each.role == roles.NAMESPACE for each in affected)
        # With a class, it describes the prototypes of all members.
        names = {each.owner or each.name for each in affected if each.owner or not is_idle}
        if not (is_idle or edit.changes_only_values(number)) or any(hit.holds(name.encode()) for name in names):
            what = "debug information" if compiler.has_debug_information else "numbered names"
            yield ("held", edit.new.visits[number].path, f"unused code can alter the object's {what}")
