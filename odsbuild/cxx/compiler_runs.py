"""Runs the compiler, on slices if it can, and stores the result if it can be trusted later."""

from __future__ import annotations

import os
import re
import time

from odsbuild.cxx.command import PassThroughError
from odsbuild.cxx.history import StoredCompile
from odsbuild.cxx.include_scan import IncludeScanner, UnrepeatableError, changed_since
from odsbuild.cxx.obstacles import UNOPTIMISED_GCC
from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.slicing.header import is_generated
from odsbuild.cxx.state import STATE_DIRECTORY
from odsbuild.support.disk import Disk
from odsbuild.support.files import read_bytes, remove
from odsbuild.support.process import Finished, run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.slicing.reachability import SlicedUnit
    from odsbuild.cxx.slicing.sliced_header import StoredReason

_DEPFILE_TARGET = "object"
_DEPFILE_NAME = re.compile(rb"(?:\\[ #:]|\S)+")
_DEPFILE_ESCAPE = re.compile(rb"\\([ #:])|\$(\$)")
# The name in a warning that a thing is never used, which may be so only because its user was left out.
_NEVER_USED = (
    rb"(\w+)(?:\([^\n]*\))?(?:\x1b\[\w*)*(?:'|\xe2\x80\x99)[^\n']*"
    rb"(?:defined but not used|-Wunused-(?:function|const-variable|template|member-function)|-Wunneeded-)"
)


class _CompilerResult:
    """One run of the compiler: what it printed, the files that it read, and the contents of its outputs."""

    def __init__(self, finished: Finished, dependencies: list[str], outputs: list[bytes]) -> None:
        self.finished = finished
        self.dependencies = dependencies
        self.outputs = outputs


