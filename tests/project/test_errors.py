"""Bad input gets a located message that says what to do, and the previous outputs stay whole."""

import os
import re
import sys

import pytest

from odsbuild.backends.mlir import find_mlir
from odsbuild.support.errors import UsageError
from odsbuild.trees.project.configure import draft_plan, new_settings
from tests.helpers.projects import OPS, write

TARGET = '[[target]]\ninput = "include/Ops.td"\n'
OUTPUT = '[target.outputs]\n"Ops.h.inc" = "gen-op-decls"\n'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('include "Dialekt.td"\n', r"Ops.td:1:9: error: cannot find .*\n.*\n.*\^\n.*did you mean 'Dialect.td'"),
        ('include "Ops.td"\n', r"Ops.td:1:9: error: include cycle: Ops.td -> Ops.td[\s\S]*guards"),
        (f"{OPS}def Broken : ;\n", r"Ops.td:7:14: error: "),
        (f'{OPS}def A {{ string s = "open; }}\n', r"Ops.td:7:20: error: this string is not closed"),
        (f"\ufeff{OPS}", r"Ops.td:1:1: error: .*byte order mark[\s\S]*without a BOM"),
        (OPS.replace("def ", "def\u00a0"), r"Ops.td:2:4: error: a no-break space"),
    ],
)
def test_bad_source(built, text, expected):
    before = built.mtimes()
    built.write("include/Ops.td", text)
    for attempt in (built.ninja, built.build):
        printed = attempt(status=1).text
        assert len(re.findall(expected, printed)) == 1, printed
        assert "the previous output is kept" in printed
    built.write("include/Ops.td", OPS)
    built.ninja()
    assert built.mtimes() == before
    built.assert_equals_clean()
    built.assert_idle()


def test_a_missing_include_is_mended_by_creating_it(built):
    built.append("include/Ops.td", 'include "new/More.td"\n')
    built.ninja(status=1)
    built.write("include/new/More.td", 'def Demo_MoreOp : Demo_Op<"more">;')
    built.ninja()
    built.assert_equals_clean()
    built.assert_idle()


BAD_PROJECTS = [
    (f"include_dir = []\n{TARGET}{OUTPUT}", r":1:1: error: unknown key 'include_dir'[\s\S]*'include_dirs'"),
    (f'{TARGET}flag = ["-DX"]\n{OUTPUT}', r":3:1: error: unknown key 'flag'[\s\S]*'flags'"),
    (TARGET + OUTPUT.replace("decls", "decl"), r":4:16: error: unknown generator[\s\S]*'gen-op-decls'"),
    (TARGET + OUTPUT.replace('"gen-op-decls"', '["gen-op-decls", "-dialct=x"]'), r":4:\d+: .*flag[\s\S]*'-dialect'"),
    (TARGET + OUTPUT.replace('"gen-op-decls"', '["gen-op-decls", "-o", "x"]'), "-o and -d are odsbuild's"),
    ((TARGET + OUTPUT) * 2, r":8:2: error: the output 'Ops.h.inc' is declared twice[\s\S]*:4:2"),
    (f'{TARGET}{OUTPUT}"Ops.h.inc/x" = "gen-op-defs"\n', r":5:2: error: .*lies inside"),
    (TARGET + OUTPUT.replace("Ops.h", "a/../../../Ops.h"), r":4:2: error: .*leaves the build directory"),
    (TARGET + OUTPUT.replace("Ops.h", "/tmp/Ops.h"), r":4:2: error: .*leaves the build directory"),
    (TARGET + OUTPUT.replace("Ops.h", "a|b"), r":4:2: error: Ninja cannot"),
    (TARGET + OUTPUT.replace('"Ops.h.inc"', "Ops.h.inc"), r":4:1: error: [\s\S]*name in quotes"),
    (TARGET.replace("Ops", "Opz") + OUTPUT, r":2:1: error: the input .* does not exist[\s\S]*'Ops.td'"),
    (f'tblgen = "no-such-tblgen"\n{TARGET}{OUTPUT}', r":1:1: error: cannot find .*no-such-tblgen[\s\S]*apt-get"),
    (f'include_dirs = "include"\n{TARGET}{OUTPUT}', r":1:1: error: 'include_dirs' must be a list"),
    (f'{TARGET}backend = "nativ"\n{OUTPUT}', r":3:1: error: unknown backend[\s\S]*'native'"),
    (f"{TARGET}shards = 2\n{OUTPUT}", r":3:1: error: 'shards' needs"),
    (f'version = "1"\n{TARGET}{OUTPUT}', r":1:1: error: 'version' must be"),
    (f"version = {'9' * 5000}\n", r":1:11: error: this number has too many digits"),
    (f"version = 2\n{TARGET}{OUTPUT}", r":1:1: error: unknown project file version"),
    (TARGET, r":1:1: error: this target has no outputs"),
    ('[target]\ninput = "x"\n', r"write \[\[target\]\]"),
    ("x = [\n", r":1:\d+: error: not valid TOML"),
    (b"# caf\xe9\n", r":1: error: the file is not in UTF-8"),
]


