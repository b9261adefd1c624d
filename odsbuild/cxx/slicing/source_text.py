"""The names in an edited source file, read from its text alone."""

from __future__ import annotations

import re

from odsbuild.cxx.slicing.header import words
from odsbuild.cxx.slicing.masking import MaskedText, UnsliceableError

_SPLICE = re.compile(r"\\\r?\n")
_INCLUDE_LINE = re.compile(r"#\s*(?:include|import)[^\n]*")
_LITERALS = re.compile("\x02+")


def names_after_edit(before: bytes, after: bytes) -> set[str] | None:
    """The words of the new text, less its comments and #include lines, before any macro is expanded.

    None if the edit may bear on a header, which it cannot from below the last #include, or if the text pastes names.
    """
    try:
        old, new = _masked(before), _masked(after)
    except UnsliceableError:
        return None
    if _head(old) != _head(new) or "##" in new.code:
        return None
    literals = (new.text[found.start() : found.end()] for found in _LITERALS.finditer(_without_includes(new.code)))
    return words(" ".join([_without_includes(new.code), *literals]))


def _masked(content: bytes) -> MaskedText:
    text, splices = _SPLICE.subn("", content.decode("latin-1"))
    if splices and 'R"' in text:
        raise UnsliceableError("a raw string keeps its backslashes")
    return MaskedText(text)


def _head(masked: MaskedText) -> str:
    end = max((found.end() for found in _INCLUDE_LINE.finditer(masked.code)), default=0)
    return masked.text[:end]


def _without_includes(code: str) -> str:
    return _INCLUDE_LINE.sub(lambda found: " " * len(found[0]), code)
