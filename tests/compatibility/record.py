"""Records a release as fixtures: `python -m tests.compatibility.record BIN_DIR [NAME]`. BIN_DIR has its commands."""

import json
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

from tests.compatibility.scenario import HERE, Scenario
from tests.compatibility.storage import installed_python, pack, places
from tests.helpers.projects import run, write

CMAKE_TREES = ("cmake", "dialect/fast")
LEFT_OUT = re.compile(
    # Ninja's logs hold hashes of commands, and so of paths.
    r"\.ninja_|__pycache__|every-key"
    # CMake's own files.
    rf"|^({'|'.join(CMAKE_TREES)})/(?!\.odsbuild/|.*\.ninja$|[^/]*\.(inc|md)$)"
    # What the compiler makes. A precompiled header takes megabytes.
    r"|/(main|tool|(Ops|Unjoined)\.\d)$|\.(o|gch)$"
)
CMAKE_SETTINGS = ("CMAKE_HOME_DIRECTORY:", "CMAKE_GENERATOR:", "CMAKE_MAKE_PROGRAM:", "ODSBUILD_")


def find_mlir():
    """The tool, and the directories beside it, as `odsbuild doctor` spells them."""
    findings = json.loads(run(["odsbuild", "doctor", "--json"], status=None).stdout)["findings"]
    tblgen = next(finding["value"] for finding in findings if finding["name"] == "tblgen").split()[0]
    prefix = Path(tblgen).resolve().parents[1]
    return SimpleNamespace(tblgen=tblgen, include_dirs=[prefix / "include"], library_dir=prefix / "lib")


def record_shell_launchers(root, destination, placeholders):
    """A Python with a space in its path cannot stand after `#!`, so its launchers are shell scripts."""
    environment, link = installed_python().parents[1], root.with_name("with space")
    link.symlink_to(environment)
    python, tree = link / "bin/python", root / "cmake"
    run([python, shutil.which("odsbuild"), "cmake-file", "--prepare", tree])
    linked = {name: link / placeholders[name].relative_to(environment) for name in ("@LIBRARY_DIR@", "@PACKAGE@")}
    for script in (tree / ".odsbuild/bin").iterdir():
        pack(script, destination / script.name, {**placeholders, **linked, "@PYTHON@": python})


def record(scratch, name=None):
    destination = HERE / "releases" / (name or run(["odsbuild", "--version"]).text.split()[-1])
    destination.mkdir(parents=True)
    root, mlir = scratch / "project", find_mlir()
    scenario, placeholders = Scenario(root, mlir), places(root, mlir)
    scenario.build_trees()
    for path in root.rglob("*"):
        if path.is_file() and not LEFT_OUT.search(str(path.relative_to(root))):
            pack(path, destination / "files" / path.relative_to(root), placeholders)
    for tree in CMAKE_TREES:
        settings = [line for line in scenario.lines(f"{tree}/CMakeCache.txt") if line.startswith(CMAKE_SETTINGS)]
        write(scratch / "settings", "\n".join(["# The entries that concern odsbuild.", *settings, ""]))
        pack(scratch / "settings", destination / "files" / tree / "CMakeCache.txt", placeholders)
    record_shell_launchers(root, destination / "shell-launchers", placeholders)
    scenario.use_the_rest()
    write(destination / "interface.txt", "".join(f"{fact}\n" for fact in sorted(scenario.facts)))


if __name__ == "__main__":
    os.environ["PATH"] = os.path.abspath(sys.argv[1]) + os.pathsep + os.environ["PATH"]
    with tempfile.TemporaryDirectory() as directory:
        record(Path(directory).resolve(), *sys.argv[2:])
