"""Makes a build tree from a project file, and keeps it in step with that file."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from odsbuild.backends.mlir import TBLGEN_VARIABLE, Mlir, find_mlir
from odsbuild.boot import CXX_LAUNCHER
from odsbuild.cache.store import Cache
from odsbuild.engine.journal import Journal, journal_names, state_path
from odsbuild.engine.view import View
from odsbuild.project.file import Project, load_project
from odsbuild.support.errors import UsageError
from odsbuild.support.files import FileLock, is_within, make_directory, read_bytes, remove, touch, write_if_changed
from odsbuild.trees.furnishing import copy_trait_headers, write_programs
from odsbuild.trees.project.batching import Planner, is_generated
from odsbuild.trees.project.manifest import find_ninja_dir, is_ours, render
from odsbuild.trees.project.plan import OUTPUT_DIRECTORY, Plan, force_triage, load_plan, plan_path, trigger_path

if TYPE_CHECKING:
    from odsbuild.trees.project.plan import Settings


def new_settings(
    project_file: str,
    *,
    fragment: str | None = None,
    manifest: str | None = None,
    ninja_dir: str | None = None,
    backend: str | None = None,
) -> Settings:
    """Settings as a user gives them. `configure` makes the paths absolute, and finds what is left out."""
    return {
        "project_file": project_file,
        "tblgen": None,
        "backend": backend,
        "fragment": fragment,
        "manifest": manifest,
        "ninja_dir": ninja_dir or "",
    }


def draft_plan(tree: str, given: Settings) -> Plan:
    """The plan that `configure` would save."""
    return _draft(tree, given)[0]


def _draft(tree: str, given: Settings) -> tuple[Plan, Project, Mlir]:
    # Steps know their tree as the working directory, which has no links in it.
    tree = ninja_dir = os.path.realpath(tree)
    project = load_project(given["project_file"])
    fragment, tblgen = given["fragment"], given["tblgen"]
    if fragment:
        fragment = os.path.join(os.path.realpath(os.path.dirname(fragment)), os.path.basename(fragment))
        ninja_dir = os.path.realpath(given["ninja_dir"] or find_ninja_dir(tree, fragment, project.directory))
    mlir = find_project_mlir(project, tblgen, ninja_dir)
    settings: Settings = {
        "project_file": project.text.path,
        "tblgen": mlir.tblgen if not project.tblgen and (tblgen or os.environ.get(TBLGEN_VARIABLE)) else None,
        "backend": given["backend"],
        "fragment": fragment or None,
        "manifest": given["manifest"],
        "ninja_dir": ninja_dir,
    }
    with Cache() as cache:
        return Planner(project, tree, View(cache), mlir, settings).plan(), project, mlir


def prepare(tree: str, given: Settings) -> tuple[Plan, bytes]:
    """The plan and the Ninja file that `configure` would write, unless it would refuse to."""
    plan, project, mlir = _draft(tree, given)
    path, text = plan.manifest_path, os.fsencode(render(plan, project, mlir))
    if os.path.exists(path) and not _is_our_file(path):
        hint = "choose another directory with -B, or use --fragment FILE and include that from your Ninja file"
        raise UsageError("odsbuild did not write this file, and will not replace it", where=path, hint=hint)
    return plan, text


def configure(tree: str, given: Settings) -> Plan:
    """Save a tree's plan and write its Ninja file."""
    plan, text = prepare(tree, given)
    tree = plan.tree
    make_directory(os.path.join(tree, OUTPUT_DIRECTORY))
    with FileLock(state_path(tree, "locks", "configure")):
        _carry_over(plan)
        write_programs(tree, {"odsbuild-cxx": CXX_LAUNCHER})
        copy_trait_headers(state_path(tree, "include"))
        plan.save()
        write_if_changed(plan.manifest_path, text)
    return plan


def reconfigure(plan: Plan) -> Plan:
    """Configure again as before. The manifest comes out newer than the project file, as Ninja expects."""
    plan = configure(plan.tree, plan.settings)
    touch(plan.manifest_path)
    return plan


def unconfigure(tree: str) -> None:
    """Forget that a project file's build was here, as another build takes the directory."""
    remove(plan_path(tree))
    for name in filter(str.isdigit, journal_names(tree)):
        remove(state_path(tree, "journals", name))


def find_project_mlir(project: Project, tblgen: str | None, ninja_dir: str) -> Mlir:
    """`tblgen` is the tool that the tree remembers. One that the user's own rules make is not looked for."""
    if project.tblgen and not any(is_generated(project.tblgen, each.depends, ninja_dir) for each in project.targets):
        return find_mlir(project.tblgen, where=project.text.where(None, "tblgen"))
    return find_mlir(tblgen)


def _is_our_file(path: str) -> bool:
    return (text := read_bytes(path)) is not None and is_ours(text)


def _carry_over(plan: Plan) -> None:
    """Remove the outputs that are no longer declared, and move what is known of the others to their new batches."""
    before = load_plan(plan.tree)
    if before and before.tree == plan.tree and before.manifest_path != plan.manifest_path:
        # Ninja would try for ever to bring the old one up to date.
        if _is_our_file(before.manifest_path):
            remove(before.manifest_path)
    if before is None or (before.stages, before.batches) != (plan.stages, plan.batches):
        for stage in range(len(plan.stages)):
            force_triage(plan.tree, stage)
    if before is not None and before.batches == plan.batches:
        return
    journals = {name: Journal(plan.tree, name) for name in journal_names(plan.tree) if name.isdigit()}
    known = {output: journal for journal in journals.values() for output in journal.outputs}
    declared = {job.output for job in plan.all_jobs()}
    output_dir = os.path.join(plan.tree, OUTPUT_DIRECTORY)
    for output in {*known, *(job.output for job in (before.all_jobs() if before else []))} - declared:
        if is_within(os.path.normpath(output), output_dir) and remove(output):
            _remove_empty_parents(output, output_dir)
    for name in journals:
        remove(state_path(plan.tree, "journals", name))
    for batch in plan.batches:
        # It lists the outputs that a batch of this name had before.
        remove(trigger_path(plan.tree, batch))
        journal = Journal(plan.tree, batch)
        for job in plan.jobs(batch):
            if job.output in known:
                journal.snapshots.update(known[job.output].snapshots)
                journal.put(job.output, known[job.output].outputs[job.output])
        journal.save()


def _remove_empty_parents(path: str, limit: str) -> None:
    with suppress(OSError):
        while (path := os.path.dirname(path)) != limit:
            os.rmdir(path)
