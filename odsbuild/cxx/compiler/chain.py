"""The words before a compiler's arguments: settings of variables, other launchers, and the compiler itself."""

from __future__ import annotations

import os

from odsbuild.cxx.reasons import PassThroughError
from odsbuild.support.process import find_program

CXX_SUFFIXES = (".cpp", ".cc", ".cxx", ".c++", ".cp", ".C", ".CPP")
_COMPILER_NAMES = {"c++", "g++", "clang++", "cc", "gcc", "clang"}
# They only cache a compile or send it elsewhere, so the preprocessor is run without them.
CACHES = {"ccache", "sccache", "buildcache"}
CARRIERS = {*CACHES, "distcc", "icecc"}
# They may compile on another machine.
DISTRIBUTORS = {"distcc", "pump", "distcc-pump", "icecc"}
# With these, ccache runs another compiler than the one named.
_CCACHE_CHOICES = ("compiler=", "path=")
_CCACHE_CHOICE_VARIABLES = ("CCACHE_COMPILER", "CCACHE_CC", "CCACHE_PATH")


def apply_settings(argv: list[str]) -> list[str]:
    """Do what a leading `VAR=value`, `env` or `cmake -E env` does to the environment, and return the other words."""
    while True:
        name = os.path.basename(argv[0])
        start = 1 if name == "env" else 3 if name.startswith("cmake") and argv[1:3] == ["-E", "env"] else 0
        settings, rest = _settings_in(argv[start:], takes_options=start > 0)
        if rest == argv or not rest or rest[0].startswith("-"):
            return argv
        for variable, value in settings:
            if not variable:
                os.environ.clear()
            elif value is None:
                os.environ.pop(variable, None)
            else:
                os.environ[variable] = value
        argv = rest


def _settings_in(words: list[str], takes_options: bool) -> tuple[list[tuple[str, str | None]], list[str]]:
    """The leading settings and the words after them. A value of None unsets, and an empty name unsets all."""
    settings: list[tuple[str, str | None]] = []
    rest = list(words)
    while rest:
        variable, _, value = rest[0].partition("=")
        if _is_setting(rest[0]):
            settings.append((variable, value))
        elif not takes_options:
            break
        elif rest[0] in ("-u", "--unset") and len(rest) > 1 and rest[1].isidentifier():
            settings.append((rest.pop(1), None))
        elif variable == "--unset" and value.isidentifier():
            settings.append((value, None))
        elif rest[0] in ("-i", "-", "--ignore-environment"):
            settings.append(("", None))
        elif rest[0] != "--":
            break
        del rest[0]
    return settings, rest


def _is_setting(word: str) -> bool:
    variable, equals, _ = word.partition("=")
    return bool(equals) and variable.isidentifier()


def program_length(argv: list[str]) -> int:
    """How many words name the compiler and the launchers before it."""
    length = 1
    for index, word in enumerate(argv[1:], 1):
        if word.startswith(("-", "@")) or word.endswith(CXX_SUFFIXES):
            break
        if not _is_setting(word) and (find_program(word) or _is_named_as_compiler(word)):
            length = index + 1
    if not any(map(_is_named_as_compiler, argv[:length])):
        # A launcher may have options of its own, as in `nice -n 5 g++`.
        later = (index for index, word in enumerate(argv) if _is_named_as_compiler(word) and find_program(word))
        length = next(later, length - 1) + 1
    return length


def _is_named_as_compiler(word: str) -> bool:
    return not _is_setting(word) and not _COMPILER_NAMES.isdisjoint(os.path.basename(word).split("-"))


def without_carriers(program: list[str]) -> list[str]:
    """The words that run the compiler here and now. Raises PassThroughError if they cannot be told."""
    bare = []
    follows_ccache = False
    for index, word in enumerate(program[:-1]):
        following = program[index + 1]
        name = os.path.basename(word)
        if follows_ccache and _is_setting(word):
            if word.startswith(_CCACHE_CHOICES):
                raise PassThroughError("unknown_launcher", word)
            continue
        follows_ccache = name == "ccache"
        if follows_ccache and (chosen := next(filter(os.environ.get, _CCACHE_CHOICE_VARIABLES), "")):
            raise PassThroughError("unknown_launcher", chosen)
        # Such an option may change the directory, or what the other words mean.
        if (name == "env" or name.startswith("cmake")) and following.startswith("-"):
            raise PassThroughError("unknown_launcher", f"{name} {following}")
        if name not in CARRIERS:
            bare.append(word)
    return bare + program[-1:]


def programs_behind(program: list[str]) -> set[str]:
    """The names of all that the words may start, through a setting or a link that poses as the compiler too."""
    words = [word.rpartition("=")[2] for word in (*program, *os.environ.get("CCACHE_PREFIX", "").split())]
    return {os.path.basename(name) for word in words for name in (word, os.path.realpath(find_program(word) or word))}
