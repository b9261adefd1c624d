"""Runs the compiler, on slices if it can, and stores the result if it can be trusted later."""

from __future__ import annotations

import os
import resource
import time

from odsbuild.cxx.changes import Changes
from odsbuild.cxx.inputs.clock import file_system_time
from odsbuild.cxx.invocation import CompilerResult, run_compiler
from odsbuild.cxx.precedents import Precedent
from odsbuild.cxx.reasons import LISTED_SOURCE, UNOPTIMISED_GCC
from odsbuild.cxx.recording import Recorder
from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.slicing.slices import copy_of_slice
from odsbuild.cxx.store.history import StoredCompile, fingerprint
from odsbuild.cxx.store.state import STATE_DIRECTORY
from odsbuild.support.disk import Disk
from odsbuild.support.files import FileLock
from odsbuild.support.hashing import digest
from odsbuild.support.process import Finished, run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.failures import SlicedMessages
    from odsbuild.cxx.slicing.plan import SlicePlan


class Compilation:
    """The compiler runs that answer one request. `lock` is the source's, and `disk` was opened at `started_ns`."""

    def __init__(self, request: CompileRequest, lock: FileLock, started_ns: int, disk: Disk) -> None:
        self._request = request
        self._command = request.command
        self._lock = lock
        self._started_ns = started_ns
        self._disk = disk
        self._changes = Changes(request, disk)
        self._reasons = self._changes.reasons_to_compile()

    def run(self) -> Finished:
        kept = self._command.outputs if self._request.keeps_times else []
        before = {path: (os.stat(path), fingerprint(path)[1]) for path in kept if os.path.isfile(path)}
        finished = self._compile(may_slice=True, may_follow=True)
        for path, (status, content) in before.items():
            if not finished.status and fingerprint(path)[1] == content:
                os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        return finished

    def _compile(self, may_slice: bool, may_follow: bool = False) -> Finished:
        """With `may_follow`, a precedent may take the place of the preprocessor."""
        request = self._request
        request.workspace.tidy()
        self._recorder = recorder = Recorder(request, self._disk, self._started_ns)
        record = recorder.record
        record.obstacle = "" if may_slice else self._reasons[-1][1]
        self._preprocessed: bytes | None = None
        precedent = recorder.precedents.find(self._changes) if may_follow else None
        recorder.follow(precedent)
        plan = precedent.plan if precedent else self._plan() if may_slice else None
        flags = self._prepare(plan, record) if plan else []
        result = self._run(flags, record, may_have_base=may_slice and request.precompiles)
        read = [path for path in result.dependencies if not request.state.holds(path)]
        if precedent and not self._bears_out(precedent, result.finished, read):
            self._reasons = self._changes.reasons_to_compile()
            return self._compile(may_slice=True)
        if plan and flags:
            if problem := self._problem_with_slices(plan, result, read):
                return self._fall_back(problem)
            result.finished.stderr = self._with_lasting_locations(plan, result.finished, record)
        if result.finished.status:
            return request.fail(result.finished, self._reasons, record, self._changes.last_blob)
        if plan and record.headers and (refusal := self._check_what_was_left_out(plan, was_sliced=bool(flags))):
            request.remove_outputs()
            return request.fail(refusal, [*self._reasons, ("refused", "", "")], record, self._changes.last_blob)

        obstacle = recorder.describe(result.finished, read)
        if recorder.is_outdated():
            if may_slice:
                return self._fall_back("input_changed")
            obstacle = "input_changed"
        request.write_depfile(record.dependencies())
        self._reasons += self._changes.newly_used(record, self._reasons)
        request.cache.count("cxx.compiled.sliced" if flags else "cxx.compiled.whole")
        if obstacle:
            request.cache.count(f"cxx.not_stored.{obstacle}")
            request.note("compiled", [*self._reasons, ("not_stored", obstacle, "")], record, "")
        else:
            request.note("compiled", self._reasons, record, recorder.store(result.outputs, plan))
        return result.finished

    def _run(self, flags: list[str], record: StoredCompile, may_have_base: bool) -> CompilerResult:
        request = self._request
        began, cpu_before = time.monotonic(), _cpu_of_children()
        if may_have_base and self._recorder.repeated:
            result = self._run_as(self._recorder.repeated, flags, record)
        elif may_have_base:
            from odsbuild.cxx.pch.compiling import BaseOffer

            base = BaseOffer(request, self._disk, self._preprocessed)
            sliced = [header.path for header in record.headers if flags]
            began, cpu_before = time.monotonic(), _cpu_of_children()
            result = base.compile(lambda options: run_compiler(request, [*options, *flags]), sliced)
            record.base, record.base_options = base.key, base.options()
            self._reasons = [*self._reasons, base.outcome()]
        else:
            result = run_compiler(request, flags)
        record.seconds = round(time.monotonic() - began, 3)
        record.cpu_seconds = round(_cpu_of_children() - cpu_before, 3)
        return result

    def _run_as(self, earlier: StoredCompile, flags: list[str], record: StoredCompile) -> CompilerResult:
        """Compile with the base that a precedent had, which has passed its tests on this very text, or with none."""
        from odsbuild.cxx.pch.repeating import repeat

        result, outcome = repeat(self._request, self._disk, earlier, flags)
        record.base, record.base_options = earlier.base, earlier.base_options
        self._reasons = [*self._reasons, outcome]
        return result

    def _bears_out(self, precedent: Precedent, finished: Finished, read: list[str]) -> bool:
        """Whether the compiler read the files that the precedent stands for, and no others."""
        record, identity = precedent.record, self._disk.identity
        if finished.status:
            # It does not say what it read. But the same text has compiled before, unless a signal ended it.
            is_borne_out = not precedent.is_same_text or finished.status < 0
        elif record.base and finished.stderr:
            is_borne_out = False  # The base may be why it warns.
        else:
            sliced = {identity(header.path) for header in record.headers}
            is_borne_out = set(map(identity, read)) - sliced == set(map(identity, record.inputs)) - sliced
        self._request.cache.count("cxx.precedent.followed" if is_borne_out else "cxx.precedent.wrong")
        return is_borne_out

    def _plan(self) -> SlicePlan | None:
        command = self._command
        if not self._changes.had_generated_headers and not self._recorder.scanner.may_reach_generated_header():
            return None
        from odsbuild.cxx.slicing.reachability import SlicedUnit
        from odsbuild.cxx.slicing.translation_unit import FLAGS

        preprocessed = run([*command.bare_program, *command.arguments, *FLAGS])
        if preprocessed.status:
            return None
        self._preprocessed = preprocessed.stdout
        return SlicedUnit(
            preprocessed.stdout,
            self._disk,
            self._request.headers,
            command.is_exact,
            bool(self._recorder.precompiled_headers),
            lambda path: self._recorder.scans.get(path).is_generated,
        )

    def _prepare(self, plan: SlicePlan, record: StoredCompile) -> list[str]:
        """Write the slices, and return the flags that put them in the compiler's way."""
        request = self._request
        record.whole = dict(plan.whole)
        if not plan.slices:
            return []
        parts = {name: content for _, made in plan.slices for name, content in made.parts.items()}
        if self._is_listed([header.path for header, _ in plan.slices], list(parts)):
            record.obstacle = LISTED_SOURCE
            return []
        record.headers = [header for header, _ in plan.slices]
        if self._command.is_exact and request.unused_code_shows:
            # Only the whole headers give the plain compiler's bytes. The slices still say when to compile again.
            record.obstacle = UNOPTIMISED_GCC
            return []
        record.shown = {name: digest(content) for name, content in parts.items()}
        request.claim_parts(record, parts)
        request.workspace.write_slices({header.spelling: made.text for header, made in plan.slices})
        return request.workspace.include_flags(self._command.has_quote_directories)

    def _is_listed(self, headers: list[str], parts: list[str]) -> bool:
        """Whether a sanitizer's list may tell a header from its parts, by their paths."""
        lines = b"\n".join(self._disk.read(path) or b"" for path in self._command.option_files).split(b"\n")
        patterns = [os.fsdecode(line.strip()[4:].partition(b"=")[0]) for line in lines if line.strip()[:4] == b"src:"]
        if not patterns:
            return False
        import fnmatch

        paths = [*headers, *(f"{self._request.state.parts.directory}/{name}" for name in parts)]
        paths += [os.path.normpath(path) for path in paths]
        # Braces, brackets and backslashes do not mean to Clang what they mean to `fnmatch`.
        return any(set(pattern) & set("{[(\\") or fnmatch.filter(paths, pattern) for pattern in patterns)

    def _problem_with_slices(self, plan: SlicePlan, result: CompilerResult, read: list[str]) -> str:
        finished = result.finished
        if finished.status:
            return "compile_failed" if self._messages(plan, finished).may_blame_slices() else ""
        if finished.stderr and self._messages(plan, finished).miss_a_user():
            return "spurious_warning"
        read_whole = set(map(self._disk.identity, read))
        if any(self._disk.identity(header.path) in read_whole for header, _ in plan.slices):
            return "slice_not_used"
        if self._command.is_exact and result.holds(STATE_DIRECTORY):
            return "location_in_object"
        return ""

    def _messages(self, plan: SlicePlan, finished: Finished) -> SlicedMessages:
        from odsbuild.cxx.failures import SlicedMessages

        return SlicedMessages(finished.stderr, self._command.source, plan, self._request.headers, self._disk)

    def _with_lasting_locations(self, plan: SlicePlan, finished: Finished, record: StoredCompile) -> bytes:
        """The compiler's messages, naming no slice: those are about to be removed."""
        request, printed = self._request, finished.stderr
        slices, parts = request.workspace.slices, request.state.parts.directory
        if finished.status:
            return self._messages(plan, finished).with_real_locations(slices, parts)
        # A warning comes again with each skip, when the header's lines may have moved. So it names a copy.
        for header, made in plan.slices:
            if (place := os.fsencode(f"{slices}/{header.spelling}:")) in printed:
                name = copy_of_slice(header.path, made)
                printed = printed.replace(place, os.fsencode(f"{parts}/{name}:"))
                record.shown[name] = digest(made.text)
                request.claim_parts(record, {name: made.text})
        return printed

    def _check_what_was_left_out(self, plan: SlicePlan, was_sliced: bool) -> Finished | None:
        from odsbuild.cxx.whole_check import WholeCheck

        check = WholeCheck(self._request, self._disk, plan.contexts, plan.usage, self._recorder.record.base_options)
        if earlier := self._recorder.repeated:
            return check.refusal_after_change([header.path for header in earlier.changed_headers(self._disk)])
        for header, _ in plan.slices:
            check.note_text(header.path)
        return check.refusal() if was_sliced else None

    def _fall_back(self, problem: str) -> Finished:
        self._request.cache.count(f"cxx.fallback.{problem}")
        self._reasons = [*self._reasons, ("fallback", problem, "")]
        self._started_ns, self._disk = file_system_time(self._lock), Disk()
        return self._compile(may_slice=False)


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
