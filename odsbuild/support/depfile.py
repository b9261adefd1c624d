"""Makefile-style dependency files, escaped as Ninja, CMake and Make read them."""

from __future__ import annotations

import os

from odsbuild.support.files import write_if_changed


def escape(path: str) -> str:
    return path.replace("$", "$$").replace("#", "\\#").replace(" ", "\\ ")


def write_depfile(path: str, target: str, dependencies: list[str]) -> None:
    lines = [f"{escape(target)}:", *map(escape, dict.fromkeys(dependencies))]
    write_if_changed(path, os.fsencode(" \\\n  ".join(lines) + "\n"))
