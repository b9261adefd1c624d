"""Runs the compiler until an attempt is accepted."""

from __future__ import annotations

import os
import resource
import time

from odsbuild.cxx.compiler.driver import CompilerRun
from odsbuild.cxx.objects.contents import holds
from odsbuild.cxx.reasons import FORGOTTEN_WARNING, PassThroughError
from odsbuild.cxx.request import CompileRequest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.pch.offer import BaseOffer
    from odsbuild.cxx.reasons import StoredReason
    from odsbuild.cxx.trimming.offer import SliceOffer

# Any objection to a base but FORGOTTEN_WARNING, and any to the slices.
NO_BASE, NO_SLICES = "no_base", "no_slices"


class Attempt:
    """One way to compile. With `after`, it follows an earlier attempt only if that was the objection."""

    def __init__(self, base: BaseOffer | None = None, slices: SliceOffer | None = None, after: str = "") -> None:
        self.base = base
        self.slices = slices
        self.after = after


class Accepted:
    """The attempt whose result stands, which may be a failure. `reasons` say why the ones before it did not."""

    def __init__(
        self,
        attempt: Attempt,
        run: CompilerRun,
        reasons: list[StoredReason],
        parts: dict[str, bytes],
        times: list[float],
    ) -> None:
        self.attempt = attempt
        self.run = run
        self.reasons = reasons
        # Those that the outputs or the messages may name.
        self.parts = parts
        self.seconds, self.cpu_seconds = times


def first_accepted(request: CompileRequest, attempts: list[Attempt]) -> Accepted:
    """Nothing can be objected to the last of the attempts. Raises PassThroughError."""
    objection, depfile = "", request.workspace.temporary("depfile")
    reasons: list[StoredReason] = []
    for attempt in attempts:
        if objection and attempt.after not in (objection, ""):
            continue
        base, slices = attempt.base, attempt.slices
        flags = [*(base.options() if base else ()), *(slices.write() if slices else ())]
        began = _clocks()
        run = request.compiler.compile(flags, base.last_options() if base else [], depfile)
        times = [round(now - then, 3) for now, then in zip(_clocks(), began, strict=True)]
        if base and (objection := base.objection(run, slices.paths if slices else [], may_retry=not attempt.after)):
            objection = objection if objection == FORGOTTEN_WARNING else NO_BASE
        elif slices and (objection := slices.objection(run)):
            request.cache.count(f"cxx.fallback.{objection}")
            reasons.append(("fallback", objection, ""))
            objection = NO_SLICES
        else:
            break
    if any(holds(path, os.fsencode(depfile)) for path in run.outputs):
        raise PassThroughError("unused_code_matters", "the object holds the command line")
    if slices:
        slices.accept(run)
    parts = {**(slices.parts if slices else {}), **(copies := base.parts(run) if base else {})}
    if copies:
        request.claim_parts(parts)
    return Accepted(attempt, run, reasons, parts, times)


def _clocks() -> tuple[float, float]:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.monotonic(), usage.ru_utime + usage.ru_stime
