"""Finds the last build in a tree, and puts its steps together.

The launchers and the journals note when each step ran and which run of Ninja or Make it was part of. Ninja's log adds
the steps that are not ours, such as links.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from odsbuild.engine.journal import FAILED, RAN, STATE_DIRECTORY
from odsbuild.reports.history.ending import with_ending
from odsbuild.reports.history.steps import Step, StepKind, Timeline
from odsbuild.reports.model.compile_index import Compile
from odsbuild.reports.model.lookup import output_name
from odsbuild.reports.model.ninja_graph import parse_call
from odsbuild.reports.model.ninja_log import SLACK_SECONDS, LoggedStep, NinjaLog, path_of
from odsbuild.reports.model.outputs import PlainOutput, plain_outputs
from odsbuild.support.build_note import SAME_START_SECONDS, read_build_note
from odsbuild.trees.tree import BuildTree, TreeOutput

# By the folder of ours that their outputs are in.
_OWN_STEPS: dict[str, tuple[str, StepKind]] = {
    **dict.fromkeys(("scans", "batches"), ("Updating from .td files", "batch")),
    "steps": ("Planning the pieces of split files", "pieces"),
}
# The steps that make these only have Ninja look at some time stamps.
_TRIGGER_FOLDERS = ("keys", "triggers")
# Steps that no Ninja or Make started count as one build, unless nothing ran for this long between them.
_LONGEST_PAUSE_SECONDS = 2.0
# The start of a build is known only so well, and no step of ours ends sooner.
_TICK_SECONDS = 0.01


def last_build(
    tree: BuildTree, outputs: Sequence[TreeOutput], files: Sequence[Compile], since: float | None = None
) -> Timeline | None:
    """The last build that left a trace, or all that ran `since` a time. None if there is none."""
    generated: list[TreeOutput | PlainOutput] = [*outputs, *plain_outputs(tree, outputs)]
    known = sorted(_recorded_steps(tree, generated, files), key=lambda step: step.ended)
    note, log = read_build_note(tree.path), NinjaLog(tree)
    if note and (note["directory"] != tree.ninja_dir or note["noted"] < (since or 0)):
        note = None
    is_only_noted = note and (not known or _is_before(known[-1], note["started"], note["noted"]))
    started = since or (note["started"] if note and is_only_noted else _start_of_last(known))
    steps = [step for step in known if _is_part_of(step, started, by_time=bool(since))]
    # In watch mode, Ninja comes after generators that ran without it.
    run = next((step.build for step in reversed(steps) if step.build), note["started"] if note and since else started)
    if note and abs(note["started"] - run) > SAME_START_SECONDS:
        note = None
    moments = [*(step.started for step in steps), *([note["noted"]] if note else [])]
    if not moments:
        return None
    call = parse_call(tree, note["arguments"]) if note and note["arguments"] is not None else None
    ends = {_path(tree, step): step.ended for step in steps if step.is_file and step.outcome not in (FAILED, "passed")}
    if origin := log.origin_after(max(moments)):
        # A later run had no step of ours. Or the noted one had none but CMake, after which Ninja resets its clock.
        steps, call, run, moments = steps if since else [], None if steps else call, 0.0, [origin]
    else:
        origin = log.origin_between(run, max([*moments, *(step.ended for step in steps)]), ends)
    timeline = _with_log(tree, steps, log.steps(origin, run, ends) if origin else [], generated)
    timeline.started = min(
        [origin if origin and (steps or not call) else started, *(step.started for step in timeline.steps)]
    )
    timeline.ended = max([*moments, *(step.ended for step in timeline.steps)])
    return with_ending(tree, timeline, call, log, generated)


def _recorded_steps(
    tree: BuildTree, generated: list[TreeOutput | PlainOutput], files: Sequence[Compile]
) -> Iterator[Step]:
    for output in generated:
        if isinstance(output, TreeOutput):
            yield from filter(None, [_generator_step(tree, output)])
        elif run := output.run:
            outcome, time = FAILED if run["failure"] else RAN, run["time"]
            yield Step(output.name, "generator", outcome, time, time, run["build"], None, output, error=run["failure"])
    for each in (each for file in files for each in (*file.pieces, file) if "run" in each.state):
        times, outcome, error = each.state["run"], each.state["outcome"], each.state.get("error", "")
        yield Step(each.object, "compile", outcome, times["started"], times["ended"], times["build"], each, error=error)


def _generator_step(tree: BuildTree, output: TreeOutput) -> Step | None:
    state, name = output.state, output_name(tree, output.job)
    if state is None:
        return None
    if state["failure"] and "failed_at" in state:
        ended, build = state["failed_at"]
        return Step(name, "generator", FAILED, ended, ended, build, output=output, error=state["failure"])
    started = state["time"] - (state["seconds"] if state["outcome"] == RAN else 0)
    return Step(name, "generator", state["outcome"], started, state["time"], state["build"], output=output)


def _is_before(step: Step, started: float, noted: float) -> bool:
    """Whether it ran before the build that began and was noted at those times."""
    return 0 < step.build < started - SAME_START_SECONDS or step.ended < noted - SLACK_SECONDS


def _start_of_last(steps: list[Step]) -> float:
    if not steps or steps[-1].build:
        return steps[-1].build if steps else 0.0
    started = steps[-1].started
    for step in reversed(steps):
        if step.build or step.ended < started - _LONGEST_PAUSE_SECONDS:
            break
        started = min(started, step.started)
    return started


def _is_part_of(step: Step, started: float, *, by_time: bool) -> bool:
    """A shell may become its last command, which then seems to have started before the builds that the shell ran."""
    if step.build and not by_time:
        return abs(step.build - started) <= SAME_START_SECONDS
    return step.ended > started + _TICK_SECONDS or step.started >= started


def _with_log(
    tree: BuildTree, own: list[Step], logged: list[LoggedStep], generated: list[TreeOutput | PlainOutput]
) -> Timeline:
    """Each piece of work once: a step of Ninja's that holds just one of ours gives that its times, and no more."""
    steps, by_path = own.copy(), _by_ninja_output(tree, own)
    makers = {path: output for output in generated for path in output.paths}
    for each in logged:
        paths = [path_of(tree, output) for output in each.outputs]
        ours = list(dict.fromkeys(step for path in paths for step in by_path.get(path, ())))
        # A rule's own step may only confirm what a batch has made.
        within = [step for step in ours if step.compile or step.ended > each.started + _TICK_SECONDS]
        if holder := next((step for step in within if step.is_file or len(within) == 1), None):
            holder.started, holder.ended, holder.ninja_outputs = each.started, each.ended, each.outputs
        elif within or not (ours or _own_folder(tree, paths[0]) in _TRIGGER_FOLDERS):
            step = Step(*_describe(tree, paths, within), RAN, each.started, each.ended, ninja_outputs=each.outputs)
            if not within and (output := next(filter(None, map(makers.get, paths)), None)):
                is_unseen = isinstance(output, PlainOutput) and not output.run  # It does without the launcher.
                step.name, step.kind = (step.name, "generator") if is_unseen else (f"Checking {step.name}", "batch")
                step.output = output if is_unseen else None
            steps.append(step)
    steps.sort(key=lambda step: (step.started, step.name))
    # The log lacks a step that failed, and with it the batch of a generator that did.
    parts = (step for step in own if logged and step.build and not (step.ninja_outputs or step.is_file))
    inner = {step for step in parts if step.outcome != FAILED}
    return Timeline(0.0, 0.0, steps, inner, {output for each in logged for output in each.outputs})


