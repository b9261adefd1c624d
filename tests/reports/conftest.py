import contextlib
import json

import pytest
from click.testing import CliRunner

from odsbuild.cli.main import odsbuild
from tests.harness import run


def invoke(root, words):
    """In this process, which is several times cheaper. Tests of errors and exit statuses start the real program."""
    with contextlib.chdir(root):
        return CliRunner().invoke(odsbuild, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def ask():
    """`ask(root, "explain")` is the report's JSON."""

    def ask(root, *words, status=0):
        if words[0] == "build":  # Ninja needs a real standard error to write to.
            return json.loads(run(["odsbuild", *words, "--json"], root, status).stdout)
        done = invoke(root, [*words, "--json"])
        assert done.exit_code == status, done.output
        return json.loads(done.stdout)

    return ask


@pytest.fixture
def read():
    """`read(root, "explain")` is the report as a pipe gets it."""

    def read(root, *words, status=0):
        done = invoke(root, words)
        assert done.exit_code == status, done.output
        return done.stdout

    return read
