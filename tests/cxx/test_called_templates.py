"""Which hand-written templates an edit to unused code has compiled, in a file where they mean something else."""

import pytest

from tests.cxx.headers import banner, op

LIBRARY = """#pragma once
namespace llvm {
template <class S, class T> void stream(S out, T each) { out << each; }
template <class S, class R> void streamAll(S out, R range) { out << *range.begin(); }
template <class T> int ask(T each) { return each.hook(1); }
template <class T> int hash(T each) { return hash_value(each); }
template <class T> struct Info;
template <class T> int info(T each) { return Info<T>::of(each); }
}
"""
# `Out() << 1` is ambiguous once `Q` is defined, which only the file has.
OWN = """#pragma once
#include "llvm/ADT/StringRef.h"
struct Q;
struct L { L(int); };
struct Out { void operator<<(const Q &); void operator<<(L); };
Out sink(int);
template <class T> int show(T each) { sink(each) << 1; return 0; }
struct Pen {};
template <class T, class> struct First { using Type = T; };
template <class T, class U> using Same = typename First<T, U>::Type;
struct Target { Target(int, int); };
Out sink(Pen);
template <class S> void operator<<(S pen, const Target &) { sink(pen) << 1; }
"""
# For each: what stands above the edit, and the edit's statement.
CALLS = {
    "by name": ("", "show(1);"),
    "through another": ("template <class T> void twice(T each) { show(each); }", "twice(1);"),
    "in a default argument": ("void take(int = show(1));", "take();"),
    "in a constructor's": ("struct Box { Box(int = show(1)); };", "Box box;"),
    "in a member template": ("struct Box { template <class T> void put(T each) { show(each); } };", "Box().put(1);"),
    "in a generic lambda": ("inline auto put = [](auto each) { return show(each); };", "put(1);"),
    "by a library": ("struct Box { template <class T> int hook(T each) { return show(each); } };", "llvm::ask(Box());"),
    "by a library, as a free function": (
        "template <class T> struct Box {}; template <class T> int hash_value(Box<T>) { return show(T()); }",
        "llvm::hash(Box<int>());",
    ),
    "by a library, in a specialisation": (
        "template <class T> struct llvm::Info<T *> { static int of(T *each) { return show(*each); } };",
        'llvm::info("");',
    ),
    "an operator": ("", "Pen() << Target(1, 2);"),
    "an operator, with an operand that has no name here": ("Target last();", "Pen() << last();"),
    "an operator, by a library": ("Target last();", "llvm::stream(Pen(), last());"),
    "an operator, on a range": ("struct All { Target *begin(); };", "llvm::streamAll(Pen(), All());"),
}
# For each: code that holds a template, with a place for its body, and a statement that instantiates that.
HOLDERS = {
    "a constructor": ("struct Box { template <class T> Box(T each) { BODY } };", "Box box(Pen{});"),
    "an operator": ("struct Box { template <class T> void operator()(T each) { BODY } };", "Box()(Pen{});"),
    "a friend": ("struct Box { template <class T> friend void put(Box, T each) { BODY } };", "put(Box(), Pen{});"),
    "a nested class": ("struct Box { template <class T> struct In { In(T each) { BODY } }; };", "Box::In in(Pen{});"),
    "a member outside its class": (
        "struct Box { template <class T> int hook(T); };\n"
        "template <class T> int Box::hook(T) { auto each = Same<Pen, T>(); BODY return 0; }",
        "llvm::ask(Box());",
    ),
    "a destructor outside its class": (
        "template <class T> struct Box { T each; ~Box(); };\ntemplate <class T> Box<T>::~Box() { BODY }",
        "Box<Pen> box;",
    ),
    "an explicit constructor": (
        "template <class T> struct Box { explicit Box(T each) { BODY } };\nusing Pens = Box<Pen>;",
        "Pens box(Pen{});",
    ),
    "a virtual function": (
        "struct Top { virtual void run(); };\ntemplate <class T> struct Box : Top { T each; void run() { BODY } };",
        "Box<Pen> box;",
    ),
    "a field's destructor": (
        "template <class T> struct In { T each; ~In() { BODY } };\n"
        "template <class T> struct Box { In<T> in; };\nusing Pens = Box<Pen>;",
        "Pens box;",
    ),
    "a variable": ("template <class T> int size = [](T each) { BODY return 0; }(T());", "++size<Pen>;"),
    "a loop's begin": (
        "template <class T> struct Box { T each; int *begin() { BODY return 0; } int *end(); };",
        "for (int one : Box<Pen>()) (void)one;",
    ),
    "a conversion": (
        "struct Box { template <class T> operator T() { T each; BODY return each; } };",
        "Pen pen = Box();",
    ),
    "a specialisation's member": (
        "template <class> struct Box;\ntemplate <> struct Box<int> { template <class T> Box(T each) { BODY } };",
        "Box<int> box(Pen{});",
    ),
    "a comparison": (
        "struct Box {};\ntemplate <class T> bool operator==(Box, T each) { BODY return true; }",
        "(void)(Box() == Pen());",
    ),
    "text that is not understood": (
        "inline int (*odd())(int) { return 0; }\ntemplate <class T> void put(T each) { BODY }",
        "put(Pen());",
    ),
    "a lambda": ("constexpr auto put = [](auto each) { BODY };", "put(Pen{});"),
    "a returned lambda": ("inline auto putter() { return [](auto each) { BODY }; }", "putter()(Pen{});"),
}
# A member of a generated class, and the edit's statement.
GENERATED_CALLS = {
    "a member template": ("template <class T> static void put(T each) { show(each); }", "toy::MulOp::put(1);"),
    "a nested template": ("template <class T> struct In { In() { show(T()); } };", "toy::MulOp::In<int> in;"),
    "a default argument": ("static void put(int = show(1));", "toy::MulOp::put();"),
    "an operator": (
        "template <class T> static void put(T pen) { llvm::stream(pen, Target(1, 2)); }",
        "toy::MulOp::put(Pen());",
    ),
}


