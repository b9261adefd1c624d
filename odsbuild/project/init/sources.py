"""Finds a tree's .td files, and the include directories that they need."""

from __future__ import annotations

import os
import re
from collections import Counter

from odsbuild.engine.journal import STATE_DIRECTORY
from odsbuild.support.files import read_bytes

_INCLUDE = re.compile(rb'^[ \t]*include[ \t]+"([^"\n]+)"', re.MULTILINE)
_LIT_TEST = re.compile(rb"^// *RUN:", re.MULTILINE)
# A folder with one of these is a build tree, another project's checkout or a Python environment.
_FOREIGN_MARKS = frozenset((STATE_DIRECTORY, "CMakeCache.txt", ".git", "pyvenv.cfg", "conda-meta"))


def find_td_files(root: str) -> list[str]:
    return find_files(root, (".td",))


def find_files(root: str, suffixes: tuple[str, ...]) -> list[str]:
    found = []
    visited = set()
    for directory, folders, files in os.walk(root, followlinks=True):
        real = os.path.realpath(directory)
        if real in visited or (directory != root and not _FOREIGN_MARKS.isdisjoint((*folders, *files))):
            folders.clear()
            continue
        visited.add(real)
        # Real folders first, so that a file goes by its own path and not by a link's.
        folders[:] = sorted(
            (folder for folder in folders if not folder.startswith(".")),
            key=lambda folder: (os.path.islink(os.path.join(directory, folder)), folder),
        )
        names = (file for file in sorted(files) if file.endswith(suffixes) and not file.startswith("."))
        found += [os.path.join(directory, name) for name in names]
    return list(filter(os.path.isfile, found))


class Layout:
    """The include directories of a source tree.

    `shared` serve every input. A name with no folder in it needs a directory that only its own inputs get.
    """

    def __init__(self, root: str, given: list[str]) -> None:
        texts = {path: read_bytes(path) or b"" for path in find_td_files(root)}
        self.files = [path for path, text in texts.items() if not _LIT_TEST.search(text)]
        self._by_name: dict[str, list[str]] = {}
        for path in self.files:
            self._by_name.setdefault(os.path.basename(path), []).append(path)
        self._given = given
        self._includes = {path: self._resolve(path, texts[path]) for path in self.files}
        votes = Counter(
            directory for includes in self._includes.values() for name, directory in includes.items() if "/" in name
        )
        self.shared = [*given, *(directory for directory, _ in votes.most_common())]
        usual = os.path.join(root, "include")
        if usual not in self.shared and any(path.startswith(usual + os.sep) for path in self.files):
            self.shared.append(usual)

    def own_directories(self, path: str) -> list[str]:
        directories: dict[str, None] = {}
        pending, seen = [path], {path}
        while pending:
            for name, directory in self._includes.get(pending.pop(0), {}).items():
                directories[directory] = None
                if (included := os.path.normpath(os.path.join(directory, name))) not in seen:
                    seen.add(included)
                    pending.append(included)
        return [directory for directory in directories if directory not in self.shared]

    def _resolve(self, path: str, text: bytes) -> dict[str, str]:
        """For each include that one of the tree's files answers, the directory to search: the nearest."""
        found = {}
        for name in map(os.fsdecode, _INCLUDE.findall(text)):
            if os.path.isabs(name) or any(os.path.isfile(os.path.join(given, name)) for given in self._given):
                continue
            candidates = [
                file.removesuffix(f"/{name}")
                for file in self._by_name.get(os.path.basename(name), [])
                if file.endswith(f"/{name}") and file != path
            ]
            if candidates:
                found[name] = max(candidates, key=lambda directory: len(os.path.commonpath([directory, path])))
            elif name.startswith(".") and os.path.isfile(os.path.join(os.path.dirname(path), name)):
                found[name] = os.path.dirname(path)
        return found
