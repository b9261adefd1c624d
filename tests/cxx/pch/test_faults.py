"""Whatever goes wrong with a base costs only time, and warnings stay as they are plainly."""

import os
import signal
from pathlib import Path

import pytest

from odsbuild.cache import upkeep
from odsbuild.cache.store import Cache
from odsbuild.cxx.store.bases import PRECOMPILED
from odsbuild.reports.health.cache import KindSize, statistics
from tests.cxx.pch.project import LibraryUser, base_counters, heavy, stored_bases

MAKING = 'case "$*" in *c++-header*) {};; esac'


def test_a_damaged_base_is_made_again(project):
    project.compile("a")
    [base] = stored_bases()
    path = Path(base.stem + PRECOMPILED)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    assert project.build_and_run("b") == "1"
    assert base_counters() == {"base.made": 2, "base.used": 2, "base.damaged": 1}


def test_any_file_of_the_cache_may_be_cut_short(gcc_project, cache_dir):
    project = gcc_project
    project.compile("a")
    paths = [path for kind in ("base", "census") for path in (cache_dir / "v1" / kind).glob("*/*")]
    assert len(paths) == 6
    for value, path in enumerate(paths):
        path.write_bytes(b"odsbuild")
        project.program("b", prints=f"core() + {value}")
        project.compile("b")
        assert project.link_and_run("b").stdout == str(value + 1)


def test_a_base_that_is_pruned_just_before_the_compile(project, cache_dir):
    project.write_wrapper(before=f'case "$*" in *b.cpp*) rm -rf {cache_dir}/v1/base;; esac')
    project.compile("a")
    assert project.build_and_run("b") == "1"
    assert project.base_of("b") == "compile_failed"


def test_a_file_that_fails_only_with_a_base_is_compiled_without(project):
    project.take_library_for_llvm()
    overload = "struct Any { template <class T> Any(T); };\nint operator-(Any);"
    project.header("core", heavy("core", f"inline int core() {{ return 1; }}\n{overload}"))
    project.compile("a")
    # Ahead of the library's overload, the call is not ambiguous.
    text = "struct Key {};\nstruct Unit { Unit(Key) {} };\nint operator-(Unit) { return 5; }\nint early = -Key();\n"
    text += '#include "Own.h"\n#include "core.h"'
    project.write("include/Own.h", "")
    project.program("b", text, "early")
    assert project.build_and_run("b") == "5"
    assert project.base_of("b") == "compile_failed"
    project.write("include/Own.h", "int edited;\n")
    assert project.launch("b").compiles == 1
    assert project.base_of("b") == "failed_before"


def test_an_error_is_reported_as_it_is_plainly(project):
    project.compile("a")
    for text in ('#include "core.h"\nint wrong = core(1);', '#include "core.h"\n#include "missing.h"'):
        project.program("b", text)
        project.fails_like_plain("b")


TYPOS = {
    "in the body": ("", '#include "core.h"\nint wrong = cone();'),
    "a call that does not match": ("", '#include "core.h"\nint wrong = core(1);'),
    "in a template of the base": ("", '#include "core.h"\nint wrong = size_of(1);'),
    "a member, above the base": (
        "struct S { int a; };\nint f(S s) { return s.misspelt; }",
        '#include "Own.h"\n#include "core.h"',
    ),
    "a semicolon, above the base": ("int f() { return 1 }", '#include "Own.h"\n#include "core.h"'),
}


@pytest.mark.parametrize("typo", TYPOS)
def test_an_error_that_no_base_can_cause_costs_one_compile(project, typo):
    project.header(
        "core",
        heavy("core", "inline int core() { return 1; }\ntemplate <typename T> int size_of(T t) { return t.size; }"),
    )
    project.compile("a")
    header, text = TYPOS[typo]
    project.write("include/Own.h", header)
    project.program("b", text)
    done, plain = project.launch("b"), project.plain("b")
    assert (done.returncode, done.stderr, done.compiles) == (1, plain.stderr, 1)
    assert project.base_of("b") == {"core"}


def test_a_specialisation_that_comes_too_late_only_for_a_base_compiles(compilers, tmp_path):
    project = LibraryUser(tmp_path, compilers["clang"]())
    text = "template <typename T> int of() { return 1; }\ntemplate <typename T> int by() { return of<T>(); }"
    project.header("core", heavy("core", text + "\ninline int core() { return by<int>(); }"))
    project.program("a", '#include "core.h"\ntemplate <> int of<int>() { return 2; }')
    assert (project.build_and_run("a"), project.base_of("a")) == ("2", "compile_failed")


def test_a_header_that_warns_stays_out(project):
    project.header("noisy", heavy("noisy", "inline void noisy() { int unused; }"))
    project.flags = ["-Wall"]
    for name in "abc":
        project.program(name, '#include "core.h"\n#include "noisy.h"')
    project.compile("a")
    assert project.build_and_run("b") == "1"
    assert "unused" in project.plain("b").stderr
    assert project.base_of("b") == {"core"}
    assert not any("c++-header" in run for run in project.runs())


QUIET = """\
inline int core() { return 1; }
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-compare"
template <typename T> bool below(T left, unsigned right) { return left < right; }
#pragma GCC diagnostic pop
"""


