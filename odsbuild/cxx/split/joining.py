"""Makes one object of the pieces, if together they are the same program."""

from __future__ import annotations

import os

from odsbuild.cxx.reasons import WHOLE_FILE, NotSplitError, StoredReason
from odsbuild.cxx.split.partition import SplitDirectory, write_output
from odsbuild.cxx.split.pieces import Piece
from odsbuild.cxx.store.state import is_due
from odsbuild.support.files import read_bytes, remove
from odsbuild.support.finished import Finished
from odsbuild.support.hashing import digest
from odsbuild.support.sealed import read_document, write_document

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from odsbuild.cxx.split.partition import Partition
    from odsbuild.cxx.split.pieces import PieceResult
    from odsbuild.cxx.store.state import ObjectState

    class JoinDocument(TypedDict):
        """The digests of the objects and the functions that a join took, and of the object that it made."""

        pieces: list[str]
        output: str
        contents: dict[str, str]  # of all the shards, the digest of each op and copied declaration


_JOIN_LABEL = "split join 2"
_MOST_REASONS_OF_A_PIECE = 10


class PieceJoin:
    """The last step for a file that the partition splits."""

    def __init__(self, directory: SplitDirectory, partition: Partition) -> None:
        self._directory = directory
        self._request = directory.request
        self._partition = partition
        self._results: dict[Piece, PieceResult] = {}
        self._pieces = [Piece(directory, partition, piece) for piece in partition["pieces"]]
        self._last: JoinDocument | None = read_document(directory.file("joined"), _JOIN_LABEL)
        output = self._request.command.output
        earlier = self._request.state.read_state(output)
        self._is_due = is_due(earlier, output, partition["inputs"])
        # Another command has another directory, in which each piece is new.
        self._has_new_command = bool(earlier and earlier.get("pieces") and not self._last)
        # The piece that a reason not to split is due to.
        self._suspect = self._pieces[0]

    def run(self, verifies: bool) -> Finished:
        """Deliver the object, or give the plain compiler's errors. Raises NotSplitError."""
        try:
            self._results = {piece: piece.collect() for piece in self._pieces}
            if failed := self._failure_of_the_rest():
                return failed
            for piece, result in self._results.items():
                self._suspect = piece
                self._check(result)
            self._check_sameness()
            self._suspect = self._pieces[0]
            warnings = self._warnings()
            with self._directory.lock("joined"):
                self._deliver()
        except NotSplitError as problem:
            if problem.reason in ("piece_failed", "warning") and (failed := self._plain_failure()):
                return failed
            if problem.reason not in ("input_changed", "interrupted"):
                self._directory.remember(self._partition, self._suspect.document, problem.row)
            raise
        self._note()
        if verifies:
            from odsbuild.cxx.verify import verify_joined

            for piece, result in self._results.items():
                piece.verify(result)
            verify_joined(self._request, [piece.unoptimised() for piece in self._pieces])
        return Finished(0, b"", warnings)

    def _failure_of_the_rest(self) -> Finished | None:
        """The rest's errors, if they are surely the whole file's. That spares a typing slip the longest compile."""
        rest, *shards = self._results.values()
        if rest["status"] <= 0 or any(shard["status"] for shard in shards):
            return None
        from odsbuild.cxx.split.messages import speaks_for_whole_file

        if not speaks_for_whole_file(self._partition, rest["printed"], [shard["printed"] for shard in shards]):
            return None
        return self._noted_failure(Finished(rest["status"], b"", rest["printed"].encode("latin-1")))

    def _check(self, result: PieceResult) -> None:
        if result["status"]:
            raise self._failure(result["printed"])
        if result["refusal"]:
            reason, path, line, why = result["refusal"]
            raise NotSplitError(reason, (path, line), why)

    def _check_sameness(self) -> None:
        rest, *shards = self._pieces
        if not any(any(self._results[shard]["uses"].values()) for shard in shards):
            return
        from odsbuild.cxx.objects.elf import SectionTable
        from odsbuild.cxx.objects.privates import private_uses
        from odsbuild.cxx.split.sameness import check_shard

        self._suspect = rest
        earlier = [private_uses(SectionTable.of(rest.unoptimised()))]
        for shard in shards:
            self._suspect = shard
            check_shard(self._partition, shard.document, uses := self._results[shard]["uses"], earlier)
            earlier.append(uses)

    def _failure(self, printed: str) -> NotSplitError:
        from odsbuild.cxx.split.messages import first_error

        if error := first_error(self._suspect.document, printed):
            return NotSplitError("piece_failed", error[0], f"{self._suspect.name} did not compile: {error[1]}")
        why = f"{self._suspect.name} was not compiled: {printed.strip()[:200] or 'the compiler was ended'}"
        return NotSplitError("interrupted", WHOLE_FILE, why)

    def _warnings(self) -> bytes:
        printed = [result["printed"] for result in self._results.values()]
        if not any(printed):
            return b""
        from odsbuild.cxx.split.messages import merge

        return merge(self._partition, printed, self._request.compiler.fatal_warnings_of_disuse())

    def _plain_failure(self) -> Finished | None:
        """What the compiler says of the whole file, if it refuses that too."""
        finished = self._request.compiler.run_plainly(scratch := self._directory.file("whole.o"))
        remove(scratch)
        remove(self._directory.file("whole.dwo"))
        return self._noted_failure(finished) if finished.status else None

    def _noted_failure(self, finished: Finished) -> Finished:
        from odsbuild.cxx.compiler.diagnostics import first_error_line

        self._note(first_error_line(finished.stderr) or "the compiler was ended")
        return finished

    def _deliver(self) -> None:
        command = self._request.command
        # A new definition need not change any piece, and may yet be one that the join has to refuse.
        functions = digest(repr(self._partition["functions"]).encode())
        taken = [*(result["digest"] for result in self._results.values()), functions]
        last = self._last
        content = read_bytes(command.output) if last and last["pieces"] == taken else None
        if not (last and content and digest(content) == last["output"]):
            content = self._link()
        current = self._directory.current_partition()
        if current is None or current["stamp"] != self._partition["stamp"]:
            raise NotSplitError("input_changed", WHOLE_FILE, "an input changed while the pieces were made")
        others = (path for result in self._results.values() for path in result["other_inputs"])
        write_output(self._request, content, [*self._partition["inputs"], *others])
        for other in command.outputs[1:]:
            remove(other)  # split debug information stays beside each piece
        contents = {name: seen for piece in self._partition["pieces"] for name, (seen, _) in piece["contents"].items()}
        joined: JoinDocument = {"pieces": taken, "output": digest(content), "contents": contents}
        write_document(self._directory.file("joined"), _JOIN_LABEL, joined)

    def _link(self) -> bytes:
        from odsbuild.cxx.objects.linking import JoinError, join_objects
        from odsbuild.cxx.objects.symbols import spoiled_symbol

        compiler, objects = self._request.command.bare_program[-1], [piece.object for piece in self._pieces]
        try:
            content = join_objects(compiler, objects, self._directory.file("joined.o"))
        except JoinError as error:
            self._suspect = self._pieces[-1]
            why = f"the pieces could not be joined: {error}"
            raise NotSplitError("join_failed", WHOLE_FILE, why) from None
        if why := spoiled_symbol(content, read_bytes(objects[0]) or b"", self._partition["functions"]):
            raise NotSplitError("not_understood", WHOLE_FILE, why)
        return content

    def _reasons_of(self, piece: Piece, report: ObjectState) -> list[StoredReason]:
        """Why a piece was compiled. Where that is its own source, which the user never edits, what changed in it."""
        if self._has_new_command:
            return [("command_changed", "", "") if each[0] == "first_compile" else each for each in report["reasons"]]
        before = self._last["contents"] if self._last else {}
        changes: list[StoredReason] = [
            ("declaration_changed" if name in before else "declaration_now_used", name, path)
            for name, (seen, path) in piece.document["contents"].items()
            if before and before.get(name) != seen
        ]
        own = ("file_changed", piece.document["source"])
        others = [reason for reason in report["reasons"] if tuple(reason[:2]) != own]
        return [*changes, *others] if changes and others != report["reasons"] else report["reasons"]

    def _note(self, error: str = "") -> None:
        """Write the object's state, for `explain` and `affected`."""
        request = self._request
        reports = {piece: report for piece, result in self._results.items() if (report := result["report"])}
        compiled = {piece: report for piece, report in reports.items() if report["outcome"] != "skipped"}
        reasons: list[StoredReason] = [("split", str(len(self._pieces) - 1), self._directory.path)]
        for piece, report in compiled.items():
            reasons += [("piece_compiled", piece.name, ""), *self._reasons_of(piece, report)[:_MOST_REASONS_OF_A_PIECE]]
        # No piece reads the files of op definitions themselves.
        op_files = {os.path.abspath(path): guards for path, guards in self._partition["op_files"].items()}
        declarations = {path: dict.fromkeys(guards) for path, guards in op_files.items()}
        for report in reports.values():
            for header, names in report.get("declarations", {}).items():
                declarations.setdefault(header, {}).update(dict.fromkeys(names))
        timed = (compiled or reports).values()
        saved = _saved_by(list(reports.values())) if self._is_due and not error else 0.0
        if not error:
            request.cache.count("cxx.split")
            request.cache.count("cxx.seconds_saved", saved)
        request.state.write_state(
            {
                "source": os.path.abspath(request.command.source),
                "outcome": "failed" if error else "compiled" if compiled else "skipped",
                "reasons": reasons,
                "seconds": round(sum(report.get("seconds", 0) for report in timed), 3),
                "cpu_seconds": round(sum(report.get("cpu_seconds", 0) for report in timed), 3),
                "saved_seconds": saved,
                "error": error,
                "declarations": {header: list(names) for header, names in declarations.items()},
                "whole": {path: why for report in reports.values() for path, why in report.get("whole", {}).items()},
                "pieces": {piece.name: report["object"] for piece, report in reports.items()},
                "op_files": list(op_files),
                "object": request.state.name_of(request.command.output),
            }
        )


def _saved_by(pieces: list[ObjectState]) -> float:
    """The least CPU time that the skips spared. Each piece reads the headers, which the whole file does only once."""
    costs = [piece.get("cpu_seconds", 0) for piece in pieces]
    skipped = sum(cost for piece, cost in zip(pieces, costs, strict=True) if piece["outcome"] == "skipped")
    return round(max(0.0, skipped - (len(costs) - 1) * min(costs, default=0)), 3)
