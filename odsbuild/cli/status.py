"""`odsbuild status`."""

from __future__ import annotations

import os

import click
from rich.text import Text

from odsbuild.cli.options import build_dir_option, json_option, print_json
from odsbuild.cli.terminal import BAD, BUSY, FAINT, GOOD, NAME, Span, Terminal, ago, count, duration, short, some
from odsbuild.reports.history.causes import CauseJson
from odsbuild.reports.history.status import CauseGroupJson, StatusJson, status_of
from odsbuild.reports.history.timeline import last_build
from odsbuild.reports.model.survey import TreeSurvey
from odsbuild.support.errors import UsageError
from odsbuild.trees.opening import open_tree

_MOST_GROUPS = 5
_MOST_NAMES = 3


@click.command(short_help="Say what the last build did, and why.")
@build_dir_option
@click.option("--all", "show_all", is_flag=True, help="Leave no cause and no file out.")
@json_option
def status(build_dir: str, show_all: bool, as_json: bool) -> None:
    """Say what the last build compiled and generated, grouped by the record or the file that caused it.

    \b
    Example:
      ninja -C build && odsbuild status
    """
    survey = TreeSurvey(open_tree(build_dir))
    timeline = last_build(survey.tree, survey.outputs, survey.index.files)
    if timeline is None:
        raise UsageError(f"no build of {survey.tree.path} is on record", hint="build it, then ask again")
    found = status_of(survey, timeline)
    if as_json:
        print_json(found)
        return
    terminal = Terminal()
    has_compiles = any(number for outcome, number in found["objects"].items() if outcome != "total")
    headline = (
        _compiles(found) if has_compiles else Text.assemble(_generators(found), f", {duration(found['seconds'])}")
    )
    terminal.line(headline, (f" ({ago(found['time'] + found['seconds'])})", FAINT))
    _print_details(terminal, found, found["groups"], "  ", show_all)
    if has_compiles and any(found["outputs"][outcome] for outcome in ("ran", "restored", "spared", "failed")):
        terminal.line("  ", _generators(found))
    if never_built := found["outputs"]["never_built"]:
        terminal.line((f"  never built: {count(never_built, 'output')}", BUSY))


def print_compiles(terminal: Terminal, found: StatusJson, indent: str) -> None:
    """The status less what it has on the generators."""
    terminal.line(indent, _compiles(found))
    groups: list[CauseGroupJson] = [{**group, "outputs": []} for group in found["groups"] if group["objects"]]
    _print_details(terminal, found, groups, f"{indent}  ", show_all=False)


def _compiles(found: StatusJson) -> Text:
    objects = found["objects"]
    compiled = f"{objects['compiled'] + objects['passed']:,} of {count(objects['total'], 'file')} compiled"
    parts: list[Span] = [(compiled, "bold")]
    if objects["failed"]:
        parts += [", ", (f"{objects['failed']:,} failed", BAD)]
    parts.append(f", {duration(found['seconds'])}")
    if found["skips"]:
        saved = f"{duration(found['saved_cpu_seconds'])} of CPU time saved"
        parts += [", ", (saved, GOOD), f" by {count(found['skips'], 'skip')}"]
    return Text.assemble(*parts)


def _generators(found: StatusJson) -> Text:
    outputs = found["outputs"]
    styles = {"failed": BAD, "restored": GOOD, "spared": GOOD}
    others = [Text(f"{outputs[outcome]:,} {outcome}", style) for outcome, style in styles.items() if outputs[outcome]]
    return Text(", ").join([Text(f"{outputs['ran']:,} of {count(outputs['total'], 'output')} generated"), *others])


def _print_details(
    terminal: Terminal, found: StatusJson, groups: list[CauseGroupJson], indent: str, show_all: bool
) -> None:
    def names(paths: list[str]) -> str:
        return ", ".join(map(short, paths)) if show_all else some(list(map(os.path.basename, paths)), _MOST_NAMES)

    shown = groups if show_all or len(groups) <= _MOST_GROUPS + 1 else groups[:_MOST_GROUPS]
    for group in shown:
        causes = group["causes"] if show_all else group["causes"][:_MOST_NAMES]
        more = len(group["causes"]) - len(causes)
        work = [count(len(group["outputs"]), "output")] if group["outputs"] else []
        if group["objects"]:
            work += [count(len(group["objects"]), "file"), f"{duration(group['cpu_seconds'])} of CPU time"]
        subject = Text(", ").join(map(_cause, causes)) + (f" and {more:,} more" if more else "")
        terminal.line(indent, subject, f": {', '.join(work)}")
        terminal.line(f"{indent}  ", (names(group["sources"] or group["outputs"]), FAINT))
    if len(groups) > len(shown):
        terminal.line(indent, (f"and {count(len(groups) - len(shown), 'more cause')} (odsbuild status --all)", FAINT))
    if found["failed"]:
        terminal.line(indent, ("failed: ", BAD), names(found["failed"]))
    if longest := found["longest"]:
        name = names([longest["source"] or longest["name"]]) + (longest["piece"] and f" ({longest['piece']})")
        terminal.line(indent, f"longest step: {name}, {duration(longest['seconds'])}")


def _cause(cause: CauseJson) -> Text:
    if cause["kind"] == "other":
        return Text(cause["name"])
    if cause["kind"] == "file":
        return Text(short(cause["file"]), NAME)
    place = os.path.basename(cause["file"]) + (f":{cause['line']}" if cause["line"] else "")
    return Text.assemble((cause["name"], NAME), (f" ({place})", FAINT))
