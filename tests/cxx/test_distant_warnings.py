"""A skip hides no warning that takes two places: one in the edit, and one in a header that the check had not read."""

import pytest

from tests.cxx.bench import Bench
from tests.cxx.hostile import Referee
from tests.helpers.sweeps import in_turns


def field(more, later, user="inline int A::idle()", value="n"):
    """The edit takes the last use of a private field away, and the later header has the rest of its class."""
    return "clang", f"class A {{ int n = 0; {more} }};", later, *(f"{user} {{ return {it}; }}" for it in (value, 0))


def private(member, later, use, more=""):
    """The edit takes the last use of a private class's member away."""
    first = f"namespace {{ struct A {{ {member}; }}; }} {more}"
    return "gcc", first, later, *(f"inline void idle() {{ {it} }}" for it in (use, ""))


IDLE, RESET = "public: int idle();", "inline void A::reset() {}"
BOX, FILLED = "struct Box { int *all; Box(); };", "inline Box::Box() : all(new int[2]) {}"
CALL, TAGGED = "inline int idle() { return f(); }", "class I<int> *made();"
# For each: the compiler, the first header, the later one, and the edited one before and after.
WARNINGS = {
    "a member": field(f"{IDLE} void reset();", RESET),
    "a member template": field(f"{IDLE} template <class> void reset();", "template <class> void A::reset() {}"),
    "a member through an alias": field(f"{IDLE} void reset();", "using Z = A;\ninline void Z::reset() {}"),
    "a nested class": field(f"{IDLE} struct In;", "struct A::In {};"),
    "a nested class's member": field(f"{IDLE} struct In {{ void reset(); }};", "inline void A::In::reset() {}"),
    "a friend": field(f"{IDLE} friend void reset();", "inline void reset() {}"),
    "a friend class": field(f"{IDLE} friend struct B;", "struct B {};"),
    "an edited friend": field("friend int idle(A); void reset();", RESET, "inline int idle(A a)", "a.n"),
    "a friend that does not name its class": (
        "clang",
        "class A { int n = 0; friend int idle(); friend void reset(); };\nA &first();",
        "inline void reset() {}",
        *(f"inline int idle() {{ return {it}; }}" for it in ("first().n", 0)),
    ),
    "a friend class that does not name it": (
        "clang",
        "class A { int n = 0; friend struct B; friend void reset(); };\nA &first();",
        "inline void reset() {}",
        *(f"struct B {{ int idle() {{ return {it}; }} }};" for it in ("first().n", 0)),
    ),
    "a friend that is a specialisation": (
        "clang",
        "template <class> struct B;\nclass A { int n = 0; friend struct B<A>; friend void reset(); };\nA &first();",
        "inline void reset() {}",
        *(f"template <> struct B<A> {{ int idle() {{ return {it}; }} }};" for it in ("first().n", 0)),
    ),
    "an edited operator": field("friend int operator!(A); void reset();", RESET, "inline int operator!(A a)", "a.n"),
    "a specialised class": (
        "clang",
        f"template <class> class T;\ntemplate <> class T<int> {{\n  int n = 0;\n  {IDLE}\n  void reset();\n}};",
        "inline void T<int>::reset() {}",
        *(f"inline int T<int>::idle() {{ return {it}; }}" for it in ("n", 0)),
    ),
    "a private member": private("void f()", "void A::f() {}", "A().f();"),
    "a private operator": private("void operator!()", "void A::operator!() {}", "!A();"),
    "a private destructor": private("~A()", "A::~A() {}", "B b;", "struct B { A a; };"),
    "delete": ("clang", BOX, FILLED, "", "inline void idle(Box &box) { delete box.all; }"),
    "an inline function": ("clang", "int f();", "inline int f();", "", CALL),
    "an inline friend": ("clang", "int f();", "struct B { friend inline int f(); };", "", CALL),
    "an inline variable": ("clang", "extern int (*f)();", "extern inline int (*f)();", "", CALL),
    "a template's key": ("clang", "template <class> class I;", "template <class> struct I {};", "", TAGGED),
    "a specialisation's key": ("clang", "template <class> class I;", "template <> struct I<int> {};", "", TAGGED),
    "such a key in GCC": ("gcc", "template <class> class I;", "template <> struct I<int> {};", "", TAGGED),
    "noexcept": ("gcc", "int f();", "int f() { return 0; }", "", "inline bool idle() { return noexcept(f()); }"),
}
FLAGS = {"such a key in GCC": ["-Wmismatched-tags"], "noexcept": ["-Wnoexcept"]}
PLACES = ["own below", "library above", "own above", "library below"]


def prepared(root, compiler, place, first, later):
    bench = Bench(root, compiler)
    bench.include_flags.append(f"-I{root}/llvm/include")
    folder = "llvm/include/llvm/ADT" if place.startswith("library") else "include/llvm/ADT"
    bench.write("llvm/include/llvm/ADT/StringRef.h", "")
    bench.write(f"{folder}/First.h", f"#pragma once\n{first}\n")
    bench.write(f"{folder}/Later.h", f'#pragma once\n#include "First.h"\n{later}\n')
    includes = ['#include "llvm/ADT/Later.h"\n', '#include "Util.h"\n']
    bench.write("src/main.cpp", "".join(includes if place.endswith("above") else reversed(includes)))
    return bench


def edit(bench, text):
    bench.write("include/Util.h", f'#pragma once\n#include "llvm/ADT/First.h"\n{text}\n')


@pytest.mark.parametrize(("name", "place"), in_turns(WARNINGS, PLACES))
def test_the_warning_is_given(compilers, tmp_path, name, place):
    compiler, first, later, *versions = WARNINGS[name]
    if "'s key" in name:
        place = place.replace("below", "above")  # Clang compares a key only with those above it.
    bench = prepared(tmp_path, compilers[compiler](), place, first, later)
    said = []
    for text in versions:
        edit(bench, text)
        Referee(bench).passes("main", ["-std=c++20", "-Wall", *FLAGS.get(name, [])])
        said.append(bench.plain().stderr)
    assert said[0] != said[1]


HARMLESS = {
    "another class's member": (
        f"class A {{ int n = 0; friend struct Far; {IDLE} }}; struct B {{ void reset(A &); }};",
        "inline void B::reset(A &) {}",
    ),
    "a public field": (f"class A {{ {IDLE} int n = 0; void reset(); }};", RESET),
    "a static field": (f"class A {{ static int n; {IDLE} void reset(); }};", RESET),
    "a field that the class uses": (f"class A {{ int n = 0; {IDLE} int get() {{ return n; }} void reset(); }};", RESET),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_what_can_draw_no_warning_costs_no_compile(compilers, tmp_path, name):
    bench = prepared(tmp_path, compilers["clang"](), "own below", *HARMLESS[name])
    for value in ("n", "0"):
        edit(bench, f"inline int A::idle() {{ return {value}; }}")
        assert Referee(bench).passes("main", ["-Wall"])
    assert bench.report().outcome == "skipped"
