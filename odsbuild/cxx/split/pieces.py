"""Compiles one piece through the launcher's ordinary flow, and hands the result to the join."""

from __future__ import annotations

import os
import re
import struct
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from odsbuild.cxx.compiler.command import CompileCommand
from odsbuild.cxx.objects.elf import FORMAT, SectionTable
from odsbuild.cxx.objects.linking import unjoinable_section
from odsbuild.cxx.objects.privates import private_uses
from odsbuild.cxx.objects.symbols import is_private, undefined_in
from odsbuild.cxx.pipeline.make import make
from odsbuild.cxx.reasons import WHOLE_FILE, NotSplitError, NotSplitRow, PassThroughError
from odsbuild.cxx.request import CompileRequest, Mode
from odsbuild.cxx.split.partition import SplitDirectory, piece_name
from odsbuild.cxx.store.state import SPLIT_DIRECTORY
from odsbuild.support.files import is_settled, read_bytes, remove, signature, write_atomically
from odsbuild.support.finished import Finished
from odsbuild.support.hashing import digest, digest_fields
from odsbuild.support.sealed import read_document, write_document

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from odsbuild.cxx.objects.privates import UsesDocument
    from odsbuild.cxx.split.partition import Partition, PieceDocument
    from odsbuild.cxx.store.state import ObjectState

    class PieceResult(TypedDict):
        """What came of one piece, under the partition with that `stamp`."""

        stamp: str
        status: int
        printed: str
        digest: str  # of the object
        other_inputs: dict[str, str]  # the signature of each file that it read and the partition does not list
        uses: UsesDocument  # of a shard. The rest's are read only if a shard has any.
        refusal: NotSplitRow | None  # the reason that its symbols give against the split
        report: ObjectState | None  # only for `explain`


_RESULT_LABEL = "split receipt 2"
_USES_KIND = "uses"


