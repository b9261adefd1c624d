"""No warning is lost, doubled or invented, and whatever names a line of the user's names the right one."""

import re
import subprocess

import pytest

from tests.cxx.bench import counters
from tests.cxx.split.dialect import (
    DEFINITIONS,
    INCLUDE,
    PIECES,
    PRELUDE,
    REGISTRATION,
    A,
    B,
    C,
    SmallDialect,
    headlines,
)

WARNS = """\
#include "Noisy.h"
static int forOps(int unusedInCopy) { return 1; }
static int forNobody() { return 2; }
static const int constantForOps = 3;
int inTheRest() { int unusedInRest; return 4; }"""


def test_warnings_are_the_plain_compilers(dialect):
    dialect.write("include/Noisy.h", "inline int noisy(int unusedInHeader) { return 0; }\n")
    dialect.define(WARNS, "forOps(0) + [](int unusedInOp) { return 1; }(0)", "forOps(constantForOps)")
    dialect.like_plain()
    assert dialect.compiled() == PIECES
    again = dialect.launch()
    assert (again.compiles, len(headlines(again.stderr))) == (0, 5)
    assert ".odsbuild" not in again.stderr


def test_a_helper_that_only_ops_use_is_no_error_and_one_that_nothing_uses_is(dialect):
    dialect.flags.append("-Werror")
    dialect.define("static int five() { return 5; }", "five()")
    assert (dialect.like_plain(), dialect.why_whole()) == ([5, 2, 3, 4], None)
    dialect.define("static int five() { return 5; }")
    dialect.fails_like_plain()


# For each: GCC's flags and Clang's, and with which of the two the file is still split.
LOOKS = {
    "colour": (["-fdiagnostics-color=always"], ["-fdiagnostics-color=always"], "gcc clang"),
    "no option": (["-fno-diagnostics-show-option"], ["-fno-diagnostics-show-option"], ""),
    "wrapped": (["-fmessage-length=40", "-fno-diagnostics-show-caret"], ["-fmessage-length=40"], "clang"),
    "less or more": (["-fno-show-column"], ["-fdiagnostics-show-category=name", "-fno-caret-diagnostics"], "gcc clang"),
    "no place": (["-fmessage-length=30", "-fdiagnostics-show-location=every-line"], ["-fno-show-source-location"], ""),
    "ranges": (["-fdiagnostics-plain-output"], ["-fdiagnostics-print-source-range-info"], "gcc"),
    "other places": (["-fno-diagnostics-show-line-numbers"], ["-fdiagnostics-absolute-paths"], "gcc clang"),
}


@pytest.mark.parametrize(("of_gcc", "of_clang", "splitting"), LOOKS.values(), ids=LOOKS)
def test_no_look_loses_or_doubles_a_warning_or_an_error(dialect, of_gcc, of_clang, splitting):
    name, look = ("clang", of_clang) if "clang" in dialect.compiler else ("gcc", of_gcc)
    dialect.flags += look
    (dialect.root / "link").symlink_to(dialect.root)
    dialect.include_flags = ["-I../link/include", "-Igen"]
    dialect.write("include/Noisy.h", "inline int noisy(int unusedInHeader) { return 0; }\n")
    dialect.define(WARNS, "forOps(0) + [](int unusedInOp) { return 1; }(0)", "forOps(constantForOps)")
    done, plain = dialect.launch(), dialect.plain()
    assert (dialect.why_whole() is None) == (name in splitting)
    assert [printed.count("-Wunused") or printed.count("warning: ") for printed in (done.stderr, plain.stderr)] == [
        5,
        5,
    ]
    # Compiled whole, it names a part in place of the generated file.
    assert located_lines(done.stderr) == located_lines(plain.stderr) or name not in splitting
    dialect.flags.append("-Werror")
    dialect.define("static int used() { return 1; }\nstatic int forgotten() { return 2; }", "used()")
    dialect.fails_like_plain()


def located_lines(printed):
    """The places of the warnings, and the numbers in the gutters."""
    text = re.sub(r"\x1b\[[\d;]*[mK]", "", printed)
    return sorted(re.findall(r"(?m)^\S+: warning|^ +\d+ \||^\d+ warnings", text))


@pytest.mark.parametrize("other", ["forgotten()", "used(int)"], ids=["another name", "an overload"])
def test_an_unused_helper_on_the_line_of_a_used_one(dialect, other):
    dialect.flags.append("-Werror")
    dialect.define(f"static int used() {{ return 1; }} static int {other} {{ return 2; }}", "used()")
    dialect.fails_like_plain()


