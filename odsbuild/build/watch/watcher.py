"""The loop: build, see what that read, wait for it to change."""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass

from odsbuild.build.configure import reconfigure
from odsbuild.build.driver import BuildResult, ninja_command, result_since, tree_lock
from odsbuild.build.plan import load_plan, stamp_path
from odsbuild.build.project import load_project
from odsbuild.build.tree import Entry, Tree
from odsbuild.build.watch import transcript
from odsbuild.build.watch.children import Children
from odsbuild.build.watch.followed import Followed, survey
from odsbuild.build.watch.monitor import Monitor
from odsbuild.support.errors import OdsbuildError, from_os_error
from odsbuild.support.files import remove
from odsbuild.support.startup import quick_command


@dataclass(frozen=True)
class Rebuild:
    tree: Tree
    entries: list[Entry]
    started: float
    files: list[str]  # that set it off
    result: BuildResult
    printed: str  # warnings and errors
    followed: int  # the number of files


class Watcher:
    def __init__(self, tree: Tree, children: Children, monitor: Monitor) -> None:
        self._tree = tree
        self._children = children
        self._monitor = monitor
        self._followed = Followed()
        self._must_configure = False

    def rebuilds(self) -> Iterator[Rebuild]:
        """Never ends. A rebuild that was made only to be sure, and that brought no news, is passed over."""
        last = self._rebuild([], is_first=True)
        yield last
        is_retry = False
        while True:
            is_retry = self._followed.is_behind and last.result.succeeded and not is_retry
            changed = [] if is_retry else self._monitor.wait()
            was_edited = not (self._followed.sources | self._followed.declarations).isdisjoint(changed)
            rebuild = self._rebuild(changed)
            is_other_failure = not rebuild.result.succeeded and rebuild.printed != last.printed
            is_mended = rebuild.result.succeeded and not last.result.succeeded
            if was_edited or is_other_failure or is_mended or any(rebuild.result.outcomes.values()):
                yield rebuild
            last = rebuild

    def _rebuild(self, changed: list[str], *, is_first: bool = False) -> Rebuild:
        plan = self._tree.plan
        self._monitor.mark([plan.settings["project_file"]] if plan else [])
        self._must_configure |= not self._followed.declarations.isdisjoint(changed) or (is_first and plan is None)
        started = time.time()
        try:
            with tree_lock(self._tree.path):
                started = time.time()
                succeeded, printed = self._build_with_launcher() if plan is None else self._build_with_plan()
                result = result_since(self._tree.path, started, succeeded=succeeded)
        except (OdsbuildError, OSError) as error:
            printed = str(from_os_error(error) if isinstance(error, OSError) else error)
            result = BuildResult(False, time.time() - started)
        entries = self._tree.entries()
        self._followed = survey(self._tree, entries)
        paths = self._followed.paths
        if self._must_configure:
            paths |= self._awaited_inputs()
        self._monitor.follow(paths, self._tree.source_directory())
        return Rebuild(self._tree, entries, started, changed, result, printed, len(self._followed.sources))

    def _build_with_plan(self) -> tuple[bool, str]:
        assert self._tree.plan is not None
        # Another command may have configured the tree since, or it may have been deleted.
        plan = load_plan(self._tree.path)
        if plan is None or self._must_configure or not os.path.exists(plan.manifest_path):
            self._must_configure = True
            plan = reconfigure(plan or self._tree.plan)
            self._must_configure = False
        self._tree = Tree(self._tree.path, plan)
        # Force the scans, since Ninja overlooks a file that was replaced by an older one.
        for stage in range(len(plan.stages)):
            remove(stamp_path(plan.tree, stage))
        return self._run(ninja_command(self._tree, []))

    def _build_with_launcher(self) -> tuple[bool, str]:
        """Ninja is needed only to learn of new jobs."""
        printed = ""
        if self._must_configure or self._tree.unknown_outputs(self._tree.entries()):
            known = None
            # Running CMake again may declare outputs that the command did not ask for.
            while (command := ninja_command(self._tree, [])) != known:
                succeeded, printed = self._run(known := command)
                if not succeeded and ninja_command(self._tree, []) == known:
                    return False, printed
            self._must_configure = False
        succeeded, more = self._run([*quick_command("odsbuild.build.watch.catch_up"), self._tree.path])
        return succeeded, "\n".join(filter(None, (printed, more)))

    def _run(self, command: list[str] | None) -> tuple[bool, str]:
        if command is None:
            return True, ""
        with tempfile.TemporaryFile() as output:
            env = {**os.environ, "NINJA_STATUS": transcript.STATUS_MARK}
            status = self._children.run(command, cwd=self._tree.path, env=env, output=output)
            output.seek(0)
            return status == 0, transcript.diagnostics(output.read().decode("utf-8", "replace"))

    def _awaited_inputs(self) -> frozenset[str]:
        """While the project file is refused, making one of the files that it names may be the cure."""
        if self._tree.plan is None:
            return frozenset()
        try:
            project = load_project(self._tree.plan.settings["project_file"])
        except OdsbuildError:
            return frozenset()
        return frozenset((*(target.input for target in project.targets), *project.emitters))
