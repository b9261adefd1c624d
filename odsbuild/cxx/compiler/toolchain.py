"""Which programs a compile command runs, and where they search for headers by default."""

from __future__ import annotations

import os

from odsbuild.cache.store import Cache
from odsbuild.cxx.compiler.command import CompileCommand
from odsbuild.cxx.reasons import PassThroughError
from odsbuild.cxx.slicing.header import VERSION
from odsbuild.support.files import signature
from odsbuild.support.hashing import digest_fields
from odsbuild.support.process import find_program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.compiler.interview import ToolchainDocument

_KIND = "toolchain"
_SEARCH_VARIABLES = (
    *("CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH", "GCC_EXEC_PREFIX", "COMPILER_PATH"),
    *("LD_LIBRARY_PATH", "LD_PRELOAD", "DYLD_LIBRARY_PATH"),
    *("SDKROOT", "DEVELOPER_DIR", "MACOSX_DEPLOYMENT_TARGET", "CLANG_NO_DEFAULT_CONFIG"),
)
_OUTPUT_VARIABLES = (
    *("SOURCE_DATE_EPOCH", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "LC_MESSAGES"),
    *("GCC_COLORS", "GCC_URLS", "TERM_URLS", "GCC_EXTRA_DIAGNOSTIC_OUTPUT"),
    *("CCACHE_BASEDIR", "CCACHE_PREFIX", "CCACHE_CONFIGPATH"),
)
# Shells and Make change these from one run of a command to the next.
_RESTLESS_VARIABLES = {"_", "PWD", "OLDPWD", "SHLVL", "MAKEFLAGS", "MFLAGS", "MAKELEVEL"}
_OTHERS_VARIABLES = ("ODSBUILD_", "CCACHE_")
_RECORDS_COMMAND = ("-frecord-gcc-switches", "-grecord-gcc-switches")


class Toolchain:
    """The programs behind a command. `identity` changes whenever one of them does."""

    __slots__ = ("environment", "identity", "is_gcc", "obstacle", "release", "system_directories", "wrapper_flags")

    def __init__(self, identity: str, answers: ToolchainDocument) -> None:
        self.identity = identity
        # The same for the compiler alone, whichever launchers and scripts lead to it.
        self.release = answers["release"]
        self.is_gcc = answers["is_gcc"]
        # Including those that do not exist today.
        self.system_directories = answers["directories"]
        # Behind a wrapper, all the flags that reach the compiler proper.
        self.wrapper_flags = answers["wrapper_flags"]
        # Why its objects may not be used again, as one of `OBSTACLES`.
        self.obstacle = answers["obstacle"]
        # The settings of the variables that can change an object or a message.
        named = [name for name in answers["variables"] if name not in _RESTLESS_VARIABLES]
        self.environment = _settings([*_SEARCH_VARIABLES, *_OUTPUT_VARIABLES, *named])


def _settings(names: tuple[str, ...] | list[str]) -> list[str]:
    return [f"{name}={os.environ[name]}" for name in names if name in os.environ]


def identify(command: CompileCommand, cache: Cache) -> Toolchain:
    """The command's toolchain. It is asked once, and again when one of its files changes. Raises PassThroughError."""
    programs = [find_program(word) or word for word in command.program]
    identity = [field for program in programs for field in (program, signature(program))]
    flags = command.toolchain_arguments
    if any(flag.endswith("=native") for flag in flags):
        identity.append(os.uname().nodename)
    # A relative path, such as a sysroot's, means something else in each directory.
    place = os.getcwd() if any("/" in flag or not flag.startswith("-") for flag in flags) else ""
    key = digest_fields(VERSION, *identity, *flags, place, *_settings((*_SEARCH_VARIABLES, "PATH")))
    known: ToolchainDocument | None = cache.get(_KIND, key)
    if known and known["wrapper_flags"] and known["surroundings"] != _surroundings(known):
        known = cache.get(_KIND, digest_fields(key, _surroundings(known)))
    if known is None or any(
        signature(path) != seen for files in (known["files"], known["watched"]) for path, seen in files.items()
    ):
        from odsbuild.cxx.compiler.interview import interview

        known = interview(command)
        known["surroundings"] = _surroundings(known)
        cache.put(_KIND, key, known)
        if known["wrapper_flags"]:
            cache.put(_KIND, digest_fields(key, known["surroundings"]), known)
    if not known["is_gcc"] and (recording := [flag for flag in flags if flag in _RECORDS_COMMAND]):
        raise PassThroughError("unused_code_matters", recording[0])
    identity += [*known["files"].values(), *known["directories"]]
    return Toolchain(digest_fields(*identity), known)


def _surroundings(answers: ToolchainDocument) -> str:
    """A wrapper may read any variable, so what it said holds only for these. So too for a directory that it named."""
    names = [name for name in os.environ if name not in _RESTLESS_VARIABLES and not name.startswith(_OTHERS_VARIABLES)]
    return digest_fields(os.getcwd() if answers["names_directory"] else "", *_settings(sorted(names)))
