"""What Ninja says of a tree when it is asked: its steps with their inputs and commands, and those that are due."""

from __future__ import annotations

import getopt
import json
import re
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from odsbuild.support.errors import OdsbuildError
from odsbuild.trees.cmake.files import uses_make
from odsbuild.trees.ninja import ask_ninja
from odsbuild.trees.tree import BuildTree

_FILE = re.compile(r'^"(0x\w+)" \[label="(.*)"\]$', re.MULTILINE)
_COMMAND = re.compile(r'^"(0x\w+)" \[label="(.*)", shape=ellipse\]$', re.MULTILINE)
# With a label, an arrow stands for a whole command that has one input and one output.
_ARROW = re.compile(r'^"(0x\w+)" -> "(0x\w+)"(?: \[label=" (.*)"\]|(.*))$', re.MULTILINE)
_DUE = re.compile(
    r"^ninja explain: (?:(?:(?:restat of )?output|recorded mtime of) (.+) older than most recent input (.+) \(.*\)"
    r"|output (.+) doesn't exist|command line (?:changed|not found in log) for (.+))$",
    re.MULTILINE,
)
_MOST_TARGETS_AT_ONCE = 2000


@dataclass(frozen=True)
class NinjaCall:
    """What a run of Ninja was asked for. With no `targets`, that is the default ones."""

    file: str
    targets: Sequence[str] = ()
    keeps_going: bool = False  # whether it starts all that it can, however many steps fail


def parse_call(tree: BuildTree, arguments: list[str]) -> NinjaCall | None:
    """None if an option is not known."""
    try:
        pairs, targets = getopt.gnu_getopt(arguments, "C:d:f:j:k:l:vw:", ["quiet", "verbose"])
    except getopt.GetoptError:
        return None
    options = dict(pairs)
    return NinjaCall(options.get("-f", tree.ninja_file()), targets, options.get("-k") == "0")


@dataclass(eq=False)
class NinjaEdge:
    """One step of Ninja's. Its files are spelled as Ninja spells them."""

    rule: str
    outputs: list[str] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    order_only: list[str] = field(default_factory=list)


def edges_behind(tree: BuildTree, call: NinjaCall) -> dict[str, NinjaEdge]:
    """By output, the steps that the call's targets need. Empty if Ninja cannot tell."""
    found: dict[str, NinjaEdge] = {}
    for start in range(0, len(call.targets) or 1, _MOST_TARGETS_AT_ONCE):
        targets = call.targets[start : start + _MOST_TARGETS_AT_ONCE]
        text = _ask(tree, "-f", call.file, "-t", "graph", *targets)[0]
        files = dict(_FILE.findall(text))
        edges = {node: NinjaEdge(rule) for node, rule in _COMMAND.findall(text)}
        for number, (source, target, rule, style) in enumerate(_ARROW.findall(text)):
            if rule:
                edges[str(number)] = NinjaEdge(rule, [files.get(target, "")], [files.get(source, "")])
            elif source in edges and target in files:
                edges[source].outputs.append(files[target])
            elif target in edges and source in files:
                (edges[target].order_only if "dotted" in style else edges[target].inputs).append(files[source])
        found = {output: edge for edge in edges.values() for output in edge.outputs} | found
    return found


def due_outputs(tree: BuildTree, call: NinjaCall) -> dict[str, str]:
    """The outputs that are out of date by themselves, each with the input that is newer, if that is why.

    Never ask while a build runs, since a dry run writes the response files of the steps that are due.
    """
    with tempfile.NamedTemporaryFile("w", errors="surrogateescape") as outer:
        # Given the file itself, a dry run stops at the step that renews it, and with CMake's globs that is always due.
        print("include", re.sub("([$ :])", r"$\1", call.file), file=outer, flush=True)
        options = ["-n", *("-d", "explain"), *("-d", "keepdepfile"), *("-d", "keeprsp")]
        said = _ask(tree, "-f", outer.name, *options, "--", *call.targets)[1]
    return {old or missing or other: newer for old, newer, missing, other in _DUE.findall(said)}


def commands(tree: BuildTree) -> dict[str, str]:
    """By its first output, the command of each step that has an input."""
    printed = _ask(tree, "-f", tree.ninja_file(), "-t", "compdb")[0]
    entries: Iterable[dict[str, str]] = json.loads(printed or "[]", strict=False)
    return {entry["output"]: entry["command"] for entry in entries if entry["command"]}


def _ask(tree: BuildTree, *words: str) -> tuple[str, str]:
    """What Ninja prints, and what it says on the side. Nothing if it is not there, or does not build this tree."""
    if uses_make(tree.path):
        return "", ""
    try:
        done = ask_ninja(tree.ninja(), tree.ninja_dir, *words)
    except (OdsbuildError, OSError):
        return "", ""
    return done.stdout, done.stderr
