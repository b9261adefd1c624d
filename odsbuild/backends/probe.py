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
_OWN_SEARCH_FLAG = re.compile(r"""[\s"'=(]-[ID][ "']*[\w$/.]""")
_SYSTEM_DIRECTORIES = ("/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/")


def probe(path: str) -> dict[str, Any]:
    files = {file: signature(file) for file in _parts(path)}
    contents = list(map(digest_file, files))
    usage, about = run([path, "--help-hidden"]), run([path, "--version"])
    listing = usage.stdout.decode("latin-1")
    name = re.search(r"^USAGE: (\S+?)(?:-\d+)? ", listing, re.MULTILINE)
    version = re.search(rb"LLVM version (\d+)[\d.]*", about.stdout)
    lines = _OPTION_LINE.findall(listing)
    return {
        "digest": digest_fields(*contents, version[0].decode() if version else ""),
        "files": files,
        "name": name[1] if name else "",
        "version": int(version[1]) if version else 0,
        "generators": [option for indent, option, _ in lines if len(indent) > _OPTION_INDENT],
        "options": {option: bool(value) for indent, option, value in lines if len(indent) <= _OPTION_INDENT},
        "adds_flags": bool(_OWN_SEARCH_FLAG.search(_script(path))),
        "answered": usage.status == about.status == 0,
    }


def _script(path: str) -> str:
    """The commands of a script, or nothing for a binary."""
    if read_bytes(path, 2) != b"#!":
        return ""
    return re.sub(r"(?m)^\s*#.*", "", os.fsdecode(read_bytes(path) or b""))


def _parts(path: str) -> list[str]:
    """The program with the libraries that hold its logic; for a script, with the tblgens that it names."""
    script = _script(path)
    if not script:
        return [path, *_libraries(path)]
    # A name may follow a variable or `$(dirname $0)`, so it is also tried beside the script.
    names = [
        name
        for word in re.findall(r"[\w./+-]*tblgen[\w.-]*", script)
        for name in (word, *(f"{os.path.dirname(own)}/{word}" for own in (path, os.path.realpath(path))))
    ]
    wrapped = [program for program in dict.fromkeys(map(find_program, names)) if program and program != path]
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
