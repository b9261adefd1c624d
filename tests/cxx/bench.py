"""A project of a few tiny files, and a real compiler behind a script that logs each run."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

from odsbuild.cache.store import Cache
from odsbuild.cxx.objects.comparison import differ_only_in_order
from odsbuild.reports.model.compiles import explain_object
from odsbuild.support.startup import quick_command
from tests.cxx.headers import PRELUDE, op, op_definitions, ops_header

OTHER_TOOLS = [tool for tool in os.environ.get("ODSBUILD_TEST_TBLGENS", "").split(os.pathsep) if tool]
RELEASE = ["-O1", "-DNDEBUG"]
DEBUG = ["-g"]
OPS_H = '#pragma once\n#include "Prelude.h"\n#define GET_OP_CLASSES\n#include "Toy/Ops.h.inc"\n'
USES_ADD = "int use() { return toy::AddOp::value(); }"
# Runs a test's bench in the default mode, and again with slices before the compiler.
in_both_modes = pytest.mark.parametrize("is_sliced", [False, True], ids=["default", "sliced"])


def counters():
    return Cache().ledger.counters()


def is_check(run):
    return any("odsbuild-check" in word for word in run)


class Bench:
    """Sources are in src/, hand-written headers in include/, and generated ones in build/gen/."""

    def __init__(self, root, compiler, is_sliced=False):
        self.root = root
        self.build = root / "build"
        self.compiler = compiler
        self.log = root / "runs.log"
        self.wrapper = root / "bin" / os.path.basename(compiler)
        self.write_wrapper()
        self.launcher = quick_command("odsbuild.cxx.launcher")
        if is_sliced:
            # No file here has this many ops, so all that the option brings is the slices.
            self.launcher.append("--split=1000")
        self.chain = []
        self.flags = list(RELEASE)
        self.include_flags = [f"-I{root}/include", f"-I{self.build}/gen"]
        self.write("include/Prelude.h", PRELUDE)
        self.write("include/Ops.h", OPS_H)
        self.ops = {"AddOp": op(1), "MulOp": op(2)}
        self.generate()

    def write_wrapper(self, before="", after=""):
        """`before` and `after` are shell commands that run around each real compile. A dry run is kept from them."""
        script = f"""#!/bin/sh
case "$*" in */dry-run.rsp*) exec {self.compiler} "$@";; esac
echo "$*" >> {shlex.quote(str(self.log))}
case " $* " in *" -E "*|*-print-prog-name*|*-fsyntax-only*|*odsbuild-check*) exec {self.compiler} "$@";; esac
{before}
{self.compiler} "$@" || exit
{after}
"""
        self.write(self.wrapper, script).chmod(0o755)

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def generate(self, **options):
        self.write("build/gen/Toy/Ops.h.inc", ops_header(self.ops, **options))
        self.write("build/gen/Toy/Ops.cpp.inc", op_definitions(self.ops))

    def source(self, text, name="main"):
        self.write(f"src/{name}.cpp", f'#include "Ops.h"\n{text}\n')

    def arguments(self, name="main"):
        return ["-std=c++17", *self.include_flags, *self.flags, "-c", str(self.root / f"src/{name}.cpp")]

    def command(self, name="main"):
        outputs = ["-MD", "-MF", f"{name}.d", "-o", f"{name}.o"]
        return [*self.launcher, *self.chain, str(self.wrapper), *self.arguments(name), *outputs]

    def runs(self):
        return [line.split() for line in self.log.read_text().splitlines()] if self.log.exists() else []

    def launch(self, name="main", command=None):
        """The finished launcher, with `compiles` and `checks`: how often the compiler ran on the file, or a header."""
        self.log.unlink(missing_ok=True)
        done = subprocess.run(command or self.command(name), cwd=self.build, capture_output=True, text=True)
        assert "Traceback" not in done.stderr, done.stderr
        done.compiles = sum("-c" in run and "-E" not in run and not is_check(run) for run in self.runs())
        done.checks = sum(is_check(run) and "-E" not in run for run in self.runs())
        return done

    def plain(self, name="main"):
        """The finished plain compiler, with `object`."""
        done = subprocess.run(
            [self.compiler, *self.arguments(name), "-o", "plain.o"], cwd=self.build, capture_output=True, text=True
        )
        done.object = None if done.returncode else (self.build / "plain.o").read_bytes()
        return done

    def object(self, name="main"):
        return (self.build / f"{name}.o").read_bytes()

    def is_default_mode(self):
        return not any(word.startswith(("--split", "--precompile")) for word in (*self.launcher, *self.chain))

    def compiles(self, name="main"):
        """Launch, hold the result to the plain compiler's as far as the mode promises that, and count compiles."""
        done = self.launch(name)
        assert done.returncode == 0, done.stderr
        if self.is_default_mode():
            plain, ours = self.plain(name), self.object(name)
            assert (plain.returncode, plain.stdout, plain.stderr) == (0, done.stdout, done.stderr)
            assert ours == plain.object or (not done.compiles and differ_only_in_order(ours, plain.object))
        elif "-DNDEBUG" in self.flags and "-g" not in self.flags:
            assert self.object(name) == self.plain(name).object
        return done.compiles

    def fails_like_plain(self, name="main"):
        done, plain = self.launch(name), self.plain(name)
        assert plain.returncode != 0
        assert (done.returncode, done.stderr) == (plain.returncode, plain.stderr)

    def report(self, name="main"):
        return explain_object(str(self.build), str(self.build / f"{name}.o"))

    def kept(self, name="main"):
        return {subject for subjects in self.report(name).declarations.values() for subject in subjects}

    def reasons(self, name="main"):
        return [(reason.kind, Path(reason.subject).name) for reason in self.report(name).reasons]

    def link_and_run(self, name="main"):
        subprocess.run([self.compiler, f"{name}.o", "-o", name], cwd=self.build, check=True)
        return subprocess.run([self.build / name], cwd=self.build, capture_output=True, text=True)
