"""The steps that make a CMake tree's outputs ahead of their own rules."""

import os
import shutil
import time

import pytest

from tests.helpers.cmake import ALL, DOC, OLD, PASSES, counted, tool_runs
from tests.helpers.projects import run, wait_for
from tests.helpers.watching import Watch

DECLS = "tablegen(MLIR Passes.h.inc -gen-pass-decls)\n"
OTHER = "set(LLVM_TARGET_DEFINITIONS Other.td)\ntablegen(MLIR Other.md -gen-pass-doc)\n"


@pytest.fixture
def batched(small):
    small.declare(DOC + DECLS + ALL).configure()
    small.build()
    return small


def test_no_rule_starts_python_and_a_comment_starts_no_rule(small):
    small.declare(DOC + DECLS + ALL).configure()
    launcher = small.tree / ".odsbuild/bin/odsbuild-tblgen"
    times = launcher.stat()
    launcher.write_text("#!/bin/sh\nexit 1\n")
    os.utime(launcher, ns=(times.st_atime_ns, times.st_mtime_ns))
    small.assert_follows_an_include("Passes.md", "Passes.h.inc")
    small.write("lib/parts/Word.td", '// a remark\ndefvar word = "two";\n')
    assert "Building" not in small.build()
    small.assert_idle()


@pytest.mark.portable
def test_what_a_batch_changes_reaches_later_rules_at_once(small):
    copy = "add_custom_command(OUTPUT Copy.md COMMAND cp Passes.md Copy.md DEPENDS Passes.md)\n"
    small.declare(f"{DOC}{copy}add_custom_target(copy ALL DEPENDS Copy.md)\n").configure()
    small.assert_follows_an_include("Copy.md")


def test_an_error_stops_only_what_needs_that_output(small):
    small.write("Other.td", PASSES)
    small.declare(DOC + OTHER + ALL).configure()
    small.build()
    small.write("Other.td", f"{PASSES}def Broken : Nothing;\n")
    small.say("two")
    small.build("Passes.md")
    assert "two" in small.text()
    for _ in range(2):
        assert small.build(fails=True).count("error: Couldn't find class 'Nothing'") == 1
    small.write("Other.td", PASSES)
    small.assert_like_plain("Passes.md", "Other.md")


@pytest.mark.portable
@pytest.mark.parametrize("aside", ["-UCMAKE_PROJECT_INCLUDE", "-DODSBUILD_BATCH=OFF"])
def test_an_earlier_command_does_not_take_over_what_a_batch_made_unasked(small, aside):
    small.declare(DOC.replace(".md", ".txt") + DECLS.replace(")", " -name=${GROUP})") + ALL)
    for words, targets in (
        (["-DGROUP=Old", aside], []),
        (["-DGROUP=New", "-DODSBUILD_BATCH=ON"], ["Passes.txt"]),
        (["-DGROUP=Old", aside], []),
    ):
        small.configure(*words)
        small.build(*targets)
    small.assert_like_plain("Passes.h.inc")


def test_running_cmake_again_starts_no_rule(batched):
    batched.configure()
    assert "Building" not in batched.build()


@pytest.mark.parametrize("name", ["Passes.md", "generated"])
def test_a_named_output_in_no_batch_is_held_against_its_sources(small, name):
    small.write("sub/CMakeLists.txt", DOC.replace("Passes.td", "../Passes.td") + ALL)
    other = "set(LLVM_TARGET_DEFINITIONS Passes.td)\n" + DECLS + ALL.replace("generated", "other")
    small.declare(f"add_subdirectory(sub)\n{other}").configure("-DODSBUILD_BATCH=OFF")
    small.build()
    small.say("two")
    os.utime(small.root / "lib/parts/Word.td", (1, 1))
    small.odsbuild("build", name)
    assert "two" in small.text("sub/Passes.md")
    assert '"two"' not in small.text("Passes.h.inc")
    assert "did you mean 'Passes.md'" in small.odsbuild("build", "Pases.md", status=2)


