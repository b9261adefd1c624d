"""When the compiler gets the whole headers after all, and when a failure with slices stands."""

import pytest

from tests.cxx.bench import OPS_H, USES_ADD, counters
from tests.cxx.headers import enums_header, op


def test_a_sliced_compile_that_fails_is_done_again_whole(bench):
    bench.flags += ["-Werror=unused-function"]
    bench.write("include/Ops.h", "static int helper() { return 3; }\n" + OPS_H)
    bench.write("src/main.cpp", (bench.root / "include/Ops.h").read_text().replace("#pragma once", ""))
    bench.ops["MulOp"]["value"] = "helper()"
    bench.generate()
    done = bench.launch()
    assert (done.returncode, done.compiles, done.stderr) == (0, 2, "")
    assert bench.object() == bench.plain().object
    assert counters()["cxx.fallback.compile_failed"] == 1
    assert bench.compiles() == 0


@pytest.mark.parametrize("look", ["-fdiagnostics-color=always", "-fno-diagnostics-show-option", "-fmessage-length=30"])
def test_slicing_adds_no_warning(bench, look):
    bench.flags += ["-Wall", look]
    bench.write("src/main.cpp", "static int helper(int) { return 3; }\n" + OPS_H.replace("#pragma once", ""))
    bench.ops["MulOp"]["value"] = "helper(1)"
    bench.generate()
    assert bench.launch().stderr == bench.plain().stderr == ""
    assert counters()["cxx.fallback.spurious_warning"] == 1
    bench.flags.append("-Werror")
    assert bench.compiles() == 2


@pytest.mark.parametrize(
    ("helper", "use"),
    [
        ("static int operator+(V, V) { return 3; }", "V() + V()"),
        ("template <class T> int ask(T v) { return pick(v); }\nstatic int pick(V) { return 3; }", "ask(V())"),
    ],
    ids=["an operator", "through a template"],
)
def test_slicing_adds_no_error_of_a_helper_that_is_used_without_its_name(bench, helper, use):
    bench.flags += ["-Wall", "-Werror"]
    bench.write("include/Ops.h", f"struct V {{}};\n{helper}\n{OPS_H}")
    bench.ops["MulOp"]["value"] = use
    bench.generate()
    bench.source("")
    assert bench.compiles() == 2


@pytest.mark.parametrize("colour", ["never", "always"])
@pytest.mark.parametrize(
    "mistake",
    [
        "int use() { return 1 }",
        "int use() { return toy::AddOp::value(1) + toy::MulOp::value(2); }",
        "int use() { int value; return 1; }",
    ],
)
def test_a_mistake_in_hand_written_code_costs_one_compile(bench, mistake, colour):
    bench.flags += ["-Wall", "-Werror", f"-fdiagnostics-color={colour}"]
    bench.ops = {"AddOp": op(1, description="Adds\ntwo."), "MulOp": op(2, description="Multiplies.")}
    bench.generate()
    bench.source("")
    bench.compiles()
    bench.source(mistake)
    done, plain = bench.launch(), bench.plain()
    assert (done.returncode, done.stderr) == (plain.returncode, plain.stderr)
    assert (done.compiles, done.checks) == (1, 0)


def test_a_variable_that_only_unused_declarations_use(bench):
    bench.flags += ["-Wall", "-Werror"]
    bench.write("src/main.cpp", "static int count;\n" + OPS_H.replace("#pragma once", ""))
    bench.ops["MulOp"]["value"] = "count"
    bench.generate()
    assert bench.compiles() == 2


def test_a_sanitizers_list_that_names_a_generated_header(clang_bench):
    bench = clang_bench
    bench.flags += ["-fsanitize=signed-integer-overflow", "-fsanitize-ignorelist=../list"]
    bench.write("list", "src:*.h.inc\n")
    bench.ops["AddOp"]["extra"] = "static int twice(int a) { return a * 2; }"
    bench.generate()
    bench.source("int use(int a) { return toy::AddOp::twice(a); }")
    assert bench.compiles() == 1
    assert b"ubsan" not in bench.object()


def test_a_type_that_two_headers_define_fails_though_nothing_uses_it(gcc_bench):
    for name in ("One", "Two"):
        gcc_bench.write(f"build/gen/{name}.h.inc", enums_header({"Mode": ""}))
        gcc_bench.write(f"include/{name}.h", f'#include "{name}.h.inc"\n')
    gcc_bench.source('#include "One.h"\n#include "Two.h"')
    gcc_bench.fails_like_plain()


def test_a_wrapper_that_puts_the_real_headers_first(gcc_bench):
    bench = gcc_bench
    bench.write_wrapper(before=f'set -- -iquote {bench.build}/gen "$@"')
    bench.source(USES_ADD)
    assert bench.compiles() == 2
    assert counters()["cxx.fallback.slice_not_used"] == 1


def test_a_location_that_a_default_argument_puts_in_the_object(gcc_bench):
    bench = gcc_bench
    bench.write("include/Ops.h", "inline const char *where(const char *at = __builtin_FILE()) { return at; }\n" + OPS_H)
    bench.ops["AddOp"]["extra"] = "static const char *file() { return where(); }"
    bench.generate()
    bench.source("const char *file() { return toy::AddOp::file(); }")
    assert bench.compiles() == 2
    assert counters()["cxx.fallback.location_in_object"] == 1
