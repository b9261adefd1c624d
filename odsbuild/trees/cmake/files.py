"""What CMake and the module leave in a build tree, and the programs that we put there for them."""

from __future__ import annotations

import os
import re

from odsbuild.boot import CMAKE_BATCH, CMAKE_STEPS, CXX_LAUNCHER, TBLGEN_LAUNCHER
from odsbuild.engine.journal import state_path
from odsbuild.engine.task import Task
from odsbuild.support.files import make_directory, read_bytes, write_if_changed
from odsbuild.trees import DEFAULT_MANIFEST
from odsbuild.trees.cmake.rules import BATCHED, Rule, declared_rules, read_listing
from odsbuild.trees.cmake.tickets import CHECKER, TRIGGER_KEEPER, ticket_path
from odsbuild.trees.furnishing import copy_trait_headers, write_program, write_programs

CACHE_FILE = "CMakeCache.txt"
_PROGRAMS = {
    "odsbuild-tblgen": TBLGEN_LAUNCHER,
    "odsbuild-cxx": CXX_LAUNCHER,
    "odsbuild-batch": CMAKE_BATCH,
    "odsbuild-steps": CMAKE_STEPS,
}
# What each generator writes once it has all gone well, and where it lists the files that CMake read.
_NINJA_FILES, _MAKE_FILES = (DEFAULT_MANIFEST, "CMakeFiles/common.ninja"), ("CMakeFiles/Makefile.cmake",)


def furnish(tree: str) -> None:
    """Write the programs that the tree's rules call, and the headers that its compiles may include."""
    tree = os.path.realpath(tree)
    write_programs(tree, _PROGRAMS)
    write_program(tree, "odsbuild-ticket", CHECKER)
    write_program(tree, "odsbuild-triggers", TRIGGER_KEEPER)
    # Install rules that take every header of the tree leave this directory out.
    copy_trait_headers(os.path.join(tree, "CMakeFiles", "odsbuild", "include"))
    make_directory(state_path(tree, "depfiles"))


def forget_unbatched_runs(tree: str) -> None:
    """Take the outputs that have just joined a batch out of Ninja's log. Call it before CMake writes the new rules.

    A batch makes outputs that Ninja did not ask for. If the old command came back, the log would vouch for those.
    """
    manifest = os.fsdecode(read_bytes(os.path.join(tree, DEFAULT_MANIFEST)) or b"")
    before = set(re.findall(r'/odsbuild-ticket"? --odsbuild-rule=(\w+)', manifest))
    joined = (rule for rule in declared_rules(tree) if rule.treatment == BATCHED and rule.name not in before)
    forget_runs(tree, list(joined))


def forget_outdated_depfiles(tree: str, tasks: list[Task]) -> None:
    """Make Ninja run the rules whose outputs were just made without it from other files, which it does not know of.

    It may keep a depfile in a log of its own, so only the rule's step can renew that. A ticket's lists no sources.
    """
    if outputs := {task.job.output for task in tasks if task.outcome and _has_other_sources(task)}:
        rules = (rule for rule in declared_rules(tree) if os.path.realpath(rule.output) in outputs)
        forget_runs(tree, [rule for rule in rules if not read_bytes(ticket_path(tree, rule.name))])


def _has_other_sources(task: Task) -> bool:
    before = task.last and task.journal.snapshots.get(task.last["inputs"]["snapshot"])
    return not before or before["files"].keys() != task.keys.unit.snapshot["files"].keys()


def forget_runs(tree: str, rules: list[Rule]) -> None:
    """Take the rules' outputs out of Ninja's log, so that it runs them again."""
    names = {os.fsencode(rule.output.removeprefix(tree + os.sep)) for rule in rules}
    log = os.path.join(tree, ".ninja_log")
    if names and (text := read_bytes(log)):
        write_if_changed(
            log, b"\n".join(line for line in text.split(b"\n") if names.isdisjoint(line.split(b"\t")[3:4]))
        )


def build_files(tree: str) -> list[str]:
    """The files that CMake generated for the build tool. There are none until it has once succeeded."""
    names = _MAKE_FILES if uses_make(tree) else _NINJA_FILES
    return [path for name in names if os.path.exists(path := os.path.join(tree, name))]


def uses_make(tree: str) -> bool:
    """The files alone do not tell, since CMake leaves those of an earlier generator."""
    return "Makefiles" in (cached(tree, "CMAKE_GENERATOR") or "")


def uses_module(tree: str) -> bool:
    """Whether the tree's present rules were made with the module. Our own files outlive its being turned off."""
    # The module is listed even if it turns itself off. A tree of 0.1.0, which has no `rules`, may list nothing else.
    is_old = os.path.exists(state_path(tree, "outputs")) and not os.path.exists(state_path(tree, "rules"))
    texts = (read_bytes(path) or b"" for path in build_files(tree))
    return any(b".odsbuild/bin/" in text or (is_old and b"/odsbuild.cmake" in text) for text in texts)


def declared_outputs(tree: str) -> list[str] | None:
    """The outputs that the module routed when CMake last ran, or None if it never ran here."""
    outputs = read_listing(state_path(tree, "outputs"), "outputs")
    return None if outputs is None else [os.path.normpath(os.path.join(tree, output)) for output in outputs]


def backend(tree: str) -> str:
    return cached(tree, "ODSBUILD_BACKEND") or "tblgen"


def source_directory(tree: str) -> str | None:
    return cached(tree, "CMAKE_HOME_DIRECTORY")


def ninja_program(tree: str) -> str | None:
    """The Ninja that CMake builds this tree with. Another version would discard or misread its log."""
    return cached(tree, "CMAKE_MAKE_PROGRAM") if "Ninja" in (cached(tree, "CMAKE_GENERATOR") or "") else None


def cached(tree: str, variable: str) -> str | None:
    """A value in the tree's CMakeCache.txt."""
    cache = os.fsdecode(read_bytes(os.path.join(tree, CACHE_FILE)) or b"")
    return cache.partition(f"\n{variable}:")[2].partition("\n")[0].partition("=")[2] or None
