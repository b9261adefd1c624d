"""Asks a compiler what it is made of, and reads the scripts that stand in front of it."""

from __future__ import annotations

import os
import re

from odsbuild.cxx.compiler.command import CompileCommand, files_named_in
from odsbuild.cxx.reasons import PassThroughError
from odsbuild.support.files import read_bytes, signature
from odsbuild.support.hashing import digest_fields
from odsbuild.support.libraries import UnlistedError, shared_libraries
from odsbuild.support.process import find_program, run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    class ToolchainDocument(TypedDict):
        """A cache entry of the kind `toolchain`: what a compiler said of itself."""

        is_gcc: bool
        files: dict[str, str]  # the signature of each file that it is made of
        watched: dict[str, str]  # and of each file after whose change it must be asked again
        directories: list[str]  # where it searches for headers
        wrapper_flags: list[str]  # empty if the command names the compiler itself
        variables: list[str]  # those that its wrapper scripts name
        names_directory: bool  # whether those flags hold the working directory
        surroundings: str  # the digest of the environment that it was asked in
        release: str
        obstacle: str


_COMMAND_WORD = re.compile(r'"((?:[^"\\]|\\.)*)"|(\S+)')
# A word of a script. The first group is set if the script writes to it.
_SCRIPT_WORD = re.compile(r"""(>\s*)?(?:"([^"\n]*)"|'([^'\n]*)'|([^\s"'`;|&<>()=@]+))""")
_VARIABLE = re.compile(r"\b[A-Z][A-Z0-9_]*\b|(?<=\$)\w+|(?<=\$\{)\w+")
_LONGEST_SCRIPT = 1 << 20


class _SelfDescription:
    """What the compiler prints under -v."""

    def __init__(self, report: str) -> None:
        self.directories: list[str] = []
        self.settings: list[str] = []
        self.driver = ""
        # The command of the compiler proper.
        self.proper: list[str] = []
        in_search_list = False
        for line in report.splitlines():
            if line.endswith("search starts here:") or line == "End of search list.":
                in_search_list = line.endswith(":")
            elif in_search_list:
                self.directories.append(line[1:].removesuffix(" (framework directory)"))
            elif line.startswith(("ignoring nonexistent directory ", "ignoring duplicate directory ")):
                self.directories.append(line.partition('"')[2][:-1])
            elif line.startswith(" ") and " -E " in line:
                program, _, flags = line.partition(" -")
                words = [quoted or bare for quoted, bare in _COMMAND_WORD.findall("-" + flags)]
                self.proper = [program.strip(' "'), *words]
            elif line.startswith("COLLECT_GCC="):
                self.driver = find_program(line.partition("=")[2]) or ""
            elif line.startswith("Reading specs from "):
                self.settings.append(line.removeprefix("Reading specs from "))
            elif line.startswith("Configuration file: "):
                self.settings.append(line.partition(": ")[2])
            elif line.startswith("Found candidate GCC installation: "):
                # Clang takes the newest standard library, so another one in this directory matters.
                self.settings.append(os.path.dirname(line.partition(": ")[2]))


def interview(command: CompileCommand) -> ToolchainDocument:
    """Raises PassThroughError if the compiler is neither GCC nor Clang."""
    compiler = ["env", "LC_ALL=C", *command.bare_program, *command.toolchain_arguments]
    # -c is for the wrappers that add flags only to compiles. -E overrules it.
    answer = run([*compiler, "-w", "-v", "-c", "-E", "-x", "c++", os.devnull])
    report = os.fsdecode(answer.stderr)
    is_gcc = "\ngcc version " in report
    told = _SelfDescription(report)
    if answer.status or not (is_gcc or "clang version " in report) or not told.proper or not told.directories:
        raise PassThroughError("unknown_compiler", command.program[-1])
    named = [path for path in map(find_program, command.bare_program) if path]
    driver = told.driver or told.proper[0]
    programs = [*named, driver, told.proper[0]]
    if is_gcc:
        assembler = os.fsdecode(run([*compiler, "-print-prog-name=as"]).stdout).strip()
        programs.append(find_program(assembler) or assembler)
    scripts, watched, variables = _read_scripts(programs)
    is_wrapped = len(command.bare_program) > 1 or list(map(signature, named)) != [signature(driver)]
    flags = _wrapper_flags(told, report) if is_wrapped else []
    files = [*programs, *scripts, *told.settings, *(path for flag in flags for path in files_named_in(flag))]
    obstacle = ""
    try:
        for program in {os.path.realpath(path) for path in programs if path not in scripts and os.path.isfile(path)}:
            files += shared_libraries(program)
    except UnlistedError:
        obstacle = "unlisted_libraries"
    # A library may appear in one of these, ahead of the one that is loaded now.
    watched += filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep))
    return {
        "is_gcc": is_gcc,
        "files": {path: signature(path) for path in sorted(files)},
        "watched": {path: signature(path) for path in watched},
        "directories": told.directories,
        "wrapper_flags": flags,
        "variables": variables,
        "names_directory": any(os.getcwd() in flag for flag in flags),
        "surroundings": "",
        "release": digest_fields(*map(signature, sorted({*files} - {*scripts})), *told.directories, *flags),
        "obstacle": obstacle,
    }


def _wrapper_flags(told: _SelfDescription, report: str) -> list[str]:
    """The flags that reach the compiler proper, and those that GCC's driver keeps for the assembler."""
    kept_back = re.findall(r"(?m)^COLLECT_(?:GCC|AS)_OPTIONS=.*", report)
    return [word for word in told.proper[1:] if "-compilation-dir=" not in word] + kept_back


def _read_scripts(programs: list[str]) -> tuple[list[str], list[str], list[str]]:
    """The scripts among the programs and behind them, the other files that they name, and their variables."""
    scripts: list[str] = []
    files: dict[str, None] = {}
    variables: set[str] = set()
    pending = list(programs)
    while pending:
        path = pending.pop()
        if path in scripts or read_bytes(path, 2) != b"#!":
            continue
        scripts.append(path)
        text = re.sub(r"(?m)^\s*#.*", "", os.fsdecode(read_bytes(path, _LONGEST_SCRIPT) or b""))
        variables.update(_VARIABLE.findall(text))
        for word in _words_read_by(text):
            # The last stands for the likes of $(dirname "$0")/name.
            beside = os.path.join(os.path.dirname(path), word.rpartition(")")[2].lstrip("/"))
            named = [place for place in (find_program(word), word, beside) if place]
            # One that is not there may come.
            files.update(dict.fromkeys(place for place in named if os.path.isfile(place) or not os.path.exists(place)))
            # A script that is found on PATH, as `which` is, is not followed into.
            pending += [os.path.realpath(place) for place in named if "/" in word and os.access(place, os.X_OK)]
    return scripts, list(files), sorted(variables)


def _words_read_by(script: str) -> set[str]:
    words = set()
    for is_written, *spellings in _SCRIPT_WORD.findall(script):
        if not is_written:
            word = os.path.expandvars(os.path.expanduser("".join(spellings)))
            words.update([word, *re.findall(r"[^\s()]+", word)])
    return {word for word in words if word and "\0" not in word}
