"""Unused code that is the first to ask for a template moves it up in the compiler's work, and may change the object."""

import pytest

from odsbuild.cxx.objects.comparison import differ_only_in_order
from tests.cxx.bench import Bench

LIBRARY = """\
int say(const char *);
template <int N> [[gnu::noinline]] static inline int own(int n) { return n * N + say(""); }
template <class T> int first(T n) { return own<3>(n) + say("first"); }
template <class T> int second(T n) { return own<5>(n) + say("second"); }
template <class T> int second(T n, T) { return own<7>(n); }
template <class T> int twin(T n) { return second(n); } template <class T> int twin(T n, T) { return n; }
template <class T> int calm(T n) { return n; }
template <class T> int guarded(T n) { struct Guard { ~Guard() { say(""); } } guard; return calm(n); }
template <class T> int around(T n) { return second(n); }
template <class T> int dead(T n) { if (sizeof(T) > 99) calm(n); return n; }
#ifdef __EXCEPTIONS
template <class T> int careful(T n) { try { return dead(n); } catch (...) { return first(n); } }
#endif
template <class T> int pong(T n);
template <class T> int ping(T n) { return n ? pong(n - 1) + say("a") * n : 0; }
template <class T> int pong(T n) { return n ? ping(n - 2) * say("b") + say("c") : 1; }
template <class T> struct Left { virtual int get() { return say("left"); } };
template <class T> struct Right { virtual int get() { return say("right"); } };
template <class T> struct Spare { virtual int get() { return VIRTUAL; } };
template <class T> int (*hook)(T) = second<T>;
struct Text { Text(const char * = "text"); };
struct Line { Line(const char * = "line"); };
struct Page { Text text; };
struct Book { Line line; };
"""
INLINED = "template <class T> [[gnu::always_inline]] inline int\ncall(T job) { return job(); }\n"
BOTH = "int use(int n) { int a = first(n); return a + second(n); }"
BARE, THROWING, OPTIMISED = ["-fno-exceptions"], [], ["-O2", "-fno-exceptions"]
# For each: the unused body before and after, the file's code, and the builds in which the plain object changes.
EDITS = {
    "a use is gained": ("", "second(1);", BOTH, ("gcc", BARE), ("clang", BARE), ("clang", OPTIMISED)),
    "a use is lost": ("second(1);", "", BOTH, ("gcc", THROWING), ("clang", THROWING)),
    "two uses are swapped": ("first(1); second(1);", "second(1); first(1);", BOTH, ("gcc", BARE), ("clang", BARE)),
    "a use becomes direct": ("around(1);", "second(1);", BOTH, ("gcc", BARE), ("clang", BARE)),
    "another overload": ("second(1, 1);", "second(1);", BOTH, ("clang", BARE)),
    "another overload on the same line": (
        *("twin(1, 1);", "twin(1);", "int use(int n) { int a = first(n); return a + twin(n); }"),
        ("clang", BARE),
    ),
    "a value gets another type": ("second(1);", "second(3000000000);", BOTH, ("gcc", BARE), ("clang", BARE)),
    "a callee that cannot throw": (
        *("", "calm(1);", "int use(int n) { int a = guarded(n); return a + calm(n); }"),
        ("clang", THROWING),
    ),
    "a callee that is not in the object": (
        *("", "calm(1);", "int use(int n) { int a = dead(n); return a + careful(n); }"),
        ("gcc", THROWING),
    ),
    "what is inlined": (
        *("", "pong(1);", "int use(int n) { int a = ping(n); return a + pong(n); }"),
        ("gcc", [*OPTIMISED, "-ffunction-sections"]),
    ),
    "an implicit member": ("", "Book book;", "void use() { Page page; Book book; }", ("gcc", BARE)),
    "a class with virtual functions": (
        *("", "(void)sizeof(Right<int>);", "void use() { Left<int> left; Right<int> right; }"),
        ("gcc", BARE),
    ),
    "a variable": (
        *("around(1);", "around(1); hook<int>(1);", "int use(int n) { int a = first(n); return a + hook<int>(n); }"),
        ("clang", BARE),
    ),
}


