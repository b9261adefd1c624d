"""Makefile-style dependency files, escaped as Ninja, CMake and Make read them."""

from __future__ import annotations

import os

from odsbuild.support.files import read_bytes, write_if_changed

_SEPARATOR = " \\\n  "
_DEPFILE_NAME = rb"(?:\\[ #:]|\S)+"
_DEPFILE_ESCAPE = rb"\\([ #:])|\$(\$)"


def escape(path: str) -> str:
    return path.replace("$", "$$").replace("#", "\\#").replace(" ", "\\ ")


def depfile_text(target: str, dependencies: list[str]) -> str:
    return _SEPARATOR.join([f"{escape(target)}:", *map(escape, dict.fromkeys(dependencies))]) + "\n"


def write_depfile(path: str, target: str, dependencies: list[str]) -> None:
    write_if_changed(path, os.fsencode(depfile_text(target, dependencies)))


def write_depfile_for_make(path: str, target: str, dependencies: list[str]) -> None:
    """With an empty rule for each dependency. Without one, Make stops at a path that does not exist."""
    # CMake 3.20 needs the space.
    rules = "".join(f"{escape(each)}: \n" for each in dict.fromkeys(dependencies))
    write_if_changed(path, os.fsencode(depfile_text(target, dependencies) + rules))


def read_depfile(path: str) -> list[str]:
    """The dependencies in a file that `write_depfile` wrote."""
    _, *lines = os.fsdecode(read_bytes(path) or b"").removesuffix("\n").split(_SEPARATOR)
    return [line.replace("\\ ", " ").replace("\\#", "#").replace("$$", "$") for line in lines]


def parse_depfile(listing: bytes) -> list[str]:
    """The prerequisites in a compiler's depfile. Any rules after the first are left out."""
    rule = listing.replace(b"\\\n", b" ").partition(b"\n")[0].partition(b":")[2]
    if b"\\" not in rule and b"$" not in rule:
        return list(dict.fromkeys(os.fsdecode(b"\0".join(rule.split())).split("\0"))) if rule.strip() else []
    import re

    names = (re.sub(_DEPFILE_ESCAPE, rb"\1\2", name) for name in re.findall(_DEPFILE_NAME, rule))
    return list(dict.fromkeys(map(os.fsdecode, names)))
