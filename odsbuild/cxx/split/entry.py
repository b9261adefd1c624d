"""What the launcher calls under `--split`. A file that has no ops pays for one search of its text."""

from __future__ import annotations

import os

from odsbuild.cxx.compiler.command import CompileCommand, output_named_in
from odsbuild.cxx.request import CompileRequest
from odsbuild.support.errors import UsageError
from odsbuild.support.files import read_bytes, write_atomically
from odsbuild.support.finished import Finished

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.reasons import StoredReason

OPS_PER_SHARD = 12
_GUARDS = (b"GET_OP_CLASSES", b"GET_OP_LIST")
# CMake can add a step to a target only as a source file. After this, such a one has the step and the real source.
_PLACEHOLDER = b"// odsbuild split step 1\n// "


class SplitOptions:
    """The launcher's options for splitting."""

    def __init__(self) -> None:
        self.ops_per_shard = OPS_PER_SHARD
        # With a step, the command only works ahead for the one that makes the object.
        self.step: int | None = None

    def take(self, option: str) -> None:
        name, equals, value = option.partition("=")
        least = {"--split": 1, "--split-step": 0}[name]
        if (equals or name != "--split") and not (value.isascii() and value.isdigit() and int(value[:9]) >= least):
            raise UsageError(f"{name} needs a number from {least} up, not '{value}'", where="odsbuild-cxx")
        if name == "--split-step":
            self.step = int(value[:9])
        elif value:
            self.ops_per_shard = int(value[:9])


def answer_in_pieces(
    request: CompileRequest, options: SplitOptions, verifies: bool
) -> tuple[Finished | None, tuple[StoredReason, ...]]:
    """Do what the request needs, and return what to print. Or else None, and what to say of compiling it whole."""
    text = read_bytes(request.command.source) or b""
    is_placeholder = text.startswith(_PLACEHOLDER)
    if not (is_placeholder or options.step is not None or any(guard in text for guard in _GUARDS)):
        return None, ()
    from odsbuild.cxx.split import steps
    from odsbuild.cxx.split.plan import SplitDirectory

    if is_placeholder:
        step, _, source = os.fsdecode(text.removeprefix(_PLACEHOLDER).removesuffix(b"\n")).partition(" ")
        directory = SplitDirectory(_request_for(source, request), options.ops_per_shard)
        dependencies = steps.work_ahead(directory, int(step)) if step.isdigit() else []
        steps.mark_done(request, [request.command.source, *dependencies], steps.empty_object(directory))
        return Finished(0, b"", b""), ()
    directory = SplitDirectory(request, options.ops_per_shard)
    if options.step is None:
        return steps.finish(directory, verifies)
    steps.mark_done(request, steps.work_ahead(directory, options.step), b"")
    return Finished(0, b"", b""), ()


def pass_over_step(argv: list[str]) -> int:
    """End a step whose command the launcher cannot take on. The join will hand it to the compiler."""
    if output := output_named_in(argv):
        write_atomically(output, b"")
    return 0


def _request_for(source: str, request: CompileRequest) -> CompileRequest:
    command = request.command
    arguments = [source if word == command.source else word for word in command.arguments]
    real = CompileCommand([*command.program, *arguments, "-c", "-o", command.output])
    return CompileRequest(real, request.state, request.cache, request.mode)
