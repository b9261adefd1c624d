"""A wrapper gives the bytes that it gives plainly, whatever it does and however it finds its tool."""

import os
import sys

import pytest

from odsbuild.backends.tool import identify
from odsbuild.cache.store import Cache
from tests.helpers.projects import run, write

EACH_OUTPUT = '@TBLGEN "$@" || exit\nwhile [ $# -gt 0 ]; do [ "$1" = -o ] && {{ {}; }}; shift; done; true'
EDITORS = {
    "adds a line": EACH_OUTPUT.format("sed -i '1i licence' \"$2\""),
    "goes by the name": EACH_OUTPUT.format('echo "${2##*/}" >> "$2"'),
    "goes by the folder": EACH_OUTPUT.format('case /$2 in */public/*) echo public >> "$2";; esac'),
    "writes a side file": EACH_OUTPUT.format('cp "$2" "$2.copy"'),
    "takes the last word": '@TBLGEN "$@" || exit\nfor last; do :; done; case $last in *.md) echo end >> "$last";; esac',
    "filters what is printed": '@TBLGEN "$@" | sed s/-p/-q/',
}


def launch(project, tool, *words, plainly=False):
    command = [tool, "-gen-pass-doc", f"-I{project.mlir.include_dirs[0]}", "P.td", *words]
    return run(command if plainly else ["odsbuild-tblgen", *command], project.root)


@pytest.mark.parametrize("name", EDITORS)
def test_the_launcher_leaves_what_the_wrapper_leaves(passes, script, name):
    tool = script("wrap", EDITORS[name])

    def observe(**how):
        printed = [launch(passes, tool, **how).stdout]
        for output in ("public/a.md", "public/b.md", "private/a.md"):
            (passes.root / output).parent.mkdir(exist_ok=True)
            printed.append(launch(passes, tool, "-o", output, **how).stdout)
        files = {path: path.read_bytes() for path in passes.root.glob("p*/*")}
        for path in files:
            path.unlink()
        return printed, files

    assert observe(plainly=True) == observe() == observe()


def test_a_project_runs_a_wrapper_that_edits_its_output_with_one(passes, script, ask):
    tool = script("wrap", EDITORS["adds a line"])
    passes.declare({"P.md": ["gen-pass-doc"]}, "P.td", [], top=f'tblgen = "{tool}"').build()
    assert passes.output("P.md").read_bytes() == b"licence\n" + passes.clean_run("P.md").stdout
    passes.assert_idle()
    passes.append("P.td", "class Unused;\n")
    assert ask(passes.root, "build")["outcomes"]["spared"] == ["gen/P.md"]
    assert os.listdir(passes.tree / "gen") == ["P.md"]


NAMED = {
    "a full path": 'exec @TOOLS/real-tblgen "$@"',
    "its own variables": 'bin="@TOOLS"; tool=$bin/real-tblgen\nexec "${tool}" "$@"',
    "its own folder": 'exec "$(dirname "$0")"/real-tblgen "$@"',
    "the same, cut from $0": 'exec "${0%/*}/real-tblgen" "$@"',
    "the same, entered": 'here="$(cd "$(dirname "$(readlink -f "$0")")" && pwd)"\nexec "$here/real-tblgen" "$@"',
    "PATH": 'exec real-tblgen "$@"',
    "a choice of two": 'if [ -x /none/my-tblgen ]; then t=/none/my-tblgen; else t=@TOOLS/real-tblgen; fi; exec $t "$@"',
    "Python": f"#!{sys.executable}\nimport os, sys\nos.execv('@TOOLS/real-tblgen', sys.argv)",
}
HIDDEN = {
    "a folder from outside": 'exec "$LLVM_BIN/real-tblgen" "$@"',
    "a default": 'TOOL=${TOOL:-@TOOLS/real-tblgen}\nexec "$TOOL" "$@"',
    "flags from outside": 'exec @TOOLS/real-tblgen $EXTRA "$@"',
    "a command's answer": 'exec "$(echo @TOOLS)/real-tblgen" "$@"',
    "a pattern": 'exec @TOOLS/r*-tblgen "$@"',
    "a name in pieces": 'exec "$(echo @TOOLS/real-tbl)gen" "$@"',
    "a search path of its own": 'PATH=@TOOLS:/usr/bin exec real-tblgen "$@"',
    "a wrapper of such a wrapper": 'exec @TOOLS/inner "$@"',
    "Python": f"#!{sys.executable}\nimport os, sys\nos.execv(os.getenv('TOOL', '@TOOLS/real-tblgen'), sys.argv)",
}


