"""A compiler launcher for the plain tree of `benchmarks.commits`, which compiles few files more than once.

    python plain_compile.py TIMES LOG SAMPLE OTHER_TREE COMPILER ARGS...

A file that TIMES does not list is compiled, and gets a line `OBJECT SECONDS` there. For any other, the preprocessor
writes the depfile and the object is copied from OTHER_TREE. So Ninja runs the very steps that a plain build would.
LOG gets a line of the same form, with the CPU time that was really spent.

A machine's speed drifts. So every twelfth file of a build, from the first on, is compiled all the same, and SAMPLE gets
its new time.
"""

from __future__ import annotations

import os
import resource
import shutil
import subprocess
import sys

_ONLY_DEPENDENCIES = {"-MD": "-M", "-MMD": "-MM"}
_FILES_PER_SAMPLE = 12


def read_times(path: str | os.PathLike[str]) -> dict[str, float]:
    if not os.path.exists(path):
        return {}
    with open(path) as lines:
        try:
            return {name: float(seconds) for name, seconds in (line.rsplit(" ", 1) for line in lines if line.strip())}
        except ValueError:
            raise SystemExit(f"each line of {path} must be `OBJECT SECONDS`") from None


def _note(path: str, output: str, *spenders: int) -> None:
    seconds = sum(usage.ru_utime + usage.ru_stime for usage in map(resource.getrusage, spenders))
    with open(path, "a") as file:
        file.write(f"{output} {seconds:.3f}\n")


def main() -> None:
    times, log, sample, other_tree, *command = sys.argv[1:]
    at = command.index("-o")
    output = command[at + 1]
    ready = os.path.join(other_tree, output)
    is_timed = output in read_times(times)
    is_spared = is_timed and len(read_times(log)) % _FILES_PER_SAMPLE
    # A precompiled header fits only its own tree.
    if is_spared and output.endswith(".o") and os.path.isfile(ready) and _ONLY_DEPENDENCIES.keys() & command:
        words = [*command[:at], *command[at + 2 :], "-w"]
        status = subprocess.call([_ONLY_DEPENDENCIES.get(word, word) for word in words if word != "-c"])
        shutil.copyfile(ready, output)
    else:
        status = subprocess.call(command)
        if not status:
            _note(sample if is_timed else times, output, resource.RUSAGE_CHILDREN)
    _note(log, output, resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    os._exit(bool(status))  # Whatever ran after the note would count as the plain build's.


if __name__ == "__main__":
    main()
