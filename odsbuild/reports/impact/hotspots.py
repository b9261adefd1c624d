"""The records and the hand-written headers that are dearest to edit, weighed by how often git says that they are."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from functools import reduce
from itertools import groupby
from operator import or_
from typing import TypedDict

from odsbuild.reports.impact.advice import AdviceJson
from odsbuild.reports.impact.costs import RecordCost, generator_seconds
from odsbuild.reports.impact.header_advice import header_advice
from odsbuild.reports.impact.headers import DeclarationJson, dearest_first, declaration_json
from odsbuild.reports.impact.record_advice import RecordAdviser, own_declarations
from odsbuild.reports.model.compile_index import chosen
from odsbuild.reports.model.headers import HeaderIndex, HeaderUse
from odsbuild.reports.model.inputs import CompileInputs, made_by_build
from odsbuild.reports.model.line_history import LineHistory
from odsbuild.reports.model.lookup import Place, PlaceJson, output_name
from odsbuild.reports.model.survey import TreeSurvey
from odsbuild.support.files import is_within, read_bytes

USUAL_COMMITS = 300
_PROSE = re.compile(rb'\blet\s+(?:summary|description)\s*=\s*(?:\[\{.*?\}\]|"[^\n]*")', re.DOTALL)


class HotDeclarationJson(DeclarationJson):
    """A declaration of a header that is a hotspot."""

    edits: int  # how many of the commits changed it


class HotspotJson(TypedDict):
    """A header, or the records whose edits all compile the same objects or, with none, run the same generators."""

    records: list[PlaceJson]  # or the header alone, of the kind `header`
    objects: list[str]
    cpu_seconds: float
    outputs: list[str]  # that an edit to any of them runs again
    generator_seconds: float  # for the dearest of them
    edits: int  # how many of the commits changed it
    history_seconds: float  # what those edits would cost in this tree
    declarations: list[HotDeclarationJson]  # of a header, those that some file uses
    advice: list[AdviceJson]


class HotspotsJson(TypedDict):
    """What `hotspots --json` prints."""

    hotspots: list[HotspotJson]
    commits: int
    total_records: int
    total_headers: int
    total_outputs: int
    total_objects: int
    total_cpu_seconds: float
    errors: list[str]


@dataclass
class _Candidate:
    """What may be a hotspot: some records, or a header with the commits that edited each of its declarations."""

    compiles: int
    generator_seconds: float
    spent: dict[int, float]  # by commit, what its edits to this cost
    costs: list[RecordCost] = field(default_factory=list)
    header: HeaderUse | None = None
    edits: dict[str, set[int]] = field(default_factory=dict)


def hotspots(survey: TreeSurvey, costs: list[RecordCost], limit: int, commits: int = USUAL_COMMITS) -> HotspotsJson:
    index, project = survey.index, os.path.realpath(survey.tree.source_directory())
    tracked = HeaderIndex(index, CompileInputs(survey.tree, index, survey.cache), survey.cache).headers
    made = made_by_build(survey.tree)
    headers = [each for path, each in sorted(tracked.items()) if is_within(path, project) and not is_within(path, made)]
    paths = {*(os.path.realpath(cost.place.file) for cost in costs), *(header.path for header in headers)}
    history = LineHistory(project, sorted(paths), commits)
    candidates = [*_of_records(survey, costs, history), *(_of_header(survey, each, history) for each in headers)]
    ranked = sorted(
        (each for each in candidates if each.compiles or each.costs or each.spent),
        key=lambda each: (-sum(each.spent.values()), -index.cpu_seconds(each.compiles), -each.generator_seconds),
    )[:limit]
    adviser = RecordAdviser(survey, costs, reduce(or_, (each.compiles for each in ranked if each.costs), 0))
    everything = (1 << len(index.compiles)) - 1
    return {
        "hotspots": [_described(survey, each, adviser) for each in ranked],
        "commits": history.commits,
        "total_records": len(costs),
        "total_headers": len(headers),
        "total_outputs": len(survey.outputs),
        "total_objects": len(index.objects(everything)),
        "total_cpu_seconds": index.cpu_seconds(everything),
        "errors": survey.sources.errors() if survey.sources else [],
    }


def _of_records(survey: TreeSurvey, costs: list[RecordCost], history: LineHistory) -> list[_Candidate]:
    edits = _record_edits([cost.place for cost in costs], history)
    groups: dict[tuple[int, int], list[RecordCost]] = {}
    for cost in sorted(costs, key=lambda cost: (-len(edits.get(cost.place, ())), _how_often_edited(cost))):
        if cost.compiles or cost.outputs:
            groups.setdefault((cost.compiles, 0 if cost.compiles else cost.outputs), []).append(cost)
    found = []
    for (compiles, _), group in groups.items():
        generating = max(generator_seconds(survey, outputs) for outputs in {cost.outputs for cost in group})
        commits = {commit for cost in group for commit in edits.get(cost.place, ())}
        seconds = survey.index.cpu_seconds(compiles) if compiles else generating
        found.append(_Candidate(compiles, generating, dict.fromkeys(commits, seconds), group))
    return found


def _how_often_edited(cost: RecordCost) -> tuple[bool, bool, bool]:
    """A guess, for want of commits: ops first, then other records with a declaration, then classes."""
    return (
        not any("Op" in each.classes for each in cost.made),
        not own_declarations([cost]),
        cost.place.kind != "class",
    )


def _record_edits(places: list[Place], history: LineHistory) -> dict[Place | None, set[int]]:
    """A record goes on up to the next. Its description is nobody's, since an edit to that compiles nothing."""
    edits: dict[Place | None, set[int]] = {}
    for path, in_file in groupby(places if history.commits else (), lambda place: os.path.realpath(place.file)):
        text, records = read_bytes(path) or b"", list(in_file)
        ends = [*(place.line - 1 for place in records[1:]), text.count(b"\n") + 1]
        spans: list[tuple[Place | None, int, int]] = [
            (place, place.line, end) for place, end in zip(records, ends, strict=True)
        ]
        for prose in _PROSE.finditer(text):
            first = text.count(b"\n", 0, prose.start()) + 1
            spans.append((None, first, first + prose[0].count(b"\n")))
        edits |= history.edits(path, spans)
    return edits


