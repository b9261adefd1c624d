"""One frozen view of the files that a compile reads, and of the files that it only looks for."""

from __future__ import annotations

import os
import stat

from odsbuild.support.hashing import digest


class Disk:
    """Reads each file once, so that what is hashed is what was parsed. Time stamps never stand in for content."""

    def __init__(self) -> None:
        self._contents: dict[str, bytes | None] = {}
        self._digests: dict[str, str] = {}
        self._listings: dict[str, set[str] | None] = {}
        self._identities: dict[str, tuple[int, int] | None] = {}

    def read(self, path: str) -> bytes | None:
        if path not in self._contents:
            self._contents[path] = None
            try:
                if self.identity(path) is not None:
                    with open(path, "rb", buffering=0) as file:
                        self._contents[path] = file.read()
            except OSError:
                pass
        return self._contents[path]

    def digest(self, path: str) -> str:
        """Empty if the file cannot be read."""
        if path not in self._digests:
            content = self.read(path)
            self._digests[path] = "" if content is None else digest(content)
        return self._digests[path]

    def identity(self, path: str) -> tuple[int, int] | None:
        """The device and inode of a regular file."""
        if path not in self._identities:
            try:
                status = os.stat(path)
                self._identities[path] = (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
            except (OSError, ValueError):
                self._identities[path] = None
        return self._identities[path]

    def existing(self, directory: str, names: list[str]) -> list[str]:
        """The paths of those of the names that are files in the directory. One listing spares most of the looking."""
        if directory not in self._listings:
            try:
                # In lower case, for the file systems that ignore it.
                self._listings[directory] = set(map(str.lower, os.listdir(directory or ".")))
            except PermissionError:
                self._listings[directory] = None
            except (OSError, ValueError):
                self._listings[directory] = set()
        listing = self._listings[directory]
        if listing is not None:
            names = [name for name in names if name.lower() in listing] if listing else []
        prefix = os.path.join(directory, "")
        return [prefix + name for name in names if self.identity(prefix + name)]


class Lookups:
    """Every place where the preprocessor may have looked for a file.

    Each name is tried in all the search directories, not only up to the first match. That needs no model of their
    order or of #include_next, and at worst costs a compile when a file appears further down the path.
    """

    def __init__(self) -> None:
        self.search_directories: list[str] = []
        # File names, by the directory part of their spelling.
        self.searched: dict[str, list[str]] = {}
        # File names, by the one directory that they were looked for in.
        self.direct: dict[str, list[str]] = {}

    def find(self, disk: Disk, dependencies: list[str]) -> dict[str, str]:
        """The files in those places, other than the dependencies; each with the dependency that it is, if any.

        GCC reports some headers by their real path, and then only this ties a symbolic link to what was read.
        """
        paths = []
        for directory, names in self.direct.items():
            paths += disk.existing(directory, names)
        for root in self.search_directories:
            for directory, names in self.searched.items():
                paths += disk.existing(os.path.join(root, directory) if directory else root, names)
        by_identity = {disk.identity(path): path for path in dependencies}
        known = set(dependencies)
        return {path: by_identity.get(disk.identity(path), "") for path in paths if path not in known}
