"""The launcher's directory in a build tree. All of it can be deleted at any time between builds.

.odsbuild/cxx/objects/DIGEST       what last happened to one object, and why
.odsbuild/cxx/parts/HEADER/NAME    kept declarations, named by content and shared by all source files
.odsbuild/cxx/claims/DIGEST        the parts that one object refers to
.odsbuild/cxx/slices/SOURCE/       one source file's stand-ins for the generated headers, while it is compiled
.odsbuild/cxx/work/SOURCE/         its lock and temporary files
"""

from __future__ import annotations

import os
import time

from odsbuild.cache.store import Cache
from odsbuild.cxx.store.parts import PartStore, write_in_place
from odsbuild.cxx.text.words import file_name
from odsbuild.support.ancestry import build_started
from odsbuild.support.build_note import note_build
from odsbuild.support.files import FileLock, is_within, remove, temporary_name
from odsbuild.support.hashing import digest_fields
from odsbuild.support.sandbox import lasting_path
from odsbuild.support.sealed import read_lasting, seal_lasting

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any, Literal, NotRequired, TypedDict

    from odsbuild.cxx.reasons import StoredReason

    ObjectOutcome = Literal["compiled", "skipped", "failed", "passed"]

    class KeyParts(TypedDict):
        """The digests that make up the key of a command."""

        command: str
        compiler: str
        environment: str
        directory: str

    class LauncherRun(TypedDict):
        """When and where the launcher worked on an object. If it made several, each has its own share of the time."""

        build: float  # when the Ninja or Make that started it began, or 0
        started: float
        ended: float
        cpu_seconds: float  # of its process and all that it started
        directory: str  # what the paths in the reasons and in the stored compile are relative to
        step: NotRequired[str]  # the output of its command, which for a piece is not the object
        words: NotRequired[list[str]]  # its options and its command, less the depfile's; none if that was passed on

    class ObjectState(TypedDict):
        """What last happened to one object. A command that was passed through has only the required fields."""

        source: NotRequired[str]
        outcome: ObjectOutcome
        reasons: list[StoredReason]
        seconds: NotRequired[float]
        cpu_seconds: NotRequired[float]  # the compiler's, when it last ran
        saved_seconds: NotRequired[float]  # the CPU time that this run spared the plain build
        error: NotRequired[str]  # the compiler's first, if it failed
        no_base: NotRequired[str]  # why the object was made without a precompiled base, as one of `REASONS`
        run: NotRequired[LauncherRun]
        key: NotRequired[KeyParts]
        record: NotRequired[str]  # the blob of the last compile that was stored, if any
        base: NotRequired[str]  # the key of the precompiled base that the object was made with, if any
        declarations: NotRequired[dict[str, list[str]]]  # those that it uses, by generated header
        whole: NotRequired[dict[str, str]]  # why each counts whole or, if it has `declarations` too, was not sliced
        is_tracked: NotRequired[bool]  # whether any of its headers is tracked by declaration
        obstacle: NotRequired[str]  # why the compiler was given no slices in fast mode, as one of `REASONS`
        pieces: NotRequired[dict[str, str]]  # if it is split, the object of each piece, relative to the build tree
        op_files: NotRequired[list[str]]  # the generated definitions that those were cut from
        object: str  # relative to the build tree


STATE_DIRECTORY = os.path.join(".odsbuild", "cxx")
SPLIT_DIRECTORY = os.path.join(".odsbuild", "split")
_LABEL = "object 1"
_LOCK_NAME = "lock"
_PRIVATE_CACHE_SIZE = 256 << 20


