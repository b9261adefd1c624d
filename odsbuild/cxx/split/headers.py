"""The headers around a source file's body: their words, and where those are not enough, their declarations."""

from __future__ import annotations

import re
from functools import cached_property

from odsbuild.cxx.reasons import NotSplitError
from odsbuild.cxx.slicing.library_index import LibraryIndex
from odsbuild.cxx.split.body import PreprocessedSource, TracedText
from odsbuild.cxx.split.declarations import SourceDeclaration
from odsbuild.cxx.text.outline import Outline
from odsbuild.cxx.text.preprocessed import FileVisit
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.words import LEAD_EXPRESSIONS, words

_AFTER_CALLED_NAME = regex(r"\s*(?:<|\(\s*[^\s)])")
_BEFORE_CALLED_NAME = regex(rf"(?:[^\w\s.:>]|[^-]>|[^:]:|\b(?:{'|'.join(sorted(LEAD_EXPRESSIONS))}))\Z")
# That pattern is tried at every position, so it is given only this many characters before the name.
_BEFORE_LENGTH = 16


class SourceHeader:
    """One visit to a header, which is included at `position` in the body."""

    def __init__(self, visit: FileVisit, text: str, position: int, is_library: bool) -> None:
        self.visit, self.text, self.position, self.is_library = visit, text, position, is_library
        self.words = words(text)

    @cached_property
    def outlined(self) -> tuple[list[SourceDeclaration], str]:
        """Its declarations, and the text after them that could not be read."""
        try:
            traced = TracedText([(self.text, (self.visit.path, 0))])
        except NotSplitError:
            return [], self.text
        outline = Outline(traced.masked, 0, len(traced.code))
        unread = "" if outline.stopped_at is None else traced.code[outline.stopped_at :]
        return [SourceDeclaration(entry, traced) for entry in outline.entries], unread

    def may_declare_variable(self, name: str) -> bool:
        """Whether it may, outside a class, and leave the definition to the source file. That takes an `extern`."""
        if not (needed := {"extern", name}) <= self.words:
            return False
        declarations, unread = self.outlined
        return name in words(unread) or any(needed <= each.words for each in declarations)

    def may_call(self, name: str) -> bool:
        """Whether it may do so with arguments and no qualifier, which looks in the arguments' namespaces."""
        text, start = self.text if name in self.words else "", -1
        while (start := text.find(name, start + 1)) >= 0:
            if _AFTER_CALLED_NAME.match(text, start + len(name)):
                if _BEFORE_CALLED_NAME.search(text[max(start - 100, 0) : start].rstrip()[-_BEFORE_LENGTH:]):
                    return True
        return False


class SourceHeaders:
    """All those of a source file. The `own` ones are not the compiler's, LLVM's or MLIR's."""

    def __init__(self, source: PreprocessedSource, index: LibraryIndex) -> None:
        self._index = index
        self.all = [
            SourceHeader(visit, "\n".join(runs), source.body.starts[line] - 1, source.is_library(visit.path))
            for visit, (line, runs) in source.header_runs.items()
        ]
        self.own = [each for each in self.all if not each.is_library]
        self.text = "\n".join(each.text for each in self.all)
        self.words = set[str]().union(*(each.words for each in self.all))

    def count(self, pattern: str) -> int:
        return len(re.findall(pattern, self.text))

    def library_calls(self, name: str) -> bool:
        return any(each.is_library and each.may_call(name) for each in self.all)

    def library_calls_early(self, name: str) -> bool:
        """Whether one of its templates may call that function as soon as the template is used."""
        visits = (each.visit for each in self.all if each.is_library and each.may_call(name))
        rows = [self._index.get(visit.path, visit.fingerprint(), visit) for visit in visits]
        self._index.save()
        return any(row and name in row.early_calls.split() for row in rows)
