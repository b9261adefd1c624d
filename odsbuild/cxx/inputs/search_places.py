"""The places where a compile looks for files. One that appears there may change what it reads."""

from __future__ import annotations

import os

from odsbuild.cxx.inputs.clock import lasting_signature
from odsbuild.support.disk import Disk
from odsbuild.support.files import signature_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NotRequired, TypedDict

    class SearchPlacesDocument(TypedDict):
        """The stored form of SearchPlaces."""

        search_directories: list[str]
        searched: dict[str, list[str]]
        direct: dict[str, list[str]]
        listings: NotRequired[dict[str, list[str]]]
        exposed: NotRequired[list[str]]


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
        # For each of those directories that exists: its signature, and then which of the names it held.
        self.listings: dict[str, list[str]] = {}
        # The words in the names given to __has_include that the preprocessor would expand, if they were macros.
        self.exposed: list[str] = []

    def to_json(self) -> SearchPlacesDocument:
        return {
            "search_directories": self.search_directories,
            "searched": self.searched,
            "direct": self.direct,
            "listings": self.listings,
            "exposed": self.exposed,
        }

    @staticmethod
    def from_json(document: SearchPlacesDocument) -> SearchPlaces:
        places = SearchPlaces()
        places.search_directories = document["search_directories"]
        places.searched = document["searched"]
        places.direct = document["direct"]
        places.listings = document.get("listings", {})
        places.exposed = document.get("exposed", [])
        return places

    def are_moved_by(self, macros: bytes) -> bool:
        """Whether one of the #define lines in that output of the preprocessor may have made it look elsewhere."""
        return any(f"\n#define {word}{end}".encode() in macros for word in self.exposed for end in " (")

    def find(self, disk: Disk, dependencies: list[str], start_ns: int = 0) -> dict[str, str]:
        """The files in those places, other than the dependencies; each with the dependency that it is, if any.

        GCC reports some headers by their real path, and then only this ties a symbolic link to what was read.
        A directory that has not changed since `start_ns` need not be listed again while it stays so.
        """
        paths = []
        for directory, names in self._names_by_directory().items():
            if names := self._present(directory, names, start_ns):
                prefix = os.path.join(directory, "")
                paths += [prefix + name for name in names]
        known = set(dependencies)
        others = {path: identity for path in paths if path not in known and (identity := disk.identity(path))}
        by_identity = {disk.identity(path): path for path in dependencies} if others else {}
        found = {path: by_identity.get(identity, "") for path, identity in others.items()}
        return found | _twins(disk, [*dependencies, *sorted(path for path, same in found.items() if not same)])

    def _names_by_directory(self) -> dict[str, list[str]]:
        wanted = dict(self.direct)
        by_top: dict[str, list[str]] = {}
        for spelled in self.searched:
            by_top.setdefault(spelled.partition("/")[0], []).append(spelled)
        for root in self.search_directories:
            prefix = os.path.join(root, "")
            for top, below in by_top.items():
                # Most are missing from most search directories.
                if not top or os.access(prefix + top, os.F_OK):
                    for spelled in below:
                        directory = prefix + spelled if top else spelled or root
                        wanted[directory] = wanted.get(directory, []) + self.searched[spelled]
        return wanted

    def _present(self, directory: str, names: list[str], start_ns: int) -> list[str]:
        """Those of the names that the directory lists, whatever they are."""
        try:
            status = os.stat(directory or ".")
            seen, *present = self.listings.get(directory, [""])
            if seen != signature_of(status):
                # In lower case, for the file systems that ignore it.
                listing = set(map(str.lower, os.listdir(directory or ".")))
                present = [name for name in dict.fromkeys(names) if name.lower() in listing]
                self.listings[directory] = [lasting_signature(status, start_ns), *present]
        except PermissionError:
            return names
        except (OSError, ValueError):
            return []
        return present


def _twins(disk: Disk, paths: list[str]) -> dict[str, str]:
    """The files that `#pragma once` may take for an earlier one. The compiler lists only that one.

    GCC goes by their content and their time in seconds, and Clang by their being one file.
    """
    firsts: dict[tuple[int, int], list[str]] = {}
    twins = {}
    for path in paths:
        if status := disk.status(path):
            alike = firsts.setdefault((status.st_size, int(status.st_mtime)), [])
            first = next((other for other in alike if disk.digest(other) == disk.digest(path)), "") if alike else ""
            if not first:
                alike.append(path)
            elif b"once" in (disk.read(path) or b""):
                twins[path] = f"{'the same as' if disk.identity(path) == disk.identity(first) else 'a copy of'} {first}"
    return twins
