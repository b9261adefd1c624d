"""Evaluates inputs and runs emitters on them."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from odsbuild.backends.interface import Generated, Job
from odsbuild.cache.store import Cache
from odsbuild.emitters.context import Context, Emitter
from odsbuild.emitters.deprecation import deprecated_uses
from odsbuild.emitters.pieces import PieceCache
from odsbuild.emitters.visible_records import VisibleRecords
from odsbuild.evaluator.definition import Database
from odsbuild.evaluator.evaluate import evaluate
from odsbuild.evaluator.limits import deep_recursion
from odsbuild.native import registry
from odsbuild.support.disk import Disk
from odsbuild.support.errors import BUILD_FAILED, OdsbuildError
from odsbuild.support.files import python_files
from odsbuild.syntax.lexer import read_runs

if TYPE_CHECKING:
    from odsbuild.backends.tool import Tool
    from odsbuild.emitters.plugins import Plugin

EVALUATIONS_COUNTER = "generate.evaluations"
# The outputs of an input come in a row, give or take the order of threads.
_INPUTS_KEPT = 4
# Enough to read the deepest value, and few enough that a runaway recursion through C cannot overflow the stack.
_EMITTER_FRAMES = 5_000


class _Input:
    """An evaluated input, shared by all its outputs."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.views = {located: VisibleRecords(database, locations=located) for located in (False, True)}
        self.deprecations = deprecated_uses(database)

    def messages(self, job: Job) -> str:
        """What mlir-tblgen prints before it generates. Raises if the flags make that an error."""
        options = dict(option.partition("=")[::2] for option in job.options)
        messages = self.database.messages
        if "no-warn-on-unused-template-args" in options:
            messages = [message for message in messages if message not in self.database.unused_arguments]
        action = options.get("on-deprecated", "warn")
        if self.deprecations and action == "error":
            details = "\n".join(self.deprecations)
            raise OdsbuildError("-on-deprecated=error forbids these uses", where=job.input, details=details)
        return "".join(f"{message}\n" for message in (*messages, *(self.deprecations if action != "none" else ())))


class Runner:
    """Evaluates inputs and runs emitters on them, for one view of the disk."""

    def __init__(self, cache: Cache, disk: Disk) -> None:
        self._cache = cache
        self._disk = disk
        self._inputs: dict[tuple[str, ...], _Input | OdsbuildError] = {}
        self._plugins: dict[str, Plugin] = {}

    def plugin(self, spec: str) -> Plugin:
        if spec not in self._plugins:
            from odsbuild.emitters.plugins import Plugin

            self._plugins[spec] = Plugin(spec, self._disk)
        return self._plugins[spec]

    def check(self, job: Job) -> Generated:
        return self._outcome(job, lambda evaluated: b"")

    def emit_native(self, job: Job, source_key: str, tool: Tool) -> Generated:
        refusal = registry.version_refusal(tool.version, where=job.input)
        if refusal is not None:
            return Generated(BUILD_FAILED, None, stderr=_encode(f"{refusal}\n"))
        emitter = registry.load_emitter(job.generator)
        own_files = set(python_files(os.path.dirname(registry.__file__)))
        return self._outcome(job, lambda evaluated: self._run(emitter, job, evaluated, source_key, own_files))

    def emit_plugin(self, job: Job, spec: str, source_key: str | None) -> Generated:
        """Run a plug-in's emitter. With no `source_key`, no piece is cached."""
        from odsbuild.emitters.guard import guarded

        plugin = self.plugin(spec)
        emitter = plugin.emitters[job.generator]

        def run(evaluated: _Input) -> bytes:
            with plugin.active():
                guard = guarded(plugin.own_files, plugin.files.__contains__)
                return self._run(emitter, job, evaluated, source_key, plugin.own_files, guard)

        return self._outcome(job, run)

    def _outcome(self, job: Job, work: Callable[[_Input], bytes]) -> Generated:
        messages = ""
        try:
            evaluated = self._evaluated(job)
            messages = evaluated.messages(job)
            return Generated(0, work(evaluated), stderr=_encode(messages))
        except OdsbuildError as error:
            return Generated(BUILD_FAILED, None, stderr=_encode(f"{messages}{error}\n"))

    def _evaluated(self, job: Job) -> _Input:
        if job.unit_id not in self._inputs:
            if len(self._inputs) >= _INPUTS_KEPT:
                del self._inputs[next(iter(self._inputs))]
            self._cache.count(EVALUATIONS_COUNTER)
            try:
                runs = read_runs(job.input, job.include_dirs, job.defines, cwd=job.cwd, disk=self._disk)
                self._inputs[job.unit_id] = _Input(evaluate(runs))
            except OdsbuildError as error:
                self._inputs[job.unit_id] = error
        evaluated = self._inputs[job.unit_id]
        if isinstance(evaluated, OdsbuildError):
            raise evaluated
        return evaluated

    def _run(
        self,
        emitter: Emitter,
        job: Job,
        evaluated: _Input,
        source_key: str | None,
        own_files: set[str],
        guard: AbstractContextManager[None] | None = None,
    ) -> bytes:
        pieces = PieceCache(self._cache, source_key, own_files if guard else set())
        context = Context(emitter, evaluated.views[emitter.locations], os.path.basename(job.input), job.options, pieces)
        try:
            with deep_recursion(_EMITTER_FRAMES), guard or nullcontext():
                text = emitter.function(context)
            if not isinstance(text, str):
                raise TypeError(f"it must return a str, not {type(text).__name__}")
            return _encode(text)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            from odsbuild.emitters.failures import run_failure

            record = pieces.failed_on[1] if pieces.failed_on and pieces.failed_on[0] is error else None
            raise run_failure(error, emitter.name, record, own_files, job.input) from None


def _encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")