def test_a_warning_that_a_header_turns_off_stays_off_there_alone(project):
    project.header("core", heavy("core", QUIET))
    project.flags = ["-Wall", "-Wextra", "-Werror"]
    for name in "ab":
        project.program(name, prints="below(1, 2)")
        assert project.build_and_run(name) == "1"
    assert base_counters() == {"base.made": 1, "base.used": 2}
    assert sum("-c" in run for run in project.runs()) == 1
    project.program("c", '#include "core.h"\nbool own(int left, unsigned right) { return left < right; }')
    project.fails_like_plain("c")


def test_a_forgotten_warning_that_is_not_fatal_costs_no_second_compile(project):
    project.header("core", heavy("core", QUIET))
    project.flags = ["-Wall", "-Wextra"]
    project.program("a", prints="below(1, 2)")
    assert project.build_and_run("a") == "1"
    assert project.base_of("a") == {"core"}
    assert sum("-MT" in run for run in project.runs()) == 1


def test_a_forgotten_warning_is_known_until_its_header_changes(gcc_project):
    project = gcc_project
    project.flags = ["-Wall"]
    for text, value, reads_headers in [
        (QUIET, 2, True),
        (QUIET, 3, False),
        (QUIET.replace("ignored", "warning"), 4, True),
    ]:
        project.header("core", heavy("core", text))
        project.program("a", prints=f"below(1, {value})")
        assert project.build_and_run("a") == "1"
        assert bool(project.preprocessor_runs()) == reads_headers
    assert "sign-compare" in project.plain("a").stderr


def test_a_warning_that_the_file_turns_off_around_a_header_stays_off(project):
    project.header("core", heavy("core", "\n".join(line for line in QUIET.splitlines() if "pragma" not in line)))
    project.flags = ["-Wall", "-Wextra"]
    wrapped = QUIET.splitlines()
    project.program("a", "\n".join([*wrapped[1:3], '#include "core.h"', wrapped[4]]), "below(1, 2)")
    assert project.build_and_run("a") == "1"
    assert project.base_of("a") == ("doubtful_warning" if "clang" in project.compiler else {"core"})


def test_a_compiler_that_cannot_precompile(gcc_project):
    project = gcc_project
    project.write_wrapper(before=MAKING.format("echo no room >&2; exit 1"))
    assert project.build_and_run("a") == "1"
    assert project.base_of("a") == "compiler_refused"
    assert "no room" in str(project.report("a").reasons[-1])
    assert list(Path(Cache().root, "base").glob("*/*")) == []


def test_a_header_that_is_edited_while_the_base_is_made(gcc_project):
    project = gcc_project
    project.write_wrapper(after=MAKING.format(f"sed -i 's/return 1/return 2/' {project.library}/core.h"))
    assert project.build_and_run("a") == "2"
    assert stored_bases() == []


@pytest.mark.parametrize("remover", ["the next compile", "pruning"])
def test_a_maker_that_is_killed_blocks_nobody_and_leaves_what_is_counted_and_removed(gcc_project, tmp_path, remover):
    project = gcc_project
    os.mkfifo(started := tmp_path / "started")
    project.write_wrapper(after=MAKING.format(f"[ -p {started} ] && echo > {started} && sleep 60; true"))
    maker = project.start("a")
    started.read_text()
    os.killpg(maker.pid, signal.SIGKILL)
    maker.wait()
    started.unlink()
    left = list(Path(Cache().root, "base").glob("*/*"))
    assert statistics(Cache()).kinds["base"].bytes == sum(path.stat().st_size for path in left) > 300_000
    if remover == "pruning":
        upkeep.prune(Cache().root, max_size=300_000)
        assert statistics(Cache()).kinds.get("base", KindSize()).bytes <= 300_000
    project.compile("b", "c")
    assert project.base_of("c") == {"core"}
    [base] = stored_bases()
    assert {path.name[:32] for path in Path(Cache().root, "base").glob("*/*")} == {base.key}


def test_a_cache_that_is_off_or_read_only(gcc_project, monkeypatch):
    project = gcc_project
    for mode, reason in (("off", "cache_off"), ("read-only", "cache_read_only")):
        monkeypatch.setenv("ODSBUILD_CACHE", mode)
        project.compile("a")
        assert project.base_of("a") == reason
    assert not os.path.exists(Cache().root)
    monkeypatch.setenv("ODSBUILD_CACHE", "on")
    project.compile("b")
    monkeypatch.setenv("ODSBUILD_CACHE", "read-only")
    assert project.build_and_run("c") == "1"
    assert project.base_of("c") == {"core"}


def test_a_cache_with_no_room_for_a_base(gcc_project, monkeypatch):
    project = gcc_project
    monkeypatch.setenv("ODSBUILD_CACHE_MAX_SIZE", "2M")
    project.compile("a", "b", "c")
    assert not any("c++-header" in run for run in project.runs())
    assert stored_bases() == []
    assert base_counters() == {"no_base.cache_too_small": 3}


def test_awkward_paths(project, tmp_path, monkeypatch):
    monkeypatch.setenv("ODSBUILD_CACHE_DIR", str(tmp_path / "my cache, #1 é"))
    project.library = project.library.rename(tmp_path / "their $library é")
    project.include_flags = ["-isystem", os.path.relpath(project.library, project.build)]
    assert [project.build_and_run(name) for name in "ab"] == ["1", "1"]
    assert base_counters() == {"base.made": 1, "base.used": 2}
    assert project.launch("b").compiles == 0
