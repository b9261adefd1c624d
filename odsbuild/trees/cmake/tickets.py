"""Tickets, with which a batch tells a CMake rule's own step that its output is already right.

A ticket is shell code, since starting Python for each output would cost more than all the work. It holds only for the
command that the batch expected, and only while no file has changed since the batch began. Otherwise the launcher runs.
"""

from __future__ import annotations

import os

from odsbuild.engine.journal import state_path
from odsbuild.support.depfile import depfile_text
from odsbuild.trees.tblgen.depfile import spelled_like

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.engine.task import Task
    from odsbuild.support.disk import Disk
    from odsbuild.trees.tblgen.command import LauncherCommand

# The program that stands in for the launcher. Its first argument names the rule.
CHECKER = """#!/bin/sh
ticket=${0%/*}/../tickets/${1#*=}
if [ -f "$ticket" ]; then . "$ticket"; fi
exec "${0%/*}/odsbuild-tblgen" "$@"
"""
# The step whose outputs are a batch's trigger files. It puts back a lost one, or it would run in every build.
TRIGGER_KEEPER = """#!/bin/sh
state=${0%/*}/..
{ read -r _; while read -r rule _; do [ -e "$state/triggers/$rule" ] || : >"$state/triggers/$rule"; done; } \\
  <"$state/batches/$1"
"""


def ticket_path(tree: str, rule: str) -> str:
    return state_path(tree, "tickets", rule)


def trigger_path(tree: str, rule: str) -> str:
    """The file whose time stamp makes Ninja run the rule's step."""
    return state_path(tree, "triggers", rule)


def unchanged_since(stamp: str, disk: Disk, files: list[str], missing: list[str]) -> str:
    """The part of a ticket that checks the sources. A rule's step may come after others that write some.

    Such a step may bring in an older file, as `cp -p` does. Only the inode and the time of its last change show that.
    """
    names, statuses = " ".join(map(_quoted, files)), filter(None, map(disk.status, files))
    seen = "".join(f"{each.st_ino}:{each.st_ctime_ns // 10**9}.{each.st_ctime_ns % 10**9:09}," for each in statuses)
    return (
        f'for f in {names}; do [ {_quoted(stamp)} -nt "$f" ] || return; done\n'
        f'for f in {" ".join(map(_quoted, missing))}; do [ ! -e "$f" ] || return; done\n'
        f'[ "$(LC_ALL=C exec stat -L --printf %i:%.9Z, -- {names} 2>/dev/null)" = {seen} ] || return\n'
    )


def ticket_text(tree: str, command: LauncherCommand, task: Task, sources_check: str) -> bytes:
    """A ticket that ends the step as the launcher would have. The depfile leaves the sources to the batch."""
    output, journal = _quoted(task.job.output), _quoted(task.journal.path or "")
    depfile = depfile_text(command.target, spelled_like(command.target, tree, [trigger_path(tree, command.rule)]))
    lines = [
        "# odsbuild ticket 1\n",
        f'[ "$# $*" = {_quoted(" ".join([str(len(command.words)), *command.words]))} ] || return\n',
        f"[ -f {output} ] && [ -f {journal} ] && [ ! {output} -nt {journal} ] || return\n",
        sources_check,
        f"printf %s {_quoted(depfile)} >{_quoted(command.rule_depfile or '')} || return\n",
        *(
            f"printf %s {_quoted(os.fsdecode(printed))} >&{descriptor}\n"
            for descriptor, printed in ((1, task.stdout), (2, task.stderr))
            if printed
        ),
        "exit 0\n",
    ]
    return os.fsencode("".join(lines))


def _quoted(text: str) -> str:
    """As `shlex.quote`, which would import `re`."""
    return "'" + text.replace("'", "'\\''") + "'"
