"""`build` and `watch` run the commands that a tree has now, never those that a journal remembers."""

import contextlib
import os
import queue
import shutil

import pytest

from tests.helpers.cmake import ALL, DOC, PASSES
from tests.helpers.projects import run, wait_for, write
from tests.helpers.watching import Watch, names, save

SWITCHED = '#ifdef WIDE\ndefvar word = "wide{0}";\n#else\ndefvar word = "narrow{0}";\n#endif\n'
WIDE = DOC.replace("-gen-pass-doc", "-gen-pass-doc -DWIDE") + ALL


@pytest.fixture
def word(small):
    write(path := small.root / "lib/parts/Word.td", SWITCHED.format(""))
    return path


@pytest.mark.parametrize("how", ["module off", "tool excluded", "passed through"])
def test_build_after_odsbuild_has_stopped_making_an_output(small, word, how):
    small.declare().configure()
    small.build()
    small.declare(WIDE.replace("-DWIDE", "-DWIDE -time-phases") if how == "passed through" else WIDE)
    settings = {"module off": ["-UCMAKE_PROJECT_INCLUDE"], "tool excluded": ["-DODSBUILD_EXCLUDE=MLIR"]}
    run(["cmake", *settings.get(how, []), small.tree])
    small.build()
    said = small.odsbuild("build", status=2 if how == "module off" else 0)
    assert ("does not use odsbuild" in said) == (how == "module off")
    assert "wide" in small.text()


def test_watch_in_a_make_tree_takes_the_new_flags(small, word, require):
    require("make")
    small.declare().configure(generator="Unix Makefiles")
    small.build()
    small.declare(WIDE).configure(generator="Unix Makefiles")
    watch = Watch(small.root, "-B", small.tree)
    try:
        watch.ready()
        save(word, SWITCHED.format("r"))
        watch.build()
        assert "wider" in small.text()
    finally:
        watch.stop()


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_watch_after_our_files_are_deleted(small, word, generator, require):
    require("make")
    small.declare().configure(generator=generator)
    small.build()
    watch = Watch(small.root, "-B", small.tree)
    try:
        watch.ready()
        shutil.rmtree(small.tree / ".odsbuild")
        save(word, SWITCHED.format("er"))
        if generator == "Ninja":
            watch.until(lambda: "narrower" in small.text())
        else:
            assert "are gone" in str(watch.build(succeeded=False))
    finally:
        watch.stop()


def test_watch_leaves_a_rule_with_more_commands_to_ninja(small, word):
    command = "${MLIR_TABLEGEN_EXE} -gen-pass-doc ${paths} ${input} -o Passes.md COMMAND echo end >> Passes.md"
    small.declare(
        f"add_custom_command(OUTPUT Passes.md COMMAND {command})\n{ALL.replace('${TABLEGEN_OUTPUT}', 'Passes.md')}"
    )
    small.configure()
    watch = Watch(small.root, "-B", small.tree)
    try:
        watch.ready()
        save(word, SWITCHED.format("er"))
        watch.until(lambda: "narrower" in small.text())
    finally:
        watch.stop()
    small.assert_like_plain()


def test_watch_takes_the_flags_from_any_file_of_cmakes(small, word):
    small.write("cmake/flags.cmake", "")
    small.declare(f"include(cmake/flags.cmake)\n{DOC}{ALL}").configure()
    watch = Watch(small.root, "-B", small.tree)
    try:
        watch.ready()
        small.write("cmake/flags.cmake", "set(LLVM_TABLEGEN_FLAGS -DWIDE)")
        save(word, SWITCHED.format("r"))
        watch.build()
        assert "wider" in small.text()
    finally:
        watch.stop()


def test_watch_has_ninja_make_a_generated_source(small):
    """Every run of Ninja writes it, which must not set the watcher off again."""
    made = "add_custom_target(made COMMAND cp ${CMAKE_SOURCE_DIR}/Made.in Made.td BYPRODUCTS Made.td)\n"
    small.write("lib/parts/Word.td", 'include "Made.td"\n')
    small.say("one", "Made.in")
    small.declare(f"{made}{DOC}{ALL}add_dependencies(generated made)").configure()
    watch = Watch(small.root, "-B", small.tree)
    try:
        watch.ready()
        small.say("two", "Made.in")
        for number in range(2):
            save(small.root / "lib/parts/Word.td", f'include "Made.td"\n// {number}\n')
            assert "Made.td" not in names(watch.build()["files"])
            assert "two" in small.text()
    finally:
        watch.stop()


def test_watch_comes_to_rest_though_its_command_runs_cmake(small, word):
    small.declare().configure()
    watch = Watch(small.root, "-B", small.tree, "--then", f"cmake {small.tree}")
    try:
        watch.build(), watch.event("then"), watch.event("watching")
        watch.build(), watch.event("then")
        with pytest.raises(queue.Empty):
            watch.line(seconds=1.5)
    finally:
        watch.stop()


