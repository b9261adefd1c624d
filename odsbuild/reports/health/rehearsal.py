"""What would stop the next build, found by going as far as its generators, and by one trial run of each tool."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from tempfile import TemporaryDirectory

from odsbuild.backends.arguments import UnusualCommandError
from odsbuild.backends.interface import Job
from odsbuild.cache.store import Cache
from odsbuild.engine.journal import Journal
from odsbuild.engine.task import Task
from odsbuild.engine.view import View
from odsbuild.keys.declared_reads import read_declared_tools
from odsbuild.keys.reads import TABLE
from odsbuild.keys.unit import Unit
from odsbuild.support.errors import OdsbuildError
from odsbuild.support.files import is_within, read_bytes
from odsbuild.support.launching import CannotRunError
from odsbuild.syntax.source import readable
from odsbuild.trees import DEFAULT_MANIFEST
from odsbuild.trees.cmake.files import uses_make
from odsbuild.trees.cmake.rules import (
    BATCHED,
    LAUNCHED,
    Rule,
    declared_command,
    declared_rules,
    generated_files,
    may_be_generated,
)
from odsbuild.trees.cmake.tree import CMakeTree
from odsbuild.trees.project.plan import Plan

_INPUT = re.compile(r"[^-=][^=]*\.td")


def plan_refusals(plan: Plan) -> Iterator[OdsbuildError]:
    view = View(Cache(mode="read-only"))
    outputs = {job.output for job in plan.all_jobs()}
    ready: list[Job] = []
    for stage in plan.stages:
        awaited = {os.path.normpath(os.path.join(plan.settings["ninja_dir"], name)) for name in stage["depends"]}
        for path in sorted(awaited - outputs):
            if not (plan.settings["fragment"] or os.path.exists(path)):
                hint = "configure with --fragment, and include that from the Ninja file that makes it"
                yield OdsbuildError("`depends` names this file, and no rule makes it", where=path, hint=hint)
        for job in (job for batch in stage["batches"] for job in plan.jobs(batch)):
            if os.path.realpath(job.tool) not in map(os.path.realpath, awaited):
                yield from (refusals := list(_job_refusals(job, view, is_final=not awaited)))
                ready += [] if awaited or refusals else [job]
    yield from _trial_refusals(ready, view)


def cmake_tools(tree: CMakeTree) -> list[str]:
    """The tools of the rules, less those that the build has yet to make."""
    view = View(Cache(mode="read-only"))
    tools = [output.job.tool for output in tree.outputs()]
    for rule in _routed_rules(tree):
        with suppress(UnusualCommandError, OdsbuildError):
            tools.append(declared_command(tree.path, rule.name).tool(view).path)
    return [tool for tool in tools if os.path.exists(tool) or not is_within(os.path.realpath(tool), tree.path)]


def cmake_refusals(tree: CMakeTree) -> Iterator[OdsbuildError]:
    view = View(Cache(mode="read-only"))
    manifest = None if uses_make(tree.path) else read_bytes(os.path.join(tree.path, DEFAULT_MANIFEST))
    statements = (text.partition(b": ")[0] for text in (manifest or b"").split(b"\nbuild ")[1:])
    made = b" ".join(statements)

    def may_be_made(path: str) -> bool:
        """Only Ninja's file lists all that a build makes."""
        return manifest is None or os.fsencode(os.path.basename(path).rpartition(" ")[2]) in made

    def may_be_mended(unit: Unit) -> bool:
        paths = [*unit.snapshot["files"], *unit.snapshot["absent"][-1:]]
        return bool(unit.error) and any(map(may_be_made, paths))

    def is_ready(job: Job) -> bool:
        """Whether the build makes nothing that the job needs. What a wrapper starts is not known."""
        tool = view.backends.tool(job.tool)
        paths = (*tool.files, *view.keys(job).unit.snapshot["files"])
        is_awaited = any(may_be_generated(path, tree.path, outside) for path in paths)
        return not is_awaited and (not tool.is_wrapper or os.path.exists(job.output))

    outside = generated_files(tree.path)
    ready: list[Job] = []
    for rule in _routed_rules(tree):
        try:
            command = declared_command(tree.path, rule.name)
            if reads := command.option("reads"):
                # A tool of the project's own is what such a file is for, and it may not be built yet.
                read_declared_tools(path := os.path.join(command.cwd, reads), view.disk.read(path))
            for path in (os.path.join(command.cwd, word) for word in command.tool_words if _INPUT.fullmatch(word)):
                if not (os.path.exists(path) or may_be_made(path)):
                    yield OdsbuildError("this input does not exist, and no rule makes it", where=path)
            job = command.read(view)[0]
            yield from (refusals := list(_job_refusals(job, view, is_final=not may_be_mended(view.keys(job).unit))))
            ready += [job] if not refusals and is_ready(job) else []
        except UnusualCommandError as problem:
            is_unknown = problem.reason == "unknown_option" and problem.word.lstrip("-").startswith("gen-")
            if is_unknown and not ((tool := command.tool(view)).is_wrapper or may_be_made(tool.path)):
                yield OdsbuildError(f"it has no generator {problem.word}", where=tool.path)
        except CannotRunError:
            if not may_be_made(command.tool_words[0]):
                yield OdsbuildError("this tool cannot be found, and no rule makes it", where=command.tool_words[0])
        except OdsbuildError as error:
            if os.path.exists(error.where) or not is_within(error.where, tree.path):  # Or such a file as this.
                yield error
    yield from _trial_refusals(ready, view)


def _routed_rules(tree: CMakeTree) -> list[Rule]:
    return [rule for rule in declared_rules(tree.path) if rule.treatment in (BATCHED, LAUNCHED)]


def _trial_refusals(jobs: list[Job], view: View) -> Iterator[OdsbuildError]:
    """Runs one job of each tool, if one can be run without a write to the tree."""
    harmless, tried = {*TABLE.generator_options, *TABLE.front_end_options}, set()
    for job in jobs:
        if job.tool in tried or view.keys(job).unit.error or not view.backends.runs_tool(job):
            continue
        names = (option.partition("=")[0] for option in job.options)
        if view.backends.tool(job.tool).handles_output or not harmless.issuperset(names):
            continue
        tried.add(job.tool)
        with TemporaryDirectory(prefix="odsbuild-") as spare:
            trial = Job.from_document({**job.as_document(), "cwd": job.cwd if os.path.isdir(job.cwd) else spare})
            made = view.backends.of(job).generate(trial)
        if made.status or made.content is None:
            ending = f"was killed by signal {-made.status}" if made.status < 0 else "made no output"
            said = readable(made.stderr).strip().splitlines()
            hint = next((line for line in said if "error" in line), said[0] if said else "")
            yield OdsbuildError(f"{job.generator} of {os.path.basename(job.input)} {ending}", where=job.tool, hint=hint)


def _job_refusals(job: Job, view: View, *, is_final: bool) -> Iterator[OdsbuildError]:
    """`is_final` says that no earlier step of the build could take away an error in an input."""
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
    if unit.error and is_final and not task.backend.has_unknown_dependencies(job):
        yield unit.error


def unwritable_part(directory: str) -> str:
    """What keeps a directory from being made or written to, if anything does."""
    while not os.path.lexists(directory):
        directory = os.path.dirname(directory)
    return "" if os.path.isdir(directory) and os.access(directory, os.W_OK | os.X_OK) else directory
