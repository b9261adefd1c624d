"""Options that several commands share."""

from __future__ import annotations

import json

import click

from odsbuild.trees.opening import usual_tree


def _chosen_tree(context: click.Context, _parameter: click.Parameter, given: str | None) -> str:
    shared = context.find_root().params
    # While completing, click calls no command, so -C has not taken effect.
    start = shared.get("directory") if context.resilient_parsing else None
    return given or shared.get("build_dir") or usual_tree(start or ".")


def _note_shared_cache(context: click.Context, _parameter: click.Parameter, given: str | None) -> None:
    if given and not context.resilient_parsing:
        click.echo("odsbuild: note: all build trees share this cache; `odsbuild status` tells of one", err=True)


build_dir_option = click.option(
    "-B",
    "build_dir",
    metavar="BUILD",
    callback=_chosen_tree,
    help="The build tree.  [default: build, or the tree that you are in]",
)
any_build_dir_option = click.option(
    "-B", metavar="BUILD", callback=_note_shared_cache, expose_value=False, help="Any build tree: all share the cache."
)
jobs_option = click.option(
    "-j",
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Run at most N generators at once. By default a jobserver decides, or else the number of cores.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def refuse_idle(reason: str, given: dict[str, object]) -> None:
    """An option that can have no effect is a mistake. `given` has each one's value, which is None or False if unset."""
    for name, value in given.items():
        if value is not None and value is not False:
            raise click.UsageError(f"{name} has no effect {reason}")


def refuse_idle_tree(group: click.Group, context: click.Context) -> None:
    """The same for a -B before a command that takes none after it."""
    command = group.get_command(context, context.invoked_subcommand or "")
    if command and not isinstance(command, click.Group) and all("-B" not in each.opts for each in command.params):
        reason = f"on `{context.invoked_subcommand}`, which acts on no one tree"
        refuse_idle(reason, {"-B": context.find_root().params["build_dir"]})


def print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2))
