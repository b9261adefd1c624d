"""Runs the watcher's child processes so that none outlives it."""

from __future__ import annotations

import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import IO

_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_GRACE_SECONDS = 3.0
_CHECK_SECONDS = 0.01

Child = subprocess.Popen[bytes]


class Stopped(BaseException):
    """A signal asked the watcher to end."""

    def __init__(self, signal_number: int) -> None:
        self.signal_number = signal_number


class Children:
    """Inside its `with` block, the first ending signal raises `Stopped`. Later ones cannot cut the clean-up short."""

    def __init__(self) -> None:
        self._received: int | None = None
        self._is_holding = False
        self._running: list[Child] = []

    def __enter__(self) -> Children:
        self._handlers = {number: signal.getsignal(number) for number in _ENDING_SIGNALS}
        for number, handler in self._handlers.items():
            if number != signal.SIGHUP or handler != signal.SIG_IGN:  # as under nohup
                signal.signal(number, self._on_signal)
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_holding = True
        while self._running:
            _end_group(self._running.pop())
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def start(
        self,
        command: list[str],
        *,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        output: IO[bytes] | int | None = None,
    ) -> Child:
        with self._signals_held():
            child = subprocess.Popen(
                command,
                cwd=cwd,
                env=env,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,
                close_fds=False,  # Two of them may be a jobserver's.
            )
            self._running.append(child)
        return child

    def finish(self, child: Child, request: bytes = b"") -> int:
        """Give it its input, and return its exit status. Whatever it leaves in the background is ended with it."""
        child.communicate(request)
        self.end(child)
        return child.returncode

    def end(self, child: Child) -> None:
        with self._signals_held():
            self._running.remove(child)
            _end_group(child)

    @contextmanager
    def _signals_held(self) -> Iterator[None]:
        """Hold signals back, so that `Stopped` does not interrupt the start or the end of a child."""
        self._is_holding = True
        try:
            yield
        finally:
            self._is_holding = False
            if self._received is not None:
                raise Stopped(self._received)

    def _on_signal(self, number: int, _frame: FrameType | None) -> None:
        if self._received is None:
            self._received = number
            if not self._is_holding:
                raise Stopped(number)


def _end_group(leader: Child) -> None:
    """Gently first: Ninja passes SIGTERM on to its commands, which have groups of their own."""
    deadline = time.monotonic() + _GRACE_SECONDS
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader.pid, signal.SIGTERM)
        while time.monotonic() < deadline:
            time.sleep(_CHECK_SECONDS)
            leader.poll()
            os.killpg(leader.pid, 0)
        os.killpg(leader.pid, signal.SIGKILL)
    leader.wait()
    if leader.stdin is not None:
        with suppress(BrokenPipeError):
            leader.stdin.close()
