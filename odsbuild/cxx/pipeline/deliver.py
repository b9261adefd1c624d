"""Puts the outputs and the depfile in place, and notes for `explain` what happened."""

from __future__ import annotations

import os

from odsbuild.cxx.pipeline.lookup import Hit
from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.store.history import StoredCompile, large_digest
from odsbuild.cxx.store.state import is_due, is_own_object
from odsbuild.support.finished import Finished

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.reasons import StoredReason
    from odsbuild.cxx.store.state import ObjectOutcome, ObjectState

_MOST_REASONS = 50


class Result:
    """What came of a request: its status and messages, the files that it read, and all that `explain` knows of it."""

    def __init__(self, finished: Finished, dependencies: list[str], state: ObjectState) -> None:
        self.finished = finished
        self.dependencies = dependencies
        self.state = state


class Delivery:
    """The last stage for one request."""

    def __init__(self, request: CompileRequest) -> None:
        self._request = request
        self._earlier: dict[str, tuple[os.stat_result, str]] = {}

    def note_earlier_outputs(self) -> None:
        """Call this before the compiler runs. An output that comes out the same may then keep its time."""
        kept = self._request.command.outputs if self._request.mode.keeps_times else []
        self._earlier = {path: (os.stat(path), large_digest(path)) for path in kept if os.path.isfile(path)}

    def of_skip(self, hit: Hit, reasons: list[StoredReason]) -> Result:
        request, stored, output = self._request, hit.stored, self._request.command.output
        last = request.state.read_state(output)
        is_asked_for = (
            reasons or not last or last.get("key") != request.key_parts or is_due(last, output, stored.inputs)
        )
        # The join says what its pieces saved.
        saved = stored.cpu_seconds if is_asked_for and not is_own_object(output) else 0.0
        if hit.parts:
            request.claim_parts(hit.parts)
        self._write_depfile(stored)
        for path, copy in hit.copies.items():
            if copy != path:
                request.workspace.move(copy, path)
        request.cache.count("cxx.skipped")
        request.cache.count("cxx.seconds_saved", saved)
        finished = Finished(0, stored.stdout.encode("latin-1"), stored.stderr.encode("latin-1"))
        state = self._state("skipped", stored, reasons, stored.blob)
        state["saved_seconds"], state["no_base"] = saved, last.get("no_base", "") if last and not stored.base else ""
        return self._result(finished, stored, state)

    def of_compile(self, finished: Finished, stored: StoredCompile, reasons: list[StoredReason]) -> Result:
        self._write_depfile(stored)
        for path, (status, content) in self._earlier.items():
            if large_digest(path) == content:
                os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        return self._result(finished, stored, self._state("compiled", stored, reasons, stored.blob))

    def of_failure(self, finished: Finished, stored: StoredCompile, reasons: list[StoredReason]) -> Result:
        """The object's state goes on naming the last compile that passed, for the next reasons to start from."""
        from odsbuild.cxx.compiler.diagnostics import first_error_line

        request = self._request
        request.cache.count("cxx.failed")
        if stored.inputs:
            self._write_depfile(stored)
        if earlier := request.last_compile():
            stored.declarations, stored.whole, stored.tracked = earlier.declarations, earlier.whole, earlier.tracked
            stored.cpu_seconds = earlier.cpu_seconds
        state = self._state("failed", stored, reasons, earlier.blob if earlier else "")
        state["error"] = first_error_line(finished.stderr)
        return self._result(finished, stored, state)

    def _write_depfile(self, stored: StoredCompile) -> None:
        command = self._request.command
        if command.depfile:
            self._request.workspace.replace(command.depfile, command.depfile_text(list(stored.inputs)))

    def _result(self, finished: Finished, stored: StoredCompile, state: ObjectState) -> Result:
        self._request.state.write_state(state)
        return Result(finished, list(stored.inputs), state)

    def _state(
        self, outcome: ObjectOutcome, stored: StoredCompile, reasons: list[StoredReason], blob: str
    ) -> ObjectState:
        request = self._request
        return {
            "source": os.path.abspath(request.command.source),
            "outcome": outcome,
            "reasons": [*request.remarks, *reasons[:_MOST_REASONS]],
            "seconds": stored.seconds,
            "cpu_seconds": stored.cpu_seconds,
            "key": request.key_parts,
            "record": blob,
            "base": stored.base,
            "no_base": next((reason for kind, reason, _ in reasons if kind == "no_base"), ""),
            "declarations": {os.path.abspath(path): used for path, used in stored.declarations.items()},
            "whole": {os.path.abspath(path): why for path, why in stored.whole.items()},
            "is_tracked": bool(stored.tracked),
            "obstacle": stored.obstacle,
            "object": request.state.name_of(request.command.output),
        }
