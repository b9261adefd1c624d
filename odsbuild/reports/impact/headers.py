"""A hand-written header's declarations and #include lines, as `affected` and `hotspots` show them."""

from __future__ import annotations

import re
from typing import TypedDict

from odsbuild.reports.model.compile_index import CompileIndex
from odsbuild.reports.model.headers import DeclarationUse, HeaderUse
from odsbuild.reports.model.lookup import PlaceJson
from odsbuild.support.files import read_bytes


class DeclarationJson(PlaceJson):
    """A declaration of a hand-written header, whose edit compiles so many `objects`."""

    objects: int
    cpu_seconds: float


class IncludeJson(TypedDict):
    """An #include line, by which so many `objects` get a header."""

    file: str
    line: int
    text: str
    objects: int


def declaration_json(index: CompileIndex, header: HeaderUse, each: DeclarationUse) -> DeclarationJson:
    compiles = header.reach_of(each)
    return {**each.place.to_json(), "objects": len(index.objects(compiles)), "cpu_seconds": index.cpu_seconds(compiles)}


def dearest_first(index: CompileIndex, header: HeaderUse) -> list[DeclarationUse]:
    return sorted(header.declarations.values(), key=lambda each: (-index.cpu_seconds(each.compiles), each.place.line))


def includes_json(index: CompileIndex, header: HeaderUse) -> list[IncludeJson]:
    """The lines that bring it to the most files first."""
    found: list[IncludeJson] = []
    named = re.compile(rf"\s*#\s*include.*\b{re.escape(header.path.rpartition('/')[2])}\b")
    for (path, line), compiles in header.includes.items():
        lines = (read_bytes(path) or b"").decode(errors="replace").split("\n")
        line = line or next((number for number, text in enumerate(lines, 1) if named.match(text)), 0)
        text = "".join(lines[line - 1 : line]).strip()
        found.append({"file": path, "line": line, "text": text, "objects": len(index.objects(compiles))})
    return sorted(found, key=lambda each: (-each["objects"], each["file"]))
