"""How the commands find a build tree and a record from what people type."""

import pytest

from tests.helpers.projects import run
from tests.helpers.toy import Toy

MORE = """\
class Demo_Compare<string how> : Demo_Op<"cmp_" # how>;
multiclass Demo_Pair { def LessOp : Demo_Compare<"lt">; }
defm Demo_ : Demo_Pair;
def Other_Dialect : Dialect { let name = "other"; let cppNamespace = "::outer::other"; }
def Other_PushOp : Op<Other_Dialect, "push">; def Other_PullOp : Op<Other_Dialect, "pull">;
"""


def test_a_record_goes_by_its_names_in_the_ir_and_in_cxx(empty_project, ask, read):
    project = empty_project.with_demo()
    project.append("include/Ops.td", MORE)
    project.odsbuild("configure")
    for name, record in {
        "demo.push": "Demo_PushOp",
        "::demo::PushOp": "Demo_PushOp",
        "other::PushOp": "Other_PushOp",
        "PullOp": "Other_PullOp",
        "!demo.cup": "Demo_CupType",
        "demo.cup": "Demo_CupType",
        "CupType": "Demo_CupType",
        "demo.cmp_lt": "defm Demo_",
        "other": "Other_Dialect",
    }.items():
        assert [each["name"] for each in ask(project.root, "affected", name)["definitions"]] == [record]
    assert "give one of Demo_PushOp, Other_PushOp" in project.odsbuild("affected", "PushOp", status=2).text
    assert "did you mean 'demo.push'" in project.odsbuild("explain", "demo.psuh", status=2).text
    assert "Demo_PushOp" in read(project.root, "graph", "demo.push")
    assert read(project.root, "records", "include/Ops.td", "demo.push").startswith("def Demo_PushOp")
    project.append("include/Ops.td", "def Broken : Nothing;\n")
    assert "Ops.td:12" in project.odsbuild("explain", "demo.push", status=2).text


def test_an_op_a_type_and_an_attribute_with_one_name(empty_project, ask, read):
    project = empty_project
    head = 'include "mlir/IR/OpBase.td"\ndef D : Dialect { let name = "d"; }\n'
    project.write("Base.td", head + 'let mnemonic = "grid" in { def A : AttrDef<D, "A">; def T : TypeDef<D, "T">; }\n')
    project.write("Ops.td", 'include "Base.td"\ndef O : Op<D, "grid">;\n')
    targets = (f'[[target]]\ninput = "{stem}.td"\ndialect = "d"\n' for stem in ("Base", "Ops"))
    project.write("odsbuild.toml", 'include_dirs = ["."]\n' + "".join(targets))
    project.odsbuild("configure")
    for name, record in {"d.grid": "O", "!d.grid": "T", "#d.grid": "A"}.items():
        assert [each["name"] for each in ask(project.root, "affected", name)["definitions"]] == [record]
    assert read(project.root, "records", "Ops.td", "#d.grid").count("def ") == 1
    project.write("Ops.td", 'include "Base.td"\n')
    assert "give one of A, T" in project.odsbuild("affected", "d.grid", status=2).text


@pytest.mark.parametrize("kind", ["own", "Ninja"])
def test_commands_work_from_inside_the_tree(tmp_path, mlir, require, ask, read, kind):
    for program in ("ninja", "cmake", "g++"):
        require(program)
    toy = Toy(tmp_path, mlir, kind)
    toy.write("include/parts/More.td", 'include "Passes.td"\n')
    toy.make()
    status = ask(toy.root, "status")
    assert ask(toy.tree, "status") == ask(toy.tree / ".odsbuild/cxx", "status") == status
    assert ask(toy.root / "include", "-B", "../build", "status") == status
    story = ask(toy.tree, "explain", "Clean")
    assert [each["name"] for each in story["records"]] == ["Clean"]
    assert ([each["source"] for each in story["objects"]], len(story["outputs"])) == ([f"{toy.root}/clean.cpp"], 1)
    assert read(toy.tree, "explain", "Clean").startswith("Clean (../include/Passes.td:4)")
    assert read(toy.tree, "report") == "odsbuild: wrote odsbuild-report.html\n"
    assert ask(toy.tree, "doctor")["succeeded"]
    for words in (["build"], ["verify"], ["hotspots"], ["cache", "stats", "-B", "."]):
        run(["odsbuild", *words], toy.tree)
    if kind == "own":
        run(["odsbuild", "configure", "--fragment", "odsbuild.ninja"], toy.tree)
    assert not (toy.tree / "build").exists()


def test_records_takes_the_include_directories_of_the_tree(small):
    small.declare().configure()
    small.build()
    assert "cannot find" in run(["odsbuild", "records", "Passes.td"], small.root, status=1).text
    assert "P : Pass" in small.odsbuild("records", "Passes.td")
    assert "not a build tree" in run(["odsbuild", "records", "-B", "none", "Passes.td"], small.root, status=2).text
