"""The two ends of a quick start through boot.py."""

from __future__ import annotations

import os
import sys

from odsbuild.support.resources import PACKAGE_DIR


def quick_command(module: str) -> list[str]:
    """The command that runs `module`'s `main` in this installation."""
    import xxhash

    library_dir = os.path.dirname(os.path.dirname(os.path.abspath(xxhash.__file__)))
    return [sys.executable, "-I", "-S", os.path.join(PACKAGE_DIR, "boot.py"), library_dir, module]


def load_site() -> None:
    """Make every installed package importable, as a normal start would have."""
    if sys.flags.no_site and "site" not in sys.modules:
        import site

        site.main()
        sys.path += filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
