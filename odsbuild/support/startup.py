"""The two ends of a quick start through boot.py."""

from __future__ import annotations

import os
import sys

from odsbuild.support.resources import PACKAGE_DIR

# Older kernels cut a `#!` line at 128 bytes.
_LONGEST_INTERPRETER = 120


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


def load_site() -> None:
    """Make every installed package importable, as a normal start would have."""
    if sys.flags.no_site and "site" not in sys.modules:
        import site

        site.main()
        sys.path += filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
