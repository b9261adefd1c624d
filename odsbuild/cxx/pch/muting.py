"""Makes up for a fault of GCC: it forgets the `#pragma GCC diagnostic` lines in a precompiled header.

A warning that a header turns off for its own templates then shows when a file instantiates one. The first time that
this happens, the warning is turned off on the command line, and on again by a pragma that follows the base.
"""

from __future__ import annotations

import os

from odsbuild.cxx.pch.tally import HeaderTally
from odsbuild.cxx.store.bases import StoredBase
from odsbuild.support.files import write_if_changed
from odsbuild.support.hashing import digest


def forgotten_warnings(base: StoredBase, printed: bytes) -> tuple[dict[str, str], bool]:
    """The kinds of warning that came from the base though it turns them off, each as a `warning` or an `error`.

    And whether a compile with those muted would print nothing.
    """
    from odsbuild.cxx.compiler.diagnostics import Messages

    messages, ignored = Messages(printed), base.document["ignored_warnings"]
    of_base = [each for each in messages.diagnostics if each.path in base.inputs]
    # One that does not show its option may be of any kind.
    forgotten = [each for each in of_base if each.flag in ignored or (each.severity == "warning" and not each.flag)]
    is_all = messages.is_understood and len(forgotten) == len(messages.diagnostics)
    is_all &= all(each.severity == "warning" and each.flag for each in forgotten)
    return {each.flag: each.severity for each in forgotten}, is_all


def muting_options(base: StoredBase, tally: HeaderTally) -> list[str]:
    """What turns off, within the base alone, the warnings that its group has seen forgotten."""
    muted = sorted(each for each in tally.document["muted"].items() if each[0] in base.document["ignored_warnings"])
    if not muted:
        return []
    text = "".join(f'#pragma GCC diagnostic {kind} "-W{name}"\n' for name, kind in muted).encode()
    # Beside the base, so that it is removed with it.
    path = f"{base.stem}.{digest(text)[:8]}.h"
    if not tally.is_writable and not os.path.exists(path):
        return []
    write_if_changed(path, text)
    return [*(f"-Wno-{name}" for name, _ in muted), "-include", path]