def test_cmake_takes_over_a_tree_from_a_project_file(small):
    target = 'input = "Passes.td"\noutputs."Old.md" = "gen-pass-doc"'
    small.write("odsbuild.toml", f'include_dirs = ["lib"]\n[[target]]\n{target}\n')
    small.odsbuild("build")
    small.declare().configure()
    small.odsbuild("build")
    assert "one" in small.text()
    assert [each["output"] for each in small.report("verify")["outputs"]] == ["Passes.md"]
    assert "CMake" in small.odsbuild("configure", "--fragment", small.tree / "part.ninja", status=2)


def test_a_hand_written_ninja_file_that_drops_the_launcher(small, word):
    def declare(launcher, flags):
        includes = f"-I{small.root}/lib -I{small.mlir.include_dirs[0]}"
        command = f"{launcher} {small.mlir.tblgen} -gen-pass-doc {flags} {includes} $in -o $out -d $out.d"
        rule = f"rule td\n  command = {command}\n  depfile = $out.d\n"
        write(small.tree / "build.ninja", f"{rule}build Passes.md: td {small.root}/Passes.td\n")

    declare("odsbuild-tblgen --odsbuild-tree=.", "")
    run(["ninja"], small.tree)
    declare("odsbuild-tblgen --odsbuild-tree=.", "-DWIDE")
    word.write_text(SWITCHED.format("r"))
    os.utime(word, (1, 1))
    small.odsbuild("build")
    assert "wider" in small.text()
    declare("", "")
    assert "another command" in small.odsbuild("build", status=1)
    assert "narrowr" in small.text()


DEAD = """\
set(LLVM_TARGET_DEFINITIONS Gone.td)
tablegen(MLIR Gone.md -gen-pass-doc)
add_custom_target(docs {} DEPENDS Gone.md)
set(LLVM_TARGET_DEFINITIONS Passes.td)
tablegen(MLIR Unused.md -gen-pass-doc)
"""


@pytest.mark.portable
def test_rules_that_nobody_can_build_stop_nothing(small):
    small.declare(DOC + ALL + DEAD.format("")).configure()
    said = small.odsbuild("build")
    assert "Gone.md: note: not built, as it needs" in said
    assert "Unused.md: note: not built, as no target uses it" in said
    watch = Watch(small.root, "-B", small.tree)
    try:
        assert watch.ready().first["succeeded"]
        save(small.root / "lib/parts/Word.td", 'defvar word = "two";\n')
        watch.build()
        assert "two" in small.text()
    finally:
        watch.stop()


@pytest.mark.portable
def test_watch_follows_what_a_generated_include_is_made_from(small):
    small.say("two", "a word.in")
    source = '"${CMAKE_SOURCE_DIR}/a word.in"'
    copy = f"add_custom_command(OUTPUT Made.td COMMAND cp {source} Made.td DEPENDS {source} VERBATIM)\n"
    small.write("Passes.td", PASSES.replace("parts/Word", "Made"))
    small.declare(copy + "set(LLVM_TARGET_DEPENDS Made.td)\n" + DOC + ALL).configure()
    watch = Watch(small.root, "-B", small.tree)
    try:
        assert watch.ready().first["succeeded"]
        save(small.root / "a word.in", 'defvar word = "three";\n')
        watch.until(lambda: "three" in small.text())
    finally:
        watch.stop()


def test_watch_follows_the_source_of_a_tool_that_it_could_not_make(small):
    source = small.script("tool.in", "(")
    commands = f"COMMAND sh -n {source} COMMAND cp {source} own-tblgen"
    make = f"add_custom_command(OUTPUT own-tblgen {commands} DEPENDS {source})"
    small.declare(f"{make}\nset(MLIR_TABLEGEN_EXE {small.tree}/own-tblgen)\n{DOC}{ALL}").configure()
    watch = Watch(small.root, "-B", small.tree)
    try:
        assert not watch.ready().first["succeeded"]
        write(source, f'#!/bin/sh\ntrue\nexec {small.mlir.tblgen} "$@"\n')
        assert watch.build()["outcomes"]["ran"] == ["Passes.md"]
    finally:
        watch.stop()


def test_a_missing_file_that_the_default_build_needs_is_an_error(small):
    small.declare(DOC + ALL + DEAD.format("ALL")).configure()
    assert "Gone.td" in small.odsbuild("build", status=1)


