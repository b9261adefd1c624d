"""Asks a compiler what it is made of and where it searches."""

from __future__ import annotations

import os
import re

from odsbuild.cxx.compiler.command import files_named_in, refuse_by_purpose, with_values
from odsbuild.cxx.compiler.scripts import follow
from odsbuild.cxx.reasons import OPAQUE_WRAPPER, PassThroughError
from odsbuild.cxx.text.regex import regex
from odsbuild.support.files import read_bytes, signature
from odsbuild.support.hashing import digest_fields
from odsbuild.support.libraries import UnlistedError, shared_libraries
from odsbuild.support.process import run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    class Answers(TypedDict):
        """What a compiler said of itself."""

        is_gcc: bool
        directories: list[str]  # where it searches for headers
        configured: list[str]  # the words of Clang's configuration files
        variables: list[str]  # those that GCC's specs read
        release: str
        obstacle: str  # why its objects may not be used again, if so


_COMMAND_WORD = regex(r'"((?:[^"\\]|\\.)*)"|(\S+)')
_SETTINGS_WORD = regex(r"""(?:"[^"\n]*"|'[^'\n]*'|\\.|\S)+""")
_QUOTING = regex(r"""\\(.)|["']""")
_NESTED_FILE = regex(r"(?:^|:)@([^}]+)|^--config=(.+)")
_SPECS_VARIABLE = regex(r"%:getenv\(\s*(\w+)")
_SPECS_TEST = regex(r"%:if-exists[\w-]*\(\s*([^\s)]+)")


class _SelfDescription:
    """What the compiler prints under -v."""

    def __init__(self, report: str) -> None:
        self.directories: list[str] = []
        # Its configuration or specs files, and the directories where a new file may change what it does.
        self.settings: list[str] = []
        self.folders: list[str] = []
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
            elif line.startswith("Reading specs from "):
                self.settings.append(line.removeprefix("Reading specs from "))
            elif line.startswith("Configuration file: "):
                self.settings.append(line.partition(": ")[2])
            elif line.startswith("Found candidate GCC installation: "):
                # Clang takes the newest standard library, so another one in this directory matters.
                self.folders.append(os.path.dirname(line.partition(": ")[2]))
            elif line.startswith(("InstalledDir: ", "System configuration file dir", "User configuration file dir")):
                self.folders.append(line.partition(": ")[2])


def interview(
    program: list[str], flags: list[str], settings: list[str], files: list[str], folders: list[str]
) -> Answers | None:
    """The compiler's answers, or None if the program is a wrapper. Raises PassThroughError.

    `settings` are arguments for `env`. The paths that decide an object are added to `files`, whether they exist or
    not. Those added to `folders` only call for another interview when they change.
    """
    driver = follow(program, files)
    if not driver:
        return None
    compiler = ["env", *settings, "LC_ALL=C", driver, *flags]
    answer = run([*compiler, "-w", "-v", "-E", "-x", "c++", os.devnull])
    report = os.fsdecode(answer.stderr)
    is_gcc = "\ngcc version " in report
    told = _SelfDescription(report)
    if answer.status or not (is_gcc or "clang version " in report) or not told.proper or not told.directories:
        raise PassThroughError("unknown_compiler", program[-1])
    if not _is_driver(driver, is_gcc, told.proper[0]):
        return None
    tools = [told.proper[0]]
    if is_gcc or "-no-integrated-as" in told.proper:
        tools.append(os.fsdecode(run([*compiler, "-print-prog-name=as"]).stdout).strip())
    programs = [driver, *(follow([tool], files) for tool in tools)]
    if is_gcc:
        searched = os.fsdecode(run([*compiler, "-print-search-dirs"]).stdout)
        told.folders += [folder for line in re.findall(r": =(.*)", searched) for folder in line.split(os.pathsep)]
    # A library may appear in one of the last, ahead of the one that is loaded now.
    folders += [*told.folders, os.path.dirname(driver), *os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)]
    # A program may appear under one of these. Each is a directory, or the start of a name in one.
    prefixes = ["".join(option)[2:] for option in with_values(flags) if option[0].startswith("-B")]
    folders += [place for prefix in prefixes for place in (prefix, os.path.dirname(prefix) or ".")]
    words = _read_settings(told.settings, told.folders)
    specs = " ".join(words) if is_gcc else ""
    refuse_by_purpose([] if is_gcc else words, {})
    # The = makes a whole word count as a value.
    named = [path for word in (*flags, *words, *told.proper[1:]) for path in files_named_in(f"={word}")]
    parts = [*filter(None, programs), *told.settings, *named, *_SPECS_TEST.findall(specs)]
    reason = "" if all(programs) else OPAQUE_WRAPPER
    try:
        for path in set(map(os.path.realpath, filter(None, programs))):
            parts += shared_libraries(path)
    except UnlistedError:
        reason = "unlisted_libraries"
    files += parts
    return {
        "is_gcc": is_gcc,
        "directories": told.directories,
        "configured": [] if is_gcc else words,
        "variables": _SPECS_VARIABLE.findall(specs),
        "release": digest_fields(*sorted(set(map(signature, parts))), *told.directories, *words),
        "obstacle": reason,
    }


def _is_driver(path: str, is_gcc: bool, proper: str) -> bool:
    """Whether the binary is the compiler's own driver. GCC names itself as it was called, so its word is no proof."""
    if is_gcc:
        return b"built-in specs" in (read_bytes(path) or b"")
    # Apple's commands in /usr/bin only find the selected Xcode.
    return signature(path) == signature(proper) or (os.uname().sysname == "Darwin" and path.startswith("/usr/bin/"))


def _read_settings(paths: list[str], folders: list[str]) -> list[str]:
    """The words of those files and of the files that they take in. Adds each place for the latter to `paths`."""
    words: list[str] = []
    for path in paths:
        beside = os.path.dirname(path)
        text = re.sub(r"(?m)^\s*#.*|\\\r?\n", "", os.fsdecode(read_bytes(path) or b""))
        for spelled in _SETTINGS_WORD.findall(re.sub(r"--config\s+", "--config=", text)):
            word = _QUOTING.sub(r"\1", spelled).replace("<CFGDIR>", beside)
            words.append(word)
            for name in map("".join, _NESTED_FILE.findall(word)):
                for root in (beside, ".", *folders):
                    folder, base = os.path.split(os.path.join(root, name))
                    # With the folder resolved, files that name each other add no endless row of spellings.
                    if (place := os.path.join(os.path.realpath(folder), base)) not in paths:
                        paths.append(place)
    return words
