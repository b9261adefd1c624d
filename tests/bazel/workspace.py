"""A package of a few tiny files in the one workspace that the tests share, with the plain compiler as the oracle."""

import json
import os
import subprocess
from pathlib import Path

from odsbuild.cache.store import Cache
from tests.cxx.headers import PRELUDE, op, op_definitions, ops_header
from tests.helpers.projects import run

DEFAULT, FAST = "--config=odsbuild", "--config=odsbuild-fast"
SANDBOXED, WITHOUT_NAMESPACES, LOCAL = (
    f"--strategy=CppCompile={name}" for name in ("sandboxed", "processwrapper-sandbox", "local")
)
TARGETS = """
genrule(name = "gen", srcs = ["Ops.txt"], outs = ["include/Toy/Ops.h.inc"], cmd = "cp $< $@")
genrule(name = "defs", srcs = ["Defs.txt"], outs = ["include/Toy/Ops.cpp.inc"], cmd = "cp $< $@")
cc_library(
    name = "ops",
    hdrs = glob(["include/Toy/*.h"]) + [":gen", ":defs"],
    strip_include_prefix = "include",
    deps = ["@library"],
)
cc_library(name = "add", srcs = ["add.cpp"], deps = [":ops"], linkstatic = True)
cc_library(name = "mul", srcs = ["mul.cpp"], deps = [":ops"], linkstatic = True)
cc_binary(name = "app", srcs = ["main.cpp"], deps = [":add", ":mul"])
"""
OPS_H = (
    '#pragma once\n#include "Library.h"\n#include "Toy/Prelude.h"\n#define GET_OP_CLASSES\n#include "Toy/Ops.h.inc"\n'
)


class Package:
    """`app` exits with ten times the value of AddOp plus that of MulOp. Each op has one user."""

    def __init__(self, bazel, name):
        self.bazel, self.name = bazel, name
        self.workspace = bazel.workspace
        self.ops = {"AddOp": op(1), "MulOp": op(2), "IdleOp": op(3)}
        self.write("BUILD", TARGETS)
        self.write("include/Toy/Prelude.h", PRELUDE)
        self.write("include/Toy/Ops.h", OPS_H)
        for user in ("add", "mul"):
            self.write(
                f"{user}.cpp", f'#include "Toy/Ops.h"\nint {user}() {{ return toy::{user.title()}Op::value(); }}\n'
            )
        self.replace("mul.cpp", "int mul", 'const char *built = __DATE__ " " __TIME__ " " __TIMESTAMP__;\nint mul')
        self.write("main.cpp", "int add(), mul();\nint main() { return 10 * add() + mul(); }\n")
        self.edit()

    def write(self, name, text):
        path = self.workspace / self.name / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def replace(self, name, old, new):
        text = (self.workspace / self.name / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def edit(self, **ops):
        self.ops.update(ops)
        self.write("Ops.txt", ops_header(self.ops))
        self.write("Defs.txt", op_definitions(self.ops))

    def turn_on(self, *options):
        return json.loads(run(["odsbuild", "bazel", "--json", *options], self.workspace).stdout)

    def build(self, *flags, target="app", status=0):
        """The build. `counters` then has what odsbuild counted in it."""
        if os.path.isdir(Cache().root):
            Cache().ledger.zero()
        done = self.bazel.build(*flags, f"//{self.name}:{target}")
        assert done.status == status and "Traceback" not in done.printed, done.printed
        self.counters = Cache().ledger.counters()
        return done

    def count(self, prefix):
        return sum(number for name, number in self.counters.items() if name.startswith(prefix))

    def work(self):
        """How many files the last build compiled, and how many it skipped."""
        assert not self.count("cxx.passed"), self.counters
        return self.count("cxx.compiled"), self.count("cxx.skipped")

    def output(self, name):
        return self.workspace / "bazel-bin" / self.name / name

    def run(self, name="app"):
        return subprocess.run([self.output(name)]).returncode

    def actions(self, *flags, mnemonic="CppCompile", target="app"):
        query = f"mnemonic({mnemonic},deps(//{self.name}:{target}))"
        return json.loads(self.bazel.run("aquery", "--output=jsonproto", *flags, query).stdout)["actions"]

    def assert_plain_objects(self, compiler, *flags):
        """Runs each of Bazel's compile commands with the compiler itself."""
        root = (self.workspace / "bazel-out").resolve().parent
        for action in self.actions(*flags):
            words = [compiler, *action["arguments"][1:]]
            ours, theirs = root / words[words.index("-o") + 1], self.workspace.with_name("plain.o")
            words[words.index("-o") + 1], words[words.index("-MF") + 1] = theirs, os.devnull
            run(words, root, env={"PATH": os.environ["PATH"], "PWD": "/proc/self/cwd"})
            assert ours.read_bytes() == Path(theirs).read_bytes(), ours
