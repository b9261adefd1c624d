"""Picks the backend for each job."""

from __future__ import annotations

from odsbuild.backends.tblgen import TblgenBackend
from odsbuild.backends.tool import identify
from odsbuild.native.registry import EMITTERS as NATIVE_EMITTERS
from odsbuild.support.startup import load_site

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.backends.interface import Backend, Job
    from odsbuild.backends.python import PythonBackend
    from odsbuild.backends.tool import Tool
    from odsbuild.cache.store import Cache
    from odsbuild.support.disk import Disk


class Backends:
    """The backends for one frozen view of the disk."""

    def __init__(self, cache: Cache, disk: Disk) -> None:
        self._cache = cache
        self._disk = disk
        self._external: dict[str, TblgenBackend] = {}
        self._python: PythonBackend | None = None

    def of(self, job: Job) -> Backend:
        """The tool's own generators never wait for a plug-in to load."""
        external = self._external_backend(job.tool)
        if job.backend == "native" and job.generator in NATIVE_EMITTERS:
            return self._python_backend()
        if not job.plugins or job.generator in external.tool.generators:
            return external
        is_plugin = external.tool.generators or job.generator in self.plugin_generators(job)
        return self._python_backend() if is_plugin else external

    def runs_tool(self, job: Job) -> bool:
        return isinstance(self.of(job), TblgenBackend)

    def plugin_generators(self, job: Job) -> list[str]:
        return self._python_backend().plugin_generators(job) if job.plugins else []

    def tool(self, path: str) -> Tool:
        return self._external_backend(path).tool

    def are_current(self) -> bool:
        are_tools_current = all(backend.tool.is_current() for backend in list(self._external.values()))
        return are_tools_current and (self._python is None or self._python.is_current())

    def _external_backend(self, path: str) -> TblgenBackend:
        if path not in self._external:
            self._external[path] = TblgenBackend(identify(path, self._cache), self._cache, self._disk)
        return self._external[path]

    def _python_backend(self) -> PythonBackend:
        if self._python is None:
            from odsbuild.backends.python import PythonBackend

            self._python = PythonBackend(self._cache, self._disk, self.tool)
        return self._python


def installed_emitters() -> dict[str, str]:
    """The entry points of the emitters that installed packages offer, by generator."""
    load_site()
    from importlib.metadata import entry_points

    return {entry.name: entry.value for entry in entry_points(group="odsbuild.emitters")}
