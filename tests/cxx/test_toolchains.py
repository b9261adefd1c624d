"""No object is used again after a change to the compiler's settings, or to what a wrapper adds for that command."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from odsbuild.cache.store import Cache
from odsbuild.cxx.compiler import toolchain
from odsbuild.cxx.compiler.command import CompileCommand
from tests.cxx.bench import Bench, counters

SOURCE = "#ifndef SIZE\n#define SIZE 0\n#endif\nint main() { return SIZE; }"


def script(bench, text):
    bench.write(bench.wrapper, f"#!/bin/sh\n{text.replace('CXX', bench.compiler)}\n")


def size_of(bench):
    done = bench.launch()
    assert done.returncode == 0, done.stderr
    return bench.link_and_run().returncode


def follows(bench, name, text="-DSIZE={}"):
    """Whether the program follows each edit of that file, with a skip in between."""
    bench.write("src/main.cpp", SOURCE)
    sizes = []
    for size in (1, 2):
        bench.write(name, text.format(size))
        sizes += [size_of(bench), size_of(bench)]
    return (sizes, counters().get("cxx.skipped")) == ([1, 1, 2, 2], 2)


def identified(bench, monkeypatch, program=None):
    monkeypatch.chdir(bench.build)
    return toolchain.identify(CompileCommand([*(program or [str(bench.wrapper)]), *bench.arguments()]), Cache())


@pytest.mark.parametrize(
    "text",
    [
        'for word; do case $word in *.cpp) more=$(cat "${word%.cpp}.flags");; esac; done\nexec CXX $more "$@"',
        'case " $* " in *" -E "*|*"-###"*) exec CXX "$@";; esac\nexec CXX "$@" $(cat ../src/main.flags)',
        'exec CXX @../src/main.flags "$@"',
        'for last; do :; done\nexec ccache CXX "$@" $([ $last = main.o ] && cat ../src/main.flags)',
    ],
    ids=["for one source", "for compiles", "response file", "by the last word"],
)
def test_flags_from_a_file(bench, text, require, monkeypatch):
    require("ccache")
    monkeypatch.setenv("CCACHE_DIR", str(bench.root / "ccache"))
    script(bench, text)
    assert follows(bench, "src/main.flags")


def test_a_variable_that_the_wrapper_sets(bench):
    script(bench, 'CPATH=$(cat ../chosen) exec CXX -include Size.h "$@"')
    for size in (1, 2):
        bench.write(f"v{size}/Size.h", f"#define SIZE {size}\n")
    assert follows(bench, "chosen", "../v{}")


@pytest.mark.parametrize(
    "text",
    [
        'CXX "$@" && cat ../tail >> main.o',
        'case "$*" in *"-###"*) exec CXX "$@";; esac\nCXX "$@"; cat ../tail >> main.o',
    ],
)
def test_a_wrapper_that_edits_the_object(bench, text):
    script(bench, text)
    bench.write("src/main.cpp", SOURCE)
    for tail in (b"one", b"two"):
        bench.write("tail", tail)
        assert bench.launch().returncode == 0
        assert bench.object().endswith(tail)
    assert counters()["cxx.passed.opaque_wrapper"] == 2


def test_a_wrapper_that_asks_for_more_outputs(gcc_bench):
    script(gcc_bench, 'exec CXX --coverage "$@"')
    gcc_bench.write("src/main.cpp", SOURCE)
    assert gcc_bench.launch().returncode == 0
    assert counters()["cxx.passed.other_files"] == 1


@pytest.mark.parametrize("way", ["plain", "ccache", "link to ccache", "script", "logging script"])
def test_what_only_passes_the_command_on_gets_no_dry_run(bench, way, require, monkeypatch):
    program = [bench.compiler] if way == "plain" else [require("ccache"), bench.compiler] if way == "ccache" else None
    if way == "script":
        script(bench, 'exec ccache CXX "$@"')
    elif way == "link to ccache":
        bench.wrapper.unlink()
        bench.wrapper.symlink_to(require("ccache"))
        monkeypatch.setenv("PATH", os.pathsep.join([os.path.dirname(bench.compiler), os.environ["PATH"]]))
    monkeypatch.setattr(toolchain, "DriverCall", None)
    found = identified(bench, monkeypatch, program)
    assert (found.reason_not_stored, found.treats_sources_alike) == ("", True)


@pytest.mark.parametrize(("pattern", "is_alike"), [("*", True), ("*main.cpp*", False), ('*" -c "*', False)])
def test_whether_a_wrapper_treats_sources_alike(bench, pattern, is_alike, monkeypatch):
    script(bench, f'case "$*" in {pattern}) more="-DSIZE=1 -I{bench.root}";; esac\nexec CXX $more "$@"')
    bench.write("src/main.cpp", SOURCE)
    found = identified(bench, monkeypatch)
    assert "-DSIZE=1" in found.wrapper_flags
    assert found.treats_sources_alike == is_alike
    assert set(found.system_directories) - set(found.own_directories) >= {str(bench.root)}


@pytest.fixture
def own_clang(compilers, tmp_path):
    """A copy of Clang's driver, beside which configuration files may be put."""
    bench = Bench(tmp_path, compilers["clang"]())
    real = Path(bench.compiler).resolve()
    bench.wrapper = tmp_path / "llvm/bin/clang++"
    bench.wrapper.parent.mkdir(parents=True)
    shutil.copy(real, bench.wrapper)
    (tmp_path / "llvm/lib").symlink_to(real.parent.parent / "lib")
    return bench


