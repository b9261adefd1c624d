"""A build tree as the commands see it. There are two kinds: a project file's, and one that calls the launcher."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

from odsbuild.backends.interface import Job
from odsbuild.engine.journal import Journal
from odsbuild.trees import DEFAULT_MANIFEST
from odsbuild.trees.ninja import find_ninja

if TYPE_CHECKING:
    from odsbuild.engine.journal import OutputState


@dataclass(frozen=True)
class TreeOutput:
    """One output of a tree. `state` is None until it has been built."""

    job: Job
    journal: Journal
    declared: str = ""  # what its rule makes of it, such as a copy or a stamp

    @property
    def paths(self) -> list[str]:
        """The files by which the build may know it."""
        return [self.job.output, *filter(None, [self.declared])]

    @property
    def state(self) -> OutputState | None:
        return self.journal.outputs.get(self.job.output)


class BuildTree(ABC):
    """A directory in which outputs are built. `ninja_dir` is where its Ninja runs."""

    def __init__(self, path: str, ninja_dir: str, project_file: str | None) -> None:
        self.path = path
        self.ninja_dir = ninja_dir
        self.project_file = project_file

    @abstractmethod
    def outputs(self) -> list[TreeOutput]:
        """The outputs whose jobs are known."""

    def followed_outputs(self) -> list[TreeOutput]:
        """Those of them that are brought up to date even if nobody names them."""
        return self.outputs()

    def unknown_outputs(self, known: list[TreeOutput]) -> list[str]:
        """The paths of the declared outputs whose jobs are not."""
        return []

    def passed_over(self) -> list[str]:
        """Notes on what the last `ninja_command` for all outputs left out."""
        return []

    @abstractmethod
    def source_directory(self) -> str:
        """The top directory of the project."""

    @abstractmethod
    def declaring_files(self, known: list[TreeOutput]) -> set[str]:
        """The files that say what to build."""

    @abstractmethod
    def other_sources(self, known: list[TreeOutput]) -> set[str]:
        """The files that matter to a build though no known job reads them."""

    def self_made_sources(self, sources: frozenset[str]) -> set[str]:
        """Those of these files that Ninja may make. It must then run, and what it writes calls for no further build."""
        return set()

    def notes_on_sources(self, sources: frozenset[str]) -> list[str]:
        """A note for each of these that the build may make, if watch mode cannot."""
        return []

    def left_to_ninja(self, known: list[TreeOutput], self_made: set[str]) -> set[str]:
        """The files that a build needs, and that none of the known jobs makes."""
        return set()

    def ninja(self) -> str:
        """The Ninja program to run."""
        return find_ninja()

    def ninja_file(self) -> str:
        """The file that Ninja is given in `ninja_dir`, if Ninja builds this tree."""
        return DEFAULT_MANIFEST

    @abstractmethod
    def ninja_names(self) -> dict[str, str]:
        """What Ninja calls each output, by its real path."""

    @abstractmethod
    def ninja_command(self, targets: list[str]) -> list[str] | None:
        """The command that builds some targets, or all outputs, in `ninja_dir`. None if Ninja does not build there."""

    @abstractmethod
    def before_build(self) -> None:
        """Get ready for a run of Ninja that must overlook nothing."""

    def overlooked(self, targets: list[str]) -> list[TreeOutput]:
        """The outputs that a successful run of `ninja_command` has still left behind."""
        return []

    @abstractmethod
    def before_rebuild(self, *, is_first: bool, is_redeclared: bool, changed: list[str]) -> bool:
        """Get ready for a build in watch mode, which `changed` set off, and say whether that needs Ninja."""
