"""What `status` and `explain` say of builds that fail, and of the outputs that odsbuild does not make by itself."""

import os
import shutil
import signal
import subprocess

import pytest

from tests.helpers.cmake import ALL, DOC
from tests.helpers.projects import run, wait_for
from tests.helpers.toy import Toy

PROGRAM = "add_executable(app main.cpp)\ntarget_link_libraries(app toy)\n"
MARKED = "add_custom_command(OUTPUT marked COMMAND touch marked)\nadd_custom_target(mark DEPENDS marked)\n"
ALWAYS = (
    "add_custom_target(greet ALL COMMAND echo hello)\nadd_custom_target(check COMMAND test ! -e broken DEPENDS app)\n"
)


@pytest.fixture(autouse=True)
def tools(require):
    for program in ("ninja", "cmake", "make", "g++"):
        require(program)


def with_a_program(root, mlir, kind="Ninja", more=""):
    toy = Toy(root, mlir, kind)
    toy.write("main.cpp", "int main() {}\n")
    toy.edit("CMakeLists.txt", " fold.cpp clean.cpp sort.cpp", "")
    toy.append("CMakeLists.txt", PROGRAM + more)
    toy.make()
    return toy


def fails(toy, *targets):
    assert run(["cmake", "--build", "build", *(["--target", *targets] if targets else [])], toy.root, None).returncode


def verdict(status):
    return status["ending"], status["failed"], status["unfinished"]


@pytest.mark.portable
def test_steps_that_are_not_ours(tmp_path, mlir, ask, read):
    toy = with_a_program(tmp_path, mlir, more=ALWAYS)
    toy.make()  # with nothing to do but to greet
    status = ask(toy.root, "status")
    assert (verdict(status), status["outdated"], status["objects"]["compiled"]) == (("finished", [], []), [], 2)

    toy.write("main.cpp", "int lost();\nint main() { return lost(); }\n")
    assert "edited since: main.cpp" in read(toy.root, "status")
    toy.ninja("CMakeFiles/app.dir/main.cpp.o")
    assert verdict(ask(toy.root, "status")) == ("finished", [], [])
    toy.append("main.cpp", "int more;\n")
    fails(toy)
    assert verdict(ask(toy.root, "status")) == ("failed", ["app"], [])
    toy.write("main.cpp", "int main() { return 0; }\n")
    text = read(toy.root, "status")
    assert text.startswith("The build failed: 1 of 2 files compiled")
    assert "failed: app\n" in text
    assert "edited since: main.cpp" in text

    toy.write("build/broken", "")
    fails(toy, "check")
    assert verdict(ask(toy.root, "status")) == ("failed", ["CMakeFiles/check"], [])

    (toy.tree / "app").unlink()
    assert ask(toy.root, "status")["outdated"] == ["app"]
    toy.make()
    status = ask(toy.root, "status")
    assert (verdict(status), status["objects"]["compiled"], status["outdated"]) == (("finished", [], []), 0, [])
    assert "app" in [step["name"] for step in ask(toy.root, "report")["steps"]]


def test_a_build_that_follows_another_at_once_is_told_apart(tmp_path, mlir, ask):
    toy = with_a_program(tmp_path, mlir, more=MARKED)
    toy.append("main.cpp", "int more;\n")
    # The pause is for the clock of file times, which may lag by a hundredth of a second.
    run(["sh", "-c", "ninja CMakeFiles/app.dir/main.cpp.o && sleep 0.03 && ninja marked && true"], toy.tree)
    assert ask(toy.root, "status")["objects"]["compiled"] == 0


def test_an_edit_to_the_project_file_just_after_a_build_is_no_failure(built, ask):
    built.append("include/Ops.td", "// spared\n")
    built.build()
    status = ask(built.root, "status")
    os.utime(built.root / "odsbuild.toml", (0, status["time"] + status["seconds"] + 0.002))
    assert ask(built.root, "status")["ending"] == "finished"


