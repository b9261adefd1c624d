"""Seeded random TableGen: typed expressions in every kind of context, and damage to valid programs."""

import random
import re

PRELUDE = """\
class Base { int n = 1; string s = "base"; }
class Mid<int k = 2> : Base { let n = k; list<int> ks = [k, n]; }
def ra : Base; def rb : Mid<3>; def rc : Mid { let s = "c"; } def op; def op2;
"""

# For each type, the forms that make one. <type> is a hole for another expression.
_LEAVES = {
    "int": ["0", "1", "2", "3", "-1", "7", "0x10", "63", "true", "-9223372036854775807", "9223372036854775807"],
    "bit": ["0", "1", "false", "!eq(1, 1)"],
    "bits<4>": ["0b0000", "0b1010", "{1, 0, 1, 1}", "{0b10, 0b01}"],
    "string": ['""', '"a"', '"ra"', '"rb"', '"Ab c"', '"a" "b"', "[{x a}]", '"é\\n"'],
    "list<int>": ["[]<int>", "[1]", "[0, 1, 2]", "[3, 1, 3, 0]"],
    "list<string>": ["[]<string>", '["a"]', '["x", [{y}], "a"]'],
    "list<Base>": ["[]<Base>", "[ra, rb]", "[rb, rc]"],
    "Base": ["ra", "rb", "rc"],
    "dag": ["(op 1:$a, 2)", '(op:$o "s":$a, ra:$b, $c)', "(op2 (op 1), [1])", "(? 3:$a)", "(op)"],
}
_FORMS = {
    "int": [
        *(f"!{name}(<int>, <int>)" for name in "add sub mul div and or xor shl sra srl".split()),
        *("!add(<int>, <bit>, <bits<4>>)", "!not(<int>)", "!logtwo(<int>)", "!cast<int>(<bits<4>>)", "<Base>.n"),
        *(f"!{name}(<{of}>)" for name in ("size", "empty") for of in ("string", "list<int>", "dag")),
        *("!head(<list<int>>)", "<list<int>>[<int>]", "!find(<string>, <string>)", "!find(<string>, <string>, <int>)"),
        *("!getdagarg<int>(<dag>, <int>)", '!getdagarg<int>(<dag>, "a")', "!initialized(<any>)"),
        *("!isa<Mid>(<Base>)", "!isa<int>(<any>)", "!exists<Mid>(<string>)"),
        "!foldl(<int>, <list<int>>, @1, @2, !add(@1, !mul(@2, <int>)))",
    ],
    "bit": [
        *(f"!{name}(<{of}>, <{of}>)" for name in "eq ne lt le gt ge".split() for of in ("int", "string")),
        *("!eq(<Base>, <Base>)", "!ne(<bit>, <int>)", "!cast<bit>(<int>)", '!match(<string>, "^r?[a-b]+")'),
    ],
    "bits<4>": ["{<bit>, <bit>, <bit>, ?}", "{<bits<4>>}", "<bits<4>>{0...3}", "<bits<4>>{1-0, 3, 3}", "5{3-0}"],
    "string": [
        *("!strconcat(<string>, <string>, <string>)", "<string> # <string>", "<string> # <int>", "<int> # word"),
        *("!cast<string>(<int>)", "!cast<string>(<Base>)", "!cast<string>(<bits<4>>)", "<Base>.s"),
        *("!interleave(<list<int>>, <string>)", "!interleave(<list<string>>, <string>)", "!repr(<any>)"),
        *("!substr(<string>, <int>)", "!substr(<string>, <int>, <int>)", '!subst("a", <string>, <string>)'),
        *("!tolower(<string>)", "!toupper(<string>)", "!getdagname(<dag>, <int>)", "<Base> # <int>"),
        "!getdagopname(!setdagopname(<dag>, <string>))",
        *("!head(<list<string>>)", "!foldl(<string>, <list<Base>>, @1, @2, @1 # @2.s)"),
    ],
    "list<int>": [
        *("[<int>, <int>]", "[<bit>, <int>, ?]", "!range(!and(<int>, 7))", "!range(5, !and(<int>, 7), -2)"),
        *("!range(<list<string>>)", "!listsplat(<int>, 2)", "<list<int>>[0, <int>]", "<list<int>>[1...0]"),
        *("<list<int>>[<list<int>>]", "!listflatten([<list<int>>, <list<int>>])", "Mid<<int>>.ks"),
        *("!foreach(@1, <list<int>>, !add(@1, <int>))", "!filter(@1, <list<int>>, !lt(@1, <int>))"),
    ],
    "list<string>": ["[<string>, <string>]", "!foreach(@1, <list<Base>>, @1.s # <string>)"],
    "list<Base>": ["[<Base>, <Base>]", "!foreach(@1, <list<int>>, Mid<@1>)", '!instances<Base>("^r")'],
    "Base": [
        *("Mid<<int>>", "Mid<k = <int>>", "Mid<>", "!cast<Base>(<string>)", "!head(<list<Base>>)"),
        *("!subst(<Base>, <Base>, <Base>)", '!getdagarg<Base>(<dag>, "b")'),
    ],
    "dag": [
        *("(op <any>:$a, <any>)", "!con(<dag>, <dag>)", "!setdagop(<dag>, <Base>)", "!setdagopname(<dag>, <string>)"),
        *("!dag(op, <list<int>>, ?)", "!dag(op, ?, <list<string>>)", "!dag(<Base>, <list<Base>>, <list<string>>)"),
        *("!setdagarg(<dag>, <int>, <any>)", '!setdagname(<dag>, "a", <string>)', "(!getdagop(<dag>) <int>)"),
        "!foreach(@1, <dag>, !subst(op, op2, @1))",
    ],
}
_ANY_TYPE_FORMS = ["!if(<bit>, <T>, <T>)", "!if(<int>, ?, <T>)", "!cond(<bit>: <T>, <int>: <T>, true: <T>)"]
_LIST_FORMS = ["!listconcat(<T>, <T>)", "<T> # <T>", "!listremove(<T>, <T>)", "!tail(<T>)"]
_TYPES = list(_LEAVES)
_HOLE = re.compile("(?<!cast)(?<!isa)(?<!arg)(?<!ces)<({})>".format("|".join(map(re.escape, [*_TYPES, "any"]))))
_ILL_TYPED = 0.02

