"""One output on its way to being up to date: its keys, what is known of it, and how it ended."""

from __future__ import annotations

import os
import time

from odsbuild.backends.interface import STANDARD_OUTPUT
from odsbuild.engine.journal import FAILED, RESTORED, SPARED
from odsbuild.keys.builder import KEY_VERSION
from odsbuild.support.ancestry import build_started
from odsbuild.support.files import is_settled, read_bytes, signature, write_if_changed
from odsbuild.support.hashing import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.backends.interface import Job
    from odsbuild.engine.journal import Cause, Inputs, Journal, Outcome
    from odsbuild.engine.view import View
    from odsbuild.keys.builder import UnitKeys


class Task:
    """The work on one output. `outcome` is None until it has ended, and stays so if there was nothing to do."""

    def __init__(self, job: Job, view: View, journal: Journal) -> None:
        self.job = job
        self._view = view
        self.journal = journal
        self.backend = view.backends.of(job)
        self.backend.use_state(journal.path and os.path.dirname(os.path.dirname(journal.path)))
        self.ask_backend()
        self.last = journal.outputs.get(job.output)
        self.is_intact = self._check_output()
        self.outcome: Outcome | None = None
        self.changed = False
        self.status = 0
        self.content = b""  # kept only for standard output
        self.stdout = b""
        self.stderr = b""
        self.is_whole = True

    def ask_backend(self) -> None:
        """Take in what the backend now knows of the generator."""
        self.header = self.backend.header(self.job)
        self.reads = self.backend.reads(self.job)

    @property
    def keys(self) -> UnitKeys:
        return self._view.keys(self.job)

    def is_unchanged(self) -> bool:
        if self.last is None or not self.is_intact or not self.last["key"]:
            return False
        inputs = self.last["inputs"]
        return (
            self.last["key_version"] == KEY_VERSION
            and inputs["header"] == self.header
            and inputs["job"] == self.job.as_document()
            and self._view.matches(self.journal.snapshots[inputs["snapshot"]])
        )

    def settle(self) -> bool:
        """End the task if that takes no generator, no record graph and no cache entry."""
        last = self.last
        if last is None or not self.is_intact or not last["key"]:
            return False
        if self.is_unchanged():
            if last["failure"]:
                self.journal.put(self.job.output, {**last, "failure": ""})
            self.stdout, self.stderr = last["stdout"].encode("latin-1"), last["stderr"].encode("latin-1")
            return True
        if self.keys.unit.error or last["key"] != self.keys.text(self.header, self.reads):
            return False
        self.record(SPARED, "layout", last["key"], last["record_key"], last["content"], last["seconds"])
        return True

    def holds(self, content_digest: str) -> bool:
        return self.last is not None and self.is_intact and self.last["content"] == content_digest

    def deliver(self, content: bytes) -> bool:
        """Write the output if it differs, and say whether it did."""
        if self.job.output == STANDARD_OUTPUT:
            self.content = content
            return True
        return write_if_changed(self.job.output, content)

    def record(
        self,
        outcome: Outcome,
        cause: Cause,
        key: str,
        record_key: str | None,
        content_digest: str,
        seconds: float,
        *,
        changed: bool = False,
    ) -> None:
        self.outcome, self.changed = outcome, changed
        cache = self._view.cache
        cache.count(f"generate.{outcome}.{cause}")
        cache.count("generate.seconds_saved" if outcome in (RESTORED, SPARED) else "generate.seconds_spent", seconds)
        snapshot = self.keys.unit.snapshot_digest
        self.journal.snapshots[snapshot] = self.keys.unit.snapshot
        inputs: Inputs = {"job": self.job.as_document(), "header": self.header, "snapshot": snapshot}
        before = self.last["inputs"] if self.last else None
        self.journal.put(
            self.job.output,
            {
                "inputs": inputs,
                "before": None if before == inputs else before,
                "outcome": outcome,
                "cause": cause,
                "time": time.time(),
                "build": build_started(),
                "seconds": seconds,
                "key": key,
                "record_key": record_key,
                "key_version": KEY_VERSION,
                "content": content_digest,
                "signature": self.last["signature"] if self.last and self.holds(content_digest) else "",
                "changed": changed,
                "stdout": self.stdout.decode("latin-1"),
                "stderr": self.stderr.decode("latin-1"),
                "failure": "",
            },
        )

    def fail(self, status: int, stdout: bytes, stderr: bytes) -> None:
        """End the task as failed. The old output and what is known of it stay."""
        self.outcome, self.status, self.stdout, self.stderr = FAILED, status, stdout, stderr
        self._view.cache.count("generate.failed")
        self.journal.note_failure(self.job.output, self.failure)

    @property
    def failure(self) -> str:
        """What there is to say of it, if it failed."""
        return (self.stderr.decode("utf-8", "replace") or f"exit status {self.status}") if self.status else ""

    def cause(self, record_key: str | None) -> Cause:
        """Why the last output would not do."""
        if self.last is None:
            return "new"
        before = self.last["inputs"]["header"]
        differing = {name for name in {*before, *self.header} if before.get(name) != self.header.get(name)}
        if differing:
            return "flags" if differing & {"flags", "generator", "input name"} else "tool"
        if not self.is_intact:
            return "output"
        if self.last["key_version"] != KEY_VERSION:
            return "tool"
        return "records" if record_key and self.last["record_key"] not in (None, record_key) else "text"

    def _check_output(self) -> bool:
        last = self.last
        if last is None:
            return False
        now = signature(self.job.output)
        if now and now == last["signature"]:
            return True
        trustworthy = is_settled(now)
        content = read_bytes(self.job.output)
        if content is None or digest(content) != last["content"]:
            return False
        if trustworthy:
            last["signature"] = now
            self.journal.is_dirty = True
        return True

    def describe(self) -> str:
        return f"{self.job.generator or 'tblgen'} for {os.path.relpath(self.job.output, self.job.cwd)}"
