"""A real `odsbuild watch` process, read one event at a time."""

import json
import os
import queue
import signal
import subprocess
import threading

from tests.helpers.projects import write

PATIENCE = 60


class Watch:
    def __init__(self, root, *words, as_json=True):
        command = ["odsbuild", "watch", *(["--json"] if as_json else []), *map(str, words)]
        self.process = subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True)
        self._lines = queue.Queue()
        self._reader = threading.Thread(
            target=lambda: [*map(self._lines.put, self.process.stdout), self._lines.put("")]
        )
        self._reader.start()

    def line(self, seconds=PATIENCE):
        line = self._lines.get(timeout=seconds)
        assert line, "the watcher ended"
        return line

    def event(self, kind):
        """The very next event, which must be of this kind."""
        event = json.loads(self.line())
        assert event["event"] == kind, event
        return event

    def ready(self):
        self.first = self.event("build")
        self.event("watching")
        return self

    def build(self, succeeded=True):
        event = self.event("build")
        assert event["succeeded"] == succeeded, event
        return event

    def until(self, condition):
        """For changes that may fairly come as several builds."""
        while True:
            event = self.event("build")
            if event["succeeded"] and condition():
                return event

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        status = self.process.wait(PATIENCE)
        self._reader.join()
        self.process.stdout.close()
        return status


def names(paths):
    return sorted(map(os.path.basename, paths))


def records(event):
    return [(record["name"], record["change"]) for record in event["records"]]


def save(path, content):
    """In one step, so that it is one change to the watcher however busy the machine is."""
    write(spare := path.with_name(f".{path.name}.new"), content)
    spare.replace(path)
