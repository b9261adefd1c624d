"""The stored partition of one source file, and the directory of its pieces. All of it can be deleted between builds.

.odsbuild/split/SOURCE/plan          the partition: the pieces, or why there are none
.odsbuild/split/SOURCE/obstacle      what was found wrong with a piece once it was compiled
.odsbuild/split/SOURCE/shardN.cpp    a shard's source
.odsbuild/split/SOURCE/PIECE.o       a piece's object, and in PIECE.receipt the result that its step hands to the join
.odsbuild/split/SOURCE/PIECE.O0.o    the same without optimisation, if the command has that on
.odsbuild/split/SOURCE/joined        which objects the last join took and made
.odsbuild/split/SOURCE/empty         the object of each step, in a CMake tree of release 0.1.0
"""

from __future__ import annotations

import os
import re

from odsbuild.cxx.inputs.search_places import SearchPlaces
from odsbuild.cxx.reasons import NotSplitRow
from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.store.state import SPLIT_DIRECTORY
from odsbuild.cxx.text.directives import DIRECTIVE
from odsbuild.cxx.text.words import file_name
from odsbuild.support.disk import Disk
from odsbuild.support.files import FileLock, read_bytes, write_atomically, write_if_changed
from odsbuild.support.hashing import digest_fields
from odsbuild.support.sandbox import ANY_DIRECTORY
from odsbuild.support.sealed import read_document, write_document

# The first line of a run in a shard, how many lines it has, and the file and line that the first comes from.
OriginRun = tuple[int, int, str, int]
# A file, the first and last of its lines that a shard holds, as which of the kinds below, and the names that are
# declared there, with the declaration's own first.
Holding = tuple[str, int, int, str, list[str]]
# Generated code, which the rest lacks. Text whose warnings do not count, such as a prototype. Two kinds of copies.
GENERATED, DECLARED, COPIED, CONSTANT = "generated", "declared", "copied", "constant"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from odsbuild.cxx.inputs.search_places import SearchPlacesDocument

    class PieceDocument(TypedDict):
        """The rest or one shard."""

        number: int  # 0 for the rest
        source: str
        digest: str  # of the source
        origins: list[OriginRun]
        holdings: list[Holding]
        contents: dict[str, tuple[str, str]]  # for each op and copied declaration, by name: its digest and its file
        # For each definition that it must not need: a pattern for its symbols, its name, its file and its line.
        lacks: list[tuple[str, str, str, int]]

    class Partition(TypedDict):
        """How a source file is compiled, for as long as its key and its inputs are unchanged."""

        key: str
        inputs: dict[str, str]  # the digest of each file that it was made from
        signatures: dict[str, str]  # for each of those, what stands for that digest, or nothing
        lookups: SearchPlacesDocument
        found: dict[str, str]  # what `lookups` found at the time
        stamp: str  # different for every partition that is made
        refusal: NotSplitRow | None  # the reason why there are no pieces
        pieces: list[PieceDocument]
        stand_ins: dict[str, str]  # by the spelling of its #include, what the rest sees of each file of op definitions
        op_files: dict[str, list[str]]  # for each, the guards under which the source includes it
        body_files: list[str]
        numbered_names: dict[str, str]  # the tool's name for each helper that was renamed
        functions: dict[str, int]  # by `short_name`, how many are defined that seem to have external linkage
        surroundings: str  # a digest of the command and of the project's hand-written headers
        shares_private_type: bool  # whether a shard may know a type of an anonymous namespace

    class ReasonDocument(TypedDict):
        """A reason that holds for as long as one piece's source and the partition's `surroundings` are the same."""

        digest: str
        surroundings: str
        refusal: NotSplitRow


# Raise the number when a file would be split differently.
_PARTITION_LABEL = "split plan 6"
_REASON_LABEL = "split obstacle 1"


class SplitDirectory:
    """The directory of one source file under one set of flags, which all of its steps share."""

    def __init__(self, request: CompileRequest, ops_per_shard: int) -> None:
        self.request = request
        self.ops_per_shard = ops_per_shard
        command = request.command
        # Paths count as relative, so that a compiler cache sees the same commands in every checkout.
        flags = [re.sub("/.*", lambda path: os.path.relpath(path[0]), flag) for flag in command.arguments]
        stem = file_name(os.path.basename(command.source))
        name = f"{stem}-{digest_fields(request.state.name_of(command.source), *flags)[:8]}"
        self.path = os.path.relpath(os.path.join(request.state.root, SPLIT_DIRECTORY, name))
        parts = request.key_parts
        self.command_key = digest_fields(
            *command.module_arguments,
            *command.arguments,
            parts["compiler"],
            parts["environment"],
            parts["directory"],
            str(ops_per_shard),
        )
        # A file that has too few ops stays so until its directives or its ops change.
        directives = DIRECTIVE.findall((read_bytes(command.source) or b"").decode("latin-1"))
        self.partition_key = digest_fields(self.command_key, *map("".join, directives))

    def file(self, name: str) -> str:
        return os.path.join(self.path, name)

    def lock(self, name: str) -> FileLock:
        return FileLock(self.file(f"{name}.lock"))

    def current_partition(self) -> Partition | None:
        """The stored partition, if nothing has changed that it was made from."""
        partition: Partition | None = read_document(self.file("plan"), _PARTITION_LABEL)
        if partition is None or partition["key"] != self.partition_key:
            return None
        disk = Disk()
        for path, seen in partition["signatures"].items():
            disk.recall(path, seen, partition["inputs"][path])
        files = [*partition["inputs"].items(), *((piece["source"], piece["digest"]) for piece in partition["pieces"])]
        if any(disk.digest(path) != content for path, content in files):
            return None
        found = SearchPlaces.from_json(partition["lookups"]).find(disk, list(partition["inputs"]))
        return partition if found == partition["found"] else None

    def store(self, partition: Partition) -> None:
        write_document(self.file("plan"), _PARTITION_LABEL, partition)

    def remember(self, partition: Partition, piece: PieceDocument, row: NotSplitRow) -> None:
        """Spare later builds from compiling the pieces only to find this again."""
        found: ReasonDocument = {"digest": piece["digest"], "surroundings": partition["surroundings"], "refusal": row}
        with self.lock("plan"):
            write_document(self.file("obstacle"), _REASON_LABEL, found)
            self.store({**partition, "refusal": row, "pieces": []})

    def remembered(self, partition: Partition) -> NotSplitRow | None:
        found: ReasonDocument | None = read_document(self.file("obstacle"), _REASON_LABEL)
        if found is None or found["surroundings"] != partition["surroundings"]:
            return None
        return found["refusal"] if any(piece["digest"] == found["digest"] for piece in partition["pieces"]) else None


def write_output(request: CompileRequest, content: bytes, dependencies: list[str]) -> None:
    """Write the output and the depfile of a step or of the join."""
    # A shard names some headers in full. Bazel knows its inputs only by their relative paths.
    spelled = (path.removeprefix(f"{ANY_DIRECTORY}/") for path in dependencies)
    command, listed = request.command, list(filter(os.path.exists, dict.fromkeys(spelled)))
    if command.depfile:
        write_atomically(command.depfile, command.depfile_text(listed))
    (write_if_changed if request.mode.keeps_times else write_atomically)(command.output, content)


def piece_name(number: int) -> str:
    return f"shard{number}" if number else "rest"
