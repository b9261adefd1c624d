"""The surroundings of a place in preprocessed text: open brackets, and the pragmas that are in force.

The same tokens mean something else inside a namespace or `extern "C"`, or after `#pragma pack`.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache

from odsbuild.cxx.text.directives import FRAGMENT_SUFFIXES
from odsbuild.cxx.text.lexer import MaskedText, NotUnderstoodError
from odsbuild.cxx.text.preprocessed import FileVisit, Preprocessed, has_code
from odsbuild.cxx.text.regex import regex

IGNORED = "ignored"

_PRAGMA = regex(rb"\n[ \t]*#pragma[ \t]+(?:(GCC|clang)[ \t]+)?(\w+)([^\n]*)")
_SETTING = regex(rb'(\w+)\s*"-[WR]([^"=]+)')
_WITHOUT_LASTING_EFFECT = {
    *(b"once", b"system_header", b"message", b"warning", b"region", b"endregion", b"mark"),
    *(b"push_macro", b"pop_macro", b"unroll", b"nounroll", b"loop", b"ivdep", b"novector"),
}


class ScopeTracker:
    """The place that preprocessed text has come to. In doubt, it is not at file scope."""

    def __init__(self) -> None:
        self._depth = 0
        self._last_character = ";"
        self._is_understood = True
        # How many times the state of each kind of pragma has been pushed, and whether one has changed it for good.
        self._pushed: dict[bytes, int] = {}
        self._is_changed = False
        # What the pragmas make of each warning, by its option without -W. One that only Clang obeys has `clang` ahead.
        self.warnings: dict[str, str] = {}
        self._pushed_warnings: list[dict[str, str]] = []

    @property
    def is_under_pragma(self) -> bool:
        """One that only turns a warning off does not count."""
        return self._is_changed or any(self._pushed.values()) or any(map(IGNORED.__ne__, self.warnings.values()))

    @property
    def is_at_file_scope(self) -> bool:
        return self._is_understood and self._depth == 0 and self._last_character in ";}" and not self.is_under_pragma

    @property
    def has_pragmas(self) -> bool:
        """Whether any at all is in force, or has yet to be undone."""
        return bool(self.warnings or self._pushed_warnings) or self.is_under_pragma

    def read(self, text: bytes) -> None:
        self.read_pragmas(text)
        text = _PRAGMA.sub(b"", text) if b"#pragma" in text else text
        try:
            code = MaskedText(text.decode("latin-1"), is_preprocessed=True).code.rstrip()
        except NotUnderstoodError:
            self._is_understood = False
            return
        self._depth += code.count("{") + code.count("(") - code.count("}") - code.count(")")
        self._last_character = code[-1:] or self._last_character

    def read_pragmas(self, text: bytes) -> None:
        for maker, name, rest in _PRAGMA.findall(text) if b"#pragma" in text else ():
            verbs = re.split(rb"[\W_]+", name + rest.partition(b'"')[0])[:4]
            step = (b"push" in verbs) - (b"pop" in verbs)
            if name == b"diagnostic":
                if step > 0:
                    self._pushed_warnings.append(dict(self.warnings))
                elif step:
                    self.warnings = self._pushed_warnings.pop() if self._pushed_warnings else {}
                elif found := _SETTING.search(rest):
                    self.warnings["clang " * (maker == b"clang") + found[2].decode("latin-1")] = found[1].decode()
            elif name not in _WITHOUT_LASTING_EFFECT:
                kind = b"options" if name in (b"push_options", b"pop_options", b"optimize", b"target") else name
                self._pushed[kind] = self._pushed.get(kind, 0) + step
                self._is_changed |= not step and self._pushed[kind] <= 0


def enclosed_headers(preprocessed: Preprocessed, is_read: Callable[[str], bool]) -> list[list[str]]:
    """Each header that begins in a declaration or under a pragma, with its includer. Only some files' text `is_read`.

    Its guard lets only the first #include through, so in another order of headers it may begin elsewhere.
    """
    tracker, has_pragmas = ScopeTracker(), [False]
    for visit, text in preprocessed.directive_runs:
        if is_pragma := b"#pragma" in text and is_read(visit.path):
            tracker.read_pragmas(text)
        has_pragmas.append(tracker.has_pragmas if is_pragma else has_pragmas[-1])

    @cache
    def is_in_declaration(visit: FileVisit) -> bool:
        if not (parent := visit.parent) or not parent.parent:
            return False
        above = parent.runs[: visit.runs_before] if is_read(parent.path) else []
        if any(map(has_code, above)):
            (scope := ScopeTracker()).read(b"".join(above))
            if not scope.is_at_file_scope:
                return True
        return is_in_declaration(parent)

    return [
        [visit.path, visit.parent.path]
        for visit in preprocessed.visits
        if visit.parent and not visit.path.endswith(FRAGMENT_SUFFIXES)
        if (has_pragmas[visit.position] or is_in_declaration(visit)) and visit.has_code()
    ]
