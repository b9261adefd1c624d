"""Generated headers that are each sound, and that clash in what the file does not use."""

import pytest

from tests.cxx.bench import counters
from tests.cxx.headers import banner, enums_header, op, ops_header, passes_header

OPS, PASSES = "#define GET_OP_CLASSES\n", "#define GEN_PASS_REGISTRATION\nvoid enrol(const char *);\n"
FOO_OP = (OPS, ops_header({"Foo": op()}))
FOO_ENUM = ("", enums_header({"Foo": "|"}))
# For each: the lines before the #include and the generated text, of two headers. With None, the second is written.
CLASHES = {
    "an enum in both": (FOO_ENUM, FOO_ENUM),
    "an op in both": (FOO_OP, FOO_OP),
    "an op and an enum": (FOO_OP, FOO_ENUM),
    "a forward declaration and an enum": (("", FOO_OP[1]), FOO_ENUM),
    "an op and a namespace": (FOO_OP, ("", enums_header({"Mode": ""}, "toy::Foo"))),
    "a pass in both": ((PASSES, passes_header(["Fold"])), (PASSES, passes_header(["Clean", "Fold"]))),
    "two groups of passes with one name": ((PASSES, passes_header(["Fold"])), (PASSES, passes_header(["Clean"]))),
    "two result types": (("", f"{banner()}int make();\n"), ("", f"{banner()}long make();\n")),
    "an op and a written class": (FOO_OP, ("namespace toy { struct Foo {}; }\n", None)),
    "an op and a written namespace": (FOO_OP, ("namespace toy { namespace Foo {} }\n", None)),
    "a pass and a written function": ((PASSES, passes_header(["Fold"])), ("inline void registerFold() {}\n", None)),
}


def write_header(bench, name, before, generated):
    include = f'#include "{name}.h.inc"\n' if generated else ""
    bench.write(f"include/{name}.h", f'#include "Prelude.h"\n{before}{include}')
    bench.write(f"build/gen/{name}.h.inc", generated or "")


@pytest.mark.parametrize(("first", "second"), CLASHES.values(), ids=CLASHES)
@pytest.mark.parametrize("order", ["AB", "BA"])
def test_a_clash_fails_as_it_does_plainly(gcc_bench, first, second, order):
    bench = gcc_bench
    bench.write("src/main.cpp", "".join(f'#include "{name}.h"\n' for name in order))
    write_header(bench, "A", *first)
    # The clash comes with an edit, so a skip is considered first.
    write_header(bench, "B", *((second[0], banner()) if second[1] else ("", None)))
    bench.compiles()
    write_header(bench, "B", *second)
    bench.fails_like_plain()


@pytest.mark.parametrize("header", [FOO_OP, FOO_ENUM, (PASSES, passes_header(["Fold"]))], ids=["op", "enum", "pass"])
def test_a_header_that_is_included_twice(bench, header):
    write_header(bench, "A", *header)
    bench.write("src/main.cpp", '#include "A.h"\n#include "A.h"\n')
    bench.fails_like_plain()


def test_what_may_be_declared_twice_is_still_left_out(gcc_bench):
    write_header(gcc_bench, "A", "", FOO_OP[1])
    write_header(gcc_bench, "B", *FOO_OP)
    gcc_bench.write("src/main.cpp", '#include "A.h"\n#include "B.h"\n')
    assert (gcc_bench.compiles(), counters()["cxx.compiled.sliced"]) == (1, 1)
    assert list(gcc_bench.build.glob(".odsbuild/cxx/parts/*/Foo*")) == []