def test_an_error_in_an_include_is_not_hidden_by_an_earlier_ticket(batched):
    batched.write("lib/parts/Word.td", 'defvar word = "one";\ndef Broken : Nothing;\n')
    batched.build(fails=True)
    batched.say("three")
    batched.assert_like_plain("Passes.md", "Passes.h.inc")


def test_an_error_in_an_include_is_not_hidden_by_a_lost_ticket(batched):
    shutil.rmtree(batched.tree / ".odsbuild/tickets")
    batched.write("lib/parts/Word.td", 'defvar word = "one";\ndef Broken : Nothing;\n')
    batched.build(fails=True)


def test_warnings_are_printed_by_the_rules_step(batched):
    batched.write("lib/parts/Word.td", 'defvar word = "one";\ndump "it\'s $HOME %s";\n')
    assert batched.build().count("note: it's $HOME %s") == 2
    batched.assert_idle()


def test_lost_and_edited_outputs_return(batched):
    (batched.tree / "Passes.md").unlink()
    batched.assert_like_plain()
    (batched.tree / "Passes.md").write_text("edited")
    batched.write("Passes.td", f"{PASSES}\n")
    batched.assert_like_plain()
    batched.build("clean")
    batched.assert_like_plain()


@pytest.mark.parametrize("batch", ["ON", "OFF"])
def test_an_output_is_compared_though_its_journal_is_lost(small, batch):
    small.declare().configure(f"-DODSBUILD_BATCH={batch}")
    small.build()
    (small.tree / "Passes.md").write_text("edited")
    shutil.rmtree(small.tree / ".odsbuild/journals")
    assert [each["status"] for each in small.report("verify", status=1)["outputs"]] == ["outdated"]
    small.odsbuild("build")
    assert "one" in small.text()
    small.assert_follows_an_include()


def test_a_rule_that_does_not_tell_its_job_runs_again_if_its_journal_is_lost(small):
    small.declare().configure(generator="Ninja Multi-Config")
    small.build()
    (small.tree / "Passes.md").write_text("edited")
    shutil.rmtree(small.tree / ".odsbuild/journals")
    small.odsbuild("build")
    assert "one" in small.text()
    assert "no work to do" in small.odsbuild("build")


def test_a_link_that_is_renewed_among_the_sources_starts_no_rule(small):
    link = "add_custom_target(link ALL ${CMAKE_COMMAND} -E create_symlink anywhere ${CMAKE_SOURCE_DIR}/link)\n"
    small.declare(DOC + ALL + link).configure()
    small.build()
    assert "Building" not in small.build() + small.build()


@pytest.mark.parametrize("batch", ["ON", "OFF"])
def test_shadowing_files_and_links_are_followed(small, batch):
    small.declare().configure(f"-DODSBUILD_BATCH={batch}")
    (small.root / "first/parts").mkdir(parents=True)
    for version in ("v1", "v2"):
        small.say(version, f"store/{version}/Word.td")
        os.utime(small.root / f"store/{version}/Word.td", (1, 1))
    (small.root / "first/parts/Word.td").symlink_to("../../store/current/Word.td")
    small.assert_like_plain()
    for version in ("v1", "v2"):
        time.sleep(0.02)
        run(["ln", "-sfn", version, small.root / "store/current"])
        small.assert_like_plain()
        assert version in small.text()


def test_a_link_to_the_tool_is_retargeted(small):
    for version in ("v1", "v2"):
        append = f'last=; for word; do [ "$last" != -o ] || echo {version} >> "$word"; last=$word; done'
        script = f'# odsbuild-reads: {small.mlir.tblgen}\n{small.mlir.tblgen} "$@" || exit\n{append}'
        os.utime(small.script(f"{version}/own-tblgen", script), (1, 1))
    (small.root / "pin").mkdir()
    (small.root / "pin/current").symlink_to("../v1")
    small.declare("set(MLIR_TABLEGEN_EXE ${CMAKE_SOURCE_DIR}/pin/current/own-tblgen)\n" + DOC + ALL).configure()
    small.assert_like_plain()
    run(["ln", "-sfn", "../v2", small.root / "pin/current"])
    small.assert_like_plain()
    assert small.text().endswith("v2\n")


