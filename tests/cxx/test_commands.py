"""Which command lines the launcher takes on, and its own options."""

import os
import pty
import subprocess

import pytest

from odsbuild.cxx.compiler.command import CompileCommand
from odsbuild.cxx.reasons import PassThroughError
from tests.cxx.bench import USES_ADD, counters


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("a.o b.o -o tool", "linking"),
        ("a.cpp", "linking"),
        ("-E a.cpp", "preprocessing"),
        ("-MM -c a.cpp", "preprocessing"),
        ("-S a.cpp", "no_object"),
        ("-c a.cpp -fsyntax-only", "no_object"),
        ("-c a.cpp b.cpp", "not_one_source"),
        ("-c", "not_one_source"),
        ("-c a.c", "not_cxx"),
        ("-x c -c a.cpp", "not_cxx"),
        ("-c a.cpp -fmodules-ts", "modules"),
        ("-c a.cppm", "modules"),
        ("-x c++-header -c a.h", "precompiled_header"),
        ("-Xclang -emit-pch -x c++-header -c a.cxx", "precompiled_header"),
        ("-c a.cpp @flags", "response_file"),
        ("-c a.cpp --coverage", "other_files"),
        ("-c a.cpp -fprofile-use=data", "other_files"),
        (f"-c a.cpp -fnew-feature=list={__file__}", "other_files"),
        (f"-c a.cpp -fnew-feature=fast,{__file__}", "other_files"),
        (f"-c a.cpp -fmodules-ts -fmodule-mapper={__file__}", "modules"),
        ("-c a.cpp -Wp,-DA,-include,a.h", "unknown_option"),
        ("-c a.cpp -Wa,--noexecstack,-adhln", "unknown_option"),
        ("-c a.cpp -fkeep-inline-functions", "unused_code_matters"),
        ("-c a.cpp -Wp,-MD,a.d", "unknown_option"),
        ("-c a.cpp -Xclang -load", "unknown_option"),
        ("-c a.cpp -iprefix tools", "unknown_option"),
        ("-c a.cpp -I=/include", "unknown_option"),
        ("-c a.cpp -MF a.d", "unknown_option"),
        ("-c a.cpp -o", "unknown_option"),
        ("-c a.cpp -o /dev/null", "special_file"),
    ],
)
def test_refusals(line, reason):
    with pytest.raises(PassThroughError) as refusal:
        CompileCommand(["g++", *line.split()])
    assert refusal.value.reason == reason


@pytest.mark.parametrize(
    ("program", "bare"),
    [
        ("ccache /usr/bin/c++", "/usr/bin/c++"),
        ("sccache /bin/sh", "/bin/sh"),
        ("count-gcc g++", "count-gcc g++"),
        ("env A=1 ccache x86_64-linux-gnu-g++-12", "env A=1 x86_64-linux-gnu-g++-12"),
        ("odd-name", "odd-name"),
        ("ccache namespace=g++ base_dir=/bin/sh distcc g++", "g++"),
        ("nice -n 5 g++", "nice -n 5 g++"),
    ],
)
def test_the_compiler_is_found_behind_other_launchers(program, bare):
    command = CompileCommand([*program.split(), "a.cpp", "-c"])
    assert (command.program, command.bare_program) == (program.split(), bare.split())


@pytest.mark.parametrize(
    ("flags", "is_exact"),
    [
        ("-DNDEBUG", True),
        ("-D NDEBUG=1 -g -g0", True),
        ("", False),
        ("-DNDEBUG -UNDEBUG", False),
        ("-DNDEBUG -g1", False),
        ("-DNDEBUG -gsplit-dwarf -ggnu-pubnames", True),
        ("-Wp,-D_FORTIFY_SOURCE=2,-UNDEBUG -DNDEBUG", False),
    ],
)
def test_when_the_object_must_be_exact(flags, is_exact):
    assert CompileCommand(["g++", "-c", "a.cpp", *flags.split()]).is_exact == is_exact


