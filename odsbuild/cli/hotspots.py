"""`odsbuild hotspots`."""

from __future__ import annotations

import os

import click

from odsbuild.cli.options import build_dir_option, json_option, print_json
from odsbuild.cli.terminal import BUSY, FAINT, NAME, Terminal, count, duration, short, some
from odsbuild.reports.impact.advice import AdviceJson
from odsbuild.reports.impact.costs import record_costs
from odsbuild.reports.impact.hotspots import USUAL_COMMITS, HotspotJson, HotspotsJson
from odsbuild.reports.impact.hotspots import hotspots as find_hotspots
from odsbuild.reports.model.lookup import known_outputs
from odsbuild.reports.model.survey import TreeSurvey
from odsbuild.trees.opening import open_tree

_MOST_NAMES = 3
_MOST_QUOTES = 4


@click.command(short_help="List the records and headers that are dearest to edit.")
@build_dir_option
@click.option("--limit", type=click.IntRange(min=1), default=10, show_default=True, metavar="N", help="List so many.")
@click.option("--all", "show_all", is_flag=True, help="Leave no record, declaration or line out of those.")
@click.option(
    "--commits",
    type=click.IntRange(min=0),
    default=USUAL_COMMITS,
    show_default=True,
    metavar="N",
    help="Weigh each by its edits in the last N commits. With 0, by the cost of one edit.",
)
@json_option
def hotspots(build_dir: str, limit: int, show_all: bool, commits: int, as_json: bool) -> None:
    """List the records and headers whose edits compile the most, with what makes each so dear and what to do.

    Records that compile the same files are listed together. The times are those of the tree's last compiles.

    \b
    Example:
      odsbuild hotspots --limit 3
    """
    survey = TreeSurvey(open_tree(build_dir))
    if not survey.outputs and not survey.index.files:
        known_outputs(survey.tree)
    found = find_hotspots(survey, record_costs(survey), limit, commits)
    if as_json:
        print_json(found)
        return
    for error in found["errors"]:
        click.echo(error, err=True)
    terminal = Terminal()
    terminal.line((_heading(found), FAINT))
    told: set[str] = set()
    for number, hotspot in enumerate(found["hotspots"], 1):
        terminal.line()
        _print_hotspot(terminal, f"{number}. ", hotspot, found, show_all)
        for advice in hotspot["advice"]:
            _print_advice(terminal, advice, show_all, told)


def _heading(found: HotspotsJson) -> str:
    headers = f" and {count(found['total_headers'], 'header')}" if found["total_headers"] else ""
    is_weighed = any(hotspot["edits"] for hotspot in found["hotspots"])
    weighed = f", by their edits in the last {count(found['commits'], 'commit')}" if is_weighed else ""
    heading = f"The dearest to edit, of {count(found['total_records'], 'record')}{headers}{weighed}."
    if not found["total_objects"]:
        return f"{heading} No compile has gone through odsbuild here, so only the generators count."
    files, cost = count(found["total_objects"], "file"), duration(found["total_cpu_seconds"])
    return f"{heading} Compiling all {files} takes {cost} of CPU time."


def _print_hotspot(terminal: Terminal, label: str, hotspot: HotspotJson, found: HotspotsJson, show_all: bool) -> None:
    first, *others = hotspot["records"]
    cost = f"{count(len(hotspot['outputs']), 'output')}, {duration(hotspot['generator_seconds'])}"
    is_header = first["kind"] == "header"
    if hotspot["objects"] or is_header:
        files = f"{len(hotspot['objects']):,} of {count(found['total_objects'], 'file')}"
        cost = f"{files}, {duration(hotspot['cpu_seconds'])}"
    place = short(first["file"]) if is_header else f"{os.path.basename(first['file'])}:{first['line']}"
    edits = (
        f"; {count(hotspot['edits'], 'edit')} cost {duration(hotspot['history_seconds'])}" if hotspot["edits"] else ""
    )
    terminal.line(label, (first["name"], f"bold {NAME}"), (f" ({place})", FAINT), ": ", (cost, "bold"), edits)
    declarations = hotspot["declarations"] if show_all else hotspot["declarations"][:_MOST_NAMES]
    terminal.table(
        (
            [
                (f"   {each['name']}", NAME),
                count(each["objects"], "file"),
                duration(each["cpu_seconds"]),
                count(each["edits"], "edit") if each["edits"] else "",
            ]
            for each in declarations
        ),
        right=(1, 2, 3),
    )
    if more := len(hotspot["declarations"]) - len(declarations):
        terminal.line((f"   and {count(more, 'more declaration')} (--all)", FAINT))
    if others:
        names = [record["name"] for record in others]
        terminal.line(("   the same for ", FAINT), (some(names, len(names) if show_all else _MOST_NAMES), NAME))


def _print_advice(terminal: Terminal, advice: AdviceJson, show_all: bool, told: set[str]) -> None:
    """A remedy is printed only the first time."""
    cost = f" ({duration(advice['cpu_seconds'])})" if advice["objects"] and advice["kind"] != "included" else ""
    terminal.line(f"   {advice['finding']}", (cost, FAINT))
    lines = advice["lines"] if show_all else advice["lines"][:_MOST_QUOTES]
    for line in lines:
        terminal.line(f"     {short(line['file'])}:{line['line']}: ", (line["text"], FAINT))
    if more := len(advice["lines"]) - len(lines):
        terminal.line((f"     and {count(more, 'more line')} (--all)", FAINT))
    if advice["remedy"] and advice["remedy"] not in told:
        told.add(advice["remedy"])
        terminal.line("     ", (advice["remedy"], BUSY))
