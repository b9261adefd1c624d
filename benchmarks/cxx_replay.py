"""Replays a CMake project's commits, and counts the C++ files that each would recompile with and without odsbuild.

    python -m benchmarks.cxx_replay BUILD_DIR [REVISIONS] [--count 200] [--touching 'include/*.td'] [--work DIR]

BUILD_DIR needs compile_commands.json and its generated headers. Nothing is compiled. Each file is preprocessed once, as
it stands in the checkout, so its includes and the names in its hand-written text are those of the newest commit. The
generators are run on the .td files of each commit and of its parent. A file is recompiled by both builds if the commit
touches a hand-written file that it reads; by the plain build if a generated file that it reads changed; and by odsbuild
only if the launcher's own comparison finds a change in its slice of one.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from odsbuild.cxx.invocation import parse_depfile
from odsbuild.cxx.slicing.plan import add_reached_names
from odsbuild.cxx.slicing.reachability import SlicedUnit
from odsbuild.cxx.slicing.sliced_header import SlicedHeader
from odsbuild.cxx.slicing.translation_unit import FLAGS

from odsbuild.cache.store import Cache
from odsbuild.cxx.compiler.command import CompileCommand, PassThroughError
from odsbuild.cxx.slicing.header import VERSION, HeaderPiece, words
from odsbuild.cxx.store.history import StoredCompile
from odsbuild.cxx.trimming.slices import HeaderCache, Slice, UsedNames
from odsbuild.support.disk import Disk
from odsbuild.support.files import read_bytes, write_atomically
from odsbuild.support.hashing import digest, digest_fields
from odsbuild.support.parallel import for_each


def git(repository: Path, *arguments: str) -> str:
    return subprocess.run(["git", "-C", repository, *arguments], capture_output=True, text=True, check=True).stdout


@dataclass
class Unit:
    """A C++ file at the newest commit. All paths are absolute."""

    source: str
    reads: set[str]
    sliced: list[SlicedHeader]
    usage: UsedNames


def load_unit(entry: dict[str, str], store: Cache, headers: HeaderCache, revision: str) -> Unit | None:
    """None if the launcher would pass the command through, or if the file cannot be preprocessed."""
    directory = entry["directory"]
    argv = shlex.split(entry["command"])
    key = digest_fields(VERSION, revision, directory, *argv)
    record = StoredCompile.load(store, (store.get("unit", key) or {}).get("record", ""))
    if record is None:
        try:
            command = CompileCommand(argv)
        except PassThroughError:
            return None
        with tempfile.NamedTemporaryFile() as depfile:
            flags = [*FLAGS, "-MD", "-MT", "object", "-MF", depfile.name]
            done = subprocess.run(
                [*command.bare_program, *command.arguments, *flags], cwd=directory, capture_output=True
            )
            if done.returncode:
                return None
            reads = parse_depfile(Path(depfile.name).read_bytes())
        disk = Disk(lambda path: read_bytes(os.path.join(directory, path)))
        plan = SlicedUnit(done.stdout, disk, headers, command.is_exact)
        record = StoredCompile()
        record.inputs = {os.path.normpath(os.path.join(directory, path)): "" for path in reads}
        record.headers = [header for header, _ in plan.slices]
        for header in record.headers:
            header.path = os.path.normpath(os.path.join(directory, header.path))
        record.usage = store.put_blob(plan.usage.to_bytes())
        store.put("unit", key, {"record": record.save(store)})
    usage = record.load_usage(store)
    assert usage is not None
    # Hundreds of files share most of their names.
    shared = UsedNames(*(set(map(sys.intern, group)) for group in (usage.names, usage.macros, usage.hazards)))
    return Unit(entry["file"], set(record.inputs), record.headers, shared)


@dataclass
class Generator:
    """One tblgen command, less its output options."""

    argv: list[str]
    output: str


def find_generators(build: Path) -> list[Generator]:
    """Reads the rules that CMake wrote for Ninja or for Make."""
    generators = {}
    for rules in [*build.glob("build.ninja"), *build.rglob("build.make")]:
        for line in rules.read_text().splitlines():
            if "tblgen" not in line or ".td" not in line or not line.startswith(("\t", "  COMMAND = ")):
                continue
            directory = str(build)
            for step in line.removeprefix("  COMMAND = ").replace("$$", "$").split(" && "):
                argv = shlex.split(step)
                if argv[0] == "cd":
                    directory = argv[1]
                elif "tblgen" in os.path.basename(argv[0]) and "-o" in argv:
                    output = os.path.normpath(os.path.join(directory, argv[argv.index("-o") + 1]))
                    kept = [
                        word
                        for before, word in zip(["", *argv], argv, strict=False)
                        if not {before, word} & {"-o", "-d"} and word != "--write-if-changed"
                    ]
                    generators[output] = Generator([os.path.join(directory, kept[0]), *kept[1:]], output)
    return list(generators.values())


class GeneratorFailedError(Exception):
    """The installed tblgen cannot read that commit's .td files."""