@pytest.fixture
def bench(clang_bench):
    """GCC would instantiate a default argument where it stands."""
    bench = clang_bench
    bench.flags = ["-fno-exceptions"]
    bench.include_flags.append(f"-I{bench.root}/llvm/include")
    bench.write("llvm/include/llvm/ADT/StringRef.h", LIBRARY)
    bench.write("include/Own.h", OWN)
    bench.write("include/Q.h", "struct Q { Q(int); };\n")
    bench.write("src/main.cpp", '#include "Q.h"\n#include "Edited.h"\n')
    return bench


def edit(bench, statement, above=""):
    bench.write("include/Edited.h", f'#include "Own.h"\n{above}\ninline void idle() {{\n{statement}\n}}\n')


@pytest.mark.parametrize(("above", "statement"), CALLS.values(), ids=CALLS)
def test_a_template_that_the_edit_calls(bench, above, statement):
    edit(bench, "", above)
    assert bench.compiles() == 1
    edit(bench, statement, above)
    bench.fails_like_plain()


@pytest.mark.parametrize(("member", "statement"), GENERATED_CALLS.values(), ids=GENERATED_CALLS)
def test_a_template_that_generated_code_calls_for_the_edit(bench, member, statement):
    bench.ops["MulOp"] = op(extra=member)
    bench.generate()
    edit(bench, "", '#include "Ops.h"')
    assert bench.compiles() == 1
    edit(bench, statement, '#include "Ops.h"')
    bench.fails_like_plain()


@pytest.mark.parametrize("is_generated", [False, True], ids=["hand-written", "generated"])
@pytest.mark.parametrize("body", ["sink(each) << 1;", "draw(each, 1);"], ids=["a conversion", "an overload"])
@pytest.mark.parametrize(("holder", "statement"), HOLDERS.values(), ids=HOLDERS)
def test_a_template_inside_a_plain_declaration(bench, holder, statement, body, is_generated):
    bench.write("include/Q.h", "struct Q { Q(int); };\nstruct Pen;\nvoid draw(Pen, int) = delete;\n")
    code = holder.replace("BODY", body)
    bench.generate(between=code * is_generated)
    bench.write(
        "include/Held.h",
        "void draw(Pen, long);\n" + ('#include "Ops.h"\nusing namespace toy;' if is_generated else code),
    )
    above = '#include "Held.h"'
    edit(bench, "", above)
    assert bench.compiles() == 1
    edit(bench, statement, above)
    bench.fails_like_plain()


def test_templates_that_the_edit_reaches_and_does_not_call(bench):
    bench.ops["MulOp"] = op(extra="int show(int); template <class T> int show(T *each) { return show(*each); }")
    bench.generate()
    for statement, compiles in (("", 1), ("toy::MulOp::value();", 0)):
        edit(bench, statement, '#include "Ops.h"')
        assert bench.compiles() == compiles


