"""Which of the latest commits edited each part of some files. Lines are followed through git's diffs to today's."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from odsbuild.reports.model.commit import ask_git
from odsbuild.support.files import is_within, read_bytes
from odsbuild.support.process import find_program

_Part = TypeVar("_Part", bound=Hashable)
# Whatever the user's settings are.
_PLAIN_DIFF = (
    *("--unified=0", "--inter-hunk-context=0", "--no-renames", "--no-prefix"),
    *("--no-color", "--no-ext-diff", "--no-textconv"),
)
_NEW_NAME = re.compile(rb"(?m)^--- (.*)\n\+\+\+ (.*?)\t?$")
_HUNK = re.compile(rb"\n@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@.*")
_NO_CODE = re.compile(rb"\s*(?://.*|/\*.*|\*(?:[ /].*)?)?\s*")
_INCLUDE = re.compile(rb"\s*#\s*include")


@dataclass(frozen=True)
class _Hunk:
    """One change to code. Its lines are today's, and 0 stands for one that is gone."""

    commit: int
    written: list[int]
    around: tuple[int, int]  # the lines before and after it
    only_adds: bool
    has_include: bool


class LineHistory:
    """The edits to some files, by their real paths, in the last so many `commits` of the branch. Comments are none."""

    def __init__(self, directory: str, paths: Iterable[str], most: int) -> None:
        self.commits = 0
        self._hunks: dict[str, list[_Hunk]] = defaultdict(list)
        # For each line of the version that the walk has come back to, its number today.
        self._today: dict[str, list[int]] = {}
        top = ask_git(directory, "rev-parse", "--show-toplevel") if most and find_program("git") else None
        self._top = os.path.realpath(os.fsdecode(top or b"").removesuffix("\n"))
        names = [os.path.relpath(path, self._top) for path in paths if top and is_within(path, self._top)]
        branch = ask_git(self._top, "rev-list", "--first-parent", f"-n{most + 1}", "HEAD") if names else None
        if not branch:
            return
        # The oldest commit only gives the start, as in a shallow clone it seems to add every file.
        *counted, start = branch.decode().split()
        git = [self._top, "--literal-pathspecs", "-c", "core.quotePath=false", "-c", "log.showSignature=false"]
        log = ask_git(*git, "log", "--first-parent", "-m", "--format=%x00", *_PLAIN_DIFF, f"{start}..", "--", *names)
        if log is not None:
            self.commits = len(counted)
            uncommitted = ask_git(*git, "diff-index", *_PLAIN_DIFF, "HEAD", "--", *names) or b""
            for number, patch in enumerate([uncommitted, *(b"\n" + log).split(b"\n\0")[1:]]):
                for diff in (b"\n" + patch).split(b"\ndiff --git ")[1:]:
                    self._go_back(number, diff)

    def include_edits(self, path: str) -> set[int]:
        """The commits that changed its #include lines."""
        return {hunk.commit for hunk in self._hunks[path] if hunk.has_include}

    def edits(self, path: str, spans: Iterable[tuple[_Part, int, int]]) -> dict[_Part, set[int]]:
        """The commits that edited each part of a file, given with its first and last line. To add a part is no edit.

        A line belongs to the shortest span that has it.
        """
        owners: dict[int, tuple[_Part, int]] = {}
        for part, first, last in sorted(spans if self._hunks[path] else (), key=lambda span: span[1] - span[2]):
            owners.update(dict.fromkeys(range(first, last + 1), (part, first)))
        found: dict[_Part, set[int]] = defaultdict(set)
        for hunk in self._hunks[path]:
            edited = {owners[line] for line in hunk.written if line in owners}
            before, after = map(owners.get, hunk.around)
            if not hunk.written and before and before == after:
                edited.add(before)
            for part, first in edited:
                if not (hunk.only_adds and first in hunk.written):
                    found[part].add(hunk.commit)
        return found

    def _go_back(self, commit: int, diff: bytes) -> None:
        """Note the hunks of one file, and undo them. Commit 0 is what is not committed, which does not count."""
        head, *fields = _HUNK.split(diff)
        if not (named := _NEW_NAME.search(head)):
            return
        path = os.path.join(self._top, os.fsdecode(named[2]))
        if named[1] == b"/dev/null":
            self._today[path] = []  # An earlier file of that name is another file.
        if path not in self._today:
            self._today[path] = list(range(1, (read_bytes(path) or b"").count(b"\n") + 2))
        today = self._today[path]
        hunks = list(zip(fields[::4], fields[1::4], fields[2::4], fields[3::4], strict=True))
        for removed, line, added, text in reversed(hunks) if today else ():
            old_count, new_count = int(removed or 1), int(added or 1)
            start = int(line) - bool(new_count)
            covered, beside = today[start : start + new_count], [0, *today, 0]
            old, new = ([each[1:] for each in text.split(b"\n") if each[:1] == sign] for sign in (b"-", b"+"))
            code = [each for each in (*old, *new) if not _NO_CODE.fullmatch(each)]
            if commit and code and start + new_count <= len(today):
                written = [at for at, each in zip(covered, new, strict=False) if not _NO_CODE.fullmatch(each)]
                around = beside[start], beside[start + new_count + 1]
                only_adds, has_include = all(map(_NO_CODE.fullmatch, old)), any(map(_INCLUDE.match, code))
                self._hunks[path].append(_Hunk(commit, written, around, only_adds, has_include))
            today[start : start + new_count] = (covered + (covered[-1:] or [0]) * old_count)[:old_count]
