"""Replaces each `@FILE` of a command by the words in that file, as GCC and Clang do."""

from __future__ import annotations

import os

from odsbuild.cxx.obstacles import PassThroughError
from odsbuild.support.files import read_bytes

_DEEPEST_NESTING = 16
_SPACE = " \t\r\n"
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
        words = _split(os.fsdecode(content or b"")) if is_plain and depth < _DEEPEST_NESTING else None
        if words is None:
            raise PassThroughError("response_file", argument)
        expanded += expand(words, depth + 1)
    return expanded


def _split(text: str) -> list[str] | None:
    """A backslash escapes any character, even in single quotes. None for an open quote or an empty word."""
    words: list[str] = []
    word: list[str] | None = None
    quote = ""
    characters = iter(text + "\n")
    for character in characters:
        if character in _SPACE and not quote:
            if word is not None:
                words.append("".join(word))
            word = None
            continue
        word = [] if word is None else word
        if character == "\\":
            word.append(next(characters))
        elif character == quote or (not quote and character in "'\""):
            quote = "" if quote else character
        else:
            word.append(character)
    return words if word is None and all(words) else None