# In each context, $names are declared with values, and $body uses them.
_CONTEXTS = [
    "class C<$parameters> { $body }\ndef D : C<$arguments>;",
    "class C<$parameters> { $body }\ndef D { C c = C<$arguments>; }",
    "class C { $fields\n$body }\ndef D : C { $lets }",
    "multiclass M<$parameters> { def X { $body } }\ndefm D : M<$arguments>;",
    "$defvars\ndef D { $body }",
]


class _Expressions:
    def __init__(self, rng):
        self._rng = rng
        self._fresh = 0
        self.variables = {kind: f"v{index}" for index, kind in enumerate(_TYPES)}

    def leaf(self, kind):
        return self._rng.choice(_LEAVES[kind])

    def make(self, kind, depth):
        rng = self._rng
        if kind == "any" or rng.random() < _ILL_TYPED:
            kind = rng.choice(_TYPES)
        if depth == 0:
            return self.variables[kind] if rng.random() < 0.5 else self.leaf(kind)
        forms = _FORMS[kind] * 2 + _ANY_TYPE_FORMS + (_LIST_FORMS if kind.startswith("list") else [])
        self._fresh += 1
        form = rng.choice(forms).replace("<T>", f"<{kind}>").replace("@", f"e{self._fresh}_")
        return _HOLE.sub(lambda hole: self.make(hole[1], rng.randrange(depth)), form)


def expression_program(seed):
    rng = random.Random(seed)
    maker = _Expressions(rng)
    kind = rng.choice([*_TYPES, "int", "string"])
    named = maker.variables.items()
    parts = {
        "$body": f"\n{rng.choice(['', '', 'field '])}{kind} x = {maker.make(kind, rng.randint(1, 3))};\n",
        "$parameters": ", ".join(f"{of} {name}" for of, name in named),
        "$arguments": ", ".join(maker.leaf(of) for of, _ in named),
        "$fields": " ".join(f"{of} {name} = {maker.leaf(of)};" for of, name in named),
        "$lets": " ".join(f"let {name} = {maker.leaf(of)};" for of, name in named if rng.random() < 0.5),
        "$defvars": " ".join(f"defvar {name} = {maker.leaf(of)};" for of, name in named),
    }
    return PRELUDE + re.sub(r"\$\w+", lambda part: parts[part[0]], rng.choice(_CONTEXTS)) + "\n"


_PIECE = re.compile(r'"(?:[^"\\\n]|\\.)*"|[!$]?\w+|\s+|.', re.DOTALL)
_SPLINTERS = [
    *'?{}[]()<>,;:=#."-',
    "NAME",
    "0",
    "-1",
    "64",
    "99999999999",
    "0b1",
    "...",
    "[{",
    "}]",
    "\n",
    "\xff",
    "/*",
]


def damaged(seed, programs):
    """One of `programs`, with a few tokens dropped, doubled, swapped or replaced."""
    rng = random.Random(seed)
    pieces = _PIECE.findall(rng.choice(programs))
    donors = _PIECE.findall(rng.choice(programs))
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        solid = [index for index, piece in enumerate(pieces) if piece.strip()] or [0]
        at, other = rng.choice(solid), rng.choice(solid)
        alike = [piece for piece in pieces + donors if _kind(piece) == _kind(pieces[at])]
        choices = ["", pieces[other], f"{pieces[at]} {rng.choice(donors)}", rng.choice(_SPLINTERS), "?"]
        pieces[at] = rng.choice([*choices, *[rng.choice(alike)] * 5])
    return "".join(pieces)


def _kind(piece):
    return "word" if piece[:1].isalpha() else "number" if piece[:1].isdigit() else piece[:1]
