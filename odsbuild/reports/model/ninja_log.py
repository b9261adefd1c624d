"""When each step ran, from Ninja's log.

The log does not say where a run begins, and Ninja shuffles it when it drops old lines. But each line has a time stamp
from while its step ran, unless the step left its output alone. That puts the line on the clock.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

from odsbuild.engine.journal import state_path
from odsbuild.support.files import read_bytes
from odsbuild.trees.tree import BuildTree

_ENTRY = re.compile(r"^(\d{1,12})\t(\d{1,12})\t(\d{1,20})\t([^\t\n]+)\t(\w+)$", re.MULTILINE)
# File times come from a coarser clock than Ninja's, and it notes a step's end only when it gets round to it.
SLACK_SECONDS = 0.05
# The log counts whole milliseconds.
_ROUNDING_SECONDS = 0.002


@dataclass(frozen=True)
class LoggedStep:
    """A command that Ninja ran to a good end. The outputs are spelled as Ninja spells them."""

    outputs: tuple[str, ...]
    started: float
    ended: float


@dataclass(frozen=True)
class _LogEntry:
    """One line. `start` and `end` count from the origin of some run of Ninja, and `stamp` is on the clock."""

    start: float
    end: float
    stamp: float
    output: str
    command: str


class NinjaLog:
    """The latest line of each output. `written` is when the file last changed. `stamps` and `seconds` go by output."""

    def __init__(self, tree: BuildTree) -> None:
        self._tree = tree
        # The others are for a `builddir`.
        paths = (f"{directory}/.ninja_log" for directory in (tree.ninja_dir, tree.path, state_path(tree.path)))
        path = max(paths, key=time_of)
        latest: dict[str, _LogEntry] = {}
        for start, end, stamp, output, command in _ENTRY.findall(os.fsdecode(read_bytes(path) or b"")):
            latest.pop(output, None)
            latest[output] = _LogEntry(int(start) / 1e3, int(end) / 1e3, int(stamp) / 1e9, output, command)
        # The step that renews the Ninja file has a clock of its own, and CMake gives its line new stamps.
        self._entries = [entry for entry in latest.values() if entry.output != tree.ninja_file()]
        self.written = time_of(path)
        self.stamps = {output: entry.stamp for output, entry in latest.items()}
        self.seconds = {output: entry.end - entry.start for output, entry in latest.items()}

    def origin_between(self, started: float, until: float, ends: Mapping[str, float]) -> float:
        """The origin of the run that began between those times, or 0. `ends` are those known, by the output's path."""
        # A step's time is between its start and its end, which bounds when its run began.
        seen = ((entry, time) for entry, time in self._seen(ends).items() if time >= started)
        bounds = [time - entry.end for entry, time in seen if started - SLACK_SECONDS <= time - entry.start <= until]
        last = self._last_origin(self._entries)
        return max([*bounds, *([last] if started - SLACK_SECONDS <= last <= until else [])], default=0.0)

    def origin_after(self, moment: float) -> float:
        """The origin of the latest run that began after that time and wrote a file, or 0."""
        writers = [
            entry
            for entry in self._entries
            if moment < entry.stamp <= self.written + SLACK_SECONDS
            and time_of(path_of(self._tree, entry.output)) > moment
        ]
        # A stamp is never from after its step's end, so this bound needs no slack, however soon that run followed.
        earliest = max((entry.stamp - entry.end for entry in writers), default=0.0)
        origin = max(self._last_origin(writers), earliest)
        return origin if earliest > moment + _ROUNDING_SECONDS or origin > moment + SLACK_SECONDS else 0.0

    def steps(self, origin: float, started: float, ends: Mapping[str, float]) -> list[LoggedStep]:
        """Those of the run with that origin, which did nothing before `started`."""
        entries, seen, floor = self._entries, self._seen(ends), max(started, origin - SLACK_SECONDS)
        inside = [
            at
            for at, entry in enumerate(entries)
            if floor <= seen[entry] <= origin + entry.end + SLACK_SECONDS
            # Only a step that left its output alone has a stamp from before its start, which is an input's.
            if seen[entry] >= origin + entry.start - SLACK_SECONDS
            or time_of(path_of(self._tree, entry.output)) < entry.stamp
        ]
        if not inside:
            return []
        # Unless the log is shuffled, the lines between those are the steps that left their outputs alone.
        onward = (entry for entry in entries[inside[0] :] if seen[entry] <= origin + entry.end + SLACK_SECONDS)
        is_in_order = all(earlier.end <= later.end for earlier, later in pairwise(onward))
        is_last = abs(self.written - entries[-1].end - origin) <= SLACK_SECONDS
        stretch = entries[inside[0] : None if is_last else inside[-1] + 1]
        commands: dict[tuple[float, float, str], list[str]] = {}
        for entry in stretch if is_in_order else map(entries.__getitem__, inside):
            commands.setdefault((entry.start, entry.end, entry.command), []).append(entry.output)
        return [LoggedStep(tuple(names), origin + start, origin + end) for (start, end, _), names in commands.items()]

    def last_outputs(self) -> set[str]:
        """All that the last run to write the log can have made: the lines of one run are in the order of their end."""
        breaks = [at for at, (earlier, later) in enumerate(pairwise(self._entries), 1) if earlier.end > later.end]
        return {entry.output for entry in self._entries[max(breaks, default=0) :]}

    def _seen(self, ends: Mapping[str, float]) -> dict[_LogEntry, float]:
        return {entry: ends.get(path_of(self._tree, entry.output), entry.stamp) for entry in self._entries}

    def _last_origin(self, witnesses: list[_LogEntry]) -> float:
        """The last line was written as its step ended, unless the log was rewritten. Then no stamp agrees: 0."""
        origin = self.written - self._entries[-1].end if witnesses else 0.0
        last = self.last_outputs()
        times = ((entry, entry.stamp - origin) for entry in witnesses if entry.output in last)
        return origin if any(at.start - SLACK_SECONDS <= time <= at.end + SLACK_SECONDS for at, time in times) else 0.0


def path_of(tree: BuildTree, output: str) -> str:
    return os.path.normpath(os.path.join(tree.ninja_dir, output))


def time_of(path: str) -> float:
    """When the file last changed, to the same digit as a stamp in the log. 0 if there is none."""
    try:
        return os.stat(path).st_mtime_ns / 1e9
    except (OSError, ValueError):
        return 0.0
