"""A range of a CMake project's commits, each really built with odsbuild, beside what the plain build would cost.

    python -m benchmarks.commits CHECKOUT FROM..TO [--target NAME] [--mode fast] [--work DIR] [-- CMAKE_ARGS...]

The commits are checked out in a copy, without submodules, and ccache is turned off. FROM is built first, and is not
counted. A time is the CPU time of `ninja` and all that it starts. A file counts as compiled unless the launcher
skipped it. The longest step is on the clock, but for a plain compile, where it is the CPU time.

A second tree has the plain build. There Ninja really runs the generators and the links, but most files are compiled
and timed only once. That time is charged whenever Ninja would compile the file again, at the pace of a sample that is
really compiled for that commit.

With --foretell, `odsbuild affected --since` is asked before each build, and its answer is held against that build.

With --work, those times stay in DIR/plain-times, and a copy of the tree and the cache as they were at FROM stays too.
Another run starts from that copy, so it needs no clean build and finds nothing of the later commits in the cache.
"""

from __future__ import annotations

import argparse
import compileall
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path

from benchmarks import plain_compile
from benchmarks.history import borrow, commits_of, git, require_programs, top_of
from benchmarks.workload import ODSBUILD, logged_steps, measure
from odsbuild.cxx.objects.comparison import differ_only_in_order
from odsbuild.cxx.store.state import StateDirectory
from odsbuild.support.files import write_atomically
from odsbuild.support.resources import PACKAGE_DIR

# Deferred, since a project may set this property itself.
_PLAIN_MODULE = """\
if(NOT COMMAND time_compiles_once)
  function(time_compiles_once)
    get_property(others GLOBAL PROPERTY RULE_LAUNCH_COMPILE)
    set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE [==[{launcher} ]==])
    set_property(GLOBAL APPEND_STRING PROPERTY RULE_LAUNCH_COMPILE "${{others}}")
  endfunction()
  cmake_language(DEFER DIRECTORY "${{CMAKE_SOURCE_DIR}}" CALL time_compiles_once)
endif()
"""
_SAME, _REORDERED, _DIFFERENT = "the same", "in another order", "different"


@dataclass(frozen=True)
class Settings:
    """What a work directory is good for."""

    checkout: str
    cmake_arguments: list[str]
    targets: list[str]
    mode: str


@dataclass
class Build:
    """One run of Ninja."""

    cpu_seconds: float
    longest_step: float
    compiled: list[str]


@dataclass
class Foretold:
    """What `affected --since` said before a build, and the CPU time that it took to say so."""

    cpu_seconds: float
    sources: list[str]
    own_cpu_seconds: float
    compiled_sources: list[str] = field(default_factory=list)  # by that build


@dataclass
class Row:
    """One commit. `verified` says of each skipped object how it compares with the plain compiler's."""

    commit: str
    subject: str
    plain: Build
    odsbuild: Build
    verified: dict[str, str] = field(default_factory=dict)
    foretold: Foretold | None = None