class StateDirectory:
    """The launcher's directory in the build tree at `root`. `step` and `words` are as in a LauncherRun."""

    def __init__(self, root: str, step: str = "", words: list[str] | None = None) -> None:
        self._step, self._words = step, words or []
        self._private: Cache | None = None
        self._noted_time, self._noted_cpu = time.time(), 0.0
        self.root = os.path.realpath(root)
        # Relative, so that a compiler cache sees the same command and the same text in every checkout.
        self.directory = os.path.relpath(os.path.join(self.root, STATE_DIRECTORY))
        self.parts = PartStore(lasting_path(self.root), self.directory)

    def private_cache(self) -> Cache:
        """The tree's own, for when the shared one cannot be written to."""
        self._private = self._private or Cache(os.path.join(self.directory, "checks"), "on", _PRIVATE_CACHE_SIZE)
        return self._private

    def close(self) -> None:
        if self._private:
            self._private.flush()

    def holds(self, path: str) -> bool:
        if STATE_DIRECTORY not in path:
            return False
        return path.startswith(self.parts.directory) or is_within(
            os.path.abspath(path), os.path.abspath(self.directory)
        )

    def name_of(self, path: str) -> str:
        """A file's path from the root of the build tree, wherever the command was run."""
        directory, name = os.path.split(path)
        real = os.path.join(os.path.realpath(directory), name)
        # In Bazel's trees, our own directory is a link.
        holder = os.path.dirname(os.path.realpath(f"{self.root}/.odsbuild")) if "/.odsbuild/" in real else self.root
        return os.path.relpath(real, holder if is_within(real, f"{holder}/.odsbuild") else self.root)

    def read_state(self, output: str) -> ObjectState | None:
        return _read_state(self._state_path(self.name_of(output)))

    def write_state(self, state: ObjectState) -> None:
        """In place, which leaves no temporary file. Half of a state counts as none."""
        times = os.times()
        now, cpu = time.time(), time.process_time() + times.children_user + times.children_system
        state["run"] = {
            "build": build_started(),
            "started": self._noted_time,
            "ended": now,
            "cpu_seconds": round(cpu - self._noted_cpu, 3),
            "directory": os.getcwd(),
            "step": self._step,
            "words": self._words,
        }
        self._noted_time, self._noted_cpu = now, cpu
        note_build(self.root)
        write_in_place(self._state_path(state["object"]), seal_lasting(_LABEL, state))

    def states(self) -> Iterator[ObjectState]:
        """Those of the build's own objects. The state of a split file speaks for its pieces."""
        directory = os.path.join(self.directory, "objects")
        for name in os.listdir(directory) if os.path.isdir(directory) else []:
            if (state := _read_state(os.path.join(directory, name))) and not is_own_object(state["object"]):
                yield state

    def _state_path(self, name: str) -> str:
        return os.path.join(self.directory, "objects", digest_fields(name))


def _read_state(path: str) -> ObjectState | None:
    state: Any = read_lasting(path, _LABEL)
    return state or None


def is_own_object(path: str) -> bool:
    """Whether only odsbuild has such an object: a piece of a split file, or a twin of verify mode's."""
    return SPLIT_DIRECTORY in path or STATE_DIRECTORY in path


def is_due(last: ObjectState | None, output: str, inputs: Iterable[str]) -> bool:
    """Whether the plain build would compile, by time stamps. A build may also ask for an object for our own sake."""
    if not (build_started() and last and "run" in last and last["outcome"] != "failed" and os.path.exists(output)):
        return True
    return any(os.path.exists(path) and os.path.getmtime(path) > last["run"]["started"] for path in inputs)


class SourceDirectory:
    """One source file's share of the tree. Only inside a `with` may the file be compiled or its object delivered."""

    def __init__(self, tree: StateDirectory, source: str) -> None:
        name = f"{file_name(os.path.basename(source))}-{digest_fields(tree.name_of(source))[:8]}"
        self.slices = os.path.join(tree.directory, "slices", name)
        self._work = os.path.join(tree.directory, "work", name)
        self._lock = FileLock(os.path.join(self._work, _LOCK_NAME))

    def __enter__(self) -> FileLock:
        """Take the lock, and remove what a killed launcher left."""
        self._lock.__enter__()
        self._tidy()
        return self._lock

    def __exit__(self, *exception: object) -> None:
        try:
            self._tidy()
        finally:
            self._lock.__exit__()

    def temporary(self, name: str) -> str:
        return os.path.join(self._work, name)

    def replace(self, path: str, content: bytes) -> None:
        """Write a file in one step. If the launcher is killed, what it leaves is here and not beside that file."""
        write_in_place(self.temporary("new"), content)
        self.move(self.temporary("new"), path)

    def move(self, temporary: str, path: str) -> None:
        """Put a temporary file in its place, in one step."""
        try:
            os.replace(temporary, path)
        except OSError:  # another file system
            import shutil

            beside = temporary_name(path)
            try:
                os.replace(shutil.copyfile(temporary, beside), path)
            finally:
                remove(beside)

    def _tidy(self) -> None:
        """Remove the temporary files. The slices go too: they have the names of headers, which projects install."""
        for name in os.listdir(self._work):
            if name != _LOCK_NAME:
                remove(self.temporary(name))
        for directory, _, names in os.walk(self.slices, topdown=False):
            for name in names:
                os.unlink(f"{directory}/{name}")
            os.rmdir(directory)

    def write_slices(self, texts: dict[str, bytes]) -> None:
        """`texts` go by the spelling of their #include."""
        for spelling, text in texts.items():
            if os.path.isabs(spelling) or ".." in spelling.split("/"):
                raise OSError(f"'{spelling}' leads out of the build tree")
            write_in_place(f"{self.slices}/{spelling}", text)
