"""What the benchmarks that replay a project's history ask of git."""

from __future__ import annotations

import shutil
import subprocess
from pathlib import Path


def git_bytes(repository: Path, *arguments: str) -> bytes:
    done = subprocess.run(["git", "-C", repository, *arguments], capture_output=True)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise SystemExit(f"git {arguments[0]} failed in {repository}: {said}")
    return done.stdout


def git(repository: Path, *arguments: str) -> str:
    return git_bytes(repository, *arguments).decode(errors="surrogateescape").removesuffix("\n")


def require_programs(*names: str) -> None:
    if missing := [name for name in names if not shutil.which(name)]:
        raise SystemExit(f"not installed: {', '.join(missing)}")


def top_of(checkout: Path) -> Path:
    return Path(git(checkout, "rev-parse", "--show-toplevel"))


def commits_of(repository: Path, *selection: str) -> list[str]:
    """The commits on the first-parent line that have a parent, the newest first. `selection` is `git rev-list`'s."""
    if commits := git(repository, "rev-list", "--first-parent", "--min-parents=1", *selection).split():
        return commits
    raise SystemExit(f"no commit with a parent matches `{' '.join(selection).removesuffix(' --')}`")


def borrow(repository: Path, copy: Path) -> None:
    """Make a repository that reads another's objects. Unlike `git worktree`, this writes nothing to the other."""
    copy.mkdir(parents=True, exist_ok=True)
    git(copy, "init", "--quiet")
    objects, shallow = (repository / git(repository, "rev-parse", "--git-path", n) for n in ("objects", "shallow"))
    (copy / ".git/objects/info/alternates").write_text(f"{objects}\n")
    if shallow.exists():
        shutil.copyfile(shallow, copy / ".git/shallow")
