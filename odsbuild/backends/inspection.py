"""Learns who a tblgen is, by reading it and asking it for its options and version."""

from __future__ import annotations

import mmap
import os
import re

from odsbuild.backends.tool_words import foreign_words
from odsbuild.backends.wrappers import Wrapper, is_script
from odsbuild.keys.reads import TABLE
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
        unknown_parts: str  # why `files` may not be all that decides its output, if so
        files: dict[str, str]  # all that it is made of, each with its signature
        contents: dict[str, str]  # those that are no program or library, each with its digest
        own_code: list[str]  # those that may name a class: the scripts, the tblgens and their generator libraries
        foreign_words: list[str]  # the names in those that no released mlir-tblgen has
        look_ups: dict[str, str]  # the programs that a script names without a full path, and where each was found
        name: str  # what it calls itself
        version: int  # LLVM's major version, or 0
        generators: list[str]  # empty, like `options`, if the program does not list them
        options: dict[str, bool]  # whether each takes a value
        is_stock: bool  # it is one of LLVM's own tools, by its name and its generators
        is_wrapper: bool  # it is a script or a program that may do more than pass its arguments on
        handles_output: bool  # it is a wrapper that looks for -o


_OPTION_LINE = re.compile(r"^( +)--?([A-Za-z][\w-]*)(=?<|=| <)?", re.MULTILINE)
# --help indents the choices of one option further than the options.
_OPTION_INDENT = 2
# Every tblgen has this option.
_TABLEGEN_OPTION = "write-if-changed"
# A message of TableGen's parser. Every tblgen holds it, in the program or in one of LLVM's libraries.
_TABLEGEN_MESSAGE = b"Unexpected token at top level"
_GENERATOR_LIBRARY = re.compile("tblgen|tablegen", re.IGNORECASE)
# Part of a symbol's name in any library that is handed the records.
_RECORDS_SYMBOL = b"4llvm12RecordKeeper"


def inspect_tool(path: str) -> tuple[ToolFacts, bool]:
    """The facts, and whether the tool answered every question, so that they may be stored."""
    parts = _ToolParts(path)
    files = {file: signature(file) for file in parts.files}
    digests = {file: digest_file(file) for file in files}
    usage, about = run([path, "--help-hidden"]), run([path, "--version"])
    listing = usage.stdout.decode("latin-1")
    called = re.search(r"^USAGE: (\S+?)(?:-\d+)? ", listing, re.MULTILINE)
    name = called[1] if called else ""
    version = re.search(rb"LLVM version (\d+)[\d.]*", about.stdout)
    lines = _OPTION_LINE.findall(listing)
    options = {option: bool(value) for indent, option, value in lines if len(indent) <= _OPTION_INDENT}
    generators = [option for indent, option, _ in lines if len(indent) > _OPTION_INDENT]
    unknown_parts = parts.unknown
    if not unknown_parts and _TABLEGEN_OPTION in options and not parts.tblgens:
        unknown_parts = f"{path} runs a tblgen that it does not list"
    names = [name, *(os.path.basename(os.path.realpath(tblgen)) for tblgen in parts.tblgens)]
    facts: ToolFacts = {
        "digest": digest_fields(*digests.values(), version[0].decode() if version else "", unknown_parts),
        "unknown_parts": unknown_parts,
        "files": files,
        "contents": {file: digests[file] for file in parts.texts},
        "own_code": parts.own_code,
        "foreign_words": foreign_words(parts.own_code) if name == TABLE.tool and not unknown_parts else [],
        "look_ups": parts.look_ups,
        "name": name,
        "version": int(version[1]) if version else 0,
        "generators": generators,
        "options": options,
        "is_stock": any(TABLE.is_stock(each, generators) for each in names),
        "is_wrapper": parts.is_wrapper,
        "handles_output": parts.handles_output,
    }
    return facts, usage.status == about.status == 0


class _ToolParts:
    """The files of a tool: the program with its libraries, and the scripts before it with what they declare."""

    def __init__(self, path: str) -> None:
        self.files: list[str] = []
        self.texts: list[str] = []
        self.own_code: list[str] = []
        self.tblgens: list[str] = []
        self.look_ups: dict[str, str] = {}
        self.unknown = ""
        self.is_wrapper = self.handles_output = False
        self._follow(path, is_declared=False)

    def _follow(self, path: str, *, is_declared: bool) -> None:
        """Add a file. Where a script has declared it, that script also answers for whatever the file does."""
        if path in self.files:
            return
        self.files.append(path)
        if is_script(path):
            self._follow_script(path, is_declared=is_declared)
        elif is_declared and not os.access(path, os.X_OK):
            self.texts.append(path)
        else:
            self._follow_program(path, is_declared=is_declared)

    def _follow_script(self, path: str, *, is_declared: bool) -> None:
        wrapper = Wrapper(path)
        self.texts.append(path)
        if wrapper.program:
            if wrapper.name_on_path:
                self.look_ups[wrapper.name_on_path] = wrapper.program
            self._follow(wrapper.program, is_declared=is_declared)
            return
        self.is_wrapper = True
        self.handles_output |= wrapper.handles_output
        self.own_code.append(path)
        if wrapper.declared or not is_declared:
            self.unknown = self.unknown or wrapper.unknown_parts
        for part in filter(os.path.isfile, wrapper.declared):
            self._follow(part, is_declared=True)

    def _follow_program(self, path: str, *, is_declared: bool) -> None:
        try:
            libraries = shared_libraries(path)
        except UnlistedError as error:
            self.unknown = f"its shared libraries cannot be listed: {error}"
            return
        self.files += libraries
        if any(_holds(file, _TABLEGEN_MESSAGE) for file in (path, *libraries)):
            self.tblgens.append(path)
            self.own_code += [path, *filter(_may_read_records, libraries)]
        elif not is_declared:
            self.is_wrapper = True
            self.unknown = f"{path} has no TableGen in it, and may do more than pass its arguments on"


def _may_read_records(library: str) -> bool:
    return bool(_GENERATOR_LIBRARY.search(os.path.basename(library))) or _holds(library, _RECORDS_SYMBOL)


def _holds(binary: str, text: bytes) -> bool:
    with open(binary, "rb") as file:
        if not os.fstat(file.fileno()).st_size:
            return False
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return content.find(text) >= 0