# For each: hand-written code, an op's expression, and whether the file is still split.
GETTER = "#define GETTER(name) static int name() { return 1; }\n"
DOUBTFUL = {
    "gcc: helpers from macros, and one with a long result type": (
        f'#include "Getter.h"\nGETTER(idle)\n{GETTER.replace("GETTER", "OWN")}OWN(busy)\n'
        "template <class> struct Box {};\nstatic Box<Box<int>(int)> box() { return {}; }",
        *("(box(), busy())", True),
    ),
    "clang: a name on the second line of a macro's call": (f"{GETTER}GETTER(\nbusy)", "busy()", False),
    "clang: an instance that only an op makes": (
        "template <class T> static int below(int a, T b) { return a < b; }\nint other() { return below(1, 2ul); }",
        *("below(1, 2u)", False),
    ),
    "clang: an inline function that the rest has": (
        '#include "Getter.h"\nint toy::late() { return 1; }\nint other() { return toy::late(); }',
        *("late()", False),
    ),
}


@pytest.mark.parametrize("name", DOUBTFUL)
def test_a_warning_that_the_pieces_differ_on(name, compilers, tmp_path):
    code, expression, is_split = DOUBTFUL[name]
    dialect = SmallDialect(tmp_path, compilers[name.partition(":")[0]]())
    dialect.write("include/Getter.h", GETTER + "namespace toy { inline int late(); }\n")
    dialect.define(code, expression)
    dialect.like_plain()
    assert (dialect.why_whole() is None) == is_split


@pytest.mark.parametrize(("compiler", "flag"), [("clang", "-Werror"), ("gcc", "-Werror"), ("gcc", "-pedantic")])
def test_generated_code_in_a_system_directory_draws_no_warning(compilers, tmp_path, compiler, flag):
    dialect = SmallDialect(tmp_path, compilers[compiler]())
    dialect.flags += [flag, "-isystem", "gen"]
    dialect.define(a="[](int unused) { return 1; }(0)")
    assert (dialect.like_plain(), dialect.why_whole()) == ([1, 2, 3, 4], None)


def test_a_pragma_holds_for_the_registration_within_it(compilers, tmp_path):
    dialect = SmallDialect(tmp_path, compilers["clang"]())
    dialect.write("include/Prelude.h", f"{PRELUDE}namespace toy {{ class [[deprecated]] {A}; }}\n")
    quiet = '#pragma GCC diagnostic push\n#pragma GCC diagnostic ignored "-Wdeprecated-declarations"\n'
    dialect.write("src/main.cpp", f"{quiet}{INCLUDE}{DEFINITIONS}{REGISTRATION}#pragma GCC diagnostic pop\n")
    assert (dialect.like_plain(), dialect.why_whole()) == ([1, 2, 3, 4], None)


def test_a_warning_that_only_the_optimised_copy_draws(gcc_dialect):
    gcc_dialect.flags.append("-O2")
    gcc_dialect.define("static int beyond() {\n  int two[2] = {1, 2}, at = 2;\n  return two[at];\n}", "beyond()")
    assert headlines(gcc_dialect.launch().stderr) == headlines(gcc_dialect.plain().stderr) != []


def test_errors_are_the_plain_compilers(dialect):
    dialect.define("int verify() { return slip; }")
    dialect.fails_like_plain()
    assert "whole" not in dialect.compiled()
    dialect.define("static int five() { return slip; }", "five()", "five()")
    dialect.fails_like_plain()
    dialect.define(c="slip")
    dialect.fails_like_plain()
    dialect.define("int open() {")
    dialect.fails_like_plain()
    dialect.define()
    assert (dialect.like_plain(), dialect.why_whole()) == ([1, 2, 3, 4], None)


def test_an_op_does_not_see_what_is_declared_after_it(gcc_dialect):
    gcc_dialect.define(a="late()", after="static int late() { return 1; }")
    gcc_dialect.fails_like_plain()


def test_assertions_and_the_debugger_lead_to_the_users_line(dialect, require):
    dialect.flags.append("-g")
    code = "static int checked(int x) {\n\n  assert(x > 0);\n  return x;\n}"
    for blank_lines in (0, 2):
        dialect.define("\n" * blank_lines + code, "checked(1)", "checked(0)")
        assert (dialect.launch().stderr, dialect.why_whole()) == ("", None)
        assert f"src/main.cpp:{4 + blank_lines}: int checked(int)" in dialect.output_of("main.o")
    commands = ["-ex", "break main.cpp:7", "-ex", f"list toy::{B}::run"]
    said = subprocess.check_output([require("gdb"), "-nx", "-batch", *commands, "tool"], cwd=dialect.build, text=True)
    assert re.search(r"main.cpp:7. \([23] locations\)", said)  # GCC keeps the copy in the rest too
    assert "return 2;" in said


def test_a_copy_that_a_shard_does_not_use_costs_it_no_second_compile(dialect):
    dialect.members = {A: "static int check() { return 1; }", C: "static int check() { return 3; }"}
    dialect.define("static int check(int n) { return n; }", "check()", "::check(3)")
    assert dialect.like_plain() == [1, 2, 3, 4]
    assert dialect.why_whole() is None
    # Only the rest, which speaks for the helper, is compiled again with the whole header.
    assert counters()["cxx.fallback.spurious_warning"] == 1
