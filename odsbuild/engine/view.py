"""One frozen view of the sources and tools, with all that is derived from it."""

from __future__ import annotations

from odsbuild.backends.selection import Backends
from odsbuild.keys.builder import UnitKeys
from odsbuild.keys.disk import LiveDisk
from odsbuild.keys.index import Index
from odsbuild.keys.unit import Unit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.backends.interface import Job
    from odsbuild.cache.store import Cache
    from odsbuild.syntax.preprocessor import Disk


class View:
    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        self.disk = LiveDisk()
        self.index = Index(cache)
        self.backends = Backends(cache, self.disk)
        self._keys: dict[tuple[str, ...], UnitKeys] = {}

    def keys(self, job: Job) -> UnitKeys:
        """The job's unit and its keys, made once for all jobs that read the same text."""
        unit_id = job.unit_id
        if unit_id not in self._keys:
            self._keys[unit_id] = self.keys_on(self.disk, job)
        return self._keys[unit_id]

    def keys_on(self, disk: Disk, job: Job) -> UnitKeys:
        """The same for other files, such as those of an earlier build or commit."""
        return UnitKeys(Unit(self.index, disk, job.cwd, job.input, job.include_dirs, job.defines))
