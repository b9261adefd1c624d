"""What an edit to unused code comes to mean in a file that has more headers than the check had, LLVM's above all."""

import pytest

from tests.cxx.bench import OPS_H
from tests.cxx.headers import op

FIRST, LATER = "llvm/include/llvm/ADT/StringRef.h", "llvm/include/llvm/ADT/Later.h"
# For each: what the first header declares, what the later one adds, and a use that only the two together refuse.
PAIRS = {
    "a function": (
        "template <class T> int size(T);",
        "template <class T> int size(T each) { return each.size(); }",
        "llvm::size(1);",
    ),
    "one of two overloads": (
        "template <class T> int size(T); template <class T> int size(T, T) { return 0; }",
        "template <class T> int size(T each) { return each.size(); }",
        "llvm::size(1);",
    ),
    "a function that a template calls": (
        "template <class T> int size(T); template <class T> int twice(T each) { return 2 * size(each); }",
        "template <class T> int size(T each) { return each.size(); }",
        "llvm::twice(1);",
    ),
    "an operator": (
        "struct Out {}; template <class T> void operator<<(Out, T);",
        "template <class T> void operator<<(Out, T each) { each.print(); }",
        "llvm::Out() << 1;",
    ),
    "a friend": (
        "struct Out { template <class T> friend void put(Out, T); };",
        "template <class T> void put(Out, T each) { each.print(); }",
        "put(llvm::Out(), 1);",
    ),
    "a member template": (
        "struct Out { template <class T> void put(T); };",
        "template <class T> void Out::put(T each) { each.print(); }",
        "llvm::Out().put(1);",
    ),
    "a member of a template": (
        "template <class T> struct Tree { Tree(); };",
        "template <class T> Tree<T>::Tree() { T::build(); }",
        "llvm::Tree<int> tree;",
    ),
    "a static member": (
        "template <class T> struct Tree { static int root; };",
        "template <class T> int Tree<T>::root = T::root;",
        "++llvm::Tree<int>::root;",
    ),
    "a variable": (
        "template <class T> extern int size;",
        "template <class T> int size = T::size;",
        "++llvm::size<int>;",
    ),
    "an overload that a template calls": (
        "struct A {}; template <class T> void put(T, long) {} template <class T> void ask(T t) { put(t, 1); }",
        *("void put(A, int) = delete;", "llvm::ask(llvm::A());"),
    ),
    "such an operator": (
        "struct A { operator int(); }; template <class T> void ask(T t) { (void)(t << 1); }",
        *("void operator<<(A, int) = delete;", "llvm::ask(llvm::A());"),
    ),
    "a specialisation": (
        "class Node; template <class T> struct Info {};",
        "class Node {}; template <> struct Info<Node *> { int bits; };",
        "llvm::Info<llvm::Node *> info;",
    ),
}
# The same, but the second header is above the edited one. A use may give the code that it replaces, before a bar.
AHEAD = {
    "an overload": ("namespace n { void f(long); }", "namespace n { void f(char); }", "n::f(1);"),
    "one by its argument": (
        "namespace n { struct A {}; void f(A, long); }",
        "namespace n { void f(A, char); }",
        "f(n::A(), 1);",
    ),
    "one by a conversion": (
        "struct Long { Long(int); }; void f(Long);",
        "struct Own { Own(int); }; void f(Own);",
        "f(1);",
    ),
    "one on a line that stays": ("void f(long);", "void f(char);", "long a = 0;\nf(a); | int a = 0;\nf(a);"),
    "one in a class whose field changes": (
        *("void f(long);", "void f(char);"),
        " | ".join(f"}}\nstruct Own {{\n{kind} a;\nOwn() {{ f(a); }}\n}};\nnamespace {{" for kind in ("long", "int")),
    ),
    "an import": ("namespace n { void f(char); } void f(long);", "using n::f;", "f(1);"),
    "an operator": ("struct A {}; void operator<<(A, long);", "void operator<<(A, char);", "A() << 1;"),
    "an operator by a conversion": (
        "struct A {}; struct Old { Old(A); }; void operator~(Old);",
        *("struct Own { Own(A); }; void operator~(Own);", "~A();"),
    ),
    "one in an inner namespace": (
        *("namespace std::chrono { void f(long); }", "namespace std::chrono { void f(char); }"),
        "std::chrono::f(1);",
    ),
    "the class of a result": (
        "struct Top {}; class node; node *made(); void put(Top *); void put(void *);",
        *("class node : Top {};", "put(made());"),
    ),
    "a rewritten one": ("struct A { operator int() const; };", "void operator==(A, int);", "A() != 1;"),
    "a literal": ('int operator""_k(const char *);', 'void operator""_k(unsigned long long);', "int a = 1_k;"),
    "new": (
        "void *operator new(decltype(sizeof 0), long);",
        "void *operator new(decltype(sizeof 0), char);",
        "new (1) int;",
    ),
    "a loop": ("struct R {}; int *begin(const R &), *end(const R &);", "void begin(R &);", "R r; for (int n : r);"),
    "a binding": (
        "namespace std { template <class> struct tuple_size; } struct P { int a, b; };",
        "template <> struct std::tuple_size<P> { static const int value = 3; };",
        "auto [a, b] = P();",
    ),
    "a guide": ("template <class T> struct Box { Box(T) {} };", "Box(int) -> Box<void>;", "Box box(1);"),
    "a value": ("extern const int none;", "inline const int none = 0;", "int a = 1 / none;"),
    "an attribute": ("struct A;", "struct [[deprecated]] A {};", "A *a;"),
    "a word for an operator": ("enum E { e };", "void operator|(E, E);", "int a = e bitor e;"),
    "a pragma": ("", "#pragma pack(1)", "struct P { char a; int b; }; static_assert(sizeof(P) == 8);"),
    "a warning made an error": ("", '#pragma GCC diagnostic error "-Wconversion"', "long a = 1; int b = a;"),
    "a directive in the edit": (
        *("namespace n {} extern int v;", "namespace n { extern int v; }"),
        "using namespace n; v = 1;",
    ),
    "a second directive": (
        "namespace k {} using namespace k; namespace n { void f(char); } void f(long);",
        *("using namespace n;", "f(1);"),
    ),
    "a directive behind a qualifier": (
        "namespace n { void f(char); } namespace o { void f(long); } namespace m { using namespace o; }",
        *("namespace m { using namespace n; }", "m::f(1);"),
    ),
    "an overload behind a directive": (
        "namespace n {} namespace o { void f(long); } namespace m { using namespace n; using namespace o; }",
        *("namespace n { void f(char); }", "m::f(1);"),
    ),
    "one behind an alias": (
        *("namespace n { void f(long); } namespace m = n;", "namespace n { void f(char); }"),
        "m::f(1);",
    ),
    "a global operator that a template uses": (
        "struct A { operator int(); }; namespace n { template <class T> void ask(T t) { (void)(t << 1); } }",
        *("void operator<<(A, int) = delete;", "n::ask(A());"),
    ),
    "a function that a template tests for": (
        "template <class T> concept Shown = requires(T t) { show(t); }; struct A {};",
        *("void show(A);", "static_assert(!Shown<A>);"),
    ),
    "an overload in the argument's namespace": (
        "namespace m { struct A {}; A made(); } "
        "namespace llvm { template <class T> void put(T, long); template <class T> void ask(T t) { put(t, 1); } }",
        *("namespace m { void put(A, int) = delete; }", "llvm::ask(m::made());"),
    ),
    "a template's loop": (
        "template <class T> void walk(T t) { for (int n : t); } struct R {}; int *begin(const R &), *end(const R &);",
        *("void begin(R &);", "walk(R());"),
    ),
    "a template's binding": (
        "namespace std { template <class> struct tuple_size; } struct P { int a, b; }; "
        "template <class T> void part(T t) { auto [a, b] = t; }",
        *("template <> struct std::tuple_size<P> { static const int value = 3; };", "part(P());"),
    ),
    "a template's guide": (
        "template <class T> struct Box { Box(T) {} }; template <class T> void pack(T t) { Box box(t); }",
        *("Box(int) -> Box<void>;", "pack(1);"),
    ),
    "a function by the name of a new namespace": ("", "void later();", "}\nnamespace later {"),
    "a default for a template's parameter": (
        *("template <class> struct B;", "template <class = int> struct B;"),
        "}\nnamespace { | }\ntemplate <class = int> struct B;\nnamespace {",
    ),
    "a nested class": (
        "struct Top {}; struct Out { class In; }; void put(Top *); void put(void *);",
        *("class Out::In : Top {};", "put((Out::In *)0);"),
    ),
    "a member's default": ("struct A { void f(); void f(int); }; A made();", "void A::f(int = 0) {}", "made().f();"),
    "an operator in a prototype": (
        "constexpr struct A { constexpr operator int() const { return 1; } } a{}; template <int> struct I;",
        *("void operator+(A, int);", "}\nnamespace { | }\nI<a + 1> *made();\nnamespace {"),
    ),
    "a member's attribute": ("struct A { void f(); };", "[[deprecated]] void A::f() {}", "A().f();"),
    "a member's bound, in a template": (
        "struct A { static int all[]; }; template <class T> concept IsOpen = !requires { sizeof(T::all); };",
        *("int A::all[3];", "static_assert(IsOpen<A>);"),
    ),
    "a class in an unnamed namespace": ("struct A {};", "namespace { struct A {}; }", "A a;"),
    "an enumerator that hides a class": ("struct A {};", "enum { A };", "A a;"),
    "a second declarator": (
        *("extern int x; namespace n {}", "namespace n { const int y = 1, *x = &y; }"),
        "}\nnamespace n { inline int own() { return 0; }\n | }\nnamespace n { inline int own() { return x; }\n",
    ),
}

