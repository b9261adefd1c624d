"""Which rules the CMake module routes, and that it leaves all others as they were."""

import os

import pytest

from tests.helpers.cmake import ALL, DOC, OLD, PASSES, tool_runs
from tests.helpers.projects import run

TOOL = "${MLIR_TABLEGEN_EXE}"
CALL = "-gen-pass-doc ${paths} ${input}"


def own(command, more=""):
    return (
        f"add_custom_command(OUTPUT Passes.md COMMAND {command} DEPENDS Passes.td {more})\n"
        "add_custom_target(own ALL DEPENDS Passes.md)\n"
    )


RULES = {
    "prefix": (f"set(OWN_TABLEGEN_EXE {TOOL})\n{DOC.replace('MLIR', 'OWN')}{ALL}", "records"),
    "own": (own(f"{TOOL} {CALL} -o Passes.md"), "records"),
    "own-depfile": (own(f"{TOOL} ARGS {CALL} -o Passes.md -d P.d", "DEPFILE P.d VERBATIM"), "records"),
    "twice": (
        own(f"{TOOL} {CALL} -o Passes.md").replace("add_custom_target", "#") + own(f"{TOOL} {CALL} -o Passes.md"),
        "records",
    ),
    "elsewhere": (
        own(
            f"{TOOL} -gen-pass-doc ${{paths}} Passes.td -o ${{CMAKE_BINARY_DIR}}/Passes.md",
            "WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}",
        ),
        "records",
    ),
    "redirected": (own(f"{TOOL} {CALL} > Passes.md"), "unknown"),
    "two-commands": (own(f"{TOOL} {CALL} -o raw COMMAND sed s/pass/PASS/ raw > Passes.md"), "records"),
    "after-cd": (own(f"cd . && {TOOL} {CALL} -o Passes.md"), "records"),
    "appended": (
        own(f"{TOOL} {CALL} -o Passes.md")
        + "add_custom_command(OUTPUT Passes.md APPEND COMMAND echo end >> Passes.md)\n",
        "records",
    ),
    "environment": (own(f"${{CMAKE_COMMAND}} -E env A=1 {TOOL} {CALL} -o Passes.md"), "depfile"),
    "wrapped": (f"set(MLIR_TABLEGEN_EXE nice {TOOL})\n" + DOC + ALL, "depfile"),
    "passed-through": (own(f"{TOOL} {CALL} -o Passes.md -time-phases"), "depfile"),
}


@pytest.mark.parametrize("kind", RULES)
def test_a_rule_that_runs_a_tblgen_follows_its_includes(small, kind):
    rules, level = RULES[kind]
    small.script("nice", 'exec "$@"')
    small.declare(rules.replace("nice", "${CMAKE_SOURCE_DIR}/nice"), early=OLD).configure()
    small.assert_follows_an_include()
    assert small.levels() == {"raw" if kind == "two-commands" else "Passes.md": level}
    assert (tool_runs() == 0) == (kind in ("environment", "wrapped"))


def test_a_rule_does_not_depend_on_what_it_writes(small):
    copied = f"cp ${{input}} NAME.td COMMAND {TOOL} -gen-pass-doc ${{paths}} NAME.td -o NAME.md"
    small.declare(
        f"add_custom_command(OUTPUT Kept.md COMMAND {copied.replace('NAME', 'Kept')} BYPRODUCTS Kept.td)\n"
        f"add_custom_command(OUTPUT Gone.md COMMAND {copied.replace('NAME', 'Gone')} COMMAND rm Gone.td)\n"
        f"add_custom_command(OUTPUT Made.td COMMAND env FROM=some.td {TOOL} {CALL} -o Made.td)\n"
        "add_custom_target(own ALL DEPENDS Kept.md Gone.md ${CMAKE_BINARY_DIR}/Made.td)\n"
    ).configure()
    small.assert_follows_an_include("Kept.md", "Gone.md", "Made.td")


def test_two_generators_in_one_rule_share_its_depfile(small):
    small.write("Other.td", 'include "mlir/Pass/PassBase.td"\ninclude "parts/More.td"\ndef Q : Pass<word>;\n')
    small.say("more", "lib/parts/More.td")
    second = f"{TOOL} -gen-pass-doc ${{paths}} ${{CMAKE_SOURCE_DIR}}/Other.td -o Other.md"
    small.declare(own(f"{TOOL} {CALL} -o Passes.md COMMAND {second}", "BYPRODUCTS Other.md")).configure()
    small.assert_follows_an_include()
    small.say("most", "lib/parts/More.td")
    small.assert_like_plain("Other.md")


@pytest.mark.portable
def test_a_byproduct_is_not_taken_for_the_output(small):
    small.declare(
        f"add_custom_command(BYPRODUCTS P.d OUTPUT Passes.md COMMAND {TOOL} {CALL} -o Passes.md -d P.d)\n"
        "add_custom_target(own ALL DEPENDS Passes.md)\n"
        f"add_custom_command(TARGET own POST_BUILD COMMAND {TOOL} {CALL} -o After.md BYPRODUCTS After.md)\n"
    )
    assert "caching 1 " in small.configure()
    small.build()
    assert small.text() == small.text("After.md")
    assert "no work to do" in small.build("Passes.md")


