"""After each edit to a random program, the launcher's output, messages and exit status are mlir-tblgen's."""

import os
import random
from collections import Counter

from odsbuild.cache.store import Cache
from tests.helpers.projects import run, write
from tests.helpers.td_grammar import MAIN, Program

GENERATORS = [
    "-gen-op-decls",
    "-gen-op-defs",
    "-gen-op-doc",
    "-gen-typedef-defs",
    "-gen-attrdef-decls",
    "-gen-enum-decls",
    "-gen-op-interface-decls",
    "-gen-pass-decls",
    "-gen-pass-doc",
    "-gen-rewriters",
    "-gen-dialect-doc -dialect=g",
    "-gen-python-op-bindings -bind-dialect=g",
]


class Subject:
    """A program on the disk, and one generator's output of it."""

    def __init__(self, root, mlir, program, generator):
        self.root, self.program, self.written = root, program, {}
        directories = (root / "first", root / "include", *mlir.include_dirs)
        self.command = [mlir.tblgen, *generator.split(), *(f"-I{path}" for path in directories), root / MAIN]
        (root / "build").mkdir(parents=True)

    def check(self):
        """Returns whether the tool accepts the program."""
        files, tree = self.program.files(), self.root / "build"
        for name in self.written.keys() - files.keys():
            (self.root / name).unlink()
        for name, text in files.items() - self.written.items():
            write(self.root / name, text)
        self.written = files
        command = [*self.command, *(f"-D{name}" for name in self.program.defines)]
        plain = run([*command, "-o", "plain"], tree, None)
        ours = run(["odsbuild-tblgen", "--odsbuild-tree=.", *command, "-o", "ours"], tree, None)
        assert ours.returncode == plain.returncode, files[MAIN]
        # A crash prints addresses.
        assert plain.returncode < 0 or ours.text == plain.text, files[MAIN]
        assert plain.returncode or (tree / "ours").read_bytes() == (tree / "plain").read_bytes(), files[MAIN]
        return not plain.returncode

    def edit(self, edit=None):
        name = self.program.step(edit)
        if self.check():
            return name
        self.program.undo()
        return "refused"


def test_the_launcher_equals_the_tool(tmp_path, mlir, exhaustive):
    first, tally = 1000 * int(os.environ.get("ODSBUILD_TEST_SEED", 1)), Counter()
    for seed in range(first, first + (60 if exhaustive else 2)):
        program = Program(chance := random.Random(seed))
        subject = Subject(tmp_path / str(seed), mlir, program, chance.choice(GENERATORS))
        edits = [*[program.append] * 5, program.observe, program.renumber, *[None] * (20 if exhaustive else 8)]
        tally.update(map(subject.edit, edits))
    counters = Cache().ledger.counters()
    print(dict(tally), {name: number for name, number in counters.items() if "seconds" not in name})
    assert tally["refused"] * 2 < tally.total()
    assert counters["generate.spared.unrelated"]
