"""`odsbuild explain`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TypedDict, TypeVar

import click

from odsbuild.cache.store import Cache
from odsbuild.cli.completion import complete_output
from odsbuild.cli.options import build_dir_option, json_option, print_json
from odsbuild.cli.terminal import (
    BAD,
    BUSY,
    FAINT,
    GOOD,
    NAME,
    Terminal,
    ago,
    changed_record,
    changed_records,
    count,
    duration,
    short,
    some,
)
from odsbuild.engine.journal import FAILED, RAN, RESTORED, SPARED
from odsbuild.engine.view import View
from odsbuild.reports.history.explain import NOT_BUILT, Explainer, Explanation, ExplanationJson, explain_plain
from odsbuild.reports.impact.affected import affected_by
from odsbuild.reports.model.compile_index import read_compiles
from odsbuild.reports.model.compiles import ObjectJson, ObjectReport, explain_object, object_reports
from odsbuild.reports.model.lookup import (
    Place,
    PlaceJson,
    Sources,
    known_outputs,
    matching_outputs,
    nearest,
    output_name,
)
from odsbuild.reports.model.outputs import PlainOutput, plain_outputs, reported_outputs
from odsbuild.support.errors import UsageError
from odsbuild.support.files import is_within
from odsbuild.support.hashing import is_digest
from odsbuild.trees.opening import open_tree
from odsbuild.trees.tree import BuildTree, TreeOutput

# In the order in which they are worth reading.
_STYLES = {FAILED: BAD, NOT_BUILT: BUSY, RAN: BUSY, RESTORED: GOOD, SPARED: GOOD}
_OBJECT_STYLES = {"failed": BAD, "compiled": BUSY, "passed": BUSY, "skipped": GOOD}
_MOST_LINES = 5
_MOST_GROUPS = 8
_SHORT_DIGEST = 12
_Story = TypeVar("_Story", Explanation, ObjectReport)


class ExplainJson(TypedDict):
    """What `explain --json` prints."""

    outputs: list[ExplanationJson]
    objects: list[ObjectJson]
    records: list[PlaceJson]  # those that were named


@click.command(short_help="Say why an output or an object was made, restored or spared.")
@build_dir_option
@click.option("--all", "show_all", is_flag=True, help="Leave no output, record or file out of long lists.")
@json_option
@click.argument("output", nargs=-1, metavar="[NAME]...", shell_complete=complete_output)
def explain(build_dir: str, show_all: bool, as_json: bool, output: tuple[str, ...]) -> None:
    """Say why each NAME last ran, was restored from the cache, was spared, or was compiled or skipped.

    A NAME is a generated file, an object file or a C++ source; the end of its path is enough. It may also be a record,
    as Calc_AddOp, calc.add or calc::AddOp, and then stands for all that depends on that. With none, everything is
    explained, the latest first.

    \b
    Example:
      odsbuild explain CalcOps.h.inc CalcOps.cpp
    """
    tree = open_tree(build_dir)
    subjects = _named(tree, output) if output else _everything(tree)
    explainer = Explainer(tree, View(Cache()))
    explanations = [*map(explainer.explain, subjects.outputs.values()), *map(explain_plain, subjects.plain.values())]
    objects = list(subjects.objects.values())
    if as_json:
        print_json(
            ExplainJson(
                outputs=[each.to_json() for each in explanations],
                objects=[each.to_json() for each in objects],
                records=[each.to_json() for each in subjects.records],
            )
        )
        return
    printer = _StoryPrinter(tree.path, None if show_all else _MOST_LINES)
    if subjects.records:
        printer.records(subjects)
    is_listed = bool(output) and not subjects.records
    most = None if show_all or is_listed else _MOST_GROUPS
    printer.stories([[each] for each in explanations] if is_listed else _grouped(explanations), printer.group, most)
    printer.stories([[each] for each in objects] if is_listed else _grouped_objects(objects), printer.objects, most)


@dataclass
class _Subjects:
    """What is to be explained, each by its path, and the records that were named in place of some."""

    outputs: dict[str, TreeOutput] = field(default_factory=dict)
    plain: dict[str, PlainOutput] = field(default_factory=dict)
    objects: dict[str, ObjectReport] = field(default_factory=dict)
    records: list[Place] = field(default_factory=list)

    def add(
        self,
        outputs: Iterable[TreeOutput] = (),
        plain: Iterable[PlainOutput] = (),
        objects: Iterable[ObjectReport] = (),
    ) -> None:
        self.outputs.update((each.job.output, each) for each in outputs)
        self.plain.update((each.path, each) for each in plain)
        self.objects.update((each.object, each) for each in objects)


def _everything(tree: BuildTree) -> _Subjects:
    living, subjects = {each.object for each in read_compiles(tree)}, _Subjects()
    objects = [report for report in object_reports(tree.path) if report.object in living]
    known = reported_outputs(tree) if objects else known_outputs(tree)
    subjects.add(known, (each for each in plain_outputs(tree, known) if each.is_built or each.failure), objects)
    return subjects


def _named(tree: BuildTree, names: tuple[str, ...]) -> _Subjects:
    known, reports, subjects = reported_outputs(tree), cache(lambda: object_reports(tree.path)), _Subjects()
    plain, sources = plain_outputs(tree, known), Sources(tree, View(Cache()), known) if known else None
    for name in names:
        if found := matching_outputs(tree, known, name):
            subjects.add(found)
        elif unjournalled := matching_outputs(tree, plain, name):
            subjects.add(plain=unjournalled)
        elif made := [*filter(None, [explain_object(tree.path, name)])] or _objects_named(reports(), name):
            subjects.add(objects=made)
        elif sources and os.sep not in name and sources.find_record(name):
            reached = affected_by(sources, name)
            outputs = {each.output for each in reached.outputs}
            subjects.records += reached.definitions
            subjects.add(each for each in known if output_name(tree, each.job) in outputs)
            subjects.add(plain=(each for each in plain if each.name in outputs))
            subjects.add(objects=(each for each in reports() if each.object in reached.objects))
        else:
            paths = [*(each.job.output for each in known), *(each.path for each in plain)]
            paths += [path for each in reports() for path in (each.object, each.source) if path]
            hint = nearest(name, paths) or (sources and sources.nearest_record(name)) or "`odsbuild explain` lists them"
            errors = "\n".join(sources.errors()[:1]) if sources else ""  # The name may well lie beyond one.
            raise UsageError(f"no output, object or record is named '{name}'", details=errors, hint=hint)
    return subjects


def _objects_named(reports: list[ObjectReport], name: str) -> list[ObjectReport]:
    """The objects of the source at that path, or else those whose own path or source's path ends so."""
    real, ending = os.path.realpath(name), os.sep + os.path.normpath(name)
    same_name = (each for each in reports if os.path.basename(each.source) == os.path.basename(name))
    exact = [each for each in same_name if os.path.realpath(each.source) == real]
    # A command that was passed through has no known source, but CMake names an object after it.
    return exact or [
        each
        for each in reports
        if each.source.endswith(ending) or f"{os.sep}{each.object}".endswith((ending, f"{ending}.o"))
    ]


