"""The kind of build tree that is Bazel's execution root."""

from __future__ import annotations

import os

from odsbuild.support.errors import UsageError
from odsbuild.support.files import read_bytes
from odsbuild.trees.bazel.files import DEFAULT_CONFIG, OWN_DIRECTORY, ROOT_NOTE, STATE_NAME
from odsbuild.trees.tblgen.tree import LauncherTree
from odsbuild.trees.tree import TreeOutput


def is_bazel_tree(path: str) -> bool:
    """Whether it is a workspace in which odsbuild is turned on, or the execution root of one."""
    return os.path.isdir(os.path.join(path, OWN_DIRECTORY))


class BazelTree(LauncherTree):
    """The tree of the workspace at `path`. While there is no execution root, the workspace stands in for it."""

    def __init__(self, path: str) -> None:
        self.workspace = os.path.dirname(os.path.realpath(os.path.join(path, STATE_NAME)))
        root = os.fsdecode(read_bytes(os.path.join(path, ROOT_NOTE)) or b"")
        # Bazel links each entry of the workspace into its execution root.
        is_built = bool(root) and os.path.dirname(os.path.realpath(f"{root}/{STATE_NAME}")) == self.workspace
        super().__init__(root if is_built else self.workspace)

    def outputs(self) -> list[TreeOutput]:
        return [output for output in super().outputs() if output.job.cwd == self.path]

    def source_directory(self) -> str:
        return self.workspace

    def ninja(self) -> str:
        raise self._refusal()

    def before_build(self) -> None:
        raise self._refusal()

    def _refusal(self) -> UsageError:
        hint = f"run `bazel build --config={DEFAULT_CONFIG}`"
        return UsageError("only Bazel builds this tree", where=self.workspace, hint=hint)
