"""Starts a step or a launcher in an interpreter that was run with -I -S, which saves a third of its start-up time.

    python -I -S boot.py LIBRARY_DIR MODULE ARGS...

LIBRARY_DIR holds xxhash, the one package that the steps always need.
"""

from __future__ import annotations

import gc
import sys
from _frozen_importlib_external import SourceFileLoader, spec_from_file_location  # `importlib` is not loaded yet.
from posix import F_OK, access

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec

# Build trees hold these names in their Ninja files and launcher scripts, so the names outlive the modules.
STEPS = "odsbuild.build.steps"
TBLGEN_LAUNCHER = "odsbuild.build.launcher"
CXX_LAUNCHER = "odsbuild.cxx.launcher"
CMAKE_BATCH = "odsbuild.trees.cmake_batch"
CMAKE_STEPS = "odsbuild.trees.cmake.steps"
BAZEL_ACTION = "odsbuild.bazel.action"
_MODULES = {
    STEPS: "odsbuild.trees.project.steps",
    TBLGEN_LAUNCHER: "odsbuild.trees.tblgen.launcher",
    CMAKE_BATCH: "odsbuild.trees.cmake.batch",
}
INTERRUPTED = 130


class _OwnFinder:
    """Finds our modules where they must be. The usual search lists each folder, which costs a skip 1 ms of 30."""

    @staticmethod
    def find_spec(name: str, folders: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        stem = f"{folders[0]}/{name.rpartition('.')[2]}" if folders and name.startswith("odsbuild.") else ""
        for path in (f"{stem}.py", f"{stem}/__init__.py") if stem else ():
            if access(path, F_OK):
                return spec_from_file_location(name, path, loader=SourceFileLoader(name, path))
        return None


def main() -> None:
    del sys.argv[0]
    sys.path += [__file__.rsplit("/", 2)[0], sys.argv.pop(0)]
    _start(sys.argv[0])


def command_line() -> None:
    _start("odsbuild.cli.main")


def tblgen_launcher() -> None:
    _start(TBLGEN_LAUNCHER)


def cxx_launcher() -> None:
    _start(CXX_LAUNCHER)


def _start(name: str) -> None:
    """Import a module and run its `main`. Every command starts here, so that Ctrl-C is quiet during imports too."""
    # A step makes many small objects and few cycles. At its usual pace the collector takes a sixth of the time.
    gc.set_threshold(200_000)
    sys.meta_path.insert(0, _OwnFinder)
    module = _MODULES.get(name, name)
    try:
        if None in (sys.stdin, sys.stdout, sys.stderr):
            _stand_in_for_closed_streams()
        __import__(module)
        sys.exit(sys.modules[module].main())
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except MemoryError:
        pass  # Leaving this block frees what the failed work held.
    sys.exit(
        "odsbuild: error: out of memory\n  hint: raise the limit that `ulimit -v` shows, or run fewer jobs at once"
    )


def _stand_in_for_closed_streams() -> None:
    """Drop what we print to a closed stream, and keep its number from going to some file that we open."""
    import os

    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if stream is None:
            os.open(os.devnull, os.O_RDONLY)
    sys.stdin = sys.stdin or open(os.devnull)
    sys.stdout = sys.stdout or open(os.devnull, "w")
    sys.stderr = sys.stderr or open(os.devnull, "w")


if __name__ == "__main__":
    main()
