"""After any fault the next build is right, and no reader ever sees half a file."""

import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import threading
import time

import pytest

from odsbuild.cache import upkeep
from odsbuild.cache.store import Cache
from odsbuild.support import sealed
from odsbuild.support.files import write_atomically
from tests.helpers.projects import DIALECT, OPS, Project, run, wait_for, write
from tests.helpers.sweeps import spread


def rename_op(project, number):
    project.write("include/Ops.td", OPS.replace('"push"', f'"push{number}"'))


def start(project, *command):
    return subprocess.Popen(
        command, cwd=project.root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True
    )


def finish(process):
    printed = process.communicate(timeout=120)[0].decode()
    assert process.returncode == 0, printed


def test_sigkill_at_random_moments(built, exhaustive):
    rng = random.Random(3)
    began = time.monotonic()
    rename_op(built, "first")
    built.ninja()
    duration = time.monotonic() - began
    killed = 0
    for number in range(200 if exhaustive else 10):
        old = built.output("Ops.h.inc").read_bytes()
        rename_op(built, number)
        process = start(built, *rng.choice([["ninja", "-C", "build"]] * 3 + [["odsbuild", "build"]]))
        time.sleep(rng.uniform(0, duration))
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        killed += process.returncode != 0
        assert built.output("Ops.h.inc").read_bytes() in (old, built.clean_run("Ops.h.inc").stdout)
        built.build()
        built.assert_equals_clean()
    assert killed


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_step_that_is_stopped_keeps_the_outputs(built, how):
    marker = built.root / "step"
    built.spy.hook(f"echo $PPID > {marker}.new; mv {marker}.new {marker}; while [ -e {marker} ]; do sleep 0.01; done")
    before = built.mtimes()
    rename_op(built, 1)
    process = start(built, "ninja", "-C", "build")
    wait_for(marker.exists)
    os.kill(process.pid if how == signal.SIGINT else int(marker.read_text()), how)
    assert b"Traceback" not in process.communicate()[0]
    built.spy.hook("")
    marker.unlink()
    assert built.mtimes() == before
    built.ninja()
    built.assert_equals_clean()


def test_a_full_disk_under_the_tree(built):
    before = built.mtimes()
    rename_op(built, 1)
    for limit in (0, 2000):
        built.spy.hook("ulimit -S -f unlimited")

        def fill(limit=limit):
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))

        printed = built.odsbuild("build", status=None, preexec_fn=fill)
        assert printed.returncode != 0
        assert built.mtimes() == before
    built.build()
    built.assert_equals_clean()
    assert not list(built.tree.rglob("*.odsbuild-tmp"))


def test_lost_trigger_files_return(built):
    for trigger in (built.tree / ".odsbuild/keys").iterdir():
        trigger.unlink()
    built.ninja()
    built.assert_idle()
    rename_op(built, 1)
    built.ninja()
    built.assert_equals_clean()


def test_a_cache_that_takes_no_writes(empty_project, cache_dir):
    # A file where its directory should be refuses even the superuser.
    (cache_dir / "v1").write_text("")
    project = empty_project.with_demo()
    project.build()
    rename_op(project, 1)
    project.ninja()
    project.assert_equals_clean()
    project.assert_idle()


@pytest.mark.parametrize("damage", spread(["flip", "delete"], ["cut", "empty"]))
def test_every_stored_file_damaged(built, cache_dir, damage):
    def spoil(path):
        data = path.read_bytes()
        middle = len(data) // 2
        if damage == "delete":
            path.unlink()
        elif data:
            flipped = data[:middle] + bytes([data[middle] ^ 4]) + data[middle + 1 :]
            path.write_bytes({"cut": data[:middle], "flip": flipped, "empty": b""}[damage])

    state = [path for path in (built.tree / ".odsbuild").rglob("*") if path.is_file()] + [built.tree / "build.ninja"]
    for number, path in enumerate(state):
        spoil(path)
        rename_op(built, number % 2)
        built.build()
        assert f'"demo.push{number % 2}"' in built.output("Ops.h.inc").read_text(), path
    for kind in sorted(os.listdir(cache_dir / "v1")):
        for path in [cache_dir / "v1" / kind, *(cache_dir / "v1" / kind).rglob("*")]:
            if path.is_file():
                spoil(path)
        shutil.rmtree(built.tree)
        built.append("include/Ops.td", f"class After_{kind};\n")
        built.build()
        built.assert_equals_clean()
    built.assert_idle()


