"""Reads odsbuild.toml and checks its shape. docs/project-file.md is the reference."""

from __future__ import annotations

import os
import posixpath
import re
from dataclasses import dataclass
from typing import Any

from odsbuild.project.text import ProjectText
from odsbuild.support.errors import did_you_mean

PROJECT_FILE = "odsbuild.toml"
FORMAT_VERSION = 1
BACKENDS = ("tblgen", "native")
MAX_SHARDS = 1024
ONE_WORD_EACH = "give each word as its own item of a list"

_TOP_KEYS = {
    "version": int,
    "include_dirs": list,
    "tblgen": str,
    "backend": str,
    "flags": list,
    "depends": list,
    "emitters": list,
    "generator_reads": str,
    "target": list,
}
_TARGET_KEYS = {
    "input": str,
    "dialect": str,
    "outputs": dict,
    "include_dirs": list,
    "tblgen": str,
    "backend": str,
    "flags": list,
    "depends": list,
    "shards": int,
}
_TYPE_NAMES = {int: "a whole number", str: "a string", list: "a list of strings", dict: "a table"}
# The value of -I may hold spaces, and so may one after `=`.
_FLAG_AND_SPACE = re.compile(r"--?(?:[ID]|[a-z][\w-]*)\s")


@dataclass(frozen=True)
class Output:
    """A declared output. `name` is relative to BUILD/gen. `anchor` is the text that declares it, for errors."""

    name: str
    generator: str
    flags: tuple[str, ...]
    anchor: str


@dataclass(frozen=True)
class Target:
    """An input and its outputs, with the project's defaults. Paths are absolute, but `depends` are Ninja's names."""

    number: int
    input: str
    include_dirs: tuple[str, ...]
    tblgen: str | None
    backend: str
    flags: tuple[str, ...]
    depends: tuple[str, ...]
    shards: int | None
    outputs: tuple[Output, ...]


@dataclass(frozen=True)
class Project:
    """What a project file declares."""

    text: ProjectText
    directory: str
    include_dirs: tuple[str, ...]
    tblgen: str | None
    flags: tuple[str, ...]
    emitters: tuple[str, ...]
    targets: tuple[Target, ...]
    reads_file: str = ""


def load_project(path: str) -> Project:
    return _Reader(ProjectText(os.path.abspath(path))).project()


