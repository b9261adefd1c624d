"""Two small CMake projects, each of pass files on one dialect."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from string import Template

from benchmarks.workload import Edit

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
if(TOY_PRECOMPILED_HEADER)
  target_precompile_headers(ToyPasses PRIVATE include/Toy/Passes.h)
endif()
"""

_GENERATION = """\
set(LLVM_TARGET_DEFINITIONS Ops.td)
mlir_tablegen(Dialect.h.inc -gen-dialect-decls)
mlir_tablegen(Dialect.cpp.inc -gen-dialect-defs)
mlir_tablegen(Ops.h.inc -gen-op-decls)
mlir_tablegen(Ops.cpp.inc -gen-op-defs)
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

_DEFINITIONS = """\
#include "Toy/Ops.h"
#include "Toy/Dialect.cpp.inc"
#define GET_OP_CLASSES
#include "Toy/Ops.cpp.inc"
void toy::ToyDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "Toy/Ops.cpp.inc"
      >();
}
"""

_PASSES_HEADER = Template("""\
#ifndef TOY_PASSES_H
#define TOY_PASSES_H
#include "Toy/Ops.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Pass/Pass.h"
namespace toy {
inline bool hasEqualOperands(mlir::Operation *op) { return op->getOperand(0) == op->getOperand(1); }
inline const char *version() { return "1"; }
$more#define GEN_PASS_DECL
#include "Toy/Passes.h.inc"
} // namespace toy
#endif
""")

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
        '#include "mlir/IR/Matchers.h"\n',
        """
    getOperation()->walk([](Step op) {
      if (toy::hasEqualOperands(op) || matchPattern(op.getRhs(), m_Zero()))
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
_TINY_PASS = Template("""\
#include "Toy/Passes.h"

bool simplify$index(mlir::Operation *operation) {
  auto op = mlir::dyn_cast<toy::Step${index}Op>(operation);
  return op && op.getWidth() > $index;
}
""")


@dataclass(frozen=True)
class PassProject:
    """With `names_all_ops`, the passes are tiny and their header names every op. Otherwise a file defines the ops."""

    passes: int
    ops: int
    names_all_ops: bool

    def lay_out(self, root: Path) -> None:
        """Write the project's sources."""
        passes = [f'def Simplify{index} : Pass<"toy-simplify{index}">;\n' for index in range(self.passes)]
        all_ops = ", ".join(f"Step{index}Op" for index in range(self.ops))
        is_step = f"inline bool isStep(mlir::Operation *op) {{ return mlir::isa<{all_ops}>(op); }}\n"
        files = {
            "CMakeLists.txt": _CMAKE_LISTS,
            "include/Toy/CMakeLists.txt": _GENERATION,
            "include/Toy/Ops.td": _DIALECT + "".join(_OP.substitute(index=index) for index in range(self.ops)),
            "include/Toy/Passes.td": 'include "mlir/Pass/PassBase.td"\n' + "".join(passes),
            "include/Toy/Ops.h": _OPS_HEADER,
            "include/Toy/Passes.h": _PASSES_HEADER.substitute(more=is_step * self.names_all_ops),
            **({} if self.names_all_ops else {"lib/Dialect.cpp": _DEFINITIONS}),
        }
        template = _TINY_PASS if self.names_all_ops else _PASS
        for index in range(self.passes):
            includes, body = _SHAPES[index % len(_SHAPES)]
            files[f"lib/Simplify{index}.cpp"] = template.substitute(index=index, includes=includes, body=body)
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)


def source_edit(index: int) -> Edit:
    """An edit to the body of one tiny pass."""
    return Edit(f"../lib/Simplify{index}.cpp", "*operation) {\n", '  operation->removeAttr("{id}");\n', None)


TWELVE, EIGHT = PassProject(12, 12, names_all_ops=False), PassProject(8, 120, names_all_ops=True)
