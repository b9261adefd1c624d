"""What the launcher last saw of each CMake rule. It tells the reports what no journal does."""

from __future__ import annotations

import time

from odsbuild.engine.journal import state_path
from odsbuild.support.ancestry import build_started
from odsbuild.support.sealed import read_document, write_document

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from odsbuild.trees.tblgen.command import LauncherCommand

    class RuleRun(TypedDict):
        """The last run of one rule."""

        time: float
        before: float  # the time of the last run before it that went well, or 0
        build: float  # when its Ninja or Make began, or 0
        outputs: list[str]  # of its commands that have journals. They need not be what the rule declares.
        failure: str


_LABEL = "rule run 1"


def note_rule_run(command: LauncherCommand, output: str = "", failure: str = "") -> None:
    """Note one command of a rule. It is only for reports, so it never fails."""
    if command.tree and command.rule:
        last = read_rule_run(command.tree, command.rule)
        # The command that writes the depfile is the rule's first.
        earlier = last["outputs"] if last and (command.merges or not command.target) else []
        run: RuleRun = {
            "time": time.time(),
            "before": last["before" if last["failure"] else "time"] if last else 0,
            "build": build_started(),
            "outputs": list(dict.fromkeys(filter(None, (*earlier, output)))),
            "failure": failure,
        }
        try:
            write_document(state_path(command.tree, "runs", command.rule), _LABEL, run)
        except OSError:
            pass


def read_rule_run(tree: str, rule: str) -> RuleRun | None:
    run: RuleRun | None = read_document(state_path(tree, "runs", rule), _LABEL)
    return run
