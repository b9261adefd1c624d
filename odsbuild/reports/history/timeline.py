"""The last build in a tree, as its steps on the clock.

The launchers and the journals note when each step ran and which run of Ninja or Make it was part of. Ninja's log adds
the steps that are not ours, such as links.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Literal, TypedDict

from odsbuild.engine.journal import FAILED, RAN, STATE_DIRECTORY
from odsbuild.reports.model.compile_index import Compile
from odsbuild.reports.model.lookup import output_name
from odsbuild.reports.model.ninja_log import NinjaGraph, logged_steps, path_of
from odsbuild.trees.tree import BuildTree, TreeOutput

# In Ninja's graph, a batch runs generators or finds which to run, and `pieces` compiles some of a split file.
StepKind = Literal["generator", "compile", "batch", "pieces", "other"]
# By the folder of ours that their outputs are in.
_OWN_STEPS = {
    **dict.fromkeys(("scans", "batches"), "Updating from .td files"),
    **dict.fromkeys(("keys", "triggers"), "Finding the outputs to revisit"),
}
# Steps that no Ninja or Make started count as one build, unless nothing ran for this long between them.
_LONGEST_PAUSE_SECONDS = 2.0
# The start of a build is known only so well, and no step of it ends sooner.
_TICK_SECONDS = 0.01


class StepJson(TypedDict):
    """A Step in `--json`. Its times count from the start of the build."""

    name: str
    source: str
    piece: str
    kind: StepKind
    outcome: str
    start: float
    seconds: float


@dataclass(eq=False)
class Step:
    """One thing that a build did. Its `name` is what it made, relative to the tree, or else what it did."""

    name: str
    kind: StepKind
    outcome: str
    started: float
    ended: float
    build: float = 0.0  # when its Ninja or Make began, if that is known
    compile: Compile | None = None
    output: TreeOutput | None = None
    ninja_outputs: tuple[str, ...] = ()  # if it is a step in Ninja's log

    @property
    def seconds(self) -> float:
        return self.ended - self.started

    @property
    def is_file(self) -> bool:
        """Whether it made the object of a source file."""
        return self.compile is not None and not self.compile.piece

    def to_json(self, origin: float) -> StepJson:
        return {
            "name": self.name,
            "source": self.compile.source if self.compile else "",
            "piece": self.compile.piece if self.compile else "",
            "kind": self.kind,
            "outcome": self.outcome,
            "start": round(self.started - origin, 3),
            "seconds": round(self.seconds, 3),
        }


@dataclass
class Timeline:
    """The steps of one build, in the order of their start. `inner` ran within another, as generators do in a batch."""

    started: float
    ended: float
    steps: list[Step]
    inner: set[Step] = field(default_factory=set)


def last_build(
    tree: BuildTree, outputs: Sequence[TreeOutput], files: Sequence[Compile], since: float | None = None
) -> Timeline | None:
    """The last build in which odsbuild had a step, or all that ran `since` a time. None if there is none."""
    compiles = (each for file in files for each in (*file.pieces, file))
    known = [*filter(None, (_generator_step(tree, each) for each in outputs)), *filter(None, map(_step_of, compiles))]
    known.sort(key=lambda step: step.ended)
    started = since or (_start_of_last(known) if known else 0.0)
    steps = [step for step in known if step.ended > started + _TICK_SECONDS or step.started >= started]
    if not steps:
        return None
    by_path = {os.path.normpath(os.path.join(tree.path, step.name)): step for step in steps if step.is_file}
    for_pieces = {
        os.path.normpath(os.path.join(part.directory, part.state["run"].get("step", ""))): part.source
        for step in steps
        if (part := step.compile) and part.piece
    }
    ends = {path: step.ended for path, step in by_path.items() if step.outcome not in (FAILED, "passed")}
    # In watch mode, Ninja comes after generators that ran without it.
    run = next((step.build for step in reversed(steps) if step.build), started)
    logged = logged_steps(tree, run, steps[-1].ended, ends)
    generated = {output_name(tree, output.job) for output in outputs}
    for each in logged:
        paths = [path_of(tree, output) for output in each.outputs]
        if step := next((by_path[path] for path in paths if path in by_path), None):
            step.started, step.ended, step.ninja_outputs = each.started, each.ended, each.outputs
        else:
            name, kind = _describe([os.path.relpath(path, tree.path) for path in paths], generated)
            if paths[0] in for_pieces:
                name, kind = f"Pieces of {os.path.basename(for_pieces[paths[0]])}", "pieces"
            steps.append(Step(name, kind, RAN, each.started, each.ended, ninja_outputs=each.outputs))
    steps.sort(key=lambda step: (step.started, step.name))
    # The log lacks a step that failed, and with it the batch of a generator that did.
    inner = {step for step in steps if logged and step.build and _is_part(step) and step.outcome != FAILED}
    return Timeline(min(started, steps[0].started), max(step.ended for step in steps), steps, inner)


def _is_part(step: Step) -> bool:
    return step.output is not None or (step.compile is not None and not step.is_file)


def _describe(made: list[str], generated: set[str]) -> tuple[str, StepKind]:
    """The name and the kind of a step that only Ninja knows, from its outputs."""
    folder, _, rest = made[0].partition(os.sep)
    if folder == STATE_DIRECTORY and (name := _OWN_STEPS.get(rest.partition(os.sep)[0])):
        return name, "batch"
    return made[0], "batch" if made[0] in generated else "other"


def _start_of_last(steps: list[Step]) -> float:
    if steps[-1].build:
        return steps[-1].build
    started = steps[-1].started
    for step in reversed(steps):
        if step.build or step.ended < started - _LONGEST_PAUSE_SECONDS:
            break
        started = min(started, step.started)
    return started


def _generator_step(tree: BuildTree, output: TreeOutput) -> Step | None:
    state, name = output.state, output_name(tree, output.job)
    if state is None:
        return None
    if state["failure"] and "failed_at" in state:
        ended, build = state["failed_at"]
        return Step(name, "generator", FAILED, ended, ended, build, output=output)
    started = state["time"] - (state["seconds"] if state["outcome"] == RAN else 0)
    return Step(name, "generator", state["outcome"], started, state["time"], state["build"], output=output)


def _step_of(compile: Compile) -> Step | None:
    run = compile.state.get("run")
    if run is None:
        return None
    return Step(
        compile.object, "compile", compile.state["outcome"], run["started"], run["ended"], run["build"], compile
    )


def critical_path(tree: BuildTree, timeline: Timeline) -> list[Step]:
    """The longest chain of steps that each need the one before. No number of cores makes the build quicker."""
    steps = [step for step in timeline.steps if step not in timeline.inner]
    graph = NinjaGraph(tree, [step.ninja_outputs[0] for step in steps if step.ninja_outputs])
    needs: dict[str | Step, list[str | Step]] = {name: list(inputs) for name, inputs in graph.inputs.items()}
    generated = {os.path.realpath(step.output.job.output): step for step in steps if step.output}
    for step in steps:
        needs[step] = [each for name in step.ninja_outputs for each in graph.inputs.get(name, ())]
        needs.update({name: [step] for name in step.ninja_outputs})
        if step.compile and generated:
            headers = (*step.compile.state.get("declarations", ()), *step.compile.state.get("whole", ()))
            needs[step] += [generated[header] for header in headers if header in generated]
        elif step.compile and not step.ninja_outputs:  # It failed.
            needs[step] += [other for other in steps if other.kind == "batch" and other.ended <= step.started]
    lengths: dict[str | Step, float] = {}
    previous: dict[str | Step, str | Step | None] = {}
    try:
        for node in TopologicalSorter(needs).static_order():
            previous[node] = before = max(needs.get(node, ()), key=lengths.__getitem__, default=None)
            lengths[node] = (lengths[before] if before else 0) + (node.seconds if isinstance(node, Step) else 0)
    except CycleError:  # The Ninja file has been edited since.
        return []
    path = []
    last: str | Step | None = max(reversed(steps), key=lengths.__getitem__, default=None)
    while last is not None:
        if isinstance(last, Step):
            path.append(last)
        last = previous[last]
    return path[::-1]
