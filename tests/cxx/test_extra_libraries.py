"""What a library's template comes to mean in a file that has more text than the edited header's check had."""

import pytest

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
    "a specialisation": (
        "class Node; template <class T> struct Info {};",
        "class Node {}; template <> struct Info<Node *> { int bits; };",
        "llvm::Info<llvm::Node *> info;",
    ),
}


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


@pytest.mark.parametrize(
    ("first", "later", "body"),
    [
        ("int size(long);", "int size(char);", "llvm::size(1);"),
        ("struct Out {}; void put(Out, long);", "void put(Out, char);", "put(llvm::Out(), 1);"),
        ("struct Out {}; void operator<<(Out, long);", "void operator<<(Out, char);", "llvm::Out() << 1;"),
    ],
    ids=["qualified", "by its argument", "an operator"],
)
def test_a_header_above_the_edit(bench, first, later, body):
    bench.write("src/main.cpp", '#include "llvm/ADT/Later.h"\n#include "Ops.h"\nint use() { return 1; }\n')
    for idle, compiles in (("", 1), ("(void)2;", 0)):
        write(bench, first, later, idle)
        assert bench.compiles() == compiles
    write(bench, first, later, body)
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
