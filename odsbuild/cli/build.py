"""`odsbuild configure` and `odsbuild build`."""

from __future__ import annotations

import os
import shlex
import sys
from typing import TypedDict

import click

from odsbuild.cli.options import build_dir_option, jobs_option, json_option, print_json, refuse_idle
from odsbuild.engine.journal import RAN, RESTORED, SPARED
from odsbuild.project.file import BACKENDS
from odsbuild.support.build_note import note_configure
from odsbuild.support.errors import BUILD_FAILED, UsageError
from odsbuild.support.files import is_within
from odsbuild.support.resources import rules_path
from odsbuild.trees import driver
from odsbuild.trees.cmake.files import CACHE_FILE, forget_unbatched_runs, furnish, uses_module
from odsbuild.trees.cmake.tree import CMakeTree
from odsbuild.trees.opening import configured_tree, project_file_of
from odsbuild.trees.project.configure import configure as configure_tree
from odsbuild.trees.project.configure import new_settings, unconfigure

_backend_option = click.option(
    "--backend", type=click.Choice(BACKENDS), help="Use this backend for every target, whatever the project file says."
)


class ConfigureJson(TypedDict):
    """What `configure --json` prints."""

    manifest: str
    outputs: list[str]


@click.command()
@build_dir_option
@click.option("--fragment", metavar="FILE", help="Write a fragment for your own Ninja file, not BUILD/build.ninja.")
@click.option(
    "--manifest",
    metavar="NAME",
    help="Your Ninja file as `ninja -f` names it, if that is not build.ninja. Empty if it regenerates itself.",
)
@click.option("--ninja-dir", metavar="DIR", help="Where you run the Ninja file that includes the fragment.")
@_backend_option
@json_option
def configure(
    build_dir: str,
    fragment: str | None,
    manifest: str | None,
    ninja_dir: str | None,
    backend: str | None,
    as_json: bool,
) -> None:
    """Write the Ninja file. From then on, plain `ninja` in BUILD is enough.

    \b
    Example:
      odsbuild configure --fragment build/odsbuild.ninja
    """
    if fragment is not None and not os.path.basename(fragment):
        raise click.UsageError("--fragment needs the name of a file")
    if fragment is None:
        refuse_idle("without --fragment", {"--manifest": manifest, "--ninja-dir": ninja_dir})
    elif ninja_dir and not os.path.isdir(ninja_dir):
        # Configuring makes the tree, the fragment's directory, and those above them.
        made = (build_dir, os.path.dirname(fragment))
        if not any(is_within(os.path.realpath(path), os.path.realpath(ninja_dir)) for path in made):
            raise click.BadParameter(f"{ninja_dir} is not a directory", param_hint="--ninja-dir")
    if os.path.exists(os.path.join(build_dir, CACHE_FILE)) and uses_module(build_dir):
        raise UsageError("CMake configures this tree", where=build_dir, hint="choose another directory with -B")
    project_file = project_file_of(build_dir)
    settings = new_settings(project_file, fragment=fragment, manifest=manifest, ninja_dir=ninja_dir, backend=backend)
    plan = configure_tree(build_dir, settings)
    outputs = [os.path.relpath(job.output, plan.tree) for job in plan.all_jobs()]
    if as_json:
        print_json(ConfigureJson(manifest=plan.manifest_path, outputs=outputs))
    else:
        click.echo(f"odsbuild: wrote {os.path.relpath(plan.manifest_path)} for {len(outputs)} outputs")
        click.echo(f"odsbuild: run Ninja in {os.path.relpath(plan.settings['ninja_dir'])}/")


@click.command()
@build_dir_option
@_backend_option
@jobs_option
@json_option
@click.argument("outputs", nargs=-1)
def build(build_dir: str, backend: str | None, jobs: int | None, as_json: bool, outputs: tuple[str, ...]) -> None:
    """Configure if needed, then bring OUTPUTS, or every output, up to date in BUILD/gen/.

    In a CMake build tree, this runs the generators alone.

    \b
    Example:
      odsbuild -C sample_project build
    """
    tree = configured_tree(build_dir, backend)
    result = driver.build(tree, list(outputs), jobs=jobs, output=sys.stderr if as_json else None)
    if as_json:
        print_json(result.to_json())
    elif any(result.outcomes.values()):
        ran, restored, spared = (len(result.outcomes[outcome]) for outcome in (RAN, RESTORED, SPARED))
        click.echo(
            f"odsbuild: {ran} generated, {restored} restored from the cache, {spared} spared; "
            f"{len(result.changed)} changed on disk ({result.seconds:.2f} s)"
        )
    if isinstance(tree, CMakeTree) and result.succeeded and not outputs:
        command = shlex.join(["cmake", "--build", build_dir])
        click.echo(f"odsbuild: this ran only the generators, and built no C++. `{command}` does both", err=as_json)
    if not result.succeeded:
        sys.exit(BUILD_FAILED)


@click.command("cmake-file")
@click.option("--fast", is_flag=True, help="The module that also precompiles a base and splits definitions files.")
@click.option("--prepare", "tree", metavar="BUILD", hidden=True, help="For the module: write the launchers into BUILD.")
@click.option("--finish", "finished", metavar="BUILD", hidden=True, help="For the module: the rules are now listed.")
def cmake_file(fast: bool, tree: str | None, finished: str | None) -> None:
    """Print the path of the CMake module.

    \b
    Example:
      cmake -GNinja -DCMAKE_PROJECT_INCLUDE="$(odsbuild cmake-file)" -B build
    """
    if tree:
        unconfigure(tree)
        furnish(tree)
        note_configure(tree)
    if finished:
        forget_unbatched_runs(finished)
    click.echo(rules_path("odsbuild-fast.cmake" if fast else "odsbuild.cmake"))
