"""`odsbuild affected` on headers, declarations and sources, held to what the launcher then really compiles."""

import os
import time

import pytest

from odsbuild.reports.impact.overheads import seconds_of_links
from odsbuild.reports.model.compile_index import CompileIndex
from odsbuild.trees.opening import open_tree
from tests.helpers.projects import commit, run, stamps
from tests.helpers.toy import NINJA, Toy

UTIL = """\
#ifndef UTIL_H
#define UTIL_H
#define LIMIT 3
namespace toy {
struct Counter {
  int next() { return ++count; }
  int peek() const { return count; }
  int count = 0;
};
inline int line() { return __LINE__; }
inline int unused() { return 0; }
}
#endif
"""
USES = {
    "fold.cpp": "int step(toy::Counter &counter) { return counter.next(); }\n",
    "clean.cpp": "int here = toy::line() + LIMIT;\n",
}
# Each with the objects that it compiles.
EDITS = [
    ("include/Util.h", "++count", "count += 2", ["fold.o"]),
    ("include/Util.h", "return 0;", "return 1;", []),
    ("include/Util.h", "LIMIT 3", "LIMIT 4", ["clean.o"]),
    ("include/Util.h", "inline int line", "\ninline int line", ["clean.o"]),
    ("include/Util.h", "#endif", "#include <stddef.h>\n#endif", ["clean.o", "fold.o", "sort.o"]),
    ("include/Passes.td", '"int", "1"', '"int", "11"', ["clean.o", "fold.o"]),
    ("include/Passes.td", '"int", "3"', '"int", "33"', []),
    ("plain.cpp", "plain", "simple", ["plain.o"]),
]


@pytest.fixture
def toy_with(tmp_path, mlir, require):
    def make(command="g++", kind="own", name="toy"):
        for program in ("ninja", "g++", "git", "cmake"):
            require(program)
        toy = Toy(tmp_path / name, mlir, kind)
        toy.write("build.ninja", NINJA.replace("g++", command))
        toy.write("include/Util.h", UTIL)
        toy.edit("include/Passes.h", "#pragma once\n", '#pragma once\n#include "Util.h"\n')
        for source, text in USES.items():
            toy.append(source, text)
        toy.make()
        commit(toy.root)
        return toy

    return make


def compiled_by(toy, ask):
    began = time.time()
    toy.make()
    found = ask(toy.root, "explain")["objects"]
    return sorted(each["object"] for each in found if each["time"] >= began and each["outcome"] != "skipped")


@pytest.mark.parametrize(("options", "compiler"), [("", "g++"), ("--precompile --split", "clang++")])
def test_the_files_foretold_are_the_files_compiled(toy_with, ask, require, options, compiler):
    toy = toy_with(f"{options} {require(compiler)}")
    for name, old, new, expected in EDITS:
        toy.edit(name, old, new)
        before = stamps(toy.tree)
        found = ask(toy.root, "affected", "--since", "HEAD")
        assert stamps(toy.tree) == before
        assert found["objects"] == expected == compiled_by(toy, ask), new
        assert sorted(found["reasons"]) == expected
        assert len(found["skipped_objects"]) + len(expected) == (1 if name == "plain.cpp" else 3)
        commit(toy.root)


def test_what_only_the_check_or_the_debug_information_shows(toy_with, ask, read):
    toy = toy_with("g++ -g")
    toy.edit("include/Util.h", "struct Counter", "// Moves all this down.\nstruct Counter")
    foretold = ask(toy.root, "affected", "--since", "HEAD")["objects"]
    assert "fold.o" in foretold
    assert foretold == compiled_by(toy, ask)
    commit(toy.root)
    toy.write("build.ninja", NINJA)
    toy.make()
    commit(toy.root)
    toy.edit("include/Util.h", "return 0;", "return nothing;")
    text = read(toy.root, "affected", "--since", "HEAD")
    assert "0 records and 1 C++ file changed" in text
    assert text.count("but the compiler refuses it") == 3


