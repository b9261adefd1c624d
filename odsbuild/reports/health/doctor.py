"""The tools and settings that a build here would use, and where each came from."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator

from odsbuild import __version__
from odsbuild.backends.mlir import INSTALL_HINT, find_mlir
from odsbuild.backends.tool import identify
from odsbuild.cache import settings
from odsbuild.cache.store import Cache
from odsbuild.keys.reads import TABLE
from odsbuild.native.registry import MLIR_MAJOR_VERSION
from odsbuild.project.file import PROJECT_FILE, Project, load_project
from odsbuild.reports.health.bazel_setup import workspace_findings
from odsbuild.reports.health.coverage import CoverageJson, coverage
from odsbuild.reports.health.finding import ERROR, NOTE, OK, WARNING, Finding, Severity
from odsbuild.reports.health.rehearsal import cmake_refusals, cmake_tools, plan_refusals, unwritable_part
from odsbuild.reports.health.tree_setup import tree_findings
from odsbuild.reports.model.outputs import plain_outputs, reported_outputs
from odsbuild.support.errors import OdsbuildError
from odsbuild.support.process import find_program, run
from odsbuild.support.resources import PACKAGE_DIR, rules_path
from odsbuild.trees.bazel.tree import BazelTree
from odsbuild.trees.cmake import files as cmake
from odsbuild.trees.cmake.tree import CMakeTree
from odsbuild.trees.ninja import find_ninja
from odsbuild.trees.opening import next_settings, open_tree, project_file_of
from odsbuild.trees.project.configure import find_project_mlir, prepare
from odsbuild.trees.project.plan import load_plan
from odsbuild.trees.tree import BuildTree

_OLDEST_NINJA = (1, 10)
_OLDEST_CMAKE = (3, 20)
_KINDS: dict[type, str] = {CMakeTree: "CMake", BazelTree: "Bazel"}


def examine(build_dir: str) -> tuple[list[Finding], CoverageJson | None]:
    """The findings, and the coverage if there is a tree."""
    findings = [
        Finding("odsbuild", OK, __version__, PACKAGE_DIR),
        Finding("python", OK, sys.version.split()[0], sys.executable),
    ]
    project = tree = None
    try:
        tree = open_tree(build_dir)
    except OdsbuildError as error:
        # A project file's build cannot take over a tree of CMake's, though CMake's own works without the module.
        is_cmakes = os.path.exists(os.path.join(build_dir, cmake.CACHE_FILE))
        is_plain = cmake.build_files(build_dir) and not cmake.uses_module(build_dir)
        is_stuck = is_cmakes and (os.path.exists(PROJECT_FILE) or not is_plain)
        of_tree = [_from_error("build tree", error, ERROR if is_stuck else NOTE)]
    else:
        of_tree = [_tree(tree), *tree_findings(tree)]
    project_file = project_file_of(build_dir)
    if os.path.exists(project_file) or (tree and tree.project_file):
        try:
            project = load_project(project_file)
        except OdsbuildError as error:
            findings.append(_located("project file", error))
        else:
            findings.append(Finding("project file", OK, project.text.path, f"{len(project.targets)} targets"))
    elif tree is None:
        findings.append(Finding("project file", NOTE, "none here", advice="`odsbuild init` writes one"))
    cache = list(_cache())
    # A bad setting of the cache keeps anything else from being looked up.
    covered = coverage(tree) if tree and all(finding.status != ERROR for finding in cache) else None
    if isinstance(tree, BazelTree):  # It needs no Ninja, and may build its own MLIR.
        tools = dict.fromkeys(output.job.tool for output in tree.outputs())
        programs = [*workspace_findings(tree), *(_tool(tool, "the build tree", None) for tool in tools)]
    else:
        programs = [*_mlir(project, tree, build_dir), *_programs(tree)]
    findings += [*of_tree, *programs, *cache]
    if any(finding.status == ERROR for finding in findings):
        return findings, covered
    refusals = list(cmake_refusals(tree)) if isinstance(tree, CMakeTree) else []
    if project and (tree is None or tree.project_file):
        try:
            refusals += plan_refusals(prepare(build_dir, next_settings(build_dir))[0])
        except OdsbuildError as error:
            findings = [_located("project file", error) if each.name == "project file" else each for each in findings]
    return [*findings, *dict.fromkeys(_located("next build", error) for error in refusals)], covered


def _located(name: str, error: OdsbuildError) -> Finding:
    return Finding(name, ERROR, f"{error.where}: {error.message}", advice=error.hint)


def _from_error(name: str, error: OdsbuildError, status: Severity = ERROR) -> Finding:
    return Finding(name, status, error.message, advice=error.hint)


def _tree(tree: BuildTree) -> Finding:
    known = reported_outputs(tree)
    are_built = [*(each.state is not None for each in known), *(each.is_built for each in plain_outputs(tree, known))]
    if (plan := load_plan(tree.path)) and plan.tree != tree.path:
        advice = "plain Ninja still goes by the sources there; `odsbuild build` mends that"
        return Finding("build tree", WARNING, tree.path, f"moved or copied from {plan.tree}", advice)
    kind = "configured" if tree.project_file else _KINDS.get(type(tree), "launcher")
    return Finding("build tree", OK, tree.path, f"{kind}, {sum(are_built)} of {len(are_built)} outputs built")


def _mlir(project: Project | None, tree: BuildTree | None, build_dir: str) -> Iterator[Finding]:
    if isinstance(tree, CMakeTree):
        in_tree = cmake_tools(tree)
    else:
        in_tree = [output.job.tool for output in tree.outputs()] if tree else []
    if tree is None or tree.project_file:
        given = next_settings(build_dir)
        try:
            ninja_dir = given["ninja_dir"] or build_dir
            mlir = find_project_mlir(project, given["tblgen"], ninja_dir) if project else find_mlir()
        except OdsbuildError as error:
            yield _from_error("tblgen", error)
            return
        yield _tool(mlir.tblgen, "the build tree" if mlir.tblgen == given["tblgen"] else mlir.origin, project)
        # The next plan refuses a tool that is missing, unless a rule makes it.
        in_tree = [tool for tool in in_tree if tool != mlir.tblgen and os.path.exists(tool)]
        if mlir.include_dirs:
            yield Finding("MLIR's .td files", OK, " ".join(mlir.include_dirs), "installed with tblgen")
        else:
            yield Finding(
                "MLIR's .td files", WARNING, "not found", advice=f"list them in include_dirs, or {INSTALL_HINT}"
            )
    for tool in dict.fromkeys(in_tree):
        yield _tool(tool, "the build tree", project)
    for directory in project.include_dirs if project else ():
        advice = "" if os.path.isdir(directory) else "there is no such directory"
        yield Finding("include directory", WARNING if advice else OK, directory, PROJECT_FILE, advice)
    yield Finding("trait library", OK, rules_path("include"), "installed with odsbuild")


def _tool(path: str, origin: str, project: Project | None) -> Finding:
    try:
        tool = identify(path, Cache(mode="off", max_size=0))
    except OdsbuildError as error:
        return _from_error("tblgen", error)
    advice = ""
    if tool.unknown_parts:
        advice = f"it runs in every build, as {tool.unknown_parts}"
    elif (
        project and tool.version != MLIR_MAJOR_VERSION and any(target.backend == "native" for target in project.targets)
    ):
        advice = f"the native backend writes C++ for MLIR {MLIR_MAJOR_VERSION}"
    elif not (tool.is_stock or tool.is_wrapper):
        advice = "it is none of LLVM's tools, so nothing that it makes is reused until you declare it"
    elif not TABLE.describes(tool.name, tool.version):
        known = f"{TABLE.tool} {TABLE.oldest_version} or later, or declared reads"
        advice = f"outputs are keyed on whole files: keying on records needs {known}"
    return Finding("tblgen", WARNING if advice else OK, f"{path} (LLVM {tool.version or 'unknown'})", origin, advice)


def _programs(tree: BuildTree | None) -> Iterator[Finding]:
    try:
        ninja = tree.ninja() if tree else find_ninja()
        origin = "CMAKE_MAKE_PROGRAM" if tree and ninja == cmake.ninja_program(tree.path) else "PATH"
        yield _program("ninja", ninja, origin, _OLDEST_NINJA, ERROR)
    except OdsbuildError as error:
        yield _from_error("ninja", error)
    compiler = (os.environ.get("CXX") or "").split()
    own_cmake, own_compiler = (
        tree and cmake.cached(tree.path, name) for name in ("CMAKE_COMMAND", "CMAKE_CXX_COMPILER")
    )
    for name, command, origin, oldest, purpose in (
        ("cmake", own_cmake or "cmake", "CMAKE_COMMAND" if own_cmake else "PATH", _OLDEST_CMAKE, "CMake projects"),
        (
            "C++ compiler",
            own_compiler or (compiler[-1] if compiler else "c++"),
            "CMAKE_CXX_COMPILER" if own_compiler else "$CXX" if compiler else "PATH",
            (),
            "compiling",
        ),
        ("git", "git", "PATH", (), "`affected --since`"),
    ):
        if path := find_program(command):
            yield _program(name, path, origin, oldest, WARNING)
        else:
            yield Finding(name, NOTE, f"cannot find {command}", origin, f"it is needed only for {purpose}")


def _program(name: str, path: str, origin: str, oldest: tuple[int, ...], if_unfit: Severity) -> Finding:
    try:
        version = re.search(r"\d+(\.\d+)+", os.fsdecode(run([path, "--version"]).stdout))
    except OSError as error:
        return Finding(name, if_unfit, f"cannot run {path}: {error.strerror}", origin)
    value = f"{path} ({version[0] if version else 'version unknown'})"
    if version and tuple(map(int, version[0].split("."))) < oldest:
        return Finding(name, if_unfit, value, origin, f"odsbuild needs {'.'.join(map(str, oldest))} or later")
    return Finding(name, OK, value, origin)


def _cache() -> Iterator[Finding]:
    directory = settings.cache_directory()
    obstacle = unwritable_part(directory)
    advice = obstacle and f"{obstacle} is not a directory that you can write to, so nothing is stored"
    origin = _origin(settings.DIRECTORY_VARIABLE, "XDG_CACHE_HOME")
    yield Finding("cache directory", WARNING if advice else OK, directory, origin, advice)
    for name, variable, default, read in (
        ("cache mode", settings.MODE_VARIABLE, "on", settings.cache_mode),
        ("cache size limit", settings.MAX_SIZE_VARIABLE, settings.DEFAULT_MAX_SIZE, settings.cache_max_size),
    ):
        try:
            read()
        except OdsbuildError as error:
            yield _from_error(name, error)
        else:
            yield Finding(name, OK, os.environ.get(variable) or default, _origin(variable))


def _origin(*variables: str) -> str:
    return next((f"${variable}" for variable in variables if os.environ.get(variable)), "the default")
