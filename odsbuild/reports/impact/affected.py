"""The outputs that an edit can reach. In doubt, an output is listed."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, TypedDict

from odsbuild.engine.entries import OUTPUT_ENTRY, widest_key
from odsbuild.engine.task import Task
from odsbuild.keys.builder import UnitKeys
from odsbuild.keys.closure import RecordGraph
from odsbuild.project.file import resolve
from odsbuild.reports.history.explain import why_not_by_records
from odsbuild.reports.impact.reslicing import compiles_between
from odsbuild.reports.model.changes import REMOVED, Comparison, RecordChange, RecordChangeJson, Routes, in_order
from odsbuild.reports.model.commit import Commit
from odsbuild.reports.model.compile_index import CompileIndex
from odsbuild.reports.model.lookup import Place, PlaceJson, Sources, output_name
from odsbuild.reports.model.reach import TreeReach
from odsbuild.trees.tree import TreeOutput


class ReachedJson(TypedDict):
    """A Reached in `affected --json`."""

    output: str
    seconds: float | None
    chain: list[str]
    reason: str


@dataclass(frozen=True)
class Reached:
    """An output that an edit reaches: by a `chain` of records from one that it reads, or else for a `reason`."""

    output: str
    seconds: float | None  # that its generator last took
    chain: tuple[str, ...] = ()
    reason: str = ""

    def to_json(self) -> ReachedJson:
        return {"output": self.output, "seconds": self.seconds, "chain": list(self.chain), "reason": self.reason}


class AffectedJson(TypedDict):
    """An Affected in `affected --json`."""

    subject: str
    kind: Literal["file", "record", "commit"]
    files: list[str]
    definitions: list[PlaceJson]
    records: list[RecordChangeJson]
    outputs: list[ReachedJson]
    bystanders: list[str]
    objects: list[str]
    cxx_files: dict[str, str]
    cpu_seconds: float
    unlikely_objects: list[str]
    total_outputs: int
    unknown_outputs: list[str]
    errors: list[str]


@dataclass
class Affected:
    """All that an edit to a file, an edit to a record, or the edits since a commit can reach."""

    subject: str
    kind: Literal["file", "record", "commit"]
    files: list[str] = field(default_factory=list)
    definitions: list[Place] = field(default_factory=list)
    records: list[RecordChange] = field(default_factory=list)
    outputs: list[Reached] = field(default_factory=list)
    # These read the record's file and do not use the record. They are spared, unless the edit gives them a new one.
    spared: list[str] = field(default_factory=list)
    objects: list[str] = field(default_factory=list)
    cxx_files: dict[str, str] = field(default_factory=dict)  # the source of each of those objects
    cpu_seconds: float = 0.0  # that their compiles last took
    # These use only what is built on the record. It takes an unusual edit to reach them, such as a new namespace.
    unlikely_objects: list[str] = field(default_factory=list)
    total_outputs: int = 0
    # In a CMake tree, those that were never built. Nothing is known of them, so any edit may reach them.
    unknown_outputs: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def to_json(self) -> AffectedJson:
        return {
            "subject": self.subject,
            "kind": self.kind,
            "files": self.files,
            "definitions": [each.to_json() for each in self.definitions],
            "records": [each.to_json() for each in self.records],
            "outputs": [each.to_json() for each in self.outputs],
            "bystanders": self.spared,
            "objects": self.objects,
            "cxx_files": self.cxx_files,
            "cpu_seconds": self.cpu_seconds,
            "unlikely_objects": self.unlikely_objects,
            "total_outputs": self.total_outputs,
            "unknown_outputs": self.unknown_outputs,
            "errors": self.errors,
        }


# An output's chain and reason, or None if it is out of reach.
_Reach = tuple[tuple[str, ...], str] | None


def affected_by(sources: Sources, name: str) -> Affected:
    """What an edit to the file or the record of that name can reach."""
    is_bare = name.isidentifier()
    if not is_bare and (files := sources.find_files(name)):
        return _by_files(sources, name, files)
    if places := sources.find_record(name):
        return _by_record(sources, name, places)
    if is_bare and (files := sources.find_files(name)):
        return _by_files(sources, name, files)
    raise sources.unknown(name)


def affected_since(sources: Sources, ref: str) -> Affected:
    """What the edits since a commit reach, whether they are committed or not."""
    view = sources.view
    commit = Commit(sources.tree.source_directory(), ref, sources.tree.path)
    earlier = {job.unit_id: view.keys_on(commit.disk, job) for job in sources.jobs}
    comparisons = {
        job.unit_id: Comparison(earlier[job.unit_id], view.keys(job))
        for job in sources.jobs
        if earlier[job.unit_id].unit.snapshot != view.keys(job).unit.snapshot
    }
    is_redeclared = _redeclared(sources, commit)

    def judge(task: Task) -> _Reach:
        if is_redeclared(task.job.input):
            return (), "its declaration in the project file changed"
        for path in task.backend.dependencies(task.job):
            if commit.differs(path):
                return (), f"{os.path.basename(path)} changed"
        old, comparison = earlier[task.job.unit_id], comparisons.get(task.job.unit_id)
        if comparison is None:
            return None
        if old.unit.error or task.keys.unit.error:
            return (), f"its input cannot be read in full {f'at {ref}' if old.unit.error else 'now'}"
        if old.text(task.header, task.reads) == task.keys.text(task.header, task.reads):
            return None
        if task.reads is not None and (changes := comparison.changes_in_key(task.reads)):
            return (*changes[0].via, changes[0].name), ""
        is_same = old.records(task.header, task.reads) == task.keys.records(task.header, task.reads)
        return None if is_same and _is_keyed_on_records(sources, task) else _any_record_counts(task)

    found = _collect(sources, Affected(ref, "commit"), judge)
    found.records = in_order(change for comparison in comparisons.values() for change in comparison.changes())
    reach, compiles = _reach_in(sources), 0
    for tree_output in _reached(sources, found):
        task = Task(tree_output.job, view, tree_output.journal)
        is_as_declared = not is_redeclared(task.job.input) and task.job.unit_id in comparisons
        exact = compiles_between(earlier[task.job.unit_id], task, reach.index, view.cache) if is_as_declared else None
        if exact is None:
            edited = sources.positions(task.keys.graph, list(found.records))
            # What was removed has no place in today's graph.
            is_known = is_as_declared and all(change.change != REMOVED for change in found.records)
            exact = reach.readers_of(tree_output) & (reach.unit(task.keys).of(edited) if is_known else -1)
        compiles |= exact
    _add_objects(found, reach, compiles)
    return found


def _by_files(sources: Sources, name: str, files: list[str]) -> Affected:
    project_file = sources.tree.project_file
    is_project_file = project_file is not None and sources.real(project_file) in files

    def judge(task: Task) -> _Reach:
        if is_project_file:
            return (), "the project file declares it"
        snapshot = task.keys.unit.snapshot
        for paths, reason in (
            (snapshot["files"], "its input is or includes the file"),
            (snapshot["absent"], "a file there would be found by one of its includes"),
            (task.backend.dependencies(task.job), "the file is part of its generator"),
        ):
            if any(sources.real(path) in files for path in paths):
                return (), reason
        return _beyond_an_error(task.keys)

    found = _collect(sources, Affected(name, "file", files=files), judge)
    reach, likely, possible = _reach_in(sources), 0, 0
    for tree_output in _reached(sources, found):
        keys, readers = sources.view.keys(tree_output.job), reach.readers_of(tree_output)
        edited = [at for at, source in enumerate(keys.graph.sources) if sources.real(source.path) in files]
        # A file with no statement in the unit is a tool, or declares the output, or is yet to be written.
        likely |= readers & reach.unit(keys).of(edited) if edited and readers else readers
        possible |= readers
    _add_objects(found, reach, likely, possible)
    return found


def _by_record(sources: Sources, name: str, places: list[Place]) -> Affected:
    found = Affected(name, "record", definitions=places)
    positions = {keys: sources.positions(keys.graph, places) for keys in sources.units()}

    def judge(task: Task) -> _Reach:
        graph, reads, edited = task.keys.graph, task.reads, positions[task.keys]
        if not edited or task.keys.unit.error:
            return _beyond_an_error(task.keys)
        if reads is None:
            return _any_record_counts(task)
        members = task.keys.record_parts(reads)
        for position in edited:
            if position in members:
                return (*Routes(graph, reads).to(position), graph.statements[position].title), ""
        if not _is_keyed_on_records(sources, task):
            return _any_record_counts(task)
        if reads.lines and any(_can_shift(graph, position, members) for position in edited):
            return (), "it prints the lines of records further down the file"
        found.spared.append(output_name(sources.tree, task.job))
        return None

    _collect(sources, found, judge)
    reached = {output.output for output in found.outputs}
    found.spared = [output for output in found.spared if output not in reached]
    reach, likely, possible = _reach_in(sources), 0, 0
    for tree_output in _reached(sources, found):
        if readers := reach.readers_of(tree_output):
            keys = sources.view.keys(tree_output.job)
            unit, edited = reach.unit(keys), positions[keys]
            likely |= readers & unit.of(edited) if edited else readers
            possible |= readers & unit.at_most(edited)
    _add_objects(found, reach, likely, possible)
    return found


def _reach_in(sources: Sources) -> TreeReach:
    return TreeReach(sources, CompileIndex(sources.tree, sources.outputs))


def _reached(sources: Sources, found: Affected) -> list[TreeOutput]:
    names = {output.output for output in found.outputs}
    return [each for each in sources.outputs if output_name(sources.tree, each.job) in names]


def _add_objects(found: Affected, reach: TreeReach, likely: int, possible: int = 0) -> None:
    index, found.errors = reach.index, reach.sources.errors()
    found.cxx_files = {each.object: each.source for each in index.members(likely)}
    found.objects, found.cpu_seconds = list(found.cxx_files), index.cpu_seconds(likely)
    found.unlikely_objects = [name for name in index.objects(possible) if name not in found.cxx_files]


def _collect(sources: Sources, found: Affected, judge: Callable[[Task], _Reach]) -> Affected:
    """Judge every output, then add those that include an output that was reached."""
    verdicts = {
        tree_output.job.output: judge(Task(tree_output.job, sources.view, tree_output.journal))
        for tree_output in sources.outputs
    }
    pending = [output for output, verdict in verdicts.items() if verdict and output.endswith(".td")]
    while pending:
        generated = pending.pop()
        for tree_output in sources.outputs:
            snapshot = sources.view.keys(tree_output.job).unit.snapshot
            if not verdicts[tree_output.job.output] and sources.real(generated) in map(sources.real, snapshot["files"]):
                verdicts[tree_output.job.output] = (), f"it reads {os.path.basename(generated)}, which is generated"
                pending.append(tree_output.job.output)
    found.outputs = [
        Reached(output_name(sources.tree, tree_output.job), _seconds(tree_output), *verdict)
        for tree_output in sources.outputs
        if (verdict := verdicts[tree_output.job.output])
    ]
    found.total_outputs = len(sources.outputs)
    tree = sources.tree
    found.unknown_outputs = [os.path.relpath(path, tree.path) for path in tree.unknown_outputs(sources.outputs)]
    return found


def _seconds(tree_output: TreeOutput) -> float | None:
    return None if tree_output.state is None else tree_output.state["seconds"]


def _can_shift(graph: RecordGraph, position: int, parts: dict[int, str]) -> bool:
    """Whether a statement whose line is part of the key comes later in the same file."""
    source = graph.sources[position]
    return any(
        at > position and graph.sources[at] is source and f":{graph.statements[at].line} " in part
        for at, part in parts.items()
    )


def _beyond_an_error(keys: UnitKeys) -> _Reach:
    return ((), "its input cannot be read in full now") if keys.unit.error else None


def _any_record_counts(task: Task) -> _Reach:
    reason = why_not_by_records(task.keys, task.reads, task.backend.why_on_files(task.job)[0])
    return (), f"any record counts, as {reason}"


def _is_keyed_on_records(sources: Sources, task: Task) -> bool:
    """Whether the output has a record key. That turns on what it holds, so it is made if no build has made it."""
    key = task.keys.records(task.header, task.reads)
    if key is None:
        return False
    if task.last is not None and (task.last["record_key"] == key or task.is_unchanged()):
        return task.last["record_key"] == key
    if sources.view.cache.get(OUTPUT_ENTRY, key) is not None:
        return True
    made = task.backend.generate(task.job)
    return (
        not made.status
        and widest_key(task.keys, task.reads, made, lambda: task.backend.check(task.job).stderr) == "records"
    )


def _redeclared(sources: Sources, commit: Commit) -> Callable[[str], bool]:
    """Tells whether the project file said something else of an input at the commit."""
    path = sources.tree.project_file
    if path is None or not commit.differs(path):
        return lambda _: False
    try:
        disks = (commit.disk, sources.view.disk)
        old, new = (tomllib.loads((disk.read(path) or b"").decode("utf-8-sig")) for disk in disks)
    except ValueError:
        return lambda _: True
    old_targets, new_targets = old.pop("target", []), new.pop("target", [])
    if old != new or not isinstance(old_targets, list):
        return lambda _: True
    inputs = {resolve(os.path.dirname(path), target["input"]) for target in new_targets if target not in old_targets}
    return inputs.__contains__