def test_a_forged_entry_cannot_direct_a_write(built, cache_dir, tmp_path):
    cache = Cache()
    for file in upkeep.stored_files(cache.root):
        if file.kind == "output":
            entry = cache.get("output", file.key)
            entry["job"]["output"] = str(tmp_path / "escaped")
            cache.put("output", file.key, entry)
    shutil.rmtree(built.tree)
    built.build()
    assert built.spy.take() == []
    assert not (tmp_path / "escaped").exists()


def test_a_forged_journal_cannot_direct_a_delete(built, tmp_path):
    victim = tmp_path / "victim"
    victim.write_text("mine")
    path = str(built.tree / ".odsbuild/journals/0")
    journal = sealed.read_document(path, "journal 1")
    journal["outputs"][f"{built.tree}/gen/../../../victim"] = journal["outputs"][str(built.output("Ops.h.inc"))]
    sealed.write_document(path, "journal 1", journal)
    built.declare({"Other.inc": ["gen-op-decls"]}).build()
    assert victim.exists()


def test_eight_builds_share_a_cache_that_is_being_pruned(tmp_path, mlir, require):
    require("ninja")
    projects = [Project(tmp_path / str(number), mlir).with_demo() for number in range(8)]
    stop = threading.Event()
    pruned = []

    def prune():
        while not stop.wait(0.02):
            pruned.extend(upkeep.prune(Cache().root, max_size=random.choice([0, 50_000, 200_000])))

    pruner = threading.Thread(target=prune)
    pruner.start()
    try:
        for round_number, command in enumerate((["odsbuild", "build"], ["ninja", "-C", "build"])):
            for number, project in enumerate(projects):
                rename_op(project, number % 2 + round_number)
            for process in [start(project, *command) for project in projects]:
                finish(process)
    finally:
        stop.set()
        pruner.join()
    assert pruned
    for project in projects:
        project.assert_equals_clean()


def test_several_builds_in_one_tree(built):
    for number in range(3):
        rename_op(built, number)
        commands = [["odsbuild", "build"], ["odsbuild", "build"], ["ninja", "-C", "build"], ["ninja", "-C", "build"]]
        for process in [start(built, *command) for command in commands]:
            finish(process)
        built.assert_equals_clean()
        assert built.spy.take() == ["gen-op-decls", "gen-op-defs"]


@pytest.mark.parametrize("through", ["ninja", "launcher"])
@pytest.mark.parametrize("undone", [False, True])
def test_an_edit_while_the_tool_runs(empty_project, tmp_path, through, undone):
    project = empty_project.with_demo(outputs={"Ops.h.inc": ["gen-op-decls"]})
    source, other = project.root / "include/Dialect.td", tmp_path / "other"
    other.write_text(DIALECT.replace("::demo", "::other"))
    shutil.copy(source, tmp_path / "original")
    undo = f'"$tool" "$@"; cat {tmp_path}/original > {source}; exit' if undone else ":"
    project.spy.hook(f"if [ -e {other} ]; then cat {other} > {source}; rm {other}; {undo}; fi")
    project.odsbuild("configure")
    flags = ["-gen-op-decls", f"-I{source.parent}", f"-I{project.mlir.include_dirs[0]}", project.root / project.source]
    command = ["ninja"] if through == "ninja" else ["odsbuild-tblgen", project.spy.path, *flags, "-o", "gen/Ops.h.inc"]
    run(command, project.tree)
    project.assert_equals_clean()
    project.write("include/Dialect.td", DIALECT)
    project.output("Ops.h.inc").unlink()
    run(command, project.tree)
    project.assert_equals_clean()


