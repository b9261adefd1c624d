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
from odsbuild.trees.configure import configure, new_settings
from odsbuild.trees.steps import emit, triage
from tests.helpers.projects import DIALECT, OPS, run, write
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

    def __init__(self, root, mlir, source, generators, build):
        self.root, self.mlir, self.source, self.generators, self.build = root, mlir, source, generators, build
        self.written = {}
        (root / "first").mkdir(parents=True)

    def check(self, files, flags):
        """Returns whether every generator accepts the input."""
        project = (
            f'include_dirs = ["first", "include"]\n[[target]]\ninput = "{self.source}"\nflags = {json.dumps(flags)}\n'
        )
        outputs = "".join(f'"{words[0]}" = {json.dumps(words)}\n' for words in self.generators)
        files = {**files, "odsbuild.toml": f"{project}[target.outputs]\n{outputs}"}
        for name in self.written.keys() - files.keys():
            (self.root / name).unlink()
        for name, text in files.items() - self.written.items():
            write(self.root / name, text)
        self.written = files
        before = self._outputs()
        succeeded, printed = self.build(self.root)
        after = self._outputs()
        directories = [self.root / "first", self.root / "include", *self.mlir.include_dirs, rules_path("include")]
        accepted = True
        for generator, *options in self.generators:
            command = [self.mlir.tblgen, f"-{generator}", *options, *flags, *(f"-I{path}" for path in directories)]
            clean = run([*command, self.root / self.source], self.root / "build", None)
            if clean.returncode or before.get(generator, [None])[0] == clean.stdout:
                assert after.get(generator) == before.get(generator), f"{generator} was touched"
            else:
                assert after[generator][0] == clean.stdout, f"{generator} is stale"
            if clean.returncode == 0 and printed:
                assert clean.stderr.decode() in printed
            accepted = accepted and clean.returncode == 0
        assert succeeded == accepted, printed
        return accepted

    def _outputs(self):
        return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in self.root.glob("build/gen/gen-*")}


def plain_ninja(root):
    if not (root / "build").exists():
        run(["odsbuild", "configure"], root)
    done = run(["ninja"], root / "build", None)
    # A build that regenerates nothing has nothing to warn of.
    return done.returncode == 0, done.text if "Generating" in done.text else ""


def edit_at_random(mlir, files, source, dialect, generators, *, sequences, build=plain_ninja, phases=tuple(Phase)):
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
            checkout = Checkout(root, mlir, source, chosen, build)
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


def edit_subject(mlir, name, sequences):
    folder, source, dialect = SUBJECTS[name]
    origin = (SAMPLE if name == "calc" else Path(mlir.include_dirs[0])) / folder
    files = {f"include/{folder}/{path.name}": path.read_text() for path in sorted(origin.glob("*.td"))}
    generators = [[word.format(name=name) for word in words] for words in GENERATORS]
    tally = edit_at_random(mlir, files, f"include/{folder}/{source}", dialect, generators, sequences=sequences)
    print(name, dict(tally))
    assert tally["steps"] > tally["mended"] * 2, "every edit was refused"


def test_a_missing_soundness_rule_is_caught(mlir, monkeypatch):
    """Here a record no longer counts as made by a class that merely mentions it."""

    def in_this_process(root):
        plan = configure(str(root / "build"), new_settings(str(root / "odsbuild.toml")))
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
            build=in_this_process,
            phases=[Phase.generate],
        )
