"""Shell completion of outputs and records. It writes nothing, and on any error offers nothing."""

from __future__ import annotations

import os

import click
from click.shell_completion import CompletionItem

from odsbuild.cache.store import Cache
from odsbuild.engine.view import View
from odsbuild.reports.model.lookup import Sources
from odsbuild.reports.model.outputs import plain_outputs, reported_outputs
from odsbuild.support.errors import OdsbuildError
from odsbuild.trees.opening import open_tree
from odsbuild.trees.tree import BuildTree


def complete_output(context: click.Context, _parameter: click.Parameter, start: str) -> list[str]:
    try:
        known = reported_outputs(tree := _tree(context))
        names = {os.path.basename(each.paths[0]) for group in (known, plain_outputs(tree, known)) for each in group}
    except (OdsbuildError, OSError):
        return []
    return sorted(name for name in names if name.startswith(start))


def complete_subject(context: click.Context, _parameter: click.Parameter, start: str) -> list[CompletionItem]:
    """Records, or else files."""
    try:
        names = Sources(_tree(context), View(Cache(mode="read-only"))).record_names() if start.isidentifier() else set()
    except (OdsbuildError, OSError):
        names = set()
    records = [CompletionItem(name) for name in sorted(names) if name.startswith(start)]
    return records or [CompletionItem(start, type="file")]


def _tree(context: click.Context) -> BuildTree:
    # While completing, click parses the options but calls no command, so -C has not taken effect.
    directory = context.find_root().params.get("directory") or ""
    return open_tree(os.path.join(directory, context.params["build_dir"]))
