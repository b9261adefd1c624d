"""An entry's attachments: plain files beside it, which are counted, checked and removed with it."""

from __future__ import annotations

import os

from odsbuild.cache.format import ATTACHMENTS
from odsbuild.support.files import remove
from odsbuild.support.hashing import digest_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


def are_intact(entry_path: str, entry: Mapping[str, Any]) -> bool:
    """Whether each attachment has the content that the entry was stored with."""
    try:
        return all(digest_file(entry_path + suffix) == seen for suffix, seen in entry.get(ATTACHMENTS, {}).items())
    except OSError:
        return False


def remove_with_attachments(entry_path: str) -> int:
    """Remove an entry, whatever state it is in. Returns the bytes that this freed."""
    directory, key = os.path.split(entry_path)
    freed = 0
    try:
        # The entry sorts first, so no reader finds it without its attachments.
        for name in sorted(os.listdir(directory)):
            if name.partition(".")[0] == key:
                path = os.path.join(directory, name)
                size = os.lstat(path).st_size
                freed += size if remove(path) else 0
    except OSError:
        pass  # Another process is removing it.
    return freed
