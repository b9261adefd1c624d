"""`odsbuild status`, and the timeline behind it, after real builds."""

import os
import re
import shutil
import time

import pytest

from odsbuild.reports.model.ninja_log import SLACK_SECONDS
from tests.helpers.cmake import ALL, DOC
from tests.helpers.projects import run
from tests.helpers.toy import Toy
from tests.helpers.watching import Watch, save


@pytest.fixture(autouse=True)
def tools(require):
    for program in ("ninja", "cmake", "make", "g++"):
        require(program)


def counts(status):
    return {outcome: number for outcome, number in status["objects"].items() if number and outcome != "total"}


def groups(status):
    """The sources that were compiled, by the names of their causes."""
    return {
        " ".join(cause["name"] for cause in group["causes"]): sorted(map(os.path.basename, group["sources"]))
        for group in status["groups"]
        if group["sources"]
    }


def step_names(page, **wanted):
    return [
        os.path.basename(step["source"] or step["name"]) for step in page["steps"] if wanted.items() <= step.items()
    ]


@pytest.mark.parametrize("kind", [pytest.param("own", marks=pytest.mark.portable), "Ninja", "Unix Makefiles"])
def test_builds_that_follow_each_other_at_once(tmp_path, mlir, ask, read, kind):
    toy = Toy(tmp_path / "a project", mlir, kind)
    assert "no build of" in toy.odsbuild("status", status=2).text
    toy.make()
    assert groups(ask(toy.root, "status")) == {"new in this tree": ["clean.cpp", "fold.cpp", "plain.cpp", "sort.cpp"]}

    toy.edit("include/Passes.td", '"int", "1"', '"int", "11"')
    toy.make()
    toy.make()  # with nothing to do
    status = ask(toy.root, "status")
    assert counts(status) == {"compiled": 2, "skipped": 1}
    assert groups(status) == {"Toy_Pass": ["clean.cpp", "fold.cpp"]}
    assert status["saved_cpu_seconds"] > 0
    text = read(toy.root, "status")
    assert text.startswith("2 of 4 files compiled, ")
    assert "Toy_Pass (Passes.td:2): 1 output, 2 files" in text
    assert "longest step: " in text

    page = ask(toy.root, "report")
    path = step_names(page, critical=True)
    assert len({"fold.cpp", "clean.cpp", "sort.cpp"} & {*path[1:]}) == 1
    assert "plain.cpp" not in step_names(page)
    if kind != "Unix Makefiles":
        assert ("all.o" if kind == "own" else "libtoy.a") in path
    assert ask(toy.root, "hotspots")["hotspots"][0]["advice"][0]["kind"] == "pinned"

    toy.append("plain.cpp", "int more;\n")
    toy.make()
    status = ask(toy.root, "status")
    assert (counts(status), groups(status)) == ({"compiled": 1}, {"plain.cpp": ["plain.cpp"]})
    assert status["outputs"]["ran"] == 0
    if kind == "Ninja":
        assert "built no C++. `cmake --build build` does both" in toy.build().text


def test_causes_and_failures(tmp_path, mlir, ask, read):
    toy = Toy(tmp_path, mlir)
    toy.make()
    # The first edit is generated without being compiled, so the journal has forgotten it.
    toy.edit(
        "include/Passes.td",
        'Toy_Pass<"fold">;',
        'Toy_Pass<"fold"> { let options = [Option<"a", "a", "int", "", "">]; }',
    )
    toy.build()
    assert read(toy.root, "status").startswith("1 of 1 output generated")
    toy.edit(
        "include/Passes.td", 'Toy_Pass<"clean">;', 'Pass<"clean"> { let options = [Option<"b", "b", "int", "", "">]; }'
    )
    toy.edit("include/Passes.td", '"3"', '"33"')
    toy.make()
    assert groups(ask(toy.root, "status")) == {"Fold": ["fold.cpp"], "Clean": ["clean.cpp"]}

    toy.append("plain.cpp", "oops\n")
    toy.make(status=1)
    status = ask(toy.root, "status")
    assert (counts(status), status["failed"]) == ({"failed": 1}, ["plain.o"])
    assert step_names(ask(toy.root, "report")) == ["plain.cpp"]

    toy.append("include/Passes.td", "oops\n")
    toy.build(status=1)
    status = ask(toy.root, "status")
    assert (counts(status), status["failed"]) == ({}, ["gen/Passes.h.inc"])
    assert "failed: Passes.h.inc" in read(toy.root, "status")


