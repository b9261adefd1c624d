"""Where the files under rules/ are: inside the package in a wheel, beside it in a checkout."""

from __future__ import annotations

import os

PACKAGE_DIR = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def rules_path(*parts: str) -> str:
    packaged = os.path.join(PACKAGE_DIR, "_rules")
    root = packaged if os.path.isdir(packaged) else os.path.join(os.path.dirname(PACKAGE_DIR), "rules")
    return os.path.join(root, *parts)
