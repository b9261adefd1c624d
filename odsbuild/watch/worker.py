"""One rebuild without Ninja, in a process that was started beforehand: `worker TREE JOBS GENERATOR...`.

It loads its code, the named native emitters included, and then waits for the changed paths on its standard input. So a
save pays for no start-up and no Ninja, while the watcher itself holds on to nothing. It adds nothing to Ninja's logs: a
hand-run Ninja finds the journals in order, and the outputs' time stamps tell it what to compile.
"""

from __future__ import annotations

import os
import sys
from contextlib import ExitStack
from importlib import import_module

from odsbuild.backends.interface import Job
from odsbuild.cache.store import Cache
from odsbuild.engine.journal import Journal, state_path
from odsbuild.engine.result import BuildResult
from odsbuild.engine.task import Task
from odsbuild.engine.update import update_all
from odsbuild.engine.view import View
from odsbuild.native.registry import load_emitter
from odsbuild.support import quickjson
from odsbuild.support.depfile import write_depfile, write_depfile_for_make
from odsbuild.support.errors import BUILD_FAILED
from odsbuild.support.launching import run_and_exit
from odsbuild.support.parallel import JobLimit
from odsbuild.support.startup import load_site
from odsbuild.trees import DEFAULT_MANIFEST
from odsbuild.trees.cmake.rules import declared_rules, limit_in
from odsbuild.trees.project.plan import Claim, load_plan, plan_path
from odsbuild.trees.tblgen.depfile import depfile_paths

_NEEDED_AFTER_ANY_EDIT = ("syntax.lexer", "syntax.splitting", "keys.closure")


def main() -> None:
    tree, jobs, *native_generators = sys.argv[1:]
    run_and_exit(lambda: _rebuild(tree, limit_in(tree, int(jobs)), native_generators))


def _rebuild(tree: str, limit: JobLimit, native_generators: list[str]) -> int:
    has_plan = os.path.exists(plan_path(tree))
    _load_code(native_generators, has_plan)
    request = sys.stdin.buffer.read()
    if not request:
        return 0  # The watcher is gone.
    os.chdir(tree)
    with Cache() as cache, ExitStack() as locks:
        view = View(cache)
        tasks = _update(_claim(tree, locks), set(quickjson.loads(request)), view, limit)
        # An output that needed nothing would repeat its old warnings at every save.
        done = [task for task in tasks if task.outcome]
        if not has_plan:
            _renew_depfiles(done, view, tree)
    result = BuildResult()
    result.add_tasks(done, tree)
    result.publish()
    return 0 if result.succeeded else BUILD_FAILED


def _load_code(native_generators: list[str], has_plan: bool) -> None:
    import_module("threading")
    modules = list(_NEEDED_AFTER_ANY_EDIT)
    if not has_plan:
        load_site()
        modules.append("trees.opening")
    if native_generators:
        modules.append("backends.python_runner")
    for module in modules:
        import_module(f"odsbuild.{module}")
    for generator in native_generators:
        load_emitter(generator)


def _claim(tree: str, locks: ExitStack) -> list[tuple[Job, Journal]]:
    """Every job. All locks are taken before any source is read, so no step can get ahead of what we saw."""
    if plan := load_plan(tree):
        return locks.enter_context(Claim(plan, list(plan.batches)))
    load_site()
    from odsbuild.trees.opening import open_tree

    return [(output.job, output.journal) for output in open_tree(tree).followed_outputs()]


def _update(work: list[tuple[Job, Journal]], changed: set[str], view: View, limit: JobLimit) -> list[Task]:
    """Bring all the work up to date, first the jobs that read a changed file."""

    def is_untouched(item: tuple[Job, Journal]) -> bool:
        job, journal = item
        state = journal.outputs.get(job.output)
        return state is None or changed.isdisjoint(journal.snapshots[state["inputs"]["snapshot"]]["files"])

    return update_all(sorted(work, key=is_untouched), view.cache, view, limit=limit)


def _renew_depfiles(tasks: list[Task], view: View, tree: str) -> None:
    """Tell the build tool of new includes. It may find these outputs fresh, and so not run the launcher."""
    from odsbuild.trees.cmake.files import forget_outdated_depfiles, uses_make

    if os.path.exists(os.path.join(tree, DEFAULT_MANIFEST)) and not uses_make(tree):
        forget_outdated_depfiles(tree, tasks)
        return
    rules = {os.path.realpath(rule.output): rule for rule in declared_rules(tree)}
    for task in tasks:
        rule = rules.get(task.job.output)
        ours = [state_path(tree, "depfiles", rule.name)] if rule else []
        depfile = next(filter(os.path.exists, [*ours, f"{task.job.output}.d"]), None)
        if depfile and not task.status:
            write = write_depfile if rule else write_depfile_for_make
            write(depfile, task.job.output, depfile_paths(task, view, tree))
