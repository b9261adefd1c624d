"""The launcher's directory in a build tree. All of it can be deleted at any time between builds.

.odsbuild/cxx/objects/DIGEST       what last happened to one object, and why
.odsbuild/cxx/parts/HEADER/NAME    kept declarations, named by content and shared by all source files
.odsbuild/cxx/slices/SOURCE/       one source file's stand-ins for the generated headers
.odsbuild/cxx/work/SOURCE/         its lock and temporary files
"""

from __future__ import annotations

import os

from odsbuild.cxx.slicing.slices import Slice, file_name
from odsbuild.support.files import FileLock, is_within, read_bytes, remove, write_if_changed
from odsbuild.support.hashing import digest, digest_fields
from odsbuild.support.sealed import read_document, write_document

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, Literal, NotRequired, TypedDict

    from odsbuild.cxx.slicing.sliced_header import StoredReason

    ObjectOutcome = Literal["compiled", "skipped", "failed", "passed"]

    class KeyParts(TypedDict):
        """The digests that make up the key of a command."""

        command: str
        compiler: str
        environment: str
        directory: str

    class ObjectState(TypedDict):
        """What last happened to one object. A command that was passed through has only the required fields."""

        source: NotRequired[str]
        outcome: ObjectOutcome
        reasons: list[StoredReason]
        seconds: NotRequired[float]
        key: NotRequired[KeyParts]
        record: NotRequired[str]  # the blob of the last compile that was stored, if any
        base: NotRequired[str]  # the key of the precompiled base that the object was made with, if any
        declarations: NotRequired[dict[str, list[str]]]  # those that it uses, by generated header
        whole: NotRequired[dict[str, str]]  # why each of these generated headers was not sliced
        obstacle: NotRequired[str]  # why the compiler was given no slices, as one of `OBSTACLES`
        object: str  # relative to the build tree


STATE_DIRECTORY = os.path.join(".odsbuild", "cxx")
_LABEL = "object 1"
_LOCK_NAME = "lock"


class StateDirectory:
    """The launcher's directory in the build tree at `root`."""

    def __init__(self, root: str) -> None:
        self.root = os.path.realpath(root)
        # Relative, so that a compiler cache sees the same command and the same text in every checkout.
        self.directory = os.path.relpath(os.path.join(self.root, STATE_DIRECTORY))

    def holds(self, path: str) -> bool:
        return STATE_DIRECTORY in path and is_within(os.path.abspath(path), os.path.abspath(self.directory))

    def name_of(self, path: str) -> str:
        """A file's path from the root of the build tree, wherever the command was run."""
        directory, name = os.path.split(path)
        return os.path.relpath(os.path.join(os.path.realpath(directory), name), self.root)

    def read_state(self, output: str) -> ObjectState | None:
        return _read_state(self._state_path(self.name_of(output)))

    def write_state(self, state: ObjectState) -> None:
        write_document(self._state_path(state["object"]), _LABEL, {**state})

    def states(self) -> Iterator[ObjectState]:
        directory = os.path.join(self.directory, "objects")
        for name in os.listdir(directory) if os.path.isdir(directory) else []:
            if state := _read_state(os.path.join(directory, name)):
                yield state

    def _state_path(self, name: str) -> str:
        return os.path.join(self.directory, "objects", digest_fields(name))


def _read_state(path: str) -> ObjectState | None:
    state: Any = read_document(path, _LABEL)
    return state or None


class SourceDirectory:
    """One source file's share of the tree. Hold `lock()` while writing to it or compiling from it."""

    def __init__(self, tree: StateDirectory, source: str) -> None:
        name = f"{file_name(os.path.basename(source))}-{digest_fields(tree.name_of(source))[:8]}"
        self._base = tree.directory
        self._slices = os.path.join("slices", name)
        self._work = os.path.join(tree.directory, "work", name)

    def lock(self) -> FileLock:
        return FileLock(os.path.join(self._work, _LOCK_NAME))

    def temporary(self, suffix: str) -> str:
        """The path for a temporary file. It is never reused, as the compiler of a killed launcher may still write."""
        return os.path.join(self._work, os.urandom(8).hex() + suffix)

    def remove_temporaries(self) -> None:
        for name in os.listdir(self._work):
            if name != _LOCK_NAME:
                remove(os.path.join(self._work, name))

    def include_flags(self, has_quote_directories: bool) -> list[str]:
        slices = os.path.join(self._base, self._slices)
        quoted = ["-iquote", slices] if has_quote_directories else []
        return [*quoted, f"-I{slices}", f"-I{os.path.join(self._base, 'parts')}"]

    def write(self, slices: dict[str, Slice]) -> dict[str, str]:
        """Make these the only slices, by the spelling of their #include. Returns the digest of each file."""
        files = {}
        for spelling, made in slices.items():
            if os.path.isabs(spelling) or ".." in spelling.split("/"):
                raise OSError(f"'{spelling}' leads out of the build tree")
            files[os.path.join(self._slices, spelling)] = made.text
            files.update({os.path.join("parts", path): content for path, content in made.parts.items()})
        wanted = {os.path.join(self._base, path): content for path, content in files.items()}
        for directory, _, names in os.walk(os.path.join(self._base, self._slices)):
            for path in {os.path.join(directory, name) for name in names} - wanted.keys():
                os.unlink(path)
        # Even if it stays empty, for -Wmissing-include-dirs.
        os.makedirs(os.path.join(self._base, "parts"), exist_ok=True)
        for path, content in wanted.items():
            write_if_changed(path, content)
        return {path: digest(content) for path, content in files.items()}

    def has(self, files: dict[str, str]) -> bool:
        """Whether the files that `write` returned are still as it wrote them."""
        return all(digest(read_bytes(os.path.join(self._base, path)) or b"") == seen for path, seen in files.items())
