"""A directory for the files of one run of a tool."""

from __future__ import annotations

import os

from odsbuild.support.files import TEMPORARY_SUFFIX


class ScratchDirectory:
    """It exists inside a `with`. `tempfile` and `shutil` would take longer to import than a small generator runs."""

    def __init__(self, purpose: str, parent: str | None = None) -> None:
        self._mark = os.urandom(8).hex()
        parent = os.path.abspath(parent or os.environ.get("TMPDIR") or "/tmp")
        self.path = os.path.join(parent, f".{purpose}-{self._mark}{TEMPORARY_SUFFIX}")

    def __enter__(self) -> ScratchDirectory:
        os.makedirs(self.path, 0o700)
        return self

    def __exit__(self, *exception: object) -> None:
        for directory, folders, files in os.walk(self.path, topdown=False):
            for name in (*files, *folders):
                path = os.path.join(directory, name)
                (os.rmdir if name in folders and not os.path.islink(path) else os.unlink)(path)
        os.rmdir(self.path)

    def is_named_in(self, printed: bytes) -> bool:
        """Whether its path is in the text, even as an include guard would spell it."""
        return self._mark.encode() in printed or self._mark.upper().encode() in printed
