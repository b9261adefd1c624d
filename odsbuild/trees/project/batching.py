"""Turns a project into jobs, and the jobs into the stages and batches that Ninja runs."""

from __future__ import annotations

import os
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING

from odsbuild.backends.arguments import Arguments, UnusualCommandError
from odsbuild.backends.interface import Job
from odsbuild.backends.mlir import Mlir, find_mlir
from odsbuild.backends.python import is_native
from odsbuild.backends.selection import installed_emitters
from odsbuild.engine.view import View
from odsbuild.native.registry import version_refusal
from odsbuild.project.file import ONE_WORD_EACH, Output, Project, Target, resolve
from odsbuild.support.errors import UsageError, did_you_mean
from odsbuild.support.process import core_count
from odsbuild.support.resources import rules_path
from odsbuild.trees.project.plan import OUTPUT_DIRECTORY, Plan

if TYPE_CHECKING:
    from odsbuild.backends.interface import JobDocument
    from odsbuild.backends.tool import Tool
    from odsbuild.trees.project.plan import Settings, Stage

# Starting Python costs as much as a small generator run, so a large project's targets share emit steps.
# Each step runs one generator at a time, so a machine with more cores gets more of them.
_BATCHES_PER_CORE = 2
_FEWEST_SHARED_BATCHES = 8