class Piece:
    """One piece of a partition."""

    def __init__(self, directory: SplitDirectory, partition: Partition, piece: PieceDocument) -> None:
        self.document = piece
        self.name = piece_name(piece["number"])
        self.object = directory.file(f"{self.name}.o")
        self._directory = directory
        self._partition = partition
        self._result_file = directory.file(f"{self.name}.receipt")
        self._stand_in_folder = directory.file("include")
        spelled = {} if piece["number"] else partition["stand_ins"]
        # By path, the files that it reads in place of the op definitions.
        self.stand_ins = {os.path.join(self._stand_in_folder, name): text.encode() for name, text in spelled.items()}

    def request(self, unoptimising: Sequence[str] = ()) -> CompileRequest:
        """With those flags, it is for a second object. Raises PassThroughError."""
        original = self._directory.request
        return CompileRequest(
            self._command(unoptimising),
            original.state,
            original.cache,
            Mode(original.mode.precompiles, splits=True, keeps_times=True),
            whole_source=original.command.source,
            among=self._directory.file(f"{self.name}.cpp"),
        )

    def make_ahead(self) -> None:
        """Compile it as a step of its own, and leave a result."""
        with self._directory.lock(self.name):
            remove(self._result_file)
            write_document(self._result_file, _RESULT_LABEL, self._make())

    def collect(self) -> PieceResult:
        """Take the result of its step, or else compile it now. A result serves once."""
        with self._directory.lock(self.name):
            result: PieceResult | None = read_document(self._result_file, _RESULT_LABEL)
            remove(self._result_file)
            return result if result and self._still_holds(result) else self._make()

    def verify(self, collected: PieceResult) -> None:
        """Raises OdsbuildError."""
        from odsbuild.cxx.verify import verify

        with self._directory.lock(self.name), self._requested() as request:
            made = make(request)
            made.state = collected["report"] or made.state  # That says whether this build compiled it.
            verify(request, made)

    def unoptimised(self) -> bytes:
        """Its object as it is without an optimiser, once it has been collected. Raises NotSplitError."""
        with self._directory.lock(self.name):
            return self._unoptimised()

    def _unoptimised(self) -> bytes:
        if not (flags := self._directory.request.compiler.unoptimising_flags()):
            return read_bytes(self.object) or b""
        with self._requested(flags) as request:
            if status := make(request).finished.status:
                reason = "interrupted" if status < 0 else "not_understood"
                raise NotSplitError(reason, WHOLE_FILE, f"{self.name} did not compile without optimisation")
            return read_bytes(request.command.output) or b""

    def _still_holds(self, result: PieceResult) -> bool:
        return (
            result["stamp"] == self._partition["stamp"]
            and all(signature(path) == seen for path, seen in result["other_inputs"].items())
            and (result["status"] != 0 or digest(read_bytes(self.object) or b"") == result["digest"])
        )

    def _make(self) -> PieceResult:
        try:
            with self._requested() as request:
                made = make(request)
            finished, read, report = made.finished, made.dependencies, made.state
        except PassThroughError as problem:
            finished, read, report = Finished(1, b"", os.fsencode(f"{problem.reason} {problem.detail}")), [], None
        content = b"" if finished.status else read_bytes(self.object) or b""
        others = set(read).difference(self._partition["inputs"])
        result: PieceResult = {
            "stamp": self._partition["stamp"],
            "status": finished.status,
            "printed": (finished.stdout + finished.stderr).decode("latin-1"),
            "digest": digest(content),
            "other_inputs": {path: signature(path) for path in sorted(others) if SPLIT_DIRECTORY not in path},
            "uses": {"identities": {}, "start_up": []},
            "refusal": None,
            "report": report,
        }
        if not finished.status:
            try:
                if self.document["number"]:
                    result["uses"] = self._uses_of_shard(content)
                else:
                    self._check_rest(content, read)
            except NotSplitError as problem:
                result["refusal"] = problem.row
        return result

    def _uses_of_shard(self, content: bytes) -> UsesDocument:
        """Most edits skip most shards, so a cache entry keeps what their objects showed. Raises NotSplitError."""
        notes, judged = self._directory.request.notes, self._unoptimised()
        key = digest_fields(_RESULT_LABEL, digest(content), digest(judged), *(row[0] for row in self.document["lacks"]))
        uses: UsesDocument | None = notes.get(_USES_KIND, key)
        if uses is None:
            table = self._checked_shard(content)
            notes.put(_USES_KIND, key, uses := private_uses(table if judged == content else SectionTable.of(judged)))
        return uses

    @contextmanager
    def _requested(self, unoptimising: Sequence[str] = ()) -> Iterator[CompileRequest]:
        """The piece's own request, while the files that stand in for the op definitions exist."""
        stand_ins = self.stand_ins
        try:
            for path, text in stand_ins.items():
                write_atomically(path, text)
            # Otherwise they would seem to have changed while the compiler ran.
            fresh = list(stand_ins) if stand_ins else [self.document["source"]]
            while not all(is_settled(signature(path)) for path in fresh):
                time.sleep(0.005)
            yield self.request(unoptimising)
        finally:
            # They have the names of generated files, which projects install.
            for path in stand_ins:
                remove(path)

    def _command(self, unoptimising: Sequence[str]) -> CompileCommand:
        command, compiler = self._directory.request.command, self._directory.request.compiler
        first = command.searching_first(self._stand_in_folder) if self.stand_ins else []
        # What only a shard uses looks unused in the rest. The join decides which of these warnings are true.
        softened = [f"-Wno-error={name}" for name in compiler.fatal_warnings_of_disuse()]
        output = self._directory.file(f"{self.name}.O0.o") if unoptimising else self.object
        # GCC takes the objects of a private class that it sees being made for all that there are.
        is_misled = compiler.guesses_callees and self._partition["shares_private_type"] and not unoptimising
        last = [*softened, *compiler.piece_flags(), *["-fno-devirtualize"] * is_misled, *unoptimising]
        return command.for_source(self.document["source"], output, first, last)

    def _checked(self, content: bytes) -> tuple[SectionTable, str]:
        """The object, with the symbols that a shard needs. Raises NotSplitError if it cannot be joined."""
        try:
            table = SectionTable.of(content)
            undefined = "\n".join(undefined_in(table)) if self.document["number"] else ""
        except (struct.error, IndexError, ValueError):
            raise NotSplitError("command", WHOLE_FILE, f"only {FORMAT} objects can be joined") from None
        if section := unjoinable_section(table, is_first=not self.document["number"]):
            raise NotSplitError("join_failed", WHOLE_FILE, f"a join is not known to keep the section {section} right")
        return table, undefined

    def _check_rest(self, content: bytes, read: list[str]) -> None:
        """Raises NotSplitError if the object cannot be the rest, whatever the shards hold."""
        self._checked(content)
        if not set(map(os.path.normpath, self._partition["op_files"])).isdisjoint(map(os.path.normpath, read)):
            raise NotSplitError("command", WHOLE_FILE, "the compiler found the ops ahead of their stand-in")

    def _checked_shard(self, content: bytes) -> SectionTable:
        """Raises NotSplitError if the object cannot be a shard, whatever the other pieces hold."""
        table, undefined = self._checked(content)
        for pattern, name, path, line in self.document["lacks"]:
            if re.search(f"(?m)^{pattern}", undefined):
                why = f"a header's code uses '{name}', which the ops do not name"
                raise NotSplitError("not_understood", (path, line), why)
        if private := next(filter(is_private, undefined.split()), None):
            raise NotSplitError("not_understood", WHOLE_FILE, f"the ops need {private}, which is private to it")
        return table
