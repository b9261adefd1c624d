"""Seeded random edits under hostile files. After each, the status, messages and object are the plain compiler's."""

import copy
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cxx.hostile import ABOVE, BELOW, EXPRESSIONS, FLAGS, LIBRARY, Referee, seeded

FILES = ("one", "two", "three")


class RandomProject:
    """Three files under headers that `edit` changes and `write_headers` writes. All that varies is in `state`."""

    def __init__(self, bench, rng):
        self.bench, self.rng = bench, rng
        self.state = {"files": {name: ("", "", "1", []) for name in FILES}}
        bench.write("include/Lib.h", LIBRARY)

    def run(self, steps):
        rng, referee = self.rng, Referee(self.bench)
        sound = copy.deepcopy(self.state)
        for step in range(steps):
            name = FILES[step % 3] if step < 3 else rng.choice(FILES)
            if step >= 3 and rng.random() < 0.15:
                self.state["files"][name] = (rng.choice(ABOVE), rng.choice(BELOW), self.use(), rng.choice(FLAGS))
            elif step >= 3:
                self.edit()
            self.write_headers()
            above, below, use, flags = self.state["files"][name]
            self.bench.write(f"src/{name}.cpp", f'{above}\n#include "Top.h"\nlong use() {{ return {use}; }}\n{below}\n')
            if referee.passes(name, flags):
                sound = copy.deepcopy(self.state)
            else:
                self.state = copy.deepcopy(sound)
        print(dict(referee.outcomes))
        return referee.outcomes

    def expression(self):
        return self.rng.choice(self.rng.choice([EXPRESSIONS, EXPRESSIONS[:4]]))


class PassProject(RandomProject):
    """Two .td files of passes, whose options hold any C++."""

    NAMES = ("Fold", "Clean", "Lower", "Hoist", "Sink")

    def __init__(self, bench, rng, mlir):
        super().__init__(bench, rng)
        self.mlir = mlir
        self.generated = {}
        self.state |= {
            "Core": {"Fold": ("int", "1", ""), "Clean": ("int", "2", "")},
            "More": {"Sink": ("int", "3", "")},
        }
        for name in ("Core", "More"):
            bench.write(
                f"include/{name}.h", f'#pragma once\n#include "Lib.h"\n#define GEN_PASS_DECL\n#include "{name}.h.inc"\n'
            )
        bench.write("include/Top.h", '#include "Core.h"\n#include "More.h"\n')

    def use(self):
        return self.rng.choice(["1", "FoldOptions().level", "sizeof(SinkOptions)"])

    def edit(self):
        rng = self.rng
        passes = self.state[rng.choice(["Core", "Core", "More"])]
        name, action = rng.choice([*passes, *passes, *self.NAMES]), rng.random()
        kind, value, summary = passes.get(name, ("int", "1", ""))
        if action < 0.6:
            passes[name] = ("int", self.expression(), summary)
        elif action < 0.75:
            passes[name] = (rng.choice(["Value", "Info<Key>", "Device", "long", "CleanOptions"]), "", summary)
        elif action < 0.85:
            passes[name] = (kind, value, rng.choice(["", "One.", "Two."]))
        elif len(passes) > 1:
            del passes[name if name in passes else min(passes)]

    def write_headers(self):
        for name in ("Core", "More"):
            text = 'include "mlir/Pass/PassBase.td"\n' + "".join(
                f'def {each} : Pass<"{each.lower()}"> {{ let summary = "{summary}";\n'
                f'  let options = [Option<"level", "level", "{kind}", "{value}", "">]; }}\n'
                for each, (kind, value, summary) in self.state[name].items()
            )
            if self.generated.get(name) != text:
                self.generated[name] = text
                includes = [f"-I{directory}" for directory in self.mlir.include_dirs]
                words = [
                    self.mlir.tblgen,
                    "-gen-pass-decls",
                    "-name",
                    name,
                    *includes,
                    self.bench.write(f"{name}.td", text),
                ]
                self.bench.write(f"build/gen/{name}.h.inc", subprocess.check_output(words))


