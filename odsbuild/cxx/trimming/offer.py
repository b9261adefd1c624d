"""The slices as one attempt has them: puts them in the compiler's way, and judges what came of that."""

from __future__ import annotations

import fnmatch
import os

from odsbuild.cxx.compiler.driver import CompilerRun
from odsbuild.cxx.objects.contents import holds
from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.store.state import STATE_DIRECTORY
from odsbuild.cxx.trimming.choice import SliceSet
from odsbuild.cxx.trimming.slices import copy_of_slice
from odsbuild.support.disk import Disk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.trimming.messages import SlicedMessages


class SliceOffer:
    """The slices of one request."""

    def __init__(self, request: CompileRequest, chosen: SliceSet, disk: Disk) -> None:
        self._request = request
        self._chosen = chosen
        self._disk = disk
        self.paths = [header.path for header in chosen.headers]
        # Those that the outputs or the messages may name, by path in their directory.
        self.parts = {name: content for made in chosen.slices.values() for name, content in made.parts.items()}

    def is_listed(self) -> bool:
        """Whether a sanitizer's list may tell a header from its parts, by their paths."""
        lines = b"\n".join(self._disk.read(path) or b"" for path in self._request.command.option_files).split(b"\n")
        patterns = [os.fsdecode(line.strip()[4:].partition(b"=")[0]) for line in lines if line.strip()[:4] == b"src:"]
        paths = [*self.paths, *(f"{self._request.state.parts.directory}/{name}" for name in self.parts)]
        paths += [os.path.normpath(path) for path in paths if patterns]
        # Braces, brackets and backslashes do not mean to Clang what they mean to `fnmatch`.
        return any(set(pattern) & set("{[(\\") or fnmatch.filter(paths, pattern) for pattern in patterns)

    def write(self) -> list[str]:
        """Write the slices, and return the flags that make the compiler find them first."""
        request = self._request
        request.claim_parts(self.parts)
        request.workspace.write_slices({header.spelling: made.text for header, made in self._chosen.slices.items()})
        return request.command.searching_first(request.workspace.slices, request.state.parts.directory)

    def objection(self, run: CompilerRun) -> str:
        """Why the file must be compiled again with the whole headers, or nothing."""
        finished, command = run.finished, self._request.command
        if finished.status:
            return "compile_failed" if self._messages(run).may_blame_slices(command.source) else ""
        if finished.stderr and self._messages(run).miss_a_user(command.source, self._request.is_shard):
            return "spurious_warning"
        if not set(map(self._disk.identity, run.dependencies)).isdisjoint(map(self._disk.identity, self.paths)):
            return "slice_not_used"
        if command.is_exact and any(holds(path, STATE_DIRECTORY.encode()) for path in run.outputs):
            return "location_in_object"
        return ""

    def accept(self, run: CompilerRun) -> None:
        """Make the run name no slice, since those are about to be removed."""
        request, finished = self._request, run.finished
        slices, parts = request.workspace.slices, request.state.parts.directory
        run.dependencies = [*(path for path in run.dependencies if not request.state.holds(path)), *self.paths]
        if finished.status:
            finished.stderr = self._messages(run).with_real_locations(slices, parts, self._disk)
            return
        # A warning comes again with each skip, when the header's lines may have moved. So it names a copy.
        for header, made in self._chosen.slices.items():
            if (place := os.fsencode(f"{slices}/{header.spelling}:")) in finished.stderr:
                self.parts[name := copy_of_slice(header.path, made)] = made.text
                finished.stderr = finished.stderr.replace(place, os.fsencode(f"{parts}/{name}:"))
                request.claim_parts(self.parts)
        if request.command.is_exact and not finished.stderr:
            self.parts = {}

    def _messages(self, run: CompilerRun) -> SlicedMessages:
        from odsbuild.cxx.trimming.messages import SlicedMessages

        return SlicedMessages(run.finished.stderr, self._chosen)
