"""How much work the triage step may do itself, going by how Ninja was started."""

from __future__ import annotations

from odsbuild.support import jobserver
from odsbuild.support.ancestry import ninja_arguments
from odsbuild.support.parallel import STEP_LIMIT, JobLimit
from odsbuild.support.process import core_count
from odsbuild.trees import DEFAULT_MANIFEST
from odsbuild.trees.project.plan import ALL_OUTPUTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.trees.project.plan import Plan

# One Python can keep about this many cores busy with generators. On more, the emit steps are faster.
_MOST_CORES_FOR_ONE_PROCESS = 4
# Ninja's options that leave its number of jobs alone.
_FLAGS = ("-v", "--verbose", "--quiet", "--")
_WITH_VALUE = ("-C", "-d", "-f", "-j", "-k", "-w")


class Allowance:
    """What triage may do.

    limit: how many generators it may run at once.
    takes_all: it should make every output that it can, however large the edit, and not only a few.
    """

    def __init__(self, limit: JobLimit, *, takes_all: bool) -> None:
        self.limit = limit
        self.takes_all = takes_all


def allowance_of(plan: Plan) -> Allowance:
    """What triage may do in this run of Ninja. Where every other step waits for it, it may use their jobs."""
    is_alone = plan.settings["fragment"] is None and len(plan.stages) == 1 and not jobserver.is_announced()
    arguments = ninja_arguments() if is_alone else None
    parsed = None if arguments is None else _parse(arguments)
    if parsed is None:
        return Allowance(STEP_LIMIT, takes_all=False)
    jobs, targets = parsed
    # Ninja's own default is at least this.
    slots = jobs or core_count() + 1
    takes_all = targets in ([], [ALL_OUTPUTS]) and min(slots, core_count()) <= _MOST_CORES_FOR_ONE_PROCESS
    return Allowance(JobLimit(slots, takes_tokens=False), takes_all=takes_all)


def _parse(arguments: list[str]) -> tuple[int, list[str]] | None:
    """Ninja's -j, or 0, and its targets. None for another Ninja file, or an option that may limit the jobs."""
    values = {"-j": "0", "-f": DEFAULT_MANIFEST}
    targets = []
    words = iter(arguments)
    for word in words:
        if word[:2] in _WITH_VALUE:
            values[word[:2]] = word[2:] or next(words, "")
        elif not word.startswith("-"):
            targets.append(word)
        elif word not in _FLAGS:
            return None
    return (int(values["-j"]), targets) if values["-j"].isdecimal() and values["-f"] == DEFAULT_MANIFEST else None