@pytest.mark.parametrize("line", ["@more/outer", '"@<CFGDIR>/more/outer"', "--config=more/outer"])
def test_a_file_that_clangs_configuration_takes_in(own_clang, line):
    own_clang.write("llvm/bin/clang++.cfg", f"# a comment\n{line}\n")
    own_clang.write("llvm/bin/more/outer", "@inner\n")
    assert follows(own_clang, "llvm/bin/more/inner")


def test_a_configuration_file_that_appears(own_clang):
    own_clang.write("src/main.cpp", SOURCE)
    assert size_of(own_clang) == 0
    assert follows(own_clang, "llvm/bin/clang++.cfg")


def own_gcc(bench, monkeypatch):
    """Give GCC a directory of its own. Returns what writes specs there, with more words for the compiler proper."""
    proper = Path(subprocess.check_output([bench.compiler, "-print-prog-name=cc1plus"], text=True).strip())
    folder = bench.root / "gcc" / proper.parent.parent.name / proper.parent.name
    folder.mkdir(parents=True)
    for path in proper.parent.iterdir():
        (folder / path.name).symlink_to(path)
    monkeypatch.setenv("GCC_EXEC_PREFIX", f"{bench.root}/gcc/")
    usual = subprocess.check_output([bench.compiler, "-dumpspecs"], text=True)
    return lambda words: bench.write(folder / "specs", usual.replace("*cc1plus:\n", f"*cc1plus:\n{words} "))


def test_a_specs_file_that_appears(gcc_bench, monkeypatch):
    bench, write_specs = gcc_bench, own_gcc(gcc_bench, monkeypatch)
    bench.write("src/main.cpp", SOURCE)
    assert size_of(bench) == 0
    write_specs(f"@{bench.root}/more")
    assert follows(bench, "more")


def test_an_assembler_that_appears_in_a_directory_of_programs(bench, require):
    (tools := bench.root / "tools").mkdir()
    bench.flags += [f"-B{tools}", *["-fno-integrated-as"] * ("clang" in bench.compiler)]
    bench.source(SOURCE)
    assert [bench.compiles(), bench.compiles()] == [1, 0]
    bench.write(tools / "as", f'#!/bin/sh\nexec {require("as")} --defsym added=1 "$@"\n').chmod(0o755)
    assert bench.compiles() == 1 and b"added" in bench.object()
