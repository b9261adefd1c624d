"""The base as one attempt has it: finds one that the file can have, and judges what came of the compile."""

from __future__ import annotations

import os
from collections.abc import Callable

from odsbuild.cxx.compiler.chain import DISTRIBUTORS, programs_behind
from odsbuild.cxx.compiler.diagnostics import Messages, as_printed
from odsbuild.cxx.compiler.driver import CompilerRun
from odsbuild.cxx.inputs.unrepeatable import reads_clock
from odsbuild.cxx.pch.flags import BaseFlags
from odsbuild.cxx.pch.muting import forgotten_warnings, muting_options
from odsbuild.cxx.pch.search import BaseSearch
from odsbuild.cxx.reasons import FORGOTTEN_WARNING, StoredReason
from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.store.bases import HEADER, PRECOMPILED, StoredBase
from odsbuild.cxx.text.preprocessed import Preprocessed
from odsbuild.support.disk import Disk
from odsbuild.support.finished import Finished


class BaseOffer:
    """The base for one request, if it can have one. `key` is its key, or nothing.

    `preprocessed` gives what the file expands to without, and `own` are the project's precompiled headers.
    """

    def __init__(
        self, request: CompileRequest, disk: Disk, preprocessed: Callable[[], Preprocessed | None], own: list[str]
    ) -> None:
        self._request = request
        self._disk = disk
        self._flags = BaseFlags(request)
        self._launchers = programs_behind(request.command.program)
        self._base: StoredBase | None = None
        self._is_to_blame = False
        # Why the object is not made with a base, if it is not. Unless more is found out, the file does not compile.
        self._reason = ("compile_failed", "")
        try:
            if reason := "own_precompiled_header" if own else self._reason_in_command():
                self._reason = (reason, "")
            elif plain := preprocessed():
                self._find(plain)
        except OSError as error:
            self._reason = ("file_error", str(error))
        self.key = self._base.key if self._base else ""

    def options(self) -> list[str]:
        """What gives a compiler the base. It must come before any other forced include."""
        if not (base := self._base):
            return []
        loading = self._request.compiler.flags_to_load(base.stem + HEADER, base.stem + PRECOMPILED)
        return [*loading, *muting_options(base, self._search.tally)]

    def objection(self, run: CompilerRun, sliced: list[str], may_retry: bool) -> str:
        """Why the file must be compiled again, or nothing.

        If it need not, the run's dependencies become what they would be without a base, so that a skip is decided as
        ever. The base may hold one of the `sliced` headers whole, but the file uses no more of it for that.
        """
        base, finished, options = self._base, run.finished, self.options()
        assert base
        may_forget = self._request.compiler.forgets_precompiled_pragmas
        if forgotten := forgotten_warnings(base, finished.stderr) if may_forget else {}:
            self._search.tally.change(lambda document: document["muted"].update(forgotten))
            if may_retry and self.options() != options:
                return FORGOTTEN_WARNING
        may_warn_wrongly = forgotten or (finished.stderr and self._search.hides_warnings)
        if finished.status or may_warn_wrongly or not self._add_warnings_of_options(finished):
            self._reason, self._is_to_blame = ("compile_failed" if finished.status else "doubtful_warning", ""), True
            return self._reason[0]
        run.dependencies = base.dependencies(self._request.command.source, run.dependencies, sliced, self._disk)
        return ""

    def outcome(self, is_used: bool, has_passed: bool) -> StoredReason:
        """Count whether the object was made with the base, and say so for `explain`."""
        if self._base and is_used:
            self._request.cache.count("cxx.base.used")
            return ("base", self.key, str(len(self._base.inputs)))
        if self._base and self._is_to_blame and has_passed:
            self._search.note_failure(self._base)
        self._request.cache.count(f"cxx.no_base.{self._reason[0]}")
        return ("no_base", *self._reason)

    def _reason_in_command(self) -> str:
        if not self._launchers.isdisjoint(DISTRIBUTORS):
            return "remote_compile"
        if any(flag.startswith("-imacros") for flag in self._request.command.flags):
            return "macro_file"
        return "cache_off" if self._request.cache.mode == "off" else ""

    def _find(self, plain: Preprocessed) -> None:
        request = self._request
        self._search = search = BaseSearch(request, self._flags, plain, self._disk)
        if request.cache.mode == "on" and (model := StoredBase.load(request.cache, request.model_base)):
            search.imitate(model)
        else:
            search.run()
        self._base = search.base
        if not search.base:
            self._reason = search.reason
        elif "ccache" in self._launchers and not any(reads_clock(text) for _, text in plain.runs):
            # ccache leaves a compile with a precompiled header alone, unless it is told that the time plays no part.
            settings = (os.environ.get("CCACHE_SLOPPINESS"), "time_macros")
            os.environ["CCACHE_SLOPPINESS"] = ",".join(filter(None, settings))

    def _add_warnings_of_options(self, finished: Finished) -> bool:
        """Say that two -D options clash, if the base kept the compiler from that. False if it is an error."""
        flags, compiler = self._flags, self._request.compiler
        if not (compiler.forgets_clashing_macros and flags.redefines_macro):
            return True
        alone = compiler.check([*flags.shared, *flags.macros, "-x", "c++", os.devnull])
        first, rest = Messages(alone.stderr), Messages(finished.stderr)
        if first.diagnostics:
            count = first.warning_count + rest.warning_count
            # The driver's own warnings, as of an unused option, come first.
            of_driver = [each for each in rest.diagnostics if not each.line]
            located = [each for each in (*first.diagnostics, *rest.diagnostics) if each.line]
            finished.stderr = as_printed([*of_driver, *located], count)
        return not alone.status and first.is_understood and rest.is_understood