class Past:
    """What the generators made of any commit. A generator runs again only if a file that it read is different."""

    def __init__(self, repository: Path, build: Path, generators: list[Generator], scratch: Path, store: Cache) -> None:
        self._repository = repository
        self._build = build
        self._generators = generators
        self._scratch = scratch
        self._store = store
        self._checked_out: dict[str, str] = {}

    def outputs(self, revision: str) -> dict[str, str]:
        """The digest of each output that exists at that commit."""
        listing = (
            line.split(None, 3) for line in git(self._repository, "ls-tree", "-rz", revision).split("\0") if line
        )
        files = {path: blob for _, _, blob, path in listing if path.endswith(".td")}
        outputs: dict[str, str] = {}
        missing = []
        for generator in self._generators:
            if any(self._relative(word) not in files for word in generator.argv if self._is_own_td(word)):
                continue
            for reads, output in self._runs(generator):
                if reads.items() <= files.items():
                    outputs[generator.output] = output
                    break
            else:
                missing.append(generator)
        if missing:
            self._check_out(files)
            for_each(missing, lambda generator: outputs.update({generator.output: self._generate(generator, files)}))
        if "" in outputs.values():
            raise GeneratorFailedError
        return outputs

    def _is_own_td(self, word: str) -> bool:
        return word.endswith(".td") and Path(word).is_relative_to(self._repository)

    def _relative(self, path: str) -> str:
        return os.path.relpath(path, self._repository)

    def _runs(self, generator: Generator) -> list[tuple[dict[str, str], str]]:
        return list((self._store.get("runs", digest_fields(*generator.argv)) or {}).get("runs", []))

    def _check_out(self, files: dict[str, str]) -> None:
        for path in self._checked_out.keys() - files.keys():
            (self._scratch / path).unlink()
        for path, blob in files.items():
            if self._checked_out.get(path) != blob:
                content = subprocess.check_output(["git", "-C", self._repository, "cat-file", "blob", blob])
                write_atomically(str(self._scratch / path), content)
        self._checked_out = files

    def _generate(self, generator: Generator, files: dict[str, str]) -> str:
        """The output's digest, or nothing if the generator fails."""
        moved = [
            word if str(self._build) in word else word.replace(str(self._repository), str(self._scratch))
            for word in generator.argv
        ]
        with tempfile.TemporaryDirectory() as directory:
            done = subprocess.run([*moved, "-o", "out", "-d", "deps"], cwd=directory, capture_output=True)
            if done.returncode:
                return ""
            output = self._store.put_blob(Path(directory, "out").read_bytes())
            paths = [*moved, *Path(directory, "deps").read_text().split()]
        reads = {path: files[path] for word in paths if (path := os.path.relpath(word, self._scratch)) in files}
        runs = [(reads, output), *self._runs(generator)]
        self._store.put("runs", digest_fields(*generator.argv), {"runs": runs})
        return output


@dataclass
class Counts:
    """The files that one commit recompiles."""

    commit: str
    hand_written: int = 0
    plain: int = 0
    odsbuild: int = 0
    # How many files each declaration made odsbuild recompile.
    causes: Counter[str] = field(default_factory=Counter)


class Judge:
    def __init__(self, units: list[Unit], store: Cache, headers: HeaderCache) -> None:
        self._units = units
        self._headers = headers
        self._content = cache(store.get_blob)
        self._header = cache(lambda output: headers.get(self._content(output) or b""))
        self._names_in = cache(_written_names)

    def count(self, commit: str, touched: set[str], before: dict[str, str], after: dict[str, str]) -> Counts:
        counts = Counts(commit)
        regenerated = {path for path in before.keys() | after.keys() if before.get(path) != after.get(path)}
        for unit in self._units:
            if not unit.reads.isdisjoint(touched):
                counts.hand_written += 1
                counts.plain += 1
                counts.odsbuild += 1
            elif changed := unit.reads & regenerated:
                causes = set(self._causes(unit, changed, before, after))
                counts.plain += 1
                counts.odsbuild += bool(causes)
                counts.causes.update(causes)
        return counts

    def _causes(self, unit: Unit, changed: set[str], before: dict[str, str], after: dict[str, str]) -> Iterator[str]:
        sliced = {header.path: header for header in unit.sliced}
        usage = self._usage_before(unit, before)
        for path in changed:
            now = sliced.get(path)
            made = (
                now.slice_again(self._content(before[path]), self._headers, usage) if now and path in before else None
            )
            if now is None or not isinstance(made, Slice) or path not in after:
                yield os.path.basename(path)
                continue
            then = SlicedHeader(path, now.spelling, now.guards, now.is_system, "", digest(made.text), made.declarations)
            yield from (subject for _, subject, _ in then.changes(self._content(after[path]), self._headers, usage))

    def _usage_before(self, unit: Unit, outputs: dict[str, str]) -> UsedNames:
        """Older declarations may name others that today's do not."""
        usage = UsedNames(set(unit.usage.names), unit.usage.macros, unit.usage.hazards)
        older = [
            (self._header(outputs[header.path]), header.guards) for header in unit.sliced if header.path in outputs
        ]
        add_reached_names(
            usage, [(header, guards, self._names_in) for header, guards in older if not isinstance(header, str)]
        )
        return usage


