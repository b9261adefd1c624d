"""What a build tree remembers of its outputs: enough to spare them without the cache, and to say why they ran.

Each step owns one journal, so steps share no file. A damaged journal is an empty one. docs/cache.md has the format.
"""

from __future__ import annotations

import os
import time

from odsbuild.support.ancestry import build_started
from odsbuild.support.files import write_atomically
from odsbuild.support.sealed import read_lasting, seal_lasting

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Final, Literal, NotRequired, TypedDict

    from odsbuild.backends.interface import JobDocument
    from odsbuild.keys.unit import Snapshot

    Outcome = Literal["ran", "restored", "spared", "failed", "left"]
    Cause = Literal["new", "output", "tool", "flags", "records", "text", "unrelated", "layout"]

    class Inputs(TypedDict):
        """What an output was made from."""

        job: JobDocument
        header: dict[str, str]
        snapshot: str  # a key of `Journal.snapshots`

    class OutputState(TypedDict):
        """The last event in the life of one output."""

        inputs: Inputs
        before: Inputs | None  # the inputs of the event before, if they were different
        outcome: Outcome  # RAN, RESTORED or SPARED
        cause: Cause
        time: float
        build: float  # when the Ninja or Make began that the event was a step of, or 0
        seconds: float  # that the generator took
        key: str  # the text key, or the exact one where the text key is not enough
        record_key: str | None
        key_version: str  # of the code that made the keys and the snapshot
        content: str  # its digest
        signature: str  # of the output file, or empty if that must be read again
        changed: bool  # whether the event wrote the file
        stdout: str  # what the generator printed, as Latin-1
        stderr: str
        failure: str  # what a later attempt printed, if it failed
        failed_at: NotRequired[list[float]]  # the `time` and the `build` of that attempt, if known

    class JournalDocument(TypedDict):
        """The stored journal."""

        outputs: dict[str, OutputState]
        snapshots: dict[str, Snapshot]


STATE_DIRECTORY = ".odsbuild"
RAN: Final = "ran"
RESTORED: Final = "restored"
SPARED: Final = "spared"
FAILED: Final = "failed"
LEFT: Final = "left"  # to another step
CAUSES: dict[str, str] = {
    "new": "it had not been built in this tree",
    "output": "the output file was missing or had been edited",
    "tool": "the tool, the emitter or odsbuild itself changed",
    "flags": "the generator or its flags changed",
    "records": "records that it depends on changed",
    "text": "its files changed, and it could not be keyed on records",
    "unrelated": "only records that it does not depend on changed",
    "layout": "only comments, layout or skipped text changed",
}
_LABEL = "journal 1"


def state_path(tree: str, *parts: str) -> str:
    return os.path.join(tree, STATE_DIRECTORY, *parts)


def journal_names(tree: str) -> list[str]:
    try:
        names = os.listdir(state_path(tree, "journals"))
    except OSError:
        return []
    return sorted(name for name in names if "." not in name)


class Journal:
    """The outputs of one step, by absolute path. With no tree it remembers nothing."""

    def __init__(self, tree: str | None = None, name: str = "") -> None:
        self.path = None if tree is None else state_path(tree, "journals", name)
        document: JournalDocument | None = read_lasting(self.path, _LABEL) if self.path else None
        self.outputs: dict[str, OutputState] = document["outputs"] if document else {}
        self.snapshots: dict[str, Snapshot] = document["snapshots"] if document else {}
        self.is_dirty = False
        # The first release stored neither.
        for state in self.outputs.values():
            state.setdefault("key_version", "1")
            state.setdefault("build", 0)

    def put(self, output: str, state: OutputState) -> None:
        self.outputs[output] = state
        self.is_dirty = True

    def note_failure(self, output: str, failure: str) -> None:
        """What is known of the output stays, if anything is."""
        if last := self.outputs.get(output):
            self.put(output, {**last, "failure": failure, "failed_at": [time.time(), build_started()]})

    def save(self) -> None:
        if self.path is None or not self.is_dirty:
            return
        used = {
            inputs["snapshot"]
            for state in self.outputs.values()
            for inputs in (state["inputs"], state["before"])
            if inputs is not None
        }
        snapshots = {name: self.snapshots[name] for name in sorted(used)}
        document: JournalDocument = {"outputs": self.outputs, "snapshots": snapshots}
        write_atomically(self.path, seal_lasting(_LABEL, document))
        self.is_dirty = False