def _by_ninja_output(tree: BuildTree, steps: list[Step]) -> dict[str, list[Step]]:
    """The steps that went well, by the path of each file that Ninja may know their commands by."""
    found: dict[str, list[Step]] = {}
    for step in (step for step in steps if step.outcome != FAILED or (step.compile and step.compile.piece)):
        paths = step.output.paths if step.output else [_path(tree, step)]
        if (piece := step.compile) and piece.piece:
            paths = [os.path.normpath(os.path.join(piece.directory, piece.state["run"].get("step", "")))]
        for path in paths:
            found.setdefault(path, []).append(step)
    return found


def _path(tree: BuildTree, step: Step) -> str:
    return os.path.normpath(os.path.join(tree.path, step.name))


def _describe(tree: BuildTree, paths: list[str], within: list[Step]) -> tuple[str, StepKind]:
    """The name and the kind of a step of Ninja's, from its outputs and the steps of ours that ran in it."""
    if within:
        piece = within[0].compile
        return (f"Pieces of {os.path.basename(piece.source)}", "pieces") if piece else ("Running generators", "batch")
    return _OWN_STEPS.get(_own_folder(tree, paths[0]), (os.path.relpath(paths[0], tree.path), "other"))


def _own_folder(tree: BuildTree, path: str) -> str:
    """Which of our folders in the tree holds it, if any."""
    top, _, rest = os.path.relpath(path, tree.path).partition(os.sep)
    return rest.partition(os.sep)[0] if top == STATE_DIRECTORY else ""
