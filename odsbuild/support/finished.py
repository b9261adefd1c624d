"""What a program left when it ended. It is apart from `process`, for the code that may read one and not start one."""

from __future__ import annotations


class Finished:
    """A program that has ended. `status` is its exit status, or minus the number of the signal that ended it."""

    __slots__ = ("status", "stderr", "stdout")

    def __init__(self, status: int, stdout: bytes, stderr: bytes) -> None:
        self.status = status
        self.stdout = stdout
        self.stderr = stderr
