"""The ways in which C++ can depend on a declaration that it does not plainly spell."""

import pytest

from tests.cxx.bench import OPS_H, USES_ADD, in_both_modes
from tests.cxx.headers import op

pytestmark = in_both_modes
PASTE = "#define OP(stem) stem##Op\n"
OUTER = "struct SubOp { static int value() { return 100; } };\n"


def test_a_pasted_name_counts(bench):
    bench.source(PASTE + "int use() { return toy::OP(Mul)::value(); }")
    assert bench.compiles() == 1
    assert bench.kept() == {"toy::MulOp"}
    bench.ops["MulOp"]["value"] = 7
    bench.generate()
    assert bench.compiles() == 1
    assert bench.reasons() == [("declaration_changed", "toy::MulOp")]


def test_a_name_pasted_inside_a_kept_declaration_counts(bench):
    bench.write("include/Ops.h", PASTE + "struct MulOp { static int value() { return 50; } };\n" + OPS_H)
    bench.ops = {"MulOp": op(2), "AddOp": op("OP(\n\n\n\n\n\n\n\n\n\nMul)::value()"), "NegOp": op()}
    bench.generate()
    bench.source(USES_ADD)
    assert bench.compiles() == 1
    bench.write("include/Ops.h", PASTE + OPS_H)
    assert bench.compiles() == 1
    assert bench.kept() == {"toy::AddOp", "toy::MulOp"}


def test_comments_dead_branches_and_unused_macros_name_nothing(bench):
    bench.source("// MulOp\n#if 0\ntoy::MulOp x;\n#endif\n#define NEVER toy::MulOp\ntoy::AddOp add;")
    assert bench.compiles() == 1
    assert bench.kept() == {"toy::AddOp"}


def test_an_adaptor_keeps_only_what_it_needs(gcc_bench):
    gcc_bench.source("toy::MulOpAdaptor adaptor;")
    assert gcc_bench.compiles() == 1
    assert gcc_bench.kept() == {"toy::MulOp"}


@pytest.mark.parametrize("name", ["SubOp", "OP(Sub)"])
def test_a_new_op_that_hides_an_outer_name_reaches_its_users(bench, name):
    bench.write("include/Outer.h", "struct OP(Sub) { static int value() { return 100; } };\n")
    bench.source(PASTE + f'#include "Outer.h"\nnamespace toy {{ int use() {{ return {name}::value(); }} }}')
    bench.compiles()
    before = bench.object()
    bench.ops["SubOp"] = op(3)
    bench.generate()
    assert bench.compiles() == 1
    assert bench.object() != before
    assert bench.reasons() == [("declaration_added", "toy::SubOp")]


def test_a_new_op_that_makes_a_name_ambiguous_fails_its_users(bench):
    bench.source(OUTER + "using namespace toy;\nint use() { return SubOp::value(); }")
    bench.compiles()
    bench.ops["SubOp"] = op(3)
    bench.generate()
    bench.fails_like_plain()


def test_a_new_namespace_that_hides_an_outer_name_reaches_its_users(gcc_bench):
    bench = gcc_bench
    bench.source("namespace util { int size; }\nnamespace toy { int use() { return util::size; } }")
    bench.compiles()
    bench.generate(between="namespace util { class Unused; }")
    bench.fails_like_plain()


def test_a_namespace_outlives_its_members(bench):
    bench.flags += ["-Wmissing-include-dirs", "-Werror"]
    bench.source("using namespace toy;\nusing namespace toy::detail;")
    assert bench.compiles() == 1
    assert bench.kept() == set()


def test_a_removed_op_fails_its_users(gcc_bench):
    gcc_bench.source("toy::MulOp mul;")
    gcc_bench.compiles()
    del gcc_bench.ops["MulOp"]
    gcc_bench.generate()
    gcc_bench.fails_like_plain()


def test_a_specialisation_stays_with_its_subject(bench):
    bench.source("int id() { return TypeId<toy::AddOp>::get(); }")
    assert bench.compiles() == 1
    assert bench.kept() == {"toy::AddOp"}


@pytest.mark.parametrize(
    "member",
    [
        "static inline int registered = enrol();",
        "inline static int (*hook)() = (enrol(), nullptr);",
        "__attribute__((used)) static int dump() { return enrol(); }",
        "KEPT static int dump() { return enrol(); }",
        "REGISTER",
        "enum { Id = NEXT };",
        "}; int registered = enrol(); struct Rest {",
        "ESCAPE",
    ],
)
def test_what_acts_without_being_named_stays(gcc_bench, member):
    bench = gcc_bench
    macros = """int enrol();
#define KEPT __attribute__((used))
#define STATIC_INLINE static inline
#define REGISTER STATIC_INLINE int registered = enrol();
#define NEXT __COUNTER__
#define ESCAPE }; int registered = enrol(); struct Rest {
"""
    bench.write("include/Ops.h", macros + OPS_H)
    bench.source("int use() { return toy::AddOp::value() + NEXT; }")
    bench.compiles()
    before = bench.object()
    bench.ops["MulOp"]["extra"] = member
    bench.generate()
    assert bench.compiles() == 1
    assert bench.object() != before


def test_a_friend_definition_stays_for_its_callers(gcc_bench):
    bench = gcc_bench
    bench.source("namespace toy { int helper(); }\nint use() { return toy::helper(); }")
    bench.compiles()
    bench.ops["MulOp"]["extra"] = "friend int helper() { return 4; }"
    bench.generate()
    assert bench.compiles() == 1