# Ways to come by a pointer to a class that the first header only declares. Once that has a base, `put` is refused.
GIVEN = {
    "an alias": ("using P = Q *; using R = P; R made();", "made()"),
    "a member alias": ("struct B { using P = Q *; P get(); };", "B().get()"),
    "a typedef": ("typedef struct Q *P; P made();", "made()"),
    "a template's argument": ("template <class T> struct Box { T *get(); }; Box<Q> made();", "made().get()"),
    "a base's argument": ("template <class T> struct B { T *get(); }; struct D : B<Q> {}; D made();", "made().get()"),
    "an array": ("extern Q *all[3];", "all[0]"),
    "a trailing result": ("auto made() -> Q **;", "*made()"),
    "a deduced result": ("inline auto made() { return (Q *)nullptr; }", "made()"),
    "a deduced variable": ("Q *made(); inline auto last = made();", "last"),
    "a field's field": ("struct B { B() : a{1} {} int a; Q *p = nullptr; }; struct C { B b; };", "C().b.p"),
    "an operator": ("struct B { Q &operator*(); }; B made();", "&*made()"),
    "a conversion": ("struct B { operator Q *(); }; B made();", "made()"),
    "a pointer to a function": ("extern Q *(*hook)();", "hook()"),
    "a callback": ("void each(void (*)(Q *));", "(each([](auto *q) { put(q); }), (void *)0)"),
}
# Ways to pass a value where such a class is taken. Once that has a constructor, the call is ambiguous.
TAKEN = {
    "by reference": ("void f(int, ::Q const &q); void f(int, L);", "f(0, 1);"),
    "by value": ("void f(Q q); void f(L);", "f(1);"),
    "in braces": ("void f(Q &&); void f(L);", "f({1, 2});"),
    "to a constructor": ("struct H { H(const Q &); H(L); };", "H h(1);"),
    "to an operator": ("struct H { void operator<<(const Q &); void operator<<(L); }; H made();", "made() << 1;"),
    "to a call": ("struct H { void operator()(const Q &); void operator()(L); }; extern H h;", "h(1);"),
}
for name, (first, pointer) in GIVEN.items():
    above = "struct Top {}; struct Q; void put(Top *); void put(void *);"
    AHEAD[f"a class given by {name}"] = (f"{above} {first}", "struct Q : private Top {};", f"put({pointer});")
