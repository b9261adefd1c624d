"""Which headers are installed. Only for those does a signature stand in for the content.

A write through a memory map may leave a file's times as they were, so the project's own files are read each time.
"""

from __future__ import annotations

import os

from odsbuild.support.files import is_within

# For each library, a hand-written header and a generated one. Only an installation has both in one directory.
LANDMARKS = {"llvm": ("ADT/StringRef.h", "Config/llvm-config.h"), "mlir": ("IR/Operation.h", "IR/BuiltinOps.h.inc")}
LIBRARY_FOLDERS = ("llvm", "llvm-c", "mlir", "mlir-c")


def is_installed(real: str, own_directories: list[str]) -> bool:
    """Whether a directory is in one of the compiler's own, or in an installed LLVM. All are given by real paths."""
    if any(is_within(real, own) for own in own_directories):
        return True
    while real != os.path.dirname(real):
        real, name = os.path.split(real)
        library = name.removesuffix("-c")
        if library in LANDMARKS and all(os.path.exists(f"{real}/{library}/{mark}") for mark in LANDMARKS[library]):
            return True
    return False