@pytest.mark.parametrize("text", [*NAMED.values(), *HIDDEN.values()], ids=[*NAMED, *HIDDEN])
def test_a_changed_tool_behind_a_wrapper_reaches_the_output(passes, script, monkeypatch, text):
    tool = script("wrap", text)
    script("inner", HIDDEN["a folder from outside"])
    monkeypatch.setenv("LLVM_BIN", str(tool.parent))
    monkeypatch.setenv("PATH", f"{tool.parent}:{os.environ['PATH']}")
    for build in ("one", "two"):
        script("real-tblgen", f'@TBLGEN "$@" && echo {build}')
        assert launch(passes, tool).stdout.endswith(f"{build}\n".encode())
    assert bool(identify(str(tool), Cache()).unknown_parts) == (text in HIDDEN.values())


def test_a_wrapper_with_unknown_parts_runs_in_every_build_and_says_so(passes, script, monkeypatch):
    tool = script("wrap", HIDDEN["a folder from outside"])
    monkeypatch.setenv("LLVM_BIN", str(tool.parent))
    passes.declare({"P.md": ["gen-pass-doc"]}, "P.td", [], top=f'tblgen = "{tool}"')
    for build, how in (("one", passes.build), ("two", passes.ninja)):
        script("real-tblgen", f'@TBLGEN "$@" && echo {build}')
        assert "takes $LLVM_BIN from its environment" in how().text
        assert passes.output("P.md").read_text().endswith(f"{build}\n")


def test_another_tool_comes_first_on_path(passes, script, monkeypatch):
    tool = script("wrap", NAMED["PATH"])
    monkeypatch.setenv("PATH", f"{tool.parent}/one:{tool.parent}/two:{os.environ['PATH']}")
    for folder in ("two", "one"):
        script(f"{folder}/real-tblgen", f'@TBLGEN "$@" && echo {folder}')
        assert launch(passes, tool).stdout.endswith(f"{folder}\n".encode())


@pytest.mark.parametrize("use", [". @TOOLS/part", "cat @TOOLS/part", "sh < @TOOLS/part", "@TOOLS/part"])
def test_what_a_wrapper_takes_in_is_part_of_the_tool(passes, script, use):
    tool = script("wrap", f'@TBLGEN "$@" || exit\n{use}')
    for text in ("one", "two"):
        script("part", f"echo {text}")
        assert launch(passes, tool).stdout.endswith(f"{text}\n".encode())


@pytest.mark.parametrize("has_variable", [False, True])
def test_a_compiled_wrapper(passes, script, require, monkeypatch, has_variable):
    real = script("real-tblgen", "")
    monkeypatch.setenv("TOOL", str(real))
    path = 'getenv("TOOL")' if has_variable else f'"{real}"'
    source = f"#include <stdlib.h>\n#include <unistd.h>\nint main(int c, char **v) {{ return execv({path}, v); }}\n"
    write(passes.root / "wrap.c", source)
    run([require("gcc"), "wrap.c", "-o", "wrap"], passes.root)
    for build in ("one", "two"):
        script("real-tblgen", f'@TBLGEN "$@" && echo {build}')
        assert launch(passes, "./wrap").stdout.endswith(f"{build}\n".encode())
    assert bool(identify(str(passes.root / "wrap"), Cache()).unknown_parts) == has_variable


def test_what_a_killed_run_left_is_removed_by_the_next(passes, script):
    tool = script("wrap", EACH_OUTPUT.format("[ ! -e stop ] || kill -9 $PPID"))
    passes.write("stop", "")
    command = ["odsbuild-tblgen", tool, "-gen-pass-doc", f"-I{passes.mlir.include_dirs[0]}", "P.td", "-o", "P.md"]
    run(command, passes.root, status=-9)
    (left,) = passes.root.glob(".*")
    os.utime(left, (1, 1))
    (passes.root / "stop").unlink()
    run(command, passes.root)
    assert sorted(os.listdir(passes.root)) == ["P.md", "P.td"]
