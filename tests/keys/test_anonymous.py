"""An output whose bytes follow the number of an anonymous record has no record key, and others keep theirs."""

import re
from pathlib import Path

import pytest

from odsbuild.backends.interface import Job
from odsbuild.cache.store import Cache
from odsbuild.engine.view import View
from odsbuild.keys.reads import TABLE, Reads
from tests.helpers.projects import run, write

START = """\
include "mlir/Pass/PassBase.td"
include "mlir/IR/OpBase.td"
class K<int n> { int k = n; string text = "t"; }
class Holder { K one = K<1>; list<K> many = [K<2>]; dag graph = (ins K<3>); string label = "l"; }
def Held : Holder;
"""
# With this before it, the numbers of the anonymous records have more digits.
SHIFT = "class Spare<int n> { int k = n; }\nforeach n = 1...1000 in def : Spare<n>;\n"
# Each defines the string `s`, which the pass measures.
LEAKS = {
    "a variable": 'defvar r = K<0>; defvar s = r # "";',
    "a chain of variables": 'defvar q = Held.one; defvar r = q; defvar s = r # "";',
    "an inline record": 'defvar s = "" # K<0>;',
    "a cast": "defvar s = !cast<string>(Held.one);",
    "a cast to an alias": "deftype T = string; defvar s = !cast<T>(Held.one);",
    "an alias in a branch": "if 1 then { deftype T = string; } defvar s = !cast<T>(Held.one);",
    "a field whose type is an alias": 'deftype L = list<K>; def D { L l = [K<0>]; } defvar s = D.l[0] # "";',
    "an argument whose type is an alias": 'deftype L = list<K>; class C<L l> { string t = l[0] # ""; }'
    "defvar s = C<[K<0>]>.t;",
    "a variable under a let": 'let k = 1 in defvar r = K<0>; defvar s = r # "";',
    "a variable in a defset": 'defset list<K> all = { defvar r = K<0>; } defvar s = r # "";',
    "a defset under a let": 'let k = 1 in { defvar v = 1; defset list<K> l = { def : K<v>; } } defvar s = l[0] # "";',
    "repr": "defvar s = !repr(Held.graph);",
    "a field": 'defvar s = Held.one # "";',
    "a field of an inline record": 'defvar s = "" # Holder<>.one;',
    "an inherited field": 'class C : Holder; def D : C { string t = one # ""; } defvar s = D.t;',
    "an inherited field that hides an argument": 'class C<string one> : Holder { string t = one # ""; }'
    'defvar s = C<"">.t;',
    "a field of a def": 'def D { K own = K<0>; } defvar s = D.own # "";',
    "a template argument": 'class C<int i, K r> { string t = "" # r # i; } defvar s = C<1, K<0>>.t;',
    "a local variable": 'def D { defvar r = K<0>; string t = r # ""; } defvar s = D.t;',
    "a let": 'let label = Held.one # "" in def D : Holder; defvar s = D.label;',
    "an element": 'defvar s = Held.many[0] # "";',
    "an element of a slice": 'defvar l = Held.many[0...0]; defvar s = l[0] # "";',
    "an element of pasted lists": 'defvar l = Held.many # []<K>; defvar s = !head(l) # "";',
    "an element of nested lists": 'defvar l = [[K<0>]]; defvar s = l[0][0] # "";',
    "a defset": 'defset list<K> all = { def : K<0>; } defvar s = all[0] # "";',
    "a branch": 'defvar s = !if(0, Held, !cond(0: Held, 1: Holder<>)) # "";',
    "a mapped list": 'defvar s = !interleave(!foreach(r, Held.many, r # ""), "");',
    "a filtered list": 'defvar s = !head(!filter(r, Held.many, r.k)) # "";',
    "a folded list": 'defvar s = !foldl("", Held.many, sum, r, sum # r);',
    "an accumulator": 'defvar s = !foldl(K<0>, [1], last, i, last) # "";',
    "a mapped dag": 'defvar s = !getdagarg<string>(!foreach(r, Held.graph, r # ""), 0);',
    "a dag's argument": 'defvar s = !getdagarg<K>(Held.graph, 0) # "";',
    "a loop": 'foreach r = Held.many in def D { string t = r # ""; } defvar s = D.t;',
    "NAME in a class": "class C { string t = NAME; } defset list<C> all = { def : C; } defvar s = all[0].t;",
    "NAME in a multiclass": "class C<string n> { string t = n; } multiclass M { def x : C<NAME>; }"
    "defset list<C> all = { defm : M; } defvar s = all[0].t;",
    "a name put together": 'foreach n = 9...2000 in def : K<n>; defvar s = "" # !cast<K>("anon" # "ymous_1500").k;',
    "a field that the library pasted into": "defvar s = Complex<I<7>>.builderCall;",
    "the same, inherited": 'def D : DenseArraySorted<DenseArrayAttrBase<"a", "b", "c">>;'
    "defvar s = !cast<CPred>(D.predicate).predExpr;",
}
HARMLESS = {
    "strings and numbers": 'class C<string a, int b> { string t = !substr(a # b, 1); } defvar s = C<"ab", 1>.t;',
    "fields of anonymous records": "defvar s = Held.many[0].text # K<0>.k # Holder<>.one.text;",
    "an argument named like another class's field": 'class C<string one> { string t = one # ""; } defvar s = C<"">.t;',
    "an alias of a list of strings": 'deftype L = list<string>; def D { L l = ["a"]; } defvar s = D.l[0] # "";',
    "a named record": 'defvar s = Held # "";',
    "pasted lists": 'defvar l = Held.many # [K<0>]; defvar s = "" # !size(l);',
    "a loop over numbers": 'defvar s = !interleave(!foreach(i, !range(3), "n" # i), "");',
    "NAME of a named record": "class C { string t = NAME; } def D : C; defvar s = D.t;",
    "a look-up with a fixed start": 'def K1 : K<1>; defvar s = !cast<K>("K" # 1).text;',
    "a cast of a record": "class C<Holder h> { string t = !cast<K>(h.one).text; } defvar s = C<Held>.t;",
    "a paste in the library": 'def D : Complex<I<7>> { let builderCall = ""; } defvar s = D.summary;',
}


