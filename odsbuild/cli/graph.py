"""`odsbuild graph`."""

from __future__ import annotations

import os

import click
from rich.text import Text
from rich.tree import Tree

from odsbuild.cache.store import Cache
from odsbuild.cli.completion import complete_subject
from odsbuild.cli.options import build_dir_option, json_option, print_json, refuse_idle
from odsbuild.cli.terminal import FAINT, GOOD, NAME, Terminal, count, some
from odsbuild.engine.view import View
from odsbuild.reports.impact.graph import Graph, Node, as_dot, dependency_graph
from odsbuild.reports.model.lookup import Sources
from odsbuild.trees.opening import preview_tree

_MOST_FOLDED_NAMES = 4
# Deeper than this a tree runs off the screen, so the branch starts again at the margin.
_DEEPEST = 12


@click.command(short_help="Draw the includes, or a record's dependencies.")
@build_dir_option
@click.option("--format", "form", type=click.Choice(["tree", "dot", "json"]), help="[default: tree]")
@click.option("--all", "unfold", is_flag=True, help="Unfold MLIR's own files and records.")
@json_option
@click.argument("subject", metavar="[FILE|RECORD]", required=False, shell_complete=complete_subject)
def graph(build_dir: str, form: str | None, unfold: bool, as_json: bool, subject: str | None) -> None:
    """Show what each input includes, what FILE includes, or what RECORD depends on.

    \b
    Example:
      odsbuild graph Calc_AddOp
      odsbuild graph --format dot | dot -Tsvg > graph.svg
    """
    if as_json and form != "json":
        refuse_idle("with --json", {"--format": form})
    found = dependency_graph(Sources(preview_tree(build_dir), View(Cache())), subject, fold=not unfold)
    if as_json or form == "json":
        print_json(found.to_json())
        return
    for error in found.errors:
        click.echo(error, err=True)
    if form == "dot":
        click.echo(as_dot(found).encode("utf-8", "backslashreplace"), nl=False)
        return
    terminal = Terminal()
    for tree in _Drawing(found).trees():
        terminal.show(tree)


class _Drawing:
    """A graph as trees of text. Each node is opened once; an input at the margin, with its outputs."""

    def __init__(self, graph: Graph) -> None:
        self._nodes = {node.id: node for node in graph.nodes}
        self._roots = list(graph.roots)
        self._opened = set(graph.roots)

    def trees(self) -> list[Tree]:
        trees = []
        for root in self._roots:
            node = self._nodes[root]
            trees.append(Tree(_label(node, "bold"), guide_style=FAINT))
            if node.outputs:
                trees[-1].add(
                    Text.assemble(("generates ", FAINT), (", ".join(map(os.path.basename, node.outputs)), GOOD))
                )
            self._open(node, trees[-1], 1)
        return trees

    def _open(self, node: Node, tree: Tree, depth: int) -> None:
        used = [self._nodes[name] for name in node.depends_on]
        for child in used:
            if child.folded:
                continue
            label = _label(child, NAME)
            if not child.depends_on or (child.id not in self._opened and depth < _DEEPEST):
                self._opened.add(child.id)
                self._open(child, tree.add(label), depth + 1)
                continue
            if child.id not in self._opened:
                self._opened.add(child.id)
                self._roots.append(child.id)
            tree.add(label + Text(" ...", FAINT))
        if folded := list(dict.fromkeys(os.path.basename(child.label) for child in used if child.folded)):
            what = count(len(folded), "file" if node.kind == "file" else "record")
            tree.add(Text(f"{what} of MLIR's: {some(folded, _MOST_FOLDED_NAMES)}", FAINT))


def _label(node: Node, style: str) -> Text:
    place = "" if node.line is None else f"  {node.kind}, {os.path.basename(node.file)}:{node.line}"
    return Text.assemble((node.label, style), (place, FAINT))
