"""Decides whether unused code has changed when the compiler instantiates something that a file may use.

The compiler works through instances in the order of their first uses. That order decides which calls it knows not to
throw, what it inlines, and where constants and private functions stand in their sections.
"""

from __future__ import annotations

import struct

from odsbuild.cxx.compiler import instances
from odsbuild.cxx.pipeline.view import CompileView
from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.bodies import are_bodies_in_sight
from odsbuild.cxx.slicing.edit import Edit
from odsbuild.cxx.store.history import StoredCompile
from odsbuild.cxx.text.words import words
from odsbuild.support.hashing import digest_fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.compiler.instances import Instance
    from odsbuild.cxx.pipeline.contexts import Effects

_KIND = "order"
_UNKNOWN: Instance = ("", "", True)
# Compilers put these in a name of their own accord.
_OF_THE_COMPILER = words("with lambda anonymous unnamed")


def objection_to_order(view: CompileView, edit: Edit, stored: StoredCompile, before: Effects, after: Effects) -> str:
    """What moved between two versions of a check, if it may matter to the stored object. Raises LostError."""
    affected = [each for listed in edit.affected.values() for each in listed]
    if compared := _compared(view, before.instances, after.instances):
        moved, late = compared
        # No mark tells which late function has asked for which, so they all count if one of them is touched.
        edited = {each.owner or each.name for each in affected if each.flags & roles.IS_TEMPLATE}
        if not set(moved).isdisjoint(late) or any(edited & words(name) for _, name, _ in late if edited):
            moved += late
    else:
        moved = [_UNKNOWN] * any(not each.flags & roles.IS_IDLE and each.role != roles.NAMESPACE for each in affected)
    named = words(" ".join(name for _, name, _ in moved)) & _unused_names(edit) if moved else set()
    # Unused code may put an instance in the object all the same. In a symbol, each name follows its length.
    unused = {name for name in named if f"{len(name)}{name}".encode() not in after.content}
    moved = [each for each in moved if unused.isdisjoint(words(each[1]))]
    if moved and (symbols := _symbols_that_count(view, edit, stored)) is not None:
        moved = [each for each in moved if instances.may_be_among(each, symbols)]
    return f"it may change when {moved[0][1] or 'a template'} is instantiated" if moved else ""


def _compared(view: CompileView, before: str, after: str) -> tuple[list[Instance], list[Instance]] | None:
    """As `instances.compare` gives them, once for all files. None if an order is not known."""
    notes, key = view.request.notes, digest_fields(before, after)
    if not (entry := notes.get(_KIND, key)):
        old, new = (notes.get_blob(blob) if blob else None for blob in (before, after))
        if not (old and new):
            return None
        notes.put(_KIND, key, entry := dict(zip(("moved", "late"), instances.compare(old, new), strict=True)))
    return [(*each,) for each in entry["moved"]], [(*each,) for each in entry["late"]]


def _unused_names(edit: Edit) -> set[str]:
    """Those of the declarations that the file does not use. Its code needs no instance that has one in its name."""
    listed = [*(edit.new.listed(at).declarations for at in edit.new.tracked()), *edit.unused_changes.values()]
    everything = [each for declarations in listed for each in declarations]
    # Code is in its namespace without naming it.
    spaces = words(" ".join({each.namespace for each in everything}))
    return {each.name for each in everything} - edit.reach.names - spaces - _OF_THE_COMPILER


def _symbols_that_count(view: CompileView, edit: Edit, stored: StoredCompile) -> set[str] | None:
    """Those of the object whose order may change more than its order. None if some may have left no symbol."""
    from odsbuild.cxx.objects.elf import SectionTable
    from odsbuild.cxx.objects.layout import symbols_that_lay_out

    compiler, unit = view.request.compiler, edit.new
    may_throw = b"#define __EXCEPTIONS " in unit.store.text(unit.macros)
    if compiler.unoptimising_flags() or compiler.defers_code or compiler.records_locations:
        return None
    if (may_throw and compiler.minds_dead_calls) or not are_bodies_in_sight(unit):
        return None
    content = view.request.cache.get_blob(stored.outputs[0]) or b""
    try:
        return (
            {each.name for each in SectionTable.of(content).symbols()} if may_throw else symbols_that_lay_out(content)
        )
    except (struct.error, LookupError, ValueError):
        return None