def outcome(tmp_path, mlir, text):
    """Whether the output follows the numbers, and why it has no record key."""
    source = tmp_path / "P.td"

    def generate(generator, before):
        source.write_text(f'{before}{START}{text}\ndef P : Pass<"p" # !size(s)>;\n')
        return run([mlir.tblgen, generator, f"-I{mlir.include_dirs[0]}", source], tmp_path).stdout.decode()

    shifted, plain = generate("-gen-pass-doc", SHIFT), generate("-gen-pass-doc", "")
    return shifted != plain, why_not_on_records(source, mlir, "PassBase")


def why_not_on_records(source, mlir, root):
    """For a generator that reads the class `root`. A file beside the source hides one of MLIR's."""
    job = Job(
        tool="",
        cwd=str(source.parent),
        input=str(source),
        output="",
        generator="",
        include_dirs=list(mlir.include_dirs),
        defines=[],
        options=[],
    )
    return View(Cache()).keys(job).graph.closure(Reads([root])).why_not_enough


@pytest.mark.parametrize("name", LEAKS)
def test_a_number_that_gets_out_ends_the_record_key(tmp_path, mlir, name):
    follows_numbers, reason = outcome(tmp_path, mlir, LEAKS[name])
    assert follows_numbers
    assert "anonymous record" in reason


@pytest.mark.parametrize("name", HARMLESS)
def test_other_text_keeps_it(tmp_path, mlir, name):
    assert outcome(tmp_path, mlir, HARMLESS[name]) == (False, "")


@pytest.mark.parametrize(
    ("old", "new", "use"),
    [
        ("def AnyType :", "class Measured<Type t> { int n = !size(t.builderCall); } def AnyType :", "Measured<@>.n"),
        ("code builder> {\n  code builderCall = !if(", "code builder> { int n = !size(builder); code x = !if(", "@.n"),
        ("Type elementType = elType;", 'Type elementType = elType; int n = !size("" # elType);', "@.n"),
    ],
)
def test_an_edited_library_that_measures_a_pasted_name(tmp_path, mlir, old, new, use):
    name = "mlir/IR/CommonTypeConstraints.td"
    released = Path(mlir.include_dirs[0], name).read_text()
    assert old in released
    write(tmp_path / name, released.replace(old, new))
    use = use.replace("@", "Complex<I<7>>")
    follows_numbers, reason = outcome(tmp_path, mlir, f'defvar s = !interleave(!listsplat("x", {use}), "");')
    assert follows_numbers
    assert "anonymous record" in reason


def test_the_library_pastes_into_no_other_field(tmp_path, mlir):
    arrays = [name for name in TABLE.pasting_classes if name != "Complex"]
    uses = [f'ConfinedAttr<DenseI8ArrayAttr, [{name}<DenseArrayAttrBase<"a", "b", "c">>]>' for name in arrays]
    typed = 'TypedAttrBase<Complex<I<7>>, "a", CPred<"b">, "c">'
    uses += [f'ConstantAttr<{typed}, "1">', f'DefaultValuedAttr<{typed}, "1">', "TensorOf<[Complex<I<7>>]>"]
    (tmp_path / "A.td").write_text(f"{START}def All {{ list<Constraint> all = [{', '.join(uses)}]; }}\n")
    printed = run([mlir.tblgen, "-print-records", f"-I{mlir.include_dirs[0]}", "A.td"], tmp_path).stdout.decode()
    records = printed.partition("- Defs -")[2]
    assert set(re.findall(r"(?m)^  (?:string|code) (\w+) = .*anonymous_", records)) == set(TABLE.pasted_fields)