def _grouped_objects(reports: list[ObjectReport]) -> list[list[ObjectReport]]:
    """Objects with the same story go together, and those of the latest build come first."""
    groups: dict[object, list[ObjectReport]] = {}
    for each in reports:
        groups.setdefault((each.outcome, each.error, *each.reasons), []).append(each)

    def rank(group: list[ObjectReport]) -> tuple[float, int, float]:
        build = max(round(each.build or each.time) for each in group)
        return -build, list(_OBJECT_STYLES).index(group[0].outcome), -sum(each.seconds for each in group)

    return sorted(groups.values(), key=rank)


def _grouped(explanations: list[Explanation]) -> list[list[Explanation]]:
    """Outputs with the same story go together, and the stories of one edit follow each other."""
    groups: dict[object, list[Explanation]] = {}
    latest: dict[object, float] = {}
    for each in explanations:
        edit = tuple(each.files)
        latest[edit] = max(latest.get(edit, 0), each.time or 0)
        story = (each.outcome, each.cause, each.failure, edit, *each.records, *each.settings, *each.notes)
        groups.setdefault(story, []).append(each)

    def rank(group: list[Explanation]) -> tuple[bool, float, int]:
        first = group[0]
        return first.time is not None, -latest[tuple(first.files)], list(_STYLES).index(first.outcome)

    return sorted(groups.values(), key=rank)


