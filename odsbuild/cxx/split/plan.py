"""The stored plan of one source file, and the directory that holds its pieces. All of it can be deleted between builds.

.odsbuild/split/SOURCE/plan          the pieces, or why there are none
.odsbuild/split/SOURCE/obstacle      what was found wrong with a piece once it was compiled
.odsbuild/split/SOURCE/shardN.cpp    a shard's source
.odsbuild/split/SOURCE/PIECE.o       a piece's object, and in PIECE.receipt what its step hands to the join
.odsbuild/split/SOURCE/joined        which objects the last join took and made
.odsbuild/split/SOURCE/empty         the object of the placeholders that CMake was given
"""

from __future__ import annotations

import os
import re

from odsbuild.cxx.inputs.search_places import SearchPlaces
from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.split.refusal import NotSplitError
from odsbuild.cxx.store.state import SPLIT_DIRECTORY
from odsbuild.support.disk import Disk
from odsbuild.support.files import FileLock, read_bytes
from odsbuild.support.hashing import digest_fields
from odsbuild.support.sealed import read_document, write_document

# The first line of a run in a shard, how many lines it has, and the file and line that the first comes from.
OriginRun = tuple[int, int, str, int]
# A file, the first and last of its lines that a shard holds, and as which of the kinds below.
Holding = tuple[str, int, int, str]
# Generated code, which the rest lacks. A declaration with no code. Three kinds of copies.
GENERATED, DECLARED, COPIED, TEMPLATE, CONSTANT = "generated", "declared", "copied", "template", "constant"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from odsbuild.cxx.inputs.search_places import SearchPlacesDocument

    # The reason, the file, the line and the phrase of a NotSplitError.
    RefusalRow = tuple[str, str, int, str]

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

    class SplitPlanDocument(TypedDict):
        """How a source file is compiled, for as long as its key and its inputs are unchanged."""

        key: str
        inputs: dict[str, str]  # the digest of each file that it was made from
        signatures: dict[str, str]  # for each of those, what stands for that digest, or nothing
        lookups: SearchPlacesDocument
        found: dict[str, str]  # what `lookups` found at the time
        stamp: str  # different for every plan that is made
        refusal: RefusalRow | None
        pieces: list[PieceDocument]
        stand_ins: dict[str, str]  # by the spelling of its #include, what the rest sees of each file of op definitions
        op_files: dict[str, list[str]]  # for each, the guards under which the source includes it
        body_files: list[str]
        numbered_names: dict[str, str]  # the tool's name for each helper that was renamed
        surroundings: str  # a digest of the command and of the project's hand-written headers

    class ObstacleDocument(TypedDict):
        """A refusal that holds for as long as one piece's source and the plan's `surroundings` are the same."""

        digest: str
        surroundings: str
        refusal: RefusalRow


# Raise the number when a file would be split differently.
_PLAN_LABEL = "split plan 1"
_OBSTACLE_LABEL = "split obstacle 1"
_DIRECTIVE = rb"#[^\n]*"


class SplitDirectory:
    """The directory of one source file under one set of flags, which all of its steps share."""

    def __init__(self, request: CompileRequest, ops_per_shard: int) -> None:
        self.request = request
        self.ops_per_shard = ops_per_shard
        command = request.command
        # Paths count as relative, so that a compiler cache sees the same commands in every checkout.
        flags = [re.sub("/.*", lambda path: os.path.relpath(path[0]), flag) for flag in command.arguments]
        stem = re.sub(r"[^\w.-]", "_", os.path.basename(command.source), flags=re.ASCII).lstrip(".")[:100]
        name = f"{stem}-{digest_fields(request.state.name_of(command.source), *flags)[:8]}"
        self.path = os.path.relpath(os.path.join(request.state.root, SPLIT_DIRECTORY, name))
        parts = request.key_parts
        self.command_key = digest_fields(
            *command.arguments, parts["compiler"], parts["environment"], parts["directory"], str(ops_per_shard)
        )
        # A file that has too few ops stays so until its directives or its ops change.
        directives = b"\n".join(re.findall(_DIRECTIVE, read_bytes(command.source) or b""))
        self.plan_key = digest_fields(self.command_key, directives.decode("latin-1"))

    def file(self, name: str) -> str:
        return os.path.join(self.path, name)

    def lock(self, name: str) -> FileLock:
        return FileLock(self.file(f"{name}.lock"))

    def current_plan(self) -> SplitPlanDocument | None:
        """The stored plan, if nothing has changed that it was made from."""
        plan: SplitPlanDocument | None = read_document(self.file("plan"), _PLAN_LABEL)
        if plan is None or plan["key"] != self.plan_key:
            return None
        disk = Disk()
        for path, seen in plan["signatures"].items():
            disk.recall(path, seen, plan["inputs"][path])
        files = [*plan["inputs"].items(), *((piece["source"], piece["digest"]) for piece in plan["pieces"])]
        if any(disk.digest(path) != content for path, content in files):
            return None
        return (
            plan if SearchPlaces.from_json(plan["lookups"]).find(disk, list(plan["inputs"])) == plan["found"] else None
        )

    def store(self, plan: SplitPlanDocument) -> None:
        write_document(self.file("plan"), _PLAN_LABEL, plan)

    def remember(self, plan: SplitPlanDocument, piece: PieceDocument, refusal: NotSplitError) -> None:
        """Spare later builds from compiling the pieces only to find this again."""
        row = refusal_row(refusal)
        obstacle: ObstacleDocument = {"digest": piece["digest"], "surroundings": plan["surroundings"], "refusal": row}
        with self.lock("plan"):
            write_document(self.file("obstacle"), _OBSTACLE_LABEL, obstacle)
            self.store({**plan, "refusal": row, "pieces": []})

    def remembered(self, plan: SplitPlanDocument) -> RefusalRow | None:
        obstacle: ObstacleDocument | None = read_document(self.file("obstacle"), _OBSTACLE_LABEL)
        if obstacle is None or obstacle["surroundings"] != plan["surroundings"]:
            return None
        return obstacle["refusal"] if any(piece["digest"] == obstacle["digest"] for piece in plan["pieces"]) else None


def refusal_row(refusal: NotSplitError) -> RefusalRow:
    return refusal.reason, *refusal.origin, refusal.why


def piece_name(number: int) -> str:
    return f"shard{number}" if number else "rest"
