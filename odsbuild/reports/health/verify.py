"""Runs every generator again, with no cache, and compares what it makes with the build tree."""

from __future__ import annotations

import difflib
import os
from dataclasses import dataclass
from itertools import takewhile
from typing import Final, Literal, TypedDict

from odsbuild.cache.store import Cache
from odsbuild.engine.task import Task
from odsbuild.engine.view import View
from odsbuild.reports.health.coverage import unverifiable
from odsbuild.reports.model.lookup import output_name
from odsbuild.support.errors import OdsbuildError
from odsbuild.support.files import read_bytes
from odsbuild.support.parallel import for_each
from odsbuild.support.process import STOP_SIGNALS
from odsbuild.syntax.source import LimitError, readable
from odsbuild.trees.cmake.rules import limit_in
from odsbuild.trees.tree import BuildTree, TreeOutput

VerifyStatus = Literal[
    "identical", "missing", "edited", "outdated", "failed", "unstable", "wrong", "unknown", "unchecked"
]
IDENTICAL: Final = "identical"
UNCHECKED: Final = "unchecked"
STATUSES: dict[VerifyStatus, str] = {
    IDENTICAL: "it is what the generator makes",
    "missing": "there is no such file; build to make it",
    "edited": "the file was changed after it was generated; build to restore it",
    "outdated": "its sources or settings changed after the last build; build to bring it up to date",
    "failed": "the generator fails",
    "unstable": "the generator makes something else on each run",
    "wrong": "odsbuild took it to be up to date, so the generator may read something that is not in the key; "
    "delete it, and run `odsbuild cache clear`",
    "unknown": "CMake declares it, but the launcher has not made it, so its command is not known; build it first",
    UNCHECKED: "odsbuild cannot run its generator aside, so nothing is known of it",
}
_DIFF_LINES = 10
_DIFF_HEADING_LINES = 3


class VerdictJson(TypedDict):
    """A Verdict in `verify --json`."""

    output: str
    status: VerifyStatus
    detail: str


@dataclass(frozen=True)
class Verdict:
    """How one output compares with a fresh run."""

    output: str
    status: VerifyStatus
    detail: str = ""  # the start of a diff, or the generator's errors

    @property
    def is_good(self) -> bool:
        return self.status in (IDENTICAL, UNCHECKED, "unknown")

    def to_json(self) -> VerdictJson:
        return {"output": self.output, "status": self.status, "detail": self.detail}


def verify(
    tree: BuildTree, tree_outputs: list[TreeOutput], *, all_declared: bool, jobs: int | None = None
) -> list[Verdict]:
    """Judge each output, and with `all_declared` those whose jobs are unknown too. The tree is left alone."""
    uncached = View(Cache(mode="off"))
    # Only for refusing input that the tool would never finish with: lexing it all again would prove nothing.
    scanner = View(Cache(mode="read-only"))
    tasks = [Task(tree_output.job, uncached, tree_output.journal) for tree_output in tree_outputs]
    errors = {task: scanner.keys(task.job).unit.error for task in tasks}
    verdicts: dict[Task, Verdict] = {}

    def check(task: Task) -> None:
        verdicts[task] = Verdict(output_name(tree, task.job), *_compare(task, errors[task]))

    for_each(tasks, check, limit_in(tree.path, jobs))
    _note_contradictions([task for task in tasks if verdicts[task].status == "wrong"])
    return [*(verdicts[task] for task in tasks), *(_not_run(tree, tree_outputs) if all_declared else [])]


def _not_run(tree: BuildTree, known: list[TreeOutput]) -> list[Verdict]:
    """The declared outputs whose jobs are not known."""
    reasons = unverifiable(tree)
    return [
        Verdict(os.path.relpath(path, tree.path), UNCHECKED if path in reasons else "unknown", reasons.get(path, ""))
        for path in sorted({*reasons, *tree.unknown_outputs(known)})
    ]


def _note_contradictions(wrong: list[Task]) -> None:
    """Tell the cache of each tool that made something else under a record key."""
    with Cache() as cache:
        backends = View(cache).backends
        for task in wrong:
            if task.last and task.last["record_key"]:
                backends.of(task.job).contradict(task.job)


def _compare(task: Task, scan_error: OdsbuildError | None) -> tuple[VerifyStatus, str]:
    if isinstance(scan_error, LimitError):
        return "failed", str(scan_error)
    made = task.backend.generate(task.job)
    if -made.status in STOP_SIGNALS:
        raise OdsbuildError(f"the generator was ended by signal {-made.status}", where=task.job.output)
    if made.status:
        return "failed", readable(made.stderr).rstrip() or f"exit status {made.status}"
    built = read_bytes(task.job.output)
    if built is None:
        return "missing", ""
    if built == made.content:
        return IDENTICAL, ""
    status: VerifyStatus
    if task.last is not None and not task.is_intact:
        status = "edited"
    elif made.content is None or not made.is_whole:
        return UNCHECKED, "the generator writes side files or prints its output's path"
    elif not task.is_unchanged():
        status = "outdated"
    else:
        status = "wrong" if task.backend.generate(task.job).content == made.content else "unstable"
    return status, _diff(built, made.content or b"")


def _diff(built: bytes, fresh: bytes) -> str:
    """A diff around the first difference alone: difflib is quadratic, and outputs run to megabytes."""
    old, new = readable(built).split("\n"), readable(fresh).split("\n")
    first = next((at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    window = slice(first, first + 10 * _DIFF_LINES)
    lines = list(difflib.unified_diff(old[window], new[window], n=0, lineterm=""))[_DIFF_HEADING_LINES:]
    hunk = takewhile(lambda line: not line.startswith("@@"), lines[:_DIFF_LINES])
    return "\n".join([f"first difference, at line {first + 1} (- built, + fresh):", *hunk])
