"""The records that are dearest to edit, and what to do about each."""

from __future__ import annotations

import os
from functools import reduce
from operator import or_
from typing import Literal, TypedDict

from odsbuild.engine.keying import keying_of
from odsbuild.reports.impact.costs import RecordCost, generator_seconds
from odsbuild.reports.impact.pins import Mention, Pin, PinFinder
from odsbuild.reports.model.compile_index import chosen
from odsbuild.reports.model.lookup import PlaceJson, output_name
from odsbuild.reports.model.survey import TreeSurvey
from odsbuild.support.errors import OdsbuildError
from odsbuild.support.files import is_within

AdviceKind = Literal["pinned", "common_name", "whole_header", "shared", "used", "definitions", "files", "generators"]
_MOST_DECLARATIONS = 60
_MOST_PINS = 2
_MOST_NAMES = 3


class QuotedLineJson(TypedDict):
    """A line of C++ that some advice is about. It has `name`, which reaches the `declarations`."""

    file: str
    line: int
    text: str
    name: str
    declarations: list[str]


class AdviceJson(TypedDict):
    """One thing that makes a hotspot dear, for so many `objects` and their CPU time."""

    kind: AdviceKind
    finding: str
    remedy: str
    objects: int
    cpu_seconds: float
    lines: list[QuotedLineJson]


class HotspotJson(TypedDict):
    """The records whose edits all compile the same objects or, with none, run the same generators."""

    records: list[PlaceJson]
    objects: list[str]
    cpu_seconds: float
    outputs: list[str]  # that an edit to any of them runs again
    generator_seconds: float  # for the dearest of them
    advice: list[AdviceJson]


class HotspotsJson(TypedDict):
    """What `hotspots --json` prints."""

    hotspots: list[HotspotJson]
    total_records: int
    total_outputs: int
    total_objects: int
    total_cpu_seconds: float
    errors: list[str]


def hotspots(survey: TreeSurvey, costs: list[RecordCost], limit: int) -> HotspotsJson:
    index = survey.index
    groups: dict[tuple[int, int], list[RecordCost]] = {}
    for cost in costs:
        if cost.compiles or cost.outputs:
            groups.setdefault((cost.compiles, 0 if cost.compiles else cost.outputs), []).append(cost)
    ranked = sorted(groups, key=lambda key: (-index.cpu_seconds(key[0]), -generator_seconds(survey, key[1])))[:limit]
    adviser = _Adviser(survey, reduce(or_, (compiles for compiles, _ in ranked), 0))
    everything = (1 << len(index.compiles)) - 1
    return {
        "hotspots": [adviser.hotspot(sorted(groups[key], key=_how_often_edited)) for key in ranked],
        "total_records": len(costs),
        "total_outputs": len(survey.outputs),
        "total_objects": len(index.objects(everything)),
        "total_cpu_seconds": index.cpu_seconds(everything),
        "errors": survey.sources.errors() if survey.sources else [],
    }


def _how_often_edited(cost: RecordCost) -> tuple[bool, bool, bool]:
    """Ops first, then other records with a declaration, then classes."""
    return (
        not any("Op" in each.classes for each in cost.made),
        not _own_declarations([cost]),
        cost.place.kind != "class",
    )


def _own_declarations(costs: list[RecordCost]) -> list[str]:
    return [each.declaration for cost in costs for each in cost.made if each.declaration and each.name]


