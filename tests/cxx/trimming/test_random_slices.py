"""Seeded random edits with slices before the compiler. The status and the program are the plain compiler's."""

import os
import random
import subprocess
import sys

from tests.cxx.bench import OPS_H, Bench, counters
from tests.cxx.headers import enums_header, op

NAMES = ["AddOp", "MulOp", "DivOp", "RemOp", "AndOp", "NegOp"]
# An op of this name hides it, or makes it ambiguous.
OUTER = "#pragma once\n#define OP(stem) stem##Op\nint enrol(int);\nstruct NegOp { static int value() { return 9; } };\n"


class Editor:
    def __init__(self, bench, seed):
        self.bench = bench
        self.rng = random.Random(seed)
        self.uses = ["AddOp::value()"]
        self.extra = ""
        self.earlier = []
        bench.chain = ["--split"]
        bench.flags += ["-Wall", "-Wno-comment"]
        bench.write("include/Outer.h", OUTER)
        bench.write("include/Ops.h", '#include "Outer.h"\n' + OPS_H)
        bench.write("include/Size.h", "#define SIZE 1\n")

    def spell(self, name):
        return self.rng.choice([name, f"OP({name[:-2]})"])

    def edit_op(self):
        rng, ops = self.rng, self.bench.ops
        name = rng.choice(NAMES)
        extra = rng.choice(["", "", "", "char pad[3];", f"static inline int id = enrol({rng.randrange(2)});"])
        ops[name] = op(rng.randrange(4), extra)

    def link_ops(self):
        """An op names another, which then needs no more than its forward declaration."""
        if self.bench.ops:
            target = self.rng.choice(list(self.bench.ops))
            self.bench.ops[self.rng.choice(NAMES)] = op(f"sizeof({self.spell(target)} *)")

    def describe_op(self):
        for fields in self.rng.sample(list(self.bench.ops.values()), min(1, len(self.bench.ops))):
            fields["description"] = self.rng.choice(["", "One line.", 'Two "{\nlines', "Art \\\nmore"])

    def remove_op(self):
        self.bench.ops.pop(self.rng.choice(NAMES), None)

    def reorder_ops(self):
        self.bench.ops = dict(self.rng.sample(list(self.bench.ops.items()), len(self.bench.ops)))

    def edit_source(self):
        name = self.spell(self.rng.choice([*self.bench.ops, "NegOp"]))
        self.uses = [self.rng.choice([f"{name}::value()", f"TypeId<{name}>::get()", f"sizeof({name})"]), *self.uses[:1]]
        self.extra = self.rng.choice(
            ["", "", "", "", "using namespace toy;\nint ambiguous = NegOp::value();", "#warning w"]
        )

    def shadow_header(self):
        shadow = self.bench.root / "src/Size.h"
        shadow.unlink() if shadow.exists() else self.bench.write(shadow, f"#define SIZE {self.rng.randrange(3)}\n")

    def go_back(self):
        if self.earlier:
            self.bench.ops = {name: dict(fields) for name, fields in self.rng.choice(self.earlier).items()}

    def step(self):
        edits = [self.edit_op] * 4 + [self.link_ops, self.describe_op, self.remove_op, self.reorder_ops, self.go_back]
        self.rng.choice([*edits, self.edit_source, self.edit_source, self.shadow_header])()
        self.earlier.append({name: dict(fields) for name, fields in self.bench.ops.items()})
        self.bench.generate()
        body = " + ".join([*self.uses, "SIZE"])
        self.bench.source(f'#include "Size.h"\nnamespace toy {{ long use() {{ return {body}; }} }}\n{self.extra}')


def first_disagreement(bench, seed, steps):
    editor = Editor(bench, seed)
    for step in range(steps):
        editor.step()
        done, plain = bench.launch(), bench.plain()
        if (done.returncode, done.stderr) != (plain.returncode, plain.stderr):
            return f"step {step}: {done.stderr} against {plain.stderr}"
        if plain.object is not None and bench.object() != plain.object:
            return f"step {step}: the objects differ"
    return None


def test_random_edits(bench, exhaustive):
    steps = 200 if exhaustive else 30
    seed = f"{os.environ.get('ODSBUILD_TEST_SEED', 1)} {bench.wrapper.name}"
    assert first_disagreement(bench, seed=seed, steps=steps) is None
    assert counters()["cxx.skipped"] > steps / 10
    assert counters()["cxx.compiled.sliced"] > steps / 10


def test_random_edits_catch_a_missing_rule(gcc_bench):
    """The rule that keeps a class with a static initialiser is taken out."""
    sabotage = "from odsbuild.cxx.slicing import triggers; triggers.has_variable = lambda body: False"
    gcc_bench.launcher = [sys.executable, "-c", f"{sabotage}; from odsbuild.cxx.launcher import main; exit(main())"]
    assert "the objects differ" in first_disagreement(gcc_bench, seed=3, steps=100)


