"""The reports on a file that is compiled in pieces. An emitter writes stand-ins for the op headers, from real ops."""

import os

import pytest

from odsbuild.cxx.reasons import REASONS
from tests.cxx.split.dialect import A, B, C, D, SmallDialect
from tests.helpers.projects import Project, commit, stamps

EMITTERS = """\
from odsbuild.api import emitter

@emitter("gen-toy-decls", reads=["Op"])
def declarations(context):
    return {declarations!r}

@emitter("gen-toy-defs", reads=["Op"])
def definitions(context):
    text = {definitions!r}
    for op in context.records("Op"):
        text = text.replace(op.name, op.string("summary"))
    return text
"""
OPS = 'include "mlir/IR/OpBase.td"\ndef Toy_Dialect : Dialect { let name = "toy"; let cppNamespace = "::toy"; }\n'
OPS += "def Toy_Number : AnyTypeOf<[I32]>;\n"
NINJA = """\
include odsbuild.ninja
rule cxx
  command = $odsbuild_cxx --split=2 $step g++ -Igen -I../include -I"$$PWD" -MD -MF $out.d -c $in -o $out
  depfile = $out.d
  deps = gcc
build main.1: cxx ../src/main.cpp || odsbuild
  step = --split-step=1
build main.2: cxx ../src/main.cpp || odsbuild
  step = --split-step=2
build user.o: cxx ../src/user.cpp || odsbuild
build main.o: cxx ../src/main.cpp | main.1 main.2
"""


def with_sources(root, mlir, require):
    require("ninja")
    dialect, project = SmallDialect(root, require("g++")), Project(root, mlir)
    dialect.ops = {name: f"Toy_{name}" for name in (A, B, C, D)}
    dialect.generate()
    declarations, definitions = (project.output(f"Toy/Ops.{half}.inc").read_text() for half in ("h", "cpp"))
    project.write("emitters.py", EMITTERS.format(declarations=declarations, definitions=definitions))
    ops = (f'def Toy_{op} : Op<Toy_Dialect, "{op}"> {{ let summary = "1{n}"; }}\n' for n, op in enumerate(dialect.ops))
    project.write("include/Ops.td", OPS + "".join(ops))
    project.edit("include/Ops.td", '"10";', '"10"; let arguments = (ins Toy_Number:$number);')
    project.write("src/user.cpp", f'#include "Ops.h"\ntoy::{A} op;\n')
    return project


@pytest.fixture
def project(tmp_path, mlir, require):
    project = with_sources(tmp_path, mlir, require)
    outputs = {"Toy/Ops.h.inc": ["gen-toy-decls"], "Toy/Ops.cpp.inc": ["gen-toy-defs"]}
    project.declare(outputs, top='emitters = ["emitters.py"]')
    project.write("build/build.ninja", NINJA)
    project.odsbuild("configure", "--fragment", "build/odsbuild.ninja")
    project.ninja()
    return project


def test_the_pieces_foretold_are_the_pieces_compiled(project, ask):
    for name, old, new, expected in [
        ("include/Ops.td", '"12"', '"99"', ["shard2"]),
        ("src/main.cpp", "int main()", "int more;\nint main()", ["rest"]),
        ("include/Prelude.h", "struct Value", "int unused();\nstruct Value", []),
        ("include/Prelude.h", "%s=%d", "%s: %d", ["rest", "shard1", "shard2"]),
    ]:
        commit(project.root)
        project.edit(name, old, new)
        before = stamps(project.tree)
        foretold = ask(project.root, "affected", "--since", "HEAD")["pieces"].get("main.o", [])
        assert stamps(project.tree) == before
        project.ninja()
        (report,) = ask(project.root, "explain", "main.o")["objects"]
        compiled = [reason["subject"] for reason in report["reasons"] if reason["kind"] == "piece_compiled"]
        afterwards = ask(project.root, "affected", "--since", "HEAD")["pieces"].get("main.o", [])
        assert foretold == expected == compiled == afterwards, new


