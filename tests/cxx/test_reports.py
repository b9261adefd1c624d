"""A Ninja build through the launcher, and what `explain`, `affected` and `cache stats` then say."""

import json

import pytest

from odsbuild.cxx.slicing.header import UsedNames
from odsbuild.cxx.slicing.sections import parse
from odsbuild.cxx.text.words import words
from odsbuild.cxx.trimming.slices import make_slice
from odsbuild.evaluator.evaluate import load_records
from odsbuild.reports.model.compiles import declaration_of
from tests.cxx.test_real_dialect import OUTPUTS, TOY_TD
from tests.helpers.projects import Project

# Pass declarations are the real generated code that is quickest to compile.
PASSES = """\
include "mlir/Pass/PassBase.td"
def Fold : Pass<"fold"> { let description = "Folds."; let options = [Option<"depth", "depth", "int", "1", "">]; }
def Clean : Pass<"clean"> { let options = [Option<"rounds", "rounds", "int", "7", "">]; }
"""
PASSES_H = """\
namespace std { template <typename> class unique_ptr; }
namespace mlir { class Pass; }
#define GEN_PASS_DECL
#include "Passes.h.inc"
"""
NINJA = """\
include odsbuild.ninja
rule cxx
  command = $odsbuild_cxx --odsbuild-restat g++ $odsbuild_cxxflags -MD -MF $out.d -c $in -o $out
  depfile = $out.d
  deps = gcc
  restat = 1
rule link
  command = ld -r $in -o $out
  description = LINK
build fold.o: cxx ../fold.cpp || odsbuild
build clean.o: cxx ../clean.cpp || odsbuild
build both.o: link fold.o clean.o
default both.o
"""


def test_a_ninja_build_and_its_reports(mlir, require, tmp_path):
    require("ninja")
    project = Project(tmp_path / "a project", mlir)
    project.declare({"Passes.h.inc": ["gen-pass-decls"]}, source="include/Passes.td")
    project.write("include/Passes.td", PASSES)
    project.write("include/Passes.h", PASSES_H)
    project.write("fold.cpp", '#include "Passes.h"\nFoldOptions fold;\n')
    project.write("clean.cpp", '#include "Passes.h"\nCleanOptions clean;\n')
    project.write("build/user.ninja", NINJA)
    project.odsbuild("configure", "--fragment", "build/odsbuild.ninja")

    def links():
        printed = project.ninja("-f", "user.ninja").text
        project.assert_idle("-f", "user.ninja")
        return "LINK" in printed

    def report(*words):
        return json.loads(project.odsbuild(*words, "--json").stdout)

    assert links()
    project.append("include/Passes.td", 'def Unused : Pass<"unused">;\n')
    assert not links()
    project.edit("include/Passes.td", '"int", "1"', '"int", "2"')
    assert links()

    assert "Fold changed in" in project.odsbuild("explain", "fold.o").text
    assert [each["outcome"] for each in report("explain", "build/clean.o")["objects"]] == ["skipped"]
    assert "fold.cpp" in project.odsbuild("affected", "Fold").text
    assert "clean" not in project.odsbuild("affected", "Fold").text
    saved = report("cache", "stats")["cxx"]
    assert (saved["compiles_avoided"], saved["compiled_whole"], saved["compiled_with_slices"]) == (3, 3, 0)
    assert saved["seconds_saved"] > 0
    assert "Compiles avoided" in project.odsbuild("cache", "stats").text


def slices(project, names):
    """Of every generated header, for a file that uses these names."""
    guards = ["GET_OP_CLASSES", "GET_TYPEDEF_CLASSES", "GET_ATTRDEF_CLASSES", "GEN_PASS_DECL"]
    headers = {name: parse(project.output(name).read_bytes()) for name in OUTPUTS if name.endswith(".h.inc")}
    return [make_slice(header, name, UsedNames(names, set(), set()), guards, False) for name, header in headers.items()]


@pytest.mark.parametrize("backend", ["tblgen", "native"])
def test_each_record_of_either_backend_is_a_declaration_of_its_own(mlir, tmp_path, backend):
    project = Project(tmp_path, mlir)
    project.declare({name: [f"gen-{kind}"] for name, kind in OUTPUTS.items()}, target=f'backend = "{backend}"')
    project.write("include/Ops.td", TOY_TD)
    project.build()
    records = load_records(project.root / "include/Ops.td", mlir.include_dirs)
    declared = {declaration_of(record) for record in records if record.name.startswith(("Toy_", "Fold"))}
    everything = words(b" ".join(project.output(name).read_bytes() for name in OUTPUTS))
    found = {each.subject for made in slices(project, everything) for run in made.kept.values() for each in run}
    assert len(declared) == 9
    assert declared <= found
    assert [any(made.kept.values()) for made in slices(project, set())] == [False] * 7
    assert parse(project.output("Ops.cpp.inc").read_bytes()).sections[0].guards == ["GET_OP_LIST"]

    used = {"AddOp", "AddOpAdaptor", "BoxType", "TagAttr", "ToyDialect", "detail"}
    before = [made.text for made in slices(project, used)]
    edited = TOY_TD.replace("TEXT", "other\\ntext").replace("StrAttr:$label", "UnitAttr:$exact")
    project.write("include/Ops.td", edited + 'def Toy_AbsOp : Op<Toy_Dialect, "abs">;\n')
    project.build()
    assert [made.text for made in slices(project, used)] == before