FILES = ("ops", "left", "right")
SOURCES = {
    "ops": "int ops() { return toy::AddOp::value() + toy::MulOp::value(); }",
    "left": "namespace toy { int left() { return AddOp::value() + ~lib::read; } }",
    "right": 'extern "C" int printf(const char *, ...);\nint ops();\nnamespace toy { int left(); }\n'
    'int main() { using namespace toy; printf("%d %d %d", ops(), left(), lib::read | lib::read); }',
}
LIBRARY = """\
#pragma once
namespace lib { enum Access { read = 1 }; }
inline int operator~(lib::Access) { return 20; }
inline int operator|(lib::Access, lib::Access) { return 30; }
"""
# Each choice, with the harmless value first.
CHOICES = {
    "add": [1, 2, "Trait::cost()"],
    "idle": [1, 2, 3, "Trait::cost()", "Trait::cost()", "sizeof(Mode)", "undeclared", "[] { int spare; return 1; }()"],
    "member": ["", "int width();", "Trait *trait();", "friend int operator~(lib::Access) { return 40; }"],
    "enums": [{"Mode": ""}, {"Mode": "~"}, {"Kind": "|", "Mode": "~"}, {"Kind": "~|"}, {"Mode": "", "DivOp": ""}],
    "trait": ["cost()", "cost(int = 0)", "cost(int)"],
    "tail": ["", "int spare = sizeof(toy::DivOp);", "toy::Mode spare;", "int spare = toy::DivOp::value();"],
    "header": ['#include "Trait.h"', "", "struct Trait;"],
    **{
        name: ["", '#include "Trait.h"', '#include "Trait.h"', "#define width 3", "namespace toy { int DivOp, Trait; }"]
        for name in FILES
    },
}


def lay_out(bench, chosen):
    bench.write("include/Lib.h", LIBRARY)
    bench.write("include/Trait.h", f"#pragma once\nstruct Trait {{ static int {chosen['trait']} {{ return 5; }} }};\n")
    bench.write("include/Ops.h", f'#include "Lib.h"\n{chosen["header"]}\n#include "Enums.h.inc"\n{OPS_H}')
    bench.write("build/gen/Enums.h.inc", enums_header(chosen["enums"]))
    bench.ops = {"AddOp": op(chosen["add"]), "MulOp": op(2), "DivOp": op(chosen["idle"], chosen["member"])}
    bench.generate()
    for name in FILES:
        tail = chosen["tail"] if name == "left" else ""
        bench.write(f"src/{name}.cpp", f'{chosen[name]}\n#include "Ops.h"\n{SOURCES[name]}\n{tail}\n')


def outcome(bench, prefix):
    """Which files compile, and what the program prints if all do."""
    commands = [[*prefix, *bench.arguments(name), "-o", f"{name}.o"] for name in FILES]
    failed = [bench.launch(command=command).returncode != 0 for command in commands]
    if any(failed):
        return failed, None
    subprocess.run([bench.compiler, *(f"{name}.o" for name in FILES), "-o", "program"], cwd=bench.build, check=True)
    return failed, subprocess.check_output([bench.build / "program"])


def test_random_edits_that_break_the_build(bench, exhaustive):
    """Missing includes, clashing names and macros, new operators and fatal warnings, mostly in an op that none uses."""
    rng = random.Random(f"{os.environ.get('ODSBUILD_TEST_SEED', 1)} {bench.wrapper.name}")
    second = Bench(bench.root / "second", bench.compiler)
    bench.flags = second.flags = ["-Wall", "-Werror"]
    chosen = {name: values[0] for name, values in CHOICES.items()}
    sound = dict(chosen)
    printed = []
    for step in range(400 if exhaustive else 16):
        # Half the time, a broken build is mended before the next edit.
        chosen = dict(rng.choice([chosen, sound]))
        for name in rng.sample([*CHOICES, "idle", "enums"], 2):
            chosen[name] = rng.choice(CHOICES[name])
        lay_out(bench, chosen)
        plain = outcome(bench, [bench.compiler])
        assert outcome(bench, [*bench.launcher, "--split", bench.compiler]) == plain, (step, chosen)
        if rng.random() < 0.25:
            lay_out(second, chosen)
            assert outcome(second, [*bench.launcher, "--split", bench.compiler]) == plain, (step, chosen)
        printed.append(plain[1])
        sound = chosen if plain[1] else sound
    assert None in printed
    assert len(set(printed)) > 2
    assert counters()["cxx.skipped"] > 0
