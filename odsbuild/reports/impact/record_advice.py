"""The advice on records that are dear to edit."""

from __future__ import annotations

import os
from functools import reduce
from operator import or_

from odsbuild.cxx.reasons import describe
from odsbuild.engine.keying import keying_of
from odsbuild.reports.impact.advice import SEE_EXPLAIN, AdviceJson, AdviceList, QuotedLineJson, listed
from odsbuild.reports.impact.costs import RecordCost
from odsbuild.reports.impact.pins import Mention, Pin, PinFinder
from odsbuild.reports.model.compile_index import Compile, chosen
from odsbuild.reports.model.survey import TreeSurvey
from odsbuild.support.errors import OdsbuildError
from odsbuild.support.files import is_within, read_bytes

_MOST_DECLARATIONS = 60
_MOST_PINS = 2
# As in cxx/split/partitioner.py, under the default settings.
_FEWEST_OPS_TO_SPLIT, _MOST_SHARDS = 24, 16
# With fewer, a file's time goes to its headers and its generated code.
_MANY_LINES = 300


def own_declarations(costs: list[RecordCost]) -> list[str]:
    return [each.declaration for cost in costs for each in cost.made if each.declaration and each.name]


class RecordAdviser:
    """Advises on those of all the records, `costs`, whose compiles are in the set `wanted`."""

    def __init__(self, survey: TreeSurvey, costs: list[RecordCost], wanted: int) -> None:
        self._survey = survey
        self._index = survey.index
        self._pins = PinFinder(survey, wanted)
        self._project = os.path.realpath(survey.tree.source_directory())
        self._kept = {subject for readers in self._index.readers.values() for subject in readers.by_subject}
        self._ops = {each.declaration for cost in costs for each in cost.made if "Op" in each.classes}

    def advice(self, costs: list[RecordCost]) -> list[AdviceJson]:
        """On records that all compile the same."""
        advice = AdviceList(self._index, costs[0].compiles)
        # A dialect's class may be written by hand, and then only what is built on the record is generated.
        own, unused = own_declarations(costs), set(own_declarations(costs)) - self._kept
        if unused.issuperset(own) and (others := [name for name in costs[0].declarations() if name not in unused]):
            own, declarations = [], others
        else:
            declarations = own
        if not advice.left:
            self._add_generators(advice, reduce(or_, (cost.outputs for cost in costs)))
        elif not own and len(declarations) > 1:
            place = costs[0].place
            finding = f"{place.name} goes into {len(declarations)} declarations: {listed(declarations)}"
            remedy = f"Try a change on a copy of the {place.kind} that one record uses."
            advice.add("shared", advice.left, finding, remedy if place.kind in ("class", "multiclass") else "")
        else:
            self._add_whole_headers(advice, costs[0])
            # These would be compiled with no pin too. With no declaration, only text that is read whole has it.
            sections = (readers.definitions for readers in self._index.readers.values())
            defining = advice.left & (reduce(or_, sections, self._index.shards) if declarations else -1)
            self._add_pins(advice, declarations, advice.left & ~defining)
            self._add_users(advice, costs, declarations, advice.left & ~defining)
            self._add_definitions(advice, defining)
        return advice.items

    def _add_pins(self, advice: AdviceList, declarations: list[str], among: int) -> None:
        pins = self._pins.pins(declarations[:_MOST_DECLARATIONS])
        for is_own in (True, False):
            left = [pin for pin in pins if is_within(os.path.realpath(pin.file), self._project) == is_own]
            for number in range(_MOST_PINS + 1):
                if left := [pin for pin in left if pin.compiles & among & advice.left]:
                    self._add_pin(advice, left if number == _MOST_PINS else left[:1], among & advice.left, is_own)

    def _add_pin(self, advice: AdviceList, pins: list[Pin], among: int, is_own: bool) -> None:
        compiles = among & reduce(or_, (pin.compiles for pin in pins))
        headers = listed([os.path.basename(pin.file) for pin in pins])
        pinned = listed(list(dict.fromkeys(mention.declaration for pin in pins for mention in pin.mentions)))
        finding = f"{headers} pin{'s' * (len(pins) == 1)} {pinned} in {advice.file_count(compiles)}"
        lines = [line for pin in pins for line in _quoted(pin)]
        if is_own:
            remedy = "These files depend on all that this names. Move it to a .cpp file, or to a header of its own."
            advice.add("pinned", compiles, finding, remedy, lines)
        else:
            remedy = "Names are matched without their namespaces, so only another name helps."
            advice.add("common_name", compiles, f"{finding}, by using the same word", remedy, lines)

    def _add_whole_headers(self, advice: AdviceList, cost: RecordCost) -> None:
        """It is the headers with several readers that matter."""
        for output in chosen(self._survey.outputs, cost.outputs):
            readers = self._index.readers.get(path := os.path.realpath(output.job.output))
            if readers and (whole := readers.whole & advice.left).bit_count() > 1:
                reasons = self._index.members(whole)[0].state.get("whole", {})
                why = next((why for header, why in reasons.items() if os.path.realpath(header) == path), "")
                finding = f"{advice.files_that(whole, 'depend')} on all of {os.path.basename(path)}"
                advice.add("whole_header", whole, f"{finding}: {why or 'they are not stored'}", SEE_EXPLAIN)

    def _add_users(self, advice: AdviceList, costs: list[RecordCost], declarations: list[str], users: int) -> None:
        if users:
            bodies = listed([each.name for cost in costs for each in cost.made if each.name and each.has_bodies])
            remedy = f"Move the function bodies in the extraClassDeclaration of {bodies} to a .cpp file."
            finding = f"{advice.files_that(users, 'use')} {listed(declarations)}"
            advice.add("used", users, finding, remedy if bodies else "")

    def _add_definitions(self, advice: AdviceList, compiles: int) -> None:
        if shards := compiles & self._index.shards:
            name = self._index.objects(shards)[0]
            total = sum(each.object == name for each in self._index.members(self._index.shards))
            share = "one shard" if shards.bit_count() == 1 else f"{shards.bit_count()} shards"
            finding = f"{advice.files_that(shards, 'hold')} generated definitions, of which an edit compiles {share}"
            remedy = "A lower ODSBUILD_OPS_PER_SHARD, or --split=OPS, makes the shards smaller."
            advice.add(
                "definitions", shards, finding, remedy if shards.bit_count() == 1 and total < _MOST_SHARDS else ""
            )
        if others := compiles & ~shards:
            dearest = max(self._index.members(others), key=lambda each: each.cpu_seconds)
            finding = f"{advice.files_that(others, 'hold')} generated definitions"
            if dearest.piece and others.bit_count() == 1:
                finding = f"the rest of {finding}"
            advice.add("definitions", others, finding, self._remedy_for(dearest))

    def _remedy_for(self, compile: Compile) -> str:
        """For a file, or the rest of one, that holds generated definitions."""
        name, state = os.path.basename(compile.source), compile.state
        reasons = {kind: (subject, detail) for kind, subject, detail in state["reasons"]}
        if "not_split" in reasons and (obstacle := reasons.get("split_obstacle", ("small",))[0]) != "small":
            where, why = reasons["not_split"]
            line = f" ({os.path.basename(where)})" if os.path.basename(where) != name else ""
            return f"{name} is not split, as {why}{line}. {describe(obstacle)[1]}"
        subjects = {subject for used in state.get("declarations", {}).values() for subject in used}
        is_tried = "not_split" in reasons or compile.piece
        if "GET_OP_CLASSES" in subjects and len(subjects & self._ops) >= _FEWEST_OPS_TO_SPLIT and not is_tried:
            return f"With `odsbuild cmake-file --fast`, or --precompile --split, {name} can compile in shards."
        if (lines := (read_bytes(compile.source) or b"").count(b"\n")) >= _MANY_LINES:
            return f"{name} has {lines:,} lines of its own. In another file, they compile only if they use the edit."
        return ""

    def _add_generators(self, advice: AdviceList, outputs: int) -> None:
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
                    advice.add("files", 0, finding, keying.remedy)
                    return
        if self._index.compiles:
            advice.add("generators", 0, "no file that has been compiled uses it")
        else:
            remedy = "Compile through odsbuild-cxx to see what it costs in C++."
            advice.add("generators", 0, "only the generators that read it run", remedy)


def _quoted(pin: Pin) -> list[QuotedLineJson]:
    by_line: dict[tuple[int, str], list[Mention]] = {}
    for mention in sorted(pin.mentions, key=lambda mention: not mention.is_direct):
        by_line.setdefault((mention.line, mention.name), []).append(mention)
    return [
        {"file": pin.file, "line": line, "text": on[0].text, "name": name, "declarations": [m.declaration for m in on]}
        for (line, name), on in by_line.items()
    ]
