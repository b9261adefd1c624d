"""Real mlir-tblgen output against the real MLIR headers. Each compile takes seconds, so there are few."""

import subprocess

import pytest

from odsbuild.backends.mlir import find_mlir
from tests.cxx.bench import DEBUG, OTHER_TOOLS, Bench, counters, in_both_modes
from tests.helpers.sweeps import spread

AS_IN_LLVM = ["-DNDEBUG", "-fno-exceptions"]
TOY_TD = """\
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Pass/PassBase.td"

def Toy_Dialect : Dialect { let name = "toy"; let cppNamespace = "::toy"; let description = "DIALECT TEXT"; }
def Toy_Mode : I32EnumAttr<"Mode", "a mode", [I32EnumAttrCase<"Fast", 0>]> { let cppNamespace = "::toy"; }
def Toy_Quirks : I32BitEnumAttr<"Quirks", "quirks", [I32BitEnumAttrCaseBit<"Wrap", 0>]> { let cppNamespace = "::toy"; }
def Toy_BoxType : TypeDef<Toy_Dialect, "Box"> { let mnemonic = "box"; let description = "TYPE TEXT"; }
def Toy_TagAttr : AttrDef<Toy_Dialect, "Tag"> { let mnemonic = "tag"; let description = "ATTRIBUTE TEXT"; }
def Toy_Costed : OpInterface<"Costed"> {
  let cppNamespace = "::toy";
  let methods = [InterfaceMethod<"METHOD TEXT", "int", "getCost", (ins), [{ return 1; }]>];
}
def Toy_AddOp : Op<Toy_Dialect, "add", [Toy_Costed]> {
  let description = "OP TEXT";
  let arguments = (ins I32:$lhs, Toy_Mode:$mode);
}
def Toy_MulOp : Op<Toy_Dialect, "mul"> { let arguments = (ins I32:$lhs, StrAttr:$label, Toy_Quirks:$flags); }
def Fold : Pass<"fold"> { let description = "PASS TEXT"; }
"""
OUTPUTS = {
    "Dialect.h.inc": "dialect-decls",
    "Enums.h.inc": "enum-decls",
    "Types.h.inc": "typedef-decls",
    "Attrs.h.inc": "attrdef-decls",
    "Interfaces.h.inc": "op-interface-decls",
    "Interfaces.cpp.inc": "op-interface-defs",
    "Ops.h.inc": "op-decls",
    "Ops.cpp.inc": "op-defs",
    "Passes.h.inc": "pass-decls",
}
TOY_H = """\
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/Pass/Pass.h"
#define GET_TYPEDEF_CLASSES
#define GET_ATTRDEF_CLASSES
#define GET_OP_CLASSES
#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
""" + "".join(f'#include "Toy/{name}"\n' for name in OUTPUTS if name.endswith(".h.inc"))
USER = """\
#include "Toy/Interfaces.cpp.inc"
#define GEN_PASS_DEF_FOLD
#include "Toy/Passes.h.inc"
bool use(toy::AddOp add, toy::BoxType, toy::TagAttr, toy::ToyDialect *) {
  return add.getModeAttr() && add.getLhs() && add.getModeAttrName();
}"""
LISTER = """\
template <typename... Ops> size_t letters() { return (Ops::getOperationName().size() + ...); }
size_t all() {
  registerPasses();
  return letters<
#define GET_OP_LIST
#include "Toy/Ops.cpp.inc"
  >();
}"""


def generate(bench, mlir, text, outputs=OUTPUTS):
    source = bench.write("Toy.td", text)
    includes = [f"-I{directory}" for directory in mlir.include_dirs]
    for name, generator in outputs.items():
        subprocess.run(
            [mlir.tblgen, f"-gen-{generator}", *includes, source, "-o", bench.build / "gen/Toy" / name], check=True
        )


