"""How much of a build tree odsbuild covers: each generator and each compile, with the reason for what it does not."""

from __future__ import annotations

import os
from typing import Literal, TypedDict

from odsbuild.backends.arguments import UnusualCommandError
from odsbuild.backends.interface import Job
from odsbuild.cache.store import Cache
from odsbuild.cxx.reasons import describe
from odsbuild.engine.journal import Journal
from odsbuild.engine.keying import keying_of
from odsbuild.engine.view import View
from odsbuild.reports.model.compile_index import Compile, read_compiles
from odsbuild.reports.model.compiles import compile_coverage, split_obstacle
from odsbuild.reports.model.outputs import reported_outputs
from odsbuild.support.errors import OdsbuildError
from odsbuild.trees.cmake.rules import COMPOUND, FOLLOWED, UNTOUCHED, Rule, declared_command, declared_rules
from odsbuild.trees.cmake.tree import CMakeTree
from odsbuild.trees.tblgen.command import PASSED, journal_of
from odsbuild.trees.tblgen.tree import LauncherTree
from odsbuild.trees.tree import BuildTree

Level = Literal[
    "records", "files", "depfile", "not_routed", "unknown",
    "sliced", "plain", "whole", "passed_through",
    "base", "no_base", "split", "not_split",
]  # fmt: skip
LEVELS: dict[Level, str] = {
    "records": "keyed on records",
    "files": "keyed on whole files",
    "depfile": "not cached, but given a right depfile",
    "not_routed": "not routed",
    "unknown": "not known yet",
    "sliced": "tracked by declaration",
    "plain": "with no header to track",
    "whole": "covered in part",
    "passed_through": "passed through",
    "base": "compiled with a base",
    "no_base": "compiled without a base",
    "split": "split",
    "not_split": "not split",
}
_Verdict = tuple[Level, str, str]  # with its reason and its remedy


class CoveredJson(TypedDict):
    """The outputs or objects that are covered to one level, for one reason. The reason can follow "as"."""

    level: Level
    reason: str
    remedy: str
    files: list[str]
    notes: list[str]  # for each of those, if there is more to say


class CoverageJson(TypedDict):
    """The coverage in `doctor --json`."""

    generators: list[CoveredJson]
    compiles: list[CoveredJson]
    bases: list[CoveredJson]
    splits: list[CoveredJson]  # of the files that define or register ops


def coverage(tree: BuildTree) -> CoverageJson:
    """Runs no generator, and writes nothing."""
    view = View(Cache(mode="read-only"))
    known, files = reported_outputs(tree), read_compiles(tree)
    verdicts = {output.job.output: _judge_job(output.job, view, output.journal) for output in known}
    if isinstance(tree, CMakeTree):
        taken = {path for output in known for path in output.paths}
        ran = {output.job.output: output.job for output in LauncherTree(tree.path).outputs()}
        for rule in declared_rules(tree.path):
            if (output := os.path.realpath(rule.output)) not in taken:
                verdicts[output] = _judge_rule(tree.path, rule, ran.get(output), view)
    groups: dict[_Verdict, list[str]] = {}
    for output, verdict in sorted(verdicts.items()):
        groups.setdefault(verdict, []).append(os.path.relpath(output, tree.path))
    return {
        "generators": _listed(groups),
        "compiles": _listed(_compile_groups(tree.path)),
        "bases": _listed(_base_groups(files)),
        "splits": _listed(*_split_groups(files)),
    }


def unverifiable(tree: BuildTree) -> dict[str, str]:
    """The outputs of generators that odsbuild cannot run by itself, by real path, each with the reason."""
    reasons = {COMPOUND: ("its rule does more than run the generator", ""), **FOLLOWED, **UNTOUCHED}
    rules = declared_rules(tree.path) if isinstance(tree, CMakeTree) else []
    return {os.path.realpath(rule.output): reasons[rule.treatment][0] for rule in rules if rule.treatment in reasons}


def _judge_job(job: Job, view: View, journal: Journal) -> _Verdict:
    try:
        keying = keying_of(job, view, journal)
    except OdsbuildError as error:
        return "unknown", error.message, error.hint
    if not keying.is_cached:
        return "depfile", keying.reason, keying.remedy
    return "records" if keying.is_on_records else "files", keying.reason, keying.remedy


def _judge_rule(tree: str, rule: Rule, last_job: Job | None, view: View) -> _Verdict:
    if rule.treatment in FOLLOWED:
        return "depfile", *FOLLOWED[rule.treatment]
    if rule.treatment in UNTOUCHED:
        return "not_routed", *UNTOUCHED[rule.treatment]
    try:
        job = declared_command(tree, rule.name).read(view)[0]
    except UnusualCommandError as problem:
        if problem.reason in PASSED:
            return "depfile", *PASSED[problem.reason]
        if last_job is None:
            return "unknown", "only running the rule tells what it asks for", "build it"
        job = last_job
    except OdsbuildError:
        return "unknown", f"the tool of {rule.tool} cannot be run", "build it"
    return _judge_job(job, view, journal_of(tree, job.output))


def _compile_groups(tree: str) -> dict[_Verdict, list[str]]:
    found = compile_coverage(tree)
    groups: dict[_Verdict, list[str]] = {
        ("sliced", "", ""): found["sliced"],
        ("plain", "", ""): found["nothing_to_slice"],
    }
    for each in found["whole"]:
        groups["whole", each["sentence"], each["remedy"]] = each["objects"]
    for each in found["passed_through"]:
        groups["passed_through", each["sentence"], each["remedy"]] = each["objects"]
    return groups


def _base_groups(files: list[Compile]) -> dict[_Verdict, list[str]]:
    """A split file goes by the first of its pieces that has no base."""
    groups: dict[_Verdict, list[str]] = {}
    for file in (file for file in files if file.state["outcome"] != "failed"):
        states = [each.state for each in file.pieces or [file]]
        if reason := next(filter(None, (state.get("no_base") for state in states)), None):
            groups.setdefault(("no_base", *describe(reason)), []).append(file.object)
        elif any(state.get("base") for state in states):
            groups.setdefault(("base", "", ""), []).append(file.object)
    return groups


def _split_groups(files: list[Compile]) -> tuple[dict[_Verdict, list[str]], dict[str, str]]:
    """The groups, and a note for each object."""
    groups: dict[_Verdict, list[str]] = {}
    notes = {}
    for file in files:
        for kind, subject, detail in file.state["reasons"]:
            if kind == "split":
                groups.setdefault(("split", "", ""), []).append(file.object)
                notes[file.object] = f"{file.source}: its rest and {subject} shards"
            elif kind == "not_split":
                reason = split_obstacle(file.state)
                sentence, remedy = describe(reason, has_details=True) if reason else ("Something stood in the way.", "")
                groups.setdefault(("not_split", sentence, remedy), []).append(file.object)
                notes[file.object] = f"{os.path.normpath(os.path.join(file.directory, subject))}: {detail}"
    return groups, notes


def _listed(groups: dict[_Verdict, list[str]], notes: dict[str, str] | None = None) -> list[CoveredJson]:
    order = sorted(groups.items(), key=lambda group: (list(LEVELS).index(group[0][0]), -len(group[1])))
    return [
        {
            "level": level,
            "reason": reason,
            "remedy": remedy,
            "files": files,
            "notes": [notes[file] for file in files] if notes else [],
        }
        for (level, reason, remedy), files in order
        if files
    ]
