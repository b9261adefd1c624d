"""The launcher's verdict on one file after one commit, with stand-ins for all that needs a compile."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from benchmarks.replay.units import SourceFile
from benchmarks.replay.versions import NotReplayedError, Rewriter, Version
from odsbuild.cache.store import Cache
from odsbuild.cxx.inputs.scans import ScanCache
from odsbuild.cxx.pipeline.check import Checker
from odsbuild.cxx.pipeline.contexts import Effects, HeaderContext
from odsbuild.cxx.pipeline.edits import _held_changes
from odsbuild.cxx.pipeline.lookup import Hit
from odsbuild.cxx.pipeline.storing import includes_of
from odsbuild.cxx.pipeline.view import CompileView
from odsbuild.cxx.reasons import StoredReason
from odsbuild.cxx.slicing.edit import Edit
from odsbuild.cxx.slicing.unit import GENERATED, WRITTEN, TranslationUnit, Visit
from odsbuild.cxx.store.history import StoredCompile
from odsbuild.support.disk import Disk

if TYPE_CHECKING:
    from odsbuild.cxx.pipeline.contexts import CheckDocument


class _AssumedObject(Hit):
    """An object that came with no warning, and may hold the lines of the headers that are `named`."""

    def __init__(self, named: set[str]) -> None:
        super().__init__(StoredCompile(), {}, {})
        self._named = named

    def has_lines_of(self, path: str) -> bool:
        return path in self._named


class _PassingContext(HeaderContext):
    """A context that reads the include closure of its header, gives no message and adds nothing to an object."""

    def __init__(self, real: HeaderContext, included: list[list[int]]) -> None:
        vars(self).update(vars(real))
        self._included = included

    def read(self) -> CheckDocument | None:
        visits = self._unit.visits
        # By visit, in the order in which they begin, how many have begun by its end.
        ends = {number: visits[number].end for number in range(self._root.end if self.source_line else 1)}

        def enter(number: int) -> None:
            if number not in ends:
                ends[number] = 0
                for included in self._included[number]:
                    enter(included)
                ends[number] = len(ends)

        enter(visits.index(self._root))
        if max(ends) >= self._root.end:
            return None
        names = [visits[number].path.rpartition("/")[2] for number in ends]
        facts = ["", *(visits[number].fact for number in ends if number)]
        return {"names": names, "facts": facts, "ends": list(ends.values()), "status": 0, "messages": [], "seen": None}

    def compile(self, check: CheckDocument, only_parses: bool, seen: object, base: object = None) -> CheckDocument:
        return check

    def effects_of(self, check: CheckDocument, earlier: dict[int, Visit], like: Effects | None = None) -> Effects:
        return Effects()


class _PassingChecker(Checker):
    def __init__(self, file: SourceFile, unit: TranslationUnit) -> None:
        super().__init__(file.view, unit)
        self._included = file.included

    def _contexts(self, number: int, is_own_only: bool) -> Iterator[HeaderContext]:
        return (_PassingContext(real, self._included) for real in super()._contexts(number, is_own_only))


class _Header(CompileView):
    """As much of a view as it takes to scan one content."""

    def __init__(self, content: bytes) -> None:
        self.scans = ScanCache(Cache(mode="off"), Disk(lambda _: content), 0)


class Judge:
    """Judges the files after one commit. `contents` has each changed file before and after it, or None if absent."""

    def __init__(self, rewriter: Rewriter, contents: dict[str, tuple[bytes | None, bytes | None]]) -> None:
        self._rewriter = rewriter
        self._contents = contents
        self._version = cache(Version)
        self._obstacle = cache(self._find_obstacle)

    def reasons(self, file: SourceFile) -> list[StoredReason]:
        """Why a file whose own source is unchanged is compiled. It is skipped if there is no reason."""
        changed = sorted(file.reads & self._contents.keys())
        kinds = {visit.path: visit.kind for visit in file.unit.visits} if file.unit else {}
        if others := [path for path in changed if kinds.get(path) not in (WRITTEN, GENERATED)]:
            return [("file_changed", path, "it counts whole") for path in others]
        if reasons := [reason for path in changed if (reason := self._obstacle(path))]:
            return reasons
        edits = {path: tuple(self._version(each or b"") for each in self._contents[path]) for path in changed}
        try:
            old, new = self._rewriter.units(file, {path: (before, after) for path, (before, after) in edits.items()})
        except NotReplayedError as problem:
            return [("not_replayed", problem.args[0], problem.args[1])]
        edit = Edit(old, new)
        holds_all = file.view.request.compiler.records_locations
        hit = _AssumedObject({path for path in changed if holds_all or kinds[path] == WRITTEN})
        reasons = edit.used_changes() or list(_held_changes(file.view, hit, edit, changed))
        return reasons or _PassingChecker(file, new).objections(edit, hit.stored)

    def _find_obstacle(self, path: str) -> StoredReason | None:
        before, after = self._contents[path]
        if before is None or after is None:
            return ("not_replayed", path, "the commit adds or removes it")
        if includes_of(_Header(before), path) != includes_of(_Header(after), path):
            return ("file_changed", path, "it includes other files")
        return None
