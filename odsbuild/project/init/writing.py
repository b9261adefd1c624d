"""Spells a proposal as a project file."""

from __future__ import annotations

import json
import os

from odsbuild.project.file import dialect_outputs
from odsbuild.project.init.proposal import Proposal, ProposedTarget


def project_text(proposal: Proposal) -> str:
    def paths(directories: list[str]) -> str:
        return _spell([_relative(directory, proposal.root) for directory in directories])

    lines = ["# Paths are relative to this file. Outputs land in BUILD/gen/."]
    if proposal.include_dirs:
        lines.append(f"include_dirs = {paths(proposal.include_dirs)}")
    for target in proposal.targets:
        lines += ["", "[[target]]", f"input = {_spell(_relative(target.input, proposal.root))}"]
        if target.include_dirs:
            lines.append(f"include_dirs = {paths(target.include_dirs)}")
        implied = _implied_names(proposal, target)
        if implied:
            lines.append(f"dialect = {_spell(target.dialect)}")
        if outputs := target.outputs[len(implied) :]:
            lines.append("[target.outputs]")
        for output in outputs:
            words = [output.generator, *(f"-{option}" for option in output.options)]
            lines.append(f"{_spell(output.name)} = {_spell(words if output.options else output.generator)}")
    return "\n".join(lines) + "\n"


def _implied_names(proposal: Proposal, target: ProposedTarget) -> list[str]:
    """The names that the shorthand gives, if those are the very names that were chosen."""
    if not target.dialect:
        return []
    roots = (*target.include_dirs, *proposal.include_dirs, proposal.root)
    names = [output.name for output in dialect_outputs(target.dialect, target.input, roots)]
    return names if names == [output.name for output in target.outputs[: len(names)]] else []


def _relative(path: str, root: str) -> str:
    relative = os.path.relpath(path, root)
    return path if relative.startswith(f"..{os.sep}..") else relative


def _spell(value: str | list[str]) -> str:
    """TOML reads JSON's strings and lists."""
    return json.dumps(value, ensure_ascii=False)
