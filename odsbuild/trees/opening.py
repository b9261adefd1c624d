"""Finds out which kind of build tree a directory is, and opens it."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from odsbuild.backends.mlir import TBLGEN_VARIABLE
from odsbuild.engine.journal import STATE_DIRECTORY, journal_names, state_path
from odsbuild.project.file import PROJECT_FILE
from odsbuild.support.errors import UsageError
from odsbuild.support.hashing import is_digest
from odsbuild.trees.bazel.tree import BazelTree, is_bazel_tree
from odsbuild.trees.cmake import files as cmake
from odsbuild.trees.cmake.tree import CMakeTree, check_module
from odsbuild.trees.project.configure import configure, draft_plan, new_settings
from odsbuild.trees.project.manifest import recorded_settings
from odsbuild.trees.project.plan import Plan, load_plan
from odsbuild.trees.project.tree import ProjectTree
from odsbuild.trees.tblgen.tree import LauncherTree
from odsbuild.trees.tree import BuildTree

if TYPE_CHECKING:
    from odsbuild.trees.project.plan import Settings

DEFAULT_TREE = "build"


def usual_tree(start: str = ".") -> str:
    """The tree that is meant where none is named, as a path from `start`: `build`, or the one that holds `start`."""
    here = Path(start).resolve()
    if not (here / PROJECT_FILE).exists() and not _looks_like_a_tree(here / DEFAULT_TREE):
        for directory in filter(_looks_like_a_tree, (here, *here.parents)):
            return os.path.relpath(directory, here)
    return DEFAULT_TREE


def _looks_like_a_tree(directory: Path) -> bool:
    return any(os.path.exists(directory / name) for name in (STATE_DIRECTORY, cmake.CACHE_FILE))


def project_file_of(path: str) -> str:
    """The project file in the working directory, or else the one that the tree was configured from."""
    plan = None if os.path.exists(PROJECT_FILE) else load_plan(path := os.path.realpath(path))
    return _settings(path, plan)["project_file"] if plan else PROJECT_FILE


def open_tree(path: str) -> BuildTree:
    """The tree as it was last configured. Nothing is written."""
    path = os.path.realpath(path)
    plan = load_plan(path)
    if plan is not None:
        return ProjectTree(plan if plan.tree == path else draft_plan(path, _settings(path, plan)))
    # Beside a project file the usual tree is `build`, even if only Bazel has built the project.
    is_usual = os.path.basename(path) == DEFAULT_TREE and not _looks_like_a_tree(Path(path))
    if is_bazel_tree(workspace := os.path.dirname(path) if is_usual and not is_bazel_tree(path) else path):
        return BazelTree(workspace)
    # A build may use the compiler launcher and nothing else of ours.
    if os.path.isdir(state_path(path, "cxx")) and not journal_names(path) and not cmake.uses_module(path):
        return LauncherTree(path)
    if tree := _launcher_tree(path):
        return tree
    raise UsageError(f"{path} is not a build tree", hint="run `odsbuild build` first, or name the tree with -B")


def preview_tree(path: str) -> BuildTree:
    """The tree as the next build would see it, even if it was never configured. No file is written."""
    path = os.path.realpath(path)
    plan = load_plan(path)
    if plan is None and os.path.exists(PROJECT_FILE) and not _launcher_tree(path):
        os.makedirs(path, exist_ok=True)  # Generators run there.
        return ProjectTree(draft_plan(path, _settings(path, None)))
    if plan is not None and plan.tree == path and _is_newer(plan.settings["project_file"], plan.manifest_path):
        return ProjectTree(draft_plan(path, plan.settings))
    return open_tree(path)


def next_settings(path: str) -> Settings:
    """The settings that the next build of the project file would have."""
    path = os.path.realpath(path)
    return _settings(path, load_plan(path))


def configured_tree(path: str, backend: str | None = None) -> BuildTree:
    """The tree, brought in step with the project file. Its other settings are kept."""
    path = os.path.realpath(path)
    plan = load_plan(path)
    if plan is None and (tree := _launcher_tree(path)):
        if backend and not (isinstance(tree, CMakeTree) and backend == cmake.backend(path)):
            cmake_hint = f"run `cmake -DODSBUILD_BACKEND={backend} {path}`"
            hint = cmake_hint if isinstance(tree, CMakeTree) else f"give the launcher --odsbuild-backend={backend}"
            raise UsageError("this tree's own rules choose the backend, so --backend cannot", where=path, hint=hint)
        return tree
    settings = _settings(path, plan)
    settings["backend"] = backend or settings["backend"]
    return ProjectTree(configure(path, settings))


def _launcher_tree(path: str) -> LauncherTree | None:
    if is_bazel_tree(path):
        return BazelTree(path)
    # A batch's journal is named by its number, and the launcher's by a digest.
    was_launched = any(map(is_digest, journal_names(path)))
    if os.path.exists(os.path.join(path, cmake.CACHE_FILE)):
        # A project may call the launcher from rules of its own, with no module.
        if cmake.declared_outputs(path) is not None or not was_launched or cmake.uses_module(path):
            check_module(path)
            return CMakeTree(path)
    elif cmake.declared_outputs(path) is not None and all(name.startswith(".") for name in os.listdir(path)):
        return None  # `rm -r build/*` has left only hidden files, whose commands nothing declares any more.
    return LauncherTree(path) if was_launched else None


def _settings(path: str, plan: Plan | None) -> Settings:
    """The tree's settings so far, less what the working directory and the environment now say otherwise."""
    settings = plan.settings.copy() if plan else recorded_settings(path)
    if settings is None:
        return new_settings(PROJECT_FILE)
    if plan and plan.tree != path:
        settings = _moved(settings, plan.tree, path)
    if os.path.exists(PROJECT_FILE):
        settings["project_file"] = PROJECT_FILE
    if os.environ.get(TBLGEN_VARIABLE):
        settings["tblgen"] = None
    return settings


def _is_newer(path: str, other: str) -> bool:
    return os.path.exists(path) and os.path.exists(other) and os.path.getmtime(path) > os.path.getmtime(other)


def _moved(settings: Settings, old_tree: str, new_tree: str) -> Settings:
    def follow(path: str) -> str:
        return os.path.normpath(os.path.join(new_tree, os.path.relpath(path, old_tree)))

    fragment, project_file = settings["fragment"], follow(settings["project_file"])
    return {
        **settings,
        # The tree may have moved without its project.
        "project_file": project_file if os.path.exists(project_file) else settings["project_file"],
        "fragment": fragment and follow(fragment),
        "ninja_dir": follow(settings["ninja_dir"]),
    }
