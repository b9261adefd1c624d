"""Names that outlast a sandbox. Bazel gives each action a new directory, which mirrors part of its execution root.

Until `enter` is called, every path is its own lasting name.
"""

from __future__ import annotations

import os

from odsbuild.support import quickjson
from odsbuild.support.files import is_within

# Bazel gives its compiles this for PWD, so that no object holds the name of a sandbox.
ANY_DIRECTORY = "/proc/self/cwd"
# The working directory, and the execution root that it stands for.
_mirror: list[str] = []


def enter(execution_root: str) -> None:
    """Take this process for an action of Bazel's. Outside a sandbox, the root is the working directory itself."""
    _mirror[:] = os.getcwd(), execution_root


def is_action() -> bool:
    return bool(_mirror)


def named_directory() -> str:
    """The working directory, by a name that a program can follow in a later sandbox too."""
    return ANY_DIRECTORY if _mirror and os.environ.get("PWD") == ANY_DIRECTORY else os.getcwd()


def named_path(path: str) -> str:
    """The absolute path, under that name."""
    return os.path.normpath(os.path.join(named_directory(), path))


def lasting_path(path: str = ".") -> str:
    """The absolute path as keys and reports have it: in the execution root, if it is in the sandbox."""
    path = os.path.abspath(path)
    for here in (_mirror[0], ANY_DIRECTORY) if _mirror else ():
        if is_within(path, here):
            return _mirror[1] + path[len(here) :]
    return path


def as_stored(payload: bytes) -> bytes:
    """A build tree's JSON document, with the lasting name of each path."""
    return _renamed(payload, *_mirror) if _mirror else payload


def as_seen(payload: bytes | None) -> bytes | None:
    """The reverse, which has the paths of this sandbox."""
    return _renamed(payload, *reversed(_mirror)) if _mirror and payload else payload


def _renamed(payload: bytes, old: str, new: str) -> bytes:
    return payload.replace(quickjson.dumps(old)[1:-1], quickjson.dumps(new)[1:-1])
