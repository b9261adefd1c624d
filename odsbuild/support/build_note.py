"""A build tree's note of the last run of Ninja that had a step of ours. Ninja logs neither its start nor its goal."""

from __future__ import annotations

import os
import time

from odsbuild.support.ancestry import build_started, ninja_call
from odsbuild.support.sealed import read_document, write_document

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    class BuildNote(TypedDict):
        """One run of Ninja."""

        started: float
        noted: float  # when its first step of ours ran
        directory: str
        arguments: list[str] | None  # None if the tree has been configured since, so that they mean other work


_PATH = os.path.join(".odsbuild", "last-build")
_LABEL = "last build 1"
# Each step works the start out for itself, and two runs are at least a tick of the kernel's apart.
SAME_START_SECONDS = 0.005


def note_build(tree: str) -> None:
    """Note the Ninja that started this step, unless an earlier step has. It is only for reports, so it never fails."""
    started, last = build_started(), read_build_note(tree)
    if (last is None or abs(last["started"] - started) > SAME_START_SECONDS) and (call := ninja_call()):
        note: BuildNote = {"started": started, "noted": time.time(), "directory": call[0], "arguments": call[1]}
        try:
            write_document(os.path.join(tree, _PATH), _LABEL, note)
        except OSError:
            pass


def note_configure(tree: str) -> None:
    """Note that CMake runs, as a step of Ninja's or by hand."""
    if ninja_call():
        note_build(tree)
    elif note := read_build_note(tree):
        write_document(os.path.join(tree, _PATH), _LABEL, {**note, "arguments": None})


def read_build_note(tree: str) -> BuildNote | None:
    note: BuildNote | None = read_document(os.path.join(tree, _PATH), _LABEL)
    return note
