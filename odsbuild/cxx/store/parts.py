"""The parts of generated headers in a build tree: written once, claimed by objects, and swept when none does."""

from __future__ import annotations

import os
import time

from odsbuild.cxx.text.words import file_name
from odsbuild.support.files import FileLock, make_directory, open_creating, read_bytes, remove, write_if_changed
from odsbuild.support.hashing import digest

_DIGEST_LENGTH = 16
# Not .inc, .h or .def, which projects install by pattern from the build tree.
_SUFFIX = ".part"
# A sweep reads every claim, so it waits until there are this many new parts, or a quarter as many as it last kept.
_FEWEST_BEFORE_SWEEP = 16
# An object may be missing because it is being made, or because the tree was just cleaned.
_ORPHAN_SECONDS = 24 * 3600


class PartStore:
    """The parts under the launcher's `directory`, in the build tree at `root`."""

    def __init__(self, root: str, directory: str) -> None:
        self._root = root
        self.directory = os.path.join(directory, "parts")
        self._claims = os.path.join(directory, "claims")
        # Its lock guards the parts and the claims. It holds how many more parts may come before the next sweep.
        self._allowance = os.path.join(directory, "work", "parts")

    def claim(self, owner: str, contents: dict[str, bytes]) -> None:
        """Keep these parts, and no others, for the object `owner`. They are written if need be."""
        with FileLock(self._allowance) as lock:
            claim = os.path.join(self._claims, digest(os.fsencode(owner)))
            write_if_changed(claim, os.fsencode("\0".join([owner, *contents])))
            # Even if it stays empty, for -Wmissing-include-dirs.
            make_directory(self.directory)
            written = sum(self._write(name, content) for name, content in contents.items())
            if written:
                noted = os.pread(lock.descriptor, 20, 0).strip()
                allowance = int(noted) - written if noted.isdigit() else -1
                if allowance < 0:
                    allowance = max(_FEWEST_BEFORE_SWEEP, self._sweep() // 4)
                os.pwrite(lock.descriptor, b"%-20d" % allowance, 0)

    def _write(self, name: str, content: bytes) -> bool:
        """In place, which leaves no temporary file. A part is compared before each use, so half of one does no harm."""
        path = f"{self.directory}/{name}"
        if read_bytes(path) == content:
            return False
        write_in_place(path, content)
        return True

    def _sweep(self) -> int:
        """Delete what no object claims, and return how many parts are left."""
        claimed: set[str] = set()
        for claim in os.scandir(self._claims):
            owner, *names = os.fsdecode(read_bytes(claim.path) or b"").split("\0")
            is_old = time.time() - claim.stat().st_mtime > _ORPHAN_SECONDS
            if claim.name.startswith(".") or (is_old and not os.path.isfile(os.path.join(self._root, owner))):
                remove(claim.path)
            else:
                claimed.update(names)
        for folder in os.scandir(self.directory):
            names = os.listdir(folder) if folder.is_dir() else []
            unclaimed = [name for name in names if f"{folder.name}/{name}" not in claimed]
            if sum(remove(f"{folder.path}/{name}") for name in unclaimed) == len(names) > 0:
                os.rmdir(folder)
        return len(claimed)


def part_path(header_name: str, subject: str, content: bytes) -> str:
    """A part's name in the directory of parts."""
    return f"{file_name(header_name)}/{file_name(subject)}-{digest(content)[:_DIGEST_LENGTH]}{_SUFFIX}"


def write_in_place(path: str, content: bytes) -> None:
    """Write a file that nobody reads meanwhile, making its directory if need be."""
    with open(open_creating(path, os.O_WRONLY | os.O_TRUNC), "wb") as file:
        file.write(content)