for name, (first, call) in TAKEN.items():
    above = "struct Q; struct L { L(int, int = 0); };"
    constructor = "Q(int, int);" if "{" in call else "Q(int);"
    AHEAD[f"a class taken {name}"] = (f"{above} {first}", f"struct Q {{ {constructor} }};", call)


def write(bench, first, later, body, above=""):
    bench.write(FIRST, f"#pragma once\nnamespace llvm {{\n{first}\n}}\n")
    bench.write(LATER, f'#pragma once\n#include "llvm/ADT/StringRef.h"\nnamespace llvm {{\n{later}\n}}\n')
    own = f"{above}inline void idle() {{ {body} }}"
    bench.write("include/Ops.h", f'#pragma once\n#include "llvm/ADT/StringRef.h"\n{own}\n')


@pytest.fixture
def bench(bench):
    bench.flags = ["-fno-exceptions"]
    bench.include_flags.append(f"-I{bench.root}/llvm/include")
    bench.source('#include "llvm/ADT/Later.h"\nint use() { return 1; }')
    return bench


@pytest.mark.parametrize(("first", "later", "body"), PAIRS.values(), ids=PAIRS)
def test_an_error_that_needs_both_headers(bench, first, later, body):
    write(bench, first, later, "")
    assert bench.compiles() == 1
    write(bench, first, later, body)
    bench.fails_like_plain()


