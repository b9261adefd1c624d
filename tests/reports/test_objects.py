"""What the reports tell of the compiler launcher. Enums, since their headers compile fastest."""

import shlex

from tests.helpers.projects import run

ENUMS = """\
include "mlir/IR/EnumAttr.td"
def Toy_Left : I32EnumAttrCase<"Left", 0>;
let cppNamespace = "::toy", genSpecializedAttr = 0 in {
  def Toy_Side : I32EnumAttr<"Side", "side", [Toy_Left]>;
  def Toy_Mode : I32EnumAttr<"Mode", "mode", [I32EnumAttrCase<"Fast", 0>]>;
}
"""
SOURCE = """\
#include "llvm/ADT/DenseMapInfo.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/LogicalResult.h"
#include "llvm/Support/raw_ostream.h"
namespace mlir {{
template <typename, typename = void> struct FieldParser;
using llvm::FailureOr, llvm::failed, llvm::failure;
}}
#include "Enums.h.inc"
int chosenCase() {{ return int(toy::{}); }}
"""


def test_explain_affected_and_stats(empty_project, ask, read, require):
    project = empty_project.declare(
        {"Enums.h.inc": ["gen-enum-decls"], "Enums.cpp.inc": ["gen-enum-defs"]}, source="include/Enums.td"
    )
    project.write("include/Enums.td", ENUMS)
    project.write("side.cpp", SOURCE.format("Side::Left"))
    project.write("mode.cpp", SOURCE.format("Mode::Fast"))
    project.write("all.cpp", SOURCE.format("Mode::Fast") + '#include "Enums.cpp.inc"\n')
    command = f"$odsbuild_cxx {shlex.quote(require('c++'))} -std=c++17 $odsbuild_cxxflags -MD -MF $out.d -c $in -o $out"
    edges = "".join(f"build obj/{name}.o: cxx ../{name}.cpp || odsbuild\n" for name in ("side", "mode", "all"))
    project.write(
        "build.ninja", f"include odsbuild.ninja\nrule cxx\n  command = {command}\n  depfile = $out.d\n{edges}"
    )
    project.odsbuild("configure", "--fragment", "build/odsbuild.ninja")
    run(["ninja", "-f", "../build.ninja"], project.tree)
    assert ask(project.root, "affected", "Toy_Left")["objects"] == ["obj/all.o", "obj/side.o"]

    project.edit("include/Enums.td", '"Left", 0', '"Left", 1')
    run(["ninja", "-f", "../build.ninja"], project.tree)
    (side,) = ask(project.root, "explain", "side.o")["objects"]
    assert (side["outcome"], side["reasons"][0]["subject"]) == ("compiled", "toy::Side")
    text = read(project.root, "explain", "build/obj/mode.o")
    assert text.startswith("obj/mode.o was skipped")
    assert "from Enums.h.inc it uses toy::Mode" in text
    assert ask(project.root, "cache", "stats")["cxx"]["compiles_avoided"] == 1
    assert "Compiles avoided" in read(project.root, "cache", "stats")
    assert "did you mean 'side.o'" in project.odsbuild("explain", "sid.o", status=2).text
