"""The paths whose change calls for a rebuild."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from dataclasses import dataclass

from odsbuild.cache.store import Cache
from odsbuild.engine.view import View
from odsbuild.engine.watched import WatchedPaths
from odsbuild.support.errors import OdsbuildError
from odsbuild.support.files import is_within, read_bytes
from odsbuild.support.hashing import digest
from odsbuild.trees.ninja import sources_of
from odsbuild.trees.tree import BuildTree, TreeOutput


@dataclass(frozen=True)
class Followed:
    """What the watcher follows between two builds."""

    sources: frozenset[str] = frozenset()  # the files that are read
    missing: frozenset[str] = frozenset()  # where a file, or a folder on the way to one, could appear
    declaring_files: frozenset[str] = frozenset()
    self_made: frozenset[str] = frozenset()  # the sources that each build brings up to date before it reads them
    is_behind: bool = False  # whether some output was made from other files

    @property
    def paths(self) -> frozenset[str]:
        return self.sources | self.missing | self.declaring_files


class CompiledFiles:
    """The sources and headers that the user's command compiles."""

    def __init__(self) -> None:
        self.paths: frozenset[str] = frozenset()
        self._missed: list[str] = []
        self._ended = 0.0
        # What each followed file held when it last set the command off.
        self._digests: dict[str, str] = {}

    def renew(self, paths: frozenset[str], started: float) -> None:
        """Call this when the command ends."""
        self._missed = sorted(path for path in paths - self.paths if started < _written(path) <= time.time())
        self.paths, self._ended = paths, time.time()

    def take_missed(self) -> list[str]:
        """Those that were saved while the command ran, before they were followed."""
        missed, self._missed = self._missed, []
        return missed

    def without_echoes(self, changed: list[str]) -> list[str]:
        """A command that writes any file again as it was, as CMake does, must not set itself off for ever."""
        now = {path: digest(read_bytes(path) or b"") for path in changed}
        echoes = {path for path in now if now[path] == self._digests.get(path) and 0 < _written(path) <= self._ended}
        self._digests |= now
        return [path for path in changed if path not in echoes]


def _written(path: str) -> float:
    try:
        return os.path.getmtime(path)
    except OSError:
        return 0.0


def survey(tree: BuildTree, outputs: list[TreeOutput], earlier: Followed) -> Followed:
    """What to follow after a build."""
    watched = WatchedPaths(View(Cache()))
    files = tree.other_sources(outputs)
    for output in outputs:
        job = output.job
        watched.add_sources(job, output.journal)
        try:
            watched.add_generator(job)
        except (OdsbuildError, OSError):
            # A missing tool or a broken emitter, as the build has said. The cure lies in files that we knew.
            files.update(earlier.sources, filter(os.path.isabs, (job.tool, *job.plugins)))
    sources, missing = frozenset(files.union(watched.files)), frozenset(watched.missing())
    self_made = tree.self_made_sources(sources)
    with suppress(OdsbuildError, OSError):  # There is no Ninja, as the build has said.
        if made := tree.left_to_ninja(outputs, self_made):
            behind = sources_of(tree.ninja(), tree.ninja_dir, tree.ninja_file(), made)
            # A step may write a file in the tree without saying so.
            sources |= {path for path in behind if not is_within(path, tree.path)}
    # The tree cannot name one that is gone, and its return must set off a build.
    declaring = earlier.declaring_files.union(tree.declaring_files(outputs))
    return Followed(sources, missing, declaring, frozenset(self_made), watched.is_behind)
