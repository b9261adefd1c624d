"""A launcher tree that CMake made with the module, and that therefore lists its rules."""

from __future__ import annotations

import functools
import glob
import os
from collections.abc import Callable

from odsbuild.backends.arguments import UnusualCommandError
from odsbuild.cache.store import Cache
from odsbuild.engine.journal import state_path
from odsbuild.engine.view import View
from odsbuild.project.init.sources import find_td_files
from odsbuild.support.depfile import read_depfile
from odsbuild.support.errors import OdsbuildError, UsageError
from odsbuild.support.files import is_within, remove, touch
from odsbuild.support.process import find_program
from odsbuild.trees import DEFAULT_MANIFEST
from odsbuild.trees.cmake import files as cmake
from odsbuild.trees.cmake.batch import STAMP_SUFFIX
from odsbuild.trees.cmake.rules import (
    BATCHED,
    LAUNCHED,
    UNTOUCHED,
    Rule,
    command_path,
    declared_command,
    declared_rules,
    generated_files,
    may_be_generated,
)
from odsbuild.trees.ninja import ask_ninja, inputs_of, not_needed, unbuildable
from odsbuild.trees.tblgen.command import journal_of
from odsbuild.trees.tblgen.rule_runs import read_rule_run
from odsbuild.trees.tblgen.tree import LauncherTree
from odsbuild.trees.tree import TreeOutput

_CMAKE_LISTS = "CMakeLists.txt"


def check_module(path: str) -> None:
    """Raise unless CMake's last successful run in this tree had the module, and was in this very directory."""
    home = cmake.cached(path, "CMAKE_CACHEFILE_DIR")
    if home and not (os.path.isdir(home) and os.path.samefile(home, path)):
        message = f"the CMake build in {path} was moved or copied from {home}, and its rules still work there"
        raise UsageError(message, hint=f"remove {cmake.CACHE_FILE} from it, and run cmake as at first")
    if not cmake.build_files(path):
        hint = f"run `cmake {path}`, and mend what it reports"
        raise UsageError(f"CMake has not finished configuring {path}", hint=hint)
    if not cmake.uses_module(path):
        hint = 'run cmake again with -DCMAKE_PROJECT_INCLUDE="$(odsbuild cmake-file)", and read any warning'
        raise UsageError(f"the CMake build in {path} does not use odsbuild", hint=hint)


