"""Answers a request with an earlier compile's outputs, or says why it cannot."""

from __future__ import annotations

from odsbuild.cxx.history import StoredCompile
from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.slicing.slices import Slice
from odsbuild.support.disk import Disk
from odsbuild.support.process import Finished

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.slicing.sliced_header import StoredReason


def skip(request: CompileRequest, disk: Disk) -> Finished | None:
    """Deliver the outputs of a stored compile that still holds, and return what it printed. None if there is none."""
    cache = request.cache
    source_digest = disk.digest(request.command.source)
    for blob, record in request.history.records(source_digest):
        if record.base and not request.precompiles:
            continue
        if next(record.differences(disk, request.headers, cache), None):
            continue
        outputs = [content for output in record.outputs if (content := cache.get_blob(output)) is not None]
        if len(outputs) != len(request.command.outputs) or not _restore_parts(request, record, disk):
            continue
        request.deliver(record, outputs)
        request.history.put_first(source_digest, blob)
        cache.count("cxx.skipped")
        cache.count("cxx.seconds_saved", record.seconds)
        spared = [("unused_change", header.path, "") for header in record.changed_headers(disk)]
        request.note("skipped", spared, record, blob)
        return Finished(0, record.stdout.encode("latin-1"), record.stderr.encode("latin-1"))
    return None


def _restore_parts(request: CompileRequest, record: StoredCompile, disk: Disk) -> bool:
    """Write again any deleted part that warnings, assertions or debug information name. False if that cannot be."""
    if request.workspace.has(record.shown):
        return True
    usage = record.load_usage(request.cache)
    if usage is None:
        return False
    slices = {}
    for header in record.headers:
        made = header.slice_again(disk.read(header.path), request.headers, usage)
        if not isinstance(made, Slice):
            return False
        slices[header.spelling] = made
    with request.workspace.lock():
        request.workspace.write(slices)
    return True


def reasons_to_compile(request: CompileRequest, disk: Disk) -> list[StoredReason]:
    """What differs from the last time that this object was made."""
    last = request.state.read_state(request.command.output)
    if last is None or "key" not in last:
        return [("first_compile", "", "")]
    if changed := [part for part, value in request.key_parts.items() if last["key"].get(part) != value]:
        return [(f"{part}_changed", "", "") for part in changed]
    record = StoredCompile.load(request.cache, last.get("record", ""))
    differences = list(record.differences(disk, request.headers, request.cache)) if record else []
    return differences or [("not_in_cache", "", "")]