class _StoryPrinter:
    """Prints explanations, with at most `most` items in a list."""

    def __init__(self, tree: str, most: int | None) -> None:
        self.terminal = Terminal()
        self._tree = tree
        self._most = most
        self._has_begun = False

    def records(self, subjects: _Subjects) -> None:
        self._has_begun = True
        for place in subjects.records:
            self.terminal.line((place.name, f"bold {NAME}"), (f" ({short(place.file)}:{place.line})", FAINT))
        outputs, objects = len(subjects.outputs) + len(subjects.plain), len(subjects.objects)
        reach = f"{count(outputs, 'output')} and {count(objects, 'object')}"
        self.terminal.line((f"  reaches {reach}. This is what last happened to them.", FAINT))

    def stories(self, groups: list[list[_Story]], tell: Callable[[list[_Story]], None], most: int | None) -> None:
        for group in groups[:most]:
            if self._has_begun:
                self.terminal.line()
            self._has_begun = True
            tell(group)
        if left_out := sum(map(len, groups[most or len(groups) :])):
            noun = "output" if isinstance(groups[0][0], Explanation) else "object"
            self.terminal.line((f"\n--all shows the other {count(left_out, noun)}.", FAINT))

    def group(self, group: list[Explanation]) -> None:
        """The outputs have one story. Its chains are spelled out for the first."""
        first, line = group[0], self.terminal.line
        subject = first.output if len(group) == 1 else count(len(group), "output")
        verb = (
            first.outcome
            if first.outcome in (RAN, FAILED)
            else f"{'was' if len(group) == 1 else 'were'} {first.outcome}"
        )
        when = f" {ago(max(each.time or 0 for each in group))}" if first.time else ""
        line((subject, "bold"), " ", (verb, _STYLES[first.outcome]), when, f": {first.reason}")
        if len(group) > 1:
            line("  outputs: ", self._some([each.output for each in group]))
        records = first.records[: self._most]
        for change in records:
            links = (os.path.basename(first.output), *change.via)
            line("  ", *(piece for link in links for piece in (link, (" <- ", FAINT))), changed_record(change))
        if len(first.records) > len(records):
            line((f"  and {count(len(first.records) - len(records), 'more record')} (--all)", FAINT))
        if first.unrelated and not records:
            line("  it does not use ", changed_records(first.unrelated, self._most or len(first.unrelated)))
        for setting in first.settings:
            line(f"  {setting.name}: ", _value(setting.before), (" -> ", FAINT), (_value(setting.after), NAME))
        for include in first.includes:
            line(
                f'  include "{include.name}" now finds ', (short(include.after), NAME), f", not {short(include.before)}"
            )
        if first.files and not records:
            line("  files: ", self._some([f"{short(each.file)} ({each.change})" for each in first.files]))
        for note in first.notes:
            line((f"  note: {note}", FAINT))
        self.terminal.block(first.failure)
        if first.time:
            line((f"  {_effect(group)}", FAINT))
        if edited := list(dict.fromkeys(short(file) for each in group for file in each.edited_since)):
            line(("  edited since, and not built yet: ", BUSY), self._some(edited))

    def objects(self, group: list[ObjectReport]) -> None:
        """The objects have one story."""
        first, line, verb = group[0], self.terminal.line, "was" if len(group) == 1 else "were"
        outcome = {"failed": "failed", "passed": f"{verb} passed through"}.get(first.outcome, f"{verb} {first.outcome}")
        when = f" {ago(latest)}" if (latest := max(each.time for each in group)) else ""
        subject = first.object if len(group) == 1 else count(len(group), "object")
        line((subject, "bold"), " ", (outcome, _OBJECT_STYLES[first.outcome]), when)
        if len(group) > 1:
            line("  files: ", self._some([short(each.source or each.object) for each in group]))
        if first.error:
            line("  ", (short(first.error), BAD))
        if first.outcome == "skipped" and all(reason.advice for reason in first.reasons):
            line("  all that it reads is as it was for an earlier compile")
        advised = {reason.advice: reason for reason in reversed(first.reasons) if reason.advice}
        shown = first.reasons[: self._most]
        reasons = [*shown, *(reason for reason in advised.values() if reason not in shown)]
        for reason in reasons:
            line(f"  {replace(reason, subject=short(reason.subject), detail=short(reason.detail))}")
            if advised.pop(reason.advice, None):
                line((f"    {reason.advice}", FAINT))
        if len(first.reasons) > len(reasons):
            line((f"  and {count(len(first.reasons) - len(reasons), 'more reason')} (--all)", FAINT))
        if len(group) == 1:
            self._usage(first)
        if seconds := sum(each.seconds for each in group):
            line((f"  {'saved' if first.outcome == 'skipped' else 'took'} {duration(seconds)}", FAINT))

    def _usage(self, report: ObjectReport) -> None:
        line = self.terminal.line
        # MLIR's own generated headers are many, and do not change.
        for header, names in report.declarations.items():
            if self._most is None or (names and is_within(header, self._tree)):
                line(f"  from {os.path.basename(header)} it uses ", (self._some(names) or "nothing", NAME))
        for header, why in report.whole_headers.items():
            if self._most is None or is_within(header, self._tree):
                subject = "the compiler was given" if header in report.declarations else "it uses"
                line((f"  {subject} all of {os.path.basename(header)}: {why}", FAINT))

    def _some(self, names: list[str]) -> str:
        return some(names, self._most or len(names))


def _value(text: str) -> str:
    return text[:_SHORT_DIGEST] if is_digest(text) else text or "(none)"


def _effect(group: list[Explanation]) -> str:
    written = sum(each.changed for each in group)
    seconds = sum(each.seconds for each in group)
    cost = f"{'took' if group[0].outcome == RAN else 'saved'} {duration(seconds)}; " if seconds else ""
    if len(group) > 1:
        return f"{cost}{written or 'none'} of the files changed"
    return f"{cost}the file {'changed' if written else 'was left untouched'}"
