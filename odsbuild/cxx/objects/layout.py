"""Tells which symbols of an unoptimised object decide, by their order, what stands where inside a section."""

from __future__ import annotations

from odsbuild.cxx.objects import elf
from odsbuild.cxx.objects.elf import SectionTable


def symbols_that_lay_out(data: bytes) -> set[str]:
    """The private ones, and those that lead to one. Raises ValueError, LookupError or struct.error.

    Any other instance has a section to itself, and brings nothing into one that it shares.
    """
    table = SectionTable.of(data)
    symbols = table.symbols()
    own = {at for at, section in enumerate(table.sections) if section.flags & (elf.IN_GROUP | elf.MERGEABLE)}
    # By section, those that refer to it. All the shared ones are 0.
    users: dict[int, set[int]] = {}
    for index in own:
        for target in (symbols[row[2]] for row in table.relocations(index)):
            if target.home in own or (target.home > 0 and not target.binding):
                users.setdefault(target.home * (target.home in own), set()).add(index)
    found, pending = set[int](), [0]
    while pending:
        fresh = users.get(pending.pop(), set()) - found
        found |= fresh
        pending += fresh
    defined = (each for each in symbols if each.home > 0 and each.kind in elf.ENTITIES)
    return {each.name for each in defined if each.home in found or not (each.home in own or each.binding)}
