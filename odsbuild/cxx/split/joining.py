"""Makes one object of the pieces, if together they are the same program."""

from __future__ import annotations

import os

from odsbuild.cxx.split import refusal
from odsbuild.cxx.split.pieces import PlannedPiece, softened_warnings
from odsbuild.cxx.split.plan import SplitDirectory
from odsbuild.cxx.split.refusal import NotSplitError
from odsbuild.support.files import read_bytes, remove, write_atomically, write_if_changed
from odsbuild.support.finished import Finished
from odsbuild.support.hashing import digest
from odsbuild.support.process import run
from odsbuild.support.sealed import read_document, write_document

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from odsbuild.cxx.reasons import StoredReason
    from odsbuild.cxx.split.pieces import ReceiptDocument
    from odsbuild.cxx.split.plan import SplitPlanDocument
    from odsbuild.cxx.store.state import ObjectState

    class JoinDocument(TypedDict):
        """The digests of the objects that a join took, and of the one that it made."""

        pieces: list[str]
        output: str
        contents: dict[str, str]  # of all the shards, the digest of each op and copied declaration


_JOIN_LABEL = "split join 1"
_MOST_REASONS_OF_A_PIECE = 10


class PieceJoin:
    """The last step for a file that the plan splits."""

    def __init__(self, directory: SplitDirectory, plan: SplitPlanDocument) -> None:
        self._directory = directory
        self._request = directory.request
        self._plan = plan
        self._whole_file = (directory.request.command.source, 0)
        self._receipts: dict[PlannedPiece, ReceiptDocument] = {}
        self._pieces = [PlannedPiece(directory, plan, piece) for piece in plan["pieces"]]
        self._last: JoinDocument | None = read_document(directory.file("joined"), _JOIN_LABEL)
        # The piece that a refusal is due to.
        self._suspect = self._pieces[0]

    def run(self) -> Finished:
        """Deliver the object, or give the plain compiler's errors. Raises NotSplitError."""
        try:
            self._receipts = {piece: piece.collect() for piece in self._pieces}
            if failed := self._failure_of_the_rest():
                return failed
            state: set[str] = set()
            for piece, receipt in self._receipts.items():
                self._suspect = piece
                self._check(receipt, state)
                state.update(receipt["state"])
            self._suspect = self._pieces[0]
            warnings = self._warnings()
            with self._directory.lock("joined"):
                self._deliver()
        except NotSplitError as problem:
            if problem.reason in (refusal.PIECE_FAILED, refusal.WARNING) and (failed := self._plain_failure()):
                return failed
            if problem.reason not in (refusal.INPUT_CHANGED, refusal.INTERRUPTED):
                self._directory.remember(self._plan, self._suspect.document, problem)
            raise
        self._note()
        return Finished(0, b"", warnings)

    def verify_pieces(self) -> None:
        """Raises OdsbuildError."""
        from odsbuild.cxx.pipeline.make import make
        from odsbuild.cxx.verify import verify

        for piece in self._pieces:
            with self._directory.lock(piece.name), piece.requested() as request:
                verify(request, make(request))

    def _failure_of_the_rest(self) -> Finished | None:
        """The rest's errors, if they are surely the whole file's. That spares a typing slip the longest compile."""
        rest, *shards = self._receipts.values()
        if rest["status"] <= 0 or any(shard["status"] for shard in shards):
            return None
        from odsbuild.cxx.split.messages import speaks_for_whole_file

        if not speaks_for_whole_file(self._plan, rest["printed"], [shard["printed"] for shard in shards]):
            return None
        self._note(has_failed=True)
        return Finished(rest["status"], b"", rest["printed"].encode("latin-1"))

    def _check(self, receipt: ReceiptDocument, earlier_state: set[str]) -> None:
        if receipt["status"]:
            raise self._failure(receipt["printed"])
        if receipt["refusal"]:
            reason, path, line, why = receipt["refusal"]
            raise NotSplitError(reason, (path, line), why)
        if twice := earlier_state.intersection(receipt["state"]):
            raise NotSplitError(refusal.STATE, self._whole_file, f"{min(twice)} would exist twice")

    def _failure(self, printed: str) -> NotSplitError:
        from odsbuild.cxx.split.messages import first_error

        if error := first_error(self._suspect.document, printed):
            return NotSplitError(refusal.PIECE_FAILED, error[0], f"{self._suspect.name} did not compile: {error[1]}")
        why = f"{self._suspect.name} was not compiled: {printed.strip()[:200] or 'the compiler was ended'}"
        return NotSplitError(refusal.INTERRUPTED, self._whole_file, why)

    def _warnings(self) -> bytes:
        printed = [receipt["printed"] for receipt in self._receipts.values()]
        if not any(printed):
            return b""
        from odsbuild.cxx.split.messages import merge

        return merge(self._plan, printed, softened_warnings(self._request))

    def _plain_failure(self) -> Finished | None:
        """What the compiler says of the whole file, if it refuses that too."""
        request, scratch = self._request, self._directory.file("whole.o")
        command = request.command
        finished = run([*command.bare_program, *command.arguments, "-c", "-o", scratch])
        remove(scratch)
        remove(self._directory.file("whole.dwo"))
        if not finished.status:
            return None
        self._note(has_failed=True)
        return finished

    def _deliver(self) -> None:
        request, command = self._request, self._request.command
        taken = [receipt["digest"] for receipt in self._receipts.values()]
        last = self._last
        content = read_bytes(command.output) if last and last["pieces"] == taken else None
        if not (last and content and digest(content) == last["output"]):
            content = self._link()
        current = self._directory.current_plan()
        if current is None or current["stamp"] != self._plan["stamp"]:
            raise NotSplitError(refusal.INPUT_CHANGED, self._whole_file, "an input changed while the pieces were made")
        (write_if_changed if request.mode.keeps_times else write_atomically)(command.output, content)
        for other in command.outputs[1:]:
            remove(other)  # split debug information stays beside each piece
        if command.depfile:
            others = (path for receipt in self._receipts.values() for path in receipt["other_inputs"])
            write_atomically(
                command.depfile, command.depfile_text(list(dict.fromkeys([*self._plan["inputs"], *others])))
            )
        contents = {name: seen for piece in self._plan["pieces"] for name, (seen, _) in piece["contents"].items()}
        joined: JoinDocument = {"pieces": taken, "output": digest(content), "contents": contents}
        write_document(self._directory.file("joined"), _JOIN_LABEL, joined)

    def _link(self) -> bytes:
        from odsbuild.cxx.objects.linking import JoinError, join_objects

        compiler, objects = self._request.command.bare_program[-1], [piece.object for piece in self._pieces]
        try:
            return join_objects(compiler, objects, self._directory.file("joined.o"))
        except JoinError as error:
            self._suspect = self._pieces[-1]
            why = f"the pieces could not be joined: {error}"
            raise NotSplitError(refusal.JOIN_FAILED, self._whole_file, why) from None

    def _reasons_of(self, piece: PlannedPiece, report: ObjectState) -> list[StoredReason]:
        """Why a piece was compiled. Where that is its own source, which the user never edits, what changed in it."""
        before = self._last["contents"] if self._last else {}
        changes: list[StoredReason] = [
            ("declaration_changed" if name in before else "declaration_now_used", name, path)
            for name, (seen, path) in piece.document["contents"].items()
            if before and before.get(name) != seen
        ]
        own = ("file_changed", piece.document["source"])
        others = [reason for reason in report["reasons"] if tuple(reason[:2]) != own]
        return [*changes, *others] if changes and others != report["reasons"] else report["reasons"]

    def _note(self, has_failed: bool = False) -> None:
        """Write the object's state, for `explain` and `affected`."""
        request = self._request
        reports = {piece: report for piece, receipt in self._receipts.items() if (report := receipt["report"])}
        compiled = {piece: report for piece, report in reports.items() if report["outcome"] != "skipped"}
        reasons: list[StoredReason] = [("split", str(len(self._pieces) - 1), self._directory.path)]
        for piece, report in compiled.items():
            reasons += [("piece_compiled", piece.name, ""), *self._reasons_of(piece, report)[:_MOST_REASONS_OF_A_PIECE]]
        # No piece reads the files of op definitions themselves.
        declarations = {os.path.abspath(path): dict.fromkeys(guards) for path, guards in self._plan["op_files"].items()}
        for report in reports.values():
            for header, names in report.get("declarations", {}).items():
                declarations.setdefault(header, {}).update(dict.fromkeys(names))
        timed = (compiled or reports).values()
        if not has_failed:
            request.cache.count("cxx.split")
        request.state.write_state(
            {
                "source": os.path.abspath(request.command.source),
                "outcome": "failed" if has_failed else "compiled" if compiled else "skipped",
                "reasons": reasons,
                "seconds": round(sum(report.get("seconds", 0) for report in timed), 3),
                "cpu_seconds": round(sum(report.get("cpu_seconds", 0) for report in timed), 3),
                "declarations": {header: list(names) for header, names in declarations.items()},
                "whole": {path: why for report in reports.values() for path, why in report.get("whole", {}).items()},
                "pieces": {piece.name: report["object"] for piece, report in reports.items()},
                "op_files": list(map(os.path.abspath, self._plan["op_files"])),
                "object": request.state.name_of(request.command.output),
            }
        )
