"""What the splitter learns of statements in LLVM 23's TableGen."""

import pytest

from odsbuild.syntax.lexer import lex_run
from odsbuild.syntax.source import Source
from odsbuild.syntax.splitting import split_statements, token_lines


def last_statement(text):
    run = lex_run(Source("Main.td", text.encode()), 0)
    return split_statements(run.tokens, token_lines(run))[-1][0]


def test_the_mode_and_the_order_of_lets_are_part_of_each_record_under_them():
    heads = ["let l = [X] in", "let append l = [X] in", "let prepend l = [X] in"]
    heads += ["let append l = [X] in let append l = [Y] in", "let append l = [Y] in let append l = [X] in"]
    records = [last_statement(f"{head} def A : Base;") for head in heads]
    assert len({record.digest for record in records}) == len(heads)
    assert all(record.name == "A" and "X" in record.uses.split() for record in records)


def test_the_colons_of_a_switch_start_no_list_of_parents():
    statement = last_statement('def A # !switch(k, 1: One, "x") : Base<!switch(k, 2: Two<>, Other)>, Mixin;')
    assert (statement.derives, statement.instantiates) == ("Base Mixin", "Two")


@pytest.mark.parametrize(
    ("text", "can_read_a_number"),
    [
        ("class C<list<R> l> { list<R> s = !sort(r, l, r.name); }", False),
        ('class C<list<R> l> { list<R> s = !sort(r, l, r # ""); }', True),
        ("class C<list<int> l> { list<int> s = !sort(i, l, !cast<string>(i)); }", False),
        ("class C<int i, list<R> l> { list<R> s = !sort(i, l, !cast<string>(i)); }", True),
        ('def A { string s = ""; let append s = "a"; string t = !cast<string>(s); }', False),
        ("class C<int x> { append x; string t = !cast<string>(x); }", True),
    ],
)
def test_a_sort_by_the_names_of_records_is_a_hazard(text, can_read_a_number):
    assert bool(last_statement(text).hazards) == can_read_a_number
