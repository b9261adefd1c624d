"""Random TableGen programs around real ODS records, and random edits to them. Nothing here leans on odsbuild.

A production is a text with holes such as `@string@`. Each statement offers more productions to those after it.
"""

import re
from dataclasses import dataclass, field, replace

PRELUDE = """\
include "mlir/IR/EnumAttr.td"
include "mlir/IR/PatternBase.td"
include "mlir/IR/OpBase.td"
include "mlir/Pass/PassBase.td"
def G_Dialect : Dialect { let name = "g"; let cppNamespace = "::g"; }
class K<int n> { int k = n; string text = "t"; }
class G_Op<string s, Type t, Attr a, list<Trait> traits> : Op<G_Dialect, "op", traits> {
  let summary = s;
  let arguments = (ins t:$x, a:$a);
  let results = (outs I32:$r);
}
class G_Type<string s> : TypeDef<G_Dialect, "T" # s> { let mnemonic = "t" # s; let summary = s; }
class G_Attr<string s> : AttrDef<G_Dialect, "A" # s> { let mnemonic = "a" # s; let summary = s; }
class G_Enum<string s, int n> : I32EnumAttr<"E" # s, s, [I32EnumAttrCase<"c", n>]>;
class G_Interface<string s> : OpInterface<"I" # s> { let cppNamespace = "::g"; }
class G_Pass<string s> : Pass<"p" # s> { let summary = s; }
def FirstOp : G_Op<"first", I32, I32Attr, []>;
"""
# For each type: what a record of it may derive from.
PARENTS = {
    "K": ["K<@int@>"],
    "Op": ["G_Op<@string@, @Type@, @Attr@, [@Trait@]>"],
    "Type": ["G_Type<@string@>", 'Type<CPred<"t()">, @string@>'],
    "Attr": ["G_Attr<@string@>", "G_Enum<@string@, @int@>"],
    "Trait": ["G_Interface<@string@>", 'PredOpTrait<@string@, CPred<"p()">>', 'NativeOpTrait<"N" # @string@>'],
    "PassBase": ["G_Pass<@string@>"],
    "Pattern": ["Pat<(@Op@ $x, $a), (@Op@ $x, $a), [(Constraint<CPred<@string@>> $x)]>"],
}
# The first of each has no hole but for a literal.
VALUES = {
    "string": [
        '"w@digit@"',
        "[{c@digit@}]",
        '"s" "@digit@"',
        '!strconcat("n", !cast<string>(@int@))',
        '!strconcat("" # @int@, @string@)',
        "!if(@bit@, @string@, @string@)",
        "!cond(@bit@: @string@, true: @string@)",
        "@K@.text",
        "!toupper(@string@)",
        '!interleave(!foreach(e, @list<K>@, e.text), "_")',
        '!foldl("f", @list<K>@, sum, e, sum # e.k)',
        "@spelt@",
    ],
    # The name of a record, less the part that would give it away.
    "spelt": ['!subst("anonymous_", "n", @name@)'],
    "name": ['"plain"', '@K@ # ""', "!cast<string>(@K@)", '!interleave(!foreach(e, @list<K>@, e # ""), "")'],
    "int": ["@digit@", "!add(@int@, 1)", "!size(@string@)", "!size(@list<K>@)", "@K@.k", "!if(@bit@, 1, 2)"],
    "bit": ["true", '!exists<K>("K" # @digit@)', "!lt(@int@, 4)", "!eq(@K@, @K@)", '!exists<Type>("Type@digit@")'],
    "K": [
        "K<@digit@>",
        "!head(!listconcat(@list<K>@, [K<0>]))",
        "!if(@bit@, @K@, @K@)",
        "!getdagarg<K>(@dag@, 0)",
        "@full@[0]",
        '!cast<K>("K" # @digit@)',
    ],
    "full": ["[@K@]", "!listconcat([K<1>], @list<K>@)", "!listsplat(@K@, 2)"],
    "list<K>": [
        "[K<@digit@>]",
        "@full@",
        "!filter(e, @list<K>@, !lt(e.k, 5))",
        "!instances<K>()",
        '!instances<K>("^K")',
    ],
    "dag": ["(ins K<@digit@>)", "(ins @K@:$d)", "!con(@dag@, @dag@)"],
    "Type": ["I32", "AnyTypeOf<[@Type@, F32]>", "Complex<I<@digit@>>", "TensorOf<[@Type@]>"],
    "Attr": ["I32Attr", "OptionalAttr<StrAttr>", "TypedArrayAttrBase<I8Attr, @string@>", "TypeAttrOf<@Type@>"],
    "Trait": ["IsolatedFromAbove", "Commutative"],
    "Op": ["FirstOp"],
}
SHOWN = {
    "string": ['!subst("anonymous_", "n", %)'],
    "name": ['!subst("anonymous_", "n", %)'],
    "int": ["!cast<string>(%)"],
    "bit": ['!if(%, "y", "n")'],
    "K": ["%.text", '!substr(% # "", 1)'],
    "list<K>": ["!cast<string>(!size(%))", '!substr(%[0] # "", 1)', '!interleave(!foreach(e, %, !size(e # "")), "")'],
    "dag": ['!substr(!getdagarg<K>(%, 0) # "", 1)'],
}
DECLARED = ["string", "string", "int", "bit", "K", "K", "list<K>", "list<K>", "dag", "Type", "Attr", "Trait"]
SPACES = ["\n", "\r\n", "\r", "\t", " // note\n", " /* a /* b */\n*/ ", '\n#ifdef NEVER\n" [{\n#endif\n', "/**/"]
WRAPPERS = [
    "if true then {\n%\n}",
    "if @bit@ then { % } else { }",
    "let k = @int@ in { % }",
    "let k = 1 in %",
    "let summary = @string@ in %",
    "let text = @string@ in { defvar unseen = 1; % }",
    "defset list<K> outer@digit@ = { % }",
    "foreach once = [0] in { % }",
    "#ifndef WIDE\n%\n#endif",
    "#ifdef WIDE // why\n#else\n%\n#endif",
]
ODDITIES = [
    "assert !ge(@int@, 1), @string@;",
    "dump @string@;",
    "#define WIDE",
    "class Unused@digit@<int never>;",
    'def Old@digit@ : K<0>, Deprecated<"old">;\ndef : K<0> { K old = !cast<K>("Old@digit@"); }',
    'include "mlir/Interfaces/InferTypeOpInterface.td"',
]
_HOLE = re.compile(r"@([\w<>:]+)@")
_DEEPEST = 3
MAIN, INCLUDED, SHADOW = "include/Main.td", "include/Part{}.td", "first/Part{}.td"


