"""Ninja runs the pieces as steps of their own, from a hand-written file and from CMake."""

import shlex
import subprocess

import pytest

from odsbuild.reports.model.compiles import compile_coverage
from odsbuild.support.resources import rules_path
from tests.cxx.bench import counters
from tests.cxx.split.dialect import DEFINITIONS, INCLUDE, PIECES, REGISTRATION, A, C
from tests.helpers.projects import run


def step(dialect, number):
    command = dialect.command()
    command[len(dialect.launcher) : len(dialect.launcher)] = [f"--split-step={number}"]
    return dialect.launch(command=[*command[:-4], "-MF", f"{number}.d", "-o", f"{number}.step"])


def test_each_step_compiles_its_piece_and_the_join_what_is_left(gcc_dialect):
    for number, pieces in ((2, {"shard2"}), (0, {"rest"}), (7, set())):
        assert (step(gcc_dialect, number).returncode, gcc_dialect.compiled()) == (0, pieces)
    assert (gcc_dialect.like_plain(), gcc_dialect.compiled()) == ([1, 2, 3, 4], {"shard1"})


def test_the_join_takes_nothing_stale_from_a_step_and_reports_its_errors(gcc_dialect):
    step(gcc_dialect, 1)
    gcc_dialect.define(a="7")
    assert gcc_dialect.like_plain() == [7, 2, 3, 4]
    gcc_dialect.define(a="slip")
    done = step(gcc_dialect, 1)
    assert (done.returncode, done.stderr) == (0, "")
    gcc_dialect.fails_like_plain()


@pytest.mark.parametrize("option", ["--split=0", "--split=", "--split=many", "--split-step", "--split-step=-1"])
def test_a_bad_number_is_refused(gcc_dialect, option):
    gcc_dialect.launcher.append(option)
    done = gcc_dialect.launch()
    assert done.returncode == 2
    assert "needs a number" in done.stderr


def test_a_hand_written_ninja_file(gcc_dialect, require):
    words = shlex.join([*gcc_dialect.launcher, "--odsbuild-restat"])
    flags = shlex.join([str(gcc_dialect.wrapper), *gcc_dialect.include_flags])
    text = f"rule cxx\n  command = {words} $step {flags} -MD -MF $out.d -c $in -o $out\n"
    text += "  depfile = $out.d\n  deps = gcc\n  restat = 1\n"
    text += "".join(f"build main.{n}: cxx ../src/main.cpp\n  step = --split-step={n}\n" for n in range(3))
    gcc_dialect.write("build/build.ninja", text + "build main.o: cxx ../src/main.cpp | main.0 main.1 main.2\n")
    for expression, pieces in (("3", PIECES), ("8", {"shard2"})):
        gcc_dialect.ops[C] = expression
        gcc_dialect.generate()
        gcc_dialect.log.unlink(missing_ok=True)
        run([require("ninja"), "-j3"], gcc_dialect.build)
        assert gcc_dialect.compiled() == pieces
        assert f"{C}={expression}" in gcc_dialect.output_of("main.o")
        assert "no work to do" in run(["ninja"], gcc_dialect.build).text


LISTS = """\
cmake_minimum_required(VERSION 3.20)
project(toy CXX)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
include_directories(include build/gen)
add_library(ops OBJECT src/main.cpp)
set_property(SOURCE src/main.cpp PROPERTY COMPILE_DEFINITIONS LEVEL=5)
add_library(archive STATIC $<TARGET_OBJECTS:ops>)
add_library(shared SHARED $<TARGET_OBJECTS:ops>)
add_library(registration STATIC src/register.cpp)
foreach(library IN ITEMS ops archive shared)
  add_executable(with_${library} src/tool.cpp)
  target_link_libraries(with_${library} registration ${library})
endforeach()
"""


def configure(dialect, *settings, module="odsbuild-fast.cmake"):
    settings = [*settings, f"-DCMAKE_PROJECT_INCLUDE={rules_path(module)}", "-DODSBUILD_OPS_PER_SHARD=2"]
    compiler = [f"-DCMAKE_CXX_COMPILER={dialect.compiler}", "-DCMAKE_CXX_COMPILER_WORKS=1"]
    return " ".join(run(["cmake", "-GNinja", "-Btree", *compiler, *settings], dialect.root).text.split())


def test_cmake_with_object_static_and_shared_libraries(gcc_dialect, require, read):
    require("cmake")
    assert read(gcc_dialect.root, "cmake-file", "--fast").strip() == str(rules_path("odsbuild-fast.cmake"))
    initialize, main = REGISTRATION.split("int main")
    gcc_dialect.write("CMakeLists.txt", LISTS)
    gcc_dialect.write("src/main.cpp", INCLUDE + DEFINITIONS)
    gcc_dialect.write("src/register.cpp", INCLUDE + initialize)
    gcc_dialect.write("src/tool.cpp", f"{INCLUDE}int main{main}")
    tree = gcc_dialect.root / "tree"
    assert "with a precompiled base, and definitions files are split" in configure(gcc_dialect)
    for expression, value in (("LEVEL", 5), ("LEVEL + 1", 6)):
        gcc_dialect.ops[A] = expression
        gcc_dialect.generate()
        before = sum(count for name, count in counters().items() if name.startswith("cxx.compiled."))
        # The steps alone do all the compiling, which leaves the join none.
        steps = [path.relative_to(tree).with_suffix(".done") for path in tree.glob("CMakeFiles/split/main*.cpp")]
        run(["ninja", *steps], tree)
        by_steps = sum(count for name, count in counters().items() if name.startswith("cxx.compiled.")) - before
        assert by_steps == (3 if value == 5 else 1)
        run(["ninja"], tree)
        for library in ("ops", "archive", "shared"):
            assert subprocess.check_output([tree / f"with_{library}"], text=True).startswith(f"{A}={value} ")
        assert "no work to do" in run(["ninja"], tree).text
    assert counters()["cxx.split"] == 4
    coverage = compile_coverage(str(tree))
    assert (len(coverage["sliced"]), coverage["whole"], coverage["passed_through"]) == (5, [], [])
    (gcc_dialect.root / "include/Ops.h").touch()
    assert "Linking" not in run(["ninja"], tree).text
    assert "no work to do" in run(["ninja"], tree).text
    assert not any(name.startswith(("cxx.passed", "cxx.not_split")) for name in counters())


def test_the_fast_module_changes_the_defaults_and_keeps_a_choice(gcc_dialect, require):
    require("cmake")
    gcc_dialect.write("CMakeLists.txt", LISTS.partition("set_property")[0])
    assert "split" not in configure(gcc_dialect, module="odsbuild.cmake").partition("odsbuild:")[2].partition("--")[0]
    assert "with a precompiled base, and definitions files are split" in configure(gcc_dialect)
    assert "definitions files" not in configure(gcc_dialect, "-DODSBUILD_SPLIT=OFF")
    assert "definitions files" not in configure(gcc_dialect)
    assert "--split" not in (gcc_dialect.root / "tree/build.ninja").read_text()
