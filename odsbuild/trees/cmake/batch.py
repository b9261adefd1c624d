"""The step that brings many outputs of a CMake tree up to date at once: `odsbuild-batch NAME TARGET [--no-pool]`.

It only ever works ahead of the rules' own steps. Whatever it cannot do, or fails at, it leaves to them, so an error
stops just the targets that need that output. rules/cmake/batches.cmake shows how the steps are joined.
"""

from __future__ import annotations

import os
import sys

from odsbuild.backends.arguments import UnusualCommandError
from odsbuild.cache.store import Cache
from odsbuild.engine.journal import FAILED, LEFT, state_path
from odsbuild.engine.task import Task
from odsbuild.engine.update import update_all
from odsbuild.engine.view import View
from odsbuild.engine.watched import WatchedPaths, name_in_depfile
from odsbuild.support.build_note import note_build
from odsbuild.support.depfile import write_depfile
from odsbuild.support.errors import OdsbuildError
from odsbuild.support.files import Stamp, is_within, make_directory, read_bytes, write_if_changed
from odsbuild.support.jobserver import Turn
from odsbuild.support.launching import TREE_OPTION, run_and_exit
from odsbuild.support.parallel import JobLimit
from odsbuild.trees.cmake.rules import declared_command, generated_files, may_be_generated, read_listing
from odsbuild.trees.cmake.tickets import ticket_path, ticket_text, trigger_path, unchanged_since
from odsbuild.trees.tblgen.command import journal_of
from odsbuild.trees.tblgen.depfile import spelled_like

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.backends.interface import Job
    from odsbuild.keys.unit import Snapshot
    from odsbuild.trees.tblgen.command import LauncherCommand

STAMP_SUFFIX = ".stamp"


def main() -> None:
    tree, name, target, *options = sys.argv[1:]
    # A job pool counts the step as one generator, however many tokens are free.
    limit = JobLimit(1, takes_tokens="--no-pool" in options)
    run_and_exit(lambda: _run(tree.removeprefix(TREE_OPTION), name, target, limit))


def _run(tree: str, name: str, target: str, limit: JobLimit) -> int:
    note_build(tree)
    path = state_path(tree, "batches", name)
    lines = read_listing(path, "batch")
    if lines is None:
        raise OdsbuildError("this file is missing or damaged", where=path, hint=f"run `cmake {tree}`")
    outputs = {rule: output for rule, _, output in (line.partition("\t") for line in lines)}
    with Turn(), Stamp(path + STAMP_SUFFIX) as stamp, Cache() as cache:
        batch = _Batch(tree, View(cache), stamp)
        batch.run(outputs, limit)
        write_depfile(f"{path}.d", target, spelled_like(target, tree, [path, *batch.watched_paths()]))
    return 0


class _Batch:
    """One run of the step."""

    def __init__(self, tree: str, view: View, stamp: Stamp) -> None:
        self._tree = tree
        self._view = view
        self._stamp = stamp
        self._generated = generated_files(tree)
        self._is_generated: dict[str, bool] = {}
        self._watched: list[Task] = []
        self._checks: dict[tuple[str, ...], str] = {}

    def run(self, outputs: dict[str, str], limit: JobLimit) -> None:
        """Make the outputs, given by their rules, and leave each rule a ticket or take it away."""
        commands = {rule: read for rule, output in outputs.items() if output and (read := self._read(rule, output))}
        work = [(job, journal_of(self._tree, job.output)) for _, job in commands.values()]
        try:
            done = update_all(work, self._view.cache, self._view, only=self._may_make, limit=limit)
            tasks = dict(zip(commands, done, strict=True))
        except (OdsbuildError, OSError, MemoryError):
            tasks = {}
        for rule in outputs:
            task = tasks.get(rule)
            if task and not self._reads_generated(self._snapshot(task)):
                self._watched.append(task)
                if task.outcome not in (FAILED, LEFT) and task.is_whole:
                    self._issue(rule, commands[rule][0], task)
                    continue
            self._withdraw(rule)
        self._view.index.save()

    def watched_paths(self) -> list[str]:
        """What Ninja must run this step again for. A rule without a ticket has a whole depfile of its own."""
        watched = WatchedPaths(self._view, self._watched)
        watched.is_complete = True
        written = {*self._generated, *(task.job.output for task in self._watched)}
        busy = {*self._generated, *map(os.path.dirname, written)}
        paths = watched.for_depfile(self._tree, lambda path: path not in busy and not is_within(path, self._tree))
        return [name_in_depfile(path, self._tree) for path in paths]

    def _read(self, rule: str, output: str) -> tuple[LauncherCommand, Job] | None:
        output = os.path.join(self._tree, output)
        try:
            # Ninja would make it just before the rule's step.
            make_directory(os.path.dirname(output))
            command = declared_command(self._tree, rule)
            job, _ = command.read(self._view)
        except (UnusualCommandError, OdsbuildError, OSError):
            return None
        return (command, job) if job.output in (output, os.path.realpath(output)) else None

    def _may_make(self, task: Task) -> bool:
        """Whether the generator is known to read only .td files and to write only its output, and can have them now."""
        if task.reads is None or task.backend.why_never_reused(task.job):
            return False
        unit = task.keys.unit
        return not unit.error and not self._reads_generated(unit.snapshot)

    def _snapshot(self, task: Task) -> Snapshot:
        if task.outcome in (FAILED, LEFT):
            return task.keys.unit.snapshot
        return task.journal.snapshots[task.journal.outputs[task.job.output]["inputs"]["snapshot"]]

    def _reads_generated(self, snapshot: Snapshot) -> bool:
        """Whether the build may write one of these files. Were this step to depend on it, Ninja might find a cycle."""
        for path in snapshot["files"]:
            if path not in self._is_generated:
                self._is_generated[path] = may_be_generated(path, self._tree, self._generated)
            if self._is_generated[path]:
                return True
        return False

    def _issue(self, rule: str, command: LauncherCommand, task: Task) -> None:
        job = task.job
        sources = (*job.unit_id, job.tool, job.backend, *([] if task.reads else job.options))
        if sources not in self._checks:
            watched = WatchedPaths(self._view, [task])
            files, missing = list(watched.files), watched.missing()
            self._checks[sources] = unchanged_since(self._stamp.path, self._view.disk, files, missing)
        write_if_changed(ticket_path(self._tree, rule), ticket_text(self._tree, command, task, self._checks[sources]))
        has_news = task.changed or (task.outcome and task.stdout + task.stderr)
        if has_news or not os.path.exists(trigger_path(self._tree, rule)):
            self._stamp.touch(trigger_path(self._tree, rule))

    def _withdraw(self, rule: str) -> None:
        """Make the rule's step run the launcher, unless an empty ticket shows that it already does."""
        ticket, trigger = ticket_path(self._tree, rule), trigger_path(self._tree, rule)
        if read_bytes(ticket) != b"" or not os.path.exists(trigger):
            self._stamp.touch(trigger)
            write_if_changed(ticket, b"")
