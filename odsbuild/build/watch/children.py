"""Runs the watcher's child processes so that none outlives it."""

from __future__ import annotations

import os
import signal
import subprocess
import time
from contextlib import suppress
from types import FrameType
from typing import IO

_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_GRACE_SECONDS = 3.0
_CHECK_SECONDS = 0.01


class Stopped(BaseException):
    """A signal asked the watcher to end."""

    def __init__(self, signal_number: int) -> None:
        self.signal_number = signal_number


class Children:
    """Inside its `with` block, the first ending signal raises `Stopped`. Later ones cannot cut the clean-up short."""

    def __init__(self) -> None:
        self._received: int | None = None
        self._is_holding = False

    def __enter__(self) -> Children:
        self._handlers = {number: signal.getsignal(number) for number in _ENDING_SIGNALS}
        for number, handler in self._handlers.items():
            if number != signal.SIGHUP or handler != signal.SIG_IGN:  # as under nohup
                signal.signal(number, self._on_signal)
        return self

    def __exit__(self, *exception: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def run(
        self,
        command: list[str],
        *,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        output: IO[bytes] | int | None = None,
    ) -> int:
        """Returns the exit status. Whatever the command leaves in the background is ended with it."""
        # A signal that is raised while the child starts or ends would leave it with no owner.
        self._is_holding = True
        try:
            child = subprocess.Popen(
                command,
                cwd=cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            try:
                self._release()
                return child.wait()
            finally:
                self._is_holding = True
                _end_group(child)
        finally:
            self._release()

    def _on_signal(self, number: int, _frame: FrameType | None) -> None:
        if self._received is None:
            self._received = number
            if not self._is_holding:
                raise Stopped(number)

    def _release(self) -> None:
        self._is_holding = False
        if self._received is not None:
            raise Stopped(self._received)


def _end_group(leader: subprocess.Popen[bytes]) -> None:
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
