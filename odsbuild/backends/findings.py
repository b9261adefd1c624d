"""What has been found out about one tool's generators: the result of each probe, and any contradiction.

Both are kept in the cache, for all trees, and in the build tree, which must not forget them with the cache.
docs/cache.md has the formats.
"""

from __future__ import annotations

import os

from odsbuild.support.files import FileLock, make_directory
from odsbuild.support.hashing import digest_fields
from odsbuild.support.sealed import read_document, write_document

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypedDict

    from odsbuild.backends.tool import Tool
    from odsbuild.cache.store import Cache
    from odsbuild.keys.reads import ReadsDocument

    class ProbeEntry(TypedDict):
        """The stored result of a probe."""

        reads: ReadsDocument  # what was known, and what the probe added
        refusal: str  # why no record key will do, if none will

    class ContradictionEntry(TypedDict):
        """The cache entry of a tool that a real run has shown to read more than its record keys cover."""

        reason: str


# Raise this with any change to how a generator is probed.
_PROBE_VERSION = "2"
# In a tree's state. Every depfile lists it, so a new line in it has all outputs looked at again.
CONTRADICTIONS_FILE = "contradictions"
_CONTRADICTIONS_LABEL = "contradictions 1"


class Findings:
    """Those of one tool. `state` is the directory of a tree's state, if there is a tree.

    A probe's `subject` names the generator and how it is run, and `known` what it was thought to read.
    """

    def __init__(self, tool: Tool, cache: Cache, state: str | None) -> None:
        self._tool = tool
        self._cache = cache
        self.state = state
        self._probes: dict[tuple[str, str], ProbeEntry | None] = {}
        self._in_tree = self._contradictions_in_tree().get(tool.digest, "")
        shared: ContradictionEntry | None = cache.get("contradiction", tool.digest)
        self.contradiction = self._in_tree or (shared["reason"] if shared else "")

    def probe_of(self, subject: str, known: str) -> ProbeEntry | None:
        if (subject, known) not in self._probes:
            self._probes.setdefault((subject, known), self._load(subject, known))
        return self._probes[subject, known]

    def probe_once(self, subject: str, known: str, probe: Callable[[], ProbeEntry | None]) -> None:
        """Of all who ask at the same time, one probes and the others wait. With nowhere to keep a result, none does."""
        key = self._key(subject, known)
        for directory in filter(None, (self._cache.root if self._cache.mode == "on" else None, self.state)):
            try:
                lock = FileLock(os.path.join(directory, "locks", f"probe-{key[:2]}")).__enter__()
            except OSError:
                continue
            try:
                entry = self._load(subject, known)
                if entry is None and (entry := probe()) is not None:
                    self._cache.put("probe", key, entry)
                    if self.state:
                        write_document(self._path_in_tree(self.state, subject), f"probe 1 {key}", entry)
                self._probes[subject, known] = entry
            finally:
                lock.__exit__()
            return

    def contradict(self, reason: str) -> None:
        self.contradiction = reason
        entry: ContradictionEntry = {"reason": reason}
        self._cache.put("contradiction", self._tool.digest, entry)

    def update_tree(self) -> None:
        """Make sure that the tree has its list of contradictions, and that this tool's is in it."""
        if self.state is None:
            return
        path = os.path.join(self.state, CONTRADICTIONS_FILE)
        if self.contradiction != self._in_tree:
            self._in_tree = self.contradiction
            with FileLock(os.path.join(self.state, "locks", CONTRADICTIONS_FILE)):
                reasons = {**self._contradictions_in_tree(), self._tool.digest: self.contradiction}
                write_document(path, _CONTRADICTIONS_LABEL, reasons)
        elif not os.path.exists(path):
            make_directory(self.state)
            with open(path, "ab") as empty:
                # As old as can be, so that its coming makes no step out of date.
                os.utime(empty.fileno(), (1, 1))

    def _contradictions_in_tree(self) -> dict[str, str]:
        path = self.state and os.path.join(self.state, CONTRADICTIONS_FILE)
        return (path and read_document(path, _CONTRADICTIONS_LABEL)) or {}

    def _load(self, subject: str, known: str) -> ProbeEntry | None:
        key = self._key(subject, known)
        path = self.state and self._path_in_tree(self.state, subject)
        entry: ProbeEntry | None = (path and read_document(path, f"probe 1 {key}")) or self._cache.get("probe", key)
        return entry

    def _key(self, subject: str, known: str) -> str:
        return digest_fields(_PROBE_VERSION, self._tool.digest, subject, known)

    def _path_in_tree(self, state: str, subject: str) -> str:
        """Named by the tool's path, so that the results for a rebuilt tool replace those for the last."""
        return os.path.join(state, "probes", digest_fields(self._tool.path, subject))