def write(bench, body, virtual="0", above=""):
    library = LIBRARY.replace("VIRTUAL", virtual)
    bench.write("include/Ops.h", f"#pragma once\n{above}{library}inline void idle() {{ {body} }}\n")


@pytest.mark.parametrize(
    ("compiler", "flags", "before", "after", "source"),
    [
        pytest.param(compiler, flags, *row[:3], id="-".join([name, compiler, *flags]))
        for name, row in EDITS.items()
        for compiler, flags in row[3:]
    ],
)
def test_an_edit_that_changes_more_than_the_order(compilers, tmp_path, compiler, flags, before, after, source):
    bench = Bench(tmp_path, compilers[compiler]())
    bench.flags = flags
    bench.source(source)
    write(bench, before)
    assert bench.launch().returncode == 0
    earlier = bench.object()
    write(bench, after)
    assert bench.compiles() == 1
    assert not differ_only_in_order(earlier, bench.object())
    assert bench.report().reasons[0].detail.endswith("is instantiated")


def test_a_template_of_a_library_that_is_always_inlined(clang_bench):
    """It has no symbol in the object, but what it calls is emitted with it."""
    bench = clang_bench
    bench.flags = BARE
    bench.include_flags.append(f"-I{bench.root}/llvm/include")
    bench.write("llvm/include/llvm/ADT/StringRef.h", INLINED)
    above = '#include "llvm/ADT/StringRef.h"\ntemplate <class T> int second(T);\n'
    above += "struct Job { int operator()() { return second(1); } };\n"
    bench.source("int use() { int a = first(1); return a + call(Job()); }")
    write(bench, "", above=above)
    assert bench.launch().returncode == 0
    earlier = bench.object()
    write(bench, "call(Job());", above=above)
    assert bench.compiles() == 1
    assert not differ_only_in_order(earlier, bench.object())


def test_a_virtual_function_comes_to_call_a_template_sooner(gcc_bench):
    """The header by itself has the same instances in the same order, but one of them is at another depth."""
    bench = gcc_bench
    bench.flags = BARE
    bench.source(
        "template <class T> int near(T n) { return first(n); }\n"
        "template <class T> int far(T n) { return second(n); }\n"
        "template <class T> int farther(T n) { return far(n); }\n"
        "template <class T> struct Mine { virtual int get() { return near(1) + farther(1); } };\n"
        "void use() { Mine<int> mine; }"
    )
    write(bench, "Spare<int> spare;", virtual="around(1)")
    assert bench.launch().returncode == 0
    earlier = bench.object()
    write(bench, "Spare<int> spare;", virtual="around(1) + second(1)")
    assert bench.compiles() == 1
    assert not differ_only_in_order(earlier, bench.object())


@pytest.mark.parametrize("flags", [THROWING, OPTIMISED], ids=["exceptions", "optimised"])
def test_edits_that_move_nothing_that_the_file_may_use(bench, flags):
    bench.flags = [*flags, "-Wall", "-Wextra", "-Wno-unused", "-Werror"]
    bench.source(BOTH)
    write(bench, "second(1);")
    assert bench.compiles() == 1
    write(bench, "second(2);", above="// Every template moves down.\nint more(int);\n")
    assert bench.compiles() == 0
    write(bench, "second(2); second(3); calm(Other());", above="enum Other {};\ninline void added() {}\n")
    assert bench.compiles() == 0


def test_the_object_shows_that_what_moved_does_not_count(bench):
    bench.flags = BARE
    bench.source("int use(int n) { int a = first(n); return a + calm(n); }")
    write(bench, "")
    assert bench.compiles() == 1
    write(bench, "calm(1); dead(1L);")
    assert bench.compiles() == 0


@pytest.mark.parametrize("is_sliced", [True], ids=["sliced"])
def test_fast_mode_does_not_mind(bench):
    bench.flags = BARE
    bench.source(BOTH)
    write(bench, "")
    assert bench.compiles() == 1
    write(bench, "second(1);")
    assert bench.compiles() == 0
