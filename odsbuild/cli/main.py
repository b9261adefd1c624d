"""The `odsbuild` command: global options, and the table of commands."""

from __future__ import annotations

import os
import sys
from importlib import import_module

import click

from odsbuild import __version__
from odsbuild.boot import INTERRUPTED
from odsbuild.cache.settings import DIRECTORY_VARIABLE, MODE_VARIABLE, cache_directory
from odsbuild.support.errors import OdsbuildError, printable_error
from odsbuild.support.startup import restore_environment

# Command name: "module:attribute" under odsbuild.cli. A module is imported only when its command is used.
COMMANDS = {
    "build": "build:build",
    "configure": "build:configure",
    "watch": "watch:watch",
    "status": "status:status",
    "hotspots": "hotspots:hotspots",
    "report": "report:report",
    "explain": "explain:explain",
    "affected": "affected:affected",
    "graph": "graph:graph",
    "cache": "cache:cache",
    "verify": "checks:verify",
    "doctor": "checks:doctor",
    "init": "init:init",
    "records": "records:records",
    "cmake-file": "build:cmake_file",
    "bazel": "bazel:bazel",
}


class _LazyCommands(click.Group):
    """The commands, each imported only when it is used."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _, attribute = COMMANDS[cmd_name].partition(":")
        command: click.Command = getattr(import_module(f"odsbuild.cli.{module}"), attribute)
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:  # click would give it the status of a failed build.
            sys.exit(INTERRUPTED)


@click.group(cls=_LazyCommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("-C", "directory", type=click.Path(exists=True, file_okay=False), help="Change to this directory first.")
@click.option("-B", "build_dir", metavar="BUILD", help="The build tree, as after the command.")
@click.option("--no-cache", "cache_mode", flag_value="off", help="Neither read nor write the cache.")
@click.option("--read-only-cache", "cache_mode", flag_value="read-only", help="Read the cache, but never write it.")
@click.version_option(__version__)
def odsbuild(directory: str | None, build_dir: str | None, cache_mode: str | None) -> None:
    """Incremental builds for MLIR's ODS: regenerate only what depends on the records that changed.

    \b
    Example:
      odsbuild -C sample_project build
    """
    if build_dir is not None:
        from odsbuild.cli.options import refuse_idle_tree

        refuse_idle_tree(odsbuild, click.get_current_context())
    # Steps run in the build tree, where a relative path would mean another place.
    if os.environ.get(DIRECTORY_VARIABLE):
        os.environ[DIRECTORY_VARIABLE] = cache_directory()
    if directory:
        os.chdir(directory)
    if cache_mode:
        os.environ[MODE_VARIABLE] = cache_mode


def main() -> None:
    restore_environment()
    try:
        odsbuild(prog_name="odsbuild")
    except (OdsbuildError, OSError) as error:
        failure = printable_error(error)
        click.echo(str(failure), err=True)
        sys.exit(failure.exit_status)
