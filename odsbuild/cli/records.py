"""`odsbuild records`: the evaluated records of a .td file."""

from __future__ import annotations

import json
import os
from fnmatch import fnmatchcase
from functools import cache
from itertools import chain

import click

from odsbuild.backends.interface import Job
from odsbuild.backends.mlir import ToolNotFoundError, find_mlir
from odsbuild.cli.options import build_dir_option, json_option
from odsbuild.cli.terminal import FAINT, NAME, Terminal, count, short
from odsbuild.evaluator.definition import printable
from odsbuild.evaluator.evaluate import load_records
from odsbuild.evaluator.limits import deep_recursion
from odsbuild.evaluator.printing import field_text, json_document
from odsbuild.evaluator.records import Location, Record, Records
from odsbuild.project.file import load_project
from odsbuild.reports.model.names import aliases_of, meant_by
from odsbuild.support.errors import OdsbuildError, UsageError, did_you_mean
from odsbuild.support.resources import rules_path
from odsbuild.trees.opening import open_tree, project_file_of, usual_tree


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False))
@click.argument("names", nargs=-1)
@build_dir_option
@click.option("--class", "classes", multiple=True, metavar="CLASS", help="Only records that derive from this class.")
@click.option("--fields", is_flag=True, help="Show the fields of every record, as for those given by name.")
@click.option("-I", "include_dirs", multiple=True, metavar="DIR", help="Search this directory for includes first.")
@click.option("-D", "defines", multiple=True, metavar="MACRO", help="Define a macro.")
@json_option
def records(
    file: str,
    names: tuple[str, ...],
    build_dir: str,
    classes: tuple[str, ...],
    fields: bool,
    include_dirs: tuple[str, ...],
    defines: tuple[str, ...],
    as_json: bool,
) -> None:
    """List the evaluated records of FILE, or show those in NAMES with where each field was set.

    A name may hold * and ?, or be that in the IR or in C++. A file that the build tree reads gets the include
    directories and the macros that it has there. The JSON is that of `llvm-tblgen --dump-json`.

    \b
    Examples:
      odsbuild records include/Calc/CalcOps.td --class Op
      odsbuild records include/Calc/CalcOps.td 'Calc_Add*'
    """
    job = _job_that_reads(file, build_dir)
    of_tree = [os.path.join(job.cwd, directory) for directory in job.include_dirs] if job else []
    directories = [*include_dirs, *of_tree, *_usual_include_dirs(file, project_file_of(build_dir))]
    loaded = load_records(file, directories, [*defines, *(job.defines if job else ())])
    for message in loaded.database.messages:
        click.echo(message, err=True)
    chosen = _chosen(loaded, names, classes)
    with deep_recursion():
        if as_json:
            click.echo(json.dumps(json_document(loaded.database, [record.definition for record in chosen])))
        elif names or fields:
            _show(chosen)
        else:
            _list([record for record in chosen if classes or not record.is_anonymous])


def _job_that_reads(file: str, build_dir: str) -> Job | None:
    """One whose input it is, or else one that included it. None if there is no tree, unless -B named one."""
    try:
        outputs = open_tree(build_dir).outputs()
    except OdsbuildError:
        if build_dir != usual_tree():
            raise
        return None
    real = cache(os.path.realpath)
    own = (each.job for each in outputs if real(os.path.join(each.job.cwd, each.job.input)) == real(file))
    including = (
        each.job
        for each in outputs
        if each.state and real(file) in map(real, each.journal.snapshots[each.state["inputs"]["snapshot"]]["files"])
    )
    return next(chain(own, including), None)


def _usual_include_dirs(file: str, project_file: str) -> list[str]:
    """The include directories that a build would use: the project's, MLIR's and odsbuild's own."""
    directories: list[str] = []
    tblgen = None
    if os.path.isfile(project_file):
        project = load_project(project_file)
        targets = [target for target in project.targets if os.path.realpath(target.input) == os.path.realpath(file)]
        directories += targets[0].include_dirs if targets else project.include_dirs
        tblgen = (targets and targets[0].tblgen) or project.tblgen
    try:
        directories += find_mlir(tblgen).include_dirs
    except ToolNotFoundError:
        pass  # plain TableGen needs no MLIR, and a missing include is reported where it stands
    return [*directories, rules_path("include")]


def _chosen(loaded: Records, names: tuple[str, ...], classes: tuple[str, ...]) -> list[Record]:
    for name in classes:
        if name not in loaded.classes:
            raise UsageError(f"there is no class named '{name}'", hint=did_you_mean(name, loaded.classes))
    candidates = [record for record in loaded if all(map(record.is_a, classes))]
    chosen: dict[Record, None] = {}
    for name in names:
        matches = [record for record in candidates if record.name == name or fnmatchcase(record.name, name)]
        matches = matches or meant_by(name, [(each, alias) for each in candidates for alias in aliases_of(each)])
        if not matches:
            hint = did_you_mean(name, [record.name for record in candidates])
            hint = f"it is a class: use --class {name}" if name in loaded.classes else hint
            raise UsageError(f"no record{' of that class' if classes else ''} matches '{name}'", hint=hint)
        chosen.update(dict.fromkeys(matches))
    return list(chosen) if names else candidates


def _list(chosen: list[Record]) -> None:
    terminal = Terminal()
    for record in chosen:
        bases = ", ".join(record.direct_superclasses)
        terminal.line((record.name, NAME), f" : {bases}" if bases else "", (f"  // {_brief(record.location)}", FAINT))
    terminal.line(count(len(chosen), "record"))


def _show(chosen: list[Record]) -> None:
    terminal = Terminal()
    for record in chosen:
        bases = f" : {', '.join(record.superclasses)}" if record.superclasses else ""
        terminal.line("def ", (record.name, NAME), f"{bases} {{", (f"  // {_brief(record.location)}", FAINT))
        for field in record.fields:
            text = printable(field_text(record.definition, field))
            terminal.line(f"  {text}", (f"  // {_brief(record.location_of(field))}", FAINT))
        terminal.line("}")


def _brief(location: Location) -> str:
    return f"{short(location.path)}:{location.line}"
