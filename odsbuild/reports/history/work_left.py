"""The steps that Ninja has still to run, told apart by whether the last build should have run them."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cache, cached_property

from odsbuild.boot import CXX_LAUNCHER
from odsbuild.engine.journal import STATE_DIRECTORY
from odsbuild.reports.history.steps import Timeline
from odsbuild.reports.model.ninja_graph import NinjaCall, NinjaEdge, commands, due_outputs, edges_behind
from odsbuild.reports.model.ninja_log import SLACK_SECONDS, NinjaLog, path_of, time_of
from odsbuild.trees.cmake.tree import CMakeTree
from odsbuild.trees.tree import BuildTree


def edits_to_the_manifest(tree: BuildTree) -> list[str]:
    """The files that the Ninja file is made from, and that are newer than it is."""
    manifest = tree.ninja_file()
    edges = edges_behind(tree, NinjaCall(manifest, [manifest])).values()
    made = ((edge, time_of(path_of(tree, edge.outputs[0]))) for edge in edges if edge.rule != "phony")
    newer = (
        path_of(tree, name) for edge, time in made for name in edge.inputs if 0 < time < time_of(path_of(tree, name))
    )
    return list(dict.fromkeys(newer))


@dataclass
class WorkLeft:
    """What Ninja has still to do for the targets of a build, or else for the default ones."""

    tree: BuildTree
    timeline: Timeline
    call: NinjaCall | None
    log: NinjaLog

    def __post_init__(self) -> None:
        call = self.call or NinjaCall(self.tree.ninja_file())
        self.edges = edges_behind(self.tree, call)
        self._due = due_outputs(self.tree, call) if self.edges else {}
        self._time = cache(lambda name: time_of(path_of(self.tree, name)))
        self._steps = [edge for edge in dict.fromkeys(self.edges.values()) if edge.rule != "phony"]
        # After a run of CMake by hand there is no call, so a newer Ninja file is the build's own work.
        self._is_renewed = isinstance(self.tree, CMakeTree) and self._time(call.file) > self.timeline.started
        is_same = self._is_renewed or self._time(call.file) <= self.timeline.ended + SLACK_SECONDS
        self.is_known = bool(self.call and self.log.written and is_same)  # what the build had to do
        self._undone = list(filter(self._was_due, self._steps)) if self.is_known else []

    def ready(self) -> list[NinjaEdge]:
        """The steps that the build was to make, and that did not have to wait for another such."""
        users: dict[NinjaEdge, list[NinjaEdge]] = {}
        for edge in dict.fromkeys(self.edges.values()) if self._undone else ():
            for needed in filter(None, map(self.edges.get, (*edge.inputs, *edge.order_only))):
                users.setdefault(needed, []).append(edge)
        waiting: set[NinjaEdge] = set()
        pending = self._undone.copy()
        while pending:
            fresh = set(users.get(pending.pop(), ())) - waiting
            waiting |= fresh
            pending += fresh
        return [edge for edge in self._undone if edge not in waiting]

    def outdated(self) -> list[str]:
        """What has made steps due since: the file that was edited if the step is ours, or else the step's output."""
        found: dict[str, None] = {}
        undone = set(self._undone)
        for output, newer in self._due.items():
            if (edge := self.edges.get(output)) is None or edge.rule == "phony":
                continue
            # A step of ours that ran after the edit would have left a trace.
            if newer and newer not in self.edges and STATE_DIRECTORY not in newer and self._is_ours(edge):
                path = path_of(self.tree, newer)
                if self._time(newer) > self.timeline.started + SLACK_SECONDS and os.path.isfile(path):
                    found[path] = None
            elif edge not in undone and not self._is_virtual(edge) and STATE_DIRECTORY not in output:
                found[self.name(edge)] = None
        return list(found)

    def is_compile(self, edge: NinjaEdge) -> bool:
        return any(name in self._command(edge) for name in ("odsbuild-cxx", CXX_LAUNCHER))

    def paths(self, edge: NinjaEdge) -> list[str]:
        return [path_of(self.tree, output) for output in edge.outputs]

    def name(self, edge: NinjaEdge) -> str:
        return os.path.relpath(self.paths(edge)[0], self.tree.path)

    def _is_ours(self, edge: NinjaEdge) -> bool:
        return STATE_DIRECTORY in edge.outputs[0] + self._command(edge) or self.is_compile(edge)

    def _command(self, edge: NinjaEdge) -> str:
        return self._commands.get(edge.outputs[0], "")

    @cached_property
    def _commands(self) -> dict[str, str]:
        return commands(self.tree)

    @cached_property
    def _last_outputs(self) -> set[str]:
        return self.log.last_outputs()

    def _was_due(self, edge: NinjaEdge) -> bool:
        """Whether the build had to run it, and did not. After a further edit, a dry run alone would not tell."""
        timeline, output = self.timeline, edge.outputs[0]
        if not timeline.logged.isdisjoint(edge.outputs):
            return False
        if output not in self.log.stamps and not self._time(output):
            return True
        reasons = [self._due[name] for name in edge.outputs if name in self._due]
        stamp = max(self.log.stamps.get(name, self._time(name)) for name in edge.outputs)
        if stamp and (newer := [name for name in (*edge.inputs, *filter(None, reasons)) if self._time(name) > stamp]):
            return any(
                name in timeline.logged or self._time(name) <= timeline.started + SLACK_SECONDS for name in newer
            )
        if self._time(output):
            return "" in reasons  # Its command changed.
        # Either it has no file and runs every time, or the file was deleted: by hand, or by the tool as it failed.
        touched = max(self.log.written, self._time(os.path.dirname(output)))
        is_untouched = output not in self._last_outputs and touched <= timeline.ended + SLACK_SECONDS
        return is_untouched or (self._is_renewed and not self._is_virtual(edge))

    def _is_virtual(self, edge: NinjaEdge) -> bool:
        """Whether it seems to make no file, so that it is due for ever."""
        output = edge.outputs[0]
        return not self._time(output) and (edge.rule == "CUSTOM_COMMAND" or self.log.stamps.get(output) == 0)
