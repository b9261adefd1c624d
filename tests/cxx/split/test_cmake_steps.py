"""The steps that the CMake module gives a definitions file, and that nothing else in the project sees."""

import json
import re
import subprocess

import pytest

from odsbuild.reports.model.compiles import compile_coverage
from odsbuild.support.resources import rules_path
from tests.cxx.bench import counters
from tests.cxx.split.dialect import DEFINITIONS, INCLUDE, REGISTRATION, A, SmallDialect
from tests.helpers.projects import run

FAST = f"-DCMAKE_PROJECT_INCLUDE={rules_path('odsbuild-fast.cmake')}"
# The headers come from a rule, which the steps must wait for.
START = """\
cmake_minimum_required(VERSION 3.20...3.28)
project(toy C CXX)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
include_directories(include ${CMAKE_BINARY_DIR})
foreach(name IN ITEMS Ops.h.inc Ops.cpp.inc)
  set(from ${CMAKE_SOURCE_DIR}/build/gen/Toy/${name})
  add_custom_command(OUTPUT Toy/${name} COMMAND cp ${from} Toy DEPENDS ${from} VERBATIM)
endforeach()
add_custom_target(generated DEPENDS Toy/Ops.h.inc Toy/Ops.cpp.inc)
add_library(ops OBJECT src/main.cpp src/register.cpp)
add_dependencies(ops generated)
set_property(SOURCE src/main.cpp PROPERTY COMPILE_DEFINITIONS LEVEL=5)
add_executable(tool src/tool.cpp)
target_link_libraries(tool ops)
"""
VARIANTS = {
    "cache": 'set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE "CCACHE_CPP2=yes ccache")',
    "logged": 'set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE "echo <OBJECT> >> log &&")',
    "linted": "set_property(TARGET ops PROPERTY CXX_CLANG_TIDY true)",
    "quoted": """target_compile_options(ops PRIVATE [[-DWORDS="a 'b' -o c"]])
                 string(APPEND CMAKE_CXX_FLAGS " `echo -DTICKS`")""",
    "precompiled": "target_precompile_headers(ops PRIVATE <initializer_list>)",
    "reused": """add_library(first STATIC src/empty.cpp)
                 target_precompile_headers(first PRIVATE <initializer_list>)
                 target_precompile_headers(ops REUSE_FROM first)""",
    "long": "set(CMAKE_NINJA_FORCE_RESPONSE_FILE ON)",
    "scanned": "target_compile_features(ops PUBLIC cxx_std_20)",
}


@pytest.fixture
def toy(compilers, tmp_path, require, monkeypatch):
    for program in ("cmake", "ninja", "ccache"):
        require(program)
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "ccache"))
    toy = SmallDialect(tmp_path, compilers["clang"]())
    initialize, main = REGISTRATION.split("int main")
    toy.write("src/main.cpp", INCLUDE + DEFINITIONS)
    toy.write("src/register.cpp", INCLUDE + initialize)
    toy.write("src/tool.cpp", f"{INCLUDE}int main{main}")
    toy.write("src/empty.cpp", "")
    return toy


def configure(toy, name, more, *words):
    toy.write("CMakeLists.txt", f"{START}{more}\n")
    settings = [f"-DCMAKE_CXX_COMPILER={toy.compiler}", "-DCMAKE_CXX_COMPILER_WORKS=1", "-DCMAKE_C_COMPILER_WORKS=1"]
    run(["cmake", "-GNinja", "-B", name, "-DODSBUILD_OPS_PER_SHARD=2", *settings, *words], toy.root)
    return toy.root / name


def step_targets(tree):
    return re.findall(r"(?m)^(odsbuild-steps-\w+):", run(["ninja", "-t", "targets", "all"], tree).text)


def steps(tree):
    """How many steps each file has."""
    names = re.findall(r"Compiling pieces of (\S+)", (tree / "build.ninja").read_text())
    return {name: names.count(name) for name in names}


def compiles():
    return sum(count for name, count in counters().items() if name.startswith("cxx.compiled."))