@pytest.mark.portable
def test_a_tool_that_is_not_cached_gets_a_depfile_that_is_right(small):
    small.root = small.root.rename(small.root.with_name("two  words"))
    small.declare(RULES["environment"][0].replace("DEPENDS Passes.td", "VERBATIM"))
    assert "only tracking the includes of 1 (" in small.configure()
    small.assert_follows_an_include()
    (verdict,) = small.report("verify")["outputs"]
    assert (verdict["status"], "environment" in verdict["detail"]) == ("unchecked", True)


def test_pdll_follows_a_definition_file(small, require):
    constraint = 'include "mlir/IR/OpBase.td"\ndef Picky : Attr<CPred<"{}($_self)">>;\n'
    small.write("P.pdll", '#include "parts/Picky.td"\nPattern { erase op<d.a> { value = _: Picky }; }\n')
    small.declare(own(f"{require('mlir-pdll')} -x=cpp ${{paths}} ${{CMAKE_SOURCE_DIR}}/P.pdll -o Passes.md"), early=OLD)
    small.configure()
    for check in ("firstCheck", "secondCheck"):
        small.write("lib/parts/Picky.td", constraint.format(check))
        small.assert_like_plain()
        assert check in small.text()


@pytest.mark.parametrize("name", ["MLIR", "the file"])
def test_an_excluded_tool_is_left_alone(small, name):
    name = os.path.basename(small.mlir.tblgen) if name == "the file" else name
    assert "odsbuild: leaving 1 alone (MLIR)" in small.declare().configure(f"-DODSBUILD_EXCLUDE=other;{name}")
    assert "odsbuild" not in run(["ninja", "-t", "commands"], small.tree).text
    assert small.levels() == {"Passes.md": "not_routed"}
    assert "ODSBUILD_EXCLUDE" in small.odsbuild("doctor")
    assert "1 could not be checked" in small.odsbuild("verify")


def test_a_script_that_is_only_named_after_a_tblgen_gets_no_other_arguments(small):
    script = small.script("run-tblgen.sh", 'echo "$@" | sed "s,/.*/,," >> calls; touch One.md Two.md Three.md')
    small.declare(
        f"add_custom_command(OUTPUT One.md COMMAND {script} ${{input}} One.md)\n"
        f"add_custom_command(OUTPUT Two.md COMMAND env A=1 {script} -gen-it ${{input}} -o Two.md DEPENDS One.md)\n"
        f'add_custom_command(OUTPUT Three.md COMMAND "env;{TOOL}" {CALL} -o Three.md DEPENDS Two.md'
        " COMMAND_EXPAND_LISTS)\nadd_custom_target(own ALL DEPENDS Three.md)\n"
    )
    assert "leaving 3 alone" in small.configure()
    small.assert_like_plain("calls")


def test_a_program_that_only_resembles_a_tblgen_is_never_started_by_us(small):
    small.script("make.sh", 'echo "$@" >> Passes.md')
    small.declare(own("sh ${CMAKE_SOURCE_DIR}/make.sh -gen-things ${input} -o Passes.md"))
    assert "leaving 1 alone (sh)" in small.configure()
    small.assert_like_plain()


OTHER_RULES = r"""
add_custom_command(OUTPUT odd.txt COMMAND printf [%s] "a;b" "" "[" [=[\${x} "q" \n]=] "]" ${input} > odd.txt VERBATIM)
add_custom_command(OUTPUT copy.txt COMMAND sh ${CMAKE_SOURCE_DIR}/copy.sh DEPFILE ${CMAKE_CURRENT_BINARY_DIR}/copy.d
  WORKING_DIRECTORY ${CMAKE_BINARY_DIR})
add_custom_target(others ALL DEPENDS odd.txt copy.txt)
add_custom_command(TARGET others POST_BUILD COMMAND true)
"""
WRAPPER = "function(add_custom_command)\n_add_custom_command(${ARGV})\nmessage(wrapped)\nendfunction()\n"


@pytest.mark.portable
@pytest.mark.parametrize("policy", ["OLD", "NEW"])
def test_other_rules_keep_their_arguments_and_policies(small, policy):
    small.write("copy.sh", 'cp ../source/copy.sh sub/copy.txt; echo "sub/copy.txt: ../source/copy.sh" > sub/copy.d\n')
    small.write("sub/CMakeLists.txt", DOC.replace("Passes.td", "../Passes.td") + OTHER_RULES)
    small.declare("add_subdirectory(sub)", early=f"cmake_policy(SET CMP0116 {policy})")
    printed = small.configure()
    run(["cmake", "-GNinja", "-S", small.root, "-B", small.plain])
    ours, plain = (
        run(["ninja", "-t", "commands"], tree).text.replace(str(tree), "TREE") for tree in (small.tree, small.plain)
    )
    assert [line.split("/d/")[0] for line in ours.splitlines()] == [line.split("/d/")[0] for line in plain.splitlines()]
    assert ("cmake_transform_depfile" in ours) == (policy == "NEW")
    assert "custom_commands.cmake" not in printed


