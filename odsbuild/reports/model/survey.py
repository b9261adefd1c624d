"""A build tree as `status`, `hotspots` and `report` read it: once, and without writing to it or to the cache."""

from __future__ import annotations

from odsbuild.cache.settings import cache_mode
from odsbuild.cache.store import Cache
from odsbuild.engine.view import View
from odsbuild.reports.model.compile_index import CompileIndex
from odsbuild.reports.model.lookup import Sources
from odsbuild.reports.model.outputs import plain_outputs, reported_outputs
from odsbuild.trees.tree import BuildTree


class TreeSurvey:
    """A tree's outputs and compiles. `sources` is None if it has no outputs, as with the compiler launcher alone."""

    def __init__(self, tree: BuildTree) -> None:
        self.tree = tree
        self.cache = Cache(mode="off" if cache_mode() == "off" else "read-only")
        self.outputs = reported_outputs(tree)
        self.plain_outputs = plain_outputs(tree, self.outputs)
        self.sources = Sources(tree, View(self.cache), self.outputs) if self.outputs else None
        self.index = CompileIndex(tree, self.outputs)
