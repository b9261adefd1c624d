"""`odsbuild-tblgen TOOL ARGS...`: answers any tblgen command line from the same keys and cache as `odsbuild build`."""

from __future__ import annotations

import os
import sys

from odsbuild.backends.arguments import UnusualCommandError
from odsbuild.backends.interface import STANDARD_OUTPUT
from odsbuild.cache.store import Cache
from odsbuild.engine.journal import Journal, state_path
from odsbuild.engine.update import update
from odsbuild.engine.view import View
from odsbuild.engine.watched import UNSCANNED
from odsbuild.native.registry import EMITTERS as NATIVE_EMITTERS
from odsbuild.support.build_note import note_build
from odsbuild.support.depfile import write_depfile, write_depfile_for_make
from odsbuild.support.errors import BUILD_FAILED, WRONG_USAGE, UsageError, is_lack_of_room, printable_error
from odsbuild.support.files import read_bytes, remove, touch
from odsbuild.support.jobserver import Turn
from odsbuild.support.launching import become, run_and_exit
from odsbuild.support.process import write_stderr
from odsbuild.syntax.source import LimitError
from odsbuild.trees.tblgen.command import LauncherCommand, journal_of
from odsbuild.trees.tblgen.depfile import depfile_paths, write_mended_depfile, write_rule_depfile
from odsbuild.trees.tblgen.rule_runs import note_rule_run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.backends.tool import Tool
    from odsbuild.engine.task import Task

_USAGE = """usage: odsbuild-tblgen [OPTIONS] TOOL ARGS...

Runs a tblgen command line, or answers it from odsbuild's cache.

Options:
  --odsbuild-tree=BUILD      Record the run, so that `odsbuild explain -B BUILD` can tell of it.
  --odsbuild-target=NAME     Call the output by this name in the depfile.
  --odsbuild-backend=native  Use the native backend, if it has the generator.
  --odsbuild-emitter=FILE    The generator is an emitter in this Python file, or with no FILE an installed one.
  --odsbuild-reads=FILE      This file declares what the tool's generators read.

Example:
  odsbuild-tblgen mlir-tblgen -gen-op-decls -I include Ops.td -o Ops.h.inc -d Ops.h.inc.d
"""


def main() -> None:
    run_and_exit(lambda: _answer(LauncherCommand(sys.argv[1:], os.getcwd())))


def _answer(command: LauncherCommand) -> int:
    words = command.tool_words
    if command.tree:
        note_build(command.tree)
    if command.has_failed:
        note_rule_run(command, failure="The tool failed. Build again to see its message.")
        return BUILD_FAILED
    if tool_depfile := command.option("mend"):
        # A word may end like an input and be none, such as `NAME=x.td`.
        write_mended_depfile(command, tool_depfile, list(filter(os.path.isfile, words)))
        note_rule_run(command)
        return 0
    if not words or words[0].startswith("-"):
        asked = words[:1] in (["-h"], ["--help"])
        print(_USAGE, end="", file=sys.stdout if asked else sys.stderr)
        return 0 if asked else WRONG_USAGE
    with Turn(), Cache() as cache:
        try:
            return _launch(command, View(cache))
        except UnusualCommandError as problem:
            reason, word = problem.reason, problem.word
        except MemoryError:
            reason, word = "out_of_memory", ""
        except OSError as error:
            if _is_for_python(command):
                raise
            # Our own files may need room or rights that the tool does not.
            reason, word = "out_of_room" if is_lack_of_room(error) else "file_error", ""
        # By now the memory of the attempt is free again.
        _check_that_the_tool_will_do(command, reason, word)
        cache.count(f"generate.passed.{reason}")
        if tool := _tool_of_rule(command, cache):
            return _pass_rule(command, tool, word if reason == "unscannable_input" else "")
    return become(words, "odsbuild-tblgen")


