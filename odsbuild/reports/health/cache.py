"""What the cache holds, and what it has saved."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypedDict

from odsbuild.backends.interface import Job
from odsbuild.cache.attachments import are_intact, remove_with_attachments
from odsbuild.cache.format import BLOB
from odsbuild.cache.store import Cache
from odsbuild.cache.upkeep import StoredFile, all_files, is_intact, prune, stored_files
from odsbuild.cxx.store.bases import BASE_KIND, StoredBase
from odsbuild.engine.entries import OUTPUT_ENTRY
from odsbuild.engine.journal import RAN, RESTORED, SPARED
from odsbuild.engine.view import View
from odsbuild.keys.reads import TABLE, Reads
from odsbuild.reports.model.compiles import SavingsJson, savings
from odsbuild.reports.model.lookup import Place, PlaceJson, place_of
from odsbuild.support.errors import OdsbuildError, UsageError
from odsbuild.support.sealed import parse_document
from odsbuild.syntax.source import readable
from odsbuild.trees.tree import TreeOutput

if TYPE_CHECKING:
    from odsbuild.engine.entries import OutputEntry

DAMAGED = "damaged"
_SHORTEST_KEY = 4
KINDS = {
    OUTPUT_ENTRY: "a generator's result",
    BLOB: "the content of an output, a source or an object",
    "check": "the front end's verdict on an input",
    "outline": "a source's directives and token hashes",
    "statements": "a source's records",
    "piece": "what a Python emitter made of one record",
    "tool": "the identity of a tblgen",
    "probe": "what one generator of a tblgen was found to read",
    "contradiction": "why a tblgen is keyed on whole files",
    "plugin": "the emitters and files of a plug-in",
    "toolchain": "the identity of a compiler",
    "header": "a generated header's sections, or a digest of its code",
    "declarations": "the declarations of one C++ file, as it was preprocessed",
    "library": "the names in one directory of LLVM's, MLIR's or the compiler's headers",
    "leads": "the names that lead to the classes which some headers only declare",
    "expansion": "what the preprocessor made of an edited header",
    "context": "the compiler's verdicts on a header by itself",
    "effects": "the object that a header compiles to by itself",
    "order": "the template instances that an edit to a header moves",
    "compile": "the latest compiles of one command",
    "directives": "the latest compile of a file with certain directives",
    "scan": "what the C++ files of one directory include",
    BASE_KIND: "precompiled headers",
    "fit": "the bases that suit a file",
    "macros": "the command-line macros that outside headers mention",
    "uses": "what the object of a shard does with private entities",
    "twin": "what verify mode compiled without optimisation, to vouch for an object",
    "census": "the headers of the latest compiles with one set of flags",
    **dict.fromkeys(
        ("witness", "words", "precedent"), "what an earlier release knew of headers, which is no longer used"
    ),
}


class KindSizeJson(TypedDict):
    """A KindSize in `cache stats --json`."""

    files: int
    bytes: int


@dataclass
class KindSize:
    """How much the cache holds of one kind."""

    files: int = 0
    bytes: int = 0

    def to_json(self) -> KindSizeJson:
        return {"files": self.files, "bytes": self.bytes}


class StatisticsJson(TypedDict):
    """A Statistics in `cache stats --json`."""

    directory: str
    mode: str
    bytes: int
    max_bytes: int
    kinds: dict[str, KindSizeJson]
    hits: dict[str, int]
    misses: dict[str, int]
    passed_through: dict[str, int]
    failures: int
    checks: int
    seconds_saved: float
    seconds_spent: float
    cxx: SavingsJson
    counters: dict[str, float]


@dataclass(frozen=True)
class Statistics:
    """The cache's counters and size."""

    directory: str
    mode: str
    bytes: int
    max_bytes: int
    kinds: dict[str, KindSize]
    hits: dict[str, int]  # restored, unrelated, layout
    misses: dict[str, int]  # by cause
    passed_through: dict[str, int]  # command lines that the launcher left to the tool, by reason
    failures: int
    checks: int
    seconds_saved: float
    seconds_spent: float
    cxx: SavingsJson
    counters: dict[str, float]

    def to_json(self) -> StatisticsJson:
        return {
            "directory": self.directory,
            "mode": self.mode,
            "bytes": self.bytes,
            "max_bytes": self.max_bytes,
            "kinds": {kind: size.to_json() for kind, size in self.kinds.items()},
            "hits": self.hits,
            "misses": self.misses,
            "passed_through": self.passed_through,
            "failures": self.failures,
            "checks": self.checks,
            "seconds_saved": self.seconds_saved,
            "seconds_spent": self.seconds_spent,
            "cxx": self.cxx,
            "counters": self.counters,
        }


