"""The launcher's look-up for objects that nobody has asked for yet. What it would write goes to a scratch directory."""

from __future__ import annotations

import copy
import os
import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from odsbuild.cache.settings import cache_mode
from odsbuild.cache.store import Cache
from odsbuild.cxx.compiler.chain import apply_settings
from odsbuild.cxx.compiler.command import CompileCommand
from odsbuild.cxx.forecast.shadow import ShadowCompiler, ShadowDisk, Substitutes
from odsbuild.cxx.launcher import LauncherOptions
from odsbuild.cxx.pipeline.lookup import Hit, look_up
from odsbuild.cxx.pipeline.view import CompileView
from odsbuild.cxx.reasons import PassThroughError, StoredReason
from odsbuild.cxx.request import CompileRequest, Mode
from odsbuild.cxx.split.partition import SplitDirectory
from odsbuild.cxx.split.partitioner import Partitioner
from odsbuild.cxx.split.pieces import Piece
from odsbuild.cxx.store.bases import BASE_KIND
from odsbuild.cxx.store.history import CompileHistory, StoredCompile
from odsbuild.cxx.store.state import SPLIT_DIRECTORY, StateDirectory
from odsbuild.support.errors import OdsbuildError
from odsbuild.support.files import FileLock

if TYPE_CHECKING:
    from odsbuild.cxx.store.state import KeyParts, ObjectState

_NOT_KNOWN: list[StoredReason] = [("not_in_cache", "", "")]
_FIRST: list[StoredReason] = [("first_compile", "", "")]
# Each piece of a file by its name, with what it reads that is not on the disk.
_Pieces = dict[str, tuple[CompileRequest, Substitutes]]


@dataclass(frozen=True)
class ObjectVerdict:
    """What the launcher would do for one object."""

    compiled: dict[str, list[StoredReason]]  # by piece, or under "" for the whole file, the reasons to compile it
    cpu_seconds: float  # that it takes to find this out


def rehearse(
    tree: str, states: Sequence[ObjectState], before: Substitutes, after: Substitutes, jobs: int
) -> list[ObjectVerdict]:
    """The verdict on each of a tree's objects, if it had been made from the files `before` and is asked for `after`."""
    if not states:
        return []
    # Processes, since each command has its own directory and variables. They share their checks as launchers do.
    quiet = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with (
        TemporaryDirectory(prefix="odsbuild-") as scratch,
        ProcessPoolExecutor(min(jobs, len(states)), get_context("fork"), quiet) as pool,
    ):
        try:
            return list(pool.map(_Rehearsal(tree, os.path.realpath(scratch), before, after).verdict, states))
        except BrokenExecutor:
            raise OdsbuildError("a process of the forecast was killed", hint="if memory ran out, lower -j") from None


class _ScratchCache(Cache):
    """A cache in a directory of its own, which has all that the user's has too."""

    def __init__(self, directory: str) -> None:
        super().__init__(directory, "on")
        self._behind = Cache(mode="off" if cache_mode() == "off" else "read-only")

    def path(self, kind: str, key: str) -> str:
        """A check may use a base, whose files are beside its entry. A look-up never makes or removes one."""
        return self._behind.path(kind, key) if kind == BASE_KIND else super().path(kind, key)

    def _read(self, kind: str, key: str) -> bytes | None:
        own = None if kind == BASE_KIND else super()._read(kind, key)
        return self._behind._read(kind, key) if own is None else own


class _ScratchState(StateDirectory):
    """Reads the states of the tree at `root`, and has its locks and temporary files in `directory`."""

    def __init__(self, root: str, directory: str) -> None:
        super().__init__(root)
        self.directory = directory

    def read_state(self, output: str) -> ObjectState | None:
        return StateDirectory(self.root).read_state(output)


class _ShadowHistory(CompileHistory):
    """The stored compiles under a key, or `only` one, for a look-up with those substitutes."""

    def __init__(self, request: CompileRequest, key: KeyParts, files: Substitutes, only: StoredCompile | None) -> None:
        in_tree = _with(request, state=StateDirectory(request.state.root))
        super().__init__(request.cache, list(map(str, key.values())), in_tree.anywhere)
        self._absent = {path for path, content in files.items() if content is not None and not os.path.exists(path)}
        self._only = only

    def compiles(self, source_digest: str) -> Iterator[StoredCompile]:
        for stored in [self._only] if self._only else super().compiles(source_digest):
            # The search for files that shadow others lists the real directories.
            stored.found = {
                path: was for path, was in stored.found.items() if os.path.realpath(path) not in self._absent
            }
            yield stored


