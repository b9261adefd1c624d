"""The steps that Ninja calls. rules/odsbuild.ninja shows how they are joined."""

from __future__ import annotations

import os
import sys

from odsbuild.backends.tblgen import TblgenBackend
from odsbuild.cache.store import Cache
from odsbuild.engine.journal import FAILED, LEFT, state_path
from odsbuild.engine.task import Task
from odsbuild.engine.update import update_all
from odsbuild.engine.view import View
from odsbuild.engine.watched import link_holders, shadow_directories, speakable
from odsbuild.support.depfile import write_depfile
from odsbuild.support.errors import BUILD_FAILED, OdsbuildError
from odsbuild.support.files import is_within, remove, temporary_name, write_atomically
from odsbuild.support.launching import run_and_exit
from odsbuild.support.process import write_stderr
from odsbuild.support.startup import load_site
from odsbuild.trees.plan import OUTPUT_DIRECTORY, Claim, key_path, load_plan, stamp_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.trees.plan import Plan

# The scan is one job. More work than this is left to the emit steps, which Ninja runs side by side.
_MOST_INPUTS_IN_A_SCAN = 3


def main() -> None:
    run_and_exit(lambda: _run_step(*sys.argv[1:]))


def _run_step(step: str, argument: str = "") -> int:
    tree = os.getcwd()
    plan = load_plan(tree)
    if plan is None or not os.path.isdir(plan.tree) or not os.path.samefile(plan.tree, tree):
        message = f"{tree} is not a configured build tree, or it was moved or damaged"
        raise OdsbuildError(message, hint="run `odsbuild build`, or run Ninja in the directory that was configured")
    if step == "configure":
        load_site()
        from odsbuild.trees.configure import reconfigure

        reconfigure(plan)
        return 0
    with Cache() as cache:
        return scan(plan, int(argument), cache) if step == "scan" else emit(plan, argument, cache)


def scan(plan: Plan, stage: int, cache: Cache) -> int:
    """Rewrite the key file of each batch that Ninja must look at, and list all that was read in a depfile."""
    stamp = stamp_path(plan.tree, stage)
    # The stamp bears the time at which the scan began, so Ninja sees any edit that is made from here on.
    begun = temporary_name(stamp)
    write_atomically(begun, b"")
    try:
        view = View(cache)
        tasks = _catch_up(plan, plan.stages[stage]["batches"], view, os.stat(begun).st_mtime_ns)
        dependencies = _dependencies(plan, tasks)
        view.index.save()
        write_depfile(f"{stamp}.d", plan.spell(stamp), dependencies)
        os.replace(begun, stamp)
    finally:
        remove(begun)
    return 0


def _catch_up(plan: Plan, batches: list[str], view: View, begun: int) -> list[Task]:
    """After a small edit, a second start of Python would cost as much as the work, so do that work here."""
    with Claim(plan, batches) as work:
        tasks = update_all(work, view.cache, view, only=lambda _: False)
        routine = [at for at, task in enumerate(tasks) if task.outcome == LEFT and _is_routine(task)]
        if 0 < len({tasks[at].job.unit_id for at in routine}) <= _MOST_INPUTS_IN_A_SCAN:
            for at, task in zip(routine, update_all([work[at] for at in routine], view.cache, view), strict=True):
                tasks[at] = task
        remaining = iter(tasks)
        for batch in batches:
            own = [next(remaining) for _ in plan.batches[batch]]
            # Failures and warnings belong to the emit step, so that they stop or follow only its own outputs.
            if any(task.outcome in (LEFT, FAILED) or (task.outcome and task.stdout + task.stderr) for task in own):
                _write_keys(plan, batch, "due")
            elif any(task.changed for task in own) or not os.path.exists(key_path(plan.tree, batch)):
                _write_keys(plan, batch, "done")
                # Ninja wants no output older than its input.
                os.utime(key_path(plan.tree, batch), ns=(begun, begun))
        return tasks


def _is_routine(task: Task) -> bool:
    """Not a first build, which `ninja OUTPUT` should keep small, nor Python's work, which needs its own process."""
    last = task.last
    return bool(last and last["key"] and not last["failure"]) and isinstance(task.backend, TblgenBackend)


def emit(plan: Plan, batch: str, cache: Cache) -> int:
    with Claim(plan, [batch]) as work:
        tasks = update_all(work, cache)
    if not os.path.exists(key_path(plan.tree, batch)):
        _write_keys(plan, batch, "due")
    return 0 if report(tasks) else BUILD_FAILED


def report(tasks: list[Task]) -> bool:
    """Print the generators' warnings and errors. Returns whether all succeeded."""
    # The outputs of one input mostly share their warnings and errors.
    for printed in dict.fromkeys(task.stdout + task.stderr for task in tasks):
        write_stderr(printed)
    for task in {task.job.tool: task for task in tasks if not task.is_whole}.values():
        if reason := task.backend.why_never_reused(task.job):
            write_stderr(f"{task.job.tool}: warning: odsbuild runs this tool in every build, as {reason}\n")
    failed = [task for task in tasks if task.outcome == FAILED]
    for task in failed:
        how = f"was killed by signal {-task.status}" if task.status < 0 else "failed"
        kept = "; the previous output is kept" if os.path.exists(task.job.output) else ""
        write_stderr(f"{task.job.input}: {task.describe()} {how}{kept}\n")
    return not failed


def _write_keys(plan: Plan, batch: str, state: str) -> None:
    """Its time makes Ninja run the emit rule, and its text tells that rule whether to start Python."""
    lines = [state, *(job["output"] for job in plan.batches[batch]), ""]
    write_atomically(key_path(plan.tree, batch), os.fsencode("\n".join(lines)))


def _dependencies(plan: Plan, tasks: list[Task]) -> list[str]:
    files: dict[str, None] = {}
    absent: dict[str, None] = {}
    units = set()
    is_complete = True
    for task in tasks:
        for path in task.backend.dependencies(task.job):
            files[path] = None
        is_complete &= not task.backend.why_never_reused(task.job)
        if task.job.unit_id not in units:
            units.add(task.job.unit_id)
            snapshot = task.snapshot
            files.update(dict.fromkeys(snapshot["files"]))
            absent.update(dict.fromkeys(snapshot["absent"]))
            is_complete &= task.is_unchanged() or task.keys.unit.error is None
    # A file's directory changes when another file is moved over it, however old that one is.
    homes = {os.path.dirname(path): None for path in files if not path.endswith(".py")}
    directories = [*shadow_directories(absent), *homes]
    directories += link_holders([*directories, *(task.job.tool for task in tasks)])
    paths = [*files, *(directory for directory in dict.fromkeys(directories) if _is_quiet(plan, directory))]
    if not is_complete:
        # What lies beyond an error, or inside the tool, is unknown. A missing file keeps the scan dirty.
        paths.append(state_path(plan.tree, "unscanned"))
    return [plan.spell(speakable(path, plan.tree)) for path in paths]


def _is_quiet(plan: Plan, directory: str) -> bool:
    """Whether the build itself leaves the directory alone. Listing any other would make the next build dirty."""
    directory = os.path.normpath(directory)
    if directory == plan.tree:
        return plan.settings["fragment"] is None
    holds_sources = is_within(plan.settings["project_file"], plan.tree)
    return not is_within(directory, os.path.join(plan.tree, OUTPUT_DIRECTORY) if holds_sources else plan.tree)
