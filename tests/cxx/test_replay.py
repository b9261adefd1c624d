"""The replay benchmark, on a history whose counts are known. It compiles nothing, so the sources need no MLIR."""

import subprocess

import pytest

from benchmarks.cxx_replay import replay

CMAKE = """\
cmake_minimum_required(VERSION 3.20)
project(toy CXX)
add_custom_command(OUTPUT Ops.h.inc DEPENDS Ops.td
  COMMAND {tblgen} -gen-op-decls -I {includes} ${{CMAKE_SOURCE_DIR}}/Ops.td -o Ops.h.inc)
add_custom_target(generated DEPENDS Ops.h.inc)
add_library(toy OBJECT Add.cpp Mul.cpp Other.cpp)
target_include_directories(toy PRIVATE ${{CMAKE_BINARY_DIR}})
"""
OPS = """\
include "mlir/IR/OpBase.td"
def Toy : Dialect { let name = "toy"; }
def AddOp : Op<Toy, "add"> { let summary = "adds"; }
def MulOp : Op<Toy, "mul">;
"""


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_counts(mlir, require, tmp_path, generator):
    source, build = tmp_path / "source", tmp_path / "build"
    source.mkdir()

    def commit(files):
        for name, text in files.items():
            (source / name).write_text(text)
        for words in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "edit"]):
            subprocess.run([require("git"), *words], cwd=source, check=True, capture_output=True)

    users = {f"{op}.cpp": f'#define GET_OP_CLASSES\n#include "Ops.h.inc"\ntoy::{op}Op op;\n' for op in ("Add", "Mul")}
    rules = CMAKE.format(tblgen=mlir.tblgen, includes=mlir.include_dirs[0])
    commit({"CMakeLists.txt": rules, "Ops.td": OPS, "Other.cpp": "", **users})
    commit({"Ops.td": (text := OPS.replace('"adds"', '"sums"'))})
    commit({"Ops.td": (text := text.replace('"mul"', '"times"'))})
    commit({"Ops.td": text + 'def NegOp : Op<Toy, "neg">;\n', "Other.cpp": "int edited;"})
    options = ["-G", generator, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-DCMAKE_CXX_COMPILER_WORKS=1"]
    subprocess.run([require("cmake"), "-S", source, "-B", build, *options], check=True, capture_output=True)
    subprocess.run(["cmake", "--build", build, "--target", "generated"], check=True, capture_output=True)

    results, scope = replay(build, ["HEAD", "--", "*.td"], tmp_path / "work")
    assert [(each.plain, each.odsbuild, each.hand_written) for each in results] == [(3, 1, 1), (2, 1, 0), (2, 0, 0)]
    assert results[1].causes == {"toy::MulOp": 1}
    assert (scope["files"], scope["commits"], scope["commits_left_out"]) == (3, 3, 0)
