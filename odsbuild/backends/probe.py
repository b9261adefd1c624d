"""Learns the facts about a tblgen by reading it and running it."""

from __future__ import annotations

import os
import re

from odsbuild.support.files import read_bytes, signature
from odsbuild.support.hashing import digest_fields, digest_file
from odsbuild.support.process import find_program, run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_OPTION_LINE = re.compile(r"^( +)--?([A-Za-z][\w-]*)(=?<|=| <)?", re.MULTILINE)
# --help indents the choices of one option further than the options.
_OPTION_INDENT = 2
_SYSTEM_DIRECTORIES = ("/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/")


def probe(path: str) -> dict[str, Any]:
    files = {file: signature(file) for file in _parts(path)}
    digest = digest_fields(*map(digest_file, files))
    usage, about = run([path, "--help-hidden"]), run([path, "--version"])
    listing = usage.stdout.decode("latin-1")
    name = re.search(r"^USAGE: (\S+?)(?:-\d+)? ", listing, re.MULTILINE)
    version = re.search(rb"LLVM version (\d+)", about.stdout)
    lines = _OPTION_LINE.findall(listing)
    return {
        "digest": digest,
        "files": files,
        "name": name[1] if name else "",
        "version": int(version[1]) if version else 0,
        "generators": [option for indent, option, _ in lines if len(indent) > _OPTION_INDENT],
        "options": {option: bool(value) for indent, option, value in lines if len(indent) <= _OPTION_INDENT},
        "answered": usage.status == about.status == 0,
    }


def _parts(path: str) -> list[str]:
    """The program with the libraries that hold its logic; for a script, with the tblgens that it names."""
    with open(path, "rb") as file:
        is_script = file.read(2) == b"#!"
    if not is_script:
        return [path, *_libraries(path)]
    words = re.findall(r"[\w./+-]*tblgen[\w.-]*", os.fsdecode(read_bytes(path) or b""))
    wrapped = [program for program in dict.fromkeys(map(find_program, words)) if program and program != path]
    return [path, *(part for program in wrapped for part in (program, *_libraries(program)))]


def _libraries(path: str) -> list[str]:
    try:
        listing = os.fsdecode(run(["ldd", os.path.realpath(path)]).stdout)
    except OSError:
        return []
    return [
        library
        for library in re.findall(r"=> (/.*) \(0x", listing)
        if re.search("LLVM|MLIR", os.path.basename(library)) or not library.startswith(_SYSTEM_DIRECTORIES)
    ]
