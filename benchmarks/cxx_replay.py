"""Replays a CMake project's commits, and counts the C++ files that each would recompile with and without odsbuild.

    python -m benchmarks.cxx_replay BUILD_DIR [REVISIONS] [--count 200] [--touching 'include/*.td'] [--work DIR]

BUILD_DIR needs compile_commands.json and its generated headers. Nothing is compiled. The generators are run on the .td
files of each commit and of its parent. The plain build recompiles a file if anything that it reads changed. For
odsbuild, the launcher's own code decides as in the default mode, with these approximations:

- Each file is preprocessed once, as it stands in the checkout. So the files that it reads, its own text, and the
  headers that a commit leaves alone are those of the newest commit.
- Both versions of an edited header are preprocessed by themselves, under the macros that the file had there. An edit to
  a macro is not followed into other files. If the newest version comes out otherwise than in the whole file, or the
  commit adds or removes the header, the file counts as compiled, for the reason `not_replayed`.
- The check of an edited header reads that header's include closure, and passes.
- No compile gave a warning. An object holds the line of each assertion that the file reaches in a hand-written header.
  It holds no line of a generated header, unless it has debug information or a sanitizer.
"""

from __future__ import annotations

import argparse
import gc
import json
import os
import shutil
import statistics
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.history import commits_of, git, git_bytes, require_programs, top_of
from benchmarks.replay.generators import GeneratorFailedError, Past, find_generators
from benchmarks.replay.units import SharedStore, SourceFile, load_file, reader_version
from benchmarks.replay.verdict import Judge
from benchmarks.replay.versions import Rewriter
from odsbuild.cache.store import Cache
from odsbuild.cxx.reasons import StoredReason

_UNLIMITED = 1 << 40
_MOST_REASONS = 20


@dataclass
class Counts:
    """The files that one commit recompiles."""

    commit: str
    plain: int = 0
    odsbuild: int = 0
    # Those whose own source it edits.
    edited: int = 0
    # The others that read a hand-written header which it edits, and those of them that odsbuild compiles.
    includers: int = 0
    includers_compiled: int = 0
    # Why odsbuild compiles each file that is not edited.
    reasons: dict[str, list[StoredReason]] = field(default_factory=dict)


def _count(commit: str, files: list[SourceFile], judge: Judge, written: set[str], generated: set[str]) -> Counts:
    counts = Counts(commit)
    for file in files:
        is_includer = not file.reads.isdisjoint(written)
        if is_includer or not file.reads.isdisjoint(generated):
            counts.plain += 1
            if file.path in written:
                counts.edited += 1
                counts.odsbuild += 1
                continue
            if reasons := judge.reasons(file):
                counts.odsbuild += 1
                counts.reasons[file.path] = reasons
            counts.includers += is_includer
            counts.includers_compiled += is_includer and bool(reasons)
    return counts


def _written_changes(repository: Path, commit: str, read: set[str]) -> dict[str, tuple[bytes | None, bytes | None]]:
    """The content of each of those files that the commit edits, before and after it."""
    fields = git(repository, "diff", "--raw", "--no-abbrev", "--no-renames", "-z", f"{commit}^", commit).split("\0")
    changes = {}
    for row, name in zip(fields[::2], fields[1::2], strict=False):
        if (path := str(repository / name)) in read:
            before, after = (
                git_bytes(repository, "cat-file", "blob", blob) if blob.strip("0") else None
                for blob in row.split()[2:4]
            )
            changes[path] = (before, after)
    return changes


def _repository_of(build: Path) -> Path:
    for line in (build / "CMakeCache.txt").read_text(errors="replace").splitlines():
        if line.startswith("CMAKE_HOME_DIRECTORY:"):
            return top_of(Path(line.partition("=")[2]))
    raise SystemExit(f"{build}/CMakeCache.txt names no source directory")


def _entries_of(build: Path) -> list[dict[str, str]]:
    try:
        entries = json.loads((build / "compile_commands.json").read_text())
        return [{name: entry[name] for name in ("directory", "command")} for entry in entries]
    except (ValueError, LookupError, TypeError):
        raise SystemExit(f"{build}/compile_commands.json is not as CMake writes it") from None


def _progress(what: str, count: int) -> Iterator[int]:
    for number in range(count):
        if sys.stderr.isatty():
            print(f"\r{what}: {number + 1} of {count}", end="\n" * (number + 1 == count), file=sys.stderr)
        yield number


