"""Options that several commands share."""

from __future__ import annotations

import json

import click

build_dir_option = click.option(
    "-B", "build_dir", default="build", show_default=True, metavar="BUILD", help="The build tree."
)
jobs_option = click.option(
    "-j",
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Run at most N generators at once. By default a jobserver decides, or else the number of cores.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2))
