"""Whether a header stands where it would in a base: between declarations, at file scope, and under no pragma.

The same tokens mean something else inside a namespace or `extern "C"`, or after `#pragma pack`.
"""

from __future__ import annotations

import re

from odsbuild.cxx.text.lexer import MaskedText, NotUnderstoodError
from odsbuild.cxx.text.regex import regex

_PRAGMA = regex(rb"\n[ \t]*#pragma[ \t]+(?:(?:GCC|clang)[ \t]+)?(\w+)([^\n]*)")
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
        self._pushed_diagnostics = 0
        self._changed_diagnostics = False
        self.ignored_warnings: set[str] = set()

    @property
    def is_under_pragma(self) -> bool:
        return self._is_changed or any(self._pushed.values())

    @property
    def is_at_file_scope(self) -> bool:
        return self._is_understood and self._depth == 0 and self._last_character in ";}" and not self.is_under_pragma

    @property
    def changes_warnings(self) -> bool:
        return self._changed_diagnostics or self._pushed_diagnostics > 0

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
        for name, rest in _PRAGMA.findall(text) if b"#pragma" in text else ():
            verbs = re.split(rb"[\W_]+", name + rest.partition(b'"')[0])[:4]
            step = (b"push" in verbs) - (b"pop" in verbs)
            if name == b"diagnostic":
                self.ignored_warnings.update(map(bytes.decode, re.findall(rb'ignored\s*"-W([\w+-]+)', rest)))
                self._pushed_diagnostics += step
                self._changed_diagnostics |= not step and self._pushed_diagnostics <= 0
            elif name not in _WITHOUT_LASTING_EFFECT:
                kind = b"options" if name in (b"push_options", b"pop_options", b"optimize", b"target") else name
                self._pushed[kind] = self._pushed.get(kind, 0) + step
                self._is_changed |= not step and self._pushed[kind] <= 0