class ListedJson(TypedDict):
    """A Listed in `cache list --json`."""

    key: str
    kind: str
    bytes: int
    last_used: float
    summary: str


@dataclass(frozen=True)
class Listed:
    """One line of `cache list`."""

    key: str
    kind: str
    bytes: int
    last_used: float
    summary: str

    def to_json(self) -> ListedJson:
        return {
            "key": self.key,
            "kind": self.kind,
            "bytes": self.bytes,
            "last_used": self.last_used,
            "summary": self.summary,
        }


class ShownJson(TypedDict):
    """A Shown in `cache show --json`."""

    key: str
    kind: str
    path: str
    parts: dict[str, Any]
    keyed_on: str
    files: dict[str, str]
    records: list[PlaceJson]
    content: str | None


@dataclass
class Shown:
    """An entry in full. `parts` are what an output's key covers beside its sources, or all of any other entry."""

    key: str
    kind: str
    path: str
    parts: dict[str, Any] = field(default_factory=dict)
    keyed_on: str = ""  # records or text
    files: dict[str, str] = field(default_factory=dict)
    records: list[Place] = field(default_factory=list)
    content: bytes | None = None

    def to_json(self) -> ShownJson:
        return {
            "key": self.key,
            "kind": self.kind,
            "path": self.path,
            "parts": self.parts,
            "keyed_on": self.keyed_on,
            "files": self.files,
            "records": [each.to_json() for each in self.records],
            "content": None if self.content is None else readable(self.content),
        }


class ProblemJson(TypedDict):
    """A Problem in `cache verify --json`."""

    key: str
    kind: str
    path: str
    problem: str


@dataclass(frozen=True)
class Problem:
    """A file that `cache verify` finds fault with."""

    key: str
    kind: str
    path: str
    problem: str  # "damaged", or "content missing", which pruning leaves behind and which is only a miss

    def to_json(self) -> ProblemJson:
        return {"key": self.key, "kind": self.kind, "path": self.path, "problem": self.problem}


def _for_reading(cache: Cache) -> Cache:
    """The same cache, such that looking at an entry does not count as using it."""
    return Cache(cache.directory, "read-only")


def statistics(cache: Cache) -> Statistics:
    counters = cache.ledger.counters()
    kinds: dict[str, KindSize] = {}
    # What a killed process has left takes room too.
    for file in all_files(cache.root):
        usage = kinds.setdefault(file.kind, KindSize())
        usage.files += bool(file.key)
        usage.bytes += file.size

    def under(name: str) -> dict[str, int]:
        prefix = f"generate.{name}."
        return {key.removeprefix(prefix): int(count) for key, count in counters.items() if key.startswith(prefix)}

    return Statistics(
        directory=cache.directory,
        mode=cache.mode,
        bytes=sum(usage.bytes for usage in kinds.values()),
        max_bytes=cache.max_size,
        kinds=dict(sorted(kinds.items(), key=lambda item: -item[1].bytes)),
        hits={RESTORED: sum(under(RESTORED).values()), "unrelated": 0, "layout": 0, **under(SPARED)},
        misses=under(RAN),
        passed_through=under("passed"),
        failures=int(counters.get("generate.failed", 0)),
        checks=int(counters.get("generate.checks", 0)),
        seconds_saved=round(counters.get("generate.seconds_saved", 0), 3),
        seconds_spent=round(counters.get("generate.seconds_spent", 0), 3),
        cxx=savings(counters),
        counters=dict(sorted(counters.items())),
    )


def listing(cache: Cache, kind: str | None, limit: int | None) -> list[Listed]:
    """The entries, the most recently used first."""
    reader = _for_reading(cache)
    files = [file for file in reversed(stored_files(cache.root)) if kind in (None, file.kind)]
    return [Listed(file.key, file.kind, file.size, file.last_used, _summary(reader, file)) for file in files[:limit]]


def _summary(reader: Cache, file: StoredFile) -> str:
    if file.kind == BASE_KIND and (base := StoredBase.load(reader, file.key)):
        named = base.document["includes"]
        more = f" and {len(named) - 1} more" if len(named) > 1 else ""
        return f"{named[0]}{more}, precompiled with all that they include"
    if file.kind != OUTPUT_ENTRY:
        return KINDS.get(file.kind, "")
    entry = reader.get(file.kind, file.key)
    if entry is None:
        return DAMAGED
    job = entry["job"]
    output, source = os.path.basename(job["output"]), os.path.basename(job["input"])
    return f"{output}: {job['generator'] or 'tblgen'} of {source}, by {_keyed_on(file.key, entry)}"