@pytest.mark.portable
def test_builds_that_fail_before_any_step_of_ours(tmp_path, mlir, ask):
    toy = with_a_program(tmp_path, mlir)
    toy.append("CMakeLists.txt", "target_link_libraries(app nowhere)\n")
    assert ask(toy.root, "status")["outdated"] == [f"{toy.root}/CMakeLists.txt"]
    fails(toy)
    status = ask(toy.root, "status")
    assert (verdict(status), status["objects"]["compiled"]) == (("failed", ["app"], []), 0)
    toy.edit("CMakeLists.txt", "nowhere)", "m")
    fails(toy)
    assert verdict(ask(toy.root, "status")) == ("failed", ["CMake"], [])
    toy.append("CMakeLists.txt", ")\n")
    toy.make()
    assert verdict(ask(toy.root, "status")) == ("finished", [], [])
    run(["cmake", "-DCMAKE_EXE_LINKER_FLAGS=-lm", "build"], toy.root)
    status = ask(toy.root, "status")
    assert (verdict(status), status["outdated"]) == (("unknown", [], []), ["app"])


def test_a_link_that_fails_under_make(tmp_path, mlir, ask):
    toy = with_a_program(tmp_path, mlir, "Unix Makefiles")
    assert ask(toy.root, "status")["ending"] == "finished"
    toy.write("main.cpp", "int lost();\nint main() { return lost(); }\n")
    for compiled in (1, 0):
        fails(toy)
        status = ask(toy.root, "status")
        assert (verdict(status), status["objects"]["compiled"]) == (("failed", ["make"], []), compiled)


def test_two_steps_of_which_one_failed_and_a_build_that_is_stopped(tmp_path, mlir, ask):
    toy = Toy(tmp_path, mlir)
    toy.append(
        "build.ninja", "rule run\n  command = sh ../$out.sh && touch $out\nbuild a: run plain.o\nbuild b: run plain.o\n"
    )
    toy.write("a.sh", "exit 1")
    toy.write("b.sh", "exit 1")
    for options, expected in ((["-j1"], ("failed", [], ["a", "b"])), (["-k", "0"], ("failed", ["a", "b"], []))):
        toy.append("plain.cpp", "int more();\n")
        toy.ninja("-f", "../build.ninja", *options, "a", "b", status=1)
        assert verdict(ask(toy.root, "status")) == expected

    os.mkfifo(toy.root / "never.h")
    toy.write("sort.cpp", '#include "never.h"\n')
    command = ["ninja", "-f", "../build.ninja", "sort.o"]
    with subprocess.Popen(command, cwd=toy.tree, stdout=subprocess.DEVNULL) as ninja:
        try:
            wait_for(lambda: list(toy.tree.glob(".odsbuild/cxx/work/sort*")))
            assert ask(toy.root, "status")["ending"] == "running"
        finally:
            ninja.send_signal(signal.SIGINT)
    assert verdict(ask(toy.root, "status")) == ("interrupted", [], [])


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_mistyped_include(small, generator):
    small.declare().configure(generator=generator)
    for word in ("the first build", "a later one"):
        small.write("lib/parts/Word.td", 'include "Nowhere.td"\n')
        small.build(fails=True)
        status = small.report("status")
        assert (verdict(status), status["never_built"]) == (("failed", ["Passes.md"], []), []), word
        assert "Nowhere.td" in status["failures"][0]["error"]
        assert "Nowhere.td" in small.odsbuild("explain", "Passes.md")
        small.say("one")
        small.build()
        assert small.report("status")["ending"] == "finished"


def test_failures_in_a_tree_from_a_project_file(empty_project, ask):
    project = empty_project.with_demo()
    project.edit("include/Ops.td", "Dialect.td", "Dialetc.td")
    project.build(status=1)
    assert sorted(ask(project.root, "status")["failed"]) == sorted(f"gen/{name}" for name in project.outputs)
    project.edit("include/Ops.td", "Dialetc.td", "Dialect.td")
    project.build()
    assert verdict(ask(project.root, "status")) == ("finished", [], [])
    project.append("odsbuild.toml", "oops\n")
    project.ninja(status=1)
    assert verdict(ask(project.root, "status")) == ("failed", ["configure"], [])


def test_only_outputs_that_a_default_target_needs_are_missed(small):
    other = "tablegen(MLIR {0}.md -gen-pass-doc)\nadd_custom_target({0} {1} DEPENDS ${{CMAKE_BINARY_DIR}}/{0}.md)\n"
    small.declare(DOC + ALL + other.format("wanted", "ALL") + other.format("manual", "")).configure(
        "-DODSBUILD_BATCH=OFF"
    )
    small.build("generated")
    status = small.report("status")
    assert (status["never_built"], status["outputs"]["unneeded"], status["outputs"]["total"]) == (["wanted.md"], 1, 3)
    assert "never built: wanted.md\n" in small.odsbuild("status")
    small.build()
    assert "never built" not in small.odsbuild("status")


