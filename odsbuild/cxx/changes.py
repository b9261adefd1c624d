"""What differs from a command's earlier compiles: for `explain`, and to find one whose slices carry over."""

from __future__ import annotations

from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.store.history import StoredCompile
from odsbuild.support.disk import Disk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.slicing.sliced_header import StoredReason

    Comparison = tuple[StoredCompile, list[StoredReason]]


class Changes:
    """The differences between a view and the last time that a request's object was made."""

    def __init__(self, request: CompileRequest, disk: Disk) -> None:
        self._request = request
        self._disk = disk
        self._compared: dict[str, Comparison | None] = {}
        self._last = last = request.state.read_state(request.command.output)
        self.last_blob = last.get("record", "") if last else ""
        self._declarations = last.get("declarations", {}) if last else {}
        self.had_generated_headers = bool(self._declarations or (last and last.get("whole")))

    def since(self, blob: str) -> Comparison | None:
        """A stored compile and all that differs from it. None if the cache has lost it."""
        if blob not in self._compared:
            request = self._request
            record = StoredCompile.load(request.cache, blob)
            differences = list(record.differences(self._disk, request.headers, request.cache)) if record else []
            self._compared[blob] = (record, differences) if record else None
        return self._compared[blob]

    def reasons_to_compile(self) -> list[StoredReason]:
        last = self._last
        if last is None or "key" not in last:
            return [("first_compile", "", "")]
        if changed := [part for part, value in self._request.key_parts.items() if last["key"].get(part) != value]:
            return [(f"{part}_changed", "", "") for part in changed]
        compared = self.since(self.last_blob)
        return list(compared[1]) if compared and compared[1] else [("not_in_cache", "", "")]

    def newly_used(self, record: StoredCompile, reasons: list[StoredReason]) -> list[StoredReason]:
        """The declarations that a changed one brought in, as a changed list of ops or passes does."""
        if not any(kind == "declaration_changed" for kind, _, _ in reasons):
            return []
        known = {subject for _, subject, _ in reasons}
        known.update(*self._declarations.values())
        return [
            ("declaration_now_used", subject, header.path)
            for header in record.headers
            for subject in header.declarations
            if subject not in known
        ]
