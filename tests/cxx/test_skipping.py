"""What is compiled, what is skipped, and what a skip delivers."""

import os
import re
import shutil
import subprocess

import pytest

from tests.cxx.bench import DEBUG, RELEASE, counters
from tests.cxx.headers import op, op_definitions, passes_header

USES_ADD = "int use() { return toy::AddOp::value(); }"
LISTS_OPS = """\
template <typename... Ops> int sum() { return (Ops::value() + ...); }
int all() {
  return sum<
#define GET_OP_LIST
#include "Toy/Ops.cpp.inc"
  >();
}"""
PASSES_H = 'void enrol(const char *);\n#define GEN_PASS_DECL\n#define GEN_PASS_REGISTRATION\n#include "Passes.h.inc"\n'


@pytest.mark.parametrize("flags", [RELEASE, DEBUG], ids=["release", "debug"])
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


def test_a_file_that_only_lists_the_ops_ignores_their_definitions(gcc_bench):
    bench = gcc_bench
    bench.source(LISTS_OPS, "lists")
    bench.source('#define GET_OP_CLASSES\n#include "Toy/Ops.cpp.inc"\nint twice = TWICE;', "defines")
    for factor, compiles in ((2, [1, 1]), (3, [0, 1])):
        value = f"\n#ifndef TWICE\n#define TWICE {factor}\n#else\n+\n#endif\nTWICE"
        bench.write("build/gen/Toy/Ops.cpp.inc", op_definitions({"AddOp": op(value)}))
        assert [bench.compiles("lists"), bench.compiles("defines")] == compiles
        assert bench.report("defines").whole_headers == {}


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


def test_an_earlier_object_comes_back_even_in_a_fresh_tree(gcc_bench):
    bench = gcc_bench
    bench.source(USES_ADD)
    for value, compiles in ((1, 1), (2, 1), (1, 0), (2, 0)):
        shutil.rmtree(bench.build)
        bench.ops["AddOp"]["value"] = value
        bench.generate()
        assert bench.compiles() == compiles


def test_a_file_with_nothing_to_slice_is_not_preprocessed(bench):
    bench.write("src/main.cpp", '#include "Prelude.h"\nint one() { return 1; }\n')
    assert bench.compiles() == 1
    assert not any("-dD" in run for run in bench.runs())
    assert bench.compiles() == 0


def test_generated_files_stay_as_they_were(gcc_bench):
    header = gcc_bench.build / "gen/Toy/Ops.h.inc"
    before = header.read_bytes(), header.stat().st_ctime_ns
    gcc_bench.source(USES_ADD)
    gcc_bench.compiles()
    assert (header.read_bytes(), header.stat().st_ctime_ns) == before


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


def line_at(bench, location):
    path, line = location
    return (bench.build / path).read_text().splitlines()[int(line) - 1]


def test_warnings_come_again_and_lead_to_the_right_text(bench):
    bench.flags += ["-Wall"]
    bench.ops["AddOp"]["extra"] = "static void idle() { int forgotten; }"
    bench.generate()
    bench.source(USES_ADD + "\nvoid rest() { toy::AddOp::idle(); }")
    first = bench.launch()
    bench.ops = {"AbsOp": op(), **bench.ops}
    bench.generate()
    shutil.rmtree(bench.build / ".odsbuild")
    second = bench.launch()
    assert (first.compiles, second.compiles) == (1, 0)
    assert second.stderr == first.stderr
    assert "int forgotten;" in line_at(bench, re.search(r"^(\S+):(\d+):\d+: warning", second.stderr, re.M).groups())
    assert all((bench.build / path).is_file() for path in re.findall(r"from ([^:]+):", second.stderr))


def test_warnings_in_hand_written_code_are_the_plain_compilers(bench):
    bench.flags += ["-Wall"]
    bench.source("int use(int a) {\n  if (a)\n    a++;\n    a--;\n  return a + toy::AddOp::value();\n}")
    assert "misleading-indentation" in bench.plain().stderr
    assert bench.launch().stderr == bench.plain().stderr


def test_a_system_header_stays_silent(bench):
    bench.flags += ["-Wall", "-Werror"]
    bench.include_flags = ["-isystem", f"{bench.build}/gen", f"-I{bench.root}/include"]
    bench.ops["AddOp"]["extra"] = "static void idle() { int forgotten; }"
    bench.generate()
    bench.source(USES_ADD)
    assert bench.compiles() == 1
    assert bench.kept() == {"toy::AddOp"}


def test_assertions_and_the_debugger_lead_to_the_right_text(bench, require):
    bench.flags = DEBUG
    bench.ops["MulOp"]["extra"] = "static void check(int count) {\n assert(count > 40);\n }"
    bench.generate()
    bench.source("int main() { toy::MulOp::check(1); }")
    assert bench.compiles() == 1
    bench.ops["AddOp"] = op(description="many\nmore\nlines", extra="\n\n\n")
    bench.generate()
    shutil.rmtree(bench.build / ".odsbuild")
    assert bench.compiles() == 0
    message = bench.link_and_run().stderr
    assert "assert(count > 40)" in line_at(bench, re.search(r": (\S+):(\d+): ", message).groups())
    gdb = [require("gdb"), "-nx", "-batch", "-iex", "set debuginfod enabled off", "-ex", "list toy::MulOp::check"]
    assert "assert(count > 40)" in subprocess.check_output([*gdb, bench.build / "main"], cwd="/", text=True)


def test_a_location_does_not_depend_on_the_other_kept_declarations(gcc_bench):
    bench = gcc_bench
    bench.flags = DEBUG
    bench.ops["MulOp"]["extra"] = "static void check() { assert(false); }"
    bench.generate()
    messages = set()
    for other in ("", "toy::AddOp add;"):
        bench.source(other + "int main() { toy::MulOp::check(); }")
        bench.compiles()
        messages.add(bench.link_and_run().stderr)
    assert len(messages) == 1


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
