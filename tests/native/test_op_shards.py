"""An edit to one op emits that op again, and changes only its own shard."""

import re
import subprocess

import pytest

from odsbuild.cache.store import Cache
from odsbuild.emitters.pieces import EMITTED_COUNTER
from odsbuild.support.errors import UsageError
from tests.helpers.sample import check
from tests.native.generate import compile_errors, generate, tblgen

SHARDS = 4
HEAD = 'include "mlir/IR/OpBase.td"\ndef D : Dialect { let name = "d"; let cppNamespace = "::d"; }\n'
PROJECT = f"""\
[[target]]
input = "Ops.td"
backend = "native"
shards = {SHARDS}
outputs = {{ "Ops.h.inc" = "gen-op-decls", "Ops.cpp.inc" = "gen-op-defs" }}
"""
# Preprocessing stands in for compiling: it has the same depfile.
MANIFEST = """\
include odsbuild.ninja
rule preprocess
  command = {compiler} -E -DGET_OP_CLASSES $odsbuild_cxxflags -MD -MF $out.d $in -o $out
  depfile = $out.d
  deps = gcc
"""


def op(name, operand="I32", keyword="to"):
    return (
        f'def {name} : Op<D, "{name.lower()}"> {{ let arguments = (ins {operand}:$x); '
        f'let assemblyFormat = "`{keyword}` $x attr-dict"; }}\n'
    )


class Project:
    def __init__(self, root, compiler):
        self.root = root
        self.ops = {f"Op{number}": op(f"Op{number}") for number in range(12)}
        (root / "odsbuild.toml").write_text(PROJECT)
        (root / "Ops.td").write_text(HEAD)
        subprocess.run(["odsbuild", "configure", "--fragment", "build/odsbuild.ninja"], cwd=root, check=True)
        statements = []
        for index in range(SHARDS):
            (root / f"shard{index}.cpp").write_text(f'#include "Ops.shard{index}.cpp.inc"\n')
            statements.append(f"build shard{index}.ii: preprocess ../shard{index}.cpp || odsbuild\n")
        (root / "build/build.ninja").write_text(MANIFEST.format(compiler=compiler) + "".join(statements))
        self.build()

    def read(self, name):
        return (self.root / "build/gen" / name).read_text()

    def home_of(self, name):
        (index,) = (index for index in range(SHARDS) if f" {name}::parse(" in self.read(f"Ops.shard{index}.cpp.inc"))
        return {f"Ops.shard{index}.cpp.inc", f"shard{index}.ii"}

    def build(self):
        """The files that one run of Ninja touches, and the number of pieces that it emits."""
        times, emitted = self._times(), Cache().ledger.counters().get(EMITTED_COUNTER, 0)
        (self.root / "Ops.td").write_text(HEAD + "".join(self.ops.values()))
        subprocess.run(["ninja", "-j1"], cwd=self.root / "build", check=True)
        touched = {name for name, time in self._times().items() if times.get(name) != time}
        return touched, Cache().ledger.counters().get(EMITTED_COUNTER, 0) - emitted

    def _times(self):
        paths = [*self.root.glob("build/gen/*"), *self.root.glob("build/*.ii")]
        return {path.name: path.stat().st_mtime_ns for path in paths}


def test_edits_reach_only_the_shard_of_their_op(mlir, require, tmp_path):
    require("ninja")
    project = Project(tmp_path, require("clang++"))
    assert len({min(project.home_of(name)) for name in project.ops}) == SHARDS
    assert "::parse(" not in project.read("Ops.cpp.inc")
    assert re.findall(r"::d::(\w+)", project.read("Ops.cpp.inc")) == sorted(project.ops)

    project.ops["Op5"] = op("Op5", keyword="from")
    assert project.build() == (project.home_of("Op5"), 2)

    # A constraint that no op had before needs a new helper, and must not rename the others.
    project.ops["Op0"] = op("Op0", operand="I8")
    assert project.build() == (project.home_of("Op0"), 2)

    project.ops = {"Added": op("Added", operand="F32"), **project.ops}
    assert project.build() == (project.home_of("Added") | {"Ops.h.inc", "Ops.cpp.inc"}, 2)

    home = project.home_of("Op7")
    del project.ops["Op7"]
    assert project.build() == (home | {"Ops.h.inc", "Ops.cpp.inc"}, 0)


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "Ops.td"
    path.write_text(HEAD + "".join(op(f"Op{number}") for number in range(4)))
    return path


def test_shards_that_share_helpers_compile_in_one_file(mlir, require, source, tmp_path):
    shards = [generate(mlir, source, "gen-op-defs", "-op-shard-count=2", f"-op-shard-index={each}") for each in (0, 1)]
    assert all("static ::llvm::LogicalResult odsVerifyTypes_" in shard for shard in shards)
    unit = '#include "mlir/IR/Builders.h"\n#include "mlir/IR/OpImplementation.h"\n'
    unit += "".join(f"#define GET_OP_CLASSES\n{text}" for text in (generate(mlir, source, "gen-op-decls"), *shards))
    assert compile_errors(require("clang++"), mlir.include_dirs[0], tmp_path, unit) == set()


def sections(text):
    """Each shard's section of a file that follows MLIR's `add_sharded_ops`."""
    return [body for _, body in re.findall(r"(?s)#ifdef (GET_OP_DEFS_\d+)\n(.*?)#endif // \1\n", text)]


