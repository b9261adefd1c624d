"""What each version's mlir-tblgen writes, split, linked with that MLIR and run. Each compile takes seconds."""

import subprocess
from pathlib import Path

import pytest

from odsbuild.backends.mlir import find_mlir
from odsbuild.cxx.objects.symbols import differences
from tests.cxx.bench import OTHER_TOOLS, Bench, counters
from tests.cxx.test_real_dialect import generate
from tests.helpers.sweeps import spread

TOY_TD = """\
include "mlir/IR/OpBase.td"
def Toy_Dialect : Dialect { let name = "toy"; let cppNamespace = "::toy"; }
class Toy_Op<string mnemonic, string directive> : Op<Toy_Dialect, mnemonic> {
  let arguments = (ins I64Attr:$size);
  let assemblyFormat = "custom<" # directive # ">($size) attr-dict";
}
def Toy_StaticOp : Toy_Op<"static", "Static"> { let hasVerifier = 1; }
def Toy_HiddenOp : Toy_Op<"hidden", "Hidden">;
def Toy_GenericOp : Toy_Op<"generic", "Generic">;
def Toy_CountedOp : Toy_Op<"counted", "Counted">;
"""
OUTPUTS = {
    f"{name}.{suffix}.inc": f"{kind}-{half}"
    for name, kind in (("Dialect", "dialect"), ("Ops", "op"))
    for suffix, half in (("h", "decls"), ("cpp", "defs"))
}
TOY_H = """\
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Parser/Parser.h"
#include "Toy/Dialect.h.inc"
#define GET_OP_CLASSES
#include "Toy/Ops.h.inc"
"""
SOURCE = """\
using namespace mlir;
#include "Toy/Dialect.cpp.inc"
void toy::ToyDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "Toy/Ops.cpp.inc"
  >();
}
template <typename Attr> static ParseResult parseGeneric(OpAsmParser &p, Attr &size) { return p.parseAttribute(size); }
template <typename Op> static void printGeneric(OpAsmPrinter &p, Op op, IntegerAttr) { p << op.getSize(); }
static ParseResult parseStatic(OpAsmParser &p, IntegerAttr &size) { return parseGeneric(p, size); }
static void printStatic(OpAsmPrinter &p, Operation *, IntegerAttr size);
namespace {
ParseResult parseHidden(OpAsmParser &p, IntegerAttr &size) { return parseStatic(p, size); }
void printHidden(OpAsmPrinter &p, Operation *, IntegerAttr size) { p << '#' << size.getInt(); }
}
static int printed;
ParseResult parseCounted(OpAsmParser &p, IntegerAttr &size) { return parseHidden(p, size); }
void printCounted(OpAsmPrinter &p, Operation *, IntegerAttr) { p << (printed = 1); }

#define GET_OP_CLASSES
#include "Toy/Ops.cpp.inc"

static void printStatic(OpAsmPrinter &p, Operation *, IntegerAttr size) { p << 2 * size.getInt(); }
LogicalResult toy::StaticOp::verify() { return getSize() < 10 ? success() : emitOpError("is too large"); }
int main(int, char **argv) {
  MLIRContext context;
  context.loadDialect<toy::ToyDialect>();
  Block block;
  if (succeeded(parseSourceString(argv[1], &block, &context)))
    for (Operation &op : block)
      llvm::outs() << op << ";";
  llvm::outs() << printed;
}
"""
ANSWERS = {
    "toy.static 1 toy.hidden 2 toy.generic 3 toy.counted 4": "toy.static 2;toy.hidden #2;toy.generic 3;toy.counted 1;1",
    "toy.static 10": "'toy.static' op is too large",
    "toy.hidden 1 : i8": "failed to satisfy constraint",
}


def answers(bench, mlir, name):
    libraries = [min(Path(mlir.library_dir).glob(f"lib{library}.so.*.*")) for library in ("MLIR", "LLVM")]
    linking = [*libraries, f"-Wl,-rpath,{mlir.library_dir}", "-Wl,--allow-shlib-undefined"]
    linked = subprocess.run([bench.compiler, f"{name}.o", *linking, "-o", name], cwd=bench.build, capture_output=True)
    assert (linked.returncode, linked.stderr) == (0, b"")
    runs = [subprocess.run([bench.build / name, text], capture_output=True, text=True, check=True) for text in ANSWERS]
    return [done.stdout + done.stderr for done in runs]


def generate_natively(bench, mlir, text, outputs):
    bench.write("Toy.td", text)
    listed = "".join(f'"Toy/{name}" = "gen-{generator}"\n' for name, generator in outputs.items())
    bench.write("odsbuild.toml", f'[[target]]\ninput = "Toy.td"\nbackend = "native"\n[target.outputs]\n{listed}')
    subprocess.run(["odsbuild", "build"], cwd=bench.root, check=True)
    assert "native backend" in (bench.build / "gen/Toy/Ops.cpp.inc").read_text()


def split_dialect(root, compiler, mlir, *flags, generate=generate):
    bench = Bench(root, compiler)
    bench.launcher = [*bench.launcher, "--split=2", "--precompile"]
    bench.flags = [*flags, "-fno-rtti", "-Wall", "-Werror"]
    bench.include_flags += [f"-isystem{directory}" for directory in mlir.include_dirs]
    bench.write("include/Ops.h", TOY_H)
    bench.source(SOURCE)
    generate(bench, mlir, TOY_TD, OUTPUTS)
    done = bench.launch()
    assert (done.returncode, done.stderr) == (0, "")
    assert ("split", "2") in bench.reasons(), bench.report().reasons
    assert counters()["cxx.base.used"] == (3 if "-O0" in flags else 5)
    [rest] = bench.build.glob(".odsbuild/split/*/rest.o")
    assert b"RegisteredOperationName5Model" not in rest.read_bytes()
    said = answers(bench, mlir, "main")
    assert all(expected in answer for expected, answer in zip(ANSWERS.values(), said, strict=True)), said
    return bench


def test_a_real_dialect_both_ways_and_after_an_edit(compilers, mlir, tmp_path):
    bench = split_dialect(tmp_path, compilers["clang"](), mlir, "-O0")
    generate(
        bench,
        mlir,
        TOY_TD.replace('"Generic">;', '"Generic"> { let arguments = (ins I64Attr:$size, UnitAttr:$b); }'),
        OUTPUTS,
    )
    bench.launch()
    assert len([name for kind, name in bench.reasons() if kind == "piece_compiled"]) == 1
    plain, pieces = bench.plain().object, sorted(bench.build.glob(".odsbuild/split/*/[rs]*.o"))
    assert differences(bench.object(), plain, [piece.read_bytes() for piece in pieces], plain) == []
    assert answers(bench, mlir, "main") == answers(bench, mlir, "plain")


@pytest.mark.parametrize("flags", spread(["-O0"], ["-O1 -DNDEBUG", "-O2 -g"]))
def test_a_real_dialect_with_gcc(compilers, mlir, tmp_path, flags):
    split_dialect(tmp_path, compilers["gcc"](), mlir, *flags.split())


def test_the_definitions_of_the_native_backend(compilers, mlir, tmp_path):
    split_dialect(tmp_path, compilers["clang"](), mlir, "-O0", generate=generate_natively)


@pytest.mark.parametrize("tool", spread(OTHER_TOOLS[:1], OTHER_TOOLS[1:]))
def test_the_definitions_of_other_versions(compilers, tool, tmp_path):
    split_dialect(tmp_path, compilers["clang"](), find_mlir(tool), "-O0")
