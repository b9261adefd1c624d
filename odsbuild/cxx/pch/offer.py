"""The base as one attempt has it: chooses one that the file can have, and judges what came of the compile."""

from __future__ import annotations

import os
import re

from odsbuild.cxx.compiler.diagnostics import Messages, as_printed
from odsbuild.cxx.compiler.driver import CompilerRun
from odsbuild.cxx.pch.flags import BaseFlags
from odsbuild.cxx.pch.muting import forgotten_warnings, muting_options
from odsbuild.cxx.pch.selection import BaseSelector
from odsbuild.cxx.pch.stored import HEADER, PRECOMPILED, StoredBase, let_ccache_in
from odsbuild.cxx.reasons import FORGOTTEN_WARNING
from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.text.preprocessed import Preprocessed
from odsbuild.support.disk import Disk
from odsbuild.support.process import Finished

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from odsbuild.cxx.reasons import StoredReason

_TIME_MACRO = rb"__(?:DATE|TIME|TIMESTAMP)__"


class BaseOffer:
    """The base for one request, if it can have one. `preprocessed` gives what the file expands to without."""

    def __init__(self, request: CompileRequest, disk: Disk, preprocessed: Callable[[], Preprocessed | None]) -> None:
        self._request = request
        self._disk = disk
        self._flags = BaseFlags(request)
        self._selector: BaseSelector | None = None
        self._base: StoredBase | None = None
        self._is_to_blame = False
        self._obstacle = (self._obstacle_in_command(), "")
        if not self._obstacle[0]:
            try:
                self._select(preprocessed())
            except OSError as error:
                self._obstacle = ("file_error", str(error))

    @property
    def key(self) -> str:
        """The key of the base, or nothing."""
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

    def objection(self, run: CompilerRun, sliced: list[str], may_retry: bool) -> str:
        """Why the file must be compiled again, or nothing.

        If it need not, the run's dependencies become what they would be without a base, so that a skip is decided as
        ever. The base may hold one of the `sliced` headers whole, but the file uses no more of it for that.
        """
        base, selector, finished, options = self._base, self._selector, run.finished, self.options()
        assert base and selector
        if forgotten := forgotten_warnings(base, finished.stderr) if self._flags.is_gcc else {}:
            selector.census.change(lambda document: document["muted"].update(forgotten))
            if may_retry and self.options() != options:
                return FORGOTTEN_WARNING
        may_warn_wrongly = forgotten or (finished.stderr and selector.hides_warnings)
        if finished.status or may_warn_wrongly or not self._add_warnings_of_options(finished):
            self._obstacle, self._is_to_blame = ("compile_failed" if finished.status else "doubtful_warning", ""), True
            return self._obstacle[0]
        run.dependencies = base.dependencies(self._request.command.source, run.dependencies, sliced, self._disk)
        return ""

    def outcome(self, is_used: bool, has_passed: bool) -> StoredReason:
        """Count whether the object was made with the base, and say so for `explain`."""
        if self._base and is_used:
            self._request.cache.count("cxx.base.used")
            return ("base", self._base.key, str(len(self._base.inputs)))
        if self._base and self._selector and self._is_to_blame and has_passed:
            self._selector.note_failure(self._base)
        obstacle = self._obstacle if self._is_to_blame or not self._base else ("compile_failed", "")
        self._request.cache.count(f"cxx.no_base.{obstacle[0]}")
        return ("no_base", *obstacle)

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

    def _select(self, plain: Preprocessed | None) -> None:
        request = self._request
        if plain is None:
            self._obstacle = ("compile_failed", "")
            return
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
        alone = self._request.compiler.check([*flags.shared, *flags.macros, "-x", "c++", os.devnull])
        first, rest = Messages(alone.stderr), Messages(finished.stderr)
        if count := first.warning_count + rest.warning_count:
            # The driver's own warnings, as of an unused option, come first.
            of_driver = [each for each in rest.diagnostics if not each.line]
            located = [each for each in (*first.diagnostics, *rest.diagnostics) if each.line]
            finished.stderr = as_printed([*of_driver, *located], count)
        return not alone.status and rest.is_understood

    def _let_ccache_in(self, plain: Preprocessed) -> None:
        """ccache leaves a compile with a precompiled header alone, unless it is told that the time plays no part."""
        texts = [os.fsencode(" ".join(self._flags.macros)), *(self._disk.read(path) or b"" for path in plain.by_path)]
        if not any(map(re.compile(_TIME_MACRO).search, texts)):
            let_ccache_in()
