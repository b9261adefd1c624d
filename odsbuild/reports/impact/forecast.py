"""What the edits since a commit compile. The launcher's own look-up decides, in a rehearsal that writes nothing."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from statistics import median

from odsbuild.cache.store import Cache
from odsbuild.cxx.forecast.rehearsal import ObjectVerdict, rehearse
from odsbuild.engine.entries import OUTPUT_ENTRY
from odsbuild.engine.task import Task
from odsbuild.keys.builder import UnitKeys
from odsbuild.reports.impact.overheads import seconds_of_a_miss, seconds_of_links
from odsbuild.reports.model.commit import Commit
from odsbuild.reports.model.compile_index import Compile, CompileIndex
from odsbuild.reports.model.compiles import CompileReason
from odsbuild.reports.model.inputs import CXX_SUFFIXES, SOURCE_SUFFIXES, CompileInputs
from odsbuild.support.files import is_within, read_bytes
from odsbuild.trees.tree import BuildTree

_BUILD_FILES = ("CMakeLists.txt", ".cmake", ".ninja", "Makefile")


@dataclass
class Forecast:
    """The work on C++ that some edits call for. A time is CPU time."""

    files: list[str] = field(default_factory=list)  # the edited sources and headers that some compile reads
    compiles: int = 0  # a set of the index's
    reasons: dict[str, str] = field(default_factory=dict)  # by object, the first reason to compile it
    skipped: list[str] = field(default_factory=list)  # the other objects that the launcher is asked for
    new_sources: list[str] = field(default_factory=list)
    other_seconds: float = 0.0  # of the launcher, the new sources and the links
    build_files: list[str] = field(default_factory=list)  # the edited ones, whose effect on commands is not known


def versions_of(earlier: UnitKeys, task: Task, cache: Cache) -> tuple[bytes, bytes] | None:
    """The task's output at the commit and now. None if the first is not cached, or the second cannot be made."""
    old = _cached(earlier, task, cache)
    new = None if old is None else _cached(task.keys, task, cache) or task.backend.generate(task.job).content
    return None if old is None or new is None else (old, new)


def forecast(
    tree: BuildTree,
    index: CompileIndex,
    inputs: CompileInputs,
    commit: Commit,
    generated: Mapping[str, tuple[bytes, bytes]],
    jobs: int,
) -> Forecast:
    """`generated` has, by real path, both versions of the outputs that the edits reach."""
    edited = _edited_files(inputs, commit, generated)
    found = Forecast(files=[path for path in sorted(edited) if path in inputs.readers])
    changed = [*found.files, *(path for path, (old, new) in generated.items() if old != new)]
    asked = reduce(or_, (inputs.readers.get(path, 0) for path in changed), 0)
    if any(not path.endswith(SOURCE_SUFFIXES) for path in (*edited, *changed)):
        asked |= inputs.unknown
    before, after = (
        {path: both[at] for path, both in generated.items() if both[at] != read_bytes(path)} for at in (0, 1)
    )
    names = set(index.objects(asked))
    files = [each for each in index.files if each.object in names]
    verdicts = rehearse(tree.path, [each.state for each in files], edited | before, after, jobs)
    _add_verdicts(found, index, dict(zip((each.object for each in files), verdicts, strict=True)))
    added = (path for path, content in edited.items() if content is None and path not in inputs.readers)
    guesses = ((path, _guess(index, path)) for path in added if path.endswith(SOURCE_SUFFIXES))
    new = {path: seconds for path, seconds in guesses if seconds is not None}
    found.new_sources = list(new)
    miss = seconds_of_a_miss(index, any(not path.endswith(SOURCE_SUFFIXES) for path in changed))
    found.other_seconds += sum(new.values()) + miss * (found.compiles.bit_count() + len(new))
    found.other_seconds += seconds_of_links(tree, index, list(found.reasons), inputs.readers)
    found.build_files = [path for path in commit.changed() if path.endswith(_BUILD_FILES) and index.files]
    return found


def _cached(keys: UnitKeys, task: Task, cache: Cache) -> bytes | None:
    for key in (keys.text(task.header, task.reads), keys.exact(task.header), keys.records(task.header, task.reads)):
        if key and not keys.unit.error and (entry := cache.get(OUTPUT_ENTRY, key)):
            return cache.get_blob(entry["content"])
    return None


def _edited_files(inputs: CompileInputs, commit: Commit, generated: Mapping[str, object]) -> dict[str, bytes | None]:
    """By real path, what each source or header that differs now held at the commit."""
    paths = [path for path in commit.changed() if path.endswith(CXX_SUFFIXES)]
    paths += filter(commit.differs, inputs.by_spelling)
    then = {os.path.realpath(path): commit.disk.read(path) for path in paths}
    return {path: old for path, old in then.items() if path not in generated and old != read_bytes(path)}


def _add_verdicts(found: Forecast, index: CompileIndex, verdicts: dict[str, ObjectVerdict]) -> None:
    def is_compiled(each: Compile) -> bool:
        """A piece that is new has no time of its own yet, and most often all pieces change with it."""
        compiled = verdicts[each.object].compiled.keys() if each.object in verdicts else set()
        return each.piece in compiled or not compiled <= pieces[each.object]

    pieces = {each.object: {piece.piece for piece in each.pieces or [each]} for each in index.files}
    found.compiles = index.as_bits(number for number, each in enumerate(index.compiles) if is_compiled(each))
    for name, verdict in verdicts.items():
        found.other_seconds += verdict.cpu_seconds
        if verdict.compiled:
            found.reasons[name] = str(CompileReason(*next(iter(verdict.compiled.values()))[0]))
        else:
            found.skipped.append(name)


def _guess(index: CompileIndex, source: str) -> float | None:
    """What a new source file may cost. None unless the tree compiles most of those beside it, and so is likely to."""
    costs = {os.path.realpath(each.source): each.cpu_seconds for each in index.compiles}
    for directory in (os.path.dirname(source), os.path.dirname(os.path.dirname(source))):
        paths = (os.path.join(directory, name) for name in os.listdir(directory) if name.endswith(SOURCE_SUFFIXES))
        if others := [path for path in paths if path != source]:
            known = [costs[path] for path in others if path in costs]
            return median(known) if 2 * len(known) >= len(others) else None
    known = [seconds for path, seconds in costs.items() if is_within(path, directory)]
    return median(known) if known else None
