"""What holds for every command: help, colour, pipes and completion."""

import os
import pty
import re
import subprocess
from pathlib import Path

import click
import pytest

from odsbuild.cli.main import odsbuild
from tests.helpers.projects import run

MANUAL = Path(__file__).parents[2] / "docs/commands.md"


def commands(group=odsbuild, words=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield (*words, name), command
        if isinstance(command, click.Group):
            yield from commands(command, (*words, name))


def test_every_command_has_an_example_and_is_in_the_manual(read, tmp_path):
    manual = MANUAL.read_text()
    for words, command in commands():
        assert re.search(rf"Examples?:\n(.*\n)*? +.*odsbuild .*{words[-1]}", read(tmp_path, *words, "--help")), words
        assert f"odsbuild {' '.join(words)}" in manual
        options = [
            option
            for each in command.params
            if isinstance(each, click.Option) and not each.hidden
            for option in each.opts
        ]
        assert "--json" in options or words in (("cache",), ("cmake-file",))
        assert [option for option in options if option not in manual] == []


@pytest.mark.parametrize(("no_color", "is_coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal(tmp_path, no_color, is_coloured):
    reader, writer = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
    subprocess.run(["odsbuild", "cache", "stats"], cwd=tmp_path, env=env, stdout=writer, check=True)
    printed = os.read(reader, 65536)
    os.close(reader)
    os.close(writer)
    assert b"Hits" in printed
    assert (b"\x1b[" in printed) == is_coloured


def test_a_pipe_gets_plain_whole_lines(empty_project):
    name = f"[bold]{'long' * 40}:smile:.inc"
    project = empty_project.with_demo(outputs={name: ["gen-op-decls"]})
    text = project.odsbuild("affected", "Demo_Op", env={**os.environ, "COLUMNS": "40"}).text
    assert f"  gen/{name}  <- Demo_PushOp <- Demo_Op\n" in text
    assert "\x1b" not in text


def test_a_closed_pipe_is_no_error(empty_project):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        ["odsbuild", "graph"], cwd=empty_project.with_demo().root, stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert done.stderr == b""


def test_completion(built):
    def complete(line):
        env = {"_ODSBUILD_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": str(len(line.split()) - 1)}
        return run(["odsbuild"], built.root, env={**os.environ, **env}).text.split()

    assert complete("odsbuild cache pr") == ["plain,prune"]
    assert complete("odsbuild explain Ty") == ["plain,Types.h.inc"]
    assert complete("odsbuild affected Demo_P") == ["plain,Demo_PushOp"]