def _launch(command: LauncherCommand, view: View) -> int:
    job, arguments = command.read(view)
    cache, tree, backend = view.cache, command.tree, view.backends.of(job)
    if backend.why_never_reused(job) and not (tree or arguments.depfiles):
        raise UnusualCommandError("unknown_parts")
    error = view.keys(job).unit.error
    if error and not isinstance(error, LimitError) and view.backends.runs_tool(job):
        raise UnusualCommandError("unscannable_input", str(error))
    (task,) = update([job], journal_of(tree, job.output), cache, view)
    if task.status and task.is_whole and _lacked_room(task):
        raise UnusualCommandError("out_of_room")
    note_rule_run(command, job.output, task.failure)
    if not task.is_whole:
        cache.count(f"generate.passed.{'unknown_parts' if backend.why_never_reused(job) else 'side_outputs'}")
    if not task.status:
        if task.is_whole and job.output != STANDARD_OUTPUT and not arguments.write_if_changed:
            touch(job.output)
        if arguments.depfiles or command.rule_depfile:
            paths = command.without_own_files([*depfile_paths(task, view, tree), *command.response_files])
            write_rule_depfile(command, paths)
            # CMake adds the empty rules itself.
            write = write_depfile if command.rule else write_depfile_for_make
            for depfile in arguments.depfiles:
                write(depfile, command.target or arguments.outputs[0], paths)
    try:
        with open(1, "wb", closefd=False) as stdout:
            stdout.write(task.content)
            stdout.write(task.stdout)
        write_stderr(task.stderr)
    except BrokenPipeError:
        from signal import SIGPIPE

        return -SIGPIPE
    except OSError as failure:  # Some may be out already, so it is too late to run the tool.
        raise printable_error(failure) from None
    return task.status


def _lacked_room(task: Task) -> bool:
    """Whether the tool may have failed only because it wrote to a file of ours, and not to the user's."""
    import errno
    import signal

    complaints = (os.strerror(number).encode() for number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG))
    return task.status == -signal.SIGXFSZ or any(complaint in task.stderr for complaint in complaints)


def _is_for_python(command: LauncherCommand) -> bool:
    is_native = any(word.lstrip("-") in NATIVE_EMITTERS for word in command.tool_words)
    return command.has_emitter or (is_native and command.option("backend") == "native")


def _check_that_the_tool_will_do(command: LauncherCommand, reason: str, word: str) -> None:
    """Refuse to let the tool stand in for an emitter in Python."""
    if _is_for_python(command):
        what = " ".join(filter(None, (reason.replace("_", " "), word)))
        hint = "" if command.has_emitter else "mend it, or keep this output on the tool with ODSBUILD_KEEP_ON_TBLGEN"
        message = f"an emitter in Python cannot take this command line: {what}"
        raise UsageError(message, details=f"  {' '.join(command.tool_words)}", hint=hint)


def _tool_of_rule(command: LauncherCommand, cache: Cache) -> Tool | None:
    """The tool of a CMake rule. None if there is no rule, or no room even to ask the tool who it is."""
    try:
        return command.tool(View(cache)) if command.rule else None
    except (MemoryError, OSError):
        # So the rule runs again next time.
        write_rule_depfile(command, [state_path(command.tree or command.cwd, UNSCANNED)])
        return None


def _pass_rule(command: LauncherCommand, tool: Tool, error: str) -> int:
    """Let the tool run a CMake rule's command, and still leave the rule a depfile. `error` is one that it will meet."""
    import subprocess

    words = command.tool_words
    output, tool_depfile = (_value(words, option) for option in ("-o", "-d"))
    inputs = [word for word in words if word.endswith(".td") and word != output and os.path.isfile(word)]
    words = [*words, *command.trait_flags(tool, [read_bytes(path) or b"" for path in inputs if tool.is_wrapper])]
    # A tool with unknown parts runs in every build, whatever it reads.
    if output and not tool_depfile and command.rule_depfile and "d" in tool.options and not tool.unknown_parts:
        words = [*words, "-d", tool_depfile := f"{command.rule_depfile}.tool"]
    status = subprocess.run([tool.path, *words[1:]], close_fds=False).returncode
    failure, made = (error or f"exit status {status}") if status else "", output and os.path.realpath(output)
    note_rule_run(command, made, failure)
    _update_journal(journal_of(command.tree, made), made, failure)
    if not status:
        unknown = [state_path(command.tree or command.cwd, UNSCANNED)] if tool.unknown_parts else []
        # If this fails, so must the step: Make takes a missing depfile for an empty one.
        write_mended_depfile(command, tool_depfile, [*inputs, *tool.files, *unknown])
    return status


def _update_journal(journal: Journal, output: str, failure: str) -> None:
    """Once the tool has made the output by itself, what the journal knows is no longer how it is made."""
    if not failure:
        remove(journal.path or "")
        return
    journal.note_failure(output, failure)
    try:
        journal.save()
    except OSError:  # The tool's own failure is the one to tell of.
        pass


def _value(words: list[str], option: str) -> str:
    return words[words.index(option) + 1] if option in words[:-1] else ""
