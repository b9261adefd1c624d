"""A dialect of 100 ops in one source file, as a CMake project: `cmake-file --fast` beside the plain build.

    python -m benchmarks.definitions_file [--compiler clang|gcc] [--ops N] [--keep DIR] [--json]

Both trees are built with `ninja -j1` at -O0, with assertions. A time is the CPU time of `ninja` and all that it starts,
up to the file's object, in one run. "Cold" means a new tree and an empty cache, so it includes making the base.
After every build, both objects are linked into a tool, which must show the edit and print the same.
"""

from __future__ import annotations

import argparse
import compileall
import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from string import Template

from benchmarks.workload import ODSBUILD, logged_steps, measure
from odsbuild.backends.mlir import Mlir, find_mlir
from odsbuild.cache.store import Cache
from odsbuild.support.resources import PACKAGE_DIR

_CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.20)
project(big C CXX)
set(CMAKE_CXX_STANDARD 17)
find_package(MLIR REQUIRED CONFIG)
list(APPEND CMAKE_MODULE_PATH "${MLIR_CMAKE_DIR}" "${LLVM_CMAKE_DIR}")
include(TableGen)
include(AddLLVM)
include(AddMLIR)
include_directories("${CMAKE_BINARY_DIR}" ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
set(LLVM_TARGET_DEFINITIONS Big.td)
mlir_tablegen(Dialect.h.inc -gen-dialect-decls)
mlir_tablegen(Dialect.cpp.inc -gen-dialect-defs)
mlir_tablegen(Ops.h.inc -gen-op-decls)
mlir_tablegen(Ops.cpp.inc -gen-op-defs)
add_public_tablegen_target(BigIncGen)
add_library(Big OBJECT Ops.cpp)
add_dependencies(Big BigIncGen)
add_executable(big-opt main.cpp)
target_link_libraries(big-opt Big MLIR LLVM)
"""

_DIALECT = """\
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
def Big_Dialect : Dialect { let name = "big"; let cppNamespace = "::big"; }
"""

_OP = Template("""\
def Big_Step${index}Op : Op<Big_Dialect, "step$index", [$traits]> {
  let arguments = (ins $arguments);
  let results = (outs $results);
  let assemblyFormat = "$syntax attr-dict";
  $more
}
""")

_FOLDER = Template("""
OpFoldResult Step${index}Op::fold(FoldAdaptor adaptor) {
  if (auto value = dyn_cast_if_present<IntegerAttr>(adaptor.getRhs()); value && value.getValue().isZero())
    return getLhs();
  return {};
}
""")

_VERIFIER = Template("""
LogicalResult Step${index}Op::verify() {
  if (getWidth() > getInput().getType().getWidth())
    return emitOpError("step $index is too wide for ") << getInput().getType();
  return success();
}
""")

# The ops take these shapes in turn: traits, arguments, results, format, other fields, and hand-written code.
_SHAPES = (
    (
        *("Pure, SameOperandsAndResultType", "AnyType:$lhs, AnyType:$rhs", "AnyType:$out"),
        *("$lhs `,` $rhs `:` type($out)", "let hasFolder = 1;", _FOLDER.template),
    ),
    (
        *("Pure", "AnyInteger:$input, I32Attr:$width", "AnyInteger:$out"),
        *("$input $width `:` type($input) `to` type($out)", "let hasVerifier = 1;", _VERIFIER.template),
    ),
    ("", "Variadic<AnyType>:$inputs, OptionalAttr<StrAttr>:$label", "", "`(` ($inputs^ type($inputs))? `)`", "", ""),
    (
        *("Pure", "AnyRankedTensor:$source, Variadic<Index>:$at", "F32:$out"),
        *("$source `[` $at `]` custom<ColonType>(type($source))", "", ""),
    ),
)

_HEADER = """\
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "Dialect.h.inc"
#define GET_OP_CLASSES
#include "Ops.h.inc"
"""

_SOURCE = Template("""\
#include "Big.h"

using namespace mlir;
using namespace big;

#include "Dialect.cpp.inc"

void BigDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "Ops.cpp.inc"
      >();
}

