"""One compile command: its key, its earlier results, and the delivery of a result."""

from __future__ import annotations

import os
import sys

from odsbuild.cache.store import Cache
from odsbuild.cxx.command import Command
from odsbuild.cxx.header import VERSION
from odsbuild.cxx.record import History, Record
from odsbuild.cxx.slicing import Headers, Slice
from odsbuild.cxx.toolchain import environment, identify
from odsbuild.cxx.tree import Tree, Workspace
from odsbuild.support.disk import Disk
from odsbuild.support.files import write_atomically, write_if_changed
from odsbuild.support.hashing import digest_fields
from odsbuild.support.process import Finished, write_stderr

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.record import Reason

_MOST_REASONS = 50


class Job:
    """With `keeps_times`, an output whose bytes are unchanged is left alone. Only Ninja's `restat` can bear that."""

    def __init__(self, command: Command, tree: Tree, cache: Cache, keeps_times: bool) -> None:
        self.command = command
        self.tree = tree
        self.cache = cache
        self.keeps_times = keeps_times
        self.workspace = Workspace(tree, command.source)
        self.headers = Headers(cache)
        self.toolchain = identify(command, cache)
        # Split debug information records where the outputs are.
        named_outputs = command.outputs if len(command.outputs) > 1 else []
        self._key_parts = {
            "command": digest_fields(*command.arguments, *named_outputs),
            "compiler": self.toolchain.identity,
            "environment": digest_fields(*environment()),
            "directory": digest_fields(os.getcwd(), _logical_directory(), tree.directory),
        }
        self.history = History(cache, digest_fields(VERSION, *self._key_parts.values()))
        self._disk = Disk()

    @property
    def unused_code_shows(self) -> bool:
        """Unoptimised, GCC emits templates in order of first use, and constants that only unused code needs."""
        return self.toolchain.is_gcc and self.command.is_unoptimised

    def run(self) -> Finished:
        """Leaves the outputs in place, and returns what to print."""
        if skipped := self._skip():
            return skipped
        from odsbuild.cxx.compiling import Compilation

        return Compilation(self, self._reasons_to_compile()).run()

    def deliver(self, record: Record, outputs: list[bytes]) -> None:
        write = write_if_changed if self.keeps_times else write_atomically
        if self.command.depfile:
            write_atomically(self.command.depfile, self.command.depfile_text(record.dependencies()))
        for path, content in zip(self.command.outputs, outputs, strict=True):
            write(path, content)

    def note(self, outcome: str, reasons: list[Reason], record: Record, blob: str) -> None:
        """For `explain` and `affected`."""
        state = {
            "source": os.path.abspath(self.command.source),
            "outcome": outcome,
            "reasons": reasons[:_MOST_REASONS],
            "seconds": record.seconds,
            "key": self._key_parts,
            "record": blob,
            "declarations": {os.path.abspath(header.path): list(header.declarations) for header in record.headers},
            "whole": {os.path.abspath(path): why for path, why in record.whole.items()},
        }
        self.tree.write_state(self.command.output, state)

    def _skip(self) -> Finished | None:
        source_digest = self._disk.digest(self.command.source)
        for blob, record in self.history.records(source_digest):
            if next(record.differences(self._disk, self.headers, self.cache), None):
                continue
            outputs = [content for output in record.outputs if (content := self.cache.get_blob(output)) is not None]
            if len(outputs) != len(self.command.outputs) or not self._restore_shown_text(record):
                continue
            self.deliver(record, outputs)
            self.history.put_first(source_digest, blob)
            self.cache.count("cxx.skipped")
            self.cache.count("cxx.seconds_saved", record.seconds)
            spared = [("unused_change", header.path, "") for header in record.changed_headers(self._disk)]
            self.note("skipped", spared, record, blob)
            return Finished(0, record.stdout.encode("latin-1"), record.stderr.encode("latin-1"))
        return None

    def _restore_shown_text(self, record: Record) -> bool:
        """Warnings, assertions and debug information name parts, which may have been deleted since."""
        if self.workspace.has(record.shown):
            return True
        usage = record.load_usage(self.cache)
        if usage is None:
            return False
        slices = {}
        for header in record.headers:
            made = header.slice_again(self._disk.read(header.path), self.headers, usage)
            if not isinstance(made, Slice):
                return False
            slices[header.spelling] = made
        with self.workspace.lock():
            self.workspace.write(slices)
        return True

    def _reasons_to_compile(self) -> list[Reason]:
        """What differs from the last time that this object was made."""
        last = self.tree.read_state(self.command.output)
        if last is None or "key" not in last:
            return [("first_compile", "", "")]
        if changed := [part for part, value in self._key_parts.items() if last["key"].get(part) != value]:
            return [(f"{part}_changed", "", "") for part in changed]
        record = Record.load(self.cache, last["record"])
        differences = list(record.differences(self._disk, self.headers, self.cache)) if record else []
        return differences or [("not_in_cache", "", "")]


def _logical_directory() -> str:
    """Debug information takes the working directory from PWD, if that is a name for it."""
    named = os.environ.get("PWD", "")
    return named if os.path.isdir(named) and os.path.samefile(named, ".") else os.getcwd()


def report(finished: Finished) -> int:
    """Print what the compiler printed, and return an exit status."""
    sys.stdout.buffer.write(finished.stdout)
    write_stderr(finished.stderr)
    return finished.status if finished.status >= 0 else 128 - finished.status
