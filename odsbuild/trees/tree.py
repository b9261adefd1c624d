"""A build tree as the commands see it: one that odsbuild configured, or one whose build calls the launcher."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from odsbuild.backends.interface import Job
from odsbuild.backends.mlir import TBLGEN_VARIABLE
from odsbuild.engine.journal import Journal, journal_names
from odsbuild.project.file import PROJECT_FILE
from odsbuild.support.errors import UsageError
from odsbuild.support.hashing import is_digest
from odsbuild.trees import cmake
from odsbuild.trees.configure import configure as configure_tree
from odsbuild.trees.manifest import recorded_settings
from odsbuild.trees.plan import Plan, load_plan

if TYPE_CHECKING:
    from odsbuild.engine.journal import OutputState
    from odsbuild.trees.plan import Settings


@dataclass(frozen=True)
class Entry:
    """One output. `state` is None until it has been built."""

    job: Job
    journal: Journal

    @property
    def state(self) -> OutputState | None:
        return self.journal.outputs.get(self.job.output)


@dataclass(frozen=True)
class Tree:
    """A launcher's tree has no plan: its jobs are known from their last runs."""

    path: str
    plan: Plan | None

    @property
    def ninja_dir(self) -> str:
        return self.plan.settings["ninja_dir"] if self.plan else self.path

    def entries(self) -> list[Entry]:
        if self.plan is not None:
            journals = {batch: Journal(self.path, batch) for batch in self.plan.batches}
            return [Entry(job, journal) for batch, journal in journals.items() for job in self.plan.jobs(batch)]
        declared = cmake.declared_outputs(self.path)
        wanted = None if declared is None else set(map(os.path.realpath, declared))
        entries = [
            Entry(Job(**state["inputs"]["job"]), journal)
            for journal in (Journal(self.path, name) for name in journal_names(self.path))
            for output, state in journal.outputs.items()
            if wanted is None or output in wanted
        ]
        return sorted(entries, key=lambda entry: entry.job.output)

    def unknown_outputs(self, entries: list[Entry]) -> list[str]:
        """Those that CMake declares and that have no entry: the launcher tells of a job only once that succeeds."""
        declared = [] if self.plan else cmake.declared_outputs(self.path) or []
        return sorted(set(map(os.path.realpath, declared)) - {entry.job.output for entry in entries})

    def source_directory(self) -> str:
        if self.plan is not None:
            return os.path.dirname(self.plan.settings["project_file"])
        return cmake.source_directory(self.path) or os.getcwd()


def open_tree(path: str, *, configure: bool = False, backend: str | None = None) -> Tree:
    """With `configure`, the tree is first brought in step with the project file, keeping its other settings."""
    path = os.path.realpath(path)
    plan = load_plan(path)
    # A batch's journal is named by its number, and the launcher's by a digest.
    if plan is None and (cmake.declared_outputs(path) is not None or any(map(is_digest, journal_names(path)))):
        return Tree(path, None)
    if plan is None and os.path.exists(os.path.join(path, "CMakeCache.txt")):
        hint = 'run cmake again with -DCMAKE_PROJECT_INCLUDE="$(odsbuild cmake-file)"'
        raise UsageError(f"the CMake build in {path} does not use odsbuild", hint=hint)
    if plan is None and not configure:
        raise UsageError(f"{path} is not a build tree", hint="run `odsbuild build` first, or name the tree with -B")
    if plan is None or configure or plan.tree != path:
        settings = plan.settings if plan else recorded_settings(path)
        if settings is None:
            return Tree(path, configure_tree(PROJECT_FILE, path, backend=backend))
        settings = _moved(settings, plan.tree, path) if plan and plan.tree != path else settings.copy()
        if os.path.exists(PROJECT_FILE):
            settings["project_file"] = PROJECT_FILE
        if os.environ.get(TBLGEN_VARIABLE):
            settings["tblgen"] = None
        settings["backend"] = backend or settings["backend"]
        plan = configure_tree(tree=path, **settings)
    return Tree(path, plan)


def _moved(settings: Settings, old_tree: str, new_tree: str) -> Settings:
    def follow(path: str) -> str:
        return os.path.normpath(os.path.join(new_tree, os.path.relpath(path, old_tree)))

    fragment = settings["fragment"]
    return {**settings, "fragment": fragment and follow(fragment), "ninja_dir": follow(settings["ninja_dir"])}
