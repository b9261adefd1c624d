"""Brings outputs up to date by the cheapest sound way. `odsbuild build` and the launcher both come here.

In order: the tree's own record of the output, the cache by text, the cache by records, the generator. A match by
records is believed only once the real front end has accepted the text, since an error anywhere fails a clean run.
"""

from __future__ import annotations

import os
import time
from _thread import allocate_lock

from odsbuild.engine.entries import CHECK_ENTRY, OUTPUT_ENTRY, widest_key
from odsbuild.engine.journal import FAILED, LEFT, RAN, RESTORED, SPARED
from odsbuild.engine.task import Task
from odsbuild.engine.view import View
from odsbuild.support.errors import OdsbuildError
from odsbuild.support.files import touch
from odsbuild.support.hashing import digest
from odsbuild.support.parallel import STEP_LIMIT, JobLimit, Pool
from odsbuild.support.process import STOP_SIGNALS
from odsbuild.syntax.source import LimitError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from odsbuild.backends.interface import Generated, Job
    from odsbuild.cache.store import Cache
    from odsbuild.engine.entries import CheckEntry, OutputEntry, Reusable
    from odsbuild.engine.journal import Cause, Journal, Outcome

    # Tasks that share one run of the front end, each with the entry that its records match.
    _Matches = list[tuple[Task, Reusable]]

_ATTEMPTS = 10


def update(jobs: list[Job], journal: Journal, cache: Cache, view: View | None = None) -> list[Task]:
    return update_all([(job, journal) for job in jobs], cache, view)


def update_all(
    work: list[tuple[Job, Journal]],
    cache: Cache,
    view: View | None = None,
    *,
    only: Callable[[Task], bool] | None = None,
    limit: JobLimit = STEP_LIMIT,
    stops_at_failure: bool = False,
) -> list[Task]:
    """Bring jobs up to date, and return their tasks. If a source or the tool changes meanwhile, go round again.

    A task that has work to do, but that `only` turns down, ends as LEFT. With `stops_at_failure`, so does each
    whose generator has not started when one fails.
    """
    earlier: dict[str, Task] = {}
    for _ in range(_ATTEMPTS):
        view = view or View(cache)
        this_round = _Round(view, only, stops_at_failure=stops_at_failure)
        try:
            tasks = this_round.run(work, Pool(limit))
        finally:
            view.index.save()
            for journal in dict.fromkeys(journal for _, journal in work):
                journal.save()
        for task in tasks:
            if (before := earlier.get(task.job.output)) is not None:
                task.outcome = task.outcome or before.outcome
                task.changed = task.changed or before.changed
        if not this_round.is_outdated:
            return tasks
        earlier = {task.job.output: task for task in tasks if task.outcome not in (FAILED, LEFT)}
        view = None
    raise OdsbuildError(f"the inputs changed during each of {_ATTEMPTS} attempts", hint="build again once they rest")


