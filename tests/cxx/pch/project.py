"""A small project beside an outside library, built with `--precompile`."""

import subprocess

from odsbuild.cache.store import Cache
from odsbuild.cache.upkeep import stored_files
from odsbuild.cxx.reasons import REASONS
from odsbuild.cxx.store.bases import BASE_KIND, StoredBase
from tests.cxx.bench import Bench, counters

MAIN = 'extern "C" int printf(const char *, ...);\nint main() {{ printf("%d", int({})); }}\n'


def guarded(name, text):
    return f"#ifndef {name.upper()}_H\n#define {name.upper()}_H\n{text}\n#endif\n"


def heavy(name, text=""):
    """A header that is worth precompiling, and still quick to compile."""
    return guarded(name, text + "\n" + "".join(f"int {name}_{'x' * 1000}_{index}(int);\n" for index in range(300)))


def base_counters():
    prefixes = ("cxx.base.", "cxx.no_base.")
    return {name.removeprefix("cxx."): count for name, count in counters().items() if name.startswith(prefixes)}


def stored_bases():
    cache = Cache(mode="read-only")
    return [StoredBase.load(cache, file.key) for file in stored_files(cache.root) if file.kind == BASE_KIND]


def headers_of(base):
    return {path.rpartition("/")[2].removesuffix(".h") for path in base.inputs if not path.startswith("/usr/")}


def outside_bases():
    return [headers_of(base) for base in stored_bases() if not base.is_of_project]


class LibraryUser(Bench):
    """`a`, `b` and `c` each include the library's `core.h`, and print `core()`."""

    def __init__(self, root, compiler):
        super().__init__(root / "project", compiler)
        self.library = root / "library"
        self.plain_launcher = list(self.launcher)
        self.launcher = [*self.launcher, "--precompile"]
        self.flags = []
        self.include_flags.append(f"-I{self.library}")
        self.header("core", heavy("core", "inline int core() { return 1; }"))
        for name in "abc":
            self.program(name)

    def header(self, name, text):
        return self.write(self.library / f"{name}.h", text)

    def take_library_for_llvm(self):
        """LLVM's headers are not read by declaration."""
        self.library = self.library / "include/llvm"
        self.write(self.library / "ADT/StringRef.h", "")
        self.include_flags[-1:] = [f"-I{self.library}", f"-I{self.library.parent}"]

    def program(self, name, text='#include "core.h"', prints="core()"):
        self.write(f"src/{name}.cpp", f"{text}\n{MAIN.format(prints)}")

    def build_and_run(self, name):
        """What the program prints, having checked that the compiler said what it says plainly."""
        done, plain = self.launch(name), self.plain(name)
        assert (done.returncode, plain.returncode) == (0, 0), done.stderr + plain.stderr
        assert done.stderr == plain.stderr
        return self.link_and_run(name).stdout

    def compile(self, *names):
        for name in names:
            done = self.launch(name)
            assert done.returncode == 0, done.stderr

    def preprocessor_runs(self):
        """Those of the last launch that read the headers."""
        return sum("-E" in run and not any("odsbuild-revised" in word for word in run) for run in self.runs())

    def last_base(self, name):
        [reason] = [reason for reason in self.report(name).reasons if reason.kind == "base"]
        return StoredBase.load(Cache(), reason.subject)

    def base_of(self, name):
        """The headers, but for standard ones, in the base of the last compile, or why there was none."""
        [reason] = [reason for reason in self.report(name).reasons if reason.kind in ("base", "no_base")]
        if reason.kind == "no_base":
            assert reason.subject in REASONS
            return reason.subject
        return headers_of(self.last_base(name))

    def start(self, name):
        return subprocess.Popen(self.command(name), cwd=self.build, start_new_session=True)
