"""Finds the tree, the outputs, the files and the records that a user names."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass

from odsbuild.backends.interface import Job
from odsbuild.engine.view import View
from odsbuild.evaluator.evaluate import load_records
from odsbuild.evaluator.records import Records
from odsbuild.keys.builder import UnitKeys
from odsbuild.keys.closure import RecordGraph
from odsbuild.project.file import PROJECT_FILE
from odsbuild.support.errors import OdsbuildError, UsageError, did_you_mean
from odsbuild.support.files import is_within
from odsbuild.syntax.statement import PLAIN_KINDS, Statement
from odsbuild.trees.configure import reconfigure
from odsbuild.trees.plan import load_plan
from odsbuild.trees.tree import Entry, Tree, open_tree

_MOST_SUGGESTIONS = 5


@dataclass(frozen=True)
class Place:
    """A top-level statement. `file` is absolute."""

    name: str
    kind: str
    file: str
    line: int


def place_of(graph: RecordGraph, position: int) -> Place:
    statement = graph.statements[position]
    file = os.path.normpath(graph.sources[position].path)
    return Place(statement.title, statement.kind.rstrip("*"), file, statement.line)


def current_tree(path: str) -> Tree:
    """The tree as the next build would see it. It is configured only if it never was, or the project file is newer."""
    plan = load_plan(os.path.realpath(path))
    tree = open_tree(path, configure=plan is None and os.path.exists(PROJECT_FILE))
    if tree.plan is None or plan is None:
        return tree
    project_file, manifest = tree.plan.settings["project_file"], tree.plan.manifest_path
    if os.path.exists(project_file) and os.path.exists(manifest):
        if os.path.getmtime(project_file) > os.path.getmtime(manifest):
            return Tree(tree.path, reconfigure(tree.plan))
    return tree


def known_entries(tree: Tree) -> list[Entry]:
    entries = tree.entries()
    if not entries:
        hint = f"odsbuild learns a CMake tree's generators as they run: `odsbuild build -B {tree.path}` runs them all"
        raise UsageError(f"nothing has been generated in {tree.path} yet", hint=hint)
    return entries


def output_name(tree: Tree, job: Job) -> str:
    return os.path.relpath(job.output, tree.path)


def matching_entries(tree: Tree, entries: list[Entry], name: str) -> list[Entry]:
    """`name` is a path to an output, or its last components."""
    real = os.path.realpath(name)
    ending = os.sep + os.path.normpath(name)
    exact = [entry for entry in entries if entry.job.output in (real, tree.path + ending)]
    return exact or [entry for entry in entries if entry.job.output.endswith(ending)]


def find_entries(tree: Tree, entries: list[Entry], name: str, others: Iterable[str] = ()) -> list[Entry]:
    """`others` are further names to suggest."""
    found = matching_entries(tree, entries, name)
    if not found:
        known = [*(output_name(tree, entry.job) for entry in entries), *others]
        raise UsageError(f"no output is named '{name}'", hint=nearest(name, known) or "`odsbuild graph` lists them")
    return found


def nearest(word: str, known: Iterable[str]) -> str:
    """A hint that names what holds the word, or else what is spelled most like it. Paths go by their last part."""
    last = os.path.basename(word)
    names = sorted(set(map(os.path.basename, known)), key=lambda name: (len(name), name))
    holding = [name for name in names if last and last.lower() in name.lower()][:_MOST_SUGGESTIONS]
    return f"did you mean {' or '.join(map(repr, holding))}?" if holding else did_you_mean(last, names)


def evaluate(job: Job) -> Records | None:
    """None if the input has an error."""
    directories = [os.path.join(job.cwd, directory) for directory in ("", *job.include_dirs)]
    try:
        return load_records(os.path.join(job.cwd, job.input), directories, job.defines)
    except OdsbuildError:
        return None


class Sources:
    """The present text behind a tree's outputs."""

    def __init__(self, tree: Tree, view: View) -> None:
        self.tree = tree
        self.view = view
        self.entries = known_entries(tree)
        self.jobs = list({entry.job.unit_id: entry.job for entry in self.entries}.values())  # one for each unit
        self._real_paths: dict[str, str] = {}

    def real(self, path: str) -> str:
        if path not in self._real_paths:
            self._real_paths[path] = os.path.realpath(path)
        return self._real_paths[path]

    def units(self) -> list[UnitKeys]:
        return [self.view.keys(job) for job in self.jobs]

    def errors(self) -> list[str]:
        """Of the inputs that can be read only in part."""
        return list(dict.fromkeys(str(keys.unit.error) for keys in self.units() if keys.unit.error))

    def find_files(self, name: str) -> list[str]:
        """The real paths that `name` stands for: a path, or the last components of the paths of sources."""
        snapshots = [keys.unit.snapshot for keys in self.units()]
        real = os.path.realpath(name)
        if os.path.isfile(real):
            return [real]
        files = dict.fromkeys(path for snapshot in snapshots for path in snapshot["files"])
        ending = os.sep + os.path.normpath(name)
        found = list(dict.fromkeys(self.real(path) for path in files if path.endswith(ending)))
        if found or not name.endswith(".td"):
            # The project's own Traits.td is meant before MLIR's.
            project = self.real(self.tree.source_directory())
            return [path for path in found if is_within(path, project)] or found
        looked_for = {path for snapshot in snapshots for path in snapshot["absent"]}
        return [real] if real in map(self.real, looked_for) else []

    def find_record(self, name: str) -> list[Place]:
        """The statements that define it."""
        places = {
            place_of(keys.graph, position): None
            for keys in self.units()
            for position, statement in enumerate(keys.graph.statements)
            if statement.name == name and _has_a_name(statement)
        }
        return list(places) or self._find_by_evaluating(name)

    def record_names(self) -> set[str]:
        return {each.name for keys in self.units() for each in keys.graph.statements if _has_a_name(each)}

    def positions(self, graph: RecordGraph, places: list[Place]) -> list[int]:
        wanted = {(place.name, self.real(place.file), place.line) for place in places}
        lines = {place.line for place in places}
        return [
            position
            for position, statement in enumerate(graph.statements)
            if statement.line in lines
            and (statement.title, self.real(graph.sources[position].path), statement.line) in wanted
        ]

    def unknown(self, name: str) -> OdsbuildError:
        units = self.units()
        for keys in units:
            if keys.unit.error:
                return keys.unit.error  # The name may well lie beyond it.
        if name.endswith(".td") or os.sep in name:
            hint = nearest(name, {path for keys in units for path in keys.unit.snapshot["files"]})
            return UsageError(f"no source file is named '{name}'", hint=hint or "`odsbuild graph` lists them")
        hint = nearest(name, self.record_names()) or "give the name of a def or a class, or the path of a .td file"
        return UsageError(f"no record is named '{name}'", hint=hint)

    def _find_by_evaluating(self, name: str) -> list[Place]:
        """For a name that `defm`, `foreach` or `#` puts together."""
        evaluated: set[str] = set()
        for job in self.jobs:
            graph = self.view.keys(job).graph
            makers = {statement.digest for statement in graph.statements if _can_compute(statement, name)}
            if makers <= evaluated:
                continue
            evaluated |= makers
            record = (records := evaluate(job)) and records.find(name)
            if record:
                file, line = self.real(record.location.path), record.location.line
                before = [
                    position
                    for position, statement in enumerate(graph.statements)
                    if statement.line <= line and self.real(graph.sources[position].path) == file
                ]
                return [place_of(graph, position) for position in before[-1:]]
        return []


def _has_a_name(statement: Statement) -> bool:
    return bool(statement.name) and (statement.kind in PLAIN_KINDS or statement.kind == "defm")


def _can_compute(statement: Statement, name: str) -> bool:
    if statement.kind == "defm" and statement.name.isidentifier():
        return statement.name in name
    return statement.kind not in PLAIN_KINDS and bool(statement.derives or statement.kind == "defm")
