"""Foretells, with no preprocessor, whether a file uses a change to a generated header."""

from __future__ import annotations

import os

from odsbuild.cache.store import Cache
from odsbuild.cxx.slicing.header import ParsedHeader, UsedNames
from odsbuild.cxx.slicing.reach import FileReach
from odsbuild.cxx.slicing.unit import DeclarationStore, LostError, TranslationUnit
from odsbuild.cxx.text.macros import MacroTable
from odsbuild.support.disk import Disk


def uses_change(cache: Cache, blob: str, directory: str, path: str, *versions: ParsedHeader | str) -> bool:
    """Whether the unit in that blob uses a declaration in which the versions of the header at a real path differ."""
    store = DeclarationStore(cache, Disk())
    try:
        unit = TranslationUnit.from_bytes(store, store.text(blob))
        usage, macros = UsedNames(FileReach(unit).names, set(), set()), MacroTable(store.text(unit.macros))
    except LostError:
        return True
    visits = [
        each for each in unit.visits if each.marks and os.path.realpath(os.path.join(directory, each.path)) == path
    ]
    guards = [guard for visit in visits for guard in macros.guards_at(visit.marks[0])]
    used = [
        [
            (each.namespace, each.text)
            for section in header.active_sections(guards)
            for each in filter(usage.selector(header), section.declarations)
        ]
        for header in versions
        if not isinstance(header, str)
    ]
    return len(used) < 2 or used[0] != used[1]
