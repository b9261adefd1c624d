"""What the compiler launcher did in a build tree, and why: the data behind `explain`, `affected` and `cache stats`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypedDict

from odsbuild.cxx.reasons import WHOLE_HEADER, describe
from odsbuild.cxx.store.state import StateDirectory
from odsbuild.evaluator.records import Record

if TYPE_CHECKING:
    from odsbuild.cxx.store.state import ObjectOutcome, ObjectState

_SENTENCES = {
    "first_compile": "it had not been compiled in this tree",
    "command_changed": "the command line changed",
    "compiler_changed": "the compiler changed",
    "environment_changed": "an environment variable that the compiler reads changed",
    "directory_changed": "the working directory changed",
    "file_changed": "{subject} changed",
    "file_appeared": "{subject} appeared where the preprocessor looks",
    "declaration_changed": "{subject} changed in {detail}",
    "declaration_added": "{subject} is new in {detail}, and counts for this file",
    "declaration_now_used": "{subject} in {detail} is now used too",
    "declaration_removed": "{subject} is gone from {detail}",
    "layout_changed": "the order or the namespaces of the declarations in {subject} changed",
    "unsliceable": "{subject} changed, and it counts whole: {detail}",
    "lines_moved": "{subject} moved in {detail}, and the object may hold its lines",
    "held": "{subject} changed, and {detail}",
    "unused_change_matters": "{subject} changed in what this file does not use, but {detail}",
    "not_in_cache": "the cache did not hold the earlier object",
    "last_failed": "its last compile failed",
    "was_split": "it was last compiled in pieces",
    "unused_change": "{subject} changed, but not in any declaration that this file uses",
    "split": "it is split into its rest and {subject} shards, in {detail}",
    "piece_compiled": "{subject} was compiled:",
    "not_split": "it is not split: {subject}: {detail}",
    "fallback": "it was compiled again with the command as it stands: {subject}",
    "base": "it was compiled with the precompiled base {subject}, which holds {detail} headers",
    "no_base": "it got no precompiled base: {subject} {detail}",
    "not_stored": "the object cannot be used again: {subject}",
    "passed": "the command went straight to the compiler: {subject} {detail}",
    # Only in trees that an earlier release built.
    "refused": "the front end refused a generated declaration that this file includes and does not use",
}
# Their subject is the last word of a counter's name.
_COUNTED_KINDS = ("fallback", "no_base", "not_stored", "passed")
# For each ODS class, the field that holds the name of its C++ class or enum. Ops and passes go by their def's name.
_CLASS_NAME_FIELDS = {
    "AttrOrTypeDef": "cppClassName",
    "Interface": "cppInterfaceName",
    "EnumInfo": "className",
    "EnumAttrInfo": "className",
}


class CompileReasonJson(TypedDict):
    """A CompileReason in `explain --json`."""

    kind: str
    subject: str
    detail: str
    text: str
    advice: str


class ObjectJson(TypedDict):
    """An ObjectReport in `explain --json`."""

    object: str
    source: str
    outcome: ObjectOutcome
    reasons: list[CompileReasonJson]
    time: float | None
    seconds: float
    error: str
    declarations: dict[str, list[str]]
    whole_headers: dict[str, str]


class UncoveredJson(TypedDict):
    """The objects that miss some of what the launcher does, for one reason."""

    reason: str
    sentence: str
    remedy: str
    objects: list[str]


class CompileCoverageJson(TypedDict):
    """The objects that the launcher has been asked for in one tree. Each stands in one list."""

    sliced: list[str]  # they have headers that are tracked by declaration
    nothing_to_slice: list[str]  # they read only the libraries' headers, and are still skipped when nothing changed
    whole: list[UncoveredJson]
    passed_through: list[UncoveredJson]


class SavingsJson(TypedDict):
    """What the compiler launcher has counted, in all the trees that share a cache. It is in `cache stats --json`."""

    compiles_avoided: int
    seconds_saved: float
    compiled_with_slices: int
    compiled_whole: int
    split: int  # files that were joined from pieces
    bases: dict[str, int]  # made, used, outdated and damaged
    # Each by reason.
    passed_through: dict[str, int]
    fallbacks: dict[str, int]
    not_stored: dict[str, int]
    without_base: dict[str, int]
    not_split: dict[str, int]


@dataclass(frozen=True)
class CompileReason:
    """Why a file was compiled or skipped. `subject` is a declaration or a path, and `detail` its header or a note."""

    kind: str
    subject: str
    detail: str
    advice: str = ""  # what it means and what to do, if the launcher did less than it could

    def __str__(self) -> str:
        subject = self.subject.replace("_", " ") if self.kind in _COUNTED_KINDS else self.subject
        sentence = _SENTENCES.get(self.kind, "{kind}: {subject} {detail}")  # A later release may have built the tree.
        return sentence.format(kind=self.kind, subject=subject, detail=self.detail).rstrip()


@dataclass(frozen=True)
class ObjectReport:
    """The last time that the launcher was asked for an object."""

    object: str  # relative to the build tree
    source: str  # empty if the command was passed through
    outcome: ObjectOutcome
    reasons: tuple[CompileReason, ...]
    seconds: float  # what the compile took, or for a skip what it saved
    declarations: dict[str, list[str]]  # those that it uses, by generated header
    whole_headers: dict[str, str]  # why each counts whole or, if it has `declarations` too, was not sliced
    time: float = 0.0  # if that is known
    build: float = 0.0  # when its Ninja or Make began, if that is known
    error: str = ""  # the compiler's first, if it failed

    def to_json(self) -> ObjectJson:
        return {
            "object": self.object,
            "source": self.source,
            "outcome": self.outcome,
            "reasons": [
                {
                    "kind": each.kind,
                    "subject": each.subject,
                    "detail": each.detail,
                    "text": str(each),
                    "advice": each.advice,
                }
                for each in self.reasons
            ],
            "time": self.time or None,
            "seconds": self.seconds,
            "error": self.error,
            "declarations": self.declarations,
            "whole_headers": self.whole_headers,
        }


def explain_object(build_dir: str, path: str) -> ObjectReport | None:
    """The report of the object at `path`, from the working directory or the tree. None if it was never made."""
    tree = StateDirectory(build_dir)
    state = tree.read_state(path) or tree.read_state(os.path.join(tree.root, path))
    return _report(state) if state else None


def object_reports(build_dir: str) -> list[ObjectReport]:
    return sorted(map(_report, StateDirectory(build_dir).states()), key=lambda report: report.object)


def compile_coverage(tree_path: str) -> CompileCoverageJson:
    """What the launcher last did for each object of a build tree. The largest groups come first."""
    sliced, nothing_to_slice = [], []
    whole: dict[str, list[str]] = {}
    passed: dict[str, list[str]] = {}
    for state in sorted(StateDirectory(tree_path).states(), key=lambda state: state["object"]):
        name = state["object"]
        counted = [subject for kind, subject, _ in state["reasons"] if kind in _COUNTED_KINDS and kind != "no_base"]
        if state["outcome"] == "passed":
            passed.setdefault(counted[0], []).append(name)
        elif obstacle := counted[-1] if counted else state.get("obstacle"):
            whole.setdefault(obstacle, []).append(name)
        elif state.get("whole") and state.get("declarations", {}).keys() <= state["whole"].keys():
            whole.setdefault(WHOLE_HEADER, []).append(name)
        elif state.get("declarations") or state.get("is_tracked"):
            sliced.append(name)
        else:
            nothing_to_slice.append(name)
    return {
        "sliced": sliced,
        "nothing_to_slice": nothing_to_slice,
        "whole": _by_reason(whole),
        "passed_through": _by_reason(passed),
    }


def _by_reason(groups: dict[str, list[str]]) -> list[UncoveredJson]:
    return [
        {"reason": reason, "sentence": sentence, "remedy": remedy, "objects": objects}
        for reason, objects in sorted(groups.items(), key=lambda group: (-len(group[1]), group[0]))
        for sentence, remedy in [describe(reason)]
    ]


def declaration_of(record: Record) -> str | None:
    """The C++ name of what mlir-tblgen declares for an op, type, attribute, enum, interface, dialect or pass."""
    if record.is_a("DeclareInterfaceMethods"):  # It repeats the name of an interface.
        return None
    if record.is_a("PassBase"):
        return record.name
    if record.is_a("Op"):
        name = record.name if record.name.startswith("_") else record.name.partition("_")[2] or record.name
    elif record.is_a("Dialect"):
        name = record.name.replace("_", "")
    elif field := next((field for base, field in _CLASS_NAME_FIELDS.items() if record.is_a(base)), None):
        name = record.string(field)
    else:
        return None
    owner = record.record("dialect") if record.is_a("AttrOrTypeDef") else record
    return f"{(owner.optional_string('cppNamespace') or '').replace(' ', '')}::{name}".lstrip(":")


def savings(counters: Mapping[str, float]) -> SavingsJson:
    """The launcher's share of the cache's counters."""

    def by_reason(prefix: str) -> dict[str, int]:
        return {name[len(prefix) :]: int(count) for name, count in sorted(counters.items()) if name.startswith(prefix)}

    return SavingsJson(
        compiles_avoided=int(counters.get("cxx.skipped", 0)),
        seconds_saved=round(counters.get("cxx.seconds_saved", 0), 3),
        compiled_with_slices=int(counters.get("cxx.compiled.sliced", 0)),
        compiled_whole=int(counters.get("cxx.compiled.whole", 0)),
        passed_through=by_reason("cxx.passed."),
        fallbacks=by_reason("cxx.fallback."),
        not_stored=by_reason("cxx.not_stored."),
        without_base=by_reason("cxx.no_base."),
        bases=by_reason("cxx.base."),
        split=int(counters.get("cxx.split", 0)),
        not_split=by_reason("cxx.not_split."),
    )


def split_obstacle(state: ObjectState) -> str:
    """Why the file is not split, as one of `REASONS`. Nothing if it is, or if there is nothing to say."""
    return next((subject for kind, subject, _ in state["reasons"] if kind == "split_obstacle"), "")


def _reasons(state: ObjectState) -> Iterator[CompileReason]:
    is_skipped = state["outcome"] == "skipped"
    kept = [("no_base", state["no_base"], "")] if is_skipped and state.get("no_base") else []
    for kind, subject, detail in (*state["reasons"], *kept):
        # A file with an error fails with a base and with slices too, which says nothing against those.
        if kind != "split_obstacle" and not (state["outcome"] == "failed" and subject == "compile_failed"):
            counted = split_obstacle(state) if kind == "not_split" else subject if kind in _COUNTED_KINDS else ""
            advice = " ".join(describe(counted, has_details=True)).rstrip() if counted else ""
            yield CompileReason(kind, subject, detail, advice)


def _report(state: ObjectState) -> ObjectReport:
    seconds = state.get("seconds", 0.0)
    return ObjectReport(
        object=state["object"],
        source=state.get("source", ""),
        outcome=state["outcome"],
        reasons=tuple(_reasons(state)),
        seconds=state.get("saved_seconds", seconds) if state["outcome"] == "skipped" else seconds,
        error=state.get("error", ""),
        declarations=state.get("declarations", {}),
        whole_headers=state.get("whole", {}),
        time=state["run"]["ended"] if "run" in state else 0.0,
        build=state["run"]["build"] if "run" in state else 0.0,
    )
