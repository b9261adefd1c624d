"""The trees with declared reads, bases and a split file, as each release that has those left them."""

import re

import pytest

from tests.compatibility.scenario import RELEASES, edit, report
from tests.helpers.projects import run

pytestmark = pytest.mark.parametrize(
    "release", [each for each in RELEASES if (each / "files/dialect").exists()], ids=lambda release: release.name
)
# For each tree: where its outputs are, and where its objects are.
TREES = {"steps": ("gen/", "{}.o"), "fast": ("", "CMakeFiles/tool.dir/src/{}.cpp.o")}
FORMATS = {
    *(f"cache 1 {kind}" for kind in ("probe", "contradiction", "base", "census", "macros")),
    *(f"cache 1 {kind}" for kind in ("precedent", "witness", "scan", "words")),
    *(f"split {name} 1" for name in ("plan", "obstacle", "receipt", "join", "empty object", "step")),
    *(f"{name} 1" for name in ("probe", "contradictions", "rules", "generated", "command", "batch", "ticket")),
}


@pytest.fixture
def dialect(root):
    return root / "dialect"


def objects_of(tree):
    return {TREES[tree][1].format(name) for name in ("Ops", "tool", *(["Thrown"] if tree == "steps" else []))}


def test_the_release_left_each_format(root):
    first_lines = (path.read_bytes().partition(b"\n")[0] for path in root.rglob("*") if path.is_file())
    labels = (re.fullmatch(rb"(?:# |// )?odsbuild (.*?)(?: [0-9a-f]{32})?", line) for line in first_lines)
    assert FORMATS - {label[1].decode() for label in labels if label} == set()


@pytest.mark.parametrize("tree", TREES)
def test_plain_ninja_goes_on_working(dialect, tree, mlir):
    """The bases have lost their precompiled files, so this also has to do without them."""
    if tree == "steps":
        # Its tool is a wrapper, which runs in every build until it says what it reads.
        assert "# odsbuild-reads:" in run(["ninja"], dialect / tree).text
        edit(dialect, "#!/bin/sh\n", f"#!/bin/sh\n# odsbuild-reads: {mlir.tblgen}\n", "fork-tblgen")
    edits = [
        (None, "10 20 30 410 41"),
        (("<41>", "<42>", "include/Toy.td"), "10 20 30 420 42"),
        (("def PushOp", "def MulOp : Op<5>;\ndef PushOp", "include/Toy.td"), "10 20 30 50 420 42"),
        (("* 10", "* 2", "src/Ops.cpp"), "2 4 6 10 84 42"),
        (("Lower", "Raise", "include/Steps.td"), "2 4 6 10 84 42"),
    ]
    for change, printed in edits:
        if change:
            edit(dialect, *change)
        assert "Reading odsbuild.toml" not in run(["ninja"], dialect / tree).text
        assert run([dialect / tree / "tool"]).text == printed
        clean = run([mlir.tblgen, "-gen-pass-capi-header", "-I../include", "include/Steps.td"], dialect)
        assert (dialect / tree / TREES[tree][0] / "Steps.h.inc").read_bytes() == clean.stdout
        assert "no work to do" in run(["ninja"], dialect / tree).text
    assert report(dialect, "verify", "-B", tree)["succeeded"]
    # The options in the release's commands still take effect.
    (story,) = report(dialect, "explain", "-B", tree, "Ops.cpp")["objects"]
    assert "split" in [reason["kind"] for reason in story["reasons"]]


def test_a_base_without_its_precompiled_file_is_found_and_removed(root):
    bases = {entry["key"] for entry in report(root, "cache", "list", "--kind", "base")["entries"]}
    assert bases
    problems = report(root, "cache", "verify", status=1)["problems"]
    assert {(problem["kind"], problem["key"]) for problem in problems} == {("base", key) for key in bases}
    report(root, "cache", "verify", "--repair")
    assert list(root.glob("cache/*/base/*/*")) == []


@pytest.mark.parametrize("tree", TREES)
def test_explain_tells_of_declared_reads_bases_and_pieces(dialect, tree):
    stories = {story["output"]: story for story in report(dialect, "explain", "-B", tree)["outputs"]}
    for name, record in {"Toy.h.inc": "PushOp", "Toy.cpp.inc": "PushOp", "Steps.h.inc": "Late"}.items():
        story = stories[TREES[tree][0] + name]
        assert (story["outcome"], [each["name"] for each in story["records"]]) == ("ran", [record])

    (story,) = report(dialect, "explain", "-B", tree, "Ops.cpp")["objects"]
    reasons = {reason["kind"]: reason["subject"] for reason in story["reasons"]}
    assert (dialect.parent / "cache/v1/base" / reasons["base"][:2] / reasons.pop("base")).exists()
    assert reasons == {"split": "2", "piece_compiled": "shard2", "declaration_changed": "toy::PushOp"}


def test_explain_tells_what_stood_in_the_way(dialect):
    (story,) = report(dialect, "explain", "-B", "steps", "Thrown.cpp")["objects"]
    assert ["Stop" in reason["detail"] for reason in story["reasons"] if reason["kind"] == "not_split"] == [True]
    (story,) = report(dialect, "explain", "-B", "steps", "Steps.md")["outputs"]
    assert (story["outcome"], story["cause"]) == ("ran", "tool")


@pytest.mark.parametrize("tree", TREES)
def test_the_reports_read_the_tree(dialect, tree):
    outputs, objects = {TREES[tree][0] + name for name in ("Toy.h.inc", "Toy.cpp.inc")}, objects_of(tree)

    groups = report(dialect, "status", "-B", tree)["groups"]
    (group,) = (each for each in groups if [cause["name"] for cause in each["causes"]] == ["PushOp"])
    assert (set(group["outputs"]), set(group["objects"])) == (outputs, objects)

    affected = report(dialect, "affected", "-B", tree, "PushOp")
    assert ({each["output"] for each in affected["outputs"]}, set(affected["objects"])) == (outputs, objects)

    hotspots = report(dialect, "hotspots", "-B", tree)["hotspots"]
    (hotspot,) = (each for each in hotspots if "PushOp" in [record["name"] for record in each["records"]])
    assert (set(hotspot["outputs"]), set(hotspot["objects"])) == (outputs, objects)

    coverage = report(dialect, "doctor", "-B", tree)["coverage"]
    assert {name for group in coverage["generators"] for name in group["files"]} > outputs
    assert {name for group in coverage["compiles"] for name in group["files"]} == objects