def test_a_log_that_is_shuffled_damaged_or_gone(tmp_path, mlir, ask, cache_dir):
    toy = Toy(tmp_path, mlir)
    toy.make()
    toy.append("plain.cpp", "int more;\n")
    toy.make()
    run(["ninja", "-f", "../build.ninja", "-t", "recompact"], toy.tree)
    log = toy.tree / ".ninja_log"
    log.write_bytes(log.read_bytes() + b"\xff\0 junk\n1\t2\n" + b"9" * 400 + b"\t1\t1\tx\t0\n12\t")
    assert step_names(ask(toy.root, "report"), critical=True) == ["plain.cpp", "all.o"]
    assert step_names(ask(toy.root, "report")) == ["plain.cpp", "all.o"]
    log.unlink()
    shutil.rmtree(cache_dir)
    assert step_names(ask(toy.root, "report")) == ["plain.cpp"]
    assert not cache_dir.exists()


def test_a_build_with_only_the_compiler_launcher(tmp_path, ask, read):
    (tmp_path / "build").mkdir()
    for name in ("a", "b"):
        (tmp_path / f"{name}.cpp").write_text(f"int {name};\n")
        run(["odsbuild-cxx", "--odsbuild-tree=build", "g++", "-c", f"{name}.cpp", "-o", f"build/{name}.o"], tmp_path)
    assert ask(tmp_path, "status")["objects"]["total"] == 2
    assert [each["object"] for each in ask(tmp_path, "explain", "b.cpp", "a.o")["objects"]] == ["b.o", "a.o"]
    assert read(tmp_path, "explain").startswith("2 objects were compiled")
    assert "b.cpp" in step_names(ask(tmp_path, "report"))
    (tmp_path / "a.cpp").unlink()
    assert ask(tmp_path, "status")["objects"]["total"] == 1


def test_watch_prints_it_after_the_command(tmp_path, mlir):
    toy = Toy(tmp_path, mlir)
    toy.make()
    watch = Watch(toy.root, "--then", "ninja -C build -f ../build.ninja >/dev/null", as_json=False)
    try:
        while "Watching" not in (line := watch.line()):
            assert "compiled" not in line
        source = toy.root / "include/Passes.td"
        save(source, source.read_text().replace('"int", "1"', '"int", "11"'))
        while "then" not in watch.line():
            pass
        assert watch.line().startswith("  2 of 4 files compiled, ")
        assert watch.line().startswith("    Toy_Pass (Passes.td:2): 2 files, ")
    finally:
        watch.stop()


def test_edits_to_a_hand_written_header(tmp_path, mlir, ask, read):
    toy = Toy(tmp_path, mlir)
    toy.make()
    toy.edit("include/Passes.h", "defaultOrder(/*<b>*/)", "defaultOrder(int = 0)")
    toy.make()
    assert groups(ask(toy.root, "status")) == {"Passes.h": ["clean.cpp", "fold.cpp"]}
    assert re.search(r"\n  defaultOrder changed in \S*Passes.h\n", read(toy.root, "explain", "fold.o"))
    assert "not in any declaration that this file uses" in read(toy.root, "explain", "sort.o")
    toy.edit("include/Passes.h", "IdleOptions neverCalled", "Mistake neverCalled")
    toy.make(status=1)
    assert "in what this file does not use, but the compiler refuses it" in read(toy.root, "explain")
    assert groups(ask(toy.root, "status")).keys() == {"Passes.h"}


def test_lines_that_moved_are_put_down_to_the_record_that_moved_them(tmp_path, mlir, ask, read):
    toy = Toy(tmp_path, mlir)
    toy.edit("build.ninja", "g++", "g++ -g")
    toy.make()
    toy.edit("include/Passes.td", '"3", "">', '"3", "">, Option<"more", "more", "int", "4", "">')
    toy.make()
    assert "Sort moved in " in read(toy.root, "explain", "sort.o")
    assert groups(ask(toy.root, "status")).keys() == {"Idle"}


def test_what_the_build_command_does_after_ninja_is_part_of_the_build(small):
    tool = small.script("own-tblgen", f'{small.mlir.tblgen} "$@" && echo made')
    small.declare(f"{DOC}set(MLIR_TABLEGEN_EXE {tool})\ntablegen(MLIR Own.md -gen-pass-doc)\n{ALL}").configure()
    small.odsbuild("build")
    assert small.report("status")["outputs"]["ran"] == 2


def test_every_edited_source_is_named_even_if_its_folder_is_newer(built, ask):
    time.sleep(2 * SLACK_SECONDS)
    for name in ("Dialect.td", "Ops.td"):
        built.append(f"include/{name}", "// saved\n")
    built.write("include/.Ops.td.swp", "")
    assert {os.path.basename(path) for path in ask(built.root, "status")["outdated"]} == {"Dialect.td", "Ops.td"}
    built.ninja()
    assert ask(built.root, "status")["outdated"] == []
