"""Tells from an object which function bodies had no part in it, though its file may name those functions.

With no optimiser nothing is inlined. So a body that the object's code calls is in it, under the function's name.
"""

from __future__ import annotations

from functools import cached_property

from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import ALL_MEMBERS, Declaration
from odsbuild.cxx.slicing.reach import reach_of
from odsbuild.cxx.slicing.unit import TranslationUnit
from odsbuild.cxx.text.shapes import OPERATOR

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_MACROS_OF_FOLDING = (b"#define __OPTIMIZE__ ", b"#define __cpp_implicit_constexpr ")


class ObjectBodies:
    """Those of a unit's object, which was made with no optimiser. `holds` searches it. Raises LostError."""

    def __init__(self, unit: TranslationUnit, holds: Callable[[bytes], bool]) -> None:
        self._unit = unit
        self._holds = holds

    def lack(self, each: Declaration) -> bool:
        """Whether that is a function of which the file has used no more than the prototype."""
        is_function = each.role in (roles.FUNCTION, roles.MEMBER) and each.name.isidentifier() and each.name != OPERATOR
        if not (is_function and each.triggers) or each.flags & (roles.IS_TRANSPARENT | roles.IS_BODILESS):
            return False
        # Clang's warnings go by whether a callee only throws, and by whether any member or friend uses a field.
        if "throw" in each.uses.split() or not self._friends.isdisjoint((each.owner, each.name)):
            return False
        if each.owner and ALL_MEMBERS + each.owner in reach_of(self._unit).names:
            return False
        name = each.name.encode()
        return self._are_in_sight and not any(map(self._holds, (b"%d%s" % (len(name), name), name + b"\0")))

    @cached_property
    def _friends(self) -> set[str]:
        return set(" ".join(self._unit.listed(number).friends for number in self._unit.tracked()).split())

    @cached_property
    def _are_in_sight(self) -> bool:
        return are_bodies_in_sight(self._unit)


def are_bodies_in_sight(unit: TranslationUnit) -> bool:
    """Whether each function that the unit's unoptimised code calls has its symbol in the object. Raises LostError."""
    if any(unit.listed(number).may_hide_bodies for number in unit.tracked()):
        return False
    return not any(macro in unit.store.text(unit.macros) for macro in _MACROS_OF_FOLDING)
