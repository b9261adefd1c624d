"""Which declarations may stand in more than one piece without changing the program."""

from __future__ import annotations

import re

from odsbuild.cxx.reasons import NotSplitError
from odsbuild.cxx.split.declarations import SourceDeclaration
from odsbuild.cxx.text.outline import DeclarationHead, UnbalancedError
from odsbuild.cxx.text.shapes import FUNCTION, TYPE, UNKNOWN, VARIABLE, outside_brackets
from odsbuild.cxx.text.words import words

_STATIC = re.compile(r"\b(?:static|thread_local|__thread)\b")
_ACTS_BY_ITSELF = re.compile(
    r"(?:__attribute__\s*\(\(|\[\[\s*(?:gnu|clang)::)[^;{]*?\b_*(?:constructor|destructor|section|alias|ifunc)_*\b"
)
_ASSEMBLY = re.compile(r"\b(?:asm|__asm__|__asm)\b")
_NEARBY = 200
_LITERAL_WORDS = {"true", "false", "nullptr", "sizeof"}


def check_copy(declaration: SourceDeclaration) -> None:
    """Raises NotSplitError unless a second copy of the declaration is as good as the first."""
    name = f"'{declaration.name or min(declaration.names, default='')}'"
    origin, code = declaration.origin, declaration.code
    if declaration.kind == UNKNOWN or _ASSEMBLY.search(code):
        raise NotSplitError("not_understood", origin, "this declaration is not understood")
    if _ACTS_BY_ITSELF.search(code):
        raise NotSplitError("initialiser", origin, f"{name} has an attribute that acts at start-up or in the linker")
    if declaration.kind == VARIABLE:
        if problem := _problem_with_variable(code):
            raise NotSplitError(problem[0], origin, f"{name} {problem[1]}")
        if not (declaration.is_internal or declaration.is_inline or declaration.is_template):
            if declaration.owner or "extern" in declaration.specifiers:
                raise NotSplitError("identity", origin, f"{name} is one object for the whole program")
    if declaration.kind == TYPE and declaration.is_internal and not declaration.is_specialisation:
        if declaration.has_bases or "virtual" in words(code):
            raise NotSplitError("identity", origin, f"{name} would be another type in each piece")
    if declaration.kind in (FUNCTION, TYPE, VARIABLE):
        inside = declaration.signature_end if declaration.kind != VARIABLE else declaration.head.position
        if found := first_state(code, inside - declaration.start, is_class=declaration.kind == TYPE):
            position, reason, why = found
            where = declaration.traced.origin_at(declaration.start + position)
            raise NotSplitError(reason, where, f"a static variable in {name} {why}")


def first_state(code: str, start: int, is_class: bool) -> tuple[int, str, str] | None:
    """The first static variable after `start` that may not be copied: its position, the reason, and a phrase."""
    for found in _STATIC.finditer(code, start):
        statement_start = max(code.rfind(mark, 0, found.start()) for mark in ";{}") + 1
        is_member = is_class and code.count("{", 0, found.start()) - code.count("}", 0, found.start()) == 1
        if is_member and _is_function(code, found.start()):
            continue
        statement = code[statement_start : code.find(";", found.end()) + 1]
        if problem := _problem_with_variable(statement):
            return found.start(), *problem
    return None


def check_header(declarations: list[SourceDeclaration]) -> None:
    """Raises NotSplitError if each piece that includes these declarations would get something of its own."""
    for each in declarations:
        is_constant = each.kind == VARIABLE and "const" in each.specifiers and not (each.is_inline or each.owner)
        if each.is_internal or (is_constant and not each.is_template) or _ACTS_BY_ITSELF.search(each.code):
            check_copy(each)


def keeps_state_for_each_type(declaration: SourceDeclaration) -> bool:
    """Whether it is a template whose every instance has a variable of its own that can change."""
    if not declaration.is_template:
        return False
    if declaration.kind == VARIABLE:
        return _problem_with_variable(declaration.code) is not None
    inside = declaration.signature_end - declaration.start
    found = first_state(declaration.code, inside, is_class=declaration.kind == TYPE)
    return found is not None and found[1] == "state"


def check_address(declaration: SourceDeclaration, code: str) -> None:
    """Raises NotSplitError if this code may tell one copy of a constant or a function from another."""
    name = re.escape(declaration.name)
    taken = rf"(?:[=(,{{?:]|return)\s*&\s*(?:\w*::)*{name}\b" if declaration.kind == VARIABLE else ""
    compared = rf"[=!]=\s*&?\s*(?:\w*::)*{name}\b(?!\s*[(<\[.])|(?<![.>])\b{name}\s*[=!]="
    has_address = declaration.kind == FUNCTION or declaration.head.mark == "["
    # Those patterns are slow over a whole file, since they start with no fixed text.
    mentions = re.finditer(name, code)
    code = " ; ".join(code[max(each.start() - _NEARBY, 0) : each.end() + _NEARBY] for each in mentions)
    if (taken and re.search(taken, code)) or (has_address and re.search(compared, code)):
        why = f"'{declaration.name}' would have another address in each piece"
        raise NotSplitError("identity", declaration.origin, why)


def _is_function(code: str, start: int) -> bool:
    try:
        return DeclarationHead(code, start, len(code)).is_function
    except UnbalancedError:
        return False


def _problem_with_variable(code: str) -> tuple[str, str] | None:
    try:
        head = DeclarationHead(code, 0, len(code))
    except UnbalancedError:
        return "not_understood", "is not understood"
    if "constexpr" in words(head.flat):
        return None
    # In `const char *name`, only the characters are constant.
    is_constant = "const" in words(head.flat.rpartition("*")[2]) and "&" not in head.flat
    is_alone = "," not in outside_brackets(code) and (head.mark != "(" or head.is_function)
    if not (is_constant and is_alone) or "volatile" in words(head.flat):
        return "state", "can change"
    if any(not word[0].isdigit() for word in words(code[head.position :]) - _LITERAL_WORDS):
        return "initialiser", "may be initialised at run time"
    return None
