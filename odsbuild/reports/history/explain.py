"""Why each output last ran, was restored or was spared."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Final, Literal, TypedDict

from odsbuild.backends.interface import Job
from odsbuild.engine.journal import CAUSES, FAILED, RAN, state_path
from odsbuild.engine.view import View
from odsbuild.keys.builder import UnitKeys
from odsbuild.keys.reads import Reads
from odsbuild.reports.model.changes import (
    ADDED,
    CHANGED,
    REMOVED,
    Change,
    Comparison,
    RecordChange,
    RecordChangeJson,
    in_order,
)
from odsbuild.reports.model.lookup import output_name
from odsbuild.reports.model.ninja_log import time_of
from odsbuild.reports.model.outputs import PlainOutput
from odsbuild.support.errors import OdsbuildError
from odsbuild.trees.tree import BuildTree, TreeOutput

if TYPE_CHECKING:
    from odsbuild.engine.journal import Cause, Inputs, Outcome
    from odsbuild.keys.unit import Snapshot

NOT_BUILT: Final = "not built"
_NEVER_SUCCEEDED = "this tree has no record of its generator succeeding"


class FileChangeJson(TypedDict):
    """A FileChange in `explain --json`."""

    file: str
    change: Change


@dataclass(frozen=True)
class FileChange:
    """A source that differs. `added` and `removed` tell of the include graph, not of the disk."""

    file: str
    change: Change

    def to_json(self) -> FileChangeJson:
        return {"file": self.file, "change": self.change}


class SettingChangeJson(TypedDict):
    """A SettingChange in `explain --json`."""

    name: str
    before: str
    after: str


@dataclass(frozen=True)
class SettingChange:
    """A part of the key other than the sources, or where an include led."""

    name: str
    before: str
    after: str

    def to_json(self) -> SettingChangeJson:
        return {"name": self.name, "before": self.before, "after": self.after}


class ExplanationJson(TypedDict):
    """An Explanation in `explain --json`."""

    output: str
    outcome: Outcome | Literal["not built"]
    cause: Cause | Literal[""]
    reason: str
    time: float | None
    seconds: float
    changed: bool
    records: list[RecordChangeJson]
    unrelated: list[RecordChangeJson]
    files: list[FileChangeJson]
    settings: list[SettingChangeJson]
    includes: list[SettingChangeJson]
    notes: list[str]
    failure: str
    edited_since: list[str]


@dataclass
class Explanation:
    """The last event in the life of one output."""

    output: str
    outcome: Outcome | Literal["not built"]
    cause: Cause | Literal[""] = ""
    reason: str = ""
    time: float | None = None
    seconds: float = 0.0  # that the generator takes
    changed: bool = False  # whether the file was written
    records: list[RecordChange] = field(default_factory=list)  # changed, and part of its key
    unrelated: list[RecordChange] = field(default_factory=list)  # changed, and not part of it
    files: list[FileChange] = field(default_factory=list)
    settings: list[SettingChange] = field(default_factory=list)
    includes: list[SettingChange] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failure: str = ""
    edited_since: list[str] = field(default_factory=list)  # the files that the next build will look at

    def to_json(self) -> ExplanationJson:
        return {
            "output": self.output,
            "outcome": self.outcome,
            "cause": self.cause,
            "reason": self.reason,
            "time": self.time,
            "seconds": self.seconds,
            "changed": self.changed,
            "records": [each.to_json() for each in self.records],
            "unrelated": [each.to_json() for each in self.unrelated],
            "files": [each.to_json() for each in self.files],
            "settings": [each.to_json() for each in self.settings],
            "includes": [each.to_json() for each in self.includes],
            "notes": self.notes,
            "failure": self.failure,
            "edited_since": self.edited_since,
        }


def why_not_by_records(keys: UnitKeys, reads: Reads | None, why_on_files: str) -> str:
    """Why an output has no record key. `why_on_files` is the backend's reason for having no `reads`."""
    if reads is None:
        return why_on_files
    return (
        keys.graph.closure(reads).why_not_enough or "it prints the number of an anonymous record, a path or a warning"
    )


def explain_plain(output: PlainOutput) -> Explanation:
    if output.failure:
        return Explanation(output.name, FAILED, reason="its generator failed", failure=output.failure)
    if not output.is_built:
        return Explanation(output.name, NOT_BUILT, reason=_NEVER_SUCCEEDED)
    files = [FileChange(path, CHANGED) for path in output.changed_before()]
    cause: Cause = "new" if output.run and not output.run["before"] else "text"
    reason = "its files changed" if files else CAUSES["new"] if cause == "new" else "the build ran its rule"
    found = Explanation(output.name, RAN, cause, reason, output.time, files=files, edited_since=output.changed_since())
    found.changed = time_of(output.path) > (output.run["before"] if output.run else 0)
    found.notes.append(f"any change to its files runs it, as {output.reason}")
    return found


