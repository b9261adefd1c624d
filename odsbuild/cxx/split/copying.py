"""The ways in which text can tell that it is a copy: by the addresses of its strings, and by its place."""

from __future__ import annotations

import os
from functools import cache

from odsbuild.cxx.reasons import WHOLE_FILE, NotSplitError
from odsbuild.cxx.slicing.declarations import CALLER_LOCATIONS
from odsbuild.cxx.split.definitions import GeneratedCode
from odsbuild.cxx.split.headers import SourceHeaders
from odsbuild.cxx.split.selection import ShardSelection
from odsbuild.cxx.text import shapes
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.words import words

LOCATIONS = {*CALLER_LOCATIONS, "__builtin_FILE", "__builtin_FILE_NAME"}
# The C library may locate an assertion by those too, which is never its caller's place.
_ASSERTION = regex(r"__assert_fail *\(.*?__builtin_LINE")
_REPORT = regex(r"(?:__assert_fail|llvm_unreachable_internal)\b[^;]*+")
_LITERAL = regex(r"""'(?:\\.|[^\\'])'|"(?:\\.|[^\\"\n])*\"""")
_ZERO = regex(r"\\(?:0{3}|0{1,2}(?![0-7])|x0+(?![\da-fA-F])|u0{4}|U0{8}|[oux]\{0+\}|N\{NUL)")
_RETURNED_STRING = regex(r'\breturn[\s(]*"')
_ANOTHER_STRING = "would point to another string in each piece"


def check_strings(shard: ShardSelection, runs: list[GeneratedCode], headers: SourceHeaders, are_apart: bool) -> None:
    """Raises NotSplitError. A linker merges equal strings, unless they hold a zero or guard zones keep them apart."""
    for each, text in shard.copied_texts().items():
        hands_out = '"' in text if each.kind == shapes.VARIABLE else _RETURNED_STRING.search(text)
        if _holds_zero(text) or (are_apart and hands_out):
            raise NotSplitError("identity", each.origin, f"'{each.name}' {_ANOTHER_STRING}")
    others = [*((run.text, run.origin) for run in runs), *((each.text, (each.visit.path, 0)) for each in headers.own)]
    for text, origin in others:
        if _holds_zero(text):
            raise NotSplitError("identity", origin, f"code here {_ANOTHER_STRING}")


def may_ask_its_place(shard: ShardSelection, headers: SourceHeaders) -> bool:
    """Whether any code may, if only through a default argument. Raises NotSplitError if it may ask for its column."""
    texts = [each.text for each in headers.all if not LOCATIONS.isdisjoint(each.words)]
    asked = LOCATIONS & words(_ASSERTION.sub("", "\n".join([*texts, *shard.copied_texts().values()])))
    names_column = "column" in shard.words or any("column" in each.words for each in headers.own)
    if "__builtin_COLUMN" in asked or ("__builtin_source_location" in asked and names_column):
        raise NotSplitError("not_understood", WHOLE_FILE, "code may ask for its column, which a copy does not keep")
    return bool(asked)


def check_paths(source: str, headers: SourceHeaders) -> None:
    """Raises NotSplitError. A shard names the headers beside the source file by their absolute paths."""
    for each in () if os.path.isabs(source) else headers.own:
        if (path := each.visit.path).startswith(os.path.dirname(source)) and not os.path.isabs(path):
            if f'"{path}"' in (text := _REPORT.sub("", each.text)) or "__builtin_FILE" in text:
                raise NotSplitError(
                    "not_understood", (path, 0), "it has its own relative path, which a shard would change"
                )


@cache
def _holds_zero(text: str) -> bool:
    literals = _LITERAL.findall(text) if _ZERO.search(text) else []
    return any(each[0] == '"' and _ZERO.search(each.replace("\\\\", "")) for each in literals)
