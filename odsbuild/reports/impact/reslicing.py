"""The compiles that going from one version of the sources to another causes, by the launcher's own comparison."""

from __future__ import annotations

import os

from odsbuild.cache.store import Cache
from odsbuild.cxx.slicing.forecast import uses_change
from odsbuild.cxx.slicing.sections import parsed_header
from odsbuild.engine.entries import OUTPUT_ENTRY
from odsbuild.engine.task import Task
from odsbuild.keys.builder import UnitKeys
from odsbuild.reports.model.compile_index import Compile, CompileIndex, chosen


def compiles_between(earlier: UnitKeys, task: Task, index: CompileIndex, cache: Cache) -> int | None:
    """Those that use a change to the task's output. None if the earlier output is not cached."""
    path = os.path.realpath(task.job.output)
    readers = index.readers.get(path)
    if readers is None:
        return 0
    old = _cached(earlier, task, cache)
    new = None if old is None else _cached(task.keys, task, cache) or task.backend.generate(task.job).content
    if old is None or new is None:
        return None
    if old == new:
        return 0
    versions = parsed_header(cache, old), parsed_header(cache, new)

    def differs(compile: Compile) -> bool:
        stored = compile.stored(cache)
        return stored is None or uses_change(cache, stored.unit, compile.directory, path, *versions)

    sliced = chosen(enumerate(index.compiles), readers.all & ~readers.whole)
    return readers.whole | index.as_bits(number for number, compile in sliced if differs(compile))


def _cached(keys: UnitKeys, task: Task, cache: Cache) -> bytes | None:
    for key in (keys.text(task.header, task.reads), keys.exact(task.header), keys.records(task.header, task.reads)):
        if key and not keys.unit.error and (entry := cache.get(OUTPUT_ENTRY, key)):
            return cache.get_blob(entry["content"])
    return None
