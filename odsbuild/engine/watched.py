"""Turns what a scan saw into the paths of a depfile, so that the build tool notices every change and no other."""

from __future__ import annotations

import os

from odsbuild.engine.journal import state_path
from odsbuild.support.hashing import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

# Ninja 1.11 ends a depfile's path at any of these, or misreads it.
_UNSPEAKABLE = frozenset("'\"&;*?<>|^`\\:\t\r\n")


def shadow_directories(absent: Iterable[str]) -> list[str]:
    """A missing file in a depfile keeps its edge dirty for ever, so name the directory in which it would appear."""
    found: dict[str, None] = {}
    tried = set()
    for path in absent:
        while (path := path.rpartition("/")[0]) not in tried:
            tried.add(path)
            if os.path.isdir(path or "/"):
                found[path or "/"] = None
                break
    return list(found)


def link_holders(paths: Iterable[str]) -> list[str]:
    """The directories that change when a link on the way to one of these is pointed elsewhere or at a new file."""
    holders = []
    tried = set()
    for path in paths:
        while path and path not in tried:
            tried.add(path)
            if os.path.islink(path):
                holders += [os.path.dirname(path), os.path.dirname(os.path.realpath(path))]
            path = path.rpartition("/")[0]
    return holders


def speakable(path: str, tree: str) -> str:
    """The path itself, or a link to it inside the tree if Ninja would misread it."""
    if "/../" in path + "/" and os.path.realpath(path) != os.path.realpath(os.path.normpath(path)):
        path = os.path.realpath(path)
    path = os.path.normpath(path)
    if _UNSPEAKABLE.isdisjoint(path.removeprefix(tree)):
        return path
    link = state_path(tree, "links", digest(os.fsencode(path)))
    os.makedirs(os.path.dirname(link), exist_ok=True)
    try:
        os.symlink(path, link)
    except FileExistsError:
        pass
    return link
