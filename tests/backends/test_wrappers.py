"""A wrapper gives the bytes that it gives plainly, whatever it does and however it finds its tool."""

import mmap
import os
import shutil
import sys

import pytest

from odsbuild.backends.tool import identify
from odsbuild.cache.store import Cache
from tests.helpers.projects import run, write

DECLARED = "# odsbuild-reads: @TBLGEN\n"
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


@pytest.mark.parametrize("declaration", ["", DECLARED])
@pytest.mark.parametrize("name", EDITORS)
def test_the_launcher_leaves_what_the_wrapper_leaves(passes, script, name, declaration):
    tool = script("wrap", declaration + EDITORS[name])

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
    tool = script("wrap", DECLARED + EDITORS["adds a line"])
    passes.declare({"P.md": ["gen-pass-doc"]}, "P.td", [], top=f'tblgen = "{tool}"').build()
    assert passes.output("P.md").read_bytes() == b"licence\n" + passes.clean_run("P.md").stdout
    passes.assert_idle()
    passes.append("P.td", "class Unused;\n")
    assert ask(passes.root, "build")["outcomes"]["spared"] == ["gen/P.md"]
    assert os.listdir(passes.tree / "gen") == ["P.md"]


PASSING_ON = {
    "a full path": 'exec @TOOLS/real-tblgen "$@"',
    "quotes, options and comments": '#!/usr/bin/env bash\n# Ours.\nset -euo pipefail\n\n"@TOOLS/real-tblgen" "$@"',
    "its own folder": 'exec "$(dirname "$0")"/real-tblgen "$@"',
    "the same, cut from $0": 'exec "${0%/*}/real-tblgen" "$@"',
    "PATH": 'exec real-tblgen "$@"',
    "a log": 'echo "$*" >> @TOOLS/log\ncase "$1" in *doc) echo doc >> @TOOLS/log;; esac\nexec @TOOLS/real-tblgen "$@"',
}
DOING_MORE = {
    "a folder from outside": 'exec "$LLVM_BIN/real-tblgen" "$@"',
    "flags from outside": 'exec @TOOLS/real-tblgen $EXTRA "$@"',
    "a flag of its own": 'exec @TOOLS/real-tblgen -DEXTRA "$@"',
    "a sourced file": '. /dev/null\nexec @TOOLS/real-tblgen "$@"',
    "a second command": '@TOOLS/real-tblgen "$@"\ntrue',
    "a pipe": '@TOOLS/real-tblgen "$@" | cat',
    "a command in a log line": 'echo "$(true)" >> @TOOLS/log\nexec @TOOLS/real-tblgen "$@"',
    "a log that is a stream": 'echo >> /dev/stderr\nexec @TOOLS/real-tblgen "$@"',
    "new arguments": 'set -- "$@"\nexec @TOOLS/real-tblgen "$@"',
    "a search path of its own": 'PATH=@TOOLS:/usr/bin exec real-tblgen "$@"',
    "a wrapper of such a wrapper": 'exec @TOOLS/inner "$@"',
    "Python": f"#!{sys.executable}\nimport os, sys\nos.execv('@TOOLS/real-tblgen', sys.argv)",
    "a declaration without the tool": '# odsbuild-reads: inner\nexec @TOOLS/inner "$@"',
    "a declaration of a missing file": '# odsbuild-reads: real-tblgen absent\nexec @TOOLS/real-tblgen "$@"',
    "a declaration with an open quote": '# odsbuild-reads: "real-tblgen\nexec @TOOLS/real-tblgen "$@"',
    "a declared one with a macro": '# odsbuild-reads: real-tblgen\nexec @TOOLS/real-tblgen -DEXTRA "$@"',
}


@pytest.mark.parametrize("text", [*PASSING_ON.values(), *DOING_MORE.values()], ids=[*PASSING_ON, *DOING_MORE])
def test_only_a_wrapper_that_plainly_passes_its_arguments_on_is_cached(passes, script, monkeypatch, text):
    tool = script("wrap", text)
    script("inner", DOING_MORE["a folder from outside"])
    monkeypatch.setenv("LLVM_BIN", str(tool.parent))
    monkeypatch.setenv("PATH", f"{tool.parent}:{os.environ['PATH']}")
    for build in ("one", "two", "two"):
        script("real-tblgen", f'{DECLARED}@TBLGEN "$@" && echo {build}')
        assert launch(passes, tool).stdout.endswith(f"{build}\n".encode())
    passed_through = Cache().ledger.counters().get("generate.passed.unknown_parts", 0)
    assert passed_through == (3 if text in DOING_MORE.values() else 0)