class MadeUpProject(RandomProject):
    """Hand-written headers, as lists of declarations. `@` stands for an expression, and `$` for a letter."""

    DECLARATIONS = (
        *(
            "int proto_$(int x);",
            "int proto_$(int y);",
            "int  proto_$( int x ) ;",
            "// $",
            "/* $\n */",
            "#define M_$ @",
        ),
        *("inline int fn_$() { return @; }", "inline int fn_$() {\n  return @;\n}", "constexpr int k_$ = 7;"),
        *("static int fn_$() { return @; }", "static int var_$ = @;", "inline int var_$ = @;", "using Alias_$ = long;"),
        *("struct S_$ { int n = @; };", "struct S_$ { long pad; int n = 1; };", "enum E_$ { e_$ = 1, f_$ };"),
        *("template <class T> int tpl_$(T) { return @; }", "namespace util { int value(int); }", "int value(Box);"),
        *("inline int pick(int) { return 5; }", "inline bool operator==(Load, Load) { return @; }", "int cost(Load);"),
        *("template <> struct Info<Load> { int n = @; };", "static_assert(sizeof(Box) == 4);", "using namespace util;"),
        *("inline int deep_$() { return fn_a() + Box().value(); }", "__attribute__((used)) static void kept_$() {}"),
        *("inline void sure_$(int n) { assert(n); }", "namespace util { struct Value {}; }", "#pragma pack(2)"),
    )
    MEMBERS = (
        *("int m_$() const { return @; }", "int m_$() const;", "static int s_$() { return @; }", "int extra_$ = 0;"),
        *("virtual int v_$() { return 1; }", "private:", "public:", "// $", "int value(int) { return @; }"),
        *("friend int peer_$(Box) { return @; }", "int *begin() { return &n; }", "operator int() { return @; }"),
    )
    USES = (
        *("1", "fn_a()", "Box().value()", "Box().m_a()", "sizeof(Box)", "sizeof(S_a)", "pick(1)", "tpl_a(1)", "red"),
        *("Trait<int>().first()", "(sure_a(1), 1)", "proto_a(1)", "M_a", "Info<Load>().n", "sizeof(Shade)"),
    )

    def __init__(self, bench, rng):
        super().__init__(bench, rng)
        start = [self.fill(each, "a").replace("@", "1") for each in self.DECLARATIONS[:9:2]]
        start += ["struct S_a { int n = 1; };", "template <class T> int tpl_a(T) { return 1; }", "#define M_a 1"]
        self.state |= {"Util": [*start, "inline void sure_a(int n) { assert(n); }"], "Top": [], "Box": [], "Trait": []}
        self.state |= {"Colours": ["red,"], "ending": "\n", "mark": ""}

    def fill(self, text, letter):
        return text.replace("$", letter)

    def use(self):
        return self.rng.choice(self.USES)

    def edit(self):
        rng = self.rng
        name = rng.choice(["Util", "Util", "Util", "Top", "Box", "Box", "Trait", "Colours", "ending"])
        if name == "ending":
            self.state |= {"ending": rng.choice(["\n", "\r\n"]), "mark": rng.choice(["", "\ufeff"])}
            return
        forms = {"Box": self.MEMBERS, "Trait": self.MEMBERS, "Colours": ("shade_$,", "// $")}.get(
            name, self.DECLARATIONS
        )
        lines, action = self.state[name], rng.random()
        at = rng.randrange(len(lines) + 1)
        fresh = self.fill(rng.choice(forms), rng.choice("abcdefg")).replace("@", self.expression())
        if action < 0.45 and len(lines) < 14:
            lines.insert(at, fresh)
        elif action < 0.7:
            lines[at : at + 1] = [
                re.sub(r"return [^;]*;", f"return {self.expression()};", each) for each in lines[at : at + 1]
            ]
        elif action < 0.8:
            lines[at : at + 2] = lines[at : at + 2][::-1]
        else:
            del lines[at : at + 1]

    def write_headers(self):
        part = {name: "\n".join(lines) for name, lines in self.state.items() if isinstance(lines, list)}
        texts = {
            "Util.h": f"""#pragma once\n#include "Lib.h"\nnamespace util {{}}
struct Box {{\nint n = 0;\nint value() const {{ return n; }}\n{part["Box"]}\n}};
template <class T> struct Trait {{\nint n = 0;\nint first() {{ return 1; }}\n{part["Trait"]}\n}};
enum Shade {{\n#include "Colours.def"\n}};\n{part["Util"]}\n""",
            "Colours.def": part["Colours"] + "\n",
            "Top.h": f'#ifndef TOP_H\n#define TOP_H\n#include "Util.h"\n{part["Top"]}\n#endif\n',
        }
        for name, text in texts.items():
            self.bench.write(f"include/{name}", self.state["mark"] + text.replace("\n", self.state["ending"]))


