"""Seeded random edits to dialects that build on one another. Each file fails or prints as it does plainly."""

import copy
import os
import random
from collections import Counter

import pytest

from tests.cxx.headers import op, ops_header
from tests.cxx.pch.project import MAIN, LibraryUser, guarded, heavy

DIALECTS, OPS, FILES = "abc", ("X", "Y"), ("one", "two", "three")
# `$` stands for an expression, `%` for a constant, `@` for a type, and `#` for the name of a hand-written declaration.
MEMBERS = {
    "f": ["static int f() { return $; }", "static int f() { return 2; }", "static int f(int n = $) { return n; }"],
    "k": ["static constexpr int k = %;", "static constexpr int k = 2;", "enum { k = % };"],
    "T": ["using T = @;", "struct T : @ {};"],
    "n": ["int n = 1;", "long n = $;", "@ held; int n = 3;"],
    "g": ["static auto g() { return @(); }", "static @ g() { return {}; }"],
    "check": ["", "", "static_assert(% != 7);", "template <class U = @> static int t() { return U::f(); }"],
}
WRITTEN = {
    "Alias": ["using # = @;", "struct # : @ {};", "using # = Info<@>::Type;"],
    "call": ["inline int #() { return $; }", "template <class U = @> int #() { return U::f(); }", "int #();"],
    "limit": ["constexpr int # = %;", "enum { # = % };"],
    "make": ["inline @ #() { return {}; }", "inline auto #() { return @::g(); }"],
    "other": ["", "", "inline int pick(@) { return 5; }", "inline int operator+(@, int) { return 6; }"],
}
CONSTANTS = ("1", "7", "@::k", "int(sizeof(@))", "Info<@>::k")
EXPRESSIONS = ("%", "@::f()", "@().n", "@::g().n", "@::T::f()", "pick(@())", "through(@())", "(@() + 1)", "tpl<@>()")
LIBRARY = """\
struct Plain { static int f() { return 9; } static constexpr int k = 9; using T = Plain; int n = 9; static Plain g(); };
inline Plain Plain::g() { return {}; }
template <class U> struct Info { using Type = U; static constexpr int k = U::k; };
template <class U> int tpl() { return U::f(); }
template <class U> int pick(U) { return 4; }
template <class U> int through(U value) { return pick(value); }
template <class U, class = typename U::T> int operator+(U, long) { return 8; }
"""


