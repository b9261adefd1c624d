"""A project on disk, driven as a user drives it, with a clean mlir-tblgen run as the oracle."""

import json
import os
import shlex
import subprocess
import time
from pathlib import Path

DIALECT = """\
include "mlir/IR/OpBase.td"
include "mlir/IR/AttrTypeBase.td"
def Demo_Dialect : Dialect { let name = "demo"; let cppNamespace = "::demo"; }
class Demo_Op<string mnemonic, list<Trait> traits = []> : Op<Demo_Dialect, mnemonic, traits>;
"""
OPS = """\
include "Dialect.td"
def Demo_CupType : TypeDef<Demo_Dialect, "Cup"> { let mnemonic = "cup"; }
def Demo_PushOp : Demo_Op<"push"> {
  let summary = "pushes";
  let arguments = (ins I32:$value);
}
"""
OUTPUTS = {"Ops.h.inc": ["gen-op-decls"], "Ops.cpp.inc": ["gen-op-defs"], "Types.h.inc": ["gen-typedef-decls"]}
CHECK = "gen-type-constraint-decls"


def run(command, cwd=None, status=0, **options):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, timeout=300, **options)
    done.text = (done.stdout + done.stderr).decode(errors="replace")
    assert "Traceback" not in done.text, done.text
    assert status is None or done.returncode == status, done.text
    return done


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)


def kill_ninja_after(seconds, tree):
    """Starts a build, and kills it with all its steps. Returns whether it was still at work."""
    ninja = subprocess.Popen(["ninja"], cwd=tree, stdout=subprocess.DEVNULL, start_new_session=True)
    time.sleep(seconds)
    # Each step has a process group of its own, so only the session holds them all.
    while subprocess.run(["pkill", "-KILL", "--session", str(ninja.pid), "--runstates", "R,S,D"]).returncode == 0:
        pass
    return ninja.wait() < 0


def write(path, content):
    """With a time stamp that is later than anything written before, whatever the file system's tick."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    first = path.stat().st_mtime_ns
    while path.stat().st_mtime_ns == first:
        time.sleep(0.001)
        os.utime(path)


class Spy:
    """The real tool behind a script that logs each run. `hook` is shell code for injecting a fault before it."""

    def __init__(self, directory, tblgen):
        self.path, self._log, self._hook = directory / "spy", directory / "log", directory / "hook"
        write(self._log, "")
        write(self._log.with_suffix(".probes"), "")
        write(self._hook, "")
        log, hook, tool = (shlex.quote(str(path)) for path in (self._log, self._hook, tblgen))
        real_run = f'echo "$1" >> {log}; . {hook}'
        cases = f'--help*|--version) ;; */.probe-*) echo "$1" >> {log}.probes;; *) {real_run};;'
        # The hook is not declared, since a new one must not make a new tool.
        script = f'#!/bin/sh\n# odsbuild-reads: {tool}\ntool={tool}\ncase "$*" in {cases} esac\n'
        write(self.path, f'{script}exec "$tool" "$@"\n')
        self.path.chmod(0o755)

    def hook(self, code):
        self._hook.write_text(code)

    def take(self):
        """The generators that ran since the last call, sorted."""
        return self._take(self._log)

    def take_probes(self):
        """The same for the runs of a probe, which `take` leaves out and no hook sees."""
        return self._take(self._log.with_suffix(".probes"))

    def _take(self, log):
        runs = sorted(line.lstrip("-") for line in log.read_text().splitlines())
        log.write_text("")
        return runs


class Project:
    def __init__(self, root, mlir, spy=None):
        self.root, self.mlir, self.spy = Path(root), mlir, spy
        self.tree = self.root / "build"
        self.root.mkdir(parents=True, exist_ok=True)

    def declare(self, outputs=OUTPUTS, source="include/Ops.td", include_dirs=("include",), top="", target=""):
        self.outputs, self.source, self.include_dirs = outputs, source, include_dirs
        lines = [f"include_dirs = {json.dumps(list(include_dirs))}", top]
        lines += [f"tblgen = {json.dumps(str(self.spy.path))}"] if self.spy else []
        lines += ["[[target]]", f"input = {json.dumps(source)}", target, "[target.outputs]"]
        lines += [f"{json.dumps(name)} = {json.dumps(words)}" for name, words in outputs.items()]
        self.write("odsbuild.toml", "\n".join(lines) + "\n")
        return self

    def with_demo(self, **options):
        self.write("include/Dialect.td", DIALECT)
        self.write("include/Ops.td", OPS)
        return self.declare(**options)

    def write(self, name, content):
        write(self.root / name, content)

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new, 1))

    def append(self, name, text):
        self.write(name, (self.root / name).read_text() + text)

    def odsbuild(self, *words, status=0, **options):
        return run(["odsbuild", *words], self.root, status, **options)

    def build(self, *words, status=0):
        return self.odsbuild("build", *words, status=status)

    def ninja(self, *words, status=0):
        return run(["ninja", *words], self.tree, status)

    def output(self, name):
        return self.tree / "gen" / name

    def mtimes(self):
        return {name: self.output(name).stat().st_mtime_ns for name in self.outputs}

    def clean_run(self, name):
        generator, *flags = self.outputs[name]
        directories = [os.path.normpath(self.root / directory) for directory in self.include_dirs]
        includes = [f"-I{directory}" for directory in (*directories, *self.mlir.include_dirs)]
        return run([self.mlir.tblgen, f"-{generator}", *flags, *includes, self.root / self.source], self.tree, None)

    def assert_equals_clean(self):
        for name in self.outputs:
            clean = self.clean_run(name)
            assert clean.returncode == 0, clean.text
            assert self.output(name).read_bytes() == clean.stdout, name

    def assert_idle(self, *words):
        printed = self.ninja(*words, "-d", "explain").text
        assert "no work to do" in printed, printed


def commit(root):
    """Commit all but the build tree, in a repository that is made if need be."""
    write(root / ".gitignore", "/build/\n")
    author = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
    for words in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "edit", "--allow-empty"]):
        run(["git", *words], root)


def stamps(directory):
    """All that would show a write under a directory."""
    return {path: path.lstat().st_mtime_ns for path in (directory, *directory.rglob("*"))}
