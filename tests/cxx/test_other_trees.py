"""Behind a compiler cache, another tree's compile of the same text spares the preprocessor."""

import shutil

import pytest

from tests.cxx.bench import OPS_H, Bench, counters

USE = "int main() { return toy::AddOp::value(); }"


@pytest.fixture
def ccache(require, tmp_path, monkeypatch):
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "ccache"))
    monkeypatch.setenv("CCACHE_BASEDIR", str(tmp_path))
    monkeypatch.setenv("CCACHE_SLOPPINESS", "include_file_ctime,include_file_mtime")
    return require("ccache")


@pytest.fixture
def first(gcc_bench, ccache, monkeypatch):
    """Without ccache's direct mode, which is itself blind to some of these differences."""
    monkeypatch.setenv("CCACHE_NODIRECT", "1")
    gcc_bench.chain = [ccache]
    gcc_bench.source(USE)
    return gcc_bench


def followed():
    return counters().get("cxx.precedent.followed", 0)


def second_checkout(first, root):
    """It has the first one's compiler script, as checkouts on one machine have one compiler."""
    second = Bench(root, first.compiler)
    second.wrapper, second.log, second.chain, second.flags = first.wrapper, first.log, first.chain, first.flags
    for directory in ("src", "include"):
        shutil.copytree(first.root / directory, root / directory, dirs_exist_ok=True)
    return second


def test_a_ccache_hit_in_a_second_checkout_starts_no_compiler(bench, ccache, tmp_path):
    bench.chain = [ccache]
    bench.source(USE)
    assert bench.compiles() == 1
    second = second_checkout(bench, tmp_path / "deeper" / "two")
    assert (second.compiles(), second.kept(), second.runs()) == (0, {"toy::AddOp"}, [])
    listed = (second.build / "main.d").read_text().replace("\\\n", "").split()[1:]
    assert all((second.build / path).resolve().is_relative_to(second.root) for path in listed if "/usr/" not in path)

    second.ops["MulOp"]["value"] = 3
    second.generate()
    assert (second.compiles(), second.report().outcome) == (0, "skipped")
    second.write("include/Prelude.h", (second.root / "include/Prelude.h").read_text() + "int more() { return 1; }\n")
    assert second.compiles() == 1


@pytest.mark.parametrize("name", ["include/Ops.h", "src/Ops.h", "include/Flag.h"], ids=["header", "shadow", "tested"])
def test_a_second_checkout_that_differs(first, tmp_path, name):
    probe = '#if __has_include("Flag.h")\n#define USED MulOp\n#else\n#define USED AddOp\n#endif\n'
    first.write("include/Ops.h", OPS_H + probe)
    first.source("int main() { return toy::USED::value(); }")
    first.compiles()
    second = second_checkout(first, tmp_path / "two")
    second.write(name, OPS_H + "#define USED MulOp\n")
    assert (second.compiles(), second.kept(), followed()) == (1, {"toy::MulOp"}, 0)


def test_a_mistake_that_only_the_second_checkout_has(first, tmp_path):
    first.compiles()
    second = second_checkout(first, tmp_path / "two")
    second.ops["MulOp"]["value"] = "undeclared"
    second.generate()
    assert second.launch().returncode == 1


def test_a_path_that_does_not_move_with_the_checkout(first, tmp_path):
    """Both checkouts read the first one's header, though the second has a copy of what that was."""
    first.write("include/Choice.h", "#define USED AddOp\n")
    first.source(f'#define CHOICE "{first.root}/include/Choice.h"\n#include CHOICE\nint x = toy::USED::value();')
    first.compiles()
    second = second_checkout(first, tmp_path / "two")
    first.write("include/Choice.h", "#define USED MulOp\n")
    second.compiles()
    assert (second.kept(), followed()) == ({"toy::MulOp"}, 0)
    second.ops["MulOp"]["value"] = 9
    second.generate()
    assert second.compiles() == 1


@pytest.mark.parametrize("is_cached", [True, False])
def test_a_second_build_tree_of_the_same_sources(first, is_cached):
    first.chain *= is_cached
    first.compiles()
    shutil.copytree(first.build / "gen", first.root / "other" / "gen")
    first.build = first.root / "other"
    first.include_flags[-1] = f"-I{first.build}/gen"
    first.compiles()
    assert (first.kept(), followed()) == ({"toy::AddOp"}, is_cached)
