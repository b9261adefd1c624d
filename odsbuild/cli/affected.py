"""`odsbuild affected`."""

from __future__ import annotations

import os
from collections import Counter

import click

from odsbuild.cache.store import Cache
from odsbuild.cli.completion import complete_subject
from odsbuild.cli.options import build_dir_option, json_option, print_json
from odsbuild.cli.terminal import BAD, BUSY, FAINT, GOOD, NAME, Span, Terminal, count, duration, short, some
from odsbuild.engine.view import View
from odsbuild.reports.impact.affected import affected_by, affected_since
from odsbuild.reports.impact.answer import Affected
from odsbuild.reports.model.compile_index import read_compiles
from odsbuild.reports.model.lookup import Sources
from odsbuild.support.process import core_count
from odsbuild.trees.opening import preview_tree

_CHANGE_STYLES = {"added": GOOD, "removed": BAD}
_MOST_NAMES = 3
_MOST_ROWS = 8


@click.command(short_help="List the outputs and the compiles that an edit can reach.")
@build_dir_option
@click.option("--since", "ref", metavar="GIT_REF", help="Compare the files as they are now with this commit.")
@click.option("-j", "--jobs", type=click.IntRange(min=1), metavar="N", help="With --since, look at N files at once.")
@json_option
@click.argument("subject", metavar="[FILE|RECORD|DECLARATION]", required=False, shell_complete=complete_subject)
def affected(build_dir: str, ref: str | None, jobs: int | None, as_json: bool, subject: str | None) -> None:
    """List the outputs and the compiles that an edit can reach, or that the edits since a commit do.

    FILE is a .td file, a header or a source file. DECLARATION is a name in a hand-written header.

    \b
    Example:
      odsbuild affected Calc_Operator
      odsbuild affected Traits.h
      odsbuild affected --since origin/main
    """
    if (subject is None) == (ref is None):
        raise click.UsageError("give one of FILE, RECORD, DECLARATION or --since GIT_REF")
    tree = preview_tree(build_dir)
    # A tree may compile through the launcher and generate nothing.
    sources = Sources(tree, View(Cache()), tree.outputs() or ([] if read_compiles(tree) else None))
    found = affected_by(sources, subject or "") if ref is None else affected_since(sources, ref, jobs or core_count())
    if as_json:
        print_json(found.to_json())
        return
    for error in found.errors:
        click.echo(error, err=True)
    terminal = Terminal()
    _print_outputs(terminal, found)
    _print_compiles(terminal, found)
    _print_header(terminal, found)


def _print_outputs(terminal: Terminal, found: Affected) -> None:
    reach = f"{len(found.outputs) or 'none'} of {count(found.total_outputs, 'output')}"
    if seconds := sum(output.seconds or 0 for output in found.outputs):
        reach += f" ({duration(seconds)} of generator time)"
    if found.kind == "commit":
        files = f" and {count(len(found.files), 'C++ file')}" if found.files else ""
        terminal.line(f"{count(len(found.records), 'record')}{files} changed since ", (found.subject, "bold"))
        rows: list[list[Span]] = [
            [
                (f"  {change.change}", _CHANGE_STYLES.get(change.change, BUSY)),
                (change.name, NAME),
                (f"{short(change.file)}:{change.line}", FAINT),
            ]
            for change in found.records
        ]
        for path in found.files:
            rows.append([("  changed", BUSY), short(path), ""])
        terminal.table(rows)
        terminal.line(f"The edits reach {reach}")
    else:
        places = ", ".join(f"{short(place.file)}:{place.line}" for place in found.definitions)
        subject = ", ".join(map(short, found.files)) or found.subject
        is_cxx = not found.outputs and (found.kind == "declaration" or found.objects or found.includes)
        verdict = " runs no generator" if is_cxx else f" can reach {reach}"
        terminal.line("An edit to ", (subject, "bold"), (f" ({places})" if places else "", FAINT), verdict)
    reasons = {output.reason for output in found.outputs}
    is_obvious = found.kind == "file" and len(reasons) == 1
    terminal.table(
        [
            f"  {output.output}",
            "" if is_obvious else ("".join(f"<- {link} " for link in output.chain).strip() or output.reason, FAINT),
        ]
        for output in found.outputs
    )
    if is_obvious:
        terminal.line(
            (f"For each, {reasons.pop()}. Name a record to see what an edit to that alone would cost.", FAINT)
        )
    if found.spared:
        others = count(len(found.spared), "other output")
        terminal.line((f"{others} will be spared, unless the edit makes a record of the kind that they list.", FAINT))
    if found.unknown_outputs:
        unknown = f"{count(len(found.unknown_outputs), 'output')} may be reached too"
        terminal.line((f"{unknown}: the launcher has not made them yet. `odsbuild build` does.", BUSY))