def assert_built_by_steps(tree, pieces, value):
    before = compiles()
    run(["ninja", *step_targets(tree)], tree)
    assert compiles() - before == pieces
    run(["ninja", "ops"], tree)
    assert compiles() - before == pieces
    run(["ninja"], tree)
    assert subprocess.check_output([tree / "tool"], text=True).startswith(f"{A}={value} ")
    assert "no work to do" in run(["ninja"], tree).text
    assert not any(name.startswith("cxx.not_split") for name in counters())


@pytest.mark.portable
def test_the_steps_compile_every_piece_and_leave_the_join_none(toy):
    tree = configure(toy, "the tree", "", FAST)
    for expression, value, pieces in (("LEVEL", 5, 6), ("LEVEL + 1", 6, 1)):
        toy.ops[A] = expression
        toy.generate()
        assert_built_by_steps(tree, pieces, value)
    coverage = compile_coverage(str(tree))
    assert (len(coverage["sliced"]), coverage["whole"], coverage["passed_through"]) == (3, [], [])
    (toy.root / "include/Ops.h").touch()
    assert "Linking" not in run(["ninja"], tree).text
    assert "no work to do" in run(["ninja"], tree).text


@pytest.mark.parametrize(
    "variant", [pytest.param(name, marks=[pytest.mark.portable] * (name in ("reused", "scanned"))) for name in VARIANTS]
)
def test_the_steps_have_the_command_of_their_object(toy, variant):
    assert_built_by_steps(tree := configure(toy, "the tree", VARIANTS[variant], FAST), 6, 1)
    if variant == "logged":
        assert (tree / "log").read_text().count("main.cpp.o") == 1


def test_the_steps_follow_a_change_of_flags_and_no_other_run_of_cmake(toy):
    run(["ninja", "generated"], tree := configure(toy, "tree", "", FAST))
    run(["ninja", "ops"], configure(toy, "tree", "", FAST))
    assert "ompiling" not in run(["ninja", "ops"], configure(toy, "tree", "", FAST)).text
    before = compiles()
    run(["ninja", *step_targets(tree)], configure(toy, "tree", "target_compile_options(ops PRIVATE -fwrapv)", FAST))
    assert compiles() - before == 6
    assert "no work to do" not in run(["ninja", "ops"], tree).text
    assert compiles() - before == 6


def test_the_steps_run_again_once_a_missing_include_is_mended(toy):
    header = (toy.root / "include/Ops.h").read_text()
    toy.write("include/Ops.h", f'#include "Slip.h"\n{header}')
    tree = configure(toy, "tree", "", FAST)
    assert "Slip.h" in run(["ninja", "-k0", "ops"], tree, status=1).text
    toy.write("include/Ops.h", header)
    assert_built_by_steps(tree, 6, 1)


def test_a_command_that_is_passed_through_leaves_the_steps_idle(toy):
    run(["ninja", "ops"], tree := configure(toy, "tree", "target_compile_options(ops PRIVATE -fstack-usage)", FAST))
    assert "no work to do" in run(["ninja", "ops"], tree).text
    assert [len(each["objects"]) for each in compile_coverage(str(tree))["passed_through"]] == [2]


SEEN = """\
add_library(archive STATIC $<TARGET_OBJECTS:ops>)
install(TARGETS ops archive EXPORT toy OBJECTS DESTINATION objects)
install(EXPORT toy DESTINATION cmake)
install(DIRECTORY ${CMAKE_BINARY_DIR}/ DESTINATION . FILES_MATCHING REGEX "[.](h|inc)$" PATTERN CMakeFiles EXCLUDE)
foreach(name IN ITEMS SOURCES INCLUDE_DIRECTORIES COMPILE_OPTIONS COMPILE_FLAGS COMPILE_DEFINITIONS LINK_LIBRARIES)
  string(APPEND seen "$<TARGET_PROPERTY:ops,${name}>\\n")
endforeach()
file(GENERATE OUTPUT seen CONTENT "${seen}$<TARGET_OBJECTS:ops>\\n")
add_custom_target(told ALL COMMAND echo "$<TARGET_PROPERTY:ops,INCLUDE_DIRECTORIES>" > told.txt VERBATIM)
"""


