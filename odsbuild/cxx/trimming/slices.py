"""Writes out the declarations of a generated header that one source file needs.

The slice is only a list of #include lines. Each run of kept text is a part: a file of its own, named by its content.
So a location depends on nothing above the declaration, and it names a real file. `#line` would do as much, but GCC
stops warning of misleading indentation once it has seen one.
"""

from __future__ import annotations

import os

from odsbuild.cxx.slicing.header import HeaderDeclaration, HeaderSection, ParsedHeader, UsedNames
from odsbuild.cxx.store.parts import part_path
from odsbuild.cxx.text.words import file_name


class Slice:
    """What stands in for one header in one translation unit: `text`, which includes the `parts`."""

    def __init__(self, text: bytes, parts: dict[str, bytes], kept: dict[str, list[HeaderDeclaration]]) -> None:
        self.text = text
        # By path, relative to the directory of parts.
        self.parts = parts
        # What each part was made of.
        self.kept = kept


def make_slice(header: ParsedHeader, path: str, usage: UsedNames, guards: list[str], is_system: bool) -> Slice:
    """The slice of the header at `path` for a translation unit with this usage."""
    keeps = usage.selector(header)
    writer = _PartWriter(os.path.basename(path))
    blocks: list[str] = []
    wanted_guards: set[str] = set()
    # Backwards, because a #define is wanted only if the later section that it switches on is.
    for section in reversed(header.active_sections(guards)):
        kept = list(filter(keeps, section.declarations))
        lines = [f"#define {macro}" for macro in section.defines if macro in wanted_guards]
        lines += [*section.errors, *writer.includes(kept), *_named_namespaces(section, kept, usage)]
        if section.stand_ins:
            lines.append(writer.include("operators", ["#pragma GCC system_header", section.stand_ins]))
        if section.guards and (
            lines or any(macro in guards or macro not in section.guards for macro in section.undefines)
        ):
            wanted_guards.update(section.guards)
            condition = " || ".join(f"defined({macro})" for macro in section.guards)
            lines = [f"#if {condition}", *(f"#undef {macro}" for macro in section.undefines), *lines, "#endif"]
        blocks += reversed(lines)
    if is_system:
        blocks.append("#pragma GCC system_header")
    blocks.append(f"// The parts of {writer.directory} that one source file uses. Written by odsbuild-cxx.")
    text = "\n".join(reversed(blocks)) + "\n"
    return Slice(text.encode("latin-1"), writer.parts, writer.kept)


def _named_namespaces(section: HeaderSection, kept: list[HeaderDeclaration], usage: UsedNames) -> list[str]:
    """Empty definitions of the namespaces that are named, though none of their members is."""
    opened = {prefix for namespace in {each.namespace for each in kept} for prefix in _prefixes(namespace)}
    declared = {prefix for namespace in section.namespaces for prefix in _prefixes(namespace)}
    named = [name for name in sorted(declared - opened) if name.rpartition("::")[2] in usage.names]
    return [" ".join(_braces(name)) for name in named]


def _prefixes(namespace: str) -> list[str]:
    names = namespace.split("::")
    return ["::".join(names[: count + 1]) for count in range(len(names))]


def _braces(namespace: str) -> tuple[str, str]:
    names = namespace.split("::")
    return " ".join(f"namespace {name} {{" for name in names), "}" * len(names)


class _PartWriter:
    """Gathers the parts of one slice."""

    def __init__(self, header_name: str) -> None:
        self.directory = file_name(header_name)
        self.parts: dict[str, bytes] = {}
        self.kept: dict[str, list[HeaderDeclaration]] = {}

    def includes(self, kept: list[HeaderDeclaration]) -> list[str]:
        runs: list[list[HeaderDeclaration]] = []
        for each in kept:
            if runs and runs[-1][0].subject == each.subject:
                runs[-1].append(each)
            else:
                runs.append([each])
        return [self._include_run(run) for run in runs]

    def include(self, subject: str, lines: list[str], kept: list[HeaderDeclaration] | None = None) -> str:
        """Add a part, and return the line that includes it."""
        heading = f"// A part of {self.directory}, copied by odsbuild-cxx. To change it, edit the .td file."
        content = "\n".join([heading, *lines, ""]).encode("latin-1")
        path = part_path(self.directory, subject, content)
        self.parts[path] = content
        self.kept[path] = kept or []
        return f"#include <{path}>"

    def _include_run(self, run: list[HeaderDeclaration]) -> str:
        subject = run[0].subject
        lines = []
        for each in run:
            opening, closing = _braces(each.namespace)
            lines += [opening, each.text, closing] if each.namespace else [each.text]
        return self.include(subject.rpartition("::")[2], lines, run)


def copy_of_slice(header_path: str, made: Slice) -> str:
    """The path among the parts at which a slice's own text is kept, if a warning names it."""
    return part_path(os.path.basename(header_path), "slice", made.text)
