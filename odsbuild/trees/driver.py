"""`odsbuild build`: runs Ninja on a tree, and catches what Ninja cannot see by time stamps alone."""

from __future__ import annotations

import time
from typing import IO

from odsbuild.cache.store import Cache
from odsbuild.engine.journal import state_path
from odsbuild.engine.result import BuildResult
from odsbuild.engine.update import update_all
from odsbuild.support.ancestry import continue_build
from odsbuild.support.build_note import read_build_note
from odsbuild.support.files import FileLock
from odsbuild.trees.cmake.rules import limit_in
from odsbuild.trees.running import run_ninja
from odsbuild.trees.tree import BuildTree


def build(
    tree: BuildTree, targets: list[str], *, jobs: int | None = None, output: IO[str] | None = None
) -> BuildResult:
    """Bring some outputs, or all, up to date. `output` takes what Ninja prints, in place of our standard output."""
    result = BuildResult()
    with tree_lock(tree.path):
        started = time.time()
        tree.before_build()
        command = tree.ninja_command(targets)
        for name, reason in tree.passed_over().items():
            result.diagnostics.append(f"{name}: note: not built, as {reason}\n")
        if command:
            result.succeeded = run_ninja(command, tree.ninja_dir, jobs, output) == 0
        if result.succeeded and not (targets and command):
            if (note := read_build_note(tree.path)) and note["noted"] >= started:
                continue_build(note["started"])
            with Cache() as cache:
                work = [(behind.job, behind.journal) for behind in tree.overlooked()]
                result.add_tasks(update_all(work, cache, limit=limit_in(tree.path, jobs)), tree.path)
            result.publish()
        result.seconds = time.time() - started
        result.add_from_journals(tree.path, started)
    return result


def tree_lock(tree: str) -> FileLock:
    """The lock that keeps our own builds of one tree in turn. The steps' locks keep a hand-run Ninja apart."""
    return FileLock(state_path(tree, "locks", "build"))
