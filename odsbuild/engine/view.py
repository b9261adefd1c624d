"""One frozen view of the sources and tools, with all that is derived from it."""

from __future__ import annotations

from odsbuild.backends.selection import Backends
from odsbuild.keys.builder import UnitKeys
from odsbuild.keys.index import Index
from odsbuild.keys.unit import Unit
from odsbuild.support.disk import Disk
from odsbuild.syntax.preprocessor import source_disk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.backends.interface import Job
    from odsbuild.cache.store import Cache
    from odsbuild.keys.unit import Snapshot


class View:
    """The sources and tools as one round of work sees them. Each is read once."""

    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        self.disk = source_disk()
        self.index = Index(cache)
        self.backends = Backends(cache, self.disk)
        self._keys: dict[tuple[str, ...], UnitKeys] = {}
        self._last_match: tuple[Snapshot | None, bool] = (None, False)

    def matches(self, snapshot: Snapshot) -> bool:
        """Whether the files are now as the snapshot has them."""
        # The outputs of one input ask in a row.
        match = self._last_match
        if snapshot is not match[0]:
            files, digest = snapshot["files"], self.disk.digest
            are_same = list(map(digest, files)) == list(files.values())
            match = self._last_match = (snapshot, are_same and not any(map(digest, snapshot["absent"])))
        return match[1]

    def past_disk(self, snapshot: Snapshot) -> Disk:
        """The files of a snapshot: from the cache, or from the disk where they have not changed."""

        def load(path: str) -> bytes | None:
            wanted = snapshot["files"].get(path)
            if wanted is None:
                return None
            return self.disk.read(path) if self.disk.digest(path) == wanted else self.cache.get_blob(wanted)

        return Disk(load)

    def keys(self, job: Job) -> UnitKeys:
        """The job's unit and its keys, made once for all jobs that read the same text."""
        unit_id = job.unit_id
        if unit_id not in self._keys:
            self._keys[unit_id] = self.keys_on(self.disk, job)
        return self._keys[unit_id]

    def release(self, job: Job, *, keeps_unit: bool) -> None:
        """Free what went into the keys of the job's input, so that the next input can use that memory.

        Whatever is asked for later is made again, from the same text.
        """
        if not keeps_unit:
            self._keys.pop(job.unit_id, None)
        elif job.unit_id in self._keys:
            self._keys[job.unit_id].drop_graph()

    def keys_on(self, disk: Disk, job: Job) -> UnitKeys:
        """The same for other files, such as those of an earlier build or commit."""
        return UnitKeys(Unit(self.index, disk, job.cwd, job.input, job.include_dirs, job.defines))
