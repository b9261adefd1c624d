"""What Ninja knows of a build: when each step ran, from its log, and what each waits for, from its graph."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

from odsbuild.support.errors import OdsbuildError
from odsbuild.support.files import read_bytes
from odsbuild.trees.ninja import ask_ninja
from odsbuild.trees.tree import BuildTree

_ENTRY = re.compile(r"^(\d{1,12})\t(\d{1,12})\t(\d{1,20})\t([^\t\n]+)\t(\w+)$", re.MULTILINE)
_NODE = re.compile(r'^"(0x\w+)" \[label="(.*)"\]$', re.MULTILINE)
_ARROW = re.compile(r'^"(0x\w+)" -> "(0x\w+)"', re.MULTILINE)
# File times come from a coarser clock than Ninja's, and it notes a step's end only when it gets round to it.
_SLACK_SECONDS = 0.05
_MOST_TARGETS_AT_ONCE = 2000


@dataclass(frozen=True)
class LoggedStep:
    """A command that Ninja ran to a good end. The outputs are spelled as Ninja spells them."""

    outputs: tuple[str, ...]
    started: float
    ended: float


@dataclass(frozen=True)
class _LogEntry:
    """One line. `start` and `end` count from the start of some run of Ninja, and `stamp` is on the clock."""

    start: float
    end: float
    stamp: float
    output: str
    command: str


def logged_steps(tree: BuildTree, started: float, ended: float, ends: Mapping[str, float]) -> list[LoggedStep]:
    """The steps of the run of Ninja that began between those times. `ends` are those known, by the output's path.

    The log does not say where a run begins, and Ninja shuffles it when it drops old lines. But each line has a time
    stamp from while its step ran, unless the step left its output alone. That puts the line on the clock.
    """
    entries = _read_log(tree)
    seen = {entry: ends.get(path_of(tree, entry.output), entry.stamp) for entry in entries}
    # A step's time is between its start and its end, which bounds when its run began.
    origins = [time - entry.end for entry, time in seen.items() if time >= started and time - entry.start <= ended]
    if not origins:
        return []
    origin = max(origins)
    inside = [at for at, entry in enumerate(entries) if started <= seen[entry] <= origin + entry.end + _SLACK_SECONDS]
    # Unless the log is shuffled, the lines between those are the steps that left their outputs alone.
    onward = (entry for entry in entries[inside[0] :] if seen[entry] <= origin + entry.end + _SLACK_SECONDS)
    is_in_order = all(earlier.end <= later.end for earlier, later in pairwise(onward))
    stretch = entries[inside[0] : inside[-1] + 1]
    commands: dict[tuple[float, float, str], list[str]] = {}
    for entry in stretch if is_in_order else map(entries.__getitem__, inside):
        commands.setdefault((entry.start, entry.end, entry.command), []).append(entry.output)
    return [LoggedStep(tuple(names), origin + start, origin + end) for (start, end, _), names in commands.items()]


def path_of(tree: BuildTree, output: str) -> str:
    return os.path.normpath(os.path.join(tree.ninja_dir, output))


def _read_log(tree: BuildTree) -> list[_LogEntry]:
    """The latest line of each output, in the order of the file."""
    # The second is for a `builddir`.
    text = read_bytes(f"{tree.ninja_dir}/.ninja_log") or read_bytes(f"{tree.path}/.ninja_log") or b""
    latest: dict[str, _LogEntry] = {}
    for start, end, stamp, output, command in _ENTRY.findall(os.fsdecode(text)):
        latest.pop(output, None)
        latest[output] = _LogEntry(int(start) / 1e3, int(end) / 1e3, int(stamp) / 1e9, output, command)
    return list(latest.values())


class NinjaGraph:
    """All that some outputs depend on, order-only inputs included. Empty if Ninja cannot tell any more."""

    def __init__(self, tree: BuildTree, outputs: list[str]) -> None:
        # Commands are nodes too, with names that no file has.
        self.inputs: dict[str, list[str]] = {}
        for start in range(0, len(outputs), _MOST_TARGETS_AT_ONCE):
            words = ["-f", tree.ninja_file(), "-t", "graph", *outputs[start : start + _MOST_TARGETS_AT_ONCE]]
            try:
                text = ask_ninja(tree.ninja(), tree.ninja_dir, *words).stdout
            except OdsbuildError:
                return
            names = dict(_NODE.findall(text))
            for source, target in _ARROW.findall(text):
                before, after = (names.get(node) or f"\0{start}{node}" for node in (source, target))
                self.inputs.setdefault(after, []).append(before)