def test_an_op_whose_name_is_a_macro_stays(gcc_bench):
    bench = gcc_bench
    bench.write("include/Ops.h", OUTER + "#define NewOp SubOp\n" + OPS_H)
    bench.source("namespace toy { int use() { return SubOp::value(); } }")
    bench.compiles()
    bench.ops["NewOp"] = op(3)
    bench.generate()
    assert bench.compiles() == 1


@pytest.mark.parametrize("ending", ["\\", "\\  ", "\\\r"])
def test_a_comment_that_ends_in_a_backslash_swallows_the_next_line(bench, ending):
    bench.flags += ["-w"]
    members = "static int pick(long) {{ return 1; }}\n/// a note {}\nstatic int pick(int) {{ return 2; }}"
    bench.source("int use() { return toy::AddOp::pick(0); }")
    objects = set()
    for end in ("", ending):
        bench.ops["AddOp"]["extra"] = members.format(end)
        bench.generate()
        assert bench.compiles() == 1
        objects.add(bench.object())
    assert len(objects) == 2


def test_a_backslash_in_an_unused_description_still_gets_its_warning(gcc_bench):
    bench = gcc_bench
    bench.flags += ["-Wall", "-Werror"]
    bench.source("toy::AddOp add;")
    bench.compiles()
    bench.ops["MulOp"]["description"] = "a diagram \\\nmore"
    bench.generate()
    bench.fails_like_plain()


def test_a_raw_string_keeps_lines_that_look_like_comments(bench):
    bench.source("const char *use() { return toy::AddOp::text(); }")
    for line in ("// one }", "// two }"):
        bench.ops["AddOp"]["extra"] = f'static const char *text() {{ return R"x(\n{line}\n#endif\n)x"; }}'
        bench.generate()
        assert bench.compiles() == 1
        assert bench.kept() == {"toy::AddOp"}


def test_a_name_after_a_raw_string_that_looks_like_a_directive_counts(bench):
    bench.source('const char *text = R"(\n#define X 1)"; toy::MulOp mul;')
    assert bench.compiles() == 1


def test_a_fall_through_comment_is_kept(gcc_bench):
    bench = gcc_bench
    bench.flags += ["-Wimplicit-fallthrough", "-Werror"]
    bench.ops["AddOp"]["extra"] = (
        "static int f(int a) { switch (a) { case 1: a++;\n// fall through\ncase 2: a++; } return a; }"
    )
    bench.generate()
    bench.source("int use(int a) { return toy::AddOp::f(a); }")
    assert bench.compiles() == 1


@pytest.mark.parametrize("location", ["__LINE__", "HERE", "where()[0]"])
def test_a_kept_declaration_that_records_its_location_is_still_exact(bench, location):
    where = "inline const char *where(const char *file = __builtin_FILE()) { return file; }\n"
    bench.write("include/Ops.h", where + "#define HERE __LINE__\n" + OPS_H)
    bench.ops["MulOp"]["extra"] = "static const char *file() { return where(); }"
    bench.ops["MulOp"]["value"] = location
    bench.source("int use() { return toy::MulOp::value(); }\nconst char *file() { return toy::MulOp::file(); }")
    for description in ("", "moves\nthe lines"):
        bench.ops["AddOp"]["description"] = description
        bench.generate()
        # The name of the file does not move.
        assert bool(bench.compiles()) == (not description or location != "where()[0]")


def test_a_macro_in_an_unused_declaration_counts(bench, is_sliced):
    bench.ops["MulOp"]["extra"] = "\n#define SURPRISE 4\n"
    bench.generate()
    bench.source("int use() { return SURPRISE; }")
    assert bench.compiles() == 1
    assert list(bench.report().whole_headers.values()) == ["it holds an unexpected #define"] * is_sliced
    bench.ops["MulOp"]["extra"] = "\n#define SURPRISE 5\n"
    bench.generate()
    assert bench.compiles() == 1


def test_a_new_macro_in_an_unused_declaration_is_noticed(gcc_bench):
    bench = gcc_bench
    bench.source("#ifdef SURPRISE\nint surprise;\n#endif")
    bench.compiles()
    bench.ops["MulOp"]["extra"] = "\n#define SURPRISE\n"
    bench.generate()
    assert bench.compiles() == 1
    assert bench.reasons() == [("file_changed", "Ops.h.inc")]


def test_a_guard_restored_by_a_pragma_is_respected(bench):
    pragmas = '#pragma push_macro("GET_OP_CLASSES")\n#undef GET_OP_CLASSES\n#pragma pop_macro("GET_OP_CLASSES")\n'
    bench.write("src/main.cpp", f'#define GET_OP_CLASSES\n{pragmas}#include "Toy/Ops.cpp.inc"\n')
    assert bench.compiles() == 1


def test_an_error_is_the_plain_compilers(bench):
    bench.ops["MulOp"]["value"] = "undeclared"
    bench.generate()
    bench.source("toy::MulOp mul;")
    bench.fails_like_plain()
    assert bench.report().outcome == "failed"


def test_a_header_that_stops_being_understood_counts_whole(gcc_bench):
    bench = gcc_bench
    bench.source("toy::AddOp add;")
    bench.compiles()
    for value in (2, 3):
        bench.ops["MulOp"]["value"] = value
        bench.generate(between="inline int (*odd())(int) { return nullptr; }")
        assert bench.compiles() == 1
        assert bench.reasons() == [("unsliceable", "Ops.h.inc")]