class CMakeTree(LauncherTree):
    """Its jobs are those of the rules as they are now, which may differ from what last ran."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._dead: dict[str, str] = {}
        self._cmake_inputs: list[str] = []

    def outputs(self) -> list[TreeOutput]:
        built = {output.job.output: output for output in super().outputs()}
        rules = declared_rules(self.path)
        by_output = {os.path.realpath(rule.output): rule for rule in rules if rule.treatment in (BATCHED, LAUNCHED)}
        view = functools.cache(lambda: View(Cache()))
        current = (
            self._as_declared(built[path], rule, view) if path in built else self._without_journal(path, rule, view)
            for path, rule in sorted(by_output.items())
        )
        return [output for output in current if output]

    def followed_outputs(self) -> list[TreeOutput]:
        kept = set(map(os.path.realpath, self._made_on_request()))
        return [output for output in self.outputs() if output.job.output not in kept]

    def unknown_outputs(self, known: list[TreeOutput]) -> list[str]:
        return sorted(self._declared() - {output.job.output for output in known})

    def passed_over(self) -> list[str]:
        alone = (rule for rule in declared_rules(self.path) if rule.treatment in UNTOUCHED)
        reasons = self._dead | {f"rules of {rule.tool}": UNTOUCHED[rule.treatment][0] for rule in alone}
        return [f"{name}: note: not built, as {reason}\n" for name, reason in reasons.items()]

    def source_directory(self) -> str:
        return cmake.source_directory(self.path) or os.getcwd()

    def declaring_files(self, known: list[TreeOutput]) -> set[str]:
        directories = {os.path.dirname(os.path.join(output.job.cwd, output.job.input)) for output in known}
        lists = (os.path.join(directory, _CMAKE_LISTS) for directory in (self.source_directory(), *directories))
        return {state_path(self.path, "outputs"), *cmake.build_files(self.path), *filter(os.path.exists, lists)}

    def other_sources(self, known: list[TreeOutput]) -> set[str]:
        unknown = set(self.unknown_outputs(known))
        if not unknown:
            return set()
        rules = (rule for rule in declared_rules(self.path) if os.path.realpath(rule.output) in unknown)
        listed = (path for rule in rules for path in read_depfile(state_path(self.path, "depfiles", rule.name)))
        files = (path for path in listed if os.path.isabs(path) and not is_within(path, self.path))
        return {*find_td_files(self.source_directory()), *filter(os.path.isfile, files)}

    def self_made_sources(self, sources: frozenset[str]) -> set[str]:
        if not self._has_manifest() or is_within(os.path.realpath(self.source_directory()), self.path):
            return set()
        outside = generated_files(self.path)
        return {path for path in sources if may_be_generated(path, self.path, outside)}

    def notes_on_sources(self, sources: frozenset[str]) -> list[str]:
        if self._has_manifest() or is_within(os.path.realpath(self.source_directory()), self.path):
            return []
        note = "note: with Makefiles, watch does not follow what this is made from; run make after such an edit"
        return [f"{path}: {note}\n" for path in sorted(sources) if may_be_generated(path, self.path, set())]

    def left_to_ninja(self, known: list[TreeOutput], self_made: set[str]) -> set[str]:
        return self_made | (set(self.unknown_outputs(known)) - self._dead_paths()) if self._has_manifest() else set()

    def ninja(self) -> str:
        chosen = cmake.ninja_program(self.path)
        if chosen is None:
            return super().ninja()
        ninja = find_program(chosen)
        if ninja is None:
            hint = "run cmake again with -DCMAKE_MAKE_PROGRAM=PATH_TO_NINJA"
            raise OdsbuildError(f"cannot find {chosen}, the Ninja of this tree", where=self.path, hint=hint)
        return ninja

    def ninja_names(self) -> dict[str, str]:
        return {
            os.path.realpath(path): os.path.relpath(path, self.path) if is_within(path, self.path) else path
            for path in cmake.declared_outputs(self.path) or []
        }

    def ninja_command(self, targets: list[str]) -> list[str] | None:
        if not self._has_manifest():
            return None
        if not targets:
            names, kept = self.ninja_names().values(), self._made_on_request()
            self._dead = dict.fromkeys(kept, "it is outside the build tree, and `all` does not need it")
            self._dead |= unbuildable(self.ninja(), self.path, [name for name in names if name not in kept])
            targets = [name for name in names if name not in self._dead]
        return [self.ninja(), "-k", "0", "--", *targets] if targets else None

    def before_build(self) -> None:
        if not self._has_manifest():
            message = "Make cannot be asked to run the generators alone"
            raise UsageError(message, where=self.path, hint="run make there, or configure a tree with -GNinja")
        self._bring_rules_up_to_date()
        try:
            is_behind = bool(self.overlooked([]))
        except OdsbuildError:  # Ninja may yet make the tool; if not, the rule's step says what is wrong.
            is_behind = True
        if is_behind:
            self._force_batches()

    def overlooked(self, targets: list[str]) -> list[TreeOutput]:
        dead = self._dead_paths()
        wanted = self.outputs() if targets else self.followed_outputs()
        live = [output for output in wanted if output.job.output not in dead]
        return [TreeOutput(task.job, task.journal) for task in self._behind(live, targets)]

    def before_rebuild(self, *, is_first: bool, is_redeclared: bool, changed: list[str]) -> bool:
        """Ninja is needed for new rules, and for the outputs whose jobs are not known."""
        cache_file = os.path.join(self.path, cmake.CACHE_FILE)
        if _CMAKE_LISTS in map(os.path.basename, changed) and os.path.exists(cache_file):
            # Ninja overlooks a file that was saved while CMake ran, or replaced by an older one.
            touch(cache_file)
        is_redeclared |= is_first or cmake.declared_outputs(self.path) is None or self._must_run_cmake()
        if is_redeclared:
            self._bring_rules_up_to_date()
            if self._has_manifest():
                self._cmake_inputs = inputs_of(self.ninja(), self.path, DEFAULT_MANIFEST)
        self._force_batches()
        dead = self._dead_paths()
        known = self.outputs()
        if not known and not self._has_manifest():
            raise OdsbuildError("nothing has been generated in this tree", where=self.path, hint="run make there")
        is_any_dead_known = any(output.job.output in dead for output in known)
        return is_redeclared or is_any_dead_known or not dead.issuperset(self.unknown_outputs(known))

    def _has_manifest(self) -> bool:
        return super()._has_manifest() and not cmake.uses_make(self.path)

    def _dead_paths(self) -> set[str]:
        return {os.path.realpath(os.path.join(self.path, name)) for name in self._dead}

    def _must_run_cmake(self) -> bool:
        """Whether CMake's files have changed. They lie in too many directories to watch them all."""
        try:
            written = os.path.getmtime(os.path.join(self.path, DEFAULT_MANIFEST))
            return any(os.path.getmtime(path) > written for path in self._cmake_inputs)
        except OSError:
            return bool(self._cmake_inputs)

    def _made_on_request(self) -> list[str]:
        """The outputs outside the tree, unless `all` is known to need them. They may be the user's to keep."""
        outside = [path for path in cmake.declared_outputs(self.path) or [] if not is_within(path, self.path)]
        return not_needed(self.ninja(), self.path, outside, []) if self._has_manifest() else outside

    def _declared(self) -> set[str]:
        return set(map(os.path.realpath, cmake.declared_outputs(self.path) or []))

    def _as_declared(self, output: TreeOutput, rule: Rule, view: Callable[[], View]) -> TreeOutput | None:
        """The output with the job that its rule has now, or None if only the build tool can tell what that is."""
        command = command_path(self.path, rule.name)
        if not os.path.exists(command):
            # Ninja, unlike Make, is asked to build first whenever the rules have changed.
            return output if self._has_manifest() else None
        # CMake leaves the file alone while the command stays the same.
        same = output if output.state and os.path.getmtime(command) < output.state["time"] else None
        # A tool whose result has no key is given the rule's very arguments, which no journal holds.
        if same and output.state and output.state["key"]:
            return same
        try:
            return TreeOutput(declared_command(self.path, rule.name).read(view())[0], output.journal)
        except (UnusualCommandError, OdsbuildError):
            return same

    def _without_journal(self, path: str, rule: Rule, view: Callable[[], View]) -> TreeOutput | None:
        """An output that the build made and whose journal is lost, if its rule tells the job. Ninja would trust it."""
        if not os.path.exists(path) or not (is_within(path, self.path) or read_rule_run(self.path, rule.name)):
            return None
        try:
            job, _ = declared_command(self.path, rule.name).read(view())
        except (UnusualCommandError, OdsbuildError):
            return None
        is_ours = job.output == path and not view().keys(job).unit.error
        return TreeOutput(job, journal_of(self.path, path)) if is_ours else None

    def _bring_rules_up_to_date(self) -> None:
        """Let CMake run if its files changed, since it may declare other outputs, or turn the module off.

        Then have Ninja run those whose outputs nothing else can check.
        """
        if self._has_manifest():
            done = ask_ninja(self.ninja(), self.path, DEFAULT_MANIFEST)
            # With CMAKE_SUPPRESS_REGENERATION there is no such rule.
            if done.returncode and f"unknown target '{DEFAULT_MANIFEST}'" not in done.stderr:
                raise OdsbuildError(f"CMake failed in {self.path}", details=(done.stdout + done.stderr).rstrip())
        check_module(self.path)
        if cmake.declared_outputs(self.path) is None:
            hint = f"run `cmake {self.path}`"
            raise OdsbuildError("odsbuild's files in this tree are gone", where=self.path, hint=hint)
        cmake.forget_runs(self.path, list(filter(self._is_unaccounted_for, declared_rules(self.path))))

    def _is_unaccounted_for(self, rule: Rule) -> bool:
        """Whether the rule's journal is lost, and only running it would tell its job."""
        if rule.treatment not in (BATCHED, LAUNCHED):
            return False
        try:
            declared_command(self.path, rule.name)
        except (UnusualCommandError, OdsbuildError):
            return not journal_of(self.path, os.path.realpath(rule.output)).outputs
        return False

    def _force_batches(self) -> None:
        """Make Ninja run the batches next time, since it overlooks a file that was replaced by an older one."""
        for stamp in glob.glob(f"{glob.escape(state_path(self.path, 'batches'))}/*{STAMP_SUFFIX}"):
            remove(stamp)
