"""The loop: build, see what that read, wait for it to change."""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from odsbuild.backends.python import is_native
from odsbuild.project.file import load_project
from odsbuild.support import quickjson
from odsbuild.support.errors import OdsbuildError, printable_error
from odsbuild.support.files import remove
from odsbuild.support.startup import quick_command
from odsbuild.trees.configure import reconfigure
from odsbuild.trees.driver import BuildResult, ninja_command, result_since, tree_lock, within_limit
from odsbuild.trees.plan import load_plan, stamp_path
from odsbuild.trees.tree import Entry, Tree
from odsbuild.watch import transcript
from odsbuild.watch.children import Child, Children
from odsbuild.watch.followed import Followed, survey
from odsbuild.watch.monitor import Monitor

_Outcome = tuple[bool, str]  # whether it succeeded, and what it printed
_Started = tuple[Child, IO[bytes]]  # with the file that takes what it prints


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
    def __init__(self, tree: Tree, children: Children, monitor: Monitor, jobs: int | None) -> None:
        self._jobs = jobs
        self._tree = tree
        self._children = children
        self._monitor = monitor
        self._home = os.getcwd()
        self._followed = Followed()
        self._must_configure = False
        self._standby: _Started | None = None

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
        self._drop_stale_worker(changed)
        started = time.time()
        try:
            self._return_home()
            with tree_lock(self._tree.path):
                started = time.time()
                if plan is None:
                    succeeded, printed = self._build_with_launcher(changed)
                else:
                    succeeded, printed = self._build_with_plan(changed, is_first=is_first)
                printed = transcript.diagnostics(printed)
                result = result_since(self._tree.path, started, succeeded=succeeded)
        except (OdsbuildError, OSError) as error:
            printed = str(printable_error(error))
            result = BuildResult(False, time.time() - started)
        entries = self._tree.entries()
        self._followed = survey(self._tree, entries, self._followed)
        paths = self._followed.paths
        if self._must_configure:
            paths |= self._awaited_inputs()
        self._monitor.follow(paths, self._tree.source_directory())
        self._standby = self._standby or self._start_worker()
        return Rebuild(self._tree, entries, started, changed, result, printed, len(self._followed.sources))

    def _return_home(self) -> None:
        """The working directory may have been deleted and made again. While the project is gone, make no folders."""
        os.chdir(self._home if os.path.isdir(self._home) else os.sep)
        plan = self._tree.plan
        landmark = plan.settings["project_file"] if plan else self._tree.path
        if not os.path.exists(landmark):
            raise OdsbuildError("it does not exist", where=landmark, hint="the build goes on when it is back")

    def _build_with_plan(self, changed: list[str], *, is_first: bool) -> _Outcome:
        assert self._tree.plan is not None
        # Another command may have configured the tree since, or it may have been deleted.
        plan = load_plan(self._tree.path)
        needs_ninja = is_first
        if plan is None or self._must_configure or not os.path.exists(plan.manifest_path):
            needs_ninja = self._must_configure = True
            plan = reconfigure(plan or self._tree.plan)
            self._must_configure = False
        self._tree = Tree(self._tree.path, plan)
        # Force Ninja's next scans, since it overlooks a file that was replaced by an older one.
        for stage in range(len(plan.stages)):
            remove(stamp_path(plan.tree, stage))
        # Only Ninja can make the files that a stage waits for.
        if not needs_ninja and not any(stage["depends"] for stage in plan.stages):
            return self._run_worker(changed)
        return self._run_ninja(ninja_command(self._tree, []))

    def _build_with_launcher(self, changed: list[str]) -> _Outcome:
        """Ninja is needed only to learn of new jobs."""
        printed = ""
        if self._must_configure or self._tree.unknown_outputs(self._tree.entries()):
            known = None
            # Running CMake again may declare outputs that the command did not ask for.
            while (command := ninja_command(self._tree, [])) != known:
                succeeded, printed = self._run_ninja(known := command)
                if not succeeded and ninja_command(self._tree, []) == known:
                    return False, printed
            self._must_configure = False
        succeeded, more = self._run_worker(changed)
        return succeeded, printed + more

    def _run_ninja(self, command: list[str] | None) -> _Outcome:
        if command is None:
            return True, ""
        with within_limit(command, self._jobs) as (limited, environment):
            env = {**environment, "NINJA_STATUS": transcript.STATUS_MARK}
            return self._finish(self._start(limited, cwd=self._tree.ninja_dir, env=env), b"")

    def _run_worker(self, changed: list[str]) -> _Outcome:
        worker, self._standby = self._standby, None
        return self._finish(worker or self._start_worker(), quickjson.dumps(changed))

    def _start_worker(self) -> _Started:
        jobs = self._tree.plan.all_jobs() if self._tree.plan else []
        native = dict.fromkeys(job.generator for job in jobs if is_native(job))
        arguments = [self._tree.path, str(self._jobs or 0), *native]
        return self._start([*quick_command("odsbuild.watch.worker"), *arguments], cwd=os.sep)

    def _drop_stale_worker(self, changed: list[str]) -> None:
        """It must not run emitters that it loaded before they changed."""
        if self._standby is None:
            return
        child, output = self._standby
        if child.poll() is not None or any(path.endswith(".py") for path in changed):
            self._standby = None
            self._children.end(child)
            output.close()

    def _start(self, command: list[str], *, cwd: str, env: dict[str, str] | None = None) -> _Started:
        output = tempfile.TemporaryFile()
        return self._children.start(command, cwd=cwd, env=env, output=output), output

    def _finish(self, started: _Started, request: bytes) -> _Outcome:
        child, output = started
        with output:
            status = self._children.finish(child, request)
            output.seek(0)
            killed = f"odsbuild: error: the build was killed by signal {-status}\n" if status < 0 else ""
            return status == 0, output.read().decode("utf-8", "replace") + killed

    def _awaited_inputs(self) -> frozenset[str]:
        """While the project file is refused, making one of the files that it names may be the cure."""
        if self._tree.plan is None:
            return frozenset()
        try:
            project = load_project(self._tree.plan.settings["project_file"])
        except OdsbuildError:
            return frozenset()
        return frozenset((*(target.input for target in project.targets), *project.emitters))
