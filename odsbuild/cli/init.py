"""`odsbuild init`."""

from __future__ import annotations

import os

import click

from odsbuild.cache.store import Cache
from odsbuild.cli.options import json_option, print_json
from odsbuild.cli.terminal import FAINT, Terminal, count, short, some
from odsbuild.engine.view import View
from odsbuild.project.file import PROJECT_FILE
from odsbuild.project.init.proposal import ProposalJson, propose
from odsbuild.project.init.writing import project_text
from odsbuild.support.errors import OdsbuildError, UsageError
from odsbuild.support.files import write_atomically

_MOST_NAMES = 12


class InitJson(ProposalJson):
    """What `init --json` prints."""

    text: str
    written: bool


@click.command(short_help="Write an odsbuild.toml for a tree of .td files.")
@click.option(
    "-I",
    "include_dirs",
    multiple=True,
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False),
    help="An include directory that the scan cannot find, such as another project's.",
)
@click.option("--force", is_flag=True, help=f"Replace an existing {PROJECT_FILE}.")
@click.option("--dry-run", is_flag=True, help="Print the project file, and do not write it.")
@json_option
def init(include_dirs: tuple[str, ...], force: bool, dry_run: bool, as_json: bool) -> None:
    """Scan this directory for .td files, and write an odsbuild.toml for them.

    Generators are chosen by the records that each file defines, and each is tried with the real tool. Outputs get the
    names by which the C++ includes them.

    \b
    Example:
      odsbuild init && odsbuild build
    """
    if os.path.lexists(PROJECT_FILE) and not (force or dry_run):
        raise UsageError(f"{PROJECT_FILE} already exists", hint="--dry-run prints a new one, and --force replaces it")
    with Cache() as cache:
        proposal = propose(os.getcwd(), list(map(os.path.abspath, include_dirs)), View(cache))
    if not as_json:
        for refusal in proposal.refusals:
            what = f"{refusal.generator} for " if refusal.generator else ""
            error = refusal.error.replace(os.path.join(proposal.root, ""), "")
            click.echo(f"odsbuild: left out {what}{short(refusal.input)}\n  {error}", err=True)
        if proposal.targets and (missing := proposal.not_generated):
            made = f"{len(proposal.included) - len(missing)} of the {count(len(proposal.included), 'name')}"
            click.echo(f"odsbuild: the outputs have {made} that the C++ includes, and lack", err=True)
            click.echo(f"  {some(missing, _MOST_NAMES)}", err=True)
    if not proposal.targets:
        details = "\n".join(refusal.error for refusal in proposal.refusals) if as_json else ""
        hint = "a file must define a dialect, op, type, attribute, enum, interface, pass or pattern; -I adds includes"
        raise OdsbuildError("no .td file here gives a generator anything to do", details=details, hint=hint)
    text = project_text(proposal)
    if not dry_run:
        write_atomically(os.path.realpath(PROJECT_FILE), text.encode())
    if as_json:
        print_json(InitJson(**proposal.to_json(), text=text, written=not dry_run))
    elif dry_run:
        click.echo(text, nl=False)
    else:
        terminal = Terminal()
        terminal.table(
            [short(target.input), (", ".join(dict.fromkeys(output.family for output in target.outputs)), FAINT)]
            for target in proposal.targets
        )
        outputs = count(sum(len(target.outputs) for target in proposal.targets), "output")
        terminal.line(
            f"Wrote {PROJECT_FILE}: {outputs} from {count(len(proposal.targets), 'input')}. Next: odsbuild build"
        )
