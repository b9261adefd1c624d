"""Has the compiler's front end check, once, the generated declarations that slices leave out.

The header that includes a generated one is checked by itself, since that verdict holds for every file that includes
it. If there is no such header, or it does not compile by itself, the source file is checked.
"""

from __future__ import annotations

import os

from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.slicing.contexts import HeaderEntry, InclusionContexts
from odsbuild.cxx.slicing.header import HeaderPiece, SplitHeader
from odsbuild.cxx.slicing.slices import PieceSelector, UsedNames, active_sections
from odsbuild.cxx.witnesses import WitnessStore
from odsbuild.support.disk import Disk
from odsbuild.support.files import FileLock, is_within
from odsbuild.support.hashing import digest_fields
from odsbuild.support.process import Finished, run


class WholeCheck:
    """The check for one translation unit. `base` are the options that give it a precompiled base, if it has one."""

    def __init__(
        self, request: CompileRequest, disk: Disk, contexts: InclusionContexts, usage: UsedNames, base: list[str]
    ) -> None:
        self._request = request
        self._disk = disk
        self._contexts = contexts
        self._usage = usage
        self._base = base
        self._witnesses = WitnessStore(request, disk)

    def note_text(self, path: str) -> None:
        """Work out which sections the compiler does not see whole, in today's text of a header that is sliced."""
        header = self._request.headers.get(self._disk.read(path) or b"")
        if not isinstance(header, str):
            self._contexts.generated[path][1] = header.code
            for entry in self._contexts.entries:
                if entry.path == path and not self._is_checked_elsewhere(entry):
                    entry.unseen_sections = self._unseen_sections(header, entry)

    def refusal_after_change(self, paths: list[str]) -> Finished | None:
        """The refusal of a file that was sound until these headers changed."""
        request, generated = self._request, self._contexts.generated
        if not request.reads_comments:
            paths = [
                path for path in paths if request.headers.code_of(self._disk.read(path) or b"") != generated[path][1]
            ]
        for path in paths:
            self.note_text(path)
        changed = [number for number, entry in enumerate(self._contexts.entries) if entry.path in paths]
        return self.refusal(since=changed[0]) if changed else None

    def refusal(self, since: int = 0) -> Finished | None:
        """What the front end says, if it refuses the file. Only the entries from that one on are in doubt."""
        doubtful = [entry for entry in self._contexts.entries[since:] if entry.unseen_sections]
        while doubtful := self._unvouched(doubtful):
            # The last one's includer is likely to include the others.
            entry = doubtful[-1]
            lock = os.path.join(self._request.state.directory, "work", digest_fields(entry.includer or entry.path))
            with FileLock(lock):
                if self._unvouched([entry]) and not self._check_includer(entry):
                    return self._check_source(doubtful)
            doubtful.pop()
        return None

    def _unvouched(self, entries: list[HeaderEntry]) -> list[HeaderEntry]:
        return self._witnesses.unvouched(self._contexts, entries, self._usage)

    def _is_checked_elsewhere(self, entry: HeaderEntry) -> bool:
        """Whether it comes from another build, such as MLIR's, and no warning in it can fail this one."""
        request = self._request
        may_fail = request.has_fatal_warnings and not entry.is_system
        return entry.is_trusted and not may_fail and not is_within(os.path.abspath(entry.path), request.state.root)

    def _unseen_sections(self, header: SplitHeader, entry: HeaderEntry) -> list[int]:
        selector = PieceSelector(header, self._usage)
        active = active_sections(header, entry.guards)
        # No slice has the comments.
        misses_comments = self._request.reads_comments and not entry.is_system
        is_repeated = entry is not next(other for other in self._contexts.entries if other.path == entry.path)

        def is_unseen(piece: HeaderPiece) -> bool:
            # An op header that is included again declares its classes again, which cannot go wrong.
            is_idle = is_repeated and piece.text.startswith("class ") and piece.text[6:-1].isidentifier()
            return misses_comments or not (is_idle or selector.keeps(piece))

        return [
            number
            for number, section in enumerate(header.sections)
            if section in active and any(map(is_unseen, section.pieces))
        ]

    def _check_includer(self, entry: HeaderEntry) -> bool:
        """Whether the entry's includer compiles by itself, in a way that speaks for the entry."""
        if not entry.includer or entry.opening or not self._witnesses.stands_alone(_text_of_includer(entry)):
            return False
        from odsbuild.cxx.slicing.reachability import SlicedUnit
        from odsbuild.cxx.slicing.translation_unit import FLAGS

        request = self._request
        arguments = [*request.command.flags, "-include", entry.includer, "-x", "c++", os.devnull]
        preprocessed = run([*request.command.bare_program, *arguments, *FLAGS])
        if preprocessed.status:
            return False
        alone = SlicedUnit(preprocessed.stdout, self._disk, request.headers, is_exact=False)
        entries = [other for other in alone.contexts.entries if not self._is_checked_elsewhere(other)]
        witnesses = [self._witnesses.make(alone.contexts, other, alone.usage) for other in entries]
        if (
            not any(
                alone.contexts.generated[other.path] == self._contexts.generated[entry.path]
                and self._witnesses.speaks_for(witness, self._contexts, entry, self._usage)
                for other, witness in zip(entries, witnesses, strict=True)
            )
            or self._run_front_end(arguments).status
        ):
            return False
        if self._disk.is_current(alone.paths):
            for other, witness in zip(entries, witnesses, strict=True):
                self._witnesses.add(alone.contexts, other, witness)
        return True

    def _check_source(self, entries: list[HeaderEntry]) -> Finished | None:
        finished = self._run_front_end(self._request.command.arguments)
        if finished.status:
            return finished
        if self._disk.is_current(self._contexts.generated):
            for entry in entries:
                self._witnesses.add(self._contexts, entry, self._witnesses.make(self._contexts, entry, self._usage))
            if entries[-1].includer and not entries[-1].opening:
                self._witnesses.note_dependent(_text_of_includer(entries[-1]))
        return None

    def _run_front_end(self, arguments: list[str]) -> Finished:
        self._request.cache.count("cxx.checked")
        compiler = self._request.command.bare_program
        finished = run([*compiler, *self._base, *arguments, "-fsyntax-only"])
        return run([*compiler, *arguments, "-fsyntax-only"]) if finished.status and self._base else finished


def _text_of_includer(entry: HeaderEntry) -> str:
    return " ".join([entry.includer, *entry.open_facts[-1:]])
