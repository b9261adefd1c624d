"""With no optimiser, an edit to a function's body compiles only the files whose objects hold that body."""

import pytest

from tests.cxx.test_toolchains import own_gcc
from tests.cxx.test_written_headers import CALL, edit

VERSION = "struct Version {\n static int current() { return @; }\n};\n"
# The file names `newest`, and so `current`, but its object needs neither.
NAMES_IT = "struct Op { int newest() { return Version::current(); } int size; };\nint f(Op op) { return op.size; }"
ONE = "inline int one() { return @; }"

# A header in which `@` changes from 1 to 2, and the file that includes it.
LEFT_OUT = {
    "member": (VERSION, NAMES_IT),
    "free": (ONE, "inline int idle() { return one(); }"),
    "unevaluated": (ONE, "int f = sizeof(one());"),
    "template": (ONE, "template <class T> int idle() { return one(); }"),
    "same-name": (VERSION, "Version v;\nint f(int current) { return current; }"),
    "part-of-a-name": (ONE, "inline int idle() { return one(); }\nint one_more() { return 0; }"),
}
HELD = {
    "called": (VERSION, "int f() { return Version::current(); }"),
    "through-another": (VERSION, f"{NAMES_IT}\nint g(Op op) {{ return op.newest(); }}"),
    "through-a-table": (ONE, "struct A { virtual int v() { return one(); } };\nA *f() { return new A; }"),
    "address": (ONE, "int (*f)() = one;"),
    "static": (f"static {ONE}", CALL),
    "c-name": (f'extern "C" {ONE}', CALL),
    "constant": (f"constexpr {ONE}", "char f[one()];"),
    "deduced": ("template <int> struct N {};\ninline auto one() { return N<@>(); }", "void f(decltype(one())) {}"),
    "forced-inline": (f"__attribute__((always_inline)) {ONE}", CALL),
    "forced-by-its-prototype": (f"[[gnu::always_inline]] inline int one();\n{ONE}", CALL),
    "flattened": (ONE, f"__attribute__((flatten)) {CALL}"),
    "renamed": (f'inline int one() asm("other");\n{ONE}', CALL),
    "initialiser": (
        "int start(int);\ntemplate <int n> struct R { static inline int id = start(n); };\n"
        "inline int one() { return R<@>::id; }",
        "inline int idle() { return one(); }",
    ),
}


@pytest.mark.parametrize("case", LEFT_OUT)
def test_a_body_that_the_object_lacks(bench, case):
    header, source = LEFT_OUT[case]
    assert edit(bench, header, "1", "2", source) == "skipped"


@pytest.mark.parametrize("case", HELD)
def test_a_body_that_has_a_part_in_the_object(bench, case):
    header, source = HELD[case]
    assert edit(bench, header, "1", "2", source, flags=["-O0"]) == "compiled"


@pytest.mark.parametrize(
    "flags", [["-O1"], ["-O2", "-U__OPTIMIZE__"], ["-Og"], ["-flto", "-frandom-seed=1"]], ids=" ".join
)
def test_an_object_that_does_not_show_what_went_into_it(bench, flags):
    assert edit(bench, ONE, "1", "2", "inline int two() { return one(); }\nint f = two();", flags) == "compiled"


def test_a_function_that_is_constant_unasked(gcc_bench):
    assert (
        edit(gcc_bench, ONE, "1", "2", "constexpr int n = one();\nint f = n;", ["-fimplicit-constexpr"]) == "compiled"
    )


def test_an_optimiser_that_the_command_does_not_show(gcc_bench, monkeypatch):
    write_specs = own_gcc(gcc_bench, monkeypatch)
    write_specs("-O2")
    assert edit(gcc_bench, ONE, "1", "2", CALL) == "compiled"
    assert b"_Z3onev" not in gcc_bench.object()


@pytest.mark.parametrize(("after", "outcome"), [("tw", "failed"), ("[] { int spare; return 1; }()", "compiled")])
def test_the_new_body_is_still_checked(bench, after, outcome):
    assert edit(bench, VERSION, "1", after, NAMES_IT) == outcome


@pytest.mark.parametrize(
    ("members", "reader"),
    [
        ("int peek();", "inline int Box::peek() { return @; }"),
        ("friend int peek(Box);", "inline int peek(Box box) { return (void)box, @; }"),
        ("friend struct Spy;", "struct Spy { int peek(Box box) { return (void)box, @; } };"),
    ],
)
def test_a_body_that_is_the_only_use_of_a_private_field(clang_bench, members, reader):
    header = f"class Box {{ int n; public: Box(); {members} }};\n{reader}"
    before = "box.n" if "box" in reader else "n"
    assert (
        edit(clang_bench, header, before, "1", "Box::Box() : n(0) {}\nint g(int peek) { return peek; }") == "compiled"
    )
    assert "-Wunused-private-field" in clang_bench.plain().stderr


def test_a_body_that_only_throws(clang_bench):
    source = "inline int idle(int n) { if (n) return n; stop(); }"
    assert edit(clang_bench, "inline void stop() { @; }", "throw 1", "(void)1", source) == "compiled"


LOOP = "for (;;) { if (step(n)) break; }"
STEPS = f"int step(int);\n#define LOOP {LOOP}\ninline int one(int n = 1) {{ step(n); @ return step(n); }}"


@pytest.mark.parametrize(
    ("before", "after", "source", "outcome"),
    [
        ("LOOP", LOOP, CALL, "compiled"),
        (LOOP, "LOOP", CALL, "compiled"),
        ("LOOP", "/* steps */ LOOP", CALL, "skipped"),
        ("LOOP", LOOP, "inline int idle() { return one(); }", "skipped"),
    ],
)
def test_gcc_makes_other_code_of_the_same_tokens_in_a_macro(gcc_bench, before, after, source, outcome):
    assert edit(gcc_bench, STEPS, before, after, source) == outcome


def test_the_first_check_of_a_header_minds_no_macro_that_stays(gcc_bench):
    header = f"{STEPS.replace('@', 'LOOP')}\nint (*const taken)(int) = one;\n@"
    assert edit(gcc_bench, header, "", "int more();", "") == "skipped"
