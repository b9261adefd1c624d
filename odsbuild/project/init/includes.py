"""What a project's C++ gives away of its generated files: in its #include lines, and where it registers passes."""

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
_REGISTRATION = re.compile(rb"(\bvoid\s+(?:\w+::)*)?\bregister(\w*)Passes\s*\(\s*\)")
_SUFFIX = re.compile(r"(?:\.(h|hh|hpp|hxx)|\.(c|cc|cpp|cxx))?\.inc$")


@dataclass
class IncludedFamily:
    """The included files that share a folder and a stem, such as Foo/Ops.h.inc and Foo/Ops.cpp.inc."""

    folder: str
    stem: str
    names: dict[str, str] = field(default_factory=dict)  # each one's spelling, by "h" or "cpp"
    guards: set[str] = field(default_factory=set)  # the GET_ and GEN_ macros that are defined just before
    includers: list[str] = field(default_factory=list)  # their directories


@dataclass
class Registrations:
    """The groups that the C++ names in `register<Group>Passes()`."""

    called: set[str] = field(default_factory=set)
    declared: set[str] = field(default_factory=set)  # by hand
    called_beside: dict[str, set[str]] = field(default_factory=dict)  # by header, in a file that takes its registration


def read_cxx(root: str, directories: list[str]) -> tuple[list[IncludedFamily], Registrations]:
    """The families leave out the files that exist already: beside their includer, in the tree or in the directories."""
    registrations = Registrations()
    families: dict[tuple[str, str, str], IncludedFamily] = {}
    paths = find_files(root, (*_HEADERS, *_SOURCES, ".inc"))
    checked_in = [path for path in paths if path.endswith(".inc")]
    for path in paths:
        code = _code_of(path)
        named = _REGISTRATION.findall(code) if b"Passes" in code else []
        called = {group.decode() for declares, group in named if not declares}
        registrations.called |= called
        registrations.declared.update(group.decode() for declares, group in named if declares)
        for name, guards in _includes_in(code):
            if "GEN_PASS_REGISTRATION" in guards:
                registrations.called_beside.setdefault(name, set()).update(called)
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
    return list(families.values()), registrations


def _code_of(path: str) -> bytes:
    """The file without its comments, or nothing if it has nothing to tell."""
    text = (read_bytes(path) or b"").removeprefix(b"\xef\xbb\xbf")
    return _COMMENT.sub(rb"\1", text) if b".inc" in text or b"register" in text else b""


def _includes_in(code: bytes) -> list[tuple[str, set[str]]]:
    found: list[tuple[str, set[str]]] = []
    guards: set[str] = set()
    for guard, spelling in _DIRECTIVE.findall(code):
        if guard:
            guards.add(guard.decode())
        elif spelling.endswith(b".inc"):
            if _OUTPUT_NAME.fullmatch(name := os.fsdecode(spelling).removeprefix("./")):
                found.append((name, guards))
            guards = set()
    return found
