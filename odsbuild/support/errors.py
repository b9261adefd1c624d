"""The errors that users read: a headline, the facts, then the fix."""

from __future__ import annotations

BUILD_FAILED = 1
WRONG_USAGE = 2


class OdsbuildError(Exception):
    """A failure with a message that is fit to print as it stands."""

    exit_status = BUILD_FAILED

    def __init__(self, message: str, *, where: str = "odsbuild", details: str = "", hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.where = where
        self.details = details
        self.hint = hint

    def __str__(self) -> str:
        lines = [f"{self.where}: error: {self.message}", self.details, self.hint and f"  hint: {self.hint}"]
        return "\n".join(line for line in lines if line)


class UsageError(OdsbuildError):
    """The command line, a setting or the project file is wrong."""

    exit_status = WRONG_USAGE


def printable_error(error: OdsbuildError | OSError) -> OdsbuildError:
    if isinstance(error, OdsbuildError):
        return error
    subject = error.filename2 or error.filename
    return OdsbuildError(f"{subject}: {error.strerror}" if subject else str(error))


def is_lack_of_room(error: OSError) -> bool:
    """Whether the system had no more memory, disk space, descriptors or processes to give."""
    import errno

    names = ("ENOMEM", "ENOSPC", "EDQUOT", "EFBIG", "EMFILE", "ENFILE", "EAGAIN")
    return error.errno in [getattr(errno, name) for name in names]


def did_you_mean(word: str, known: list[str]) -> str:
    """A hint that names the nearest of `known`, or nothing if none is near."""
    from difflib import get_close_matches

    near = get_close_matches(word, known, n=3, cutoff=0.6)
    return f"did you mean {' or '.join(repr(name) for name in near)}?" if near else ""
