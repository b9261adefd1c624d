"""The paths whose change calls for a rebuild."""

from __future__ import annotations

import os
from dataclasses import dataclass

from odsbuild.cache.store import Cache
from odsbuild.engine.view import View
from odsbuild.engine.watched import WatchedPaths
from odsbuild.support.errors import OdsbuildError
from odsbuild.trees.tree import BuildTree, TreeOutput


@dataclass(frozen=True)
class Followed:
    """What the watcher follows between two builds."""

    sources: frozenset[str] = frozenset()  # the files that are read
    missing: frozenset[str] = frozenset()  # where a file, or a folder on the way to one, could appear
    declaring_files: frozenset[str] = frozenset()
    is_behind: bool = False  # whether some output was made from other files

    @property
    def paths(self) -> frozenset[str]:
        return self.sources | self.missing | self.declaring_files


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
    sources = frozenset(files.union(watched.files) - tree.self_made_sources(outputs))
    return Followed(sources, frozenset(watched.missing()), frozenset(tree.declaring_files(outputs)), watched.is_behind)
