"""What `affected` says, as data."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, TypedDict

from odsbuild.reports.impact.headers import DeclarationJson, IncludeJson
from odsbuild.reports.model.changes import RecordChange, RecordChangeJson
from odsbuild.reports.model.lookup import Place, PlaceJson

SubjectKind = Literal["file", "record", "declaration", "commit"]


class ReachedJson(TypedDict):
    """A Reached in `affected --json`."""

    output: str
    seconds: float | None
    chain: list[str]
    reason: str


@dataclass(frozen=True)
class Reached:
    """An output that an edit reaches: by a `chain` of records from one that it reads, or else for a `reason`."""

    output: str
    seconds: float | None  # that its generator last took
    chain: tuple[str, ...] = ()
    reason: str = ""

    def to_json(self) -> ReachedJson:
        return {"output": self.output, "seconds": self.seconds, "chain": list(self.chain), "reason": self.reason}


class AffectedJson(TypedDict):
    """An Affected in `affected --json`."""

    subject: str
    kind: SubjectKind
    files: list[str]
    definitions: list[PlaceJson]
    records: list[RecordChangeJson]
    outputs: list[ReachedJson]
    bystanders: list[str]
    objects: list[str]
    cxx_files: dict[str, str]
    cpu_seconds: float
    pieces: dict[str, list[str]]
    unlikely_objects: list[str]
    unlikely_files: dict[str, str]
    declarations: list[DeclarationJson]
    includes: list[IncludeJson]
    reasons: dict[str, str]
    skipped_objects: list[str]
    new_sources: list[str]
    build_files: list[str]
    build_cpu_seconds: float
    total_outputs: int
    unknown_outputs: list[str]
    errors: list[str]


@dataclass
class Affected:
    """All that an edit to a file, an edit to a record or a declaration, or the edits since a commit can reach."""

    subject: str
    kind: SubjectKind
    files: list[str] = field(default_factory=list)
    definitions: list[Place] = field(default_factory=list)
    records: list[RecordChange] = field(default_factory=list)
    outputs: list[Reached] = field(default_factory=list)
    # These read the record's file and do not use the record. They are spared, unless the edit gives them a new one.
    spared: list[str] = field(default_factory=list)
    objects: list[str] = field(default_factory=list)
    cxx_files: dict[str, str] = field(default_factory=dict)  # the source of each of those objects
    cpu_seconds: float = 0.0  # that their compiles last took
    pieces: dict[str, list[str]] = field(default_factory=dict)  # for each that is split, those that are compiled
    # By object, the sources that it takes an unusual edit to reach, such as a new namespace or a new #include line.
    unlikely_files: dict[str, str] = field(default_factory=dict)
    # Of a hand-written header.
    declarations: list[DeclarationJson] = field(default_factory=list)
    includes: list[IncludeJson] = field(default_factory=list)
    # Since a commit. These are as in a Forecast.
    reasons: dict[str, str] = field(default_factory=dict)
    skipped_objects: list[str] = field(default_factory=list)
    new_sources: list[str] = field(default_factory=list)
    build_files: list[str] = field(default_factory=list)
    build_cpu_seconds: float = 0.0  # of the whole build: generators, compiles, skips and links
    total_outputs: int = 0
    # In a CMake tree, those that were never built. Nothing is known of them, so any edit may reach them.
    unknown_outputs: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def to_json(self) -> AffectedJson:
        return {
            "subject": self.subject,
            "kind": self.kind,
            "files": self.files,
            "definitions": [each.to_json() for each in self.definitions],
            "records": [each.to_json() for each in self.records],
            "outputs": [each.to_json() for each in self.outputs],
            "bystanders": self.spared,
            "objects": self.objects,
            "cxx_files": self.cxx_files,
            "cpu_seconds": self.cpu_seconds,
            "pieces": self.pieces,
            "unlikely_objects": list(self.unlikely_files),
            "unlikely_files": self.unlikely_files,
            "declarations": self.declarations,
            "includes": self.includes,
            "reasons": self.reasons,
            "skipped_objects": self.skipped_objects,
            "new_sources": self.new_sources,
            "build_files": self.build_files,
            "build_cpu_seconds": self.build_cpu_seconds,
            "total_outputs": self.total_outputs,
            "unknown_outputs": self.unknown_outputs,
            "errors": self.errors,
        }