class Planner:
    """Makes the plan of one project."""

    def __init__(self, project: Project, tree: str, view: View, mlir: Mlir, settings: Settings) -> None:
        self._project = project
        self._tree = tree
        self._view = view
        self._settings = settings
        self._backend = settings["backend"]
        self._mlir = mlir
        self._output_dir = os.path.join(tree, OUTPUT_DIRECTORY)
        self._makes_sources = any(_generated_sources(target) for target in project.targets)

    def plan(self) -> Plan:
        """The plan. A target that generates a .td file is a stage of its own, ahead of those that might include it."""
        staged: dict[tuple[str, ...], list[Target]] = {}
        made: list[str] = []
        ninja_dir = self._settings["ninja_dir"]
        for target in sorted(self._project.targets, key=lambda target: not _generated_sources(target)):
            staged.setdefault((*made, *target.depends), []).append(target)
            made += [os.path.relpath(f"{self._tree}/{path}", ninja_dir) for path in _generated_sources(target)]
        stages: list[Stage] = []
        batches: dict[str, list[JobDocument]] = {}
        for depends, targets in staged.items():
            names = []
            for group in _grouped(targets):
                names.append(str(len(batches)))
                batches[names[-1]] = [job.as_document() for target in group for job in self._jobs(target, depends)]
            stages.append({"depends": list(dict.fromkeys(depends)), "batches": names})
        return Plan(self._tree, self._settings, stages, batches)

    def _jobs(self, target: Target, depends: tuple[str, ...]) -> list[Job]:
        text = self._project.text
        ninja_dir = self._settings["ninja_dir"]
        if not os.path.isfile(target.input) and not is_generated(target.input, depends, ninja_dir):
            if os.path.isdir(target.input):
                hint = "name one .td file; `odsbuild init --dry-run` proposes a target for each"
                raise text.error(f"the input {target.input} is a directory", target.number, "input", hint=hint)
            folder, name = os.path.split(target.input)
            hint = did_you_mean(name, os.listdir(folder) if os.path.isdir(folder) else [])
            hint = hint or "paths are relative to the project file; list a generated input under `depends`"
            raise text.error(f"the input {target.input} does not exist", target.number, "input", hint=hint)
        mlir, tool = self._mlir, target.tblgen or self._project.tblgen
        is_made = tool is not None and is_generated(tool, depends, ninja_dir)
        if tool and is_made:
            mlir = replace(mlir, tblgen=tool)
        elif target.tblgen:
            mlir = find_mlir(target.tblgen, where=text.where(target.number, "tblgen"))
        return [self._job(target, output, mlir, can_ask_tool=not is_made) for output in self._sharded(target)]

    def _sharded(self, target: Target) -> list[Output]:
        if target.shards is None:
            return list(target.outputs)
        text = self._project.text
        if target.backend != "native":
            hint = "mlir-tblgen's own shards all change together"
            raise text.error("'shards' needs backend = \"native\"", target.number, "shards", hint=hint)
        if self._backend == "tblgen":
            hint = "remove `shards`, or configure with --backend native"
            raise text.error("--backend tblgen cannot make shards", target.number, "shards", hint=hint)
        if not any(output.generator == "gen-op-defs" for output in target.outputs):
            raise text.error("'shards' needs a gen-op-defs output in its target", target.number, "shards")
        declared = {output.name for other in self._project.targets for output in other.outputs}
        outputs = []
        for output in target.outputs:
            if output.generator != "gen-op-defs":
                outputs.append(output)
                continue
            flags = (*output.flags, f"-op-shard-count={target.shards}")
            outputs.append(replace(output, flags=(*flags, "-op-shard-index=list")))
            folder, file = os.path.split(output.name)
            stem, dot, extensions = file.partition(".")
            for index in range(target.shards):
                name = os.path.join(folder, f"{stem}.shard{index}{dot}{extensions}")
                if name in declared:
                    raise text.error(f"the shard '{name}' is also declared as an output", target.number, "shards")
                declared.add(name)
                outputs.append(replace(output, name=name, flags=(*flags, f"-op-shard-index={index}")))
        return outputs

    def _job(self, target: Target, output: Output, mlir: Mlir, *, can_ask_tool: bool) -> Job:
        generated_dirs = [self._output_dir] if self._makes_sources else []
        job = Job(
            tool=mlir.tblgen,
            cwd=self._tree,
            input=target.input,
            output=os.path.join(self._output_dir, output.name),
            generator=output.generator,
            include_dirs=[*target.include_dirs, *generated_dirs],
            defines=[],
            options=[],
            backend=self._backend or target.backend,
            plugins=list(self._project.emitters),
            reads_file=self._project.reads_file,
        )
        if can_ask_tool:
            self._find_generator(job, target, output)
        arguments = self._arguments(target, output, self._judge_of_flags(job, target) if can_ask_tool else None)
        job.defines, job.options = arguments.defines, arguments.options
        job.include_dirs += [resolve(self._project.directory, directory) for directory in arguments.include_dirs]
        job.include_dirs += [*(mlir.include_dirs or self._mlir.include_dirs), rules_path("include")]
        return job

    def _find_generator(self, job: Job, target: Target, output: Output) -> None:
        """Look for the generator among the tool's, the project's plug-ins, and then the installed ones."""
        backends, text = self._view.backends, self._project.text
        built_in, own = backends.tool(job.tool).generators, backends.plugin_generators(job)
        for name in set(built_in).intersection(own):
            raise text.error(
                f"the emitter '{name}' has the name of one of the tool's", None, "emitters", hint="rename it"
            )
        if job.generator in built_in or job.generator in own:
            return
        installed = installed_emitters()
        if job.generator in installed:
            job.plugins = [installed[job.generator]]
        elif built_in:
            hint = ONE_WORD_EACH if " " in job.generator else did_you_mean(job.generator, [*built_in, *own, *installed])
            hint = hint or f"`{job.tool} --help` lists the generators; name an emitter's file under `emitters`"
            message = f"unknown generator '{job.generator}'"
            raise text.error(message, target.number, output.anchor, output.generator, hint=hint)

    def _judge_of_flags(self, job: Job, target: Target) -> Tool | None:
        """The tool whose flags the job may have. A native emitter takes the tool's, and a plug-in any at all."""
        tool = self._view.backends.tool(job.tool)
        if not is_native(job):
            return tool if self._view.backends.runs_tool(job) else None
        refusal = version_refusal(tool.version, where=self._project.text.where(target.number, "input"))
        if refusal is not None:
            raise refusal
        tool = copy(tool)
        tool.options = tool.options and {**tool.options, "op-shard-index": True}
        return tool

    def _arguments(self, target: Target, output: Output, tool: Tool | None) -> Arguments:
        def error(message: str, word: str, hint: str) -> UsageError:
            place = None if word in self._project.flags else target.number
            return self._project.text.error(message, place, word, hint=hint)

        try:
            arguments = Arguments([*target.flags, *output.flags], tool)
        except UnusualCommandError as problem:
            if problem.reason == "missing_value":
                raise error(f"the flag '{problem.word}' needs a value", problem.word, "join it with '='") from None
            near = did_you_mean(problem.word.partition("=")[0], [f"-{name}" for name in tool.options] if tool else [])
            raise error(f"unknown flag '{problem.word}'", problem.word, near) from None
        for word in arguments.inputs:
            raise error(f"'{word}' is not a flag", word, "a flag starts with '-'; join its value with '='")
        for word in arguments.generators:
            raise error(f"a second generator, '{word}'", word, "each output has one generator, named first")
        for word in (*arguments.outputs, *arguments.depfiles):
            raise error("-o and -d are odsbuild's to set", word, "name the file under [target.outputs]")
        return arguments


def is_generated(path: str, depends: tuple[str, ...], ninja_dir: str) -> bool:
    return os.path.realpath(path) in (os.path.realpath(os.path.join(ninja_dir, name)) for name in depends)


def _generated_sources(target: Target) -> list[str]:
    return [f"{OUTPUT_DIRECTORY}/{output.name}" for output in target.outputs if output.name.endswith(".td")]


def _grouped(targets: list[Target]) -> list[list[Target]]:
    """The targets in batches. Neighbours go together: they tend to include the same files."""
    count = min(len(targets), max(_FEWEST_SHARED_BATCHES, _BATCHES_PER_CORE * core_count()))
    return [targets[len(targets) * index // count : len(targets) * (index + 1) // count] for index in range(count)]
