"""Whether an output is keyed on records, and if not, why."""

from __future__ import annotations

from dataclasses import dataclass

from odsbuild.backends.interface import Job
from odsbuild.engine.journal import Journal
from odsbuild.engine.task import Task
from odsbuild.engine.view import View


@dataclass(frozen=True)
class Keying:
    """How an output is keyed. `reason` is a clause that can follow "as". It and `remedy` are empty for records."""

    is_on_records: bool
    reason: str = ""
    remedy: str = ""
    is_cached: bool = True


def keying_of(job: Job, view: View, journal: Journal) -> Keying:
    """Runs no generator, and writes nothing. Raises OdsbuildError if the tool or the declarations cannot be read."""
    task = Task(job, view, journal)
    if task.reads is None:
        return Keying(False, *task.backend.why_on_files(job), is_cached=not task.backend.why_never_reused(job))
    if task.last is not None and task.is_unchanged() and task.last["record_key"]:
        return Keying(True)
    if task.keys.unit.error:
        return Keying(False, "its input cannot be read in full", "build, and mend the error")
    if reason := task.keys.graph.closure(task.reads).why_not_enough:
        return Keying(False, reason, task.keys.graph.closure(task.reads).remedy)
    if task.last is None or task.last["record_key"]:
        return Keying(True)
    if not task.last["key"]:
        return Keying(False, "the generator writes side files or prints its output's path", "none: it always runs")
    if not task.backend.has_tested_reads(job):
        reason = "the generator has not been probed: it refused the probe's copy of this input"
        return Keying(False, reason, "none: the next input that it runs on is tried")
    reason = "it prints the number of an anonymous record, a path or a warning"
    return Keying(False, reason, "name the record that appears as `anonymous_N`, or mend the warning")
