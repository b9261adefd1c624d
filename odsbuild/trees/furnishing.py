"""What a build tree holds of the installation. Compile commands name only these files, so odsbuild may move."""

from __future__ import annotations

import os
from pathlib import Path

from odsbuild.engine.journal import state_path
from odsbuild.support.files import write_if_changed
from odsbuild.support.launching import TREE_OPTION
from odsbuild.support.resources import rules_path
from odsbuild.support.startup import quick_script


def program_path(tree: str, name: str) -> str:
    return state_path(tree, "bin", name)


def write_programs(tree: str, modules: dict[str, str]) -> None:
    """Write the programs, given by name, that start these modules for this tree."""
    for name, module in modules.items():
        write_program(tree, name, quick_script(module, f"{TREE_OPTION}{tree}"))


def write_program(tree: str, name: str, text: str) -> None:
    write_if_changed(path := program_path(tree, name), os.fsencode(text))
    if not os.access(path, os.X_OK):  # It may be another user's.
        os.chmod(path, 0o755)


def copy_trait_headers(include_dir: str) -> None:
    library = Path(rules_path("include"))
    for header in library.rglob("*.h"):
        write_if_changed(os.path.join(include_dir, header.relative_to(library)), header.read_bytes())
