"""The walk along symbolic links: where a path leads, and which links it passes on the way."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# As many as Linux follows.
_MOST_LINKS = 40


def link_target(path: str) -> str | None:
    """What a link holds, or None if the path is no link."""
    try:
        return os.readlink(path)
    except (OSError, ValueError):
        return None


class LinkWalk:
    """Resolves paths, chained and dangling links too. `links` gathers every link that was passed, by its real name."""

    def __init__(self, read_link: Callable[[str], str | None] = link_target) -> None:
        self.links: dict[str, None] = {}
        self._read_link = read_link
        self._resolved: dict[str, str] = {}

    def resolve(self, path: str, depth: int = 0) -> str:
        """The absolute path without links that `path` stands for, whether or not there is a file."""
        if path not in self._resolved:
            parent, name = os.path.split(path)
            if parent == path:
                return os.path.abspath(path)
            real = os.path.normpath(os.path.join(self.resolve(parent, depth), name))
            target = self._read_link(real)
            if target is not None:
                self.links[real] = None
                # Stands for the answer while the target is followed, so that a loop ends.
                self._resolved[path] = real
                if depth < _MOST_LINKS:
                    real = self.resolve(os.path.join(os.path.dirname(real), target), depth + 1)
            self._resolved[path] = real
        return self._resolved[path]