class CallingProject(RandomProject):
    """Functions that call earlier ones, of which a file names some that its object does not hold."""

    FORMS = (
        *("inline int $() { return @; }",) * 3,
        *("static int $() { return @; }", "static inline int $() { return @; }", "constexpr int $() { return @; }"),
        *("inline auto $() { return @; }", "template <class T = int> int $() { return @; }"),
        *("inline int $() { static int n = @; return n; }", "inline int $() { return [] { return @; }(); }"),
        *("inline int $() { if (false) return @; return 0; }", "inline int $() { if (@) throw 1; return 0; }"),
        "struct Of_$ { static int own_$() { return @; } };\ninline int $() { return Of_$::own_$(); }",
        "struct Of_$ { virtual int own_$() { return @; } };\ninline int $() { return Of_$().own_$(); }",
    )
    NAMES = ("first", "second", "third", "fourth", "fifth")

    def __init__(self, bench, rng):
        super().__init__(bench, rng)
        self.state["functions"] = dict.fromkeys(self.NAMES, (self.FORMS[0], "1"))
        self.state["files"] = {name: ("", "", self.use(), []) for name in FILES}

    def use(self):
        called, named = (f"{self.rng.choice(self.NAMES)}()" for _ in range(2))
        forms = [f"sizeof({named})", f"(false ? {named} : 0)", f"sizeof({named}) + {called}", f"noexcept({named})"]
        return self.rng.choice([*forms, f"0; }}\ninline int idle() {{ return {named}"])

    def expression(self):
        return self.rng.choice([super().expression(), f'puts("{self.rng.choice("abc")}")'])

    def edit(self):
        rng, at = self.rng, self.rng.randrange(len(self.NAMES))
        form = self.state["functions"][self.NAMES[at]][0] if rng.random() < 0.8 else rng.choice(self.FORMS)
        body = f"{rng.choice(self.NAMES[:at])}()" if at and rng.random() < 0.5 else self.expression()
        self.state["functions"][self.NAMES[at]] = (form, body)

    def write_headers(self):
        lines = [form.replace("$", name).replace("@", body) for name, (form, body) in self.state["functions"].items()]
        self.bench.write("include/Inner.h", "\n".join(['#pragma once\n#include "Lib.h"', *lines[:3], ""]))
        self.bench.write("include/Top.h", "\n".join(['#include "Inner.h"', *lines[3:], ""]))


class RealProject(RandomProject):
    """Copies of two of LLVM's headers as the project's own, edited line by line."""

    NAMES = ("Support/SaveAndRestore.h", "ADT/iterator_range.h", "Support/VersionTuple.h")
    USES = ("1", "llvm::VersionTuple(1, 2).getMajor()", "llvm::make_range(&count, &count).empty()")

    def __init__(self, bench, rng, mlir):
        super().__init__(bench, rng)
        root = next(Path(each) for each in mlir.include_dirs if Path(each, "llvm", self.NAMES[0]).exists())
        bench.include_flags += ["-isystem", str(root)]
        self.state |= {name: (root / "llvm" / name).read_text().split("\n") for name in self.NAMES}
        includes = "".join(f'#include "{Path(name).name}"\n' for name in self.NAMES)
        bench.write("include/Top.h", includes + '#include "Count.h"\n')
        bench.write("include/Count.h", "inline int count = 0;\n")

    def use(self):
        return self.rng.choice(self.USES)

    def edit(self):
        rng = self.rng
        lines = self.state[rng.choice(self.NAMES)]
        at = rng.choice([number for number, line in enumerate(lines) if line.strip()[:1] not in "/#"])
        letter = rng.choice("abcdefg")
        lines[at : at + 1] = rng.choice(
            [
                [re.sub(r"\b\d\b|false", lambda _: str(rng.randrange(2)), lines[at])],
                [lines[at].replace("==", "!=").replace(" && ", " || ")],
                [lines[at].replace(" = ", "  =  ") + " // edited"],
                [f"int spare_{letter}(int);", lines[at]],
                [f"inline int spare_{letter}() {{ return 1; }}", lines[at]],
                ["", lines[at]],
                [],
            ]
        )

    def write_headers(self):
        for name in self.NAMES:
            self.bench.write(f"include/{Path(name).name}", "\n".join(self.state[name]))


def test_edits_to_records(bench, mlir, exhaustive):
    outcomes = PassProject(bench, seeded(bench), mlir).run(1000 if exhaustive else 25)
    assert min(outcomes["skipped after an edit"], outcomes["compiled"], outcomes["failed"]) > 0


def test_edits_to_made_up_headers(bench, exhaustive):
    outcomes = MadeUpProject(bench, seeded(bench)).run(900 if exhaustive else 40)
    assert min(outcomes["skipped after an edit"], outcomes["compiled"], outcomes["failed"]) > 0


def test_edits_to_bodies(bench, exhaustive):
    outcomes = CallingProject(bench, seeded(bench)).run(900 if exhaustive else 20)
    assert min(outcomes["skipped after an edit"], outcomes["compiled"]) > 0


def test_edits_to_real_headers(bench, mlir, exhaustive):
    outcomes = RealProject(bench, seeded(bench), mlir).run(100 if exhaustive else 8)
    assert outcomes["skipped after an edit"] > 0


@pytest.mark.parametrize(
    "sabotage",
    [
        "from odsbuild.cxx.pipeline import check; check.differ_only_in_order = lambda *objects: True",
        "from odsbuild.cxx.pipeline import check; check.Checker.objections = lambda *arguments: []",
    ],
    ids=["objects", "check"],
)
def test_a_missing_rule_is_caught(gcc_bench, mlir, sabotage):
    gcc_bench.launcher = [sys.executable, "-c", f"{sabotage}; from odsbuild.cxx.launcher import main; exit(main())"]
    with pytest.raises(AssertionError):
        PassProject(gcc_bench, seeded(gcc_bench, 3), mlir).run(300)  # This seed comes to it early.
