"""`odsbuild build`: runs Ninja on a tree, and catches what Ninja cannot see by time stamps alone."""

from __future__ import annotations

import os
import time
from typing import IO

from odsbuild.cache.store import Cache
from odsbuild.engine.journal import state_path
from odsbuild.engine.result import BuildResult
from odsbuild.engine.update import update_all
from odsbuild.support.ancestry import continue_build
from odsbuild.support.build_note import read_build_note
from odsbuild.support.errors import UsageError, did_you_mean
from odsbuild.support.files import FileLock
from odsbuild.trees.cmake.files import forget_outdated_depfiles
from odsbuild.trees.cmake.rules import limit_in
from odsbuild.trees.ninja import ask_ninja
from odsbuild.trees.project.plan import OUTPUT_DIRECTORY
from odsbuild.trees.running import run_ninja
from odsbuild.trees.tree import BuildTree


def build(tree: BuildTree, names: list[str], *, jobs: int | None = None, output: IO[str] | None = None) -> BuildResult:
    """Bring some outputs, or all, up to date. `output` takes what Ninja prints, in place of our standard output."""
    result = BuildResult()
    with tree_lock(tree.path):
        started = time.time()
        tree.before_build()
        targets = _targets(tree, names)
        command = tree.ninja_command(targets)
        result.diagnostics += [] if targets else tree.passed_over()
        if command:
            result.succeeded = run_ninja(command, tree.ninja_dir, jobs, output) == 0
        if result.succeeded:
            if (note := read_build_note(tree.path)) and note["noted"] >= started:
                continue_build(note["started"])
            with Cache() as cache:
                work = [(behind.job, behind.journal) for behind in tree.overlooked(targets)]
                tasks = update_all(work, cache, limit=limit_in(tree.path, jobs))
                forget_outdated_depfiles(tree.path, tasks)
            result.add_tasks(tasks, tree.path)
            result.publish()
        result.seconds = time.time() - started
        result.add_from_journals(tree.path, started)
    return result


def _targets(tree: BuildTree, names: list[str]) -> list[str]:
    """Ninja's names for what the user named: an output by its path, a target of Ninja's, or the end of a path."""
    outputs = tree.ninja_names() if names else {}
    starts = (os.path.join(tree.path, OUTPUT_DIRECTORY), tree.path, "")

    def find(name: str) -> list[str]:
        paths = (os.path.realpath(os.path.join(start, name)) for start in starts)
        if exact := [outputs[path] for path in paths if path in outputs]:
            return exact
        asked = ask_ninja(tree.ninja(), tree.ninja_dir, "-f", tree.ninja_file(), "-t", "query", name)
        if "unknown target" not in asked.stderr:
            return [name]
        if ending := [target for path, target in outputs.items() if path.endswith(os.sep + os.path.normpath(name))]:
            return ending
        hint = did_you_mean(os.path.basename(name), sorted(set(map(os.path.basename, outputs))))
        raise UsageError(f"no output is named '{name}'", hint=hint or "`odsbuild graph` lists them")

    return [target for name in names for target in find(name)]


def tree_lock(tree: str) -> FileLock:
    """The lock that keeps our own builds of one tree in turn. The steps' locks keep a hand-run Ninja apart."""
    return FileLock(state_path(tree, "locks", "build"))
