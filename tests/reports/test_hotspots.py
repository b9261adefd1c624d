"""`odsbuild hotspots` and `odsbuild affected`, held to what the launcher then really compiles."""

import os

import pytest

from odsbuild.evaluator.evaluate import load_records
from odsbuild.reports.model.compiles import declaration_of
from tests.helpers.projects import commit, run
from tests.helpers.toy import HEADER, NINJA, PASSES, Toy

# For each record, an edit that changes all that is generated from it.
EDITS = {
    "Toy_Pass": ('"int", "1"', '"int", "11"'),
    "Sort": ('"int", "2"', '"int", "22"'),
    "Idle": ('"int", "3"', '"int", "33"'),
    "Fold": ('Toy_Pass<"fold">;', 'Pass<"fold"> { let options = [Option<"a", "a", "int", "", "">]; }'),
}


@pytest.fixture
def toy(tmp_path, mlir, require):
    for program in ("ninja", "g++", "git"):
        require(program)
    return Toy(tmp_path / "toy", mlir)


def compiled_by(toy, ask, old, new):
    toy.edit("include/Passes.td", old, new)
    toy.make()
    return sorted(name for group in ask(toy.root, "status")["groups"] for name in group["objects"])


def by_record(found):
    return {record["name"]: hotspot for hotspot in found["hotspots"] for record in hotspot["records"]}


def test_the_costs_are_those_of_real_edits(toy, ask):
    toy.make()
    found = ask(toy.root, "hotspots")
    seconds = [hotspot["cpu_seconds"] for hotspot in found["hotspots"]]
    assert seconds == sorted(seconds, reverse=True)
    assert by_record(found)["Toy_Pass"]["advice"][0]["finding"] == "Toy_Pass goes into 2 declarations: Fold and Clean"
    assert ask(toy.root, "affected", "Passes.td")["objects"] == ["clean.o", "fold.o", "sort.o"]
    for name, edit in EDITS.items():
        foreseen = ask(toy.root, "affected", name)["objects"]
        assert foreseen == by_record(found)[name]["objects"] == compiled_by(toy, ask, *edit), name
    toy.edit("include/Passes.td", "def Idle : Pass", "def Idle : Past")
    found = ask(toy.root, "affected", "Fold")
    assert (len(found["objects"]), "Past" in found["errors"][0]) == (3, True)


def test_the_line_that_pins_a_record_is_named_and_the_remedy_works(toy, ask, read):
    toy.make()
    (pin, *_) = by_record(ask(toy.root, "hotspots"))["Sort"]["advice"]
    assert (pin["kind"], pin["objects"]) == ("pinned", 2)
    assert "include/Passes.h:9: SortOptions defaultOrder(/*<b>*/);" in read(toy.root, "hotspots", "--limit", "1")
    toy.write("include/Passes.h", HEADER.replace("SortOptions defaultOrder", "int defaultOrder"))
    toy.make()
    found = ask(toy.root, "hotspots")
    assert by_record(found)["Sort"]["objects"] == ["sort.o"]
    assert "pinned" not in [advice["kind"] for hotspot in found["hotspots"] for advice in hotspot["advice"]]


def test_a_pin_through_another_declaration_a_common_name_and_a_whole_header(toy, ask, tmp_path):
    toy.write(
        "include/Passes.td",
        PASSES + 'def Outer : Pass<"outer"> { let options = [Option<"a", "a", "IdleOptions", "", "">]; }',
    )
    toy.write("include/Passes.h", HEADER.replace("SortOptions default", "OuterOptions default"))
    toy.write(tmp_path / "library.h", "namespace library {\nstruct FoldOptions;\ninline FoldOptions *current;\n}\n")
    toy.append("sort.cpp", f'#include "{tmp_path}/library.h"\n')
    toy.make()
    found = by_record(ask(toy.root, "hotspots"))
    (line,) = found["Idle"]["advice"][0]["lines"]
    assert (line["line"], line["name"], sorted(line["declarations"])) == (9, "OuterOptions", ["Idle", "Outer"])
    common = found["Fold"]["advice"][0]
    assert (common["kind"], common["objects"], common["lines"][0]["line"]) == ("common_name", 1, 3)

    toy.append("include/Passes.h", "inline const char *built() { return __DATE__; }\n")
    toy.make()
    whole = {each["kind"]: each["objects"] for each in by_record(ask(toy.root, "hotspots"))["Clean"]["advice"]}
    assert whole["whole_header"] == 3


