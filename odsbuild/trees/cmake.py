"""The Python side of rules/odsbuild.cmake."""

from __future__ import annotations

import os

from odsbuild.boot import CXX_LAUNCHER, TBLGEN_LAUNCHER
from odsbuild.engine.journal import state_path
from odsbuild.support.files import read_bytes, write_if_changed
from odsbuild.support.launching import TREE_OPTION
from odsbuild.support.startup import quick_script

_LAUNCHERS = {"odsbuild-tblgen": TBLGEN_LAUNCHER, "odsbuild-cxx": CXX_LAUNCHER}
_OUTPUTS_HEADING = "odsbuild outputs 1"


def write_launchers(tree: str) -> None:
    """Scripts, because `tablegen()` takes each word of its command for a file that the output depends on."""
    tree = os.path.realpath(tree)
    for name, module in _LAUNCHERS.items():
        path = state_path(tree, "bin", name)
        write_if_changed(path, os.fsencode(quick_script(module, f"{TREE_OPTION}{tree}")))
        os.chmod(path, 0o755)


def declared_outputs(tree: str) -> list[str] | None:
    """The outputs that the module routed when CMake last ran, or None if it never ran here."""
    heading, *outputs = os.fsdecode(read_bytes(state_path(tree, "outputs")) or b"\n").splitlines()
    return [os.path.join(tree, output) for output in outputs] if heading == _OUTPUTS_HEADING else None


def source_directory(tree: str) -> str | None:
    return _cached(tree, "CMAKE_HOME_DIRECTORY")


def ninja_program(tree: str) -> str | None:
    """The Ninja that CMake builds this tree with. Another version would discard or misread its log."""
    return _cached(tree, "CMAKE_MAKE_PROGRAM") if "Ninja" in (_cached(tree, "CMAKE_GENERATOR") or "") else None


def _cached(tree: str, variable: str) -> str | None:
    """A value in the tree's CMakeCache.txt."""
    cache = os.fsdecode(read_bytes(os.path.join(tree, "CMakeCache.txt")) or b"")
    return cache.partition(f"\n{variable}:")[2].partition("\n")[0].partition("=")[2] or None
