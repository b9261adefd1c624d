"""A build tree's compiles, with sets of them as the bits of an integer: thousands of records each need such a set."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import compress
from typing import TYPE_CHECKING, TypeVar

from odsbuild.cache.store import Cache
from odsbuild.cxx.store.history import StoredCompile
from odsbuild.cxx.store.state import StateDirectory
from odsbuild.trees.tree import BuildTree, TreeOutput

if TYPE_CHECKING:
    from odsbuild.cxx.store.state import ObjectState

_Item = TypeVar("_Item")
_DIGITS_TO_FLAGS = bytes.maketrans(b"01", b"\0\1")


def chosen(items: Iterable[_Item], bits: int) -> Iterator[_Item]:
    """The items whose bits are set. The first has the lowest."""
    return compress(items, f"{bits:b}".encode()[::-1].translate(_DIGITS_TO_FLAGS))


def is_section(subject: str) -> bool:
    """Whether it names a section of definitions. A file uses those whole, or not at all."""
    return subject == "definitions" or subject.startswith(("GET_", "GEN_"))


@dataclass(frozen=True)
class Compile:
    """What the launcher last did for one object, or for one `piece` of it."""

    object: str  # relative to the build tree
    source: str  # the object again, if the command was passed through
    state: ObjectState
    directory: str  # where the command ran
    piece: str = ""
    pieces: tuple[Compile, ...] = ()  # if it is split
    op_files: tuple[str, ...] = ()  # the generated definitions that it, or its pieces, were cut from

    @property
    def cpu_seconds(self) -> float:
        """What the compiler took when it last ran. Before that was recorded, the time on the clock."""
        return self.state.get("cpu_seconds", self.state.get("seconds", 0.0))

    @property
    def saved_seconds(self) -> float:
        """The CPU time that its last run spared the plain build. Before that was recorded, that of a file's skip."""
        is_whole_skip = self.state["outcome"] == "skipped" and not (self.piece or self.pieces)
        return self.state.get("saved_seconds", self.cpu_seconds if is_whole_skip else 0.0)

    def stored(self, store: Cache) -> StoredCompile | None:
        return StoredCompile.load(store, blob) if (blob := self.state.get("record")) else None


def read_compiles(tree: BuildTree) -> list[Compile]:
    """By object. One whose source is gone is left out, as the build will not ask for it again."""
    states = StateDirectory(tree.path)
    compiles = []
    for state in states.states():
        name, source = state["object"], state.get("source", state["object"])
        directory = state["run"]["directory"] if "run" in state else tree.ninja_dir
        op_files = tuple(state.get("op_files", ()))
        pieces = tuple(
            Compile(name, source, own, directory, piece, (), op_files)
            for piece, path in state.get("pieces", {}).items()
            if (own := states.read_state(os.path.join(tree.path, path)))
        )
        if os.path.exists(os.path.join(tree.path, source)):
            compiles.append(Compile(name, source, state, directory, "", pieces, op_files))
    return sorted(compiles, key=lambda each: each.object)


@dataclass
class HeaderReaders:
    """The compiles that read one generated header."""

    all: int
    whole: int  # those that any change to its bytes compiles again
    definitions: int = 0  # those that keep a section of it, other than a list of names
    by_subject: dict[str, int] = field(default_factory=dict)  # those that keep each declaration or section


class CompileIndex:
    """The compiles of a tree with those outputs. Bit N of a set stands for `compiles[N]`.

    `files` has one for each object. In `compiles`, its pieces stand for one that is split.
    """

    def __init__(self, tree: BuildTree, outputs: Sequence[TreeOutput]) -> None:
        self.files = read_compiles(tree)
        self.compiles = compiles = [each for file in self.files for each in file.pieces or [file]]
        self._outputs = outputs
        self._costs = [each.cpu_seconds for each in compiles]
        self._objects = [each.object for each in compiles]

    @cached_property
    def readers(self) -> dict[str, HeaderReaders]:
        """By the real path of each output that some compile reads."""
        real = cache(os.path.realpath)
        outputs = {real(path): real(output.job.output) for output in self._outputs for path in output.paths}
        reading: dict[str, list[int]] = defaultdict(list)
        whole: dict[str, list[int]] = defaultdict(list)
        keeping: dict[tuple[str, str], list[int]] = defaultdict(list)
        for number, each in enumerate(self.compiles):
            used, unsliced = each.state.get("declarations", {}), each.state.get("whole", {})
            is_never_skipped = any(kind == "not_stored" for kind, _, _ in each.state["reasons"])
            for header in (*used, *unsliced, *each.op_files):
                if path := outputs.get(real(header)):
                    reading[path].append(number)
                    if is_never_skipped or (header in unsliced and header not in used):
                        whole[path].append(number)
                    for subject in used.get(header, ()):
                        keeping[path, subject].append(number)
        found = {path: HeaderReaders(self.as_bits(reading[path]), self.as_bits(whole[path])) for path in reading}
        for (path, subject), numbers in keeping.items():
            found[path].by_subject[subject] = bits = self.as_bits(numbers)
            if is_section(subject) and not subject.endswith("_LIST"):
                found[path].definitions |= bits
        return found

    @cached_property
    def shards(self) -> int:
        return self.as_bits(number for number, each in enumerate(self.compiles) if each.piece.startswith("shard"))

    def as_bits(self, numbers: Iterable[int]) -> int:
        digits = bytearray(b"0" * (len(self.compiles) + 1))
        for number in numbers:
            digits[~number] = ord("1")
        return int(digits, 2)

    def members(self, bits: int) -> list[Compile]:
        return list(chosen(self.compiles, bits))

    def objects(self, bits: int) -> list[str]:
        return list(dict.fromkeys(chosen(self._objects, bits)))

    def cpu_seconds(self, bits: int) -> float:
        return round(sum(chosen(self._costs, bits)), 3)