@pytest.mark.portable
@pytest.mark.parametrize("folder", ["${CMAKE_BINARY_DIR}", "${CMAKE_SOURCE_DIR}/a b"], ids=["tree", "sources"])
@pytest.mark.parametrize(("is_declared", "maker"), [(True, "command"), (False, "command"), (False, "target")])
def test_an_include_that_is_generated_from_another_output(small, folder, is_declared, maker):
    """The generated file hides one that exists from the start, and comes from an output of the same tool."""
    small.write("Other.td", 'include "mlir/Pass/PassBase.td"\ndef O : Pass<"early">;\n')
    small.script("word.sh", 'echo "defvar word = \\"$(grep -o \'early[a-z]*\' Other.md)\\";" > "$1"')
    small.write("Passes.td", PASSES.replace("parts/Word.td", "Made.td"))
    small.say("hidden", "last/Made.td")
    (small.root / "a b").mkdir()
    small.write("sub/CMakeLists.txt", (
        f"set(LLVM_TARGET_DEFINITIONS ../Passes.td)\n{'set(LLVM_TARGET_DEPENDS ${made})' if is_declared else ''}\n"
        f"tablegen(MLIR Passes.md -gen-pass-doc)\n{ALL}add_dependencies(generated word)\n"
    ))  # fmt: skip
    making = "COMMAND ${CMAKE_SOURCE_DIR}/word.sh ${made} DEPENDS Other.md"
    rules = {
        "command": f"add_custom_command(OUTPUT ${{made}} {making})\nadd_custom_target(word DEPENDS ${{made}})",
        "target": f"add_custom_target(word {making} BYPRODUCTS ${{made}})",
    }[maker]
    small.declare(
        f'set(made "{folder}/Made.td")\ninclude_directories("a b" last)\n'
        f"{OTHER}set(TABLEGEN_OUTPUT)\n"
        f"{rules}\nadd_subdirectory(sub)\n"
    ).configure()
    for word in ("early", "earlyish", "earlybird"):
        small.write("Other.td", f'include "mlir/Pass/PassBase.td"\ndef O : Pass<"{word}">;\n')
        small.build()
        assert f"`-{word}`" in small.text("sub/Passes.md")
    # Ninja would find a cycle if the two inputs were in one batch, as they may be in a larger project.
    stamps = [path.relative_to(small.tree) for path in small.tree.glob(".odsbuild/batches/*.stamp")]
    watched = "".join(path.read_text() for path in small.tree.glob(".odsbuild/batches/*.d"))
    watched += run(["ninja", "-t", "deps", *stamps], small.tree).text  # A newer CMake has Ninja take the depfiles in.
    assert "Other.td" in watched
    assert "Made.td" not in watched.replace("last/Made.td", "")
    if maker == "command":  # A target's own command runs in every build.
        small.assert_idle()


@pytest.mark.parametrize("command", ["cp -p", "ln -sf"])
def test_an_include_that_a_target_replaces_with_an_older_file(small, command):
    small.say("brought", "store/Word.td")
    small.write("Other.td", PASSES)
    bring = f"add_custom_target(bring {command} {small.root}/store/Word.td {small.root}/lib/parts DEPENDS Other.md)"
    small.declare(f"{OTHER}{bring}\nset(TABLEGEN_OUTPUT)\n{DOC}{ALL}add_dependencies(generated bring)\n").configure()
    small.build()
    assert "brought" in small.text()


def test_a_command_that_the_shell_changes_is_not_made_ahead(small, monkeypatch):
    monkeypatch.setenv("GROUP", "Real")
    small.declare(DOC + DECLS.replace(")", " -name=$$GROUP)") + ALL).configure()
    small.assert_follows_an_include("Passes.h.inc")
    assert "registerRealPasses" in small.text("Passes.h.inc")
    assert counted("generate.ran.") == 4