def test_a_file_named_by_a_flag_is_edited_while_its_job_waits(empty_project):
    project, settings = empty_project, empty_project.root / "settings"
    work = f'-gen-a) [ ! -e {settings}.new ] || mv {settings}.new {settings};; -gen-b) cat "${{2#*=}}";;'
    project.write(
        "own-tblgen", f'#!/bin/sh\n# odsbuild-reads:\nfor out; do :; done\ncase $1 in {work} *) exit;; esac >"$out"'
    )
    (project.root / "own-tblgen").chmod(0o755)
    project.write("Empty.td", "")
    project.spy = None
    project.declare({"a": ["gen-a"], "b": ["gen-b", f"-config={settings}"]}, "Empty.td", top='tblgen = "./own-tblgen"')
    project.write("settings.new", "two")
    for expected in ("two", "one"):
        project.write("settings", "one")
        project.build("-j1")
        assert project.output("b").read_text() == expected


def test_an_edit_that_keeps_size_and_mtime(built):
    source = built.root / "include/Ops.td"
    before = source.stat()
    source.write_text(OPS.replace("I32", "I64"))
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    built.build()
    built.assert_equals_clean()


def test_an_older_file_moved_over_a_source_is_seen_by_plain_ninja(built, tmp_path):
    write(tmp_path / "older", OPS.replace("I32", "I64"))
    os.utime(tmp_path / "older", (1, 1))
    os.replace(tmp_path / "older", built.root / "include/Ops.td")
    built.ninja()
    built.assert_equals_clean()


def test_outputs_edited_or_deleted_by_hand(built):
    built.output("Ops.cpp.inc").unlink()
    built.ninja()
    built.assert_equals_clean()
    built.build()
    output = built.output("Ops.h.inc")
    before = output.stat()
    output.write_bytes(output.read_bytes().replace(b"PushOp", b"PullOp"))
    os.utime(output, ns=(before.st_atime_ns, before.st_mtime_ns))
    built.build()
    built.assert_equals_clean()
    built.ninja("-t", "clean")
    built.ninja()
    built.assert_equals_clean()
    assert built.spy.take() == []


def test_a_tool_that_is_relinked_and_then_replaced(built):
    script = built.spy.path.read_text()
    write(built.spy.path, script)
    built.ninja()
    assert built.spy.take() == []
    write(built.spy.path, script.replace("exec ", "case $1 in -gen*) echo // new; esac; exec "))
    built.ninja()
    assert built.output("Ops.h.inc").read_text().startswith("// new")


def test_a_tool_that_crashes_half_way(built):
    before = built.mtimes()
    built.spy.hook("echo half; kill -SEGV $$")
    rename_op(built, 1)
    assert "killed by signal 11" in built.ninja(status=1).text
    assert built.mtimes() == before
    built.spy.hook("")
    built.ninja()
    built.assert_equals_clean()


def test_a_tool_whose_output_varies_settles_and_is_exposed(empty_project):
    empty_project.spy.hook("echo // $$")
    project = empty_project.with_demo()
    project.build()
    before = project.mtimes()
    project.append("include/Ops.td", "// note\n")
    project.build()
    assert project.mtimes() == before
    assert "Ops.h.inc" in project.odsbuild("verify", status=1).text


def test_a_reader_never_sees_half_a_file(tmp_path):
    path, versions = tmp_path / "out", [b"a" * 3_000_000, b"b" * 2_000_000]
    write_atomically(str(path), versions[0])
    reader = f"import sys\nprint(flush=True)\nfor _ in range(300): assert len(open({str(path)!r}).read()) in (2e6, 3e6)"
    with subprocess.Popen([sys.executable, "-c", reader], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        while process.poll() is None:
            versions.reverse()
            write_atomically(str(path), versions[0])
    assert process.returncode == 0


def test_killed_steps_leave_nothing_behind(built):
    def files():
        return sorted(path for path in built.tree.rglob("*") if path.is_file())

    built.build()
    before = files()
    for word in ("shoves", "heaves"):
        built.append("include/Ops.td", f'def Demo_{word}Op : Demo_Op<"{word}">;\n')
        built.spy.hook("kill -KILL $PPID")
        built.ninja(status=1)
        built.spy.hook("")
        built.build()
    assert files() == before
