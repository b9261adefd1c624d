"""Whether a Bazel workspace is still as `odsbuild bazel` set it up, and whether its actions come through odsbuild."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator

from odsbuild.cache.settings import DIRECTORY_VARIABLE, cache_directory
from odsbuild.reports.health.finding import ERROR, NOTE, OK, WARNING, Finding, Severity
from odsbuild.reports.model.compile_index import read_compiles
from odsbuild.support.files import read_bytes
from odsbuild.trees.bazel import files
from odsbuild.trees.bazel.tree import BazelTree

RUN_AGAIN = "run `odsbuild bazel` again, with the options that it had"


def workspace_findings(tree: BazelTree) -> Iterator[Finding]:
    settings = files.read_settings(tree.workspace)
    fragment = os.fsdecode(read_bytes(os.path.join(tree.workspace, files.FRAGMENT)) or b"")
    if settings is None or not fragment:
        yield Finding("Bazel workspace", ERROR, f"{files.OWN_DIRECTORY} is damaged", advice=RUN_AGAIN)
        return
    if settings["workspace"] != tree.workspace:
        yield Finding("Bazel workspace", ERROR, f"it was set up in {settings['workspace']}", advice=RUN_AGAIN)
    elif not files.is_imported(tree.workspace):
        advice = f"add `{files.IMPORT_LINE}`, unless another file has that"
        yield Finding("Bazel workspace", WARNING, ".bazelrc does not import odsbuild's configs", advice=advice)
    else:
        yield Finding("Bazel workspace", OK, tree.workspace)

    compiler = settings["compiler"]
    if compiler and not os.access(compiler, os.X_OK):
        yield Finding("Bazel's compiler", ERROR, f"{compiler} is gone", advice=RUN_AGAIN)
    else:
        yield Finding("Bazel's compiler", OK, compiler or "the project's own toolchain", "odsbuild bazel")
    if not read_compiles(tree):
        remedy = "give a toolchain of the project's own --own-toolchain" if compiler else "let it call launch-cxx.sh"
        advice = f"build with --config={files.DEFAULT_CONFIG}, not remotely; if you did, {remedy}"
        yield Finding("Bazel's compiles", WARNING, "odsbuild has done nothing for any", advice=advice)
    if not tree.outputs():
        advice = "to cache them, give the gentbl rules an odsbuild_tblgen, which `odsbuild bazel --rules` writes"
        yield Finding("Bazel's generators", NOTE, "odsbuild has done nothing for any", advice=advice)

    cache = settings["cache"]
    if not os.path.isdir(cache):
        # Bazel stops if a sandbox is to have it.
        status: Severity = ERROR if shlex.quote(f"--sandbox_writable_path={cache}") in fragment else WARNING
        yield Finding("Bazel's odsbuild cache", status, f"{cache} is no directory", advice=RUN_AGAIN)
    elif cache != cache_directory():
        advice = f"reports read another; set {DIRECTORY_VARIABLE} to this one, or {RUN_AGAIN}"
        yield Finding("Bazel's odsbuild cache", WARNING, cache, "odsbuild bazel", advice)
