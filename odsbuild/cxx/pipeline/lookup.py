"""Finds a stored compile whose outputs are what the compiler would give now, or says why there is none."""

from __future__ import annotations

import os

from odsbuild.cache.format import BLOB
from odsbuild.cxx.objects.contents import may_hold
from odsbuild.cxx.pipeline.view import CompileView
from odsbuild.cxx.store.history import StoredCompile, large_digest
from odsbuild.support import quickjson

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.reasons import StoredReason


class Hit:
    """A stored compile, with its outputs taken from the cache."""

    def __init__(self, stored: StoredCompile, copies: dict[str, str], parts: dict[str, bytes]) -> None:
        self.stored = stored
        # For each output, the file that holds it now: a temporary one, or the output itself if that can stay.
        self.copies = copies
        self.parts = parts
        self._held: dict[bytes, bool] = {}

    def holds(self, text: bytes) -> bool:
        if text not in self._held:
            self._held[text] = any(may_hold(copy, text) for copy in self.copies.values())
        return self._held[text]

    def has_lines_of(self, path: str) -> bool:
        """Whether the object may hold a location in that file. In a slice, that would be a part's."""
        return path not in self.stored.sliced and self.holds(os.fsencode(os.path.basename(path)))

    def has_message_of(self, path: str) -> bool:
        name = os.fsencode(os.path.basename(path)).decode("latin-1")
        # A part is in a directory of that name.
        return f"{name}{':' * (path in self.stored.sliced)}" in self.stored.stderr


def look_up(view: CompileView) -> tuple[Hit | None, list[StoredReason]]:
    """A hit and what changed in spite of it, or else no hit and the reasons to compile."""
    request, disk = view.request, view.disk
    source_digest = disk.digest(request.command.source)
    # The latest compile that differs only in headers which are tracked by declaration.
    edited: tuple[StoredCompile, list[str]] | None = None
    hit, reasons = None, None
    for stored in request.history.compiles(source_digest):
        # ccache may have spelled another place's paths from its tree, and from here they can lead to other files.
        if disk.identity(request.command.source) not in map(disk.identity, stored.inputs):
            continue
        changed = stored.changed_inputs(disk)
        is_allowed = stored.is_exact or (request.mode.precompiles if stored.base else not request.mode.is_exact)
        if not is_allowed or not stored.tracked.keys() >= set(changed):
            continue
        is_described = all(_is_described(view, stored, path) for path in changed)
        if (edited and not is_described) or next(stored.other_changes(disk), None):
            continue
        if is_described and (hit := _fetch(view, stored)):
            if not any(hit.has_lines_of(path) or hit.has_message_of(path) for path in changed):
                break
        hit, edited = None, edited or (stored, changed)
    if edited and edited[1] and not hit and (hit := _fetch(view, edited[0])):
        from odsbuild.cxx.pipeline.edits import carry_over

        changed = edited[1]
        if reasons := carry_over(view, hit, changed):
            hit = None
    if hit is None:
        return None, reasons or _reasons_to_compile(view)
    request.history.put_first(source_digest, hit.stored.blob)
    return hit, [("unused_change", path, "") for path in changed]


def _is_described(view: CompileView, stored: StoredCompile, path: str) -> bool:
    """Whether only the descriptions in a generated header have changed."""
    return path in stored.codes and view.code_of(path) == stored.codes[path]


def _fetch(view: CompileView, stored: StoredCompile) -> Hit | None:
    """None if the cache has lost an output."""
    request, cache = view.request, view.request.cache
    copies: dict[str, str] = {}
    for path, blob in zip(request.command.outputs, stored.outputs, strict=False):
        if request.mode.keeps_times and large_digest(path) == blob:
            cache.touch(BLOB, blob)
            copies[path] = path
        elif cache.copy_blob(blob, copy := request.workspace.temporary(blob + str(len(copies)))):
            copies[path] = copy
        else:
            return None
    if (parts := cache.get_blob(stored.parts) if stored.parts else b"{}") is None:
        return None
    return Hit(stored, copies, {name: text.encode("latin-1") for name, text in quickjson.loads(parts).items()})


def _reasons_to_compile(view: CompileView) -> list[StoredReason]:
    request = view.request
    last = request.state.read_state(request.command.output)
    if last is None:
        return [("first_compile", "", "")]
    failed: list[StoredReason] = [("last_failed", "", "")] if last["outcome"] == "failed" else []
    if "key" not in last:  # It was split, or passed through.
        return failed or [("was_split" if "pieces" in last else "not_in_cache", "", "")]
    if changed := [part for part, value in request.key_parts.items() if last["key"].get(part) != value]:
        return [(f"{part}_changed", "", "") for part in changed]
    reasons: list[StoredReason] = []
    if stored := request.last_compile():
        reasons += [("file_changed", path, "") for path in stored.changed_inputs(view.disk)]
        reasons = reasons or list(stored.other_changes(view.disk))
    return reasons or failed or [("not_in_cache", "", "")]
