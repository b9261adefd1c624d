"""Makefile-style dependency files, escaped as Ninja, CMake and Make read them."""

from __future__ import annotations

import os

from odsbuild.support.files import read_bytes, write_if_changed

_SEPARATOR = " \\\n  "


def escape(path: str) -> str:
    return path.replace("$", "$$").replace("#", "\\#").replace(" ", "\\ ")


def depfile_text(target: str, dependencies: list[str]) -> str:
    return _SEPARATOR.join([f"{escape(target)}:", *map(escape, dict.fromkeys(dependencies))]) + "\n"


def write_depfile(path: str, target: str, dependencies: list[str]) -> None:
    write_if_changed(path, os.fsencode(depfile_text(target, dependencies)))


def read_depfile(path: str) -> list[str]:
    """The dependencies in a file that `write_depfile` wrote."""
    _, *lines = os.fsdecode(read_bytes(path) or b"").removesuffix("\n").split(_SEPARATOR)
    return [line.replace("\\ ", " ").replace("\\#", "#").replace("$$", "$") for line in lines]
