"""What is compiled, what is skipped, and what a skip delivers."""

import os
import shutil
import subprocess

import pytest

from tests.cxx.bench import DEBUG, RELEASE, USES_ADD, counters, in_both_modes
from tests.cxx.headers import op, op_definitions, passes_header

LISTS_OPS = """\
template <typename... Ops> int sum() { return (Ops::value() + ...); }
int all() {
  return sum<
#define GET_OP_LIST
#include "Toy/Ops.cpp.inc"
  >();
}"""
PASSES_H = 'void enrol(const char *);\n#define GEN_PASS_DECL\n#define GEN_PASS_REGISTRATION\n#include "Passes.h.inc"\n'


@pytest.mark.parametrize(
    ("is_sliced", "flags"),
    [(False, RELEASE), (False, []), (True, RELEASE), (True, DEBUG)],
    ids=["release", "assertions", "sliced-release", "sliced-debug"],
)
@pytest.mark.portable
def test_only_the_files_that_use_a_change_are_compiled(bench, flags):
    bench.flags = flags
    bench.write("include/Passes.h", PASSES_H)
    bench.write("build/gen/Passes.h.inc", passes_header(["Fold"]))
    bench.source(f'#include "Passes.h"\n{USES_ADD}', "add")
    bench.source('#include "Passes.h"\n#define GEN_PASS_DEF_FOLD\n#include "Passes.h.inc"\ntoy::MulOp mul;', "mul")
    bench.source(LISTS_OPS, "ops")
    bench.source('#include "Passes.h"\nvoid all() { registerPasses(); }', "passes")

    def compiled():
        bench.generate()
        return [name for name in ("add", "mul", "ops", "passes") if bench.compiles(name)]

    assert compiled() == ["add", "mul", "ops", "passes"]
    bench.ops["AddOp"]["description"] = "Adds.\nIt's a `{` of two // lines."
    assert compiled() == []
    bench.ops["AddOp"]["value"] = 5
    assert compiled() == ["add", "ops"]
    bench.ops = {"AbsOp": op(3), **bench.ops}
    assert compiled() == ["ops"]
    bench.write("build/gen/Passes.h.inc", passes_header(["Clean", "Fold"]))
    assert compiled() == ["passes"]
    assert not any(name.startswith("cxx.fallback") for name in counters())


@in_both_modes
def test_a_file_that_only_lists_the_ops_ignores_their_definitions(gcc_bench):
    bench = gcc_bench
    bench.source(LISTS_OPS, "lists")
    bench.source('#define GET_OP_CLASSES\n#include "Toy/Ops.cpp.inc"\nint twice = TWICE;', "defines")
    for factor, compiles in ((2, [1, 1]), (3, [0, 1])):
        value = f"\n#ifndef TWICE\n#define TWICE {factor}\n#else\n+\n#endif\nTWICE"
        bench.write("build/gen/Toy/Ops.cpp.inc", op_definitions({"AddOp": op(value)}))
        assert [bench.compiles("lists"), bench.compiles("defines")] == compiles
        assert bench.report("defines").whole_headers == {}


@in_both_modes
def test_a_skip_after_a_description_starts_no_program(bench):
    bench.source(USES_ADD)
    bench.compiles()
    bench.ops["MulOp"]["description"] = "Multiplies."
    bench.generate()
    bench.compiles()
    assert bench.runs() == []
    assert bench.reasons() == [("unused_change", "Ops.h.inc")]
    assert counters()["cxx.skipped"] == 1
    assert counters()["cxx.seconds_saved"] > 0


@in_both_modes
def test_an_earlier_object_comes_back_even_in_a_fresh_tree(gcc_bench):
    bench = gcc_bench
    bench.source(USES_ADD)
    for value, compiles in ((1, 1), (2, 1), (1, 0), (2, 0)):
        shutil.rmtree(bench.build)
        bench.ops["AddOp"]["value"] = value
        bench.generate()
        assert bench.compiles() == compiles


def test_a_file_with_no_header_of_the_projects_is_skipped_too(bench):
    bench.write("src/main.cpp", "#include <stddef.h>\nsize_t one() { return 1; }\n")
    assert [bench.compiles(), bench.compiles()] == [1, 0]
    assert bench.runs() == []


@in_both_modes
def test_generated_files_stay_as_they_were(gcc_bench):
    header = gcc_bench.build / "gen/Toy/Ops.h.inc"
    before = header.read_bytes(), header.stat().st_ctime_ns
    gcc_bench.source(USES_ADD)
    gcc_bench.compiles()
    assert (header.read_bytes(), header.stat().st_ctime_ns) == before


