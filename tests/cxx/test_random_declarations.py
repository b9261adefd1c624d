"""Whatever form a declaration has, each name that it declares must reach it. The compiler says which are valid."""

import random
import re
import subprocess

import pytest

from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.reading import read_declarations
from tests.helpers.sweeps import spread

ABOVE = """
struct T { constexpr T(int = 0, int = 0) {} int m = 0; using t = int; };
template <class, int = 0> struct Box { constexpr Box(int = 0) {} using t = int; };
template <int, int = 0> constexpr int get() { return 1; }
constexpr int k = 1, j = 2;
"""
# A name with a `$` is one that the text declares.
TYPES = [
    *("int", "unsigned long", "T", "::T", "typename T::t", "struct T", "auto", "void", "decltype(k)", "__typeof(k)"),
    *("Box<int, 2>", "Box<Box<int>>::t", "Box<int, (1 > 2)>", "Box<int(int)>", "Box<struct $Y *>", "union $Y"),
    *("struct $Y const", "struct $Y { int a; }", "struct { int a; }", "struct $Y final : Box<int, int{1}> {}"),
    *("struct $Y { union $Z *p; }", "enum $E { $A = 1, $B }", "enum { $A = k < j, $B = k > j }", "enum class $E { a }"),
    "enum : decltype(1) { $A = get<1, 2>(), $B [[maybe_unused]] = int{2}, $C }",
]
SPECIFIERS = ["static", "inline", "constexpr", "const", "extern", "typedef", "volatile", "[[maybe_unused]]"]
DECLARATORS = [
    *("@", "@", "@", "(@)", "((@))", "*@", "*const @", "&@", "@[2]", "@[]", "(*@)[2]", "(@[2])", "(*@)(int)", "T::*@"),
    *("@(int a)", "@(T)", "@()", "(@)(int a)", "(*@(int a))(int)", "@(int a) noexcept", "@ __attribute__((unused))"),
]
VALUES = ["", "", "", " = 1", " = 0", "{1}", "{}", "(k)", " = {1}", " = k < j", " = k > j", " = get<1, 2>()"]
HEADS = [*[""] * 10, "template <class Q> ", "template <int N = (1 > 2)> ", 'extern "C++" ']


def declaration(rng):
    if rng.random() < 0.05:
        return f"using $X = {rng.choice(TYPES)}{rng.choice(['', ' *', '[2]', ' const'])};"
    words = [*rng.sample(SPECIFIERS, rng.randrange(3)), rng.choice(TYPES)]
    if rng.random() < 0.3:
        rng.shuffle(words)
    names = ["$X", "$X2", "$X3"][: rng.choice([1, 1, 1, 2, 3])]
    declarators = (rng.choice(DECLARATORS).replace("@", name) + rng.choice(VALUES) for name in names)
    return f"{rng.choice(HEADS)}{' '.join(words)} {', '.join(declarators)};"


def is_misread(marked, is_member):
    names = set(re.findall(r"\$(\w+)", marked))
    text = marked.replace("$", "").encode()
    text = b"struct S { %s };" % text if is_member else text
    found = read_declarations(text, text, False).declarations
    if is_member:
        # A member that is read apart from its class must be one function and no more.
        return any(each.role == roles.MEMBER and {each.name} != names & {"X", "X2", "X3"} for each in found)
    return all(each.triggers is not None for each in found) and names.difference(*(each.triggers for each in found))


@pytest.mark.parametrize("is_member", [False, True], ids=["free", "member"])
@pytest.mark.parametrize("seed", spread([0], range(1, 10)))
def test_no_valid_declaration_is_misread(compilers, seed, is_member):
    rng = random.Random(seed)
    suspects = [text for text in (declaration(rng) for _ in range(3000)) if is_misread(text, is_member)]
    for text in suspects:
        code = ABOVE + (f"struct S {{ {text} }};" if is_member else text).replace("$", "")
        command = [compilers["clang"](), "-std=c++20", "-w", "-fsyntax-only", "-xc++", "-"]
        assert subprocess.run(command, input=code, text=True, capture_output=True).returncode, text
