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

    def run(level):
        environment = {"PATH": str(tmp_path / "bin"), "ODSBUILD_TBLGEN": "absent-tblgen"}
        return subprocess.run([tmp_path / "scripts/setup.sh", level], env=environment, capture_output=True, text=True)

    return run


def test_without_apt_it_prints_a_command_for_each_package_manager(setup):
    result = setup("demo")
    assert result.returncode == 1
    assert result.stderr.splitlines()[1:] == [
        f"  sudo apt-get install ninja-build g++ {MLIR_PACKAGES}",
        "  conda install -c conda-forge ninja cxx-compiler mlir=22 llvmdev=22",
        "  brew install ninja llvm@22",
    ]


def test_it_says_what_it_installs_and_reports_a_failure(setup, tmp_path):
    script(tmp_path / "bin/apt-get", "exit 100")
    result = setup("test")
    assert result.returncode == 1
    assert f"about to install, with apt-get: ninja-build g++ {MLIR_PACKAGES} llvm-22-tools clang-22" in result.stdout
    assert "apt-get failed" in result.stderr


def test_linting_needs_no_system_package(setup):
    result = setup("python")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
