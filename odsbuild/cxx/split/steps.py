"""The steps of a split file: one for each of a fixed number of jobs, which compile the pieces, and then the join.

A step only works ahead. The join compiles whatever piece it lacks and reports all errors, so a build is right with any
steps or none, and it is the build tool that keeps to the job limit.
"""

from __future__ import annotations

import os

from odsbuild.cxx.reasons import NotSplitError, PassThroughError, StoredReason
from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.split.joining import PieceJoin
from odsbuild.cxx.split.partition import SplitDirectory, write_output
from odsbuild.cxx.split.pieces import Piece
from odsbuild.support.files import read_bytes, remove, write_atomically
from odsbuild.support.finished import Finished
from odsbuild.support.sealed import read_document, write_document

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.pipeline.view import CompileView
    from odsbuild.cxx.split.partition import Partition

# A CMake tree of release 0.1.0 has a source file for each step. After this come the step and the real source.
_PLACEHOLDER = b"// odsbuild split step 1\n// "
_EMPTY_LABEL = "split empty object 1"


class LeftWhole:
    """A file that is to be compiled whole: what to say of that, and the view that has preprocessed it, if one has."""

    def __init__(self, remarks: tuple[StoredReason, ...] = (), view: CompileView | None = None) -> None:
        self.remarks = remarks
        self.view = view


def answer_in_pieces(
    request: CompileRequest, ops_per_shard: int, step: int | None, shard_steps: int, verifies: bool
) -> Finished | LeftWhole:
    """Do what the request needs and return what to print, unless the file is left whole."""
    command = request.command
    text = read_bytes(command.source) or b""
    if text.startswith(_PLACEHOLDER):
        number, _, source = os.fsdecode(text.removeprefix(_PLACEHOLDER).removesuffix(b"\n")).partition(" ")
        real = CompileRequest(command.for_source(source, command.output), request.state, request.cache, request.mode)
        directory = SplitDirectory(real, ops_per_shard)
        dependencies = _work_ahead(directory, int(number), shard_steps) if number.isdigit() else []
        write_output(request, _empty_object(directory), [command.source, *dependencies])
    elif step is not None:
        directory = SplitDirectory(request, ops_per_shard)
        write_output(request, b"", dependencies := _work_ahead(directory, step, shard_steps))
        if command.depfile and not dependencies:
            # A file that never exists makes the build run the step again.
            write_atomically(command.depfile, command.depfile_text([directory.file("unknown")]))
    else:
        return _finish(SplitDirectory(request, ops_per_shard), verifies)
    return Finished(0, b"", b"")


def _work_ahead(directory: SplitDirectory, step: int, shard_steps: int) -> list[str]:
    """Compile the rest, or a step's share of the shards. Returns the files that decide what those are, if known."""
    partition, _ = _partition_of(directory)
    if partition["refusal"] and partition["refusal"][0] in ("input_changed", "preprocessor_failed"):
        return []
    for piece in partition["pieces"]:
        if step == (piece["number"] and (piece["number"] - 1) % shard_steps + 1):
            Piece(directory, partition, piece).make_ahead()
    return [directory.request.command.source, *partition["inputs"]]


def _finish(directory: SplitDirectory, verifies: bool) -> Finished | LeftWhole:
    request, (partition, view) = directory.request, _partition_of(directory)
    if not (row := partition["refusal"]):
        try:
            return PieceJoin(directory, partition).run(verifies)
        except NotSplitError as problem:
            row = problem.row
    reason, path, line, why = row
    view = view if reason in ("no_ops", "small") else None
    if reason in ("no_ops", "preprocessor_failed"):
        return LeftWhole((), view)
    request.cache.count(f"cxx.not_split.{reason}")
    where = f"{path}:{line}" if line else path or request.command.source
    return LeftWhole((("not_split", where, why), ("split_obstacle", reason, "")), view)


def _empty_object(directory: SplitDirectory) -> bytes:
    """The output of a placeholder. It is linked, so it must be a real object for the same machine."""
    request, path = directory.request, directory.file("empty")
    with directory.lock("empty"):
        stored: dict[str, str] | None = read_document(path, _EMPTY_LABEL)
        if stored and stored["key"] == directory.command_key:
            return stored["content"].encode("latin-1")
        action = ["-g0", "-w", "-c", "-x", "c++", os.devnull, "-o", f"{path}.o"]
        finished = request.compiler.run([*request.command.toolchain_arguments, *action])
        content = read_bytes(f"{path}.o")
        remove(f"{path}.o")
        if finished.status or not content:
            raise PassThroughError("missing_output")
        write_document(path, _EMPTY_LABEL, {"key": directory.command_key, "content": content.decode("latin-1")})
        return content


def _partition_of(directory: SplitDirectory) -> tuple[Partition, CompileView | None]:
    """And the view that it was made from, if that was just now."""
    with directory.lock("plan") as lock:
        if current := directory.current_partition():
            return current, None
        from odsbuild.cxx.split.partitioner import Partitioner

        partitioner = Partitioner(directory, lock)
        return partitioner.make(), partitioner.view
