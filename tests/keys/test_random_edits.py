"""After every step of a random edit sequence, outputs, warnings and exit status equal a clean mlir-tblgen run."""

import json
import os
import random
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from odsbuild.cache.store import Cache
from odsbuild.keys.closure import RecordGraph
from odsbuild.support.resources import rules_path
from odsbuild.trees.project.configure import configure, new_settings
from odsbuild.trees.project.steps import emit, triage
from tests.helpers.projects import DIALECT, OPS, kill_ninja_after, run, write
from tests.helpers.td_edits import Editor

SAMPLE = Path(__file__).parents[2] / "sample_project/include"
GENERATORS = [
    ["gen-op-decls"],
    ["gen-op-defs"],
    ["gen-typedef-defs"],
    ["gen-attrdef-decls"],
    ["gen-enum-decls"],
    ["gen-op-interface-decls"],
    ["gen-dialect-doc", "-dialect={name}"],
    ["gen-python-op-bindings", "-bind-dialect={name}"],
]
# name: (the folder that is edited, the input in it, the dialect's record)
SUBJECTS = {
    "calc": ("Calc", "CalcOps.td", "Calc_Dialect"),
    "index": ("mlir/Dialect/Index/IR", "IndexOps.td", "IndexDialect"),
    "complex": ("mlir/Dialect/Complex/IR", "ComplexOps.td", "Complex_Dialect"),
    "async": ("mlir/Dialect/Async/IR", "AsyncOps.td", "AsyncDialect"),
}
STEPS_PER_SEQUENCE = 10
GENERATORS_PER_SEQUENCE = 3


class Checkout:
    """Keeps a directory equal to an editor's files, and compares each build with the tool."""

    def __init__(self, root, mlir, source, generators):
        self.root, self.mlir, self.source, self.generators = root, mlir, source, generators
        self.directories = [root / "first", root / "include", *mlir.include_dirs]
        self.written = {}
        (root / "first").mkdir(parents=True)

    def declaration(self, flags):
        project = (
            f'include_dirs = ["first", "include"]\n[[target]]\ninput = "{self.source}"\nflags = {json.dumps(flags)}\n'
        )
        outputs = "".join(f'"{words[0]}" = {json.dumps(words)}\n' for words in self.generators)
        return {"odsbuild.toml": f"{project}[target.outputs]\n{outputs}"}

    def configure(self):
        run(["odsbuild", "configure"], self.root)

    def build(self):
        """Returns whether plain Ninja succeeded, and what it printed."""
        if not (self.root / "build").exists():
            self.configure()
        done = run(["ninja", "-k0"], self.root / "build", None)
        # A build that regenerates nothing has nothing to warn of.
        return done.returncode == 0, done.text if "Generating" in done.text else ""

    def check(self, files, flags):
        """Returns whether every generator accepts the input."""
        files = {**files, **self.declaration(flags)}
        for name in self.written.keys() - files.keys():
            (self.root / name).unlink()
        for name, text in files.items() - self.written.items():
            write(self.root / name, text)
        self.written = files
        before = self._outputs()
        succeeded, printed = self.build()
        after = self._outputs()
        directories = [*self.directories, rules_path("include")]
        accepted = True
        for generator, *options in self.generators:
            command = [self.mlir.tblgen, f"-{generator}", *options, *flags, *(f"-I{path}" for path in directories)]
            clean = run([*command, self.root / self.source], self.root / "build", None)
            if clean.returncode == 0:
                assert after[generator][0] == clean.stdout, f"{generator} is stale"
            if clean.returncode or before.get(generator, [None])[0] == clean.stdout:
                assert after.get(generator) == before.get(generator), f"{generator} was touched"
            if clean.returncode == 0 and printed:
                assert clean.stderr.decode() in printed
            accepted = accepted and clean.returncode == 0
        assert succeeded == accepted, printed
        return accepted

    def _outputs(self):
        return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in self.root.glob("build/gen/gen-*")}


class CMakeCheckout(Checkout):
    def declaration(self, flags):
        lines = ["cmake_minimum_required(VERSION 3.20)", "project(edits NONE)"]
        for generator, *options in self.generators:
            words = [f"-{generator}", *options, *flags, *(f"-I{path}" for path in self.directories)]
            lines += [
                f"add_custom_command(OUTPUT gen/{generator} COMMAND {self.mlir.tblgen} {' '.join(words)}",
                f"  {self.root / self.source} --write-if-changed -o gen/{generator} DEPENDS {self.source})",
                f"add_custom_target(make-{generator} ALL DEPENDS gen/{generator})",
            ]
        return {"CMakeLists.txt": "\n".join(lines)}

    def configure(self):
        run(["cmake", "-GNinja", "-Bbuild", f"-DCMAKE_PROJECT_INCLUDE={rules_path('odsbuild.cmake')}"], self.root)