def _print_compiles(terminal: Terminal, found: Affected) -> None:
    if found.objects:
        cost = f" ({duration(found.cpu_seconds)} of CPU time)" if found.cpu_seconds else ""
        terminal.line(f"It can recompile {count(len(found.objects), 'object')}{cost}")
        times = Counter(found.cxx_files.values())
        terminal.table(
            [
                f"  {short(source)}" + (f" ({some(found.pieces[name], 1)})" if name in found.pieces else ""),
                (found.reasons.get(name, name if times[source] > 1 else "").replace(f"{os.getcwd()}/", ""), FAINT),
            ]
            for name, source in found.cxx_files.items()
        )
    elif not found.outputs and found.kind != "commit":
        terminal.line("No file that has been compiled here uses it")
    if found.kind == "commit":
        _print_forecast(terminal, found)
    if found.unlikely_files:
        others = count(len(found.unlikely_files), "other object")
        unusual = "changes a namespace or a C++ type"
        if found.includes:
            others += f" ({some(sorted(map(os.path.basename, found.unlikely_files.values())), _MOST_NAMES)})"
            unusual = "changes its #include lines, or adds something that they use"
        terminal.line((f"{others} can be skipped, unless the edit {unusual}.", FAINT))
    if found.kind != "commit" and (found.unlikely_files or (found.objects and (found.outputs or found.declarations))):
        terminal.line(("More can compile if they hold a header's lines, as with -g or an assertion.", FAINT))


def _print_forecast(terminal: Terminal, found: Affected) -> None:
    if found.new_sources:
        names = some(list(map(short, found.new_sources)), _MOST_NAMES)
        terminal.line(f"{count(len(found.new_sources), 'new file')} will compile too, if the build takes {names}")
    if found.skipped_objects:
        terminal.line((f"{count(len(found.skipped_objects), 'object')} will be skipped", GOOD))
    if found.objects or found.skipped_objects or found.new_sources:
        terminal.line("The build takes about ", (duration(found.build_cpu_seconds), "bold"), " of CPU time")
    if found.build_files:
        names = some(list(map(short, found.build_files)), _MOST_NAMES)
        terminal.line((f"{names} changed too. A file whose command changes is compiled.", BUSY))


def _print_header(terminal: Terminal, found: Affected) -> None:
    if found.includes:
        terminal.line("It is included by")
        _print_first(
            terminal,
            [[f"  {short(each['file'])}:{each['line']}", count(each["objects"], "file")] for each in found.includes],
        )
    if len(found.declarations) > (found.kind == "declaration"):
        terminal.line("An edit to one declaration compiles")
        _print_first(
            terminal,
            [
                [(f"  {each['name']}", NAME), count(each["objects"], "file"), duration(each["cpu_seconds"])]
                for each in found.declarations
            ],
        )


def _print_first(terminal: Terminal, rows: list[list[Span]]) -> None:
    terminal.table(rows[:_MOST_ROWS], right=(1, 2))
    if rows[_MOST_ROWS:]:
        terminal.line((f"  and {len(rows) - _MOST_ROWS:,} more (--json)", FAINT))
