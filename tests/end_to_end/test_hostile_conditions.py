"""Closed streams, Ctrl-C and a lack of memory end in a message or a result, never in a traceback."""

import os
import signal
import subprocess
import sys

import pytest

from odsbuild.boot import CXX_LAUNCHER, INTERRUPTED, STEPS, TBLGEN_LAUNCHER
from odsbuild.cache.store import Cache
from odsbuild.support.startup import quick_command
from tests.helpers.projects import run


@pytest.mark.parametrize("closed", [">&-", "2>&-", "<&-", "<&- >&- 2>&-"])
def test_closed_streams(built, closed, require):
    built.write("a.cpp", "int x;\n")
    built.edit("include/Ops.td", "pushes", "shoves")
    for command in ("odsbuild build", "odsbuild explain", f"odsbuild-cxx {require('g++')} -c a.cpp"):
        run(["sh", "-c", f"{command} {closed}"], built.root)
    built.assert_equals_clean()
    assert (built.root / "a.o").exists()


def test_an_output_for_a_closed_stream_is_an_error(built):
    command = (
        f"odsbuild-tblgen {built.mlir.tblgen} -gen-op-decls -Iinclude -I{built.mlir.include_dirs[0]} include/Ops.td"
    )
    assert "error" in run(["sh", "-c", f"{command} >&-"], built.root, 1).text


@pytest.mark.parametrize("module", ["odsbuild.cli.main", STEPS, TBLGEN_LAUNCHER, CXX_LAUNCHER])
def test_ctrl_c_during_the_imports(module):
    _, _, _, boot, *words = quick_command(module)
    program = f"""
import os, runpy, sys
def interrupt(event, what):
    if event == "import" and what[0] == "odsbuild.support":
        os.kill(os.getpid(), {signal.SIGINT})
sys.addaudithook(interrupt)
del sys.argv[0]
runpy.run_path(sys.argv[0], None, "__main__")
"""
    assert run([sys.executable, "-c", program, boot, *words], status=INTERRUPTED).text == ""


def test_ctrl_c_is_not_a_failed_build(empty_project):
    empty_project.with_demo().spy.hook("kill -INT $PPID; exec sleep 100")
    assert empty_project.odsbuild("verify", "-j1", status=INTERRUPTED).text == ""


def test_the_launcher_meets_a_closed_pipe_as_the_tool_does(tmp_path, mlir):
    (tmp_path / "A.td").write_text("def A;")
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing) as pipe:
        for launcher in ([], ["odsbuild-tblgen"]):
            done = subprocess.run([*launcher, mlir.tblgen, "A.td"], cwd=tmp_path, stdout=pipe, stderr=subprocess.PIPE)
            assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")


def test_running_out_of_memory(empty_project):
    project = empty_project.with_demo()
    project.append("include/Ops.td", f"def Long {{ list<int> l = [{'11,' * 600_000}1]; }}\n")
    limited = ["sh", "-c", 'ulimit -Sv 80000; exec "$@"', "sh"]
    # The launcher leaves the work to the tool, which here may take what it needs.
    tool, real = project.root / "roomy-tblgen", project.mlir.tblgen
    tool.write_text(f'#!/bin/sh\n# odsbuild-reads: {real}\nulimit -Sv unlimited\nexec {real} "$@"\n')
    tool.chmod(0o755)
    words = [tool, "-gen-op-decls", "-Iinclude", f"-I{project.mlir.include_dirs[0]}", "include/Ops.td"]
    project.write("Small.td", 'include "mlir/IR/OpBase.td"')
    run(["odsbuild-tblgen", *words[:-1], "Small.td"], project.root)
    assert b"PushOp" in run([*limited, "odsbuild-tblgen", *words], project.root).stdout
    assert Cache().ledger.counters()["generate.passed.out_of_memory"] == 1
    run(["odsbuild", "configure"], project.root)
    assert "out of memory" in run([*limited, "odsbuild", "build"], project.root, 1).text
