"""Verify mode: compiles without slices as well, and compares the objects."""

from __future__ import annotations

import os
from collections.abc import Callable

from odsbuild.cxx.compiler.command import CompileCommand
from odsbuild.cxx.objects.comparison import differ_only_in_order
from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.slicing.header import file_name
from odsbuild.support.errors import OdsbuildError
from odsbuild.support.files import read_bytes, remove, write_atomically
from odsbuild.support.hashing import digest_fields
from odsbuild.support.process import Finished, run

# Locations differ by design. These flags take them out of the object and leave the assertions in.
_WITHOUT_LOCATIONS = [
    *("-g0", "-w", "-Wno-builtin-macro-redefined", "-fno-sanitize=all", "-fno-lto"),
    *("-D__LINE__=0", '-D__FILE__=""', '-D__FILE_NAME__=""', "-D__builtin_LINE()=0", '-D__builtin_FILE()=""'),
]
_WITHOUT_UNUSED_CODE = ["-O1", "-ftoplevel-reorder"]


def verify(request: CompileRequest, make_object: Callable[[CompileRequest], Finished]) -> None:
    """Compare the object that `make_object` has delivered with the plain compiler's. Raises OdsbuildError."""
    command = request.command
    name = f"{file_name(os.path.basename(command.output))}-{digest_fields(request.state.name_of(command.output))[:8]}"
    ours, plain = (os.path.join(request.state.directory, "verify", f"{name}.{side}.o") for side in ("sliced", "plain"))
    state = request.state.read_state(command.output)
    base = state.get("base", "") if state else ""
    os.makedirs(os.path.dirname(ours), exist_ok=True)
    if command.is_exact and not request.unused_code_shows:
        arguments = command.arguments
        write_atomically(ours, read_bytes(command.output) or b"")
    else:
        arguments = [
            *command.arguments,
            *_WITHOUT_LOCATIONS,
            *(_WITHOUT_UNUSED_CODE if request.unused_code_shows else []),
        ]
        twin = CompileCommand([*command.program, *arguments, "-c", "-o", ours])
        twin_request = CompileRequest(twin, request.state, request.cache, keeps_times=False)
        twin_request.precompiles, twin_request.model_base = bool(base), base
        make_object(twin_request)
    finished = run([*command.bare_program, *arguments, "-c", "-o", plain])
    objects = read_bytes(ours) or b"", read_bytes(plain) or b""
    is_identical = objects[0] == objects[1]
    if not finished.status and (is_identical or differ_only_in_order(*objects)):
        request.cache.count("cxx.verified" if is_identical else "cxx.verified_reordered")
        remove(ours)
        remove(plain)
        return
    request.cache.count("cxx.verify_failed")
    request.remove_outputs()
    if finished.status:
        message = "it compiles with slices, but not with the whole headers"
        message = "it compiles with the precompiled base, but not plainly" if base else message
        raise OdsbuildError(message, where=command.source, details=finished.stderr.decode(errors="replace").rstrip())
    raise OdsbuildError(
        "the object differs from the plain compiler's",
        where=command.source,
        details=f"  with slices: {ours}\n  without:     {plain}",
        hint="compare them with `objdump -dr`",
    )
