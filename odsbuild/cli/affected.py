"""`odsbuild affected`."""

from __future__ import annotations

import click

from odsbuild.cache.store import Cache
from odsbuild.cli.completion import complete_subject
from odsbuild.cli.options import build_dir_option, json_option, print_json
from odsbuild.cli.terminal import BAD, BUSY, FAINT, GOOD, NAME, Terminal, count, duration, short
from odsbuild.engine.view import View
from odsbuild.reports.impact.affected import Affected, affected_by, affected_since
from odsbuild.reports.model.lookup import Sources
from odsbuild.trees.opening import preview_tree

_CHANGE_STYLES = {"added": GOOD, "removed": BAD}


@click.command(short_help="List the outputs that an edit can reach.")
@build_dir_option
@click.option("--since", "ref", metavar="GIT_REF", help="Compare the files as they are now with this commit.")
@json_option
@click.argument("subject", metavar="[FILE|RECORD]", required=False, shell_complete=complete_subject)
def affected(build_dir: str, ref: str | None, as_json: bool, subject: str | None) -> None:
    """List the outputs that an edit to FILE or RECORD can reach, or that the edits since a commit do.

    \b
    Example:
      odsbuild affected Calc_Operator
      odsbuild affected --since origin/main
    """
    if (subject is None) == (ref is None):
        raise click.UsageError("give one of FILE, RECORD or --since GIT_REF")
    sources = Sources(preview_tree(build_dir), View(Cache()))
    found = affected_since(sources, ref) if ref is not None else affected_by(sources, subject or "")
    if as_json:
        print_json(found.to_json())
        return
    for error in found.errors:
        click.echo(error, err=True)
    _print(Terminal(), found)


def _print(terminal: Terminal, found: Affected) -> None:
    reach = f"{len(found.outputs) or 'none'} of {count(found.total_outputs, 'output')}"
    if seconds := sum(output.seconds or 0 for output in found.outputs):
        reach += f" ({duration(seconds)} of generator time)"
    if found.kind == "commit":
        terminal.line(f"{count(len(found.records), 'record')} changed since ", (found.subject, "bold"))
        terminal.table(
            [
                (f"  {change.change}", _CHANGE_STYLES.get(change.change, BUSY)),
                (change.name, NAME),
                (f"{short(change.file)}:{change.line}", FAINT),
            ]
            for change in found.records
        )
        terminal.line(f"The edits reach {reach}")
    else:
        places = ", ".join(f"{short(place.file)}:{place.line}" for place in found.definitions)
        subject = ", ".join(map(short, found.files)) or found.subject
        terminal.line(
            "An edit to ", (subject, "bold"), (f" ({places})" if places else "", FAINT), f" can reach {reach}"
        )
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
    if found.objects:
        cost = f" ({duration(found.cpu_seconds)} of CPU time)" if found.cpu_seconds else ""
        terminal.line(f"It can recompile {count(len(found.objects), 'object')}{cost}")
        terminal.table([f"  {short(source)}", (name, FAINT)] for name, source in found.cxx_files.items())
    if found.unlikely_objects:
        others = count(len(found.unlikely_objects), "other object")
        terminal.line((f"{others} can be skipped, unless the edit changes a namespace or a C++ type.", FAINT))
    if found.objects or found.unlikely_objects:
        terminal.line(("More can compile if they hold a header's lines, as with -g or an assertion.", FAINT))
