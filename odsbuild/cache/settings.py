"""The cache's place, size and mode, from the environment."""

from __future__ import annotations

import os

from odsbuild.support.errors import UsageError

DIRECTORY_VARIABLE = "ODSBUILD_CACHE_DIR"
MODE_VARIABLE = "ODSBUILD_CACHE"
MAX_SIZE_VARIABLE = "ODSBUILD_CACHE_MAX_SIZE"

MODES = ("on", "read-only", "off")
DEFAULT_MAX_SIZE = "5G"
_UNITS = {"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}


def cache_directory() -> str:
    chosen = os.environ.get(DIRECTORY_VARIABLE)
    if not chosen:
        # A relative path does not count, as XDG says: each step would take it from its own directory.
        home = os.environ.get("XDG_CACHE_HOME", "")
        chosen = os.path.join(home if home.startswith(("/", "~")) else "~/.cache", "odsbuild")
    return os.path.abspath(os.path.expanduser(chosen))


def cache_mode() -> str:
    mode = os.environ.get(MODE_VARIABLE) or "on"
    if mode not in MODES:
        raise UsageError(f"{MODE_VARIABLE} is '{mode}'", hint=f"set it to one of {', '.join(MODES)}")
    return mode


def cache_max_size() -> int:
    return parse_size(os.environ.get(MAX_SIZE_VARIABLE) or DEFAULT_MAX_SIZE, MAX_SIZE_VARIABLE)


def parse_size(text: str, setting: str) -> int:
    """Bytes, from the likes of `500M`, `1.5GiB` or `4096`."""
    spelled = text.strip().upper().removesuffix("B").removesuffix("I")
    number = spelled.rstrip("KMGT")
    try:
        size = int(float(number) * _UNITS[spelled[len(number) :]])
    except (ValueError, KeyError, OverflowError):
        size = -1
    if size < 0:
        raise UsageError(f"{setting} is '{text}', which is not a size", hint="write it like 500M or 2G")
    return size
