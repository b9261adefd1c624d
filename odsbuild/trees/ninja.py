"""Finding Ninja, and asking it about a tree."""

from __future__ import annotations

import functools
import os
import re
import subprocess

from odsbuild.support import jobserver
from odsbuild.support.errors import OdsbuildError
from odsbuild.support.process import find_program


def find_ninja() -> str:
    ninja = find_program("ninja") or find_program("ninja-build")
    if ninja is None:
        hint = "run `sudo apt-get install ninja-build`, `conda install -c conda-forge ninja` or `brew install ninja`"
        raise OdsbuildError("cannot find Ninja", hint=hint)
    return ninja


def ask_ninja(ninja: str, directory: str, *words: str) -> subprocess.CompletedProcess[str]:
    """Run Ninja to its end, and keep what it prints."""
    return subprocess.run(
        [ninja, *words],
        cwd=directory,
        env={**jobserver.without_jobserver(), "NINJA_STATUS": ""},
        capture_output=True,
        text=True,
        errors="surrogateescape",
    )


def inputs_of(ninja: str, directory: str, target: str) -> list[str]:
    """The paths of the files that a target's own step depends on."""
    listed = ask_ninja(ninja, directory, "-t", "query", target).stdout.partition("\n  outputs:")[0]
    return [os.path.join(directory, name) for name in re.findall(r"(?m)^    (?:\|+ )?(.+)", listed)]


def sources_of(ninja: str, directory: str, file: str, paths: set[str]) -> set[str]:
    """The files that no step makes, and from which the steps in that Ninja file make any of the paths."""
    wanted = set(map(os.path.realpath, paths))
    endings = set(map(os.path.basename, paths | wanted))
    lines = ask_ninja(ninja, directory, "-f", file, "-t", "targets", "all").stdout.splitlines()
    names = (name for line in lines if os.path.basename(name := line.rpartition(": ")[0]) in endings)
    targets = [name for name in names if os.path.realpath(os.path.join(directory, name)) in wanted]
    graph = ask_ninja(ninja, directory, "-f", file, "-t", "graph", *targets).stdout if targets else ""
    made = set(re.findall(r'-> ("\w+")', graph))
    nodes = re.findall(r'(?m)^("\w+") \[label="(.*)"\]$', graph)
    return {os.path.normpath(os.path.join(directory, name)) for node, name in nodes if node not in made}


def not_needed(ninja: str, directory: str, files: list[str], targets: list[str]) -> list[str]:
    """Those of the files that Ninja does not build for the targets, or with none, for its default ones."""
    graph = ask_ninja(ninja, directory, "-t", "graph", *targets).stdout if files else ""
    return [file for file in files if f'[label="{file}"]' not in graph]


def unbuildable(ninja: str, directory: str, targets: list[str]) -> dict[str, str]:
    """The targets that Ninja refuses to start on and that its default build does not need, each with the reason.

    Ninja stops at the first such target before it builds any, even with -k.
    """

    def refusal(*wanted: str) -> tuple[str, str]:
        said = ask_ninja(ninja, directory, "-n", "--", *wanted).stderr
        if missing := re.search(r"'(.*)', needed by '(.*)', missing", said):
            return missing[2], f"it needs {missing[1]}, which does not exist"
        unknown = re.search(r"unknown target '(.*?)'(,|$)", said, re.MULTILINE)
        return (unknown[1], "no target uses it") if unknown else ("", "")

    needed = functools.cache(lambda: refusal()[0])
    found: dict[str, str] = {}
    while rest := [target for target in targets if target not in found]:
        target, reason = refusal(*rest)
        if target not in rest or target == needed():
            break
        found[target] = reason
    return found
