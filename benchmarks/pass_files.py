"""A dozen small pass files on one dialect, as a CMake project: odsbuild with a precompiled base beside the plain build.

    python -m benchmarks.pass_files [--compilers clang gcc] [--edits header prototype] [--keep DIR] [--json]

Both trees are built with Ninja at -O0, with assertions. A time is the CPU time of `ninja` and all that it starts, in
one run. "Clean" means a new tree and an empty cache, so it includes making the base. After every build, the two
libraries must define the same strong symbols, and a second `ninja` must have nothing to do. The header edit is to
a function that every pass calls. The prototype is a new one in the same header, which none uses.
"""

from __future__ import annotations

import argparse
import compileall
import json
import os
import resource
import shutil
import subprocess
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from string import Template

from benchmarks.workload import ODSBUILD, Edit, measure
from odsbuild.backends.mlir import Mlir, find_mlir
from odsbuild.cache.store import Cache
from odsbuild.support.resources import PACKAGE_DIR

PASS_COUNT = 12
EDITS = {
    "header": Edit("Toy/Passes.h", 'version() { return "', "{id} ", None),
    "prototype": Edit("Toy/Passes.h", "namespace toy {\n", "bool isReady{id}(mlir::Operation *op);\n", None),
    "description": Edit("Toy/Ops.td", "let description = [{", " Remark {id}.", None),
}

_CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.20)
project(toy C CXX)
set(CMAKE_CXX_STANDARD 17)
find_package(MLIR REQUIRED CONFIG)
list(APPEND CMAKE_MODULE_PATH "${MLIR_CMAKE_DIR}" "${LLVM_CMAKE_DIR}")
include(TableGen)
include(AddLLVM)
include(AddMLIR)
include_directories(include "${CMAKE_BINARY_DIR}/include" ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
add_subdirectory(include/Toy)
file(GLOB sources lib/*.cpp)
add_library(ToyPasses STATIC ${sources})
add_dependencies(ToyPasses ToyIncGen)
"""

_GENERATION = """\
set(LLVM_TARGET_DEFINITIONS Ops.td)
mlir_tablegen(Dialect.h.inc -gen-dialect-decls)
mlir_tablegen(Ops.h.inc -gen-op-decls)
set(LLVM_TARGET_DEFINITIONS Passes.td)
mlir_tablegen(Passes.h.inc -gen-pass-decls -name Toy)
add_public_tablegen_target(ToyIncGen)
"""

_DIALECT = """\
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
def Toy_Dialect : Dialect { let name = "toy"; let cppNamespace = "::toy"; }
"""

_OP = Template("""\
def Toy_Step${index}Op : Op<Toy_Dialect, "step$index", [Pure, SameOperandsAndResultType]> {
  let summary = "step $index";
  let description = [{ Combines two values. }];
  let arguments = (ins AnyInteger:$$lhs, AnyInteger:$$rhs, I32Attr:$$width);
  let results = (outs AnyInteger:$$result);
}
""")

_OPS_HEADER = """\
#ifndef TOY_OPS_H
#define TOY_OPS_H
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "Toy/Dialect.h.inc"
#define GET_OP_CLASSES
#include "Toy/Ops.h.inc"
#endif
"""

_PASSES_HEADER = """\
#ifndef TOY_PASSES_H
#define TOY_PASSES_H
#include "Toy/Ops.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Pass/Pass.h"
namespace toy {
inline bool hasEqualOperands(mlir::Operation *op) { return op->getOperand(0) == op->getOperand(1); }
inline const char *version() { return "1"; }
#define GEN_PASS_DECL
#include "Toy/Passes.h.inc"
} // namespace toy
#endif
"""

_PASS = Template("""\
#include "Toy/Passes.h"
$includes
#define DEBUG_TYPE "toy-simplify$index"

namespace toy {
#define GEN_PASS_DEF_SIMPLIFY$index
#include "Toy/Passes.h.inc"
} // namespace toy

using namespace mlir;
using Step = toy::Step${index}Op;

namespace {
struct Simplify : toy::impl::Simplify${index}Base<Simplify> {
  void runOnOperation() override {$body  }
};
} // namespace

const char *versionOfSimplify$index() { return toy::version(); }
""")

# The passes take these shapes in turn, so no two neighbours include the same headers.
_SHAPES = (
    (
        "",
        """
    getOperation()->walk([](Step op) {
      if (toy::hasEqualOperands(op))
        op.getResult().replaceAllUsesWith(op.getLhs());
    });
""",
    ),
    (
        '#include "llvm/Support/Debug.h"\n',
        """
    unsigned widest = 0;
    getOperation()->walk([&](Step op) { widest = std::max(widest, op.getWidth()); });
    LLVM_DEBUG(llvm::dbgs() << "widest: " << widest << "\\n");
    markAllAnalysesPreserved();
""",
    ),
    (
        '#include "mlir/Transforms/GreedyPatternRewriteDriver.h"\n',
        """
    RewritePatternSet patterns(&getContext());
    Step::getCanonicalizationPatterns(patterns, &getContext());
    FrozenRewritePatternSet frozen(std::move(patterns));
    if (failed(applyPatternsGreedily(getOperation(), frozen)))
      signalPassFailure();
""",
    ),
    (
        '#include "mlir/IR/Dominance.h"\n',
        """
    DominanceInfo dominance(getOperation());
    getOperation()->walk([&](Step op) {
      if (!dominance.properlyDominates(op.getRhs(), op))
        signalPassFailure();
    });
""",
    ),
)


@dataclass(frozen=True)
class Comparison:
    """The CPU seconds of one scenario in both trees, and what odsbuild did."""

    plain: float
    odsbuild: float
    compiled: int
    with_base: int
    bases_made: int


def lay_out(root: Path) -> None:
    """Write the project's sources."""
    passes = [f'def Simplify{index} : Pass<"toy-simplify{index}">;\n' for index in range(PASS_COUNT)]
    files = {
        "CMakeLists.txt": _CMAKE_LISTS,
        "include/Toy/CMakeLists.txt": _GENERATION,
        "include/Toy/Ops.td": _DIALECT + "".join(_OP.substitute(index=index) for index in range(40)),
        "include/Toy/Passes.td": 'include "mlir/Pass/PassBase.td"\n' + "".join(passes),
        "include/Toy/Ops.h": _OPS_HEADER,
        "include/Toy/Passes.h": _PASSES_HEADER,
    }
    for index in range(PASS_COUNT):
        includes, body = _SHAPES[index % len(_SHAPES)]
        files[f"lib/Simplify{index}.cpp"] = _PASS.substitute(index=index, includes=includes, body=body)
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def _configure(source: Path, tree: Path, mlir: Mlir, compiler: str, *settings: str) -> None:
    command = ["cmake", "-GNinja", "-S", str(source), "-B", str(tree), f"-DMLIR_DIR={mlir.library_dir}/cmake/mlir"]
    measure([*command, f"-DCMAKE_CXX_COMPILER={compiler}", "-DCMAKE_CXX_FLAGS=-O0", *settings], cwd=source)


def _build(tree: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    measure(["ninja"], cwd=tree)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if "no work to do" not in measure(["ninja"], cwd=tree).printed:
        raise SystemExit(f"a second build of {tree} had work to do")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _strong_symbols(tree: Path) -> set[str]:
    listing = measure(["nm", "--portability", "libToyPasses.a"], cwd=tree).printed
    return {fields[0] for fields in map(str.split, listing.splitlines()) if fields[1:2] in (["T"], ["D"], ["B"])}


def _compare(root: Path) -> Comparison:
    ledger = Cache().ledger
    ledger.zero()
    plain, ours = _build(root / "plain"), _build(root / "odsbuild")
    if _strong_symbols(root / "plain") != _strong_symbols(root / "odsbuild"):
        raise SystemExit(f"the two libraries in {root} define different symbols")
    counters = ledger.counters()
    compiled = sum(count for name, count in counters.items() if name.startswith("cxx.compiled."))
    with_base, made = (int(counters.get(f"cxx.base.{name}", 0)) for name in ("used", "made"))
    return Comparison(plain, ours, int(compiled), with_base, made)


def scenarios(root: Path, mlir: Mlir, compiler: str, edits: list[str]) -> dict[str, Comparison]:
    os.environ["ODSBUILD_CACHE_DIR"] = str(root / "cache")
    source = root / "source"
    lay_out(source)
    module = subprocess.check_output([ODSBUILD, "cmake-file"], text=True).strip()
    _configure(source, root / "plain", mlir, compiler)
    _configure(
        source, root / "odsbuild", mlir, compiler, f"-DCMAKE_PROJECT_INCLUDE={module}", "-DODSBUILD_PRECOMPILE=ON"
    )
    results = {"clean": _compare(root)}
    for name in edits:
        EDITS[name].apply(source)
        results[f"{name} edit"] = _compare(root)
    return results


def find_compiler(family: str, mlir: Mlir) -> str:
    name = {"clang": "clang++", "gcc": "g++"}[family]
    found = shutil.which(name, path=os.path.dirname(os.path.realpath(mlir.tblgen))) or shutil.which(name)
    if not found:
        raise SystemExit(f"{name} is not installed")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--compilers", nargs="+", choices=["clang", "gcc"], default=["clang", "gcc"])
    parser.add_argument("--edits", nargs="*", choices=list(EDITS), default=list(EDITS))
    parser.add_argument("--keep", type=Path, metavar="DIR", help="work in this new directory, and leave it there")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.keep and options.keep.exists():
        parser.error(f"{options.keep} exists already")
    mlir = find_mlir()
    # As in an installed copy. Otherwise, where Python may not write bytecode, each run would compile the launcher.
    compileall.compile_dir(PACKAGE_DIR, quiet=1)
    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        for family in options.compilers:
            root = (options.keep or Path(scratch)).resolve() / family
            for name, row in scenarios(root, mlir, find_compiler(family, mlir), options.edits).items():
                results[f"{family}, {name}"] = row
    if options.json:
        print(json.dumps({name: asdict(row) for name, row in results.items()}))
        return
    print("| build | plain | odsbuild | compiled | with a base | bases made | speed-up |\n" + "| --- " * 7 + "|")
    for name, row in results.items():
        counts = f"{row.compiled} | {row.with_base} | {row.bases_made}"
        print(f"| {name} | {row.plain:.1f} s | {row.odsbuild:.2f} s | {counts} | {row.plain / row.odsbuild:.1f}x |")


if __name__ == "__main__":
    main()
