"""What differs between builds of Python: regular expressions, optional functions, private modules and the locale."""

import ast
import json
import os
import re
import sys
from pathlib import Path

import pytest

import odsbuild
from odsbuild.support import sealed
from tests.helpers.projects import run, write

pytestmark = pytest.mark.portable
SOURCES = sorted(Path(odsbuild.__file__).parent.rglob("*.py"))
# Removes all that a Python may lack, then runs the entry point of the command in the first argument.
BARE_PYTHON = """
import os, sys, time
from importlib.metadata import entry_points
(entry,) = entry_points(group="console_scripts", name=sys.argv.pop(1))
for name in ("memfd_create", "posix_spawn", "posix_spawnp", "sched_getaffinity"):
    vars(os).pop(name, None)
vars(time).pop("CLOCK_BOOTTIME", None)
sys.modules["_json"] = None
sys.exit(entry.load()())
"""


def test_no_pattern_repeats_a_group_possessively():
    """Python 3.11.0 to 3.11.4 lose their place when such a group fails half way."""
    texts = [
        (path.name, node.value if isinstance(node.value, str) else node.value.decode("latin-1"))
        for path in SOURCES
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and isinstance(node.value, (str, bytes))
    ]
    assert any("(?>" in text for _, text in texts)
    assert [name for name, text in texts if re.search(r"(?<!\\)\) *(?:[*+?]|\{[\d,]+\})\+", text)] == []


def test_the_commands_need_no_optional_function(empty_project, require):
    project = empty_project.with_demo()
    project.write("a.cpp", "int f() { return 1; }\n")
    bare = [sys.executable, "-c", BARE_PYTHON]
    words = ["-gen-op-decls", "-Iinclude", f"-I{project.mlir.include_dirs[0]}", "include/Ops.td"]
    for runs in (["gen-op-decls"], []):
        made = run([*bare, "odsbuild-tblgen", project.spy.path, *words], project.root)
        assert made.stdout == run([project.mlir.tblgen, *words], project.root).stdout
        assert project.spy.take() == runs
    project.write("bare.py", BARE_PYTHON)
    compile_it = f"{sys.executable} bare.py odsbuild-cxx {require('g++')} -c a.cpp"
    project.write("own.ninja", f"rule compile\n  command = {compile_it}\nbuild a.o: compile\n")
    run(["ninja", "-f", "own.ninja"], project.root)
    assert (project.root / "a.o").read_bytes().startswith(b"\x7fELF")
    assert json.loads(run([*bare, "odsbuild", "doctor", "--json"], project.root).stdout)["succeeded"]


@pytest.mark.parametrize("locale", [{}, {"LC_CTYPE": "C"}, {"LC_CTYPE": "C.UTF-8"}, {"LANG": "xx_XX"}], ids=str)
def test_children_see_the_users_environment_and_signals(empty_project, require, locale, cache_dir):
    project = empty_project.with_demo(outputs={"Ops.h.inc": ["gen-op-decls"]})
    seen = project.root / "seen"
    report = f'echo "${{LC_CTYPE-unset}} $(grep SigIgn /proc/$$/status)" >> {seen}'
    project.spy.hook(report)
    write(compiler := project.root / "g++", f'#!/bin/sh\n{report}\nexec {require("g++")} "$@"\n')
    compiler.chmod(0o755)
    project.write("a.cpp", "int f();\n")
    environment = {"PATH": os.environ["PATH"], "ODSBUILD_CACHE_DIR": str(cache_dir), "ODSBUILD_CACHE": "off", **locale}

    def observe(*command):
        seen.unlink(missing_ok=True)
        run(command, project.root, env=environment)
        # The C library keeps the two signals above 31 for itself.
        return {(line.split()[0], int(line.split()[-1], 16) % (1 << 31)) for line in seen.read_text().splitlines()}

    expected = observe(compiler, "--version")
    assert observe("odsbuild", "build") == expected
    assert observe("odsbuild-tblgen", project.spy.path, "-print-records", os.devnull) == expected
    assert observe("odsbuild-cxx", compiler, "-c", "a.cpp") == expected
    assert observe("odsbuild-cxx", compiler, "-E", "a.cpp") == expected


def test_what_an_earlier_lexer_stored_is_not_believed(built, cache_dir):
    """Its list of files may lack an include, and its keys may stand for other tokens."""
    path = str(built.tree / ".odsbuild/journals/0")
    journal = sealed.read_document(path, "journal 1")
    for state in journal["outputs"].values():
        del state["key_version"]
        state["key"] = state["record_key"] = "0" * 32
    for snapshot in journal["snapshots"].values():
        del snapshot["files"][str(built.root / "include/Dialect.td")]
    sealed.write_document(path, "journal 1", journal)
    built.edit("include/Dialect.td", "::demo", "::other")
    built.build()
    built.assert_equals_clean()
