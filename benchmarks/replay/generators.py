"""What a CMake project's generators made of the .td files of any commit."""

from __future__ import annotations

import os
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.history import git, git_bytes
from odsbuild.cache.store import Cache
from odsbuild.support.files import write_atomically
from odsbuild.support.hashing import digest_fields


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
        self._inputs = {each.output: {*map(self._relative, filter(self._is_own_td, each.argv))} for each in generators}
        # By output, the files that each run read, and what it wrote.
        self._runs: dict[str, list[tuple[dict[str, str], str]]] = {
            each.output: (store.get("runs", digest_fields(*each.argv)) or {}).get("runs", []) for each in generators
        }

    def outputs(self, revision: str) -> dict[str, str]:
        """The digest of each output that exists at that commit."""
        listing = (
            line.split(None, 3) for line in git(self._repository, "ls-tree", "-rz", revision).split("\0") if line
        )
        files = {path: blob for _, _, blob, path in listing if path.endswith(".td")}
        outputs: dict[str, str] = {}
        missing = []
        for generator in self._generators:
            if not self._inputs[generator.output] <= files.keys():
                continue
            for reads, output in self._runs[generator.output]:
                if reads.items() <= files.items():
                    outputs[generator.output] = output
                    break
            else:
                missing.append(generator)
        if missing:
            self._check_out(files)
            outputs.update({generator.output: self._generate(generator, files) for generator in missing})
        if "" in outputs.values():
            raise GeneratorFailedError
        return outputs

    def _is_own_td(self, word: str) -> bool:
        return word.endswith(".td") and Path(word).is_relative_to(self._repository)

    def _relative(self, path: str) -> str:
        return os.path.relpath(path, self._repository)

    def _check_out(self, files: dict[str, str]) -> None:
        for path in self._checked_out.keys() - files.keys():
            (self._scratch / path).unlink()
        for path, blob in files.items():
            if self._checked_out.get(path) != blob:
                write_atomically(str(self._scratch / path), git_bytes(self._repository, "cat-file", "blob", blob))
        self._checked_out = files

    def _generate(self, generator: Generator, files: dict[str, str]) -> str:
        """The output's digest, or nothing if the generator fails."""
        # A path may lead by `..` through directories that hold no .td file, and so are not checked out.
        words = (os.path.normpath(word) if self._is_own_td(word) else word for word in generator.argv)
        moved = [
            word if str(self._build) in word else word.replace(str(self._repository), str(self._scratch))
            for word in words
        ]
        with tempfile.TemporaryDirectory() as directory:
            done = subprocess.run([*moved, "-o", "out", "-d", "deps"], cwd=directory, capture_output=True)
            if done.returncode:
                return ""
            output = self._store.put_blob(Path(directory, "out").read_bytes())
            paths = [*moved, *Path(directory, "deps").read_text().split()]
        reads = {path: files[path] for word in paths if (path := os.path.relpath(word, self._scratch)) in files}
        runs = self._runs[generator.output]
        runs.insert(0, (reads, output))
        self._store.put("runs", digest_fields(*generator.argv), {"runs": runs})
        return output
