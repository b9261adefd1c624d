"""What makes a hotspot dear, and what to do about it. Each of its compiles is in one piece of advice."""

from __future__ import annotations

import os
from typing import Literal, TypedDict

from odsbuild.reports.model.compile_index import CompileIndex

AdviceKind = Literal[
    "pinned",
    "common_name",
    "whole_header",
    "shared",
    "used",
    "definitions",
    "inline_body",
    "included",
    "files",
    "generators",
]
SEE_EXPLAIN = "`odsbuild explain` on one of them says more, and `odsbuild doctor` lists the remedies."
_MOST_NAMES = 3


class QuotedLineJson(TypedDict):
    """A line of C++ that some advice is about. It has `name`, which reaches the `declarations`."""

    file: str
    line: int
    text: str
    name: str
    declarations: list[str]


class AdviceJson(TypedDict):
    """One thing that makes a hotspot dear, for so many `objects` and their CPU time."""

    kind: AdviceKind
    finding: str
    remedy: str  # empty if there is none
    objects: int
    sources: list[str]
    cpu_seconds: float
    lines: list[QuotedLineJson]


class AdviceList:
    """The advice on one hotspot so far. `left` is the set of the compiles that it has yet to account for."""

    def __init__(self, index: CompileIndex, compiles: int) -> None:
        self._index = index
        self.left = compiles
        self.items: list[AdviceJson] = []

    def add(
        self, kind: AdviceKind, compiles: int, finding: str, remedy: str = "", lines: list[QuotedLineJson] | None = None
    ) -> None:
        self.left &= ~compiles
        self.items.append(
            {
                "kind": kind,
                "finding": finding,
                "remedy": remedy,
                "objects": len(self._index.objects(compiles)),
                "sources": self._sources(compiles),
                "cpu_seconds": self._index.cpu_seconds(compiles),
                "lines": lines or [],
            }
        )

    def files_that(self, compiles: int, verb: str) -> str:
        """The start of a sentence: the dearest of the files, and the verb, which is given in the plural."""
        sources = self._sources(compiles)
        return f"{listed(list(map(os.path.basename, sources)))} {verb}{'s' * (len(sources) == 1)}"

    def file_count(self, compiles: int) -> str:
        count = len(self._index.objects(compiles))
        return f"{count:,} file{'s' * (count != 1)}"

    def _sources(self, compiles: int) -> list[str]:
        members = sorted(self._index.members(compiles), key=lambda each: -each.cpu_seconds)
        return list(dict.fromkeys(each.source for each in members))


def listed(names: list[str]) -> str:
    """C++ names go without their namespaces."""
    short = [name.rpartition("::")[2] for name in names]
    if len(short) > _MOST_NAMES + 1:
        short[_MOST_NAMES:] = [f"{len(short) - _MOST_NAMES:,} more"]
    return " and ".join(filter(None, [", ".join(short[:-1]), *short[-1:]]))
