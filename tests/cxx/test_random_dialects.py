"""Seeded random edits to dialects that build on one another. Each file fails or prints as it does plainly."""

import os
import random
import re
from collections import Counter

import pytest

from tests.cxx.headers import op, ops_header
from tests.cxx.pch.project import MAIN, LibraryUser, guarded, heavy

DIALECTS, OPS, FILES = "abc", ("X#Op", "Y#Op", "Z#Op"), ("one", "two", "three")
# `$` stands for an expression, `%` for a constant and `@` for a type, and `#` for the dialect.
# The first form of each refers to nothing.
MEMBERS = {
    "f": ["static int f() { return 2; }", "static int f() { return $; }", "static int f(int n = $) { return n; }"],
    "k": ["static constexpr int k = 2;", "static constexpr int k = %;", "enum { k = % };"],
    "T": ["using T = ::Plain;", "using T = @;", "struct T : @ {};"],
    "n": ["int n = 1;", "long n = $;", "@ held; int n = 3;"],
    "g": ["static ::Plain g() { return {}; }", "static auto g() { return @(); }", "static @ g() { return {}; }"],
    "check": ["", "static_assert(% != 7);", "template <class U = @> static int t() { return U::f(); }"],
}
WRITTEN = {
    "Alias#": [
        "using Alias# = ::Plain;",
        "using Alias# = @;",
        "struct Alias# : @ {};",
        "using Alias# = Info<@>::Type;",
    ],
    "call#": [
        *("inline int call#() { return 1; }", "inline int call#() { return $; }"),
        *("template <class U = @> int call#() { return U::f(); }", "inline int call#(int n = $) { return n; }"),
    ],
    "limit#": ["constexpr int limit# = 1;", "constexpr int limit# = %;", "enum { limit# = % };"],
    "make#": [
        "inline ::Plain make#() { return {}; }",
        "inline @ make#() { return {}; }",
        "inline auto make#() { return @::g(); }",
    ],
    "other": ["", "inline int pick(@) { return 5; }", "inline int operator+(@, int) { return 6; }"],
    "special": [
        "",
        "} template <> struct Info<@> { using Type = ::Plain; static constexpr int k = %; }; namespace # {",
    ],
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
    """Each dialect's header has its generated ops, and then hand-written code. Both may use the dialects before them.

    `texts` has each member and declaration, by its dialect, its op if any, and its name.
    """

    def __init__(self, project, rng):
        self.project, self.rng = project, rng
        self.heavy = rng.sample(DIALECTS, rng.randint(0, 2))
        owners = {"": WRITTEN, **dict.fromkeys(OPS, MEMBERS)}
        self.forms = {(each, op, name): owners[op][name] for each in DIALECTS for op in owners for name in owners[op]}
        self.texts = {key: forms[0] for key, forms in self.forms.items()} | {name: self.source() for name in FILES}
        project.header("core", heavy("core", LIBRARY))

    def fill(self, text, before, own=""):
        """It may name all of the dialects `before` it, and the ops of its `own`."""
        ops = [f"::{each}::{name}" for each in before + own for name in OPS]
        choices = {
            "$": [*EXPRESSIONS, *(f"::{each}::{use}" for each in before for use in ("call#()", "make#().n"))],
            "%": [*CONSTANTS, *(f"::{each}::limit#" for each in before)],
            "@": [*ops, *(f"::{each}::Alias#" for each in before)] or ["::Plain"],
        }
        for mark, options in choices.items():
            while mark in text:
                text = text.replace(mark, self.rng.choice(options), 1)
        return text

    def source(self):
        count = self.rng.randint(2, len(DIALECTS))
        includes = "".join(f'#include "{each}.h"\n' for each in DIALECTS[self.rng.randrange(count) : count])
        return includes + MAIN.format(self.fill("$", DIALECTS[: self.rng.randint(0, count)]))

    def rewrite(self, key):
        dialect, owner, _ = key
        form = self.rng.choice(self.forms[key][1:])
        self.texts[key] = self.fill(form, DIALECTS.partition(dialect)[0], "" if owner else dialect)

    def edit(self):
        """Tie two things together, or change what one is tied to."""
        rng, action = self.rng, self.rng.random()
        named = sorted(set(re.findall(rf"::([{DIALECTS}])::([\w#]+)", " ".join(self.texts.values()))))
        if action < 0.1:
            self.texts[rng.choice(FILES)] = self.source()
        elif action < 0.45 or not named:
            self.rewrite(rng.choice(list(self.forms)))
        else:
            dialect, name = rng.choice(named)
            keys = [key for key in self.forms if key in ((dialect, name, key[2]), (dialect, "", name))]
            for key in rng.sample(keys, rng.randint(1, len(keys))):
                if action < 0.7:
                    self.rewrite(key)
                else:
                    self.texts[key] = "" if self.texts[key] else self.forms[key][0]

    def write(self):
        files = {f"src/{name}.cpp": self.texts[name] for name in FILES}
        for below, dialect in zip(["core", *DIALECTS], DIALECTS, strict=False):
            ops = {each: op(extra="\n".join(self.texts[dialect, each, name] for name in MEMBERS)) for each in OPS}
            files[f"build/gen/{dialect}.h.inc"] = ops_header(ops, dialect)
            lines = ['#include "Prelude.h"', f'#include "{below}.h"', "#define GET_OP_CLASSES"]
            lines += [f'#include "{dialect}.h.inc"', f"namespace {dialect} {{"]
            lines += [*(self.texts[dialect, "", name] for name in WRITTEN), "}"]
            files[f"include/{dialect}.h"] = (heavy if dialect in self.heavy else guarded)(dialect, "\n".join(lines))
        for path, text in files.items():
            # A qualified name is of the dialect that it names, and any other of the file's own.
            text = re.sub(r"(::(\w)::\w+)#", r"\1\2", text)
            text = re.sub(r"(?<=\w)#|#(?= \{)", os.path.basename(path)[0], text)
            if not (self.project.root / path).exists() or (self.project.root / path).read_text() != text:
                self.project.write(path, text)

    def run(self, steps):
        project, outcomes, alike, sound = self.project, Counter(), set(), self.texts
        for step in range(steps):
            self.write()
            failures = outcomes["failed"]
            for name in self.rng.sample(FILES, len(FILES)):
                done, plain = project.launch(name), project.plain(name)
                assert done.returncode == plain.returncode, (step, name, plain.stderr + done.stderr)
                if not done.returncode and (pair := (project.object(name), plain.object)) not in alike:
                    assert self.printed(name) == self.printed("plain"), (step, name)
                    alike.add(pair)
                outcomes["failed" if done.returncode else "compiled" if done.compiles else "skipped"] += 1
            sound = self.texts if outcomes["failed"] == failures else sound
            self.texts = dict(sound)
            for _ in range(1 if step else 6):
                self.edit()
        return outcomes

    def printed(self, name):
        return self.project.link_and_run(name).stdout


@pytest.mark.parametrize("option", [None, "--split=1000", "--precompile"], ids=["default", "slices", "bases"])
def test_each_file_gives_its_plain_result(compilers, tmp_path, option, exhaustive):
    outcomes = Counter()
    for seed in range(4, 12 if exhaustive else 5):
        project = LibraryUser(tmp_path / str(seed), compilers["clang" if seed % 2 else "gcc"]())
        project.launcher = [*project.plain_launcher, *filter(None, [option])]
        outcomes += RandomDialects(project, random.Random(seed)).run(40 if exhaustive else 8)
    assert set(outcomes) == {"failed", "compiled", "skipped"}
