"""In front of other launchers: real ccache with a real Redis, sccache, distcc, and those that set variables."""

import re
import socket
import subprocess
import time

import pytest

from odsbuild.cxx.compiler.command import CompileCommand
from odsbuild.cxx.reasons import PassThroughError
from tests.cxx.bench import DEBUG, RELEASE, USES_ADD, Bench, counters, in_both_modes

MODES = [(False, RELEASE), (True, RELEASE), (True, DEBUG)]
in_each_mode = pytest.mark.parametrize(("is_sliced", "flags"), MODES, ids=["default", "sliced", "sliced-debug"])


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def serve(command, port):
    """A fixture's body: runs a server on loopback until the test ends."""
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    try:
        for _ in range(600):
            assert server.poll() is None, f"{command[0]} ended at once"
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.05)
        yield port
    finally:
        server.terminate()
        server.wait()


@pytest.fixture
def redis(require, tmp_path):
    port = free_port()
    options = ["--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", str(tmp_path)]
    yield from serve([require("redis-server"), *options], port)


@pytest.fixture
def sccache_server(require, tmp_path, monkeypatch):
    port = free_port()
    monkeypatch.setenv("SCCACHE_SERVER_PORT", str(port))
    monkeypatch.setenv("SCCACHE_DIR", str(tmp_path / "sccache"))
    monkeypatch.setenv("SCCACHE_CONF", str(tmp_path / "no-settings"))
    yield from serve(["env", "SCCACHE_START_SERVER=1", "SCCACHE_NO_DAEMON=1", require("sccache")], port)


@in_each_mode
def test_two_machines_share_through_ccache_and_redis(bench, is_sliced, flags, redis, require, tmp_path, monkeypatch):
    """The checkouts differ in their paths, and with slices in an op that the file does not use. They share Redis."""
    ccache = require("ccache")
    monkeypatch.setenv("CCACHE_REMOTE_STORAGE", f"redis://127.0.0.1:{redis}|connect-timeout=10000")
    monkeypatch.setenv("CCACHE_COMPILERCHECK", "none")  # each checkout has its own logging script
    monkeypatch.setenv("CCACHE_CONFIGPATH", str(tmp_path / "no-settings"))
    results = []
    for root, unused_value in ((tmp_path / "one", 2), (tmp_path / "deeper" / "two", 2 + is_sliced)):
        machine = Bench(root, bench.compiler, is_sliced)
        machine.chain = [ccache]
        machine.flags = [*flags, f"-fdebug-prefix-map={root}=/checkout"]
        machine.ops["MulOp"]["value"] = unused_value
        machine.generate()
        machine.source(USES_ADD)
        monkeypatch.setenv("ODSBUILD_CACHE_DIR", str(root / "odsbuild-cache"))
        monkeypatch.setenv("CCACHE_DIR", str(root / "ccache"))
        monkeypatch.setenv("CCACHE_BASEDIR", str(root))
        results.append((machine.compiles(), machine.object()))
        assert machine.kept() == {"toy::AddOp"}
        assert "gen/Toy/Ops.h.inc" in (machine.build / "main.d").read_text()
        assert ".odsbuild" not in (machine.build / "main.d").read_text()
    assert results == [(1, results[0][1]), (0, results[0][1])]
    statistics = dict(
        line.split() for line in subprocess.check_output([ccache, "--print-stats"], text=True).splitlines()
    )
    assert int(statistics["remote_storage_hit"]) > 0

    for name, compiles in (("MulOp", 0), ("AddOp", 1)):
        machine.ops[name]["value"] = 9
        machine.generate()
        assert machine.compiles() == compiles
    assert counters()["cxx.skipped"] == 1


@in_both_modes
def test_sccache_serves_a_second_checkout(bench, is_sliced, sccache_server, require, tmp_path, monkeypatch):
    """sccache hashes paths as they are written, so the commands use relative ones."""
    compiles = []
    for root, unused_value in ((tmp_path / "one", 2), (tmp_path / "two", 2 + is_sliced)):
        machine = Bench(root, bench.compiler, is_sliced)
        machine.ops["MulOp"]["value"] = unused_value
        machine.generate()
        machine.source(USES_ADD)
        monkeypatch.setenv("ODSBUILD_CACHE_DIR", str(root / "odsbuild-cache"))
        arguments = [*RELEASE, "-I../include", "-Igen", "-c", "../src/main.cpp", "-o", "main.o"]
        command = [*machine.launcher, require("sccache"), bench.compiler, *arguments]
        done = machine.launch(command=command)
        assert done.returncode == 0, done.stderr
        assert machine.object() == machine.plain().object
        assert machine.kept() == {"toy::AddOp"}
        statistics = subprocess.check_output([require("sccache"), "--show-stats"], text=True).splitlines()
        compiles.append(next(int(line.split()[-1]) for line in statistics if line.startswith("Cache misses")))
    assert compiles == [1, 1]


