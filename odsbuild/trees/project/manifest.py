"""Writes the Ninja file of a plan."""

from __future__ import annotations

import glob
import io
import json
import os
import re
import shlex
from typing import TYPE_CHECKING

from ninja_syntax import Writer

from odsbuild.backends.mlir import Mlir
from odsbuild.boot import STEPS
from odsbuild.engine.journal import STATE_DIRECTORY, state_path
from odsbuild.project.file import Project
from odsbuild.support.errors import UsageError
from odsbuild.support.files import is_within, read_bytes
from odsbuild.support.launching import NEXT_IS_OURS
from odsbuild.support.resources import rules_path
from odsbuild.support.sealed import parse_document
from odsbuild.support.startup import quick_command
from odsbuild.trees import DEFAULT_MANIFEST
from odsbuild.trees.furnishing import program_path
from odsbuild.trees.project.plan import ALL_OUTPUTS, OUTPUT_DIRECTORY, Plan, plan_path, stamp_path, trigger_path

if TYPE_CHECKING:
    from odsbuild.trees.project.plan import Settings

_BANNER = "# Written by odsbuild, manifest format 1. Edits are lost: change odsbuild.toml."
_SETTINGS_MARK = "# Configured with: "
# The writer's wrapping would split a command at an escaped space.
_NO_WRAPPING = 1 << 30


def is_ours(existing: bytes) -> bool:
    """Whether odsbuild wrote this Ninja file, even if it was cut short or damaged."""
    return existing[: len(_BANNER)] in _BANNER.encode() or b"\nrule odsbuild_scan\n" in existing


def render(plan: Plan, project: Project, mlir: Mlir) -> str:
    text = io.StringIO()
    text.write(f"{_BANNER}\n{_SETTINGS_MARK}{json.dumps({'tree': plan.tree, 'settings': plan.settings})}\n\n")
    writer = Writer(text, width=_NO_WRAPPING)
    is_fragment = plan.settings["fragment"] is not None
    if not is_fragment:
        # With Ninja's logs out of the way the tree's top directory rests, and a triage step can depend on it.
        writer.variable("builddir", STATE_DIRECTORY)
    writer.variable("odsbuild_dollar", "$$")
    _write_variables(writer, plan, project, mlir)
    with open(rules_path("odsbuild.ninja"), encoding="utf-8") as rules:
        text.write(f"\n{rules.read()}\n")

    def spell(path: str) -> str:
        return _escape(plan.spell(path))

    manifest = spell(plan.manifest_path)
    own_files = {name: os.path.join(plan.settings["ninja_dir"], name) for name in including_manifests(plan)}
    # After a move the first name is missing, and in a copy the second is the copy's. The step then says what to do.
    project_names = list(dict.fromkeys([_escape(project.text.path), _escape(plan.spell_source(project.text.path))]))
    writer.build(manifest, "odsbuild_configure", project_names)
    if not any(_makes(path, project.text.path) for path in own_files.values()):
        writer.build(project_names, "phony")
    for name, path in own_files.items():
        # Ninja reloads only when its top-level file was out of date.
        if plan.settings["manifest"] != "" and not _makes(path, path):
            writer.build(_escape(name), "phony", manifest)
    every_output = []
    for number, stage in enumerate(plan.stages):
        stamp = spell(stamp_path(plan.tree, number))
        depends = [spell(plan_path(plan.tree)), *map(_escape, stage["depends"])]
        writer.newline()
        writer.build(stamp, "odsbuild_scan", implicit=depends, variables={"stage": str(number)})
        writer.build([spell(trigger_path(plan.tree, batch)) for batch in stage["batches"]], "odsbuild_keys", stamp)
        for batch in stage["batches"]:
            jobs = plan.jobs(batch)
            outputs = [spell(job.output) for job in jobs]
            inputs = list(dict.fromkeys(os.path.basename(job.input) for job in jobs))
            summary = inputs[0] if len(inputs) == 1 else f"{inputs[0]} and {len(inputs) - 1} more"
            variables = {"batch": batch, "inputs": _escape(summary)}
            writer.build(outputs, "odsbuild_emit", spell(trigger_path(plan.tree, batch)), variables=variables)
            every_output += outputs
    writer.newline()
    writer.build(ALL_OUTPUTS, "phony", every_output)
    if not is_fragment:
        writer.default(ALL_OUTPUTS)
    return text.getvalue()