def test_an_output_whose_journal_is_lost_was_still_built(built, ask):
    shutil.rmtree(built.tree / ".odsbuild/journals")
    built.output("Types.h.inc").unlink()
    assert ask(built.root, "status")["never_built"] == ["gen/Types.h.inc"]
    assert "no record of its generator" in built.odsbuild("explain", "Ops.h.inc").text


def test_pdll_and_rules_with_a_second_command(small, require):
    tool = "COMMAND ${MLIR_TABLEGEN_EXE} -gen-pass-doc ${paths} ${input} -o"
    small.write("Drop.pdll", '#include "More.pdll"\n')
    small.write("lib/More.pdll", "Pattern Drop { erase op<toy.dead>; }\n")
    small.declare(
        f"add_custom_command(OUTPUT stamp {tool} Stamped.md COMMAND touch stamp BYPRODUCTS Stamped.md)\n"
        f"add_custom_command(OUTPUT Copied.md {tool} Copied.tmp COMMAND cp Copied.tmp Copied.md)\n"
        f"set(LLVM_ENABLE_WARNINGS ON)\nset(PDLL_TABLEGEN_EXE {require('mlir-pdll')})\n"
        "set(LLVM_TARGET_DEFINITIONS Drop.pdll)\ntablegen(PDLL Drop.h.inc -x=cpp)\n"
        "add_custom_target(generated ALL DEPENDS ${TABLEGEN_OUTPUT} stamp Copied.md)\n"
    ).configure()
    small.build()
    outputs = small.report("status")["outputs"]
    assert (outputs["ran"] + outputs["restored"], outputs["never_built"], outputs["total"]) == (3, 0, 3)
    for subject, reached in (("P", ["Stamped.md", "Copied.tmp"]), ("More.pdll", ["Drop.h.inc"])):
        found = small.report("affected", subject)
        assert ([each["output"] for each in found["outputs"]], found["unknown_outputs"]) == (reached, [])

    small.say("two")
    small.write("lib/More.pdll", "Pattern Drop { erase op<toy.gone>; }\n")
    assert "edited since, and not built yet: lib/More.pdll" in small.odsbuild("explain", "Drop.h.inc")
    small.build()
    causes = {group["causes"][0]["name"]: sorted(group["outputs"]) for group in small.report("status")["groups"]}
    assert causes == {"More.pdll": ["Drop.h.inc"], "word": ["Copied.tmp", "Stamped.md"]}
    stories = small.report("explain", "Stamped.md", "Copied.md")["outputs"]
    assert [[record["name"] for record in story["records"]] for story in stories] == [["word"], ["word"]]
    assert len(small.report("report")["steps"]) == 3
    small.write("lib/More.pdll", "oops\n")
    small.build(fails=True)
    status = small.report("status")
    assert (status["failed"], status["outputs"]["failed"]) == (["Drop.h.inc"], 1)


def test_explain_after_a_failed_compile(tmp_path, mlir, ask, read):
    toy = Toy(tmp_path, mlir)
    toy.write("plain.cpp", '#include "later.h"\n')
    toy.ninja("-f", "../build.ninja", "plain.o", status=1)
    assert "plain.cpp:1: later.h: No such file" in read(toy.root, "explain", "plain.o")
    assert "plain.cpp:1: later.h: No such file" in read(toy.root, "status")
    toy.write("later.h", "int later;\n")
    toy.ninja("-f", "../build.ninja", "plain.o")
    assert [reason["kind"] for reason in ask(toy.root, "explain", "plain.o")["objects"][0]["reasons"]] == [
        "last_failed"
    ]
    for text, status in (("oops\n", 1), ("int later;\n", 0)):
        toy.write("later.h", text)
        toy.ninja("-f", "../build.ninja", "plain.o", status=status)
    assert "\n  all that it reads is as it was for an earlier compile\n" in read(toy.root, "explain", "plain.o")
    assert ask(toy.root, "status")["saved_cpu_seconds"] > 0

    # The plain build has no option to change, and would have done nothing.
    toy.edit("build.ninja", "--odsbuild-restat", "--odsbuild-restat --odsbuild-restat")
    saved = ask(toy.root, "cache", "stats")["cxx"]["seconds_saved"]
    toy.ninja("-f", "../build.ninja", "plain.o")
    status = ask(toy.root, "status")
    assert (status["skips"], status["saved_cpu_seconds"]) == (1, 0)
    assert ask(toy.root, "cache", "stats")["cxx"]["seconds_saved"] == saved
