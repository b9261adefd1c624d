"""The last build in a few figures, with its work grouped by what caused it."""

from __future__ import annotations

from collections import Counter
from typing import TypedDict

from odsbuild.engine.journal import FAILED, RAN, RESTORED, SPARED
from odsbuild.reports.history.causes import CauseFinder, CauseJson, StepCause
from odsbuild.reports.history.timeline import Step, StepJson, Timeline
from odsbuild.reports.model.survey import TreeSurvey

_OUTPUT_OUTCOMES = (RAN, RESTORED, SPARED, FAILED)
_OBJECT_OUTCOMES = ("compiled", "skipped", "passed", FAILED)


class CauseGroupJson(TypedDict):
    """The work that the same causes set off."""

    causes: list[CauseJson]
    outputs: list[str]
    objects: list[str]
    sources: list[str]  # of those objects
    cpu_seconds: float  # of their compiles


class StatusJson(TypedDict):
    """What `status --json` prints."""

    time: float  # when the build began
    seconds: float
    outputs: dict[str, int]  # by outcome, with the tree's `total`, and those that were `never_built`
    objects: dict[str, int]  # by outcome, with the tree's `total`
    cpu_seconds: float  # of all the compiles and skips
    saved_cpu_seconds: float
    skips: int  # of files, and of the pieces of those that are split
    groups: list[CauseGroupJson]  # the dearest first
    failed: list[str]
    longest: StepJson | None


def status_of(survey: TreeSurvey, timeline: Timeline) -> StatusJson:
    steps = timeline.steps
    outputs = Counter(step.outcome for step in steps if step.output)
    objects = Counter(step.outcome for step in steps if step.is_file)
    skipped = [each for step in steps if (each := step.compile) and step.outcome == "skipped" and not each.pieces]
    unknown = len(survey.tree.unknown_outputs(survey.outputs))
    # A batch says less than the longest generator in it.
    longest = max(
        (step for step in steps if step.kind not in ("batch", "pieces")), key=lambda step: step.seconds, default=None
    )
    return {
        "time": timeline.started,
        "seconds": round(timeline.ended - timeline.started, 3),
        "outputs": {
            **{outcome: outputs[outcome] for outcome in _OUTPUT_OUTCOMES},
            "never_built": unknown + sum(output.state is None for output in survey.outputs),
            "total": unknown + len(survey.outputs),
        },
        "objects": {
            **{outcome: objects[outcome] for outcome in _OBJECT_OUTCOMES},
            "total": len(survey.index.files),
        },
        "cpu_seconds": _cpu_seconds(steps),
        "saved_cpu_seconds": round(sum(each.cpu_seconds for each in skipped), 3),
        "skips": len(skipped),
        "groups": _groups(survey, steps),
        "failed": list(dict.fromkeys(step.name for step in steps if step.outcome == FAILED)),
        "longest": longest.to_json(timeline.started) if longest and longest.seconds else None,
    }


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
            }
        )
    return sorted(found, key=lambda group: (-group["cpu_seconds"], -len(group["outputs"])))


def _cpu_seconds(steps: list[Step]) -> float:
    return round(sum(step.compile.state["run"]["cpu_seconds"] for step in steps if step.compile), 3)
