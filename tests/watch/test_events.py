"""The watcher would get there without events, only later. These tests hold the events themselves to account."""

import errno
import shutil
from contextlib import closing

import pytest

from odsbuild.watch.events import Alarm
from odsbuild.watch.monitor import Monitor
from odsbuild.watch.transcript import STATUS_MARK, step_outputs, without_repeats
from tests.helpers.projects import write
from tests.helpers.watching import PATIENCE


@pytest.fixture
def alarm():
    with closing(Alarm()) as alarm:
        yield alarm


def drain(alarm):
    while alarm.wait(0.05):
        pass


def test_reading_and_neighbours_do_not_ring(alarm, tmp_path):
    write(source := tmp_path / "A.td", "a")
    alarm.follow([str(source)])
    source.read_text()
    (tmp_path / "B.td").write_text("b")
    assert not alarm.wait(0.2)
    (tmp_path / "B.td").replace(source)
    assert alarm.wait(PATIENCE)


def test_a_folder_made_again_is_watched_again(alarm, tmp_path):
    write(source := tmp_path / "folder/A.td", "a")
    alarm.follow([str(source)])
    shutil.rmtree(source.parent)
    write(source, "b")
    assert alarm.wait(PATIENCE)
    drain(alarm)
    alarm.follow([str(source)])
    source.write_text("c")
    assert alarm.wait(PATIENCE)


def test_links_ring_for_their_targets_and_for_themselves(alarm, tmp_path):
    write(target := tmp_path / "far/A.td", "a")
    (tmp_path / "near").mkdir()
    (link := tmp_path / "near/link").symlink_to("../far")
    alarm.follow([str(link / "A.td")])
    target.write_text("b")
    assert alarm.wait(PATIENCE)
    drain(alarm)
    link.unlink()
    assert alarm.wait(PATIENCE)


def test_running_out_of_watches_turns_to_polling(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "inotify watch limit reached")

    monkeypatch.setattr(Alarm, "follow", refuse)
    write(source := tmp_path / "A.td", "a")
    warnings = []
    with closing(Monitor(poll=False, warn=warnings.append)) as monitor:
        monitor.mark([str(source)])
        monitor.follow(frozenset([str(source)]), str(tmp_path))
        write(source, "b")
        assert monitor.wait() == [str(source)]
        assert monitor.is_polling
    assert "polling instead" in warnings[0]


def test_the_transcript_drops_repeats_and_keeps_the_rest():
    fault = "/a/D.td:5:14: error: no\ndef B : N;\n        ^\n"
    printed = (
        f"{STATUS_MARK}Generating\nFAILED: gen/A\npython emit 0\nIncluded from /a/A.td:1:\n{fault}"
        f"{STATUS_MARK}Generating\nFAILED: gen/B\npython emit 1\nIncluded from /a/B.td:1:\n{fault}"
        "/a/C.td: gen-op-defs for gen/C was killed by signal 11\nninja: build stopped: subcommand failed.\n"
    )
    expected = f"Included from /a/A.td:1:\n{fault}/a/C.td: gen-op-defs for gen/C was killed by signal 11"
    assert without_repeats(step_outputs(printed)) == expected
