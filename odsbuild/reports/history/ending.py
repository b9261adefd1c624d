"""How a build ended. Ninja and Make record no failure, so one in a step that is not ours has to be inferred."""

from __future__ import annotations

import os
from collections.abc import Sequence

from odsbuild.engine.journal import FAILED, STATE_DIRECTORY
from odsbuild.reports.history.steps import Step, Timeline
from odsbuild.reports.history.work_left import WorkLeft, edits_to_the_manifest
from odsbuild.reports.model.ninja_graph import NinjaCall, NinjaEdge
from odsbuild.reports.model.ninja_log import SLACK_SECONDS, NinjaLog, path_of, time_of
from odsbuild.reports.model.outputs import PlainOutput
from odsbuild.support.ancestry import is_building_in
from odsbuild.trees.cmake import files as cmake
from odsbuild.trees.tree import BuildTree, TreeOutput

_OF_NINJA = "It failed or was interrupted, and Ninja keeps no message. Build again to see it."
_OF_MAKE = "Make did not finish, and keeps no record of the step that stopped it. Build again to see which."
_OF_CONFIGURING = "The Ninja file could not be made again. Build again to see why."
# CMake writes this whenever it has run, even in vain.
_CONFIGURED = "CMakeFiles/cmake.check_cache"
# CMake's Makefiles write this when a build starts, and remove it at a good end.
_PROGRESS = "CMakeFiles/Progress/count.txt"


def with_ending(
    tree: BuildTree,
    timeline: Timeline,
    call: NinjaCall | None,
    log: NinjaLog,
    outputs: Sequence[TreeOutput | PlainOutput],
) -> Timeline:
    """The timeline with its ending and the steps that failed unseen, or a later build that failed before any of ours.

    `call` is None if Ninja's targets are not known.
    """
    if is_building_in(tree.ninja_dir):
        timeline.ending = "running"
        return timeline
    if cmake.uses_make(tree.path):
        timeline = _under_make(tree, timeline)
    else:
        edits, configured = edits_to_the_manifest(tree), time_of(f"{tree.path}/{_CONFIGURED}")
        attempted = max(configured, min(timeline.started + SLACK_SECONDS, timeline.ended))
        if any(time_of(path) <= attempted for path in edits):
            name = "CMake" if cmake.source_directory(tree.path) else "configure"
            timeline = _failed_at(attempted, name, _OF_CONFIGURING)
        elif (work := WorkLeft(tree, timeline, call, log)).edges:
            _under_ninja(work, outputs)
            timeline.outdated += [path for path in edits if STATE_DIRECTORY not in path]
    if timeline.has_failure:
        timeline.ending = "failed"
    return timeline


def _failed_at(moment: float, name: str, error: str) -> Timeline:
    return Timeline(moment, moment, [Step(name, "other", FAILED, moment, moment, error=error)])


def _under_make(tree: BuildTree, timeline: Timeline) -> Timeline:
    started = time_of(f"{tree.path}/{_PROGRESS}")
    if started > timeline.ended:
        return _failed_at(started, "make", _OF_MAKE)
    if started >= timeline.started - SLACK_SECONDS and started and not timeline.has_failure:
        timeline.steps += _failed_at(timeline.ended, "make", _OF_MAKE).steps
    timeline.ending = "finished"
    return timeline


def _under_ninja(work: WorkLeft, outputs: Sequence[TreeOutput | PlainOutput]) -> None:
    timeline, call = work.timeline, work.call
    own = {os.path.normpath(os.path.join(work.tree.path, step.name)): step for step in timeline.steps if step.build}
    outcomes = {path: step.outcome for path, step in own.items()}
    ready = [edge for edge in work.ready() if FAILED not in map(outcomes.get, work.paths(edge))]
    # The compiler launcher records its own failures, unless it passed the command on.
    suspects = [edge for edge in ready if "passed" in map(outcomes.get, work.paths(edge)) or not work.is_compile(edge)]
    if call and (call.keeps_going or (len(suspects) == 1 and not timeline.has_failure)):
        makers = {path: output for output in outputs for path in output.paths}
        for edge in suspects:
            _add_failure(work, edge, own, makers)
    else:
        timeline.unfinished = list(map(work.name, suspects))
    timeline.outdated = list(dict.fromkeys([*_edited_sources(work, outputs), *work.outdated()]))
    if work.is_known or (work.log.written and not timeline.outdated):
        timeline.ending = "failed" if suspects else "interrupted" if ready else "finished"


def _edited_sources(work: WorkLeft, outputs: Sequence[TreeOutput | PlainOutput]) -> list[str]:
    """The .td files of the build's targets that were saved after it. Ninja names only a step's newest input."""
    wanted = {path_of(work.tree, output) for output in work.edges}
    sources: dict[str, None] = {}
    for output in outputs:
        if isinstance(output, TreeOutput) and output.state and not wanted.isdisjoint(output.paths):
            snapshot = output.journal.snapshots.get(output.state["inputs"]["snapshot"])
            sources.update(dict.fromkeys(snapshot["files"] if snapshot else ()))
    paths = map(os.path.normpath, sources)
    return [path for path in paths if path not in wanted and time_of(path) > work.timeline.ended + SLACK_SECONDS]


def _add_failure(
    work: WorkLeft, edge: NinjaEdge, own: dict[str, Step], makers: dict[str, TreeOutput | PlainOutput]
) -> None:
    timeline, paths = work.timeline, work.paths(edge)
    if passed := next((own[path] for path in paths if path in own and own[path].outcome == "passed"), None):
        passed.outcome, passed.error = FAILED, _OF_NINJA
        return
    generated = [path for path in dict.fromkeys(paths) if path in makers and path not in own]
    for path in generated or paths[:1]:
        name, ended = os.path.relpath(path, work.tree.path), timeline.ended
        step = Step(name, "generator" if generated else "other", FAILED, ended, ended, error=_OF_NINJA)
        step.output, step.ninja_outputs = makers[path] if generated else None, tuple(edge.outputs)
        timeline.steps.append(step)
