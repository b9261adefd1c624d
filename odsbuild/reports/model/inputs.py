"""The sources and headers that a tree's compiles read."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property

from odsbuild.cache.store import Cache
from odsbuild.engine.journal import state_path
from odsbuild.reports.model.compile_index import Compile, CompileIndex
from odsbuild.reports.model.ninja_deps import logged_inputs
from odsbuild.support.depfile import parse_depfile
from odsbuild.support.files import is_within, read_bytes
from odsbuild.trees.tree import BuildTree

SOURCE_SUFFIXES = (".cpp", ".cc", ".cxx", ".c++", ".c")
CXX_SUFFIXES = (*SOURCE_SUFFIXES, ".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".def", ".ipp", ".tpp")


class CompileInputs:
    """What each compile of an index last read: by its stored compile, or else by the build tool's records."""

    def __init__(self, tree: BuildTree, index: CompileIndex, store: Cache) -> None:
        self._tree = tree
        self._store = store
        spelled: dict[str, list[int]] = defaultdict(list)
        unknown = []
        # The headers, wherever they are, that are not a library's.
        self._tracked: set[str] = set()
        for number, compile in enumerate(index.compiles):
            paths = self._read_by(compile)
            unknown += [] if paths else [number]
            for path in (*paths, *compile.op_files, *([compile.source] if "source" in compile.state else [])):
                if not (compile.piece.startswith("shard") and path == compile.source):
                    spelled[os.path.join(compile.directory, path)].append(number)
        # The compiles of which nothing is known. They may read any header.
        self.unknown = index.as_bits(unknown)
        # By absolute path as the compiler spells it, and by real path, the compiles that read each file.
        self.by_spelling = {path: index.as_bits(numbers) for path, numbers in spelled.items()}
        self.readers: dict[str, int] = defaultdict(int)
        real_directory = cache(os.path.realpath)
        for path, bits in self.by_spelling.items():
            directory, name = os.path.split(path)
            real = os.path.realpath(path) if os.path.islink(path) else os.path.join(real_directory(directory), name)
            self.readers[real] |= bits
        self.readers = dict(self.readers)

    def hand_written(self, generated: set[str]) -> set[str]:
        """The project's own sources and headers, also those of compiles that do not go through the launcher."""
        project, made = os.path.realpath(self._tree.source_directory()), made_by_build(self._tree)
        read = {path for paths in self._logged.values() for path in paths if path.endswith(CXX_SUFFIXES)}
        real = {os.path.normpath(path): os.path.realpath(path) for path in (*read, *self.by_spelling)}
        tracked = set(map(os.path.normpath, self._tracked))
        return {
            path
            for path, target in real.items()
            if (path in tracked or is_within(target, project)) and not is_within(target, made)
            if target not in generated
        }

    @cached_property
    def _logged(self) -> dict[str, list[str]]:
        """All that Ninja knows, of the compiles that do not go through the launcher too."""
        return logged_inputs(self._tree)

    def _read_by(self, compile: Compile) -> list[str]:
        if stored := compile.stored(self._store):
            self._tracked.update(os.path.join(compile.directory, path) for path in stored.tracked)
            return [*stored.inputs, *stored.pinned]
        path = os.path.normpath(os.path.join(self._tree.path, compile.object))
        depfile = read_bytes(f"{path}.d") or read_bytes(f"{os.path.splitext(path)[0]}.d")
        return parse_depfile(depfile) if depfile else self._logged.get(path, [])


def made_by_build(tree: BuildTree) -> str:
    """The directory in which nothing is written by hand. That is all of the tree, unless it holds the sources."""
    return state_path(tree.path) if is_within(os.path.realpath(tree.source_directory()), tree.path) else tree.path


def cxx_files_under(directory: str) -> Iterator[str]:
    """The sources and headers there, but for those in hidden directories and build trees."""
    for folder, folders, names in os.walk(directory):
        if folder != directory and (".odsbuild" in folders or "CMakeCache.txt" in names):
            folders.clear()
        else:
            folders[:] = [name for name in folders if not name.startswith(".")]
            yield from (os.path.join(folder, name) for name in names if name.endswith(CXX_SUFFIXES))
