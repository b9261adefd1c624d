"""Compiles that need no preprocessor run, since an earlier one's slices carry over."""

import shutil
import subprocess
import time

import pytest

from tests.cxx.bench import OPS_H, Bench, counters
from tests.cxx.headers import op

USE = "int main() { return toy::AddOp::value(); }"


def preprocessed(bench):
    return any("-dD" in run and any(word.endswith("main.cpp") for word in run) for run in bench.runs())


@pytest.fixture
def used(gcc_bench):
    gcc_bench.write("include/Ops.h", f"#define PRODUCT toy::MulOp\n#define OP(stem) toy::stem##Op\n{OPS_H}")
    gcc_bench.source(USE)
    assert gcc_bench.compiles() == 1
    assert preprocessed(gcc_bench)
    return gcc_bench


@pytest.mark.parametrize(
    ("text", "kept", "needs_preprocessor"),
    [
        ("int main() { return toy::MulOp::value(); }", "MulOp", False),
        ("int main() { return PRODUCT::value(); }", "MulOp", False),
        ("int main() { return toy::Mul\\\nOp::value(); }", "MulOp", False),
        (f"{USE} // not toy::MulOp", "AddOp", False),
        ("int main() { return 1'0 + sizeof(\"'//\") + toy::MulOp::value(); }", "MulOp", False),
        ("int main() { return OP(Mul)::value(); }", "MulOp", True),
        ("#define JOIN(a, b) a##b\nint main() { return toy::JOIN(Mul, Op)::value(); }", "MulOp", True),
        ("#define JOIN(a, b) a%:%:b\nint main() { return toy::JOIN(Mul, Op)::value(); }", "MulOp", True),
        (f'{USE}\n#/**/include "Prelude.h"', "AddOp", True),
    ],
)
def test_an_edit_below_the_includes(used, text, kept, needs_preprocessor):
    used.source(text)
    assert (used.compiles(), used.kept(), preprocessed(used)) == (1, {f"toy::{kept}"}, needs_preprocessor)
    for name in used.ops:
        used.ops[name]["value"] = 7
        used.generate()
        assert used.compiles() == (name == kept)


def test_an_edit_above_an_include(used):
    used.write("src/main.cpp", f'#define MulOp Other\n#include "Ops.h"\n{USE}\n')
    assert (used.compiles(), preprocessed(used)) == (1, True)


@pytest.mark.parametrize(("value", "needs_preprocessor"), [("sizeof(MulOp *)", False), ("sizeof(OP(Mul) *)", True)])
def test_an_edit_to_a_used_declaration(used, value, needs_preprocessor):
    used.ops["AddOp"] = op(value)
    used.generate()
    assert (used.compiles(), preprocessed(used)) == (1, needs_preprocessor)
    assert used.kept() == {"toy::AddOp", "toy::MulOp"}


def test_a_mistake_in_an_unused_declaration_is_still_found(used):
    used.ops = {"AddOp": op(5), "MulOp": op("undeclared")}
    used.generate()
    assert (used.launch().returncode, used.plain().returncode) == (1, 1)


def test_the_time_is_noticed_in_edited_text(used):
    used.source(f"{USE}\nconst char *day = __DATE__;")
    assert [used.compiles(), used.compiles()] == [1, 1]


def second_checkout(first, root):
    """It has the first one's compiler script, as checkouts on one machine have one compiler."""
    second = Bench(root, first.compiler)
    second.wrapper, second.log, second.chain, second.flags = first.wrapper, first.log, first.chain, first.flags
    for directory in ("src", "include"):
        shutil.copytree(first.root / directory, root / directory, dirs_exist_ok=True)
    return second


@pytest.mark.parametrize("unused_value", [2, 3])
def test_a_ccache_hit_in_a_second_checkout_starts_no_compiler(bench, unused_value, require, tmp_path, monkeypatch):
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "ccache"))
    monkeypatch.setenv("CCACHE_BASEDIR", str(tmp_path))
    monkeypatch.setenv("CCACHE_SLOPPINESS", "include_file_ctime,include_file_mtime")
    bench.chain = [require("ccache")]
    bench.source(USE)
    assert bench.compiles() == 1
    second = second_checkout(bench, tmp_path / "deeper" / "two")
    second.ops["MulOp"]["value"] = unused_value
    second.generate()
    assert (second.compiles(), second.kept()) == (0, {"toy::AddOp"})
    assert all("-fsyntax-only" in run or "-include" in run for run in second.runs())
    assert bool(second.runs()) == (unused_value != 2)
    listed = (second.build / "main.d").read_text().replace("\\\n", "").split()[1:]
    assert all((second.build / path).resolve().is_relative_to(second.root) for path in listed if "/usr/" not in path)

    second.write("include/Prelude.h", (second.root / "include/Prelude.h").read_text() + "int more() { return 1; }\n")
    assert second.compiles() == 1
    second.write("src/Ops.h", "namespace toy { struct AddOp { static int value() { return 8; } }; }\n")
    assert (second.compiles(), second.link_and_run().returncode) == (1, 8)


@pytest.mark.parametrize("difference", ["header", "shadow", "tested", "broken"])
def test_a_second_checkout_that_differs(used, tmp_path, difference):
    probe = '#if __has_include("Flag.h")\n#define USED MulOp\n#else\n#define USED AddOp\n#endif\n'
    used.write("include/Ops.h", OPS_H + probe)
    used.source("int main() { return toy::USED::value(); }")
    used.compiles()
    second = second_checkout(used, tmp_path / "two")
    if difference == "broken":
        second.ops["MulOp"]["value"] = "undeclared"
        second.generate()
        assert second.launch().returncode == 1
        return
    name = {"header": "include/Ops.h", "shadow": "src/Ops.h", "tested": "include/Flag.h"}[difference]
    second.write(name, OPS_H + "#define USED MulOp\n")
    assert (second.compiles(), second.kept()) == (1, {"toy::MulOp"})


def test_a_path_that_does_not_move_with_the_checkout(used, tmp_path):
    """Both checkouts read the first one's header, though the second has a copy of what that was."""
    used.write("include/Choice.h", "#define USED AddOp\n")
    used.source(f'#define CHOICE "{used.root}/include/Choice.h"\n#include CHOICE\nint x = toy::USED::value();')
    used.compiles()
    second = second_checkout(used, tmp_path / "two")
    used.write("include/Choice.h", "#define USED MulOp\n")
    second.compiles()
    assert (second.kept(), counters()["cxx.precedent.wrong"]) == ({"toy::MulOp"}, 1)
    second.ops["MulOp"]["value"] = 9
    second.generate()
    assert second.compiles() == 1


def test_a_second_build_tree_of_the_same_sources(used):
    shutil.copytree(used.build / "gen", used.root / "other" / "gen")
    command = [word.replace(str(used.build), str(used.root / "other")) for word in used.command()]
    time.sleep(0.02)
    subprocess.run(command, cwd=used.root / "other", check=True)
    assert (used.root / "other/main.o").read_bytes() == used.object()
    assert counters()["cxx.precedent.followed"] == 1
