"""A translation unit as a compile read it: each visit to a file, with what it takes to judge a later edit."""

from __future__ import annotations

from functools import cached_property

from odsbuild.cache.store import Cache
from odsbuild.cxx.slicing.declarations import CALLER_LOCATIONS, FUNCTION, VERSION, Declaration, DeclarationList
from odsbuild.cxx.slicing.library_index import LibraryIndex
from odsbuild.support import quickjson
from odsbuild.support.disk import Disk
from odsbuild.support.hashing import digest, digest_fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypedDict

    from odsbuild.cxx.slicing.library import LibraryRow
    from odsbuild.cxx.text.preprocessed import FileVisit, Preprocessed

    class UnitDocument(TypedDict):
        """The stored form of a TranslationUnit, which is a blob in the cache."""

        visits: list[list[Any]]
        macros: str
        messages: str
        included_macros: dict[str, tuple[int, int]]
        shared_names: list[str]


# The kinds of file. The first three are tracked by declaration.
SOURCE, WRITTEN, GENERATED, LIBRARY, STANDARD = "source", "written", "generated", "library", "standard"
TRACKED = (SOURCE, WRITTEN, GENERATED)

ListingKey = tuple[str, str, bool, bool]

_KIND = "declarations"
_FACT_LENGTH = 16


class LostError(Exception):
    """The cache no longer holds something that a unit refers to."""


class Visit:
    """One pass of the preprocessor through one file. Visits are numbered in the order in which they begin."""

    __slots__ = (
        *("path", "kind", "parent", "end", "fact", "text", "content", "ordinal", "spelling", "is_fragment", "marks"),
        "is_system",
    )

    def __init__(
        self,
        path: str,
        kind: str,
        parent: int,
        end: int,
        fact: str = "",
        text: str = "",
        content: str = "",
        ordinal: int = -1,
        spelling: str = "",
        is_fragment: bool = False,
        marks: list[int] | None = None,
        is_system: bool = False,
    ) -> None:
        self.path = path
        self.kind = kind
        self.parent = parent
        # The number of the first visit that begins after its end.
        self.end = end
        # The same for two visits, in any two units, only if they read the same. Empty if it has no text.
        self.fact = fact
        # The blob of its lined text. For a library's header that includes no tracked one, only a fingerprint.
        self.text = text
        # The rest is for a visit that `is_listed`. First, the digest of the file.
        self.content = content
        # Which of its parent's #include lines it is from, and the name there. A forced include has -1.
        # Each visit that the source file makes has these two.
        self.ordinal = ordinal
        self.spelling = spelling
        # Whether that line is inside a declaration.
        self.is_fragment = is_fragment
        # How many of the unit's macro lines come before its start, its first code and its end.
        self.marks = marks or []
        self.is_system = is_system

    @property
    def is_listed(self) -> bool:
        """Whether it has a list of declarations: it is tracked, or includes one that is."""
        return bool(self.content)

    @property
    def listing_key(self) -> ListingKey:
        """All that decides its list of declarations."""
        return self.text, self.content, self.is_fragment, self.kind in TRACKED

    def row(self) -> list[Any]:
        return [getattr(self, field) for field in self.__slots__[: None if self.is_listed or not self.parent else 6]]


class DeclarationStore:
    """The texts of visits and their declarations. Each is read once, for all the processes that share the cache."""

    def __init__(self, cache: Cache, disk: Disk) -> None:
        self.cache = cache
        self.disk = disk
        self.library = LibraryIndex(cache)
        self._texts: dict[str, bytes] = {}
        self._lines: dict[str, list[str]] = {}
        self._lists: dict[ListingKey, DeclarationList] = {}

    def add_text(self, text: bytes) -> str:
        blob = self.cache.put_blob(text)
        self._texts[blob] = text
        return blob

    def text(self, blob: str) -> bytes:
        """Raises LostError."""
        if blob not in self._texts:
            if (text := self.cache.get_blob(blob)) is None:
                raise LostError
            self._texts[blob] = text
        return self._texts[blob]

    def lines(self, blob: str) -> list[str]:
        """Raises LostError."""
        if blob not in self._lines:
            self._lines[blob] = self.text(blob).decode("latin-1").split("\n")
        return self._lines[blob]

    def declarations(self, visit: Visit) -> DeclarationList:
        """Raises LostError."""
        if (fields := visit.listing_key) not in self._lists:
            self._lists[fields] = self._load(visit, digest_fields(VERSION, *map(str, fields)))
        return self._lists[fields]

    def _load(self, visit: Visit, key: str) -> DeclarationList:
        if stored := self.cache.get(_KIND, key):
            return DeclarationList.from_json(stored)
        if (self.disk.digest(visit.path) or digest(b"")) != visit.content:
            raise LostError
        from odsbuild.cxx.slicing.reading import read_declarations

        content = self.disk.read(visit.path) or b""
        listed = read_declarations(self.text(visit.text), content, visit.is_fragment, visit.kind in TRACKED)
        self.cache.put(_KIND, key, listed.to_json())
        return listed


