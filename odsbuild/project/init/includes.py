"""The generated files that a project's C++ includes, and what each #include line gives away."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field

from odsbuild.project.init.sources import find_files
from odsbuild.support.files import read_bytes

_HEADERS = (".h", ".hh", ".hpp", ".hxx")
_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".cu")
_COMMENT = re.compile(rb'//[^\n]*|/\*.*?\*/|("(?>(?:[^"\\\n]|\\.)*)")', re.DOTALL)
_DIRECTIVE = re.compile(rb'^[ \t]*#[ \t]*(?:define[ \t]+(GE[NT]_\w+)|include[ \t]*["<]([^">\n]+)[">])', re.MULTILINE)
# What a project file can give as an output's name. A template's `{{ name }}` is none.
_OUTPUT_NAME = re.compile(r"(?:[\w+-][\w.+ -]*/)*[\w+-][\w.+ -]*\.inc")
_SUFFIX = re.compile(r"(?:\.(h|hh|hpp|hxx)|\.(c|cc|cpp|cxx))?\.inc$")


@dataclass
class IncludedFamily:
    """The included files that share a folder and a stem, such as Foo/Ops.h.inc and Foo/Ops.cpp.inc."""

    folder: str
    stem: str
    names: dict[str, str] = field(default_factory=dict)  # each one's spelling, by "h" or "cpp"
    guards: set[str] = field(default_factory=set)  # the GET_ and GEN_ macros that are defined just before
    includers: list[str] = field(default_factory=list)  # their directories


def included_families(root: str, directories: list[str]) -> list[IncludedFamily]:
    """All but the files that exist already: beside their includer, in the tree or in one of the directories."""
    families: dict[tuple[str, str, str], IncludedFamily] = {}
    paths = find_files(root, (*_HEADERS, *_SOURCES, ".inc"))
    checked_in = [path for path in paths if path.endswith(".inc")]
    for path in paths:
        for name, guards in _includes_of(path):
            if any(each.endswith(f"/{name}") for each in checked_in) or any(
                os.path.isfile(os.path.join(directory, name)) for directory in directories
            ):
                continue
            folder, file = os.path.split(name)
            suffix = _SUFFIX.search(file)
            assert suffix
            stem, home = file[: suffix.start()], os.path.dirname(path)
            is_header = bool(suffix[1]) or (not suffix[2] and path.endswith(_HEADERS))
            # A name with no folder may mean another file in each directory.
            family = families.setdefault((folder, stem, "" if folder else home), IncludedFamily(folder, stem))
            family.names.setdefault("h" if is_header else "cpp", name)
            family.guards |= guards
            family.includers.append(home)
    return list(families.values())


def _includes_of(path: str) -> list[tuple[str, set[str]]]:
    text = (read_bytes(path) or b"").removeprefix(b"\xef\xbb\xbf")
    if b".inc" not in text:
        return []
    found: list[tuple[str, set[str]]] = []
    guards: set[str] = set()
    for guard, spelling in _DIRECTIVE.findall(_COMMENT.sub(rb"\1", text)):
        if guard:
            guards.add(guard.decode())
        elif spelling.endswith(b".inc"):
            if _OUTPUT_NAME.fullmatch(name := os.fsdecode(spelling).removeprefix("./")):
                found.append((name, guards))
            guards = set()
    return found
