"""Finds the outputs, the files and the records that a user names."""

from __future__ import annotations

import os
import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import TypedDict, TypeVar

from odsbuild.backends.interface import Job
from odsbuild.engine.view import View
from odsbuild.evaluator.evaluate import load_records
from odsbuild.evaluator.records import Record, Records
from odsbuild.keys.builder import UnitKeys
from odsbuild.keys.closure import RecordGraph
from odsbuild.reports.model.names import aliases_of, meant_by, without_mark, words_of
from odsbuild.reports.model.outputs import PlainOutput, plain_outputs, reported_outputs
from odsbuild.support.errors import OdsbuildError, UsageError, did_you_mean
from odsbuild.support.files import is_within
from odsbuild.syntax.statement import PLAIN_KINDS, Statement
from odsbuild.trees.bazel.files import DEFAULT_CONFIG
from odsbuild.trees.bazel.tree import BazelTree
from odsbuild.trees.tree import BuildTree, TreeOutput

_MOST_SUGGESTIONS = 5
_Output = TypeVar("_Output", TreeOutput, PlainOutput)


class PlaceJson(TypedDict):
    """A Place in `--json`."""

    name: str
    kind: str
    file: str
    line: int


@dataclass(frozen=True)
class Place:
    """A top-level statement. `file` is absolute."""

    name: str
    kind: str
    file: str
    line: int

    def to_json(self) -> PlaceJson:
        return {"name": self.name, "kind": self.kind, "file": self.file, "line": self.line}


def place_of(graph: RecordGraph, position: int) -> Place:
    statement = graph.statements[position]
    file = os.path.normpath(graph.sources[position].path)
    return Place(statement.title, statement.kind.rstrip("*"), file, statement.line)


def known_outputs(tree: BuildTree) -> list[TreeOutput]:
    """Raises UsageError if no generator has run."""
    tree_outputs = reported_outputs(tree)
    if not tree_outputs and not any(each.is_built for each in plain_outputs(tree, [])):
        hint = f"run `odsbuild build -B {tree.path}`; `odsbuild doctor` lists the generators that odsbuild covers"
        if isinstance(tree, BazelTree):
            hint = f"build with --config={DEFAULT_CONFIG}, and give the gentbl rules an odsbuild_tblgen"
        raise UsageError(f"nothing has been generated in {tree.path} yet", hint=hint)
    return tree_outputs


def output_name(tree: BuildTree, job: Job) -> str:
    return os.path.relpath(job.output, tree.path)


def matching_outputs(tree: BuildTree, outputs: list[_Output], name: str) -> list[_Output]:
    """The outputs that `name` stands for: a path, or its last components."""
    real = os.path.realpath(name)
    ending = os.sep + os.path.normpath(name)
    exact = [output for output in outputs if real in output.paths or tree.path + ending in output.paths]
    return exact or [output for output in outputs if any(path.endswith(ending) for path in output.paths)]


def find_outputs(tree: BuildTree, tree_outputs: list[TreeOutput], name: str) -> list[TreeOutput]:
    """The outputs that `name` stands for, or an error that suggests some of their names."""
    found = matching_outputs(tree, tree_outputs, name)
    if not found:
        known = [output_name(tree, tree_output.job) for tree_output in tree_outputs]
        raise UsageError(f"no output is named '{name}'", hint=nearest(name, known) or "`odsbuild graph` lists them")
    return found


def nearest(word: str, known: Iterable[str]) -> str:
    """A hint that names what holds the word, or else what is spelled most like it. Paths go by their last part."""
    last = os.path.basename(word)
    names = sorted(set(map(os.path.basename, known)), key=lambda name: (len(name), name))
    holding = [name for name in names if last and last.lower() in name.lower()][:_MOST_SUGGESTIONS]
    return f"did you mean {' or '.join(map(repr, holding))}?" if holding else did_you_mean(last, names)


