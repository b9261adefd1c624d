"""Runs the compiler, on slices if it can, and stores the result if it can be trusted later."""

from __future__ import annotations

import os
import resource
import time

from odsbuild.cxx.history import StoredCompile, fingerprint
from odsbuild.cxx.include_scan import IncludeScanner, UnrepeatableError, changed_since
from odsbuild.cxx.invocation import CompilerResult, run_compiler
from odsbuild.cxx.obstacles import LISTED_SOURCE, UNOPTIMISED_GCC, PassThroughError
from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.slicing.header import is_generated
from odsbuild.cxx.slicing.slices import copy_of_slice
from odsbuild.cxx.state import STATE_DIRECTORY
from odsbuild.support.disk import Disk
from odsbuild.support.hashing import digest
from odsbuild.support.process import Finished, run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.failures import SlicedMessages
    from odsbuild.cxx.slicing.reachability import SlicedUnit
    from odsbuild.cxx.slicing.sliced_header import StoredReason


class Compilation:
    """The compiler runs that answer one request. `reasons` say why it could not be skipped. Hold the source's lock."""

    def __init__(self, request: CompileRequest, reasons: list[StoredReason]) -> None:
        self._request = request
        self._command = request.command
        self._reasons = reasons
        last = request.state.read_state(request.command.output)
        self._last_blob = last.get("record", "") if last else ""
        self._last_declarations = last.get("declarations", {}) if last else {}
        self._had_generated_headers = bool(self._last_declarations or (last and last.get("whole")))

    def run(self) -> Finished:
        kept = self._command.outputs if self._request.keeps_times else []
        before = {path: (os.stat(path), fingerprint(path)[1]) for path in kept if os.path.isfile(path)}
        finished = self._compile(may_slice=True)
        for path, (status, content) in before.items():
            if not finished.status and fingerprint(path)[1] == content:
                os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        return finished

    def _compile(self, may_slice: bool) -> Finished:
        request = self._request
        request.workspace.tidy()
        self._started_ns = self._file_system_time()
        self._disk = Disk()
        self._scanner = IncludeScanner(self._command, request.toolchain.system_directories, self._disk)
        self._precompiled = self._scanner.precompiled_headers()
        record = StoredCompile()
        record.obstacle = "" if may_slice else self._reasons[-1][1]
        self._preprocessed: bytes | None = None
        self._base_options: list[str] = []
        plan = self._plan() if may_slice else None
        flags = self._prepare(plan, record) if plan else []
        result = self._run(flags, record, may_have_base=may_slice and request.precompiles)
        if plan and flags:
            if problem := self._problem_with_slices(plan, result):
                return self._fall_back(problem)
            result.finished.stderr = self._with_lasting_locations(plan, result.finished, record)
        if result.finished.status:
            return request.fail(result.finished, self._reasons, record, self._last_blob)
        if plan and record.headers and (refusal := self._check_what_was_left_out(plan, was_sliced=bool(flags))):
            request.remove_outputs()
            return request.fail(refusal, [*self._reasons, ("refused", "", "")], record, self._last_blob)

        self._describe(result, record)
        if not all(record.inputs.values()):
            raise PassThroughError("unreadable_input")
        obstacle = self._find_lookups(record) or request.toolchain.obstacle
        if changed_since(self._started_ns, [*record.dependencies(), *record.unlisted, *record.found]):
            if may_slice:
                return self._fall_back("input_changed")
            obstacle = "input_changed"
        request.write_depfile(record.dependencies())
        self._reasons += self._newly_used(record)
        request.cache.count("cxx.compiled.sliced" if flags else "cxx.compiled.whole")
        if obstacle:
            request.cache.count(f"cxx.not_stored.{obstacle}")
            request.note("compiled", [*self._reasons, ("not_stored", obstacle, "")], record, "")
        else:
            request.note("compiled", self._reasons, record, self._store(record, result, plan))
        return result.finished

    def _run(self, flags: list[str], record: StoredCompile, may_have_base: bool) -> CompilerResult:
        request = self._request
        began, cpu_before = time.monotonic(), _cpu_of_children()
        if may_have_base:
            from odsbuild.cxx.base.compiling import BaseOffer

            base = BaseOffer(request, self._disk, self._preprocessed)
            sliced = [header.path for header in record.headers if flags]
            began, cpu_before = time.monotonic(), _cpu_of_children()
            result = base.compile(lambda options: run_compiler(request, [*options, *flags]), sliced)
            record.base, self._base_options = base.key, base.options()
            self._reasons = [*self._reasons, base.outcome()]
        else:
            result = run_compiler(request, flags)
        record.seconds = round(time.monotonic() - began, 3)
        record.cpu_seconds = round(_cpu_of_children() - cpu_before, 3)
        return result

    def _newly_used(self, record: StoredCompile) -> list[StoredReason]:
        """The declarations that a changed one brought in, as a changed list of ops or passes does."""
        if not any(kind == "declaration_changed" for kind, _, _ in self._reasons):
            return []
        known = {subject for _, subject, _ in self._reasons}
        known.update(*self._last_declarations.values())
        return [
            ("declaration_now_used", subject, header.path)
            for header in record.headers
            for subject in header.declarations
            if subject not in known
        ]

    def _file_system_time(self) -> int:
        """The time on the file system's clock, which lags the process's, or on a network is another altogether."""
        with open(self._request.workspace.temporary("time"), "wb") as file:
            return os.fstat(file.fileno()).st_ctime_ns

    def _plan(self) -> SlicedUnit | None:
        command = self._command
        if not self._had_generated_headers and not self._scanner.may_reach_generated_header():
            return None
        from odsbuild.cxx.slicing.reachability import SlicedUnit
        from odsbuild.cxx.slicing.translation_unit import FLAGS

        preprocessed = run([*command.bare_program, *command.arguments, *FLAGS])
        if preprocessed.status:
            return None
        self._preprocessed = preprocessed.stdout
        headers = self._request.headers
        return SlicedUnit(preprocessed.stdout, self._disk.read, headers, command.is_exact, bool(self._precompiled))

    def _prepare(self, plan: SlicedUnit, record: StoredCompile) -> list[str]:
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

    def _problem_with_slices(self, plan: SlicedUnit, result: CompilerResult) -> str:
        finished = result.finished
        if finished.status:
            return "compile_failed" if self._messages(plan, finished).may_blame_slices() else ""
        if finished.stderr and self._messages(plan, finished).miss_a_user():
            return "spurious_warning"
        read_whole = {self._disk.identity(path) for path in result.dependencies if not self._request.state.holds(path)}
        if any(self._disk.identity(header.path) in read_whole for header, _ in plan.slices):
            return "slice_not_used"
        if self._command.is_exact and any(os.fsencode(STATE_DIRECTORY) in output for output in result.outputs):
            return "location_in_object"
        return ""

    def _messages(self, plan: SlicedUnit, finished: Finished) -> SlicedMessages:
        from odsbuild.cxx.failures import SlicedMessages

        return SlicedMessages(finished.stderr, self._command.source, plan, self._request.headers, self._disk)

    def _with_lasting_locations(self, plan: SlicedUnit, finished: Finished, record: StoredCompile) -> bytes:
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

    def _check_what_was_left_out(self, plan: SlicedUnit, was_sliced: bool) -> Finished | None:
        from odsbuild.cxx.whole_check import WholeCheck

        check = WholeCheck(self._request, self._disk, plan.contexts, plan.usage, self._base_options)
        for header, _ in plan.slices:
            check.note_text(header.path)
        return check.refusal() if was_sliced else None

    def _fall_back(self, problem: str) -> Finished:
        self._request.cache.count(f"cxx.fallback.{problem}")
        self._reasons = [*self._reasons, ("fallback", problem, "")]
        return self._compile(may_slice=False)

    def _describe(self, result: CompilerResult, record: StoredCompile) -> None:
        disk = self._disk
        if (
            any(os.fsencode(header.spelling) in result.finished.stderr for header in record.headers)
            and not record.shown
        ):
            record.headers = []  # The line numbers in that message hold only for this text of the header.
        sliced = {disk.identity(header.path) for header in record.headers} - set(map(disk.identity, record.whole))
        paths = [path for path in result.dependencies if not self._request.state.holds(path)]
        record.inputs = {path: disk.digest(path) for path in paths if disk.identity(path) not in sliced}
        record.unlisted = {path: fingerprint(path) for path in (*self._precompiled, *self._command.option_files)}
        for path in record.inputs:
            if is_generated(disk.read(path) or b""):
                record.whole.setdefault(path, "the file was compiled without slices")
        record.stdout = result.finished.stdout.decode("latin-1")
        record.stderr = result.finished.stderr.decode("latin-1")
        if self._command.is_exact and not record.stderr:
            record.shown = {}

    def _find_lookups(self, record: StoredCompile) -> str:
        """Note where the compile looked for files. Returns why the result may not be used again, if so."""
        try:
            record.lookups = self._scanner.lookups(record.dependencies())
        except UnrepeatableError as problem:
            return str(problem)
        record.found = record.lookups.find(self._disk, record.dependencies())
        return ""

    def _store(self, record: StoredCompile, result: CompilerResult, plan: SlicedUnit | None) -> str:
        cache = self._request.cache
        record.outputs = [cache.put_blob(output) for output in result.outputs]
        if plan and record.headers:
            record.usage = cache.put_blob(plan.usage.to_bytes())
            record.contexts = cache.put_blob(plan.contexts.to_bytes())
        blob = record.save(cache)
        self._request.history.put_first(self._disk.digest(self._command.source), blob)
        return blob


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
