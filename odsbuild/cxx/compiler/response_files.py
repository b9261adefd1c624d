"""Replaces each `@FILE` of a command by the words in that file, as GCC and Clang do."""

from __future__ import annotations

import os

from odsbuild.cxx.reasons import PassThroughError
from odsbuild.support.files import read_bytes
from odsbuild.support.response_words import split_words

_DEEPEST_NESTING = 16
_BYTE_ORDER_MARKS = (b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")


def expand(arguments: list[str], depth: int = 0) -> list[str]:
    """The arguments with no response file left. Raises PassThroughError where the compilers would not agree."""
    expanded = []
    for argument in arguments:
        if not argument.startswith("@"):
            expanded.append(argument)
            continue
        content = read_bytes(argument[1:])
        is_plain = content is not None and not content.startswith(_BYTE_ORDER_MARKS) and b"\0" not in content
        words = split_words(os.fsdecode(content or b"")) if is_plain and depth < _DEEPEST_NESTING else None
        if words is None:
            raise PassThroughError("response_file", argument)
        expanded += expand(words, depth + 1)
    return expanded
