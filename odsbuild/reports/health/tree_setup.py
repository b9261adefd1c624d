"""What a build tree's own commands show: its mode, the installation that it calls, and its linker."""

from __future__ import annotations

import os
import re
import shlex
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from odsbuild.boot import CXX_LAUNCHER
from odsbuild.reports.health.bazel_setup import RUN_AGAIN
from odsbuild.reports.health.finding import ERROR, NOTE, OK, WARNING, Finding
from odsbuild.reports.model.compile_index import read_compiles
from odsbuild.reports.model.ninja_graph import commands
from odsbuild.support.files import read_bytes
from odsbuild.support.process import run
from odsbuild.support.resources import PACKAGE_DIR
from odsbuild.trees.bazel.files import FAST_CONFIG
from odsbuild.trees.bazel.tree import BazelTree
from odsbuild.trees.cmake import files as cmake
from odsbuild.trees.cmake.tree import CMakeTree
from odsbuild.trees.furnishing import program_path
from odsbuild.trees.tree import BuildTree

# By whether the launcher has --precompile and --split.
_MODES = {(False, False): "default", (True, False): "precompiled", (False, True): "split", (True, True): "fast"}
# A program of ours names its Python, and the folder that holds the package or else the package's boot.py.
_CALL = re.compile(
    r"\A#!(/\S+) -IS\n.*\nsys\.path\.append\('(.*)'\)|^exec '?(/.*?)'? -I -S '?(/.*?)/odsbuild/boot\.py", re.M
)
_DRIVER = re.compile(r"(?:.*[/-])?(?:c\+\+|g\+\+|clang\+\+|cc|gcc|clang)(?:-[\d.]+)?")
_CHOOSES_THE_LINKER = ("-fuse-ld=", "--ld-path=", "-B/", "--target=", "-flto")
_SLOW_LINKER = re.compile(r"^GNU (?:ld|gold)\b", re.MULTILINE)


def tree_findings(tree: BuildTree) -> Iterator[Finding]:
    lines = list(commands(tree).values()) or _makefile_commands(tree)
    yield from _installation(tree)
    yield _mode(tree, lines)
    yield from _linkers(tree, lines)


def _makefile_commands(tree: BuildTree) -> list[str]:
    directories = _text(f"{tree.path}/CMakeFiles/TargetDirectories.txt").splitlines()
    texts = (_text(f"{directory}/{name}") for directory in directories for name in ("build.make", "link.txt"))
    return [line for text in texts for line in text.splitlines() if " -o " in line]


def _text(path: str) -> str:
    return os.fsdecode(read_bytes(path) or b"")


def _installation(tree: BuildTree) -> Iterator[Finding]:
    remedy = f"run `odsbuild configure -B {tree.path}` with the options that it had, or `odsbuild build -B {tree.path}`"
    modules = (cmake.cached(tree.path, "CMAKE_PROJECT_INCLUDE") or "").split(";")
    if isinstance(tree, CMakeTree):
        option = " --fast" if any(module.endswith("odsbuild-fast.cmake") for module in modules) else ""
        remedy = f'run `cmake -DCMAKE_PROJECT_INCLUDE="$(odsbuild cmake-file{option})" {tree.path}`'
    elif isinstance(tree, BazelTree):
        remedy = RUN_AGAIN
    call = _CALL.search(_text(program_path(tree.path, "odsbuild-cxx")))
    python, folder = filter(None, call.groups()) if call else ("", "")
    package = folder and os.path.join(folder, "odsbuild")
    needed = filter(os.path.isabs, (*modules, python, package and os.path.join(package, "boot.py")))
    if gone := next((path for path in needed if not os.path.exists(path)), None):
        yield Finding("the tree's odsbuild", ERROR, f"{gone} is gone", advice=remedy)
    elif package and os.path.samefile(package, PACKAGE_DIR):
        yield Finding("the tree's odsbuild", OK, "this one")
    elif package:
        yield Finding(
            "the tree's odsbuild", NOTE, package, advice=f"that is another installation; for this one, {remedy}"
        )


def _mode(tree: BuildTree, lines: list[str]) -> Finding:
    launched = [line.split() for line in lines if "odsbuild-cxx" in line or CXX_LAUNCHER in line]
    if not launched and not isinstance(tree, CMakeTree):
        launched = [each.state["run"].get("words", []) for each in read_compiles(tree) if "run" in each.state]
    modes = Counter(
        _MODES["--precompile" in options, "--split" in options]
        for options in ({word.partition("=")[0] for word in words} for words in launched if words)
        if "--split-step" not in options
    )
    if not modes:
        mode, advice = ("unknown", "build again") if launched else ("generation only", "no compile uses odsbuild-cxx")
        return Finding("mode", NOTE, mode, advice=advice)
    fast = "`odsbuild cmake-file --fast`" if isinstance(tree, CMakeTree) else "--precompile --split"
    fast = f"--config={FAST_CONFIG}" if isinstance(tree, BazelTree) else fast
    advice = "" if "fast" in modes else f"{fast} gives fast mode, which suits a tree that you edit in"
    counted = ", ".join(f"{mode} ({number:,})" for mode, number in modes.most_common())
    return Finding("mode", OK, counted if len(modes) > 1 else next(iter(modes)), "the compile commands", advice)


def _linkers(tree: BuildTree, lines: list[str]) -> Iterator[Finding]:
    drivers = {driver: None for line in lines if " -c " not in line for driver in _link_drivers(line)}
    for version, driver in {_linker_of(driver): driver for driver in drivers}.items():
        # lld cannot read what GCC writes for link-time optimisation.
        needs_gnu = "clang" not in driver[0] and any(word.startswith("-flto") for word in driver)
        if _SLOW_LINKER.match(version) and not needs_gnu:
            flags = (
                "configure with -DCMAKE_{EXE,SHARED,MODULE}_LINKER_FLAGS="
                if isinstance(tree, CMakeTree)
                else "link with "
            )
            install = "" if "LLD" in _linker_of((*driver, "-fuse-ld=lld")) else "install it, and "
            advice = f"lld links several times faster: {install}{flags}-fuse-ld=lld"
            yield Finding("linker", WARNING, version, "the link commands", advice)
        elif version:
            yield Finding("linker", OK, version, "the link commands")


def _link_drivers(line: str) -> Iterator[tuple[str, ...]]:
    """For each command in the line that links through a compiler: that, and the options that choose its linker."""
    for command in line.split(" && "):
        with suppress(ValueError):  # The line was split inside quotation marks.
            words = shlex.split(command) if any(quote in command for quote in "'\"\\") else command.split()
            driver = next(filter(_DRIVER.fullmatch, words[:3]), None)
            if driver and "-o" in words and {"-E", "-S"}.isdisjoint(words):
                yield driver, *(word for word in words if word.startswith(_CHOOSES_THE_LINKER))


def _linker_of(driver: tuple[str, ...]) -> str:
    """The first line of its version, or nothing."""
    try:
        return os.fsdecode(run([*driver, "-Wl,--version"]).stdout).partition("\n")[0]
    except OSError:
        return ""