def test_a_split_file_is_one_file_and_costs_a_shard(project, tmp_path, ask, read):
    found = ask(tmp_path, "hotspots")
    (of_c,) = (each for each in found["hotspots"] if each["records"][0]["name"] == f"Toy_{C}")
    assert [record["name"] for record in of_c["records"]] == [f"Toy_{C}", f"Toy_{D}"]
    assert (of_c["objects"], found["total_objects"]) == (["main.o"], 2)
    assert 0 < of_c["cpu_seconds"] < found["total_cpu_seconds"]
    assert [advice["finding"].endswith("compiles one shard") for advice in of_c["advice"]] == [True]
    assert ask(tmp_path, "affected", f"Toy_{A}")["objects"] == ["main.o", "user.o"]
    constraint = ask(tmp_path, "affected", "Toy_Number")
    assert (constraint["objects"], constraint["unlikely_objects"]) == (["main.o"], ["user.o"])

    project.edit("include/Ops.td", '"12"', '"99"')
    project.ninja()
    status = ask(tmp_path, "status")
    assert (status["objects"]["compiled"], status["skips"]) == (1, 2)
    assert [([cause["name"] for cause in group["causes"]], group["objects"]) for group in status["groups"]] == [
        ([f"Toy_{C}"], ["main.o"])
    ]
    assert read(tmp_path, "status").startswith("1 of 2 files compiled")
    steps = ask(tmp_path, "report")["steps"]
    assert [(step["piece"], step["outcome"], step["inner"]) for step in steps if step["piece"] == "rest"] == [
        ("rest", "skipped", True)
    ]
    assert [(step["piece"], step["pieces"]) for step in steps if step["critical"]][-2:] in (
        [(shard, 0), ("", 3)] for shard in ("shard1", "shard2")
    )
    # The plain build compiles the file once, and not each of its pieces.
    costs = [each["cpu_seconds"] for each in ask(tmp_path, "report")["compiles"] if each["piece"] in ("rest", "shard1")]
    assert status["saved_cpu_seconds"] < sum(costs)
    (split,) = ask(tmp_path, "doctor")["coverage"]["splits"]
    assert split["notes"] == [f"{tmp_path}/src/main.cpp: its rest and 2 shards"]

    project.append("src/main.cpp", "int more;\n")
    project.ninja()
    (group,) = ask(tmp_path, "status")["groups"]
    assert [os.path.basename(cause["file"]) for cause in group["causes"]] == ["main.cpp"]


def test_the_remedies_for_a_file_without_a_split_or_a_base(project, ask, read):
    project.edit("build/build.ninja", "--split=2", "--precompile --split=2")
    project.edit(
        "src/main.cpp",
        '#include "Ops.h"\n',
        '#include "Ops.h"\nstatic int counter;\nint next() { return ++counter; }\n',
    )
    project.edit("include/Ops.td", '"12"', '"++counter"')
    project.append("src/user.cpp", "int more;\n")
    for outcome in ("compiled", "skipped"):
        project.append("include/Prelude.h", f"// {outcome}\n")
        project.ninja()
        assert [each["outcome"] for each in ask(project.root, "explain", "user.o")["objects"]] == [outcome]
        for words in (["doctor"], ["explain", "main.o", "user.o"]):
            text = read(project.root, *words)
            assert all(part in text for part in (*REASONS["state"], *REASONS["not_worth_it"], "main.cpp:2: "))
    assert {each["name"]: each["value"] for each in ask(project.root, "doctor")["findings"]}["mode"] == "fast"


def test_a_split_is_advised_only_where_it_can_be_had(project, ask):
    def remedies():
        project.ninja()
        advice = (each for hotspot in ask(project.root, "hotspots")["hotspots"] for each in hotspot["advice"])
        return {each["remedy"] for each in advice if each["kind"] == "definitions"}

    project.edit("src/main.cpp", "int main()", "#pragma pack(1)\nint main()")
    (remedy,) = remedies()
    assert remedy.startswith("main.cpp is not split, as `#pragma pack(1)` may act on the ops (main.cpp:")
    # Four ops are too few for shards of the usual size.
    project.edit("build/build.ninja", "--split=2", "--split")
    assert remedies() == {""}
