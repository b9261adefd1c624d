import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

from odsbuild.backends.mlir import ToolNotFoundError, find_mlir
from odsbuild.cli.main import odsbuild
from tests.helpers.cmake import SmallProject
from tests.helpers.projects import Project, Spy, run


def pytest_addoption(parser):
    parser.addoption("--exhaustive", action="store_true", help="run the whole of each sweep, not a spread of it")


def pytest_configure():
    """`nohup` and a shell's `&` ignore these signals for all children, and the tests of Ctrl-C need them."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--exhaustive"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("exhaustive")])
        items[:] = [item for item in items if not item.get_closest_marker("exhaustive")]


def pytest_report_header():
    """Names the programs that the tests will run, since .ci/run repeats some of them with other versions."""
    lines = []
    for program in ("python", "cmake", "ninja"):
        if path := shutil.which(program, path=_search_path()):
            version = subprocess.run([path, "--version"], capture_output=True, text=True).stdout.partition("\n")[0]
            lines.append(f"{program}: {version} ({path})")
    return lines


def _search_path():
    return os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])


def _missing(reason):
    """`make test` installs everything, so there a missing tool is a failure."""
    if os.environ.get("ODSBUILD_REQUIRE_TOOLS"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def exhaustive(request):
    return request.config.getoption("--exhaustive")


@pytest.fixture(scope="session")
def mlir():
    """The real MLIR: `.tblgen`, `.include_dirs` and `.library_dir`."""
    try:
        found = find_mlir()
    except ToolNotFoundError as error:
        _missing(f"needs MLIR: {error.hint}")
    if not found.include_dirs:
        _missing(f"needs the .td files that belong to {found.tblgen}")
    return found


@pytest.fixture(scope="session")
def require():
    """`require("ninja")` is that program's path. LLVM's programs are taken from beside mlir-tblgen."""

    def find(program):
        try:
            beside_tblgen = os.path.dirname(os.path.realpath(find_mlir().tblgen))
        except ToolNotFoundError:
            beside_tblgen = ""
        return (
            shutil.which(program, path=beside_tblgen)
            or shutil.which(program)
            or _missing(f"needs {program}: `make setup` installs it")
        )

    return find


@pytest.fixture(scope="session")
def compiler(mlir, require):
    """All that it takes to build a tool against libMLIR."""
    require("ninja")
    return require("c++")


@pytest.fixture(scope="session", autouse=True)
def _session_environment(tmp_path_factory):
    """Our own commands come first on PATH, and the user's settings and cache are out of reach."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", _search_path())
        patch.setenv("ODSBUILD_CACHE_DIR", str(tmp_path_factory.mktemp("session-cache")))
        for name in ("ODSBUILD_CACHE", "ODSBUILD_CACHE_MAX_SIZE", "NINJA_STATUS", "MAKEFLAGS"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(autouse=True)
def cache_dir(tmp_path_factory, monkeypatch):
    """Each test starts with an empty cache of its own."""
    directory = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("ODSBUILD_CACHE_DIR", str(directory))
    return directory


@pytest.fixture
def spy(tmp_path_factory, mlir):
    return Spy(tmp_path_factory.mktemp("spy"), mlir.tblgen)


@pytest.fixture
def empty_project(tmp_path, mlir, spy, require):
    require("ninja")
    return Project(tmp_path / "project", mlir, spy)


@pytest.fixture
def built(empty_project):
    """A small dialect, built once, with the spy's log emptied."""
    empty_project.with_demo().build()
    empty_project.spy.take()
    return empty_project


def invoke(root, words):
    """In this process, which is several times cheaper. Tests of errors and exit statuses start the real program."""
    with contextlib.chdir(root):
        return CliRunner().invoke(odsbuild, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def ask():
    """`ask(root, "explain")` is the report's JSON."""

    def ask(root, *words, status=0):
        if words[0] == "build":  # Ninja needs a real standard error to write to.
            return json.loads(run(["odsbuild", *words, "--json"], root, status).stdout)
        done = invoke(root, [*words, "--json"])
        assert done.exit_code == status, done.output
        return json.loads(done.stdout)

    return ask


@pytest.fixture
def read():
    """`read(root, "explain")` is the report as a pipe gets it."""

    def read(root, *words, status=0):
        done = invoke(root, words)
        assert done.exit_code == status, done.output
        return done.stdout

    return read


@pytest.fixture
def small(tmp_path, mlir, require):
    """A CMake project that has its sources, and is yet to be declared."""
    for program in ("cmake", "ninja"):
        require(program)
    return SmallProject(tmp_path, mlir)
