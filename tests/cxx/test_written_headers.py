"""Hand-written headers are tracked by declaration: which edits compile a file, and which do not."""

import pytest

from tests.cxx.bench import OPS_H
from tests.cxx.hostile import Referee

ONE = "inline int one() { return 1; }"
CALL = "int f() { return one(); }"
BOX = "struct Box {\n int n;\n int value() const { return n; }\n @\n};"
OPEN = "int f(Box box) { return box.value(); }"
TRAIT = "template <class T> struct Trait {\n static int used() { return 1; }\n @\n};"

# A header in which `@` changes from the second text to the third, and the file that includes it.
UNUSED = {
    "comment": (f"@\n{ONE}", "", "// Small.\n/* Very. */", CALL),
    "comment-like-a-line": (f"@\n{ONE}", "", "// As in #1, but #line is not meant.", CALL),
    "layout": ("@", ONE, "inline int\none( ) {\n  return 1 ;\n}", CALL),
    "pointer-style": ("template <class T> struct V {};\nint two(V<int>@a);", " *", "* ", "int f = two(nullptr);"),
    "parameter": ("int two(const char *@, int);", "a", "text", 'int f() { return two("", 1); }'),
    "virtual-parameter": (BOX.replace("@", "virtual int run(int @);\n Box(int @);"), "a", "\n count", OPEN),
    "prototype": (f"@\n{ONE}", "", "int two(int);\nlong three(const char *name);", CALL),
    "body": (f"{ONE}\ninline int two() {{ return @; }}", "2", "1 + 1", CALL),
    "class": (f"@\n{ONE}", "struct Spare { int a; };", "", CALL),
    "constant": (f"@\n{ONE}", "constexpr int limit = 1;", "constexpr int limit = 2;", CALL),
    "macro": (f"#define SPARE @\n{ONE}", "1", "2", CALL),
    "macro-in-unused": (f"#define SPARE @\n{ONE}\ninline int two() {{ return SPARE; }}", "1", "2", CALL),
    "beside-an-override": (
        f"{ONE}\nstruct Job {{ virtual int run() {{ return 1; }} }};\ninline int two(Job &job) {{ return @; }}",
        *("1", "job.run()", CALL),
    ),
    "member-body": (BOX, "int other() { return 1; }", "int other() { return 2; }", OPEN),
    "member": (BOX, "", "bool isOld() const;", OPEN),
    "free-like-member": (BOX.replace("@", "") + "\n@", "", "namespace util { int value(int); }", OPEN),
    "free-like-override": (
        "struct Base { virtual int *make(int); };\n@",
        "",
        "namespace util { int *make(int); }",
        "struct Mine : Base { int *make(int) override; };\nint *f(Base &base) { return base.make(1); }",
    ),
    "trait": (TRAIT, "int idle() { return T::a; }", "int idle() { return T::b; }", "int f = Trait<int>::used();"),
    "specialisation": (
        f"{ONE}\ntemplate <class T> struct Info;\ntemplate <> struct Info<int> {{ @ }};",
        "int a;",
        "long a;",
        CALL,
    ),
    "unused-assertion": (f"#include <assert.h>\n@\ninline void g(int x) {{ assert(x); }}\n{ONE}", "", "\n", CALL),
}
USED = {
    "body": ("inline int one() { return @; }", "1", "2", CALL, "one"),
    "callee": ("inline int two() { return @; }\ninline int one() { return two(); }", "1", "2", CALL, "two"),
    "overload": ("inline int one(long) { return 1; }\n@", "", "int one(int);", "int f = one(1);", "one"),
    "found-by-argument": (
        "template <class T> int ask(T t) { return tell(t); }\nnamespace n { struct A {}; int tell(A, long = 0); @ }",
        "",
        "template <class T = int> int tell(A &&);",
        "int f = sizeof(n::A) + ask(n::A());",
        "n::tell",
    ),
    "space": ("inline int one(int a = 3) { return a @ a; }", "- -", "-- -", CALL, "one"),
    "product": ("inline int one(int) { return @; }", "1", "2", "int n = 1, all[] = {n * one(n)};", "one"),
    "default-argument": ("int one(int = @);", "1", "2", CALL, "one"),
    "field": (BOX, "", "long pad;", OPEN, "Box"),
    "destructor": (BOX, "", "~Box();", OPEN, "Box"),
    "access": ("struct Box {\n@:\n int value();\n};", "public", "private", OPEN, "Box::value"),
    "override": (
        "struct Base { virtual int run() { return 1; } };\nstruct Box : Base { @ };",
        "",
        "int run() { return 2; }",
        "Base *f() { return new Box; }",
        "Box::run",
    ),
    "loop": (
        "struct R { int *p; int *begin() { return p; } int *end() { return p + @; } };",
        "1",
        "2",
        "int f(R r) { int n = 0; for (int x : r) n += x; return n; }",
        "R",
    ),
    "template-prototype": (TRAIT, "", "typename T::type idle();", "int f = Trait<int>::used();", "Trait"),
    "instantiation": (
        TRAIT,
        "int idle() { return 1; }",
        "int idle() { return 2; }",
        "template struct Trait<int>;",
        "Trait::idle",
    ),
    "private-field": (
        "class Box { int n; public: Box(); int other() { return @; } };",
        "n",
        "1",
        "Box::Box() : n(0) {}",
        "Box::other",
    ),
    "redeclared": ("namespace n { @ }", "", "long g();", "namespace n { int g() { return 1; } }", "n::g"),
    "enumerator": ("enum E { a, @ c };", "", "b,", "int f() { return c; }", "E"),
    "initialiser": ("int start();\n@", "", "static int started = start();", "", "started"),
    "value-or-type": ("struct R { R(int); };\nconst int n = 1;\n@", "", "static R entry(n);", "", "entry"),
    "namespace": ("namespace n { @ }", "", "namespace util {}", "int util;\nnamespace n { int f = util; }", "n::util"),
    "assertion": ("#include <assert.h>\n@\ninline void g(int x) { assert(x); }", "", "\n", "void f() { g(1); }", "g"),
    "line": ("@\ninline int one() { return __LINE__; }", "", "\n", CALL, "one"),
    "callers-line": (
        "inline int at(int n = __builtin_LINE()) { return n; }\n@\ninline int one() { return at(); }",
        "",
        "\n",
        CALL,
        "one",
    ),
}


