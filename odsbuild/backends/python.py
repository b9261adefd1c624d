"""The backend for emitters in Python. Asking it for keys imports neither the evaluator nor any emitter."""

from __future__ import annotations

import os
import sys
from threading import RLock

from odsbuild.backends.interface import Backend, Generated, spell_flags
from odsbuild.keys.reads import TABLE, Reads
from odsbuild.native.registry import EMITTERS
from odsbuild.support.errors import OdsbuildError, did_you_mean
from odsbuild.support.files import python_files, signature
from odsbuild.support.hashing import digest_fields, digest_file
from odsbuild.support.resources import PACKAGE_DIR

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypedDict

    from odsbuild.backends.interface import Job
    from odsbuild.backends.python_runner import Runner
    from odsbuild.backends.tool import Tool
    from odsbuild.cache.store import Cache
    from odsbuild.support.disk import Disk

    class EmitterFacts(TypedDict):
        """What an emitter declares."""

        reads: list[str]
        locations: bool

    class PluginFacts(TypedDict):
        """The cache entry of a plug-in."""

        files: dict[str, str]  # that its imports found or looked for, each with its digest
        search_path: dict[str, str]  # the folders of installed packages, each with its signature
        packages: dict[str, list[str]]  # the modules in the folders where those looked for a package
        emitters: dict[str, EmitterFacts]


_PLUGIN_ENTRY = "plugin"
_RUNTIME = ("syntax", "evaluator", "emitters", "backends/python.py", "backends/python_runner.py")
_NATIVE = ("native",)
# Evaluating and emitting change the interpreter's state, and threads would gain nothing.
_LOCK = RLock()


class Code:
    """Source files, and a hash of them that is the same in every checkout."""

    def __init__(self, digests: dict[str, str]) -> None:
        self.files = [path for path, content in digests.items() if content]
        self.digest = digest_fields(*map(os.path.basename, digests), *digests.values())


def _own_files(folder: str) -> list[str]:
    """The source of a folder or module of odsbuild's. One that dropped out in silence would leave outputs stale."""
    path = os.path.join(PACKAGE_DIR, folder)
    files = [path] if os.path.isfile(path) else python_files(path)
    if not files:
        raise OdsbuildError("a part of odsbuild is missing", where=path, hint="install odsbuild again")
    return files


def is_native(job: Job) -> bool:
    return job.backend == "native" and job.generator in EMITTERS


