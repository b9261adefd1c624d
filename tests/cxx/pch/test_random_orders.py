"""Made-up headers whose meaning depends on their order, which each file includes in an order of its own."""

import random

import pytest

from tests.cxx.pch.project import LibraryUser, guarded, heavy, stored_bases

# With this, any of the code below compiles wherever it stands.
COMMON = """\
#include "core.h"
extern "C" int printf(const char *, ...);
namespace a { struct T {}; const int k2 = 0; }
namespace b { struct U : a::T {}; }
struct Later;
inline Later *later() { return nullptr; }
inline b::U made() { return {}; }
template <class X> struct Holder : X {};
namespace far { inline int f(int) { return 1; } const int k = 1; }
struct Any { template <class X> Any(X) {} };
inline int f(Any) { return 0; }
inline int f(void *) { return -1; }
inline int f(a::T *) { return -2; }
inline int operator+(Any, Any) { return 0; }
template <class X> struct Trait { static const int v = 0; };
const int k = 0, k2 = 0;
using Word = char;
inline int next() { static int n; return ++n; }
"""
SPACES = ("", "a", "b", "c", "a::d")


def within(space, code):
    return f"namespace {space} {{ {code} }}" if space else code


def everywhere(*codes, spaces=SPACES):
    return [within(space, code) for space in spaces for code in codes]


# For each kind: declarations that may stand once in a program, with a number for their `#`, and code that they bear on.
KINDS = {
    "overloads": (
        everywhere("inline int f(int) { return #; }", "inline int f(long) { return #; }"),
        ["f(1)", "f(1L)", "::f(1)"],
    ),
    "the namespaces of arguments": (
        everywhere("inline int f(a::T) { return #; }", "inline int f(b::U) { return #; }", spaces=("a", "b", "c")),
        ["f(b::U())", "f(made())", "f(Holder<a::T>())"],
    ),
    "templates": (
        everywhere("template <class X> int f(X *) { return #; }", "template <class X> int f(Holder<X>) { return #; }"),
        ["f((b::U *)nullptr)", "f(Holder<b::U>())"],
    ),
    "operators": (
        everywhere(*(f"inline int operator+({kind}, int) {{ return #; }}" for kind in ("a::T", "b::U"))),
        ["a::T() + 1", "made() + 1"],
    ),
    "specialisations": (
        [f"template <> struct Trait<{kind}> {{ static const int v = #; }};" for kind in ("int", "b::U")]
        + ["template <class X> struct Trait<X *> { static const int v = #; };"],
        ["Trait<int>::v", "Trait<decltype(made())>::v", "Trait<int *>::v"],
    ),
    "hiding": (
        [
            *everywhere("const int k = #;", "using Word = char[#];", spaces=SPACES[1:]),
            "namespace c { enum { other, k2 = # }; }",
            "namespace b { inline namespace v1 { const int k2 = #; } }",
        ],
        ["k", "k2", "sizeof(Word)"],
    ),
    "imports": (
        [
            "using far::f;",
            "using namespace far;",
            "namespace c { using far::f; }",
            "namespace a { using far::k; }",
            "inline namespace v1 { inline int f(char) { return #; } }",
            "namespace { inline int f(long) { return #; } }",
        ],
        ["f(1)", "f('x')", "f(1L)", "k"],
    ),
    "incomplete types": (
        ["struct Later : a::T {};"],
        ["f((Later *)nullptr)", "f(later())"],
    ),
    "start-up": (["inline int started# = next();", "struct S# { static inline int n = next(); };"], ["next()"]),
}
FORMS = (
    "inline int @() { return $; }",
    "inline int @(int n = $) { return n; }",
    "struct @ { int n = $; operator int() { return n; } };",
    "inline int @Value = $; inline int @() { return @Value; }",
)


def lay_out(project, rng, declarations, codes):
    """Four headers and eight sources, which print what each header's code gives."""
    waiting, calls = rng.sample(declarations, len(declarations)), {}
    project.write("include/Common.h", guarded("common", COMMON))
    for header in "ABCD":
        name, space = f"u{header}", rng.choice(SPACES)
        lines = [within(space, rng.choice(FORMS).replace("@", name).replace("$", rng.choice(codes)))]
        calls[header] = f'printf("%d ", int({space}::{name}()));'
        if waiting and rng.random() < 0.4:
            lines, calls[header] = [waiting.pop().replace("#", str(len(waiting) + 2))], ""
        project.write(f"include/{header}.h", heavy(header, "\n".join(['#include "Common.h"', *lines])))
    for name in "abcdefgh":
        order = rng.sample("ABCD", 4)
        includes = "".join(f'#include "{header}.h"\n' for header in order)
        project.write(f"src/{name}.cpp", f"{includes}int main() {{ {''.join(map(calls.get, order))} }}\n")


@pytest.mark.parametrize("kind", KINDS)
def test_each_file_gives_its_plain_result(compilers, tmp_path, kind, exhaustive):
    for seed in range(12 if exhaustive else 1):
        project = LibraryUser(tmp_path / str(seed), compilers["gcc"]())
        project.flags = ["-std=c++17", "-w"]
        lay_out(project, random.Random(f"{kind} {seed}"), *KINDS[kind])
        for name in "abcdefgh":
            done, plain = project.launch(name), project.plain(name)
            assert done.returncode == plain.returncode, plain.stderr + done.stderr
            if not done.returncode:
                assert project.link_and_run(name).stdout == project.link_and_run("plain").stdout, (seed, name)
    assert any(base.is_of_project for base in stored_bases())
