"""Who a tblgen is: its content, its version and its options. Asked once per binary, then remembered in the cache."""

from __future__ import annotations

import os

from odsbuild.support.errors import OdsbuildError
from odsbuild.support.files import is_settled, signature
from odsbuild.support.hashing import digest_fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from odsbuild.cache.store import Cache

_PROBE_VERSION = "3"


class Tool:
    """name: what it calls itself. version: LLVM's major version, or 0. files: the program and its libraries.
    options: whether each takes a value. It and `generators` are empty if the program does not list them.
    adds_flags: it is a script with a -I or -D of its own, so it reads other text than its command line says.
    unknown_parts: why `files` may be incomplete, if so.
    """

    def __init__(self, path: str, facts: dict[str, Any]) -> None:
        self.path = path
        self.digest: str = facts["digest"]
        self.name: str = facts["name"]
        self.version: int = facts["version"]
        self.generators: list[str] = facts["generators"]
        self.options: dict[str, bool] = facts["options"]
        self.adds_flags: bool = facts["adds_flags"]
        self.unknown_parts: str = facts["unknown_parts"]
        self._signatures: dict[str, str] = facts["files"]
        self.files = list(self._signatures)

    def is_current(self) -> bool:
        return all(signature(path) == before for path, before in self._signatures.items())


def identify(path: str, cache: Cache) -> Tool:
    key = digest_fields(_PROBE_VERSION, path, signature(path), os.environ.get("LD_LIBRARY_PATH", ""))
    facts = cache.get("tool", key)
    if facts is not None and (tool := Tool(path, facts)).is_current():
        return tool
    from odsbuild.backends.probe import probe

    settled = is_settled(signature(path))
    try:
        facts = probe(path)
    except OSError as error:
        hint = "build or install it, or name another with `tblgen` in odsbuild.toml and run `odsbuild configure`"
        raise OdsbuildError(f"cannot run {path}: {error.strerror}", hint=hint) from None
    if settled and facts.pop("answered") and not facts["unknown_parts"]:
        cache.put("tool", key, facts)
    return Tool(path, facts)
