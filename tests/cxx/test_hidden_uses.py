"""Edits that matter to a file though a simple reading finds no use of what changed."""

import pytest

from tests.cxx.bench import Bench
from tests.cxx.headers import banner
from tests.cxx.hostile import Referee
from tests.cxx.pch.project import LibraryUser, stored_bases
from tests.helpers.sweeps import spread

ONE, CALL = "inline int one() { return 1; }\n", "int f() { return one(); }"
INFO = "struct Key {};\ntemplate <class T, class = void> struct Info { static constexpr int cost = 0; };\n"
UNCLEAR = "template <class T> requires requires(T t) { -t; } T minus(T t) { return -t; }\n"
PROBE = (
    "template <class T, class = void> struct Has { enum { is = 0 }; };\n"
    "template <class T> struct Has<T, typename T::Mark> { enum { is = 1 }; };\n"
    "template <int> struct Flag {};\nstruct Node;\n@\nstruct Node { using Mark = void; };"
)
LOOP = "void g(int);\nvoid f(int n) {\n#pragma GCC unroll kTimes\nfor (int i = 0; i < n; ++i) g(i);\n}"
FIELD = "class Box { int n = 0; friend void show(Box &); public: void reset(); int spare() { return @; } };"
SIZED = "template <class T> struct V { using Size = int; };\n"
LIST = '#include "List.def"\n'
BASE, DISPATCH = "struct Base { virtual int run() = 0; };\n", "int f(Base &base) { return base.run(); }"


def case(header, before, after, source, flags="", *, above="", other="", known="", compiler="gcc"):
    """In the header, `@` changes. The source file has text `above` its #include, and may include the `other` header.

    Any of them may include the `known` one.
    """
    return header, (before, after), f'{above}\n#include "Util.h"\n{source}\n', other, known, flags.split(), compiler


def overload(call, other):
    """The edit adds a call, which an overload in the `other` header makes ambiguous."""
    known = "struct Key {};\nstruct Loose { Loose(Key); };\n"
    known += "int cost(Loose);\nint two(Key, void *);\nint operator<<(Loose, int);"
    header = '#include "Known.h"\ninline int spare(n::Key key) { return @; }'
    above, other = '#include "Other.h"', f'#include "Known.h"\nnamespace n {{ {other} }}'
    return case(header, "0", call, "", above=above, other=other, known=f"namespace n {{ {known} }}")


