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
_ENDINGS = {
    "failed": ("The build failed: ", BAD),
    "interrupted": ("The build was interrupted: ", BAD),
    "running": ("A build is running. So far: ", BUSY),
}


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
    has_outputs = any(found["outputs"][outcome] for outcome in ("ran", "restored", "spared", "failed"))
    work = _generators(found) if has_outputs else Text("nothing generated or compiled", "bold")
    headline = _compiles(found) if has_compiles else Text.assemble(work, f", {duration(found['seconds'])}")
    terminal.line(_ENDINGS.get(found["ending"], ""), headline, (f" ({ago(found['time'] + found['seconds'])})", FAINT))
    _print_details(terminal, found, found["groups"], "  ", show_all)
    if has_compiles and has_outputs:
        terminal.line("  ", _generators(found))
    if found["never_built"]:
        terminal.line(("  never built: ", BUSY), _names(found["never_built"], show_all))
    if edited := [path for path in found["outdated"] if os.path.isabs(path)]:
        terminal.line(("  edited since: ", BUSY), _names(edited, show_all))
    if others := [name for name in found["outdated"] if not os.path.isabs(name)]:
        terminal.line(("  not up to date: ", BUSY), _names(others, show_all), (" (not built since, or failed)", FAINT))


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
    skips = (("file", found["skips"] - found["piece_skips"]), ("piece", found["piece_skips"]))
    if skipped := " and ".join(count(number, noun) for noun, number in skips if number):
        saved = (f"{duration(found['saved_cpu_seconds'])} of CPU time saved", GOOD)
        parts += [", ", saved, f" by skipping {skipped}"] if found["saved_cpu_seconds"] else [f", {skipped} skipped"]
    return Text.assemble(*parts)


def _generators(found: StatusJson) -> Text:
    outputs = found["outputs"]
    styles = {"failed": BAD, "restored": GOOD, "spared": GOOD}
    others = [Text(f"{outputs[outcome]:,} {outcome}", style) for outcome, style in styles.items() if outputs[outcome]]
    return Text(", ").join([Text(f"{outputs['ran']:,} of {count(outputs['total'], 'output')} generated"), *others])


def _print_details(
    terminal: Terminal, found: StatusJson, groups: list[CauseGroupJson], indent: str, show_all: bool
) -> None:
    _print_failures(terminal, found, indent, show_all)
    shown = groups if show_all or len(groups) <= _MOST_GROUPS + 1 else groups[:_MOST_GROUPS]
    for group in shown:
        causes = group["causes"] if show_all else group["causes"][:_MOST_NAMES]
        more = len(group["causes"]) - len(causes)
        work = [count(len(group["outputs"]), "output")] if group["outputs"] else []
        if group["objects"]:
            work += [count(len(group["objects"]), "file"), f"{duration(group['cpu_seconds'])} of CPU time"]
        subject = Text(", ").join(map(_cause, causes)) + (f" and {more:,} more" if more else "")
        terminal.line(indent, subject, f": {', '.join(work)}")
        terminal.line(f"{indent}  ", (_names(group["sources"] or group["outputs"], show_all), FAINT))
    if len(groups) > len(shown):
        terminal.line(indent, (f"and {count(len(groups) - len(shown), 'more cause')} (odsbuild status --all)", FAINT))
    if longest := found["longest"]:
        name = _names([longest["source"] or longest["name"]], show_all)
        name += longest["piece"] and f" ({longest['piece']})"
        name += " (checked, then skipped)" if longest["outcome"] == "skipped" else ""
        terminal.line(indent, f"longest step: {name}, {duration(longest['seconds'])}")


def _print_failures(terminal: Terminal, found: StatusJson, indent: str, show_all: bool) -> None:
    """Steps that met the same error go together."""
    by_error: dict[str, list[str]] = {}
    for step in found["failures"]:
        error = step["error"].rstrip() if show_all else step["error"].partition("\n")[0]
        by_error.setdefault(error, []).append(step["source"] or step["name"])
    for error, names in list(by_error.items())[: None if show_all else _MOST_GROUPS]:
        terminal.line(indent, ("failed: ", BAD), _names(names, show_all))
        terminal.block(short(error), indent=len(indent) + 2)
    if not show_all and len(by_error) > _MOST_GROUPS:
        terminal.line(
            indent, (f"and {count(len(by_error) - _MOST_GROUPS, 'more error')} (odsbuild status --all)", FAINT)
        )
    if found["unfinished"]:
        terminal.line(indent, ("failed or never started: ", BAD), _names(found["unfinished"], show_all))


def _names(paths: list[str], show_all: bool) -> str:
    return ", ".join(map(short, paths)) if show_all else some(list(map(os.path.basename, paths)), _MOST_NAMES)


def _cause(cause: CauseJson) -> Text:
    if cause["kind"] == "other":
        return Text(cause["name"])
    if cause["kind"] == "file":
        return Text(short(cause["file"]), NAME)
    place = os.path.basename(cause["file"]) + (f":{cause['line']}" if cause["line"] else "")
    return Text.assemble((cause["name"], NAME), (f" ({place})", FAINT))
