"""Answers a request with an earlier compile's outputs, or says why it cannot."""

from __future__ import annotations

from odsbuild.cache.format import BLOB
from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.slicing.slices import Slice, copy_of_slice
from odsbuild.cxx.store.history import StoredCompile, fingerprint
from odsbuild.support.disk import Disk
from odsbuild.support.process import Finished

TYPE_CHECKING = False
if TYPE_CHECKING:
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
        outputs = _outputs_to_write(request, record)
        if outputs is None or not _restore_parts(request, record, disk):
            continue
        changed = record.changed_headers(disk)
        spared = [("unused_change", header.path, "") for header in changed]
        if changed and (request.reads_comments or record.recoded_headers(disk, request.headers)):
            check = _check_of(request, record, disk)
            if check is None:
                continue
            if refusal := check.refusal_after_change([header.path for header in changed]):
                request.remove_outputs()
                return request.fail(refusal, [*spared, ("refused", "", "")], record, blob)
        request.write_depfile(record.dependencies())
        for path, copy in outputs.items():
            request.workspace.move(copy, path)
        request.history.put_first(source_digest, blob)
        cache.count("cxx.skipped")
        cache.count("cxx.seconds_saved", record.cpu_seconds)
        request.note("skipped", spared, record, blob)
        return Finished(0, record.stdout.encode("latin-1"), record.stderr.encode("latin-1"))
    return None


def _outputs_to_write(request: CompileRequest, record: StoredCompile) -> dict[str, str] | None:
    """A temporary copy of each output that cannot stay as it is. None if the cache has lost one."""
    copies: dict[str, str] = {}
    for path, blob in zip(request.command.outputs, record.outputs, strict=False):
        if request.keeps_times and fingerprint(path)[1] == blob:
            request.cache.touch(BLOB, blob)
        elif request.cache.copy_blob(blob, copy := request.workspace.temporary(blob + str(len(copies)))):
            copies[path] = copy
        else:
            return None
    return copies


def _check_of(request: CompileRequest, record: StoredCompile, disk: Disk) -> WholeCheck | None:
    from odsbuild.cxx.slicing.contexts import InclusionContexts
    from odsbuild.cxx.whole_check import WholeCheck

    usage, stored = record.load_usage(request.cache), request.cache.get_blob(record.contexts)
    if usage is None or stored is None:
        return None
    return WholeCheck(request, disk, InclusionContexts.from_bytes(stored), usage, record.base_options)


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