CASES = {
    "the head of an enum with a list": case(f"enum {{ kFirst = @,\n{LIST}}};", "1", "5", "int n = kBlue;"),
    "an enumerator after a list that ends a value": case(
        'enum { kFirst = 0, kGreen = 0 +\n#include "Other.h"\nkLast = @ };', "7", "8", "int n = kLast;", other="1,"
    ),
    "an enumerator passes the list": case("enum class E {\n@};", f"a,\n{LIST}", f"{LIST}a,\n", "E e = E::kBlue;"),
    "an initialiser like a parameter": case(
        "const int a = 2, b = 3, d = 4;\nconst int c(a * @);", "b", "d", "int n = c;"
    ),
    "a table after its type": case(
        "struct Row { int n; } const kRows[] = {{@}};", "1", "2", "int n = kRows->n;", compiler="clang"
    ),
    "a call after a compiler's own operator": case(
        "inline int one() { return @; }", "1", "2", "int f() { int all[]{__real__ one()}; return *all; }"
    ),
    "a call after two comparisons": case(
        "inline int one(int) { return @; }", "1", "2", "int f(int a, int b) { int n{a < b > one(a)}; return n; }"
    ),
    "one after two that look like a template's arguments": case(
        "inline int one() { return @; }", "1", "2", "int f(int a, int b) { int n{a<b> one()}; return n; }"
    ),
    "an enum in an alias": case("using Size = enum { kSize = @ };", "1", "2", "int n = kSize;"),
    "a field in parentheses": case("using T = int;\nstruct A { const T (all[@]); };", "1", "2", "int n = sizeof(A);"),
    "an initialiser with new": case(
        "struct Small {};\nstruct Large { int n; };\ninline const auto p(new @);", "Small", "Large", ""
    ),
    "a constrained class with a base": case(
        "template <class> concept Any = true;\ntemplate <class> struct Base {};\n"
        "template <class T> requires Any<T> struct Sized : Base<T> { char bytes[@]; };",
        *("1", "2", "int n = sizeof(Sized<int>);"),
    ),
    "an object with its class": case("constexpr struct Fn { int n = @; } fn{};", "1", "2", "int n = fn.n;", "-O1"),
    "the width of a bit-field": case(
        "constexpr int bits(int n) { return n; }\nstruct P { long a : bits(@); long b : 50; };",
        *("8", "40", "int n = sizeof(P);"),
    ),
    "a comparison in a template's head": case(
        "template <int N, bool = N >= 8> struct R { char bytes[@]; };", "1", "2", "int n = sizeof(R<1>);"
    ),
    "a call after an operator that is a word": case(
        "constexpr int bit(int) { return @; }", "1", "2", "int n;\nvoid f() { n or_eq bit(0); }", "-O1"
    ),
    "two shifts": case("constexpr int a = 1 << 2, b = @ >> 1;", "8", "16", "int n = b;", "-O1"),
    "two prototypes": case("int a() noexcept, b(@) noexcept;", "int", "long", "int n = b(1);"),
    "a name that is not ASCII": case("enum E { é = @ };", "1", "2", "int n = é;", compiler="clang"),
    "a class that a prototype declares": case("@", "void use(struct Ctx *);", "", "Ctx *p;"),
    "a constant in a pragma": case("constexpr int kTimes = @;", "2", "4", LOOP, "-O2"),
    "a macro in a pragma": case("#define kTimes @", "2", "4", LOOP, "-O2", compiler="clang"),
    "the target of an alias": case(
        'extern "C" { static inline int real() { return @; } }', "1", "2", '[[gnu::alias("real")]] int api();', "-O2"
    ),
    "a pragma in a raw string": case('const auto &text = R"(\n@#pragma x\n)";', "", "  ", ""),
    "a specialisation with a base": case(
        INFO + "struct Own {};\ntemplate <> struct Info<Own> : Info<Key> { static constexpr int cost = @; };",
        *("1", "2", "int n = Info<Own>::cost;"),
    ),
    "a parameter named like a class": case(
        INFO + "template <class Key> struct Info<Key, int> { static constexpr int cost = @; };",
        *("1", "2", "int n = Info<char, int>::cost;"),
    ),
    "a call in a requirement": case(
        "constexpr bool fits(int n) { return n < @; }\ntemplate <class T> concept C = requires { requires fits(4); };",
        *("2", "8", "int n = C<int>;"),
    ),
    "a call after a shift": case(
        "constexpr int by(int) { return @; }", "1", "2", "void f(int n) { for (int i = 0; i < n >> by(1); ++i); }"
    ),
    "an instance below an unclear end": case(
        "template <class> struct T { int idle() { return @; } };", "1", "2", UNCLEAR + "template struct T<int>;"
    ),
    "a specialisation below an unclear end": case(
        INFO + "@", "", "inline int spare() { return Info<Key>::cost; }", UNCLEAR + "template <> struct Info<Key> {};"
    ),
    "a late specialisation with a base": case(
        INFO + "@",
        *("", "inline int spare() { return Info<Key>::cost; }", "struct B {};\ntemplate <> struct Info<Key> : B {};"),
    ),
    "a result that follows an arrow": case("inline auto g() -> auto { return @; }", "0", "0L", "int n = sizeof g();"),
    "a branch for a sanitizer": case(
        ONE + "#ifdef __SANITIZE_ADDRESS__\ninline int zone() { return @; }\n#endif",
        *("1", "typo", CALL, "-fsanitize=address"),
    ),
    "an inline namespace": case(
        "inline namespace @ {}", "v1", "v2", "namespace v1 { int g(); }\nnamespace v2 { int g(); }\nint n = g();"
    ),
    "a later namespace": case(ONE + "@", "", "int stats();", '#include "Other.h"', other="namespace stats {}"),
    "a deprecated namespace": case(
        "@", "", "namespace [[deprecated]] old {}", "int n = old::g();", "-Werror", above="namespace old { int g(); }"
    ),
    "C functions in two namespaces": case(
        "namespace a { @ }",
        *("", 'extern "C" int hook(int);', '#include "Other.h"'),
        other='namespace b { extern "C" long hook(long); }',
    ),
    "the first instance of a test": case(
        PROBE, "", "inline int early() { return Has<Node>::is; }", "int n = Has<Node>::is;"
    ),
    "the same in a prototype": case(PROBE, "", "Flag<Has<Node>::is> early();", "int n = Has<Node>::is;"),
    "a friend of an unused class": case(
        "struct A {};\ninline int operator-(A);\nclass B { friend int operator-(A) { return @; } };",
        *("1", "2", "int n = -A();"),
    ),
    "a class that is declared ahead": case(
        ONE + "@", "", "using Ctx = int;", CALL, above='#include "Other.h"', other="class Ctx;"
    ),
    "and with another keyword": case(
        ONE + "@", "", "struct Ctx;", CALL, "-Wall", above='#include "Other.h"', other="class Ctx;", compiler="clang"
    ),
    "a comment that allows a fall": case(
        "inline int g(int n) { switch (n) {\ncase 1: ++n;\n// @\ncase 2: ++n; } return n; }",
        *("fall through", "next", "int n = g(1);", "-Wextra"),
    ),
    "a header that is no longer the system's": case(
        "@\ntemplate <class T> bool less(T a) { return a < 1u; }",
        "#pragma GCC system_header",
        "",
        "bool b = less(1);",
        "-Wall",
    ),
    "a macro that leaves a semicolon": case(
        "#define DECLARE int n@", "", ";", "DECLARE;", "-Wc++98-compat-extra-semi", compiler="clang"
    ),
    "a field's last use": case(
        FIELD,
        *("n", "1", '#include "Other.h"\nvoid show(Box &) {}', "-Wall"),
        other="inline void Box::reset() {}",
        compiler="clang",
    ),
    "a using-declaration that is half typed": case("namespace n {}\n@", "", "using n::;", ""),
    "the place of a lambda": case(
        "template <class T> const char *name(T) { return __PRETTY_FUNCTION__; }\n@\ninline auto hook = [] {};",
        *("", "\n", "const char *text = name(hook);"),
        compiler="clang",
    ),
    "the number of an auto": case(
        "@", "", "void spare(auto);", "auto *text = [](auto) { return __PRETTY_FUNCTION__; }(1);"
    ),
    "lines that are renumbered": case('#line 9 "in.y"\n@' + ONE, "", "\n", CALL, "-g"),
    "a namespace's name above its brace": case("@namespace u\n{\nstruct A {};\n}", "", " ", "u::A a;", "-g"),
    "lines for the linker": case("@" + ONE, "", "\n", CALL, "-O2 -flto -frandom-seed=1"),
    "assembly for the linker": case(
        '@\ninline int one() { asm(""); return 1; }', "", "//", CALL, "-flto", compiler="clang"
    ),
    "a prototype that completes a class": case(SIZED + "@", "", "V<int>::Size count();", "V<int> *p;", "-g"),
    "a converting constructor": overload("key << 1", "struct Any { Any(Key); };\nint operator<<(Any, int);"),
    "an inherited one": overload("cost(key)", "struct Any : Loose { using Loose::Loose; };\nint cost(Any);"),
    "a null pointer": overload("two(key, nullptr)", "struct Any {};\nint two(Key, Any *);"),
    "a list in braces": overload("two(key, {})", "enum Any {};\nint two(Key, Any);"),
    "the same through an alias": case(f"{SIZED}using vec = V<int>;\n@", "", "vec::Size count();", "vec *p;", "-g"),
    "or an alias template": case(
        SIZED + "template <class T> using Of = typename V<T>::Size;\n@", "", "Of<int> count();", "V<int> *p;", "-g"
    ),
    "a prototype that tests through an alias": case(
        PROBE.replace("@", "using has = Has<Node>;\n@"), "", "Flag<has::is> early();", "int n = Has<Node>::is;"
    ),
    "a member that a macro adds": case(
        '#define DUMP @\n#include "Other.h"', "", "void dump();", "Box box;", "-g", other="struct Box { int n; DUMP };"
    ),
    "a namespace that the file opens too": case(
        "@", "", "namespace u { void spare(); }", "namespace u { int n; }", "-g"
    ),
    "a member that is defined outside its namespace": case(
        "namespace t { struct Box { void fill(); }; @ }\nusing t::Box;",
        *("struct Helper {};", "", '#include "Other.h"'),
        other="inline void Box::fill() { Helper helper; }",
    ),
    "a friend that is declared ahead": case(
        "@", "", "using Pal = int;", "", above='#include "Other.h"', other="class Box { friend class Pal; };"
    ),
    "an attribute that is declared ahead": case(
        '#include "Known.h"\n@',
        *("", "inline void spare(Old *) {}", ""),
        above="struct [[deprecated]] Old;",
        known="struct Old {};",
    ),
    "an operator that hides another": case(
        '#include "Known.h"\nnamespace m { @ }',
        *("", "inline void spare(n::Key key) { key << 1; }", ""),
        above='#include "Other.h"',
        other="namespace m { struct Own {}; void operator<<(Own, int); }",
        known="namespace n { struct Key {}; }\nvoid operator<<(n::Key, int);",
    ),
    "the same tokens from another macro": case(
        '#include "Other.h"\n#define CAST(x) @',
        *("SYSTEM(x)", "((int)(x))", "int f(long n) { return CAST(n); }", "-Wold-style-cast"),
        other="#pragma GCC system_header\n#define SYSTEM(x) ((int)(x))",
    ),
    "a macro that a warning suggests": case(
        "@",
        *("", "#define FALL [[fallthrough]]", "void f(int n) { switch (n) { case 1: ++n; case 2: ++n; } }"),
        "-Wimplicit-fallthrough",
        compiler="clang",
    ),
    "a count of pasted tokens in a warning": case(
        '#include "Known.h"\n@',
        *("", "enum { JOIN(k, Spare) };", "int n = JOIN(o, ld)();"),
        known="#define JOIN(a, b) a##b\n[[deprecated]] int old();",
        compiler="clang",
    ),
    "a class that only a member's prototype declares": case(
        "struct Box { @ };", "void put(struct Item *);", "", '#include "Other.h"', other="Item *last();"
    ),
    "an override that the optimiser guesses": case(
        BASE + "inline int deep() { return @; }\ninline int near() { return deep(); }",
        *("1", "2", f'#include "Other.h"\n{DISPATCH}', "-O2"),
        other='#include "Util.h"\nstruct Only : Base { int run() { return near(); } };',
    ),
    "an instance that it guesses": case(
        BASE + "template <class T> struct Model : Base { int run() override { return 1; } };\n@",
        *("", "inline Base *spare() { return new Model<int>; }", DISPATCH, "-O2"),
    ),
    "the line that a warning is required from": case(
        '#include "Known.h"\n@',
        *("", "inline bool early() { return less(1); }", '#include "Other.h"', "-Wall"),
        above='#include "Known.h"',
        other="inline bool late() { return less(2); }",
        known="template <class T> bool less(T a) { return a < 1u; }",
    ),
}
TWICE = '#include "Util.h"\n#include "Util.h"\n'
# For each: the header's two texts, and a second file, to which the edit does more than to one that only includes it.
SECOND_FILES = {
    "code below the guard": (f"#ifndef G\n#define G\n{ONE}#endif\n@", "", "inline int two() { return 2; }", TWICE),
    "no guard": (f"@\n{ONE}", "#pragma once", "", TWICE),
    "a condition": (
        f"#pragma once\n@\n#include <assert.h>\n{ONE}",
        *("", "#ifdef assert\n#error late\n#endif", '#include <assert.h>\n#include "Util.h"'),
    ),
    "a test for a file": (
        f"#pragma once\n#if __has_include(<Other.h>)\n@\n#endif\n{ONE}",
        "",
        "typo spare;",
        '#include "Util.h"',
    ),
    "a poisoned name": (f"{ONE}@", "", '_Pragma("GCC poison old")', '#include "Util.h"\nint old;'),
    "a count": (f"{ONE}@", "enum { spare = __COUNTER__ };", "", '#include "Util.h"\nint n = __COUNTER__;'),
}


