"""Splitting, linking and evaluating do work in proportion to the input, however much one statement holds."""

import sys
from types import SimpleNamespace

import pytest

from odsbuild.evaluator.evaluate import evaluate
from odsbuild.keys.closure import RecordGraph
from odsbuild.keys.reads import Reads
from odsbuild.syntax.lexer import read_runs
from odsbuild.syntax.splitting import split_statements, token_lines

# name: (start, text that is repeated with @ as its number and % as the next, end, what ~ repeats in the end)
SHAPES = {
    "casts in a defset": ("defset list<C> All = {", "def D@ : C { int k = @; string t = !cast<string>(k); }", "}", ""),
    "casts of many names": ("def A : C {", "int k@ = @; string t@ = !cast<string>(k@);", "}", ""),
    "loops in a multiclass": (
        "multiclass M {",
        "foreach i = [1, 2] in def D@#i : C { string t = !cast<string>(i); }",
        "} defm X : M;",
        "",
    ),
    "casts of list elements": (
        "def A : C {",
        "list<int> l@ = [1]; list<string> t@ = !foreach(e, l@, !cast<string>(e));",
        "}",
        "",
    ),
    "classes in a defset": ("defset list<C> All = {", "class K@ : C; def D@ : K@;", "}", ""),
    "a chain of look-ups": ("def D0 : C;", 'def D% : C { C before = !cast<C>("D@"); }', "", ""),
    "nested defsets": ("", "defset list<C> S@ = { defvar k@ = !cast<string>(@);", "~", "}"),
    "nested ifs": ("", "if 1 then { def : C { int k = 1; string t = !cast<string>(k); }", "~", "}"),
    "nested measures": ("def A : C { int k =", "!size(!cast<string>(", "1 ~; }", "))"),
}


def lines_run(action):
    """How many lines of Python an action runs: a measure of work that no load on the machine changes."""
    count = 0

    def trace(frame, event, argument):
        nonlocal count
        count += 1
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        action()
    finally:
        sys.settrace(before)
    return count


def work_for(shape, size, folder):
    before, repeated, after, closing = SHAPES[shape]
    body = "\n".join(repeated.replace("@", str(number)).replace("%", str(number + 1)) for number in range(size))
    (folder / "Main.td").write_text(f"class C;\n{before}\n{body}\n{after.replace('~', closing * size)}\n")
    (run,) = runs = read_runs("Main.td", [], [], cwd=str(folder))
    statements = []

    def split():
        statements.extend(statement for statement, _, _ in split_statements(run.tokens, token_lines(run)))

    def link():
        unit = SimpleNamespace(statements=lambda: (statements, [run.source] * len(statements)), spans_files=False)
        assert len(RecordGraph(unit).closure(Reads(("C",))).members) == len(statements)

    return {"split": lines_run(split), "link": lines_run(link), "evaluate": lines_run(lambda: evaluate(runs))}


@pytest.mark.parametrize("shape", SHAPES)
def test_four_times_the_input_takes_four_times_the_work(tmp_path, shape):
    small, large = work_for(shape, 50, tmp_path), work_for(shape, 200, tmp_path)
    assert {stage: large[stage] / small[stage] for stage in small if large[stage] > 4.5 * small[stage]} == {}
