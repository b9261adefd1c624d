"""One run of the compiler. It writes the outputs itself, so they hold their own names and no temporary one."""

from __future__ import annotations

import marshal
import os

from odsbuild.cxx.reasons import PassThroughError
from odsbuild.cxx.request import CompileRequest
from odsbuild.support.files import read_bytes, remove, signature
from odsbuild.support.process import Finished, run

_BLOCK = 1 << 20
_DEPFILE_TARGET = "object"
_DEPFILE_NAME = rb"(?:\\[ #:]|\S)+"
_DEPFILE_ESCAPE = rb"\\([ #:])|\$(\$)"


class CompilerResult:
    """What a run printed, the files that it read, and the outputs that it wrote."""

    def __init__(self, finished: Finished, dependencies: list[str], outputs: list[str]) -> None:
        self.finished = finished
        self.dependencies = dependencies
        self.outputs = outputs

    def holds(self, text: str) -> bool:
        """Whether an output holds the text. They may be large, so they are read in overlapping blocks."""
        wanted = os.fsencode(text)
        for path in self.outputs:
            with open(path, "rb", buffering=0) as file:
                for start in range(0, os.path.getsize(path), _BLOCK):
                    if wanted in os.pread(file.fileno(), _BLOCK + len(wanted), start):
                        return True
        return False


def run_compiler(request: CompileRequest, flags: list[str]) -> CompilerResult:
    """Compile with `flags` ahead of the command's own arguments. Hold the source's lock. Raises PassThroughError."""
    command = request.command
    depfile = request.workspace.temporary("depfile")
    before = list(map(signature, command.outputs))
    own_flags = ["-MD", "-MT", _DEPFILE_TARGET, "-MF", depfile, "-c", "-o", command.output]
    finished = _run_holding_locks(
        [*command.program, *flags, *command.idle_module_arguments, *command.arguments, *own_flags]
    )
    listing = read_bytes(depfile)
    remove(depfile)
    if finished.status < 0:
        request.remove_outputs()  # They may be cut short.
    if finished.status:
        return CompilerResult(finished, [], [])
    # Whether there is split debug information depends on the compiler's version as well as on its flags.
    written = [path for path, seen in zip(command.outputs, before, strict=True) if signature(path) != seen]
    if listing is None or command.output not in written or not all(map(os.path.isfile, written)):
        raise PassThroughError("missing_output")
    result = CompilerResult(finished, parse_depfile(listing), written)
    if result.holds(depfile):
        raise PassThroughError("unused_code_matters", "the object holds the command line")
    return result


def _run_holding_locks(command: list[str]) -> Finished:
    """Run under a copy of this process. If the launcher is killed, the copy holds its locks until the compiler ends.

    Otherwise that compiler could write over a later object. It must not hold them itself, as it may start a server.
    """
    reader, writer = os.pipe()
    keeper = os.fork()
    if keeper == 0:
        try:
            os.close(reader)
            finished = run(command)
            with open(writer, "wb") as pipe:
                marshal.dump((finished.status, finished.stdout, finished.stderr), pipe)
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb") as answer:
        data = answer.read()
    os.waitpid(keeper, 0)
    try:
        return Finished(*marshal.loads(data))
    except EOFError:
        raise PassThroughError("unknown_launcher", f"cannot run {command[0]}") from None


def parse_depfile(listing: bytes) -> list[str]:
    """The prerequisites in a compiler's depfile. Any rules after the first are left out."""
    rule = listing.replace(b"\\\n", b" ").partition(b"\n")[0].partition(b":")[2]
    if b"\\" not in rule and b"$" not in rule:
        return list(dict.fromkeys(os.fsdecode(b"\0".join(rule.split())).split("\0"))) if rule.strip() else []
    import re

    names = (re.sub(_DEPFILE_ESCAPE, rb"\1\2", name) for name in re.findall(_DEPFILE_NAME, rule))
    return list(dict.fromkeys(map(os.fsdecode, names)))
