"""scripts/setup.sh on a machine that has nothing: a PATH with no tools on it, and no real package manager."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MLIR_PACKAGES = "mlir-22-tools libmlir-22-dev llvm-22-dev"


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def setup(tmp_path):
    """Runs a copy of the script whose virtual environment is ready."""
    (tmp_path / "scripts").mkdir()
    shutil.copy(ROOT / "scripts/setup.sh", tmp_path / "scripts")
    script(tmp_path / ".venv/bin/python", f'[ "$1" = -m ] || exec "{sys.executable}" "$@"')
    for name in ("pyproject.toml", ".venv/installed.toml"):
        (tmp_path / name).touch()
    script(tmp_path / "bin/id", "echo 0")
    for program in ("cmp", "dirname", "env"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))

    def run(*words, **variables):
        environment = {"PATH": str(tmp_path / "bin"), "ODSBUILD_TBLGEN": "absent-tblgen", **variables}
        return subprocess.run([tmp_path / "scripts/setup.sh", *words], env=environment, capture_output=True, text=True)

    return run


def test_without_apt_it_prints_a_command_for_each_package_manager(setup):
    result = setup("demo")
    assert result.returncode == 1
    assert result.stderr.splitlines()[1:] == [
        f"  sudo apt-get install ninja-build g++ {MLIR_PACKAGES} cmake",
        "  conda install -c conda-forge ninja cxx-compiler mlir=22 llvmdev=22 cmake",
        "  brew install ninja llvm@22 cmake",
    ]


def test_it_says_what_it_installs_and_reports_a_failure(setup, tmp_path):
    script(tmp_path / "bin/apt-get", "exit 100")
    result = setup("test")
    assert result.returncode == 1
    assert f"about to install, with apt-get: ninja-build g++ {MLIR_PACKAGES} cmake llvm-22-tools" in result.stdout
    assert "apt-get failed" in result.stderr


def test_linting_needs_no_system_package(setup):
    result = setup("python")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def logging_python(path, usable_if):
    """Passes the script's test of an interpreter if that shell condition holds, and prints any other call."""
    script(path, f'if [ "$1" = -c ]; then {usable_if}; else echo "{path.name} $*"; fi')


def test_a_python_without_ensurepip_gets_debians_package(setup, tmp_path):
    logging_python(tmp_path / "bin/python3", "[ -e installed ]")
    script(tmp_path / "bin/apt-get", 'case "$*" in install*python3-venv) : >installed;; esac')
    result = setup("venv", "new")
    assert (result.returncode, result.stdout.splitlines()[-1]) == (0, "python3 -m venv --clear new")


def test_the_chosen_python_replaces_a_venv_that_another_made(setup, tmp_path):
    (tmp_path / ".venv/pyvenv.cfg").touch()
    assert setup("python", PYTHON=sys.executable).stdout == ""
    logging_python(tmp_path / "my tools/chosen", "true")
    assert "chosen -m venv --clear .venv" in setup("python", PYTHON=str(tmp_path / "my tools/chosen")).stdout


def test_a_chosen_python_that_is_unusable_is_named_and_not_replaced(setup, tmp_path):
    logging_python(tmp_path / "bin/python3", "true")
    result = setup("python", PYTHON="python2")
    assert (result.returncode, result.stdout) == (1, "")
    assert "python2 is not Python 3.11 or later" in result.stderr


def test_a_folder_that_is_no_venv_is_never_cleared(setup):
    result = setup("venv", "scripts", PYTHON=sys.executable)
    assert result.returncode == 1
    assert "scripts is in the way" in result.stderr


def test_ci_fails_at_once_without_micromamba(setup, tmp_path):
    command = [shutil.which("bash"), ROOT / ".ci/run"]
    result = subprocess.run(command, env={"PATH": str(tmp_path / "bin")}, capture_output=True, text=True)
    assert result.returncode == 1
    assert "micromamba is not on PATH" in result.stderr
