"""Which programs a compile command runs, and where they search for headers by default."""

from __future__ import annotations

import os

from odsbuild.cache.store import Cache
from odsbuild.cxx.compiler.command import CompileCommand, with_values
from odsbuild.cxx.compiler.response_files import expand
from odsbuild.cxx.compiler.wrappers import DriverCall, without
from odsbuild.cxx.reasons import OPAQUE_WRAPPER, PassThroughError
from odsbuild.support.files import read_bytes, signature_of
from odsbuild.support.hashing import digest, digest_fields
from odsbuild.support.process import find_program
from odsbuild.support.sandbox import lasting_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import TypedDict

    from odsbuild.cxx.compiler.interview import Answers

    class ToolchainDocument(TypedDict):
        """A cache entry of the kind `toolchain`."""

        answers: Answers | None  # None for a wrapper
        files: dict[str, str]  # the stamp of each file that it is made of, empty for one that may come
        folders: dict[str, str]  # and of each directory after whose change it must be asked again


_KIND = "toolchain"
_VERSION = "5"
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
_RECORDS_COMMAND = ("-frecord-gcc-switches", "-grecord-gcc-switches")
_WARNS_OF_DIRECTORIES = ("missing-include-dirs", "-Weverything")
_LARGEST_TEXT = 1 << 16


class Toolchain:
    """The programs behind a command. `identity` changes whenever one of them does."""

    def __init__(self, command: CompileCommand, identity: str, answers: Answers, call: DriverCall | None) -> None:
        self._command = command
        self._call = call
        self.identity = identity
        self.is_gcc = answers["is_gcc"]
        # Including those that do not exist today.
        self.system_directories = answers["directories"]
        # Why its objects may not be used again, as one of `REASONS`.
        self.reason_not_stored = answers["obstacle"]
        # The flags in Clang's configuration files and, behind a wrapper, all that reach the driver for this command.
        self.wrapper_flags = list(answers["configured"])
        # The settings of the variables that can change an object or a message, as the driver has them.
        variables = [*_SEARCH_VARIABLES, *_OUTPUT_VARIABLES, *answers["variables"]]
        self.environment = _settings(variables, call.environment if call else os.environ)
        added = list(answers["configured"])
        if call:
            flags = [option for option in call.options if not _is_of_output(option)]
            self.wrapper_flags += _words(without(flags, [(command.source,)]))
            self.environment.append(call.printed)
            added += _words(call.added)
        # With this warning, the messages say which of the directories exist.
        if any(flag.endswith(_WARNS_OF_DIRECTORIES) for flag in (*self.wrapper_flags, *command.flags)):
            self.environment.append(str(list(map(os.path.isdir, command.include_directories))))
        # The same for the compiler alone, whichever launchers and scripts lead to it.
        self.release = digest_fields(answers["release"], *added)
        # The system directories that came with the compiler, and not from a variable or an added flag.
        named = [*added, *(part for setting in self.environment for part in setting.split(os.pathsep))]
        ends = [word.rstrip("/") for word in named]
        self.own_directories = [
            directory
            for directory in self.system_directories
            if os.path.isabs(directory) and not any(word.endswith(directory.rstrip("/")) for word in ends)
        ]

    @property
    def treats_sources_alike(self) -> bool:
        """Whether a wrapper, if any, does for `-E` and for another source file what it does for this compile.

        Behind a wrapper, each reading of this costs two dry runs.
        """
        command, call = self._command, self._call
        if call is None:
            return True
        scratch = os.path.abspath(os.path.join(".odsbuild", "scratch.cpp"))
        try:
            return all(
                _changes_of(DriverCall(command.bare_program, arguments)) == _changes_of(call)
                for arguments in ([*command.arguments, "-E"], [*command.flags, "-fsyntax-only", scratch])
            )
        except PassThroughError:
            return False


def identify(command: CompileCommand, cache: Cache) -> Toolchain:
    """The command's toolchain. Raises PassThroughError.

    A compiler is asked once, and again when one of its files changes. A wrapper is asked at each launch.
    """
    flags = command.toolchain_arguments
    answers, identity = _ask(command.program, flags, os.environ, cache)
    call = None
    if answers is None:
        call = DriverCall(command.bare_program, command.given_arguments)
        # The depfile tells of the source's text only if the driver reads the user's file and writes the user's outputs.
        if (command.source,) in call.removed or any(map(_is_of_output, call.added)):
            raise PassThroughError(OPAQUE_WRAPPER, command.bare_program[0])
        of_this_file = without(with_values(expand(command.given_arguments)), with_values(flags))
        flags = _words(without(call.options, of_this_file))
        answers, behind = _ask([call.driver], flags, call.environment, cache)
        identity += behind
    if answers is None:
        raise PassThroughError(OPAQUE_WRAPPER, command.bare_program[0])
    if not answers["is_gcc"] and (recording := [flag for flag in flags if flag in _RECORDS_COMMAND]):
        raise PassThroughError("unused_code_matters", recording[0])
    return Toolchain(command, digest_fields(*identity, *answers["directories"]), answers, call)


def _ask(
    program: list[str], flags: list[str], environment: Mapping[str, str], cache: Cache
) -> tuple[Answers | None, list[str]]:
    """The program's answers, from the cache if they still hold, and the fields of its identity."""
    identity = [field for word in program for path in [find_program(word) or word] for field in (path, _stamp(path))]
    if any(flag.endswith("=native") for flag in flags):
        identity.append(os.uname().nodename)
    # A relative path, such as a sysroot's, means something else in each directory.
    place = lasting_path() if any("/" in flag or not flag.startswith("-") for flag in flags) else ""
    variables = (*_SEARCH_VARIABLES, "PATH", "HOME")
    key = digest_fields(_VERSION, *identity, *flags, place, *_settings(variables, environment))
    known: ToolchainDocument | None = cache.get(_KIND, key)
    if known is None or any(_stamp(path) != seen for path, seen in (known["files"] | known["folders"]).items()):
        from odsbuild.cxx.compiler.interview import interview

        changed = [name for name in variables if environment.get(name) != os.environ.get(name)]
        settings = [*(f"-u{name}" for name in changed), *_settings(changed, environment)]
        files: list[str] = []
        folders: list[str] = []
        known = {
            "answers": interview(program, flags, settings, files, folders),
            "files": {path: _stamp(path) for path in sorted(files)},
            "folders": {path: _stamp(path) for path in folders},
        }
        cache.put(_KIND, key, known)
    return known["answers"], [*identity, *filter(None, known["files"].values())]


def _stamp(path: str) -> str:
    """The path's signature. A script or a file of settings is small, and its content counts too."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ""
    if os.path.isdir(path) and lasting_path(path) != os.path.abspath(path):
        return digest_fields(*sorted(os.listdir(path)))  # Each sandbox has new directories.
    content = read_bytes(path) if status.st_size < _LARGEST_TEXT else None
    return signature_of(status) + (digest(content) if content else "")


def _changes_of(call: DriverCall) -> object:
    return call.driver, call.added, call.removed, _settings((*_SEARCH_VARIABLES, *_OUTPUT_VARIABLES), call.environment)


def _is_of_output(option: tuple[str, ...]) -> bool:
    return option == ("-c",) or option[0].startswith(("-o", "-M"))


def _words(options: list[tuple[str, ...]]) -> list[str]:
    return [word for option in options for word in option]


def _settings(names: Iterable[str], environment: Mapping[str, str]) -> list[str]:
    return [f"{name}={environment[name]}" for name in names if name in environment]
