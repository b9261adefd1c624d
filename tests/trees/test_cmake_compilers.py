"""Where the CMake module puts the compiler launcher, among those of the project."""

import pytest

from tests.helpers.cmake import tool_runs
from tests.helpers.projects import run

PASSES = """\
include "mlir/Pass/PassBase.td"
def Used : Pass<"used"> { let options = [Option<"level", "level", "int", "10", "">]; }
def Idle : Pass<"idle"> { let options = [Option<"depth", "depth", "int", "20", "">]; }
"""
MAIN = """\
namespace std { template <class T> class unique_ptr; }
namespace mlir { class Pass; }
#define GEN_PASS_DECL
#include "Passes.h.inc"
extern "C" int zero();
int main() { return UsedOptions().level + zero(); }
"""
RULES = """\
set(LLVM_TARGET_DEFINITIONS Passes.td)
tablegen(MLIR Passes.h.inc -gen-pass-decls)
add_executable(app main.cpp zero.c Passes.h.inc)
"""
SETTINGS = {
    "variable": "set_property(TARGET app PROPERTY CXX_COMPILER_LAUNCHER env ccache)",
    "global": 'set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE "CCACHE_CPP2=yes CCACHE_HASHDIR=yes ccache")',
    "directory": "set_property(DIRECTORY PROPERTY RULE_LAUNCH_COMPILE ccache)",
    "target": 'set_property(TARGET app PROPERTY RULE_LAUNCH_COMPILE "\\"${ccache}\\"")',
    "no cache": 'set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE "echo <OBJECT> >> log &&")',
}


@pytest.fixture
def project(small, require, tmp_path, monkeypatch):
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "ccache"))
    small.write("Passes.td", PASSES)
    small.write("main.cpp", MAIN)
    small.write("zero.c", "int zero(void) { return 0; }\n")
    require("c++")
    return small


@pytest.mark.parametrize("kind", SETTINGS)
@pytest.mark.portable
def test_slicing_and_the_projects_launcher_both_work(project, kind, require):
    project.declare(f"set(ccache {require('ccache')})\n{RULES}{SETTINGS[kind]}\n", languages="C CXX")
    assert "C++ slicing is on" in project.configure()
    project.build()
    if kind == "no cache":
        assert "main.cpp.o" in project.text("log")
    else:
        assert "cache_miss\t0" not in run(["ccache", "--print-stats"]).text.splitlines()
    project.write("Passes.td", PASSES.replace("20", "21"))
    project.build()
    assert project.report("explain", "main.cpp.o")["objects"][0]["outcome"] == "skipped"
    project.write("Passes.td", PASSES.replace("10", "11"))
    project.build()
    run([project.tree / "app"], status=11)
    sliced = project.report("doctor")["coverage"]["compiles"][0]
    assert (sliced["level"], [name.rpartition("/")[2] for name in sliced["files"]]) == ("sliced", ["main.cpp.o"])


def test_slicing_can_be_turned_off(project):
    project.declare(RULES, languages="C CXX")
    assert "C++ slicing is off" in project.configure("-DODSBUILD_CXX=OFF")
    assert "odsbuild-cxx" not in run(["ninja", "-v"], project.tree).text
    assert tool_runs() == 1


def test_a_project_with_no_cxx_is_not_told_that_it_is_sliced(small):
    assert "there is no C++ to slice" in small.declare().configure()
