"""The generator rules of a CMake tree, as rules/cmake/generators.cmake wrote them down."""

from __future__ import annotations

import os
import sys

from odsbuild.backends.arguments import UnusualCommandError
from odsbuild.engine.journal import state_path
from odsbuild.support.files import is_within, read_bytes
from odsbuild.support.hashing import digest
from odsbuild.support.parallel import JobLimit, command_limit
from odsbuild.trees import DEFAULT_MANIFEST
from odsbuild.trees.tblgen.command import LauncherCommand

# What the module did with a rule. The launcher answers for the first three.
BATCHED = "batched"
LAUNCHED = "launched"
COMPOUND = "compound"  # it runs more than the generator, so only the build tool can make its output
# The tool runs as it would plainly, with a depfile that is right. Each with its reason and its remedy.
FOLLOWED = {
    "pdll": ("odsbuild cannot read PDLL", ""),
    "cross": ("the tool is built for another machine", "set its *_TABLEGEN variable to a program built for this one"),
    "environment": ("the rule sets the tool's environment, which is in no key", "call the tool directly"),
    "wrapped": ("another program stands before the tool", "name one script that runs both as the tool"),
}
UNTOUCHED = {
    "excluded": ("ODSBUILD_EXCLUDE names the tool", "take it off that list"),
    "unrecognised": ("odsbuild cannot tell how the rule calls the tool", "start the command with the tool, and use -o"),
}
# A shell would do something to a word with one of these, or CMake would.
_NOT_LITERAL = frozenset("$`\\\"'*?[]{}()<>|&;\t\r")


class Rule:
    """One custom command that runs a generator. `name` is in the names of our files for it; `tool` is for people."""

    def __init__(self, name: str, treatment: str, tool: str, output: str) -> None:
        self.name = name
        self.treatment = treatment
        self.tool = tool
        self.output = output


def read_listing(path: str, kind: str) -> list[str] | None:
    """The lines of a file that the module wrote, or None if there is no such file of our version."""
    heading, _, rest = os.fsdecode(read_bytes(path) or b"").partition("\n")
    return rest.split("\n")[:-1] if heading == f"odsbuild {kind} 1" else None


def declared_rules(tree: str) -> list[Rule]:
    """The rules that the module saw when CMake last ran."""
    lines = read_listing(state_path(tree, "rules"), "rules")
    if lines is None:
        # The first release listed only the outputs, and gave each to the launcher.
        outputs = read_listing(state_path(tree, "outputs"), "outputs") or []
        lines = [f"{digest(os.fsencode(output))}\t{LAUNCHED}\ttblgen\t{output}" for output in outputs]
    rows = (line.split("\t", 3) for line in lines if line.count("\t") >= 3)
    return [Rule(name, how, tool, os.path.normpath(os.path.join(tree, output))) for name, how, tool, output in rows]


def generated_files(tree: str) -> set[str]:
    """The files that Ninja makes outside the tree. A link may stand in the path of either.

    Only Ninja's file lists them all: the module does not see the byproducts of a custom target.
    """
    listed = []
    for statement in (read_bytes(os.path.join(tree, DEFAULT_MANIFEST)) or b"").split(b"\nbuild")[1:]:
        outputs, _, rule = statement.partition(b": ")
        if b" /" in outputs and not rule.startswith(b"phony"):
            # No path has a line break or a null, so those stand in for the escapes while the names are parted.
            names = os.fsdecode(outputs).replace("$$", "\0").replace("$ ", "\n").replace("$:", ":").split(" ")
            listed += [name.replace("\0", "$").replace("\n", " ") for name in names if name.startswith("/")]
    return {*listed, *map(os.path.realpath, listed)}


def may_be_generated(path: str, tree: str, outside: set[str]) -> bool:
    return any(is_within(name, tree) or name in outside for name in (os.path.normpath(path), os.path.realpath(path)))


def limit_in(tree: str, jobs: int | None) -> JobLimit:
    """The limit of a command that runs a tree's generators without Ninja. It keeps to their shallowest job pool."""
    depths = [int(line) for line in read_listing(state_path(tree, "pools"), "pools") or [] if line.isdecimal()]
    limit = command_limit(jobs)
    return JobLimit(limit.slots, takes_tokens=limit.takes_tokens, most=min(filter(None, depths), default=sys.maxsize))


def command_path(tree: str, rule: str) -> str:
    return state_path(tree, "commands", rule)


def declared_command(tree: str, rule: str) -> LauncherCommand:
    """The launcher's command as the rule now has it. Raises UnusualCommandError if only running it would tell."""
    directory, *words = read_listing(command_path(tree, rule), "command") or [""]
    words = [word for word in words if word]
    if not words or not _NOT_LITERAL.isdisjoint("".join(words)) or any(word[0] in "#~@" for word in words):
        raise UnusualCommandError("unlisted")
    return LauncherCommand(words, os.path.realpath(directory), tree)
