"""Stops a plug-in from using, by mistake, what its key does not cover: files, programs and the environment.

This is no sandbox. A plug-in is the project's own code, and runs with the user's rights.
"""

from __future__ import annotations

import inspect
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from types import FrameType
from typing import Any

from odsbuild.emitters.visible_records import UndeclaredReadError

_PROGRAM_EVENTS = frozenset(("subprocess.Popen", "os.system", "os.posix_spawn", "os.exec"))
_LISTING_EVENTS = frozenset(("os.listdir", "os.scandir"))
_IMPORT_SYSTEM = ("importlib._bootstrap", "_frozen_importlib")
_EVENTS = frozenset(("open", "exec", *_PROGRAM_EVENTS, *_LISTING_EVENTS))


class _GuardState(threading.local):
    """Whose code is guarded on this thread, and which files it may read."""

    own_files: set[str] = set()
    may_read: Callable[[str], bool] | None = None


_guard = _GuardState()


@contextmanager
def guarded(own_files: set[str], may_read: Callable[[str], bool]) -> Iterator[None]:
    """Watches this thread, for what the code in `own_files` does itself or asks a library to do."""
    _install_hook()
    environment_class = type(os.environ)
    os.environ.__class__ = _GuardedEnvironment
    _guard.own_files, _guard.may_read = own_files, may_read
    try:
        yield
    finally:
        _guard.may_read = None
        os.environ.__class__ = environment_class


@cache
def _install_hook() -> None:
    sys.addaudithook(_audit)


def _caller() -> FrameType | None:
    """The frame that called the function which calls this one."""
    frame = inspect.currentframe()
    return frame and frame.f_back and frame.f_back.f_back


def _is_for_plugin(frame: FrameType | None) -> bool:
    """False for odsbuild's own work, and for a library that is being imported."""
    while frame is not None:
        if frame.f_code.co_filename in _guard.own_files:
            return True
        module = frame.f_globals.get("__name__", "")
        if module.startswith(("odsbuild.", *_IMPORT_SYSTEM, "linecache")):
            return False
        frame = frame.f_back
    return False


def _past_loader(frame: FrameType | None) -> FrameType | None:
    """The frame that had a loader run a file by its path. For an import by name, the import system's own."""
    while frame and frame.f_globals.get("__name__", "").startswith(_IMPORT_SYSTEM):
        if frame.f_code.co_name == "_find_and_load":
            break
        frame = frame.f_back
    return frame


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or _guard.may_read is None:
        return
    caller = _caller()
    if event == "exec":
        # A loader may open only the bytecode, so it is the code that names the source.
        source = getattr(arguments[0], "co_filename", "")
        if not os.path.isfile(source):
            return
        caller, arguments = _past_loader(caller), (source, "r", os.O_RDONLY)
    if not _is_for_plugin(caller):
        return
    if event in _PROGRAM_EVENTS:
        raise UndeclaredReadError("it runs a program", "make that a build step, and list its result in `files`")
    if event in _LISTING_EVENTS:
        raise UndeclaredReadError("it lists a directory", "name each file in its `files`")
    target, _, flags = arguments
    if isinstance(target, int):
        return
    path = os.path.abspath(os.fsdecode(target))
    if flags & (os.O_WRONLY | os.O_RDWR):
        raise UndeclaredReadError(f"it writes {path}", "return the text; each output needs an emitter run of its own")
    if not _guard.may_read(path):
        raise UndeclaredReadError(f"it reads {path}", "add it to its `files`")


class _GuardedEnvironment(type(os.environ)):  # type: ignore[misc]
    """`os.environ`, closed to an emitter's own code."""

    def __getitem__(self, key: str) -> Any:
        caller = _caller()
        while caller is not None and caller.f_globals.get("__name__") in ("os", "collections.abc"):
            caller = caller.f_back
        if _guard.may_read is not None and caller is not None and caller.f_code.co_filename in _guard.own_files:
            raise UndeclaredReadError(f"it reads ${key}", "pass the value as a flag, and use `context.option`")
        return super().__getitem__(key)
