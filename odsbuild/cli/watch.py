"""`odsbuild watch`."""

from __future__ import annotations

import json
import os
import sys
import time
from contextlib import closing
from tempfile import TemporaryDirectory
from typing import Literal, TypedDict

import click

from odsbuild.cache.store import Cache
from odsbuild.cli.options import build_dir_option, jobs_option
from odsbuild.cli.status import print_compiles
from odsbuild.cli.terminal import BAD, BUSY, FAINT, GOOD, Terminal, changed_records, count, duration, short, some
from odsbuild.engine.journal import RAN, RESTORED, SPARED
from odsbuild.engine.view import View
from odsbuild.reports.history.explain import Explainer
from odsbuild.reports.history.status import StatusJson, status_of
from odsbuild.reports.history.timeline import last_build
from odsbuild.reports.model.changes import RecordChange, RecordChangeJson
from odsbuild.reports.model.inputs import CompileInputs, cxx_files_under
from odsbuild.reports.model.survey import TreeSurvey
from odsbuild.support.errors import OdsbuildError, printable_error
from odsbuild.trees.opening import configured_tree
from odsbuild.trees.tree import BuildTree
from odsbuild.watch.children import Children, Stopped
from odsbuild.watch.monitor import Monitor
from odsbuild.watch.watcher import Rebuild, Watcher

_MOST_NAMES = 4
_MOST_PRINTED_LINES = 40
_KILLED_BY_SIGNAL = 128


@click.command(short_help="Build again whenever a source changes.")
@build_dir_option
@click.option("--then", "command", metavar="CMD", help="A shell command to run after each successful build.")
@click.option("--poll", is_flag=True, help="Look at the files four times a second: for network and container mounts.")
@jobs_option
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each event.")
def watch(build_dir: str, command: str | None, poll: bool, jobs: int | None, as_json: bool) -> None:
    """Build, then build again whenever a source or the project file changes. Ctrl-C ends it.

    With --then, a save of a C++ source or header of the build runs the command too.

    \b
    Example:
      odsbuild watch --then "ninja -C build"
    """
    printer = _JsonPrinter() if as_json else _TextPrinter()
    try:
        with (
            TemporaryDirectory(prefix="odsbuild-") as inbox,
            Children() as children,
            closing(Monitor(poll=poll, warn=_warn)) as monitor,
        ):
            tree = configured_tree(build_dir)
            watcher = Watcher(tree, children, monitor, jobs, inbox)
            for number, rebuild in enumerate(watcher.rebuilds()):
                records = Explainer(tree, View(Cache())).records_changed(rebuild.outputs, rebuild.started)
                printer.rebuild(rebuild, records)
                if command and rebuild.result.succeeded:
                    started = time.monotonic()
                    shell = children.start(["sh", "-c", command], output=sys.stderr.fileno() if as_json else None)
                    status = children.finish(shell)
                    seconds = time.monotonic() - started
                    watcher.guard_outputs()  # A command that removes one must not set itself off for ever.
                    build, compiled = _after_command(tree, rebuild.started, has_failed=status != 0)
                    if compiled is not None:
                        watcher.follow_compiled(compiled, rebuild.started)
                    printer.then(command, status, seconds, build)
                if number == 0:
                    printer.watching(watcher.file_count, is_polling=monitor.is_polling)
    except Stopped as stopped:
        sys.exit(_KILLED_BY_SIGNAL + stopped.signal_number)


def _after_command(
    tree: BuildTree, started: float, *, has_failed: bool
) -> tuple[StatusJson | None, frozenset[str] | None]:
    """What the rebuild and the command did, if a compile went through odsbuild, and the C++ files of the build."""
    try:
        survey = TreeSurvey(tree)
        timeline = last_build(tree, survey.outputs, survey.index.files, since=started)
        build = status_of(survey, timeline) if timeline and any(step.compile for step in timeline.steps) else None
        generated = {os.path.realpath(output.job.output) for output in survey.outputs}
        files = CompileInputs(tree, survey.index, survey.cache).hand_written(generated)
        # A compile that fails leaves no list of what it read, so the cure may be in any file.
        if has_failed:
            files.update(path for path in cxx_files_under(tree.source_directory()) if path not in generated)
        return build, frozenset(files)
    except (OdsbuildError, OSError) as error:  # The command may have done anything to the tree.
        _warn(f"cannot tell what the command built: {printable_error(error).message}")
        return None, None