class Trees:
    """The copy of the sources, and its two build trees."""

    def __init__(self, work: Path, settings: Settings, jobs: int) -> None:
        self._work, self._settings, self._jobs = work, settings, jobs
        self._source, self._plain = work / "source", work / "plain"
        self._current, self._tree = work / "odsbuild", work / "odsbuild/build"
        self._times, self._log, self._sample = (work / f"plain-{name}" for name in ("times", "spent", "sample"))
        os.environ.update(ODSBUILD_CACHE_DIR=str(self._current / "cache"), ODSBUILD_CACHE="on", CCACHE_DISABLE="1")

    def start_at(self, commit: str) -> None:
        """Bring both trees to that commit, with a cache that has seen no other."""
        checkout, kept = Path(self._settings.checkout), self._work / f"start-{commit[:12]}"
        borrow(top_of(checkout), self._source)
        begun = self._work / "begun"
        # A first build that was interrupted can go on.
        if not (begun.exists() and begun.read_text() == commit):
            shutil.rmtree(self._current, ignore_errors=True)
            if kept.exists():
                shutil.copytree(kept, self._current, symlinks=True)
        begun.write_text(commit)
        git(self._source, "checkout", "--quiet", "--force", "--detach", commit)
        # Every step runs, so that what another version of odsbuild left is made again now, uncounted.
        for name in filter(None, git(self._source, "ls-files", "-z").split("\0")):
            os.utime(self._source / name, follow_symlinks=False)
        self._configure(self._source / git(checkout, "rev-parse", "--show-prefix"))
        is_clean = not self._times.exists()
        row = self.build(commit)
        if is_clean:
            print(_line("the clean build", [row]), file=sys.stderr)
        for older in self._work.glob("start-*"):
            shutil.rmtree(older)
        shutil.copytree(self._current, self._work / "start-new", symlinks=True).rename(kept)
        begun.unlink()

    def build(self, commit: str, *, foretells: bool = False) -> Row:
        built = git(self._source, "rev-parse", "HEAD")
        git(self._source, "checkout", "--quiet", "--force", "--detach", commit)
        foretold = self._foretell(built) if foretells else None
        cpu_seconds, steps = self._run_ninja(self._tree)
        plain = self._build_plainly()
        states, objects = StateDirectory(str(self._tree)), plain_compile.read_times(self._times)
        skipped = {state["object"] for state in states.states() if state["outcome"] == "skipped"}
        ours = Build(cpu_seconds, max(steps.values(), default=0), sorted((steps.keys() & objects.keys()) - skipped))
        if foretold:
            sources = {state["object"]: state.get("source", state["object"]) for state in states.states()}
            foretold.compiled_sources = self._names(sources.get(name, name) for name in ours.compiled)
        return Row(commit, git(self._source, "log", "-1", "--format=%s"), plain, ours, foretold=foretold)

    def verify(self, row: Row) -> None:
        """The commands are those of odsbuild's tree, since an object may hold the paths of generated headers."""
        entries = json.loads((self._tree / "compile_commands.json").read_text())
        commands = {argv[argv.index("-o") + 1]: argv for argv in (shlex.split(entry["command"]) for entry in entries)}

        def compare(name: str) -> str:
            with tempfile.TemporaryDirectory(dir=self._work) as scratch:
                output = Path(scratch, "plain.o")
                argv = [str(output) if word == name else word for word in commands[name]]
                if subprocess.run(argv, cwd=self._tree, capture_output=True).returncode:
                    return _DIFFERENT
                ours, theirs = (self._tree / name).read_bytes(), output.read_bytes()
            return _SAME if ours == theirs else _REORDERED if differ_only_in_order(ours, theirs) else _DIFFERENT

        skipped = sorted(set(row.plain.compiled) - set(row.odsbuild.compiled))
        with ThreadPoolExecutor(self._jobs) as pool:
            row.verified = dict(zip(skipped, pool.map(compare, skipped), strict=True))

    def _foretell(self, built: str) -> Foretold:
        asking = [ODSBUILD, "affected", f"-B{self._tree}", f"-j{self._jobs}", "--since", built, "--json"]
        done = measure(asking, cwd=self._source)
        said = json.loads(done.printed)
        sources = self._names([*said["cxx_files"].values(), *said["new_sources"]])
        return Foretold(said["build_cpu_seconds"], sources, done.cpu_seconds)

    def _names(self, sources: Iterable[str]) -> list[str]:
        return sorted(source.removeprefix(f"{self._source}/") for source in sources)

    def _configure(self, source: Path) -> None:
        paths = (self._times, self._log, self._sample, self._tree)
        launcher = [sys.executable, "-IS", plain_compile.__file__, *map(str, paths)]
        (self._work / "plain.cmake").write_text(_PLAIN_MODULE.format(launcher=shlex.join(launcher)))
        asking = [ODSBUILD, "cmake-file", *(["--fast"] if self._settings.mode == "fast" else [])]
        modules = {self._tree: measure(asking, cwd=self._work).printed.strip(), self._plain: self._work / "plain.cmake"}
        for tree, module in modules.items():
            ours = ["-GNinja", f"-DCMAKE_PROJECT_INCLUDE={module}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
            ours += [f"-DODSBUILD_EXECUTABLE={ODSBUILD}"] * (tree == self._tree)
            measure(["cmake", f"-S{source}", f"-B{tree}", *self._settings.cmake_arguments, *ours], cwd=Path.cwd())

    def _build_plainly(self) -> Build:
        self._log.unlink(missing_ok=True)
        self._sample.unlink(missing_ok=True)
        earlier = plain_compile.read_times(self._times)
        cpu_seconds, steps = self._run_ninja(self._plain)
        spent, times, sample = map(plain_compile.read_times, (self._log, self._times, self._sample))
        pace = sum(sample.values()) / sum(map(earlier.__getitem__, sample)) if sample else 1
        charged = {name: times[name] * (pace if name in earlier else 1) for name in spent}
        longest = max({**steps, **charged}.values(), default=0)
        return Build(cpu_seconds - sum(spent.values()) + sum(charged.values()), longest, sorted(charged))

    def _run_ninja(self, tree: Path) -> tuple[float, dict[str, float]]:
        """Its CPU time, and the seconds of each step that it ran."""
        earlier = logged_steps(tree)
        cpu_seconds = measure(["ninja", f"-j{self._jobs}", *self._settings.targets], cwd=tree).cpu_seconds
        return cpu_seconds, {name: (end - start) / 1000 for start, end, name in logged_steps(tree) - earlier}


def _claim(work: Path, settings: Settings) -> None:
    """Make sure that the directory is this benchmark's, since much in it gets deleted."""
    path = work / "settings.json"
    if not path.exists():
        if work.exists() and (not work.is_dir() or {each.name for each in work.iterdir()} - {"plain-times"}):
            raise SystemExit(f"{work} holds other files: give --work a new directory")
        write_atomically(str(path), json.dumps(asdict(settings)).encode())
    elif path.read_text() != json.dumps(asdict(settings)):
        raise SystemExit(f"{work} was made with other settings, which {path.name} lists: give --work a new directory")


def replay(
    settings: Settings,
    revisions: str,
    work: Path,
    *,
    jobs: int = 1,
    verifies: bool = False,
    foretells: bool = False,
    resumes: bool = False,
) -> Iterator[Row]:
    """The oldest commit first. A resumed run leaves out the commit that was interrupted, which is partly built."""
    checkout = Path(settings.checkout)
    commits = commits_of(checkout, revisions, "--")[::-1]
    start = git(checkout, "rev-parse", f"{commits[0]}^")
    _claim(work, settings)
    plain_compile.read_times(work / "plain-times")
    trees, journal = Trees(work, settings, jobs), work / "progress.json"
    progress = json.loads(journal.read_text()) if resumes and journal.exists() else {"begun": [], "rows": {}}
    if progress["begun"] != commits[: len(progress["begun"])]:
        raise SystemExit(f"the last run in {work} was of other commits: leave out --resume")
    if not progress["begun"]:
        journal.unlink(missing_ok=True)
        print(f"building {start[:9]}, which is not counted", file=sys.stderr)
        trees.start_at(start)
    for commit in commits:
        if kept := progress["rows"].get(commit):
            foretold = Foretold(**kept["foretold"]) if kept.get("foretold") else None
            builds = Build(**kept["plain"]), Build(**kept["odsbuild"])
            yield Row(commit, kept["subject"], *builds, kept["verified"], foretold)
        elif commit in progress["begun"]:
            print(f"{commit[:9]} was interrupted, and is not counted", file=sys.stderr)
            if commit == progress["begun"][-1]:
                trees.build(commit)
        else:
            progress["begun"].append(commit)
            write_atomically(str(journal), json.dumps(progress).encode())
            row = trees.build(commit, foretells=foretells)
            if verifies:
                trees.verify(row)
            progress["rows"][commit] = asdict(row)
            write_atomically(str(journal), json.dumps(progress).encode())
            yield row


def _line(title: str, rows: list[Row]) -> str:
    cells, totals = [title], []
    for builds in ([row.plain for row in rows], [row.odsbuild for row in rows]):
        totals.append(sum(build.cpu_seconds for build in builds))
        longest = max((build.longest_step for build in builds), default=0)
        cells += [f"{sum(len(build.compiled) for build in builds)} files, {totals[-1]:.1f} s", f"{longest:.1f} s"]
    cells.append(f"{totals[0] / totals[1]:.2f}x" if totals[1] and any(row.plain.compiled for row in rows) else "")
    return f"| {' | '.join(cells)} |"


def _print_comparisons(rows: list[Row]) -> None:
    print()
    for row in filter(lambda row: row.verified, rows):
        verdicts = list(row.verified.values())
        counts = ", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in (_SAME, _REORDERED, _DIFFERENT))
        print(f"{row.commit[:9]}: of {len(verdicts)} skipped objects, {counts}")
        for name, verdict in row.verified.items():
            if verdict != _SAME:
                print(f"  {verdict}: {name}")


def _print_forecasts(rows: list[Row]) -> None:
    print("\n| commit | foretold | compiled | time foretold / taken | the forecast took | missed | foretold in vain |")
    print("| --- " * 7 + "|")
    for row in rows:
        if said := row.foretold:
            foretold, compiled, taken = set(said.sources), set(said.compiled_sources), row.odsbuild.cpu_seconds
            cells = [
                row.commit[:9],
                f"{len(said.sources)} files, {said.cpu_seconds:.1f} s",
                f"{len(said.compiled_sources)} files, {taken:.1f} s",
                f"{said.cpu_seconds / taken:.2f}" if compiled else "",
                f"{said.own_cpu_seconds:.1f} s",
                *(", ".join(sorted(names)) for names in (compiled - foretold, foretold - compiled)),
            ]
            print(f"| {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path, help="the directory of the top CMakeLists.txt, in a git checkout")
    parser.add_argument("revisions", help="a range, as git takes it")
    parser.add_argument("--target", action="append", default=[], help="build this, and not all")
    parser.add_argument("--mode", choices=["default", "fast"], default="default")
    parser.add_argument("--jobs", "-j", type=int, default=1)
    parser.add_argument("--work", type=Path, metavar="DIR", help="keep the trees and the plain times here")
    parser.add_argument("--resume", action="store_true", help="go on after the commits that the last run there built")
    parser.add_argument(
        "--verify",
        action="store_true",
        help="compile each skipped file plainly and compare the bytes, which in fast mode may differ by design",
    )
    parser.add_argument("--foretell", action="store_true", help="hold `odsbuild affected --since` against each build")
    parser.add_argument("--json", action="store_true", help="print the names of the objects too")
    words = sys.argv[1:]
    end = words.index("--") if "--" in words else len(words)
    options = parser.parse_args(words[:end])
    if not options.checkout.is_dir():
        parser.error(f"{options.checkout} is not a directory")
    if options.jobs < 1:
        parser.error("--jobs needs a number from 1 up")
    if options.resume and not options.work:
        parser.error("--resume needs --work")
    require_programs("git", "cmake", "ninja")
    # As in an installed copy. Otherwise, where Python may not write bytecode, each run would compile the launcher.
    compileall.compile_dir(PACKAGE_DIR, quiet=1)
    settings = Settings(str(options.checkout.resolve()), words[end + 1 :], options.target, options.mode)
    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.work or Path(scratch)).resolve()
        asked = {"verifies": options.verify, "foretells": options.foretell, "resumes": options.resume}
        for row in replay(settings, options.revisions, work, jobs=options.jobs, **asked):
            rows.append(row)
            if not options.json:
                if len(rows) == 1:
                    print("| commit | plain | longest step | odsbuild | longest step | speed-up |")
                    print("| --- " * 6 + "|")
                print(_line(f"{row.commit[:9]} {row.subject[:40].replace('|', '/')}", [row]), flush=True)
    if options.json:
        print(json.dumps(list(map(asdict, rows)), indent=1))
    else:
        print(_line(f"all {len(rows)}", rows))
        if options.verify:
            _print_comparisons(rows)
        if options.foretell:
            _print_forecasts(rows)
    if options.mode == "default" and any(_DIFFERENT in row.verified.values() for row in rows):
        raise SystemExit("a skipped object differs from the plain compiler's")


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        raise SystemExit(f"error: {error}") from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None
