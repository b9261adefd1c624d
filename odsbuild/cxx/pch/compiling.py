"""The launcher's side of a base: compiles with one if the file can have it, and again without if that fails."""

from __future__ import annotations

import os
import re

from odsbuild.cxx.pch.expansion import PREPROCESS, Expansion
from odsbuild.cxx.pch.flags import BaseFlags
from odsbuild.cxx.pch.muting import forgotten_warnings, muting_options
from odsbuild.cxx.pch.selection import BaseSelector
from odsbuild.cxx.pch.stored import HEADER, PRECOMPILED, StoredBase, let_ccache_in
from odsbuild.cxx.request import CompileRequest
from odsbuild.support.disk import Disk
from odsbuild.support.process import Finished, run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Protocol, TypeVar

    from odsbuild.cxx.slicing.sliced_header import StoredReason

    class _CompilerRun(Protocol):
        """What a compiler printed, and the files that it says it read."""

        finished: Finished
        dependencies: list[str]

    _Run = TypeVar("_Run", bound=_CompilerRun)

_TIME_MACRO = rb"__(?:DATE|TIME|TIMESTAMP)__"
_WARNING_COUNT = rb"(?m)^(\d+) warnings? generated\.\n"
_DRIVER_WARNING = rb"(?m)^[\w+.-]*clang[\w+.-]*: .*\n"


class BaseOffer:
    """The base for one request, if it can have one. `preprocessed` is its `-E -dD -dI` output, if at hand."""

    def __init__(self, request: CompileRequest, disk: Disk, preprocessed: bytes | None) -> None:
        self._request = request
        self._disk = disk
        self._flags = BaseFlags(request)
        self._selector: BaseSelector | None = None
        self._base: StoredBase | None = None
        self._obstacle = (self._obstacle_in_command(), "")
        if not self._obstacle[0]:
            try:
                self._select(preprocessed)
            except OSError as error:
                self._obstacle = ("file_error", str(error))

    @property
    def key(self) -> str:
        """The key of the base that the object was made with, or nothing."""
        return self._base.key if self._base else ""

    def options(self) -> list[str]:
        """What gives a compiler the base. It must come before any other forced include."""
        if not (self._base and self._selector):
            return []
        if not self._flags.is_gcc:
            return ["-include-pch", self._base.stem + PRECOMPILED]
        # Left to itself, GCC would read the text of the base in silence if it could not use the precompiled file.
        options = ["-include", self._base.stem + HEADER, "-Werror=invalid-pch"]
        return [*options, *muting_options(self._base, self._selector.census)]

    def compile(self, run_with: Callable[[list[str]], _Run], sliced: list[str]) -> _Run:
        """Have `run_with` compile with the base's options, and if need be again with none.

        The dependencies come back as they would be without a base, so that a skip is decided as ever. The base may
        hold one of the `sliced` headers whole, but the file uses no more of it for that.
        """
        base, selector, options = self._base, self._selector, self.options()
        result = run_with(options)
        if not (base and selector):
            return result
        if forgotten := self._forgotten_warnings(result.finished):
            selector.census.change(lambda document: document["muted"].update(forgotten))
            if self.options() != options:
                result = run_with(self.options())
        finished = result.finished
        may_warn_wrongly = (finished.stderr and selector.hides_warnings) or self._forgotten_warnings(finished)
        if not finished.status and not may_warn_wrongly and self._add_warnings_of_options(finished):
            source = self._request.command.source
            result.dependencies = base.dependencies(source, result.dependencies, sliced, self._disk)
            return result
        self._base, self._obstacle = None, ("compile_failed" if finished.status else "doubtful_warning", "")
        result = run_with([])
        if not result.finished.status:
            selector.note_failure(base)
        return result

    def outcome(self) -> StoredReason:
        """Count whether the object was made with a base, and say so for `explain`."""
        if self._base:
            self._request.cache.count("cxx.base.used")
            return ("base", self._base.key, str(len(self._base.inputs)))
        self._request.cache.count(f"cxx.no_base.{self._obstacle[0]}")
        return ("no_base", *self._obstacle)

    def _obstacle_in_command(self) -> str:
        command = self._request.command
        own = [name + suffix for name in command.forced_includes for suffix in (".gch", ".pch")]
        if "-include-pch" in command.arguments or any(map(os.path.exists, own)):
            return "own_precompiled_header"
        if self._flags.may_compile_elsewhere:
            return "remote_compile"
        if self._flags.reads_macro_file:
            return "macro_file"
        return "cache_off" if self._request.cache.mode == "off" else ""

    def _select(self, preprocessed: bytes | None) -> None:
        request, command = self._request, self._request.command
        if preprocessed is None:
            finished = run([*command.bare_program, *command.arguments, *PREPROCESS, "-w"])
            if finished.status:
                self._obstacle = ("compile_failed", "")
                return
            preprocessed = finished.stdout
        plain = Expansion(preprocessed)
        self._selector = selector = BaseSelector(request, self._flags, plain, self._disk)
        if request.cache.mode == "on" and (model := StoredBase.load(request.cache, request.model_base)):
            selector.imitate(model)
        else:
            selector.select()
        self._base, self._obstacle = selector.base, selector.obstacle
        if self._base and self._flags.uses_ccache:
            self._let_ccache_in(plain)

    def _add_warnings_of_options(self, finished: Finished) -> bool:
        """After a precompiled header, Clang no longer says that two -D options clash. False if that is an error."""
        flags = self._flags
        if flags.is_gcc or not flags.redefines_macro:
            return True
        alone = run([*flags.compiler, *flags.shared, *flags.macros, "-fsyntax-only", "-x", "c++", os.devnull])
        if count := sum(map(int, re.findall(_WARNING_COUNT, alone.stderr + finished.stderr))):
            total = b"%d warning%s generated.\n" % (count, b"s" * (count > 1))
            # The driver's own warnings, as of an unused option, are in both and come first.
            driver = b"".join(re.findall(_DRIVER_WARNING, finished.stderr))
            messages = re.sub(_DRIVER_WARNING, b"", alone.stderr + finished.stderr)
            finished.stderr = driver + re.sub(_WARNING_COUNT, b"", messages) + total
        return not alone.status

    def _forgotten_warnings(self, finished: Finished) -> dict[str, str]:
        return forgotten_warnings(self._base, finished.stderr) if self._base and self._flags.is_gcc else {}

    def _let_ccache_in(self, plain: Expansion) -> None:
        """ccache leaves a compile with a precompiled header alone, unless it is told that the time plays no part."""
        texts = [os.fsencode(" ".join(self._flags.macros)), *(self._disk.read(path) or b"" for path in plain.by_path)]
        if not any(map(re.compile(_TIME_MACRO).search, texts)):
            let_ccache_in()
