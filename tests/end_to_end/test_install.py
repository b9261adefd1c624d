"""Installed outside the checkout, odsbuild builds a copy of the sample."""

import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.helpers.projects import run

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_copy_builds_the_sample(tmp_path, mlir, require, way):
    require("ninja")
    source, venv = tmp_path / "source", tmp_path / "venv"
    for name in ("odsbuild", "rules", "sample_project"):
        shutil.copytree(
            ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__", "bazel-*", "build-*", ".*")
        )
    shutil.rmtree(source / "sample_project/build", ignore_errors=True)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    # The dependencies and the build backend are borrowed from this environment, so no network is needed.
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    pip = [sys.executable, "-m", "pip", "--isolated", "--disable-pip-version-check"]
    if way == "git":
        git = [require("git"), "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for words in (["init"], ["add", "."], ["commit", "-m", "All"]):
            run([*git, *words], source)
    run([*pip, "wheel", *offline, "-w", tmp_path, f"git+{source.as_uri()}" if way == "git" else source])
    run([sys.executable, "-m", "venv", "--without-pip", venv])
    run([*pip, "--python", venv / "bin/python", "install", "--no-deps", "--no-index", *tmp_path.glob("*.whl")])
    (site,) = venv.glob("lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    sample = shutil.move(source / "sample_project", tmp_path / "sample")
    shutil.rmtree(source)

    run([venv / "bin/odsbuild", "-C", sample, "build"])
    assert "class AddOp" in (sample / "build/gen/Calc/CalcOps.h.inc").read_text()
    assert str(site / "odsbuild/boot.py") in (sample / "build/build.ninja").read_text()
    assert "no work to do" in run(["ninja"], sample / "build").text
    module = Path(run([venv / "bin/odsbuild", "cmake-file"]).text.strip())
    assert module.is_file()
    assert module.is_relative_to(site)
