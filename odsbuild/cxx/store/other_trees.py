"""The same compile in another checkout or build tree, whose unit spares this one the preprocessor.

That makes a hit in a compiler cache quick. The object itself is never taken from another tree.
"""

from __future__ import annotations

import os

from odsbuild.cache.store import Cache
from odsbuild.cxx.compiler.command import CompileCommand
from odsbuild.cxx.compiler.toolchain import Toolchain
from odsbuild.cxx.slicing.declarations import VERSION
from odsbuild.cxx.store.history import StoredCompile
from odsbuild.support import quickjson
from odsbuild.support.disk import Disk
from odsbuild.support.hashing import digest_fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import TypedDict

    class TreeDocument(TypedDict):
        """One tree's latest compile of a text. A cache entry of the kind `precedent` lists some."""

        directory: str
        arguments: list[str]
        record: str


_KIND = "precedent"
_MOST_TREES = 4
_TREE_SETTINGS = ("CCACHE_BASEDIR=", "CCACHE_CONFIGPATH=")


class OtherTrees:
    """The compiles of one source text under one set of flags, but for their paths."""

    def __init__(self, cache: Cache, command: CompileCommand, toolchain: Toolchain, disk: Disk) -> None:
        self._cache = cache
        self._command = command
        self._disk = disk
        self._directories = list(dict.fromkeys(command.include_directories + toolchain.system_directories))
        # Only paths may differ between trees, and none in a macro's value.
        arguments = zip(["", *command.arguments], command.arguments, strict=False)
        fixed = [word for last, word in arguments if "/" not in word or last == "-D" or word.startswith(("-D", "-Wp,"))]
        environment = [setting for setting in toolchain.environment if not setting.startswith(_TREE_SETTINGS)]
        fields = (toolchain.identity, *toolchain.wrapper_flags, *environment, *fixed)
        self._key = digest_fields(VERSION, disk.digest(command.source), *fields)

    def find(self, read: list[str]) -> StoredCompile | None:
        """One that read the same text from the same places as a compile here has, with its paths as they are here."""
        for entry in self._entries():
            for old, new in _moves(entry["directory"], os.getcwd()) if entry["directory"] != os.getcwd() else ():
                is_same = [_moved_argument(word, old, new) for word in entry["arguments"]] == self._command.arguments
                if is_same and (data := self._cache.get_blob(entry["record"])):
                    stored = StoredCompile.from_bytes(_moved_document(data, old, new))
                    unit = self._cache.get_blob(stored.unit)
                    if unit and self._holds(stored, read):
                        stored.unit = self._cache.put_blob(_moved_document(unit, old, new))
                        return stored
        return None

    def add(self, blob: str) -> None:
        """Offer a stored compile to other trees."""
        own: TreeDocument = {"directory": os.getcwd(), "arguments": self._command.arguments, "record": blob}
        others = [entry for entry in self._entries() if entry["directory"] != own["directory"]]
        self._cache.put(_KIND, self._key, {"trees": [own, *others][:_MOST_TREES]})

    def _holds(self, stored: StoredCompile, read: list[str]) -> bool:
        disk = self._disk
        return (
            # An absolute name in the text would not move with the rest.
            not any(spelled.startswith("/") for spelled in stored.lookups.searched)
            and stored.lookups.search_directories == self._directories
            and list(map(disk.identity, stored.inputs)) == list(map(disk.identity, read))
            and not stored.changed_inputs(disk)
            and not any(stored.other_changes(disk))
        )

    def _entries(self) -> list[TreeDocument]:
        return list((self._cache.get(_KIND, self._key) or {}).get("trees", []))


def _moves(old: str, new: str) -> Iterator[tuple[str, str]]:
    """No move at all, and then each pair of directories under which the two have the same path."""
    yield "", ""
    while old and new:
        yield old, new
        (old, _, old_name), (new, _, new_name) = old.rpartition("/"), new.rpartition("/")
        if old_name != new_name:
            return


def _moved_argument(word: str, old: str, new: str) -> str:
    option, slash, path = word.partition("/")
    rest = (slash + path).removeprefix(old)
    return option + new + rest if rest != slash + path and rest[:1] in ("", "/", "=") else word


def _moved_document(data: bytes, old: str, new: str) -> bytes:
    """A JSON text with its paths moved."""
    source, target = (quickjson.dumps(path)[1:-1] for path in (old, new))
    for before, after in ((b'"', b"/"), (b" ", b"/"), (b'"', b'"')) if old else ():
        data = data.replace(before + source + after, before + target + after)
    return data
