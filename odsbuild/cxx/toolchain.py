"""Which programs a compile command runs, and where they search for headers by default."""

from __future__ import annotations

import os

from odsbuild.cache.store import Cache
from odsbuild.cxx.command import CompileCommand, PassThroughError
from odsbuild.cxx.slicing.header import VERSION
from odsbuild.support.files import signature
from odsbuild.support.hashing import digest_fields
from odsbuild.support.process import find_program, run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypedDict

    class ToolchainDocument(TypedDict):
        """A cache entry of the kind `toolchain`: what a compiler said of itself."""

        is_gcc: bool
        files: dict[str, str]  # the signature of each file that it is made of
        directories: list[str]  # where it searches for headers


_KIND = "toolchain"
_SEARCH_VARIABLES = (
    *("CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH", "GCC_EXEC_PREFIX", "COMPILER_PATH", "LD_LIBRARY_PATH"),
    *("SDKROOT", "DEVELOPER_DIR", "MACOSX_DEPLOYMENT_TARGET", "CLANG_NO_DEFAULT_CONFIG"),
)
_OUTPUT_VARIABLES = (
    *("SOURCE_DATE_EPOCH", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "LC_MESSAGES"),
    *("GCC_COLORS", "GCC_URLS", "TERM_URLS", "GCC_EXTRA_DIAGNOSTIC_OUTPUT"),
    *("CCACHE_BASEDIR", "CCACHE_COMPILER", "CCACHE_CC", "CCACHE_PATH", "CCACHE_PREFIX", "CCACHE_CONFIGPATH"),
)


class Toolchain:
    """The programs behind a command. `identity` changes whenever one of them does."""

    __slots__ = ("identity", "is_gcc", "system_directories")

    def __init__(self, identity: str, is_gcc: bool, system_directories: list[str]) -> None:
        self.identity = identity
        self.is_gcc = is_gcc
        # Including those that do not exist today.
        self.system_directories = system_directories


def environment() -> list[str]:
    """The variables that can change an object or a message."""
    return _settings(_SEARCH_VARIABLES + _OUTPUT_VARIABLES)


def _settings(names: tuple[str, ...]) -> list[str]:
    return [f"{name}={os.environ[name]}" for name in names if name in os.environ]


def identify(command: CompileCommand, cache: Cache) -> Toolchain:
    """The command's toolchain. It is asked once, and again when one of its files changes. Raises PassThroughError."""
    programs = [find_program(word) or word for word in command.program]
    identity = [field for program in programs for field in (program, signature(program))]
    if any(flag.endswith("=native") for flag in command.toolchain_arguments):
        identity.append(os.uname().nodename)
    key = digest_fields(VERSION, *identity, *command.toolchain_arguments, *_settings((*_SEARCH_VARIABLES, "PATH")))
    stored: Any = cache.get(_KIND, key)
    known: ToolchainDocument | None = stored
    if known is None or any(signature(path) != seen for path, seen in known["files"].items()):
        is_gcc, files, directories = _ask(command)
        known = {"is_gcc": is_gcc, "files": {path: signature(path) for path in files}, "directories": directories}
        cache.put(_KIND, key, {**known})
    identity += [*known["files"].values(), *known["directories"]]
    return Toolchain(digest_fields(*identity), known["is_gcc"], known["directories"])


def _ask(command: CompileCommand) -> tuple[bool, list[str], list[str]]:
    """Whether it is GCC, the files that it is made of, and its search directories."""
    compiler = ["env", "LC_ALL=C", *command.bare_program, *command.toolchain_arguments]
    answer = run([*compiler, "-w", "-v", "-E", "-x", "c++", os.devnull])
    report = os.fsdecode(answer.stderr)
    is_gcc = "\ngcc version " in report
    if answer.status or not (is_gcc or "clang version " in report) or "End of search list." not in report:
        raise PassThroughError("unknown_compiler", command.program[-1])
    files, directories = [], []
    in_search_list = False
    for line in report.splitlines():
        if line.endswith("search starts here:") or line == "End of search list.":
            in_search_list = line.endswith(":")
        elif in_search_list:
            directories.append(line[1:].removesuffix(" (framework directory)"))
        elif line.startswith(("ignoring nonexistent directory ", "ignoring duplicate directory ")):
            directories.append(line.partition('"')[2][:-1])
        elif line.startswith(" ") and " -E " in line:
            files.append(line.partition(" -")[0].strip(' "'))
        elif line.startswith("Reading specs from "):
            files.append(line.removeprefix("Reading specs from "))
        elif line.startswith("Configuration file: "):
            files.append(line.partition(": ")[2])
        elif line.startswith("Found candidate GCC installation: "):
            # Clang takes the newest standard library, so another one in this directory matters.
            files.append(os.path.dirname(line.partition(": ")[2]))
    if is_gcc:
        assembler = os.fsdecode(run([*compiler, "-print-prog-name=as"]).stdout).strip()
        files.append(find_program(assembler) or assembler)
    return is_gcc, files, directories
