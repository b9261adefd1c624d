"""Picks the backend for each job."""

from __future__ import annotations

from odsbuild.backends.tblgen import TblgenBackend
from odsbuild.backends.tool import identify

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.backends.interface import Backend, Job
    from odsbuild.backends.tool import Tool
    from odsbuild.cache.store import Cache
    from odsbuild.tablegen.preprocessor import Disk


class Backends:
    """The backends for one frozen view of the disk."""

    def __init__(self, cache: Cache, disk: Disk) -> None:
        self._cache = cache
        self._disk = disk
        self._external: dict[str, TblgenBackend] = {}

    def of(self, job: Job) -> Backend:
        return self._external_backend(job.tool)

    def runs_tool(self, job: Job) -> bool:
        """Whether the job's flags are the tool's to judge."""
        return isinstance(self.of(job), TblgenBackend)

    def generators(self, job: Job) -> list[str]:
        """Every name that the job could give as its generator. Empty if the tool does not list its own."""
        return self.tool(job.tool).generators

    def tool(self, path: str) -> Tool:
        return self._external_backend(path).tool

    def are_current(self) -> bool:
        return all(backend.tool.is_current() for backend in list(self._external.values()))

    def _external_backend(self, path: str) -> TblgenBackend:
        if path not in self._external:
            self._external[path] = TblgenBackend(identify(path, self._cache))
        return self._external[path]
