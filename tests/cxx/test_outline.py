"""The outline, on real headers, on damaged ones and on ones that are made to be slow."""

import random
import sys
from pathlib import Path

import pytest

from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.names import called_names
from odsbuild.cxx.slicing.reading import read_declarations
from odsbuild.cxx.text import lexer
from odsbuild.cxx.text.preprocessed import Preprocessed
from odsbuild.cxx.text.shapes import KEYWORDS
from odsbuild.cxx.text.words import words
from tests.helpers.projects import run

FRAGMENTS = [
    *(bytes([byte]) for byte in b"{}()<>[];:,#\\\"'/*=&~\n\r\0\xff "),
    *(b'R"(', b"::", b"template <", b"namespace a {", b"class ", b"enum ", b"friend ", b"inline ", b"operator", b"[["),
    *(b"a", b"1'", b"a::", b"a<", b"a ", b"public:", b"_Pragma(", b"using ", b"->", b"__attribute__((", b"int f();"),
    *(b"\n#include <a>\n", b"struct A {", b"__assert_fail(", b"a(", b"a,", b"extern ", b"decltype(", b"int f() {}"),
]


@pytest.fixture(scope="module")
def texts(mlir, require, tmp_path_factory):
    """The preprocessed text of some of LLVM's and MLIR's headers, by name."""
    root = tmp_path_factory.mktemp("outline")
    (root / "a.cpp").write_text('#include "mlir/IR/Value.h"\n')
    includes = [f"-I{directory}" for directory in mlir.include_dirs]
    output = run([require("g++"), "-std=c++17", *includes, "-E", "-dD", "-dI", "a.cpp"], root).stdout
    visits = Preprocessed(output).visits
    return {
        Path(each.path).name: each.lined_text() for each in visits if "/llvm/" in each.path or "/mlir/" in each.path
    }


def test_real_headers_are_read_with_no_name_lost(texts):
    understood = members = 0
    for name, text in texts.items():
        listed = read_declarations(text, b"", is_fragment=False)
        code = lexer.MaskedText(text.decode("latin-1"), is_preprocessed=True).code
        found = words(" ".join(f"{each.uses} {each.name}" for each in listed.declarations))
        lost = {word for word in words(code) - found - KEYWORDS if not word[0].isdigit()}
        assert lost <= {"namespace", "__odsbuild_file__"}, name
        understood += not listed.obstacle
        members += sum(each.role == roles.MEMBER for each in listed.declarations)
    assert understood > 0.95 * len(texts)
    assert members > 1000


def test_damaged_headers_are_read_or_count_whole(texts, exhaustive):
    rng = random.Random(1)
    seeds = [text for text in texts.values() if 200 < len(text) < 5000]
    outcomes = set()
    for _ in range(50_000 if exhaustive else 300):
        text = bytearray(rng.choice(seeds))
        for _ in range(rng.choice((1, 1, 2, 8))):
            start, other = rng.randrange(len(text) + 1), rng.randrange(len(text) + 1)
            filling = rng.choice((b"", text[other : other + 80], rng.choice(FRAGMENTS) * rng.choice((1, 1, 2, 50))))
            text[start : start + rng.choice((0, 0, 1, 40))] = filling
        listed = read_declarations(bytes(text), bytes(text), is_fragment=rng.random() < 0.1)
        if listed.obstacle:
            assert any(each.triggers is None for each in listed.declarations) or not listed.is_balanced, text
        outcomes.add(bool(listed.obstacle))
    assert outcomes == {True, False}


def calls_to_read(text):
    count = 0

    def note(*_):
        nonlocal count
        count += 1

    sys.setprofile(note)
    try:
        read_declarations(text, text, is_fragment=False)
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.parametrize(
    ("start", "piece", "end"),
    [
        (b"", b"inline int f(int a) { return a; }\n", b""),
        (b"struct A {\n", b"int f(int a) { return a; }\n", b"};"),
        (b"", b"namespace a { int f()\n}", b""),
        (b"", b"struct A {", b""),
        (b"enum E {\n", b"a,\n", b"};"),
        (b"", b"#include <a>\n", b""),
    ],
)
def test_the_work_grows_in_step_with_the_size(start, piece, end):
    small, large = (calls_to_read(start + piece * count + end) for count in (300, 1200))
    assert large < 4.5 * small


def test_a_header_past_the_limit_counts_whole(monkeypatch):
    monkeypatch.setattr(lexer, "MAX_SIZE", 1 << 20)
    listed = read_declarations(b"int f();\n" * (1 << 17), b"", is_fragment=False)
    assert listed.obstacle == "it is larger than 1 MiB"
    assert [each.triggers for each in listed.declarations] == [None]


def test_a_comparison_hides_no_call_of_a_template():
    assert called_names("; return count < limit && get<0>(pair);") >= {"get"}


@pytest.mark.parametrize(
    ("code", "called"),
    [
        ("x = f (a) + g() + n::h(a) + ::i(a) + 2l(a);", {"f"}),
        ("x = outer<inner<T>>(a) + n::other<T>(a) + none<T>();", {"outer", "inner"}),
        ("x = f(g(h(a), b), (c));", {"f", "g", "h"}),
    ],
)
def test_the_names_that_are_called_with_arguments_and_no_qualifier(code, called):
    assert called_names(code) == called
