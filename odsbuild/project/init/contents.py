"""What each .td file offers to the generators, told from the record graph without evaluating anything."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field

from odsbuild.keys.builder import UnitKeys
from odsbuild.keys.closure import RecordGraph

OP, TYPE, ATTRIBUTE, DIALECT = "Op", "TypeDef", "AttrDef", "Dialect"
_OWNED_BY_A_DIALECT = (OP, TYPE, ATTRIBUTE)
_MADE_BY_ANY_INCLUDER = ("EnumInfo", "PassBase", "Pattern")
_KINDS = {
    **{kind: (kind,) for kind in (*_OWNED_BY_A_DIALECT, DIALECT, "PassBase", "Pattern")},
    **{f"{kind}Interface": (f"{kind}Interface",) for kind in ("Op", "Type", "Attr", "Dialect")},
    "EnumInfo": ("EnumInfo", "EnumAttrInfo"),
}
# These derive from the interface classes, but define no interface.
_DECLARES_METHODS = re.compile(r"Declare\w+InterfaceMethods")
_DIALECT_NAME = re.compile(r'\blet\s+name\s*=\s*"([^"\n]*)"')

Spot = tuple[str, int]  # a statement's file and line


@dataclass
class Contents:
    """What a .td file holds.

    own: the kinds of record that the file itself defines. dialects: the names of those among them.
    visible: by kind and dialect, the records that a generator would see, wherever they are defined.
    passes: the names of those that it would see.
    in_parts: by included file, its enums, passes and patterns, as kinds.
    """

    path: str
    files: set[str]
    own: set[str] = field(default_factory=set)
    dialects: list[str] = field(default_factory=list)
    passes: set[str] = field(default_factory=set)
    in_parts: dict[str, set[str]] = field(default_factory=dict)
    visible: dict[tuple[str, str], set[Spot]] = field(default_factory=dict)

    def of(self, kind: str, dialect: str) -> set[Spot]:
        return self.visible.get((kind, dialect), set())


def read_contents(path: str, keys: UnitKeys) -> Contents:
    graph, files = keys.graph, set(map(os.path.normpath, keys.unit.snapshot["files"]))
    contents = Contents(path, files)
    dialects = {graph.statements[at].name: _dialect_name(graph, at) for at in _records(graph, (DIALECT,))}
    for kind, classes in _KINDS.items():
        for position in _records(graph, classes):
            statement, source = graph.statements[position], graph.sources[position]
            if source.parent is None:
                contents.own.add(kind)
                if kind == DIALECT and dialects[statement.name]:
                    contents.dialects.append(dialects[statement.name])
            elif kind in _MADE_BY_ANY_INCLUDER:
                contents.in_parts.setdefault(os.path.normpath(source.path), set()).add(kind)
            if kind == "PassBase":
                contents.passes.add(statement.name)
            if kind in _OWNED_BY_A_DIALECT:
                dialect = _owner(graph, position, dialects)
                contents.visible.setdefault((kind, dialect), set()).add((os.path.normpath(source.path), statement.line))
    return contents


def _records(graph: RecordGraph, classes: tuple[str, ...]) -> list[int]:
    """The statements that define such a record outright. One that only holds an inline record is left out."""
    family, found = set(classes), []
    for position in sorted(graph.makers_of(classes)):
        statement = graph.statements[position]
        # Only patterns are commonly nameless. Any other nameless record is taken to be an inline one.
        parents = f"{statement.derives} {statement.instantiates}" if "Pattern" in classes else statement.derives
        if family.isdisjoint(parents.split()) or _DECLARES_METHODS.fullmatch(statement.name):
            continue
        if statement.kind in ("class", "multiclass"):
            family.add(statement.name)
        elif statement.kind not in ("defvar", "let"):
            found.append(position)
    return found


def _dialect_name(graph: RecordGraph, position: int) -> str:
    lines = graph.sources[position].text.split("\n")[graph.statements[position].line - 1 :]
    match = _DIALECT_NAME.search("\n".join(lines))
    return match[1] if match else ""


def _owner(graph: RecordGraph, position: int, dialects: dict[str, str]) -> str:
    """The dialect that the statement names, or else the nearest of its classes."""
    pending, seen = [position], {position}
    while pending:
        statement = graph.statements[pending.pop(0)]
        for name in statement.uses.split():
            if name in dialects:
                return dialects[name]
        parents = statement.derives or statement.instantiates
        fresh = [at for name in parents.split() for at in graph.definitions.get(name, ()) if at not in seen]
        seen.update(fresh)
        pending += fresh
    return ""
