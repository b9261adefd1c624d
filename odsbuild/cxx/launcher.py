"""odsbuild-cxx: the entry point of the compiler launcher."""

from __future__ import annotations

import gc
import os
import sys

from odsbuild.cache.store import Cache
from odsbuild.cxx.compiler.chain import apply_settings
from odsbuild.cxx.compiler.command import CompileCommand, output_named_in
from odsbuild.cxx.pipeline.make import make
from odsbuild.cxx.reasons import PassThroughError
from odsbuild.cxx.request import CompileRequest, Mode
from odsbuild.cxx.store.state import STATE_DIRECTORY, StateDirectory
from odsbuild.support.errors import UsageError
from odsbuild.support.files import read_bytes, write_atomically
from odsbuild.support.launching import NEXT_IS_OURS, TREE_OPTION, become, run_and_exit
from odsbuild.support.process import write_stderr

VERIFY_VARIABLE = "ODSBUILD_CXX_VERIFY"
# rules/cmake/split.cmake has the same numbers.
_SHARD_STEPS = 8
# A file with none of these has no ops and is no older tree's placeholder, so `--split` costs it only this search.
_SIGNS_OF_SPLITTING = (b"GET_OP_CLASSES", b"GET_OP_LIST", b"// odsbuild split step")
USAGE = f"""\
usage: odsbuild-cxx [OPTIONS] [LAUNCHER] COMPILER ARGS...

Compiles a C++ file, or skips the compile if the declarations that it uses, and
all else, are as they were for an earlier object.

  --precompile         precompile the outside headers that files share, once
  --split[=OPS]        compile a file that defines or registers ops as its rest
                       and shards, with OPS ops or more to a shard (default: 20)
  --split-step=N[/M]   only work ahead for that: 0 is the rest, and 1 to M
                       share the shards (default: {_SHARD_STEPS})
  --odsbuild-tree=DIR  the build tree, for the launcher's files (default: .)
  --odsbuild-restat    leave an unchanged object untouched, for Ninja's restat
  --odsbuild-verify    also run the plain command, and fail if the results
                       differ (or set {VERIFY_VARIABLE}=1)
  {NEXT_IS_OURS}      does nothing here, and makes clangd ignore the next word
"""


class LauncherOptions:
    """The launcher's own options. `argv` is the command that follows them."""

    def __init__(self, argv: list[str]) -> None:
        self.words = argv
        self.tree = "."
        self.keeps_times = False
        self.precompiles = False
        self.splits = False
        self.ops_per_shard = 0
        # With a step, the command only works ahead for the one that makes the object.
        self.step: int | None = None
        self.shard_steps = _SHARD_STEPS
        self.verifies = os.environ.get(VERIFY_VARIABLE, "") not in ("", "0")
        self.argv = list(argv)
        while self.argv and self.argv[0].startswith("-"):
            if (option := self.argv.pop(0)) == NEXT_IS_OURS:
                continue
            name, equals, value = option.partition("=")
            if option.startswith(TREE_OPTION):
                self.tree = value
            elif option == "--odsbuild-restat":
                self.keeps_times = True
            elif option == "--precompile":
                self.precompiles = True
            elif name == "--split":
                self.splits, self.ops_per_shard = True, _number(name, value, 1) if equals else self.ops_per_shard
            elif name == "--split-step":
                step, slash, total = value.partition("/")
                self.splits, self.step = True, _number(name, step, 0)
                self.shard_steps = _number(name, total, 1) if slash else _SHARD_STEPS
            elif option == "--odsbuild-verify":
                self.verifies = True
            else:
                raise UsageError(f"unknown option '{option}'", where="odsbuild-cxx", details=USAGE.rstrip())
        if not self.argv:
            raise UsageError("no compiler was given", where="odsbuild-cxx", details=USAGE.rstrip())


def _number(option: str, value: str, least: int) -> int:
    if not (value.isascii() and value.isdigit() and int(value[:9]) >= least):
        raise UsageError(f"{option} needs a number from {least} up, not '{value}'", where="odsbuild-cxx")
    return int(value[:9])


def main() -> None:
    gc.disable()  # The process is short, and nearly all that it makes stays alive.
    run_and_exit(lambda: _answer(sys.argv[1:]))


def _answer(words: list[str]) -> int:
    if words in (["--help"], ["-h"]):
        print(USAGE, end="")
        return 0
    return _launch(LauncherOptions(words))


def _launch(options: LauncherOptions) -> int:
    with Cache() as cache:
        options.argv = apply_settings(options.argv)
        try:
            return _compile(options, cache)
        except PassThroughError as problem:
            reason = (problem.reason, problem.detail)
        except OSError as error:
            # The launcher's own files are out of reach, which need not stop the compiler.
            reason = ("file_error", str(error))
        except MemoryError:
            reason = ("out_of_memory", "")  # Leaving this block frees what the failed work held.
        if options.step is None:
            cache.count(f"cxx.passed.{reason[0]}")
            note_pass_through(options.tree, options.argv, *reason)
    if options.step is None:
        return become(options.argv, "odsbuild-cxx")
    # The join will hand the command to the compiler.
    if output := output_named_in(options.argv):
        write_atomically(output, b"")
    return 0


def _compile(options: LauncherOptions, cache: Cache) -> int:
    command = CompileCommand(options.argv)
    if STATE_DIRECTORY in command.depfile or STATE_DIRECTORY in command.source:
        # Another odsbuild-cxx started this one, and holds the lock.
        raise PassThroughError("nested")
    if os.isatty(2) and os.environ.get("TERM", "dumb") != "dumb":
        command.colour_as_on_terminal()
    # Response files are written out, since Ninja deletes them.
    words = [*options.words[: -len(command.given_arguments)], *command.arguments, "-c", "-o", command.output]
    state = StateDirectory(options.tree, command.output, words)
    mode = Mode(options.precompiles, options.splits, options.keeps_times)
    request = CompileRequest(command, state, cache, mode)
    text = (read_bytes(command.source) or b"") if options.splits else b""
    finished = view = None
    if options.step is not None or any(sign in text for sign in _SIGNS_OF_SPLITTING):
        from odsbuild.cxx.split.steps import LeftWhole, answer_in_pieces

        answer = answer_in_pieces(request, options.ops_per_shard, options.step, options.shard_steps, options.verifies)
        if isinstance(answer, LeftWhole):
            request, view = CompileRequest(command, state, cache, mode, remarks=answer.remarks), answer.view
        else:
            finished = answer
    if finished is None:
        result = make(request, view)
        finished = result.finished
        if options.verifies:
            from odsbuild.cxx.verify import verify

            verify(request, result)
    state.close()
    sys.stdout.buffer.write(finished.stdout)
    write_stderr(finished.stderr)
    return finished.status if finished.status >= 0 else 128 - finished.status


def note_pass_through(tree: str, argv: list[str], reason: str, detail: str) -> None:
    """Leave the reason in the object's state, for `explain` and `doctor`."""
    if (output := output_named_in(argv)) and STATE_DIRECTORY not in output:
        try:
            state = StateDirectory(tree)
            reasons = [("passed", reason, detail)]
            state.write_state({"outcome": "passed", "reasons": reasons, "object": state.name_of(output)})
        except OSError:
            pass
