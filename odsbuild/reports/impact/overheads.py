"""The CPU time that a build spends around its compiles, going by the tree's earlier builds."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Container
from statistics import mean, median

from odsbuild.reports.model.compile_index import CompileIndex
from odsbuild.reports.model.ninja_graph import NinjaCall, NinjaEdge, edges_behind, parse_call
from odsbuild.reports.model.ninja_log import NinjaLog, path_of
from odsbuild.support.build_note import read_build_note
from odsbuild.trees.tree import BuildTree


def seconds_of_a_miss(index: CompileIndex, has_new_headers: bool) -> float:
    """What the launcher adds to a compile. With new headers, a few files also make a check or a base for all."""
    states = (each.state for each in index.compiles if each.state["outcome"] == "compiled")
    added = [max(0.0, each["run"]["cpu_seconds"] - each.get("cpu_seconds", 0)) for each in states if "run" in each]
    return (mean if has_new_headers else median)(added or [0.0])


def seconds_of_links(tree: BuildTree, index: CompileIndex, objects: list[str], headers: Container[str]) -> float:
    """What the steps that take those objects last took, up to any that generates one of the `headers`."""
    if not objects:
        return 0.0
    note = read_build_note(tree.path)
    last = parse_call(tree, note["arguments"]) if note and note["arguments"] else None
    takers: dict[str, set[NinjaEdge]] = defaultdict(set)
    for edge in set(edges_behind(tree, NinjaCall(last.file if last else tree.ninja_file())).values()):
        if not any(path_of(tree, output) in headers for output in edge.outputs):
            for name in edge.inputs:
                takers[path_of(tree, name)].add(edge)
    reached: set[NinjaEdge] = set()
    pending = [os.path.normpath(os.path.join(tree.path, name)) for name in objects]
    while pending:
        fresh = takers[pending.pop()] - reached
        reached |= fresh
        pending += [path_of(tree, output) for edge in fresh for output in edge.outputs]
    logged = NinjaLog(tree).seconds
    return _share_of_a_core(index) * sum(max(logged.get(name, 0.0) for name in edge.outputs) for edge in reached)


def _share_of_a_core(index: CompileIndex) -> float:
    """What a step got in the last build. Ninja logs the time on the clock, which a busy machine inflates."""
    runs = [each.state["run"] for each in index.compiles if "run" in each.state]
    latest = max((run["build"] for run in runs), default=0.0)
    runs = [run for run in runs if latest - run["build"] < 1]
    waited = sum(run["ended"] - run["started"] for run in runs)
    return min(1.0, sum(run["cpu_seconds"] for run in runs) / waited) if waited > 0 else 1.0
