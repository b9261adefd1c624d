"""`odsbuild verify` and `odsbuild doctor`."""

from __future__ import annotations

import sys
from typing import TypedDict

import click
from rich.text import Text

from odsbuild.cli.completion import complete_output
from odsbuild.cli.options import build_dir_option, jobs_option, json_option, print_json
from odsbuild.cli.terminal import BAD, BUSY, FAINT, GOOD, Terminal, count, short, some
from odsbuild.reports.health.coverage import LEVELS, CoverageJson, CoveredJson, unverifiable
from odsbuild.reports.health.doctor import examine
from odsbuild.reports.health.finding import ERROR, NOTE, OK, WARNING, FindingJson
from odsbuild.reports.health.verify import IDENTICAL, STATUSES, UNCHECKED, Verdict, VerdictJson
from odsbuild.reports.health.verify import verify as verify_outputs
from odsbuild.reports.model.lookup import find_outputs, known_outputs
from odsbuild.support.errors import BUILD_FAILED
from odsbuild.trees.opening import preview_tree

_STATUS_STYLES = {OK: GOOD, NOTE: FAINT, WARNING: BUSY, ERROR: BAD}


class VerifyJson(TypedDict):
    """What `verify --json` prints."""

    succeeded: bool
    outputs: list[VerdictJson]


@click.command(short_help="Compare the outputs with a fresh run.")
@build_dir_option
@jobs_option
@json_option
@click.argument("outputs", nargs=-1, shell_complete=complete_output)
def verify(build_dir: str, jobs: int | None, as_json: bool, outputs: tuple[str, ...]) -> None:
    """Run the generator of OUTPUTS, or of every output, with no cache, and compare with the build tree.

    It changes no output. The exit status is 1 if any differs.

    \b
    Example:
      odsbuild build && odsbuild verify
    """
    tree = preview_tree(build_dir)
    tree_outputs = tree.outputs() if unverifiable(tree) else known_outputs(tree)
    named = {
        tree_output.job.output: tree_output
        for name in outputs
        for tree_output in find_outputs(tree, tree_outputs, name)
    }
    verdicts = verify_outputs(tree, list(named.values()) or tree_outputs, all_declared=not outputs, jobs=jobs)
    succeeded = all(verdict.is_good for verdict in verdicts)
    if as_json:
        print_json(VerifyJson(succeeded=succeeded, outputs=[each.to_json() for each in verdicts]))
    else:
        _print_verdicts(Terminal(), verdicts)
    if not succeeded:
        sys.exit(BUILD_FAILED)


def _print_verdicts(terminal: Terminal, verdicts: list[Verdict]) -> None:
    for status, meaning in STATUSES.items():
        group = [verdict for verdict in verdicts if verdict.status == status]
        if status == IDENTICAL or not group:
            continue
        terminal.line((status, BUSY if group[0].is_good else BAD), f": {meaning}")
        told = set()
        for verdict in group:
            terminal.line("  ", (verdict.output, "bold"))
            if verdict.status == UNCHECKED or verdict.detail not in told:
                told.add(verdict.detail)
                terminal.block(verdict.detail, indent=4)
    identical = sum(verdict.status == IDENTICAL for verdict in verdicts)
    summary = f"{identical} of {count(len(verdicts), 'output')} identical to a fresh run of the generator"
    if unchecked := sum(verdict.is_good for verdict in verdicts) - identical:
        summary += f"; {unchecked} could not be checked"
    terminal.line((summary, GOOD if identical == len(verdicts) else "bold"))


class DoctorJson(TypedDict):
    """What `doctor --json` prints."""

    succeeded: bool
    findings: list[FindingJson]
    coverage: CoverageJson | None


@click.command(short_help="Show the tools and settings found, and what odsbuild covers.")
@build_dir_option
@json_option
def doctor(build_dir: str, as_json: bool) -> None:
    """Show the tools and settings that a build would use, and where each came from.

    For a build tree, also show its mode, and how each output and each object is covered, with the reason and the
    remedy. The exit status is 1 if something would stop a build.

    \b
    Example:
      odsbuild -C sample_project doctor
    """
    findings, covered = examine(build_dir)
    succeeded = all(finding.status != ERROR for finding in findings)
    if as_json:
        print_json(DoctorJson(succeeded=succeeded, findings=[each.to_json() for each in findings], coverage=covered))
    else:
        Terminal().table(
            [
                (finding.status, _STATUS_STYLES[finding.status]),
                (finding.name, "bold"),
                Text.assemble(
                    short(finding.value),
                    (finding.origin and f"  [{short(finding.origin)}]", FAINT),
                    finding.advice and f"\n{finding.advice}",
                ),
            ]
            for finding in findings
        )
        if covered:
            _print_coverage(Terminal(), "generators", "output", covered["generators"])
            _print_coverage(Terminal(), "compiles", "object", covered["compiles"])
            for heading, groups in (("precompiled bases", covered["bases"]), ("definitions files", covered["splits"])):
                if groups:
                    _print_coverage(Terminal(), heading, "object", groups)
    if not succeeded:
        sys.exit(BUILD_FAILED)


def _print_coverage(terminal: Terminal, heading: str, noun: str, groups: list[CoveredJson]) -> None:
    terminal.line()
    terminal.line((heading, "bold"), "" if groups else ": none has gone through odsbuild")
    for group in groups:
        reason = group["reason"]
        level = f"{count(len(group['files']), noun)} {LEVELS[group['level']]}"
        terminal.line("  ", (level, BUSY if reason else GOOD), reason and f": {reason}")
        for note in group["notes"]:
            terminal.line("    ", (short(note), FAINT))
        if reason and not group["notes"]:
            terminal.line("    ", (some([short(file) for file in group["files"]], 3), FAINT))
        if group["remedy"]:
            terminal.line(f"    remedy: {group['remedy']}")