@pytest.mark.parametrize("is_early", [True, False])
def test_the_project_may_wrap_the_command_too(small, is_early):
    small.declare(("" if is_early else WRAPPER) + DOC + ALL, early=WRAPPER if is_early else "")
    assert "wrapped" in small.configure()
    small.assert_follows_an_include()
    assert tool_runs() == 2


def test_a_rule_that_the_project_defers(small):
    small.declare(f"function(last)\n{DOC}{ALL}endfunction()\ncmake_language(DEFER CALL last)\n")
    assert "caching 1 tablegen outputs" in small.configure()
    small.assert_follows_an_include()


@pytest.mark.parametrize("generator", ["Ninja Multi-Config", "Unix Makefiles"])
def test_other_generators(small, generator, require):
    require("make")
    small.declare(early=OLD).configure(generator=generator)
    small.assert_follows_an_include()
    assert [verdict["status"] for verdict in small.report("verify")["outputs"]] == ["identical"]


@pytest.mark.parametrize("has_emulator", [True, False])
def test_a_cross_build_starts_its_own_tool_as_cmake_would(small, has_emulator, monkeypatch, require):
    require("cc")
    source = f'int main(int c, char **v) {{ return getenv("EMULATED") ? execv("{small.mlir.tblgen}", v) : 126; }}\n'
    small.write("tool.c", f"#include <stdlib.h>\n#include <unistd.h>\n{source}")
    emulator = small.script("emulator", 'EMULATED=1 exec "$@"')
    host = small.script("host/own-tblgen", f'exec {small.mlir.tblgen} "$@"')
    monkeypatch.setenv("PATH", os.environ["PATH"] if has_emulator else f"{host.parent}:{os.environ['PATH']}")
    rules = f"add_executable(own-tblgen tool.c)\nset(MLIR_TABLEGEN_EXE own-tblgen)\n{DOC}{ALL}"
    small.declare(rules, early=OLD, languages="C")
    small.configure("-DCMAKE_SYSTEM_NAME=Linux", *([f"-DCMAKE_CROSSCOMPILING_EMULATOR={emulator}"] * has_emulator))
    small.assert_follows_an_include()
    assert "another machine" in small.odsbuild("doctor")


def test_declared_reads_reach_the_launcher(small):
    small.write("reads.json", "{ broken")
    small.declare().configure(f"-DODSBUILD_GENERATOR_READS={small.root}/reads.json")
    assert "reads.json:1" in small.build(fails=True)


def test_a_wrapper_gets_the_rules_very_arguments(small):
    sign = 'for last; do :; done; [ ! -f "$last" ] || echo "$# $last" >> "$last"'
    script = small.script("own-tblgen", f'{small.mlir.tblgen} -I{small.root}/lib "$@" || exit\n{sign}')
    hidden = f"{script} -gen-pass-doc -I{small.mlir.include_dirs[0]} ${{input}} -o Hidden.md"
    rules = own(f"{script} {CALL} -o Passes.md")
    small.declare(
        f"{rules}add_custom_command(OUTPUT Hidden.md COMMAND {hidden})\nadd_custom_target(h ALL DEPENDS Hidden.md)"
    )
    small.configure()
    small.odsbuild("build")
    assert small.text().endswith("\n6 Passes.md\n")
    assert small.text("Hidden.md").endswith("\n5 Hidden.md\n")
    small.write("Passes.td", f'include "odsbuild/OpAdaptorVerifier.td"\n{PASSES}')
    small.build()


def test_odsbuild_builds_a_tree_that_never_runs_cmake_again(small):
    small.declare().configure("-DCMAKE_SUPPRESS_REGENERATION=ON")
    small.odsbuild("build")
    assert "one" in small.text()


def test_a_rule_whose_depfile_cannot_be_written_fails(small, spy):
    small.declare(f"set(MLIR_TABLEGEN_EXE {spy.path})\n{DOC}{ALL}").configure(generator="Unix Makefiles")
    small.build()
    (depfile,) = (small.tree / ".odsbuild/depfiles").iterdir()
    # A directory in its place refuses even the superuser.
    spy.hook(f"[ -d {depfile} ] || {{ rm {depfile}; mkdir {depfile}; }}")
    small.say("two", "lib/parts/New.td")
    small.write("lib/parts/Word.td", 'include "parts/New.td"\n')
    assert depfile.name in small.build(fails=True)
    spy.hook("")
    depfile.rmdir()
    small.build()
    small.say("three", "lib/parts/New.td")
    small.assert_like_plain()
