"""The steps that decide how long a build takes."""

from __future__ import annotations

import os
from graphlib import CycleError, TopologicalSorter

from odsbuild.reports.history.steps import Step, Timeline
from odsbuild.reports.model.ninja_graph import NinjaCall, edges_behind
from odsbuild.trees.tree import BuildTree


def critical_path(tree: BuildTree, timeline: Timeline) -> list[Step]:
    """The longest chain of steps that each need the one before. No number of cores makes the build quicker."""
    steps = [step for step in timeline.steps if step not in timeline.inner]
    targets = [step.ninja_outputs[0] for step in steps if step.ninja_outputs]
    edges = edges_behind(tree, NinjaCall(tree.ninja_file(), targets)) if targets else {}
    needs: dict[str | Step, list[str | Step]] = {name: [*edge.inputs, *edge.order_only] for name, edge in edges.items()}
    generated = {os.path.realpath(os.path.join(tree.path, step.name)): step for step in steps if step.output}
    for step in steps:
        needs[step] = [each for name in step.ninja_outputs[:1] for each in needs.get(name, ())]
        needs.update({name: [step] for name in step.ninja_outputs})
        if step.compile and generated:
            headers = (*step.compile.state.get("declarations", ()), *step.compile.state.get("whole", ()))
            needs[step] += [generated[header] for header in headers if header in generated]
        if step.compile and not step.ninja_outputs:  # It failed.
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