def test_sections_of_add_sharded_ops_stay_put_when_an_op_is_added(mlir, tmp_path):
    ops = "".join(op(f"Op{number}") for number in range(12))
    (tmp_path / "Before.td").write_text(HEAD + ops)
    (tmp_path / "After.td").write_text(HEAD + op("Added", operand="F32") + ops)
    before, after = (
        sections(generate(mlir, tmp_path / name, "gen-op-defs", f"-op-shard-count={SHARDS}"))
        for name in ("Before.td", "After.td")
    )
    assert len(before) == SHARDS
    (changed,) = (new for old, new in zip(before, after, strict=True) if old != new)
    assert "insert<::d::Added>" in changed and " Added::parse(" in changed


@pytest.mark.parametrize("count", [1, 2])
def test_a_count_alone_still_gives_the_op_list_and_no_classes(mlir, source, count):
    """As with mlir-tblgen, the shards then follow the list, each in a section."""
    with_sections = generate(mlir, source, "gen-op-defs", f"-op-shard-count={count}")
    list_only = generate(mlir, source, "gen-op-defs", f"-op-shard-count={count}", "-op-shard-index=list")
    assert with_sections.startswith(list_only) and len(sections(with_sections)) == count
    assert "::d::Op3" in list_only and "::parse(" not in list_only


@pytest.mark.parametrize("count", [2, 7])
def test_the_registration_hooks_are_declared_as_tblgen_declares_them(mlir, source, count):
    flag = f"-op-shard-count={count}"
    expected, actual = (
        tblgen(mlir, source, "-gen-op-decls", flag).stdout.decode(),
        generate(mlir, source, "gen-op-decls", flag),
    )
    after_classes = [text.rpartition("#endif // GET_OP_CLASSES")[2].split() for text in (expected, actual)]
    assert after_classes[0] == after_classes[1] != []


SHARDED_HEADER = """\
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"
#include "Dialect.h.inc"
#define GET_OP_CLASSES
#include "Ops.h.inc"
"""
SHARDED_MAIN = """\
#include "Ops.h"
#include "Dialect.cpp.inc"
void d::D::initialize() { registerDOperations(this); }
int main() {
  mlir::MLIRContext context;
  context.loadDialect<d::D>();
  for (auto name : context.getRegisteredOperationsByDialect("d"))
    llvm::outs() << name.getStringRef() << " ";
}
"""


def test_sources_in_the_form_of_mlir_src_sharder_register_every_op(mlir, compiler, require, source, tmp_path):
    """That tool defines GET_OP_DEFS_<index> above a copy of one source, for each index from 0 to the count itself."""
    for stem, kind, flags in (("Ops", "op", ["-op-shard-count=2"]), ("Dialect", "dialect", [])):
        for suffix, part in (("h", "decls"), ("cpp", "defs")):
            (tmp_path / f"{stem}.{suffix}.inc").write_text(generate(mlir, source, f"gen-{kind}-{part}", *flags))
    (tmp_path / "Ops.h").write_text("#pragma once\n" + SHARDED_HEADER)
    (tmp_path / "main.cpp").write_text(SHARDED_MAIN)
    # The first shard stands alone, so a call from one shard into another has to link.
    (tmp_path / "first.cpp").write_text('#define GET_OP_DEFS_0\n#include "Ops.h"\n#include "Ops.cpp.inc"\n')
    with open(tmp_path / "main.cpp", "a") as file:
        file.writelines(f'#define GET_OP_DEFS_{index}\n#include "Ops.cpp.inc"\n' for index in (1, 2))
    libraries = [f"-L{mlir.library_dir}", f"-Wl,-rpath,{mlir.library_dir}", "-lMLIR", "-lLLVM"]
    command = [require("clang++"), "-std=c++17", f"-I{mlir.include_dirs[0]}", "main.cpp", "first.cpp", *libraries]
    check(*command, "-o", "tool", cwd=tmp_path)
    assert sorted(check(tmp_path / "tool").split()) == [f"d.op{number}" for number in range(4)]


@pytest.mark.parametrize(
    "flags",
    [
        ["-op-include-regex=op[[:digit:]]$", "-op-exclude-regex=^d.op(1|3)"],
        ["-op-include-regex=nothing"],
        ["-op-exclude-regex=2"],
    ],
)
def test_ops_are_selected_as_tblgen_selects_them(mlir, source, flags):
    expected = tblgen(mlir, source, "-gen-op-defs", *flags).stdout.decode()
    actual = generate(mlir, source, "gen-op-defs", *flags)
    assert re.findall(r"TYPE_ID\(.*", actual) == re.findall(r"TYPE_ID\(.*", expected)


@pytest.mark.parametrize(
    ("generator", "flags", "complaint"),
    [
        ("gen-op-defs", ["-op-shard-count=0"], "must be a number from 1"),
        ("gen-op-defs", ["-op-shard-count=many"], "not 'many'"),
        ("gen-op-defs", ["-op-shard-count=2", "-op-shard-index=2"], "from 0 to 1"),
        ("gen-op-defs", ["-op-shard-index=0"], "needs -op-shard-count"),
        ("gen-op-decls", ["-op-shard-count=0"], "must be a number from 1"),
        ("gen-op-defs", ["-op-shard-index=list"], "needs -op-shard-count"),
        ("gen-op-defs", ["-op-include-regex=("], "invalid regular expression"),
    ],
)
def test_wrong_options_are_refused(mlir, source, generator, flags, complaint):
    with pytest.raises(UsageError, match=complaint):
        generate(mlir, source, generator, *flags)
