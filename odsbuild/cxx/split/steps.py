"""The steps of a split file: one for each of a fixed number of jobs, which compile the pieces, and then the join.

A step only works ahead. The join compiles whatever piece it lacks and reports all errors, so a build is right with any
steps or none, and it is the build tool that keeps to the job limit.
"""

from __future__ import annotations

import os

from odsbuild.cxx.reasons import PassThroughError
from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.split import refusal
from odsbuild.cxx.split.plan import SplitDirectory
from odsbuild.cxx.split.refusal import NotSplitError
from odsbuild.support.files import read_bytes, remove, write_atomically, write_if_changed
from odsbuild.support.finished import Finished
from odsbuild.support.process import run
from odsbuild.support.sealed import read_document, write_document

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.reasons import StoredReason
    from odsbuild.cxx.split.plan import SplitPlanDocument

# Step 0 compiles the rest, and the others share the shards. rules/cmake/split.cmake has the same number.
SHARD_STEPS = 8
_EMPTY_LABEL = "split empty object 1"


def work_ahead(directory: SplitDirectory, step: int) -> list[str]:
    """Compile the pieces of one step. Returns the files on which it depends what those are."""
    plan = _plan_of(directory)
    for piece in plan["pieces"]:
        if step == (piece["number"] and (piece["number"] - 1) % SHARD_STEPS + 1):
            from odsbuild.cxx.split.pieces import PlannedPiece

            PlannedPiece(directory, plan, piece).make_ahead()
    return list(dict.fromkeys([directory.request.command.source, *plan["inputs"]]))


def finish(directory: SplitDirectory, verifies: bool) -> tuple[Finished | None, tuple[StoredReason, ...]]:
    """Deliver the joined object and return what to print. Or else None, and why the file must be compiled whole."""
    plan = _plan_of(directory)
    try:
        if plan["refusal"]:
            reason, path, line, why = plan["refusal"]
            raise NotSplitError(reason, (path, line), why)
        from odsbuild.cxx.split.joining import PieceJoin

        join = PieceJoin(directory, plan)
        finished = join.run()
    except NotSplitError as problem:
        if problem.reason in (refusal.NO_OPS, refusal.PREPROCESSOR_FAILED):
            return None, ()
        directory.request.cache.count(f"cxx.not_split.{problem.reason}")
        return None, (("not_split", problem.where, problem.why),)
    if verifies and not finished.status:
        from odsbuild.cxx.split.comparison import verify_split

        join.verify_pieces()
        verify_split(directory)
    return finished, ()


def mark_done(request: CompileRequest, dependencies: list[str], content: bytes) -> None:
    """Write the output and the depfile of a step."""
    command = request.command
    if command.depfile:
        write_atomically(command.depfile, command.depfile_text([path for path in dependencies if os.path.exists(path)]))
    (write_if_changed if request.mode.keeps_times else write_atomically)(command.output, content)


def empty_object(directory: SplitDirectory) -> bytes:
    """The output of a placeholder. It is linked, so it must be a real object for the same machine."""
    command, path = directory.request.command, directory.file("empty")
    with directory.lock("empty"):
        stored: dict[str, str] | None = read_document(path, _EMPTY_LABEL)
        if stored and stored["key"] == directory.command_key:
            return stored["content"].encode("latin-1")
        action = ["-g0", "-w", "-c", "-x", "c++", os.devnull, "-o", f"{path}.o"]
        finished = run([*command.bare_program, *command.toolchain_arguments, *action])
        content = read_bytes(f"{path}.o")
        remove(f"{path}.o")
        if finished.status or not content:
            raise PassThroughError("missing_output")
        write_document(path, _EMPTY_LABEL, {"key": directory.command_key, "content": content.decode("latin-1")})
        return content


def _plan_of(directory: SplitDirectory) -> SplitPlanDocument:
    with directory.lock("plan") as lock:
        if current := directory.current_plan():
            return current
        from odsbuild.cxx.split.planner import SplitPlanner

        return SplitPlanner(directory, lock).make()
