"""Waits until followed paths have changed and come to rest."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from odsbuild.support.files import is_settled, read_bytes, signature
from odsbuild.watch.events import Alarm

# A plain save is over at once. Anything else (several files, or one that is gone or empty) is given longer.
_QUIET_AFTER_A_SAVE = 0.025
_QUIET_AFTER_MORE = 0.25
_LONGEST_WAIT = 10.0
_POLL_SECONDS = 0.25
# The files are looked at even when no event came, since events can be lost without a word.
_RECHECK_SECONDS = 2.0
# However many files there are, looking at them takes no more than this share of a core.
_IDLE_SHARE = 0.005
# File times come from a clock that lags by up to a tick.
_CLOCK_SLACK_NS = 10_000_000


class Monitor:
    """Holds the signature of each followed path as of the start of the last build."""

    def __init__(self, *, poll: bool, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._alarm = None if poll else Alarm()
        self._seen: dict[str, str] = {}
        self._unsettled: dict[str, str] = {}
        self._outputs: list[str] = []
        self._marked_ns = 0
        self._sweep_seconds = 0.0
        self._git_lock: str | None = None

    @property
    def is_polling(self) -> bool:
        return self._alarm is None

    def close(self) -> None:
        if self._alarm is not None:
            self._alarm.close()
            self._alarm = None

    def mark(self, paths: Iterable[str] = ()) -> list[str]:
        """Note the files as they are now, since a build is about to read them. Returns those that had changed."""
        self._marked_ns, self._outputs = time.time_ns(), []
        self._seen = dict.fromkeys(paths, "") | self._seen
        before, self._seen = self._seen, self._sweep()
        # With coarse time stamps, these can change again and keep their signatures.
        self._unsettled = {path: seen for path, seen in self._seen.items() if not is_settled(seen)}
        return [path for path, seen in self._seen.items() if seen != before[path]]

    def follow(self, paths: frozenset[str], source_directory: str) -> None:
        """Follow these paths from now on. A new one that changed once the build had begun calls for another build."""
        for path in paths - self._seen.keys():
            now = self._seen[path] = signature(path)
            if int(now.partition(":")[0] or 0) > self._marked_ns - _CLOCK_SLACK_NS:
                self._unsettled[path] = now
        self._seen = {path: self._seen[path] for path in paths}
        self._git_lock = _git_lock(source_directory)
        self._arm()

    def guard(self, outputs: Iterable[str]) -> None:
        """Until the next build, it counts as a change if one of these that is there now goes."""
        self._outputs = list(filter(os.path.exists, outputs))
        self._arm()

    def accept(self, paths: Iterable[str]) -> None:
        """Take these as they are now, since it was the build that wrote them."""
        for path in paths:
            self._seen[path] = signature(path)
            self._unsettled.pop(path, None)

    def wait(self) -> list[str]:
        """The paths that changed. Empty if a build is needed only as a change may have been missed."""
        was_rung = True
        while (now := self._sweep()) == self._seen:
            if self._unsettled and all(map(is_settled, self._unsettled.values())):
                return []
            usual = _POLL_SECONDS if self._alarm is None or self._unsettled else _RECHECK_SECONDS
            interval = max(usual, self._sweep_seconds / _IDLE_SHARE)
            if self._alarm is None:
                time.sleep(interval)
            elif was_rung := self._alarm.wait(interval):
                if self._sweep() == self._seen:
                    time.sleep(_QUIET_AFTER_A_SAVE)  # Busy neighbours must not keep us spinning.
                    self._arm()
        if self._alarm is not None and not was_rung:
            self._alarm.renew_watches()
        return self._settle(now)

    def _settle(self, now: dict[str, str]) -> list[str]:
        deadline = time.monotonic() + _LONGEST_WAIT
        changed: set[str] = set()
        before = self._seen
        while time.monotonic() < deadline and (now != before or self._is_git_busy()):
            changed.update(path for path in now if now[path] != before.get(path))
            is_a_save = len(changed) == 1 and all(map(_has_content, changed))
            time.sleep(_QUIET_AFTER_A_SAVE if is_a_save else _QUIET_AFTER_MORE)
            before, now = now, self._sweep()
        return sorted(changed)

    def _sweep(self) -> dict[str, str]:
        started = time.process_time()
        signatures = {path: signature(path) for path in self._seen}
        signatures |= {path: "" for path in self._outputs if not os.path.exists(path)}
        self._sweep_seconds = time.process_time() - started
        return signatures

    def _arm(self) -> None:
        if self._alarm is not None:
            try:
                self._alarm.follow([*self._seen, *self._outputs])
            except OSError as error:
                self.close()
                self._warn(f"the system gives no more file watches ({error.strerror or error}); polling instead")

    def _is_git_busy(self) -> bool:
        """Whether git is writing files. An old lock was left by a crash, or is held while a message is written."""
        try:
            return self._git_lock is not None and time.time() - os.path.getmtime(self._git_lock) < _LONGEST_WAIT
        except OSError:
            return False


def _has_content(path: str) -> bool:
    try:
        return os.path.isfile(path) and os.path.getsize(path) > 0
    except OSError:
        return False


def _git_lock(directory: str) -> str | None:
    """The file that exists while git writes to the work tree."""
    for folder in (Path(directory), *Path(directory).parents):
        if os.path.exists(git := folder / ".git"):
            # In a linked work tree or a submodule, .git is a file that names the directory.
            named = os.fsdecode(read_bytes(str(git)) or b"").removeprefix("gitdir:").strip()
            return str(folder / (named or ".git") / "index.lock")
    return None
