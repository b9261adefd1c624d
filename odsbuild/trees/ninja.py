"""Finding Ninja, and starting it within the user's job limit."""

from __future__ import annotations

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
