"""`odsbuild hotspots`."""

from __future__ import annotations

import os

import click

from odsbuild.cli.options import build_dir_option, json_option, print_json
from odsbuild.cli.terminal import BUSY, FAINT, NAME, Terminal, count, duration, short, some
from odsbuild.reports.impact.costs import record_costs
from odsbuild.reports.impact.hotspots import AdviceJson, HotspotJson, HotspotsJson
from odsbuild.reports.impact.hotspots import hotspots as find_hotspots
from odsbuild.reports.model.lookup import known_outputs
from odsbuild.reports.model.survey import TreeSurvey
from odsbuild.trees.opening import open_tree

_MOST_NAMES = 3
_MOST_QUOTES = 4


@click.command(short_help="List the records that are dearest to edit.")
@build_dir_option
@click.option("--limit", type=click.IntRange(min=1), default=10, show_default=True, metavar="N", help="List so many.")
@click.option("--all", "show_all", is_flag=True, help="Leave no record and no quoted line out of those.")
@json_option
def hotspots(build_dir: str, limit: int, show_all: bool, as_json: bool) -> None:
    """List the records whose edits compile the most, with what makes each so dear and what to do about it.

    Records that compile the same files are listed together. The times are those of the tree's last compiles.

    \b
    Example:
      odsbuild hotspots --limit 3
    """
    survey = TreeSurvey(open_tree(build_dir))
    if not survey.outputs:
        known_outputs(survey.tree)
    found = find_hotspots(survey, record_costs(survey), limit)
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
    heading = f"The dearest to edit, of {count(found['total_records'], 'record')}."
    if not found["total_objects"]:
        return f"{heading} No compile has gone through odsbuild here, so only the generators count."
    files, cost = count(found["total_objects"], "file"), duration(found["total_cpu_seconds"])
    return f"{heading} Compiling all {files} takes {cost} of CPU time."


def _print_hotspot(terminal: Terminal, label: str, hotspot: HotspotJson, found: HotspotsJson, show_all: bool) -> None:
    first, *others = hotspot["records"]
    cost = f"{count(len(hotspot['outputs']), 'output')}, {duration(hotspot['generator_seconds'])}"
    if hotspot["objects"]:
        files = f"{len(hotspot['objects']):,} of {count(found['total_objects'], 'file')}"
        cost = f"{files}, {duration(hotspot['cpu_seconds'])}"
    place = f" ({os.path.basename(first['file'])}:{first['line']})"
    terminal.line(label, (first["name"], f"bold {NAME}"), (place, FAINT), ": ", (cost, "bold"))
    if others:
        names = [record["name"] for record in others]
        terminal.line(("   the same for ", FAINT), (some(names, len(names) if show_all else _MOST_NAMES), NAME))


def _print_advice(terminal: Terminal, advice: AdviceJson, show_all: bool, told: set[str]) -> None:
    """A remedy is printed only the first time."""
    cost = f" ({duration(advice['cpu_seconds'])})" if advice["objects"] else ""
    terminal.line(f"   {advice['finding']}", (cost, FAINT))
    lines = advice["lines"] if show_all else advice["lines"][:_MOST_QUOTES]
    for line in lines:
        terminal.line(f"     {short(line['file'])}:{line['line']}: ", (line["text"], FAINT))
    if more := len(advice["lines"]) - len(lines):
        terminal.line((f"     and {count(more, 'more line')} (--all)", FAINT))
    if advice["remedy"] not in told:
        told.add(advice["remedy"])
        terminal.line("     ", (advice["remedy"], BUSY))