@pytest.mark.portable
def test_a_passed_command_behaves_as_the_compiler_does_and_is_counted(gcc_bench):
    bench = gcc_bench
    bench.source("int main() { return toy::MulOp::value(); }")
    arguments = [word for word in bench.arguments() if word != "-c"]
    for extra in (["-E"], ["-o", "tool"], ["-c", "-o", "main.o", "--no-such-option"]):
        done = bench.launch(command=[*bench.launcher, bench.compiler, *arguments, *extra])
        plain = subprocess.run([bench.compiler, *arguments, *extra], cwd=bench.build, capture_output=True, text=True)
        assert (done.returncode, done.stdout, done.stderr) == (plain.returncode, plain.stdout, plain.stderr)
    assert counters() == {f"cxx.passed.{reason}": 1 for reason in ("preprocessing", "linking", "unknown_option")}
    assert str(bench.report().reasons[0]).endswith("unknown option --no-such-option")


def test_a_precompiled_header_that_appears_is_not_ignored(gcc_bench):
    bench = gcc_bench
    includes = '#ifdef _WIN32\n#include "Windows.h"\n#endif\n#include "Ops.h"\n'
    bench.write("src/main.cpp", includes + "#ifdef PRECOMPILED\nint precompiled;\n#endif\n")
    bench.compiles()
    other = bench.write("other.h", "#define PRECOMPILED\n")
    subprocess.run(
        [bench.compiler, "-std=c++17", *bench.flags, other, "-o", bench.root / "include/Ops.h.gch"], check=True
    )
    assert bench.compiles() == 1
    assert b"precompiled" in bench.object()
    assert counters()["cxx.passed.precompiled_header"] == 1


def test_a_launcher_inside_a_launcher_does_not_wait_for_its_lock(gcc_bench):
    gcc_bench.chain = ["odsbuild-cxx"]
    gcc_bench.source("toy::AddOp add;")
    assert [gcc_bench.compiles(), gcc_bench.compiles()] == [1, 0]
    assert counters()["cxx.passed.nested"] == 1


def test_an_unknown_compiler_is_left_alone(gcc_bench):
    done = gcc_bench.launch(command=[*gcc_bench.launcher, "echo", "-c", "a.cpp"])
    assert done.stdout == "-c a.cpp\n"
    assert counters() == {"cxx.passed.unknown_compiler": 1}


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "no compiler was given"),
        (["--odsbuild-tre=x", "g++"], 2, "unknown option '--odsbuild-tre=x'"),
        (["no-such-g++", "-c", "a.cpp"], 127, "cannot run 'no-such-g++'"),
        (["", "-c", "a.cpp"], 127, "cannot run ''"),
        (["--help"], 0, "usage: odsbuild-cxx"),
    ],
)
@pytest.mark.portable
def test_the_installed_command(gcc_bench, arguments, status, message):
    done = gcc_bench.launch(command=["odsbuild-cxx", *arguments])
    assert done.returncode == status
    assert message in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("options", "given", "seen"),
    [
        ([], None, ""),
        (["--split"], None, "glibc.malloc.hugetlb=1"),
        (["--split"], "glibc.malloc.check=0", "glibc.malloc.check=0"),
    ],
    ids=["default", "fast", "the user's own"],
)
def test_only_a_compile_in_fast_mode_gets_settings_for_memory(gcc_bench, monkeypatch, options, given, seen):
    monkeypatch.setenv("GLIBC_TUNABLES", given) if given else monkeypatch.delenv("GLIBC_TUNABLES", raising=False)
    gcc_bench.launcher += options
    gcc_bench.write_wrapper(before='printf %s "$GLIBC_TUNABLES" > settings')
    gcc_bench.source(USES_ADD)
    assert gcc_bench.compiles() == 1
    assert (gcc_bench.build / "settings").read_text().partition(":")[0] == seen


def test_messages_are_coloured_on_a_terminal(gcc_bench):
    gcc_bench.source("#warning look")
    reader, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    subprocess.run(gcc_bench.command(), cwd=gcc_bench.build, stderr=terminal, env=environment, check=True)
    assert b"\x1b[" in os.read(reader, 4096)
    os.close(reader)
    os.close(terminal)
    assert "\x1b[" not in gcc_bench.launch().stderr