def test_an_edit_while_a_batch_runs(small, spy):
    small.declare(f"set(MLIR_TABLEGEN_EXE {spy.path})\n{DOC}{ALL}").configure()
    small.build()
    word = small.root / "lib/parts/Word.td"
    small.say("two")
    spy.hook(f"if grep -q two {word}; then sed -i s/two/three/ {word}; fi")
    small.build()
    spy.hook("")
    small.assert_like_plain()
    assert "three" in small.text()


def test_a_second_tree_runs_no_generator(batched, tmp_path):
    before = tool_runs()
    batched.tree = tmp_path / "second tree"
    batched.configure()
    batched.assert_like_plain("Passes.md", "Passes.h.inc")
    assert tool_runs() == before


@pytest.mark.parametrize("lost", [".odsbuild", ".odsbuild/triggers"])
def test_the_tree_recovers_from_losing_our_files(batched, lost):
    shutil.rmtree(batched.tree / lost)
    batched.build()
    batched.assert_idle()
    shutil.rmtree(batched.tree / lost)
    batched.say("two")
    batched.assert_like_plain("Passes.md", "Passes.h.inc")


AMONG_SOURCES = """\
set(kept ${{CMAKE_SOURCE_DIR}}/{0}.md)
add_custom_target(update{0} {1} DEPENDS ${{kept}})
add_custom_command(OUTPUT ${{kept}} COMMAND ${{MLIR_TABLEGEN_EXE}} -gen-pass-doc ${{paths}} ${{input}} -o ${{kept}}
  DEPENDS ${{input}} ${{MLIR_TABLEGEN_EXE}})
"""


@pytest.mark.portable
def test_an_output_among_the_sources_waits_for_its_own_target(small):
    kept, followed, word = small.root / "Kept.md", small.root / "Followed.md", small.root / "lib/parts/Word.td"
    small.write("Kept.md", "by hand")
    small.declare(DOC + ALL + AMONG_SOURCES.format("Kept", "") + AMONG_SOURCES.format("Followed", "ALL")).configure()
    assert "Kept.md: note: not built, as it is outside" in small.odsbuild("build")
    assert followed.read_text() == small.text()
    small.build()
    assert kept.read_text() == "by hand"
    small.build("updateKept")
    assert kept.read_text() == small.text()

    kept.write_text("by hand")
    watch = Watch(small.root, "-B", small.tree)
    try:
        assert watch.ready().first["succeeded"]
        # Ninja overlooks an older file, which leaves the work to the watcher's own process.
        with word.open("w") as file:
            print('defvar word = "two";', file=file, flush=True)
            os.utime(word, (1, 1))
        watch.build()
    finally:
        watch.stop()
    assert "two" in followed.read_text()
    assert kept.read_text() == "by hand"


def test_a_list_of_includes_is_written_for_whoever_reads_it(small):
    small.declare(DOC.replace("-doc)", "-doc -d Includes.txt)") + ALL, early=OLD).configure()
    small.build()
    assert "Word.td" in small.text("Includes.txt")


@pytest.mark.portable
@pytest.mark.parametrize("command", ["build", "watch"])
def test_ninja_follows_an_include_that_only_we_noticed(small, command):
    small.tree = small.root
    (small.root / "first/parts").mkdir(parents=True)
    small.declare().configure()
    small.build()
    if command == "build":
        small.say("hiding", "first/parts/Word.td")
        small.odsbuild("build")
    else:
        watch = Watch(small.root, "-B", small.tree)
        try:
            watch.ready()
            small.say("hiding", "first/parts/Word.td")
            wait_for(lambda: "hiding" in small.text())
            watch.build()
        finally:
            watch.stop()
    assert "hiding" in small.text()
    small.say("edited", "first/parts/Word.td")
    small.build()
    assert "edited" in small.text()
    small.assert_idle()
