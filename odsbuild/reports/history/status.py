"""The last build in a few figures, with its work grouped by what caused it."""

from __future__ import annotations

import os
from collections import Counter
from typing import TypedDict

from odsbuild.engine.journal import FAILED, RAN, RESTORED, SPARED
from odsbuild.reports.history.causes import CauseFinder, CauseJson, StepCause
from odsbuild.reports.history.steps import Ending, Step, StepJson, Timeline
from odsbuild.reports.model.ninja_graph import NinjaCall, edges_behind
from odsbuild.reports.model.ninja_log import path_of
from odsbuild.reports.model.survey import TreeSurvey

_OUTPUT_OUTCOMES = (RAN, RESTORED, SPARED, FAILED)
_OBJECT_OUTCOMES = ("compiled", "skipped", "passed", FAILED)


class CauseGroupJson(TypedDict):
    """The work that the same causes set off."""

    causes: list[CauseJson]
    outputs: list[str]
    objects: list[str]
    sources: list[str]  # of those objects
    cpu_seconds: float  # of their steps
    compiler_cpu_seconds: float  # the compiler's share of that


class StatusJson(TypedDict):
    """What `status --json` prints."""

    time: float  # when the build began
    seconds: float
    ending: Ending
    outputs: dict[str, int]  # by outcome, with the tree's `total`, and those that are `never_built` or `unneeded`
    objects: dict[str, int]  # by outcome, with the tree's `total`
    cpu_seconds: float  # of all the compiles and skips
    compiler_cpu_seconds: float
    saved_cpu_seconds: float
    skips: int  # of files, and of the pieces of those that are split
    piece_skips: int
    groups: list[CauseGroupJson]  # the dearest first
    failed: list[str]
    failures: list[StepJson]  # the same steps
    unfinished: list[str]  # as in a Timeline
    outdated: list[str]
    never_built: list[str]
    longest: StepJson | None


def status_of(survey: TreeSurvey, timeline: Timeline) -> StatusJson:
    steps = timeline.steps
    outputs = Counter(step.outcome for step in steps if step.output)
    objects = Counter(step.outcome for step in steps if step.is_file)
    skipped = [each for step in steps if (each := step.compile) and step.outcome == "skipped" and not each.pieces]
    # A piece leaves its errors to the join.
    failures = [step for step in steps if step.outcome == FAILED and not (step.compile and step.compile.piece)]
    never_built, unneeded = _unbuilt(survey, {step.name for step in failures}.union(timeline.unfinished))
    # A batch says less than the longest generator in it.
    longest = max(
        (step for step in steps if step.kind not in ("batch", "pieces")), key=lambda step: step.seconds, default=None
    )
    return {
        "time": timeline.started,
        "seconds": round(timeline.ended - timeline.started, 3),
        "ending": timeline.ending,
        "outputs": {
            **{outcome: outputs[outcome] for outcome in _OUTPUT_OUTCOMES},
            "never_built": len(never_built),
            "unneeded": unneeded,
            "total": len(survey.outputs) + len(survey.plain_outputs),
        },
        "objects": {
            **{outcome: objects[outcome] for outcome in _OBJECT_OUTCOMES},
            "total": len(survey.index.files),
        },
        "cpu_seconds": _cpu_seconds(steps),
        "compiler_cpu_seconds": _compiler_seconds(steps),
        "saved_cpu_seconds": round(sum(step.compile.saved_seconds for step in steps if step.compile), 3),
        "skips": len(skipped),
        "piece_skips": sum(bool(each.piece) for each in skipped),
        "groups": _groups(survey, steps),
        "failed": [step.name for step in failures],
        "failures": [step.to_json(timeline.started) for step in failures],
        "unfinished": timeline.unfinished,
        "outdated": timeline.outdated,
        "never_built": never_built,
        "longest": longest.to_json(timeline.started) if longest and longest.seconds else None,
    }


def _unbuilt(survey: TreeSurvey, told: set[str]) -> tuple[list[str], int]:
    """The outputs that were never built and are not `told` of: those that a default target needs, and how many more."""
    tree = survey.tree
    paths = [each.job.output for each in survey.outputs if each.state is None and not os.path.exists(each.job.output)]
    paths += [each.path for each in survey.plain_outputs if not each.is_built]
    names = {path: name for path in paths if (name := os.path.relpath(path, tree.path)) not in told}
    needed = {path_of(tree, output) for output in edges_behind(tree, NinjaCall(tree.ninja_file()))} if names else set()
    wanted = [name for path, name in names.items() if path in needed or not needed]
    return wanted, len(names) - len(wanted)


def _groups(survey: TreeSurvey, steps: list[Step]) -> list[CauseGroupJson]:
    finder = CauseFinder(survey.sources, survey.index)
    groups: dict[tuple[StepCause, ...], list[Step]] = {}
    pieces: dict[str, list[Step]] = {}
    for step in steps:
        if step.compile and step.compile.piece:
            pieces.setdefault(step.name, []).append(step)
    for step in steps:
        if step.output and step.outcome != SPARED:
            causes = finder.of_output(step.output)
        elif step.compile and step.is_file and step.outcome != "skipped":
            causes = finder.of_compile(step.compile)
        else:
            continue
        groups.setdefault(tuple(sorted(set(causes))), []).extend([step, *pieces.get(step.name, ())])
    found: list[CauseGroupJson] = []
    for key, members in groups.items():
        members.sort(key=lambda step: -step.seconds)
        compiles = {step.compile.object: step.compile.source for step in members if step.compile}
        found.append(
            {
                "causes": [cause.to_json() for cause in key],
                "outputs": [step.name for step in members if step.output],
                "objects": list(compiles),
                "sources": list(compiles.values()),
                "cpu_seconds": _cpu_seconds(members),
                "compiler_cpu_seconds": _compiler_seconds(members),
            }
        )
    return sorted(found, key=lambda group: (-group["cpu_seconds"], -len(group["outputs"])))


def _cpu_seconds(steps: list[Step]) -> float:
    return round(sum(step.compile.state["run"]["cpu_seconds"] for step in steps if step.compile), 3)


def _compiler_seconds(steps: list[Step]) -> float:
    """What `hotspots` and `affected` count: the runs of the compiler that made the objects."""
    compiles = (step.compile for step in steps if step.compile and step.outcome == "compiled")
    return round(sum(each.cpu_seconds for each in compiles if not each.pieces), 3)
