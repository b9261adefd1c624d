"""Runs Ninja on a tree, after catching what Ninja cannot see by time stamps alone."""

from __future__ import annotations

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import IO

from odsbuild.cache.store import Cache
from odsbuild.engine.journal import RAN, RESTORED, SPARED, Journal, journal_names, state_path
from odsbuild.engine.task import Task
from odsbuild.engine.update import update_all
from odsbuild.engine.view import View
from odsbuild.support import jobserver
from odsbuild.support.errors import OdsbuildError, UsageError
from odsbuild.support.files import FileLock, remove
from odsbuild.support.parallel import command_limit
from odsbuild.support.process import core_count, find_program
from odsbuild.trees import cmake
from odsbuild.trees.manifest import ALL_OUTPUTS, including_manifests
from odsbuild.trees.plan import DEFAULT_MANIFEST, OUTPUT_DIRECTORY, stamp_path
from odsbuild.trees.steps import report
from odsbuild.trees.tree import Tree


@dataclass
class BuildResult:
    """Outputs by what happened to them in this build, relative to the tree. `changed` were written."""

    succeeded: bool
    seconds: float
    outcomes: dict[str, list[str]] = field(default_factory=lambda: {RAN: [], RESTORED: [], SPARED: []})
    changed: list[str] = field(default_factory=list)


def find_ninja(tree: Tree | None = None) -> str:
    if tree and tree.plan is None and (chosen := cmake.ninja_program(tree.path)):
        ninja = find_program(chosen)
        if ninja is None:
            hint = "run cmake again with -DCMAKE_MAKE_PROGRAM=PATH_TO_NINJA"
            raise OdsbuildError(f"cannot find {chosen}, the Ninja of this tree", where=tree.path, hint=hint)
        return ninja
    ninja = find_program("ninja") or find_program("ninja-build")
    if ninja is None:
        hint = "run `sudo apt-get install ninja-build`, `conda install -c conda-forge ninja` or `brew install ninja`"
        raise OdsbuildError("cannot find Ninja", hint=hint)
    return ninja


def ninja_command(tree: Tree, targets: list[str]) -> list[str] | None:
    """To be run in the tree's `ninja_dir`. None for a tree that Ninja does not build."""
    plan = tree.plan
    if plan is None:
        targets = targets or [os.path.relpath(output, tree.path) for output in cmake.declared_outputs(tree.path) or []]
        has_manifest = os.path.exists(os.path.join(tree.path, DEFAULT_MANIFEST))
        return [find_ninja(tree), "-k", "0", "--", *targets] if targets and has_manifest else None
    outputs = {job.output for job in plan.all_jobs()} if targets else set()

    def spell(target: str) -> str:
        """An output may be named from BUILD/gen, from BUILD or from here."""
        paths = (
            os.path.realpath(os.path.join(start, target))
            for start in (f"{tree.path}/{OUTPUT_DIRECTORY}", tree.path, "")
        )
        return next((plan.spell(path) for path in paths if path in outputs), target)

    targets = list(map(spell, targets))
    # The user's own Ninja file is preferred to our fragment, since it may make files that the targets include.
    own = (name for name in including_manifests(plan) if os.path.exists(os.path.join(tree.ninja_dir, name)))
    manifest = next(own, plan.spell(plan.manifest_path))
    return [find_ninja(), "-k", "0", "-f", manifest, "--", *(targets or [ALL_OUTPUTS])]


@contextmanager
def within_limit(command: list[str], jobs: int | None) -> Iterator[tuple[list[str], dict[str, str]]]:
    """A Ninja command with the user's job limit, and its environment.

    Few versions of Ninja can use a jobserver, so the free tokens are taken for it and held while it runs.
    """
    with closing(jobserver.Jobserver()) as tokens:
        if not jobs and jobserver.is_announced():
            jobs = 1
            while jobs <= core_count() and tokens.take():
                jobs += 1
        yield [command[0], *([f"-j{jobs}"] if jobs else []), *command[1:]], jobserver.without_jobserver()


def audit(tree: Tree) -> None:
    """Make Ninja scan again if a source or an output changed in a way that left its time stamp old."""
    if tree.plan is None:
        return
    with Cache() as cache:
        view = View(cache)
        for number, stage in enumerate(tree.plan.stages):
            journals = {batch: Journal(tree.path, batch) for batch in stage["batches"]}
            tasks = (Task(job, view, journal) for batch, journal in journals.items() for job in tree.plan.jobs(batch))
            try:
                is_unchanged = all(task.is_unchanged() for task in tasks)
            except OdsbuildError:  # Ninja may yet make the tool; if not, the scan says what is wrong.
                is_unchanged = False
            if not is_unchanged:
                remove(stamp_path(tree.path, number))


def catch_up(tree: Tree, jobs: int | None) -> bool:
    """In a launcher's tree there is no scan to force, so redo here what the build tool overlooked."""
    if tree.plan is not None:
        return True
    with Cache() as cache:
        view = View(cache)
        behind = [entry for entry in tree.entries() if not Task(entry.job, view, entry.journal).is_unchanged()]
        work = [(entry.job, entry.journal) for entry in behind]
        return report(update_all(work, cache, view, limit=command_limit(jobs)))


def build(tree: Tree, targets: list[str], *, jobs: int | None = None, output: IO[str] | None = None) -> BuildResult:
    """`output` takes what Ninja prints, in place of our standard output."""
    with tree_lock(tree.path):
        started = time.time()
        audit(tree)
        if tree.plan is None:
            _prepare_cmake_tree(tree, output)
        command = ninja_command(tree, targets)
        succeeded = True
        if command:
            with within_limit(command, jobs) as (limited, environment):
                succeeded = subprocess.run(limited, cwd=tree.ninja_dir, env=environment, stdout=output).returncode == 0
        succeeded = succeeded and (bool(targets and command) or catch_up(tree, jobs))
        return result_since(tree.path, started, succeeded=succeeded)


def _prepare_cmake_tree(tree: Tree, output: IO[str] | None) -> None:
    """Let CMake run if it is due, since it may declare other outputs."""
    if cmake.declared_outputs(tree.path) is None:
        return
    if not os.path.exists(os.path.join(tree.path, DEFAULT_MANIFEST)):
        message = "Make cannot be asked to run the generators alone"
        raise UsageError(message, where=tree.path, hint="run make there, or configure a tree with -GNinja")
    done = subprocess.run([find_ninja(tree), DEFAULT_MANIFEST], cwd=tree.path, stdout=subprocess.PIPE)
    if done.returncode:
        print(os.fsdecode(done.stdout), end="", file=output)
        raise OdsbuildError(f"CMake failed in {tree.path}")


def tree_lock(tree: str) -> FileLock:
    """Keeps our own builds of one tree in turn. A hand-run Ninja is kept apart by the steps' own locks."""
    return FileLock(state_path(tree, "locks", "build"))


def result_since(tree: str, started: float, *, succeeded: bool) -> BuildResult:
    result = BuildResult(succeeded, time.time() - started)
    for name in journal_names(tree):
        for output, state in Journal(tree, name).outputs.items():
            if state["time"] >= started:
                result.outcomes[state["outcome"]].append(os.path.relpath(output, tree))
                if state["changed"]:
                    result.changed.append(os.path.relpath(output, tree))
    return result