def test_build_and_watch_say_which_rules_they_leave_alone(small):
    small.declare().configure("-DODSBUILD_EXCLUDE=MLIR")
    note = "note: not built, as ODSBUILD_EXCLUDE names the tool"
    assert note in small.odsbuild("build")
    assert note not in small.odsbuild("build", "Passes.md")
    watch = Watch(small.root, "-B", small.tree)
    try:
        assert note in watch.ready().first["printed"]
    finally:
        watch.stop()


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_watch_makes_a_deleted_output_and_says_what_only_make_can_follow(small, generator):
    small.write("Passes.td", PASSES.replace("parts/Word.td", "Made.td"))
    word = small.root / "lib/parts/Word.td"
    made = f"add_custom_command(OUTPUT Made.td COMMAND cp {word} Made.td DEPENDS {word})\n"
    small.declare(made + DOC.replace("-doc)", "-doc DEPENDS Made.td)") + ALL).configure(generator=generator)
    small.build()
    watch = Watch(small.root, "-B", small.tree)
    try:
        assert ("Made.td: note: " in watch.ready().first["printed"]) == (generator != "Ninja")
        (small.tree / "Passes.md").unlink()
        event = watch.build()
        assert (event["changed"], event["printed"]) == (["Passes.md"], "")
        small.say("two")
        if generator != "Ninja":
            small.build()
        wait_for(lambda: "two" in small.text())
    finally:
        watch.stop()


def test_a_ninja_file_that_an_earlier_generator_left_counts_for_nothing(small):
    small.declare().configure()
    small.build()
    run(["rm", "-r", "CMakeCache.txt", "CMakeFiles"], small.tree)
    small.configure(generator="Unix Makefiles")
    small.build()
    watch = Watch(small.root, "-B", small.tree)
    try:
        assert watch.ready().first["succeeded"]
        save(small.root / "lib/parts/Word.td", 'defvar word = "two";\n')
        watch.until(lambda: "two" in small.text())
    finally:
        watch.stop()
    run(["cmake", "-UCMAKE_PROJECT_INCLUDE", small.tree])
    assert "does not use odsbuild" in small.odsbuild("status", status=2)


def test_a_copy_of_a_tree_is_refused(small):
    small.declare().configure()
    small.build()
    run(["cp", "-a", small.tree, small.plain])
    small.tree = small.plain
    for command, status in (("build", 2), ("verify", 2), ("doctor", 1)):
        assert "was moved or copied" in small.odsbuild(command, status=status)


def test_a_tree_that_cmake_did_not_finish(small):
    small.declare(DOC + ALL + "message(SEND_ERROR mistake)").configure(status=1)
    assert "CMake has not finished" in small.odsbuild("build", status=2)


def test_a_tree_of_which_only_hidden_files_are_left(small):
    small.declare().configure()
    small.build()
    run(["sh", "-c", "rm -r -- *"], small.tree)
    assert "cannot read the project file" in small.odsbuild("build", status=2)
    small.write(
        "odsbuild.toml", 'include_dirs = ["lib"]\n[[target]]\ninput = "Passes.td"\noutputs.doc = "gen-pass-doc"'
    )
    small.odsbuild("build")
    assert "one" in small.text("gen/doc")
    assert not (small.tree / "Passes.md").exists()


def test_watch_takes_a_save_of_cmakes_file_that_ninja_would_overlook(small, word):
    """As one is that comes while CMake runs."""
    small.declare().configure()
    lists, watch = small.root / "CMakeLists.txt", Watch(small.root, "-B", small.tree)
    try:
        watch.ready()
        write(spare := lists.with_name("spare"), lists.read_text().replace(DOC + ALL, WIDE))
        os.utime(spare, (0, lists.stat().st_mtime))
        spare.replace(lists)
        watch.build()
        assert "wide" in small.text()
    finally:
        watch.stop()


def test_watch_outlives_a_working_directory_that_is_deleted_during_a_build(small, word):
    (home := small.root / "home").mkdir()
    small.declare().configure()
    watch = Watch(home, "-B", small.tree)
    try:
        watch.ready()
        lists = small.root / "CMakeLists.txt"
        save(lists, lists.read_text().replace(DOC + ALL, f"{WIDE}file(REMOVE_RECURSE {home})\n"))
        watch.build()
        save(word, SWITCHED.format("r"))
        watch.until(lambda: "wider" in small.text())
    finally:
        watch.stop()


def test_watch_goes_on_when_cmakes_file_comes_back(small, word):
    small.declare().configure()
    lists, watch = small.root / "CMakeLists.txt", Watch(small.root, "-B", small.tree)
    try:
        watch.ready()
        text = lists.read_text()
        lists.unlink()
        watch.build(succeeded=False)
        with contextlib.suppress(queue.Empty):  # What the failed run wrote may set off another.
            while watch.line(seconds=0.7):
                pass
        save(lists, text.replace(DOC + ALL, WIDE))
        watch.until(lambda: "wide" in small.text())
    finally:
        watch.stop()
