"""Learns the facts about a tblgen by reading it and running it."""

from __future__ import annotations

import os
import re

from odsbuild.support.files import read_bytes, signature
from odsbuild.support.hashing import digest_fields, digest_file
from odsbuild.support.libraries import UnlistedError, shared_libraries
from odsbuild.support.process import find_program, run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    class ToolFacts(TypedDict):
        """The cache entry of a tblgen."""

        digest: str
        unknown_parts: str  # why `files` may be incomplete, if so
        files: dict[str, str]  # the program and its libraries, each with its signature
        name: str  # what it calls itself
        version: int  # LLVM's major version, or 0
        generators: list[str]  # empty, like `options`, if the program does not list them
        options: dict[str, bool]  # whether each takes a value
        adds_flags: bool  # it is a script with a -I or -D of its own, so it reads other text than it is told to


_OPTION_LINE = re.compile(r"^( +)--?([A-Za-z][\w-]*)(=?<|=| <)?", re.MULTILINE)
# --help indents the choices of one option further than the options.
_OPTION_INDENT = 2
_OWN_SEARCH_FLAG = re.compile(r"""[\s"'=(]-[ID][ "']*[\w$/.]""")


def probe(path: str) -> tuple[ToolFacts, bool]:
    """The facts, and whether the tool answered every question, so that they may be stored."""
    parts, unknown_parts = _programs(path), ""
    try:
        parts += [library for program in parts if not _script(program) for library in shared_libraries(program)]
    except UnlistedError as error:
        unknown_parts = f"its shared libraries cannot be listed: {error}"
    files = {file: signature(file) for file in parts}
    contents = list(map(digest_file, files))
    usage, about = run([path, "--help-hidden"]), run([path, "--version"])
    listing = usage.stdout.decode("latin-1")
    name = re.search(r"^USAGE: (\S+?)(?:-\d+)? ", listing, re.MULTILINE)
    version = re.search(rb"LLVM version (\d+)[\d.]*", about.stdout)
    lines = _OPTION_LINE.findall(listing)
    facts: ToolFacts = {
        "digest": digest_fields(*contents, version[0].decode() if version else "", unknown_parts),
        "unknown_parts": unknown_parts,
        "files": files,
        "name": name[1] if name else "",
        "version": int(version[1]) if version else 0,
        "generators": [option for indent, option, _ in lines if len(indent) > _OPTION_INDENT],
        "options": {option: bool(value) for indent, option, value in lines if len(indent) <= _OPTION_INDENT},
        "adds_flags": bool(_OWN_SEARCH_FLAG.search(_script(path))),
    }
    return facts, usage.status == about.status == 0


def _script(path: str) -> str:
    """The commands of a script, or nothing for a binary."""
    if read_bytes(path, 2) != b"#!":
        return ""
    return re.sub(r"(?m)^\s*#.*", "", os.fsdecode(read_bytes(path) or b""))


def _programs(path: str) -> list[str]:
    """The program and, for a script, the tblgens that it names."""
    script = _script(path)
    if not script:
        return [path]
    # A name may follow a variable or `$(dirname $0)`, so it is also tried beside the script.
    names = [
        name
        for word in re.findall(r"[\w./+-]*tblgen[\w.-]*", script)
        for name in (word, *(f"{os.path.dirname(own)}/{word}" for own in (path, os.path.realpath(path))))
    ]
    wrapped = [program for program in dict.fromkeys(map(find_program, names)) if program and program != path]
    return [path, *wrapped]