def each_version(bench, name, first=""):
    """Write a case, and say each time whether it is the edited one. Both headers start with the `first` text."""
    header, versions, source, other, known, flags, _ = CASES[name]
    bench.flags = ["-std=c++20", *flags]
    bench.write("src/main.cpp", source)
    bench.write("include/Other.h", other)
    bench.write("include/Known.h", f"#pragma once\n{first}{known}\n")
    bench.write("include/List.def", "kRed,\nkBlue,\n")
    for is_edited, text in enumerate(versions):
        bench.write("include/Util.h", f"#pragma once\n{first}{header.replace('@', text)}\n")
        yield is_edited


@pytest.mark.parametrize("name", CASES)
def test_an_edit_compiles_the_file(compilers, tmp_path, name):
    bench = Bench(tmp_path, compilers[CASES[name][-1]]())
    for is_edited in each_version(bench, name):
        assert Referee(bench).passes("main", bench.flags) or is_edited
    assert bench.report().outcome != "skipped"


@pytest.mark.parametrize("name", spread([*CASES][::8], [name for at, name in enumerate(CASES) if at % 8]))
def test_a_base_lets_no_more_edits_pass(compilers, tmp_path, name):
    outcomes = {}
    for option in ("--split=1000", "--precompile"):
        project = LibraryUser(tmp_path / option[2:7], compilers[CASES[name][-1]]())
        project.launcher[-1] = option
        for other in "abc":
            project.program(other, '#include "core.h"\n#include "Known.h"')
        for is_edited in each_version(project, name, '#include "core.h"\n'):
            for other in "" if is_edited else "abc":
                project.launch(other)
            assert project.launch().returncode == project.plain().returncode
        outcomes[option] = project.report().outcome
    assert stored_bases()
    assert outcomes["--precompile"] != "skipped" or outcomes["--split=1000"] == "skipped"


