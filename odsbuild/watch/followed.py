"""The paths whose change calls for a rebuild."""

from __future__ import annotations

import os
from dataclasses import dataclass

from odsbuild.cache.store import Cache
from odsbuild.engine.journal import state_path
from odsbuild.engine.view import View
from odsbuild.project.init.sources import find_td_files
from odsbuild.support.errors import OdsbuildError
from odsbuild.trees.tree import Entry, Tree

_CMAKE_LISTS = "CMakeLists.txt"


@dataclass(frozen=True)
class Followed:
    """sources: the files that are read. vacancies: where a file, or a folder on the way to one, could appear.
    declarations: the files that say what to build. is_behind: whether some output was made from other files.
    """

    sources: frozenset[str] = frozenset()
    vacancies: frozenset[str] = frozenset()
    declarations: frozenset[str] = frozenset()
    is_behind: bool = False

    @property
    def paths(self) -> frozenset[str]:
        return self.sources | self.vacancies | self.declarations


def survey(tree: Tree, entries: list[Entry], earlier: Followed) -> Followed:
    """The last build's snapshots serve where they still hold, so that only a failed input is scanned again."""
    view = View(Cache())
    files: set[str] = set()
    absent: set[str] = set()
    is_behind = False
    units: set[tuple[str, ...]] = set()
    generators: set[tuple[str, ...]] = set()
    for entry in entries:
        job, state = entry.job, entry.state
        if (generator := (job.tool, job.backend, job.generator, *job.options)) not in generators:
            generators.add(generator)
            try:
                files.update(view.backends.of(job).dependencies(job))
            except (OdsbuildError, OSError):
                # A missing tool or a broken emitter, as the build has said. The cure lies in files that we knew.
                files.update(earlier.sources, filter(os.path.isabs, (job.tool, *job.plugins)))
        if job.unit_id not in units:
            snapshot = state and entry.journal.snapshots[state["inputs"]["snapshot"]]
            if not snapshot or not view.matches(snapshot) or (state and state["inputs"]["job"] != vars(job)):
                is_behind = True
                snapshot = view.keys(job).unit.snapshot
            units.add(job.unit_id)
            files.update(snapshot["files"])
            absent.update(snapshot["absent"])
    if tree.plan is not None:
        declarations = {tree.plan.settings["project_file"]}
        files.update(os.path.join(tree.ninja_dir, path) for stage in tree.plan.stages for path in stage["depends"])
        # The build writes these itself, in the right order.
        files -= {entry.job.output for entry in entries}
    else:
        declarations = _cmake_declarations(tree, entries)
        if tree.unknown_outputs(entries):
            files.update(find_td_files(tree.source_directory()))
    return Followed(frozenset(files), _first_missing(absent), frozenset(declarations), is_behind)


def _cmake_declarations(tree: Tree, entries: list[Entry]) -> set[str]:
    directories = {os.path.dirname(os.path.join(entry.job.cwd, entry.job.input)) for entry in entries}
    lists = (os.path.join(directory, _CMAKE_LISTS) for directory in (tree.source_directory(), *directories))
    return {state_path(tree.path, "outputs"), *filter(os.path.exists, lists)}


def _first_missing(paths: set[str]) -> frozenset[str]:
    """Thousands of failed look-ups come down to a few folders that do not exist."""
    is_directory: dict[str, bool] = {}
    found = set()
    for path in paths:
        while True:
            parent = os.path.dirname(path)
            if parent not in is_directory:
                is_directory[parent] = os.path.isdir(parent)
            if is_directory[parent]:
                break
            path = parent
        found.add(path)
    return frozenset(found)
