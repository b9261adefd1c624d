"""What the tblgen launcher and the compiler launcher share: their option, their errors and their ways of ending."""

from __future__ import annotations

import os

from odsbuild.support.errors import OdsbuildError, printable_error
from odsbuild.support.process import exit_at_once, write_stderr
from odsbuild.support.startup import restore_environment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

TREE_OPTION = "--odsbuild-tree="
# clangd takes the compiler launcher for the compiler, and would refuse its options. To Clang, this says that the next
# word is for another machine.
NEXT_IS_OURS = "-Xarch_odsbuild"


class CannotRunError(OdsbuildError):
    """The program behind a launcher cannot be started. The status is a shell's for the same."""

    exit_status = 127


def run_and_exit(work: Callable[[], int]) -> NoReturn:
    """Do the work of a launcher or a step, print its error if it has one, and end with its status.

    A negative status is the signal that ended a tool, and it ends this process too.
    """
    restore_environment()
    try:
        status = work()
    except (OdsbuildError, OSError) as error:
        failure = printable_error(error)
        write_stderr(f"{failure}\n")
        status = failure.exit_status
    if status < 0:
        import signal

        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    exit_at_once(status)


def become(command: list[str], launcher: str) -> NoReturn:
    """Replace this process by the command, as if the launcher had not been there."""
    import signal

    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else "that is no program's name"
        raise CannotRunError(f"cannot run '{command[0]}': {reason}", where=launcher) from None
