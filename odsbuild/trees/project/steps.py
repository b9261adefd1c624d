"""The steps that Ninja calls. rules/odsbuild.ninja shows how they are joined."""

from __future__ import annotations

import os
import sys

from odsbuild.backends.tblgen import TblgenBackend
from odsbuild.cache.store import Cache
from odsbuild.engine.journal import FAILED, LEFT
from odsbuild.engine.result import BuildResult
from odsbuild.engine.task import Task
from odsbuild.engine.update import update_all
from odsbuild.engine.view import View
from odsbuild.engine.watched import WatchedPaths, name_in_depfile
from odsbuild.support.build_note import note_build
from odsbuild.support.depfile import write_depfile
from odsbuild.support.errors import BUILD_FAILED, OdsbuildError
from odsbuild.support.files import Stamp, is_within, write_atomically
from odsbuild.support.jobserver import Turn
from odsbuild.support.launching import run_and_exit
from odsbuild.support.startup import load_site
from odsbuild.trees.project.allowance import Allowance, allowance_of
from odsbuild.trees.project.plan import OUTPUT_DIRECTORY, Claim, load_plan, stamp_path, trigger_path
from odsbuild.trees.project.summary import batches_with_work, summarise

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.backends.interface import Job
    from odsbuild.engine.journal import Journal
    from odsbuild.trees.project.plan import Plan

# Unless triage takes all the work, more than this is left to the emit steps, which Ninja runs side by side.
_MOST_INPUTS_IN_TRIAGE = 3
# The first line of a trigger file, which the emit rule reads.
_DONE, _TO_DO = "done", "due"


def main() -> None:
    run_and_exit(lambda: _run_step(*sys.argv[1:]))


def _run_step(step: str, argument: str = "") -> int:
    tree = os.getcwd()
    plan = load_plan(tree)
    if plan is None or not os.path.isdir(plan.tree) or not os.path.samefile(plan.tree, tree):
        raise _not_configured(tree, plan)
    note_build(tree)
    if step == "configure":
        load_site()
        from odsbuild.trees.project.configure import reconfigure

        reconfigure(plan)
        return 0
    with Turn(), Cache() as cache:
        return triage(plan, int(argument), cache) if step == "scan" else emit(plan, argument, cache)


def _not_configured(tree: str, plan: Plan | None) -> OdsbuildError:
    if plan is None:
        hint = "run `odsbuild build`, or run Ninja in the directory that was configured"
        return OdsbuildError(f"{tree} is not a configured build tree, or it is damaged", hint=hint)
    import shlex

    message = f"{tree} was moved or copied from {plan.tree}, and its Ninja file still names the sources there"
    return OdsbuildError(message, hint=f"run `odsbuild -C {shlex.quote(tree)} build -B .` once")


def triage(plan: Plan, stage: int, cache: Cache) -> int:
    """The first step: do what is quick, trigger each batch that Ninja must look at, and write the depfile."""
    with Stamp(stamp_path(plan.tree, stage)) as stamp:
        view = View(cache)
        watched = WatchedPaths(view)
        batches = batches_with_work(plan, plan.stages[stage]["batches"], view, watched)
        with Claim(plan, batches) as work:
            tasks = iter(_catch_up(work, view, allowance_of(plan)))
            for batch in batches:
                _conclude(plan, batch, [next(tasks) for _ in plan.batches[batch]], view, watched, stamp)
        _refuse_cycle(plan, stage, watched)
        paths = watched.for_depfile(plan.tree, lambda directory: _is_quiet(plan, directory))
        view.index.save()
        names = [plan.spell_source(name_in_depfile(path, plan.tree)) for path in paths]
        write_depfile(f"{stamp.path}.d", plan.spell(stamp.path), names)
    return 0


def _refuse_cycle(plan: Plan, stage: int, watched: WatchedPaths) -> None:
    """Once it was in the depfile, Ninja would stop at it even after the include had gone."""
    for job in (job for later in plan.stages[stage:] for batch in later["batches"] for job in plan.batches[batch]):
        if job["output"].endswith(".td") and job["output"] in watched.files:
            hint = "a target can include only what the targets above it in the project file generate"
            raise OdsbuildError("this file is included before it is generated", where=job["output"], hint=hint)


def _catch_up(work: list[tuple[Job, Journal]], view: View, allowance: Allowance) -> list[Task]:
    """Do the work that is quicker here than in the emit steps, each of which must start Python again."""
    if allowance.takes_all:
        return update_all(work, view.cache, view, only=_suits_triage, limit=allowance.limit, stops_at_failure=True)
    tasks = update_all(work, view.cache, view, only=lambda _: False)
    # A first build is left out, since `ninja OUTPUT` should keep it small.
    routine = [at for at, task in enumerate(tasks) if task.outcome == LEFT and task.last and _suits_triage(task)]
    if 0 < len({tasks[at].job.unit_id for at in routine}) <= _MOST_INPUTS_IN_TRIAGE:
        done = update_all([work[at] for at in routine], view.cache, view, limit=allowance.limit)
        for at, task in zip(routine, done, strict=True):
            tasks[at] = task
    return tasks


def _suits_triage(task: Task) -> bool:
    """Not an emitter in Python, nor a job that the emit step would only run again."""
    last, backend = task.last, task.backend
    if not isinstance(backend, TblgenBackend):
        return False
    if last is None:
        return task.reads is not None
    return bool(last["key"]) and not last["failure"] and not backend.why_never_reused(task.job)


def _conclude(plan: Plan, batch: str, tasks: list[Task], view: View, watched: WatchedPaths, stamp: Stamp) -> None:
    """Trigger the batch if Ninja must look at it, and note what it depends on."""
    # Failures and warnings belong to the emit step, so that they stop or follow only its own outputs.
    warns = any(task.outcome and task.stdout + task.stderr for task in tasks)
    if any(task.outcome in (LEFT, FAILED) for task in tasks):
        _write_trigger(plan, batch, _TO_DO)
    elif warns or any(task.changed for task in tasks) or not os.path.exists(trigger_path(plan.tree, batch)):
        _write_trigger(plan, batch, _TO_DO if warns else _DONE)
        stamp.touch(trigger_path(plan.tree, batch))
    sources = WatchedPaths(view)
    for task in tasks:
        sources.add_sources(task.job, task.journal)
        watched.add_generator(task.job)
    watched.add_paths(sources.files, sources.missing())
    watched.is_complete &= sources.is_complete
    summarise(plan, batch, tasks, view, sources)


def emit(plan: Plan, batch: str, cache: Cache) -> int:
    """The step that brings one batch up to date."""
    with Claim(plan, [batch]) as work:
        tasks = update_all(work, cache)
    result = BuildResult()
    result.add_tasks(tasks, plan.tree)
    result.publish()
    return 0 if result.succeeded else BUILD_FAILED


def _write_trigger(plan: Plan, batch: str, state: str) -> None:
    """Make Ninja run the batch's emit rule. The text tells that rule whether to start Python."""
    lines = [state, *(plan.spell(job["output"]) for job in plan.batches[batch]), ""]
    write_atomically(trigger_path(plan.tree, batch), os.fsencode("\n".join(lines)))


def _is_quiet(plan: Plan, directory: str) -> bool:
    """Whether the build itself leaves the directory alone."""
    directory = os.path.normpath(directory)
    if directory == plan.tree:
        return plan.settings["fragment"] is None
    holds_sources = is_within(plan.settings["project_file"], plan.tree)
    return not is_within(directory, os.path.join(plan.tree, OUTPUT_DIRECTORY) if holds_sources else plan.tree)