def edit(bench, header, before, after, source, flags=("-Wall",), above=""):
    """What the launcher does after that edit. All its results are held against the plain compiler's."""
    bench.write("src/main.cpp", f'{above}#include "Util.h"\n{source}\n')
    referee = Referee(bench)
    for text in (before, after):
        bench.write("include/Util.h", f"#pragma once\n{header.replace('@', text)}\n")
        assert referee.passes("main", list(flags)) or text is after
    return bench.report().outcome


@pytest.mark.parametrize("case", UNUSED)
def test_an_edit_to_what_is_not_used(bench, case):
    assert edit(bench, *UNUSED[case], flags=["-O1"]) == "skipped"


@pytest.mark.parametrize("case", USED)
def test_an_edit_to_what_is_used_is_named(gcc_bench, case):
    *texts, subject = USED[case]
    assert edit(gcc_bench, *texts) != "skipped"
    assert subject in [name for _, name in gcc_bench.reasons()]


def test_a_fragment_with_assembly_casts_no_doubt(gcc_bench):
    gcc_bench.write("include/Steps.inc", 'asm("");\n')
    source = f'{CALL}\nvoid g() {{\n#include "Steps.inc"\n}}'
    assert edit(gcc_bench, f"{ONE}\n@", "", "int two(int);", source) == "skipped"


def test_a_typo_that_nobody_uses_fails_the_build(bench):
    assert edit(bench, f"{ONE}\ninline int two() {{ return @; }}", "2", "tw", CALL) == "failed"


def test_a_change_breaks_an_unused_declaration_of_another_header(bench):
    bench.write("include/Other.h", '#include "Util.h"\ninline int three() { return two(); }\n')
    assert edit(bench, f"{ONE}\nint two(@);", "", "int", f'#include "Other.h"\n{CALL}') == "failed"


