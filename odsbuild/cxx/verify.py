"""Verify mode: runs the plain command too, and compares its status, its messages and its object with ours."""

from __future__ import annotations

import os

from odsbuild.cxx.objects.comparison import differ_only_in_order, differ_only_in_unused_code
from odsbuild.cxx.objects.symbols import differences
from odsbuild.cxx.pipeline.deliver import Result
from odsbuild.cxx.pipeline.make import make
from odsbuild.cxx.request import CompileRequest, Mode
from odsbuild.cxx.text.words import file_name
from odsbuild.support.errors import OdsbuildError
from odsbuild.support.files import make_directory, read_bytes, remove, write_atomically
from odsbuild.support.finished import Finished
from odsbuild.support.hashing import digest, digest_fields

_MOST_SYMBOLS_SHOWN = 10
_TWIN_KIND = "twin"


def verify(request: CompileRequest, result: Result) -> None:
    """Compare a result that was delivered with the plain compiler's. Raises OdsbuildError."""
    command = request.command
    if result.finished.status:
        if not request.mode.is_exact and not _run_plainly(request)[0].status:
            raise _failure(request, "it fails here, and compiles plainly")
        return
    ours = [read_bytes(path) or b"" for path in command.outputs]
    plain, theirs = _run_plainly(request)
    said = plain.stderr.decode(errors="replace").rstrip()
    if plain.status:
        means = "the precompiled base" if result.state.get("base") else "odsbuild"
        raise _failure(request, f"it compiles with {means}, but not plainly", said)
    if request.mode.is_exact and (plain.stdout, plain.stderr) != (result.finished.stdout, result.finished.stderr):
        raise _failure(request, "the messages differ from the plain compiler's, which are these", said or "(none)")
    base, maker = result.state.get("base", ""), request
    if not request.mode.is_exact and not request.compiler.is_unchanged_by_slices:
        maker = _twin(request, base, *request.compiler.twin_flags())
        result, ours = make(maker), [_taken(maker)]
        theirs = _run_plainly(maker)[1][:1]
    is_same = all(differ_only_in_order(one, other) for one, other in zip(ours, theirs, strict=True))
    if is_same or (not request.mode.is_exact and _agree_unoptimised(request, maker, base, result, ours[0])):
        request.cache.count("cxx.verified" if ours == theirs else "cxx.verified_reordered")
        return
    details = _keep_objects(request, ours[0], theirs[0])
    raise _failure(request, "the object differs from the plain compiler's", details, "compare them with `objdump -dr`")


def verify_joined(request: CompileRequest, pieces: list[bytes]) -> None:
    """Compare a split file, and its unoptimised `pieces`, with the plain compiler's. Raises OdsbuildError."""
    ours = read_bytes(request.command.output) or b""
    plain, (theirs, *_) = _run_plainly(request)
    whole = theirs
    if not plain.status:
        flags = [*request.compiler.piece_flags(), *request.compiler.unoptimising_flags()]
        command = request.command.for_source(request.command.source, request.command.output, last=flags)
        plain, (whole, *_) = _run_plainly(CompileRequest(command, request.state, request.cache, request.mode))
    if plain.status:
        raise _failure(request, "it compiles in pieces, but not whole", plain.stderr.decode(errors="replace").rstrip())
    if found := differences(ours, theirs, pieces, whole):
        details = "".join(f"  {line}\n" for line in found[:_MOST_SYMBOLS_SHOWN]) + _keep_objects(request, ours, theirs)
        message = f"the joined object differs from the plain compiler's in {len(found)} symbols"
        raise _failure(request, message, details, "compare them with `nm -C`")
    request.cache.count("cxx.verified_split")


def _run_plainly(request: CompileRequest) -> tuple[Finished, list[bytes]]:
    """The command as it stands, and what it wrote. An object may hold its own name, so ours steps aside meanwhile."""
    command = request.command
    with request.workspace:
        aside = {path: f"{path}.odsbuild-tmp" for path in command.outputs if os.path.isfile(path)}
        try:
            for path, place in aside.items():
                os.replace(path, place)
            finished = request.compiler.run_plainly(command.output)
            return finished, [read_bytes(path) or b"" for path in command.outputs]
        finally:
            for path in command.outputs:
                os.replace(aside[path], path) if os.path.exists(aside.get(path, "")) else remove(path)


def _twin(request: CompileRequest, base: str, *flags: str) -> CompileRequest:
    """The request for a second object of the same file, with the same base and more flags."""
    command, path = request.command, _kept_file(request, "twin")
    make_directory(os.path.dirname(path))
    twin = command.for_source(command.source, path, last=list(flags))
    return CompileRequest(twin, request.state, request.cache, Mode(bool(base), splits=True), model_base=base)


def _taken(twin: CompileRequest) -> bytes:
    content = read_bytes(twin.command.output) or b""
    remove(twin.command.output)
    return content


def _agree_unoptimised(request: CompileRequest, maker: CompileRequest, base: str, result: Result, ours: bytes) -> bool:
    """Whether only the optimiser differs. What it inlines depends on the order of functions, and unused code has a say.

    A twin made now vouches only for what `maker` compiles to now. So each object's own is kept for its later skips.
    """
    compiler, notes = request.compiler, request.notes
    twin = _twin(request, base, *compiler.twin_flags(), *compiler.piece_flags(), "-O0")
    kept, is_new = notes.get(_TWIN_KIND, digest(ours)), result.state["outcome"] != "skipped"
    if not (kept or is_new):
        make(again := _twin(maker, base), may_skip=False)
        is_new = differ_only_in_order(ours, _taken(again))
    if is_new:
        make(twin)
        notes.put(_TWIN_KIND, digest(ours), kept := {"blob": notes.put_blob(_taken(twin))})
    return bool(kept) and differ_only_in_unused_code(notes.get_blob(kept["blob"]) or b"", _run_plainly(twin)[1][0])


def _keep_objects(request: CompileRequest, ours: bytes, theirs: bytes) -> str:
    """Write both for the user to compare, and return the lines that say where."""
    write_atomically(our_path := _kept_file(request, "odsbuild"), ours)
    write_atomically(their_path := _kept_file(request, "plain"), theirs)
    return f"  with odsbuild: {our_path}\n  without:       {their_path}"


def _kept_file(request: CompileRequest, side: str) -> str:
    output = request.command.output
    name = f"{file_name(os.path.basename(output))}-{digest_fields(request.state.name_of(output))[:8]}"
    return os.path.join(request.state.directory, "verify", f"{name}.{side}.o")


def _failure(request: CompileRequest, message: str, details: str = "", hint: str = "") -> OdsbuildError:
    request.cache.count("cxx.verify_failed")
    # Otherwise Make would take the outputs for good next time.
    for path in request.command.outputs:
        remove(path)
    return OdsbuildError(message, where=request.command.source, details=details, hint=hint)