@pytest.mark.parametrize(
    ("compiler", "flags", "is_sliced"),
    spread(
        [("clang", AS_IN_LLVM, False), ("clang", ["-DNDEBUG"], True)],
        [("gcc", DEBUG, True)],
    ),
)
def test_edits_to_a_real_dialect(compilers, compiler, flags, is_sliced, mlir, tmp_path):
    bench = Bench(tmp_path, compilers[compiler](), is_sliced)
    bench.flags = flags
    bench.include_flags += [f"-I{directory}" for directory in mlir.include_dirs]
    bench.write("include/Ops.h", TOY_H)
    bench.source(USER, "user")
    bench.source(LISTER, "lister")

    def compiled(text):
        generate(bench, mlir, text)
        launches = {name: bench.launch(name) for name in ("user", "lister")}
        assert [done.stderr for done in launches.values()] == ["", ""]
        return [name for name, done in launches.items() if done.compiles]

    assert compiled(TOY_TD) == ["user", "lister"]
    ours = {name for name in bench.kept("user") if name.startswith("toy::") and name != "toy::symbolizeEnum"}
    assert ours == {f"toy::{name}" for name in ("AddOp", "BoxType", "Costed", "Mode", "TagAttr", "ToyDialect")}

    text = TOY_TD.replace("TEXT", "text that is longer\\nand has two lines")
    assert compiled(text) == []

    text = text.replace("StrAttr:$label", "UnitAttr:$exact")
    text += 'def Toy_AbsOp : Op<Toy_Dialect, "abs">;\ndef Clean : Pass<"clean">;\n'
    assert compiled(text) == ["lister"]
    assert {
        ("declaration_changed", "toy::MulOp"),
        ("declaration_added", "toy::AbsOp"),
        ("declaration_added", "Clean"),
    } <= set(bench.reasons("lister"))
    assert not any(name.startswith(("cxx.fallback", "cxx.not_stored")) for name in counters())
    if flags != DEBUG:
        assert bench.object("user") == bench.plain("user").object


ENUM_H = """\
#include "llvm/ADT/DenseMapInfo.h"
#include "llvm/Support/raw_ostream.h"
#include "mlir/Support/LLVM.h"
#include "Toy/Enums.h.inc"
"""


@in_both_modes
def test_operators_and_specialisations_of_real_enums(clang_bench, mlir):
    def enums(*names):
        return 'include "mlir/IR/EnumAttr.td"\n' + "".join(
            f'def {name} : I32BitEnum<"{name}", "", [I32BitEnumCaseBit<"On", 0>]> {{ let cppNamespace = "toy"; }}\n'
            for name in names
        )

    bench = clang_bench
    bench.include_flags += [f"-I{directory}" for directory in mlir.include_dirs]
    bench.write("include/Ops.h", ENUM_H)
    bench.source(
        "unsigned use(llvm::raw_ostream &out, toy::Mid a) {\n"
        "  out << (a | ~a);\n  return llvm::DenseMapInfo<decltype(a)>::getHashValue(a);\n}"
    )
    generate(bench, mlir, enums("Mid"), {"Enums.h.inc": "enum-decls"})
    assert bench.compiles() == 1
    generate(bench, mlir, enums("Abacus", "Mid", "Zebra"), {"Enums.h.inc": "enum-decls"})
    assert bench.compiles() == 0


@pytest.mark.parametrize("tool", spread(OTHER_TOOLS[:1], OTHER_TOOLS[1:]))
def test_the_headers_of_other_versions(compilers, tool, tmp_path):
    """With slices, which need both readers of a header to understand it."""
    mlir = find_mlir(tool)
    bench = Bench(tmp_path, compilers["clang"](), is_sliced=True)
    bench.flags = ["-DNDEBUG"]
    bench.include_flags += [f"-I{directory}" for directory in mlir.include_dirs]
    bench.write("include/Ops.h", TOY_H)
    bench.source(USER)
    generate(bench, mlir, TOY_TD)
    assert bench.compiles() == 1
    assert "toy::AddOp" in bench.kept()
    assert not bench.kept() & {"toy::MulOp", "toy::Quirks"}
    assert bench.report().whole_headers == {}
    generate(bench, mlir, TOY_TD.replace("TEXT", "longer\\ntext") + 'def Clean : Pass<"clean">;\n')
    done = bench.launch()
    assert (done.returncode, done.compiles) == (0, 0)
    assert done.checks