MEMBERS = """\
struct Driver {
  int unused(IdleOptions);
  int used(IdleOptions);
};
template <typename> struct Trait;
template <> struct Trait<IdleOptions> { static IdleOptions make(); };
"""


def test_only_a_mention_that_leads_to_the_record_is_blamed(toy, ask):
    """The file reaches the specialisation only because it reaches the record."""
    toy.write("include/Passes.h", HEADER + MEMBERS)
    toy.append("fold.cpp", "Driver driver;\n")
    toy.append("clean.cpp", "auto member = &Driver::used;\n")
    toy.make()
    idle = by_record(ask(toy.root, "hotspots"))["Idle"]
    assert idle["objects"] == ["clean.o"]
    assert [line["text"] for advice in idle["advice"] for line in advice["lines"]] == ["int used(IdleOptions);"]


def test_a_word_in_one_of_llvms_headers(toy, ask):
    toy.append("include/Passes.td", 'def HideUnrelated : Toy_Pass<"hide">;\n')
    generated = 'namespace mlir { class Pass; }\n#define GEN_PASS_DECL\n#include "Passes.h.inc"\n'
    toy.write("sort.cpp", f'#include "llvm/Support/CommandLine.h"\n{generated}')
    toy.make()
    (advice,) = by_record(ask(toy.root, "hotspots"))["HideUnrelated"]["advice"]
    (line,) = advice["lines"]
    assert (advice["kind"], os.path.basename(line["file"])) == ("common_name", "CommandLine.h")
    assert "void HideUnrelatedOptions(" in line["text"]


def test_records_that_a_multiclass_makes(toy, ask):
    made = 'multiclass Two<string n> { def A : Toy_Pass<n # "a">; def B : Toy_Pass<n # "b">; }\ndefm Made : Two<"m">;\n'
    toy.append("include/Passes.td", made)
    toy.append("fold.cpp", "MadeBOptions made;\n")
    toy.make()
    for name in ("Two", "Made", "MadeA"):
        assert ask(toy.root, "affected", name)["objects"] == ["fold.o"]


def test_since_a_commit_the_used_declarations_are_compared(toy, ask):
    toy.make()
    commit(toy.root)
    # Sort is in every file, but a summary is not in its declaration.
    toy.edit("include/Passes.td", 'Pass<"sort"> {', 'Pass<"sort"> { let summary = "Sorts";')
    toy.edit("include/Passes.td", *EDITS["Fold"])
    assert ask(toy.root, "affected", "--since", "HEAD")["objects"] == ["fold.o"]
    assert compiled_by(toy, ask, "Sorts", "Orders") == ["fold.o"]
    assert ask(toy.root, "affected", "--since", "HEAD")["objects"] == ["fold.o"]
    without_cache = run(["odsbuild", "--no-cache", "affected", "--since", "HEAD"], toy.root).text
    assert "It can recompile 3 objects" in without_cache


ENUM_USERS = """\
include "mlir/IR/OpBase.td"
include "mlir/IR/EnumAttr.td"
def Toy_Dialect : Dialect { let name = "toy"; let cppNamespace = "::toy"; }
def Toy_Left : I32EnumAttrCase<"Left", 0>;
def Toy_Side : I32EnumAttr<"Side", "side", [Toy_Left]> { let cppNamespace = "::toy"; let genSpecializedAttr = 0; }
def Toy_TurnOp : Op<Toy_Dialect, "turn"> { let arguments = (ins Toy_Side:$side); }
"""
ENUM_HEADER = """\
#include "llvm/ADT/DenseMapInfo.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/LogicalResult.h"
#include "llvm/Support/raw_ostream.h"
namespace mlir {
template <typename, typename = void> struct FieldParser;
using llvm::FailureOr, llvm::failed, llvm::failure;
}
#include "Enums.h.inc"
toy::Side side;
"""
OP_LIST = 'template <class...> struct List;\nList<\n#define GET_OP_LIST\n#include "Ops.cpp.inc"\n> *list;\n'


