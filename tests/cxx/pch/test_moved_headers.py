"""Code that would quietly mean something else if a base put a later header ahead of it."""

import re

import pytest

from odsbuild.cxx.text.words import KEYWORDS, LEAD_EXPRESSIONS, words
from tests.cxx.pch.project import LibraryUser, heavy
from tests.helpers.sweeps import spread

PUT = "struct Top {}; struct Q; inline int put(Top *) { return 2; } inline int put(void *) { return 1; }\n"
DERIVED = "struct Q : Top {};"
LONG_PICK, INT_PICK = "inline int pick(long) { return 1; }", "inline int pick(int) { return 2; }"
ANY_PICK = "inline int pick(...) { return 1; }"
HAS_BOUND = "template <class T> int has(T &) { return 1; } template <class T, int N> int has(T (&)[N]) { return 2; }"
# For each: a header above the code, the one below it, and the code. It returns 1, unless the second goes first.
# The code is a function's body. What stands ahead of `{{` is outside that.
FORMS = {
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
    "a nested class": (
        PUT.replace("struct Q;", "struct O { struct Q; };"),
        "struct O::Q : Top {};",
        "return put((O::Q *)0);",
    ),
    "an element": (
        PUT + "inline Q *all[1]; struct R { Q **begin() { return all; } Q **end() { return all + 1; } };",
        *(DERIVED, "for (auto one : R()) return put(one); return 0;"),
    ),
    "a member with a standard name": (
        PUT + "struct B { Q *data() { return 0; } };",
        DERIVED,
        "return put(B().data());",
    ),
    "a specialisation": (
        "template <class> struct B { enum { id = 1 }; };",
        *("template <class T> struct B<T *> { enum { id = 2 }; };", "return B<int *>::id;"),
    ),
    "a specialisation for a base": (
        "template <class> struct B { enum { id = 1 }; }; template <class T> struct O : B<T> {};",
        *("template <class T> struct B<T *> { enum { id = 2 }; };", "return O<int *>::id;"),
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
    "the delete that goes with a new": (
        "inline int n = 1; struct Tag {}; struct A { A() { throw 1; } };\n"
        "inline void *operator new(decltype(sizeof 0), Tag) { return &n; }",
        *("inline void operator delete(void *, Tag) { n = 2; }", "try { new (Tag{}) A; } catch (int) {} return n;"),
    ),
    "an operator that a template tests for": (
        "template <class T> auto has(T t, int) -> decltype(t % t, 1) { return 2; }\n"
        "template <class T> int has(T, long) { return 1; } struct A {};",
        *("void operator%(A, A);", "return has(A(), 1);"),
    ),
    "a call in a constexpr template": (
        "template <class T> constexpr int pick(T, long) { return 1; } struct A {};\n"
        "template <class T> constexpr int ask(T t) { return pick(t, 1); }",
        *("constexpr int pick(A, int) { return 2; }", "constexpr int n = ask(A()); return n;"),
    ),
    "a call that gives a template its result type": (
        "template <class T> char pick(T, long); struct A {}; template <class T> auto ask(T t) { return pick(t, 1); }",
        *("short pick(A, int);", "return sizeof(decltype(ask(A())));"),
    ),
    "a call in a class template": (
        "template <class T> char pick(T, long); struct A {};\n"
        "template <class T> struct Ask { enum { id = sizeof(pick(T(), 1)) }; };",
        *("short pick(A, int);", "return Ask<A>::id;"),
    ),
    "a call with no arguments": (
        "template <class = int> int pick() { return 1; }",
        "inline int pick() { return 2; }",
        "return pick();",
    ),
    "a call in a prototype": (
        "constexpr int pick(long) { return 1; } template <int N> struct I { char all[N]; };",
        *("constexpr int pick(int) { return 2; }", "I<pick(1)> made(); {{ return sizeof made();"),
    ),
    "a call in a class's declaration": (
        "constexpr int pick(long) { return 1; }",
        "constexpr int pick(int) { return 2; }",
        "template <int = pick(1)> struct I; template <int N> struct I { char all[N]; }; {{ return sizeof(I<>);",
    ),
    "a type in an enumerator's value": (
        "struct A { char c; };",
        *("namespace n { struct A { short s; }; }", "namespace n { enum { id = sizeof(A) }; } {{ return n::id;"),
    ),
    "a function's address": (
        "template <class T> int is(T) { return 1; } inline int is(int (*)(int)) { return 2; }" + LONG_PICK,
        *(INT_PICK, "return is(pick);"),
    ),
    "a member's default argument": (
        "struct A { template <class = int> int pick() { return 1; } int pick(int); };",
        *("inline int A::pick(int = 0) { return 2; }", "return A().pick();"),
    ),
    "a variable's value": (
        "extern const int k; template <int> struct N;\n"
        "template <const int &R> int is(N<R> *) { return 2; } template <const int &R> int is(...) { return 1; }",
        *("inline const int k = 0;", "return is<k>(0);"),
    ),
    "a variable's bound": (f"extern int all[]; {HAS_BOUND}", "inline int all[3];", "return has(all);"),
    "a member's bound": (
        f"struct A {{ static int all[]; }}; {HAS_BOUND}",
        "inline int A::all[3];",
        "return has(A::all);",
    ),
    "a variable's attribute": (
        "extern char c;",
        "extern char c __attribute__((aligned(2)));",
        "return __alignof__(c);",
    ),
    "a class's attribute": (
        "",
        "struct __attribute__((aligned(2))) A;",
        "struct A { char c; }; {{ return __alignof__(A);",
    ),
    "a variable that hides a class": ("struct A { char c; };", "inline short A;", "return sizeof(A);"),
    "an enumerator that hides a class": ("struct A { char c; };", "enum : short { A };", "return sizeof(A);"),
    "a class that the code means to declare": (
        "",
        *(
            "struct Q { short s; };",
            "namespace n { extern struct Q *p; struct Q { char c; }; } {{ return sizeof *n::p;",
        ),
    ),
    "a name that a directive shows": (
        "inline int x = 1; namespace n { namespace i {} using namespace i; }",
        *("namespace n::i { inline int x = 2; }", "namespace n { int u() { return x; } } {{ return n::u();"),
    ),
    "a name that hides in a member's definition": (
        "inline int x = 1; namespace n { struct A { static int u(); }; }",
        *("namespace n { inline int x = 2; }", "int n::A::u() { return x; } {{ return n::A::u();"),
    ),
    "a name that the code declares further down": (
        "struct A { char c; };",
        "namespace n { struct A { short s; }; }",
        "namespace n { int u() { return sizeof(A); } struct A; } {{ return n::u();",
    ),
}
REFUSED_BY_GCC = ("a specialisation", "a specialisation for a base")
# With the roles swapped, one for each way in which the project's text can reach into a library's header.
INTRUSIONS = [
    *("a result", "a specialisation for a base", "a guide", "a directive", "a name that hides a directive's"),
    *("an overload by a conversion", "a word for an operator", "a call in a class template", "a member's bound"),
    "a class that the code means to declare",
]
UNRENAMED = KEYWORDS | LEAD_EXPRESSIONS | words("aligned begin catch data end false for namespace operator try")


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


@pytest.mark.parametrize("kind", ["llvm", "other", "other above another"])
def test_each_header_keeps_its_place(compilers, tmp_path, kind):
    # With Clang, another library's templates stay out of the base for the overloads below them, whatever the order.
    project = LibraryUser(tmp_path, compilers["clang" if kind == "llvm" else "gcc"]())
    if kind == "llvm":
        project.take_library_for_llvm()
    names = [name for name in FORMS if kind == "llvm" or name not in REFUSED_BY_GCC]
    first, added, code = zip(*(parts_of(name) for name in names), strict=True)
    above = "\n".join(code)
    if kind == "other above another":
        project.header("early", f"#pragma once\n{above}\n")
        above = '#include "early.h"'
    check_order(project, names, first, above, added)


@pytest.mark.parametrize("name", spread(INTRUSIONS, [name for name in FORMS if name not in INTRUSIONS]))
def test_a_header_whose_own_code_finds_the_projects(compilers, tmp_path, name):
    project = LibraryUser(tmp_path, compilers["clang"]())
    project.take_library_for_llvm()
    first, added, code = parts_of(name)
    project.flags = ["-w"]
    project.header("first", f"#pragma once\n{first}\n")
    project.header("core", heavy("core", f'#include "first.h"\n{code}\ninline int core() {{ return 1; }}'))
    project.compile("a")
    project.program("b", f'#include "first.h"\n{added}\n#include "core.h"', f"early{list(FORMS).index(name)}()")
    assert ("core" in project.base_of("a"), project.build_and_run("b")) == (True, "2")


def parts_of(name):
    """A form with names of its own, so that it cannot be the reason why another's header stays."""
    number = list(FORMS).index(name)

    def numbered(word):
        return word[0] if word[0] in UNRENAMED else f"{word[0]}_{number}"

    first, added, code = (re.sub(r"\b[A-Za-z]\w*", numbered, part) for part in FORMS[name])
    declarations, _, body = code.rpartition("{{")
    return first, added, f"{declarations}\ninline int early{number}() {{ {body} }}"


def check_order(project, names, first, code, added):
    """Each text that is `added` has a header. In `a` they are above the code, and in `b` they must stay below it."""
    project.flags = ["-w"]
    later = {"harmless": "inline int harmless() { return 1; }"} | {f"later{at}": text for at, text in enumerate(added)}
    for name, text in {"first": "\n".join(["#include <string>", *first]), "core": heavy("core"), **later}.items():
        project.header(name, f"#pragma once\n{text}\n")
    top, includes = '#include "core.h"\n#include "first.h"\n', "".join(f'#include "{name}.h"\n' for name in later)
    calls = ", ".join(f'printf("%d ", early{list(FORMS).index(name)}())' for name in names)
    for name, text in (("a", f"{includes}{code}"), ("b", f"{code}\n{includes}"), ("c", f"{code}\n{includes}")):
        project.program(name, top + text, f"({calls}, 0)")
    for name, result, moved in (("a", "2", later), ("b", "1", ["harmless"])):
        assert dict(zip(names, project.build_and_run(name).split(), strict=False)) == dict.fromkeys(names, result)
        assert project.base_of(name) - {"early"} == {"core", "first", *moved}
        project.compile("c")  # Then a base without those headers pays.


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