class Sources:
    """The present text behind a tree's outputs."""

    def __init__(self, tree: BuildTree, view: View, outputs: list[TreeOutput] | None = None) -> None:
        self.tree = tree
        self.view = view
        self.outputs = known_outputs(tree) if outputs is None else outputs
        self.plain_outputs = plain_outputs(tree, self.outputs)
        self.jobs = list(
            {tree_output.job.unit_id: tree_output.job for tree_output in self.outputs}.values()
        )  # one for each unit
        self._real_paths: dict[str, str] = {}
        self._refusals: list[OdsbuildError] = []
        # What evaluation has shown so far: the files that it covered, and the aliases of their records.
        self._evaluated: set[str] = set()
        self._aliases: dict[Place, dict[str, str]] = {}  # the record's own name, by its alias

    def real(self, path: str) -> str:
        if path not in self._real_paths:
            self._real_paths[path] = os.path.realpath(path)
        return self._real_paths[path]

    def units(self) -> list[UnitKeys]:
        return [self.view.keys(job) for job in self.jobs]

    def evaluate(self, job: Job) -> Records | None:
        """The records of a job's input, or None if it has an error."""
        directories = [os.path.join(job.cwd, directory) for directory in ("", *job.include_dirs)]
        try:
            records = load_records(os.path.join(job.cwd, job.input), directories, job.defines)
        except OdsbuildError as error:
            self._refusals.append(error)
            return None
        named = {record: aliases for record in records if (aliases := aliases_of(record))}
        for record, place in self._places_of(job, records, named).items():
            self._aliases.setdefault(place, {}).update(dict.fromkeys(named[record], record.name))
        self._evaluated |= self._files_of(job)
        return records

    def aliases(self) -> dict[Place, list[str]]:
        """Those of the records that each statement makes."""
        self._evaluate_all(self.jobs)
        return {place: list(map(without_mark, aliases)) for place, aliases in self._aliases.items()}

    def errors(self) -> list[str]:
        """The errors of the inputs that can be read only in part, and of those that failed to evaluate."""
        unreadable = (keys.unit.error for keys in self.units() if keys.unit.error)
        return list(dict.fromkeys(map(str, (*unreadable, *self._refusals))))

    def find_files(self, name: str) -> list[str]:
        """The real paths that `name` stands for: a path, or the last components of the paths of sources."""
        snapshots = [keys.unit.snapshot for keys in self.units()]
        real = os.path.realpath(name)
        if os.path.isfile(real):
            return [real]
        files = dict.fromkeys(path for snapshot in snapshots for path in snapshot["files"])
        files.update((path, None) for output in self.plain_outputs for path in output.sources)
        ending = os.sep + os.path.normpath(name)
        found = list(dict.fromkeys(self.real(path) for path in files if path.endswith(ending)))
        if found or not name.endswith(".td"):
            # The project's own Traits.td is meant before MLIR's.
            project = self.real(self.tree.source_directory())
            return [path for path in found if is_within(path, project)] or found
        looked_for = {path for snapshot in snapshots for path in snapshot["absent"]}
        return [real] if real in map(self.real, looked_for) else []

    def find_record(self, name: str) -> list[Place]:
        """The statements that define it. The name may be an alias, if that stands for one record."""
        places = {
            place_of(keys.graph, position): None
            for keys in self.units()
            for position, statement in enumerate(keys.graph.statements)
            if statement.name == name and _has_a_name(statement)
        }
        return list(places) or self._find_by_evaluating(name) or self._find_by_alias(name)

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
        hint = self.nearest_record(name) or "give a def, a class, a name from the IR or from C++, or a .td file"
        return UsageError(f"no record is named '{name}'", details="\n".join(self.errors()[:1]), hint=hint)

    def nearest_record(self, name: str) -> str:
        """A hint. For a qualified name, it offers the aliases in the inputs that have the qualifier."""
        if name.isidentifier():
            return nearest(name, self.record_names())
        self._evaluate_all(self._jobs_that_spell(re.sub(r"\w*$", "", name)))
        return nearest(name, (alias for aliases in self._aliases.values() for alias in aliases))

    def _find_by_evaluating(self, name: str) -> list[Place]:
        """The statement behind a name that `defm`, `foreach` or `#` puts together."""
        evaluated: set[str] = set()
        for job in self.jobs:
            graph = self.view.keys(job).graph
            makers = {statement.digest for statement in graph.statements if _can_compute(statement, name)}
            if makers <= evaluated:
                continue
            evaluated |= makers
            if (records := self.evaluate(job)) and (record := records.find(name)):
                return list(self._places_of(job, records, [record]).values())
        return []

    def _find_by_alias(self, name: str) -> list[Place]:
        def matches() -> list[tuple[Place, str]]:
            return meant_by(name, [((place, alias), alias) for place, each in self._aliases.items() for alias in each])

        for job in self._jobs_that_spell(name):
            # A bare name can mean something else in another dialect, and one that lacks its mark may yet be an op's.
            is_settled = not name.isidentifier() and any(alias == name or "::" in alias for _, alias in matches())
            if not is_settled and not self._files_of(job) <= self._evaluated:
                self.evaluate(job)
        if len(meant := sorted({self._aliases[place][alias] for place, alias in matches()})) > 1:
            raise UsageError(f"'{name}' names {len(meant)} records", hint=f"give one of {', '.join(meant)}")
        return list(dict.fromkeys(place for place, _ in matches()))

    def _evaluate_all(self, jobs: list[Job]) -> None:
        """The largest first, as evaluating one spares those that it includes."""
        for job in sorted(jobs, key=lambda job: -len(self._files_of(job))):
            if not self._files_of(job) <= self._evaluated:
                self.evaluate(job)

    def _jobs_that_spell(self, name: str) -> list[Job]:
        """Those whose files have each word of the name. Evaluating is dear, so the likeliest come first."""
        words = words_of(name)

        @cache
        def lacks(path: str) -> set[bytes]:
            text = (self.view.disk.read(path) or b"").lower()
            return {word for word in words if word not in text}

        jobs = [job for job in self.jobs if not words.intersection(*map(lacks, self._files_of(job)))]
        return sorted(jobs, key=lambda job: len(lacks(os.path.join(job.cwd, job.input))))

    def _files_of(self, job: Job) -> set[str]:
        return set(map(self.real, self.view.keys(job).unit.snapshot["files"]))

    def _places_of(self, job: Job, records: Records, wanted: Iterable[Record]) -> dict[Record, Place]:
        """The statement that makes each record: its own, or else the last one above it."""
        graph = self.view.keys(job).graph
        own = {each.name: at for at, each in enumerate(graph.statements) if each.kind == "def"}
        spots = sorted((self.real(graph.sources[at].path), each.line, at) for at, each in enumerate(graph.statements))

        def above(record: Record) -> int:
            place = records.locate(record.definition.places[-1])  # the outermost `defm`
            return spots[bisect_right(spots, (self.real(place.path), place.line, len(spots))) - 1][2]

        return {each: place_of(graph, own[each.name] if each.name in own else above(each)) for each in wanted if spots}


def _has_a_name(statement: Statement) -> bool:
    return bool(statement.name) and (statement.kind in PLAIN_KINDS or statement.kind == "defm")


def _can_compute(statement: Statement, name: str) -> bool:
    if statement.kind == "defm" and statement.name.isidentifier():
        return statement.name in name
    return statement.kind not in PLAIN_KINDS and bool(statement.derives or statement.kind == "defm")