def test_the_templates_of_a_generated_enum_cost_no_compile(bench):
    parser = "template <> struct llvm::Info<Kind> { template <class T> static int of(T each) { return each << 1; } };"
    bench.write("build/gen/Enums.h.inc", f"{banner('Enum Utility Declarations')}enum class Kind {{ one }};\n{parser}\n")
    for statement, compiles in (("", 1), ("(void)Kind::one;", 0)):
        edit(bench, statement, '#include "Enums.h.inc"')
        assert bench.compiles() == compiles


@pytest.mark.parametrize(("namespace", "compiles"), [("far", 0), ("near", 1)])
def test_a_template_does_not_look_into_a_namespace_that_only_the_file_has(bench, namespace, compiles):
    bench.write("include/Q.h", f"namespace {namespace} {{ int size(int); }}\n")
    above = "namespace near { int size(long);\ntemplate <class T> int put(T each) { return size(each); } }"
    bench.write("include/Held.h", above)
    for statement, count in (("", 1), ("near::put(1);", compiles)):
        edit(bench, statement, '#include "Held.h"')
        assert bench.compiles() == count


@pytest.mark.parametrize(("value", "compiles"), [('"text"', 0), ('"text"_id', 1)])
def test_a_constant_that_is_a_literal_finds_no_operator(bench, value, compiles):
    suffix = 'constexpr const char *operator""_id(const char *text, decltype(sizeof 0)) { return text; }'
    bench.write("llvm/include/llvm/ADT/Later.h", "struct Expr { Expr(int); };\nExpr operator*(Expr, Expr);\n")
    bench.write("src/main.cpp", '#include "Q.h"\n#include "llvm/ADT/Later.h"\n#include "Edited.h"\n')
    edit(bench, "", suffix)
    assert bench.compiles() == 1
    edit(bench, "", f"{suffix}\nconstexpr const char *label = {value};")
    assert bench.compiles() == compiles


@pytest.mark.parametrize(("argument", "compiles"), [("other::Graph", 0), ("base::Graph", 1)])
def test_a_specialisation_for_another_class_of_the_same_name(bench, argument, compiles):
    above = "namespace base { struct Graph {}; }\ntemplate <class T> struct Traits {};\n"
    above += "template <class T> void walk(T) { Traits<T> traits; }"
    special = f"namespace other {{ struct Graph {{}}; }}\ntemplate <> struct Traits<{argument}> {{ int size; }};\n"
    bench.write("src/main.cpp", f'#include "Edited.h"\n{special}')
    edit(bench, "", above)
    assert bench.compiles() == 1
    edit(bench, "walk(base::Graph());", above)
    assert bench.compiles() == compiles


@pytest.mark.parametrize(("opening", "closing", "scope"), [("", "", ""), ("struct Box {", "};", "Box::")])
def test_the_first_question_to_a_template_fixes_its_answer(bench, opening, closing, scope):
    probe = f"""{opening}
        template <class T, class = void> struct Has {{ enum {{ value = 1 }}; }};
        template <class T> struct Has<T, decltype(mix(T()))> {{ enum {{ value = 2 }}; }};
    {closing}"""
    bench.write(
        "src/main.cpp", f'#include "Edited.h"\nvoid mix(Pen);\nint use() {{ return {scope}Has<Pen>::value; }}\n'
    )
    for statement in ("", f"(void){scope}Has<Pen>::value;"):
        edit(bench, statement, probe)
        assert bench.compiles() == 1


@pytest.mark.parametrize("folder", ["include", "llvm/include/llvm/ADT"], ids=["hand-written", "a library's"])
@pytest.mark.parametrize(
    "hiding", ["struct Size;", "using Size = void;", "namespace inner { struct Size; }\nusing inner::Size;"]
)
def test_a_name_that_hides_another_from_a_template(bench, hiding, folder):
    header = bench.write(f"{folder}/Hiding.h", f"namespace near {{\n{hiding}\n}}\n")
    bench.write("src/main.cpp", f'#include "{header}"\n#include "Edited.h"\n')
    put = "template <class T> int put(T) { return sizeof(Same<Size, T>); }"
    bench.write("include/Held.h", f"struct Size {{}};\nnamespace near {{\n{put}\n}}\n")
    edit(bench, "", '#include "Held.h"')
    assert bench.compiles() == 1
    edit(bench, "near::put(1);", '#include "Held.h"')
    bench.fails_like_plain()
