"""Bases beside verify mode, the cache's commands, other launchers and a project's own precompiled header."""

import os
import shutil
import subprocess
from pathlib import Path

from odsbuild.cache.store import Cache
from odsbuild.cxx.store.bases import PRECOMPILED
from tests.cxx.bench import counters
from tests.cxx.pch.project import base_counters, heavy, stored_bases
from tests.cxx.test_chaining import sccache_server  # noqa: F401


def test_verify_passes_a_file_that_the_base_does_not_change(project, monkeypatch):
    project.take_library_for_llvm()
    project.header(
        "core", heavy("core", "int start() noexcept;\ninline int value = start();\ninline int core() { return 1; }")
    )
    project.program("a", 'const char *mine() { return "x"; }\n#include "core.h"')
    monkeypatch.setenv("ODSBUILD_CXX_VERIFY", "1")
    project.compile("a")
    # The second object, without locations, was made with a base too.
    assert base_counters() == {"base.made": 2, "base.used": 2}
    assert sum(count for name, count in counters().items() if name.startswith("cxx.verified")) == 1


def test_verify_finds_a_missing_include_that_the_base_hides(project, monkeypatch):
    project.take_library_for_llvm()
    project.header("core", heavy("core", "inline int core() { return 1; }"))
    project.write("include/Own.h", "inline int own() { return core(); }\n")
    project.program("a", '#include "Own.h"\n#include "core.h"', "own()")
    project.compile("a")
    monkeypatch.setenv("ODSBUILD_CXX_VERIFY", "1")
    done = project.launch("a")
    assert done.returncode == 1
    assert "compiles with the precompiled base, but not plainly" in done.stderr
    assert "Own.h:1" in done.stderr


def test_the_cache_commands_take_a_base_as_one_entry(gcc_project, ask, read):
    project = gcc_project
    project.compile("a")
    [base] = stored_bases()
    folder = Path(base.stem).parent
    size = sum(path.stat().st_size for path in folder.iterdir())
    statistics = ask(project.root, "cache", "stats")
    assert statistics["kinds"]["base"] == {"files": 1, "bytes": size}
    assert statistics["cxx"]["bases"] == {"made": 1, "used": 1}
    assert "core.h" in read(project.root, "cache", "list", "--kind", "base")
    assert "core.h" in read(project.root, "cache", "show", base.key)
    read(project.root, "cache", "verify")

    Path(base.stem + PRECOMPILED).write_bytes(b"damaged")
    assert base.key[:8] in read(project.root, "cache", "verify", status=1)
    read(project.root, "cache", "verify", "--repair")
    assert list(folder.iterdir()) == []

    project.compile("b")
    read(project.root, "cache", "clear")
    assert list(Path(Cache().root, "base").glob("*/*")) == []


def test_a_base_counts_towards_the_size_limit(gcc_project):
    gcc_project.compile("a")
    gcc_project.flags = ["-O1"]
    gcc_project.compile("a")
    older, newer = stored_bases()
    with Cache(max_size=os.path.getsize(newer.stem + PRECOMPILED) * 2) as cache:
        cache.count("anything")
    assert [base.key for base in stored_bases()] == [newer.key]
    assert not os.path.exists(older.stem + PRECOMPILED)


def forget_compiles():
    """Otherwise the launcher would reuse the other tree's object by itself."""
    shutil.rmtree(os.path.join(Cache().root, "compile"), ignore_errors=True)


def test_ccache_hits_in_a_second_checkout(project, require, tmp_path, monkeypatch):
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "ccache"))
    project.chain = [require("ccache")]
    project.include_flags = [f"-I{project.library}"]
    second = shutil.copytree(project.root, tmp_path / "second")
    for root in (project.root, second):
        monkeypatch.setenv("CCACHE_BASEDIR", str(root))
        project.root, project.build = root, root / "build"
        forget_compiles()
        project.compile("a")
    assert base_counters() == {"base.made": 1, "base.used": 2}
    assert project.link_and_run("a").stdout == "1"
    printed = subprocess.check_output([*project.chain, "--print-stats"], text=True)
    statistics = {name: int(count) for name, count in map(str.split, printed.splitlines())}
    assert (statistics["cache_miss"], statistics["direct_cache_hit"] + statistics["preprocessed_cache_hit"]) == (1, 1)


def test_sccache_hits_in_a_second_tree(project, require, sccache_server):  # noqa: F811
    sccache = require("sccache")
    for tree in ("first", "second"):
        project.build = project.root / tree
        project.build.mkdir()
        forget_compiles()
        arguments = [f"-I{project.library}", "-c", "../src/a.cpp", "-o", "a.o"]
        assert project.launch(command=[*project.launcher, sccache, project.compiler, *arguments]).returncode == 0
    assert base_counters() == {"base.made": 1, "base.used": 2}
    assert project.link_and_run("a").stdout == "1"
    statistics = subprocess.check_output([sccache, "--show-stats"], text=True).splitlines()
    assert next(line.split()[-1] for line in statistics if line.startswith("Cache hits")) == "1"


def test_a_compile_that_may_travel_gets_no_base(gcc_project, monkeypatch):
    project = gcc_project
    distcc = project.write("bin/distcc", '#!/bin/sh\nexec "$@"\n')
    distcc.chmod(0o755)
    project.chain = [str(distcc)]
    project.compile("a")
    project.chain = []
    monkeypatch.setenv("CCACHE_PREFIX", "icecc")
    project.compile("b")
    assert base_counters() == {"no_base.remote_compile": 2}


def test_the_projects_own_precompiled_header_comes_first(project):
    header = project.write("build/own.h", '#include "core.h"\n')
    subprocess.run(
        [project.compiler, "-std=c++17", *project.include_flags, "-x", "c++-header", header, "-o", f"{header}.gch"],
        check=True,
    )
    project.flags = ["-include", str(header)]
    assert project.build_and_run("a") == "1"
    assert stored_bases() == []
