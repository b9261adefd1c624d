"""The summary of a batch that is up to date: all that would have to change for it to have work again.

Most edits reach one batch. Triage checks the others by their summaries, which are a twentieth the size of their
journals. A summary is only ever a short cut: if it is missing or does not hold, the journal decides.
"""

from __future__ import annotations

import os

from odsbuild.backends.interface import Job
from odsbuild.backends.tblgen import TblgenBackend
from odsbuild.engine.journal import FAILED, LEFT, state_path
from odsbuild.keys.builder import KEY_VERSION
from odsbuild.support import quickjson
from odsbuild.support.files import read_bytes, signature
from odsbuild.support.hashing import digest
from odsbuild.support.sealed import read_document, write_document
from odsbuild.syntax.preprocessor import MAX_FILE_SIZE
from odsbuild.trees.project.plan import trigger_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from odsbuild.engine.task import Task
    from odsbuild.engine.view import View
    from odsbuild.engine.watched import WatchedPaths
    from odsbuild.trees.project.plan import Plan

    class SummaryDocument(TypedDict):
        """The stored summary."""

        signatures: list[str]  # of the journal, then of each output
        sources: dict[str, str]  # each with its digest
        missing: list[str]  # where a new file would be found by an include
        headers: list[tuple[int, dict[str, str]]]  # for each way of calling a tool: one such job, and its header


def batches_with_work(plan: Plan, batches: list[str], view: View, watched: WatchedPaths) -> list[str]:
    """Those whose summary does not hold. What the others depend on is added to `watched`."""
    digests: dict[str, str] = {}

    def is_unchanged(path: str, before: str) -> bool:
        # The view would keep each text, and taking that much memory costs more than the reading.
        if path not in digests:
            content = read_bytes(path, MAX_FILE_SIZE + 1)
            digests[path] = "" if content is None else digest(content)
        return digests[path] == before

    remaining = []
    for batch in batches:
        summary: SummaryDocument | None = read_document(_path(plan, batch), _label(plan, batch))
        sources = summary["sources"] if summary else {}
        if summary and all(map(is_unchanged, sources, sources.values())) and _rest_holds(plan, batch, summary, view):
            watched.add_paths(sources, summary["missing"])
            for at, _ in summary["headers"]:
                watched.add_generator(Job.from_document(plan.batches[batch][at]))
        else:
            remaining.append(batch)
    return remaining


def _rest_holds(plan: Plan, batch: str, summary: SummaryDocument, view: View) -> bool:
    """Whether all but the sources is as the summary has it."""
    documents = plan.batches[batch]
    written = [state_path(plan.tree, "journals", batch), *(job["output"] for job in documents)]
    if list(map(signature, written)) != summary["signatures"] or any(map(os.path.lexists, summary["missing"])):
        return False
    for at, header in summary["headers"]:
        job = Job.from_document(documents[at])
        backend = view.backends.of(job)
        backend.use_state(state_path(plan.tree))
        if backend.header(job) != header:
            return False
        backend.update_state()
    return os.path.exists(trigger_path(plan.tree, batch))


def summarise(plan: Plan, batch: str, tasks: list[Task], view: View, sources: WatchedPaths) -> None:
    """Store the summary of a batch whose journal is locked and saved, if all its outputs are known to be right."""
    signatures = [signature(state_path(plan.tree, "journals", batch))]
    headers: dict[tuple[str, ...], tuple[int, dict[str, str]]] = {}
    for at, task in enumerate(tasks):
        job, state = task.job, task.journal.outputs.get(task.job.output)
        is_made = task.outcome not in (FAILED, LEFT) and isinstance(task.backend, TblgenBackend)
        if not (is_made and state and state["key"] and state["signature"]):
            return
        if state["inputs"]["header"] != task.backend.header(job):
            return
        signatures.append(state["signature"])
        headers.setdefault((job.tool, job.generator, *job.options), (at, state["inputs"]["header"]))
    if not sources.is_behind:
        summary: SummaryDocument = {
            "signatures": signatures,
            "sources": {path: view.disk.digest(path) for path in sources.files},
            "missing": sources.missing(),
            "headers": list(headers.values()),
        }
        write_document(_path(plan, batch), _label(plan, batch), summary)


def _path(plan: Plan, batch: str) -> str:
    return state_path(plan.tree, "summaries", batch)


def _label(plan: Plan, batch: str) -> str:
    """A summary of other jobs, or of keys that were made otherwise, does not open."""
    return f"summary 1 {KEY_VERSION} {digest(quickjson.dumps(plan.batches[batch]))}"
