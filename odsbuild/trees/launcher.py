"""`odsbuild-tblgen TOOL ARGS...`: answers any tblgen command line from the same keys and cache as `odsbuild build`."""

from __future__ import annotations

import os
import sys

from odsbuild.backends.arguments import Arguments, UnusualCommandError
from odsbuild.backends.interface import STANDARD_OUTPUT, Job
from odsbuild.cache.store import Cache
from odsbuild.engine.journal import Journal
from odsbuild.engine.update import update
from odsbuild.engine.view import View
from odsbuild.engine.watched import WatchedPaths, name_in_depfile
from odsbuild.support.depfile import write_depfile
from odsbuild.support.errors import WRONG_USAGE
from odsbuild.support.files import is_within
from odsbuild.support.hashing import digest
from odsbuild.support.launching import TREE_OPTION, CannotRunError, become, run_and_exit
from odsbuild.support.process import find_program, write_stderr
from odsbuild.syntax.source import LimitError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.engine.task import Task

# As the last word: the name by which the depfile calls the output.
_TARGET_OPTION = "--odsbuild-target="
_USAGE = f"""usage: odsbuild-tblgen [{TREE_OPTION}BUILD] TOOL ARGS...

Runs a tblgen command line, or answers it from odsbuild's cache.
With {TREE_OPTION}BUILD, `odsbuild explain -B BUILD` can tell of the run.

Example:
  odsbuild-tblgen mlir-tblgen -gen-op-decls -I include Ops.td -o Ops.h.inc -d Ops.h.inc.d
"""
# These ask for something other than an output, or make what the tool prints vary.
_NEVER_CACHED = ("help", "version", "time-", "stats", "debug", "print-options", "print-all-options", "track-memory")


def main() -> None:
    run_and_exit(lambda: _answer(sys.argv[1:]))


def _answer(words: list[str]) -> int:
    has_tree = words and words[0].startswith(TREE_OPTION)
    tree = os.path.realpath(words.pop(0).removeprefix(TREE_OPTION)) if has_tree else None
    if not words or words[0].startswith("-"):
        asked = words[:1] in (["-h"], ["--help"])
        print(_USAGE, end="", file=sys.stdout if asked else sys.stderr)
        return 0 if asked else WRONG_USAGE
    target = words.pop().removeprefix(_TARGET_OPTION) if words[1:] and words[-1].startswith(_TARGET_OPTION) else None
    tool = find_program(words[0])
    if tool is None:
        raise CannotRunError(f"cannot find the program {words[0]!r}", hint="name a tblgen first")
    with Cache() as cache:
        try:
            return _launch(tool, words[1:], tree, target, cache)
        except UnusualCommandError as problem:
            cache.count(f"generate.passed.{problem.reason}")
    return become(words, "odsbuild-tblgen")


def _launch(tool: str, words: list[str], tree: str | None, target: str | None, cache: Cache) -> int:
    response_files: list[str] = []
    if any(word.startswith("@") for word in words):
        from odsbuild.backends.response_files import expand

        words, response_files = expand(words)
    view = View(cache)
    if view.backends.tool(tool).adds_flags:
        raise UnusualCommandError("script_adds_flags")
    arguments = Arguments(words, view.backends.tool(tool))
    job = _job(tool, arguments)
    error = view.keys(job).unit.error
    if error and not isinstance(error, LimitError):
        raise UnusualCommandError("unscannable_input")
    is_file = job.output != STANDARD_OUTPUT
    (task,) = update([job], Journal(tree if is_file else None, digest(os.fsencode(job.output))), cache, view)
    if not task.is_whole:
        cache.count(f"generate.passed.{'unknown_parts' if task.backend.why_never_reused(job) else 'side_outputs'}")
    if not task.status and is_file:
        if not arguments.write_if_changed:
            os.utime(job.output)
        if arguments.depfiles:
            write_depfile(
                arguments.depfiles[0],
                target or arguments.outputs[0],
                [*depfile_paths(task, view, tree), *response_files],
            )
    if printed := task.content + task.stdout:
        with open(1, "wb", closefd=False) as stdout:
            stdout.write(printed)
    write_stderr(task.stderr)
    return task.status


def _job(tool: str, arguments: Arguments) -> Job:
    if len(arguments.inputs) != 1 or arguments.inputs[0].startswith("-") or not os.path.isfile(arguments.inputs[0]):
        raise UnusualCommandError("no_input_file")
    if any(len(given) > 1 for given in (arguments.generators, arguments.outputs, arguments.depfiles)):
        raise UnusualCommandError("repeated_option")
    if any(option == "h" or option.startswith(_NEVER_CACHED) for option in arguments.options):
        raise UnusualCommandError("not_a_generator_run")
    output = arguments.outputs[0] if arguments.outputs else STANDARD_OUTPUT
    if output == STANDARD_OUTPUT and arguments.depfiles:
        raise UnusualCommandError("unusual_output")
    for path in (*arguments.outputs, *arguments.depfiles):
        is_plain = os.path.isfile(path) or (not os.path.lexists(path) and os.path.isdir(os.path.dirname(path) or "."))
        if path != STANDARD_OUTPUT and (not is_plain or os.path.islink(path)):
            raise UnusualCommandError("unusual_output")
    return Job(
        tool=tool,
        cwd=os.getcwd(),
        input=arguments.inputs[0],
        output=output if output == STANDARD_OUTPUT else os.path.realpath(output),
        generator="".join(arguments.generators),
        include_dirs=arguments.include_dirs,
        defines=arguments.defines,
        options=arguments.options,
        has_output_option=output != STANDARD_OUTPUT,
    )


def depfile_paths(task: Task, view: View, tree: str | None) -> list[str]:
    """What the build tool must watch for one output."""
    job = task.job

    def is_quiet(directory: str) -> bool:
        return directory not in (job.cwd, os.path.dirname(job.output)) and not (tree and is_within(directory, tree))

    paths = WatchedPaths(view, [task]).for_depfile(tree or job.cwd, is_quiet)
    return [name_in_depfile(path, tree) for path in paths] if tree else paths