def _written_names(piece: HeaderPiece) -> set[str]:
    return words(piece.text)


def replay(build: Path, selection: list[str], work: Path) -> tuple[list[Counts], dict[str, int]]:
    """`selection` is given to `git rev-list`. Returns each commit's counts, and how much was left out."""
    settings = (build / "CMakeCache.txt").read_text().splitlines()
    source = next(line.partition("=")[2] for line in settings if line.startswith("CMAKE_HOME_DIRECTORY:"))
    repository = Path(git(Path(source), "rev-parse", "--show-toplevel").strip())
    entries = json.loads((build / "compile_commands.json").read_text())
    store = Cache(str(work / "cache"), "on", 1 << 40)
    headers = HeaderCache(store)

    head = git(repository, "rev-parse", "HEAD")
    loaded: list[Unit | None] = []
    for_each(entries, lambda entry: loaded.append(load_unit(entry, store, headers, head)))
    units = [unit for unit in loaded if unit]
    read = {path for unit in units for path in unit.reads}
    generators = [generator for generator in find_generators(build) if generator.output in read]

    results = []
    commits = git(repository, "rev-list", "--first-parent", "--min-parents=1", *selection).split()
    judge = Judge(units, store, headers)
    with tempfile.TemporaryDirectory() as scratch:
        past = Past(repository, build, generators, Path(scratch), store)
        for commit in commits:
            try:
                after, before = past.outputs(commit), past.outputs(f"{commit}^")
            except GeneratorFailedError:
                continue
            names = git(repository, "diff", "--name-only", "--no-renames", "-z", f"{commit}^", commit).split("\0")
            results.append(judge.count(commit, {str(repository / name) for name in names}, before, after))
    scope = {"files": len(units), "files_left_out": len(entries) - len(units), "generators": len(generators)}
    return results, {**scope, "commits": len(results), "commits_left_out": len(commits) - len(results)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("build", type=Path, help="a CMake build tree with compile_commands.json")
    parser.add_argument("revisions", nargs="?", default="HEAD", help="a commit or a range, as git takes them")
    parser.add_argument("--count", type=int, default=200, help="at most this many commits, the newest first")
    parser.add_argument("--touching", default="*.td", help="only commits that touch these paths")
    parser.add_argument("--work", type=Path, help="keep the preprocessing and the generators' outputs here")
    parser.add_argument("--json", action="store_true", help="print each commit's counts too")
    options = parser.parse_args()
    for needed in ("CMakeCache.txt", "compile_commands.json"):
        if not (options.build / needed).is_file():
            parser.error(f"{options.build} has no {needed}: configure it with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    selection = [f"--max-count={options.count}", options.revisions, "--", options.touching]
    with tempfile.TemporaryDirectory() as temporary:
        results, scope = replay(options.build.resolve(), selection, (options.work or Path(temporary)).resolve())
    totals = {kind: sum(getattr(counts, kind) for counts in results) for kind in ("plain", "odsbuild", "hand_written")}
    if options.json:
        each = [{**vars(counts), "causes": dict(counts.causes.most_common(5))} for counts in results]
        print(json.dumps({**scope, **totals, "each": each}, indent=1))
        return
    print(", ".join(f"{name.replace('_', ' ')}: {number}" for name, number in scope.items()))
    for kind, total in totals.items():
        median = statistics.median([getattr(counts, kind) for counts in results] or [0])
        share = total / (totals["plain"] or 1)
        print(f"{kind.replace('_', '-'):<13}{total:>7} files  {share:>6.1%}  median {median:g} a commit")


if __name__ == "__main__":
    main()
