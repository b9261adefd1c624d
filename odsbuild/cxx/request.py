"""A request for one object: the command with its key and its history, and the delivery of a result."""

from __future__ import annotations

import os

from odsbuild.cache.store import Cache
from odsbuild.cxx.compiler.command import CompileCommand
from odsbuild.cxx.compiler.toolchain import identify
from odsbuild.cxx.reasons import PassThroughError
from odsbuild.cxx.slicing.header import VERSION
from odsbuild.cxx.slicing.slices import HeaderCache
from odsbuild.cxx.store.history import CompileHistory, StoredCompile
from odsbuild.cxx.store.state import SourceDirectory, StateDirectory
from odsbuild.support.files import remove
from odsbuild.support.hashing import digest_fields
from odsbuild.support.process import Finished

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.slicing.sliced_header import StoredReason
    from odsbuild.cxx.store.state import KeyParts, ObjectOutcome, ObjectState

_MOST_REASONS = 50
# LLVM's CMake modules give these to every project, and to its own build, so its generated headers have passed them.
_FATAL_IN_LLVM_TOO = ("-Werror=date-time", "-Werror=unguarded-availability-new")
_WARNINGS_OF_COMMENTS = ("documentation", "everything", "trailing-whitespace", "leading-whitespace")


class CompileRequest:
    """One command that the launcher has taken on.

    With `keeps_times`, an output whose bytes are unchanged is left alone. Only Ninja's `restat` can bear that.
    """

    def __init__(self, command: CompileCommand, state: StateDirectory, cache: Cache, keeps_times: bool) -> None:
        for path in filter(None, (command.output, command.depfile)):
            # The compiler will say what is wrong. A skip must not make the directory.
            if not os.access(os.path.dirname(path) or ".", os.W_OK):
                raise PassThroughError("special_file", path)
        self.command = command
        self.state = state
        self.cache = cache
        self.keeps_times = keeps_times
        # Whether it may have a precompiled base, and the key of one whose headers that should hold.
        self.precompiles = False
        self.model_base = ""
        # The user's file, if the command compiles only a piece of it.
        self.whole_source = command.source
        # A name among the source files that are likely to be compiled next.
        self.among = command.source
        # What `explain` is to say beside the reasons for a compile or a skip.
        self.remarks: list[StoredReason] = []
        self.workspace = SourceDirectory(state, command.source)
        self.headers = HeaderCache(cache)
        self.toolchain = identify(command, cache)
        wrapper_flags = self.toolchain.wrapper_flags
        flags = [*command.flags, *wrapper_flags]
        self.has_fatal_warnings = any(
            flag.startswith(("-Werror", "-pedantic-errors")) and flag not in _FATAL_IN_LLVM_TOO for flag in flags
        )
        # Whether a description can fail the compile.
        self.reads_comments = self.has_fatal_warnings and any(
            flag.removeprefix("-Werror=").removeprefix("-W").startswith(_WARNINGS_OF_COMMENTS) for flag in flags
        )
        self.key_parts: KeyParts = {
            # An object may hold its own name, as with split debug information.
            "command": digest_fields(
                *command.idle_module_arguments, *command.arguments, command.output, *wrapper_flags
            ),
            "compiler": self.toolchain.identity,
            "environment": digest_fields(*self.toolchain.environment),
            "directory": digest_fields(os.getcwd(), _logical_directory(), state.directory),
        }
        self.history = CompileHistory(cache, digest_fields(VERSION, *map(str, self.key_parts.values())))

    @property
    def unused_code_shows(self) -> bool:
        """Whether unused code shapes the object. At -O0, GCC emits its constants, and templates in order of use."""
        return self.toolchain.is_gcc and self.command.is_unoptimised

    def claim_parts(self, record: StoredCompile, contents: dict[str, bytes]) -> None:
        """Keep the parts that the record shows from being swept, and write those with `contents`."""
        self.state.parts.claim(self.state.name_of(self.command.output), list(record.shown), contents)

    def write_depfile(self, dependencies: list[str]) -> None:
        if self.command.depfile:
            self.workspace.replace(self.command.depfile, self.command.depfile_text(dependencies))

    def fail(self, finished: Finished, reasons: list[StoredReason], record: StoredCompile, blob: str) -> Finished:
        self.cache.count("cxx.failed")
        self.note("failed", reasons, record, blob)
        return finished

    def remove_outputs(self) -> None:
        """Otherwise Make would take them for good next time."""
        for path in self.command.outputs:
            remove(path)

    def note(self, outcome: ObjectOutcome, reasons: list[StoredReason], record: StoredCompile, blob: str) -> None:
        """Write the object's state, for `explain` and `affected`."""
        state: ObjectState = {
            "source": os.path.abspath(self.command.source),
            "outcome": outcome,
            "reasons": [*self.remarks, *reasons[:_MOST_REASONS]],
            "seconds": record.seconds,
            "cpu_seconds": record.cpu_seconds,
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