def _of_header(survey: TreeSurvey, header: HeaderUse, history: LineHistory) -> _Candidate:
    spans = [(name, *span) for name, each in header.declarations.items() for span in each.spans]
    edits = history.edits(header.path, spans)
    compiled = dict.fromkeys(history.include_edits(header.path), header.readers)
    for name, commits in edits.items():
        for commit in commits:
            compiled[commit] = compiled.get(commit, 0) | header.reach_of(header.declarations[name])
    spent = {commit: survey.index.cpu_seconds(compiles) for commit, compiles in compiled.items() if compiles}
    return _Candidate(header.users, 0.0, spent, header=header, edits=edits)


def _described(survey: TreeSurvey, candidate: _Candidate, adviser: RecordAdviser) -> HotspotJson:
    index, costs, header = survey.index, candidate.costs, candidate.header
    declarations: list[HotDeclarationJson] = []
    if header:
        edits = {name: len(candidate.edits.get(name, ())) for name in header.declarations}
        used = [each for each in dearest_first(index, header) if each.compiles]
        used.sort(key=lambda each: -edits[each.place.name] * index.cpu_seconds(each.compiles))
        declarations = [{**declaration_json(index, header, each), "edits": edits[each.place.name]} for each in used]
        places = [Place(os.path.basename(header.path), "header", header.path, 1)]
        advice = header_advice(index, header, used[0] if used else None)
    else:
        places, advice = [cost.place for cost in costs], adviser.advice(costs)
    outputs = chosen(survey.outputs, reduce(or_, (cost.outputs for cost in costs), 0))
    return {
        "records": [place.to_json() for place in places],
        "objects": index.objects(candidate.compiles),
        "cpu_seconds": index.cpu_seconds(candidate.compiles),
        "outputs": [output_name(survey.tree, each.job) for each in outputs],
        "generator_seconds": candidate.generator_seconds,
        "edits": len(candidate.spent),
        "history_seconds": round(sum(candidate.spent.values()), 3),
        "declarations": declarations,
        "advice": advice,
    }
