"""Earlier compiles whose slices carry over to this one, so that the preprocessor need not run.

One is the command's latest, if only declarations or the source file's text below its #include lines have changed.
Another is the same file's in another checkout or build tree. Every other file that it read must be the same here.
"""

from __future__ import annotations

import os

from odsbuild.cxx.reasons import UNOPTIMISED_GCC
from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.slicing.contexts import InclusionContexts
from odsbuild.cxx.slicing.header import VERSION, HeaderPiece, SplitHeader, words
from odsbuild.cxx.slicing.macros import MacroTable
from odsbuild.cxx.slicing.plan import SlicePlan, add_reached_names, unmovable_names
from odsbuild.cxx.slicing.sliced_header import SlicedHeader
from odsbuild.cxx.slicing.slices import UsedNames, make_slice, unpack_slices
from odsbuild.cxx.store.history import StoredCompile
from odsbuild.support import quickjson
from odsbuild.support.disk import Disk
from odsbuild.support.hashing import digest, digest_fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import TypedDict

    from odsbuild.cxx.changes import Changes
    from odsbuild.cxx.slicing.sliced_header import StoredReason

    class OutlineDocument(TypedDict):
        """A blob with what it takes to work a compile's usage out again."""

        source: str  # the blob of the source file's text
        macros: str  # the blob of its MacroTable
        added_names: str
        shapes: dict[str, str]  # of each sliced header, by its spelling

    class PrecedentDocument(TypedDict):
        """One tree's latest compile of a text. A cache entry of the kind `precedent` lists some."""

        directory: str
        arguments: list[str]
        record: str


_KIND = "precedent"
_MOST_TREES = 4
_TREE_SETTINGS = ("CCACHE_BASEDIR=", "CCACHE_CONFIGPATH=")
# With these, the definitions in a generated file may change what a macro means after them.
_CHANGES_MACROS = {"define", "undef", "_Pragma"}


class _NeedsPreprocessorError(Exception):
    """Only the preprocessor can tell what the file uses now."""


class Move:
    """The change of directory from another tree to this one. It is a guess, which the files' contents must bear out."""

    def __init__(self, old: str = "", new: str = "") -> None:
        self._old = old
        self._new = new

    def argument(self, word: str) -> str:
        option, slash, path = word.partition("/")
        rest = (slash + path).removeprefix(self._old)
        return option + self._new + rest if rest != slash + path and rest[:1] in ("", "/", "=") else word

    def document(self, data: bytes) -> bytes:
        """A JSON text with its paths moved."""
        old, new = (quickjson.dumps(path)[1:-1] for path in (self._old, self._new))
        for before, after in ((b'"', b"/"), (b" ", b"/"), (b'"', b'"')) if old else ():
            data = data.replace(before + old + after, before + new + after)
        return data


class Precedent:
    """A stored compile, with its paths as they are here. Unless `is_same_text`, the compiler would read other text."""

    def __init__(self, record: StoredCompile, plan: SlicePlan | None, is_same_text: bool) -> None:
        self.record = record
        # None if there is nothing to slice.
        self.plan = plan
        self.is_same_text = is_same_text