@pytest.mark.parametrize("name", SECOND_FILES)
def test_an_edit_that_does_nothing_to_the_first_file(gcc_bench, name):
    header, *versions, second = SECOND_FILES[name]
    referee = Referee(gcc_bench)
    gcc_bench.write("src/first.cpp", f'#include "Util.h"\n{CALL}\n')
    gcc_bench.write("src/second.cpp", f"{second}\n{CALL}\n")
    gcc_bench.write("more/Other.h", "")
    for text in versions:
        gcc_bench.write("include/Util.h", f"{header.replace('@', text)}\n")
        assert referee.passes("first", [])
        assert referee.passes("second", ["-I../more"]) or text is versions[1]
    assert gcc_bench.report("second").outcome != "skipped"


def test_a_macro_that_an_installed_header_tests(gcc_bench):
    bench, referee = gcc_bench, Referee(gcc_bench)
    bench.write(
        "root/usr/include/zip.h", "#ifdef ZIP_CONST\nextern const int *next;\n#else\nextern int *next;\n#endif\n"
    )
    system = [f"--sysroot={bench.root}/root"]
    for text in ("", "inline int *spare() { return next; }"):
        bench.write("include/Util.h", f"#include <zip.h>\n{ONE}{text}\n")
        for name, flags in (("first", system), ("second", [*system, "-DZIP_CONST"])):
            bench.write(f"src/{name}.cpp", f'#include "Util.h"\n{CALL}\n')
            assert referee.passes(name, flags) == (name == "first" or not text)


