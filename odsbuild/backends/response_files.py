"""Expands `@file` arguments as LLVM's tools do on Unix."""

from __future__ import annotations

import os

from odsbuild.backends.arguments import UnusualCommandError
from odsbuild.support.files import read_bytes
from odsbuild.support.response_words import split_words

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
        found = None if data is None or b"\0" in data else split_words(os.fsdecode(data.removeprefix(b"\xef\xbb\xbf")))
        if found is None or len(files) == _MOST_FILES:
            raise UnusualCommandError("response_file", word)
        files.append(os.path.abspath(word[1:]))
        remaining += reversed(found)
    return expanded, files
