"""How reports look. Colour is for terminals without NO_COLOR, and a pipe gets whole, unwrapped lines."""

from __future__ import annotations

import io
import os
import re
import sys
import time
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from odsbuild.engine.journal import STATE_DIRECTORY
from odsbuild.support.files import is_within

if TYPE_CHECKING:
    from odsbuild.reports.model.changes import RecordChange

GOOD, BUSY, BAD, FAINT, NAME = "green", "yellow", "bold red", "dim", "cyan"
_IN_EXECUTION_ROOT = re.compile(r"/[^:\n]*/execroot/[^/]+/")
_PIPE_WIDTH = 10_000
_TIME_UNITS = (("d", 86400), ("h", 3600), ("min", 60), ("s", 1))

Span = str | Text | tuple[str, str]


class Terminal:
    """Standard output, with colour and tables where it is a terminal."""

    def __init__(self) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        self._console = Console(
            markup=False,
            emoji=False,
            highlight=False,
            color_system=None if os.environ.get("NO_COLOR") else "auto",
            width=None if sys.stdout.isatty() else _PIPE_WIDTH,
        )

    def line(self, *pieces: Span) -> None:
        """Print one line. A span is text, or text and its style."""
        self._console.print(Text.assemble(*pieces), soft_wrap=True)

    def block(self, text: str, *, indent: int = 2) -> None:
        for line in text.splitlines():
            self.line(" " * indent, line)

    def show(self, renderable: RenderableType) -> None:
        """Print it, without the spaces that pad each line to the width."""
        with self._console.capture() as capture:
            self._console.print(renderable)
        for line in capture.get().splitlines():
            self.line(Text.from_ansi(line.rstrip()))

    def table(self, rows: Iterable[Sequence[Span]], *, headings: Sequence[str] = (), right: Sequence[int] = ()) -> None:
        """Print rows in columns. `right` are the columns of numbers."""
        cells = [[Text.assemble(piece) for piece in row] for row in rows]
        if not cells:
            return
        table = Table(box=None, show_header=bool(headings), pad_edge=False, header_style="bold")
        for column in range(len(cells[0])):
            heading = headings[column] if headings else ""
            table.add_column(heading, justify="right" if column in right else "left", overflow="fold")
        for row in cells:
            table.add_row(*row)
        self.show(table)


def short(path: str) -> str:
    """Relative to the working directory, if it lies there or, from the top of a build tree, beside it.

    A path in Bazel's execution root is spelled as Bazel spells it.
    """
    if found := _IN_EXECUTION_ROOT.match(path):
        return path[found.end() :]
    try:
        directory = os.getcwd()
    except FileNotFoundError:  # deleted under a watcher
        return path
    parent = os.path.dirname(directory)
    if path.startswith(parent + os.sep) and not is_within(path, directory) and os.path.isdir(STATE_DIRECTORY):
        return os.pardir + path.removeprefix(parent)
    return path if directory == os.sep else path.removeprefix(directory + os.sep)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], most: int) -> str:
    if len(names) <= most + 1:
        return ", ".join(names)
    return f"{', '.join(names[:most])} and {len(names) - most:,} more"


def size(number: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if number < 1024 or unit == "GiB":
            break
        number /= 1024
    return f"{number:.0f} B" if unit == "B" else f"{number:.1f} {unit}"


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds < 60 else f"{seconds / 60:.1f} min"


def ago(moment: float) -> str:
    passed = time.time() - moment
    return next((f"{passed // length:.0f} {unit} ago" for unit, length in _TIME_UNITS if passed >= length), "just now")


def changed_record(change: RecordChange) -> Text:
    place = f"{os.path.basename(change.file)}:{change.line}"
    return Text.assemble((change.name, NAME), (f" ({place}, {change.change})", FAINT))


def changed_records(changes: Sequence[RecordChange], most: int) -> Text:
    shown = changes if len(changes) <= most + 1 else changes[:most]
    rest = f" and {len(changes) - len(shown):,} more" if len(shown) < len(changes) else ""
    return Text(", ").join(map(changed_record, shown)) + rest
