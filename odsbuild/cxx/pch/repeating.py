"""Repeats another tree's compile with the base that it had, so that a compiler cache hits with no preprocessing."""

from __future__ import annotations

from odsbuild.cxx.invocation import CompilerResult, run_compiler
from odsbuild.cxx.pch.stored import StoredBase, let_ccache_in
from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.store.history import StoredCompile
from odsbuild.support.disk import Disk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.slicing.sliced_header import StoredReason


def repeat(
    request: CompileRequest, disk: Disk, earlier: StoredCompile, flags: list[str]
) -> tuple[CompilerResult, StoredReason]:
    """The run, and what `explain` says of its base. `flags` give the compiler its slices."""
    base = StoredBase.load(request.cache, earlier.base)
    if base:
        let_ccache_in()  # A compile that reads the time is never stored.
    result = run_compiler(request, [*earlier.base_options, *flags])
    if base is None:
        request.cache.count("cxx.no_base.as_elsewhere")
        return result, ("no_base", "as_elsewhere", "")
    sliced = [header.path for header in earlier.headers if flags]
    result.dependencies = base.dependencies(request.command.source, result.dependencies, sliced, disk)
    request.cache.count("cxx.base.used")
    return result, ("base", base.key, str(len(base.inputs)))
