"""Finding Ninja, asking it about a tree, and starting it within the user's job limit."""

from __future__ import annotations

import functools
import re
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager

from odsbuild.support import jobserver
from odsbuild.support.errors import OdsbuildError
from odsbuild.support.process import core_count, find_program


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
        env=jobserver.without_jobserver(),
        capture_output=True,
        text=True,
        errors="surrogateescape",
    )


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


@contextmanager
def within_limit(command: list[str], jobs: int | None) -> Iterator[tuple[list[str], dict[str, str]]]:
    """A Ninja command with the user's job limit, and its environment.

    Few versions of Ninja can use a jobserver, so the free tokens are taken for it and held while it runs.
    """
    with closing(jobserver.Jobserver()) as tokens:
        if not jobs and jobserver.is_announced():
            jobs = 1
            while jobs <= core_count() and tokens.take():
                jobs += 1
        yield [command[0], *([f"-j{jobs}"] if jobs else []), *command[1:]], jobserver.without_jobserver()
