"""The kind of build tree whose own rules call the tblgen launcher."""

from __future__ import annotations

import os

from odsbuild.backends.interface import Job
from odsbuild.cache.store import Cache
from odsbuild.engine.journal import Journal, journal_names
from odsbuild.engine.task import Task
from odsbuild.engine.view import View
from odsbuild.support.errors import OdsbuildError
from odsbuild.support.launching import TREE_OPTION
from odsbuild.trees import DEFAULT_MANIFEST
from odsbuild.trees.ninja import ask_ninja, not_needed
from odsbuild.trees.tree import BuildTree, TreeOutput


class LauncherTree(BuildTree):
    """A tree whose jobs are known from their last runs."""

    def __init__(self, path: str) -> None:
        super().__init__(path, path, None)

    def outputs(self) -> list[TreeOutput]:
        known = [
            TreeOutput(Job.from_document(state["inputs"]["job"]), journal)
            for journal in (Journal(self.path, name) for name in journal_names(self.path))
            for state in journal.outputs.values()
        ]
        return sorted(known, key=lambda output: output.job.output)

    def source_directory(self) -> str:
        return os.getcwd()

    def declaring_files(self, known: list[TreeOutput]) -> set[str]:
        return set(filter(os.path.exists, [os.path.join(self.path, DEFAULT_MANIFEST)]))

    def other_sources(self, known: list[TreeOutput]) -> set[str]:
        return set()

    def ninja_command(self, targets: list[str]) -> list[str] | None:
        targets = targets or list(self.ninja_names().values())
        return [self.ninja(), "-k", "0", "--", *targets] if targets and self._has_manifest() else None

    def before_build(self) -> None:
        if not journal_names(self.path):
            raise OdsbuildError("nothing is known of this tree any more", where=self.path, hint="run its own build")

    def overlooked(self, targets: list[str]) -> list[TreeOutput]:
        """Refuses to repeat a command that may no longer be the build's own."""
        behind = self._behind(self.outputs(), targets)
        names = self.ninja_names() if behind else {}
        for task in behind:
            if name := names.get(task.job.output):
                is_current = TREE_OPTION in ask_ninja(self.ninja(), self.path, "-t", "commands", "-s", name).stdout
            else:
                is_current = task.is_intact or not os.path.exists(task.job.output)
            if not is_current:
                message = "another command than the one that odsbuild knows now makes this file"
                raise OdsbuildError(message, where=task.job.output, hint="run the tree's own build")
        return [TreeOutput(task.job, task.journal) for task in behind]

    def before_rebuild(self, *, is_first: bool, is_redeclared: bool, changed: list[str]) -> bool:
        self.before_build()
        return True

    def _has_manifest(self) -> bool:
        return os.path.exists(os.path.join(self.path, DEFAULT_MANIFEST))

    def ninja_names(self) -> dict[str, str]:
        if not self._has_manifest():
            return {}
        lines = ask_ninja(self.ninja(), self.path, "-t", "targets", "all").stdout.splitlines()
        known = {output.job.output for output in self.outputs()}
        endings = set(map(os.path.basename, known))
        names = (name for line in lines if os.path.basename(name := line.rpartition(": ")[0]) in endings)
        return {path: name for name in names if (path := os.path.realpath(os.path.join(self.path, name))) in known}

    def _behind(self, known: list[TreeOutput], targets: list[str]) -> list[Task]:
        if targets and self._has_manifest():
            names = self.ninja_names()
            spare = set(not_needed(self.ninja(), self.path, list(names.values()), targets))
            known = [output for output in known if output.job.output in names and names[output.job.output] not in spare]
        with Cache() as cache:
            view = View(cache)
            tasks = (Task(output.job, view, output.journal) for output in known)
            return [task for task in tasks if not task.is_unchanged()]
