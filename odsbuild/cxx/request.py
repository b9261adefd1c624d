"""A request for one object: the command with its key and its history, and the delivery of a result."""

from __future__ import annotations

import os

from odsbuild.cache.store import Cache
from odsbuild.cxx.command import CompileCommand
from odsbuild.cxx.history import CompileHistory, StoredCompile
from odsbuild.cxx.slicing.header import VERSION
from odsbuild.cxx.slicing.slices import HeaderCache
from odsbuild.cxx.state import SourceDirectory, StateDirectory
from odsbuild.cxx.toolchain import environment, identify
from odsbuild.support.files import write_atomically, write_if_changed
from odsbuild.support.hashing import digest_fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.slicing.sliced_header import StoredReason
    from odsbuild.cxx.state import KeyParts, ObjectOutcome, ObjectState

_MOST_REASONS = 50


class CompileRequest:
    """One command that the launcher has taken on.

    With `keeps_times`, an output whose bytes are unchanged is left alone. Only Ninja's `restat` can bear that.
    """

    def __init__(self, command: CompileCommand, state: StateDirectory, cache: Cache, keeps_times: bool) -> None:
        self.command = command
        self.state = state
        self.cache = cache
        self.keeps_times = keeps_times
        # Whether it may have a precompiled base, and the key of one whose headers that should hold.
        self.precompiles = False
        self.model_base = ""
        self.workspace = SourceDirectory(state, command.source)
        self.headers = HeaderCache(cache)
        self.toolchain = identify(command, cache)
        # Split debug information records where the outputs are.
        named_outputs = command.outputs if len(command.outputs) > 1 else []
        self.key_parts: KeyParts = {
            "command": digest_fields(*command.arguments, *named_outputs),
            "compiler": self.toolchain.identity,
            "environment": digest_fields(*environment()),
            "directory": digest_fields(os.getcwd(), _logical_directory(), state.directory),
        }
        self.history = CompileHistory(cache, digest_fields(VERSION, *map(str, self.key_parts.values())))

    @property
    def unused_code_shows(self) -> bool:
        """Whether unused code shapes the object. At -O0, GCC emits its constants, and templates in order of use."""
        return self.toolchain.is_gcc and self.command.is_unoptimised

    def deliver(self, record: StoredCompile, outputs: list[bytes]) -> None:
        """Write the depfile and the outputs."""
        write = write_if_changed if self.keeps_times else write_atomically
        if self.command.depfile:
            write_atomically(self.command.depfile, self.command.depfile_text(record.dependencies()))
        for path, content in zip(self.command.outputs, outputs, strict=True):
            write(path, content)

    def note(self, outcome: ObjectOutcome, reasons: list[StoredReason], record: StoredCompile, blob: str) -> None:
        """Write the object's state, for `explain` and `affected`."""
        state: ObjectState = {
            "source": os.path.abspath(self.command.source),
            "outcome": outcome,
            "reasons": reasons[:_MOST_REASONS],
            "seconds": record.seconds,
            "key": self.key_parts,
            "record": blob,
            "base": record.base,
            "declarations": {os.path.abspath(header.path): list(header.declarations) for header in record.headers},
            "whole": {os.path.abspath(path): why for path, why in record.whole.items()},
            "obstacle": record.obstacle,
            "object": self.state.name_of(self.command.output),
        }
        self.state.write_state(state)


def _logical_directory() -> str:
    """The working directory as debug information has it: PWD, if that is a name for it."""
    named = os.environ.get("PWD", "")
    return named if os.path.isdir(named) and os.path.samefile(named, ".") else os.getcwd()
