"""Verify mode for a split file: compiles it plainly too, and compares what the two objects define and use."""

from __future__ import annotations

import os
import re

from odsbuild.cxx.objects.symbols import REGISTRAR_PREFIX, ObjectSymbols, UnreadableObjectError
from odsbuild.cxx.split.plan import SplitDirectory
from odsbuild.support.errors import OdsbuildError
from odsbuild.support.files import read_bytes, remove, write_atomically
from odsbuild.support.process import run

# Lambdas and the tool's helpers are numbered in each piece by itself. So are the ones before them in Clang's names.
_NUMBERED = re.compile(r"\d+\$_\d+|\d+__mlir_ods_local_|\._anon_\d+")
_OF_REGISTRATION = re.compile(rf"{REGISTRAR_PREFIX}|_ZN4mlir7Dialect13addOperationsI")
# The compiler's own symbols, such as those of start-up code, and the labels of its constants.
_OF_THE_COMPILER = re.compile(r"\.L|_GLOBAL_|__cxx_global|_Z41__static_initialization|[a-z]+san\.")
_MOST_SHOWN = 10


def differences(joined: bytes, plain: bytes, is_unoptimised: bool) -> list[str]:
    """Lines that name the symbols in which the objects differ. Raises UnreadableObjectError.

    An optimiser inlines what it can see, which differs. Without one, each call shows in a function that is defined or
    needed, so a call that went to another overload is found.
    """
    ours, theirs = (_described(ObjectSymbols(content), is_unoptimised) for content in (joined, plain))
    return [
        *(f"only when split: {line}" for line in sorted(ours - theirs)),
        *(f"only when whole: {line}" for line in sorted(theirs - ours)),
    ]


def _described(symbols: ObjectSymbols, is_unoptimised: bool) -> set[str]:
    lines = {f"{name} (type {kind}, visibility {seen})" for name, (kind, seen) in symbols.strong.items()}
    state = [name for name in symbols.state if not _NUMBERED.search(name)]
    if is_unoptimised:
        groups = {"weak": symbols.weak, "undefined": symbols.undefined, "local": symbols.local_functions}
        lines |= {f"{name} ({group})" for group, names in groups.items() for name in names if _is_comparable(name)}
        lines |= {f"{name} (private variable)" for name in state}
    return lines | {f"{name} (private variable, more than once)" for name in state if state.count(name) > 1}


def _is_comparable(name: str) -> bool:
    return not (_NUMBERED.search(name) or _OF_REGISTRATION.match(name) or _OF_THE_COMPILER.match(name))


def verify_split(directory: SplitDirectory) -> None:
    """Compare the object that was delivered with the plain compiler's. Raises OdsbuildError."""
    request = directory.request
    command = request.command
    ours, plain = directory.file("verify.split.o"), directory.file("verify.plain.o")
    joined = read_bytes(command.output) or b""
    finished = run([*command.bare_program, *command.arguments, "-c", "-o", plain])
    try:
        found = [] if finished.status else differences(joined, read_bytes(plain) or b"", command.is_unoptimised)
    except UnreadableObjectError:
        found = ["an object cannot be read"]
    if not finished.status and not found:
        request.cache.count("cxx.verified_split")
        for path in (ours, plain, os.path.splitext(plain)[0] + ".dwo"):
            remove(path)
        return
    request.cache.count("cxx.verify_failed")
    write_atomically(ours, joined)
    # Otherwise Make would take the object for good next time.
    remove(command.output)
    if finished.status:
        said = finished.stderr.decode(errors="replace").rstrip()
        raise OdsbuildError("it compiles in pieces, but not whole", where=command.source, details=said)
    lines = [*found[:_MOST_SHOWN], f"split: {ours}", f"whole: {plain}"]
    raise OdsbuildError(
        f"the joined object differs from the plain compiler's in {len(found)} symbols",
        where=command.source,
        details="\n".join(f"  {line}" for line in lines),
        hint="compare them with `nm -C`",
    )
