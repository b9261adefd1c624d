"""What the entry points that a build starts import on their way to a cache hit."""

import sys

from odsbuild.boot import CMAKE_BATCH, CXX_LAUNCHER, STEPS, TBLGEN_LAUNCHER
from odsbuild.support.startup import quick_command
from tests.helpers.projects import run

SLOW = {"json", "typing", "subprocess", "dataclasses", "click", "odsbuild.syntax.lexer"}


def imports(module, *words, cwd):
    log = run([sys.executable, "-X", "importtime", *quick_command(module)[1:], *words], cwd).stderr.decode()
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_the_tblgen_launcher(built):
    includes = [f"-I{directory}" for directory in ("include", *built.mlir.include_dirs)]
    words = [built.spy.path, "-gen-op-decls", *includes, "include/Ops.td", "-o", "Ops.h.inc", "-d", "Ops.d"]
    imports(TBLGEN_LAUNCHER, *words, cwd=built.root)
    imported = imports(TBLGEN_LAUNCHER, *words, cwd=built.root)
    assert "odsbuild.engine.update" in imported
    assert not imported & {*SLOW, "re", "threading"}


def test_the_steps(built):
    for step in ("scan", "emit"):
        built.output("Ops.h.inc").unlink()
        imported = imports(STEPS, step, "0", cwd=built.tree)
        built.assert_equals_clean()
        assert not imported & {*SLOW, "re", "threading"}


def test_a_cmake_batch(small):
    small.declare().configure()
    small.build()
    (stamp,) = small.tree.glob(".odsbuild/batches/*.stamp")
    (small.tree / "Passes.md").unlink()
    imported = imports(CMAKE_BATCH, small.tree, stamp.stem, stamp, cwd=small.tree)
    assert "one" in small.text()
    assert not imported & {*SLOW, "re", "threading"}


def test_the_compiler_launcher(tmp_path, require):
    (tmp_path / "Ops.h.inc").write_text("/* TableGen'erated file */\nnamespace a {\nclass One {};\n} // namespace a\n")
    (tmp_path / "a.cpp").write_text('#include "Ops.h.inc"\na::One one;\n')
    words = [require("g++"), "-c", "a.cpp", "-o", "a.o"]
    assert "odsbuild.cxx.compiler_runs" in imports(CXX_LAUNCHER, *words, cwd=tmp_path)
    assert not imports(CXX_LAUNCHER, *words, cwd=tmp_path) & {*SLOW, "odsbuild.cxx.compiler_runs"}
