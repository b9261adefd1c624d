"""A dialect in the shape that mlir-tblgen gives it, on a stand-in for MLIR. Registering an op prints its value."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from odsbuild.cxx.reasons import REASONS
from odsbuild.cxx.split.shards import shard_number
from tests.cxx.bench import Bench, counters, is_check
from tests.cxx.headers import banner

PRELUDE = """\
#pragma once
#include <assert.h>
#include <initializer_list>
extern "C" int printf(const char *, ...);
#define MLIR_DECLARE_EXPLICIT_TYPE_ID(T) template <> struct mlir::TypeId<T> { static int id; };
#define MLIR_DEFINE_EXPLICIT_TYPE_ID(T) int mlir::TypeId<T>::id = 0;
namespace mlir {
template <typename T> struct TypeId;
class Dialect;
struct RegisteredOperationName {
  template <typename T> static void insert(Dialect &) { printf("%s=%d ", T::name(), T::run() + TypeId<T>::id); }
};
class Dialect {
protected:
  template <typename... Args> void addOperations() {
    (void)std::initializer_list<int>{0, (RegisteredOperationName::insert<Args>(*this), 0)...};
  }
};
} // namespace mlir
namespace toy {
struct Value { int number; };
struct ToyDialect : mlir::Dialect { void initialize(); };
} // namespace toy
"""
INCLUDE = '#include "Ops.h"\n'
DEFINITIONS = '#define GET_OP_CLASSES\n#include "Toy/Ops.cpp.inc"\n'
REGISTRATION = """\
void toy::ToyDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "Toy/Ops.cpp.inc"
  >();
}
int main() { toy::ToyDialect().initialize(); }
"""
# With two shards, A and B are in the first, and C and D in the second.
A, B, C, D = (
    name
    for shard in (1, 2)
    for name in [f"N{index}Op" for index in range(30) if shard_number(f"toy::N{index}Op", 2) == shard][:2]
)
PIECES = {"rest", "shard1", "shard2"}


class SmallDialect(Bench):
    """`ops` has the expression of each op, `members` more of its class, and `extras` more of its definitions.

    `constraints` are the tool's helpers.
    """

    def __init__(self, root, compiler):
        self.members, self.extras, self.constraints = {}, {}, {}
        super().__init__(root, compiler)
        self.plain_launcher = list(self.launcher)
        self.launcher = [*self.launcher, "--split=2"]
        self.flags = ["-Wall", "-Wextra"]
        self.write("include/Prelude.h", PRELUDE)
        self.define()

    def define(self, before="", a="1", c="3", after=""):
        """Write the source, with hand-written code around the definitions, and an expression for each shard."""
        self.ops = {A: a, B: "2", C: c, D: "4"}
        self.generate()
        self.hand_write(before, after)

    def hand_write(self, before="", after=""):
        self.write("src/main.cpp", f"{INCLUDE}{before}\n{DEFINITIONS}{after}\n{REGISTRATION}")

    def generate(self):
        forward = classes = code = ""
        names = {key: f"__mlir_ods_local_type_constraint_Ops{n}" for n, key in enumerate(self.constraints)}
        helpers = "".join(f"static int {names[key]}() {{ return {body}; }}\n" for key, body in self.constraints.items())
        for name, expression in self.ops.items():
            forward += f"namespace toy {{\nclass {name};\n}} // namespace toy\n"
            classes += (
                f"namespace toy {{\nclass {name} : public Value {{\npublic:\n"
                f'  static const char *name() {{ return "{name}"; }}\n'
                f"  static int run();\n  {self.members.get(name, '')}\n}};\n}} // namespace toy\n"
                f"MLIR_DECLARE_EXPLICIT_TYPE_ID(::toy::{name})\n\n"
            )
            called = re.sub(r"@(\w+)", lambda key: f"{names[key[1]]}()", str(expression))
            code += (
                f"namespace toy {{\nint {name}::run() {{\n  return {called};\n}}\n"
                f"{self.extras.get(name, '')}}} // namespace toy\n"
                f"MLIR_DEFINE_EXPLICIT_TYPE_ID(::toy::{name})\n\n"
            )
        listed = ",\n".join(f"::toy::{name}" for name in self.ops)
        self._write_if_changed("Ops.h.inc", banner() + forward + _section("GET_OP_CLASSES", classes))
        definitions = _section("GET_OP_CLASSES", f"namespace toy {{\n{helpers}}} // namespace toy\n{code}")
        self._write_if_changed("Ops.cpp.inc", banner("Op Definitions") + _section("GET_OP_LIST", listed) + definitions)

    def _write_if_changed(self, name, text):
        path = self.build / "gen/Toy" / name
        if not path.exists() or path.read_text() != text:
            self.write(path, text)

    def compiled(self):
        """What the last launch compiled: pieces by their names, or `whole`."""
        compiles = [run for run in self.runs() if "-c" in run and "-E" not in run and not is_check(run)]
        stems = [Path(run[run.index("-o") + 1]).stem for run in compiles]
        return {stem if stem.startswith(("rest", "shard")) else "whole" for stem in stems}

    def turn_off(self, module, function, stand_in="lambda *_: None"):
        """Launch from now on with one function of the product replaced, and with no memory of earlier splits."""
        shutil.rmtree(self.build / ".odsbuild/split", ignore_errors=True)
        code = f"import odsbuild.cxx.{module} as m; m.{function}; m.{function} = {stand_in}"
        options = self.launcher[len(self.plain_launcher) :]
        self.launcher = [sys.executable, "-c", f"{code}; from odsbuild.cxx.launcher import main; main()", *options]

    def output_of(self, *objects):
        linked = subprocess.run([self.compiler, *objects, "-o", "tool"], cwd=self.build, capture_output=True)
        assert (linked.returncode, linked.stderr) == (0, b"")
        done = subprocess.run([self.build / "tool"], cwd=self.build, capture_output=True, text=True)
        return done.stdout + done.stderr

    def like_plain(self):
        """Build both ways, and return the ops' values. The programs and the compiler must say the same."""
        done, plain = self.launch(), self.plain()
        assert (done.returncode, plain.returncode) == (0, 0), done.stderr + plain.stderr
        assert headlines(done.stderr) == headlines(plain.stderr)
        printed = self.output_of("main.o")
        assert printed == self.output_of("plain.o")
        return [int(value) for value in re.findall(r"=(-?\d+)", printed)]

    def why_whole(self):
        """Where the file's splitting stopped and why, or None if it was split."""
        assert {name.rpartition(".")[2] for name in counters() if name.startswith("cxx.not_split.")} <= REASONS.keys()
        [reason] = [reason for reason in self.report().reasons if reason.kind in ("split", "not_split")]
        return None if reason.kind == "split" else f"{Path(reason.subject).name}: {reason.detail}"


def headlines(printed):
    """The warnings, with their files and lines, in any order."""
    return sorted(re.findall(r"(?m)([^/\n:]+:\d+)(?::\d+)?: warning: (.*)", re.sub(r"\x1b\[[\d;]*[mK]", "", printed)))


def _section(guard, text):
    return f"#ifdef {guard}\n#undef {guard}\n\n{text}\n#endif // {guard}\n\n"