def test_an_enum_does_not_reach_the_files_that_only_name_its_ops(toy, ask):
    outputs = {"Enums.h.inc": ["gen-enum-decls"], "Ops.h.inc": ["gen-op-decls"], "Ops.cpp.inc": ["gen-op-defs"]}
    toy.write("include/Passes.td", ENUM_USERS)
    toy.declare(outputs, source="include/Passes.td")
    toy.write("fold.cpp", ENUM_HEADER)
    toy.write("clean.cpp", '#include "Ops.h.inc"\ntoy::TurnOp *turn;\n')
    toy.write("sort.cpp", f'#include "Ops.h.inc"\n{OP_LIST}')
    toy.write("build.ninja", NINJA.replace("g++", "g++ -std=c++17"))
    toy.odsbuild("configure", "--fragment", "build/odsbuild.ninja")
    toy.make()
    for name in ("Toy_Left", "Toy_Side"):
        found = ask(toy.root, "affected", name)
        assert (found["objects"], found["unlikely_objects"]) == (["fold.o"], ["clean.o", "sort.o"])
    assert compiled_by(toy, ask, "[Toy_Left]", '[Toy_Left, I32EnumAttrCase<"Right", 1>]') == ["fold.o"]


TURN = """\
namespace toy {
struct TurnOp : mlir::Op<TurnOp> {
  using Op::Op;
  static llvm::StringRef getOperationName();
};
}
"""
PATTERN = 'include "mlir/IR/PatternBase.td"\ndef Toy_Straight : Pattern<(Toy_TurnOp), []>;\n'


def test_a_rewrite_pattern_reaches_the_file_that_includes_it(toy, ask):
    toy.write("include/Passes.td", ENUM_USERS.replace("Toy_Side:$side", "") + PATTERN)
    toy.declare({"Patterns.inc": ["gen-rewriters"]}, source="include/Passes.td")
    toy.write("fold.cpp", '#include "mlir/IR/PatternMatch.h"\n' + TURN + '#include "Patterns.inc"\n')
    toy.write("clean.cpp", "")
    toy.write("sort.cpp", "")
    toy.write("build.ninja", NINJA.replace("g++", "g++ -std=c++17"))
    toy.odsbuild("configure", "--fragment", "build/odsbuild.ninja")
    toy.make()
    assert ask(toy.root, "affected", "Toy_Straight")["objects"] == ["fold.o"]


def test_declaring_the_methods_of_an_interface_does_not_make_it(tmp_path, mlir):
    uses = 'def Turns : OpInterface<"Turns">;\ndef Declared : DeclareOpInterfaceMethods<Turns>;\n'
    (tmp_path / "Ops.td").write_text(ENUM_USERS + uses)
    records = load_records(tmp_path / "Ops.td", mlir.include_dirs)
    assert (declaration_of(records["Turns"]), declaration_of(records["Declared"])) == ("Turns", None)


def test_with_no_compiles_the_generators_count(built, ask, read):
    found = by_record(ask(built.root, "hotspots"))
    assert set(found) == {"Demo_Dialect", "Demo_Op", "Demo_CupType", "Demo_PushOp"}
    for name, hotspot in found.items():
        assert hotspot["outputs"] == [each["output"] for each in ask(built.root, "affected", name)["outputs"]]
    assert "1. Demo_Dialect (Dialect.td:3): 3 outputs" in read(built.root, "hotspots")
    built.append("include/Ops.td", 'include "Nowhere.td"\n')
    assert "Nowhere.td" in ask(built.root, "hotspots")["errors"][0]


def test_explain_takes_sources_and_several_names(toy, ask, read):
    toy.make()
    compiled_by(toy, ask, *EDITS["Toy_Pass"])
    found = ask(toy.root, "explain", "sort.cpp", "Passes.h.inc", toy.root / "fold.cpp", "fold.o")
    assert [each["object"] for each in found["objects"]] == ["sort.o", "fold.o"]
    assert [os.path.basename(each["output"]) for each in found["outputs"]] == ["Passes.h.inc"]
    assert len(ask(toy.root, "explain")["objects"]) == 4
    text = read(toy.root, "explain")
    assert text.index("Passes.h.inc ran") < text.index("fold.o was compiled") < text.index("sort.o was skipped")
    assert "did you mean 'sort.cpp'" in toy.odsbuild("explain", "fold.cpp", "sorts.cpp", status=2).text
