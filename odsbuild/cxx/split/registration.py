"""Moves the registration of ops out of the rest, where `addOperations<...>` would instantiate a model of each.

The list of ops is replaced by text that ends the call, calls one function for each op in the same order, and opens
another call with no ops. Those functions are in the shards. So the rest does not even name the ops, and no template of
MLIR's is specialised, which another file could contradict.
"""

from __future__ import annotations

import re

from odsbuild.cxx.objects.linking import OWN_PREFIX
from odsbuild.cxx.split.body import DEFINITIONS_GUARD, LIST_GUARD, LIST_MARK, OP_LIST, BodyDirective
from odsbuild.cxx.split.definitions import OpFile
from odsbuild.cxx.split.selection import SourceSurvey
from odsbuild.cxx.text.outline import ANONYMOUS
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.words import words
from odsbuild.support.hashing import digest_fields

_BEFORE_LIST = regex(rf"\s*(?:this\s*->\s*)?addOperations\s*<\s*([\w:,\s{LIST_MARK}]*,)?\s*")
_AFTER_LIST = regex(rf"\s*(,[\w:,\s{LIST_MARK}]*)?>\s*\(\s*\)\s*;")
# What MLIR's function does, and so what the shards do in its place.
_KNOWN_MEANING = (
    r"void addOperations\(\)\s*\{\s*\(void\)\s*std::initializer_list<int>\s*\{\s*0,\s*"
    r"\(RegisteredOperationName::insert<Args>\(\*this\), 0\)\.\.\.\};\s*\}"
    r"|void addOperations\(\)\s*\{\s*\(RegisteredOperationName::insert<Args>\(\*this\), \.\.\.\);\s*\}"
)


class OpRegistration:
    """How one source uses the list in `op_file`. `moved` is empty unless it only passes it to `addOperations`."""

    def __init__(self, survey: SourceSurvey, op_file: OpFile) -> None:
        self._ops = op_file.ops
        self.sites = [each for each in survey.source.directives if (each.kind, each.subject) == (OP_LIST, op_file.path)]
        self.moved: list[str] = []
        self._first: list[str] = []
        self._last: list[str] = []
        neighbours = {_neighbours(survey, site) for site in self.sites}
        is_movable = len(self._ops) > 2 and _mean_the_same_anywhere(survey, self._ops) and _is_mlirs(survey)
        if len(neighbours) == 1 and (found := neighbours.pop()) and is_movable:
            # A comma beside the list needs an op to go with it.
            self._first, self._last = self._ops[:1] * found[0], self._ops[-1:] * found[1]
            self.moved = self._ops[len(self._first) : len(self._ops) - len(self._last)]

    def stand_in(self) -> str:
        """The text that the rest includes in place of the generated file."""
        listing = [",\n".join(self._ops)]
        if self.moved:
            calls = [
                f'{{ void {name}(::mlir::Dialect &) __asm__("{name}"); {name}(*this); }}'
                for name in map(_registrar_of, self.moved)
            ]
            listing = [*self._first, ">();", *calls, "addOperations<", *self._last]
        lines = ["// The ops are compiled apart from this file. Written by odsbuild-cxx."]
        lines += [f"#ifdef {LIST_GUARD}", f"#undef {LIST_GUARD}", *(listing if self.sites else []), "#endif"]
        return "\n".join([*lines, f"#undef {DEFINITIONS_GUARD}", ""])


def registrar(op: str) -> str:
    """The function that registers an op, on one line. It is weak, like the template that it stands for."""
    head = f"void {_registrar_of(op)}(::mlir::Dialect &dialect)"
    call = f"::mlir::RegisteredOperationName::insert<{op}>(dialect);"
    return f'extern "C" {{ __attribute__((weak, visibility("hidden"))) {head}; {head} {{ {call} }} }}'


def _registrar_of(op: str) -> str:
    return f"{OWN_PREFIX}add_{op.rpartition('::')[2]}_{digest_fields(op)[:8]}"


def _neighbours(survey: SourceSurvey, site: BodyDirective) -> tuple[bool, bool] | None:
    """Whether other ops stand before and after the list, if it is in a statement that only registers them."""
    code = survey.source.body.code
    start = max(code.rfind(mark, 0, site.position) for mark in ";{}") + 1
    before, after = _BEFORE_LIST.fullmatch(code, start, site.position), _AFTER_LIST.match(code, site.position + 1)
    if before is None or after is None or ANONYMOUS in survey.outline.scope_at(site.position):
        return None
    return bool(before[1]), bool(after[1])


def _mean_the_same_anywhere(survey: SourceSurvey, ops: list[str]) -> bool:
    """A macro in an op's name may change. And without a leading `::`, a function may find a namesake of the op."""
    if any(survey.source.macros.bodies(word)[1:] for word in words(" ".join(ops))):
        return False
    relative = [op.rpartition("::")[2] for op in ops if not op.startswith("::")]
    return not relative or survey.headers.count(rf"(?:class|struct) {max(relative, key=len)}\s*[:{{]") == 1


def _is_mlirs(survey: SourceSurvey) -> bool:
    """Whether the only `addOperations` is MLIR's, and does what it is known to do."""
    declared = r"(?:void|auto)\s+addOperations\b"
    if re.search(declared, survey.source.body.code):
        return False
    return survey.headers.count(r"void addOperations\b") == survey.headers.count(_KNOWN_MEANING) == 1
