"""odsbuild-cxx: the entry point of the compiler launcher."""

from __future__ import annotations

import gc
import os
import sys

from odsbuild.cache.store import Cache
from odsbuild.cxx.command import Command, PassThroughError, output_named_in
from odsbuild.cxx.job import Job, report
from odsbuild.cxx.tree import STATE_DIRECTORY, Tree
from odsbuild.support.errors import UsageError
from odsbuild.support.launching import TREE_OPTION, become, run_and_exit

VERIFY_VARIABLE = "ODSBUILD_CXX_VERIFY"
USAGE = f"""\
usage: odsbuild-cxx [OPTIONS] [LAUNCHER] COMPILER ARGS...

Compiles a C++ file with only the generated declarations that it uses, or skips
the compile if those and all else are as they were for an earlier object.

  --odsbuild-tree=DIR  the build tree, which holds the slices (default: .)
  --odsbuild-restat    leave an unchanged object untouched, for Ninja's restat
  --odsbuild-verify    also compile without slices, and fail if the objects
                       differ (or set {VERIFY_VARIABLE}=1)
"""


class _Options:
    def __init__(self, argv: list[str]) -> None:
        self.tree = "."
        self.keeps_times = False
        self.verifies = os.environ.get(VERIFY_VARIABLE, "") not in ("", "0")
        self.argv = list(argv)
        while self.argv and self.argv[0].startswith("-"):
            option = self.argv.pop(0)
            if option.startswith(TREE_OPTION):
                self.tree = option.partition("=")[2]
            elif option == "--odsbuild-restat":
                self.keeps_times = True
            elif option == "--odsbuild-verify":
                self.verifies = True
            else:
                raise UsageError(f"unknown option '{option}'", where="odsbuild-cxx", details=USAGE.rstrip())
        if not self.argv:
            raise UsageError("no compiler was given", where="odsbuild-cxx", details=USAGE.rstrip())


def main() -> None:
    gc.disable()  # The process is short, and nearly all that it makes stays alive.
    run_and_exit(lambda: _answer(sys.argv[1:]))


def _answer(words: list[str]) -> int:
    if words in (["--help"], ["-h"]):
        sys.stdout.write(USAGE)
        return 0
    return _launch(_Options(words))


def _launch(options: _Options) -> int:
    with Cache() as cache:
        try:
            return _compile(options, cache)
        except PassThroughError as refusal:
            _note_pass_through(options, cache, refusal.reason, refusal.detail)
        except OSError as error:
            # The launcher's own files are out of reach, which need not stop the compiler.
            _note_pass_through(options, cache, "file_error", str(error))
    return become(options.argv, "odsbuild-cxx")


def _compile(options: _Options, cache: Cache) -> int:
    command = Command(options.argv)
    if STATE_DIRECTORY in command.depfile:
        # Another odsbuild-cxx started this one, and holds the lock.
        raise PassThroughError("nested")
    if sys.stderr.isatty() and os.environ.get("TERM", "dumb") != "dumb":
        command.colour_as_on_terminal()
    job = Job(command, Tree(options.tree), cache, options.keeps_times)
    status = report(job.run())
    if options.verifies and not status:
        from odsbuild.cxx.verifying import verify

        verify(job)
    return status


def _note_pass_through(options: _Options, cache: Cache, reason: str, detail: str) -> None:
    cache.count(f"cxx.passed.{reason}")
    if (output := output_named_in(options.argv)) and STATE_DIRECTORY not in output:
        try:
            Tree(options.tree).write_state(output, {"outcome": "passed", "reasons": [("passed", reason, detail)]})
        except OSError:
            pass
