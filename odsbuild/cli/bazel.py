"""`odsbuild bazel`."""

from __future__ import annotations

import os
from pathlib import Path

import click

from odsbuild.bazel.workspace import find_compiler, find_workspace, turn_on
from odsbuild.cli.options import json_option, print_json
from odsbuild.cli.terminal import BUSY, FAINT, Terminal, short
from odsbuild.support.errors import UsageError
from odsbuild.trees.bazel.files import DEFAULT_CONFIG, FAST_CONFIG, IMPORT_LINE


@click.command(short_help="Turn odsbuild on in a Bazel workspace.")
@click.option("--compiler", metavar="CC", help="GCC or Clang.  [default: the one that Bazel would detect]")
@click.option("--own-toolchain", is_flag=True, help="The project's toolchain starts its compiler with launch-cxx.sh.")
@click.option(
    "--rules",
    metavar="DIR",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="Also write a package with the rule odsbuild_tblgen and launch-cxx.sh, to be checked in.",
)
@json_option
def bazel(compiler: str | None, own_toolchain: bool, rules: Path | None, as_json: bool) -> None:
    """Write a compiler wrapper and a .bazelrc fragment under .odsbuild/, and import that from the workspace's .bazelrc.

    The fragment defines --config=odsbuild and --config=odsbuild-fast. Run this again if the workspace, odsbuild or its
    cache moves.

    \b
    Example:
      odsbuild bazel && bazel build --config=odsbuild //...
    """
    if compiler and own_toolchain:
        raise UsageError("with --own-toolchain, the toolchain chooses the compiler", hint="leave out --compiler")
    workspace = find_workspace()
    done = turn_on(workspace, "" if own_toolchain else find_compiler(workspace, compiler), rules)
    if as_json:
        print_json(done)
        return
    line = Terminal().line
    line(f"Wrote {short(done['fragment'])}, for ", (done["compiler"] or "the project's own toolchain", "bold"))
    if done["added_import"]:
        line(f"Added to {short(str(workspace / '.bazelrc'))}: ", (IMPORT_LINE, FAINT))
    if rules:
        line(f"Wrote the package //{rules.relative_to(workspace)}")
    if not (os.path.isdir(done["cache"]) and os.access(done["cache"], os.W_OK)):
        line((f"The cache {done['cache']} cannot be written, so odsbuild will do nothing.", BUSY))
    line(f"Next: bazel build --config={DEFAULT_CONFIG} //...", (f"  (or --config={FAST_CONFIG})", FAINT))
