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
target_compile_options(toy PRIVATE "-DTWICE(n)=2*n")
target_include_directories(toy PRIVATE ${{CMAKE_BINARY_DIR}})
"""
OPS = """\
include "mlir/IR/OpBase.td"
def Toy : Dialect { let name = "toy"; }
def AddOp : Op<Toy, "add"> { let summary = "adds"; }
def MulOp : Op<Toy, "mul">;
"""
HEADER = """\
#ifndef OPS_H
#define OPS_H
#include <iterator>
#define MLIR_DECLARE_EXPLICIT_TYPE_ID(name)
#define GET_OP_CLASSES
#include "Ops.h.inc"
inline int forAdd() { return TWICE(1); }
inline int forMul() { return TWICE(2); }
#endif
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

    head = '#include <mutex>\n#include "Ops.h"\n'
    users = {f"{op}.cpp": f"{head}toy::{op}Op op;\nint n = for{op}();\n" for op in ("Add", "Mul")}
    rules = CMAKE.format(tblgen=mlir.tblgen, includes=mlir.include_dirs[0])
    commit({"CMakeLists.txt": rules, "Ops.td": OPS, "Ops.h": HEADER, "Extra.h": "", "Other.cpp": "", **users})
    commit({"Ops.td": (text := OPS.replace('"adds"', '"sums"'))})
    commit({"Ops.td": (text := text.replace('"mul"', '"times"'))})
    commit({"Ops.td": text + 'def NegOp : Op<Toy, "neg">;\n', "Other.cpp": "int edited;"})
    commit({"Ops.h": (text := HEADER.replace("TWICE(1)", "TWICE(3)"))})
    commit({"Ops.h": (text := text.replace("#endif", "int unused();\n#endif"))})
    commit({"Ops.h": text.replace("#define GET", '#include "Extra.h"\n#define GET')})
    options = ["-G", generator, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-DCMAKE_CXX_COMPILER_WORKS=1"]
    subprocess.run([require("cmake"), "-S", source, "-B", build, *options], check=True, capture_output=True)
    subprocess.run(["cmake", "--build", build, "--target", "generated"], check=True, capture_output=True)

    results, scope = replay(build, ["HEAD"], tmp_path / "work")
    counts = [(each.plain, each.odsbuild, each.includers, each.includers_compiled) for each in reversed(results)]
    assert counts == [(2, 0, 0, 0), (2, 1, 0, 0), (3, 1, 0, 0), (2, 1, 2, 1), (2, 0, 2, 0), (2, 2, 2, 2)]
    assert [reasons[0][:2] for each in (results[4], results[2]) for reasons in each.reasons.values()] == [
        ("declaration_changed", "toy::MulOp"),
        ("declaration_changed", "forAdd"),
    ]
    assert (scope["files"], scope["commits"], scope["commits_left_out"]) == (3, 6, 0)
    assert replay(build, ["HEAD", "--", "*.td"], tmp_path / "work")[0] == results[3:]
    with pytest.raises(SystemExit, match="bad revision"):
        replay(build, ["nonsense", "--"], tmp_path / "work")
