"""All that the page shows, as data."""

from __future__ import annotations

import base64
import os
import time
from typing import TypedDict

from odsbuild import __version__
from odsbuild.reports.health.coverage import LEVELS, CoverageJson, Level, coverage
from odsbuild.reports.history.critical_path import critical_path
from odsbuild.reports.history.status import StatusJson, status_of
from odsbuild.reports.history.steps import StepJson
from odsbuild.reports.history.timeline import last_build
from odsbuild.reports.impact.costs import generator_seconds, record_costs
from odsbuild.reports.impact.hotspots import HotspotsJson, hotspots
from odsbuild.reports.model.lookup import PlaceJson, output_name
from odsbuild.reports.model.survey import TreeSurvey

_HOTSPOTS = 15


class PageStepJson(StepJson):
    """A step of the timeline."""

    inner: bool  # whether it ran within another
    critical: bool


class PageCompileJson(TypedDict):
    """What a bit in a set of compiles stands for."""

    object: str
    source: str
    piece: str
    cpu_seconds: float


class PageRecordJson(PlaceJson):
    """A record, with what an edit to it reaches as numbers in `sets`."""

    aliases: list[str]  # its names in the IR and in C++
    outputs: int
    compiles: int
    objects: int  # how many
    cpu_seconds: float
    generator_seconds: float


class PageJson(TypedDict):
    """What `report --json` prints."""

    version: str
    time: float
    project: str
    tree: str
    status: StatusJson | None
    steps: list[PageStepJson]
    hotspots: HotspotsJson
    coverage: CoverageJson
    coverage_levels: dict[Level, str]
    outputs: list[str]
    compiles: list[PageCompileJson]
    records: list[PageRecordJson]
    sets: list[str]  # of outputs or compiles: one bit for each, the first lowest, in Base64


def page_contents(survey: TreeSurvey) -> PageJson:
    tree, index = survey.tree, survey.index
    timeline = last_build(tree, survey.outputs, index.files)
    steps: list[PageStepJson] = []
    if timeline:
        critical = set(critical_path(tree, timeline))
        steps = [
            {**step.to_json(timeline.started), "inner": step in timeline.inner, "critical": step in critical}
            for step in timeline.steps
        ]
    costs = record_costs(survey)
    aliases = survey.sources.aliases() if survey.sources else {}
    sets: dict[int, int] = {}
    compiles = {bits: (len(index.objects(bits)), index.cpu_seconds(bits)) for bits in {cost.compiles for cost in costs}}
    records: list[PageRecordJson] = [
        {
            **cost.place.to_json(),
            "aliases": aliases.get(cost.place, []),
            "outputs": sets.setdefault(cost.outputs, len(sets)),
            "compiles": sets.setdefault(cost.compiles, len(sets)),
            "objects": compiles[cost.compiles][0],
            "cpu_seconds": compiles[cost.compiles][1],
            "generator_seconds": generator_seconds(survey, cost.outputs),
        }
        for cost in costs
    ]
    return {
        "version": __version__,
        "time": time.time(),
        "project": os.path.realpath(tree.source_directory()),
        "tree": tree.path,
        "status": status_of(survey, timeline) if timeline else None,
        "steps": steps,
        "hotspots": hotspots(survey, costs, _HOTSPOTS),
        "coverage": coverage(tree),
        "coverage_levels": LEVELS,
        "outputs": [output_name(tree, output.job) for output in survey.outputs],
        "compiles": [
            {"object": each.object, "source": each.source, "piece": each.piece, "cpu_seconds": each.cpu_seconds}
            for each in index.compiles
        ],
        "records": records,
        "sets": [base64.b64encode(bits.to_bytes((bits.bit_length() + 7) // 8, "little")).decode() for bits in sets],
    }
