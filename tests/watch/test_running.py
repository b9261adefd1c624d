"""The watcher beside other processes: its commands, signals, and a hand-run Ninja."""

import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from tests.helpers.projects import OPS, run, wait_for
from tests.helpers.watching import PATIENCE


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def descendants(pid):
    table = [map(int, line.split()) for line in run(["ps", "-A", "-o", "pid=,ppid="]).text.splitlines()]
    parents, found = dict(map(tuple, table)), [pid]
    for parent in found:
        found += [child for child in parents if parents[child] == parent]
    return found[1:]


class Gate:
    """Holds the generators until it is opened."""

    def __init__(self, project, directory):
        self.reached, self._open = directory / "reached", directory / "open"
        reached, opened = (shlex.quote(str(path)) for path in (self.reached, self._open))
        project.spy.hook(f"touch {reached}; until [ -e {opened} ]; do sleep 0.02; done")

    def open(self):
        self._open.touch()


def test_the_printed_block(project, start):
    watch = start(project.root, "--then", "echo hello; exit 3", as_json=False)
    while not watch.line().startswith("Watching"):
        pass
    project.edit("include/Ops.td", "pushes", "shoves")
    block = [re.sub(r"\d\d:\d\d:\d\d|\d+\.\d\d s", "#", watch.line().rstrip("\n")) for _ in range(6)]
    assert block == [
        "# built in #: include/Ops.td",
        "  records      Demo_PushOp (Ops.td:3, changed)",
        "  regenerated  Ops.cpp.inc, Ops.h.inc (1 came out the same)",
        "  spared       1 output",
        "hello",
        "  then         echo hello; exit 3 failed with status 3 in #",
    ]


def test_the_command_runs_only_after_a_success(project, start):
    watch = start(project.root, "--then", "grep -c shoves build/gen/Ops.h.inc >> log")
    watch.build()
    assert watch.event("then")["status"] == 1
    watch.event("watching")
    project.append("include/Ops.td", "broken")
    watch.build(succeeded=False)
    project.write("include/Ops.td", OPS.replace("pushes", "shoves"))
    watch.build()
    assert watch.event("then")["status"] == 0
    assert len((project.root / "log").read_text().split()) == 2


def test_an_edit_during_a_build(project, watch, tmp_path):
    gate = Gate(project, tmp_path)
    project.edit("include/Ops.td", "pushes", "first")
    wait_for(gate.reached.exists)
    project.write("include/New.td", 'def Demo_NewOp : Demo_Op<"new">;\n')
    project.write("include/Ops.td", OPS.replace("pushes", "second") + 'include "New.td"\n')
    gate.open()
    watch.until(lambda: "second" in project.output("Ops.h.inc").read_text())
    project.assert_equals_clean()
    project.edit("include/New.td", '"new"', '"newer"')
    watch.until(lambda: "demo.newer" in project.output("Ops.h.inc").read_text())


def test_an_edit_during_the_command(project, start):
    watch = start(project.root, "--then", "touch reached; until [ -e open ]; do sleep 0.02; done")
    watch.build()
    wait_for((project.root / "reached").exists)
    project.edit("include/Ops.td", "pushes", "shoves")
    (project.root / "open").touch()
    watch.event("then")
    watch.event("watching")
    watch.build()
    project.assert_equals_clean()


@pytest.mark.parametrize(
    ("moment", "number"),
    [("idle", signal.SIGINT), ("first build", signal.SIGTERM), ("rebuild", signal.SIGINT), ("command", signal.SIGTERM)],
)
def test_a_signal_leaves_nothing_running(project, start, tmp_path, require, moment, number):
    require("ps")
    if moment == "command":
        watch = start(project.root, "--then", "sleep 600 & (trap '' TERM; touch reached; sleep 600)")
        wait_for((project.root / "reached").exists)
    elif moment == "first build":
        gate = Gate(project, tmp_path)
        watch = start(project.root)
        wait_for(gate.reached.exists)
    else:
        watch = start(project.root).ready()
    if moment == "rebuild":
        gate = Gate(project, tmp_path)
        project.edit("include/Ops.td", "pushes", "shoves")
        wait_for(gate.reached.exists)
    children = descendants(watch.process.pid)
    assert children
    assert watch.stop(number) == 128 + number
    wait_for(lambda: not any(map(is_running, children)), seconds=10)
    project.spy.hook("")
    project.ninja()
    project.assert_equals_clean()


def test_the_waiting_worker_ends_with_a_killed_watcher(watch, require):
    require("ps")
    (worker,) = descendants(watch.process.pid)
    watch.stop(signal.SIGKILL)
    wait_for(lambda: not is_running(worker))


def test_a_killed_worker_is_replaced(project, watch, require):
    require("ps")
    (worker,) = descendants(watch.process.pid)
    os.kill(worker, signal.SIGKILL)
    wait_for(lambda: not is_running(worker))
    project.edit("include/Ops.td", "pushes", "shoves")
    watch.build()
    project.assert_equals_clean()


def test_a_hand_run_ninja_at_the_same_time(project, watch, tmp_path):
    for number in range(4):
        (directory := tmp_path / str(number)).mkdir()
        gate = Gate(project, directory)
        project.write("include/Ops.td", OPS.replace("pushes", f"round {number}."))
        if number % 2:
            wait_for(gate.reached.exists)  # The watcher is ahead; in the other rounds they race.
        with subprocess.Popen(["ninja"], cwd=project.tree, stdout=subprocess.PIPE, text=True) as ninja:
            wait_for(gate.reached.exists)
            gate.open()
            printed = ninja.communicate(timeout=PATIENCE)[0]
        assert ninja.returncode == 0, printed
        assert f"round {number}." in project.output("Ops.h.inc").read_text()
        watch.build()
    project.assert_equals_clean()
    project.spy.take()
    assert "warning" not in project.ninja().text
    assert project.spy.take() == []
    project.assert_idle()


def test_nothing_builds_up_from_edit_to_edit(project, watch):
    process = Path(f"/proc/{watch.process.pid}")
    if not process.exists():
        pytest.skip("needs /proc")
    counts = []
    for number in range(6):
        project.append("include/Ops.td", f"// {number}\n")
        watch.build()
        counts.append((len(os.listdir(process / "fd")), len(os.listdir(process / "task"))))
    assert all(last <= first + 1 for first, last in zip(counts[0], counts[-1], strict=True)), counts


def test_no_project(empty_project):
    assert "odsbuild init" in empty_project.odsbuild("watch", status=2).text
