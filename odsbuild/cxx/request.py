"""A request for one object: the command, its toolchain and the mode. Nothing changes it once it is made."""

from __future__ import annotations

import os

from odsbuild.cache.store import Cache
from odsbuild.cxx.compiler.command import CompileCommand
from odsbuild.cxx.compiler.toolchain import identify
from odsbuild.cxx.reasons import PassThroughError
from odsbuild.cxx.slicing.declarations import VERSION
from odsbuild.cxx.store.history import CompileHistory, StoredCompile
from odsbuild.cxx.store.state import SourceDirectory, StateDirectory
from odsbuild.support.hashing import digest_fields
from odsbuild.support.lazy import cached_property
from odsbuild.support.sandbox import lasting_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Final

    from odsbuild.cxx.compiler.driver import Compiler
    from odsbuild.cxx.reasons import StoredReason
    from odsbuild.cxx.store.places import BuildPlace
    from odsbuild.cxx.store.state import KeyParts


class Mode:
    """What the launcher's options ask for.

    With `keeps_times`, an output whose bytes are unchanged is left alone. Only Ninja's `restat` can bear that.
    """

    def __init__(self, precompiles: bool = False, splits: bool = False, keeps_times: bool = False) -> None:
        self.precompiles: Final = precompiles
        self.splits: Final = splits
        self.keeps_times: Final = keeps_times
        # Whether the object must be the plain compiler's. Otherwise the compiler may be given slices.
        self.is_exact: Final = not (precompiles or splits)


class CompileRequest:
    """One command that the launcher has taken on. Raises PassThroughError.

    `whole_source` is the user's file, if the command compiles only a piece of it, and `among` a name among the source
    files that are likely to be compiled next. Its base should hold the headers of `model_base`, if that is given.
    `remarks` are what `explain` is to say beside the reasons for a compile or a skip.
    """

    def __init__(
        self,
        command: CompileCommand,
        state: StateDirectory,
        cache: Cache,
        mode: Mode,
        *,
        whole_source: str = "",
        among: str = "",
        model_base: str = "",
        remarks: tuple[StoredReason, ...] = (),
    ) -> None:
        for path in filter(None, (command.output, command.depfile)):
            # The compiler will say what is wrong. A skip must not make the directory.
            if not os.access(os.path.dirname(path) or ".", os.W_OK):
                raise PassThroughError("special_file", path)
        self.command: Final = command
        self.state: Final = state
        self.cache: Final = cache
        self.mode: Final = mode
        self.whole_source: Final = whole_source or command.source
        self.is_shard: Final = self.whole_source != command.source
        self.among: Final = among or command.source
        self.model_base: Final = model_base
        self.remarks: Final = remarks
        # Where the work that files share is kept. Without a cache to write to, every file would repeat it.
        self.notes: Final = cache if cache.mode == "on" else state.private_cache()
        self.workspace: Final = SourceDirectory(state, command.source)
        self.toolchain: Final = identify(command, cache)
        self.key_parts: Final[KeyParts] = {
            # An object may hold its own name, as with split debug information.
            "command": digest_fields(
                *command.module_arguments, *command.arguments, command.output, *self.toolchain.wrapper_flags
            ),
            "compiler": self.toolchain.identity,
            "environment": digest_fields(*self.toolchain.environment),
            "directory": digest_fields(lasting_path(), _logical_directory(), state.directory),
        }
        self.history: Final = CompileHistory(cache, list(map(str, self.key_parts.values())), self.anywhere)

    @cached_property
    def compiler(self) -> Compiler:
        from odsbuild.cxx.compiler.driver import Compiler

        return Compiler(self.command, self.toolchain, self.mode.is_exact)

    @cached_property
    def place(self) -> BuildPlace:
        from odsbuild.cxx.store.places import BuildPlace

        return BuildPlace.of(self.state.root, _logical_directory(), self.whole_source)

    def anywhere(self) -> tuple[BuildPlace, str]:
        """Its place, and the key that the command has in any place."""
        command, toolchain, place = self.command, self.toolchain, self.place
        words = [*command.module_arguments, *command.arguments, command.output, *toolchain.wrapper_flags]
        words += ["--", *map(_seen_from_here, toolchain.environment)]
        words += [lasting_path(), _logical_directory(), self.state.directory]
        return place, digest_fields(VERSION, toolchain.identity, place.key_of(words))

    def last_compile(self) -> StoredCompile | None:
        """The one that the object was last made from in this tree."""
        last = self.state.read_state(self.command.output)
        return StoredCompile.load(self.cache, last.get("record", "")) if last else None

    def claim_parts(self, parts: dict[str, bytes]) -> None:
        """Write these parts, and keep them from being swept while the object refers to them."""
        self.state.parts.claim(self.state.name_of(self.command.output), parts)


def _seen_from_here(setting: str) -> str:
    """ccache's base directory is often above both roots. What counts is how far up it is."""
    name, _, value = setting.partition("=")
    return f"{name}={os.path.relpath(value)}" if name == "CCACHE_BASEDIR" and value else setting


def _logical_directory() -> str:
    """The working directory as debug information has it: PWD, if that is a name for it."""
    named = os.environ.get("PWD", "")
    return named if os.path.isdir(named) and os.path.samefile(named, ".") else os.getcwd()