class Compilation:
    """The compiler runs that answer one request. `reasons` say why it could not be skipped."""

    def __init__(self, request: CompileRequest, reasons: list[StoredReason]) -> None:
        self._request = request
        self._command = request.command
        self._reasons = reasons
        last = request.state.read_state(request.command.output)
        self._last_blob = last.get("record", "") if last else ""
        self._last_declarations = last.get("declarations", {}) if last else {}
        self._had_generated_headers = bool(self._last_declarations or (last and last.get("whole")))

    def run(self) -> Finished:
        workspace = self._request.workspace
        with workspace.lock():
            try:
                return self._compile(may_slice=True)
            finally:
                workspace.remove_temporaries()

    def _compile(self, may_slice: bool) -> Finished:
        request = self._request
        self._started_ns = self._file_system_time()
        self._disk = Disk()
        self._scanner = IncludeScanner(self._command, request.toolchain.system_directories, self._disk)
        if self._scanner.has_precompiled_header():
            raise PassThroughError("precompiled_header")
        record = StoredCompile()
        record.obstacle = "" if may_slice else self._reasons[-1][1]
        self._preprocessed: bytes | None = None
        plan = self._plan() if may_slice else None
        flags = self._prepare(plan, record) if plan else []
        began = time.monotonic()
        if may_slice and request.precompiles:
            from odsbuild.cxx.base.compiling import BaseOffer

            base = BaseOffer(request, self._disk, self._preprocessed)
            sliced = [header.path for header in record.headers if flags]
            began = time.monotonic()
            result = base.compile(lambda options: self._run_compiler([*options, *flags]), sliced)
            record.base = base.key
            self._reasons = [*self._reasons, base.outcome()]
        else:
            result = self._run_compiler(flags)
        record.seconds = round(time.monotonic() - began, 3)
        if plan and flags and (problem := self._problem_with_slices(plan, result)):
            return self._fall_back(problem)
        if result.finished.status:
            request.cache.count("cxx.failed")
            request.note("failed", self._reasons, record, self._last_blob)
            return result.finished

        self._describe(result, record)
        if not all(record.inputs.values()):
            raise PassThroughError("unreadable_input")
        obstacle = self._find_lookups(record)
        if changed_since(self._started_ns, [*record.dependencies(), *record.found]):
            if may_slice:
                return self._fall_back("input_changed")
            obstacle = "input_changed"
        request.deliver(record, result.outputs)
        self._reasons += self._newly_used(record)
        request.cache.count("cxx.compiled.sliced" if flags else "cxx.compiled.whole")
        if obstacle:
            request.cache.count(f"cxx.not_stored.{obstacle}")
            request.note("compiled", [*self._reasons, ("not_stored", obstacle, "")], record, "")
        else:
            request.note("compiled", self._reasons, record, self._store(record, result, plan))
        return result.finished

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
        with open(self._request.workspace.temporary(".time"), "wb") as file:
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
        return SlicedUnit(preprocessed.stdout, self._disk.read, self._request.headers, command.is_exact)

    def _prepare(self, plan: SlicedUnit, record: StoredCompile) -> list[str]:
        """Write the slices, and return the flags that put them in the compiler's way."""
        record.whole = dict(plan.whole)
        if not plan.slices:
            return []
        record.headers = [header for header, _ in plan.slices]
        if self._command.is_exact and self._request.unused_code_shows:
            # Only the whole headers give the plain compiler's bytes. The slices still say when to compile again.
            record.obstacle = UNOPTIMISED_GCC
            return []
        record.shown = self._request.workspace.write({header.spelling: made for header, made in plan.slices})
        return self._request.workspace.include_flags(self._command.has_quote_directories)

    def _run_compiler(self, flags: list[str]) -> _CompilerResult:
        command, workspace = self._command, self._request.workspace
        depfile = workspace.temporary(".d")
        paths = command.outputs if len(command.outputs) > 1 else [workspace.temporary(".o")]
        own_flags = ["-MD", "-MT", _DEPFILE_TARGET, "-MF", depfile, "-c", "-o", paths[0]]
        finished = run([*command.program, *flags, *command.arguments, *own_flags])
        if finished.status:
            return _CompilerResult(finished, [], [])
        listing = read_bytes(depfile)
        outputs = [content for path in paths if (content := read_bytes(path)) is not None]
        if listing is None or len(outputs) != len(paths):
            raise PassThroughError("missing_output")
        remove(depfile)
        return _CompilerResult(finished, parse_depfile(listing), outputs)

    def _problem_with_slices(self, plan: SlicedUnit, result: _CompilerResult) -> str:
        if result.finished.status:
            return "compile_failed"
        read_whole = {self._disk.identity(path) for path in result.dependencies if not self._request.state.holds(path)}
        if any(self._disk.identity(header.path) in read_whole for header, _ in plan.slices):
            return "slice_not_used"
        if self._command.is_exact and any(os.fsencode(STATE_DIRECTORY) in output for output in result.outputs):
            return "location_in_object"
        unused = re.findall(_NEVER_USED, result.finished.stderr) if result.finished.stderr else []
        if unused and plan.dropped_code_uses({name.decode() for name in unused}):
            return "spurious_warning"
        return ""

    def _fall_back(self, problem: str) -> Finished:
        self._request.cache.count(f"cxx.fallback.{problem}")
        self._reasons = [*self._reasons, ("fallback", problem, "")]
        return self._compile(may_slice=False)

    def _describe(self, result: _CompilerResult, record: StoredCompile) -> None:
        disk = self._disk
        if (
            any(os.fsencode(header.spelling) in result.finished.stderr for header in record.headers)
            and not record.shown
        ):
            record.headers = []  # The line numbers in that message hold only for this text of the header.
        sliced = {disk.identity(header.path) for header in record.headers} - set(map(disk.identity, record.whole))
        paths = [path for path in result.dependencies if not self._request.state.holds(path)]
        record.inputs = {path: disk.digest(path) for path in paths if disk.identity(path) not in sliced}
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

    def _store(self, record: StoredCompile, result: _CompilerResult, plan: SlicedUnit | None) -> str:
        cache = self._request.cache
        record.outputs = [cache.put_blob(output) for output in result.outputs]
        if plan and record.headers:
            record.usage = cache.put_blob(plan.usage.to_bytes())
        blob = record.save(cache)
        self._request.history.put_first(self._disk.digest(self._command.source), blob)
        return blob


def parse_depfile(listing: bytes) -> list[str]:
    """The prerequisites in a compiler's depfile."""
    names = _DEPFILE_NAME.findall(listing.replace(b"\\\n", b" ").partition(b":")[2])
    unescaped = (_DEPFILE_ESCAPE.sub(rb"\1\2", name) if b"\\" in name or b"$" in name else name for name in names)
    return list(dict.fromkeys(map(os.fsdecode, unescaped)))
