import json
from collections import Counter
from textwrap import dedent

import pytest

from odsbuild.cache.store import Cache
from odsbuild.engine.journal import Journal
from odsbuild.engine.update import update
from odsbuild.trees.project.configure import configure, new_settings
from tests.helpers.projects import Project

FRUIT = """\
class Colour<string hex> { string rgb = hex; }
def Red : Colour<"f00">;
class Fruit<int grams, Colour c = Red> { int weight = grams; Colour colour = c; }
def Apple : Fruit<150>;
def Lime : Fruit<60, Colour<"0f0">>;
class Tool { int size = 1; }
def Knife : Tool;
"""
HEADING = "from odsbuild.api import *\n"


class EmitterProject(Project):
    """A project with one emitter, gen-fruit. `update` does what Ninja's steps do, but in this process."""

    def with_emitter(self, source, flags=()):
        self.write("include/Fruit.td", FRUIT)
        self.write("tools/fruit.py", HEADING + dedent(source))
        return self.declare(
            {"fruit.txt": ["gen-fruit", *flags]}, "include/Fruit.td", top='emitters = ["tools/fruit.py"]'
        )

    def update(self):
        """What it printed. `work` holds the counters that it raised."""
        before = Counter(Cache().ledger.counters())
        plan = configure(str(self.tree), new_settings(str(self.root / "odsbuild.toml")))
        with Cache() as cache:
            tasks = [
                task for batch in plan.batches for task in update(plan.jobs(batch), Journal(plan.tree, batch), cache)
            ]
        self.work = Counter(Cache().ledger.counters()) - before
        self.failed = any(task.status for task in tasks)
        return "".join(task.stderr.decode() for task in tasks)

    def text(self):
        printed = self.update()
        assert not self.failed, printed
        return self.output("fruit.txt").read_text()

    def data(self):
        return json.loads(self.text())

    def failure(self):
        printed = self.update()
        assert self.failed
        return printed

    @property
    def pieces(self):
        """Emitted and reused."""
        return self.work["pieces.emitted"], self.work["pieces.reused"]


@pytest.fixture
def project(tmp_path, mlir, require):
    require("ninja")
    return EmitterProject(tmp_path / "my project", mlir)
