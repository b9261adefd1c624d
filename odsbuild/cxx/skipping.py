"""Answers a request with an earlier compile's outputs, or says why it cannot."""

from __future__ import annotations

from odsbuild.cxx.history import StoredCompile
from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.slicing.slices import Slice, copy_of_slice
from odsbuild.support.disk import Disk
from odsbuild.support.process import Finished

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.slicing.sliced_header import StoredReason
    from odsbuild.cxx.whole_check import WholeCheck


def skip(request: CompileRequest, disk: Disk) -> Finished | None:
    """Deliver the outputs of a stored compile that still holds, and return what it printed. None if there is none.

    Hold the source's lock. The result is a failure if the front end refuses a new text that the file does not use.
    """
    cache = request.cache
    source_digest = disk.digest(request.command.source)
    for blob, record in request.history.records(source_digest):
        if record.base and not request.precompiles:
            continue
        if next(record.differences(disk, request.headers, cache), None):
            continue
        outputs = [content for output in record.outputs if (content := cache.get_blob(output)) is not None]
        if len(outputs) != len(record.outputs) or not _restore_parts(request, record, disk):
            continue
        changed = record.changed_headers(disk)
        spared = [("unused_change", header.path, "") for header in changed]
        if changed:
            check = _check_of(request, record, disk)
            if check is None:
                continue
            if refusal := check.refusal_after_change([header.path for header in changed]):
                request.remove_outputs()
                return request.fail(refusal, [*spared, ("refused", "", "")], record, blob)
        request.write_depfile(record.dependencies())
        request.deliver(outputs)
        request.history.put_first(source_digest, blob)
        cache.count("cxx.skipped")
        cache.count("cxx.seconds_saved", record.cpu_seconds)
        request.note("skipped", spared, record, blob)
        return Finished(0, record.stdout.encode("latin-1"), record.stderr.encode("latin-1"))
    return None


def _check_of(request: CompileRequest, record: StoredCompile, disk: Disk) -> WholeCheck | None:
    from odsbuild.cxx.slicing.contexts import InclusionContexts
    from odsbuild.cxx.whole_check import WholeCheck

    usage, stored = record.load_usage(request.cache), request.cache.get_blob(record.contexts)
    if usage is None or stored is None:
        return None
    return WholeCheck(request, disk, InclusionContexts.from_bytes(stored), usage, [])


def _restore_parts(request: CompileRequest, record: StoredCompile, disk: Disk) -> bool:
    """Write again any deleted part that warnings, assertions or debug information name. False if that cannot be."""
    if not record.shown:
        return True
    request.claim_parts(record, {})
    if request.state.parts.has(record.shown):
        return True
    usage = record.load_usage(request.cache)
    if usage is None:
        return False
    parts = {}
    for header in record.headers:
        made = header.slice_again(disk.read(header.path), request.headers, usage)
        if not isinstance(made, Slice):
            return False
        parts.update({**made.parts, copy_of_slice(header.path, made): made.text})
    request.claim_parts(record, {name: content for name, content in parts.items() if name in record.shown})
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