static ParseResult parseColonType(OpAsmParser &parser, Type &type) { return parser.parseColonType(type); }
static void printColonType(OpAsmPrinter &printer, Operation *, Type type) { printer << ": " << type; }
$code
#define GET_OP_CLASSES
#include "Ops.cpp.inc"
""")

_MAIN = """\
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Parser/Parser.h"
#include "Dialect.h.inc"
int main(int, char **argv) {
  mlir::MLIRContext context;
  context.loadDialect<big::BigDialect>();
  context.allowUnregisteredDialects();
  if (auto module = mlir::parseSourceString<mlir::ModuleOp>(argv[1], &context))
    module->print(llvm::outs());
}
"""

_VALUE = '%0 = "test.value"() : () -> i8\n'
# For each: the file, its old and its new text, an input for the tool, and what the tool must then say.
_SCENARIOS = {
    "cold": ("Big.td", "", "", "big.step2()", "big.step2()"),
    "a verifier": (
        "Ops.cpp",
        "step 1 is too wide",
        "step 1 is far too wide",
        f"{_VALUE}big.step1 %0 9 : i8 to i8",
        "far",
    ),
    "one op's format": ("Big.td", '"`(` (', '"`with` `(` (', "big.step2 with()", "big.step2 with()"),
    "a new attribute": (
        *("Big.td", "I32Attr:$width", "I32Attr:$width, OptionalAttr<F32Attr>:$bias"),
        *(f"{_VALUE}big.step1 %0 4 : i8 to i8 {{bias = 1}}", "32-bit float attribute"),
    ),
}


@dataclass(frozen=True)
class Comparison:
    """The CPU seconds of one scenario in both trees, each with its longest step, and how many pieces were compiled."""

    plain: float
    plain_longest: float
    odsbuild: float
    odsbuild_longest: float
    pieces: int


def lay_out(root: Path, count: int) -> None:
    """Write the project's sources."""
    ops, code = [], []
    for index in range(count):
        traits, arguments, results, syntax, more, hand_written = _SHAPES[index % len(_SHAPES)]
        ops.append(
            _OP.substitute(index=index, traits=traits, arguments=arguments, results=results, syntax=syntax, more=more)
        )
        code.append(Template(hand_written).substitute(index=index))
    files = {"CMakeLists.txt": _CMAKE_LISTS, "Big.h": _HEADER, "main.cpp": _MAIN}
    files |= {"Big.td": _DIALECT + "".join(ops), "Ops.cpp": _SOURCE.substitute(code="".join(code))}
    root.mkdir(parents=True)
    for name, text in files.items():
        (root / name).write_text(text)


def _build(tree: Path) -> tuple[float, float]:
    """The CPU time up to the object, and the time of the longest step on the clock."""
    earlier = logged_steps(tree)
    cpu_seconds = measure(["ninja", "-j1", "Big"], cwd=tree).cpu_seconds
    longest = max(end - start for start, end, _ in logged_steps(tree) - earlier) / 1000
    if "no work to do" not in measure(["ninja", "Big"], cwd=tree).printed:
        raise SystemExit(f"a second build of {tree} had work to do")
    return cpu_seconds, longest


def _answer_of_tool(tree: Path, text: str) -> str:
    measure(["ninja", "big-opt"], cwd=tree)
    finished = subprocess.run([tree / "big-opt", text], capture_output=True, text=True, check=True)
    return finished.stdout + finished.stderr


def _compare(root: Path, text: str, expected: str) -> Comparison:
    ledger = Cache().ledger
    ledger.zero()
    plain, ours = _build(root / "plain"), _build(root / "odsbuild")
    counters = ledger.counters()
    if not counters.get("cxx.split"):
        raise SystemExit(f"the file was not split in {root}")
    answers = {_answer_of_tool(root / tree, text) for tree in ("plain", "odsbuild")}
    if len(answers) != 1 or expected not in min(answers):
        raise SystemExit(f"both tools in {root} should say `{expected}`, and they say {answers}")
    compiled = sum(count for name, count in counters.items() if name.startswith("cxx.compiled."))
    return Comparison(*plain, *ours, int(compiled))


def scenarios(root: Path, mlir: Mlir, compiler: str, count: int) -> dict[str, Comparison]:
    os.environ["ODSBUILD_CACHE_DIR"] = str(root / "cache")
    source = root / "source"
    lay_out(source, count)
    module = subprocess.check_output([ODSBUILD, "cmake-file", "--fast"], text=True).strip()
    configure = ["cmake", "-GNinja", f"-DMLIR_DIR={mlir.library_dir}/cmake/mlir"]
    configure += [f"-DCMAKE_CXX_COMPILER={compiler}", "-DCMAKE_CXX_FLAGS=-O0", "-Ssource"]
    measure([*configure, "-Bplain"], [*configure, "-Bodsbuild", f"-DCMAKE_PROJECT_INCLUDE={module}"], cwd=root)
    results = {}
    for name, (file, old, new, text, expected) in _SCENARIOS.items():
        (source / file).write_text((source / file).read_text().replace(old, new, 1))
        results[name] = _compare(root, text, expected)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--compiler", choices=["clang", "gcc"], default="clang")
    parser.add_argument("--ops", type=int, default=100)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="work in this new directory, and leave it there")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.keep and options.keep.exists():
        parser.error(f"{options.keep} exists already")
    if options.ops < 24:
        parser.error("a file with fewer than 24 ops is not split")
    mlir = find_mlir()
    program = {"clang": "clang++", "gcc": "g++"}[options.compiler]
    compiler = shutil.which(program, path=os.path.dirname(os.path.realpath(mlir.tblgen))) or shutil.which(program)
    if not compiler:
        raise SystemExit(f"{program} is not installed")
    # As in an installed copy. Otherwise, where Python may not write bytecode, each run would compile the launcher.
    compileall.compile_dir(PACKAGE_DIR, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        results = scenarios((options.keep or Path(scratch)).resolve(), mlir, compiler, options.ops)
    if options.json:
        print(json.dumps({name: asdict(row) for name, row in results.items()}))
        return
    print("| build | plain | odsbuild | pieces compiled | speed-up | longest step, plain | and split |")
    print("| --- " * 7 + "|")
    for name, row in results.items():
        times = f"{row.plain:.1f} s | {row.odsbuild:.1f} s | {row.pieces} | {row.plain / row.odsbuild:.2f}x"
        print(f"| {name} | {times} | {row.plain_longest:.1f} s | {row.odsbuild_longest:.1f} s |")


if __name__ == "__main__":
    main()
