"""`odsbuild hotspots` on hand-written headers, and on what git says of how often each thing changes."""

import os

import pytest

from odsbuild.reports.model.line_history import LineHistory
from tests.helpers.projects import commit, run, write
from tests.helpers.toy import Toy

VERSION = """\
#pragma once
namespace toy {
struct Version {
  // The present one.
  static int current() { return 1; }
  static int oldest() { return 0; }
};
}
"""


@pytest.fixture
def toy(tmp_path, mlir, require):
    for program in ("ninja", "g++", "git"):
        require(program)
    toy = Toy(tmp_path / "toy", mlir)
    toy.write("include/Version.h", VERSION)
    toy.edit("include/Passes.h", "#pragma once\n", '#pragma once\n#include "Version.h"\n')
    for name in ("fold", "clean"):
        toy.append(f"{name}.cpp", f"int {name}Version = toy::Version::current();\n")
    return toy


def named(found, name):
    (hotspot,) = (each for each in found["hotspots"] if name in [record["name"] for record in each["records"]])
    return hotspot


def test_a_header_is_ranked_by_its_edits_and_the_remedy_works(toy, ask, read):
    commit(toy.root)
    for name, old, new in [
        *(("Version.h", f"return {number};", f"return {number + 1};") for number in (1, 2, 3)),
        ("Version.h", "The present one", "Today's"),
        ("Version.h", "struct Version {\n", "struct Version {\n  static int next();\n"),
        ("Passes.td", '"int", "3"', '"int", "33"'),
        ("Passes.td", 'def Clean : Toy_Pass<"clean">;', 'def Clean : Toy_Pass<"clean"> {\n  let summary = "a";\n}'),
        ("Passes.td", 'summary = "a"', 'summary = "b"'),
    ]:
        toy.edit(f"include/{name}", old, new)
        commit(toy.root)
    toy.make()
    found = ask(toy.root, "hotspots")
    first = found["hotspots"][0]
    assert (found["commits"], found["total_headers"], first["records"][0]["name"]) == (8, 2, "Version.h")
    assert (first["objects"], first["edits"]) == (["clean.o", "fold.o"], 3)
    assert first["history_seconds"] == pytest.approx(3 * first["cpu_seconds"], abs=0.01)
    assert [(each["name"], each["objects"], each["edits"]) for each in first["declarations"]] == [
        ("toy::Version::current", 2, 3),
        ("toy::Version", 2, 0),
    ]
    assert [named(found, name)["edits"] for name in ("Idle", "Clean", "Fold")] == [1, 1, 0]
    assert [(each["kind"], each["objects"]) for each in first["advice"]] == [("inline_body", 2), ("included", 1)]
    text = read(toy.root, "hotspots", "--limit", "1")
    assert "Version.h is read by 3 files, through Passes.h; 1 uses none of it" in text
    assert 'include/Passes.h:2: #include "Version.h"' in text
    assert named(ask(toy.root, "hotspots", "--commits", "6"), "Version.h")["edits"] == 1

    unweighed = ask(toy.root, "hotspots", "--commits", "0")["hotspots"]
    assert [each["cpu_seconds"] for each in unweighed] == sorted(each["cpu_seconds"] for each in unweighed)[::-1]

    toy.edit("include/Version.h", " { return 4; }", ";")
    toy.append("plain.cpp", '#include "Version.h"\nint toy::Version::current() { return 4; }\n')
    toy.make()
    assert "inline_body" not in [each["kind"] for each in named(ask(toy.root, "hotspots"), "Version.h")["advice"]]


def test_the_advice_accounts_for_each_file_once(toy, ask):
    toy.make()
    for hotspot in ask(toy.root, "hotspots")["hotspots"]:
        advice = [each for each in hotspot["advice"] if each["kind"] != "included"]
        sources = sorted(os.path.basename(source) for each in advice for source in each["sources"])
        assert sources == [name.replace(".o", ".cpp") for name in hotspot["objects"]]
        # No pass has a function body to move, or a file to split.
        assert not [each["remedy"] for each in advice if each["kind"] in ("used", "definitions") and each["remedy"]]


def test_a_header_that_only_passes_others_on_is_needed(toy, ask):
    toy.make()
    (included,) = (
        each for each in named(ask(toy.root, "hotspots"), "Passes.h")["advice"] if each["kind"] == "included"
    )
    assert (list(map(os.path.basename, included["sources"])), included["remedy"]) == (["sort.cpp"], "")


def test_lines_are_followed_through_the_history(tmp_path, require):
    require("git")
    path = tmp_path / "a b.h"
    for text in [
        "a {\n1\n}\nb {\n1\n2\n}\n",
        "a {\n2\n}\nb {\n1\n2\n}\n",
        "new {\n}\na {\n2\n}\nb {\n1\n}\n",
        "#include <x>\nnew {\n}\na {\n// why\n2\n}\nb {\n1\n}\n",
    ]:
        write(path, text)
        commit(tmp_path)
    run(["git", "config", "diff.context", "9"], tmp_path)
    write(path, "\n" + path.read_text().replace("1", "uncommitted"))
    history = LineHistory(str(tmp_path), [str(path)], 10)
    assert history.edits(str(path), [("new", 3, 4), ("a", 5, 8), ("b", 9, 11)]) == {"a": {3}, "b": {2}}
    assert (history.commits, history.include_edits(str(path))) == (3, {1})
    assert LineHistory(str(tmp_path.parent), [str(path)], 10).commits == 0
