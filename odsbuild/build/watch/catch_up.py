"""The process that brings a launcher's tree up to date for the watcher: `catch_up TREE`.

One process serves every output, and unlike a second Ninja it writes none of the logs that a hand-run Ninja has open.
"""

from __future__ import annotations

import sys

from odsbuild.support.errors import BUILD_FAILED, OdsbuildError, from_os_error
from odsbuild.support.process import exit_at_once, write_stderr
from odsbuild.support.startup import load_site


def main() -> None:
    load_site()
    from odsbuild.build.driver import catch_up
    from odsbuild.build.tree import Tree

    try:
        succeeded = catch_up(Tree(sys.argv[1], None))
    except (OdsbuildError, OSError) as error:
        write_stderr(f"{from_os_error(error) if isinstance(error, OSError) else error}\n")
        succeeded = False
    exit_at_once(0 if succeeded else BUILD_FAILED)