class _Reader:
    """Checks a parsed project file, and turns it into a Project."""

    def __init__(self, text: ProjectText) -> None:
        self._text = text
        self._directory = os.path.dirname(text.path)
        self._top = text.parse()

    def project(self) -> Project:
        top = self._top
        version = top.get("version", FORMAT_VERSION)
        if type(version) is int and version != FORMAT_VERSION:
            hint = f"this odsbuild reads version {FORMAT_VERSION}; upgrade it"
            raise self._text.error(f"unknown project file version {version!r}", None, "version", hint=hint)
        self._check_keys(top, _TOP_KEYS, None)
        targets = tuple(self._target(number, table) for number, table in enumerate(top.get("target", [])))
        if not targets:
            raise self._text.error("the project has no target", None, hint="add a [[target]], or run `odsbuild init`")
        self._check_outputs_differ(targets)
        include_dirs, emitters = self._paths(top.get("include_dirs", [])), self._paths(top.get("emitters", []))
        flags = tuple(top.get("flags", []))
        tblgen, reads_file = self._program(top), self._reads_file()
        return Project(self._text, self._directory, include_dirs, tblgen, flags, emitters, targets, reads_file)

    def _reads_file(self) -> str:
        if "generator_reads" not in self._top:
            return ""
        path = resolve(self._directory, self._top["generator_reads"])
        if not os.path.isfile(path):
            hint = "paths are relative to the project file"
            raise self._text.error(f"the file {path} does not exist", None, "generator_reads", hint=hint)
        return path

    def _check_keys(self, table: dict[str, Any], known: dict[str, type], target: int | None) -> None:
        for key, value in table.items():
            if key not in known:
                hint = _place_of(key) or did_you_mean(key, list(known)) or f"the keys here are {', '.join(known)}"
                raise self._text.error(f"unknown key '{key}'", target, key, hint=hint)
            if key == "target":
                if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
                    raise self._text.error("'target' must be a list of tables", None, key, hint="write [[target]]")
            elif type(value) is not known[key] or (isinstance(value, list) and not all(map(_is_text, value))):
                raise self._text.error(f"'{key}' must be {_TYPE_NAMES[known[key]]}", target, key)
            elif isinstance(value, str) and not _is_text(value):
                raise self._text.error(f"'{key}' must be one line of text, and not empty", target, key)
        self._check_flags(table.get("flags", []), target)
        if table.get("backend", BACKENDS[0]) not in BACKENDS:
            hint = did_you_mean(table["backend"], list(BACKENDS)) or f"use {' or '.join(map(repr, BACKENDS))}"
            raise self._text.error(f"unknown backend '{table['backend']}'", target, "backend", hint=hint)

    def _check_flags(self, flags: list[str], target: int | None) -> None:
        for flag in filter(_FLAG_AND_SPACE.match, flags):
            raise self._text.error(f"'{flag}' is more than one word", target, flag, hint=ONE_WORD_EACH)

    def _target(self, number: int, table: dict[str, Any]) -> Target:
        self._check_keys(table, _TARGET_KEYS, number)
        if "input" not in table:
            raise self._text.error("this target has no input", number, hint='add input = "path/to/Ops.td"')
        top = self._top
        (source,) = self._paths([table["input"]])
        include_dirs = self._paths([*table.get("include_dirs", []), *top.get("include_dirs", [])])
        roots = (*include_dirs, self._directory)
        outputs = dialect_outputs(table["dialect"], source, roots) if "dialect" in table else []
        outputs += [self._output(number, name, value) for name, value in table.get("outputs", {}).items()]
        if not outputs:
            hint = 'add dialect = "name" for the usual six, or list them under [target.outputs]'
            raise self._text.error("this target has no outputs", number, hint=hint)
        if not 1 <= table.get("shards", 1) <= MAX_SHARDS:
            raise self._text.error(f"'shards' must be from 1 to {MAX_SHARDS}", number, "shards")
        return Target(
            number=number,
            input=source,
            include_dirs=include_dirs,
            tblgen=self._program(table),
            backend=table.get("backend", top.get("backend", BACKENDS[0])),
            flags=(*top.get("flags", []), *table.get("flags", [])),
            depends=(*top.get("depends", []), *table.get("depends", [])),
            shards=table.get("shards"),
            outputs=tuple(outputs),
        )

    def _output(self, number: int, name: str, value: object) -> Output:
        words = [value] if isinstance(value, str) else value
        if (name in _TOP_KEYS or name in _TARGET_KEYS) and "gen-" not in str(value):
            hint = "move it above [target.outputs]" if name in _TARGET_KEYS else _place_of(name)
            raise self._text.error(f"the key '{name}' stands among the outputs", number, "outputs", name, hint=hint)
        if not isinstance(words, list) or not words or not all(map(_is_text, words)):
            hint = 'write "Ops.h.inc" = "gen-op-decls", with the name in quotes, or a list: the generator, then flags'
            raise self._text.error(f"the output '{name}' needs a generator", number, "outputs", name, hint=hint)
        normal = posixpath.normpath(name)
        if posixpath.isabs(normal) or normal.partition("/")[0] in (".", ".."):
            hint = "write a relative path without '..': outputs land in BUILD/gen/"
            raise self._text.error(f"the output '{name}' leaves the build directory", number, name, hint=hint)
        # Tabs part the fields of Ninja's log, so it would make such a file again in every build.
        if not _is_text(name) or "|" in name or "\t" in name or name.endswith("/"):
            hint = "name a file, without '|', a tab or a line break"
            raise self._text.error(f"Ninja cannot build a file named {name!r}", number, name, hint=hint)
        self._check_flags(words[1:], number)
        return Output(normal, words[0].lstrip("-"), tuple(words[1:]), name)

    def _check_outputs_differ(self, targets: tuple[Target, ...]) -> None:
        owners: dict[str, tuple[Target, Output]] = {}
        for target in targets:
            for output in target.outputs:
                if output.name in owners:
                    first, its_output = owners[output.name]
                    other = self._text.where(first.number, its_output.anchor)
                    hint = f"it is also declared at {other}; rename one of them"
                    message = f"the output '{output.name}' is declared twice"
                    raise self._text.error(message, target.number, output.anchor, hint=hint)
                owners[output.name] = (target, output)
        for name, (target, output) in owners.items():
            folder = name
            while folder := posixpath.dirname(folder):
                if folder in owners:
                    message = f"the output '{name}' lies inside the output '{folder}'"
                    raise self._text.error(message, target.number, output.anchor, hint="rename one of them")

    def _paths(self, paths: list[str]) -> tuple[str, ...]:
        return tuple(resolve(self._directory, path) for path in paths)

    def _program(self, table: dict[str, Any]) -> str | None:
        name: str | None = table.get("tblgen")
        return resolve(self._directory, name) if name and "/" in name else name


def dialect_outputs(dialect: str, source: str, roots: tuple[str, ...]) -> list[Output]:
    """Named as `add_mlir_dialect` names them, where C++ would look: from the first of `roots` that holds the source."""
    root = next((root for root in roots if source.startswith(os.path.join(root, ""))), os.path.dirname(source))
    stem = os.path.splitext(os.path.relpath(source, root))[0]
    families = (("", "op", ()), ("Types", "typedef", (f"-typedefs-dialect={dialect}",)))
    return [
        Output(f"{stem}{suffix}.{extension}.inc", f"gen-{family}-{part}", flags, "dialect")
        for suffix, family, flags in (*families, ("Dialect", "dialect", (f"-dialect={dialect}",)))
        for extension, part in (("h", "decls"), ("cpp", "defs"))
    ]


def resolve(directory: str, path: str) -> str:
    """A tidy absolute path, unless tidying `..` away would lead past a symbolic link to another file."""
    joined = os.path.join(directory, path)
    tidy = os.path.normpath(joined)
    return tidy if ".." not in path or os.path.realpath(tidy) == os.path.realpath(joined) else joined


def _place_of(key: str) -> str:
    """A hint on where a key belongs that stands in the wrong table, or nothing."""
    if key in _TOP_KEYS:
        return "move it above the first [[target]]"
    if key == "outputs" or "." in key:
        return "list a target's outputs under [target.outputs]"
    return "move it below a [[target]]" if key in _TARGET_KEYS else ""


def _is_text(value: object) -> bool:
    return isinstance(value, str) and value != "" and not {"\0", "\n", "\r"}.intersection(value)