class _ShadowView(CompileView):
    """The inputs of a request, some of which are substitutes."""

    def __init__(self, request: CompileRequest, lock: FileLock, files: Substitutes, scratch: str) -> None:
        super().__init__(_with(request, compiler=ShadowCompiler(request, files, scratch)), lock, ShadowDisk(files))

    def has_changed(self, paths: list[str]) -> bool:
        return False


@dataclass(frozen=True)
class _Rehearsal:
    """One edit, in one tree."""

    tree: str
    scratch: str
    before: Substitutes
    after: Substitutes

    def verdict(self, state: ObjectState) -> ObjectVerdict:
        started, environment = sum(os.times()[:4]), dict(os.environ)
        try:
            compiled = self._compiled(state)
        except (PassThroughError, OdsbuildError, OSError):
            compiled = {"": _NOT_KNOWN}
        finally:
            os.environ.clear()
            os.environ.update(environment)
        return ObjectVerdict({name: why for name, why in compiled.items() if why}, sum(os.times()[:4]) - started)

    def _compiled(self, state: ObjectState) -> dict[str, list[StoredReason]]:
        if unstored := [reason for reason in state["reasons"] if reason[0] in ("passed", "not_stored")]:
            return {"": unstored}
        if "run" not in state or not state["run"].get("words"):
            return {"": _NOT_KNOWN}
        os.chdir(state["run"]["directory"])
        options = LauncherOptions(state["run"]["words"])
        request = CompileRequest(
            CompileCommand(apply_settings(options.argv)),
            _ScratchState(self.tree, f"{self.scratch}/state"),
            _ScratchCache(f"{self.scratch}/cache"),
            Mode(options.precompiles, options.splits, keeps_times=True),
        )
        if "pieces" not in state:
            return {"": self._reasons(request, self.before, self.after)}
        pieces = self._pieces(request, options.ops_per_shard, self.after)
        if not pieces:
            return {"": [("not_split", request.command.source, "it cannot be any more")]}
        is_as_built = self.before.keys().isdisjoint(map(os.path.realpath, state["op_files"])) and all(
            self._is_as_built(piece) for piece, _ in pieces.values()
        )
        earlier = {} if is_as_built else self._pieces(request, options.ops_per_shard, self.before)
        return {
            name: self._reasons(piece, None if is_as_built else earlier.get(name, (piece, self.before))[1], files)
            for name, (piece, files) in pieces.items()
        }

    def _pieces(self, request: CompileRequest, ops_per_shard: int, files: Substitutes) -> _Pieces:
        directory = SplitDirectory(request, ops_per_shard)
        with request.workspace as lock:
            partition, texts = Partitioner(directory, lock, _ShadowView(request, lock, files, self.scratch)).plan()
        found: _Pieces = {}
        for document in partition["pieces"]:
            piece, source = Piece(directory, partition, document), document["source"]
            own = {source: texts[source]} if source in texts else piece.stand_ins
            found[piece.name] = piece.request(), {**files, **{os.path.realpath(path): own[path] for path in own}}
        return found

    def _is_as_built(self, piece: CompileRequest) -> bool:
        """Whether a piece was last made from the earlier files. What the split itself writes follows from those."""
        last = piece.last_compile()
        return last is not None and all(
            SPLIT_DIRECTORY in path for path in last.changed_inputs(ShadowDisk(self.before))
        )

    def _reasons(self, request: CompileRequest, before: Substitutes | None, after: Substitutes) -> list[StoredReason]:
        """Why it would be compiled. Without files `before`, its last compile is known to be from those."""
        state, last = request.state.read_state(request.command.output), request.last_compile()
        if state is None or last is None:
            return _NOT_KNOWN if state else _FIRST
        start = None
        if before is not None and last.changed_inputs(disk := ShadowDisk(before)):
            if disk.read(request.command.source) is None:
                return _FIRST
            # The tree is at another state, so first go back. Its later compiles would make the edit seem free.
            hit, _ = self._look_up(request, state["key"], before, None)
            if hit is None:
                return _NOT_KNOWN
            start = hit.stored
        hit, reasons = self._look_up(request, state["key"], after, start)
        return [] if hit else reasons

    def _look_up(
        self, request: CompileRequest, key: KeyParts, files: Substitutes, start: StoredCompile | None
    ) -> tuple[Hit | None, list[StoredReason]]:
        """The `key` is the build's own, since whoever asks may have other variables."""
        request = _with(request, key_parts=key, history=_ShadowHistory(request, key, files, start))
        with request.workspace as lock:
            asked = _with(request, last_compile=lambda: start) if start else request
            return look_up(_ShadowView(asked, lock, files, self.scratch))


def _with(request: CompileRequest, **parts: object) -> CompileRequest:
    """A copy of the request that has other parts."""
    other = copy.copy(request)
    vars(other).update(parts)
    return other
