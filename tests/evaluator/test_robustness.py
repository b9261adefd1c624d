"""Limits, the form of errors, and damaged input: always a located message, never a traceback or a hang."""

import pytest

from odsbuild.api import TableGenError, load_records
from odsbuild.evaluator import limits
from tests.evaluator.cases import INVALID, RUNAWAY, VALID
from tests.evaluator.oracle import ours
from tests.evaluator.random_programs import damaged, expression_program
from tests.evaluator.test_llvm_23 import BASE, TWINS

_TOO_DEEP = limits.MAX_NESTING + 1


@pytest.fixture
def evaluate(tmp_path):
    def verdict(text):
        path = tmp_path / "case.td"
        path.write_text(text, encoding="utf-8")
        return ours(path)

    return verdict


@pytest.mark.parametrize("heading", RUNAWAY, ids=lambda heading: heading.partition(":")[0])
def test_runaway_input(evaluate, heading):
    assert heading.partition(": ")[2] in evaluate(RUNAWAY[heading]).printed


@pytest.mark.parametrize(
    "text",
    [
        "defvar x = " + "[" * _TOO_DEEP,
        "defvar x = " + "!not(" * _TOO_DEEP,
        "def op; defvar x = " + "(op " * _TOO_DEEP,
        'defvar x = "a"' + ' # "a"' * _TOO_DEEP + ";",
        "deftype T = " + "list<" * _TOO_DEEP,
        "if 1 then " * _TOO_DEEP,
        "let x = 1 in {" * _TOO_DEEP,
    ],
    ids=lambda text: text[:24],
)
def test_deep_nesting(evaluate, text):
    assert "the nesting here is over the limit of 2,000" in evaluate(text).printed


def test_nesting_and_recursion_just_inside_the_limits(evaluate):
    depth = limits.MAX_NESTING - 10
    text = f"""
        class Count<int n> {{ int value = !if(n, !add(1, Count<!sub(n, 1)>.value), 0); }}
        def op;
        {"if 1 then " * depth} def Deep;
        def A {{ int count = Count<{depth}>.value; int size = !size(!repr({"(op " * depth}{")" * depth})); }}
    """
    records = evaluate(text).records
    assert (records["A"]["count"], records["A"]["size"], "Deep" in records) == (depth, 5 * depth - 1, True)


def test_a_lattice_of_superclasses(evaluate):
    layers = [f"class L{n} : C{n}; class R{n} : C{n}; class C{n + 1} : L{n}, R{n};" for n in range(40)]
    assert "number of superclasses is over the limit" in evaluate("class C0;" + "\n".join(layers)).printed


def test_too_many_records(evaluate, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RECORDS", 100)
    assert "number of records is over the limit of 100" in evaluate("foreach i = 0...200 in def A # i;").printed


def test_a_pattern_that_would_make_a_backtracking_matcher_hang(evaluate):
    assert evaluate(f'def A {{ bit b = !match("{"a" * 60}", "^(a+)+(a*)*b$"); }}').records["A"]["b"] == 0


def test_an_error_shows_the_line_a_caret_and_the_include_chain(tmp_path):
    (tmp_path / "top.td").write_text('\ninclude "middle.td"\n')
    (tmp_path / "middle.td").write_text('include "leaf.td"\n')
    (tmp_path / "leaf.td").write_text("class Shape;\ndef A : Shap;\n")
    with pytest.raises(TableGenError) as failure:
        load_records(tmp_path / "top.td", [tmp_path])
    assert str(failure.value).replace(f"{tmp_path}/", "").splitlines() == [
        "leaf.td:2:9: error: unknown class 'Shap'",
        "def A : Shap;",
        "        ^",
        "  included from middle.td:1",
        "  included from top.td:2",
        "  hint: did you mean 'Shape'?",
    ]


def test_an_error_in_a_multiclass_names_the_defm(evaluate):
    printed = evaluate("multiclass M<int n> {\n  def a { int x = !div(1, n); }\n}\ndefm A : M<0>;\n").printed
    assert "case.td:2:7: error: !div cannot divide" in printed
    assert "case.td:4:10: note: instantiated from here" in printed


def test_damaged_programs(evaluate, exhaustive):
    programs = [*VALID.values(), *VALID.values(), *INVALID.values(), *map(expression_program, range(30))]
    programs += [BASE + new for new, _ in TWINS.values()]
    verdicts = [evaluate(damaged(seed, programs)) for seed in range(100_000 if exhaustive else 1500)]
    assert 0 < sum(verdict.records is None for verdict in verdicts) < len(verdicts)