class Precedents:
    """The precedents of one request."""

    def __init__(self, request: CompileRequest, disk: Disk) -> None:
        self._request = request
        self._cache = request.cache
        self._disk = disk
        command = request.command
        # Only paths may differ between trees, and none in a macro's value.
        arguments = zip(["", *command.arguments], command.arguments, strict=False)
        fixed = [word for last, word in arguments if "/" not in word or last == "-D" or word.startswith(("-D", "-Wp,"))]
        environment = [setting for setting in request.toolchain.environment if not setting.startswith(_TREE_SETTINGS)]
        self._key = digest_fields(
            VERSION,
            disk.digest(command.source),
            *(request.toolchain.identity, *request.toolchain.wrapper_flags, *environment, *fixed),
        )

    def find(self, changes: Changes) -> Precedent | None:
        request = self._request
        if request.precompiles:
            # Choosing a base takes the preprocessor. Another tree's choice is worth repeating only for a cache hit.
            if not request.command.is_cached or request.model_base:
                return None
        elif (own := changes.since(request.history.latest())) and all(map(self._is_bearable, own[1])):
            if found := self._carry(own[0], Move(), is_same_text=not own[1]):
                return found
        for record, move in self._elsewhere():
            differences = record.differences(self._disk, self._request.headers, self._cache)
            if not next(differences, None) and (found := self._carry(record, move, is_same_text=True)):
                return found
        return None

    def add(self, blob: str) -> None:
        """Offer a stored compile to other trees."""
        here = os.getcwd()
        own: PrecedentDocument = {"directory": here, "arguments": self._request.command.arguments, "record": blob}
        others = [entry for entry in self._entries() if entry["directory"] != here]
        self._cache.put(_KIND, self._key, {"trees": [own, *others][:_MOST_TREES]})

    def save_outline(self, plan: SlicePlan) -> str:
        """Store what a later edit will need of the plan, and return its blob."""
        if plan.macros is None:
            return ""
        outline: OutlineDocument = {
            "source": self._cache.put_blob(self._disk.read(self._request.command.source) or b""),
            "macros": self._cache.put_blob(plan.macros.to_bytes()),
            "added_names": " ".join(plan.added_names),
            "shapes": {header.spelling: _shape_of(self._split(header)) for header, _ in plan.slices},
        }
        return self._cache.put_blob(quickjson.dumps(outline))

    def _entries(self) -> list[PrecedentDocument]:
        return list((self._cache.get(_KIND, self._key) or {}).get("trees", []))

    def _elsewhere(self) -> Iterator[tuple[StoredCompile, Move]]:
        command = self._request.command
        directories = list(dict.fromkeys(command.include_directories + self._request.toolchain.system_directories))
        for entry in self._entries():
            moves = _moves(entry["directory"], os.getcwd()) if entry["directory"] != os.getcwd() else ()
            move = next((m for m in moves if list(map(m.argument, entry["arguments"])) == command.arguments), None)
            if move and (data := self._cache.get_blob(entry["record"])):
                record = StoredCompile.from_bytes(move.document(data))
                # An absolute name in the text would not move with the rest.
                is_movable = not any(spelled.startswith("/") for spelled in record.lookups.searched)
                if is_movable and record.lookups.search_directories == directories:
                    yield record, move

    def _is_bearable(self, difference: StoredReason) -> bool:
        kind, subject, _ = difference
        if kind == "file_changed":
            return self._disk.identity(subject) == self._disk.identity(self._request.command.source)
        return kind.startswith(("declaration_", "layout_"))

    def _carry(self, record: StoredCompile, move: Move, is_same_text: bool) -> Precedent | None:
        if record.base and not self._has_base(record):
            return None
        if not record.headers:
            return Precedent(record, None, True) if is_same_text and not (record.obstacle or record.whole) else None
        usage, contexts = record.load_usage(self._cache), self._cache.get_blob(record.contexts)
        if usage is None or contexts is None or record.obstacle not in ("", UNOPTIMISED_GCC):
            return None
        plan = SlicePlan(usage, InclusionContexts.from_bytes(move.document(contexts)), dict(record.whole))
        is_unchanged = is_same_text and not record.changed_headers(self._disk)
        if is_unchanged and (packed := self._cache.get_blob(record.slices)):
            plan.slices = list(zip(record.headers, unpack_slices(packed), strict=True))
            return Precedent(record, plan, is_same_text)
        try:
            if not is_same_text:
                self._update_usage(record, plan)
            for old in record.headers:
                made = make_slice(self._split(old), old.path, plan.usage, old.guards, old.is_system)
                fields = (self._disk.digest(old.path), digest(made.text), made.declarations)
                plan.slices.append((SlicedHeader(old.path, old.spelling, old.guards, old.is_system, *fields), made))
        except _NeedsPreprocessorError:
            return None
        return Precedent(record, plan, is_same_text)

    def _has_base(self, record: StoredCompile) -> bool:
        """Whether the base that the record was made with can serve again. Warnings would need its tests."""
        if not self._request.precompiles or record.stderr:
            return False
        from odsbuild.cxx.pch.stored import StoredBase

        base = StoredBase.load(self._cache, record.base)
        return base is not None and base.is_usable(self._disk)

    def _update_usage(self, record: StoredCompile, plan: SlicePlan) -> None:
        from odsbuild.cxx.slicing.source_text import names_after_edit

        outline: OutlineDocument = quickjson.loads(self._blob(record.outline))
        trusted = {entry.path for entry in plan.contexts.entries if entry.is_trusted}
        for header in record.recoded_headers(self._disk, self._request.headers):
            shape = _shape_of(self._split(header))
            if not shape or shape != outline["shapes"][header.spelling] or header.path in trusted:
                raise _NeedsPreprocessorError
        written = names_after_edit(self._blob(outline["source"]), self._disk.read(self._request.command.source) or b"")
        if written is None:
            raise _NeedsPreprocessorError
        plan.macros = macros = MacroTable.from_bytes(self._blob(outline["macros"]))
        unmovable = unmovable_names(self._request.command.is_exact)

        def names_in(piece: HeaderPiece) -> set[str]:
            reach = macros.reach_of(words(piece.text))
            if macros.may_paste(reach) or not unmovable.isdisjoint(reach):
                raise _NeedsPreprocessorError
            return reach

        written = macros.reach_of(written)
        if macros.may_paste(written):
            raise _NeedsPreprocessorError
        lasting = plan.usage.names.difference(outline["added_names"].split())
        plan.usage = UsedNames(lasting | written, plan.usage.macros, plan.usage.hazards)
        add_reached_names(plan.usage, [(self._split(header), header.guards, names_in) for header in record.headers])
        plan.added_names = plan.usage.names - lasting

    def _split(self, header: SlicedHeader) -> SplitHeader:
        split = self._request.headers.get(self._disk.read(header.path) or b"")
        if isinstance(split, str):
            raise _NeedsPreprocessorError
        return split

    def _blob(self, name: str) -> bytes:
        if (data := self._cache.get_blob(name)) is None:
            raise _NeedsPreprocessorError
        return data


def _moves(old: str, new: str) -> Iterator[Move]:
    """No move at all, and then each pair of directories under which the two have the same path."""
    yield Move()
    while old and new:
        yield Move(old, new)
        (old, _, old_name), (new, _, new_name) = old.rpartition("/"), new.rpartition("/")
        if old_name != new_name:
            return


def _shape_of(header: SplitHeader) -> str:
    """A digest of all that the preprocessor does in a header. Nothing if that cannot be told."""
    if any(f" {word} " in f" {header.vocabulary} " for word in _CHANGES_MACROS):
        return ""
    rows = [(s.guards, s.defines, s.undefines, s.errors, bool(s.pieces)) for s in header.sections if s.guards]
    return digest_fields(str(rows), str(any(section.pieces for section in header.sections if not section.guards)))
