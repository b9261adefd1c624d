"""The cases in this directory's .cases files. Each starts at a line `--- name`, or `--- name: expected message`."""

from pathlib import Path


def _read(name):
    text = (Path(__file__).parent / name).read_text(encoding="utf-8")
    return dict(case.split("\n", 1) for case in f"\n{text}".split("\n--- ")[1:])


VALID = {name: f"{text}\n" for name, text in _read("valid.cases").items()}
INVALID = {name: f"{text}\n" for name, text in _read("invalid.cases").items()}
# llvm-tblgen hangs, crashes, runs out of memory or makes a wrong record on most of these.
RUNAWAY = {name: f"{text}\n" for name, text in _read("runaway.cases").items()}
