"""The depfiles that the tblgen launcher writes: for the outputs that it makes, and for those that the tool made."""

from __future__ import annotations

import os

from odsbuild.engine.watched import WatchedPaths, name_in_depfile
from odsbuild.support.depfile import read_depfile, write_depfile
from odsbuild.support.files import is_within, read_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.engine.task import Task
    from odsbuild.engine.view import View
    from odsbuild.trees.tblgen.command import LauncherCommand

# Of a path in a tool's own depfile.
_MOST_SPACES = 16


def depfile_paths(task: Task, view: View, tree: str | None) -> list[str]:
    """What the build tool must watch for one output."""
    job = task.job

    def is_quiet(directory: str) -> bool:
        return directory not in (job.cwd, os.path.dirname(job.output)) and not (tree and is_within(directory, tree))

    paths = WatchedPaths(view, [task]).for_depfile(tree or job.cwd, is_quiet)
    return [name_in_depfile(path, tree) for path in paths] if tree else paths


def spelled_like(target: str, tree: str, paths: list[str]) -> list[str]:
    """The paths as a depfile with this target must have them: Ninja knows the tree's files by relative names."""
    return paths if os.path.isabs(target) else [path.removeprefix(tree + os.sep) for path in paths]


def write_rule_depfile(command: LauncherCommand, paths: list[str]) -> None:
    """Write the depfile of the command's CMake rule, if it is ours. A rule's later commands add to it."""
    if command.tree and (depfile := command.rule_depfile):
        earlier = read_depfile(depfile) if command.merges else []
        write_depfile(depfile, command.target, [*earlier, *spelled_like(command.target, command.tree, paths)])


def write_mended_depfile(command: LauncherCommand, tool_depfile: str, also: list[str]) -> None:
    """Write the rule's depfile from the tool's own, which leaves out the input and escapes nothing."""
    words = os.fsdecode(read_bytes(tool_depfile) or b"").rstrip("\n").partition(": ")[2].split(" ")
    files = []
    while words:
        ends = range(1, min(len(words), _MOST_SPACES) + 1)
        end = next((end for end in ends if os.path.isfile(" ".join(words[:end]))), 1)
        files.append(" ".join(words[:end]))
        del words[:end]
    paths = command.without_own_files([os.path.join(command.cwd, file) for file in (*also, *files) if file])
    write_rule_depfile(command, [name_in_depfile(path, command.tree or command.cwd) for path in paths])