@dataclass(frozen=True)
class Piece:
    """Some whole statements, the productions that they offer, and the number of their file, or 0 for the main one."""

    text: str
    offers: list = field(default_factory=list)
    part: int = 0


class Writer:
    """Writes statements that can follow some others."""

    def __init__(self, program, offers):
        self.program, self.random, self.fresh, self.offers = program, program.random, program.fresh, offers

    def within(self, offers):
        return Writer(self.program, self.offers + offers * 3)

    def fill(self, text, depth=0):
        return _HOLE.sub(lambda hole: self.value(hole[1], depth), text)

    def value(self, kind, depth=0):
        if kind == "digit":
            return str(self.random.randint(1, 6))
        offered = [text for each, text in self.offers if each == kind and (depth < _DEEPEST or "@" not in text)]
        if offered and self.random.random() < 0.6:
            return self.fill(self.random.choice(offered), depth + 1)
        if kind.startswith("parent:"):
            return self.fill(self.random.choice(PARENTS[kind[7:]]), depth + 1)
        if depth < _DEEPEST and kind in PARENTS and kind != "Op" and self.random.random() < 0.4:
            return self.value(f"parent:{kind}", depth)
        return self.fill(self.random.choice(self.program.values[kind][: 1 if depth >= _DEEPEST else None]), depth + 1)

    def statement(self):
        kinds = [self.record] * 6 + [self.a_class] * 4 + [self.variable] * 4
        piece = self.random.choice(
            [*kinds, self.multiclass, self.defm, self.loop, self.a_set, self.alias, self.alias, self.oddity]
        )()
        return self.wrap(piece) if self.random.random() < 0.25 else piece

    def wrap(self, piece):
        return replace(piece, text=self.fill(self.random.choice(WRAPPERS)).replace("%", piece.text))

    def _kind(self):
        return self.random.choice(self.program.kinds)

    def _type(self, kind):
        return self.random.choice([kind, *(text for each, text in self.offers if each == f"alias:{kind}")])

    def _arguments(self):
        """Their declaration, the holes of a use, and what they offer to the body."""
        arguments = [
            (self.random.choice(self.program.declared), self.fresh("a")) for _ in range(self.random.randint(0, 2))
        ]
        declared = ", ".join(f"{self._type(kind)} {name}" for kind, name in arguments)
        return f"<{declared}>" if arguments else "", ", ".join(f"@{kind}@" for kind, _ in arguments), arguments

    def _body(self, kind, uses=()):
        """The text from the parent on, and the fields that it declares."""
        parent = self.value(f"parent:{kind}")
        inner = self.within([offer for each, offer in self.offers if each == f"field:{parent.partition('<')[0]}"])
        fields, lines = [], [f"{each} {self.fresh('u')} = {name};" for each, name in uses]
        for each in self.random.choices(self.program.declared, k=self.random.randint(0, 2)):
            name, value = self.fresh("f"), inner.value(each)
            is_local = self.random.random() < 0.2
            lines.append(f"defvar {name} = {value};" if is_local else f"{self._type(each)} {name} = {value};")
            fields += [] if is_local else [(each, name)]
            inner = inner.within([(each, name)])
        if kind == "K" and self.random.random() < 0.5:
            lines.append(inner.fill("let text = @string@;"))
        return f"{parent} {{ {' '.join(lines)} }}", fields

    def record(self):
        kind = self._kind()
        body, fields = self._body(kind)
        if self.random.random() < (0.05 if kind == "Op" else 0.25):
            return Piece(f"def : {body}")
        name = self.fresh(kind)
        offers = [(each, f"{name}.{field}") for each, field in fields]
        offers += [(kind, name), (kind, f'!cast<{kind}>("{name[:1]}" # "{name[1:]}")')]
        spelling = self.random.choice([name] * 4 + [f'"{name}"', f"{name[:1]}#{name[1:]}"])
        return Piece(f"def {spelling} : {body}", offers)

    def observer(self):
        """A pass and an op that show one of the values on offer."""
        kind, text = self.random.choice([each for each in self.offers if each[0] in SHOWN] or [("int", "1")])
        shown = self.fill(self.random.choice(SHOWN[kind]).replace("%", text))
        name = self.fresh("Seen")
        return Piece(f"def {name} : G_Pass<{shown}>;\ndef {name}Op : G_Op<{shown}, I32, I32Attr, []>;")

    def a_class(self):
        kind, name = self._kind(), self.fresh("C")
        declared, holes, arguments = self._arguments()
        own_name = [("name", "NAME")] * (self.random.random() < 0.2)
        body, fields = self.within(arguments + own_name)._body(kind, arguments)
        offers = [
            (f"parent:{kind}", f"{name}<{holes}>"),
            *((each, f"{name}<{holes}>.{field}") for each, field in fields),
        ]
        offers += [(f"field:{name}", each) for each in fields] + [("string", f"{name}<{holes}>.text")] * (kind == "K")
        forward = f"class {name};\n" * (self.random.random() < 0.1)
        return Piece(f"{forward}class {name}{declared} : {body}", offers)

    def variable(self):
        kind, name = self.random.choice(self.program.declared), self.fresh("v")
        return Piece(f"defvar {name} = {self.value(kind)};", [(kind, name), *[("full", name)] * (kind == "list<K>")])

    def multiclass(self):
        name, (declared, holes, arguments) = self.fresh("M"), self._arguments()
        inner = self.within([*arguments, ("name", "NAME")])
        names = self.random.sample(["_a", "NAME#_b", "", "c_#NAME"], 2)
        records = "\n".join(f"  def {each} : {inner._body(self._kind(), arguments)[0]}" for each in names)
        return Piece(f"multiclass {name}{declared} {{\n{records}\n}}", [("multiclass", f"{name}<{holes}>")])

    def defm(self):
        if not (known := [text for each, text in self.offers if each == "multiclass"]):
            return self.multiclass()
        return Piece(f"defm {self.random.choice(['', self.fresh('m')])} : {self.fill(self.random.choice(known))};")

    def loop(self):
        kind, values, ending = self.random.choice([("int", "1...2", "#i"), ("K", "@list<K>@", None)])
        name = self.fresh("L") + ending if ending else ""
        body, _ = self.within([(kind, "i")])._body(self._kind())
        return Piece(f"foreach i = {self.fill(values)} in\n  def {name} : {body}")

    def a_set(self):
        name = self.fresh("set")
        text = f"defset {self._type('list<K>')} {name} = {{ def : {self._body('K')[0]} }}"
        return Piece(text, [("list<K>", name), ("full", name)])

    def alias(self):
        kind, name = self.random.choice([*sorted({*self.program.declared} - {*PARENTS}), "string"]), self.fresh("Alias")
        casts = [("name", f"!cast<{name}>(@K@)")] * (kind == "string")
        return Piece(f"deftype {name} = {kind};", [(f"alias:{kind}", name), *casts])

    def oddity(self):
        return Piece(self.fill(self.random.choice(ODDITIES).replace("@digit@", self.value("digit"))))


