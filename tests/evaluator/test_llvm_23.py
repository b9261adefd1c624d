"""What LLVM 23 adds to the language. Each program must give the records of a twin that an older tool accepts."""

import pytest

from tests.evaluator.oracle import ours, theirs

BASE = """
def op; class Trait; class Special : Trait; def T : Trait; def S : Special;
class Thing<string n, int w> { string name = n; int weight = w; }
def Fig : Thing<"fig", 10>; def Apple : Thing<"apple", 9>; def Pear : Thing<"Pear", 10>;
class Base { list<int> l = [2]; string s = "b"; code c = ?; dag d = (op 2); list<Trait> traits = [T]; int n = 0; }
"""
TWINS = {
    "append and prepend": (
        'def A : Base { let append l = [3]; let prepend l = [1]; let append s = "c"; let prepend s = "a"; '
        "let append d = (op 3:$x); let prepend d = (op 1); }",
        'def A : Base { let l = [1, 2, 3]; let s = "abc"; let d = (op 1, 2, 3:$x); }',
    ),
    "an unset field is just set": (
        "def A : Base { let append c = [{x}]; } def B : Base { let prepend c = [{y}]; let prepend c = [{x}]; }",
        "def A : Base { let c = [{x}]; } def B : Base { let c = [{xy}]; }",
    ),
    "through classes and their arguments": (
        "class M<int i> : Base { let append l = [i, n]; } def A : M<3> { let prepend l = []; let n = 4; } "
        "def B : M<5> { let l = [0]; }",
        "class M<int i> : Base { let l = [2, i, n]; } def A : M<3> { let n = 4; } def B : M<5> { let l = [0]; }",
    ),
    "around statements": (
        'let append l = [3], s = "z" in let prepend l = [1], append s = "!" in '
        "{ def A : Base { let append l = [4]; } }",
        'def A : Base { let l = [1, 2, 3, 4]; let s = "z!"; }',
    ),
    "around a defm and a loop": (
        "multiclass M { def a : Base; } let append l = [3] in { defm X : M; foreach i = [1] in def Y#i : Base; }",
        "multiclass M { def a : Base; } let l = [2, 3] in { defm X : M; foreach i = [1] in def Y#i : Base; }",
    ),
    "records of a narrower class": (
        "let prepend traits = [S] in def A : Base; def B { Trait last = A.traits[1]; bit is = !isa<Special>(last); }",
        "let traits = [S, T] in def A : Base; def B { Trait last = A.traits[1]; bit is = !isa<Special>(last); }",
    ),
    "fields called append and prepend": (
        'def A { string append; bits<2> prepend; let append = "a"; let append append = "b"; let prepend{0} = 1; }',
        'def A { string append = "ab"; bits<2> prepend = {?, 1}; }',
    ),
    "bits in braces around a statement": (
        "class B { bits<2> b = 0; } let b{1} = 1 in def A : B;",
        "class B { bits<2> b = 0; } let b<1> = 1 in def A : B;",
    ),
    "sort": (
        "def A { list<Thing> by_name = !sort(t, [Fig, Apple, Pear], t.name); "
        "list<Thing> stable = !sort(t, [Pear, Fig, Apple], t.weight); list<int> none = !sort(i, []<int>, i); "
        "list<int> down = !sort(i, [-1, 10, 9], !sub(0, i)); list<int> odd_last = !sort(i, [1, 2, 3], !eq(i, 1)); }",
        "def A { list<Thing> by_name = [Pear, Apple, Fig]; list<Thing> stable = [Apple, Pear, Fig]; "
        "list<int> none = []; list<int> down = [10, 9, -1]; list<int> odd_last = [2, 3, 1]; }",
    ),
    "sort waits for its list and its key": (
        "class C<list<int> l> { int sign = 1; list<int> s = !sort(i, l, !mul(i, sign)); } "
        "def A : C<[1, 3, 2]> { let sign = -1; }",
        "class C<list<int> l> { int sign = 1; list<int> s = l; } def A : C<[3, 2, 1]> { let sign = -1; }",
    ),
    "switch": (
        'class C<int k> { string s = !switch(k, 1: "one", !add(1, 1): "two", 1: "again", "many"); } '
        "foreach i = 1...3 in def A#i : C<i>;",
        'class C<int k> { string s = !cond(!eq(k, 1): "one", !eq(k, 2): "two", true: "many"); } '
        "foreach i = 1...3 in def A#i : C<i>;",
    ),
    "switch on strings and records": (
        'def A { list<int> l = !switch("b", "a": [1], "b": [], []); Trait t = !switch(Fig, Pear: T, Fig: S, T); '
        "dag d = !switch(0b1, 0: (op 0:$a), (op !switch(1, 1: 2, 3):$b)); }",
        "def A { list<int> l = []; Trait t = S; dag d = (op 2:$b); }",
    ),
}
REFUSED = {
    "def A : Base { let append n = 1; }": "needs a list, a string or a dag, but field 'n' is of type int",
    'let prepend l = "a" in def A : Base;': 'cannot prepend "a" (string) to list<int> field',
    "def A : Base { let append s = ?; }": "cannot append ? to string field",
    "def A : Base { let append c = 1; }": "string field 'c' cannot hold 1",
    "def A : Base { let append d = (T 1); }": "!con",
    "def A : Base { let append missing = [1]; }": "has no field 'missing'",
    "def A { bits<2> b; let append b{0} = 1; }": "let append cannot set single bits",
    "defvar v = !sort(t, [Fig], t);": "!sort needs a key that is an integer or a string",
    "defvar v = !sort(t, [1], ?);": "!sort needs a key that is an integer or a string",
    "defvar v = !sort(t, (op 1), t);": "!sort needs a list",
    "def A { int n = !sort(t, [1], t); }": "!sort gives list<int> where int is needed",
    "def A { list<int> l = !sort(t, [1, ?], t); }": "cannot be resolved: !sort(t, [1, ?], t)",
    "defvar v = !switch(1, 1: 2);": "!switch has no default",
    "defvar v = !switch(1, 2);": "!switch has no case",
    "defvar v = !switch(1, 1: 2, 3, 4);": "!switch has too many operands",
    'defvar v = !switch(1, "a": 2, 3);': "a case that can be compared with its key, which is int",
    "defvar v = !switch([1], [1]: 2, 3);": "!switch needs an integer, a string or a record",
    'defvar v = !switch(1, 1: 2, "a");': "the values of !switch mix int with string",
    "defvar v = !switch(1, 1: 2, (op": "found the end of the input",
}


@pytest.mark.parametrize("name", TWINS)
def test_gives_the_records_of_its_twin(tmp_path, require, name):
    path = tmp_path / "case.td"
    new, old = TWINS[name]
    path.write_text(BASE + old)
    expected = theirs(require("llvm-tblgen"), path)
    path.write_text(BASE + new)
    found = ours(path)
    assert expected.records, expected.printed
    assert found.records == expected.records, found.printed


@pytest.mark.parametrize("text", REFUSED)
def test_misuse_is_a_located_error(tmp_path, text):
    (tmp_path / "case.td").write_text(BASE + text)
    found = ours(tmp_path / "case.td")
    assert (found.records, found.line) == (None, BASE.count("\n") + 1)
    assert REFUSED[text] in found.printed.splitlines()[0]
