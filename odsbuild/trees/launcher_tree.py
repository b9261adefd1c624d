"""The kind of build tree whose own rules call the tblgen launcher, such as one that CMake made."""

from __future__ import annotations

import os
import subprocess
from typing import IO

from odsbuild.backends.interface import Job
from odsbuild.cache.store import Cache
from odsbuild.engine.journal import Journal, journal_names, state_path
from odsbuild.engine.task import Task
from odsbuild.engine.view import View
from odsbuild.project.init.sources import find_td_files
from odsbuild.support.errors import OdsbuildError, UsageError
from odsbuild.support.process import find_program
from odsbuild.trees import cmake
from odsbuild.trees.plan import DEFAULT_MANIFEST
from odsbuild.trees.tree import BuildTree, TreeOutput

_CMAKE_LISTS = "CMakeLists.txt"


class LauncherTree(BuildTree):
    """A tree whose jobs are known from their last runs."""

    def __init__(self, path: str) -> None:
        super().__init__(path, path, None)

    def outputs(self) -> list[TreeOutput]:
        declared = cmake.declared_outputs(self.path)
        wanted = None if declared is None else set(map(os.path.realpath, declared))
        known = [
            TreeOutput(Job.from_document(state["inputs"]["job"]), journal)
            for journal in (Journal(self.path, name) for name in journal_names(self.path))
            for output, state in journal.outputs.items()
            if wanted is None or output in wanted
        ]
        return sorted(known, key=lambda output: output.job.output)

    def unknown_outputs(self, known: list[TreeOutput]) -> list[str]:
        declared = set(map(os.path.realpath, cmake.declared_outputs(self.path) or []))
        return sorted(declared - {output.job.output for output in known})

    def source_directory(self) -> str:
        return cmake.source_directory(self.path) or os.getcwd()

    def declaring_files(self, known: list[TreeOutput]) -> set[str]:
        directories = {os.path.dirname(os.path.join(output.job.cwd, output.job.input)) for output in known}
        lists = (os.path.join(directory, _CMAKE_LISTS) for directory in (self.source_directory(), *directories))
        return {state_path(self.path, "outputs"), *filter(os.path.exists, lists)}

    def other_sources(self, known: list[TreeOutput]) -> set[str]:
        return set(find_td_files(self.source_directory())) if self.unknown_outputs(known) else set()

    def ninja(self) -> str:
        chosen = cmake.ninja_program(self.path)
        if chosen is None:
            return super().ninja()
        ninja = find_program(chosen)
        if ninja is None:
            hint = "run cmake again with -DCMAKE_MAKE_PROGRAM=PATH_TO_NINJA"
            raise OdsbuildError(f"cannot find {chosen}, the Ninja of this tree", where=self.path, hint=hint)
        return ninja

    def ninja_command(self, targets: list[str]) -> list[str] | None:
        targets = targets or [os.path.relpath(output, self.path) for output in cmake.declared_outputs(self.path) or []]
        has_manifest = os.path.exists(os.path.join(self.path, DEFAULT_MANIFEST))
        return [self.ninja(), "-k", "0", "--", *targets] if targets and has_manifest else None

    def before_build(self, output: IO[str] | None) -> None:
        """Let CMake run if its files changed, since it may declare other outputs."""
        if cmake.declared_outputs(self.path) is None:
            return
        if not os.path.exists(os.path.join(self.path, DEFAULT_MANIFEST)):
            message = "Make cannot be asked to run the generators alone"
            raise UsageError(message, where=self.path, hint="run make there, or configure a tree with -GNinja")
        done = subprocess.run([self.ninja(), DEFAULT_MANIFEST], cwd=self.path, stdout=subprocess.PIPE)
        if done.returncode:
            print(os.fsdecode(done.stdout), end="", file=output)
            raise OdsbuildError(f"CMake failed in {self.path}")

    def overlooked(self) -> list[TreeOutput]:
        with Cache() as cache:
            view = View(cache)
            return [output for output in self.outputs() if not Task(output.job, view, output.journal).is_unchanged()]

    def before_rebuild(self, *, is_first: bool, is_redeclared: bool) -> bool:
        """Ninja is needed only to learn of new jobs."""
        return is_first or is_redeclared or bool(self.unknown_outputs(self.outputs()))
