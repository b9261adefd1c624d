"""The configured work of a build tree, as the steps read it: they start too often to parse the project file."""

from __future__ import annotations

import os

from odsbuild.backends.interface import Job
from odsbuild.engine.journal import Journal, state_path
from odsbuild.support import quickjson
from odsbuild.support.files import FileLock, is_within, remove, write_if_changed
from odsbuild.support.sealed import read_document, seal
from odsbuild.trees import DEFAULT_MANIFEST

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from odsbuild.backends.interface import JobDocument

    class Settings(TypedDict):
        """What `configure` was told, so that it can run again unasked."""

        project_file: str
        tblgen: str | None  # in place of $ODSBUILD_TBLGEN
        backend: str | None
        fragment: str | None
        manifest: str | None  # the Ninja file that takes in the fragment
        ninja_dir: str  # where Ninja runs: the tree, unless a fragment is included from elsewhere

    class Stage(TypedDict):
        """One triage step, which waits for the generated files in `depends`, and the batches that it decides on."""

        depends: list[str]
        batches: list[str]

    class PlanDocument(TypedDict):
        """The stored plan."""

        tree: str
        settings: Settings
        stages: list[Stage]
        batches: dict[str, list[JobDocument]]


OUTPUT_DIRECTORY = "gen"
# The Ninja target that stands for every output.
ALL_OUTPUTS = "odsbuild"
_LABEL = "plan 1"


class Plan:
    """Every job of a project's tree, in batches and stages. A batch is the work of one emit step."""

    def __init__(
        self, tree: str, settings: Settings, stages: list[Stage], batches: dict[str, list[JobDocument]]
    ) -> None:
        self.tree = tree
        self.settings = settings
        self.stages = stages
        self.batches = batches

    @property
    def manifest_path(self) -> str:
        """The Ninja file that we write."""
        return self.settings["fragment"] or os.path.join(self.tree, DEFAULT_MANIFEST)

    def spell(self, path: str) -> str:
        """The name by which Ninja knows a file."""
        ninja_dir = self.settings["ninja_dir"]
        if ninja_dir == self.tree and path.startswith(f"{ninja_dir}/") and "/." not in path[len(ninja_dir) :]:
            return path[len(ninja_dir) + 1 :]  # `relpath` is slow, and a batch has hundreds of outputs.
        return os.path.relpath(path, ninja_dir) if is_within(path, self.tree) or path == self.manifest_path else path

    def spell_source(self, path: str) -> str:
        """The same for a source. It is relative, so that in a copy of the project Ninja looks at the copy's file."""
        if is_within(path, self.tree):
            return self.spell(path)
        above, way = self.settings["ninja_dir"], ""
        while above and not is_within(path, above):
            above, way = above.rpartition("/")[0], f"{way}../"
        # A folder's bare name may be that of a target of the user's, as `docs` is.
        return (way + path[len(above) + 1 :]).rstrip("/") if above and (way or not os.path.isdir(path)) else path

    def jobs(self, batch: str) -> list[Job]:
        return [Job.from_document(fields) for fields in self.batches[batch]]

    def all_jobs(self) -> list[Job]:
        return [job for batch in self.batches for job in self.jobs(batch)]

    def save(self) -> None:
        document: PlanDocument = {
            "tree": self.tree,
            "settings": self.settings,
            "stages": self.stages,
            "batches": self.batches,
        }
        write_if_changed(plan_path(self.tree), seal(_LABEL, quickjson.dumps(document)))


class Claim:
    """Locks some batches, named in the plan's order, and gives their jobs with their journals."""

    def __init__(self, plan: Plan, batches: list[str]) -> None:
        self._plan = plan
        self._batches = batches
        self._held: list[FileLock] = []

    def __enter__(self) -> list[tuple[Job, Journal]]:
        work = []
        try:
            for batch in self._batches:
                self._held.append(FileLock(state_path(self._plan.tree, "locks", batch)).__enter__())
                journal = Journal(self._plan.tree, batch)
                work += [(job, journal) for job in self._plan.jobs(batch)]
        except BaseException:
            self.__exit__()
            raise
        return work

    def __exit__(self, *exception: object) -> None:
        while self._held:
            self._held.pop().__exit__()


def plan_path(tree: str) -> str:
    return state_path(tree, "plan")


def stamp_path(tree: str, stage: int) -> str:
    """The output of a stage's triage step."""
    return state_path(tree, "scans", str(stage))


def force_triage(tree: str, stage: int) -> None:
    """Make Ninja run the step. Its depfile goes too, as what the stage once read may now close a cycle."""
    remove(stamp_path(tree, stage))
    remove(f"{stamp_path(tree, stage)}.d")


def trigger_path(tree: str, batch: str) -> str:
    """The file whose time stamp makes Ninja run a batch's emit step."""
    return state_path(tree, "keys", batch)


def load_plan(tree: str) -> Plan | None:
    """The tree's plan, or None if it has none or that is damaged."""
    document: PlanDocument | None = read_document(plan_path(tree), _LABEL)
    return Plan(document["tree"], document["settings"], document["stages"], document["batches"]) if document else None
