"""Code that would quietly mean something else if a base put a later header ahead of it."""

import pytest

from tests.cxx.pch.project import LibraryUser, heavy

PUT = "struct Top {}; struct Q; inline int put(Top *) { return 2; } inline int put(void *) { return 1; }\n"
DERIVED = "struct Q : Top {};"
LONG_PICK, INT_PICK = "inline int pick(long) { return 1; }", "inline int pick(int) { return 2; }"
ANY_PICK = "inline int pick(...) { return 1; }"
# For each: a header above the code, the one below it, and the code. It returns 1, unless the second goes first.
CLASSES = {
    "a pointer": (PUT, DERIVED, "return put((Q *)0);"),
    "a result": (PUT + "using R = Q *; inline R made() { return 0; }", DERIVED, "return put(made());"),
    "a field": (PUT + "struct B { Q *held = 0; };", DERIVED, "return put(B().held);"),
    "a template's argument": (
        PUT + "template <class T> struct B { T *held = 0; }; inline B<Q> made() { return {}; }",
        *(DERIVED, "return put(made().held);"),
    ),
    "a constructor": (
        f"struct Q; inline int pick(const Q &) {{ return 2; }} {ANY_PICK}",
        *("struct Q { Q(int) {} };", "return pick(1);"),
    ),
    "a friend": (f"struct Q; {ANY_PICK}", "struct Q { friend int pick(Q *) { return 2; } };", "return pick((Q *)0);"),
    "a test for a definition": (
        "struct Q; template <class T, int = 0> constexpr int is = 1;\n"
        "template <class T> constexpr int is<T, 0 * sizeof(T)> = 2;",
        *("struct Q {};", "return is<Q>;"),
    ),
}
OF_LLVM = {
    "a specialisation": (
        "template <class> struct B { enum { id = 1 }; };",
        *("template <class T> struct B<T *> { enum { id = 2 }; };", "return B<int *>::id;"),
    ),
    "a guide": ("template <class T> struct B { B(T) {} T held; };", "B(char) -> B<short>;", "return sizeof(B(' '));"),
    "a directive": (f"namespace n {{ {INT_PICK} }} {LONG_PICK}", "using namespace n;", "return pick(1);"),
    "a directive behind a qualifier": (
        f"namespace n {{ {INT_PICK} }} namespace o {{ {LONG_PICK} }} namespace m {{ using namespace o; }}",
        *("namespace m { using namespace n; }", "return m::pick(1);"),
    ),
    "an overload behind an alias": (
        f"namespace n {{ {LONG_PICK} }} namespace m = n;",
        *(f"namespace n {{ {INT_PICK} }}", "return m::pick(1);"),
    ),
    "a name that hides a directive's": (
        "namespace o { inline int x = 1; } namespace n { using namespace o; }",
        *("namespace n { inline int x = 2; }", "return n::x;"),
    ),
    "an overload by a conversion": (
        f"struct A {{}}; {ANY_PICK}",
        *("struct B { B(A) {} }; inline int pick(B) { return 2; }", "return pick(A());"),
    ),
    "a word for an operator": (
        "struct A { operator bool() { return false; } };",
        *("inline int operator!(A) { return 2; }", "return not A();"),
    ),
    "a loop": (
        "inline int all[] = {1, 2}; struct R {};\n"
        "inline int *begin(const R &) { return all; } inline int *end(const R &) { return all + 2; }",
        *("inline int *begin(R &) { return all + 1; }", "R r; for (int n : r) return n; return 0;"),
    ),
    "a function that a template tests for": (
        "template <class T> auto has(T t, int) -> decltype(show(t), 1) { return 2; }\n"
        "template <class T> int has(T, long) { return 1; } struct A {};",
        *("void show(A);", "return has(A(), 1);"),
    ),
    "new": (
        "inline int n = 1; inline void *operator new(decltype(sizeof 0), long) { return &n; }",
        "inline void *operator new(decltype(sizeof 0), int) { return &++n; }",
        "return *new (1) int;",
    ),
}


def project_with(compiler, root, is_llvms, first, later):
    """One whose base holds both headers."""
    project = LibraryUser(root, compiler)
    project.flags = ["-w"]
    if is_llvms:
        project.take_library_for_llvm()
    project.header("first", f"#pragma once\n{first}\n")
    project.header("core", heavy("core", f'#include "first.h"\n{later}\ninline int core() {{ return 1; }}'))
    project.compile("a")
    assert "core" in project.base_of("a")
    return project


def above_core(code):
    return f'#include "first.h"\ninline int early() {{ {code} }}\n#include "core.h"'


@pytest.mark.parametrize(
    ("is_llvms", "first", "later", "code"),
    [
        *(pytest.param(True, *row, id=f"llvm-{name}") for name, row in (CLASSES | OF_LLVM).items()),
        *(pytest.param(False, *row, id=f"other-{name}") for name, row in CLASSES.items()),
    ],
)
def test_the_header_keeps_its_place(compilers, tmp_path, is_llvms, first, later, code):
    project = project_with(compilers["clang"](), tmp_path, is_llvms, first, later)
    project.program("b", above_core(code), "early()")
    assert project.build_and_run("b") == "1"
    project.program("moved", f'#include "core.h"\n{above_core(code)}', "early()")
    assert project.build_and_run("moved") == "2"


def test_a_class_that_only_prototypes_name_goes_first(compilers, tmp_path):
    project = project_with(compilers["clang"](), tmp_path, True, PUT, DERIVED)
    own = "struct Own { static void build(Q &q, int n); int size() { return 1; } };"
    project.program("b", f'#include "first.h"\n{own}\n#include "core.h"', "Own().size()")
    assert (project.build_and_run("b"), project.base_of("b")) == ("1", {"core", "first"})


def test_a_hand_written_lead_with_a_name_of_the_standard_library(compilers, tmp_path):
    first = f"#include <string.h>\n{PUT}inline Q *index() {{ return 0; }}"
    project = project_with(compilers["clang"](), tmp_path, False, first, DERIVED)
    project.program("b", above_core("return put(index());"), "early()")
    assert project.build_and_run("b") == "1"
