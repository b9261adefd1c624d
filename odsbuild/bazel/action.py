"""The start of a launcher in one of Bazel's actions.

    action.py WORKSPACE cxx|tblgen [OPTIONS] TOOL ARGS...

The action's directory is the launcher's build tree. Its `.odsbuild` is a link to the workspace's, so it lasts.
"""

from __future__ import annotations

import os
import sys

from odsbuild.cache.settings import cache_directory, cache_mode
from odsbuild.support import sandbox
from odsbuild.support.ancestry import continue_build
from odsbuild.support.files import read_bytes, write_if_changed
from odsbuild.support.launching import TREE_OPTION, become, run_and_exit
from odsbuild.support.process import write_stderr
from odsbuild.trees.bazel.files import ROOT_NOTE, STATE_NAME

COMPILE, GENERATE = "cxx", "tblgen"
# Bazel writes this beside its execution root, and beside no sandbox's.
_BESIDE_THE_ROOT = "../DO_NOT_BUILD_HERE"
# In the output base. Each command of Bazel's starts by writing it.
_COMMAND_LOCK = "../../lock"
_FILE_OPTIONS = ("--odsbuild-emitter", "--odsbuild-reads")


def main() -> None:
    run_and_exit(lambda: _answer(sys.argv[1], sys.argv[2], sys.argv[3:]))


def _answer(workspace: str, kind: str, words: list[str]) -> int:
    count = next((index for index, word in enumerate(words) if not word.startswith("--")), len(words))
    return (_compile if kind == COMPILE else _generate)(workspace, words[:count], words[count:])


def _compile(workspace: str, options: list[str], command: list[str]) -> int:
    # Bazel also links with the compiler, and asks it questions in a repository rule.
    is_in_build = os.path.basename(os.path.dirname(os.getcwd())) == "execroot"
    is_action = is_in_build or os.environ.get("PWD") == sandbox.ANY_DIRECTORY
    if not is_action or not any(map(_asks_for_object, command)):
        become(command, "odsbuild")
    obstacle = _enter(workspace)
    if not obstacle and (obstacle := _obstacle_in_cache()):
        from odsbuild.cxx.launcher import note_pass_through

        note_pass_through(".", command, "unwritable_cache", cache_directory())
    if obstacle:
        _say_nothing_was_done(obstacle)
        become(command, "odsbuild")
    from odsbuild.cxx import launcher

    sys.argv[1:] = [*options, *command]
    launcher.main()
    return 0


def _asks_for_object(word: str) -> bool:
    return word == "-c" or (word.startswith("@") and b"-c" in (read_bytes(word[1:]) or b"").split())


def _generate(workspace: str, options: list[str], command: list[str]) -> int:
    if obstacle := _enter(workspace) or _obstacle_in_cache():
        # No tool can stand in for an emitter.
        if not any(option.startswith("--odsbuild-emitter") for option in options):
            _say_nothing_was_done(obstacle)
            become(command, "odsbuild")
    else:
        options = [f"{TREE_OPTION}.", *options]
        _put_back_output(command)
    from odsbuild.trees.tblgen import launcher

    # The tool and its files are links among the runfiles. What is learnt of them is kept by their paths.
    for index, (name, _, path) in enumerate(option.partition("=") for option in options):
        if name in _FILE_OPTIONS and path:
            options[index] = f"{name}={os.path.realpath(path)}"
    tool = os.readlink(command[0]) if os.path.islink(command[0]) else ""
    sys.argv[1:] = [*options, tool if os.path.isabs(tool) else command[0], *command[1:]]
    launcher.main()
    return 0


def _put_back_output(command: list[str]) -> None:
    """Bazel deletes an output before it runs the action. With the last one back, the launcher can tell what changed."""
    from odsbuild.cache.store import Cache
    from odsbuild.trees.tblgen.command import journal_of

    if "-o" in command[:-1]:
        output = os.path.realpath(command[command.index("-o") + 1])
        last = journal_of(os.getcwd(), output).outputs.get(output)
        if last and last["key"] and (content := Cache().get_blob(last["content"])) is not None:
            write_if_changed(output, content)


def _enter(workspace: str) -> str:
    """Make the action's directory a view of the workspace's build tree, or say why it cannot be one."""
    state = os.path.join(workspace, STATE_NAME)
    if not (root := _execution_root()):
        return "this action does not run in Bazel's execution root or in a sandbox of it"
    if not os.access(state, os.W_OK):
        return f"{state} cannot be written"
    try:
        if not os.path.lexists(STATE_NAME):
            os.symlink(state, STATE_NAME)
        write_if_changed(os.path.join(workspace, ROOT_NOTE), os.fsencode(root))
    except OSError as error:
        return f"{error.filename2 or error.filename} cannot be written"
    sandbox.enter(root)
    if os.path.exists(lock := os.path.join(root, _COMMAND_LOCK)):
        continue_build(round(os.path.getmtime(lock), 3))
    return ""


def _execution_root() -> str:
    """Nothing if the action runs elsewhere, as on a remote executor. A sandbox's inputs are links into the root."""
    here = os.getcwd()
    if os.path.exists(_BESIDE_THE_ROOT):
        return here
    ending = f"/execroot/{os.path.basename(here)}"
    for directory, _, names in os.walk("."):
        for path in filter(os.path.islink, (os.path.join(directory, name) for name in names)):
            if (target := os.readlink(path)).endswith(ending + path[1:]):
                return target.removesuffix(path[1:])
    return ""


def _obstacle_in_cache() -> str:
    directory = cache_directory()
    if cache_mode() != "on":
        return "the cache is turned off" if cache_mode() == "off" else ""
    try:
        os.makedirs(directory, exist_ok=True)
    except OSError:
        return f"the cache {directory} cannot be made"
    return "" if os.access(directory, os.W_OK) else f"the cache {directory} cannot be written"


def _say_nothing_was_done(obstacle: str) -> None:
    write_stderr(f"odsbuild: note: did nothing, as {obstacle}\n")
