"""All that a tree's generators make. That is more than the outputs which odsbuild can bring up to date by itself."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from odsbuild.backends.interface import Job
from odsbuild.engine.journal import state_path
from odsbuild.reports.model.ninja_log import time_of
from odsbuild.support.depfile import read_depfile
from odsbuild.trees.cmake.rules import COMPOUND, FOLLOWED, UNTOUCHED, Rule, declared_rules
from odsbuild.trees.cmake.tree import CMakeTree
from odsbuild.trees.tblgen.command import journal_of
from odsbuild.trees.tblgen.rule_runs import read_rule_run
from odsbuild.trees.tree import BuildTree, TreeOutput

if TYPE_CHECKING:
    from odsbuild.trees.tblgen.rule_runs import RuleRun


@dataclass
class PlainOutput:
    """The output of a CMake rule that has no journal: the tool makes it by itself, or nothing has yet."""

    tree: str
    rule: Rule
    run: RuleRun | None

    @cached_property
    def path(self) -> str:
        return os.path.realpath(self.rule.output)

    @property
    def paths(self) -> list[str]:
        return [self.path]

    @property
    def name(self) -> str:
        return os.path.relpath(self.path, self.tree)

    @property
    def is_built(self) -> bool:
        return os.path.exists(self.path)

    @property
    def failure(self) -> str:
        return self.run["failure"] if self.run else ""

    @property
    def time(self) -> float:
        return self.run["time"] if self.run else time_of(self.path)

    @property
    def reason(self) -> str:
        """Why any change to its files runs it. It can follow "as"."""
        reasons = {**FOLLOWED, **UNTOUCHED}
        return reasons.get(self.rule.treatment, ("its command goes to the tool as it stands",))[0]

    @cached_property
    def sources(self) -> list[str]:
        """The real paths of the files that it last read."""
        listed = read_depfile(state_path(self.tree, "depfiles", self.rule.name))
        return list(filter(os.path.isfile, (os.path.realpath(os.path.join(self.tree, path)) for path in listed)))

    def changed_before(self) -> list[str]:
        """The sources that made it run, going by time stamps as the build does."""
        run = self.run
        return [path for path in self.sources if run and 0 < run["before"] < time_of(path) <= run["time"]]

    def changed_since(self) -> list[str]:
        return [path for path in self.sources if time_of(path) > self.time]


def reported_outputs(tree: BuildTree) -> list[TreeOutput]:
    """The outputs whose jobs are known, with those of the rules that do more than run a generator."""
    outputs = tree.outputs()
    for rule in (rule for rule in _rules(tree) if rule.treatment == COMPOUND):
        run, declared = read_rule_run(tree.path, rule.name), os.path.realpath(rule.output)
        paths = run["outputs"] if run else [declared]
        for path in paths:
            if state := (journal := journal_of(tree.path, path)).outputs.get(path):
                job = Job.from_document(state["inputs"]["job"])
                outputs.append(TreeOutput(job, journal, "" if declared in paths else declared))
    return outputs


def plain_outputs(tree: BuildTree, known: Sequence[TreeOutput]) -> list[PlainOutput]:
    """Those of the rules that have none of the `known` outputs."""
    taken = {path for output in known for path in output.paths}
    rules = (rule for rule in _rules(tree) if os.path.realpath(rule.output) not in taken)
    return [PlainOutput(tree.path, rule, read_rule_run(tree.path, rule.name)) for rule in rules]


def _rules(tree: BuildTree) -> list[Rule]:
    return declared_rules(tree.path) if isinstance(tree, CMakeTree) else []