def test_an_undeclared_wrapper_runs_in_every_build_and_says_so(passes, script):
    script("settings", "word=$(cat @TOOLS/word)")
    tool = script("wrap", ". @TOOLS/settings\n" + EACH_OUTPUT.format('echo $word >> "$2"'))
    passes.declare({"P.md": ["gen-pass-doc"]}, "P.td", [], top=f'tblgen = "{tool}"')
    for word, how in (("one", passes.build), ("two", passes.ninja)):
        write(tool.with_name("word"), word)
        assert "a `# odsbuild-reads:` line" in how().text
        assert passes.output("P.md").read_text().endswith(f"{word}\n")
    before = passes.mtimes()
    passes.ninja()
    assert passes.mtimes() == before


def test_an_undeclared_wrapper_gets_the_very_arguments(passes, script):
    tool = script("wrap", EACH_OUTPUT.format('echo "$*" >> "$2"'))
    words = ["-o", "./P.md", "-d", "P.d", "--write-if-changed"]
    launch(passes, tool, *words, plainly=True)
    expected = (passes.root / "P.md").read_bytes()
    launch(passes, tool, *words)
    assert (passes.root / "P.md").read_bytes() == expected


def test_another_tool_comes_first_on_path(passes, script, monkeypatch):
    tool = script("wrap", PASSING_ON["PATH"])
    monkeypatch.setenv("PATH", f"{tool.parent}/one:{tool.parent}/two:{os.environ['PATH']}")
    for folder in ("two", "one"):
        script(f"{folder}/real-tblgen", f'{DECLARED}@TBLGEN "$@" && echo {folder}')
        assert launch(passes, tool).stdout.endswith(f"{folder}\n".encode())


def test_what_a_wrapper_declares_is_compared_by_content(passes, script):
    tool = script("wrap", f"{DECLARED}# odsbuild-reads: 'a word'\n@TBLGEN \"$@\" && cat '@TOOLS/a word'")
    write(tool.with_name("a word"), "...")
    # Only the first write through a memory map moves the file's time stamps.
    with open(tool.with_name("a word"), "r+b") as file, mmap.mmap(file.fileno(), 0) as content:
        for word in (b"one", b"two", b"one"):
            content[:] = word
            assert launch(passes, tool).stdout.endswith(word)
    assert Cache().ledger.counters()["generate.restored.new"] == 1


def test_a_compiled_wrapper_is_never_cached(passes, require):
    start = f'execv("{passes.mlir.tblgen}", v)'
    write(passes.root / "wrap.c", f"#include <unistd.h>\nint main(int c, char **v) {{ return {start}; }}\n")
    run([require("gcc"), "wrap.c", "-o", "mlir-tblgen"], passes.root)
    assert launch(passes, "./mlir-tblgen").stdout == launch(passes, "./mlir-tblgen", plainly=True).stdout
    assert "no TableGen in it" in identify(str(passes.root / "mlir-tblgen"), Cache()).unknown_parts


def test_a_tool_that_is_not_llvms_is_reused_only_once_it_is_declared(passes, require, ask):
    tool = passes.root / "my-tblgen"
    shutil.copy(require("llvm-tblgen"), tool)
    passes.write("reads.json", '{"tools": {}}')
    passes.declare({"P.txt": ["print-records"]}, "P.td", [], top=f'tblgen = "{tool}"\ngenerator_reads = "reads.json"')
    for tools, outcome in (("", "ran"), ('"my-tblgen": {"generators": {}}', "restored"), ("", "ran")):
        passes.write("reads.json", f'{{"tools": {{{tools}}}}}')
        assert ("none of LLVM's tools" in passes.build().text) == (not tools)
        passes.assert_idle()
        shutil.rmtree(passes.tree)
        assert ask(passes.root, "build")["outcomes"][outcome] == ["gen/P.txt"]


def test_what_a_killed_run_left_is_removed_by_the_next(passes, script):
    tool = script("wrap", DECLARED + EACH_OUTPUT.format("[ ! -e stop ] || kill -9 $PPID"))
    passes.write("stop", "")
    command = ["odsbuild-tblgen", tool, "-gen-pass-doc", f"-I{passes.mlir.include_dirs[0]}", "P.td", "-o", "P.md"]
    run(command, passes.root, status=-9)
    (left,) = passes.root.glob(".*")
    os.utime(left, (1, 1))
    (passes.root / "stop").unlink()
    run(command, passes.root)
    assert sorted(os.listdir(passes.root)) == ["P.md", "P.td"]