class Explainer:
    """Scans the texts of earlier builds again, with the code that made their keys."""

    def __init__(self, tree: BuildTree, view: View) -> None:
        self._tree = tree
        self._view = view
        self._scans: dict[tuple[str, ...], UnitKeys | None] = {}
        self._comparisons: dict[tuple[UnitKeys, UnitKeys], Comparison] = {}

    def explain(self, tree_output: TreeOutput) -> Explanation:
        name, state = output_name(self._tree, tree_output.job), tree_output.state
        if state is None:
            return Explanation(name, NOT_BUILT, reason=_NEVER_SUCCEEDED)
        inputs = state["inputs"]
        snapshot = tree_output.journal.snapshots[inputs["snapshot"]]
        if state["failure"]:
            found = Explanation(name, FAILED, reason="its generator failed, and the previous output is kept")
            found.failure = state["failure"]
            found.files = [FileChange(file, CHANGED) for file in self._edited_since(snapshot)]
            return found
        cause = state["cause"]
        found = Explanation(
            name, state["outcome"], cause, CAUSES[cause], state["time"], state["seconds"], state["changed"]
        )
        found.edited_since = self._edited_since(snapshot)
        if state["before"] is not None:
            found.settings = _setting_changes(state["before"], inputs)
            found.files = _file_changes(tree_output.journal.snapshots[state["before"]["snapshot"]], snapshot)
            if found.files or found.settings:
                self._add_records(
                    found, tree_output, state["before"], inputs, by_records=state["record_key"] is not None
                )
        return found

    def records_changed(self, tree_outputs: list[TreeOutput], since: float) -> list[RecordChange]:
        """All that the builds since that time met, whether or not any output depends on them."""
        changes: list[RecordChange] = []
        edits = set()
        for tree_output in tree_outputs:
            state = tree_output.state
            if state is None or state["time"] < since or state["before"] is None or state["cause"] == "layout":
                continue
            both = state["before"], state["inputs"]
            old, new = (tree_output.journal.snapshots[inputs["snapshot"]]["files"].items() for inputs in both)
            # Units that saw the same edit would tell of the same records.
            edit = frozenset(old ^ new)
            if edit and edit not in edits:
                edits.add(edit)
                before, after = (self._scan(tree_output, inputs) for inputs in both)
                if before and after:
                    changes += self._compare(before, after).changes()
        return in_order(changes)

    def _add_records(
        self, found: Explanation, tree_output: TreeOutput, before: Inputs, after: Inputs, *, by_records: bool
    ) -> None:
        old, new = self._scan(tree_output, before), self._scan(tree_output, after)
        if old is None or new is None:
            if found.files and found.cause != "layout":
                found.notes.append("the cache does not hold the earlier text, so only files can be named")
            return
        found.includes = _include_changes(old, new)
        if found.cause == "layout":
            return
        comparison = self._compare(old, new)
        try:
            job = Job.from_document(after["job"])
            backend = self._view.backends.of(job)
            backend.use_state(state_path(self._tree.path))
            reads, why_on_files = backend.reads(job), backend.why_on_files(job)[0]
        except OdsbuildError:
            reads, why_on_files = None, "its tool has gone since"
        if reads is None or not by_records or found.cause == "text":
            found.records = comparison.changes()
            if not by_records:
                found.notes.append(f"any record counts, as {why_not_by_records(new, reads, why_on_files)}")
            if reads is not None:
                routed = {_spot(change): change for change in comparison.changes_in_key(reads)}
                found.records = [routed.get(_spot(change), change) for change in found.records]
            return
        found.records = comparison.changes_in_key(reads)
        in_key = set(map(_spot, found.records))
        found.unrelated = [change for change in comparison.changes() if _spot(change) not in in_key]

    def _scan(self, tree_output: TreeOutput, inputs: Inputs) -> UnitKeys | None:
        """The keys of an earlier build, or None if a file's text has been pruned from the cache."""
        job = Job.from_document(inputs["job"])
        name = (inputs["snapshot"], *job.unit_id)
        if name not in self._scans:
            snapshot = tree_output.journal.snapshots[inputs["snapshot"]]
            keys = self._view.keys_on(self._view.past_disk(snapshot), job)
            self._scans[name] = keys if keys.unit.snapshot["files"] == snapshot["files"] else None
        return self._scans[name]

    def _compare(self, old: UnitKeys, new: UnitKeys) -> Comparison:
        if (old, new) not in self._comparisons:
            self._comparisons[old, new] = Comparison(old, new)
        return self._comparisons[old, new]

    def _edited_since(self, snapshot: Snapshot) -> list[str]:
        expected = {**snapshot["files"], **dict.fromkeys(snapshot["absent"], "")}
        return [os.path.normpath(path) for path, then in expected.items() if self._view.disk.digest(path) != then]


def _spot(change: RecordChange) -> tuple[str, str, int]:
    return change.name, change.file, change.line


def _file_changes(before: Snapshot, after: Snapshot) -> list[FileChange]:
    old, new = before["files"], after["files"]
    return [
        FileChange(os.path.normpath(path), ADDED if path not in old else REMOVED if path not in new else CHANGED)
        for path in {**new, **old}
        if old.get(path) != new.get(path)
    ]


def _setting_changes(before: Inputs, after: Inputs) -> list[SettingChange]:
    old, new = (
        {
            **inputs["header"],
            "tool path": inputs["job"]["tool"],
            "backend": inputs["job"]["backend"],
            "include directories": " ".join(inputs["job"]["include_dirs"]),
        }
        for inputs in (before, after)
    )
    return [
        SettingChange(name, old.get(name, ""), new.get(name, ""))
        for name in {**new, **old}
        if old.get(name) != new.get(name)
    ]


def _include_changes(before: UnitKeys, after: UnitKeys) -> list[SettingChange]:
    old, new = (
        {source.name: os.path.normpath(source.path) for source in keys.unit.sources if source.parent}
        for keys in (before, after)
    )
    return [SettingChange(name, old[name], path) for name, path in new.items() if old.get(name, path) != path]