@in_both_modes
def test_the_depfile_is_the_plain_compilers_on_a_compile_and_on_a_skip(bench):
    bench.source(USES_ADD)
    bench.flags += ["-MP", "-MT", "raw", "-MQ", "quoted$"]

    def words(name):
        text = (bench.build / name).read_text()
        return text.split()[:2], set(text.split()) - {"\\"}

    subprocess.run([bench.compiler, *bench.arguments(), "-MD", "-o", "plain.o"], cwd=bench.build, check=True)
    for compiles in (1, 0):
        assert bench.launch().compiles == compiles
        assert words("main.d") == words("plain.d")
        (bench.build / "main.d").unlink()


def test_default_output_names(gcc_bench):
    gcc_bench.source(USES_ADD)
    done = gcc_bench.launch(command=[*gcc_bench.launcher, gcc_bench.compiler, *gcc_bench.arguments(), "-MMD"])
    assert done.returncode == 0
    assert gcc_bench.object() == gcc_bench.plain().object
    assert (gcc_bench.build / "main.d").read_text().startswith("main.o:")


@in_both_modes
def test_warnings_in_hand_written_code_are_the_plain_compilers(bench):
    bench.flags += ["-Wall"]
    bench.source("int use(int a) {\n  if (a)\n    a++;\n    a--;\n  return a + toy::AddOp::value();\n}")
    assert "misleading-indentation" in bench.plain().stderr
    assert bench.launch().stderr == bench.plain().stderr


@in_both_modes
def test_a_system_header_stays_silent(bench):
    bench.flags += ["-Wall", "-Werror"]
    bench.include_flags = ["-isystem", f"{bench.build}/gen", f"-I{bench.root}/include"]
    bench.ops["AddOp"]["extra"] = "static void idle() { int forgotten; }"
    bench.generate()
    bench.source(USES_ADD)
    assert bench.compiles() == 1
    assert bench.kept() == {"toy::AddOp"}


def test_a_skip_touches_the_object_unless_ninja_will_restat(gcc_bench):
    bench = gcc_bench
    bench.source(USES_ADD)
    bench.compiles()
    for options, is_touched in (([], True), (["--odsbuild-restat"], False)):
        os.utime(bench.build / "main.o", (1, 1))
        bench.chain = options
        assert bench.compiles() == 0
        assert ((bench.build / "main.o").stat().st_mtime != 1) == is_touched


def test_unoptimised_gcc_stays_exact_and_still_skips(gcc_bench):
    """At -O0, GCC emits a constant that only the unused MulOp needs."""
    bench = gcc_bench
    bench.flags = ["-DNDEBUG"]
    bench.write(
        "include/Ops.h", "template <class T> constexpr bool flag = true;\n" + (bench.root / "include/Ops.h").read_text()
    )
    bench.ops["MulOp"]["extra"] = "static bool test() { return flag<MulOp>; }"
    bench.generate()
    bench.source(USES_ADD)
    assert bench.compiles() == 1
    assert b"flag" in bench.object()
    bench.ops["MulOp"]["value"] = 8
    bench.generate()
    assert bench.compiles() == 0
    bench.ops["AddOp"]["value"] = 8
    bench.generate()
    assert bench.compiles() == 1


def test_a_warning_in_a_generated_header_comes_again_and_follows_its_line(bench):
    bench.flags += ["-Wall"]
    bench.ops["MulOp"]["extra"] = "static void idle() { int forgotten; }"
    bench.generate()
    bench.source(USES_ADD)
    assert "forgotten" in bench.plain().stderr
    assert [bench.compiles(), bench.compiles()] == [1, 0]
    bench.ops["AddOp"]["description"] = "moves\nthe lines"
    bench.generate()
    assert bench.compiles() == 1
    assert bench.reasons() == [("held", "Ops.h.inc")]


def test_an_assertion_follows_its_line(bench):
    bench.flags = []
    bench.ops["MulOp"]["extra"] = "static void check(int count) { assert(count > 40); }"
    bench.generate()
    bench.source("int main() { toy::MulOp::check(1); }")
    bench.compiles()
    bench.ops["SubOp"] = op(3)
    bench.generate()
    assert bench.compiles() == 1
    assert bench.reasons() == [("lines_moved", "toy::MulOp")]


@pytest.mark.parametrize("text", ["", USES_ADD], ids=["nothing", "one op"])
def test_debug_information_follows_every_edit(bench, text):
    """GCC gives the lines of namespaces even to a file that uses nothing in them."""
    bench.flags = DEBUG
    bench.source(text)
    assert [bench.compiles(), bench.compiles()] == [1, 0]
    for name, field, value in (("AddOp", "description", "Adds."), ("MulOp", "value", 7), ("MulOp", "extra", "int a;")):
        bench.ops[name][field] = value
        bench.generate()
        bench.compiles()
