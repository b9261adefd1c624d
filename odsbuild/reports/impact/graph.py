"""The include graph and the dependencies of a record, with MLIR's own files folded away."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import TypedDict

from odsbuild.keys.closure import RecordGraph
from odsbuild.reports.model.lookup import Place, Sources, output_name, place_of

_LANDMARK = "mlir/IR/OpBase.td"
_LIBRARY_FOLDERS = ("mlir", "llvm")


class NodeJson(TypedDict):
    """A Node in `graph --json`."""

    id: str
    label: str
    kind: str
    file: str
    line: int | None
    folded: bool
    depends_on: list[str]
    outputs: list[str]


@dataclass
class Node:
    """A file, or a record. A folded node is one of MLIR's own, and what it depends on is left out."""

    id: str
    label: str
    kind: str  # "file", or a statement's keyword
    file: str
    line: int | None
    folded: bool
    depends_on: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)  # of a file that is an input

    def to_json(self) -> NodeJson:
        return {
            "id": self.id,
            "label": self.label,
            "kind": self.kind,
            "file": self.file,
            "line": self.line,
            "folded": self.folded,
            "depends_on": self.depends_on,
            "outputs": self.outputs,
        }


class GraphJson(TypedDict):
    """A Graph in `graph --json`."""

    roots: list[str]
    nodes: list[NodeJson]
    errors: list[str]


@dataclass
class Graph:
    """The files or records that some roots depend on."""

    roots: list[str]
    nodes: list[Node]
    errors: list[str]

    def to_json(self) -> GraphJson:
        return {"roots": self.roots, "nodes": [each.to_json() for each in self.nodes], "errors": self.errors}


def dependency_graph(sources: Sources, name: str | None, *, fold: bool) -> Graph:
    """The graph of every input, or of the file or record called `name`."""
    library = _Library(sources, fold=fold)
    if name is None:
        return _file_graph(
            sources, library, [sources.real(keys.unit.sources[0].path) for keys in sources.units() if keys.unit.sources]
        )
    if not name.isidentifier() and (files := sources.find_files(name)):
        graph = _file_graph(sources, library, files)
        if graph.roots:
            return graph
    elif places := sources.find_record(name):
        return _record_graph(sources, library, places)
    raise sources.unknown(name)


class _Library:
    """MLIR's own files are those beside OpBase.td's, but for the folders that hold the project's inputs."""

    def __init__(self, sources: Sources, *, fold: bool) -> None:
        paths = {path for keys in sources.units() for path in keys.unit.snapshot["files"]} if fold else set()
        roots = {path.removesuffix(_LANDMARK) for path in paths if path.endswith(f"/{_LANDMARK}")}
        roots.update(path.rpartition("mlir/Pass/")[0] for path in paths if path.endswith("/mlir/Pass/PassBase.td"))
        self._prefixes = tuple(f"{sources.real(root)}/{folder}/" for root in roots for folder in _LIBRARY_FOLDERS)
        self._own = {os.path.dirname(sources.real(os.path.join(job.cwd, job.input))) for job in sources.jobs}

    def holds(self, real_path: str) -> bool:
        return real_path.startswith(self._prefixes) and os.path.dirname(real_path) not in self._own


def _file_graph(sources: Sources, library: _Library, roots: list[str]) -> Graph:
    nodes: dict[str, Node] = {}
    for keys in sources.units():
        for source in keys.unit.sources:
            path = sources.real(source.path)
            if path not in nodes:
                label = _input_label(path, keys.unit.cwd, keys.unit.spellings[1:], sources)
                folded = library.holds(path) and path not in roots
                nodes[path] = Node(path, source.name if source.parent else label, "file", path, None, folded)
            if source.parent is not None:
                parent = nodes[sources.real(source.parent.path)]
                if not parent.folded and path not in parent.depends_on:
                    parent.depends_on.append(path)
    for tree_output in sources.outputs:
        if node := nodes.get(sources.real(os.path.join(tree_output.job.cwd, tree_output.job.input))):
            node.outputs.append(output_name(sources.tree, tree_output.job))
    roots = [root for root in dict.fromkeys(roots) if root in nodes]
    reached, pending = set(roots), list(roots)
    while pending:
        fresh = set(nodes[pending.pop()].depends_on) - reached
        reached |= fresh
        pending += fresh
    return Graph(roots, [node for node in nodes.values() if node.id in reached], sources.errors())


def _input_label(path: str, cwd: str, include_dirs: list[str], sources: Sources) -> str:
    """The longest spelling by which it could be included."""
    roots = [os.path.join(sources.real(os.path.join(cwd, directory)), "") for directory in include_dirs]
    spellings = [path.removeprefix(root) for root in roots if path.startswith(root)]
    return max(spellings, key=len, default=os.path.relpath(path, sources.tree.source_directory()))


def _record_graph(sources: Sources, library: _Library, places: list[Place]) -> Graph:
    """The graph of a record. Each definition is shown as the first input that holds it sees it."""
    nodes: dict[str, Node] = {}
    roots = []
    for place in places:
        graph, start = next(
            (keys.graph, position) for keys in sources.units() for position in sources.positions(keys.graph, [place])
        )
        roots.append(_record_id(graph, start))
        pending = [start]
        while pending:
            position = pending.pop()
            if (name := _record_id(graph, position)) in nodes:
                continue
            at = place_of(graph, position)
            folded = position != start and library.holds(sources.real(at.file))
            used = [] if folded else sorted(graph.used_by(position))
            nodes[name] = Node(name, at.name, at.kind, at.file, at.line, folded, [_record_id(graph, to) for to in used])
            pending += reversed(used)
    return Graph(roots, list(nodes.values()), sources.errors())


def _record_id(graph: RecordGraph, position: int) -> str:
    place = place_of(graph, position)
    return f"{place.name}@{place.file}:{place.line}"


def as_dot(graph: Graph) -> str:
    """Arrows point at what is depended on. All of MLIR's files make one node, and so do the outputs of one input."""
    names = {
        node.id: "mlir" if node.folded and node.kind == "file" else f"n{at}" for at, node in enumerate(graph.nodes)
    }
    lines = [
        "rankdir=LR",
        'node [shape=box, style="rounded,filled", fillcolor="#e8f0fe", color="#5f6368"]',
        "node [fontname=Helvetica, fontsize=11]",
        'edge [color="#5f6368", arrowsize=0.7]',
    ]
    grey = 'fillcolor="#eeeeee", color="#bbbbbb"'
    for node in graph.nodes:
        name = names[node.id]
        if name == "mlir":
            lines.append(f'mlir [label="MLIR\'s own files", {grey}]')
            continue
        place = "" if node.line is None else f"\\n{_escape(os.path.basename(node.file))}:{node.line}"
        lines.append(f'{name} [label="{_escape(node.label)}{place}"{f", {grey}" if node.folded else ""}]')
        if node.outputs:
            listing = "".join(f"{_escape(os.path.basename(output))}\\l" for output in node.outputs)
            lines.append(f'{name}_outputs [label="{listing}", shape=note, style=filled, fillcolor="#e6f4ea"]')
            lines.append(f"{name}_outputs -> {name} [style=dashed]")
        for used in node.depends_on:
            lines.append(f"{name} -> {names[used]}" + (' [color="#bbbbbb"]' if names[used] == "mlir" else ""))
    return "digraph odsbuild {\n" + "".join(f"  {line};\n" for line in dict.fromkeys(lines)) + "}\n"


def _escape(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"')