class _Round:
    """One attempt at all the work, on one view of the disk."""

    def __init__(self, view: View, only: Callable[[Task], bool] | None, *, stops_at_failure: bool) -> None:
        self._only = only
        self._stops_at_failure = stops_at_failure
        self._is_stopped = False
        self._view = view
        self._cache = view.cache
        self.is_outdated = False
        # What the front end printed for a text that it accepted, or None where it failed.
        self._verdicts: dict[str, bytes | None] = {}
        self._stored_snapshots: set[str] = set()
        self._record_keys: dict[Task, str | None] = {}
        # Held while a thread reads sources again. Others stand back, or each system call would switch threads twice.
        self._rereading = allocate_lock()

    def run(self, work: list[tuple[Job, Journal]], pool: Pool) -> list[Task]:
        """End every task. The tool runs for one input while the keys of the next are worked out."""
        tasks: list[Task] = []
        later: list[_Matches] = []
        start = 0
        try:
            for end, (job, journal) in enumerate(work, 1):
                self._stand_back()
                tasks.append(Task(job, self._view, journal))
                if end == len(work) or work[end][0].unit_id != job.unit_id:
                    unsettled = [task for task in tasks[start:] if not task.settle()]
                    later += self._begin(unsettled, pool)
                    self._view.release(job, keeps_unit=bool(unsettled))
                    start = end
                    if end < len(work):
                        pool.start()
            pool.wait()
            for matches in later:
                pool.add(self._confirm, matches, matches[0][0].keys.unit.size)
            pool.wait()
        finally:
            pool.close()
        for backend in {task.backend for task in tasks}:
            backend.update_state()
        return tasks

    def _begin(self, tasks: list[Task], pool: Pool) -> list[_Matches]:
        """Queue one input's work. Returns the matches that wait for a generator, which may check the input too."""
        has_stale = False
        matched: dict[str, _Matches] = {}
        for task in tasks:
            self._stand_back()
            if self._is_stopped or (self._only is not None and not self._only(task)):
                task.outcome = LEFT
            elif not task.keys.unit.error and self._restore_by_text(task):
                continue
            elif not task.keys.unit.error and (entry := self._match_by_records(task)) is not None:
                matched.setdefault(self._check_keys(task)[1], []).append((task, entry))
            else:
                has_stale = True
                pool.add(self._generate, task, task.keys.unit.size)
        if has_stale:
            return list(matched.values())
        for matches in matched.values():
            pool.add(self._confirm, matches, matches[0][0].keys.unit.size)
        return []

    def _restore_by_text(self, task: Task) -> bool:
        for key in (task.keys.text(task.header, task.reads), task.keys.exact(task.header)):
            entry: OutputEntry | None = self._cache.get(OUTPUT_ENTRY, key)
            if entry is not None:
                task.stdout, task.stderr = entry["stdout"].encode("latin-1"), entry["stderr"].encode("latin-1")
                if self._restore(task, entry, key):
                    return True
        return False

    def _restore(self, task: Task, entry: Reusable, key: str) -> bool:
        record_key, content_digest = entry["record_key"], entry["content"]
        changed = False
        if not task.holds(content_digest):
            content = self._cache.get_blob(content_digest)
            if content is None:
                return False
            changed = task.deliver(content)
        outcome: Outcome
        cause: Cause
        if task.last and task.holds(content_digest) and record_key and record_key == task.last["record_key"]:
            outcome, cause = SPARED, "unrelated"
        else:
            outcome, cause = RESTORED, task.cause(record_key)
        task.record(outcome, cause, key, record_key, content_digest, entry["seconds"], changed=changed)
        return True

    def _match_by_records(self, task: Task) -> Reusable | None:
        key = self._record_keys[task] = task.keys.records(task.header, task.reads)
        if key is None:
            return None
        if task.last and task.is_intact and task.last["record_key"] == key:
            return {"record_key": key, "content": task.last["content"], "seconds": task.last["seconds"]}
        entry: OutputEntry | None = self._cache.get(OUTPUT_ENTRY, key)
        return entry

    def _confirm(self, matches: _Matches) -> None:
        warnings = None if self._is_stopped else self._front_end_warnings(matches[0][0])
        if self.is_outdated:
            return
        for task, entry in matches:
            key = task.keys.exact(task.header) if warnings else task.keys.text(task.header, task.reads)
            task.stdout, task.stderr = b"", warnings or b""
            if warnings is None or not self._restore(task, entry, key):
                self._generate(task)
            elif task.outcome == RESTORED:
                # One edit spares hundreds of outputs, and another tree finds those by their records as this one did.
                self._store(task, key, entry["record_key"], entry["content"], entry["seconds"])

    def _check_keys(self, task: Task) -> tuple[str, str]:
        """The keys of the front end's verdict: by tokens if it was silent, and exact, since warnings quote lines."""
        header = task.backend.front_end_header(task.job)
        return task.keys.tokens(header), task.keys.exact(header)

    def _front_end_warnings(self, task: Task) -> bytes | None:
        for key in self._check_keys(task):
            if key in self._verdicts:
                return self._verdicts[key]
            entry: CheckEntry | None = self._cache.get(CHECK_ENTRY, key)
            if entry is not None:
                return entry["stderr"].encode("latin-1")
        checked = task.backend.check(task.job)
        self._cache.count("generate.checks")
        warnings = None if checked.status else checked.stderr
        if self._is_current(task):
            self._store_verdict(task, warnings)
        return warnings

    def _store_verdict(self, task: Task, warnings: bytes | None) -> None:
        key = self._check_keys(task)[warnings != b""]
        if key not in self._verdicts:
            self._verdicts[key] = warnings
            if warnings is not None:
                entry: CheckEntry = {"stderr": warnings.decode("latin-1")}
                self._cache.put(CHECK_ENTRY, key, entry)

    def _generate(self, task: Task) -> None:
        if self._is_stopped:
            task.outcome = LEFT
            return
        error = task.keys.unit.error
        if isinstance(error, LimitError):
            task.fail(error.exit_status, b"", _printed(error))
            return
        if task.reads is None:
            # Its header holds the files that its flags name, and those may have changed while it waited.
            task.ask_backend()
        started = time.monotonic()
        was_not_whole = task.last and not task.last["key"] and task.last["inputs"]["header"] == task.header
        is_direct = (was_not_whole and task.reads is None) or task.backend.why_never_reused(task.job)
        made = None if is_direct else task.backend.generate(task.job)
        before = _time_of(task.job.output)
        if made is None or not made.is_whole:
            made = _generate_in_place(task)
        seconds = time.monotonic() - started
        if not self._is_current(task):
            return
        if made.status or made.content is None:
            if not (made.status or error):
                said = os.fsdecode(made.stderr).rstrip()
                error = OdsbuildError("the tool succeeded, but wrote no output", where=task.job.tool, details=said)
            task.fail(made.status or 1, made.stdout, _printed(error) if error else made.stderr)
            self._is_stopped |= self._stops_at_failure or -made.status in STOP_SIGNALS
            return
        task.stdout, task.stderr, task.is_whole = made.stdout, made.stderr, made.is_whole
        changed = task.deliver(made.content) or _time_of(task.job.output) != before  # The tool may have written it.
        cause = task.cause(self._record_keys.get(task))
        content_digest = self._cache.put_blob(made.content)
        key, record_key = self._keys_for(task, made, content_digest) if made.is_whole and not error else ("", None)
        for each in filter(None, (key, record_key)):
            self._store(task, each, record_key, content_digest, seconds)
        task.record(RAN, cause, key, record_key, content_digest, seconds, changed=changed)

    def _keys_for(self, task: Task, made: Generated, content_digest: str) -> tuple[str, str | None]:
        """The text or exact key of a run's result, and its record key if it may have one."""
        if task.reads is not None:
            # No key leans on what a generator is thought to read before that has been tested.
            if not task.backend.test_reads(task.job, task.keys):
                return task.keys.exact(task.header), None
            task.ask_backend()
        record_key = task.keys.records(task.header, task.reads)
        if record_key and self._contradicts(task, record_key, content_digest):
            task.backend.contradict(task.job)
            task.ask_backend()
            if task.reads is None:
                # Other tasks of this round may have been spared on the same tool's word.
                record_key, self.is_outdated = None, True
        if task.reads is not None and not made.stderr:
            self._store_verdict(task, b"")
        widest = widest_key(task.keys, task.reads, made, lambda: self._front_end_warnings(task) if record_key else None)
        is_exact = widest == "exact" or made.stderr
        key = task.keys.exact(task.header) if is_exact else task.keys.text(task.header, task.reads)
        return key, record_key if widest == "records" else None

    def _contradicts(self, task: Task, record_key: str, content_digest: str) -> bool:
        """Whether the tree or the cache has another content under the record key of a real run."""
        stored: OutputEntry | None = self._cache.get(OUTPUT_ENTRY, record_key)
        earlier = [each for each in (task.last, stored) if each is not None and each["record_key"] == record_key]
        return any(each["content"] != content_digest for each in earlier)

    def _store(self, task: Task, key: str, record_key: str | None, content: str, seconds: float) -> None:
        # Under a record key, the warnings come from the check of the text at hand.
        stdout, stderr = (b"", b"") if key == record_key else (task.stdout, task.stderr)
        unit = task.keys.unit
        if unit.snapshot_digest not in self._stored_snapshots:
            self._stored_snapshots.add(self._cache.put_blob(unit.snapshot_text))
        entry: OutputEntry = {
            "content": content,
            "record_key": record_key,
            "stdout": stdout.decode("latin-1"),
            "stderr": stderr.decode("latin-1"),
            "seconds": seconds,
            "header": task.header,
            "job": task.job.as_document(),
            "snapshot": unit.snapshot_digest,
        }
        self._cache.put(OUTPUT_ENTRY, key, entry)

    def _stand_back(self) -> None:
        with self._rereading:
            pass

    def _is_current(self, task: Task) -> bool:
        """Whether the sources and the tool are still as they were hashed. If not, nothing of the run is kept."""
        snapshot = task.keys.unit.snapshot
        paths = [*snapshot["files"], *snapshot["absent"]]
        with self._rereading:
            is_current = self._view.disk.is_current(paths, by_content=True) and self._view.backends.are_current()
        if not is_current:
            self.is_outdated = True
        return is_current


def _generate_in_place(task: Task) -> Generated:
    """A tool that runs in every build may write the same bytes again. That must not set off the steps after it."""
    output = task.job.output
    before = os.stat(output) if task.is_intact and task.backend.has_unknown_dependencies(task.job) else None
    made = task.backend.generate_in_place(task.job)
    if before and made.content is not None and task.holds(digest(made.content)):
        touch(output, before.st_mtime_ns)
    return made


def _time_of(path: str) -> int:
    return os.stat(path).st_mtime_ns if os.path.exists(path) else 0


def _printed(error: OdsbuildError) -> bytes:
    return os.fsencode(f"{error}\n")
