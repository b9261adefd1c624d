"""The loop: build, see what that read, wait for it to change."""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from odsbuild.backends.python import is_native
from odsbuild.engine.result import RESULTS_VARIABLE, BuildResult
from odsbuild.project.file import load_project
from odsbuild.support import quickjson
from odsbuild.support.errors import OdsbuildError, printable_error
from odsbuild.support.startup import quick_command
from odsbuild.trees.driver import tree_lock
from odsbuild.trees.running import within_limit
from odsbuild.trees.tree import BuildTree, TreeOutput
from odsbuild.watch import transcript
from odsbuild.watch.children import Child, Children
from odsbuild.watch.followed import CompiledFiles, Followed, survey
from odsbuild.watch.monitor import Monitor

_Started = tuple[Child, IO[bytes]]  # with the file that takes what it prints


@dataclass(frozen=True)
class Rebuild:
    """One build in watch mode."""

    outputs: list[TreeOutput]
    started: float
    files: list[str]  # that set it off
    result: BuildResult
    printed: str  # warnings and errors


class Watcher:
    """Builds a tree again and again. `inbox` is an empty directory, in which the steps leave their results."""

    def __init__(self, tree: BuildTree, children: Children, monitor: Monitor, jobs: int | None, inbox: str) -> None:
        self._jobs = jobs
        self._tree = tree
        self._children = children
        self._monitor = monitor
        self._inbox = inbox
        self._home = os.getcwd()
        self._followed = Followed()
        self._is_redeclared = False
        self._native_generators: list[str] = []
        self._standby: _Started | None = None
        self._awaited: frozenset[str] = frozenset()
        self._compiled = CompiledFiles()
        self._outputs: list[str] = []

    @property
    def file_count(self) -> int:
        return len(self._followed.sources | self._compiled.paths)

    def follow_compiled(self, paths: frozenset[str], started: float) -> None:
        """Follow these sources and headers too. A command that was `started` then has just compiled them."""
        self._compiled.renew(paths, started)
        self._follow()

    def guard_outputs(self) -> None:
        """Build again if an output that is there now is deleted."""
        self._monitor.guard(self._outputs)

    def _follow(self) -> None:
        self._monitor.follow(self._followed.paths | self._awaited | self._compiled.paths, self._tree.source_directory())

    def rebuilds(self) -> Iterator[Rebuild]:
        """The builds, without end. One that was made only to be sure, and that brought no news, is passed over."""
        last = self._rebuild([], is_first=True)
        yield last
        is_retry = False
        while True:
            is_retry = self._followed.is_behind and last.result.succeeded and not is_retry
            changed = self._compiled.take_missed() or ([] if is_retry else self._monitor.wait())
            editable = self._followed.sources | self._followed.declaring_files | self._compiled.paths
            rebuild = self._rebuild(changed)
            was_edited = not editable.isdisjoint(rebuild.files)
            is_other_failure = not rebuild.result.succeeded and rebuild.printed != last.printed
            is_mended = rebuild.result.succeeded and not last.result.succeeded
            if was_edited or is_other_failure or is_mended or any(rebuild.result.outcomes.values()):
                yield rebuild
            last = rebuild

    def _rebuild(self, changed: list[str], *, is_first: bool = False) -> Rebuild:
        tree = self._tree
        marked = self._monitor.mark(filter(None, [tree.project_file]))
        # The build itself finds a .td file that was saved just now, but not one of these.
        changed = sorted({*changed, *(self._compiled.paths | self._followed.declaring_files).intersection(marked)})
        self._is_redeclared |= not self._followed.declaring_files.isdisjoint(changed)
        self._drop_stale_worker(changed)
        changed = self._compiled.without_echoes(changed)
        result = BuildResult()
        started = time.time()
        try:
            self._return_home()
            with tree_lock(tree.path):
                started = time.time()
                self._build(result, changed, started, is_first=is_first)
        except (OdsbuildError, OSError) as error:
            result.succeeded = False
            result.diagnostics.append(str(printable_error(error)))
        result.seconds = time.time() - started
        outputs = tree.outputs()
        earlier, self._followed = self._followed, survey(tree, outputs, self._followed)
        result.diagnostics += tree.notes_on_sources(self._followed.sources - earlier.sources)
        self._awaited = self._awaited_inputs() if self._is_redeclared else frozenset()
        self._follow()
        self._monitor.accept(self._followed.self_made)
        self._outputs = [*(output.job.output for output in outputs), *tree.unknown_outputs(outputs)]
        self.guard_outputs()
        self._native_generators = list({output.job.generator for output in outputs if is_native(output.job)})
        self._standby = self._standby or self._start_worker()
        printed = os.fsencode(transcript.without_repeats(result.diagnostics)).decode("utf-8", "replace")
        return Rebuild(outputs, started, changed, result, printed)

    def _return_home(self) -> None:
        """Enter the working directory afresh, as it may have been deleted. While the project is gone, do nothing."""
        os.chdir(self._home if os.path.isdir(self._home) else os.sep)
        landmark = self._tree.project_file or self._tree.path
        if not os.path.exists(landmark):
            raise OdsbuildError("it does not exist", where=landmark, hint="the build goes on when it is back")

    def _build(self, result: BuildResult, changed: list[str], started: float, *, is_first: bool) -> None:
        tree = self._tree
        try:
            needs_ninja = tree.before_rebuild(is_first=is_first, is_redeclared=self._is_redeclared, changed=changed)
        except OdsbuildError:
            self._is_redeclared = True
            raise
        needs_ninja |= bool(self._followed.self_made)
        if needs_ninja:
            if command := tree.ninja_command([]):
                self._run_ninja(result, command)
            result.diagnostics += tree.passed_over() if is_first else []
            result.add_from_journals(tree.path, started)
            if not result.succeeded:
                return
        self._is_redeclared = False
        if not needs_ninja or tree.overlooked([]):
            worker, self._standby = self._standby, None
            self._finish(result, worker or self._start_worker(), quickjson.dumps(changed))

    def _run_ninja(self, result: BuildResult, command: list[str]) -> None:
        with within_limit(command, self._tree.ninja_dir, self._jobs) as (limited, environment):
            environment = {**environment, "NINJA_STATUS": transcript.STATUS_MARK}
            self._finish(result, self._start(limited, self._tree.ninja_dir, environment), b"")

    def _start_worker(self) -> _Started:
        arguments = [self._tree.path, str(self._jobs or 0), *self._native_generators]
        return self._start([*quick_command("odsbuild.watch.worker"), *arguments], os.sep, dict(os.environ))

    def _drop_stale_worker(self, changed: list[str]) -> None:
        """End the waiting worker if it has died, or has loaded emitters that have changed since."""
        if self._standby is None:
            return
        child, output = self._standby
        if child.poll() is not None or any(path.endswith(".py") for path in changed):
            self._standby = None
            self._children.end(child)
            output.close()

    def _start(self, command: list[str], cwd: str, environment: dict[str, str]) -> _Started:
        output = tempfile.TemporaryFile()
        environment[RESULTS_VARIABLE] = self._inbox
        return self._children.start(command, cwd=cwd, env=environment, output=output), output

    def _finish(self, result: BuildResult, started: _Started, request: bytes) -> None:
        """Wait for Ninja or the worker, and add what it has to tell to the result."""
        child, output = started
        with output:
            status = self._children.finish(child, request)
            output.seek(0)
            result.diagnostics += transcript.step_outputs(os.fsdecode(output.read()))
        result.add_published(self._inbox)
        result.succeeded &= status == 0
        if status < 0:
            result.diagnostics.append(f"odsbuild: error: the build was killed by signal {-status}")

    def _awaited_inputs(self) -> frozenset[str]:
        """The files that the project file names. While it is refused, making one of them may be the cure."""
        if self._tree.project_file is None:
            return frozenset()
        try:
            project = load_project(self._tree.project_file)
        except OdsbuildError:
            return frozenset()
        return frozenset((*(target.input for target in project.targets), *project.emitters))
