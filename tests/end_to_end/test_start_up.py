"""What the entry points that a build starts import on their way to a cache hit."""

import sys

from odsbuild.boot import CMAKE_BATCH, CXX_LAUNCHER, STEPS, TBLGEN_LAUNCHER
from odsbuild.support.startup import quick_command
from tests.cxx.bench import USES_ADD, Bench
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
    bench = Bench(tmp_path, require("g++"))
    bench.source(USES_ADD)

    def launch(outcome, *options):
        bench.generate()
        words = [*options, bench.compiler, *bench.arguments(), "-MD", "-o", "main.o"]
        imported = imports(CXX_LAUNCHER, *words, cwd=bench.build)
        assert (bench.report().outcome, bench.kept()) == (outcome, {"toy::AddOp"})
        return imported

    attempts, trimming, pch = (f"odsbuild.cxx.{name}" for name in ("pipeline.attempts", "trimming", "pch"))
    assert launch("compiled") & {attempts, trimming, pch} == {attempts}
    assert not launch("skipped") & {*SLOW, attempts, trimming, pch}
    bench.ops["AddOp"]["description"] = "Adds\ntwo numbers."
    assert not launch("skipped") & {*SLOW, attempts, trimming, pch}
    bench.ops["AddOp"]["value"] = 7
    assert launch("compiled") & {attempts, trimming, pch} == {attempts}
    bench.ops["AddOp"]["value"] = 8
    assert launch("compiled", "--precompile") >= {attempts, trimming, pch}