@pytest.mark.parametrize("is_library", [True, False], ids=["a library's", "hand-written"])
@pytest.mark.parametrize(("first", "later", "body"), AHEAD.values(), ids=AHEAD)
def test_a_header_above_the_edit(gcc_bench, is_library, first, later, body):
    bench = gcc_bench
    bench.flags = ["-std=c++20", "-Werror=deprecated-declarations", "-Werror=div-by-zero"]
    bench.include_flags.append(f"-I{bench.root}/llvm/include")
    folder = "llvm/include/llvm/ADT" if is_library else "include/llvm/ADT"
    bench.write("llvm/include/llvm/ADT/StringRef.h", "")
    bench.write(f"{folder}/First.h", f"#pragma once\n{first}\n")
    bench.write(f"{folder}/Later.h", f'#pragma once\n#include "First.h"\n{later}\n')
    bench.write("src/main.cpp", '#include "llvm/ADT/Later.h"\n#include "Ops.h"\n')
    above = '#pragma once\n#include "llvm/ADT/First.h"\n'
    before, _, after = body.rpartition(" | ")
    bench.write("include/Ops.h", f"{above}inline void idle() {{\n{before}\n}}\n")
    assert bench.compiles() == 1
    bench.write("include/Ops.h", f"{above}inline void idle() {{\n{after}\n}}\n")
    bench.fails_like_plain()


def test_templates_that_are_whole_in_their_own_headers(bench):
    first = "template <class T> int size(T); template <class T> int size(T) { return 0; } template <class> struct Info;"
    later = """
        struct Node { template <class T> void put(T); };
        template <class T> void Node::put(T) {}
        template <class T> int size(Node, T) { return 1; }
        template <> struct Info<Node> {};
    """
    write(bench, first, later, "")
    assert bench.compiles() == 1
    write(bench, first, later, "llvm::size(1);")
    assert bench.compiles() == 0


@pytest.mark.parametrize(
    ("caller", "is_found"),
    [
        ("struct Int { int show(int); template <class T> void put(T); int get() { return show(1); } };", False),
        ("struct Int { int get(); template <class T> int put(T each) { return show(each); } };", True),
        ("struct Int { static auto put() { return [](auto each) { return show(each); }; } };", True),
    ],
    ids=["plain code", "a member template", "a generic lambda"],
)
def test_only_a_template_of_a_library_can_call_an_overload_below_the_edit(bench, caller, is_found):
    bench.source("namespace toy { struct Any { Any(Key); }; int show(Any); }\nint use() { return 1; }")
    for value, compiles in ((1, 1), (2, is_found)):
        write(bench, caller, "", f"toy::Key key{{{value}}};", above="namespace toy { struct Key { int id; }; }\n")
        assert bench.compiles() == compiles


@pytest.mark.parametrize("header", [LATER, "include/Node.h"], ids=["a library's", "hand-written"])
@pytest.mark.parametrize("pointer", ["given", "made()", "box.held"])
def test_a_pointer_to_a_class_that_only_the_file_has_defined(gcc_bench, header, pointer):
    bench = gcc_bench
    bench.write(FIRST, "#pragma once\nstruct Top {};\nclass Node;\n")
    bench.write(header, '#pragma once\n#include "llvm/ADT/StringRef.h"\nclass Node : Top {};\n')
    bench.write("src/main.cpp", f'#include "{header.partition("include/")[2]}"\n#include "Ops.h"\n')
    bench.include_flags.append(f"-I{bench.root}/llvm/include")
    above = '#pragma once\n#include "llvm/ADT/StringRef.h"\nvoid put(Top *);\nvoid put(void *);\n'
    above += "Node *made();\nstruct Box { Node *held; };\n"
    head = {"given": "Node *given", "made()": "", "box.held": "Box box"}[pointer]
    bench.write("include/Ops.h", f"{above}inline void idle({head}) {{\n}}\n")
    assert bench.compiles() == 1
    bench.write("include/Ops.h", f"{above}inline void idle({head}) {{\nput({pointer});\n}}\n")
    bench.fails_like_plain()


