"""Who a tblgen is: its content, its version and its options. Asked once per binary, then remembered in the cache."""

from __future__ import annotations

import os

from odsbuild.support.errors import OdsbuildError, is_lack_of_room
from odsbuild.support.files import is_settled, read_bytes, signature
from odsbuild.support.hashing import digest, digest_fields
from odsbuild.support.process import find_program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.backends.inspection import ToolFacts
    from odsbuild.cache.store import Cache

_FACTS_VERSION = "5"


class Tool:
    """One tblgen program. `ToolFacts` explains the attributes."""

    def __init__(self, path: str, facts: ToolFacts) -> None:
        self.path = path
        self.digest = facts["digest"]
        self.name = facts["name"]
        self.version = facts["version"]
        self.generators = facts["generators"]
        self.options = facts["options"]
        self.is_stock = facts["is_stock"]
        self.is_wrapper = facts["is_wrapper"]
        self.handles_output = facts["handles_output"]
        self.own_code = facts["own_code"]
        self.foreign_words = facts["foreign_words"]
        self._contents = facts["contents"]
        self._look_ups = facts["look_ups"]
        self.unknown_parts = facts["unknown_parts"]
        self._signatures = facts["files"]
        self.files = list(self._signatures)

    def is_current(self) -> bool:
        # A write through a memory map may leave the signature as it was.
        return (
            all(signature(path) == before for path, before in self._signatures.items())
            and all(digest(read_bytes(path) or b"") == before for path, before in self._contents.items())
            and all(find_program(name) == path for name, path in self._look_ups.items())
        )


def identify(path: str, cache: Cache) -> Tool:
    loader_settings = (os.environ.get(name, "") for name in ("LD_LIBRARY_PATH", "LD_PRELOAD"))
    key = digest_fields(_FACTS_VERSION, path, signature(path), *loader_settings)
    facts: ToolFacts | None = cache.get("tool", key)
    if facts is not None and (tool := Tool(path, facts)).is_current():
        return tool
    from odsbuild.backends.inspection import inspect_tool

    settled = is_settled(signature(path))
    try:
        facts, answered = inspect_tool(path)
    except OSError as error:
        if is_lack_of_room(error):
            raise
        hint = "build or install it, or name another with `tblgen` in odsbuild.toml and run `odsbuild configure`"
        if os.access(path, os.X_OK):
            hint = "if it is a script, it needs LF line ends, and a first line with `#!` and a program that exists"
        raise OdsbuildError(f"cannot run {path}: {error.strerror}", hint=hint) from None
    if settled and answered and not facts["unknown_parts"]:
        cache.put("tool", key, facts)
    return Tool(path, facts)