def killed_first(kind):
    """A kind of checkout in which half of the builds are killed at some moment, and started again."""

    class Killed(kind):
        moments = random.Random(1)
        kills = 0

        def build(self):
            if not (self.root / "build").exists() or self.moments.random() < 0.5:
                return super().build()
            Killed.kills += kill_ninja_after(self.moments.uniform(0, 0.3), self.root / "build")
            # The first run may have printed the warnings.
            return super().build()[0], ""

    return Killed


def edit_at_random(mlir, files, source, dialect, generators, *, sequences, kind=Checkout, phases=tuple(Phase)):
    tally = Counter()

    @seed(int(os.environ.get("ODSBUILD_TEST_SEED", 1)))
    @settings(
        max_examples=sequences, deadline=None, database=None, suppress_health_check=list(HealthCheck), phases=phases
    )
    @given(st.data())
    def sequence(data):
        root = Path(tempfile.mkdtemp(prefix="odsbuild-edits-")).resolve()
        # The offsets make even the simplest sequence, which hypothesis tries first, a varied one.
        offsets = random.Random(source)

        def pick(choices):
            return choices[(data.draw(st.integers(0, 999)) + offsets.randrange(1000)) % len(choices)]

        editor = Editor(files, dialect, pick)
        unused = list(generators)
        chosen = [unused.pop(pick(range(len(unused)))) for _ in range(min(len(unused), GENERATORS_PER_SEQUENCE))]
        try:
            checkout = kind(root, mlir, source, chosen)
            assert checkout.check(editor.files, editor.flags)
            for _ in range(STEPS_PER_SEQUENCE):
                tally[editor.step()] += 1
                tally["steps"] += 1
                if not checkout.check(editor.files, editor.flags):
                    editor.undo()
                    tally.update(("steps", "mended"))
                    assert checkout.check(editor.files, editor.flags)
        finally:
            shutil.rmtree(root)

    sequence()
    return tally


@pytest.mark.parametrize("name", SUBJECTS)
def test_incremental_equals_clean(mlir, require, exhaustive, name):
    require("ninja")
    edit_subject(mlir, name, 110 if exhaustive else 3)


def test_a_cmake_tree_equals_clean(mlir, require, exhaustive):
    require("cmake")
    for name in SUBJECTS if exhaustive else ["async"]:
        edit_subject(mlir, name, 30 if exhaustive else 2, CMakeCheckout)


@pytest.mark.parametrize("kind", [Checkout, CMakeCheckout])
def test_builds_that_are_killed_at_random(mlir, require, exhaustive, kind):
    require("pkill")
    killed = killed_first(kind)
    edit_subject(mlir, "calc", 30 if exhaustive else 2, killed)
    print("kills", killed.kills)
    assert killed.kills


def edit_subject(mlir, name, sequences, kind=Checkout):
    folder, source, dialect = SUBJECTS[name]
    origin = (SAMPLE if name == "calc" else Path(mlir.include_dirs[0])) / folder
    files = {f"include/{folder}/{path.name}": path.read_text() for path in sorted(origin.glob("*.td"))}
    generators = [[word.format(name=name) for word in words] for words in GENERATORS]
    tally = edit_at_random(
        mlir, files, f"include/{folder}/{source}", dialect, generators, sequences=sequences, kind=kind
    )
    print(name, dict(tally))
    assert tally["steps"] > tally["mended"] * 2, "every edit was refused"


def test_a_missing_soundness_rule_is_caught(mlir, monkeypatch):
    """Here a record no longer counts as made by a class that merely mentions it."""

    class InThisProcess(Checkout):
        def build(self):
            plan = configure(str(self.root / "build"), new_settings(str(self.root / "odsbuild.toml")))
            with Cache() as cache:
                return triage(plan, 0, cache) == emit(plan, "0", cache) == 0, ""

    original = RecordGraph.makers_of
    monkeypatch.setattr(
        RecordGraph,
        "makers_of",
        lambda graph, classes: {at for at in original(graph, classes) if not graph.statements[at].instantiates},
    )
    files = {"include/Ops.td": OPS.replace('include "Dialect.td"\n', DIALECT)}
    with pytest.raises(AssertionError, match="is stale"):
        edit_at_random(
            mlir,
            files,
            "include/Ops.td",
            "Demo_Dialect",
            [["gen-op-decls"], ["gen-enum-decls"]],
            sequences=100,
            kind=InThisProcess,
            phases=[Phase.generate],
        )
