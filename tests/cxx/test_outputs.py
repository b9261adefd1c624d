"""The launcher leaves what the compiler would have left, and nothing else."""

import os
import signal
import subprocess

import pytest

from odsbuild.support.depfile import parse_depfile
from tests.cxx.bench import USES_ADD, counters, in_both_modes


def outputs(bench):
    return {path.name: path.read_bytes() for path in bench.build.iterdir() if path.is_file()}


def run_plainly(bench, command):
    return subprocess.run([bench.compiler, *command[len(bench.launcher) + 1 :]], cwd=bench.build, capture_output=True)


@pytest.mark.parametrize(
    "flags",
    [
        "-g -gsplit-dwarf",
        "-gsplit-dwarf -ggnu-pubnames",
        "-g -gsplit-dwarf -g0",
        "-g -gsplit-dwarf -gno-split-dwarf",
        "-g -gsplit-dwarf=single",
    ],
)
def test_every_setting_of_split_debug_information(bench, flags):
    bench.flags = flags.split()
    bench.write("src/main.cpp", "struct Point { int x; } point;")
    if run_plainly(bench, bench.command()).returncode:
        assert bench.launch().returncode  # GCC has no `single`.
        return
    expected = outputs(bench)
    for compiles in (1, 0):
        for name in expected:
            (bench.build / name).unlink()
        assert bench.launch().compiles == compiles
        assert outputs(bench) | {"main.d": b""} == expected | {"main.d": b""}


@in_both_modes
@pytest.mark.parametrize("flag", ["-frecord-gcc-switches", "-grecord-gcc-switches"])
def test_a_recorded_command_line_is_the_users(bench, flag):
    bench.flags += [flag]
    bench.source(USES_ADD)
    run_plainly(bench, bench.command())
    expected = bench.object()
    assert bench.launch().returncode == 0
    assert bench.object() == expected


@pytest.mark.parametrize("option", ["-o", "-MF"])
def test_the_source_is_never_overwritten(bench, option):
    bench.source(USES_ADD)
    (bench.build / "alias").symlink_to("../src")
    done = bench.launch(command=[*bench.command(), option, "alias/main.cpp"])
    assert done.returncode == 1
    assert "the output 'alias/main.cpp' is the source file" in done.stderr
    assert USES_ADD in (bench.root / "src/main.cpp").read_text()


@pytest.mark.parametrize("option", ["-o", "-MF"])
def test_no_directory_is_made_for_an_output(gcc_bench, option):
    gcc_bench.source(USES_ADD)
    command = [*gcc_bench.command(), option, "absent/main"]
    (gcc_bench.build / "absent").mkdir()
    assert gcc_bench.launch(command=command).returncode == 0
    (gcc_bench.build / "absent/main").unlink()
    (gcc_bench.build / "absent").rmdir()
    assert gcc_bench.launch(command=command).returncode == 1
    assert not (gcc_bench.build / "absent").exists()


@pytest.mark.parametrize("closed", [">&-", "2>&-", "<&- >&- 2>&-"])
def test_closed_standard_streams(gcc_bench, closed):
    gcc_bench.source(USES_ADD + "\n#warning look")
    for compiles in (1, 0):
        done = gcc_bench.launch(command=["sh", "-c", f'"$@" {closed}', "sh", *gcc_bench.command()])
        assert (done.returncode, done.compiles) == (0, compiles)


@in_both_modes
def test_the_compiler_of_a_killed_launcher_cannot_spoil_the_next_object(gcc_bench, is_sliced):
    bench = gcc_bench
    started, go = bench.root / "started", bench.root / "go"
    os.mkfifo(started)
    os.mkfifo(go)
    stall = f"if [ -p {go} ]; then cp main.o old; echo > {started}; read line < {go}; rm {go}; cp old main.o; fi"
    bench.write_wrapper(after=stall)
    bench.source(USES_ADD)
    victim = subprocess.Popen(bench.command(), cwd=bench.build)
    started.read_text()
    victim.send_signal(signal.SIGKILL)
    victim.wait()
    bench.source("int other;")
    successor = subprocess.Popen(bench.command(), cwd=bench.build)
    with pytest.raises(subprocess.TimeoutExpired):
        successor.wait(0.5)
    go.write_text("\n")
    assert successor.wait() == 0
    assert bench.object() == bench.plain().object
    assert counters()["cxx.compiled.sliced" if is_sliced else "cxx.compiled.whole"] == 1
    work = bench.build / ".odsbuild/cxx"
    assert [path.name for path in (*work.glob("work/*/*"), *work.glob("slices/*"))] == ["lock"]


def test_a_large_object_is_never_in_memory(gcc_bench):
    """The limit is on the launcher alone: the compiler's wrapper lifts it."""
    bench = gcc_bench
    bench.flags = []
    bench.write_wrapper(after="truncate -s 200M main.o")
    bench.wrapper.write_text(bench.wrapper.read_text().replace("\n", "\nulimit -Sv unlimited\n", 1))
    bench.source("int main() { return toy::AddOp::value(); }")
    bench.launcher = ["sh", "-c", 'ulimit -Sv 150000; exec "$@"', "sh", *bench.launcher]
    for compiles in (1, 0):
        (bench.build / "main.o").unlink(missing_ok=True)
        done = bench.launch()
        assert (done.returncode, done.compiles) == (0, compiles)
        assert (bench.build / "main.o").stat().st_size == 200 << 20
    assert bench.link_and_run().returncode == 1
    (bench.build / "main.o").unlink()


def test_a_failed_compile_leaves_the_depfile_that_the_compiler_writes(gcc_bench):
    bench = gcc_bench
    bench.source("typo n;")
    assert bench.launch().returncode
    subprocess.run([bench.compiler, *bench.arguments(), "-MD", "-o", "plain.o"], cwd=bench.build, capture_output=True)
    ours, plain = (parse_depfile((bench.build / name).read_bytes()) for name in ("main.d", "plain.d"))
    assert ours == plain
