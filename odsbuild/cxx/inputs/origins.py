"""Which headers are the project's own, and which come from outside it and so rarely change."""

from __future__ import annotations

import os

from odsbuild.cxx.inputs.installed import LANDMARKS, LIBRARY_FOLDERS
from odsbuild.support.files import is_within
from odsbuild.support.sandbox import is_action

# One of these is in each include directory of LLVM and of MLIR, whether installed or in a build.
LANDMARK_PATHS = [f"{library}/{mark}" for library, marks in LANDMARKS.items() for mark in marks]
_PROJECT_FILES = ("CMakeLists.txt", "odsbuild.toml", "MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel")

OWN, LIBRARY, STANDARD = "own", "library", "standard"


class HeaderOrigins:
    """Where the headers of one compile come from. A wrong answer costs time, and never gives a wrong object.

    `searched` holds the command's include directories, each with its option, and `built_in` the compiler's.
    """

    def __init__(self, source: str, tree: str, searched: list[tuple[str, str]], built_in: list[str]) -> None:
        self._source = os.path.realpath(source)
        self._tree = tree
        self._repository = _repository_of(source)
        self._project = project_root(self._source, tree)
        self.llvm_directories: list[str] = []
        self._origins = {os.path.abspath(directory): self._judge(option, directory) for option, directory in searched}
        self._built_in = {os.path.abspath(directory) for directory in built_in}
        self._origins.update(dict.fromkeys(self._built_in, STANDARD))
        # GCC names a system header by its real path if that is shorter.
        for directory, origin in list(self._origins.items()):
            self._origins.setdefault(os.path.realpath(directory), origin)
        self._by_spelling: dict[str, str] = {}

    def of(self, path: str) -> str:
        """OWN, LIBRARY, or STANDARD for what is in the compiler's own directories, other than LLVM and MLIR."""
        return self.of_directory(path[: path.rfind("/") + 1])

    def of_directory(self, directory: str) -> str:
        if directory not in self._by_spelling:
            inner, below = os.path.abspath(directory), ""
            while inner not in self._origins and inner != os.path.dirname(inner):
                inner, below = os.path.split(inner)
            is_installed_llvm = inner in self._built_in and below in LIBRARY_FOLDERS
            self._by_spelling[directory] = LIBRARY if is_installed_llvm else self._origins.get(inner, OWN)
        return self._by_spelling[directory]

    def _judge(self, option: str, directory: str) -> str:
        real = os.path.realpath(directory)
        if any(os.path.exists(os.path.join(real, landmark)) for landmark in LANDMARK_PATHS):
            # LLVM may be built as part of the project. It is only the project's own to a file of LLVM or MLIR itself.
            if is_within(self._source, os.path.dirname(real)):
                return OWN
            self.llvm_directories.append(real)
            return LIBRARY
        if _repository_of(directory) not in ("", self._repository):
            return LIBRARY
        if is_within(real, self._tree) or is_within(self._source, real):
            return OWN
        return OWN if option in ("-I", "-iquote") and is_within(real, self._project) else LIBRARY


def _repository_of(path: str) -> str:
    """In an action of Bazel's, the external repository that holds or generates the path, if any."""
    names = path.split("/") if is_action() else []
    names = names[3:] if names[:1] == ["bazel-out"] else names
    return "".join(names[1:2]) if names[:1] == ["external"] else ""


def project_root(source: str, tree: str) -> str:
    """The source file's repository, or else its outermost project, or else what it shares with the build tree."""
    directory, root = source, ""
    while directory != os.path.dirname(directory):
        directory = os.path.dirname(directory)
        if os.path.exists(os.path.join(directory, ".git")):
            return directory
        if any(os.path.exists(os.path.join(directory, name)) for name in _PROJECT_FILES):
            root = directory
    return root or os.path.commonpath([os.path.dirname(source), tree])
