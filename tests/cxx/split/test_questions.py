"""A template answers once for the whole file. If a piece could get another answer, the file is compiled whole."""

import pytest

from tests.cxx.bench import counters
from tests.cxx.split.dialect import A, SmallDialect
from tests.helpers.sweeps import in_turns

# As a library would have them.
TRAITS = """\
template <class T> T &&some();
#define DETECT(Name, ...) \\
  template <class T, class = void> struct Name { static const int n = 0; }; \\
  template <class T> struct Name<T, decltype(void(__VA_ARGS__))> { static const int n = 1; };
DETECT(Swaps, swap(some<T>()))
DETECT(Negates, -some<T>())
DETECT(IsComplete, sizeof(T))
template <class T> struct Traits { static const int n = 0; };
"""
HEADER = """\
#include <traits.h>
namespace toy {
struct Key {};
struct Derived : Key {};
struct Any { template <class T> operator T() const; };
struct Late;
template <int size> struct Sized { static const int n = size; };
struct Table { static int get(int); };
Derived make();
DETECT(Weighs, weigh(some<T>()))
DETECT(Fills, fill(some<T>(), {}))
DETECT(Gets, T::get())
template <class T> Sized<Weighs<T>::n> operator!(T);
}
"""
# For each: a question, and what changes its answer.
TURNS = {
    "an overload": ("Weighs<Key>::n", "int weigh(Key key);"),
    "an overload for a base": ("Weighs<decltype(make())>::n", "int weigh(const Key &);"),
    "an overload for any type": ("Weighs<Key>::n", "template <class T> int weigh(T);"),
    "an overload for a converted type": ("Weighs<Key>::n", "struct Own { Own(Key); };\nint weigh(const Own &);"),
    "an overload for what converts": ("Weighs<Any>::n", "struct Own {};\nint weigh(const Own &);"),
    "an overload for braces": ("Fills<Key>::n", "struct Own {};\nint fill(Key key, Own own);"),
    "an overload that a library calls": ("Swaps<Key>::n", "int swap(const Key &);"),
    "an operator": ("Negates<Key>::n", "int operator-(Key key);"),
    "a using-declaration": ("Weighs<Key>::n", "namespace far { int weigh(const Key &); }\nusing far::weigh;"),
    "a later header": ("Weighs<Key>::n", '}\n#include "Later.h"\nnamespace toy {'),
    "a trait behind an operator": ("decltype(!Key())::n", "int weigh(Key key);"),
    "a class": ("IsComplete<Late>::n", "struct Late {};"),
    "a class in a typedef": ("IsComplete<Late>::n", "typedef struct Late {} Own;"),
    "a type that a call does not need": (
        "Weighs<Key>::n",
        "struct Own { using Type = Key; };\nint weigh(Own::Type key);",
    ),
    "a class with its variable": ("IsComplete<Late>::n", "constexpr struct Late {} late;"),
    "a default argument": ("Gets<Table>::n", "inline int Table::get(int = 0) { return 0; }"),
}
BUILDS = ["gcc first", "clang last", "clang first", "gcc last"]


def prepared(root, compiler, before, expression, after=""):
    dialect = SmallDialect(root, compiler)
    # The name of LLVM's own header makes its folder a library's.
    dialect.write("llvm-root/llvm/Config/llvm-config.h", "")
    dialect.write("llvm-root/llvm/traits.h", f'#include "llvm/Config/llvm-config.h"\n{TRAITS}')
    dialect.flags += ["-w", f"-I{root}/llvm-root", f"-I{root}/llvm-root/llvm"]
    dialect.write("include/Ask.h", HEADER)
    dialect.write("include/Later.h", "namespace toy { int weigh(Key); }\n")
    dialect.define(f'#include "Ask.h"\nnamespace toy {{\n{before}\n}}', expression, after=f"namespace toy {{{after}}}")
    return dialect


@pytest.mark.parametrize(("name", "build"), in_turns(TURNS, BUILDS))
def test_a_question_ahead_of_what_changes_its_answer(name, build, compilers, tmp_path):
    """The op asks first or last, and the rest on the other side of the turn."""
    (compiler, place), (question, turn) = build.split(), TURNS[name]
    rest = f'int shown = printf("=%d ", {question});'
    before, after = ("", f"{turn}\n{rest}") if place == "first" else (f"{rest}\n{turn}", "")
    dialect = prepared(tmp_path, compilers[compiler](), before, question, after)
    assert dialect.like_plain() == [0, 0, 2, 3, 4]
    assert "a template that is used here may answer otherwise" in dialect.why_whole()
    assert counters()["cxx.not_split.order"] == 1


def test_a_question_that_no_piece_can_answer_otherwise(compilers, tmp_path):
    code = (
        "int unrelated() { return Weighs<int>::n + sizeof(Table); }\nconstexpr int early = Weighs<Key>::n;\n"
        "int weigh(const Key &);\nint late() { return Weighs<Key>::n; }"
    )
    dialect = prepared(tmp_path, compilers["gcc"](), code, "early + Weighs<Key>::n + Weighs<Derived>::n")
    assert (dialect.like_plain(), dialect.why_whole()) == ([1, 2, 3, 4], None)


def test_verify_mode_finds_an_answer_that_takes_other_instructions(compilers, tmp_path):
    code = "static_assert(!Weighs<Key>::n);\nint weigh(const Key &);"
    dialect = prepared(tmp_path, compilers["clang"](), code, "Weighs<Key>::n")
    dialect.launcher.append("--odsbuild-verify")
    dialect.turn_off("split.questions", "EarlyQuestions.check")
    assert f"only when split: _ZN3toy4{A}3runEv (with other code or constants)" in dialect.launch().stderr
