"""The one flow from a request to its object."""

from __future__ import annotations

from odsbuild.cxx.pipeline.deliver import Delivery, Result
from odsbuild.cxx.pipeline.lookup import look_up
from odsbuild.cxx.pipeline.view import CompileView
from odsbuild.cxx.request import CompileRequest


def make(request: CompileRequest, view: CompileView | None = None, may_skip: bool = True) -> Result:
    """Skip or compile, and leave the outputs in place. A `view` may be open already. Raises PassThroughError."""
    with request.workspace as lock:
        view, delivery = view or CompileView(request, lock), Delivery(request)
        hit, reasons = look_up(view) if may_skip else (None, [])
        if hit:
            return delivery.of_skip(hit, reasons)

        # A skip loads none of these.
        from odsbuild.cxx.pipeline.attempts import first_accepted
        from odsbuild.cxx.pipeline.prepare import Attempts
        from odsbuild.cxx.pipeline.revision import revise
        from odsbuild.cxx.pipeline.storing import CompileWriter

        revise(view)
        delivery.note_earlier_outputs()
        for is_again in (False, True):
            attempts = Attempts(view, reasons, is_plain=is_again)
            accepted = first_accepted(request, attempts.listed)
            reasons += [*attempts.remarks(accepted), *accepted.reasons]
            writer = CompileWriter(view, attempts, accepted)
            if is_again or not writer.is_outdated:
                break
            # An input changed meanwhile, so the file gets one more compile, from a fresh view.
            request.cache.count("cxx.fallback.input_changed")
            reasons.append(("fallback", "input_changed", ""))
            view = CompileView(request, lock)

        if accepted.run.finished.status:
            return delivery.of_failure(accepted.run.finished, writer.stored, reasons)
        reasons = [*writer.refine(reasons), *writer.store()]
        return delivery.of_compile(accepted.run.finished, writer.stored, reasons)