def _write_variables(writer: Writer, plan: Plan, project: Project, mlir: Mlir) -> None:
    include_dirs = [
        # Spelt as in the build statements, or Ninja would not know an entry of a depfile for one of its outputs.
        plan.spell(os.path.join(plan.tree, OUTPUT_DIRECTORY)),
        *dict.fromkeys(directory for target in project.targets for directory in target.include_dirs),
        state_path(plan.tree, "include"),
    ]
    cxxflags = [f"-I{directory}" for directory in include_dirs]
    cxxflags += [word for path in mlir.include_dirs if path != "/usr/include" for word in ("-isystem", path)]
    ldflags = [f"-L{mlir.library_dir}", f"-Wl,-rpath,{mlir.library_dir}"] if mlir.library_dir else []
    commands = {
        "odsbuild_cxx": [program_path(plan.tree, "odsbuild-cxx"), NEXT_IS_OURS],
        "odsbuild_cxxflags": cxxflags,
        "odsbuild_ldflags": ldflags,
    }
    enter = "" if plan.spell(plan.tree) == "." else f"cd {shlex.quote('./' + plan.spell(plan.tree))} && "
    writer.variable("odsbuild_step", _escape(enter + shlex.join(quick_command(STEPS)), in_path=False))
    for name, words in commands.items():
        writer.variable(name, _escape(shlex.join(words), in_path=False))
    writer.variable("odsbuild_source_dir", _escape(project.directory))


def including_manifests(plan: Plan) -> list[str]:
    """The user's Ninja files that may take in the fragment, as Ninja is told of them."""
    settings = plan.settings
    if settings["fragment"] is None:
        return []
    if settings["manifest"]:
        return [settings["manifest"]]
    beside_project = os.path.join(os.path.dirname(settings["project_file"]), DEFAULT_MANIFEST)
    candidates = [DEFAULT_MANIFEST]
    if os.path.exists(beside_project):
        candidates += [os.path.relpath(beside_project, settings["ninja_dir"]), beside_project]
    return [
        name
        for name in dict.fromkeys(candidates)
        if os.path.normpath(os.path.join(settings["ninja_dir"], name)) != settings["fragment"]
    ]


def find_ninja_dir(tree: str, fragment: str, project_dir: str) -> str:
    """Where the user will run Ninja, going by the Ninja files that are there."""
    for directory in map(os.path.realpath, (tree, os.path.dirname(fragment), project_dir)):
        included = re.findall(r"(?m)^(?:include|subninja) +(.*\S)", _ninja_text(f"{directory}/{DEFAULT_MANIFEST}"))
        if any(os.path.realpath(os.path.join(directory, name.replace("$ ", " "))) == fragment for name in included):
            return directory
    return tree if is_within(fragment, tree) else os.path.dirname(fragment)


def recorded_settings(tree: str) -> Settings | None:
    """The settings of a tree whose plan is lost, from its Ninja file, there or in the working directory."""
    for path in sorted(glob.glob(f"{glob.escape(tree)}/*.ninja") + glob.glob("*.ninja")):
        line = re.search(rf"(?m)^{_SETTINGS_MARK}(.*)", _ninja_text(path))
        recorded = parse_document(os.fsencode(line[1])) if line else None
        if recorded and recorded.get("tree") == tree and isinstance(recorded.get("settings"), dict):
            settings: Settings = recorded["settings"]
            return settings
    return None


def _ninja_text(path: str) -> str:
    return re.sub(r"\$\r?\n *", "", os.fsdecode(read_bytes(path) or b""))


def _makes(ninja_file: str, path: str) -> bool:
    name = re.escape(os.path.basename(path))
    return bool(re.search(rf"(?m)^build [^:\n]*\b{name}\b[^:\n]*:", _ninja_text(ninja_file)))


def _escape(text: str, *, in_path: bool = True) -> str:
    """Text for the Ninja writer, which escapes spaces and colons in paths, but mishandles `$`."""
    if "\n" in text or "\r" in text or (in_path and "|" in text):
        raise UsageError(f"Ninja cannot express {text!r}", hint="use a path without '|' or a line break")
    return text.replace("$", "${odsbuild_dollar}")
