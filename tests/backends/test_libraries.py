"""A tool's shared libraries are part of the tool, and where they cannot be listed nothing is reused."""

import os
import shutil
import struct

import pytest

from odsbuild.support.libraries import UnlistedError, shared_libraries
from tests.helpers.projects import Project, run, write

TOOL = """\
#include <stdio.h>
#include <string.h>
const char *text(void);
int main(int count, char **words) {
  for (int at = 1; at + 1 < count; at++)
    if (!strcmp(words[at], "-o")) freopen(words[at + 1], "w", stdout);
  fputs(text(), stdout);
}
"""


@pytest.mark.parametrize("has_ldd", [True, False])
def test_a_changed_library_reaches_the_output(tmp_path, mlir, require, monkeypatch, has_ldd):
    project, compiler, full = Project(tmp_path / "project", mlir), require("gcc"), dict(os.environ)

    def make_library(text):
        project.write("text.c", f'const char *text(void) {{ return "{text}"; }}\n')
        run([compiler, "-shared", "-fPIC", "text.c", "-o", "libtext.so"], project.root, env=full)

    make_library("old")
    project.write("tool.c", TOOL)
    run([compiler, "tool.c", "-o", "tool", "-L.", "-ltext", f"-Wl,-rpath,{project.root}"], project.root)
    project.write("own-tblgen", f'#!/bin/sh\n# odsbuild-reads: tool\n{project.root}/tool "$@"\n')
    (project.root / "own-tblgen").chmod(0o755)
    project.write("A.td", "def A;\n")
    project.declare({"a.inc": ["gen-text"]}, "A.td", [], top='tblgen = "./own-tblgen"')
    (only := tmp_path / "bin").mkdir()
    for name in ("ninja", "odsbuild", "odsbuild-tblgen", *["ldd"] * has_ldd):
        (only / name).symlink_to(os.path.realpath(shutil.which(name)))
    monkeypatch.setenv("PATH", str(only))
    assert ("no ldd" in project.build().text) != has_ldd
    for text in ("old", "new"):
        make_library(text)
        project.ninja()
        assert project.output("a.inc").read_text() == text
        assert run(["odsbuild-tblgen", "./own-tblgen", "-gen-text", "A.td"], project.root).text == text
    assert ("no work to do" in project.ninja().text) == has_ldd
    assert ("no ldd" in project.odsbuild("doctor", status=None).text) != has_ldd


def test_a_static_program_has_none(tmp_path, require):
    write(tmp_path / "main.c", "int main(void) { return 0; }\n")
    run([require("gcc"), "-static", "main.c"], tmp_path)
    assert shared_libraries(str(tmp_path / "a.out")) == []


def mach_o(path, libraries=(), search=()):
    """An x86-64 Mach-O file that holds only these load commands."""

    def command(kind, fields, text):
        name = text.encode().ljust(len(text) // 8 * 8 + 16 - (12 + len(fields)) % 8, b"\0")
        return struct.pack("<III", kind, 12 + len(fields) + len(name), 12 + len(fields)) + fields + name

    commands = [command(0xC, bytes(12), name) for name in libraries]
    commands += [command(0x8000001C, b"", directory) for directory in search]
    body = b"".join(commands)
    write(path, struct.pack("<8I", 0xFEEDFACF, 0x01000007, 3, 2, len(commands), len(body), 0, 0) + body)


def test_mach_o_libraries_are_followed_with_otool(tmp_path, require, monkeypatch):
    tool, lib = tmp_path / "bin/tblgen", tmp_path / "lib"
    mach_o(tool, ["@rpath/libLLVM.dylib", "/usr/lib/libSystem.B.dylib"], ["/nowhere", "@loader_path/../lib"])
    mach_o(lib / "libLLVM.dylib", ["@rpath/libzstd.dylib"])
    (tool.parent / "otool").symlink_to(require("llvm-otool"))
    monkeypatch.setenv("PATH", str(tool.parent))
    with pytest.raises(UnlistedError, match="libzstd"):
        shared_libraries(str(tool))
    mach_o(lib / "libzstd.dylib")
    assert shared_libraries(str(tool)) == [str(lib / "libLLVM.dylib"), str(lib / "libzstd.dylib")]
