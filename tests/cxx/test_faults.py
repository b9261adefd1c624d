"""Damage, absence and sudden death cost time, never the object."""

import os
import random
import shutil
import signal
import subprocess
import time

import pytest

from tests.cxx.bench import DEBUG, RELEASE, USES_ADD, counters, in_both_modes


@pytest.fixture
def used(gcc_bench):
    gcc_bench.source(USES_ADD)
    return gcc_bench


def files_under(*directories):
    return sorted(path for directory in directories for path in directory.rglob("*") if path.is_file())


@in_both_modes
@pytest.mark.parametrize("harm", ["cut", "flip"])
def test_each_stored_file_damaged_in_turn(used, cache_dir, harm, is_sliced):
    used.flags = DEBUG if is_sliced else RELEASE
    used.compiles()
    expected = used.object()
    state = used.build / ".odsbuild"
    parts = {path: path.read_bytes() for path in files_under(state / "cxx/parts")}
    stored = [path for path in files_under(cache_dir, state) if path.stat().st_size]
    assert len(stored) > 10
    for number, path in enumerate(stored):
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 1
        path.write_bytes(content[: len(content) // 2] if harm == "cut" else content)
        used.ops["MulOp"]["value"] = number
        used.generate()
        (used.build / "main.o").unlink()
        used.compiles()
        assert used.object() == expected, path
        assert all(part.read_bytes() == text for part, text in parts.items()), path


@in_both_modes
def test_sigkill_at_random_moments(used):
    rng = random.Random(2)
    began = time.monotonic()
    used.launch()
    duration = time.monotonic() - began
    kills = 0
    for value in range(10, 22):
        used.ops[rng.choice(["AddOp", "MulOp"])]["value"] = value
        used.generate()
        victim = subprocess.Popen(used.command(), cwd=used.build, start_new_session=True)
        time.sleep(rng.uniform(0, duration) * rng.choice([0.1, 0.5, 1]))
        # Alone, it leaves its compiler running.
        (os.killpg if value % 2 else os.kill)(victim.pid, signal.SIGKILL)
        kills += victim.wait() == -signal.SIGKILL
        used.compiles()
    assert kills >= 3


def test_a_compiler_that_is_killed(used):
    used.write_wrapper(after="kill -KILL $$")
    assert used.launch().returncode == 128 + signal.SIGKILL
    assert not (used.build / "main.o").exists()


@in_both_modes
def test_a_read_only_cache_serves_and_is_not_written(used, cache_dir, monkeypatch):
    used.compiles()
    before = {path: path.read_bytes() for path in files_under(cache_dir)}
    monkeypatch.setenv("ODSBUILD_CACHE", "read-only")
    for name, compiles in (("MulOp", 0), ("AddOp", 1)):
        used.ops[name]["value"] = 9
        used.generate()
        assert used.compiles() == compiles
    assert {path: path.read_bytes() for path in files_under(cache_dir)} == before


@in_both_modes
@pytest.mark.parametrize("variable", ["ODSBUILD_CACHE", "ODSBUILD_CACHE_DIR"])
def test_without_a_cache_it_compiles_every_time(used, monkeypatch, variable, is_sliced):
    monkeypatch.setenv(variable, "off" if variable == "ODSBUILD_CACHE" else str(used.write("a-file", "") / "cache"))
    assert [used.compiles(), used.compiles()] == [1, 1]
    assert any("cxx/slices" in word for run in used.runs() for word in run) == is_sliced


def test_a_cleared_cache(used, cache_dir):
    used.compiles()
    shutil.rmtree(cache_dir)
    assert used.compiles() == 1
    assert used.reasons() == [("not_in_cache", "")]


@in_both_modes
def test_a_tree_that_cannot_hold_the_launchers_files(used):
    used.write("build/.odsbuild", "in the way")
    assert used.compiles() == 1
    assert counters()["cxx.passed.file_error"] == 1


@in_both_modes
def test_one_source_compiled_several_ways_at_once(used):
    used.source("int use() { return toy::NAME::value(); }")
    names = ["AddOp", "MulOp"] * 2
    commands = [[*used.command(), f"-DNAME={name}", "-o", f"{i}.o", "-MF", f"{i}.d"] for i, name in enumerate(names)]
    launchers = [subprocess.Popen(command, cwd=used.build) for command in commands]
    assert [launcher.wait() for launcher in launchers] == [0] * len(names)
    for number, name in enumerate(names):
        used.flags[2:] = [f"-DNAME={name}"]
        assert used.object(str(number)) == used.plain().object
    assert not any(name.startswith("cxx.fallback") for name in counters())