class TranslationUnit:
    """The `visits` of one run of the preprocessor. The first is to the source file.

    `macros` is the blob of its #define and #undef lines, and `messages` a digest of what the preprocessor printed.
    """

    def __init__(self, store: DeclarationStore, visits: list[Visit], macros: str, messages: str) -> None:
        self.store = store
        self.visits = visits
        self.macros = macros
        self.messages = messages
        # By the number of an #include line in the source file, which of the macro lines it brought.
        self.included_macros: dict[str, tuple[int, int]] = {}
        # The names in #include lines that stand for a generated header, and also for another file.
        self.shared_names: list[str] = []
        self._rows: list[tuple[int, LibraryRow]] | None = None
        self._namespaces = {0: ""}

    def with_text(self, number: int, path: str, text: str, content: str = "") -> TranslationUnit:
        """A copy in which that visit has that blob for its text. Raises LostError.

        The file has that `content`, or else is as it is now.
        """
        unit = TranslationUnit(self.store, list(self.visits), self.macros, self.messages)
        unit.included_macros, unit.shared_names = self.included_macros, self.shared_names
        unit.visits[number] = visit = Visit(*self.visits[number].row())
        visit.path, visit.text, visit.content = path, text, content or self.store.disk.digest(path)
        unit.refresh_fact(visit)
        return unit

    def to_bytes(self) -> bytes:
        rows = [visit.row() for visit in self.visits]
        document: UnitDocument = {
            "visits": rows,
            "macros": self.macros,
            "messages": self.messages,
            "included_macros": self.included_macros,
            "shared_names": self.shared_names,
        }
        return quickjson.dumps(document)

    @staticmethod
    def from_bytes(store: DeclarationStore, data: bytes) -> TranslationUnit:
        document: UnitDocument = quickjson.loads(data)
        visits = [Visit(*row) for row in document["visits"]]
        unit = TranslationUnit(store, visits, document["macros"], document["messages"])
        unit.included_macros, unit.shared_names = document.get("included_macros", {}), document.get("shared_names", [])
        return unit

    def listed(self, number: int) -> DeclarationList:
        return self.store.declarations(self.visits[number])

    def code_of(self, number: int, each: Declaration) -> str:
        """The lines of one of a visit's declarations, less the name of a function, which looks like a call."""
        lines = self.store.lines(self.visits[number].text)
        code = "\n".join(lines[max(each.first_line - 1, 0) : each.last_line or None])
        return ";" + (code.replace(each.name, "", 1) if each.role == FUNCTION and each.name else code)

    def tracked(self) -> list[int]:
        return [number for number, visit in enumerate(self.visits) if visit.kind in TRACKED]

    def tracked_but_llvms(self) -> list[int]:
        """Those that are not a generated part of one of LLVM's or MLIR's headers."""
        found: dict[int, None] = {}
        for number in self.tracked():
            if self.visits[number].kind != GENERATED or self.visits[number].parent in found:
                found[number] = None
        return list(found)

    def library_rows(self) -> list[tuple[int, LibraryRow]]:
        """Raises LostError."""
        if self._rows is None:
            rest = ((at, visit) for at, visit in enumerate(self.visits) if visit.kind not in TRACKED and visit.fact)
            rows = [(at, self.store.library.get(visit.path, visit.text)) for at, visit in rest]
            if not all(row for _, row in rows):
                raise LostError
            self._rows = [(at, row) for at, row in rows if row]
        return self._rows

    def include_of(self, number: int) -> tuple[int, str, int, int]:
        """The row of the #include line that a listed visit is from."""
        visit = self.visits[number]
        return self.listed(visit.parent).includes[visit.ordinal] if visit.ordinal >= 0 else (0, "", 0, -1)

    def namespace_of(self, number: int, each: Declaration) -> str:
        """That of a listed visit's declaration, with any that is open around the visit's #include line."""
        return f"{self._outer_namespace(number)}::{each.namespace}".strip(":")

    def _outer_namespace(self, number: int) -> str:
        if number not in self._namespaces:
            outer = self._outer_namespace(self.visits[number].parent)
            self._namespaces[number] = f"{outer}::{self.include_of(number)[1]}".strip(":")
        return self._namespaces[number]

    def ancestors(self, number: int) -> list[int]:
        """The visit itself, then its includer, and so on to the source file."""
        chain = [number]
        while chain[-1]:
            chain.append(self.visits[chain[-1]].parent)
        return chain

    def source_line_of(self, number: int) -> int:
        """The line of the source file that leads to the visit of a header. A forced include has 0."""
        return self.include_of(self.ancestors(number)[-2])[0]

    def has_hidden_pragmas(self) -> bool:
        return any(
            self.listed(number).has_hidden_pragmas for number in self.tracked() if self.visits[number].kind != GENERATED
        )

    def has_library(self) -> bool:
        """Whether the cache still holds all the `library_rows`."""
        try:
            return self.library_rows() is not None
        except LostError:
            return False

    @cached_property
    def locates_callers(self) -> bool:
        """Whether a call may put its own line in the object, with no name of a file."""
        texts = [row.names for _, row in self.library_rows()]
        names = " ".join(texts + [self.listed(at).uses for at in self.tracked()])
        return any(name in names for name in CALLER_LOCATIONS)

    @cached_property
    def pragma_macros(self) -> dict[str, list[bytes]]:
        """The macros in its pragmas and all the names that those lead to, each with its definitions."""
        if not (names := set(" ".join(self.listed(at).pragma_names for at in self.tracked()).split())):
            return {}
        from odsbuild.cxx.text.macros import MacroTable

        macros = MacroTable(self.store.text(self.macros))
        return {name: macros.bodies(name) for name in macros.reach_of(names & macros.names)}

    def refresh_fact(self, visit: Visit) -> None:
        # The source file's declarations are read only when they are needed.
        fact = digest_fields(visit.text, visit.content) if visit.kind == SOURCE else self.store.declarations(visit).fact
        fact = fact[:_FACT_LENGTH]
        visit.fact = fact and fact + "s" * visit.is_system


