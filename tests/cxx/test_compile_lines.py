"""Compile lines as CMake writes them: precompiled headers, response files, module maps and hardening."""

import subprocess

import pytest

from odsbuild.cxx.compiler.response_files import expand
from odsbuild.cxx.reasons import PassThroughError
from odsbuild.reports.model.compiles import compile_coverage
from tests.cxx.bench import USES_ADD, counters, in_both_modes
from tests.cxx.headers import enums_header

CMAKE = """\
cmake_minimum_required(VERSION 3.20)
project(toy CXX)
include_directories(include build/gen)
add_library(support OBJECT src/support.cpp)
target_precompile_headers(support PRIVATE include/Common.h)
add_executable(main src/main.cpp)
target_precompile_headers(main REUSE_FROM support)
"""


def skips_then_compiles(bench):
    for name, value, compiles in (("AddOp", 4, 1), ("MulOp", 5, 0), ("AddOp", 6, 1)):
        bench.ops[name]["value"] = value
        bench.generate()
        assert bench.compiles() == compiles
    assert bench.kept() == {"toy::AddOp"}


@in_both_modes
def test_a_projects_precompiled_header(bench, require):
    bench.write("CMakeLists.txt", CMAKE)
    bench.write("include/Common.h", '#pragma once\n#define BONUS 10\n#include "Enums.h.inc"\n')
    bench.write("build/gen/Enums.h.inc", enums_header({"Mode": ""}))
    bench.write("src/support.cpp", "int support;")
    bench.source("int main() { return BONUS + toy::AddOp::value(); }")
    settings = [f"-DCMAKE_CXX_COMPILER={bench.compiler}", f"-DCMAKE_CXX_COMPILER_LAUNCHER={';'.join(bench.launcher)}"]
    subprocess.run([require("cmake"), "-GNinja", "-S..", "-DCMAKE_CXX_COMPILER_WORKS=1", *settings], cwd=bench.build)
    name = "CMakeFiles/main.dir/src/main.cpp"

    def build():
        bench.generate()
        subprocess.run([require("ninja")], cwd=bench.build, check=True, capture_output=True)
        return bench.report(name).outcome, subprocess.run([bench.build / "main"]).returncode

    assert build() == ("compiled", 11)
    assert bench.kept(name) == {"toy::AddOp"}
    assert list(bench.report(name).whole_headers.values()) == ["it is inside the precompiled header"]
    bench.ops["MulOp"]["value"] = 7
    assert build() == ("skipped", 11)
    bench.ops["AddOp"]["value"] = 2
    assert build() == ("compiled", 12)
    bench.write("include/Common.h", '#pragma once\n#define BONUS 20\n#include "Enums.h.inc"\n')
    assert build() == ("compiled", 22)
    assert [group["reason"] for group in compile_coverage(str(bench.build))["passed_through"]] == ["precompiled_header"]
    assert not any(name.startswith("cxx.fallback") for name in counters())


def test_a_precompiled_header_counts_by_its_own_bytes(gcc_bench):
    """GCC uses it even if its text has changed since."""
    bench = gcc_bench
    bench.flags += ["-include", "Common.h"]
    bench.source("int use() { return BONUS + toy::AddOp::value(); }")
    target = bench.write("include/Common.h", "#define BONUS 0\n").with_suffix(".h.gch")
    for bonus in (1, 2):
        other = bench.write("other.h", f"#define BONUS {bonus}\n")
        subprocess.run([bench.compiler, "-std=c++17", *bench.flags[:-2], other, "-o", target], check=True)
        assert [bench.compiles(), bench.compiles()] == [1, 0]


@in_both_modes
def test_response_files(bench):
    bench.write("build/outer", "-DTEXT='\"a b\"' @inner\r\n")
    bench.write("build/inner", r"-DSIZE=1\ +\ 1")
    bench.write("build/main.o.modmap", "")
    bench.flags += ["@outer", "@main.o.modmap"]
    bench.source("int use() { return toy::AddOp::value() + SIZE + sizeof(TEXT); }")
    skips_then_compiles(bench)
    bench.write("build/inner", "-DSIZE=3")
    assert bench.compiles() == 1


@pytest.mark.parametrize("text", [b"-DA '' -DB", b'"open', b"last\\", b"@flags", b"\xef\xbb\xbf-DA", b"-DA\0"])
def test_response_files_that_compilers_read_differently(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flags").write_bytes(text)
    with pytest.raises(PassThroughError, match="response_file"):
        expand(["@flags"])


@in_both_modes
def test_gccs_module_map_with_no_module(gcc_bench):
    gcc_bench.write("build/main.o.modmap", "$root .\n")
    gcc_bench.flags += ["-std=c++20", "-fmodules-ts", "-fmodule-mapper=main.o.modmap", "-x", "c++"]
    gcc_bench.source(USES_ADD)
    skips_then_compiles(gcc_bench)


def test_hardening_options(bench):
    bench.flags += ["-Wp,-U_FORTIFY_SOURCE,-D_FORTIFY_SOURCE=2", "-Wp,-D_GLIBCXX_ASSERTIONS", "-Wa,--noexecstack"]
    bench.source("int use() { return toy::AddOp::value() + _FORTIFY_SOURCE; }")
    skips_then_compiles(bench)
