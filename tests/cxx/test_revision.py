"""After an edit to a source file, its headers are not read again, and later skips are decided as if they had been."""

import pytest

from tests.cxx.bench import in_both_modes
from tests.cxx.headers import op

MACROS = "#pragma once\n#define OP(name) toy::name##Op\n#define PICK toy::AddOp\n"
HEAD = """\
/* #include "Missing.h" */
#include "Macros.h" // first
#include <limits.h>
#define TWICE(value) \\
  ((value) * 2)
const char *text = R"(
#define not a directive
)";
"""


def reads_headers(bench):
    """Whether the last launch gave the preprocessor a source file of the project."""
    return any("-E" in run and any("/src/" in word for word in run) for run in bench.runs())


def edit_op(bench, name, value):
    bench.ops[name] = op(value)
    bench.generate()


@pytest.fixture(autouse=True)
def with_macros(bench):
    bench.write("include/Macros.h", MACROS)
    bench.flags = ["-O0"]


@in_both_modes
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_name_that_only_a_macro_makes_is_used_after_the_edit(bench, newline):
    for body in ("1", "TWICE(OP(Mul)::value()) + CHAR_BIT"):
        text = f"{HEAD}\nint use(int n) {{\n  assert(n > INT_MIN);\n  return {body};\n}}"
        bench.source(text.replace("\n", newline))
        assert bench.compiles() == 1
    assert not reads_headers(bench)
    assert bench.kept() == {"toy::MulOp"}
    edit_op(bench, "AddOp", 5)
    assert bench.compiles() == 0
    edit_op(bench, "MulOp", 6)
    assert bench.compiles() == 1


def test_a_macro_means_what_it_does_at_its_place(bench):
    bench.write("include/Later.h", "#undef PICK\n#define PICK toy::MulOp\n")
    for early, late, used in (("0", "0", set()), ("PICK", "0", {"toy::AddOp"}), ("0", "PICK", {"toy::MulOp"})):
        bench.source(f'#include "Macros.h"\nint a = sizeof({early});\n#include "Later.h"\nint b = sizeof({late});')
        assert (bench.compiles(), bench.kept(), reads_headers(bench)) == (1, used, not used)


def test_another_file_with_the_same_directives_needs_no_reading_either(bench):
    for name, used in (("first", "Add"), ("second", "Mul")):
        bench.source(f'#include "Macros.h"\nint use() {{ return OP({used})::value(); }}', name)
        assert (bench.compiles(name), bench.kept(name)) == (1, {f"toy::{used}Op"})
    assert not reads_headers(bench)
    assert "first.cpp" not in (bench.build / "second.d").read_text()
    assert bench.compiles("second") == 0


RESTORES = '#pragma push_macro("PICK")\n#undef PICK\n#pragma pop_macro("PICK")\n'
COUNTS = "#define UNIQUE __COUNTER__\nenum { first = UNIQUE };\n"


@pytest.mark.parametrize(
    ("header", "before", "after"),
    [
        (RESTORES, "", "int use = PICK::value();"),
        (COUNTS, "", "int use = UNIQUE + PICK::value();"),
        ("", '/*\n#include "Macros.h"\n*/', '#include "Macros.h"\nint use = PICK::value();'),
        ("", '#if 0\n#include "Missing.h"\n#endif', '#if 0\n#include "Missing.h"\n#endif\nint use = PICK::value();'),
    ],
    ids=["saved macro", "counter", "comment", "dead include"],
)
def test_in_doubt_the_headers_are_read(bench, header, before, after):
    bench.write("include/Odd.h", f'#include "Macros.h"\n{header}')
    for text in (before, after):
        bench.source(f'#include "Odd.h"\n{text}')
        assert (bench.compiles(), reads_headers(bench), bench.kept()) == (
            1,
            True,
            {"toy::AddOp"} if "PICK" in text else set(),
        )


def test_a_header_that_changed_or_appeared_is_read(bench):
    bench.source('#include "Macros.h"')
    bench.compiles()
    for number, (path, used) in enumerate((("include/Macros.h", "Mul"), ("src/Macros.h", "Add"))):
        bench.write(path, f"#define PICK toy::{used}Op\n")
        bench.source(f'#include "Macros.h"\nint use = PICK::value() + {number};')
        assert (bench.compiles(), bench.kept()) == (1, {f"toy::{used}Op"})


def test_an_edit_that_reads_the_clock_is_not_stored(bench):
    for text in ("", "const char *built = __TIME__;"):
        bench.source(text)
        bench.launch()
    assert bench.launch().compiles == 1
