"""The one way to say that a file must be compiled whole."""

from __future__ import annotations

# A file and a line in it. Line 0 stands for the whole file.
Origin = tuple[str, int]

# The last words of the counters `cxx.not_split.*`.
SMALL = "small"
STATE = "state"
INITIALISER = "initialiser"
IDENTITY = "identity"
NOT_UNDERSTOOD = "not_understood"
COMMAND = "command"
PIECE_FAILED = "piece_failed"
JOIN_FAILED = "join_failed"
INTERRUPTED = "interrupted"
WARNING = "warning"
INPUT_CHANGED = "input_changed"
PREPROCESSOR_FAILED = "preprocessor_failed"
# The file neither defines nor registers ops, so nothing is said of it.
NO_OPS = "no_ops"


class NotSplitError(Exception):
    """The file is compiled whole. `reason` names a counter, and `why` says what stood in the way at `origin`."""

    def __init__(self, reason: str, origin: Origin, why: str) -> None:
        super().__init__(why)
        self.reason = reason
        self.origin = origin
        self.why = why

    @property
    def where(self) -> str:
        path, line = self.origin
        return f"{path}:{line}" if line else path
