"""A project of passes and C++ that uses them. Pass declarations are the real generated code that compiles fastest."""

from tests.helpers.projects import Project, run

PASSES = """\
include "mlir/Pass/PassBase.td"
class Toy_Pass<string name> : Pass<name> { let options = [Option<"level", "level", "int", "1", "">]; }
def Fold : Toy_Pass<"fold">;
def Clean : Toy_Pass<"clean">;
def Sort : Pass<"sort"> { let options = [Option<"order", "order", "int", "2", "">]; }
def Idle : Pass<"idle"> { let options = [Option<"depth", "depth", "int", "3", "">]; }
"""
HEADER = """\
#pragma once
namespace std { template <typename> class unique_ptr; }
namespace mlir { class Pass; }
#define GEN_PASS_DECL
#include "Passes.h.inc"
// IdleOptions is only talked of,
#define IDLE IdleOptions /* and never expanded.
*/
SortOptions defaultOrder(/*<b>*/);
IdleOptions neverCalled();
"""
SOURCES = {
    "fold": '#include "Passes.h"\nFoldOptions fold;\nint foldSize = sizeof(defaultOrder());\n',
    "clean": '#include "Passes.h"\nCleanOptions clean;\nint cleanSize = sizeof(defaultOrder());\n',
    "sort": '#include "Passes.h"\nSortOptions sort;\n',
    "plain": "int plain;\n",
}
NINJA = """\
include odsbuild.ninja
rule cxx
  command = $odsbuild_cxx --odsbuild-restat g++ $odsbuild_cxxflags -MD -MF $out.d -c $in -o $out
  depfile = $out.d
  deps = gcc
  restat = 1
rule link
  command = ld -r $in -o $out
build fold.o: cxx ../fold.cpp || odsbuild
build clean.o: cxx ../clean.cpp || odsbuild
build sort.o: cxx ../sort.cpp || odsbuild
build plain.o: cxx ../plain.cpp
build all.o: link fold.o clean.o sort.o plain.o
default all.o
"""
CMAKE = """\
cmake_minimum_required(VERSION 3.20)
project(toy CXX)
list(APPEND CMAKE_MODULE_PATH "{library_dir}/cmake/llvm")
include(TableGen)
include_directories(include "{include_dir}" "${{CMAKE_BINARY_DIR}}")
set(MLIR_TABLEGEN_EXE "{tblgen}")
set(LLVM_TARGET_DEFINITIONS include/Passes.td)
tablegen(MLIR Passes.h.inc -gen-pass-decls)
add_custom_target(generated DEPENDS ${{TABLEGEN_OUTPUT}})
add_library(toy STATIC fold.cpp clean.cpp sort.cpp plain.cpp)
add_dependencies(toy generated)
"""


class Toy(Project):
    """`kind` is "own" for a hand-written Ninja file, or else CMake's generator."""

    def __init__(self, root, mlir, kind="own"):
        super().__init__(root, mlir)
        self.kind = kind
        self.write("include/Passes.td", PASSES)
        self.write("include/Passes.h", HEADER)
        for name, text in SOURCES.items():
            self.write(f"{name}.cpp", text)
        if kind == "own":
            self.declare({"Passes.h.inc": ["gen-pass-decls"]}, source="include/Passes.td")
            self.write("build.ninja", NINJA)
            self.odsbuild("configure", "--fragment", "build/odsbuild.ninja")
            return
        places = {"library_dir": mlir.library_dir, "include_dir": mlir.include_dirs[0], "tblgen": mlir.tblgen}
        self.write("CMakeLists.txt", CMAKE.format(**places))
        module = self.odsbuild("cmake-file").text.strip()
        options = [f"-DCMAKE_PROJECT_INCLUDE={module}", "-DCMAKE_CXX_COMPILER_WORKS=1"]
        run(["cmake", "-G", kind, "-B", "build", *options], self.root)

    def make(self, status=0):
        own = ["ninja", "-C", "build", "-f", "../build.ninja"]
        return run(own if self.kind == "own" else ["cmake", "--build", "build"], self.root, status)
