"""Compile commands: they name no installation of odsbuild, and tools that are built on Clang can read them."""

import json
import os
import shlex
import shutil
import sys

import pytest

from odsbuild.support.resources import PACKAGE_DIR, rules_path
from tests.helpers.projects import run, write

PASSES = """\
include "mlir/Pass/PassBase.td"
include "odsbuild/OpAdaptorVerifier.td"
def Used : Pass<"used"> { let options = [Option<"level", "level", "int", "10", "">]; }
"""
MAIN = """\
namespace std { template <class T> class unique_ptr; }
namespace mlir { class Pass; }
#define GEN_PASS_DECL
#include "Passes.h.inc"
#include "odsbuild/OpAdaptorVerifier.h"
int main() { return UsedOptions().level; }
"""
RULES = """\
set(LLVM_TARGET_DEFINITIONS Passes.td)
tablegen(MLIR Passes.h.inc -gen-pass-decls)
add_executable(app main.cpp Passes.h.inc)
"""
NINJA = """\
include odsbuild.ninja
rule cxx
  command = $odsbuild_cxx {} c++ $odsbuild_cxxflags -MD -MF $out.d -c $in -o $out
  depfile = $out.d
  deps = gcc
  restat = 1
build main.o: cxx $odsbuild_source_dir/main.cpp || odsbuild
"""


@pytest.fixture
def project(small, require):
    require("c++")
    small.write("Passes.td", PASSES)
    small.write("main.cpp", MAIN)
    small.write("odsbuild.toml", '[[target]]\ninput = "Passes.td"\noutputs = { "Passes.h.inc" = "gen-pass-decls" }\n')
    return small.declare(RULES, languages="CXX")


def install(root):
    """A checkout of its own, whose trait header needs no MLIR. Returns its program."""
    shutil.copytree(PACKAGE_DIR, root / "odsbuild", ignore=shutil.ignore_patterns("_rules"))
    shutil.copytree(rules_path(), root / "rules", copy_function=shutil.copy)
    write(root / "rules/include/odsbuild/OpAdaptorVerifier.h", "#pragma once\n")
    start = "import sys; sys.path.insert(0, __file__.rsplit('/', 3)[0])\nfrom odsbuild.boot import command_line"
    write(program := root / ".venv/bin/odsbuild", f"#!{sys.executable}\n{start}\ncommand_line()\n")
    program.chmod(0o755)
    return program


def configure(project, kind, program="odsbuild", options="--odsbuild-restat"):
    if kind == "fragment":
        write(project.tree / "build.ninja", NINJA.format(options))
        run([program, "configure", "-B", project.tree, "--fragment", project.tree / "odsbuild.ninja"], project.root)
    else:
        module = run([program, "cmake-file", *["--fast"] * (kind == "fast")]).text.strip()
        project.configure(f"-DCMAKE_PROJECT_INCLUDE={module}")


@pytest.mark.parametrize("kind", ["default", "fast", "fragment"])
@pytest.mark.portable
def test_moving_or_reinstalling_starts_no_compile(project, tmp_path, kind):
    def objects():
        printed = run(["ninja", "-v"], project.tree).text
        assert "no work to do" in run(["ninja"], project.tree).text
        return printed.count(" -c ")

    old, new = tmp_path / "old", tmp_path / "new"
    configure(project, kind, install(old))
    assert objects() == 1
    old.rename(new)
    configure(project, kind, new / ".venv/bin/odsbuild")
    assert objects() == 0
    shutil.rmtree(new)
    install(new)
    assert objects() == 0
    project.write("Passes.td", PASSES.replace("10", "11"))
    assert objects() == 1


def test_the_trait_library_outlasts_a_projects_own_standard_directories(project, tmp_path):
    project.tree = tmp_path / "the tree"
    project.declare(f"set(CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES /nowhere)\n{RULES}", languages="CXX")
    configure(project, "default", install(tmp_path / "own"))
    project.build()


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("fast", ""),
        ("fragment", ""),
        ("fragment", "--odsbuild-restat"),
        ("fragment", "--precompile -Xarch_odsbuild --split=3"),
    ],
)
def test_clang_accepts_the_commands_that_ninja_lists(project, require, kind, options):
    project.write("main.cpp", MAIN.replace('#include "odsbuild/OpAdaptorVerifier.h"\n', ""))
    configure(project, kind, options=options)
    run(["ninja"], project.tree)
    entries = json.loads(run(["ninja", "-t", "compdb"], project.tree).stdout)
    (words,) = (shlex.split(entry["command"]) for entry in entries if entry["file"].endswith("main.cpp"))
    # As clangd does: it takes the first word for the compiler, and drops each input but the source.
    at = next(at for at, word in enumerate(words) if os.path.basename(word) == "c++")
    words[at] = os.devnull if words[at - 1].startswith("-Xarch") else "-w"
    run([require("clang++"), *words[1:], "-fsyntax-only"], project.tree)
