"""The two ends of a quick start through boot.py."""

from __future__ import annotations

import os
import sys

from odsbuild.support.resources import PACKAGE_DIR

# Older kernels cut a `#!` line at 128 bytes.
_LONGEST_INTERPRETER = 120
_COERCED_LOCALES = ("C.UTF-8", "C.utf8", "UTF-8")


def quick_command(module: str) -> list[str]:
    """The command that runs `module`'s `main` in this installation."""
    import xxhash

    library_dir = os.path.dirname(os.path.dirname(os.path.abspath(xxhash.__file__)))
    return [sys.executable, "-I", "-S", os.path.join(PACKAGE_DIR, "boot.py"), library_dir, module]


def quick_script(module: str, argument: str) -> str:
    """A program that runs `quick_command`, with `argument` before its own. It starts no shell if it can help it."""
    import shlex

    python, *flags, _, library_dir, _ = command = quick_command(module)
    if len(python) > _LONGEST_INTERPRETER or not (python.isascii() and shlex.quote(python) == python):
        return f'#!/bin/sh\nexec {shlex.join([*command, argument])} "$@"\n'
    return (
        f"#!{python} -{''.join(flag[1:] for flag in flags)}\n"
        "import sys\n"
        f"sys.path.append({os.path.dirname(PACKAGE_DIR)!a})\n"
        f"sys.argv[1:1] = {[library_dir, module, argument]!a}\n"
        "from odsbuild.boot import main\n"
        "main()\n"
    )


def restore_environment() -> None:
    """Undo Python's export of LC_CTYPE, which it makes at start-up if it finds the C locale (PEP 538)."""
    if os.environ.get("LC_CTYPE") not in _COERCED_LOCALES:
        return
    try:
        with open("/proc/self/environ", "rb") as file:
            settings = file.read().split(b"\0")
        original = next((each.partition(b"=")[2] for each in settings if each.startswith(b"LC_CTYPE=")), None)
    except OSError:
        # The C locale also turns on the UTF-8 mode. What LC_CTYPE held is lost, and nearly always it was unset.
        if not sys.flags.utf8_mode or os.environ.get("PYTHONUTF8"):
            return
        original = None
    if original is None:
        del os.environ["LC_CTYPE"]
    else:
        os.environ["LC_CTYPE"] = os.fsdecode(original)


def load_site() -> None:
    """Make every installed package importable, as a normal start would have."""
    if sys.flags.no_site and "site" not in sys.modules:
        import site

        site.main()
        sys.path += filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
