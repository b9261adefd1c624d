"""The project's templates that some code may have compiled. A function's body is only compiled once it is called."""

from __future__ import annotations

from collections.abc import Iterator

from odsbuild.cxx.doubts.surroundings import Surroundings
from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import Declaration
from odsbuild.cxx.slicing.leads import leads_in
from odsbuild.cxx.slicing.names import handled_names, implied_code, symbols_in
from odsbuild.cxx.slicing.reach import library_names_of
from odsbuild.cxx.slicing.triggers import IMPLICIT_NAMES
from odsbuild.cxx.text.deferred import deferred_parts
from odsbuild.cxx.text.generated import ENUMS, title_of
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.words import words

# The library's templates compare any values that they get.
COMPARISONS = ("==", "!=", "<", "<=>")
_VIRTUAL = regex(r"virtual\b[^;{]*+")


def instantiated_code(
    around: Surroundings, reached: list[tuple[int, Declaration]], spelled: set[str], closed: set[str]
) -> str:
    """That of the templates in the `reached` declarations, for code with the `spelled` names and symbols.

    Nothing converts to the `closed` classes. Raises LostError.
    """
    idle, texts = list(_templates(around, reached, closed)), []
    while called := [code for keys, code in idle if not keys or keys & spelled]:
        idle = [(keys, code) for keys, code in idle if keys and not keys & spelled]
        text = "\n;".join(called)
        texts.append(text := f";{text}\n;{implied_code(text)}")
        spelled = spelled | handled_names(text) | symbols_in(text)
    return "\n".join(texts)


def _templates(
    around: Surroundings, reached: list[tuple[int, Declaration]], closed: set[str]
) -> Iterator[tuple[set[str], str]]:
    """The code of each, after the names and symbols of which a caller must have one. With none, any code may."""
    unit = around.unit
    # The code of enums is all tblgen's own.
    own = {at for at in unit.tracked_but_llvms() if title_of(unit.store.disk.read(unit.visits[at].path)) != ENUMS}
    codes = {each: unit.code_of(at, each) for at, each in reached if at in own}
    # A library's template may call any function that it names, and a virtual one is compiled with its class.
    unasked = library_names_of(unit).names | words(" ".join(_VIRTUAL.findall("".join(codes.values())))) | {""}
    for each, code in codes.items():
        is_template = each.flags & roles.IS_TEMPLATE
        if is_template and each.symbol and each.role == roles.FUNCTION:
            yield _keys_to(each, around, closed), code
            continue
        if is_template and each.role in (roles.FUNCTION, roles.MEMBER):
            parts = [(each.name, code)]
        elif each.flags & roles.IS_TRANSPARENT:
            parts = deferred_parts(code)
        else:
            parts = [("", ",".join(words(code.partition("=")[2]).intersection(each.signature.split())))]
        yield from (({name} - unasked, part) for name, part in parts)


def _keys_to(operator: Declaration, around: Surroundings, closed: set[str]) -> set[str]:
    """Its symbol, and what leads to an operand: a library's template may apply it to any value that it is given."""
    operand = min(closed.intersection(operator.taken.split()), default="")
    if not operand or operator.symbol in COMPARISONS:
        return set()
    leads = leads_in(around.unit.store, around.known_visits, {operand})[operand]
    ranges = (each.partition(".")[0] for each in leads if each.partition(".")[2] in IMPLICIT_NAMES)
    return {operator.symbol, *leads, *ranges}
