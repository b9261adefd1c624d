import shutil
from pathlib import Path

import pytest

from tests.helpers.projects import run

SAMPLE = Path(__file__).parents[2] / "sample_project"


@pytest.fixture
def project(empty_project):
    return empty_project.with_demo()


def test_files_with_mlir_folded(project, read, ask):
    assert read(project.root, "graph").splitlines() == [
        "Ops.td",
        "├── generates Ops.h.inc, Ops.cpp.inc, Types.h.inc",
        "└── Dialect.td",
        "    └── 2 files of MLIR's: OpBase.td, AttrTypeBase.td",
    ]
    folded = {node["label"]: node for node in ask(project.root, "graph")["nodes"]}
    assert folded["mlir/IR/OpBase.td"]["folded"]
    assert "mlir/IR/Traits.td" not in folded
    assert "mlir/IR/Traits.td" in read(project.root, "graph", "--all")
    assert ask(project.root, "graph", "Dialect.td")["roots"] == [str(project.root / "include/Dialect.td")]


def test_a_record(project, read, ask):
    assert read(project.root, "graph", "Demo_PushOp").splitlines()[:3] == [
        "Demo_PushOp  def, Ops.td:3",
        "├── Demo_Op  class, Dialect.td:4",
        "│   ├── Demo_Dialect  def, Dialect.td:3",
    ]
    graph = ask(project.root, "graph", "Demo_PushOp", "--all")
    assert {used for node in graph["nodes"] for used in node["depends_on"]} <= {node["id"] for node in graph["nodes"]}
    assert "Constraint" in {node["label"] for node in graph["nodes"]}
    assert "Demo_CupType" not in {node["label"] for node in graph["nodes"]}
    assert "did you mean 'Demo_PushOp'" in project.odsbuild("graph", "Demo_PusOp", status=2).text


def test_a_long_chain_and_a_cycle_of_guarded_includes(project, read):
    project.append("include/Ops.td", "class C0;\n" + "".join(f"class C{n + 1} : C{n};\n" for n in range(1500)))
    project.write("include/A.td", '#ifndef A\n#define A\ninclude "B.td"\n#endif\n')
    project.write("include/B.td", 'include "A.td"\n')
    project.append("include/Ops.td", 'include "A.td"\n')
    assert "C0  class" in read(project.root, "graph", "C1500")
    assert "A.td ..." in read(project.root, "graph")


def test_graphviz_takes_the_dot_form(project, read, require):
    project.write("include/a \\ b é.td", "class Odd;\n")
    project.append("include/Ops.td", 'include "a \\\\ b é.td"\n')
    for words in ((), ("Demo_PushOp",)):
        dot = read(project.root, "graph", *words, "--format", "dot")
        drawn = run([require("dot"), "-Tsvg"], input=dot.encode()).text
        assert ("Demo_Dialect" if words else "a \\ b é.td") in drawn


def test_the_picture_in_the_docs_shows_the_sample(tmp_path, mlir, ask):
    shutil.copytree(SAMPLE, tmp_path / "sample", ignore=shutil.ignore_patterns("bazel-*", "build"))
    picture = (SAMPLE.parent / "docs/sample-graph.svg").read_text()
    for node in ask(tmp_path / "sample", "graph")["nodes"]:
        assert node["folded"] or f">{node['label']}<" in picture
        assert all(f">{Path(output).name}<" in picture for output in node["outputs"])