def read_unit(
    preprocessed: Preprocessed, store: DeclarationStore, kind_of: Callable[[FileVisit], str]
) -> TranslationUnit:
    """The unit of the preprocessor's output."""
    from odsbuild.cxx.text.preprocessed import macros_changed_in

    numbers = {each: number for number, each in enumerate(preprocessed.visits)}
    visits = [
        Visit(each.path, kind_of(each) if each.parent else SOURCE, numbers[each.parent or each], number + 1)
        for each, number in numbers.items()
    ]
    listed = {0}
    for number in range(len(visits) - 1, 0, -1):
        visit = visits[number]
        visits[visit.parent].end = max(visits[visit.parent].end, visit.end)
        if visit.kind in TRACKED or number in listed:
            listed.update((number, visit.parent))
    macros, marks, gaps = _macros_of(preprocessed, {preprocessed.visits[number] for number in listed})
    unit = TranslationUnit(store, visits, store.add_text(macros), digest(preprocessed.messages))
    own = (text for each, text in preprocessed.runs if visits[numbers[each]].kind in (SOURCE, WRITTEN))
    settings = set(b" ".join(macros_changed_in(b"".join([preprocessed.prelude, *own]))).decode().split())
    includes: dict[FileVisit, tuple[int, str]] = {}
    for each, number in numbers.items():
        visit = visits[number]
        visit.ordinal, visit.spelling = includes.get(each, (-1, ""))
        if number in listed:
            includes.update(each.includes())
            visit.text, visit.content = store.add_text(each.lined_text()), store.disk.digest(each.path) or digest(b"")
            if visit.ordinal >= len(unit.listed(visit.parent).includes if number else ()):
                raise LostError  # A raw string has a line that looks like a directive.
            visit.is_fragment = visits[visit.parent].is_fragment or unit.include_of(number)[3] >= 0
            visit.marks, visit.is_system = marks.get(each, [0, 0, 0]), each.is_system
        if visit.kind in TRACKED:
            unit.refresh_fact(visit)
        elif fingerprint := each.fingerprint()[-_FACT_LENGTH:]:
            visit.text = visit.text or fingerprint
            row = store.library.get(visit.path, visit.text, each)
            # The standard headers move declarations among themselves with the order of inclusion.
            is_steady = visit.kind == STANDARD and row and settings.isdisjoint(row.tested.split())
            visit.fact = store.disk.digest(each.path)[:_FACT_LENGTH] if is_steady else fingerprint
    entered = {includes[each][0]: each.runs_before for each in preprocessed.visits[0].children if each.runs_before}
    unit.included_macros = {str(ordinal): gaps[runs] for ordinal, runs in entered.items()}
    spelled = [(visit.spelling[1:-1], visit.path) for visit in visits if visit.kind == GENERATED]
    named = preprocessed.included_names()
    unit.shared_names = sorted({each[0] for each in spelled if named.count(each[0]) != spelled.count(each)})
    store.library.save()
    return unit


def _macros_of(
    preprocessed: Preprocessed, wanted: set[FileVisit]
) -> tuple[bytes, dict[FileVisit, list[int]], list[tuple[int, int]]]:
    """The macro lines, the `marks` of those visits, and which of the lines come before each run of the source file."""
    from odsbuild.cxx.text.preprocessed import has_code

    lines = preprocessed.macros_before(0)
    marks: dict[FileVisit, list[int]] = {}
    gaps, since = [], len(lines)
    runs = [*preprocessed.runs, (preprocessed.visits[0], b"")]
    for (visit, run), changes in zip(runs, [*preprocessed.macros_by_run, []], strict=True):
        before = len(lines)
        lines += changes
        if visit in wanted:
            gaps += [] if visit.parent else [(since, before)]
            own = marks.setdefault(visit, [before, -1, 0])
            if own[1] < 0 and has_code(run):
                own[1] = before
            own[2], since = len(lines), since if visit.parent else len(lines)
    return b"".join(lines), marks, gaps
