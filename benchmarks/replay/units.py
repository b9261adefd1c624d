"""A project's C++ files as the launcher reads them at the newest commit."""

from __future__ import annotations

import os
import shlex
import sys
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

from odsbuild.cache.store import Cache
from odsbuild.cxx.compiler.command import CompileCommand
from odsbuild.cxx.inputs.scans import ScanCache
from odsbuild.cxx.pipeline.view import CompileView
from odsbuild.cxx.reasons import PassThroughError
from odsbuild.cxx.request import CompileRequest, Mode
from odsbuild.cxx.slicing.declarations import DeclarationList
from odsbuild.cxx.slicing.unit import DeclarationStore, ListingKey, TranslationUnit, Visit
from odsbuild.cxx.store.state import StateDirectory
from odsbuild.cxx.text.preprocessed import INCLUDE_LINE, Preprocessed
from odsbuild.support.disk import Disk
from odsbuild.support.files import FileLock
from odsbuild.support.finished import Finished
from odsbuild.support.hashing import digest, digest_fields
from odsbuild.support.resources import PACKAGE_DIR

# These only judge what the other modules have read.
_JUDGING = ("edit.py", "reach.py", "leads.py", "expansions.py", "forecast.py", "header.py", "sections.py")


def reader_version() -> str:
    """A digest of the code that reads units, so that a rerun after an edit to it reads them again."""
    root = Path(PACKAGE_DIR, "cxx")
    paths = [*root.glob("slicing/*.py"), *root.glob("text/*.py"), root / "pipeline/view.py", Path(__file__)]
    return digest_fields(*(digest(path.read_bytes()) for path in sorted(paths) if path.name not in _JUDGING))[:12]


class SharedStore(DeclarationStore):
    """The declarations of all the files, and of the versions of their headers that one commit has."""

    def __init__(self, cache: Cache) -> None:
        super().__init__(cache, Disk())
        self.scans = ScanCache(Cache(mode="off"), self.disk, 0)
        self._by_visit: dict[ListingKey, DeclarationList] = {}
        self._past: set[ListingKey] = set()

    def declarations(self, visit: Visit) -> DeclarationList:
        key = visit.listing_key
        if key not in self._by_visit:
            self._by_visit[key] = super().declarations(visit)
            self._lists.clear()
        return self._by_visit[key]

    def read_past(self, visit: Visit, content: bytes) -> None:
        """Read the declarations of a visit to a file that had this content."""
        if (key := visit.listing_key) not in self._by_visit:
            present, self.disk = self.disk, Disk(lambda _: content)
            self.declarations(visit)
            self.disk = present
            self._past.add(key)

    def forget_past(self) -> None:
        self._texts.clear()
        self._lines.clear()
        while self._past:
            del self._by_visit[self._past.pop()]


class SharedView(CompileView):
    """A view that shares its files and declarations with all others, and keeps the preprocessor's output in `kept`."""

    def __init__(self, request: CompileRequest, lock: FileLock, store: SharedStore, kept: Cache, key: str) -> None:
        super().__init__(request, lock)
        self.disk, self.scans, self._store = store.disk, store.scans, store
        self.scans.own_directories = list(map(self.scans.real_path, request.toolchain.own_directories))
        self._kept, self._key = kept, key

    def output(self) -> Finished:
        if self._output is None:
            text = self._kept.get_blob((self._kept.get("preprocessed", self._key) or {}).get("text", ""))
            self._output = Finished(0, text, b"") if text else super().output()
            if not text and not self._output.status:
                self._kept.put("preprocessed", self._key, {"text": self._kept.put_blob(self._output.stdout)})
        return self._output


@dataclass
class SourceFile:
    """A C++ file at the newest commit. The paths of all but library headers are absolute."""

    path: str
    reads: set[str]
    view: CompileView
    # None if the launcher tracks none of its headers by declaration.
    unit: TranslationUnit | None
    # For each visit, those that its #include lines would enter if nothing had been read before.
    included: list[list[int]]


def load_file(entry: dict[str, str], revision: str, store: SharedStore, kept: Cache) -> SourceFile | None:
    """The file of a compile command. None if the launcher would pass that through, or it cannot be preprocessed."""
    key = digest_fields(revision, entry["directory"], entry["command"])
    with chdir(entry["directory"]):
        try:
            command = CompileCommand(shlex.split(entry["command"]))
            # Nothing is written there, but the directory must exist.
            command.output = os.path.join(kept.directory, "unused.o")
            request = CompileRequest(command, StateDirectory(kept.directory), kept, Mode())
        except PassThroughError:
            return None
        with request.workspace as lock:
            view, reader = (SharedView(request, lock, store, kept, key) for _ in range(2))
        if (stored := store.cache.get("unit", key)) is None:
            if (preprocessed := reader.preprocessed()) is None:
                return None
            unit = reader.unit()
            # The library's rows go by the compiler's spelling.
            for visit in (unit.visits[number] for number in unit.tracked()) if unit else ():
                visit.path = os.path.abspath(visit.path)
            stored = {
                "reads": list(map(os.path.abspath, preprocessed.by_path)),
                "unit": unit.to_bytes().decode() if unit else "",
                "included": _included(preprocessed),
            }
            store.cache.put("unit", key, stored)
        unit = TranslationUnit.from_bytes(store, stored["unit"].encode()) if stored["unit"] else None
        # Hundreds of files share most of their paths.
        for visit in unit.visits if unit else ():
            visit.path, visit.kind = sys.intern(visit.path), sys.intern(visit.kind)
        reads = set(map(sys.intern, stored["reads"]))
        return SourceFile(os.path.abspath(command.source), reads, view, unit, stored["included"])


def _included(preprocessed: Preprocessed) -> list[list[int]]:
    """An #include that entered nothing is taken to name the nearest file whose path ends like it."""
    numbers = {visit: number for number, visit in enumerate(preprocessed.visits)}
    by_name: dict[str, list[tuple[str, int]]] = {}
    for path, visits in preprocessed.by_path.items():
        by_name.setdefault(path.rpartition("/")[2], []).append((f"/{path}", numbers[visits[0]]))
    found = []
    for visit in preprocessed.visits:
        entered = {ordinal: numbers[child] for child, (ordinal, _) in visit.includes().items()}
        own = []
        for ordinal, spelling in enumerate(INCLUDE_LINE.findall(visit.text())):
            name = "/" + os.fsdecode(spelling[1:-1]).rpartition("./")[2]
            named = [pair for pair in by_name.get(name.rpartition("/")[2], ()) if pair[0].endswith(name)]
            beside = [pair for pair in named if pair[0] == f"/{visit.path.rpartition('/')[0]}{name}"]
            # Of several, <string.h> is not llvm/string.h.
            named = beside or sorted(named, key=lambda pair: pair[0].count("/"))[:1]
            own += [entered[ordinal]] if ordinal in entered else [number for _, number in named]
        found.append(own)
    return found