class PythonBackend(Backend):
    """Runs the native emitters and plug-ins. A job's `plugins` are absolute paths, or entry points as `module:name`."""

    def __init__(self, cache: Cache, disk: Disk, tool: Callable[[str], Tool]) -> None:
        self._cache = cache
        self._disk = disk
        self._tool = tool
        self._own: dict[tuple[str, ...], Code] = {}
        self._plugins: dict[str, PluginFacts] = {}
        self._started: Runner | None = None

    def plugin_generators(self, job: Job) -> list[str]:
        return [name for plugin in job.plugins for name in self._facts(plugin)["emitters"]]

    def header(self, job: Job) -> dict[str, str]:
        header = {
            "emitter": self._source_key(job),
            "generator": job.generator,
            "flags": spell_flags(job.defines, job.options),
            "input name": os.path.basename(job.input),
        }
        if is_native(job):
            header["MLIR version"] = str(self._tool(job.tool).version)
        return header

    def front_end_header(self, job: Job) -> dict[str, str]:
        options = [option for option in job.options if option.partition("=")[0] in TABLE.front_end_options]
        return {"evaluator": self._own_code(_RUNTIME).digest, "flags": repr([options, job.defines])}

    def reads(self, job: Job) -> Reads | None:
        if is_native(job):
            return TABLE.generators[job.generator]
        declared = self._facts(self._plugin_of(job))["emitters"][job.generator]
        return None if declared["locations"] else Reads(declared["reads"])

    def dependencies(self, job: Job) -> list[str]:
        files = [*self._own_code(_RUNTIME).files, *self._emitter_code(job).files]
        if is_native(job):
            return files + self._tool(job.tool).files
        # Any of the project's plug-ins could come to define the same name.
        for facts in map(self._facts, job.plugins):
            files += Code(facts["files"]).files
            # A package's new module shows only in the time stamp of its folder.
            files += dict.fromkeys(os.path.dirname(path) for paths in facts["packages"].values() for path in paths)
        return files

    def absent_dependencies(self, job: Job) -> list[str]:
        absent = []
        for facts in map(self._facts, job.plugins if not is_native(job) else ()):
            absent += [path for path, content in facts["files"].items() if not content]
            absent += [os.path.join(folder, "__init__.py") for folder, paths in facts["packages"].items() if not paths]
        return absent

    def is_current(self) -> bool:
        """Whether the plug-ins' files are still as they were hashed."""
        return self._disk.is_current(path for facts in list(self._plugins.values()) for path in facts["files"])

    def generate(self, job: Job) -> Generated:
        with _LOCK:
            if is_native(job):
                return self._runner.emit_native(job, self._source_key(job), self._tool(job.tool))
            plugin = self._plugin_of(job)
            facts = self._describe(plugin)
            if facts["files"] != self._facts(plugin)["files"]:
                # An import now finds other files than the key was made from, so keep nothing of this run.
                made = self._runner.emit_plugin(job, plugin, None)
                made.is_whole = False
                return made
            return self._runner.emit_plugin(job, plugin, self._source_key(job))

    def generate_in_place(self, job: Job) -> Generated:
        return self.generate(job)

    def check(self, job: Job) -> Generated:
        with _LOCK:
            return self._runner.check(job)

    @property
    def _runner(self) -> Runner:
        if self._started is None:
            from odsbuild.backends.python_runner import Runner

            self._started = Runner(self._cache, self._disk)
        return self._started

    def _source_key(self, job: Job) -> str:
        python = ".".join(map(str, sys.version_info[:2]))
        return digest_fields(python, self._own_code(_RUNTIME).digest, self._emitter_code(job).digest)

    def _emitter_code(self, job: Job) -> Code:
        return self._own_code(_NATIVE) if is_native(job) else Code(self._facts(self._plugin_of(job))["files"])

    def _own_code(self, folders: tuple[str, ...]) -> Code:
        if folders not in self._own:
            files = [path for folder in folders for path in _own_files(folder)]
            self._own[folders] = Code({path: digest_file(path) for path in files})
        return self._own[folders]

    def _plugin_of(self, job: Job) -> str:
        owners = [plugin for plugin in dict.fromkeys(job.plugins) if job.generator in self._facts(plugin)["emitters"]]
        if len(owners) > 1:
            message = f"the emitter '{job.generator}' is also defined in {owners[0]}"
            raise OdsbuildError(message, where=owners[1], hint="rename one of them")
        if not owners:
            hint = did_you_mean(job.generator, self.plugin_generators(job)) or f"looked in {', '.join(job.plugins)}"
            raise OdsbuildError(f"no emitter is named '{job.generator}'", hint=hint)
        return owners[0]

    def _facts(self, plugin: str) -> PluginFacts:
        """A plug-in's files and emitters. It is run to learn them only when one of its files has changed."""
        with _LOCK:
            if plugin not in self._plugins:
                facts: PluginFacts | None = self._cache.get(_PLUGIN_ENTRY, self._facts_key(plugin))
                if facts is None or not self._holds(facts):
                    facts = self._describe(plugin)
                self._plugins[plugin] = facts
            return self._plugins[plugin]

    def _holds(self, facts: PluginFacts) -> bool:
        return (
            all(self._disk.digest(path) == then for path, then in facts["files"].items())
            and all(python_files(folder) == then for folder, then in facts["packages"].items())
            and all(signature(folder) == then for folder, then in facts["search_path"].items())
        )

    def _describe(self, plugin: str) -> PluginFacts:
        loaded = self._runner.plugin(plugin)
        facts: PluginFacts = {
            "files": {path: self._disk.digest(path) for path in loaded.files},
            "search_path": loaded.search_path,
            "packages": loaded.packages,
            "emitters": {
                name: {"reads": list(emitter.reads), "locations": emitter.locations}
                for name, emitter in loaded.emitters.items()
            },
        }
        if facts != self._plugins.get(plugin):
            self._cache.put(_PLUGIN_ENTRY, self._facts_key(plugin), facts)
        return facts

    def _facts_key(self, plugin: str) -> str:
        return digest_fields(plugin, sys.executable, os.environ.get("PYTHONPATH", ""), self._own_code(_RUNTIME).digest)
