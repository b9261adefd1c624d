"""Turns what a scan saw into the paths of a depfile, so that the build tool notices every change and no other."""

from __future__ import annotations

import os

from odsbuild.build.state import state_path
from odsbuild.support.hashing import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

# Ninja 1.11 ends a depfile's path at any of these, or misreads it.
_UNSPEAKABLE = frozenset("'\"&;*?<>|^`\\:\t\r\n")


def shadow_directories(absent: Iterable[str]) -> list[str]:
    """A missing file in a depfile keeps its edge dirty for ever, so name the directory in which it would appear."""
    found: dict[str, None] = {}
    for directory in dict.fromkeys(map(os.path.dirname, absent)):
        while not os.path.isdir(directory):
            directory = os.path.dirname(directory)
        found[directory] = None
    return list(found)


def speakable(path: str, tree: str) -> str:
    """The path itself, or a link to it inside the tree if Ninja would misread it."""
    if "/../" in path + "/" and os.path.realpath(path) != os.path.realpath(os.path.normpath(path)):
        path = os.path.realpath(path)
    path = os.path.normpath(path)
    inside = os.path.join(tree, "")
    if _UNSPEAKABLE.isdisjoint(path.removeprefix(inside)):
        return path
    link = state_path(tree, "links", digest(os.fsencode(path)))
    os.makedirs(os.path.dirname(link), exist_ok=True)
    try:
        os.symlink(path, link)
    except FileExistsError:
        pass
    return link
