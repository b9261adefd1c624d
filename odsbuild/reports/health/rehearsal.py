"""What would stop the next build, found by going as far as it goes before it starts a generator."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator

from odsbuild.backends.arguments import UnusualCommandError
from odsbuild.backends.interface import Job
from odsbuild.cache.store import Cache
from odsbuild.engine.journal import Journal
from odsbuild.engine.task import Task
from odsbuild.engine.view import View
from odsbuild.keys.declared_reads import read_declared_tools
from odsbuild.keys.unit import Unit
from odsbuild.support.errors import OdsbuildError
from odsbuild.support.files import is_within, read_bytes
from odsbuild.support.launching import CannotRunError
from odsbuild.trees import DEFAULT_MANIFEST
from odsbuild.trees.cmake.rules import BATCHED, LAUNCHED, declared_command, declared_rules
from odsbuild.trees.cmake.tree import CMakeTree
from odsbuild.trees.project.plan import Plan

_INPUT = re.compile(r"[^-=][^=]*\.td")


def plan_refusals(plan: Plan) -> Iterator[OdsbuildError]:
    view = View(Cache(mode="read-only"))
    outputs = {job.output for job in plan.all_jobs()}
    for stage in plan.stages:
        awaited = {os.path.normpath(os.path.join(plan.settings["ninja_dir"], name)) for name in stage["depends"]}
        for path in sorted(awaited - outputs):
            if not (plan.settings["fragment"] or os.path.exists(path)):
                hint = "configure with --fragment, and include that from the Ninja file that makes it"
                yield OdsbuildError("`depends` names this file, and no rule makes it", where=path, hint=hint)
        for job in (job for batch in stage["batches"] for job in plan.jobs(batch)):
            if os.path.realpath(job.tool) not in map(os.path.realpath, awaited):
                yield from _job_refusals(job, view, (lambda _: True) if awaited else (lambda _: False))


def cmake_refusals(tree: CMakeTree) -> Iterator[OdsbuildError]:
    view = View(Cache(mode="read-only"))
    manifest = read_bytes(os.path.join(tree.path, DEFAULT_MANIFEST))
    statements = (text.partition(b": ")[0] for text in (manifest or b"").split(b"\nbuild ")[1:])
    made = b" ".join(statements)

    def may_be_made(path: str) -> bool:
        """Only Ninja's file lists all that a build makes."""
        return manifest is None or os.fsencode(os.path.basename(path).rpartition(" ")[2]) in made

    def may_be_mended(unit: Unit) -> bool:
        return any(map(may_be_made, [*unit.snapshot["files"], *unit.snapshot["absent"][-1:]]))

    for rule in (rule for rule in declared_rules(tree.path) if rule.treatment in (BATCHED, LAUNCHED)):
        try:
            command = declared_command(tree.path, rule.name)
            if reads := command.option("reads"):
                # A tool of the project's own is what such a file is for, and it may not be built yet.
                read_declared_tools(path := os.path.join(command.cwd, reads), view.disk.read(path))
            for path in (os.path.join(command.cwd, word) for word in command.tool_words if _INPUT.fullmatch(word)):
                if not (os.path.exists(path) or may_be_made(path)):
                    yield OdsbuildError("this input does not exist, and no rule makes it", where=path)
            yield from _job_refusals(command.read(view)[0], view, may_be_mended)
        except (UnusualCommandError, CannotRunError):  # The build may yet make the tool or the input.
            continue
        except OdsbuildError as error:
            if os.path.exists(error.where) or not is_within(error.where, tree.path):  # Or such a file as this.
                yield error


def _job_refusals(job: Job, view: View, may_be_mended: Callable[[Unit], bool]) -> Iterator[OdsbuildError]:
    """`may_be_mended` tells whether an earlier step of the build could take away an error in an input."""
    if os.path.isdir(job.output):
        yield OdsbuildError("this output is a directory", where=job.output, hint="remove it")
    if obstacle := unwritable_part(os.path.dirname(job.output)):
        yield OdsbuildError("this is not a directory that you can write to", where=obstacle)
    try:
        task = Task(job, view, Journal())
    except OdsbuildError as error:
        yield error
        return
    unit = task.keys.unit
    # A tool with unknown parts may have include directories of its own.
    if unit.error and not (may_be_mended(unit) or task.backend.has_unknown_dependencies(job)):
        yield unit.error


def unwritable_part(directory: str) -> str:
    """What keeps a directory from being made or written to, if anything does."""
    while not os.path.lexists(directory):
        directory = os.path.dirname(directory)
    return "" if os.path.isdir(directory) and os.access(directory, os.W_OK | os.X_OK) else directory
