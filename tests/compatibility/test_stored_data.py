"""Trees and a cache as each release left them, under today's code. Nothing configures them again first."""

import json
import shutil

import pytest

from tests.compatibility.scenario import edit, report
from tests.compatibility.storage import BLOB, digest, opened, places, replaced, save, sealed
from tests.helpers.projects import run, write

HEADERS = {"plain": "gen/Passes.h.inc", "fragment": "gen/Passes.h.inc", "cmake": "Passes.h.inc"}
OBJECTS = {"plain": [], "fragment": ["main.o"], "cmake": ["CMakeFiles/main.dir/src/main.cpp.o"]}
KINDS = {"blob", "output", "check", "outline", "statements", "tool", "plugin", "piece"}
KINDS |= {"header", "compile", "toolchain"}


def stored(root):
    """The label and the payload of each entry in the cache, by its kind and key."""
    paths = (path for path in root.glob("cache/*/*/*/*") if not path.suffix)
    return {(path.parts[-3], path.name): opened(path.read_bytes()) for path in paths}


def make_bases_whole(root):
    """The fixtures leave precompiled files out. The `cache` commands check only the digest, so any bytes will do."""
    for path in list(root.glob("cache/*/base/*/" + "?" * 32)):
        label, payload = opened(path.read_bytes())
        lost = json.loads(payload)["attachments"][".h.gch"]
        save(path, sealed(label, payload.replace(lost.encode(), digest(b"stand-in").encode())))
        save(path.with_suffix(".h.gch"), b"stand-in")


def check_ninja(root, tree, mlir):
    """Builds as it is, then after an edit to a source and one to an include."""
    included = root / "include/Base.td"
    edits = [
        (12, lambda: None),
        (14, lambda: edit(root, '"12"', '"14"')),
        (140, lambda: write(included, included.read_bytes().replace(b"= initial", b'= initial # "0"'))),
    ]
    for width, apply_edit in edits:
        apply_edit()
        assert "Reading odsbuild.toml" not in run(["ninja"], root / tree).text
        clean = run([mlir.tblgen, "-gen-pass-decls", "-name=Demo", "-Iinclude", "include/Passes.td"], root)
        assert (root / tree / HEADERS[tree]).read_bytes() == clean.stdout
        if tree != "plain":
            run([root / tree / "main"], status=width)
        assert "no work to do" in run(["ninja"], root / tree).text


@pytest.mark.parametrize("tree", HEADERS)
def test_plain_ninja_goes_on_working(root, tree, mlir):
    check_ninja(root, tree, mlir)
    assert not report(root, "cache", "stats")["passed_through"]
    if tree != "plain":
        (compiled,) = report(root, "explain", "-B", tree, "main.o" if tree == "fragment" else "main.cpp.o")["objects"]
        assert compiled["declarations"]


def test_launchers_that_are_shell_scripts_go_on_working(root, release, mlir):
    for script in (release / "shell-launchers").iterdir():
        assert script.read_text().startswith("#!/bin/sh\n")
        save(root / "cmake/.odsbuild/bin" / script.name, replaced(script.read_bytes(), places(root, mlir)))
    check_ninja(root, "cmake", mlir)


@pytest.mark.parametrize("tree", ["plain", "fragment"])
def test_odsbuild_build_takes_the_tree_over(root, tree):
    edit(root, '"12"', '"14"')
    assert HEADERS[tree] in report(root, "build", "-B", tree)["changed"]
    assert report(root, "verify", "-B", tree)["succeeded"]


@pytest.mark.parametrize("tree", HEADERS)
def test_explain_tells_what_the_release_did(root, tree):
    stories = {story["output"]: story for story in report(root, "explain", "-B", tree)["outputs"]}
    others = {"CALLED.md", "LISTED.md"} if tree == "cmake" else {"gen/Notes.txt"}
    assert stories.keys() == {HEADERS[tree], *others}
    story = stories[HEADERS[tree]]
    assert (story["outcome"], story["changed"]) == ("restored" if tree == "fragment" else "ran", True)
    assert [(record["name"], record["change"]) for record in story["records"]] == [("Width", "changed")]