class Program:
    """Pieces in a row, some in files of their own. It starts empty, and `undo` takes back the last edit."""

    def __init__(self, random):
        self.random = random
        self.pieces, self.shadows, self.defines = [], {}, []
        self._counts, self._history = {}, []
        # With every production at once, hardly any output would have a record key.
        self.kinds = ["K", "K", *random.sample([*PARENTS, "Op"], 2)]
        self.declared = random.sample(DECLARED, 3)
        self.values = {
            kind: [first, *(text for text in others if random.random() < 0.4)]
            for kind, (first, *others) in VALUES.items()
        }

    def files(self):
        files = {INCLUDED.format(piece.part): f"{piece.text}\n" for piece in self.pieces if piece.part}
        lines = [f'include "Part{piece.part}.td"' if piece.part else piece.text for piece in self.pieces]
        main = "\n".join(['include "Prelude.td"', *lines, ""])
        return {**files, **self.shadows, "include/Prelude.td": PRELUDE, MAIN: main}

    def step(self, edit=None):
        """Make one edit, and return its name."""
        edits = [self.insert] * 6 + [self.delete] * 3 + [self.move, self.reword, self.renumber] * 2
        edits += [self.observe, self.space, self.wrap, self.rehouse, self.shadow, self.define, self.spoil, self.go_back]
        edit = edit or self.random.choice(edits)
        self._history.append((list(self.pieces), dict(self.shadows), self.defines))
        (edit if self.pieces else self.append)(self.random.randrange(len(self.pieces) or 1))
        return edit.__name__

    def undo(self):
        self.pieces, self.shadows, self.defines = self._history.pop()

    def fresh(self, stem):
        self._counts[stem] = self._counts.get(stem, 0) + 1
        return f"{stem}{self._counts[stem]}"

    def _writer(self, at):
        return Writer(self, [offer for piece in self.pieces[:at] for offer in piece.offers])

    def _rewrite(self, at, pattern, new):
        piece = self.pieces[at]
        if places := list(re.finditer(pattern, piece.text)):
            start, end = self.random.choice(places).span()
            self.pieces[at] = replace(piece, text=piece.text[:start] + new + piece.text[end:])

    def append(self, _):
        self.insert(len(self.pieces))

    def insert(self, at):
        self.pieces.insert(at, self._writer(at).statement())

    def observe(self, _):
        self.pieces.append(self._writer(len(self.pieces)).observer())

    def delete(self, at):
        del self.pieces[at]

    def move(self, at):
        self.pieces.insert(self.random.randrange(len(self.pieces)), self.pieces.pop(at))

    def reword(self, at):
        self._rewrite(at, r"(?<=[^\w])\d\b|(?<=\"w)\d", str(self.random.randint(1, 6)))

    def renumber(self, at):
        """Moves the numbers of the anonymous records, with a class that nothing else knows."""
        name, count = self.fresh("Spare"), self.random.choice([1, 600])
        many = f"class {name}<int n> {{ int m = n; }}\ndefvar {name}s = !foreach(n, !range({count}), {name}<n>);"
        self.pieces.insert(self.random.choice([0, at]), Piece(many))

    def space(self, at):
        self._rewrite(at, " ", self.random.choice(SPACES))

    def wrap(self, at):
        self.pieces[at] = self._writer(at).wrap(self.pieces[at])

    def rehouse(self, at):
        piece = self.pieces[at]
        self.pieces[at] = replace(piece, part=0 if piece.part else int(self.fresh("")))

    def shadow(self, at):
        if self.shadows and self.random.random() < 0.5:
            self.shadows.popitem()
        elif part := self.pieces[at].part:
            self.shadows[SHADOW.format(part)] = self.pieces[at].text.replace('"w', '"x') + "\n"
        else:
            self.rehouse(at)

    def define(self, _):
        self.defines = [] if self.defines else ["WIDE"]

    def spoil(self, at):
        self._rewrite(at, r"[ ;{}<\"]", self.random.choice(["", "\0", "\f", "/*", "\n#endif\n", "#", "[{"]))

    def go_back(self, _):
        pieces, shadows, self.defines = self.random.choice(self._history)
        self.pieces, self.shadows = list(pieces), dict(shadows)
