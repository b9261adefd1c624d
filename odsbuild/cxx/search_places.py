"""The places where a compile looks for files. One that appears there may change what it reads."""

from __future__ import annotations

import os

from odsbuild.support.disk import Disk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    class SearchPlacesDocument(TypedDict):
        """The stored form of SearchPlaces."""

        search_directories: list[str]
        searched: dict[str, list[str]]
        direct: dict[str, list[str]]


class SearchPlaces:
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

    def to_json(self) -> SearchPlacesDocument:
        return {"search_directories": self.search_directories, "searched": self.searched, "direct": self.direct}

    @staticmethod
    def from_json(document: SearchPlacesDocument) -> SearchPlaces:
        places = SearchPlaces()
        places.search_directories = document["search_directories"]
        places.searched = document["searched"]
        places.direct = document["direct"]
        return places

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
        found = {path: by_identity.get(disk.identity(path), "") for path in paths if path not in known}
        return found | _twins(disk, [*dependencies, *sorted(found)])


def _twins(disk: Disk, paths: list[str]) -> dict[str, str]:
    """The files that `#pragma once` may take for an earlier one. The compiler lists only that one.

    GCC goes by their content and their time in seconds, and Clang by their being one file.
    """
    firsts: dict[tuple[int, int], list[str]] = {}
    twins = {}
    for path in paths:
        if status := disk.status(path):
            alike = firsts.setdefault((status.st_size, int(status.st_mtime)), [])
            first = next((other for other in alike if disk.digest(other) == disk.digest(path)), None)
            if first is None:
                alike.append(path)
            elif b"once" in (disk.read(path) or b""):
                twins[path] = f"{'the same as' if disk.identity(path) == disk.identity(first) else 'a copy of'} {first}"
    return twins
