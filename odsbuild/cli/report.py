"""`odsbuild report`."""

from __future__ import annotations

import os

import click

from odsbuild.cli.options import build_dir_option, print_json, refuse_idle
from odsbuild.reports.model.survey import TreeSurvey
from odsbuild.reports.page.contents import page_contents
from odsbuild.reports.page.rendering import render
from odsbuild.support.errors import UsageError
from odsbuild.support.files import write_atomically
from odsbuild.trees.opening import open_tree

_DEFAULT_NAME = "odsbuild-report.html"


@click.command(short_help="Write an HTML page of the last build and the hotspots.")
@build_dir_option
@click.option(
    "-o", "path", metavar="FILE", help=f"Where to write it, or - to print it. [default: BUILD/{_DEFAULT_NAME}]"
)
@click.option("--json", "as_json", is_flag=True, help="Print the page's data as JSON, and write no page.")
def report(build_dir: str, path: str | None, as_json: bool) -> None:
    """Write one self-contained HTML page: the last build as a timeline, the hotspots, the coverage, and a search.

    \b
    Example:
      odsbuild report && xdg-open build/odsbuild-report.html
    """
    if as_json:
        refuse_idle("with --json, which writes no page", {"-o": path})
    tree = open_tree(build_dir)
    path = os.path.normpath(os.path.join(build_dir, _DEFAULT_NAME)) if path is None else path
    if path != "-" and not (os.path.basename(path) and (os.path.isfile(path) or not os.path.exists(path))):
        raise UsageError(f"'{path}' is not a regular file", hint="name a file with -o, or give - to print the page")
    contents = page_contents(TreeSurvey(tree))
    if as_json:
        print_json(contents)
    elif path == "-":
        click.echo(render(contents), nl=False)
    else:
        write_atomically(os.path.realpath(path), render(contents))
        click.echo(f"odsbuild: wrote {click.format_filename(path)}")
