"""odsbuild-cxx: the entry point of the compiler launcher."""

from __future__ import annotations

import gc
import os
import sys

from odsbuild.cache.store import Cache
from odsbuild.cxx.compiler.chain import apply_settings
from odsbuild.cxx.compiler.command import CompileCommand, output_named_in
from odsbuild.cxx.inputs.clock import file_system_time
from odsbuild.cxx.reasons import PassThroughError
from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.skipping import skip
from odsbuild.cxx.split.entry import SplitOptions, answer_in_pieces, pass_over_step
from odsbuild.cxx.store.state import STATE_DIRECTORY, StateDirectory
from odsbuild.support.disk import Disk
from odsbuild.support.errors import UsageError
from odsbuild.support.launching import TREE_OPTION, become, run_and_exit
from odsbuild.support.process import Finished, write_stderr

VERIFY_VARIABLE = "ODSBUILD_CXX_VERIFY"
USAGE = f"""\
usage: odsbuild-cxx [OPTIONS] [LAUNCHER] COMPILER ARGS...

Compiles a C++ file with only the generated declarations that it uses, or skips
the compile if those and all else are as they were for an earlier object.

  --precompile         precompile the outside headers that files share, once
  --split[=OPS]        compile a file that defines or registers ops as its rest
                       and shards, with OPS ops or more to a shard (default: 12)
  --split-step=N       only work ahead for that: 0 is the rest, 1 to 8 shards
  --odsbuild-tree=DIR  the build tree, which holds the slices (default: .)
  --odsbuild-restat    leave an unchanged object untouched, for Ninja's restat
  --odsbuild-verify    also compile without slices, and fail if the objects
                       differ (or set {VERIFY_VARIABLE}=1)
"""


class _LauncherOptions:
    """The launcher's own options. `argv` is the command that follows them."""

    def __init__(self, argv: list[str]) -> None:
        self.tree = "."
        self.keeps_times = False
        self.precompiles = False
        self.split: SplitOptions | None = None
        self.verifies = os.environ.get(VERIFY_VARIABLE, "") not in ("", "0")
        self.argv = list(argv)
        while self.argv and self.argv[0].startswith("-"):
            option = self.argv.pop(0)
            if option.startswith(TREE_OPTION):
                self.tree = option.partition("=")[2]
            elif option == "--odsbuild-restat":
                self.keeps_times = True
            elif option == "--precompile":
                self.precompiles = True
            elif option.partition("=")[0] in ("--split", "--split-step"):
                self.split = self.split or SplitOptions()
                self.split.take(option)
            elif option == "--odsbuild-verify":
                self.verifies = True
            else:
                raise UsageError(f"unknown option '{option}'", where="odsbuild-cxx", details=USAGE.rstrip())
        if not self.argv:
            raise UsageError("no compiler was given", where="odsbuild-cxx", details=USAGE.rstrip())


def main() -> None:
    gc.disable()  # The process is short, and nearly all that it makes stays alive.
    if not (sys.stdin and sys.stdout and sys.stderr):
        # Otherwise a file of ours would take the number of the closed stream.
        for _ in range(3):
            os.open(os.devnull, os.O_RDWR)
    run_and_exit(lambda: _answer(sys.argv[1:]))


def _answer(words: list[str]) -> int:
    if words in (["--help"], ["-h"]):
        print(USAGE, end="")
        return 0
    return _launch(_LauncherOptions(words))


def _launch(options: _LauncherOptions) -> int:
    with Cache() as cache:
        options.argv = apply_settings(options.argv)
        try:
            return _compile(options, cache)
        except PassThroughError as refusal:
            _note_pass_through(options, cache, refusal.reason, refusal.detail)
        except OSError as error:
            # The launcher's own files are out of reach, which need not stop the compiler.
            _note_pass_through(options, cache, "file_error", str(error))
    if options.split and options.split.step is not None:
        return pass_over_step(options.argv)
    return become(options.argv, "odsbuild-cxx")


def _compile(options: _LauncherOptions, cache: Cache) -> int:
    command = CompileCommand(options.argv)
    if STATE_DIRECTORY in command.depfile:
        # Another odsbuild-cxx started this one, and holds the lock.
        raise PassThroughError("nested")
    if os.isatty(2) and os.environ.get("TERM", "dumb") != "dumb":
        command.colour_as_on_terminal()
    request = CompileRequest(command, StateDirectory(options.tree, command.output), cache, options.keeps_times)
    request.precompiles = options.precompiles
    in_pieces = options.split and answer_in_pieces(request, options.split, _make_object, options.verifies)
    finished = in_pieces or _make_object(request)
    if sys.stdout:
        sys.stdout.buffer.write(finished.stdout)
    write_stderr(finished.stderr)
    if options.verifies and not finished.status and not in_pieces:
        from odsbuild.cxx.cross_check import verify

        verify(request, _make_object)
    return finished.status if finished.status >= 0 else 128 - finished.status


def _make_object(request: CompileRequest) -> Finished:
    """Skip or compile. Leaves the outputs in place, and returns what to print."""
    with request.workspace.lock() as lock:
        try:
            started_ns, disk = file_system_time(lock), Disk()
            if skipped := skip(request, disk):
                return skipped
            from odsbuild.cxx.compiler_runs import Compilation

            return Compilation(request, lock, started_ns, disk).run()
        finally:
            request.workspace.tidy()


def _note_pass_through(options: _LauncherOptions, cache: Cache, reason: str, detail: str) -> None:
    cache.count(f"cxx.passed.{reason}")
    if (output := output_named_in(options.argv)) and STATE_DIRECTORY not in output:
        try:
            state = StateDirectory(options.tree)
            reasons = [("passed", reason, detail)]
            state.write_state({"outcome": "passed", "reasons": reasons, "object": state.name_of(output)})
        except OSError:
            pass
