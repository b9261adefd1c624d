"""What the random tests share: files that make an unused declaration matter, and the comparison with the compiler."""

import os
import random
from collections import Counter

from odsbuild.cxx.objects.comparison import differ_only_in_order

# Templates, macros and names that unused declarations may reach.
LIBRARY = """\
#pragma once
#include <assert.h>
namespace std { template <class T> struct unique_ptr; }
namespace mlir { class Pass; struct Value { int n = 0; }; }
using namespace mlir;
extern "C" int puts(const char *);
inline int count = 0;
template <class T> struct Id { static inline int id = ++count; static int get() { return id; } };
template <int N> struct Limit { static inline int seen = puts("x"); static int get() { return seen; } };
template <class T> struct Info { int n = 1; };
template <class T> int weigh(T value) { return cost(value); }
template <class T, int = sizeof(T)> constexpr bool sized(int) { return true; }
template <class T> constexpr bool sized(long) { return false; }
template <class T> struct IsWhole { static constexpr bool value = sized<T>(0); };
template <class T> constexpr bool flag = true;
int gone() __attribute__((error("no longer supported")));
template <class T> struct Legacy { static inline int id = gone(); static int get() { return id; } };
template <class T> int later();
template <class T> struct Late { static int id; };
struct Key;
struct Load { int n; };
inline int cost(Load, long = 0) { return 1; }
inline int pick(long) { return 1; }
inline int checked(int n) { assert(n); return n; }
#ifndef DEPTH
#define DEPTH 3
#endif
#if WITH_GPU
struct Device {};
#endif
"""
EXPRESSIONS = [
    *("1", "2", "3", "40", "2.5", "DEPTH", "width", "pick(1)", "__LINE__", "checked(1)", "sizeof(Value)", "flag<char>"),
    *("Id<long>::get()", "Id<char>::get()", "Limit<1>::get()", "Limit<2>::get()", "Legacy<int>::get()", "helper()"),
    *("Info<Key>().n", "Info<int>().n", "weigh(Load())", "IsWhole<Key>::value", "sizeof(Device)", "undeclared"),
    *("[] { return Id<long>::get(); }()", "[] { int spare; return 1; }()", "__COUNTER__"),
    *("later<int>()", "Late<int>::id"),
]
ABOVE = [
    *("", "", "", "", "", "#include <stddef.h>", "#define width 4", "#define DEPTH 2.5", "#define WITH_GPU 1"),
    "namespace llvm { struct Value {}; }\nusing namespace llvm;",
    '#pragma GCC diagnostic error "-Wconversion"',
    '#pragma GCC diagnostic warning "-Wunused-variable"',
    "inline int pick(int) { return 2; }",
    "static int helper() { return 3; }",
    "struct Key { int n; };",
    "#pragma pack(1)",
]
BELOW = [
    *("", "", "", "", "int mine() { return Id<char>::get() + Id<long>::get(); }", "int late = __COUNTER__;"),
    "template <> struct Info<Key> { long n = 2; };",
    "template <> struct Info<int> { long n = 2; };",
    "int cost(Load) { return 2; }",
    "template <class T> int later() { return Id<T>::get(); }",
    "struct Mine { static int make(); };\ntemplate <class T> int Late<T>::id = Mine::make();",
    "struct Key {};\nint is_whole() { return IsWhole<Key>::value; }",
    "int sure() { return checked(2); }",
]
FLAGS = [
    *([], [], ["-O2", "-DNDEBUG"], ["-O1"], ["-DNDEBUG"], ["-g"], ["-Wall"], ["-Wall", "-Werror"], ["-DWITH_GPU=1"]),
    *(["-Wconversion"], ["-Wunused-macros"], ["-DDEPTH=5", "-Wall", "-Wextra"], ["-fsanitize=undefined"]),
]


def seeded(bench, usual=1):
    return random.Random(f"{os.environ.get('ODSBUILD_TEST_SEED', usual)} {bench.wrapper.name}")


class Referee:
    """Holds each launch against the plain compiler, and counts what came of them."""

    def __init__(self, bench):
        self.bench = bench
        self.outcomes = Counter()

    def passes(self, name, flags):
        """Whether the file compiles. The launcher's status, messages and object must be the plain compiler's."""
        bench = self.bench
        bench.flags = flags
        done, plain = bench.launch(name), bench.plain(name)
        assert (done.returncode, done.stderr) == (plain.returncode, plain.stderr), (name, flags)
        if plain.object is not None and bench.object(name) != plain.object:
            assert not done.compiles, (name, flags)
            assert differ_only_in_order(bench.object(name), plain.object), (name, flags)
            self.outcomes["reordered"] += 1
        is_edited = not done.compiles and bench.reasons(name)
        self.outcomes["failed" if plain.returncode else "compiled" if done.compiles else "skipped"] += 1
        self.outcomes["skipped after an edit"] += bool(is_edited)
        return not plain.returncode
