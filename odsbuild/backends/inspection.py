"""Learns who a tblgen is, by reading it and asking it for its options and version."""

from __future__ import annotations

import mmap
import os
import re

from odsbuild.backends.wrappers import Wrapper, is_script
from odsbuild.support.files import signature
from odsbuild.support.hashing import digest_fields, digest_file
from odsbuild.support.libraries import UnlistedError, shared_libraries
from odsbuild.support.process import run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    class ToolFacts(TypedDict):
        """The cache entry of a tblgen."""

        digest: str
        unknown_parts: str  # why `files` may be incomplete, if so
        files: dict[str, str]  # all that it is made of, each with its signature
        own_code: list[str]  # those that may name a class: the scripts, the tblgens and their generator libraries
        look_ups: dict[str, str]  # the programs that a script names without a full path, and where each was found
        name: str  # what it calls itself
        version: int  # LLVM's major version, or 0
        generators: list[str]  # empty, like `options`, if the program does not list them
        options: dict[str, bool]  # whether each takes a value
        is_wrapper: bool  # it is a script, or another program with no TableGen in it
        adds_flags: bool  # it is a wrapper with a -I or -D of its own, so it reads other text than it is told to
        handles_output: bool  # it is a wrapper that looks for -o


_OPTION_LINE = re.compile(r"^( +)--?([A-Za-z][\w-]*)(=?<|=| <)?", re.MULTILINE)
# --help indents the choices of one option further than the options.
_OPTION_INDENT = 2
# Every tblgen has this option, and holds its name in the program or in one of LLVM's libraries.
_TABLEGEN_OPTION = "write-if-changed"
_GENERATOR_LIBRARY = re.compile("tblgen|tablegen", re.IGNORECASE)


def inspect_tool(path: str) -> tuple[ToolFacts, bool]:
    """The facts, and whether the tool answered every question, so that they may be stored."""
    parts = _ToolParts(path)
    files = {file: signature(file) for file in parts.files}
    contents = list(map(digest_file, files))
    usage, about = run([path, "--help-hidden"]), run([path, "--version"])
    listing = usage.stdout.decode("latin-1")
    name = re.search(r"^USAGE: (\S+?)(?:-\d+)? ", listing, re.MULTILINE)
    version = re.search(rb"LLVM version (\d+)[\d.]*", about.stdout)
    lines = _OPTION_LINE.findall(listing)
    options = {option: bool(value) for indent, option, value in lines if len(indent) <= _OPTION_INDENT}
    unknown_parts = parts.unknown
    if not unknown_parts and _TABLEGEN_OPTION in options and not parts.has_tblgen:
        unknown_parts = f"{path} runs a tblgen that it does not name"
    facts: ToolFacts = {
        "digest": digest_fields(*contents, version[0].decode() if version else "", unknown_parts),
        "unknown_parts": unknown_parts,
        "files": files,
        "own_code": parts.own_code,
        "look_ups": parts.look_ups,
        "name": name[1] if name else "",
        "version": int(version[1]) if version else 0,
        "generators": [option for indent, option, _ in lines if len(indent) > _OPTION_INDENT],
        "options": options,
        "is_wrapper": bool(parts.wrappers),
        "adds_flags": any(wrapper.adds_flags for wrapper in parts.wrappers),
        "handles_output": any(wrapper.handles_output for wrapper in parts.wrappers),
    }
    return facts, usage.status == about.status == 0


class _ToolParts:
    """The files of a tool: the program and its libraries or, for a wrapper, all that it names, at any depth."""

    def __init__(self, path: str) -> None:
        self.files: list[str] = []
        self.own_code: list[str] = []
        self.look_ups: dict[str, str] = {}
        self.wrappers: list[Wrapper] = []
        self.unknown = ""
        self.has_tblgen = False
        self._follow(path)

    def _follow(self, path: str) -> None:
        if path in self.own_code:
            return
        self.files.append(path)
        self.own_code.append(path)
        if is_script(path):
            self._follow_wrapper(path)
            return
        try:
            libraries = shared_libraries(path)
        except UnlistedError as error:
            self.unknown = f"its shared libraries cannot be listed: {error}"
            return
        self.files += libraries
        self.own_code += [file for file in libraries if _GENERATOR_LIBRARY.search(os.path.basename(file))]
        if any(map(_holds_tablegen, (path, *libraries))):
            self.has_tblgen = True
        else:
            self._follow_wrapper(path)

    def _follow_wrapper(self, path: str) -> None:
        wrapper = Wrapper(path)
        self.wrappers.append(wrapper)
        self.unknown = self.unknown or wrapper.unknown_parts
        for word, program in wrapper.programs.items():
            if not os.path.isabs(word):
                self.look_ups[word] = program
            # Of a helper such as sed, the content is enough.
            is_helper = "/" not in word if is_script(program) else not _holds_tablegen(program)
            if is_helper and "tblgen" not in os.path.basename(os.path.realpath(program)) + os.path.basename(word):
                self.files.append(program)
            else:
                self._follow(program)
        self.files += wrapper.data


def _holds_tablegen(binary: str) -> bool:
    with open(binary, "rb") as file:
        if not os.fstat(file.fileno()).st_size:
            return False
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return content.find(_TABLEGEN_OPTION.encode() + b"\0") >= 0
