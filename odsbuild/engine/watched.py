"""The one list of paths whose change may change some outputs. Depfiles and watch mode both follow it."""

from __future__ import annotations

import os

from odsbuild.backends.findings import CONTRADICTIONS_FILE
from odsbuild.engine.journal import state_path
from odsbuild.support.files import make_directory
from odsbuild.support.hashing import digest
from odsbuild.support.links import LinkWalk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from odsbuild.backends.interface import Job
    from odsbuild.engine.journal import Journal
    from odsbuild.engine.task import Task
    from odsbuild.engine.view import View

# In a tree's state. There is never such a file, so a step whose depfile lists it runs in every build.
UNSCANNED = "unscanned"
# Ninja 1.11 ends a depfile's path at any of these, or misreads it.
_MISREAD_BY_NINJA = frozenset("'\"&;*?<>|^`\\:\t\r\n")


class WatchedPaths:
    """What some jobs read, and what they looked for in vain.

    is_complete: false if a source has an error, beyond which nothing is known, or if a tool has unknown parts.
    is_behind: whether some output was made from other files than the present ones.
    """

    def __init__(self, view: View, tasks: Iterable[Task] = ()) -> None:
        self.files: dict[str, None] = {}
        self.is_complete = True
        self.is_behind = False
        self._view = view
        self._absent: dict[str, None] = {}
        self._added: set[tuple[str, ...]] = set()
        for task in tasks:
            self.add_sources(task.job, task.journal)
            self.add_generator(task.job)

    def add_sources(self, job: Job, journal: Journal) -> None:
        """Add the job's input and includes. The journal's snapshot serves if it still holds, which spares a scan."""
        if job.unit_id in self._added:
            return
        self._added.add(job.unit_id)
        state = journal.outputs.get(job.output)
        is_same_job = state is not None and state["inputs"]["job"] == job.as_document()
        snapshot = journal.snapshots[state["inputs"]["snapshot"]] if state and is_same_job else None
        if snapshot is None or not self._view.matches(snapshot):
            self.is_behind = True
            snapshot = None
        if snapshot is None or not (state and state["key"]):
            unit = self._view.keys(job).unit
            snapshot = unit.snapshot
            self.is_complete &= unit.error is None
        self.add_paths(snapshot["files"], snapshot["absent"])

    def add_paths(self, files: Iterable[str], absent: Iterable[str]) -> None:
        self.files.update(dict.fromkeys(files))
        self._absent.update(dict.fromkeys(absent))

    def add_generator(self, job: Job) -> None:
        """Add the tool or the emitter. Raises OdsbuildError if that cannot be loaded."""
        generator = (job.tool, job.backend, job.generator, job.cwd, *job.options)
        if generator not in self._added:
            self._added.add(generator)
            backend = self._view.backends.of(job)
            self.add_paths(backend.dependencies(job), backend.absent_dependencies(job))
            self.is_complete &= not backend.has_unknown_dependencies(job)

    def missing(self) -> list[str]:
        """Where a new file would be found by an include. Thousands of look-ups come down to a few missing folders."""
        return _first_missing(self._absent)

    def directories(self) -> list[str]:
        """The directories that change when a missing file appears, a file is moved over, or a link is retargeted.

        A build tool sees none of those in the files' own time stamps.
        """
        walk = LinkWalk()
        # Python's files are left out, as importing them writes to their directories.
        files = [walk.resolve(path) for path in self.files if not path.endswith(".py")]
        missing = _first_missing(map(walk.resolve, self.missing()))
        return list(dict.fromkeys(map(os.path.dirname, [*missing, *files, *walk.links])))

    def for_depfile(self, tree: str, is_quiet: Callable[[str], bool]) -> list[str]:
        """The files, and those directories that the build leaves alone. Any other would make the next build dirty."""
        paths = [*self.files, *filter(is_quiet, self.directories())]
        paths += filter(os.path.exists, [state_path(tree, CONTRADICTIONS_FILE)])
        return paths if self.is_complete else [*paths, state_path(tree, UNSCANNED)]


def _first_missing(paths: Iterable[str]) -> list[str]:
    """For each path, its first part that is not a directory."""
    is_directory = {"": True}
    found: dict[str, None] = {}
    for path in paths:
        while True:
            parent = path.rpartition("/")[0]
            if parent not in is_directory:
                is_directory[parent] = os.path.isdir(parent)
            if is_directory[parent]:
                break
            path = parent
        found[path] = None
    return list(found)


def name_in_depfile(path: str, tree: str) -> str:
    """The path itself, or a link to it inside the tree if Ninja would misread it."""
    if "/../" in path + "/" and os.path.realpath(path) != os.path.realpath(os.path.normpath(path)):
        path = os.path.realpath(path)
    path = os.path.normpath(path)
    if _MISREAD_BY_NINJA.isdisjoint(path.removeprefix(tree)):
        return path
    make_directory(links := state_path(tree, "links"))
    # Relative, so that in a copy of the project it leads to the copy's file.
    target = os.path.relpath(path, os.path.realpath(links))
    link = os.path.join(links, digest(os.fsencode(target)))
    try:
        os.symlink(target, link)
    except FileExistsError:
        pass
    return link
