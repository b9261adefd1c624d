"""Verify mode: compiles without slices as well, and compares the objects."""

from __future__ import annotations

import os

from odsbuild.cxx.command import Command
from odsbuild.cxx.elf import differ_only_in_order
from odsbuild.cxx.job import Job
from odsbuild.cxx.slicing import file_name
from odsbuild.support.errors import OdsbuildError
from odsbuild.support.files import read_bytes, remove, write_atomically
from odsbuild.support.hashing import digest_fields
from odsbuild.support.process import run

# Locations differ by design. These flags take them out of the object and leave the assertions in.
_WITHOUT_LOCATIONS = [
    *("-g0", "-w", "-Wno-builtin-macro-redefined", "-fno-sanitize=all", "-fno-lto"),
    *("-D__LINE__=0", '-D__FILE__=""', '-D__FILE_NAME__=""', "-D__builtin_LINE()=0", '-D__builtin_FILE()=""'),
]
_WITHOUT_UNUSED_CODE = ["-O1", "-ftoplevel-reorder"]


def verify(job: Job) -> None:
    """Call it once the job has delivered its object. Raises OdsbuildError if the plain compiler disagrees."""
    command = job.command
    name = f"{file_name(os.path.basename(command.output))}-{digest_fields(job.tree.name_of(command.output))[:8]}"
    ours, plain = (os.path.join(job.tree.directory, "verify", f"{name}.{side}.o") for side in ("sliced", "plain"))
    if command.is_exact and not job.unused_code_shows:
        arguments = command.arguments
        write_atomically(ours, read_bytes(command.output) or b"")
    else:
        arguments = [*command.arguments, *_WITHOUT_LOCATIONS, *(_WITHOUT_UNUSED_CODE if job.unused_code_shows else [])]
        twin = Command([*command.program, *arguments, "-c", "-o", ours])
        Job(twin, job.tree, job.cache, keeps_times=False).run()
    finished = run([*command.bare_program, *arguments, "-c", "-o", plain])
    objects = read_bytes(ours) or b"", read_bytes(plain) or b""
    is_identical = objects[0] == objects[1]
    if not finished.status and (is_identical or differ_only_in_order(*objects)):
        job.cache.count("cxx.verified" if is_identical else "cxx.verified_reordered")
        remove(ours)
        remove(plain)
        return
    job.cache.count("cxx.verify_failed")
    # Otherwise Make would take the object for good next time.
    remove(command.output)
    if finished.status:
        message = "it compiles with slices, but not with the whole headers"
        raise OdsbuildError(message, where=command.source, details=finished.stderr.decode(errors="replace").rstrip())
    raise OdsbuildError(
        "the object differs from the plain compiler's",
        where=command.source,
        details=f"  with slices: {ours}\n  without:     {plain}",
        hint="compare them with `objdump -dr`",
    )
