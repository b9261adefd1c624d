"""The cache entries of generator runs, and the rule for which keys a run's result may be stored under."""

from __future__ import annotations

from odsbuild.keys.builder import holds_an_anonymous_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Literal, TypedDict

    from odsbuild.backends.interface import Generated, JobDocument
    from odsbuild.keys.builder import UnitKeys
    from odsbuild.keys.reads import Reads

    class Reusable(TypedDict):
        """An earlier result, from a journal or the cache."""

        content: str  # its digest
        record_key: str | None
        seconds: float

    class OutputEntry(Reusable):
        """The cache entry of a result. `header`, `job` and `snapshot` are for `cache list` and `cache show`."""

        stdout: str  # as Latin-1
        stderr: str
        header: dict[str, str]
        job: JobDocument
        snapshot: str  # the digest of a blob

    class CheckEntry(TypedDict):
        """The cache entry of an input that the front end accepted."""

        stderr: str


OUTPUT_ENTRY = "output"
CHECK_ENTRY = "check"


def widest_key(
    keys: UnitKeys, reads: Reads | None, made: Generated, front_end_warnings: Callable[[], bytes | None]
) -> Literal["records", "text", "exact"]:
    """The most widely shared kind of key that what a successful run made and printed allows.

    Warnings quote lines, so they allow no text key. They allow a record key if they are all the front end's, since a
    match by records asks the front end again.
    """
    content = made.content or b""
    if made.stdout or (keys.holds_a_path(content) and not (reads and reads.paths)):
        return "exact"
    if holds_an_anonymous_name(content) or (made.stderr and made.stderr != front_end_warnings()):
        return "exact" if made.stderr else "text"
    return "records"