@pytest.mark.parametrize(("tree", "name"), [("fragment", "main.o"), ("cmake", "main.cpp.o")])
def test_explain_tells_why_the_release_compiled(root, tree, name):
    (story,) = report(root, "explain", "-B", tree, name)["objects"]
    assert story["outcome"] == "compiled"
    assert [(reason["kind"], reason["subject"]) for reason in story["reasons"]] == [("declaration_changed", "Widen")]
    assert list(story["declarations"].values()) == [["Widen"]]


@pytest.mark.parametrize("tree", HEADERS)
def test_the_reports_read_the_tree(root, tree):
    outputs = {HEADERS[tree], *(["CALLED.md", "LISTED.md"] if tree == "cmake" else ["gen/Notes.txt"])}
    with_width = outputs - {"gen/Notes.txt"}

    status = report(root, "status", "-B", tree)
    assert (status["outputs"]["total"], status["objects"]["total"]) == (len(outputs), len(OBJECTS[tree]))
    (group,) = status["groups"]
    assert ([cause["name"] for cause in group["causes"]], set(group["outputs"])) == (["Width"], with_width)

    affected = report(root, "affected", "-B", tree, "Width")
    assert ({each["output"] for each in affected["outputs"]}, affected["objects"]) == (with_width, OBJECTS[tree])

    hotspots = report(root, "hotspots", "-B", tree)["hotspots"]
    (hotspot,) = (each for each in hotspots if "Width" in [record["name"] for record in each["records"]])
    assert (set(hotspot["outputs"]), hotspot["objects"]) == (with_width, OBJECTS[tree])

    coverage = report(root, "doctor", "-B", tree)["coverage"]
    assert {name for group in coverage["generators"] for name in group["files"]} == outputs
    assert [name for group in coverage["compiles"] for name in group["files"]] == OBJECTS[tree]


def test_the_cache_is_listed_verified_and_counted(root):
    make_bases_whole(root)
    entries = stored(root)
    assert {kind for kind, _ in entries} >= KINDS
    listed = report(root, "cache", "list", "--kind", "all", "--limit", "1000")["entries"]
    assert {(entry["kind"], entry["key"]) for entry in listed} == entries.keys()
    verified = report(root, "cache", "verify")
    assert (verified["checked"], verified["problems"]) == (len(entries), [])
    (ledger,) = root.glob("cache/*/ledger")
    counters = json.loads(opened(ledger.read_bytes())[1])["counters"]
    assert report(root, "cache", "stats")["counters"] == counters


def test_an_entry_of_each_kind_is_shown_whole(root):
    make_bases_whole(root)
    entries = stored(root)
    for kind, key in dict(sorted(entries)).items():
        label, payload = entries[kind, key]
        (shown,) = (entry for entry in report(root, "cache", "show", key)["entries"] if entry["kind"] == kind)
        if BLOB.match(label):
            assert run(["odsbuild", "cache", "show", key, "--content"], root).stdout == payload
        elif kind == "output":
            document = json.loads(payload)
            assert shown["parts"] == document["header"]
            assert shown["content"].encode() == entries["blob", document["content"]][1]
            assert shown["files"] == json.loads(entries["blob", document["snapshot"]][1])["files"] != {}
        elif kind == "base":
            # It is shown by its headers, without the digests of their tokens.
            assert shown["parts"].items() <= json.loads(payload).items()
            assert shown["parts"]["includes"] == ["Library.h"]
        else:
            assert shown["parts"] == json.loads(payload)


def test_the_tree_builds_without_its_cache(root, mlir):
    shutil.rmtree(root / "cache")
    check_ninja(root, "fragment", mlir)
