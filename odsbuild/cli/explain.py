"""`odsbuild explain`."""

from __future__ import annotations

import os
from typing import TypedDict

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
from odsbuild.reports.compiles import ObjectJson, ObjectReport, explain_object, object_reports
from odsbuild.reports.explain import NOT_BUILT, Explainer, Explanation, ExplanationJson
from odsbuild.reports.lookup import find_outputs, known_outputs, matching_outputs
from odsbuild.support.files import is_within
from odsbuild.support.hashing import is_digest
from odsbuild.trees.opening import open_tree

# In the order in which they are worth reading.
_STYLES = {FAILED: BAD, NOT_BUILT: BUSY, RAN: BUSY, RESTORED: GOOD, SPARED: GOOD}
_OBJECT_STYLES = {"failed": BAD, "skipped": GOOD}
_MOST_LINES = 5
_MOST_GROUPS = 8
_SHORT_DIGEST = 12


class ExplainJson(TypedDict):
    """What `explain --json` prints."""

    outputs: list[ExplanationJson]
    objects: list[ObjectJson]


@click.command(short_help="Say why an output ran, was restored or was spared.")
@build_dir_option
@click.option("--all", "show_all", is_flag=True, help="Leave no output, record or file out of long lists.")
@json_option
@click.argument("output", required=False, shell_complete=complete_output)
def explain(build_dir: str, show_all: bool, as_json: bool, output: str | None) -> None:
    """Say why OUTPUT last ran, was restored from the cache or was spared.

    OUTPUT is a generated file or an object file; the end of its path is enough. Without it, every generated file is
    explained, the latest first.

    \b
    Example:
      odsbuild explain CalcOps.h.inc
    """
    tree = open_tree(build_dir)
    tree_outputs = tree.outputs() if output else known_outputs(tree)
    objects: list[ObjectReport] = []
    if output is not None:
        if not matching_outputs(tree, tree_outputs, output):
            objects = _objects_named(tree.path, output)
        others = (report.object for report in object_reports(tree.path)) if output.endswith((".o", ".obj")) else ()
        tree_outputs = [] if objects else find_outputs(tree, tree_outputs, output, others)
    explainer = Explainer(tree, View(Cache()))
    explanations = [explainer.explain(tree_output) for tree_output in tree_outputs]
    if as_json:
        print_json(
            ExplainJson(outputs=[each.to_json() for each in explanations], objects=[each.to_json() for each in objects])
        )
        return
    printer = _StoryPrinter(None if show_all else _MOST_LINES)
    for report in objects:
        printer.object(report, tree.path)
    groups = [[each] for each in explanations] if output else _grouped(explanations)
    shown = groups if show_all or output else groups[:_MOST_GROUPS]
    for number, group in enumerate(shown):
        if number:
            printer.terminal.line()
        printer.group(group)
    if left_out := sum(map(len, groups[len(shown) :])):
        printer.terminal.line(("\n" + f"--all shows the other {count(left_out, 'output')}.", FAINT))


def _objects_named(tree: str, name: str) -> list[ObjectReport]:
    if report := explain_object(tree, name):
        return [report]
    return [report for report in object_reports(tree) if report.object.endswith(os.sep + name)]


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

    def __init__(self, most: int | None) -> None:
        self.terminal = Terminal()
        self._most = most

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

    def object(self, report: ObjectReport, tree: str) -> None:
        line = self.terminal.line
        outcome = {"failed": "failed", "passed": "was passed through"}.get(report.outcome, f"was {report.outcome}")
        line((report.object, "bold"), " ", (outcome, _OBJECT_STYLES.get(report.outcome, BUSY)))
        reasons = report.reasons[: self._most]
        for reason in reasons:
            line(f"  {reason}")
        if len(report.reasons) > len(reasons):
            line((f"  and {count(len(report.reasons) - len(reasons), 'more reason')} (--all)", FAINT))
        # MLIR's own generated headers are many, and do not change.
        for header, names in report.declarations.items():
            if self._most is None or (names and is_within(header, tree)):
                line(f"  from {os.path.basename(header)} it uses ", (self._some(names) or "nothing", NAME))
        for header, why in report.whole_headers.items():
            if self._most is None or is_within(header, tree):
                line((f"  it uses all of {os.path.basename(header)}: {why}", FAINT))
        if report.seconds:
            line((f"  {'saved' if report.outcome == 'skipped' else 'took'} {duration(report.seconds)}", FAINT))

    def _some(self, names: list[str]) -> str:
        return some(names, self._most or len(names))


def _value(text: str) -> str:
    return text[:_SHORT_DIGEST] if is_digest(text) else text or "(none)"


def _effect(group: list[Explanation]) -> str:
    written = sum(each.changed for each in group)
    cost = f"{'took' if group[0].outcome == RAN else 'saved'} {duration(sum(each.seconds for each in group))}"
    if len(group) > 1:
        return f"{cost}; {written or 'none'} of the files changed"
    return f"{cost}; the file {'changed' if written else 'was left untouched'}"