def _keyed_on(key: str, entry: OutputEntry) -> str:
    return "records" if entry["record_key"] == key else "text"


def is_key(word: str) -> bool:
    return len(word) >= _SHORTEST_KEY and not word.strip("0123456789abcdef")


def show_key(cache: Cache, prefix: str) -> list[Shown]:
    """The entries of the key that starts so, which can be of several kinds."""
    files = [file for file in stored_files(cache.root) if file.key.startswith(prefix)]
    keys = sorted({file.key for file in files})
    if not keys:
        raise UsageError(f"no key in the cache starts with '{prefix}'", hint="`odsbuild cache list` lists them")
    if len(keys) > 1:
        raise UsageError(f"{len(keys)} keys start with '{prefix}'", hint=f"give more of it: {', '.join(keys[:4])}")
    shown = [_show(_for_reading(cache), file.kind, file.key) for file in files]
    if None in shown:
        raise OdsbuildError(f"the entry {keys[0]} is damaged", hint="run `odsbuild cache verify --repair`")
    return list(filter(None, shown))


def show_output(cache: Cache, entry: TreeOutput) -> Shown:
    """The entry of an output, under its widest key."""
    state = entry.state
    if state is None:
        raise OdsbuildError(f"{entry.job.output} has not been built", hint="run `odsbuild build`")
    reader = _for_reading(cache)
    reads = View(reader).backends.of(entry.job).reads(entry.job)
    for key in (state["record_key"], state["key"]):
        if key and (shown := _show(reader, OUTPUT_ENTRY, key, reads)):
            return shown
    hint = "it was pruned, or built with the cache off; `odsbuild explain` tells what the tree knows of it"
    raise OdsbuildError(f"{entry.job.output} is not in the cache", hint=hint)


def _show(reader: Cache, kind: str, key: str, reads: Reads | None = None) -> Shown | None:
    shown = Shown(key, kind, reader.path(kind, key))
    if kind == BLOB:
        shown.content = reader.get_blob(key)
        return None if shown.content is None else shown
    entry = reader.get(kind, key)
    if entry is None or not are_intact(shown.path, entry):
        return None
    if kind == BASE_KIND:
        shown.parts = {name: entry[name] for name in ("includes", "weight", "attachments")}
        shown.files = entry["inputs"]
        return shown
    if kind != OUTPUT_ENTRY:
        shown.parts = entry
        return shown
    shown.parts, shown.keyed_on = entry["header"], _keyed_on(key, entry)
    shown.content = reader.get_blob(entry["content"])
    snapshot: Any = parse_document(reader.get_blob(entry["snapshot"]))
    if snapshot:
        shown.files = snapshot["files"]
        job = Job.from_document(entry["job"])
        # An entry may be anyone's, so the tool and the emitters that it names are not asked what they read.
        reads = reads or TABLE.generators.get(job.generator)
        if reads and shown.keyed_on == "records":
            view = View(reader)
            keys = view.keys_on(view.past_disk(snapshot), job)
            if keys.records(entry["header"], reads) == key:
                shown.records = [place_of(keys.graph, position) for position in keys.record_parts(reads)]
    return shown


def check(cache: Cache, *, repair: bool) -> tuple[int, list[Problem]]:
    """Reads every file. Returns their number, and the problems, which `repair` removes."""
    files = stored_files(cache.root)
    damaged = [file for file in files if not is_intact(file) and os.path.exists(file.path)]
    problems = [Problem(file.key, file.kind, file.path, DAMAGED) for file in damaged]
    blobs = {file.key for file in files if file.kind == BLOB} - {file.key for file in damaged if file.kind == BLOB}
    reader = _for_reading(cache)
    for file in files:
        if file.kind == OUTPUT_ENTRY and (entry := reader.get(file.kind, file.key)) and entry["content"] not in blobs:
            problems.append(Problem(file.key, file.kind, file.path, "content missing"))
    if repair:
        for problem in problems:
            remove_with_attachments(problem.path)
            if os.path.exists(problem.path):
                raise OdsbuildError(f"cannot remove {problem.path}", hint="check the cache directory's permissions")
        prune(cache.root)  # With no limits, this only measures the cache again.
    return len(files), problems
