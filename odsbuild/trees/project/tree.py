"""The kind of build tree that odsbuild configures from a project file, and whose Ninja file it writes."""

from __future__ import annotations

import os

from odsbuild.cache.store import Cache
from odsbuild.engine.journal import Journal, journal_names
from odsbuild.engine.task import Task
from odsbuild.engine.view import View
from odsbuild.support.errors import OdsbuildError
from odsbuild.support.files import is_within
from odsbuild.trees.project.configure import reconfigure
from odsbuild.trees.project.manifest import including_manifests
from odsbuild.trees.project.plan import ALL_OUTPUTS, Plan, force_triage, load_plan, trigger_path
from odsbuild.trees.tree import BuildTree, TreeOutput


class ProjectTree(BuildTree):
    """A tree whose plan holds every job."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan.tree, plan.settings["ninja_dir"], plan.settings["project_file"])
        self.plan = plan

    def outputs(self) -> list[TreeOutput]:
        # A plan that was not saved may number its batches otherwise than the journals do.
        journals = (Journal(self.path, name) for name in journal_names(self.path) if name.isdigit())
        owners = {output: journal for journal in journals for output in journal.outputs}
        return [TreeOutput(job, owners.get(job.output) or Journal()) for job in self.plan.all_jobs()]

    def source_directory(self) -> str:
        return os.path.dirname(self.plan.settings["project_file"])

    def declaring_files(self, known: list[TreeOutput]) -> set[str]:
        return {self.plan.settings["project_file"]}

    def other_sources(self, known: list[TreeOutput]) -> set[str]:
        return {os.path.join(self.ninja_dir, path) for stage in self.plan.stages for path in stage["depends"]}

    def self_made_sources(self, sources: frozenset[str]) -> set[str]:
        waited_for = (path for path in self.other_sources([]) if is_within(os.path.normpath(path), self.path))
        return {*waited_for, *(job.output for job in self.plan.all_jobs())}.intersection(sources)

    def left_to_ninja(self, known: list[TreeOutput], self_made: set[str]) -> set[str]:
        return self.other_sources(known)

    def ninja_names(self) -> dict[str, str]:
        return {os.path.realpath(job.output): self.plan.spell(job.output) for job in self.plan.all_jobs()}

    def ninja_command(self, targets: list[str]) -> list[str]:
        return [self.ninja(), "-k", "0", "-f", self.ninja_file(), "--", *(targets or [ALL_OUTPUTS])]

    def ninja_file(self) -> str:
        # The user's own Ninja file is preferred to our fragment, since it may make files that the targets include.
        own = (name for name in including_manifests(self.plan) if os.path.exists(os.path.join(self.ninja_dir, name)))
        return next(own, self.plan.spell(self.plan.manifest_path))

    def before_build(self) -> None:
        """Make Ninja run triage if a source or an output changed in a way that left its time stamp old."""
        with Cache() as cache:
            view = View(cache)
            for number, stage in enumerate(self.plan.stages):
                journals = {batch: Journal(self.path, batch) for batch in stage["batches"]}
                tasks = (Task(job, view, journals[batch]) for batch in journals for job in self.plan.jobs(batch))
                try:
                    is_unchanged = all(task.is_unchanged() for task in tasks)
                except OdsbuildError:  # Ninja may yet make the tool; if not, triage says what is wrong.
                    is_unchanged = False
                if not (is_unchanged and all(os.path.exists(trigger_path(self.path, batch)) for batch in journals)):
                    force_triage(self.path, number)

    def before_rebuild(self, *, is_first: bool, is_redeclared: bool, changed: list[str]) -> bool:
        # Another command may have configured the tree since, or it may have been deleted.
        plan = load_plan(self.path)
        if plan is None or is_redeclared or not os.path.exists(plan.manifest_path):
            is_first = True
            plan = reconfigure(plan or self.plan)
        self.plan, self.ninja_dir, self.project_file = plan, plan.settings["ninja_dir"], plan.settings["project_file"]
        # Force Ninja's next triage, since it overlooks a file that was replaced by an older one.
        for stage in range(len(plan.stages)):
            force_triage(self.path, stage)
        # Only Ninja can make the files that a stage waits for.
        return is_first or any(stage["depends"] for stage in plan.stages)
