"""The files as they were at a git commit. What git does not track, such as an installed MLIR, is read as it is now."""

from __future__ import annotations

import os
import subprocess

from odsbuild.support.disk import Disk
from odsbuild.support.errors import UsageError
from odsbuild.support.files import is_within, read_bytes
from odsbuild.support.links import LinkWalk, link_target
from odsbuild.support.process import find_program
from odsbuild.syntax.preprocessor import MAX_FILE_SIZE

_ABSENT, _LINK, _SUBMODULE = "000000", "120000", "160000"
# `git diff` goes by the user's settings, and locks and rewrites the index in spite of --no-optional-locks.
_DIFF = ("diff-index", "-z", "--ignore-submodules=none")
# Git sets these for a hook. They are wrong in any other directory than the one that it starts in.
_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE")


class Commit:
    """The files of one commit. `build_tree` is read as it is now, even if git was not told to ignore it."""

    def __init__(self, directory: str, ref: str, build_tree: str) -> None:
        if find_program("git") is None:
            raise UsageError("cannot find git", hint="install it, or name a file or a record in place of --since")
        top = ask_git(directory, "rev-parse", "--show-toplevel")
        if top is None:
            raise UsageError(f"{directory} is not in a git repository", hint="name a file or a record instead")
        self._build_tree = build_tree
        # Each path that differs now: its mode and object at the commit, and the repository that holds the object.
        self._then: dict[str, tuple[str, str, str]] = {}
        self._walk = LinkWalk(self._link_target)
        self.disk = Disk(self._load)
        self._compare(os.path.realpath(os.fsdecode(top).removesuffix("\n")), ref)

    def changed(self) -> list[str]:
        """The paths that git knows to differ now."""
        return sorted(self._then)

    def differs(self, path: str) -> bool:
        resolved = self._walk.resolve(path)
        return resolved in self._then or resolved != os.path.realpath(path)

    def _load(self, path: str) -> bytes | None:
        resolved = self._walk.resolve(path)
        if resolved not in self._then:
            return read_bytes(resolved, MAX_FILE_SIZE + 1)
        mode, name, repository = self._then[resolved]
        if mode in (_ABSENT, _SUBMODULE):
            return None
        # With the filters, line endings come out as a checkout would write them.
        return ask_git(repository, "cat-file", "--filters", f"--path={os.path.relpath(resolved, repository)}", name)

    def _compare(self, repository: str, ref: str) -> None:
        found = ask_git(repository, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
        commit = (found or b"").decode().strip()
        listing = commit and ask_git(repository, *_DIFF, "--raw", "--no-abbrev", commit, "--")
        if not isinstance(listing, bytes):
            raise UsageError(f"'{ref}' is not a commit in {repository}", hint="give a branch, a tag or a hash")
        untracked = ask_git(repository, "ls-files", "-z", "--others", "--exclude-standard") or b""
        for name in _fields(untracked):
            path = os.path.join(repository, name)
            if not is_within(path, self._build_tree) or is_within(repository, self._build_tree):
                self._then[path] = (_ABSENT, "", repository)
        # The listing also has the files that were only touched.
        staged = ask_git(repository, *_DIFF, "--cached", "--name-only", commit, "--") or b""
        edited = set(_fields(staged + (ask_git(repository, "ls-files", "-z", "--modified") or b"")))
        fields = _fields(listing)
        for status, name in zip(fields[::2], fields[1::2], strict=True):
            mode, _, old_object, *_ = status.removeprefix(":").split()
            path = os.path.join(repository, name)
            if name in edited or mode == _SUBMODULE:
                self._then[path] = (mode, old_object, repository)
            if mode == _SUBMODULE and os.path.exists(os.path.join(path, ".git")):
                self._compare(path, old_object)

    def _link_target(self, path: str) -> str | None:
        if path not in self._then:
            return link_target(path)
        mode, name, repository = self._then[path]
        return os.fsdecode(ask_git(repository, "cat-file", "blob", name) or b"") if mode == _LINK else None


def ask_git(directory: str, *arguments: str) -> bytes | None:
    """What it prints, or None if it fails."""
    command = ["git", "--no-optional-locks", "-C", directory, *arguments]
    environment = {name: value for name, value in os.environ.items() if name not in _PLACES}
    done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    return None if done.returncode else done.stdout


def _fields(listing: bytes) -> list[str]:
    return os.fsdecode(listing).split("\0")[:-1]
