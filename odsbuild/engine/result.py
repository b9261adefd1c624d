"""The result of a build, or of one step of it: what happened to each output, and what there is to tell."""

from __future__ import annotations

import os

from odsbuild.engine.journal import FAILED, RAN, RESTORED, SPARED, Journal, journal_names
from odsbuild.support import quickjson
from odsbuild.support.files import read_bytes, write_atomically
from odsbuild.support.process import write_stderr

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from odsbuild.engine.task import Task

    class BuildResultJson(TypedDict):
        """A BuildResult in `build --json`."""

        succeeded: bool
        seconds: float
        outcomes: dict[str, list[str]]
        changed: list[str]

    class ResultDocument(BuildResultJson):
        """A result on its way from a step to the watcher that started it."""

        diagnostics: list[str]


# Names a directory in which steps leave their results, in place of printing them.
RESULTS_VARIABLE = "ODSBUILD_RESULTS"


class BuildResult:
    """Outputs, relative to the tree, by their outcome. `changed` were written.

    Each is an ordered set, as an output that is never reused may be made by Ninja and again by the check that follows.

    diagnostics: what the generators printed. failures: a line for each output that could not be made.
    """

    def __init__(self, *, succeeded: bool = True) -> None:
        self.succeeded = succeeded
        self.seconds = 0.0
        self.outcomes: dict[str, dict[str, None]] = {RAN: {}, RESTORED: {}, SPARED: {}}
        self.changed: dict[str, None] = {}
        self.diagnostics: list[str] = []
        self.failures: list[str] = []

    def to_json(self) -> BuildResultJson:
        return {
            "succeeded": self.succeeded,
            "seconds": self.seconds,
            "outcomes": {outcome: list(outputs) for outcome, outputs in self.outcomes.items()},
            "changed": list(self.changed),
        }

    def add_tasks(self, tasks: list[Task], tree: str) -> None:
        # The outputs of one input mostly share their warnings and errors.
        self.diagnostics += map(os.fsdecode, filter(None, dict.fromkeys(task.stdout + task.stderr for task in tasks)))
        for task in {task.job.tool: task for task in tasks if not task.is_whole}.values():
            if reason := task.backend.why_never_reused(task.job):
                warning = f"{task.job.tool}: warning: odsbuild reuses nothing that this tool makes, as {reason}"
                self.diagnostics.append(f"{warning}\n  hint: {task.backend.why_on_files(task.job)[1]}\n")
        for task in tasks:
            if task.outcome == FAILED:
                self._add_failure(task)
            elif task.outcome in self.outcomes:
                self._add(os.path.relpath(task.job.output, tree), task.outcome, task.changed)

    def add_from_journals(self, tree: str, since: float) -> None:
        """Add what the steps did that Ninja ran."""
        known = {output for outputs in self.outcomes.values() for output in outputs}
        for name in journal_names(tree):
            for output, state in Journal(tree, name).outputs.items():
                if state["time"] >= since and (relative := os.path.relpath(output, tree)) not in known:
                    self._add(relative, state["outcome"], state["changed"])

    def add_published(self, directory: str) -> None:
        """Add the results that steps left in a directory, and remove them."""
        for name in sorted(name for name in os.listdir(directory) if not name.startswith(".")):
            document: ResultDocument = quickjson.loads(read_bytes(path := os.path.join(directory, name)) or b"")
            os.unlink(path)
            self.succeeded &= document["succeeded"]
            self.diagnostics += document["diagnostics"]
            self.changed |= dict.fromkeys(document["changed"])
            for outcome, outputs in document["outcomes"].items():
                self.outcomes[outcome] |= dict.fromkeys(outputs)

    def publish(self) -> None:
        """Print what there is to tell, or hand it to the watcher if one started this step."""
        directory = os.environ.get(RESULTS_VARIABLE)
        if not directory:
            write_stderr(os.fsencode("".join((*self.diagnostics, *self.failures))))
            return
        document: ResultDocument = {**self.to_json(), "diagnostics": self.diagnostics}
        write_atomically(os.path.join(directory, str(os.getpid())), quickjson.dumps(document))

    def _add(self, output: str, outcome: str, changed: bool) -> None:
        self.outcomes[outcome][output] = None
        if changed:
            self.changed[output] = None

    def _add_failure(self, task: Task) -> None:
        self.succeeded = False
        how = f"was killed by signal {-task.status}" if task.status < 0 else "failed"
        if task.status > 0 and not task.stderr:
            how += f" with exit status {task.status} and no message"
        kept = "; the previous output is kept" if os.path.exists(task.job.output) else ""
        # Where the tool says nothing of its end, this line is the diagnostic.
        lines = self.failures if task.status > 0 and task.stderr else self.diagnostics
        lines.append(f"{task.job.input}: {task.describe()} {how}{kept}\n")