@pytest.mark.parametrize(
    "keeper",
    [
        "static int kept() { return Box().other(); }",
        "inline int pass() { return Box().other(); }\nstatic int kept() { return pass(); }",
        "static int kept() { return ask(Box()); }",
        "template <class T> struct R { static inline int id = T().other(); };\ninline int g() { return R<Box>::id; }",
    ],
)
def test_code_that_is_emitted_though_nothing_uses_it(gcc_bench, keeper):
    gcc_bench.write("include/Other.h", f"template <class T> int ask(T t) {{ return t.other(); }}\n{keeper}\n")
    source = '#include "Other.h"\nstruct Mine { int other(); };\nint f() { return ask(Mine()); }'
    header = "struct Box { int other() { return @; } };"
    assert edit(gcc_bench, header, "1", "2", source, flags=["-O0"]) == "compiled"


def test_an_overload_counts_by_its_parameters_and_not_its_result(bench):
    header = "struct Load {};\ntemplate <class T> int weigh(T t) { return cost(t); }\nint cost(Load, long = 0);\n"
    header += "inline int spare() { return @; }"
    source = "struct Foreign {};\nForeign cost(Load);"
    assert edit(bench, header, "1", "weigh(Load())", source) == "failed"


def test_a_warning_that_is_placed_in_an_option(bench):
    header = f"{ONE}\ninline int two() {{ return @; }}"
    assert edit(bench, header, "2", "RATE", CALL, flags=["-DRATE=2.5", "-Wconversion"]) == "compiled"


def test_a_warning_of_the_command_prevents_no_skip(bench):
    header = f"{ONE}\ninline int two() {{ return @; }}"
    assert edit(bench, header, "2", "3", CALL, flags=["-Dmain_EXPORTS", "-DRATE=1", "-DRATE=2"]) == "skipped"


@pytest.mark.parametrize("after, outcome", [("3", "skipped"), ("narrow(2.5)", "compiled")])
def test_a_warning_in_a_template_that_the_file_instantiates(bench, after, outcome):
    bench.write("include/Other.h", "#pragma once\ntemplate <class T> int narrow(T value) { return value; }\n")
    header = '#include "Other.h"\ninline int two() { return @; }'
    source, above = "int f() { return narrow(1.5); }", '#include "Other.h"\n'
    assert edit(bench, header, "2", after, source, flags=["-Wconversion"], above=above) == outcome


def test_a_layout_that_a_warning_can_hold(gcc_bench):
    header = f"{ONE}\ninline int two(int a) {{\n  if (a)\n    a++;\n@a--;\n  return a;\n}}"
    assert edit(gcc_bench, header, "  ", "    ", CALL) == "compiled"


@pytest.mark.parametrize(("after", "outcome"), [("int two(int);\n", "skipped"), ("", "compiled")])
def test_with_debug_information_only_an_edit_below_what_is_used_is_skipped(gcc_bench, after, outcome):
    assert edit(gcc_bench, "@", ONE, f"{ONE}\n{after}" if after else f"\n{ONE}", CALL, ["-g"]) == outcome


@pytest.mark.parametrize(("before", "after"), [("constexpr int k = 1;", "constexpr int k = 2;"), ("", "\n")])
def test_debug_information_describes_a_constant_that_is_not_used(gcc_bench, before, after):
    assert edit(gcc_bench, f"{ONE}\n@\nconstexpr int limit = 1;", before, after, CALL, ["-g"]) == "compiled"


@pytest.mark.parametrize(("mark", "ending"), [("\ufeff", "\n"), ("", "\r\n"), ("\ufeff", "\r\n")])
def test_files_as_editors_save_them(bench, mark, ending):
    bench.write("src/main.cpp", f'#include "Util.h"\n{CALL}\n')
    for used, unused, compiles in ((1, 1, 1), (1, 2, 0), (2, 2, 1)):
        text = f"#pragma once\ninline int one() {{ return {used}; }}\ninline int two() {{ return {unused}; }}\n"
        bench.write("include/Util.h", mark + text.replace("\n", ending))
        assert bench.compiles() == compiles


