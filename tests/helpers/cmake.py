"""A small CMake project on LLVM's own tablegen(), built with odsbuild and plainly, the one to check the other."""

import json

from odsbuild.cache.store import Cache
from odsbuild.support.resources import rules_path
from tests.helpers.projects import run, write

PASSES = 'include "mlir/Pass/PassBase.td"\ninclude "parts/Word.td"\ndef P : Pass<word>;\n'
DOC = "set(LLVM_TARGET_DEFINITIONS Passes.td)\ntablegen(MLIR Passes.md -gen-pass-doc)\n"
ALL = "add_custom_target(generated ALL DEPENDS ${TABLEGEN_OUTPUT})\n"
OLD = "cmake_policy(SET CMP0116 OLD)"


class SmallProject:
    def __init__(self, root, mlir):
        self.root, self.mlir = root / "source", mlir
        self.tree, self.plain = root / "build", root / "plain"
        self.write("Passes.td", PASSES)
        self.say("one")

    def write(self, name, text):
        write(self.root / name, text)

    def script(self, name, text):
        self.write(name, f"#!/bin/sh\n{text}\n")
        (self.root / name).chmod(0o755)
        return self.root / name

    def say(self, word, name="lib/parts/Word.td"):
        """Edit an include that no glob of LLVM's rules finds."""
        self.write(name, f'defvar word = "{word}";\n')

    def declare(self, rules=DOC + ALL, *, early="", languages="NONE"):
        self.write(
            "CMakeLists.txt",
            f"cmake_minimum_required(VERSION 3.20)\n{early}\nproject(small {languages})\n"
            f'list(APPEND CMAKE_MODULE_PATH "{self.mlir.library_dir}/cmake/llvm")\n'
            f'include(TableGen)\nset(MLIR_TABLEGEN_EXE "{self.mlir.tblgen}")\n'
            f'include_directories(first lib "${{CMAKE_BINARY_DIR}}" "{self.mlir.include_dirs[0]}")\n'
            f'set(paths "-I${{CMAKE_SOURCE_DIR}}/lib" "-I{self.mlir.include_dirs[0]}")\n'
            f'set(input "${{CMAKE_SOURCE_DIR}}/Passes.td")\n{rules}',
        )
        return self

    def configure(self, *words, generator="Ninja", status=0):
        self._words = ["-G", generator, "-DCMAKE_C_COMPILER_WORKS=1", "-DCMAKE_CXX_COMPILER_WORKS=1", *words]
        module = f"-DCMAKE_PROJECT_INCLUDE={rules_path('odsbuild.cmake')}"
        printed = run(["cmake", "-S", self.root, "-B", self.tree, module, *self._words], status=status).text
        return " ".join(printed.split())

    def build(self, *targets, fails=False):
        done = run(["cmake", "--build", self.tree, *(["--target", *targets] if targets else [])], status=None)
        # Some versions of Ninja exit with 1, others with the failed command's status.
        assert bool(done.returncode) == fails, done.text
        return done.text

    def odsbuild(self, command, *words, status=0):
        return run(["odsbuild", command, "-B", self.tree, *words], self.root, status).text

    def report(self, command, *words, status=0):
        return json.loads(run(["odsbuild", command, "-B", self.tree, "--json", *words], self.root, status).stdout)

    def levels(self):
        """How `doctor` says that each output is covered."""
        groups = self.report("doctor")["coverage"]["generators"]
        return {name: group["level"] for group in groups for name in group["files"]}

    def text(self, name="Passes.md"):
        return (self.tree / name).read_text()

    def assert_like_plain(self, *names):
        """Builds, compares with a clean plain build, and finds nothing more to do."""
        self.build()
        run(["cmake", "-S", self.root, "-B", self.plain, *self._words])
        run(["cmake", "--build", self.plain, "--clean-first"])
        for name in names or ["Passes.md"]:
            assert self.text(name) == (self.plain / name).read_text(), name
        self.assert_idle()

    def assert_idle(self):
        if (self.tree / "build.ninja").exists():
            printed = run(["cmake", "--build", self.tree, "--", "-d", "explain"]).text
            assert "no work to do" in printed, printed

    def assert_follows_an_include(self, *names):
        self.assert_like_plain(*names)
        self.say("two")
        self.assert_like_plain(*names)
        assert all("two" in self.text(name) for name in names or ["Passes.md"])


def counted(*prefixes):
    return sum(count for name, count in Cache().ledger.counters().items() if name.startswith(prefixes))


def tool_runs():
    return counted("generate.ran.", "generate.checks", "generate.passed.")
