"""One rebuild without Ninja, in a process that was started beforehand: `worker TREE JOBS GENERATOR...`.

It loads its code, the named native emitters included, and then waits for the changed paths on its standard input. So a
save pays for no start-up and no scan, while the watcher itself holds on to nothing. It writes none of Ninja's logs: a
hand-run Ninja finds the journals in order, and the outputs' time stamps tell it what to compile.
"""

from __future__ import annotations

import os
import sys
from contextlib import ExitStack
from importlib import import_module

from odsbuild.backends.interface import Job
from odsbuild.cache.store import Cache
from odsbuild.engine.journal import Journal
from odsbuild.engine.task import Task
from odsbuild.engine.update import update_all
from odsbuild.engine.view import View
from odsbuild.native.registry import load_emitter
from odsbuild.support import quickjson
from odsbuild.support.depfile import write_depfile
from odsbuild.support.errors import BUILD_FAILED, OdsbuildError, printable_error
from odsbuild.support.parallel import JobLimit, command_limit
from odsbuild.support.process import exit_at_once, write_stderr
from odsbuild.support.startup import load_site, restore_environment
from odsbuild.trees.launcher import depfile_paths
from odsbuild.trees.plan import Claim, load_plan, plan_path
from odsbuild.trees.steps import report

_NEEDED_AFTER_ANY_EDIT = ("syntax.lexer", "syntax.splitting", "keys.closure")


def main() -> None:
    restore_environment()
    tree, jobs, *native_generators = sys.argv[1:]
    _load_code(tree, native_generators)
    request = sys.stdin.buffer.read()
    if not request:
        return  # The watcher is gone.
    try:
        os.chdir(tree)
        with Cache() as cache, ExitStack() as locks:
            tasks = _update(_claim(tree, locks), set(quickjson.loads(request)), View(cache), command_limit(int(jobs)))
            # An output that needed nothing would repeat its old warnings at every save.
            done = [task for task in tasks if task.outcome]
            if not os.path.exists(plan_path(tree)):
                _renew_depfiles(done, tree)
            succeeded = report(done)
    except (OdsbuildError, OSError) as error:
        write_stderr(f"{printable_error(error)}\n")
        succeeded = False
    exit_at_once(0 if succeeded else BUILD_FAILED)


def _load_code(tree: str, native_generators: list[str]) -> None:
    import_module("threading")
    modules = list(_NEEDED_AFTER_ANY_EDIT)
    if not os.path.exists(plan_path(tree)):
        load_site()
        modules.append("trees.tree")
    if native_generators:
        modules.append("backends.python_runner")
    for module in modules:
        import_module(f"odsbuild.{module}")
    for generator in native_generators:
        load_emitter(generator)


def _claim(tree: str, locks: ExitStack) -> list[tuple[Job, Journal]]:
    """Every job. All locks are taken before any source is read, so no step can get ahead of what we saw."""
    plan = load_plan(tree)
    if plan is None:
        load_site()
        from odsbuild.trees.tree import Tree

        return [(entry.job, entry.journal) for entry in Tree(tree, None).entries()]
    return locks.enter_context(Claim(plan, list(plan.batches)))


def _update(work: list[tuple[Job, Journal]], changed: set[str], view: View, limit: JobLimit) -> list[Task]:
    """`changed` decides only the order."""

    def is_untouched(item: tuple[Job, Journal]) -> bool:
        job, journal = item
        state = journal.outputs.get(job.output)
        return state is None or changed.isdisjoint(journal.snapshots[state["inputs"]["snapshot"]]["files"])

    return update_all(sorted(work, key=is_untouched), view.cache, view, limit=limit)


def _renew_depfiles(tasks: list[Task], tree: str) -> None:
    """Make will find these outputs fresh and not run the launcher, so it would never hear of a new include."""
    for task in tasks:
        if not task.status and os.path.exists(depfile := f"{task.job.output}.d"):
            write_depfile(depfile, task.job.output, depfile_paths(task, tree))