def test_a_label_below_the_first_use(clang_bench):
    bench = clang_bench
    bench.source('void put(int) asm("other");')
    bench.write("include/Ops.h", "void put(int);\ninline void idle() {}\n")
    assert bench.compiles() == 1
    bench.write("include/Ops.h", "void put(int);\ninline void idle() { put(1); }\n")
    bench.fails_like_plain()


def test_an_operator_for_a_class_to_which_nothing_of_the_edit_converts(bench):
    later = "struct Node {}; struct Point { Point(Node); }; bool operator!=(Point, Point);"
    bench.write("src/main.cpp", '#include "llvm/ADT/Later.h"\n#include "Ops.h"\n')
    for body, compiles in (("", 1), ("(void)(1 != 2);", 0)):
        write(bench, "", later, body)
        assert bench.compiles() == compiles


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ("void f(Node &); void f(Node *); void f(int);", "struct Node { Node(int); };"),
        ("void f(const Node &); void f(int);", "struct Node { explicit Node(int); };"),
        ("Node *made(); inline void f(int) { made(); }", "struct Node { Node(int); };"),
    ],
    ids=["no temporary binds", "nothing converts", "only a body has it"],
)
def test_a_class_that_the_edit_cannot_come_by(bench, first, later):
    bench.write("src/main.cpp", '#include "llvm/ADT/Later.h"\n#include "Ops.h"\n')
    for body, compiles in (("", 1), ("llvm::f(1);", 0)):
        write(bench, f"struct Node; {first}", later, body)
        assert bench.compiles() == compiles


def test_a_line_that_stays_in_a_generated_class(bench):
    bench.write(FIRST, "#pragma once\nvoid put(long);\n")
    bench.write(LATER, '#pragma once\n#include "StringRef.h"\nvoid put(char);\n')
    bench.write("include/Ops.h", f'#include "llvm/ADT/StringRef.h"\n{OPS_H}')
    bench.write("src/main.cpp", '#include "llvm/ADT/Later.h"\n#include "Ops.h"\n')

    def generate(kind):
        bench.ops["MulOp"] = op(extra=f"{kind} width();\nvoid show() {{ put(width()); }}")
        bench.generate()

    generate("long")
    assert bench.compiles() == 1
    generate("int")
    bench.fails_like_plain()


@pytest.mark.parametrize(
    ("local", "later"), [("extern int count;", "extern long count;"), ("void count(int);", "int count(int);")]
)
def test_a_declaration_inside_a_function(bench, local, later):
    bench.write("include/Later.h", f"{later}\n")
    bench.source('#include "Later.h"')
    bench.write("include/Ops.h", "inline void idle() {}\n")
    assert bench.compiles() == 1
    bench.write("include/Ops.h", f"inline void idle() {{ {local} }}\n")
    bench.fails_like_plain()


def test_the_last_use_of_a_private_member_that_the_file_defines(gcc_bench):
    bench = gcc_bench
    bench.flags.append("-Wall")
    bench.write("include/Later.h", "namespace { void Own::run() {} }\n")
    bench.source('#include "Later.h"')
    for body in ("Own().run();", ""):
        bench.write(
            "include/Ops.h", f"namespace {{ struct Own {{ void run(); }}; }}\ninline void idle() {{ {body} }}\n"
        )
        assert bench.compiles() == 1


@pytest.mark.parametrize(("body", "compiles"), [("(void)(1 != 2);", 0), ("(void)(dice().a() != 2);", 1)])
def test_a_standard_operator_for_a_class_that_the_edit_may_come_by(gcc_bench, body, compiles):
    bench = gcc_bench
    bench.write("src/main.cpp", '#include <random>\n#include "Ops.h"\n')
    above = "".join(f"#include <{name}>\n" for name in ("algorithm", "cmath", "numeric", "string", "vector"))
    above += "struct Dice : std::uniform_int_distribution<int> {};\nDice dice();\n"
    bench.write("include/Dice.h", above)
    for text, count in (("", 1), (body, compiles)):
        bench.write("include/Ops.h", f'#include "Dice.h"\ninline void idle() {{ {text} }}\n')
        assert bench.compiles() == count
