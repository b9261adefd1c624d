"""What odsbuild keeps in a Bazel workspace, beside the files of any build tree. The paths are from its top."""

from __future__ import annotations

import os

from odsbuild.support.files import read_bytes
from odsbuild.support.sealed import read_document

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    class WorkspaceSettings(TypedDict):
        """What `odsbuild bazel` was last run with."""

        workspace: str
        compiler: str  # nothing if the project has its own toolchain
        cache: str


STATE_NAME = ".odsbuild"
OWN_DIRECTORY = f"{STATE_NAME}/bazel"
FRAGMENT = f"{OWN_DIRECTORY}/bazelrc"
SETTINGS, SETTINGS_LABEL = f"{OWN_DIRECTORY}/settings", "bazel 1"
# The execution root of the latest action that came through odsbuild.
ROOT_NOTE = f"{OWN_DIRECTORY}/root"
IMPORT_LINE = f"try-import %workspace%/{FRAGMENT}"
DEFAULT_CONFIG, FAST_CONFIG = "odsbuild", "odsbuild-fast"
WORKSPACE_FILES = ("MODULE.bazel", "REPO.bazel", "WORKSPACE.bazel", "WORKSPACE")


def read_settings(workspace: str) -> WorkspaceSettings | None:
    settings: WorkspaceSettings | None = read_document(os.path.join(workspace, SETTINGS), SETTINGS_LABEL)
    return settings


def is_imported(workspace: str) -> bool:
    """Whether the workspace's .bazelrc takes in the fragment."""
    lines = os.fsdecode(read_bytes(os.path.join(workspace, ".bazelrc")) or b"").splitlines()
    return any(FRAGMENT in line.partition("#")[0] for line in lines)