@pytest.mark.portable
def test_the_project_sees_what_it_sees_plainly(toy):
    def seen(name, *words):
        tree = configure(toy, name, SEEN, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-DCMAKE_INSTALL_PREFIX=out", *words)
        run(["ninja", "install"], tree)
        entries = json.loads((tree / "compile_commands.json").read_text())
        texts = [(tree / file).read_text() for file in ("seen", "told.txt", "install_manifest.txt")]
        # CMake 3.20 lists the targets in an order that any other target's name can change.
        texts += [*sorted(entry["file"] for entry in entries), run(["ar", "t", "libarchive.a"], tree).text]
        return [text.replace(str(tree), "") for text in texts]

    assert seen("fast", FAST) == seen("plain")
    assert steps(toy.root / "fast").keys() == {"main.cpp", "register.cpp"}


@pytest.mark.parametrize(
    "sharing",
    [
        "add_library(twin OBJECT src/main.cpp src/register.cpp)",
        "add_library(twin OBJECT $<TARGET_PROPERTY:ops,SOURCES>)",
        "add_library(twin OBJECT $<1:src/main.cpp> $<$<BOOL:1>:${CMAKE_SOURCE_DIR}/src/register.cpp>)",
        """add_library(both INTERFACE)
           target_sources(both INTERFACE src/main.cpp src/register.cpp)
           add_library(twin OBJECT src/empty.cpp)
           target_link_libraries(twin both)""",
    ],
    ids=["named", "property", "expression", "interface"],
)
@pytest.mark.portable
def test_a_target_may_wait_for_another_that_has_its_sources(toy, sharing):
    waiting = "add_custom_target(between DEPENDS $<TARGET_OBJECTS:twin>)\nadd_dependencies(ops between)"
    tree = configure(toy, "tree", f"{sharing}\nadd_dependencies(twin generated)\n{waiting}", FAST)
    run(["ninja", "-n"], tree)


def test_the_steps_are_in_the_pool_of_their_object(toy):
    pool = "set_property(GLOBAL PROPERTY JOB_POOLS few=1)\nset_property(TARGET ops PROPERTY JOB_POOL_COMPILE few)"
    statements = (configure(toy, "tree", pool, FAST) / "build.ninja").read_text().split("\nbuild ")
    assert {"\n  pool = few\n" in each for each in statements if "Compiling pieces" in each} == {True}


DIALECT = """\
include "mlir/IR/OpBase.td"
def D : Dialect { let name = "d"; }
class Unary<string name> : Op<D, name>;
"""
# By the name of the file: its ops, and its steps.
SIZES = {
    "Small": ("".join(f'def A{n} : Unary<"a{n}">;\ndef C{n} : Constraint<CPred<"1">>;\n' for n in range(23)), 0),
    "Least": ("".join(f'def A{n} : Unary<"a{n}">;\n' for n in range(24)), 3),
    "Large": ("".join(f'def A{n} : Unary<"a{n}">;\n' for n in range(200)), 9),
    "Loop": ('foreach n = 0...2 in def A#n : Unary<"a" # n>;\n', 9),
}


@pytest.mark.portable
def test_a_file_gets_the_steps_that_its_ops_need_before_any_is_generated(small):
    rules = ""
    for name, (ops, _) in SIZES.items():
        small.write(f"lib/{name}Ops.td", DIALECT + ops)
        small.write(f"{name}/Ops.td", f'include "{name}Ops.td"\n')
        small.write(f"{name}/{name}.cpp", '#define GET_OP_CLASSES\n#include "Ops.cpp.inc"\n')
        small.write(
            f"{name}/CMakeLists.txt",
            "set(LLVM_TARGET_DEFINITIONS Ops.td)\ntablegen(MLIR Ops.cpp.inc -gen-op-defs)\n"
            f"add_library({name} {name}.cpp Ops.cpp.inc)\n"
            f"target_include_directories({name} PRIVATE ${{CMAKE_CURRENT_BINARY_DIR}})\n",
        )
        rules += f"add_subdirectory({name})\n"
    small.declare(rules, languages="CXX").configure(FAST)
    expected = {f"{name}.cpp": count for name, (_, count) in SIZES.items() if count}
    assert steps(small.tree) == expected
    # What only the tool can count is known once it has run.
    small.odsbuild("build")
    small.configure(FAST)
    del expected["Loop.cpp"]
    assert steps(small.tree) == expected
