"""A build as its steps on the clock."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, TypedDict

from odsbuild.engine.journal import FAILED
from odsbuild.reports.model.compile_index import Compile
from odsbuild.reports.model.outputs import PlainOutput
from odsbuild.trees.tree import TreeOutput

# In Ninja's graph, a batch runs generators or finds which to run, and `pieces` compiles some of a split file.
StepKind = Literal["generator", "compile", "batch", "pieces", "other"]
Ending = Literal["finished", "failed", "interrupted", "running", "unknown"]


class StepJson(TypedDict):
    """A Step in `--json`. Its times count from the start of the build."""

    name: str
    source: str
    piece: str
    pieces: int  # how many it joins
    kind: StepKind
    outcome: str
    error: str
    start: float
    seconds: float


@dataclass(eq=False)
class Step:
    """One thing that a build did. Its `name` is what it made, relative to the tree, or else what it did."""

    name: str
    kind: StepKind
    outcome: str
    started: float
    ended: float
    build: float = 0.0  # when its Ninja or Make began, if that is known
    compile: Compile | None = None
    output: TreeOutput | PlainOutput | None = None
    ninja_outputs: tuple[str, ...] = ()  # if it is a step in Ninja's graph
    error: str = ""

    @property
    def seconds(self) -> float:
        return self.ended - self.started

    @property
    def is_file(self) -> bool:
        """Whether it made the object of a source file."""
        return self.compile is not None and not self.compile.piece

    def to_json(self, origin: float) -> StepJson:
        return {
            "name": self.name,
            "source": self.compile.source if self.compile else "",
            "piece": self.compile.piece if self.compile else "",
            "pieces": len(self.compile.pieces) if self.compile else 0,
            "kind": self.kind,
            "outcome": self.outcome,
            "error": self.error,
            "start": round(self.started - origin, 3),
            "seconds": round(self.seconds, 3),
        }


@dataclass
class Timeline:
    """The steps of one build, in the order of their start. `inner` ran within another, as generators do in a batch."""

    started: float
    ended: float
    steps: list[Step]
    inner: set[Step] = field(default_factory=set)
    logged: set[str] = field(default_factory=set)  # all that Ninja's log has of it, as Ninja spells them
    ending: Ending = "unknown"
    unfinished: list[str] = field(default_factory=list)  # steps that failed or never started: nothing tells which
    outdated: list[str] = field(default_factory=list)  # the edited files and the outputs that call for another build

    @property
    def has_failure(self) -> bool:
        return any(step.outcome == FAILED for step in self.steps)
