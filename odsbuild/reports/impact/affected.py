"""The outputs and the compiles that an edit can reach. In doubt, one is listed."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Callable
from functools import reduce
from operator import or_

from odsbuild.engine.entries import OUTPUT_ENTRY, widest_key
from odsbuild.engine.task import Task
from odsbuild.keys.builder import UnitKeys
from odsbuild.keys.closure import RecordGraph
from odsbuild.project.file import resolve
from odsbuild.reports.history.explain import why_not_by_records
from odsbuild.reports.impact.answer import Affected, Reached
from odsbuild.reports.impact.forecast import forecast, versions_of
from odsbuild.reports.impact.headers import dearest_first, declaration_json, includes_json
from odsbuild.reports.model.changes import REMOVED, Comparison, Routes, in_order
from odsbuild.reports.model.commit import Commit
from odsbuild.reports.model.compile_index import CompileIndex
from odsbuild.reports.model.headers import HeaderIndex
from odsbuild.reports.model.inputs import CXX_SUFFIXES, SOURCE_SUFFIXES, CompileInputs
from odsbuild.reports.model.lookup import Place, Sources, nearest, output_name
from odsbuild.reports.model.reach import TreeReach
from odsbuild.support.errors import UsageError
from odsbuild.support.files import is_within
from odsbuild.trees.tree import TreeOutput

# An output's chain and reason, or None if it is out of reach.
_Reach = tuple[tuple[str, ...], str] | None


def affected_by(sources: Sources, name: str) -> Affected:
    """What an edit to the file, the record or the hand-written declaration of that name can reach."""
    is_bare, reach = name.isidentifier(), _reach_in(sources)
    inputs = CompileInputs(sources.tree, reach.index, sources.view.cache)
    files = sources.find_files(name) or _find_inputs(sources, inputs, name)
    if (is_bare or not files) and (places := sources.find_record(name)):
        return _by_record(reach, inputs, name, places)
    if files:
        return _by_files(reach, inputs, name, files)
    if name.endswith(CXX_SUFFIXES):
        hint = nearest(name, inputs.readers) or "give its path, or build the tree first"
        raise UsageError(f"no compile in this tree has read a file named '{name}'", hint=hint)
    return _by_declaration(reach, inputs, name)


def _by_declaration(reach: TreeReach, inputs: CompileInputs, name: str) -> Affected:
    sources = reach.sources
    is_cxx_name = all(part.isidentifier() or part.startswith("~") for part in name.removeprefix("::").split("::"))
    headers = HeaderIndex(reach.index, inputs, sources.view.cache, -1 if is_cxx_name else 0)
    if named := headers.named(name):
        found = _collect(sources, Affected(name, "declaration"), lambda _: None)
        found.definitions, found.unknown_outputs = [each.place for _, each in named], []
        found.declarations = [declaration_json(reach.index, *pair) for pair in named]
        _add_objects(found, reach, reduce(or_, (header.reach_of(each) for header, each in named), inputs.unknown))
        return found
    known = [subject.rpartition("::")[2] for header in headers.headers.values() for subject in header.declarations]
    if not (sources.errors() or sources.nearest_record(name)) and (hint := nearest(name.rpartition("::")[2], known)):
        raise UsageError(f"no record or declaration is named '{name}'", hint=hint)
    raise sources.unknown(name)


def affected_since(sources: Sources, ref: str, jobs: int) -> Affected:
    """What the edits since a commit reach, whether they are committed or not. So many `jobs` look at the compiles."""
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
    reach = _reach_in(sources)
    inputs = CompileInputs(sources.tree, reach.index, view.cache)
    guessed = _add_plain(found, sources, inputs, commit.differs)
    generated: dict[str, tuple[bytes, bytes]] = {}
    for tree_output in _reached(sources, found):
        task, path = Task(tree_output.job, view, tree_output.journal), sources.real(tree_output.job.output)
        readers = inputs.readers.get(path, 0) | inputs.unknown
        guessed |= inputs.readers.get(tree_output.declared, 0)
        is_by_records = not is_redeclared(task.job.input) and task.job.unit_id in comparisons
        is_by_records &= not any(map(commit.differs, task.backend.dependencies(task.job)))
        if readers and is_by_records and (versions := versions_of(earlier[task.job.unit_id], task, view.cache)):
            generated[path] = versions
        elif readers:
            # What was removed has no place in today's graph.
            is_known = is_by_records and all(change.change != REMOVED for change in found.records)
            edited = sources.positions(task.keys.graph, list(found.records))
            guessed |= readers & (reach.unit(task.keys).of(edited) | ~reach.readers_of(tree_output) if is_known else -1)
    ahead = forecast(sources.tree, reach.index, inputs, commit, generated, jobs)
    _add_objects(found, reach, ahead.compiles | guessed)
    found.files, found.reasons, found.build_files = ahead.files, ahead.reasons, ahead.build_files
    found.skipped_objects = [name for name in ahead.skipped if name not in found.cxx_files]
    generating = sum(each.seconds or 0 for each in found.outputs)
    found.new_sources = ahead.new_sources
    found.build_cpu_seconds = round(generating + found.cpu_seconds + ahead.other_seconds, 3)
    return found


def _find_inputs(sources: Sources, inputs: CompileInputs, name: str) -> list[str]:
    """The sources and headers whose paths end in that name. The project's own are meant before a library's."""
    found = [path for path in inputs.readers if path.endswith(os.sep + os.path.normpath(name))]
    return [path for path in found if is_within(path, sources.real(sources.tree.source_directory()))] or found


def _by_files(reach: TreeReach, inputs: CompileInputs, name: str, files: list[str]) -> Affected:
    sources = reach.sources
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
    likely, possible = _add_cxx_files(found, reach, inputs)
    likely |= _add_plain(found, sources, inputs, files.__contains__)
    for tree_output in _reached(sources, found):
        keys, readers = sources.view.keys(tree_output.job), reach.readers_of(tree_output)
        edited = [at for at, source in enumerate(keys.graph.sources) if sources.real(source.path) in files]
        # A file with no statement in the unit is a tool, or declares the output, or is yet to be written.
        likely |= readers & reach.unit(keys).of(edited) if edited and readers else readers
        possible |= readers
    _add_objects(found, reach, likely, possible)
    return found


def _add_cxx_files(found: Affected, reach: TreeReach, inputs: CompileInputs) -> tuple[int, int]:
    """Describe the headers among the files. Returns the compiles that use something in the files, and all readers."""
    index, likely = reach.index, 0
    possible = reduce(or_, (inputs.readers.get(path, 0) for path in found.files), 0)
    headers = HeaderIndex(index, inputs, reach.sources.view.cache, possible)
    for header in map(headers.of, found.files):
        likely |= header.users
        found.declarations += [declaration_json(index, header, each) for each in dearest_first(index, header)]
        found.includes += includes_json(index, header)
        if header.path.endswith(CXX_SUFFIXES) and not header.path.endswith(SOURCE_SUFFIXES):
            likely |= inputs.unknown
    if all(path.endswith(CXX_SUFFIXES) for path in found.files):
        found.unknown_outputs = []
    return likely, possible


def _by_record(reach: TreeReach, inputs: CompileInputs, name: str, places: list[Place]) -> Affected:
    sources, found = reach.sources, Affected(name, "record", definitions=places)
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
    files = {sources.real(place.file) for place in places}
    likely, possible = _add_plain(found, sources, inputs, files.__contains__), 0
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
    for each in index.members(likely):
        if each.piece:
            found.pieces.setdefault(each.object, []).append(each.piece)
    unlikely = (each for each in index.members(possible) if each.object not in found.cxx_files)
    found.unlikely_files = {each.object: each.source for each in unlikely}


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
    found.total_outputs = len(sources.outputs) + len(sources.plain_outputs)
    found.unknown_outputs = [output.name for output in sources.plain_outputs if not output.is_built]
    return found


def _add_plain(found: Affected, sources: Sources, inputs: CompileInputs, is_edited: Callable[[str], bool]) -> int:
    """Add the outputs that have no key, and that read an edited file. Returns the compiles that read those."""
    reached = [output for output in sources.plain_outputs if any(map(is_edited, output.sources))]
    found.outputs += [
        Reached(each.name, None, (), f"any change to its files runs it, as {each.reason}") for each in reached
    ]
    return reduce(or_, (inputs.readers.get(output.path, 0) for output in reached), 0)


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
