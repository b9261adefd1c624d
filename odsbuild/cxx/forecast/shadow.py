"""The files as they were at a commit, or will be after the generators have run, for the launcher and the compiler.

GCC cannot be told to read one file in place of another. So the compiler runs in a copy of the file system's root, in
which all is a symbolic link but the substituted files and the directories on the way to them.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import chdir, suppress
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp

from odsbuild.cxx.compiler.driver import Compiler
from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.text.regex import regex
from odsbuild.support.disk import Disk
from odsbuild.support.finished import Finished
from odsbuild.support.links import LinkWalk

# By real path, the content that a file has in place of the one on the disk. With None, there is no such file.
Substitutes = Mapping[str, bytes | None]

_PATH_ARGUMENT = regex(r"(-I|-iquote|-isystem|-idirafter|-include|-imacros|)(/.*)", re.DOTALL)
_PATH_MAP = regex(r"(-f(?:file|macro)-prefix-map=)(/.*)", re.DOTALL)
_ENTERED_FILE = regex(rb'\n# 1 "([^\n]*)" 1')


class ShadowDisk(Disk):
    """The disk, but for the substitutes. Nothing is stored from it, so it never goes out of date."""

    def __init__(self, substitutes: Substitutes) -> None:
        super().__init__()
        self._substitutes = substitutes

    def is_current(self, paths: Iterable[str], *, by_content: bool = False) -> bool:
        return True

    def _load_present(self, path: str) -> bytes | None:
        real = os.path.realpath(path)
        return self._substitutes[real] if real in self._substitutes else super()._load_present(path)


class ShadowCompiler(Compiler):
    """The compiler of a request, which reads the substitutes and calls them by their usual paths."""

    def __init__(self, request: CompileRequest, substitutes: Substitutes, scratch: str) -> None:
        super().__init__(request.command, request.toolchain, request.mode.is_exact)
        self._substitutes = substitutes
        self._scratch = scratch

    def run(self, arguments: list[str]) -> Finished:
        if not self._substitutes:
            return super().run(arguments)
        root = self._root
        moved = [f"-fmacro-prefix-map={root}=", *(word for each in arguments for word in self._moved(each))]
        with chdir(root + os.getcwd()):
            done = super().run(moved)
            entered = map(os.fsdecode, set(_ENTERED_FILE.findall(done.stdout)))
            names = set(map(os.path.basename, self._substitutes))
            # A path can lead out of the copy, by `..` after a link. Then the run tells nothing.
            has_left = any(
                os.path.realpath(path) in self._substitutes for path in entered if os.path.basename(path) in names
            )
        stdout, stderr = (text.replace(os.fsencode(root), b"") for text in (done.stdout, done.stderr))
        return Finished(done.status or int(has_left), stdout, stderr)

    def _moved(self, argument: str) -> list[str]:
        if found := _PATH_MAP.fullmatch(argument):
            return [argument, found[1] + self._root + found[2]]
        if found := _PATH_ARGUMENT.fullmatch(argument):
            real = os.path.realpath(found[2])
            if (real if os.path.isdir(real) else os.path.dirname(real)) in self._directories:
                return [found[1] + self._root + found[2]]
        return [argument]

    @cached_property
    def _directories(self) -> set[str]:
        """Those that are no links in the copy."""
        command, walk = self._command, LinkWalk()
        paths = [*self._substitutes, os.path.abspath("_"), walk.resolve(os.path.abspath(command.source))]
        for directory in command.include_directories:
            real = walk.resolve(os.path.abspath(directory))
            paths += [f"{real}/_"] if ".." in directory else []
        return {str(parent) for path in (*paths, *walk.links) for parent in Path(path).parents}

    @cached_property
    def _root(self) -> str:
        root = mkdtemp(dir=self._scratch)
        for directory in sorted(self._directories):
            os.makedirs(root + directory, exist_ok=True)
            with suppress(OSError):  # It is yet to be made, or may only be passed through.
                for entry in os.scandir(directory):
                    if entry.path not in self._directories and entry.path not in self._substitutes:
                        real = os.path.realpath(entry.path) if entry.is_symlink() else entry.path
                        is_copied = real in self._directories or real in self._substitutes
                        os.symlink(root * is_copied + real, root + entry.path)
        for path, content in self._substitutes.items():
            if content is not None:
                Path(root + path).write_bytes(content)
        return root
