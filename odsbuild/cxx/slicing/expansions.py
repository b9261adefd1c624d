"""What edited headers expand to, so that only the first of their files runs the preprocessor.

An entry of the kind `expansion` holds for every file in which the header read the same before, and in which each macro
that its new text can reach has the same definition. It is made only if the edit changed nothing outside the header.
"""

from __future__ import annotations

from odsbuild.cxx.slicing.declarations import VERSION
from odsbuild.cxx.slicing.unit import GENERATED, TranslationUnit
from odsbuild.cxx.text.directives import SPLICE
from odsbuild.cxx.text.macros import MacroTable
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.words import words
from odsbuild.support.hashing import digest, digest_fields

_KIND = "expansion"
_DIRECTIVE = regex(rb"\n#[^\n]*")
_CONDITION = regex(rb"#[ \t]*(?:el)?if")
# These expand to something else in each file.
_OF_THE_FILE = {"__COUNTER__", "__INCLUDE_LEVEL__", "__BASE_FILE__", "__has_include", "__has_include_next"}


class Expansions:
    """The remembered expansions of the `paths` that were edited since the `old` unit. Raises LostError.

    `flags` are all else that the preprocessor's work depends on.
    """

    def __init__(self, old: TranslationUnit, paths: list[str], flags: list[str]) -> None:
        self._old = old
        self._store = old.store
        self._numbers = {path: [at for at, visit in enumerate(old.visits) if visit.path == path] for path in paths}
        macros = MacroTable(lines := self._store.text(old.macros))
        self._may_count = b"__COUNTER__" in lines
        self._keys = {path: self._key(path, macros, flags) for path in paths}

    def recall(self) -> TranslationUnit | None:
        """The unit as the preprocessor would give it now, if that is known."""
        new = self._old
        for path, key in self._keys.items():
            if (entry := self._store.cache.get(_KIND, key)) is None:
                return None
            for number, text in zip(self._numbers[path], entry["texts"], strict=True):
                new = new.with_text(number, path, text)
        return new

    def remember(self, new: TranslationUnit) -> None:
        """Note what the preprocessor has made of the headers."""
        old, text = self._old, self._store.text
        if new.messages != old.messages or len(new.visits) != len(old.visits):
            return
        for number, (before, after) in enumerate(zip(old.visits, new.visits, strict=True)):
            if (before.path, before.kind, before.is_fragment) != (after.path, after.kind, after.is_fragment):
                return
            if before.path not in self._keys and before.fact != after.fact:
                return
            # A directive that does nothing here may do something in another file.
            if before.path in self._keys and (
                _directives(text(before.text)) != _directives(text(after.text))
                or old.listed(number).directives != new.listed(number).directives
                or new.listed(number).has_hidden_pragmas
            ):
                return
        for path, key in self._keys.items():
            if key:
                self._store.cache.put(_KIND, key, {"texts": [new.visits[at].text for at in self._numbers[path]]})

    def _key(self, path: str, macros: MacroTable, flags: list[str]) -> str:
        """Nothing if the header may expand to something else in each file."""
        names, has_conditions = self._survey(path)
        reach = macros.reach_of(names)
        # Its earlier text may have used a macro that counts.
        if macros.may_paste(reach) or not reach.isdisjoint(_OF_THE_FILE) or self._may_count:
            return ""
        fields = [VERSION, *flags, self._store.disk.digest(path)]
        for visit in (self._old.visits[number] for number in self._numbers[path]):
            # Ahead of a header's first code there is only its guard and its #include lines, unless it has conditions.
            is_plain = visit.kind != GENERATED and not has_conditions
            marks = [mark for mark in visit.marks[is_plain:] if mark >= 0]
            fields += [visit.fact, str(visit.is_fragment), visit.spelling if visit.kind == GENERATED else visit.content]
            for name in sorted(reach & macros.names):
                bodies = [macros.body_at(name, mark) for mark in marks]
                fields += [name, str(bodies)] if any(body is not None for body in bodies) else []
        return digest_fields(*fields)

    def _survey(self, path: str) -> tuple[set[str], bool]:
        """The names in a header, and whether it has a condition other than a guard. It may run to megabytes."""
        cache, content = self._store.cache, self._store.disk.read(path) or b""
        key = digest_fields(VERSION, "names", digest(content))
        if (entry := cache.get(_KIND, key)) is None:
            entry = {"names": " ".join(words(SPLICE.sub(b"", content))), "conditions": len(_CONDITION.findall(content))}
            cache.put(_KIND, key, entry)
        return set(entry["names"].split()), entry["conditions"] > 1


def _directives(text: bytes) -> list[bytes]:
    return _DIRECTIVE.findall(b"\n" + text)