@pytest.fixture
def distccd(require, tmp_path):
    port = free_port()
    options = ["--daemon", "--no-detach", "--listen", "127.0.0.1", "--allow", "127.0.0.1", "--port", str(port)]
    yield from serve([require("distccd"), *options, "--jobs", "1", "--log-stderr", "--log-level", "error"], port)


@in_each_mode
@pytest.mark.parametrize("way", ["distcc", "ccache"])
def test_a_compile_travels_to_distccd(gcc_bench, is_sliced, distccd, require, flags, way, tmp_path, monkeypatch):
    bench = gcc_bench
    monkeypatch.setenv("DISTCC_HOSTS", f"127.0.0.1:{distccd}")
    monkeypatch.setenv("DISTCC_FALLBACK", "0")
    monkeypatch.setenv("DISTCC_DIR", str(tmp_path))
    monkeypatch.setenv("DISTCC_VERBOSE", "1")
    monkeypatch.setenv("DISTCC_LOG", str(tmp_path / "distcc.log"))
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "ccache"))
    distcc = require("distcc")
    bench.chain = [distcc] if way == "distcc" else [f"CCACHE_PREFIX={distcc}", require("ccache")]
    bench.wrapper, bench.flags = "g++", flags
    bench.source("int main() { return toy::AddOp::value(); }")
    for name, value, sent in (("AddOp", 4, 1), ("MulOp", 5, 1), ("AddOp", 6, 2)):
        bench.ops[name]["value"] = value
        bench.generate()
        bench.compiles()
        assert bench.link_and_run().returncode == bench.ops["AddOp"]["value"]
        assert len(re.findall(r"on 127\S+ completed ok", (tmp_path / "distcc.log").read_text())) == sent
    assert (counters()["cxx.compiled.sliced" if is_sliced else "cxx.compiled.whole"], bench.kept()) == (
        2,
        {"toy::AddOp"},
    )
    assert "gen/Toy/Ops.h.inc" in (bench.build / "main.d").read_text()


@pytest.mark.parametrize(
    "chain",
    [
        "CPATH=../extra ccache",
        "env -u UNWANTED CPATH=../extra",
        "A=1 env -i PATH=/usr/bin:/bin CPATH=../extra",
        "cmake -E env --unset=UNWANTED CPATH=../extra ccache",
        "nice -n 1 env CPATH=../extra",
    ],
)
def test_launchers_that_set_variables(gcc_bench, chain, require, tmp_path, monkeypatch):
    bench = gcc_bench
    require("ccache")
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "ccache"))
    monkeypatch.setenv("UNWANTED", "1")
    bench.write_wrapper(before='[ -z "$UNWANTED" ] || exit 9' if "UNWANTED" in chain or "-i" in chain else "")
    bench.chain, bench.flags = chain.split(), []
    bench.source("#include <Size.h>\nint main() { return SIZE + toy::AddOp::value(); }")
    for size, compiles in ((1, 1), (1, 0), (2, 1)):
        bench.write("extra/Size.h", f"#define SIZE {size}\n")
        done = bench.launch()
        assert (done.returncode, done.compiles) == (0, compiles)
        assert (bench.link_and_run().returncode, bench.kept()) == (size + 1, {"toy::AddOp"})


def test_a_setting_reaches_a_command_that_is_passed_through(gcc_bench):
    done = gcc_bench.launch(command=[*gcc_bench.launcher, "A=one two", "printenv", "A"])
    assert done.stdout == "one two\n"


@pytest.mark.parametrize("chain", ["env -C . g++", "ccache compiler=clang++ g++"])
def test_launchers_that_change_what_the_command_means(chain):
    with pytest.raises(PassThroughError, match="unknown_launcher"):
        CompileCommand([*chain.split(), "-c", "a.cpp"])
