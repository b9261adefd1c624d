"""Writes down what a compile read and where it looked, and stores that with its outputs."""

from __future__ import annotations

import os

from odsbuild.cxx.inputs.clock import changed_since, lasting_signature
from odsbuild.cxx.inputs.include_scan import IncludeScanner, UnrepeatableError
from odsbuild.cxx.inputs.scans import ScanCache
from odsbuild.cxx.precedents import Precedent, Precedents
from odsbuild.cxx.reasons import PassThroughError
from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.slicing.plan import SlicePlan
from odsbuild.cxx.slicing.slices import pack_slices
from odsbuild.cxx.store.history import StoredCompile, fingerprint
from odsbuild.support.disk import Disk
from odsbuild.support.process import Finished


class Recorder:
    """Fills in the `record` of one compiler run. `disk` was opened at `started_ns`, before that run."""

    def __init__(self, request: CompileRequest, disk: Disk, started_ns: int) -> None:
        self._request = request
        self._disk = disk
        self._started_ns = started_ns
        self.record = StoredCompile()
        self.scans = ScanCache(request.cache, disk, started_ns)
        self.scanner = IncludeScanner(request.command, request.toolchain.system_directories, disk, self.scans)
        self.precedents = Precedents(request, disk)
        # The precedent, if the compiler was given the very text that it was given then.
        self.repeated: StoredCompile | None = None
        self.precompiled_headers: list[str] = []

    def follow(self, precedent: Precedent | None) -> None:
        """Note the precedent that the run follows, if any. Raises PassThroughError."""
        self.repeated = precedent.record if precedent and precedent.is_same_text else None
        # A precedent looked for precompiled headers in the same places, and found the same.
        self.precompiled_headers = list(precedent.record.unlisted) if precedent else self.scanner.precompiled_headers()

    def describe(self, finished: Finished, read: list[str]) -> str:
        """Note a run that succeeded. Returns why its result may not be used again, if so. Raises PassThroughError."""
        record, disk, command = self.record, self._disk, self._request.command
        if not record.shown and any(os.fsencode(header.spelling) in finished.stderr for header in record.headers):
            record.headers = []  # The line numbers in that message hold only for this text of the header.
        if command.is_exact and not finished.stderr:
            record.shown = {}
        record.stdout, record.stderr = finished.stdout.decode("latin-1"), finished.stderr.decode("latin-1")
        sliced = {disk.identity(header.path) for header in record.headers} - set(map(disk.identity, record.whole))
        inputs = [path for path in read if disk.identity(path) not in sliced]
        obstacle = self._find_lookups(inputs)
        record.inputs = {path: disk.digest(path) for path in inputs}
        if not all(record.inputs.values()):
            raise PassThroughError("unreadable_input")
        record.unlisted = {path: fingerprint(path) for path in (*self.precompiled_headers, *command.option_files)}
        return obstacle or self._request.toolchain.obstacle

    def is_outdated(self) -> bool:
        """Whether an input has changed since the view was opened."""
        record = self.record
        return changed_since(self._started_ns, [*record.dependencies(), *record.unlisted, *record.found])

    def store(self, outputs: list[str], plan: SlicePlan | None) -> str:
        """Store the record and the outputs, and return the record's blob."""
        request, record, cache = self._request, self.record, self._request.cache
        record.outputs = list(map(cache.put_file, outputs))
        statuses = map(self._disk.status, record.dependencies())
        record.signatures = [lasting_signature(status, self._started_ns) for status in statuses]
        if plan and record.headers:
            if earlier := self.repeated:
                record.usage, record.outline, record.slices = earlier.usage, earlier.outline, earlier.slices
            else:
                record.usage = cache.put_blob(plan.usage.to_bytes())
                record.outline = self.precedents.save_outline(plan)
                if request.command.is_cached:
                    record.slices = cache.put_blob(pack_slices([made for _, made in plan.slices]))
            record.contexts = cache.put_blob(plan.contexts.to_bytes())
            record.codes = {header.path: plan.contexts.generated[header.path][1] for header in record.headers}
        blob = record.save(cache)
        request.history.put_first(self._disk.digest(request.command.source), blob)
        self.precedents.add(blob)
        return blob

    def _find_lookups(self, inputs: list[str]) -> str:
        record, earlier = self.record, self.repeated
        dependencies = [*inputs, *(header.path for header in record.headers)]
        if earlier and earlier.dependencies() == dependencies and not earlier.changed_headers(self._disk):
            record.lookups = earlier.lookups
        else:
            for path in inputs:
                if self.scans.get(path).is_generated:
                    record.whole.setdefault(path, "the file was compiled without slices")
            try:
                record.lookups = self.scanner.lookups(dependencies)
            except UnrepeatableError as problem:
                return str(problem)
            finally:
                self.scans.save()
        record.found = record.lookups.find(self._disk, dependencies, self._started_ns)
        return ""