def _warn(message: str) -> None:
    click.echo(f"odsbuild: warning: {message}", err=True)


class BuildEvent(TypedDict):
    """The line of `watch --json` after each build."""

    event: Literal["build"]
    files: list[str]
    records: list[RecordChangeJson]
    printed: str
    succeeded: bool
    seconds: float
    outcomes: dict[str, list[str]]
    changed: list[str]


class ThenEvent(TypedDict):
    """The line after the command of `--then`."""

    event: Literal["then"]
    command: str
    status: int
    seconds: float
    build: StatusJson | None


class WatchingEvent(TypedDict):
    """The line that says that the first build is over."""

    event: Literal["watching"]
    files: int
    polling: bool


class _JsonPrinter:
    """Prints each event as a line of JSON."""

    def rebuild(self, rebuild: Rebuild, records: list[RecordChange]) -> None:
        changes, result = [change.to_json() for change in records], rebuild.result.to_json()
        event = BuildEvent(event="build", files=rebuild.files, records=changes, printed=rebuild.printed, **result)
        click.echo(json.dumps(event))

    def then(self, command: str, status: int, seconds: float, build: StatusJson | None) -> None:
        click.echo(json.dumps(ThenEvent(event="then", command=command, status=status, seconds=seconds, build=build)))

    def watching(self, files: int, *, is_polling: bool) -> None:
        click.echo(json.dumps(WatchingEvent(event="watching", files=files, polling=is_polling)))


class _TextPrinter:
    """Prints each event for a person."""

    def __init__(self) -> None:
        self._terminal = Terminal()

    def rebuild(self, rebuild: Rebuild, records: list[RecordChange]) -> None:
        line, result = self._terminal.line, rebuild.result
        verdict = ("built", GOOD) if result.succeeded else ("failed", BAD)
        if result.succeeded and not any(result.outcomes.values()):
            verdict = ("up to date", GOOD)
        files = some(list(map(short, rebuild.files)), _MOST_NAMES // 2)
        when, took = time.strftime("%H:%M:%S "), f" in {duration(result.seconds)}"
        line((when, FAINT), verdict, took, (files and ": ", ""), (files, "bold"))
        if records:
            line("  records      ", changed_records(records, _MOST_NAMES // 2))
        for title, outcome in (("regenerated", RAN), ("restored", RESTORED)):
            if outputs := result.outcomes[outcome]:
                same = len(set(outputs) - set(result.changed))
                names = some(sorted(map(os.path.basename, outputs)), _MOST_NAMES)
                line(f"  {title:13}", (names, BUSY), (f" ({same} came out the same)" if same else "", FAINT))
        if spared := len(result.outcomes[SPARED]):
            why = "" if records or result.outcomes[RAN] or result.outcomes[RESTORED] else " (no record changed)"
            line("  spared       ", (count(spared, "output"), GOOD), (why, FAINT))
        printed = rebuild.printed.splitlines()
        self._terminal.block("\n".join(printed[:_MOST_PRINTED_LINES]), indent=0)
        if len(printed) > _MOST_PRINTED_LINES:
            line((f"and {count(len(printed) - _MOST_PRINTED_LINES, 'more line')}: `odsbuild build` prints all", FAINT))

    def then(self, command: str, status: int, seconds: float, build: StatusJson | None) -> None:
        verdict = (f"failed with status {status}", BAD) if status else ("succeeded", GOOD)
        self._terminal.line(f"  then         {command} ", verdict, f" in {duration(seconds)}")
        if build:
            print_compiles(self._terminal, build, indent="  ")

    def watching(self, files: int, *, is_polling: bool) -> None:
        self._terminal.line((f"{'Polling' if is_polling else 'Watching'} {count(files, 'file')}. Ctrl-C stops.", FAINT))