def replay(build: Path, selection: list[str], work: Path, sample: int = 1) -> tuple[list[Counts], dict[str, int]]:
    """`selection` is given to `git rev-list`. Returns each commit's counts, and how much was left out."""
    repository, entries = _repository_of(build), _entries_of(build)[::sample]
    commits = commits_of(repository, *selection)
    # What the tools wrote outlasts an edit to the launcher. What the launcher made of that does not.
    (work / "tools").mkdir(parents=True, exist_ok=True)
    kept = Cache(str(work / "tools"), "on", _UNLIMITED)
    reading = work / f"read-{reader_version()}"
    for outdated in set(work.glob("read-" + "[0-9a-f]" * 12)) - {reading}:
        shutil.rmtree(outdated)
    store = SharedStore(Cache(str(reading), "on", _UNLIMITED))

    head = git(repository, "rev-parse", "HEAD") + git(repository, "diff", "HEAD")
    files = [file for at in _progress("files", len(entries)) if (file := load_file(entries[at], head, store, kept))]
    if not files:
        raise SystemExit(f"no C++ file of {build} can be preprocessed: generate its headers first")
    read = {path for file in files for path in file.reads}
    generators = [generator for generator in find_generators(build) if generator.output in read]

    results = []
    rewriter = Rewriter(store, kept)
    with tempfile.TemporaryDirectory() as scratch:
        past = Past(repository, build, generators, Path(scratch), kept)
        for commit in (commits[at] for at in _progress("commits", len(commits))):
            try:
                after, before = past.outputs(commit), past.outputs(f"{commit}^")
            except GeneratorFailedError:
                continue
            written = _written_changes(repository, commit, read)
            generated = {
                path: (kept.get_blob(before.get(path, "")), kept.get_blob(after.get(path, "")))
                for path in before.keys() | after.keys()
                if before.get(path) != after.get(path)
            }
            results.append(_count(commit, files, Judge(rewriter, written | generated), set(written), set(generated)))
            rewriter.forget()
    scope = {"files": len(files), "files_left_out": len(entries) - len(files), "generators": len(generators)}
    return results, {**scope, "commits": len(results), "commits_left_out": len(commits) - len(results)}


def _print_summary(results: list[Counts]) -> None:
    rows = {
        "plain": ("plain", "plain"),
        "odsbuild": ("odsbuild", "plain"),
        "edited themselves": ("edited", "plain"),
        "others that read an edited hand-written header": ("includers", "includers"),
        "those of them that odsbuild compiles": ("includers_compiled", "includers"),
    }
    for title, names in rows.items():
        own, whole = ([getattr(counts, name) for counts in results] for name in names)
        share, median = sum(own) / (sum(whole) or 1), statistics.median(own or [0])
        print(f"{title:<47}{sum(own):>7} files  {share:>6.1%}  median {median:g} a commit")
    firsts = [reasons[0] for counts in results for reasons in counts.reasons.values()]
    print("\nfiles by the kind of their first reason")
    for kind, number in Counter(kind for kind, _, _ in firsts).most_common():
        print(f"{number:>7}  {kind}")
    print("\nthe most frequent first reasons")
    for (kind, *details), number in Counter(firsts).most_common(_MOST_REASONS):
        shortened = (os.path.basename(each) if each.startswith("/") and " " not in each else each for each in details)
        print(f"{number:>7}  {kind}: {', '.join(filter(None, shortened))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("build", type=Path, help="a CMake build tree with compile_commands.json")
    parser.add_argument("revisions", nargs="?", default="HEAD", help="a commit or a range, as git takes them")
    parser.add_argument("--count", type=int, default=200, help="at most this many commits, the newest first")
    parser.add_argument("--touching", metavar="PATHS", help="only commits that touch these, as git takes them")
    parser.add_argument("--sample", type=int, default=1, metavar="N", help="only every Nth file, for a quick estimate")
    parser.add_argument("--work", type=Path, help="keep the preprocessing and the generators' outputs here")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write each commit's counts and reasons there")
    options = parser.parse_args()
    for needed in ("CMakeCache.txt", "compile_commands.json"):
        if not (options.build / needed).is_file():
            parser.error(f"{options.build} has no {needed}: configure it with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    if min(options.count, options.sample) < 1:
        parser.error("--count and --sample need a number from 1 up")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"{options.json.parent} is not a directory")
    require_programs("git")
    gc.set_threshold(200_000)  # Each collection walks the declarations of all the files.
    selection = [f"--max-count={options.count}", options.revisions, "--", *filter(None, [options.touching])]
    with tempfile.TemporaryDirectory() as temporary:
        work = (options.work or Path(temporary)).resolve()
        results, scope = replay(options.build.resolve(), selection, work, options.sample)
    print(", ".join(f"{name.replace('_', ' ')}: {number}" for name, number in scope.items()))
    _print_summary(results)
    if options.json:
        options.json.write_text(json.dumps({**scope, "each": list(map(vars, results))}, indent=1))


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        raise SystemExit(f"error: {error}") from None