class RandomDialects:
    """Each dialect's header has its generated ops, and then hand-written code. Both use the dialects before them."""

    def __init__(self, project, rng):
        self.project, self.rng = project, rng
        self.ops = {dialect: {name: {} for name in OPS} for dialect in DIALECTS}
        self.written = {dialect: {} for dialect in DIALECTS}
        for dialect in DIALECTS:
            for name in OPS:
                self.ops[dialect][name] = {member: self.member(dialect, member) for member in MEMBERS}
            self.written[dialect] = {name: self.declaration(dialect, name) for name in WRITTEN}
        self.sources = {name: self.source() for name in FILES}
        project.header("core", heavy("core", LIBRARY))

    def fill(self, text, before, own=""):
        """It may name all of the dialects `before` it, and the ops of its `own`."""
        types = ["::Plain", *(f"::{each}::{name}Op" for each in before + own for name in OPS)]
        types += [f"::{each}::Alias" for each in before]
        choices = {
            "$": [*EXPRESSIONS, *(f"::{each}::{use}" for each in before for use in ("call()", "make().n"))],
            "%": [*CONSTANTS, *(f"::{each}::limit" for each in before)],
            "@": types,
        }
        for mark, options in choices.items():
            while mark in text:
                text = text.replace(mark, self.rng.choice(options), 1)
        return text

    def member(self, dialect, name):
        return self.fill(self.rng.choice(MEMBERS[name]), DIALECTS.partition(dialect)[0])

    def declaration(self, dialect, name):
        text = (
            self.rng.choice(WRITTEN[name]).replace("#", name).replace("int call();", "inline int call() { return 1; }")
        )
        return self.fill(text, DIALECTS.partition(dialect)[0], dialect)

    def source(self):
        count = self.rng.randint(1, len(DIALECTS))
        includes = "".join(f'#include "{each}.h"\n' for each in DIALECTS[self.rng.randrange(count) : count])
        return includes + MAIN.format(self.fill("$", DIALECTS[: self.rng.randint(0, count)]))

    def edit(self):
        rng, dialect, action = self.rng, self.rng.choice(DIALECTS[:-1] * 2 + DIALECTS), self.rng.random()
        members, member = self.ops[dialect][rng.choice(OPS)], rng.choice(list(MEMBERS))
        if action < 0.3:
            members[member] = self.member(dialect, member)
        elif action < 0.65:
            members.update({each: text or self.member(dialect, each) for each, text in members.items()})
            members.update(dict.fromkeys(rng.sample(list(MEMBERS), rng.randint(1, 4)), ""))
        elif action < 0.9:
            name = rng.choice(list(WRITTEN))
            self.written[dialect][name] = self.declaration(dialect, name) if action < 0.85 else ""
        else:
            self.sources[rng.choice(FILES)] = self.source()

    def write(self):
        files = {f"src/{name}.cpp": text for name, text in self.sources.items()}
        for below, dialect in zip(["core", *DIALECTS], DIALECTS, strict=False):
            ops = {f"{name}Op": op(extra="\n".join(members.values())) for name, members in self.ops[dialect].items()}
            files[f"build/gen/{dialect}.h.inc"] = ops_header(ops, dialect)
            lines = ['#include "Prelude.h"', f'#include "{below}.h"', "#define GET_OP_CLASSES"]
            lines += [f'#include "{dialect}.h.inc"', f"namespace {dialect} {{", *self.written[dialect].values(), "}"]
            files[f"include/{dialect}.h"] = (heavy if dialect in self.heavy else guarded)(dialect, "\n".join(lines))
        for path, text in files.items():
            if not (self.project.root / path).exists() or (self.project.root / path).read_text() != text:
                self.project.write(path, text)

    def run(self, steps):
        project, outcomes, sound, alike = self.project, Counter(), None, set()
        self.heavy = self.rng.sample(DIALECTS, self.rng.randint(0, 2))
        for step in range(steps):
            self.write()
            statuses = []
            for name in self.rng.sample(FILES, len(FILES)):
                done, plain = project.launch(name), project.plain(name)
                assert done.returncode == plain.returncode, (step, name, plain.stderr + done.stderr)
                if not done.returncode and (pair := (project.object(name), plain.object)) not in alike:
                    assert project.link_and_run(name).stdout == project.link_and_run("plain").stdout, (step, name)
                    alike.add(pair)
                statuses.append(done.returncode)
                outcomes["failed" if done.returncode else "compiled" if done.compiles else "skipped"] += 1
            if not any(statuses):
                sound = copy.deepcopy((self.ops, self.written, self.sources))
            elif sound is None:
                self.__init__(project, self.rng)
                continue
            else:
                self.ops, self.written, self.sources = copy.deepcopy(sound)
            self.edit()
        return outcomes


@pytest.mark.parametrize("seed", range(int(os.environ.get("S0", 0)), int(os.environ.get("S1", 1))))
@pytest.mark.parametrize("option", [None, "--split=1000", "--precompile"], ids=["default", "slices", "bases"])
def test_each_file_gives_its_plain_result(compilers, tmp_path, option, seed):
    project = LibraryUser(tmp_path, compilers["clang" if seed % 2 else "gcc"]())
    project.launcher = [*project.plain_launcher, *filter(None, [option])]
    outcomes = RandomDialects(project, random.Random(seed)).run(25)
    print(outcomes)
