"""Running Ninja within the user's job limit, and ending it when we are ended."""

from __future__ import annotations

import os
import re
import select
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import IO

from odsbuild.boot import STEPS
from odsbuild.support import jobserver
from odsbuild.support.process import core_count
from odsbuild.trees.ninja import ask_ninja

_FIRST_JOBSERVER_CLIENT = (1, 13)
# The commands that wait for their turn, or that do no work.
_TAKES_TURNS = re.compile(
    rf'/\.odsbuild/bin/odsbuild-(batch|ticket|tblgen|triggers)\b|{STEPS} (scan|emit) |: >"\$f"; done$|(^|&& )(:|true)$'
)
# With one of these, the tool runs outside a turn, or one turn may wait for another.
_RUNS_MORE = re.compile(r"--odsbuild-mend=| \| ")
_STEPS_END_SECONDS = 2.0


def run_ninja(command: list[str], directory: str, jobs: int | None, output: IO[str] | None) -> int:
    """Ninja's exit status. A signal that would end us ends Ninja and its steps first, so that every token is back."""
    received: list[int] = []
    running: list[subprocess.Popen[bytes]] = []

    def pass_on(number: int, _frame: object) -> None:
        received.append(number)
        for ninja in running:
            ninja.send_signal(number if number == signal.SIGINT else signal.SIGTERM)

    with within_limit(command, directory, jobs) as (limited, environment), _pipe() as (reading, writing):
        signals = jobserver.EndingSignals(pass_on)
        # Ninja would die of it with no clean-up, and a terminal sends it to us both.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGQUIT])
        try:
            running.append(subprocess.Popen(limited, cwd=directory, env=environment, stdout=output, close_fds=False))
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            writing.close()
            if received:
                running[0].terminate()
            status = running[0].wait()
            if received:
                # Ninja waits only for each step's shell. The pipe ends with the last process that has inherited it.
                select.select([reading], [], [], _STEPS_END_SECONDS)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            signals.restore()
    if received:
        signal.raise_signal(received[0])
    return status


@contextmanager
def within_limit(command: list[str], directory: str, jobs: int | None) -> Iterator[tuple[list[str], dict[str, str]]]:
    """A Ninja command with the user's job limit, and its environment.

    Under a jobserver Ninja starts many steps, each of which waits for a token. If some would not wait, Ninja takes the
    tokens itself, though only when a step ends. For one that cannot, those that are free now are held.
    """
    ninja, *arguments = command
    environment, address = jobserver.without_jobserver(), jobserver.address()
    if jobs or not address:
        yield [ninja, *([f"-j{jobs}"] if jobs else []), *arguments], environment
        return
    with closing(jobserver.Jobserver()) as tokens:
        environment[jobserver.ADDRESS_VARIABLE] = address
        if tokens.is_in_reach and _all_take_turns(command, directory):
            with tempfile.NamedTemporaryFile(prefix="odsbuild-slot-") as slot:
                environment[jobserver.SLOT_VARIABLE] = slot.name
                yield [ninja, f"-j{core_count() + 2}", *arguments], environment
        elif tokens.is_in_reach and address.startswith(jobserver.FIFO) and _is_client(ninja, directory):
            yield command, dict(os.environ)
        else:
            jobs = 1
            while jobs <= core_count() and tokens.take():
                jobs += 1
            yield [ninja, f"-j{jobs}", *arguments], environment


def _is_client(ninja: str, directory: str) -> bool:
    numbers = re.findall(r"\d+", ask_ninja(ninja, directory, "--version").stdout)
    return tuple(map(int, numbers[:2])) >= _FIRST_JOBSERVER_CLIENT


def _all_take_turns(command: list[str], directory: str) -> bool:
    planned = ask_ninja(command[0], directory, "-n", "-v", *command[1:])
    lines = [line for line in planned.stdout.splitlines() if not line.startswith("ninja: ")]
    return not planned.returncode and all(_TAKES_TURNS.search(line) and not _RUNS_MORE.search(line) for line in lines)


@contextmanager
def _pipe() -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The two ends of a pipe that Ninja and its steps inherit."""
    ends = os.pipe()
    for end in ends:
        os.set_inheritable(end, True)
    with open(ends[0], "rb", buffering=0) as reading, open(ends[1], "wb", buffering=0) as writing:
        yield reading, writing
