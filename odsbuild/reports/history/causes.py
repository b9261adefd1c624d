"""Traces the steps of a build back to the records, files and settings that set them off."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypedDict

from odsbuild.cxx.store.state import SPLIT_DIRECTORY
from odsbuild.cxx.text.words import is_generated
from odsbuild.reports.history.explain import NOT_BUILT, Explainer, Explanation, explain_plain
from odsbuild.reports.model.compile_index import Compile, CompileIndex, is_section
from odsbuild.reports.model.compiles import CompileReason
from odsbuild.reports.model.lookup import Place, Sources, place_of
from odsbuild.reports.model.outputs import PlainOutput
from odsbuild.reports.model.reach import TreeReach
from odsbuild.support.files import read_bytes
from odsbuild.trees.tree import TreeOutput

_OF_A_DECLARATION = ("declaration_changed", "declaration_added", "declaration_removed")
_OF_A_FILE = ("file_changed", "file_appeared", "layout_changed", "unsliceable", "held", "unused_change_matters")
_OF_THE_COMMAND = {
    "first_compile": "new in this tree",
    "command_changed": "the command line changed",
    "compiler_changed": "the compiler changed",
    "environment_changed": "the environment changed",
    "directory_changed": "the working directory changed",
    "not_in_cache": "not in the cache",
    "was_split": "no longer split",
    "last_failed": "the last compile failed",
}


class CauseJson(TypedDict):
    """A StepCause in `--json`."""

    kind: Literal["record", "declaration", "file", "other"]
    name: str
    file: str
    line: int


@dataclass(frozen=True, order=True)
class StepCause:
    """A record, a generated declaration whose record is not known, a file, or else a phrase."""

    kind: Literal["record", "declaration", "file", "other"]
    name: str
    file: str = ""
    line: int = 0

    def to_json(self) -> CauseJson:
        return {"kind": self.kind, "name": self.name, "file": self.file, "line": self.line}


class CauseFinder:
    """Finds causes in one tree. `sources` is None if the tree has no generated file of ours."""

    def __init__(self, sources: Sources | None, index: CompileIndex) -> None:
        self._sources = sources
        self._index = index
        self._outputs = {
            os.path.realpath(path): each for each in (sources.outputs if sources else ()) for path in each.paths
        }
        self._plain = {each.path: each for each in sources.plain_outputs} if sources else {}
        self._explanations: dict[str, Explanation] = {}
        self._of_reasons: dict[tuple[str, ...], list[StepCause]] = {}

    def of_output(self, output: TreeOutput | PlainOutput) -> list[StepCause]:
        story = self._explain(output) if isinstance(output, TreeOutput) else explain_plain(output)
        if story.settings:
            return [StepCause("other", story.reason)]
        files = [_file_cause(change.file) for change in story.files]
        is_new = story.cause == "new" or story.outcome == NOT_BUILT
        other = StepCause("other", _OF_THE_COMMAND["first_compile"] if is_new else story.reason)
        return list(map(_record_cause, story.records)) or files or [other]

    def of_compile(self, compile: Compile) -> list[StepCause]:
        found: list[StepCause] = []
        reasons = compile.state["reasons"]
        is_refused = any(kind == "refused" for kind, _, _ in reasons)
        for kind, subject, detail in reasons:
            kind = "file_changed" if is_refused and kind == "unused_change" else kind
            if kind == "lines_moved":  # What moved them is another record.
                kind, subject, detail = "file_changed", detail, ""
            key = (compile.directory, kind, subject, detail)
            if key not in self._of_reasons:
                self._of_reasons[key] = self._of_reason(*key)
            found += self._of_reasons[key]
        if not found or any(kind in _OF_A_FILE and SPLIT_DIRECTORY in subject for kind, subject, _ in reasons):
            found += self._of_op_files(compile, is_explained=bool(found))
        return found or [StepCause("other", _OF_THE_COMMAND["not_in_cache"])]

    def _of_op_files(self, compile: Compile, is_explained: bool) -> list[StepCause]:
        """A piece's own text changed. That comes of the source file, or of the definitions that it includes."""
        began = compile.state["run"]["build"]
        found = []
        for path in compile.op_files:
            output = self._outputs.get(os.path.realpath(path))
            is_fresh = output and output.state and output.state["changed"] and 0 < began <= output.state["time"]
            if is_fresh or not is_explained:
                found += self.of_output(output) if output else [_file_cause(path)]
        return found

    def _of_reason(self, directory: str, kind: str, subject: str, detail: str) -> list[StepCause]:
        if kind in _OF_THE_COMMAND:
            return [StepCause("other", _OF_THE_COMMAND[kind])]
        if kind == "passed":
            return [StepCause("other", str(CompileReason(kind, subject, "")))]
        if kind not in (*_OF_A_FILE, *_OF_A_DECLARATION) or SPLIT_DIRECTORY in subject:
            return []
        path = os.path.normpath(os.path.join(directory, subject if kind in _OF_A_FILE else detail))
        output = self._outputs.get(os.path.realpath(path))
        if plain := self._plain.get(os.path.realpath(path)):
            return self.of_output(plain)
        # A declaration of a hand-written header, or of the source in a shard, has no record.
        if kind in _OF_A_FILE or is_section(subject) or not (output or is_generated(read_bytes(path) or b"")):
            return self.of_output(output) if output else [_file_cause(path)]
        return self._of_declaration(subject, output) if output else [StepCause("declaration", subject, path)]

    def _of_declaration(self, declaration: str, header: TreeOutput) -> list[StepCause]:
        """Those of the header's changed records that the declaration is made from."""
        changes = self._explain(header).records
        name = declaration.rpartition("::")[2]
        # An op or a pass is told by its name, which spares evaluating the input.
        if len(changes) == 1 and name in (changes[0].name, changes[0].name.partition("_")[2]):
            return [_record_cause(changes[0])]
        assert self._sources
        keys = self._sources.view.keys(header.job)
        unit = self._reach.unit(keys)
        makers = [
            change
            for change in changes
            if declaration in unit.declarations(self._sources.positions(keys.graph, [change]), or_definitions=True)
        ]
        if makers:
            return list(map(_record_cause, makers))
        # The journal tells only of the header's last change, and there may have been others since the last compile.
        own = [
            _record_cause(place_of(keys.graph, position))
            for position in range(len(keys.graph.statements))
            if any(record.declaration == declaration for record in unit.made(position))
        ]
        return own if own and not self._explain(header).settings else self.of_output(header)

    @cached_property
    def _reach(self) -> TreeReach:
        assert self._sources
        return TreeReach(self._sources, self._index)

    @cached_property
    def _explainer(self) -> Explainer:
        assert self._sources
        return Explainer(self._sources.tree, self._sources.view)

    def _explain(self, output: TreeOutput) -> Explanation:
        if output.job.output not in self._explanations:
            self._explanations[output.job.output] = self._explainer.explain(output)
        return self._explanations[output.job.output]


def _record_cause(place: Place) -> StepCause:
    return StepCause("record", place.name, place.file, place.line)


def _file_cause(path: str) -> StepCause:
    return StepCause("file", os.path.basename(path), path)
