"""Expands `@file` arguments as LLVM's tools do on Unix."""

from __future__ import annotations

import os

from odsbuild.backends.arguments import UnusualCommandError
from odsbuild.support.files import read_bytes

_MOST_FILES = 100


def expand(words: list[str]) -> tuple[list[str], list[str]]:
    """The arguments, and the files that they were read from."""
    expanded: list[str] = []
    files: list[str] = []
    remaining = words[::-1]
    while remaining:
        word = remaining.pop()
        if not word.startswith("@"):
            expanded.append(word)
            continue
        data = read_bytes(word[1:])
        if data is None or b"\0" in data or len(files) == _MOST_FILES:
            raise UnusualCommandError("response_file", word)
        files.append(os.path.abspath(word[1:]))
        remaining += reversed(_split(os.fsdecode(data.removeprefix(b"\xef\xbb\xbf"))))
    return expanded, files


def _split(text: str) -> list[str]:
    """Unlike in a shell, a backslash also escapes inside single quotes."""
    words = [""]
    quote = ""
    characters = iter(text)
    for character in characters:
        if character == "\\":
            words[-1] += next(characters, character)
        elif character == quote:
            quote = ""
            if not words[-1]:
                # LLVM versions differ on whether this is an argument.
                raise UnusualCommandError("response_file")
        elif not quote and character in "\"'":
            quote = character
        elif not quote and character in " \t\r\n":
            words.append("")
        else:
            words[-1] += character
    return [word for word in words if word]