def test_the_tree_need_not_be_at_the_commit(toy_with, ask):
    """The answer is for a tree that is: after the build, and after a build of files that git never saw."""
    toy = toy_with(kind="Ninja")

    def foretold():
        return sorted(map(os.path.basename, ask(toy.root, "affected", "--since", "HEAD")["cxx_files"].values()))

    toy.edit("include/Util.h", "++count", "count += 2")
    toy.make()
    assert foretold() == ["fold.cpp"]
    commit(toy.root)
    toy.edit("include/Passes.td", '"int", "3"', '"int", "33"')
    toy.edit("include/Util.h", "return 0;", "return 1;")
    commit(toy.root)
    toy.edit("include/Util.h", "LIMIT 3", "LIMIT 4")
    assert foretold() == ["clean.cpp"]
    # Ninja's log says who reads the header, and nothing can be skipped.
    assert "It can recompile 3 objects" in run(["odsbuild", "--no-cache", "affected", "--since", "HEAD"], toy.root).text


def test_the_time_has_the_links(toy_with, ask):
    toy = toy_with()
    toy.append("plain.cpp", "int more;\n")
    tree = open_tree(str(toy.tree))
    index = CompileIndex(tree, [])
    assert seconds_of_links(tree, index, ["plain.o"], []) > seconds_of_links(tree, index, ["all.o"], []) == 0
    found = ask(toy.root, "affected", "--since", "HEAD")
    assert found["build_cpu_seconds"] > found["cpu_seconds"] + seconds_of_links(tree, index, ["plain.o"], [])


def test_an_edit_that_is_undone_is_in_the_cache(toy_with, ask):
    toy = toy_with()
    toy.edit("include/Util.h", "++count", "count += 2")
    toy.make()
    commit(toy.root)
    toy.edit("include/Util.h", "count += 2", "++count")
    assert ask(toy.root, "affected", "--since", "HEAD")["objects"] == [] == compiled_by(toy, ask)


def test_what_another_checkout_has_compiled_is_skipped(toy_with, ask):
    toy, other = toy_with(), toy_with(name="other")
    for each in (toy, other):
        each.edit("include/Util.h", "++count", "count += 2")
    other.make()
    assert ask(toy.root, "affected", "--since", "HEAD")["objects"] == [] == compiled_by(toy, ask)


def test_new_sources_and_build_files_are_named(toy_with, ask, read):
    toy = toy_with()
    for name in ("new.cpp", "examples/one.cpp", "examples/two.cpp"):
        toy.write(name, "int fresh;\n")
    toy.append("build.ninja", "build new.o: cxx ../new.cpp\n")
    found = ask(toy.root, "affected", "--since", "HEAD")
    assert (found["new_sources"], found["build_files"]) == ([f"{toy.root}/new.cpp"], [f"{toy.root}/build.ninja"])
    assert found["build_cpu_seconds"] > 0
    assert "if the build takes new.cpp" in read(toy.root, "affected", "--since", "HEAD")


def test_a_header_a_declaration_and_a_source(toy_with, ask, read):
    toy = toy_with()
    found = ask(toy.root, "affected", "Util.h")
    assert (found["objects"], found["unlikely_objects"]) == (["clean.o", "fold.o"], ["sort.o"])
    assert [(os.path.basename(each["file"]), each["line"], each["objects"]) for each in found["includes"]] == [
        ("Passes.h", 2, 3)
    ]
    assert {each["name"]: each["objects"] for each in found["declarations"]} == {
        **dict.fromkeys(["LIMIT", "toy::Counter", "toy::Counter::next", "toy::line"], 1),
        **dict.fromkeys(["toy::Counter::peek", "toy::unused"], 0),
    }
    assert "1 other object (sort.cpp) can be skipped" in read(toy.root, "affected", "include/Util.h")
    for name, (path, *edit, expected) in zip(["Counter::next", "::toy::unused", "LIMIT"], EDITS, strict=False):
        assert ask(toy.root, "affected", name)["objects"] == expected
        toy.edit(path, *edit)
        assert compiled_by(toy, ask) == expected
    assert ask(toy.root, "affected", "plain.cpp")["objects"] == ["plain.o"]
    assert "did you mean 'Util.h'" in toy.odsbuild("affected", "Utils.h", status=2).text
    assert "did you mean 'Counter'" in toy.odsbuild("affected", "toy::Countr", status=2).text


def test_a_command_that_is_passed_through_reads_its_headers_whole(toy_with, ask):
    toy = toy_with("g++ -fstack-usage")
    toy.edit("include/Util.h", "return 0;", "return 1;")
    for words in (["Util.h"], ["--since", "HEAD"]):
        assert ask(toy.root, "affected", *words)["objects"] == ["clean.o", "fold.o", "sort.o"]
