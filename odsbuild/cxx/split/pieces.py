"""Compiles one piece through the launcher's ordinary flow, and hands the result to the join."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

from odsbuild.cxx.compiler.command import CompileCommand
from odsbuild.cxx.objects.symbols import ObjectSymbols, UnreadableObjectError, is_private
from odsbuild.cxx.pipeline.make import make
from odsbuild.cxx.reasons import PassThroughError
from odsbuild.cxx.request import CompileRequest, Mode
from odsbuild.cxx.split import refusal
from odsbuild.cxx.split.plan import SplitDirectory, piece_name, refusal_row
from odsbuild.cxx.split.refusal import NotSplitError
from odsbuild.cxx.store.state import SPLIT_DIRECTORY
from odsbuild.support.files import is_settled, read_bytes, remove, signature, write_atomically
from odsbuild.support.finished import Finished
from odsbuild.support.hashing import digest
from odsbuild.support.sealed import read_document, write_document

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from odsbuild.cxx.split.plan import PieceDocument, RefusalRow, SplitPlanDocument
    from odsbuild.cxx.store.state import ObjectState

    class ReceiptDocument(TypedDict):
        """What came of one piece, under the plan with that `stamp`."""

        stamp: str
        status: int
        printed: str
        digest: str  # of the object
        other_inputs: dict[str, str]  # the signature of each file that it read and the plan does not list
        state: list[str]  # the symbols of its private variables
        refusal: RefusalRow | None  # what its symbols have against the split
        report: ObjectState | None


_RECEIPT_LABEL = "split receipt 1"
# What only a shard uses looks unused in the rest. The join decides which of these warnings are true.
_UNUSED = ("unused-function", "unused-variable", "unused-const-variable")
_UNUSED_TO_CLANG = (
    "unused-member-function",
    "unused-template",
    "unneeded-internal-declaration",
    "unneeded-member-function",
)
_MAKES_UNUSED_FATAL = r"-Werror(?:=(?:all|most|extra|unused.*|unneeded.*))?"


def softened_warnings(request: CompileRequest) -> list[str]:
    """The warnings that may be errors in this command, and are not in its pieces."""
    arguments = request.command.arguments
    if not any(flag.startswith("-Werror") and re.fullmatch(_MAKES_UNUSED_FATAL, flag) for flag in arguments):
        return []
    names = _UNUSED if request.toolchain.is_gcc else _UNUSED + _UNUSED_TO_CLANG
    return [name for name in names if f"-Wno-error={name}" not in arguments]


class PlannedPiece:
    """One piece of a plan."""

    def __init__(self, directory: SplitDirectory, plan: SplitPlanDocument, piece: PieceDocument) -> None:
        self.document = piece
        self.name = piece_name(piece["number"])
        self.object = directory.file(f"{self.name}.o")
        self._directory = directory
        self._plan = plan
        self._receipt = directory.file(f"{self.name}.receipt")
        self._stand_ins = {} if piece["number"] else plan["stand_ins"]

    def make_ahead(self) -> None:
        """Compile it as a step of its own, and leave a receipt."""
        with self._directory.lock(self.name):
            remove(self._receipt)
            write_document(self._receipt, _RECEIPT_LABEL, self._make())

    def collect(self) -> ReceiptDocument:
        """Take the receipt of its step, or else compile it now. A receipt serves once."""
        with self._directory.lock(self.name):
            receipt: ReceiptDocument | None = read_document(self._receipt, _RECEIPT_LABEL)
            remove(self._receipt)
            return receipt if receipt and self._still_holds(receipt) else self._make()

    def _still_holds(self, receipt: ReceiptDocument) -> bool:
        return (
            receipt["stamp"] == self._plan["stamp"]
            and all(signature(path) == seen for path, seen in receipt["other_inputs"].items())
            and (receipt["status"] != 0 or digest(read_bytes(self.object) or b"") == receipt["digest"])
        )

    def _make(self) -> ReceiptDocument:
        try:
            with self.requested() as request:
                result = make(request)
            finished, read, report = result.finished, result.dependencies, result.state
        except PassThroughError as problem:
            finished, read, report = Finished(1, b"", os.fsencode(f"{problem.reason} {problem.detail}")), [], None
        content = b"" if finished.status else read_bytes(self.object) or b""
        others = set(read).difference(self._plan["inputs"])
        receipt: ReceiptDocument = {
            "stamp": self._plan["stamp"],
            "status": finished.status,
            "printed": (finished.stdout + finished.stderr).decode("latin-1"),
            "digest": digest(content),
            "other_inputs": {path: signature(path) for path in sorted(others) if SPLIT_DIRECTORY not in path},
            "state": [],
            "refusal": None,
            "report": report,
        }
        if not finished.status:
            try:
                receipt["state"] = self._check(content, read)
            except NotSplitError as problem:
                receipt["refusal"] = refusal_row(problem)
        return receipt

    @contextmanager
    def requested(self) -> Iterator[CompileRequest]:
        """The piece's own request, while the files that stand in for the op definitions exist."""
        original = self._directory.request
        folder = self._directory.file("include")
        stand_ins = {os.path.join(folder, spelling): text for spelling, text in self._stand_ins.items()}
        try:
            for path, text in stand_ins.items():
                write_atomically(path, text.encode())
            # Otherwise they would seem to have changed while the compiler ran.
            fresh = list(stand_ins) if stand_ins else [self.document["source"]]
            while not all(is_settled(signature(path)) for path in fresh):
                time.sleep(0.005)
            yield CompileRequest(
                self._command(folder),
                original.state,
                original.cache,
                Mode(original.mode.precompiles, splits=True, keeps_times=True),
                whole_source=original.command.source,
                among=self._directory.file(f"{self.name}.cpp"),
            )
        finally:
            # They have the names of generated files, which projects install.
            for path in stand_ins:
                remove(path)

    def _command(self, stand_in_folder: str) -> CompileCommand:
        original = self._directory.request
        command = original.command
        quoted = ["-iquote", stand_in_folder] if command.has_quote_directories else []
        first = [*quoted, f"-I{stand_in_folder}"] if self._stand_ins else []
        own = [self.document["source"] if word == command.source else word for word in command.arguments]
        softened = [f"-Wno-error={name}" for name in softened_warnings(original)]
        outputs = ["-c", "-o", self.object]
        return CompileCommand([*command.program, *first, *own, *softened, *outputs])

    def _check(self, content: bytes, read: list[str]) -> list[str]:
        """The object's private variables. Raises NotSplitError if it cannot be a piece."""
        whole_file = (self._directory.request.command.source, 0)
        try:
            symbols = ObjectSymbols(content)
        except UnreadableObjectError:
            raise NotSplitError(refusal.COMMAND, whole_file, "only 64-bit ELF objects can be joined") from None
        if not self.document["number"]:
            if not set(map(os.path.normpath, self._plan["op_files"])).isdisjoint(map(os.path.normpath, read)):
                raise NotSplitError(refusal.COMMAND, whole_file, "the compiler found the ops ahead of their stand-in")
            return symbols.state
        if symbols.runs_own_initialiser:
            raise NotSplitError(refusal.INITIALISER, whole_file, "a header runs code at start-up in every piece")
        undefined = "\n".join(sorted(symbols.undefined))
        for pattern, name, path, line in self.document["lacks"]:
            if re.search(f"(?m)^{pattern}", undefined):
                why = f"a header's code uses '{name}', which the ops do not name"
                raise NotSplitError(refusal.NOT_UNDERSTOOD, (path, line), why)
        if private := next(filter(is_private, undefined.split()), None):
            raise NotSplitError(refusal.NOT_UNDERSTOOD, whole_file, f"the ops need {private}, which is private to it")
        return symbols.state
