"""No more generators run at once than the user allows, and as many as that."""

import os
import signal
import subprocess

import pytest

from odsbuild.trees.running import _all_take_turns
from tests.helpers.cmake import PASSES
from tests.helpers.projects import OPS, run, wait_for, write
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
    count_runs(project.spy)
    return project


def count_runs(spy, first=""):
    busy = spy.path.with_name("busy")
    busy.mkdir(exist_ok=True)
    spy.hook(f"{first}\ntouch {busy}/$$; sleep 0.15; ls {busy} | wc -l >> {busy}.log; rm {busy}/$$")


def most_at_once(project):
    log = project.spy.path.with_name("busy.log")
    counts = list(map(int, log.read_text().split()))
    log.unlink()
    return max(counts)


def edit_every_input(project):
    text = (project.root / "include/Dialect.td").read_text()
    save(project.root / "include/Dialect.td", text.replace('"::demo', '"::demo_'))


def test_every_step_of_a_project_is_known_to_take_turns(project):
    project.odsbuild("configure")
    assert _all_take_turns(["ninja"], project.tree)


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


class Tokens:
    """A jobserver with no token free. Make has a named pipe from 4.4 on, and an inherited one before."""

    def __init__(self, path, style):
        os.mkfifo(path)
        self.path, self._own = path, os.open(path, os.O_RDWR | os.O_NONBLOCK)
        self._ends = [os.open(path, os.O_RDWR) for _ in range(2)] if style == "pipe" else []
        address = ",".join(map(str, self._ends)) or f"fifo:{path}"
        self.options = {"env": {**os.environ, "MAKEFLAGS": f" -j4 --jobserver-auth={address}"}, "pass_fds": self._ends}

    def free(self, tokens):
        os.write(self._own, tokens)

    def drain(self):
        self.free(b".")
        return bytes(sorted(os.read(self._own, 99)))[1:]

    def close(self):
        for descriptor in (self._own, *self._ends):
            os.close(descriptor)


@pytest.fixture(params=["fifo", "pipe"])
def tokens(request, tmp_path):
    tokens = Tokens(tmp_path / "jobserver", request.param)
    yield tokens
    tokens.close()


@pytest.fixture
def cmake_project(small, spy):
    small.spy = spy
    (small.root / "spy-tblgen").symlink_to(spy.path)
    count_runs(spy)
    return small


def own_rules(project, prefix="", suffix="", inputs=1):
    """Four rules, which have a batch for each input."""
    rules = ""
    for number in range(4):
        project.write(name := f"Passes{number % inputs}.td", PASSES)
        command = f"{prefix} {project.root}/spy-tblgen -gen-pass-decls -name=N{number} ${{paths}} {project.root / name}"
        rules += f"add_custom_command(OUTPUT {number}.inc COMMAND {command} -o {number}.inc {suffix})\n"
    return f"{rules}add_custom_target(generated ALL DEPENDS 0.inc 1.inc 2.inc 3.inc)"


def test_a_step_takes_free_tokens_and_gives_them_back(project, tokens):
    project.build()
    most_at_once(project)
    tokens.free(b"xy")
    project.edit("include/Ops.td", "I32", "I64")
    run(["ninja", "-j1"], project.tree, **tokens.options)
    assert (most_at_once(project), tokens.drain()) == (2, b"xy")


@pytest.mark.parametrize("batches", [None, 1, 4], ids=["project", "one batch", "four batches"])
@pytest.mark.portable
def test_build_uses_tokens_that_come_free_and_no_more(request, tokens, batches):
    project = request.getfixturevalue("cmake_project" if batches else "project")
    if batches:
        project.declare(own_rules(project, inputs=batches)).configure()
    count_runs(project.spy, f"if mkdir {tokens.path}.freed 2>/dev/null; then printf x > {tokens.path}; fi")
    run(["odsbuild", "build", "-B", project.tree], project.root, **tokens.options)
    assert (most_at_once(project), tokens.drain()) == (2, b"x")


@pytest.mark.portable
def test_a_step_that_would_not_wait_for_a_token_keeps_to_the_limit_too(cmake_project, tokens):
    project = cmake_project.declare(own_rules(cmake_project, "env"))
    project.configure()
    tokens.free(b"x")
    run(["odsbuild", "build", "-B", project.tree], project.root, **tokens.options)
    assert (most_at_once(project), tokens.drain()) == (2, b"x")


@pytest.mark.parametrize("tokens", ["fifo"], indirect=True)
@pytest.mark.portable
def test_a_job_pool_holds(cmake_project, tokens):
    pools = "set_property(GLOBAL PROPERTY JOB_POOLS other=9 one=1)\n"
    project = cmake_project.declare(pools + own_rules(cmake_project, "", "JOB_POOL one"))
    project.configure()
    for word, command in (("one", "ninja"), ("two", "odsbuild build -B ."), ("two", "odsbuild verify -B .")):
        project.say(word)
        tokens.free(b"xyz")
        run(command.split(), project.tree, **tokens.options)
        assert (most_at_once(project), tokens.drain()) == (1, b"xyz")


ENDINGS = [
    ("odsbuild build", signal.SIGTERM, os.kill),
    ("odsbuild build", signal.SIGINT, os.killpg),
    ("odsbuild build", signal.SIGQUIT, os.killpg),
    ("odsbuild build", signal.SIGHUP, os.kill),
    ("odsbuild verify", signal.SIGTERM, os.killpg),
    ("odsbuild verify", signal.SIGHUP, os.kill),
]


@pytest.mark.portable
def test_a_signal_ends_the_work_and_returns_every_token(project, tokens, tmp_path):
    project.odsbuild("configure")
    for command, number, send in ENDINGS:
        (started := tmp_path / f"{command[-1]}{number}").mkdir()
        # A tool that starts just after the signal misses it. One that ignores the signal stands for that.
        project.spy.hook(f"trap '' INT; touch {started}/$$; exec sleep 100")
        tokens.free(b"xy")
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "start_new_session": True, **tokens.options}
        with subprocess.Popen(command.split(), cwd=project.root, **options) as process:
            wait_for(lambda folder=started: len(os.listdir(folder)) == 3)
            send(process.pid, number)
            assert process.wait(60) != 0
            assert tokens.drain() == b"xy", (command, number)
            assert b"Traceback" not in process.stdout.read()
        wait_for(lambda folder=started: not any(map(is_running, os.listdir(folder))))


@pytest.mark.portable
def test_ctrl_c_ends_a_tool_that_missed_it_without_a_jobserver(project, tmp_path):
    (started := tmp_path / "started").mkdir()
    project.spy.hook(f"trap '' INT; touch {started}/$$; exec sleep 100")
    with subprocess.Popen(["odsbuild", "build", "-j2"], cwd=project.root, start_new_session=True) as process:
        wait_for(lambda: len(os.listdir(started)) == 2)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) != 0
    wait_for(lambda: not any(map(is_running, os.listdir(started))))


def is_running(process):
    return run(["ps", "-o", "state=", "-p", process], status=None).text.strip() not in ("", "Z")
