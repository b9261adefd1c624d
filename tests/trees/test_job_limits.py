"""No more generators run at once than the user allows, and as many as that."""

import os

import pytest

from tests.helpers.projects import OPS, run, write
from tests.helpers.watching import Watch, save

INPUTS = 5


@pytest.fixture
def project(empty_project):
    """Several inputs with two outputs each. Every run of the tool notes how many are under way."""
    project = empty_project.with_demo(outputs={"0.a": ["gen-op-decls"], "0.b": ["gen-op-defs"]})
    for number in range(1, INPUTS):
        project.write(f"include/Ops{number}.td", OPS)
        outputs = f'{{ "{number}.a" = "gen-op-decls", "{number}.b" = "gen-op-defs" }}'
        project.append("odsbuild.toml", f'[[target]]\ninput = "include/Ops{number}.td"\noutputs = {outputs}\n')
    busy = project.spy.path.with_name("busy")
    busy.mkdir()
    project.spy.hook(f"touch {busy}/$$; sleep 0.15; ls {busy} | wc -l >> {busy}.log; rm {busy}/$$")
    return project


def most_at_once(project):
    log = project.spy.path.with_name("busy.log")
    counts = list(map(int, log.read_text().split()))
    log.unlink()
    return max(counts)


def edit_every_input(project):
    text = (project.root / "include/Dialect.td").read_text()
    save(project.root / "include/Dialect.td", text.replace('"::demo', '"::demo_'))


def test_ninja_runs_one_generator_for_each_of_its_jobs(project):
    project.odsbuild("configure")
    project.ninja("-j1")
    assert most_at_once(project) == 1
    project.edit("include/Ops.td", "I32", "I64")
    project.ninja("-j1")
    assert most_at_once(project) == 1
    edit_every_input(project)
    project.ninja("-j3")
    assert most_at_once(project) in (2, 3)


def test_triage_has_ninjas_jobs_only_where_no_other_step_can_run(project):
    project.build()
    most_at_once(project)
    project.write("build/outer.ninja", "include build.ninja\n")
    runs = [(["-j2"], 2), (["-k", "0", "-j", "1"], 1), (["-j2", "-l", "999"], 1), (["-j2", "-f", "outer.ninja"], 1)]
    for number, (words, expected) in enumerate(runs):
        project.edit("include/Ops.td", "$value", f"$value{number}")
        project.ninja(*words)
        assert most_at_once(project) == expected, words


@pytest.mark.parametrize(("jobs", "expected"), [("1", {1}), ("4", {3, 4})])
def test_build_watch_and_verify_take_a_limit(project, jobs, expected):
    project.build("-j", jobs)
    assert most_at_once(project) in expected
    project.odsbuild("verify", "-j", jobs)
    assert most_at_once(project) in expected
    watch = Watch(project.root, "-j", jobs)
    try:
        watch.ready()
        edit_every_input(project)
        watch.build()
    finally:
        watch.stop()
    assert most_at_once(project) in expected


@pytest.mark.parametrize(("recipe", "expected"), [("+odsbuild build", {2}), ("odsbuild build", {1})])
def test_makes_jobserver_is_honoured(project, require, recipe, expected):
    write(project.root / "Makefile", f"all:\n\t{recipe}\n")
    assert "jobserver tokens" not in run([require("make"), "-j2"], project.root).text
    assert most_at_once(project) in expected


def test_a_step_takes_free_tokens_and_gives_them_back(project, tmp_path):
    project.build()
    most_at_once(project)
    os.mkfifo(fifo := tmp_path / "jobserver")
    with open(os.open(fifo, os.O_RDWR | os.O_NONBLOCK), "r+b", buffering=0) as pipe:
        pipe.write(b"xy")
        project.edit("include/Ops.td", "I32", "I64")
        run(["ninja", "-j1"], project.tree, env={**os.environ, "MAKEFLAGS": f"-j3 --jobserver-auth=fifo:{fifo}"})
        assert most_at_once(project) == 2
        assert sorted(pipe.read(9)) == sorted(b"xy")