@pytest.mark.parametrize(
    ("includer", "user"),
    [
        ('#define KIND(name) inline int is##name() { return 1; }\n#include "Kinds.def"', "int g = isBlue();"),
        ('#define KIND(name) name,\nenum class Kind {\n#include "Kinds.def"\n};', "int g = int(Kind::Blue);"),
        ('#define KIND(name) name,\nenum {\n#include "Kinds.def"\n};', "int g = Blue;"),
        ('#define KIND(name) int name;\nstruct Kinds {\n#include "Kinds.def"\n};', "Kinds g;"),
    ],
)
def test_a_fragment_that_people_write(gcc_bench, includer, user):
    bench = gcc_bench
    bench.write("include/Util.h", f"{ONE}\n{includer}\n")
    bench.write("src/main.cpp", f'#include "Util.h"\n{CALL}\n')
    bench.write("src/user.cpp", f'#include "Util.h"\n{user}\n')
    for kinds, compiles in (("Blue", [1, 1]), ("Red Blue", [0, "is##" not in includer])):
        bench.write("include/Kinds.def", "".join(f"KIND({kind})\n" for kind in kinds.split()))
        assert [bench.compiles(), bench.compiles("user")] == compiles


def test_a_prototype_that_is_not_reached_pins_no_op(gcc_bench):
    bench = gcc_bench
    bench.write("include/Ops.h", f"{OPS_H}toy::MulOp makeProduct(int factor);\n")
    bench.source("int use() { return toy::AddOp::value(); }")
    bench.compiles()
    bench.ops["MulOp"]["value"] = 9
    bench.generate()
    assert (bench.compiles(), bench.kept()) == (0, {"toy::AddOp"})


def test_a_header_that_needs_what_comes_before_it(gcc_bench):
    gcc_bench.write("include/Needy.h", "inline int two() { return one(); }\n")
    gcc_bench.write("include/Util.h", f'{ONE}\n#include "Needy.h"\n')
    gcc_bench.write("src/main.cpp", f'#include "Util.h"\n{CALL}\n')
    gcc_bench.compiles()
    gcc_bench.write("include/Needy.h", "inline int two() { return one() + 1; }\n")
    assert gcc_bench.compiles() == 0


@pytest.mark.parametrize(
    ("header", "why"),
    [("int (*pick(int))(int) { return 0; }\n@", "has no clear end"), ("struct Open {\n@", "leaves a brace open")],
)
def test_explain_says_why_a_header_counts_whole(gcc_bench, header, why):
    assert edit(gcc_bench, header, "", "int two(int);", "};" * ("Open" in header)) == "compiled"
    assert why in str(gcc_bench.report().reasons[0])


@pytest.mark.parametrize("mode", ["--precompile", "--split"])
def test_fast_mode_skips_too(gcc_bench, mode):
    gcc_bench.chain = [mode]
    for unused, compiles in ((1, 1), (2, 0)):
        gcc_bench.write("include/Ops.h", f"{OPS_H}inline int spare() {{ return {unused}; }}\n")
        gcc_bench.source("int use() { return toy::AddOp::value(); }")
        assert gcc_bench.launch().compiles == compiles


@pytest.mark.parametrize(("pragma", "outcome"), [("diagnostic pop", "skipped"), ("diagnostic push", "compiled")])
def test_a_pragma_ahead_counts_only_while_it_is_in_force(gcc_bench, pragma, outcome):
    lines = ["diagnostic push", 'diagnostic warning "-Wshadow"', pragma]
    gcc_bench.write("include/Strict.h", "".join(f"#pragma GCC {line}\n" for line in lines))
    gcc_bench.write("src/main.cpp", '#include "Strict.h"\n#include "Util.h"\n')
    for value in (1, 2):
        gcc_bench.write("include/Util.h", f"inline int two() {{ return {value}; }}\n")
        gcc_bench.compiles()
    assert gcc_bench.report().outcome == outcome
