"""Finds out what a wrapper makes of one command, by a dry run in which the compiler's driver is seen at work.

A wrapper that ends by becoming the driver can do nothing afterwards. So the driver's arguments and environment, with
what the wrapper printed, are all that it adds to the compile.
"""

from __future__ import annotations

import os
import sys

from odsbuild.cxx.compiler.command import refuse_by_purpose, with_values
from odsbuild.cxx.compiler.response_files import expand
from odsbuild.cxx.reasons import OPAQUE_WRAPPER, PassThroughError
from odsbuild.support.files import signature
from odsbuild.support.process import IGNORED_BY_PYTHON
from odsbuild.support.sandbox import named_directory

# GCC and Clang print these early in a dry run, in any language.
_GREETINGS = (b"COLLECT_GCC=", b"InstalledDir: ")
_PAGE = 4096
# It holds `-###`. In a response file, that leaves the wrapper to take the command for a real compile.
_DRY_RUN = "@" + os.path.join(os.path.dirname(os.path.abspath(__file__)), "dry-run.rsp")


class DriverCall:
    """The call of the driver that `program` makes for these arguments. Raises PassThroughError if none is seen."""

    def __init__(self, program: list[str], arguments: list[str]) -> None:
        self.driver = ""
        self.environment: dict[str, str] = {}
        # What was printed up to the driver's greeting.
        self.printed = ""
        self._words: list[str] = []
        try:
            has_passed = sys.platform == "linux" and self._dry_run(program, arguments)
        except OSError:
            has_passed = False
        if not (has_passed and self.driver):
            raise PassThroughError(OPAQUE_WRAPPER, program[0])
        self.options = with_values(expand(self._words))
        given = with_values(expand(arguments))
        self.added = without(self.options, given)
        self.removed = without(given, self.options)
        refuse_by_purpose([word for option in self.added for word in option], self.environment)

    def _dry_run(self, program: list[str], arguments: list[str]) -> bool:
        import fcntl

        # Before the last option, since a wrapper may go by the last word or by the one after -c or -o.
        options = with_values(arguments)
        last = max((index for index, option in enumerate(options) if option[0].startswith("-")), default=0)
        place = sum(map(len, options[:last]))

        # This pipe holds one write at a time, so the driver cannot end before it has been looked at.
        reader, writer = os.pipe2(os.O_DIRECT | os.O_CLOEXEC)
        with open(reader, "rb", 0) as pipe:
            with open(writer, "wb", 0):
                fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, _PAGE)
                child = _start([*program, *arguments[:place], _DRY_RUN, *arguments[place:]], writer)
            printed = b""
            while not any(greeting in printed for greeting in _GREETINGS) and (more := pipe.read(_PAGE)):
                printed += more
            self.printed = os.fsdecode(printed)
            try:
                self._look_at(f"/proc/{child}")
            finally:
                while pipe.read(_PAGE):
                    pass
                status = os.waitpid(child, 0)[1]
        # The driver's own complaint, as of a missing source file, is for the compile to make.
        return os.WIFEXITED(status)

    def _look_at(self, process: str) -> None:
        name, *words = _fields(f"{process}/cmdline") or [""]
        self._words = [word for word in words if word not in (_DRY_RUN, "-###")]
        self.environment = dict(setting.partition("=")[::2] for setting in _fields(f"{process}/environ"))
        running = signature(f"{process}/exe")
        folders = [""] if "/" in name else os.get_exec_path(self.environment)
        places = [os.path.join(named_directory(), folder, name) for folder in folders]
        if running and os.path.samefile(f"{process}/cwd", "."):
            self.driver = next((place for place in places if signature(place) == running), "")


def _start(command: list[str], output: int) -> int:
    """The id of a new process that prints to that descriptor. Not every build of Python has `posix_spawn`."""
    import signal

    child = os.fork()
    if child == 0:
        try:
            for number, descriptor in enumerate((os.open(os.devnull, os.O_RDONLY), output, output)):
                os.dup2(descriptor, number)
            for ignored in IGNORED_BY_PYTHON:
                signal.signal(ignored, signal.SIG_DFL)
            # So that a ccache behind the wrapper becomes the driver too.
            os.execvpe(command[0], command, {**os.environ, "CCACHE_DISABLE": "1"})
        finally:
            os._exit(1)
    return child


def _fields(path: str) -> list[str]:
    with open(path, "rb") as file:
        return os.fsdecode(file.read()).split("\0")[:-1]


def without(options: list[tuple[str, ...]], others: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """The options, less one for each of the others."""
    left = list(options)
    for option in others:
        if option in left:
            left.remove(option)
    return left