def test_a_generated_forward_declaration_that_moves_below_its_use(gcc_bench):
    forward, user = "class B;\n", "class A { B *b; };\n"
    gcc_bench.source("A a;")
    for text, passes in ((forward + user, True), (user + forward, False)):
        gcc_bench.write("build/gen/Toy/Ops.h.inc", banner() + text)
        assert Referee(gcc_bench).passes("main", []) == passes


def test_a_header_that_was_the_copy_of_another(gcc_bench):
    gcc_bench.write("src/main.cpp", '#include "Util.h"\n#include "Other.h"\n')
    gcc_bench.write("include/Other.h", "int count();\n")
    for result in ("int", "long"):
        gcc_bench.write("include/Util.h", f"{result} count();\n")
        assert Referee(gcc_bench).passes("main", []) == (result == "int")


def test_a_missing_directory_that_the_compiler_warns_of(gcc_bench):
    gcc_bench.source("")
    for _ in range(2):
        assert Referee(gcc_bench).passes("main", ["-Imore", "-Wmissing-include-dirs"])
        (gcc_bench.build / "more").mkdir(exist_ok=True)


def test_an_edit_to_a_source_file_that_a_header_includes_again(gcc_bench):
    bench, referee = gcc_bench, Referee(gcc_bench)
    bench.write("src/Each.h", '#pragma once\n#define AGAIN\n#include "main.cpp"\n#undef AGAIN\n')
    bench.write("src/first.cpp", '#include "Util.h"\n')
    for called, value in (("one", 2), ("two", 2), ("two", 3)):
        bench.write("include/Util.h", f"#pragma once\n{ONE}inline int two() {{ return {value}; }}\n")
        text = f'#include "Util.h"\n#include "Each.h"\n#ifdef AGAIN\nint f() {{ return {called}(); }}\n#endif\n'
        bench.write("src/main.cpp", text)
        assert all(referee.passes(name, ["-O1"]) for name in ("first", "main"))
