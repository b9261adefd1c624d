"""What an emitter is, and all that it may read.

@emitter("gen-op-names", reads=["Op"])
def op_names(context: Context) -> str:
    return "".join(context.each(context.records("Op"), lambda op: op.string("opName") + "\\n"))
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from odsbuild.emitters.pieces import PieceCache
from odsbuild.emitters.visible_records import UndeclaredReadError, VisibleRecords
from odsbuild.evaluator.records import Record, RecordError

_Result = TypeVar("_Result")


class EmitterError(RecordError):
    """Raise `EmitterError(message, record, hint=...)` to reject a record, with its location."""


class Emitter(NamedTuple):
    """A generator written in Python, and what it declares that it reads. `@emitter` makes one."""

    name: str
    function: Callable[[Context], str]
    reads: tuple[str, ...]
    files: tuple[str, ...]
    locations: bool


def emitter(
    name: str, *, reads: Iterable[str], files: Iterable[str] = (), locations: bool = False
) -> Callable[[Callable[[Context], str]], Emitter]:
    """Make a function the generator called `name`.

    `reads` names the classes whose records it lists, and the records that it finds by name. Whatever those records
    refer to comes with them. `files` are the data files that it opens, relative to its own source file. With
    `locations` it may read where records are, and runs again after any edit, even to a comment.
    """
    if not isinstance(name, str) or not name or name.startswith("-"):
        raise TypeError('an emitter needs a name with no leading dash: @emitter("gen-my-table", reads=["Op"])')
    declared = _names("reads", reads), _names("files", files)
    return lambda function: Emitter(name, function, *declared, locations)


def _names(parameter: str, given: Iterable[str]) -> tuple[str, ...]:
    names = tuple(given)
    if isinstance(given, str) or not all(isinstance(name, str) for name in names):
        raise TypeError(f"`{parameter}` must be a list of strings")
    return names


class Context:
    """One run of one emitter."""

    def __init__(
        self, running: Emitter, view: VisibleRecords, input_name: str, flags: Sequence[str], pieces: PieceCache
    ) -> None:
        self._emitter = running
        self._view = view
        self._input_name = input_name
        self._options = {name: value for name, _, value in (flag.lstrip("-").partition("=") for flag in flags)}
        self._pieces = pieces

    @property
    def input_name(self) -> str:
        """The name of the input file, without its directory."""
        self._pieces.note_read("input", "")
        return self._input_name

    def option(self, name: str) -> str | None:
        """`option("dialect")` is "x" for the flag `-dialect=x`, "" for a bare `-dialect`, and else None."""
        self._pieces.note_read("option", name)
        return self._options.get(name)

    def records(self, class_name: str) -> list[Record]:
        """The records of a class in `reads`, in the order of their definition."""
        self._require_declared(class_name)
        self._pieces.note_read("class", class_name)
        return self._view.derived_from(class_name)

    def has_class(self, class_name: str) -> bool:
        """Whether the input defines a class in `reads`. If not, it probably lacks an include."""
        self._require_declared(class_name)
        self._pieces.note_read("defined", class_name)
        return class_name in self._view.database.classes

    def find(self, name: str) -> Record | None:
        """The record of this name, if it exists. `reads` must hold the name, or one of the record's classes."""
        record = self._view.find(name)
        if record is None or record.is_anonymous or not any(map(record.is_a, self._emitter.reads)):
            self._require_declared(name)
        self._pieces.note_read("record", name)
        return record

    def each(self, records: Iterable[Record], function: Callable[[Record], _Result]) -> list[_Result]:
        """`[function(record) for record in records]`, with each result cached.

        A result is a string or JSON data (tuples come back as lists). It is used again while these stay the same: the
        record and all that it refers to, the emitter's source, what `function` captures, and what it asked of this
        context. So capture little: a function that captures the list of all ops runs again for each when one changes.
        """
        return self._pieces.each(list(records), function, self._view, self._observe, self)

    def _observe(self, kind: str, name: str) -> str:
        """The present answer to a read that a piece made."""
        if kind == "input":
            return self._input_name
        if kind == "option":
            return repr(self._options.get(name))
        if kind == "defined":
            return repr(name in self._view.database.classes)
        if kind == "class":
            return self._view.digest_all(self.records(name))
        record = self._view.find(name)
        return "" if record is None else self._view.digest_all([record])

    def _require_declared(self, name: str) -> None:
        if name not in self._emitter.reads:
            raise UndeclaredReadError(f"it reads '{name}'", f'add "{name}" to its `reads`')
