"""The shared libraries that hold a program's own logic, as the platform's tool lists them."""

from __future__ import annotations

import os
import re

from odsbuild.support.files import read_bytes
from odsbuild.support.process import find_program, run

_SYSTEM_DIRECTORIES = ("/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", "/System/")
# How a Mach-O file starts: 64 bits, 32 bits, or several architectures.
_MACH_O = (b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_LOAD_COMMAND = re.compile(r"cmd (LC_\w+)\n.*\n *(?:name|path) (.*) \(offset")


class UnlistedError(Exception):
    """The libraries cannot be listed here. The argument says why."""


def shared_libraries(program: str) -> list[str]:
    """LLVM's libraries wherever they are, and any other that is not the system's. Raises UnlistedError."""
    program = os.path.realpath(program)
    listed = _by_otool(program) if read_bytes(program, 4) in _MACH_O else _by_ldd(program)
    return [
        library
        for library in listed
        if re.search("LLVM|MLIR|clang", os.path.basename(library)) or not library.startswith(_SYSTEM_DIRECTORIES)
    ]


def _listing(lister: str, *arguments: str) -> tuple[int, str]:
    path = find_program(lister)
    if path is None:
        raise UnlistedError(f"there is no {lister} on PATH")
    try:
        done = run([path, *arguments])
    except OSError as error:
        raise UnlistedError(f"cannot run {path}: {error.strerror}") from None
    return done.status, os.fsdecode(done.stdout)


def _by_ldd(program: str) -> list[str]:
    status, listing = _listing("ldd", program)
    # ldd fails for a static program too. That one names no loader.
    if status and re.search(rb"/ld[\w.-]*\.so", read_bytes(program, 4096) or b""):
        raise UnlistedError(f"ldd fails on {program}")
    return [os.path.abspath(path) for path in re.findall(r"(?m)^\s*(?:\S.* => )?(\S*/.*) \(0x", listing)]


def _by_otool(program: str) -> list[str]:
    """otool tells only of one file, so this follows the libraries as the loader would."""
    found: dict[str, None] = {}
    pending: list[tuple[str, list[str]]] = [(program, [])]
    while pending:
        file, inherited = pending.pop()
        status, listing = _listing("otool", "-l", file)
        if status:
            raise UnlistedError(f"otool fails on {file}")
        commands = [
            (kind, path.replace("@loader_path", os.path.dirname(file)))
            for kind, spelled in _LOAD_COMMAND.findall(listing)
            for path in [spelled.replace("@executable_path", os.path.dirname(program))]
        ]
        search = [*(path for kind, path in commands if kind == "LC_RPATH"), *inherited]
        for kind, name in commands:
            if not kind.endswith("_DYLIB") or kind == "LC_ID_DYLIB" or name.startswith(_SYSTEM_DIRECTORIES):
                continue
            places = [name.replace("@rpath", directory) for directory in search] if "@rpath" in name else [name]
            library = next((os.path.normpath(place) for place in places if os.path.isfile(place)), None)
            if library is None:
                raise UnlistedError(f"cannot find {name}, which {file} loads")
            if library not in found:
                found[library] = None
                pending.append((library, search))
    return list(found)
