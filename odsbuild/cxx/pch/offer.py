"""The base as one attempt has it: finds one that the file can have, and judges what came of the compile."""

from __future__ import annotations

import os
from collections.abc import Callable

from odsbuild.cxx.compiler.chain import DISTRIBUTORS, programs_behind
from odsbuild.cxx.compiler.driver import CompilerRun
from odsbuild.cxx.inputs.unrepeatable import reads_clock
from odsbuild.cxx.objects.contents import may_hold
from odsbuild.cxx.pch.applicant import Applicant, NotPreprocessedError
from odsbuild.cxx.pch.copies import renaming_options
from odsbuild.cxx.pch.search import BaseSearch
from odsbuild.cxx.reasons import FORGOTTEN_WARNING, StoredReason
from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.slicing.unit import LostError
from odsbuild.cxx.store.bases import StoredBase
from odsbuild.support.finished import Finished


class BaseOffer:
    """The `stored` base for one request, if it can have one.

    `own` are the project's precompiled headers, and `files_to_come` is as for a BaseSearch.
    """

    def __init__(
        self,
        request: CompileRequest,
        applicant: Callable[[], Applicant],
        own: list[str],
        files_to_come: Callable[[], list[str] | None],
    ) -> None:
        self._request = request
        self._launchers = programs_behind(request.command.program)
        self.stored: StoredBase | None = None
        self._is_to_blame = False
        # The warnings that the last compile was told not to make errors of.
        self._demoted: list[str] = []
        # Why the object is not made with a base, if it is not. Unless more is found out, the file does not compile.
        self._reason = ("compile_failed", "")
        try:
            if reason := "own_precompiled_header" if own else self._reason_in_command():
                self._reason = (reason, "")
            else:
                self._find(applicant(), files_to_come)
        except (OSError, LostError) as error:
            self._reason = ("file_error", str(error))
        except NotPreprocessedError:
            pass

    def options(self) -> list[str]:
        """What gives a compiler the base. It must come before any other forced include."""
        return self._request.compiler.flags_to_load(*self.stored.files) if self.stored else []

    def last_options(self) -> list[str]:
        assert self.stored
        self._demoted = list(self._shelf.tally.document["demoted"])
        return [*renaming_options(self.stored, self._applicant), *(f"-Wno-error={name}" for name in self._demoted)]

    def holds_loosely(self, path: str) -> bool:
        """Whether it holds a generated header as a slice would: no skip need mind the lines, or the unused text."""
        base = self.stored
        return bool(base and path in base.inputs and (path in base.copies or not self._applicant.is_own(path)))

    def parts(self, run: CompilerRun) -> dict[str, bytes]:
        """The copies that the outputs may name."""
        return {
            part: self._applicant.disk.read(path) or b""
            for path, part in (self.stored.copies.items() if self.stored else ())
            if any(may_hold(output, os.fsencode(os.path.basename(part))) for output in run.outputs)
        }

    def objection(self, run: CompilerRun, sliced: list[str], may_retry: bool) -> str:
        """Why the file must be compiled again, or nothing.

        If it need not, the run's dependencies become what they would be without a base, so that a skip is decided as
        ever. The base may hold one of the `sliced` headers whole, but the file uses no more of it for that.
        """
        base, finished = self.stored, run.finished
        assert base
        try:
            is_doubtful = bool(finished.status or finished.stderr) and self._may_have_caused(finished, base)
        except NotPreprocessedError:
            is_doubtful = True
        if is_doubtful and may_retry and self._demoted != self._shelf.tally.document["demoted"]:
            return FORGOTTEN_WARNING
        if is_doubtful or not self._add_warnings_of_options(finished):
            self._reason, self._is_to_blame = ("compile_failed" if finished.status else "doubtful_warning", ""), True
            return self._reason[0]
        if base.is_own_file(os.fsdecode(finished.stderr)):
            from odsbuild.cxx.pch.blame import with_real_includes

            finished.stderr = with_real_includes(finished.stderr, base, self._applicant)
        source = self._request.command.source
        run.dependencies = base.dependencies(source, run.dependencies, sliced, self._applicant.disk)
        return ""

    def outcome(self, is_used: bool, has_passed: bool) -> StoredReason:
        """Count whether the object was made with the base, and say so for `explain`."""
        if self.stored and is_used:
            self._request.cache.count("cxx.base.used", has_passed)
            return ("base", self.stored.key, str(len(self.stored.inputs)))
        if self.stored and self._is_to_blame and has_passed:
            self._shelf.note_failure(self.stored)
        self._request.cache.count(f"cxx.no_base.{self._reason[0]}")
        return ("no_base", *self._reason)

    def _may_have_caused(self, finished: Finished, base: StoredBase) -> bool:
        """Whether the messages may not be the plain ones. If all are of forgotten pragmas, they are dropped."""
        from odsbuild.cxx.compiler.diagnostics import Messages
        from odsbuild.cxx.pch.blame import may_blame_base
        from odsbuild.cxx.pch.false_warnings import FalseWarnings

        messages = Messages(finished.stderr)
        false = FalseWarnings(messages, base, self._fit, self._applicant)
        if fatal := {each.flag for each in false.forgotten if each.is_promoted}:
            self._shelf.tally.change(lambda tally: tally.update({"demoted": sorted(fatal.union(tally["demoted"]))}))
        is_clear = messages.is_understood and not finished.status
        if false.forgotten and false.forgotten == messages.diagnostics and is_clear:
            finished.stderr = b""
            return False
        may_be_demoted = any(each.flag in self._demoted for each in messages.diagnostics)
        if false.forgotten or false.is_doubtful or may_be_demoted or (self._demoted and not messages.is_classified):
            return True
        if finished.status:
            return finished.status != 1 or may_blame_base(messages, base, self._fit, self._applicant)
        return self._fit["hides_warnings"]

    def _reason_in_command(self) -> str:
        if not self._launchers.isdisjoint(DISTRIBUTORS):
            return "remote_compile"
        if any(flag.startswith("-imacros") for flag in self._request.command.flags):
            return "macro_file"
        return "cache_off" if self._request.cache.mode == "off" else ""

    def _find(self, applicant: Applicant, files_to_come: Callable[[], list[str] | None]) -> None:
        request, self._applicant = self._request, applicant
        search = BaseSearch(applicant, files_to_come)
        if request.cache.mode == "on" and (model := StoredBase.load(request.cache, request.model_base)):
            search.imitate(model)
        else:
            search.run()
        self._shelf = search.shelf
        if not self._shelf.found:
            self._reason = applicant.reason
            return
        self.stored, self._fit = self._shelf.found
        if "ccache" in self._launchers and not (applicant.is_preprocessed and reads_clock(applicant.plain.output)):
            # ccache leaves a compile with a precompiled header alone, unless it is told that the time plays no part.
            settings = (os.environ.get("CCACHE_SLOPPINESS"), "time_macros")
            os.environ["CCACHE_SLOPPINESS"] = ",".join(filter(None, settings))

    def _add_warnings_of_options(self, finished: Finished) -> bool:
        """Say that two -D options clash, if the base kept the compiler from that. False if it is an error."""
        flags, compiler = self._applicant.flags, self._request.compiler
        if not (compiler.forgets_clashing_macros and flags.redefines_macro):
            return True
        from odsbuild.cxx.compiler.diagnostics import Messages, as_printed

        alone = flags.run_alone()
        first, rest = Messages(alone.stderr), Messages(finished.stderr)
        if first.diagnostics:
            count = first.warning_count + rest.warning_count
            # The driver's own warnings, as of an unused option, come first.
            of_driver = [each for each in rest.diagnostics if not each.line]
            located = [each for each in (*first.diagnostics, *rest.diagnostics) if each.line]
            finished.stderr = as_printed([*of_driver, *located], count)
        return not alone.status and first.is_understood and rest.is_understood