class _Adviser:
    """Describes hotspots whose compiles are all in the set `wanted`."""

    def __init__(self, survey: TreeSurvey, wanted: int) -> None:
        self._survey = survey
        self._index = survey.index
        self._cost = survey.index.cpu_seconds
        self._pins = PinFinder(survey, wanted)
        self._project = os.path.realpath(survey.tree.source_directory())

    def hotspot(self, costs: list[RecordCost]) -> HotspotJson:
        compiles, outputs = costs[0].compiles, reduce(or_, (cost.outputs for cost in costs))
        return {
            "records": [cost.place.to_json() for cost in costs],
            "objects": self._index.objects(compiles),
            "cpu_seconds": self._cost(compiles),
            "outputs": [output_name(self._survey.tree, each.job) for each in chosen(self._survey.outputs, outputs)],
            "generator_seconds": max(generator_seconds(self._survey, each) for each in {c.outputs for c in costs}),
            "advice": self._of_compiles(costs, compiles) if compiles else [self._of_generators(outputs)],
        }

    def _of_compiles(self, costs: list[RecordCost], compiles: int) -> list[AdviceJson]:
        own = _own_declarations(costs)
        declarations = own or costs[0].declarations()
        advice: list[AdviceJson] = []
        if not own and len(declarations) > 1:
            finding = f"{costs[0].place.name} goes into {len(declarations)} declarations: {_listed(declarations)}"
            remedy = "Try a change on one record first, or give the records that need it a class of their own."
            return [self._advice("shared", finding, remedy, compiles)]
        pins = self._pins.pins(declarations[:_MOST_DECLARATIONS])
        telling = [pin for pin in pins if 4 * self._cost(pin.compiles) >= self._cost(pins[0].compiles)]
        for is_own in (True, False):
            advice += map(self._of_pin, [pin for pin in telling if self._is_own(pin) == is_own][:_MOST_PINS])
        explained = reduce(or_, (pin.compiles for pin in pins), 0)
        for whole, each in self._of_whole_headers(costs, compiles):
            advice.append(each)
            explained |= whole
        definitions = compiles & reduce(or_, (readers.definitions for readers in self._index.readers.values()), 0)
        definitions |= compiles & self._index.shards
        if not declarations:  # Only generated text that is read whole has it.
            definitions = compiles & ~explained
        if rest := compiles & ~explained & ~definitions:
            finding = f"{self._files(rest)} {self._verb(rest, 'use')} {_listed(declarations)}"
            remedy = "Only a change to the declaration compiles these. A C++ body is cheaper to edit in a .cpp file."
            advice.append(self._advice("used", finding, remedy, rest))
        if definitions and (not advice or 2 * self._cost(definitions) > self._cost(compiles)):
            advice.append(self._of_definitions(definitions))
        return advice

    def _of_definitions(self, compiles: int) -> AdviceJson:
        dearest = max(self._index.members(compiles), key=lambda each: each.cpu_seconds)
        finding = f"{self._files(compiles)} {self._verb(compiles, 'hold')} generated definitions"
        remedy = "Move the hand-written code there to files of its own, which an edit compiles only if they use it."
        refusals = [f"{where}: {why}" for kind, where, why in dearest.state["reasons"] if kind == "not_split"]
        sections = dearest.state.get("declarations", {}).values()
        if dearest.piece:
            finding += f", of which an edit compiles {'one shard' if compiles.bit_count() == 1 else 'some shards'}"
            remedy = "A lower ODSBUILD_OPS_PER_SHARD, or --split=OPS, makes the shards smaller."
        elif refusals:
            remedy = f"{os.path.basename(dearest.source)} could be split, but for {refusals[0]}"
        elif any("GET_OP_CLASSES" in subjects for subjects in sections):
            remedy = (
                "With `odsbuild cmake-file --fast`, or --precompile --split, a file of many ops compiles in shards."
            )
        return self._advice("definitions", finding, remedy, compiles)

    def _verb(self, compiles: int, plural: str) -> str:
        return plural if len({each.source for each in self._index.members(compiles)}) > 1 else f"{plural}s"

    def _is_own(self, pin: Pin) -> bool:
        return is_within(os.path.realpath(pin.file), self._project)

    def _of_pin(self, pin: Pin) -> AdviceJson:
        by_line: dict[tuple[int, str], list[Mention]] = {}
        for mention in sorted(pin.mentions, key=lambda mention: not mention.is_direct):
            by_line.setdefault((mention.line, mention.name), []).append(mention)
        lines: list[QuotedLineJson] = [
            {
                "file": pin.file,
                "line": line,
                "text": on[0].text,
                "name": name,
                "declarations": [m.declaration for m in on],
            }
            for (line, name), on in by_line.items()
        ]
        pinned = _listed([mention.declaration for mention in pin.mentions])
        count = len(self._index.objects(pin.compiles))
        finding = f"{os.path.basename(pin.file)} pins {pinned} in {count:,} file{'' if count == 1 else 's'}"
        if self._is_own(pin):
            remedy = "These files depend on all that this names. Move it to a .cpp file, or to a header of its own."
            return self._advice("pinned", finding, remedy, pin.compiles, lines)
        remedy = "Names are matched without their namespaces, so only another name helps."
        return self._advice("common_name", f"{finding}, by using the same word", remedy, pin.compiles, lines)

    def _of_whole_headers(self, costs: list[RecordCost], compiles: int) -> list[tuple[int, AdviceJson]]:
        """It is the headers with several readers that matter."""
        found = []
        for output in chosen(self._survey.outputs, costs[0].outputs):
            readers = self._index.readers.get(path := os.path.realpath(output.job.output))
            if readers and (whole := readers.whole & compiles).bit_count() > 1:
                reasons = self._index.members(whole)[0].state.get("whole", {})
                why = next((why for header, why in reasons.items() if os.path.realpath(header) == path), "")
                finding = (
                    f"{self._files(whole)} depend on all of {os.path.basename(path)}: {why or 'they are not stored'}"
                )
                remedy = "`odsbuild explain` on one of them says more, and `odsbuild doctor` lists the remedies."
                found.append((whole, self._advice("whole_header", finding, remedy, whole)))
        return found

    def _of_generators(self, outputs: int) -> AdviceJson:
        sources = self._survey.sources
        assert sources
        for output in chosen(self._survey.outputs, outputs):
            if output.state is not None and output.state["record_key"] is None:
                try:
                    keying = keying_of(output.job, sources.view, output.journal)
                except OdsbuildError:  # The tool has gone.
                    continue
                if not keying.is_on_records:
                    finding = f"any edit to its files runs {os.path.basename(output.job.output)}, as {keying.reason}"
                    return self._advice("files", finding, keying.remedy, 0)
        if self._index.compiles:
            return self._advice("generators", "no file that has been compiled uses it", "Nothing needs doing.", 0)
        remedy = "Compile through odsbuild-cxx to see what it costs in C++."
        return self._advice("generators", "only the generators that read it run", remedy, 0)

    def _advice(
        self, kind: AdviceKind, finding: str, remedy: str, compiles: int, lines: list[QuotedLineJson] | None = None
    ) -> AdviceJson:
        return {
            "kind": kind,
            "finding": finding,
            "remedy": remedy,
            "objects": len(self._index.objects(compiles)),
            "cpu_seconds": self._cost(compiles),
            "lines": lines or [],
        }

    def _files(self, compiles: int) -> str:
        members = sorted(self._index.members(compiles), key=lambda each: -each.cpu_seconds)
        return _listed([os.path.basename(source) for source in dict.fromkeys(each.source for each in members)])


def _listed(names: list[str]) -> str:
    """C++ names go without their namespaces."""
    short = [name.rpartition("::")[2] for name in names]
    if len(short) > _MOST_NAMES + 1:
        short[_MOST_NAMES:] = [f"{len(short) - _MOST_NAMES:,} more"]
    return " and ".join(filter(None, [", ".join(short[:-1]), *short[-1:]]))