def test_bad_project_files(built):
    good, before = (built.root / "odsbuild.toml").read_text(), built.mtimes()
    for text, expected in BAD_PROJECTS:
        built.write("odsbuild.toml", text)
        printed = built.build(status=2).text
        assert printed.startswith(str(built.root / "odsbuild.toml")), printed
        assert re.search(expected, printed), printed
    assert "not in UTF-8" in built.ninja(status=1).text
    built.write("odsbuild.toml", good)
    built.ninja()
    assert built.mtimes() == before


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f'{TARGET}{OUTPUT}flags = ["-DX"]\n', r":5:1: error: the key 'flags' [\s\S]*above \[target.outputs\]"),
        (f'{TARGET}{OUTPUT}emitters = ["e.py"]\n', r":5:1: error: the key 'emitters' [\s\S]*above the first"),
        (f'dialect = "demo"\n{TARGET}', r":1:1: error: [\s\S]*below a \[\[target\]\]"),
        (TARGET + OUTPUT.replace("target.", ""), r":3:2: error: [\s\S]*under \[target.outputs\]"),
        (TARGET + OUTPUT.partition("\n")[2], r":3:2: error: [\s\S]*under \[target.outputs\]"),
        (f'flags = ["-I include"]\n{TARGET}{OUTPUT}', r":1:11: error: '-I include' is more than one word"),
        (TARGET + OUTPUT.replace('"gen-op-decls"', '["gen-op-decls", "-dialect x"]'), r":4:33: .*more than one word"),
        (TARGET + OUTPUT.replace("decls", "decls -DX"), r":4:16: error: [\s\S]*its own item"),
        (TARGET + OUTPUT.replace("Ops.h", r"a\tb"), "error: Ninja cannot"),
        (TARGET.replace("/Ops.td", "") + OUTPUT, r":2:1: error: the input .* is a directory"),
        (f'tblgen = "include/Ops.td"\n{TARGET}{OUTPUT}', r":1:1: error: [\s\S]*not an executable file"),
    ],
)
def test_a_slip_is_named(empty_project, text, expected):
    empty_project.with_demo().write("odsbuild.toml", text)
    with pytest.raises(UsageError, match=expected):
        draft_plan(str(empty_project.tree), new_settings(str(empty_project.root / "odsbuild.toml")))


def test_what_only_looks_like_a_slip(empty_project):
    project = empty_project.with_demo(outputs={"input": ["gen-op-decls", "-Imy dir", "-I", "a b", "-dialect=c d"]})
    (job,) = draft_plan(str(project.tree), new_settings(str(project.root / "odsbuild.toml"))).all_jobs()
    assert (job.include_dirs[1:3], job.options) == ([f"{project.root}/my dir", f"{project.root}/a b"], ["dialect=c d"])


def test_doctor_finds_what_would_stop_the_build(empty_project):
    project = empty_project.with_demo(outputs={"Ops.h.inc": ["gen-op-decl"]})
    assert "unknown generator 'gen-op-decl'" in project.odsbuild("doctor", status=1).text
    assert not project.tree.exists()


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("#!/bin/sh\r\n", "LF line ends"),
        ("#!/bin/sh\nexit 3\n", "failed with exit status 3 and no message"),
        ("#!/bin/sh\n", "wrote no output"),
    ],
)
def test_a_script_that_is_no_tblgen(empty_project, script, expected):
    empty_project.with_demo().spy.path.write_text(script)
    assert expected in empty_project.build(status=1).text


def test_no_project_file(empty_project):
    assert "odsbuild init" in empty_project.build(status=2).text
    printed = empty_project.with_demo().odsbuild("-C", "include", "build", status=2).text
    assert f"there is one in {empty_project.root}:" in printed


def test_a_hand_written_ninja_file_is_not_replaced(empty_project):
    empty_project.with_demo().write("build/build.ninja", "# mine\n")
    assert "--fragment" in empty_project.build(status=2).text
    assert (empty_project.tree / "build.ninja").read_text() == "# mine\n"
    # Nor is one that cannot be read.
    os.mkfifo(pipe := empty_project.root / "pipe")
    assert "will not replace" in empty_project.odsbuild("configure", "--fragment", pipe, status=2).text
    assert pipe.is_fifo()


def test_an_output_leaves_a_linked_folder(empty_project, tmp_path):
    project = empty_project.with_demo(outputs={"linked/Ops.h.inc": ["gen-op-decls"]})
    (tmp_path / "far").mkdir()
    (project.tree / "gen").mkdir(parents=True)
    project.output("linked").symlink_to(tmp_path / "far")
    project.odsbuild("configure")
    project.write("build/gen/linked/Ops.h.inc", "")
    project.declare().odsbuild("configure")
    assert list(project.output("linked").iterdir()) == []


def test_a_tool_that_has_gone(built):
    built.spy.path.unlink()
    assert "cannot run" in built.ninja(status=1).text
    built.assert_equals_clean()


def test_no_mlir_at_all(empty_project):
    empty_project.spy = None
    environment = {**os.environ, "PATH": os.path.dirname(sys.executable), "ODSBUILD_TBLGEN": ""}
    printed = empty_project.with_demo().odsbuild("build", status=2, env=environment).text
    assert all(word in printed for word in ("cannot find mlir-tblgen", "apt-get", "conda", "brew"))


def test_discovery_order(mlir, tmp_path, monkeypatch):
    real = os.path.realpath(mlir.tblgen)
    monkeypatch.delenv("ODSBUILD_TBLGEN", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))

    def found(setting=None):
        installation = find_mlir(setting)
        assert installation.include_dirs == mlir.include_dirs
        return installation.tblgen

    write(tmp_path / "llvm-config-22", f"#!/bin/sh\necho {os.path.dirname(real)}\n")
    (tmp_path / "llvm-config-22").chmod(0o755)
    assert found() == real
    for name in ("mlir-tblgen-9", "mlir-tblgen-22", "mlir-tblgen"):
        (tmp_path / name).symlink_to(real)
        assert found() == str(tmp_path / name)
    monkeypatch.setenv("ODSBUILD_TBLGEN", "mlir-tblgen-9")
    assert found() == str(tmp_path / "mlir-tblgen-9")
    assert found(real) == real
